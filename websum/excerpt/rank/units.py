"""A scope cut into units, the smallest spans worth showing: a few sentences, items or rows, or a piece of code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from websum.core.document import Block, BlockKind, Passage
from websum.runtime.deadline import checkpoint
from websum.text.sentences import sentence_ends

UNIT_SIZE = 400
SMALL_SIZE = 140
_ITEM_END = re.compile(r"\n(?=[ >]*(?:[-*+]|\d{1,9}[.)]) )")
# A line all in bold or code is a definition's term, a question in a list of answers, or a heading in all but markup.
_TERM = re.compile(r"\*\*(?:[^*\n]|\*(?!\*)){1,160}\*\*:?|`[^`\n]{1,160}`")
_DEFINED_TERM = re.compile(r"(?:[^\n]{1,600}\n){1,6}?(?= *: )")
_ROW_END = re.compile(r"\n")
_SPACE = re.compile(r"\s*\n|\s*")
_ALL_BUT_CJK_LEADS = bytes(byte for byte in range(256) if not 0xE3 <= byte <= 0xED)


class TextUnit(NamedTuple):
    start: int  # Headings and terms go with the unit below them, so it may start with some.
    body: int  # Where those headings end.
    end: int
    kind: BlockKind
    block: int  # The number of the block in which the body starts.


def size_of(text: str) -> int:
    """About four for each token, in any script. Link targets, which excerpts drop, are not told apart."""
    if text.isascii():
        return len(text)
    return len(text) + 2 * len(text.encode(errors="replace").translate(None, _ALL_BUT_CJK_LEADS))


def cut_units(scope: Passage) -> list[TextUnit]:
    """Units in page order. Together they hold all of the scope but the white space between them."""
    document = scope.document
    markdown = document.markdown
    units: list[TextUnit] = []
    heading_start: int | None = None
    first = scope.first
    for number, block in enumerate(document.blocks[first - 1 : scope.last] if document.blocks else (), first):
        kind, start, end = block.kind, max(block.start, scope.start), min(block.end, scope.end)
        checkpoint()
        if start >= end:
            continue
        if kind == "paragraph" and document.is_markdown and (term := _DEFINED_TERM.match(markdown, start, end)):
            heading_start, start = start if heading_start is None else heading_start, term.end()
        if kind == "heading" or (kind == "paragraph" and _TERM.fullmatch(markdown, start, end)):
            if heading_start is not None and start - heading_start > UNIT_SIZE:  # A page of nothing but headings.
                units.append(
                    TextUnit(heading_start, heading_start, document.blocks[number - 2].end, "heading", number - 1)
                )
                heading_start = None
            heading_start = start if heading_start is None else heading_start
        elif heading_start is None and units and not block.level and _continues(units[-1], kind, end):
            units[-1] = TextUnit(*units[-1][:2], end, *units[-1][3:])
        else:
            is_short = end - start < UNIT_SIZE // 2 or kind == "code"
            for body, piece_end in ((start, end),) if is_short else _pieces(markdown, block, start, end):
                units.append(TextUnit(body if heading_start is None else heading_start, body, piece_end, kind, number))
                heading_start = None
    if heading_start is not None:
        end = min(document.blocks[scope.last - 1].end, scope.end)
        units.append(TextUnit(heading_start, heading_start, end, "heading", scope.last))
    return units


def _continues(unit: TextUnit, kind: BlockKind, end: int) -> bool:
    """Whether a paragraph joins the one before it, which is too short to say anything alone."""
    return kind == unit.kind == "paragraph" and unit.end - unit.body < SMALL_SIZE and end - unit.body < UNIT_SIZE


def _pieces(markdown: str, block: Block, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A block in pieces of about equal size, cut between sentences, items or rows."""
    count = round(size_of(markdown[start:end]) / UNIT_SIZE)
    if count > 1:
        size = (end - start) / count
        if block.kind == "paragraph":
            cuts = list(sentence_ends(markdown, start, end))
        else:
            floor = max(block.frame.body_start, start) if block.frame else start
            ends = _ROW_END if block.kind == "table" else _ITEM_END
            cuts = [found.start() for found in ends.finditer(markdown, floor, end)]
        for cut, following in zip(cuts, [*cuts[1:], end], strict=False):
            if (cut + following) / 2 - start >= size and min(cut - start, end - cut) > size / 4:
                yield start, start + len(markdown[start:cut].rstrip())
                space = _SPACE.match(markdown, cut, end)
                start = space.end() if space else cut
    yield start, end
