"""The one way in which a tool builds its reply.

A tool puts what it always says into a base Result, and passes `build_reply` a function that adds the rest:

    def write(reply: Reply) -> None:
        listed = reply.add_lines(Source(url), lines)
        if listed < len(lines):
            reply.cut_short(f"Listed: {listed} of {len(lines)}. Raise max_tokens for the rest.")

    return build_reply(budget, write, Result(summary="Read 3 pages."))
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from websum.core.budget import Budget, line_cost, take
from websum.core.document import Passage
from websum.core.render import render_content
from websum.core.result import NextCall, Result, Source
from websum.text.tokens import count_tokens

Item = TypeVar("Item")

_MOST_SHARE_FOR_OPTIONAL_CALL = 0.3  # A next call that takes more of the limit would crowd out the page's text.


def build_reply(budget: Budget, write: Callable[[Reply], None], base: Result | None = None) -> Result:
    """Return `base` with as much as `write` can add to it within the budget.

    `write` is called a few times with different amounts of room, 0 among them, until the rendered reply fits. So slow
    work such as ranking happens before, and `write` changes nothing but the Reply that it is given.
    """

    def compose(room: int) -> Result:
        reply = Reply(budget, base or Result(), room)
        write(reply)
        return reply.result()

    return budget.fit(compose)


class Reply:
    """A reply that is being written. Text from the web is paid for out of `room`, and websum's own words are not.

    `status`, `summary`, `data`, `truncated` and `next` may be set directly.
    """

    def __init__(self, budget: Budget, base: Result, room: int) -> None:
        self.budget = budget
        self.room = room
        self.status = base.status
        self.summary = base.summary
        self.data = dict(base.data)
        self.truncated = base.truncated
        self.next = base.next
        self.passages = list(base.passages)
        self._base = base
        self._notes = list(base.notes)
        self._sources = {_fence_key(source): source for source in base.sources}

    def note(self, *notes: str, first: bool = False) -> None:
        """Add lines in websum's own words, skipping empty ones. A very small budget keeps only the first note."""
        at = 0 if first else len(self._notes)
        self._notes[at:at] = filter(None, notes)

    def cut_short(self, note: str) -> None:
        """Mark the reply as truncated, with a note that says how to get the rest."""
        self.truncated = True
        self.note(note, first=True)

    def offer(self, call: NextCall | None) -> None:
        """Set a next call that the caller can do without. It is left out if it would crowd out the page."""
        is_short = call is not None and line_cost(str(call)) <= self.budget.limit * _MOST_SHARE_FOR_OPTIONAL_CALL
        self.next = call if is_short else None

    def take(self, items: Iterable[Item], cost: Callable[[Item], int], *, share: float = 1) -> list[Item]:
        """Pay for the leading items that fit in `share` of the room, and return them."""
        fitting = take(((item, cost(item)) for item in items), int(self.room * share), lambda priced: priced[1])
        self.room -= sum(price for _, price in fitting)
        return [item for item, _ in fitting]

    def add_source(self, source: Source) -> None:
        """Add a fence with its lines, unless the reply has it already. `source_cost` tells beforehand if it fits."""
        if _fence_key(source) not in self._sources:
            self._sources[_fence_key(source)] = source
            self.room -= source_cost(source)

    def add_lines(self, source: Source, lines: Iterable[str], *, share: float = 1, after_passages: bool = False) -> int:
        """Put the leading lines that fit in `share` of the room into the fence of `source`. Return their number."""
        key = _fence_key(source)
        fence = 0 if key in self._sources else source_cost(source)
        fitting = tuple(take(lines, int(self.room * share) - fence, line_cost))
        if fitting:
            self.room -= fence + sum(map(line_cost, fitting))
            held = self._sources.get(key, source)
            if after_passages:
                self._sources[key] = replace(held, see_also=held.see_also + fitting)
            else:
                self._sources[key] = replace(held, lines=held.lines + fitting)
        return len(fitting)

    def quote(self, passages: Iterable[Passage]) -> None:
        """Add passages that were chosen to fit `room`, each in the fence of its page."""
        for passage in passages:
            self.add_source(Source.of(passage.document))
            self.passages.append(passage)
            self.room -= self.budget.cost(passage)

    def quote_leading(self, passages: Iterable[Passage]) -> list[Passage]:
        """Add the leading passages that fit whole, and return them."""
        fitting = take(passages, self.room, self.budget.cost)
        self.quote(fitting)
        return fitting

    def result(self) -> Result:
        return replace(
            self._base,
            status=self.status,
            sources=tuple(self._sources.values()),
            passages=tuple(self.passages),
            data=self.data,
            summary=self.summary,
            truncated=self.truncated,
            notes=tuple(self._notes),
            next=self.next,
        )


def source_cost(source: Source) -> int:
    """The tokens that a fence and its lines add to a reply."""
    return count_tokens(render_content(Result(sources=(source,)))) + 1


def _fence_key(source: Source) -> tuple[str, ...]:
    """A saved page is known by its ref, and any other fence by its URL and title."""
    return (source.ref,) if source.ref else (source.url, source.title)
