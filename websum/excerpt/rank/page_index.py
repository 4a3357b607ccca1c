"""What is known of a scope before any question, kept while its Document lives and memory allows."""

from __future__ import annotations

import contextlib
import sys
import weakref
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import accumulate, pairwise

from websum.core.document import Document, Passage
from websum.excerpt.rank.groups import Group, find_groups, introduces
from websum.excerpt.rank.index import TextIndex
from websum.excerpt.rank.signposts import find_signposts
from websum.excerpt.rank.units import TextUnit, cut_units
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import taking_turns

_CACHE_BYTES = 48_000_000
_LARGE_SCOPE = 1_000_000  # Characters.
_BYTES_A_UNIT, _BYTES_A_GROUP = 230, 230  # A tuple with its numbers.


class Tie(IntEnum):
    """What lies between a unit and the next."""

    HEADING = 0
    BREAK = 1
    SENTENCE = 2  # They are pieces of one paragraph.
    COLON = 3  # The first introduces the second.


class PageIndex:
    """It holds no reference to the Document, which could otherwise never be freed."""

    def __init__(self, scope: Passage) -> None:
        document = scope.document
        markdown, has_links = document.markdown, document.is_markdown
        self.is_code = bool(document.syntax)
        self.units = units = cut_units(scope)
        self.bodies = TextIndex((markdown[unit.body : unit.end] for unit in units), has_links=has_links)
        self.ties = bytes(_tie(document, before, after) for before, after in pairwise(units))
        self.groups = find_groups(document, units)
        self._outer_groups = _outer_groups(self.groups)
        self.names = TextIndex((group.name for group in self.groups), has_links=has_links)
        titles = (name for name, group in zip(self.names.texts(), self.groups, strict=False) if group.kind == "section")
        self.signposts = find_signposts(units, self.bodies.texts(), titles)
        self._lengths_before = array("I", accumulate(self.bodies.lengths[: len(units)], initial=0))
        self._items_before = array("I", accumulate((_items(document, unit) for unit in units), initial=0))

    def has_stem(self, stem: str) -> bool:
        return bool(self.bodies.with_stem(stem) or self.names.with_stem(stem))

    def groups_around(self, unit: int) -> Iterator[int]:
        """The numbers of the groups that hold a unit, innermost first."""
        number = bisect_right(self.groups, unit, key=lambda group: group.units.start) - 1
        while number >= 0:
            if unit in self.groups[number].units:
                yield number
            number = self._outer_groups[number]

    def length(self, units: range) -> int:
        """In bytes, without link targets."""
        return self._lengths_before[units.stop] - self._lengths_before[units.start]

    def opening(self, units: range, length: int) -> range:
        """The first of these units, and those after it that fit in `length` bytes."""
        stop = bisect_right(self._lengths_before, self._lengths_before[units.start] + length) - 1
        return units[: max(stop - units.start, 1)]

    def items(self, units: range) -> int:
        """How many list items, rows, terms and headings follow the start of these units."""
        first = self.units[units.start]
        return self._items_before[units.stop] - self._items_before[units.start] - (first.start < first.body)

    @property
    def memory(self) -> int:
        tuples = _BYTES_A_UNIT * len(self.units) + _BYTES_A_GROUP * len(self.groups)
        names = sum(sys.getsizeof(group.name) for group in self.groups)
        return tuples + names + sum(map(sys.getsizeof, vars(self).values())) + self.bodies.memory + self.names.memory


def _outer_groups(groups: Sequence[Group]) -> array[int]:
    """For each group, the last one before it that holds its first unit, or -1."""
    outer, unfinished = array("i"), [-1]
    for number, group in enumerate(groups):
        while len(unfinished) > 1 and groups[unfinished[-1]].units.stop <= group.units.start:
            unfinished.pop()
        outer.append(unfinished[-1])
        unfinished.append(number)
    return outer


def _tie(document: Document, before: TextUnit, after: TextUnit) -> Tie:
    if after.start < after.body or (before.block != after.block and document.blocks[after.block - 1].level):
        return Tie.HEADING
    if before.kind == after.kind == "paragraph" and "\n" not in document.markdown[before.end : after.start]:
        return Tie.SENTENCE
    return Tie.COLON if introduces(document, before) else Tie.BREAK


def _items(document: Document, unit: TextUnit) -> int:
    lines = document.markdown.count("\n", unit.body, unit.end) + 1 if unit.kind in ("list", "table") else 0
    return lines + (unit.start < unit.body)


_indexes: BoundedCache[tuple[weakref.ref[Document], int, int], PageIndex] = BoundedCache(
    _CACHE_BYTES, lambda index: index.memory
)


def page_index(scope: Passage) -> PageIndex:
    start, end = scope.start, scope.end
    key = weakref.ref(scope.document, lambda dead: _indexes.discard((dead, start, end))), start, end
    if index := _indexes.get(key):
        return index
    with taking_turns() if end - start > _LARGE_SCOPE else contextlib.nullcontext():
        return _indexes.get(key) or _indexes.setdefault(key, PageIndex(scope))
