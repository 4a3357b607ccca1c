"""This module thins out a page's margins: page numbers and line numbers go, and a running header stays once.

A margin may hold a booking code, an invoice's number or "Prices exclude VAT", so text stays whenever there is doubt.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from websum.convert.pdf.layout import PdfPage, Table, TextLine, Word, merged_spans
from websum.convert.pdf.rows import MAX_CELL_WORDS, MAX_ROW_GAP
from websum.convert.writing import roman

_EDGE = 0.17  # A margin takes at most this share of the page's height. LaTeX's page numbers stand that far in.
_MAX_ROWS = 3  # A header or a footer has at most this many rows.
_MAX_OFFSET = 100  # A number that is further than this from its page's must stand alone to be a page number.
_MIN_LINE_NUMBERS = 8  # Fewer numbers that count up are no line numbers.
_ROMAN_PAGES = {roman(number): number for number in range(1, 40)}
_NUMERAL = rf"(?P<number>\d{{1,4}}|(?a:{'|'.join(_ROMAN_PAGES)}))"
_PAGE_NUMBER = re.compile(
    rf"[-–—|·•\[( ]*(?P<label>(?:page|pg\.|p\.|seite|p[aá]gina|strona|sida|стр\.|第) ?)?(?:(?-i:[A-Z])-)?{_NUMERAL}"
    r"(?P<total> ?(?:/|of|von|de|sur|di|van) ?\d{1,4})?[-–—|·•\]) 页]*",
    re.IGNORECASE,
)
_MAX_PAGE_NUMBER_WORDS = 5  # "| Page 3 of 12" has this many.
_SEPARATORS = tuple("|·•–—")
_LABEL_OF_A_VALUE = re.compile(r"(?:[:#]|\b(?:no|nr|number|code|id|total)\.?)$", re.IGNORECASE)


class _Number(NamedTuple):
    """A _Number is a figure in a margin that may be the page's number."""

    line: TextLine
    words: list[Word]
    offset: int  # This is the figure less the page's place in the file.
    is_labelled: bool  # The text says "Page 3" or "3 of 12".
    is_alone: bool  # No other text is on its line, or just above it.
    may_be_a_value: bool  # A figure after a label such as "Order no." is no evidence of how pages are numbered.


def remove_running_lines(pages: list[PdfPage], body_size: float) -> None:
    """Drop page numbers, and the headers and footers that only repeat what the reader has already been shown."""
    edges = [line for page in pages for line in _at_the_edges(page)]
    numbers = _page_numbers(edges, pages, body_size)
    places: dict[int, list[TextLine]] = defaultdict(list)  # The lines at each height, less their page numbers.
    replaced: dict[TextLine, TextLine | None] = {}
    for line in edges:
        rest = [word for word in line.words if word not in numbers.get(line, ())]
        replaced[line] = shorter = line if line not in numbers else TextLine(rest, line.page) if rest else None
        if shorter and (line.size < 1.15 * body_size or line in numbers):  # Large type is a heading, as on slides.
            shorter.is_running = line in numbers
            places[round(line.baseline / 4)].append(shorter)
    repeats = {line for lines in places.values() for line in _repeats(lines, len(pages))}
    for page in pages:
        lines = (replaced.get(line, line) for line in page.lines)
        page.lines = [line for line in lines if line and line not in repeats]
    _remove_copied_titles(pages)


def _page_numbers(edges: list[TextLine], pages: list[PdfPage], body_size: float) -> dict[TextLine, list[Word]]:
    """Find the words of each line that are its page's number. A true page number rises with the page."""
    numbers = [
        number
        for line in edges
        if line.size < 2.5 * body_size and not isinstance(line, Table)
        for number in _numbers_in(line, pages[line.page - 1])
    ]
    evidence = {(number.offset, number.line.page) for number in numbers if not number.may_be_a_value}
    support = Counter(offset for offset, _ in evidence)
    alone = {number.offset for number in numbers if number.is_alone}
    return {
        number.line: number.words
        for number in numbers
        if (number.is_labelled and (support[number.offset] > 1 or len(number.words) == len(number.line.words)))
        or (number.is_alone and not number.offset)
        or (support[number.offset] > 1 and (number.offset in alone or abs(number.offset) <= _MAX_OFFSET))
    }


def _numbers_in(line: TextLine, page: PdfPage) -> Iterator[_Number]:
    """Yield the figures that fill a line, or stand apart at one end of it. The 1001 of "Invoice 1001" does not."""
    words, count = line.words, len(line.words)
    starts = {cell[0] for cell in line.cells}
    sizes = range(1, min(count, _MAX_PAGE_NUMBER_WORDS) + 1)
    for start, end in dict.fromkeys(span for size in sizes for span in ((0, size), (count - size, count))):
        text = " ".join(word.text for word in words[start:end])
        if not (found := _PAGE_NUMBER.fullmatch(text)):
            continue
        is_labelled = bool(found["label"] or (found["total"] and "/" not in found["total"]))
        stands_apart = words[start or end % count] in starts or (text[0] if start else text[-1]) in _SEPARATORS
        if not (is_labelled or stands_apart):
            continue
        above = (other for other in page.lines if 0.5 < (line.baseline - other.baseline) / other.size < 1.7)
        is_under_text = any(other.overlaps(line) for other in above)
        offset = (_ROMAN_PAGES.get(found["number"].lower()) or int(found["number"])) - line.page
        if is_labelled or not (is_under_text and abs(offset) > _MAX_OFFSET):
            is_alone = end - start == count and not is_under_text
            may_be_a_value = not is_labelled and start > 0 and bool(_LABEL_OF_A_VALUE.search(words[start - 1].text))
            yield _Number(line, words[start:end], offset, is_labelled, is_alone, may_be_a_value)


def _repeats(lines: list[TextLine], page_count: int) -> Iterator[TextLine]:
    """Mark the running lines among those at one height, and yield the ones that say what the page before did."""
    texts: dict[int, set[str]] = defaultdict(set)
    for line in lines:
        texts[line.page].add(line.text)
    counts = Counter(text for found in texts.values() for text in found)
    enough = 2 if page_count <= 5 else 3

    def recurs(line: TextLine) -> bool:
        """Return whether a line is on many pages, or on several in a row. A page's last line may recur by chance."""
        nearby = sum(line.text in texts.get(line.page + distance, ()) for distance in range(-4, 5))
        return nearby >= enough or (nearby > 1 and counts[line.text] >= max(enough, 0.3 * len(texts)))

    running = {line for line in lines if line.is_running or recurs(line)}
    if len(running) >= max(3, 0.6 * len(lines)):  # A short chapter's header never recurs, but stands where others do.
        running = set(lines)

    def matches(step: int) -> int:
        return sum(len(found & texts.get(page - step, set())) for page, found in texts.items())

    step = 2 if matches(2) > max(matches(1), 1) else 1  # Facing pages have different headers.
    shown: dict[int, set[str]] = {}
    earlier: dict[int, set[str]] = {}
    for page, found in texts.items():
        earlier[page], shown[page % step] = shown.get(page % step, set()), found
    for line in running:
        line.is_running = True
        if line.text in earlier[line.page]:
            yield line


def _remove_copied_titles(pages: list[PdfPage]) -> None:
    """Drop a running header that only copies a title which the text itself has."""

    def key(text: str) -> str:
        return re.sub(r"^(?:(?:chapter|appendix|section) \w{1,3}|[\d.]+)\W+|[\W_]+", "", text.lower())

    running = {key(line.text) for page in pages for line in page.lines if line.is_running} - {""}
    if not running:
        return
    titles = {key(bookmark.title) for page in pages for bookmark in page.bookmarks}
    bold = [line.text if line.bold and not line.is_running else "" for page in pages for line in page.lines]
    titles.update(key(text) for text in bold if text)
    titles.update(key(f"{first} {second}") for first, second in pairwise(bold) if first and second)  # A title may wrap.
    copied = titles & running
    for page in pages:
        page.lines = [line for line in page.lines if not (line.is_running and key(line.text) in copied)]


def _at_the_edges(page: PdfPage) -> Iterator[TextLine]:
    """Yield the lines at the top and the bottom of a page that a gap parts from its text."""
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
        tables = (line for line in lines[:apart] if isinstance(line, Table))
        tall = (table for table in tables if abs(table.bottom - edge) > _EDGE * page.height)
        yield from lines[: next(map(lines.index, tall), apart)]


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
    for left, right in merged_spans([(word.left, word.right) for word in candidates], 0):
        column = {int(word.text): word for word in candidates if left <= word.left <= right}
        if sum(number + 1 in column for number in column) < max(_MIN_LINE_NUMBERS, 0.8 * len(column)):
            continue
        if _is_table_column(numbers := set(column.values()), page):
            continue
        rest = {line: words for line in page.lines if (words := [word for word in line.words if word not in numbers])}
        x = min(word.right for word in numbers)
        to_the_left = [word.left < x for words in rest.values() for word in words]
        if rest and not 0.01 < sum(to_the_left) / len(to_the_left) < 0.99:  # Outside the text, on either side.
            page.lines = [line if words == line.words else TextLine(words, page.number) for line, words in rest.items()]


def _is_table_column(numbers: set[Word], page: PdfPage) -> bool:
    """Return whether numbers in ordinary type have a heading, or stand beside other cells, as years or ranks do."""
    top = min(numbers, key=lambda word: word.baseline)
    heights = {round(word.baseline) for word in numbers}
    beside = [line for line in page.lines if round(line.baseline) in heights and numbers.isdisjoint(line.words)]
    above = (line for line in page.lines if 0 < top.baseline - line.baseline < MAX_ROW_GAP * top.size)
    is_headed = any(line.left < top.right and top.left < line.right for line in above)
    cells = sum(len(line.words) <= MAX_CELL_WORDS and not line.monospaced for line in beside)
    return any(top.size >= 0.9 * line.size for line in beside) and (is_headed or 2 * cells > len(beside))
