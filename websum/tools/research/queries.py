"""The queries that stand for one question: its parts, and other wordings to search for."""

from __future__ import annotations

import re
from collections.abc import Sequence

from websum.excerpt.question import parse_question
from websum.text.words import terms

MAX_SUB_QUERIES = 5
_ABOUT_SPEED = re.compile(
    r"\b(?:fast(?:er|est)?|slow(?:er|est|ly)?|speed\w*|quick(?:er|est)|perf|performance|latency|throughput|benchmarks?)\b",
    re.IGNORECASE,
)
_MOST_SEARCH_WORDS = 8


def topics_of(query: str, sub_queries: Sequence[str]) -> list[str]:
    """Return the topics that the evidence has to cover: the caller's queries, or else the parts of its one query."""
    return distinct([query, *sub_queries]) if sub_queries else _parts(query) or [query]


def derived_queries(query: str) -> list[str]:
    """Return the query's parts, and the query aimed at documentation and at examples or benchmarks."""
    angles = ("documentation", "benchmark" if _ABOUT_SPEED.search(query) else "example")
    aimed = [f"{query.rstrip('?.!？ ')} {angle}" for angle in angles if angle not in query.lower()]
    parts = _parts(query)
    # A part of one word has lost its subject, and would bring results about anything.
    searchable = [part for part in parts if len(parts) > 1 and len(terms(part)) > 1]
    return [*searchable[: MAX_SUB_QUERIES - len(aimed)], *aimed]


def _parts(query: str) -> list[str]:
    question = parse_question(query)
    return list(question.compared or question.parts)


def search_words(text: str) -> str:
    """Return the text without its stop words and quotation marks, which search engines take as demands."""
    kept = [word for word in (word.strip("\"'“”`?!.,;:()") for word in text.split()) if terms(word)]
    return " ".join(distinct(kept)[:_MOST_SEARCH_WORDS]) or text


def retry_queries(weak_topics: Sequence[str], asked: Sequence[str]) -> list[str]:
    """For each topic, return the first other wording that has not been searched for."""
    known = {query.casefold() for query in asked}
    wordings = ([words, f"{words} explained", f"{words} guide"] for words in map(search_words, weak_topics))
    fresh = (next((wording for wording in options if wording.casefold() not in known), "") for options in wordings)
    return distinct(list(fresh))[:MAX_SUB_QUERIES]


def distinct(texts: Sequence[str]) -> list[str]:
    """Return the texts without empty ones, and without repeats that differ only in case or spacing."""
    first: dict[str, str] = {}
    for text in texts:
        first.setdefault(" ".join(text.casefold().split()), text)
    return [text for key, text in first.items() if key]
