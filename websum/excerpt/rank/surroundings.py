"""What a unit needs around it to make sense: the rest of its code, its introduction, its term, its parent item."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from websum.core.document import Document
from websum.excerpt.rank.groups import TERM_REACH, term_span
from websum.excerpt.rank.page_index import PageIndex, Tie
from websum.excerpt.rank.units import TextUnit
from websum.text.sentences import sentence_ends, sentence_spans

Span = tuple[int, int]

_LOOK_BACK = 200  # Units of one list or one piece of code.
_LONGEST_LEAD = 400  # Characters.
_INDENT = re.compile(r" *")


def showings(document: Document, page: PageIndex, number: int, small_group: int) -> Iterator[list[Span]]:
    """Sets of spans that show the unit, from the fullest to the unit alone."""
    unit = page.units[number]
    own = (unit.start, unit.end)
    first, last = _run(document, page, number)
    leads = [
        span
        for span in (
            _term(document, page, number),
            _introduction(document, page, first),
            _parent(document, page, first, number),
        )
        if span
    ]
    around = (
        page.groups[at].units for at in page.groups_around(number) if small_group and page.groups[at].kind != "keys"
    )
    if small := next((units for units in islice(around, 1) if page.length(units) <= small_group), None):
        yield [*leads, (page.units[small.start].start, page.units[small[-1]].end)]
    whole = (page.units[first].start, page.units[last].end)
    if unit.kind == "code" and whole != own:
        if leads:
            yield [*leads, whole]
        yield [whole]
    if unit.kind == "paragraph" and page.ties[number : number + 1] == bytes([Tie.COLON]):
        following = page.units[number + 1]
        if following.kind != "code" or _run(document, page, number + 1)[1] == number + 1:
            yield [*leads, (unit.start, following.end)]
    if leads:
        yield [*leads, own]
    yield [own]


def shortenings(document: Document, page: PageIndex, numbers: range) -> Iterator[list[Span]]:
    """Sets of spans that still show every item of a list: all but its code, then each item's opening alone."""
    units = page.units[numbers.start : numbers.stop]
    if len(units) > _LOOK_BACK or page.items(numbers) < 2:
        return
    items = [unit for unit in units if unit.start < unit.body or unit.kind in ("list", "table") or unit is units[0]]
    for kept in ([unit for unit in units if unit.kind != "code" or unit.start < unit.body], items):
        yield [(unit.start, unit.end) for unit in kept]

    def opening(unit: TextUnit) -> Span:
        ends = sentence_ends(document.markdown, unit.body, unit.end) if unit.kind == "paragraph" else iter(())
        return unit.start, next(ends, unit.end)

    yield list(map(opening, items))


def _run(document: Document, page: PageIndex, number: int) -> tuple[int, int]:
    """The first and last unit of the list, table or code that this one is a piece of."""
    units, kind = page.units, page.units[number].kind
    frame = document.blocks[units[number].block - 1].frame

    def belongs(other: int) -> bool:
        return units[other].kind == kind and document.blocks[units[other].block - 1].frame == frame

    first = last = number
    if kind in ("list", "table", "code"):
        while number - first < _LOOK_BACK and first and page.ties[first - 1] != Tie.HEADING and belongs(first - 1):
            first -= 1
        while (
            last - number < _LOOK_BACK
            and last < len(page.ties)
            and page.ties[last] != Tie.HEADING
            and belongs(last + 1)
        ):
            last += 1
    return first, last


def _introduction(document: Document, page: PageIndex, first: int) -> Span | None:
    """The sentence that leads into code, a list or a table."""
    unit = page.units[first]
    if not first or unit.kind == "paragraph" or page.units[first - 1].kind != "paragraph":
        return None
    tie, before = page.ties[first - 1], page.units[first - 1]
    if tie == Tie.HEADING or (tie != Tie.COLON and unit.kind != "code"):
        return None
    if before.end - before.body <= _LONGEST_LEAD // 2:
        return before.start, before.end
    for start, _ in sentence_spans(document.markdown[before.body : before.end])[-1:]:
        if before.end - before.body - start <= _LONGEST_LEAD:
            return before.body + start if start else before.start, before.end
    return None


def _term(document: Document, page: PageIndex, number: int) -> Span | None:
    """The term that a definition stands under. A heading needs no span, as each passage is shown with its path."""
    for opening in reversed(page.units[max(number - TERM_REACH + 1, 0) : number + 1]):
        if opening.start < opening.body:
            return None if opening is page.units[number] else term_span(document, opening)
    return None


def _parent(document: Document, page: PageIndex, first: int, number: int) -> Span | None:
    """The first line of the item that a nested item stands in."""
    markdown, unit = document.markdown, page.units[number]
    if unit.kind != "list" or not (indent := _indent(markdown, unit.body)):
        return None
    floor, end = page.units[first].body, unit.body - 1
    while end > floor:
        start = max(markdown.rfind("\n", floor, end) + 1, floor)
        if markdown[start:end].strip() and _indent(markdown, start) < indent:
            return (start, end) if end - start <= _LONGEST_LEAD else None
        end = start - 1
    return None


def _indent(markdown: str, line_start: int) -> int:
    spaces = _INDENT.match(markdown, line_start)
    return len(spaces[0]) if spaces else 0
