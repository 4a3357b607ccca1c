"""The reply of `search` and `find_similar`: a list of results, each with its snippet, its passages or its text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from websum.core.budget import Budget, take
from websum.core.document import Passage
from websum.core.render import clip
from websum.core.reply import Reply, build_reply, source_cost
from websum.core.result import NextCall, Result, Source
from websum.runtime.deadline import in_thread
from websum.search import Hit
from websum.text.plural import plural
from websum.tools.research.findings import ResultPage, SearchFindings

PASSAGES_PER_PAGE = 3
_TOKENS_PER_PAGE = 450
_LEAST_CONTENT = 80  # Each result's passages get so many tokens, even if fewer results then fit.
_SNIPPET_TOKENS = 70


@dataclass(frozen=True, slots=True)
class ListedResult:
    """One result in a list: its snippet, its relevant passages or all of its text."""

    source: Source  # Its lines are the snippet, shown when no passage is.
    score: float | None = None
    # It returns the relevant passages that fit in so many tokens.
    pack: Callable[[int], Sequence[Passage]] | None = None
    whole: Passage | None = None  # The whole page is shown in their place if it fits.


def hit_source(hit: Hit) -> Source:
    """Return the fence of a result that was not read, with its snippet."""
    lines = (clip(hit.snippet, _SNIPPET_TOKENS),) if hit.snippet else ()
    return Source(hit.url, hit.title, author=hit.author, published=hit.published, lines=lines)


async def page_entry(
    found: SearchFindings, page: ResultPage, question: str, keywords: str, budget: Budget, *, whole: bool = False
) -> ListedResult:
    """Rank a page's passages for the list. With `whole`, it is shown in full where that fits."""
    choice = await found.call.services.excerpter.choose(
        [page.scope], question, keywords=keywords, budget=budget.limit, deadline=found.deadline, use_model=False
    )

    def pack(room: int) -> list[Passage]:
        if whole:
            return choice.pack(room, budget.cost, brief=False)
        return choice.pack(min(room, _TOKENS_PER_PAGE), budget.cost, limit=PASSAGES_PER_PAGE)

    return ListedResult(
        page.source, page.hit.score, pack if choice.found else None, page.document.whole() if whole else None
    )


async def list_results(entries: Sequence[ListedResult], budget: Budget, base: Result, more: NextCall | None) -> Result:
    """List as many results as fit. `base` holds the status and the notes, and `more` is the call for the rest."""

    def fence_cost(entry: ListedResult) -> int:
        return source_cost(replace(entry.source, lines=()) if entry.pack else entry.source)

    def write(reply: Reply) -> None:
        shown = take(entries, reply.room, lambda entry: fence_cost(entry) + (_LEAST_CONTENT if entry.pack else 0))
        shown = shown or list(entries[: reply.room > 0])
        fences = sum(map(fence_cost, shown))
        cut = 0
        for entry, content in zip(shown, _share(shown, reply.room - fences, budget), strict=True):
            reply.add_source(replace(entry.source, lines=()) if content else entry.source)
            reply.quote(content)
            cut += entry.whole is not None and entry.whole not in content
        reply.data["results"] = [_row(entry) for entry in shown]
        reply.truncated = len(shown) < len(entries) or bool(cut)
        if len(shown) < len(entries):
            reply.note(f"Showing {len(shown)} of {len(entries)} results.")
            reply.next = more
        if cut:
            reply.note(f"{plural(cut, 'page')} did not fit whole; fetch a ref for the rest.")

    return await in_thread(build_reply, budget, write, base)


def _share(entries: Sequence[ListedResult], room: int, budget: Budget) -> list[Sequence[Passage]]:
    """Share the room equally. Short pages go first, so that what they leave is there for the long ones."""
    contents: list[Sequence[Passage]] = [() for _ in entries]
    waiting = [at for at, entry in enumerate(entries) if entry.pack or entry.whole]
    waiting.sort(key=lambda at: whole.end if (whole := entries[at].whole) else 0)
    for served, at in enumerate(waiting):
        entry, share = entries[at], max(room, 0) // (len(waiting) - served)
        if entry.whole and budget.cost(entry.whole) <= share:
            contents[at] = [entry.whole]
        elif entry.pack:
            contents[at] = entry.pack(share)
        room -= sum(map(budget.cost, contents[at]))
    return contents


def _row(entry: ListedResult) -> dict[str, Any]:
    """Return a result as programs get it."""
    source = entry.source
    return {
        "url": source.url,
        "title": source.title or None,
        "snippet": " ".join(source.lines) or None,
        "published": source.published or None,
        "author": source.author or None,
        "score": None if entry.score is None else round(entry.score, 3),
        "ref": source.ref or None,
    }
