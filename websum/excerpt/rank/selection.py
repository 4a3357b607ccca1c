"""Passages gathered into a number of tokens, without overlaps and with neighbours joined."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from websum.core.document import Document, Passage
from websum.excerpt.rank.trim import Cost, trim

# A longer run is priced in pieces, or each addition would count all of it again.
_LONGEST_PRICED = 4000
_SCRAP = 60  # Bytes. A shorter start of a passage says nothing, and is shown only if nothing else can be.
_LABEL = 40  # Tokens that joining two passages may give back.


class _Held(NamedTuple):
    passage: Passage
    cost: int
    turn: int  # When its first piece went in.


class Selection:
    def __init__(self, room: int, cost: Cost, limit: int | None = None) -> None:
        self.room = room  # What is left.
        self.spent = 0
        self._cost, self._limit = cost, limit
        self._held: dict[Document, list[_Held]] = {}  # In page order.
        self._count = self._turn = 0

    def add(self, passages: Sequence[Passage], at_most: int | None = None) -> bool:
        """Put in all of these passages of one document, or none if they take more than `at_most` or the room."""
        document, spent = passages[0].document, 0
        held, most = list(self._held.get(document, ())), self.room if at_most is None else min(at_most, self.room)
        for passage in _joined(passages):
            spent += self._insert(held, passage)
            if spent > most + _LABEL:
                return False
        count = self._count + _runs(held) - _runs(self._held.get(document, [])) if self._limit is not None else 0
        if spent > most or count > (self._limit or 0):
            return False
        self._held[document], self._count = held, count
        self.room -= spent
        self.spent += spent
        self._turn += 1
        return True

    def add_start(self, passage: Passage, at_most: int | None = None, focus: Passage | None = None) -> bool:
        """Put in as much of the passage's start as fits, or start at `focus` if that would lose it."""
        room = self.room if at_most is None else min(at_most, self.room)
        cut = trim(passage, room, self._cost)
        if focus and (cut is None or cut.end < focus.end):
            cut = trim(replace(passage, start=focus.start), room, self._cost) or cut
        if cut is None or (self.spent and cut.end < passage.end and len(cut.text.encode()) < _SCRAP):
            return False
        return self.add([cut])

    def fits(self, passage: Passage, room: int) -> bool:
        return self._cost(passage) <= room

    def holds(self, passage: Passage) -> bool:
        held = self._held.get(passage.document, [])
        at = bisect_left(held, passage.end, key=lambda item: item.passage.end)
        return at < len(held) and held[at].passage.start <= passage.start

    def has_source(self, document: Document) -> bool:
        return document in self._held

    def passages(self) -> list[Passage]:
        """What went in first comes first."""
        joined: list[_Held] = []
        spare = self.room
        for held in self._held.values():
            runs: list[list[_Held]] = []
            for item in held:
                if runs and _touch(runs[-1][-1].passage, item.passage):
                    runs[-1].append(item)
                else:
                    runs.append([item])
            for run in runs:
                whole = self._join(run) if len(run) > 1 else run[0]
                extra = whole.cost - sum(item.cost for item in run)
                joined += [whole] if extra <= spare else run
                spare -= extra if extra <= spare else 0
        return [item.passage for item in sorted(joined, key=lambda item: item.turn)][: self._limit]

    def _insert(self, held: list[_Held], passage: Passage) -> int:
        """Change `held` to cover the passage too, and return the tokens that this adds."""
        low = high = bisect_left(held, passage.start + 1, key=lambda item: item.passage.end)
        while high < len(held) and held[high].passage.start < passage.end:
            high += 1
        if high == low + 1 and held[low].passage.start <= passage.start and passage.end <= held[low].passage.end:
            return 0
        if low and _is_short(held[low - 1]) and _touch(held[low - 1].passage, passage):
            low -= 1
        if high < len(held) and _is_short(held[high]) and _touch(passage, held[high].passage):
            high += 1
        replaced = held[low:high]
        held[low:high] = [self._join([*replaced, _Held(passage, 0, self._turn)])]
        return held[low].cost - sum(item.cost for item in replaced)

    def _join(self, items: Sequence[_Held]) -> _Held:
        items = sorted(items, key=lambda item: item.turn)
        passage = _cover([item.passage for item in items])
        return _Held(passage, self._cost(passage), items[0].turn)


def _cover(passages: Sequence[Passage]) -> Passage:
    """One passage over all of these, in the style of the first."""
    if len(passages) == 1:
        return passages[0]
    steps = takewhile(lambda names: len(set(names)) == 1, zip(*(passage.path for passage in passages), strict=False))
    return replace(
        passages[0],
        start=min(passage.start for passage in passages),
        end=max(passage.end for passage in passages),
        links="inline" if any(passage.links == "inline" for passage in passages) else passages[0].links,
        score=max((passage.score for passage in passages if passage.score is not None), default=None),
        path=tuple(names[0] for names in steps),
    )


def _joined(passages: Sequence[Passage]) -> list[Passage]:
    """With neighbours as one, which is then counted once."""
    joined: list[Passage] = []
    for passage in sorted(passages, key=lambda passage: passage.start):
        joined.append(_cover([joined.pop(), passage]) if joined and _touch(joined[-1], passage) else passage)
    return joined


def _is_short(item: _Held) -> bool:
    return item.passage.end - item.passage.start < _LONGEST_PRICED


def _touch(before: Passage, after: Passage) -> bool:
    return after.start - before.end < 200 and not before.document.markdown[before.end : after.start].strip()


def _runs(held: Sequence[_Held]) -> int:
    return sum(not at or not _touch(held[at - 1].passage, item.passage) for at, item in enumerate(held))
