"""What a unit needs around it to make sense: the rest of its code, its introduction, its term, its parent item."""

from __future__ import annotations

import re
from collections.abc import Iterator

from websum.core.document import Document
from websum.excerpt.rank.page_index import TERM_REACH, PageIndex, Tie
from websum.text.sentences import sentence_spans

Span = tuple[int, int]

_LOOK_BACK = 200  # Units of one list or one piece of code.
_LONGEST_LEAD = 400  # Characters.
_INDENT = re.compile(r" *")
_DEFINED_TERM = re.compile(r"[^\n]+(?=\n *: )")


def showings(document: Document, page: PageIndex, number: int) -> Iterator[list[Span]]:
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
    unit = page.units[number]
    block = document.blocks[unit.block - 1]
    is_later_piece = unit.kind == "paragraph" and page.units[0].start <= block.start < unit.body
    if is_later_piece and (term := _DEFINED_TERM.match(document.markdown, block.start, block.end)):
        return term.span()
    for opening in reversed(page.units[max(number - TERM_REACH + 1, 0) : number + 1]):
        if opening.start < opening.body:
            above = document.blocks[opening.block - 2]
            return None if opening is unit or above.level else (max(above.start, opening.start), above.end)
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
