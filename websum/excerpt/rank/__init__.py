"""Choosing the spans of a page that answer a question, and fitting them into a number of tokens."""

from websum.excerpt.rank.bm25 import coverage, rank_texts
from websum.excerpt.rank.missing import missing_words, question_names
from websum.excerpt.rank.question import question_parts
from websum.excerpt.rank.ranking import Ranking, rank
from websum.excerpt.rank.trim import trim

__all__ = ["Ranking", "coverage", "missing_words", "question_names", "question_parts", "rank", "rank_texts", "trim"]
