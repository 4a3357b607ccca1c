"""Choosing the spans of a page that answer a question, and fitting them into a number of tokens."""

from websum.excerpt.rank.index import rank_texts
from websum.excerpt.rank.missing import coverage, not_in
from websum.excerpt.rank.ranking import Ranking, rank
from websum.excerpt.rank.selection import trim

__all__ = ["Ranking", "coverage", "not_in", "rank", "rank_texts", "trim"]
