"""Runs of units that belong together under a name: a section, a term's entry, or a list with its introduction."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from websum.core.document import Document
from websum.excerpt.rank.units import TextUnit
from websum.runtime.deadline import checkpoint
from websum.text.sentences import sentence_spans

TERM_REACH = 4  # Units that are surely part of a term's entry. Nothing marks its end, but for the next term.
_LONGEST_NAME = 400  # Characters.
_TERM_STYLE = re.compile(r"[\W_]{0,6}")
_KEY = re.compile(r"^\|[^|\n]{1,160}(?=\|)|^ *[-*+] (?:`[^`\n]{1,80}`|\*\*[^*\n]{1,80}\*\*)", re.MULTILINE)
# Code that begins as a signature does: `pd.merge(`, `mapfile [-d delim]`, `int close(int fd);`.
_DECLARATION = re.compile(r"[ ]*(?:[\w.:<>*&-]{1,60}[ ]){0,4}?\*?[\w.:-]{2,80}(?:\(|[ ][\[<])[^\n]{0,80}")


class Group(NamedTuple):
    kind: Literal["section", "entry", "declaration", "list", "keys"]
    name: str
    units: range

    @property
    def is_titled(self) -> bool:
        """Its name is a heading or a term, and so no part of any unit's body."""
        return self.kind in ("section", "entry")


def find_groups(document: Document, units: Sequence[TextUnit]) -> list[Group]:
    """In page order, each before those that it holds. Those that reach past the units are cut to fit."""
    if not units:
        return []
    groups = list(_sections(document, units))
    borders = sorted({0, len(units), *(edge for group in groups for edge in (group.units.start, group.units.stop))})
    for start, stop in pairwise(borders):
        checkpoint()
        stretch = range(start, stop)
        entries, kinds = _entries(document, units, stretch), {unit.kind for unit in units[start:stop]}
        groups += [*entries, *_lists(document, units, stretch, entries)]
        groups += _tables(document, units, stretch) if "table" in kinds else ()
        groups += _keys(document, units, stretch) if "table" in kinds or "list" in kinds else ()
        groups += _declarations(document, units, stretch) if "code" in kinds and not document.syntax else ()
    return sorted(groups, key=lambda group: (group.units.start, -group.units.stop))


def _sections(document: Document, units: Sequence[TextUnit]) -> Iterator[Group]:
    blocks, starts, ends = document.blocks, [unit.start for unit in units], [unit.end for unit in units]
    first = bisect_right(blocks, starts[0], key=lambda block: block.end) + 1
    last = bisect_left(blocks, ends[-1], key=lambda block: block.start)
    above = [first]
    while parent := document.parents[above[-1] - 1]:
        above.append(parent)
    shared_end = 0
    for number in reversed([*reversed(above[1:]), *range(first, last + 1)]):
        if (block := blocks[number - 1]).level:
            checkpoint()
            end = document.section(number).end
            # Headings in a row, as for two names of one function, share the text below them.
            is_stacked = block.kind == "heading" and end == block.end and number < last and blocks[number].level
            shared_end = end = max(end, shared_end) if is_stacked else end
            if held := range(bisect_right(ends, block.start), bisect_left(starts, end)):
                yield Group("section", document.heading_text(block)[:_LONGEST_NAME], held)


def term_span(document: Document, unit: TextUnit) -> tuple[int, int] | None:
    """What stands between the unit's last heading and its body."""
    start, number = unit.body, unit.block if unit.start < unit.body else 0
    while number and (block := document.blocks[number - 1]).end > unit.start and block.kind != "heading":
        start, number = max(min(block.start, start), unit.start), number - 1
    term = document.markdown[start : unit.body].rstrip()
    return (start, start + len(term)) if term else None


def _entries(document: Document, units: Sequence[TextUnit], stretch: range) -> list[Group]:
    """Markdown does not show which terms stand inside another's entry, but they follow a colon and look different."""
    entries: list[Group] = []
    unfinished: dict[str, tuple[str, int]] = {}  # Each term and its unit by its style, outermost first.

    def finish(depth: int, stop: int) -> None:
        while len(unfinished) > depth:
            name, start = unfinished.popitem()[1]
            entries.append(Group("entry", name, range(start, stop)))

    for number in stretch:
        if span := term_span(document, units[number]):
            term = document.markdown[slice(*span)][:_LONGEST_NAME]
            style = found[0] if (found := _TERM_STYLE.match(term)) else ""
            if style in unfinished:
                finish(list(unfinished).index(style), number)
            elif unfinished and not introduces(document, units[number - 1]):
                finish(len(unfinished) - 1, number)
            unfinished[style] = term, number
    finish(0, stretch.stop)
    return entries


def _lists(document: Document, units: Sequence[TextUnit], stretch: range, entries: list[Group]) -> Iterator[Group]:
    """Items, rows or entries in a row, with the examples between them and the sentence that leads to them."""
    entry_stops = {entry.units.start: entry.units.stop for entry in entries}
    for before in stretch[:-1]:
        lead, kind = units[before], units[before + 1].kind
        if lead.kind != "paragraph" or ((stop := before + 1) in entry_stops and not introduces(document, lead)):
            continue
        checkpoint()
        if stop in entry_stops:
            end = entry_stops.get(before, stretch.stop) if entry_stops.get(before, 0) > stop else stretch.stop
            while stop < end and stop in entry_stops:
                stop = entry_stops[stop]
                if stop < end and introduces(document, units[stop - 1]) and stop - 1 not in entry_stops:
                    stop -= 1  # The next list begins.
                    break
        elif kind in ("list", "table"):
            while stop < stretch.stop and stop not in entry_stops and _goes_on(document, units, stop, kind):
                stop += 1
        if stop > before + 1:
            text = document.markdown[lead.body : lead.end]
            last_sentence = text[sentence_spans(text)[-1][0] :] if text.strip() else ""
            yield Group("list", last_sentence[-_LONGEST_NAME:], range(before, stop))


def _goes_on(document: Document, units: Sequence[TextUnit], number: int, kind: str) -> bool:
    unit = units[number]
    if unit.kind == kind or kind == "table":
        return unit.kind == kind
    is_item_next = number + 1 < len(units) and units[number + 1].kind == "list"
    is_indented = document.markdown[document.blocks[unit.block - 1].start] == " "
    return unit.kind == "code" or is_indented or (is_item_next and not introduces(document, unit))


def _tables(document: Document, units: Sequence[TextUnit], stretch: range) -> Iterator[Group]:
    """Each under its header, which says what every row is about."""
    tables = (number for number in stretch if units[number].kind == "table")
    for frame, numbers in groupby(tables, lambda number: document.blocks[units[number].block - 1].frame):
        first, *others = numbers
        if frame and others:
            header = document.markdown[frame.start : frame.body_start]
            yield Group("list", header[: 4 * _LONGEST_NAME], range(first, others[-1] + 1))


def _keys(document: Document, units: Sequence[TextUnit], stretch: range) -> Iterator[Group]:
    """A row's first cell, or the name that an item begins with, is to it what a term is to its entry."""
    for number in stretch:
        unit = units[number]
        if unit.kind in ("list", "table") and (keys := _KEY.findall(document.markdown, unit.body, unit.end)):
            checkpoint()
            yield Group("keys", " ".join(keys), range(number, number + 1))


def _declarations(document: Document, units: Sequence[TextUnit], stretch: range) -> Iterator[Group]:
    """Each reaches to the next. One that can be linked to holds those that cannot, which are its examples."""
    stop = linked_stop = stretch.stop
    for number in reversed(stretch):
        block = document.blocks[units[number].block - 1]
        if block.kind != "code" or not block.frame or block.start != block.frame.start:
            continue
        if found := _DECLARATION.match(document.markdown, block.frame.body_start, block.end):
            yield Group("declaration", found[0].strip(), range(number, linked_stop if block.anchors else stop))
            stop, linked_stop = number, number if block.anchors else linked_stop


def introduces(document: Document, unit: TextUnit) -> bool:
    return document.markdown[unit.end - 1] in ":："
