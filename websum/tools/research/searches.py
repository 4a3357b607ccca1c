"""The queries that stand for one question, and running several at once on the web or the saved pages."""

from __future__ import annotations

import asyncio
import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from websum.core.document import Document, Passage
from websum.core.errors import SearchError
from websum.excerpt.question import parse_question
from websum.net.urls import page_key
from websum.search import Hit, SearchAnswer, SearchQuery
from websum.text.words import terms
from websum.tools.base import Call

MAX_SUB_QUERIES = 5
_ABOUT_SPEED = re.compile(
    r"\b(?:fast(?:er|est)?|slow(?:er|est|ly)?|speed\w*|quick(?:er|est)|perf|performance|latency|throughput|benchmarks?)\b",
    re.IGNORECASE,
)
_MOST_SEARCH_WORDS = 8
_SLOW_SEARCH_SHARE = 0.3  # Of the time that is left once one search has results.
_RANK_DAMPING = 5  # Added to each position when lists are merged, so that no first place outvotes all else.
_MAIN_QUERY_WEIGHT = 2
_SAVED_PASSAGES_PER_PAGE = 4
_MOST_SAVED_PASSAGES = 200  # So many are looked through when filters or one long page may crowd out the rest.


def topics_of(query: str, sub_queries: Sequence[str]) -> list[str]:
    """The topics that the evidence has to cover: the caller's queries, or else the parts of its one query."""
    return distinct([query, *sub_queries]) if sub_queries else _parts(query) or [query]


def derived_queries(query: str) -> list[str]:
    """The query's parts, and the query aimed at documentation and at examples or benchmarks."""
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
    """The text without its stop words and quotation marks, which search engines take as demands."""
    kept = [word for word in (word.strip("\"'“”`?!.,;:()") for word in text.split()) if terms(word)]
    return " ".join(distinct(kept)[:_MOST_SEARCH_WORDS]) or text


def retry_queries(weak_topics: Sequence[str], asked: Sequence[str]) -> list[str]:
    """For each topic, the first other wording that has not been searched for."""
    known = {query.casefold() for query in asked}
    wordings = ([words, f"{words} explained", f"{words} guide"] for words in map(search_words, weak_topics))
    fresh = (next((wording for wording in options if wording.casefold() not in known), "") for options in wordings)
    return distinct(list(fresh))[:MAX_SUB_QUERIES]


def distinct(texts: Sequence[str]) -> list[str]:
    """The texts without empty ones, and without repeats that differ only in case or spacing."""
    first: dict[str, str] = {}
    for text in texts:
        first.setdefault(" ".join(text.casefold().split()), text)
    return [text for key, text in first.items() if key]


@dataclass(slots=True)
class SearchOutcome:
    """What several searches found together, and what went wrong with any of them."""

    hits: list[Hit] = field(default_factory=list)  # Best first, each page once.
    provider: str = ""
    suggestions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    partial: bool = False


async def search_web(call: Call, queries: Sequence[SearchQuery], until: float) -> SearchOutcome:
    """The first query is the main one. Raises SearchError only when every search fails."""
    search = call.services.search.search
    call.progress("searching" if len(queries) == 1 else f"running {len(queries)} searches")
    tasks = [asyncio.create_task(search(query)) for query in queries]
    try:
        await _wait_for_searches(tasks, until)
    finally:
        late = sum(task.cancel() for task in tasks)
    outcomes = [task.exception() or task.result() for task in tasks if task.done()]
    answers = [outcome for outcome in outcomes if isinstance(outcome, SearchAnswer)]
    errors = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    for error in errors:
        if not (isinstance(error, SearchError) and (answers or late)):
            raise error
    with_hits = [answer for answer in answers if answer.hits]
    notes = list(dict.fromkeys(note for answer in with_hits or answers for note in answer.notes))
    if errors:
        notes.append(f"{len(errors)} of {len(tasks)} searches failed: {errors[0]}")
    if late:
        which = "the search" if len(tasks) == 1 else f"{late} of {len(tasks)} searches"
        notes.insert(0, f"The deadline cut off {which}.")
    return SearchOutcome(
        _merged(with_hits),
        ", ".join(dict.fromkeys(answer.provider for answer in with_hits or answers)),
        list(dict.fromkeys(suggestion for answer in answers for suggestion in answer.suggestions)),
        notes,
        bool(errors or late) or any(answer.partial for answer in with_hits or answers),
    )


async def search_saved(call: Call, query: SearchQuery) -> dict[Document, list[Passage]]:
    """Up to `query.limit` saved pages, best first, each with its matching passages."""
    is_filtered = query.allowed_domains or query.blocked_domains or query.since
    wanted = _MOST_SAVED_PASSAGES if is_filtered else query.limit * _SAVED_PASSAGES_PER_PAGE
    pages: dict[str, list[Passage]] = {}
    while True:
        passages = await call.services.reader.search_saved(query.text, wanted)
        pages.clear()
        for passage in passages:
            if query.admits(passage.document.url, passage.document.metadata.published):
                pages.setdefault(passage.document.ref, []).append(passage)
        if len(pages) >= query.limit or len(passages) < wanted or wanted >= _MOST_SAVED_PASSAGES:
            return {found[0].document: found for found in list(pages.values())[: query.limit]}
        wanted = _MOST_SAVED_PASSAGES  # One long page has crowded out the others.


async def _wait_for_searches(tasks: list[asyncio.Task[SearchAnswer]], until: float) -> None:
    """Once there is something to read, the slower searches get only a share of the time."""
    pending, is_shortened = set(tasks), False
    while pending and (left := until - time.monotonic()) > 0:
        done, pending = await asyncio.wait(pending, timeout=left, return_when=asyncio.FIRST_COMPLETED)
        if not is_shortened and any(not task.exception() and task.result().hits for task in done):
            until, is_shortened = until - (1 - _SLOW_SEARCH_SHARE) * (until - time.monotonic()), True


def _merged(answers: list[SearchAnswer]) -> list[Hit]:
    """Reciprocal rank fusion, after each search's best result, so that no sub-query goes unread."""
    hits: dict[str, Hit] = {}
    votes: Counter[str] = Counter()
    for number, answer in enumerate(answers):
        for position, hit in enumerate(answer.hits):
            hits.setdefault(key := page_key(hit.url), hit)
            votes[key] += round(10**6 * (1 if number else _MAIN_QUERY_WEIGHT) / (_RANK_DAMPING + position))
    leaders = {page_key(answer.hits[0].url) for answer in answers}
    return [hits[key] for key in sorted(hits, key=lambda key: (key not in leaders, -votes[key]))]
