"""Several searches at once, of the web or the saved pages, merged into one list."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from websum.core.document import Document, Passage
from websum.core.errors import SearchError
from websum.net.urls import page_key
from websum.search import Hit, SearchAnswer, SearchQuery
from websum.tools.base import Call

_STRAGGLER_SHARE = 0.3  # Of the time left once one search has results.
_RANK_DAMPING = 5
_MAIN_QUERY_WEIGHT = 2
_SAVED_PASSAGES_PER_PAGE, _SAVED_PASSAGES_FILTERED = 4, 200


@dataclass(slots=True)
class SearchOutcome:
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
    wanted = _SAVED_PASSAGES_FILTERED if is_filtered else query.limit * _SAVED_PASSAGES_PER_PAGE
    pages: dict[str, list[Passage]] = {}
    while True:
        passages = await call.services.reader.search_saved(query.text, wanted)
        pages.clear()
        for passage in passages:
            if query.admits(passage.document.url, passage.document.metadata.published):
                pages.setdefault(passage.document.ref, []).append(passage)
        if len(pages) >= query.limit or len(passages) < wanted or wanted >= _SAVED_PASSAGES_FILTERED:
            return {found[0].document: found for found in list(pages.values())[: query.limit]}
        wanted = _SAVED_PASSAGES_FILTERED  # One long page has crowded out the others.


async def _wait_for_searches(tasks: list[asyncio.Task[SearchAnswer]], until: float) -> None:
    """Once there is something to read, the slower searches get only a share of the time."""
    pending, is_shortened = set(tasks), False
    while pending and (left := until - time.monotonic()) > 0:
        done, pending = await asyncio.wait(pending, timeout=left, return_when=asyncio.FIRST_COMPLETED)
        if not is_shortened and any(not task.exception() and task.result().hits for task in done):
            until, is_shortened = until - (1 - _STRAGGLER_SHARE) * (until - time.monotonic()), True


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
