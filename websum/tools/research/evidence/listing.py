"""A ranked list of pages as a reply: each with its snippet, its relevant passages or all of its text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from websum.core.budget import Budget, take
from websum.core.document import Passage
from websum.core.render import render_content
from websum.core.result import Result, Source
from websum.runtime.deadline import in_thread
from websum.text.plural import plural
from websum.text.tokens import count_tokens
from websum.tools.base import Call
from websum.tools.research.evidence.pages import ResultPage

PASSAGES_PER_PAGE, _TOKENS_PER_PAGE = 3, 450
_LEAST_CONTENT = 80  # Fewer results with something in them beat more with nothing.


@dataclass(frozen=True, slots=True)
class ListedResult:
    source: Source  # Its lines are the snippet, shown when no passage is.
    score: float | None = None
    pack: Callable[[int], Sequence[Passage]] | None = None  # Its relevant passages within so many tokens.
    whole: Passage | None = None  # Shown in their place if it fits.


def source_cost(source: Source) -> int:
    return count_tokens(render_content(Result(sources=(source,)))) + 1


async def page_entry(
    call: Call, page: ResultPage, question: str, keywords: str, budget: Budget, deadline: float, *, whole: bool
) -> ListedResult:
    choice = await call.services.excerpter.choose(
        [page.scope], question, keywords=keywords, budget=budget.limit, deadline=deadline, use_model=False
    )

    def pack(room: int) -> list[Passage]:
        if whole:
            return choice.pack(room, budget.cost, brief=False)
        return choice.pack(min(room, _TOKENS_PER_PAGE), budget.cost, limit=PASSAGES_PER_PAGE)

    return ListedResult(
        page.source, page.hit.score, pack if choice.found else None, page.document.whole() if whole else None
    )


async def listing(
    entries: Sequence[ListedResult], budget: Budget, base: Result, more: Callable[[Result], Result] | None = None
) -> Result:
    """`base` holds the status and the notes. `more` adds the next call to a reply that left something out."""

    def least_cost(entry: ListedResult) -> int:
        return (
            source_cost(replace(entry.source, lines=())) + _LEAST_CONTENT if entry.pack else source_cost(entry.source)
        )

    def compose(room: int) -> Result:
        shown = take(entries, room, least_cost) or list(entries[: room > 0])
        room -= sum(least_cost(entry) - (_LEAST_CONTENT if entry.pack else 0) for entry in shown)
        contents = _share(shown, room, budget)
        cut = sum(
            entry.whole is not None and entry.whole not in content
            for entry, content in zip(shown, contents, strict=True)
        )
        notes = [f"Showing {len(shown)} of {len(entries)} results."] if len(shown) < len(entries) else []
        notes += [f"{plural(cut, 'page')} did not fit whole; fetch a ref for the rest."] if cut else []
        result = replace(
            base,
            sources=tuple(
                replace(entry.source, lines=()) if content else entry.source
                for entry, content in zip(shown, contents, strict=True)
            ),
            passages=tuple(passage for content in contents for passage in content),
            data=base.data | {"results": [_row(entry) for entry in shown]},
            truncated=bool(notes),
            notes=(*base.notes, *notes),
        )
        return more(result) if more and len(shown) < len(entries) else result

    return await in_thread(budget.fit, compose)


def _share(entries: Sequence[ListedResult], room: int, budget: Budget) -> list[Sequence[Passage]]:
    """Equal shares. Short pages go first, so that what they leave is there for the long ones."""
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
