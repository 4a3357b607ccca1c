"""A page's layout: its units, which are the smallest spans worth showing, and the named groups that hold them.

Nothing here depends on a question, so a layout is worked out once and kept while its Document lives.
"""

from __future__ import annotations

import contextlib
import re
import sys
import weakref
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise, takewhile
from operator import attrgetter
from typing import Generic, Literal, NamedTuple, TypeVar

from websum.core.document import Block, BlockKind, Document, Passage
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import checkpoint, taking_turns
from websum.text.sentences import sentence_ends, sentence_spans

UNIT_SIZE = 400  # A unit has about this many characters, which is about 100 tokens.
_SHORTEST_UNIT = 140  # A shorter paragraph says too little alone, so the next one joins it.
_LONGEST_NAME = 400  # This many characters of a group's name are kept.
_FEWEST_STEPS = 3  # Numbered headings in a row that make a list.
_LARGE_SCOPE = 1_000_000  # Scopes with more characters are worked on one at a time.
_CACHE_BYTES = 24_000_000
_BYTES_A_TUPLE = 230  # A unit or a group, with its numbers.
_START, _END = attrgetter("start"), attrgetter("end")


class Unit(NamedTuple):
    """A few sentences, items or rows, or a piece of code."""

    start: int  # Headings and terms go with the unit below them, so it may start with some.
    body: int  # Those headings end here.
    end: int
    kind: BlockKind
    block: int  # The number of the block in which the body starts.

    @property
    def is_titled(self) -> bool:
        return self.start < self.body


class Group(NamedTuple):
    """A run of units that belong together under a name.

    A `section` is named by its heading, an `entry` by the term that it defines, a `tab` by its label, a `declaration`
    by the code that opens it, a `list` by its introduction or table header, and `keys` by the first cells or names of
    one unit's rows.
    """

    kind: Literal["section", "entry", "tab", "declaration", "list", "keys"]
    name: str
    units: range

    @property
    def is_owner(self) -> bool:
        """Whether its name is a title, which says what all of its units are about."""
        return self.kind in ("section", "entry", "tab")


class Layout:
    """The units and groups of one scope. It holds no reference to the Document, which could then never be freed."""

    def __init__(self, scope: Passage) -> None:
        document = scope.document
        self.units = _cut_units(scope)
        self.groups = _find_groups(document, self.units)  # In page order, each before those that it holds.
        self._group_starts = array("I", (group.units.start for group in self.groups))
        self._outer_groups = _outer_groups(self.groups)
        self._items_before = array("I", accumulate((_count_items(document, unit) for unit in self.units), initial=0))

    def groups_around(self, unit: int) -> Iterator[int]:
        """The numbers of the groups that hold a unit, innermost first."""
        number = bisect_right(self._group_starts, unit) - 1
        while number >= 0:
            if unit in self.groups[number].units:
                yield number
            number = self._outer_groups[number]

    def owners(self, unit: int) -> list[Group]:
        """The sections, entries and tabs that hold a unit, innermost first."""
        return [group for number in self.groups_around(unit) if (group := self.groups[number]).is_owner]

    def owner(self, unit: int) -> Group | None:
        """The innermost of those."""
        return next((group for at in self.groups_around(unit) if (group := self.groups[at]).is_owner), None)

    def units_in(self, start: int, end: int) -> range:
        """The units that some characters of the page touch, or else the nearest one."""
        touched = _touched(self.units, start, end)
        first = min(touched.start, len(self.units) - 1)
        return range(first, max(touched.stop, first + 1))

    def bounds(self, units: range) -> tuple[int, int]:
        return self.units[units.start].start, self.units[units[-1]].end

    def items(self, units: range) -> int:
        """How many list items, rows, terms and headings follow the start of these units."""
        return self._items_before[units.stop] - self._items_before[units.start] - self.units[units.start].is_titled

    @property
    def memory(self) -> int:
        names = sum(sys.getsizeof(group.name) for group in self.groups)
        return _BYTES_A_TUPLE * (len(self.units) + len(self.groups)) + names


Kept = TypeVar("Kept")


class ScopeCache(Generic[Kept]):
    """Keeps what was made of a scope while its Document lives and memory allows."""

    def __init__(self, size: Callable[[Kept], int]) -> None:
        self._kept: BoundedCache[tuple[weakref.ref[Document], int, int], Kept] = BoundedCache(_CACHE_BYTES, size)

    def get(self, scope: Passage, build: Callable[[], Kept]) -> Kept:
        start, end = scope.start, scope.end
        key = weakref.ref(scope.document, lambda dead: self._kept.discard((dead, start, end))), start, end
        if kept := self._kept.get(key):
            return kept
        with taking_turns() if end - start > _LARGE_SCOPE else contextlib.nullcontext():
            return self._kept.get(key) or self._kept.setdefault(key, build())


_layouts: ScopeCache[Layout] = ScopeCache(lambda layout: layout.memory)


def layout_of(scope: Passage) -> Layout:
    return _layouts.get(scope, lambda: Layout(scope))


def introduces(document: Document, unit: Unit) -> bool:
    """Whether a unit ends in a colon, and so leads into the next."""
    return document.markdown[max(unit.end - 4, 0) : unit.end].rstrip("*_ ").endswith((":", "："))


def _touched(units: Sequence[Unit], start: int, end: int) -> range:
    return range(bisect_right(units, start, key=_END), bisect_left(units, end, key=_START))


def _outer_groups(groups: Sequence[Group]) -> array[int]:
    """Return for each group the last one before it that holds its first unit, or -1."""
    outer, unfinished = array("i"), [-1]
    for number, group in enumerate(groups):
        while len(unfinished) > 1 and groups[unfinished[-1]].units.stop <= group.units.start:
            unfinished.pop()
        outer.append(unfinished[-1])
        unfinished.append(number)
    return outer


def _count_items(document: Document, unit: Unit) -> int:
    lines = document.markdown.count("\n", unit.body, unit.end) + 1 if unit.kind in ("list", "table") else 0
    return lines + (unit.start < unit.body)


# Units

ITEM_END = re.compile(r"\n(?=[ >]*(?:[-*+]|\d{1,9}[.)]) )")
ROW_END = re.compile(r"\n")
# A line all in bold or code is a definition's term, a question in a list of answers, or a heading in all but markup.
_TERM = re.compile(r"\*\*(?:[^*\n]|\*(?!\*)){1,160}\*\*:?|`[^`\n]{1,160}`")
# So is a short paragraph that can be linked to, starts in bold or code, and is no sentence.
_LINKED_TERM = re.compile(r"(?s)(?:\*\*|`).{1,300}(?<![.:!?])")
_DEFINED_TERM = re.compile(r"(?:[^\n]{1,600}\n){1,6}?(?= *: )")
_SPACE = re.compile(r"\s*\n|\s*")
_ALL_BUT_CJK_LEADS = bytes(byte for byte in range(256) if not 0xE3 <= byte <= 0xED)


def size_of(text: str) -> int:
    """About four for each token, in any script. Link targets, which excerpts drop, are not told apart."""
    if text.isascii():
        return len(text)
    return len(text) + 2 * len(text.encode(errors="replace").translate(None, _ALL_BUT_CJK_LEADS))


def _cut_units(scope: Passage) -> list[Unit]:
    """Units in page order. Together they hold all of the scope but the white space between them."""
    document = scope.document
    markdown = document.markdown
    units: list[Unit] = []
    title_start: int | None = None  # The headings and terms that wait for a body begin here.
    edges = {edge for region in document.regions for edge in (region.start, region.end)}
    first = scope.first
    for number, block in enumerate(document.blocks[first - 1 : scope.last] if document.blocks else (), first):
        kind, start, end = block.kind, max(block.start, scope.start), min(block.end, scope.end)
        checkpoint()
        if start >= end:
            continue
        if kind == "paragraph" and document.is_markdown and (term := _DEFINED_TERM.match(markdown, start, end)):
            title_start, start = start if title_start is None else title_start, term.end()
        if kind == "heading" or (kind == "paragraph" and _is_term(markdown, block, start, end)):
            if title_start is not None and start - title_start > UNIT_SIZE:  # A page of nothing but headings.
                units.append(Unit(title_start, title_start, document.blocks[number - 2].end, "heading", number - 1))
                title_start = None
            title_start = start if title_start is None else title_start
        elif title_start is None and units and _continues(units[-1], block, edges):
            units[-1] = Unit(*units[-1][:2], end, *units[-1][3:])
        else:
            is_short = end - start < UNIT_SIZE // 2 or kind == "code"
            for body, piece_end in ((start, end),) if is_short else _pieces(markdown, block, start, end):
                units.append(Unit(body if title_start is None else title_start, body, piece_end, kind, number))
                title_start = None
    if title_start is not None:
        end = min(document.blocks[scope.last - 1].end, scope.end)
        units.append(Unit(title_start, title_start, end, "heading", scope.last))
    return units


def _is_term(markdown: str, block: Block, start: int, end: int) -> bool:
    return bool(
        _TERM.fullmatch(markdown, start, end) or (block.anchors and _LINKED_TERM.fullmatch(markdown, start, end))
    )


def _continues(unit: Unit, block: Block, edges: set[int]) -> bool:
    """Whether a paragraph joins the one before it, which is too short to say anything alone."""
    is_short = unit.end - unit.body < _SHORTEST_UNIT and block.end - unit.body < UNIT_SIZE
    is_apart = block.level or unit.end in edges or block.start in edges
    return is_short and block.kind == unit.kind == "paragraph" and not is_apart


def _pieces(markdown: str, block: Block, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A block in pieces of about equal size, cut between sentences, items or rows."""
    count = round(size_of(markdown[start:end]) / UNIT_SIZE)
    if count > 1:
        size = (end - start) / count
        if block.kind == "paragraph":
            cuts = list(sentence_ends(markdown, start, end))
        else:
            floor = max(block.frame.body_start, start) if block.frame else start
            ends = ROW_END if block.kind == "table" else ITEM_END
            cuts = [found.start() for found in ends.finditer(markdown, floor, end)]
        for cut, following in zip(cuts, [*cuts[1:], end], strict=False):
            if (cut + following) / 2 - start >= size and min(cut - start, end - cut) > size / 4:
                yield start, start + len(markdown[start:cut].rstrip())
                space = _SPACE.match(markdown, cut, end)
                start = space.end() if space else cut
    yield start, end


# Groups

_TERM_STYLE = re.compile(r"[\W_]{0,6}")
# It matches the start of "2. Mix" and "Step 2: Mix".
_STEP_NUMBER = re.compile(r"(?:[^\W\d]{1,12} )?(\d{1,3})\\?[.:)]? ")
_KEY = re.compile(r"^\|[^|\n]{1,160}(?=\|)|^ *[-*+] (?:`[^`\n]{1,80}`|\*\*[^*\n]{1,80}\*\*)", re.MULTILINE)
# Code that begins as a signature does: `pd.merge(`, `mapfile [-d delim]`, `int close(int fd);`.
_DECLARATION = re.compile(r"[ ]*(?:[\w.:<>*&-]{1,60}[ ]){0,4}?\*?[\w.:-]{2,80}(?:\(|[ ][\[<])[^\n]{0,80}")


def term_span(document: Document, unit: Unit) -> tuple[int, int] | None:
    """What stands between the unit's last heading and its body."""
    start, number = unit.body, unit.block if unit.is_titled else 0
    while number and (block := document.blocks[number - 1]).end > unit.start and block.kind != "heading":
        start, number = max(min(block.start, start), unit.start), number - 1
    term = document.markdown[start : unit.body].rstrip()
    return (start, start + len(term)) if term else None


def _find_groups(document: Document, units: Sequence[Unit]) -> list[Group]:
    """Groups that reach past the units are cut to fit."""
    if not units:
        return []
    sections, marked = _with_regions(document, units, _sections(document, units))
    borders = sorted({0, len(units), *(edge for group in sections for edge in (group.units.start, group.units.stop))})
    marked_starts = [group.units.start for group in marked]
    groups = [*_numbered_sections(sections), *sections, *marked]
    for start, stop in pairwise(borders):
        checkpoint()
        stretch = range(start, stop)  # No heading stands inside it.
        kinds = {unit.kind for unit in units[start:stop]}
        entries = marked[bisect_left(marked_starts, start) : bisect_left(marked_starts, stop)]
        if not any(group.kind == "entry" for group in entries):
            entries = _entries(document, units, stretch, entries)
            groups += entries
        groups += _lists(document, units, stretch, entries)
        groups += _tables(document, units, stretch) if "table" in kinds else ()
        groups += _keys(document, units, stretch) if "table" in kinds or "list" in kinds else ()
        groups += _declarations(document, units, stretch) if "code" in kinds and not document.syntax else ()
    return sorted(groups, key=lambda group: (group.units.start, -group.units.stop))


def _sections(document: Document, units: Sequence[Unit]) -> list[Group]:
    """Return a group for each section that holds some of the units, including those that open before them."""
    blocks, sections = document.blocks, []
    first = bisect_right(blocks, units[0].start, key=_END) + 1
    last = bisect_left(blocks, units[-1].end, key=_START)
    above = [first]
    while parent := document.parents[above[-1] - 1]:
        above.append(parent)
    shared_end = 0
    for number in reversed([*reversed(above[1:]), *range(first, last + 1)]):
        if (block := blocks[number - 1]).level:
            checkpoint()
            end = document.section(number).end
            if document.markdown.startswith(">", block.start):  # The heading of a note box heads nothing after the box.
                quoted = takewhile(
                    lambda at: document.markdown.startswith(">", blocks[at].start), range(number - 1, last)
                )
                end = min(end, blocks[max(quoted, default=number - 1)].end)
            # Headings in a row, as for two names of one function, share the text below them.
            is_stacked = block.kind == "heading" and end == block.end and number < last and blocks[number].level
            shared_end = end = max(end, shared_end) if is_stacked else end
            if held := _touched(units, block.start, end):
                sections.append(Group("section", document.heading_text(block)[:_LONGEST_NAME], held))
    return sections[::-1]


def _with_regions(document: Document, units: Sequence[Unit], sections: list[Group]) -> tuple[list[Group], list[Group]]:
    """The sections, ended where the page's HTML ends them, and the entries and tabs that it marks without a heading."""
    starts, marked = [section.units.start for section in sections], []
    for region in document.regions:
        if region.kind == "outdated" or not (held := _touched(units, region.start, region.end)):
            continue
        checkpoint()
        first = Passage(document, region.start, region.end).first
        # A line such as the version that added a function may stand above its heading.
        opening = (block for block in document.blocks[first - 1 : first + 1] if block.start < region.end)
        heading = next((block for block in opening if block.level), None) if region.kind == "entry" else None
        if not heading:
            marked.append(Group(region.kind, region.label[:_LONGEST_NAME], held))
        for number in range(bisect_left(starts, held.start), bisect_left(starts, held.stop)):
            section = sections[number]
            is_own = heading and section.name == document.heading_text(heading)[:_LONGEST_NAME]
            if is_own or section.units.start > held.start:
                sections[number] = section._replace(
                    units=range(section.units.start, min(section.units.stop, held.stop))
                )
    return sections, marked


def _numbered_sections(sections: Sequence[Group]) -> Iterator[Group]:
    """Sections that follow each other and are numbered from 1 are a list, whose name is what the numbers count."""
    numbered = {
        (group.units.start, int(found[1])): group for group in sections if (found := _STEP_NUMBER.match(group.name))
    }
    for (start, count), first in numbered.items():
        stop = first.units.stop
        if count == 1:
            while following := numbered.get((stop, count + 1)):
                stop, count = following.units.stop, count + 1
            if count >= _FEWEST_STEPS:
                yield Group("list", first.name.partition("1")[0] or "steps", range(start, stop))


def _entries(document: Document, units: Sequence[Unit], stretch: range, tabs: Sequence[Group]) -> list[Group]:
    """Each term with what defines it, up to the next term that does not stand inside it.

    Markdown does not show which terms stand inside another's entry, but they follow a colon and look different.
    Terms that can be linked to count as looking alike, and unlike all others.
    """
    entries: list[Group] = []
    # Each style has its open term and that term's unit here, outermost first.
    unfinished: dict[str, tuple[str, int]] = {}

    def finish(depth: int, stop: int) -> None:
        while len(unfinished) > depth:
            name, start = unfinished.popitem()[1]
            entries.append(Group("entry", name, range(start, stop)))

    tab_edges = {edge for tab in tabs for edge in (tab.units.start, tab.units.stop)}
    for number in stretch:
        if number in tab_edges:
            finish(0, number)
        elif span := term_span(document, units[number]):
            term = document.markdown[slice(*span)][:_LONGEST_NAME]
            style = found[0] if (found := _TERM_STYLE.match(term)) else ""
            if document.blocks[Passage(document, *span).first - 1].anchors:
                style = "linked"
            if style in unfinished:
                finish(list(unfinished).index(style), number)
            elif unfinished and not introduces(document, units[number - 1]):
                finish(len(unfinished) - 1, number)
            unfinished[style] = term, number
        elif unfinished and units[number].kind != "table" == units[next(reversed(unfinished.values()))[1]].kind:
            finish(len(unfinished) - 1, number)  # A bold line over a table is only its caption.
    finish(0, stretch.stop)
    return entries


def _lists(document: Document, units: Sequence[Unit], stretch: range, entries: list[Group]) -> Iterator[Group]:
    """Yield each run of items, rows or entries, with the examples between them and their lead-in."""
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


def _goes_on(document: Document, units: Sequence[Unit], number: int, kind: str) -> bool:
    unit = units[number]
    if unit.kind == kind or kind == "table":
        return unit.kind == kind
    is_item_next = number + 1 < len(units) and units[number + 1].kind == "list"
    is_indented = document.markdown[document.blocks[unit.block - 1].start] == " "
    return unit.kind == "code" or is_indented or (is_item_next and not introduces(document, unit))


def _tables(document: Document, units: Sequence[Unit], stretch: range) -> Iterator[Group]:
    """Each under its header, which says what every row is about."""
    tables = (number for number in stretch if units[number].kind == "table")
    for frame, numbers in groupby(tables, lambda number: document.blocks[units[number].block - 1].frame):
        first, *others = numbers
        if frame and others:
            header = document.markdown[frame.start : frame.body_start]
            yield Group("list", header[: 4 * _LONGEST_NAME], range(first, others[-1] + 1))


def _keys(document: Document, units: Sequence[Unit], stretch: range) -> Iterator[Group]:
    """A row's first cell, or the name that an item begins with, is to it what a term is to its entry."""
    for number in stretch:
        unit = units[number]
        if unit.kind in ("list", "table") and (keys := _KEY.findall(document.markdown, unit.body, unit.end)):
            checkpoint()
            yield Group("keys", " ".join(keys), range(number, number + 1))


def _declarations(document: Document, units: Sequence[Unit], stretch: range) -> Iterator[Group]:
    """Each reaches to the next. One that can be linked to is an entry, and holds those that cannot as its examples."""
    stop = linked_stop = stretch.stop
    for number in reversed(stretch):
        block = document.blocks[units[number].block - 1]
        if block.kind != "code" or not block.frame or block.start != block.frame.start:
            continue
        if found := _DECLARATION.match(document.markdown, block.frame.body_start, block.end):
            if block.anchors:
                yield Group("entry", found[0].strip(), range(number, linked_stop))
            else:
                yield Group("declaration", found[0].strip(), range(number, stop))
            stop, linked_stop = number, number if block.anchors else linked_stop
