"""What stands in the margins: running headers and footers, page numbers and a manuscript's line numbers."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator

from websum.convert.pdf.layout import PdfPage, Table, TextLine, Word

_EDGE = 0.17  # Of the page's height. LaTeX's page numbers stand this far in.
_MAX_ROWS = 3
_MIN_LINE_NUMBERS = 8
_PAGE_NUMBER = re.compile(
    r"[-–— ]*(?:page )?(?:\d{1,4}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3}))(?: ?(?:/|of) ?\d{1,4})?[-–— ]*", re.IGNORECASE
)
_NUMBER = re.compile(r"(?<![\d.,])\d{1,5}(?![.,]?\d)")


def remove_running_lines(pages: list[PdfPage], body_size: float) -> None:
    running: set[TextLine] = set()
    places: dict[int, list[TextLine]] = defaultdict(list)
    recurring: dict[Hashable, list[TextLine]] = defaultdict(list)
    for page in pages:
        for line in _at_the_edges(page):
            if _PAGE_NUMBER.fullmatch(line.text) and line.size < 1.5 * body_size:
                running.add(line)
                continue
            place, is_large = round(line.baseline / 4), line.size >= 1.15 * body_size
            places[place].append(line)
            for key in _keys(line, is_large):
                recurring[place, key].append(line)
    for lines in recurring.values():
        if len({line.page for line in lines}) >= (2 if len(pages) <= 5 else 3):
            running.update(lines)
    for lines in places.values():  # A short chapter's header never recurs, but stands where the others do.
        if sum(line in running for line in lines) >= max(3, 0.6 * len(lines)):
            running.update(lines)
    for page in pages:
        page.lines = [line for line in page.lines if line not in running]


def remove_line_numbers(page: PdfPage) -> None:
    """Drop a column of consecutive numbers that stand alone, or in smaller type beside the text."""
    candidates = [
        word
        for line in page.lines
        if not isinstance(line, Table)
        for word in line.words
        if word.text.isdecimal() and len(word.text) < 6
        if len(line.words) == 1 or word.size < 0.9 * max(other.size for other in line.words)
    ]
    columns: list[dict[int, Word]] = []
    reached = float("-inf")
    for word in sorted(candidates, key=lambda word: word.left):
        if word.left > reached:
            columns.append({})
        columns[-1][int(word.text)], reached = word, max(reached, word.right)
    for column in columns:
        if sum(number + 1 in column for number in column) < max(_MIN_LINE_NUMBERS, 0.8 * len(column)):
            continue
        numbers = set(column.values())
        rest = {line: words for line in page.lines if (words := [word for word in line.words if word not in numbers])}
        x = min(word.right for word in numbers)
        to_the_left = [word.left < x for words in rest.values() for word in words]
        if rest and not 0.01 < sum(to_the_left) / len(to_the_left) < 0.99:  # Outside the text, on either side.
            page.lines = [line if words == line.words else TextLine(words, page.number) for line, words in rest.items()]


def _keys(line: TextLine, is_large: bool) -> Iterator[Hashable]:
    """A line recurs if its text does, or if one of its numbers rises with the page. A total on each page does not.

    Large type is a heading even if it recurs, as on slides, unless a page number stands apart beside it.
    """
    if not is_large:
        yield line.text
    for number in _NUMBER.finditer(line.text):
        offset = int(number[0]) - line.page
        stands_apart = (number.start() == 0 or number.end() == len(line.text)) and len(line.cells()) > 1
        if stands_apart or not is_large:
            yield line.text[: number.start()], offset, line.text[number.end() :]
        if stands_apart and not is_large:
            yield offset


def _at_the_edges(page: PdfPage) -> Iterator[TextLine]:
    downwards = sorted(page.lines, key=lambda line: line.baseline)
    for lines, edge in ((downwards, 0.0), (downwards[::-1], page.height)):
        rows, apart = 1, 0
        for index, line in enumerate(lines):
            if abs(line.baseline - edge) > _EDGE * page.height or rows > _MAX_ROWS:
                break
            gap = abs(lines[index + 1].baseline - line.baseline) if index + 1 < len(lines) else page.height
            rows += gap > 0.5 * line.size
            if gap > 1.7 * line.size:
                apart = index + 1
        tall = (
            line for line in lines[:apart] if isinstance(line, Table) and abs(line.bottom - edge) > _EDGE * page.height
        )
        yield from lines[: next(map(lines.index, tall), apart)]
