"""What is known of a scope before any question, kept for as long as its Document lives."""

from __future__ import annotations

import threading
from enum import IntEnum
from itertools import pairwise
from weakref import WeakKeyDictionary

from websum.core.document import Document, Passage
from websum.excerpt.rank.index import TextIndex
from websum.excerpt.rank.signposts import find_signposts
from websum.excerpt.rank.units import TextUnit, cut_units

TERM_REACH = 4  # Units. Nothing marks where a definition ends, but for the next term or heading.
_SCOPES_KEPT = 4  # For each document.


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
        markdown = document.markdown
        self.units = units = cut_units(scope)
        self.bodies = TextIndex((markdown[unit.body : unit.end] for unit in units), has_links=document.is_markdown)
        self.ties = bytes(_tie(markdown, before, after) for before, after in pairwise(units))
        reach = _heading_reach(document, units)
        self.heading_reach = list(reach.values())
        self.headings = TextIndex(document.block_text(document.blocks[number - 1]) for number in reach)
        self.signposts = find_signposts(units, self.bodies.texts(), self.headings.texts())


def _heading_reach(document: Document, units: list[TextUnit]) -> dict[int, range]:
    """The units under each heading, at any depth, and under each term, by the number of its block."""
    blocks, parents = document.blocks, document.parents
    reach: dict[int, range] = {}
    starts = [number for number, unit in enumerate(units) if not number or unit.start < unit.body]
    for start, stop in pairwise([*starts, len(units)]):
        unit, own = units[start], range(start, stop)
        above = parents[unit.block - 1]
        while above:
            reach[above] = range(reach[above].start, stop) if above in reach else own
            above = parents[above - 1]
        # Terms, and headings in a row, as for two names of one function.
        above = unit.block - 1
        while above and unit.start < blocks[above - 1].end <= unit.body:
            reach.setdefault(above, own if blocks[above - 1].level else own[:TERM_REACH])
            above -= 1
    return reach


def _tie(markdown: str, before: TextUnit, after: TextUnit) -> Tie:
    if after.start < after.body:
        return Tie.HEADING
    if before.kind == after.kind == "paragraph" and "\n" not in markdown[before.end : after.start]:
        return Tie.SENTENCE
    return Tie.COLON if markdown[before.end - 1] in ":：" else Tie.BREAK


_indexes: WeakKeyDictionary[Document, dict[tuple[int, int], PageIndex]] = WeakKeyDictionary()
_lock = threading.Lock()


def page_index(scope: Passage) -> PageIndex:
    span = (scope.start, scope.end)
    with _lock:
        kept = _indexes.setdefault(scope.document, {})
        index = kept.get(span)
    if index is None:
        index = PageIndex(scope)
        with _lock:
            kept[span] = index
            if len(kept) > _SCOPES_KEPT:
                del kept[next(iter(kept))]
    return index
