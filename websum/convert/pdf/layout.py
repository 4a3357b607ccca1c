"""These types say what stands on a PDF's pages. Positions are in points from the top left, with the text upright.

A page of right-to-left text is mirrored, so that its lines and columns too begin on the left. An "em" is the size of
the type.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from typing import Literal, NamedTuple, TypeVar

from websum.convert.pdf.bidi import RIGHT_TO_LEFT, Glyph, as_read, is_mostly_right_to_left

BULLET = re.compile(r"[•◦▪▫■□●○‣⁃∙·➢►✓\uf0a7\uf0b7]\s*|[-–*]\s+")
NUMBERED = re.compile(r"(?:\(?(?:\d{1,3}|[a-z]|[ivx]{1,4})\)|\d{1,3}\.|\[\d{1,3}\])\s")
FOOTNOTE = re.compile(r"\[\^\w+\]: ")
CAPTION = re.compile(r"(?:fig(?:ure|\.)|table|exhibit|listing|algorithm) ?(?:[A-Z][-.]?)?[\dIVX]+\b", re.IGNORECASE)
LEADERS = re.compile(r"(?: ?[.·]){5,} ?")
_SIZE = attrgetter("size")
PROSE_EMS = 10  # A narrower stretch of text says nothing about columns.
CELL_GAP = 0.95  # A gap of more ems parts two cells. Justified text rarely stretches a space so far.
FIRST_CJK = "\u2e80"  # Chinese, Japanese and Korean begin here. Their type is all of fixed pitch, and wraps anywhere.

Span = tuple[float, float]  # The left and right of a column.
Item = TypeVar("Item")


class Rectangle(NamedTuple):
    """A Rectangle is a rule, a picture or the area of a link. `low` is the smaller of its two heights."""

    left: float
    low: float
    right: float
    high: float


class Seam(NamedTuple):
    """A Seam is where the last piece begins of a word that was drawn in pieces. It may belong to the next cell."""

    offset: int  # The offset is within the word's text.
    left: float


class TextStyle(NamedTuple):
    """A TextStyle is how and where one of a PDF's text objects is drawn."""

    turn: int  # Quarter turns anticlockwise, or -1 for a slant, as in a watermark.
    baseline: float
    size: float
    bold: bool
    monospaced: bool
    invisible: bool


class Word(NamedTuple):
    """A Word is text without spaces, with its place and its type."""

    text: str  # From left to right, whatever its script, unless it is typed.
    left: float
    right: float
    baseline: float
    size: float
    bold: bool
    monospaced: bool
    glyphs: tuple[Glyph, ...] = ()  # Only a page with right-to-left text has glyphs.
    seam: Seam | None = None
    link: str = ""
    is_mirrored: bool = False
    is_typed: bool = False  # A form's value or a note.


class TextLine:
    """A TextLine is a run of words on one baseline."""

    def __init__(self, words: list[Word], page: int) -> None:
        self.words, self.page = words, page
        self.text = " ".join([word.text for word in words])
        if words[0].is_mirrored or (not self.text.isascii() and RIGHT_TO_LEFT.search(self.text)):
            self.text = _text_as_read(words)
        self.left, self.right = min([word.left for word in words]), max([word.right for word in words])
        typical = sorted(words, key=_SIZE)[len(words) // 2]  # A footnote mark or a drop cap is not typical.
        self.size, self.baseline = typical.size, typical.baseline
        self.middle = self.baseline - 0.3 * self.size
        self.bold = sum([len(word.text) + 1 for word in words if word.bold]) >= 0.85 * len(self.text)
        self.monospaced = words[0].monospaced and all(word.monospaced for word in words)
        self.is_running = False  # The line is a running header or footer.

    @cached_property
    def cells(self) -> list[list[Word]]:
        """Return its words, split wherever the gap is wider than any space."""
        widest_space = CELL_GAP * self.size
        return split_between(self.words, lambda before, word: word.left - before.right > widest_space)

    def overlaps(self, other: TextLine) -> bool:
        """Return whether two lines share some of the page's width, at whatever height they stand."""
        return self.left < other.right and other.left < self.right


class TableRow(NamedTuple):
    """A TableRow holds the lines of each of its cells."""

    cells: list[list[TextLine]]
    page: int

    @property
    def texts(self) -> list[str]:
        return [" ".join(line.text for line in cell) for cell in self.cells]


class Table(TextLine):
    """A Table takes its place among a page's lines as one of them, at the height of its first row."""

    def __init__(self, rows: list[TableRow]) -> None:
        lines = [line for row in rows for cell in row.cells for line in cell]
        super().__init__([word for line in lines for word in line.words], rows[0].page)
        header = "".join(rows[0].texts)
        is_latin = any(map(str.isalpha, header)) and not RIGHT_TO_LEFT.search(header)
        if is_latin if self.words[0].is_mirrored else is_mostly_right_to_left(header):  # It runs against its page.
            rows = [TableRow(row.cells[::-1], row.page) for row in rows]
        self.rows, self.monospaced = rows, False
        self.baseline, self.bottom = min(line.baseline for line in lines), max(line.baseline for line in lines)
        columns = ([line for row in rows for line in row.cells[at]] for at in range(len(rows[0].cells)))
        self.spans = [(min(line.left for line in lines), max(line.right for line in lines)) for lines in columns]
        self.cells = [[self.words[0]._replace(left=self.left, right=self.right)]]


class Bookmark(NamedTuple):
    """A Bookmark is an entry of the file's own outline."""

    title: str
    depth: int


@dataclass
class PdfPage:
    """A PdfPage is what was read from one page. Each step of the conversion replaces its lines."""

    number: int
    height: float
    lines: list[TextLine]
    sideways: list[TextLine]  # Text that runs another way than most of the page: stamps, axis labels, turned tables.
    has_image: bool = False
    is_scan: bool = False  # A picture fills it, and its text is no more than a stamp.
    rules: list[Rectangle] = field(default_factory=list)
    bookmarks: list[Bookmark] = field(default_factory=list)


@dataclass
class Paragraph:
    """A Paragraph is the lines of one block: prose, a list item, a heading, code or a table."""

    kind: Literal["paragraph", "list", "heading", "code", "table"]
    lines: list[TextLine]
    level: int = 0
    line_breaks: set[TextLine] = field(default_factory=set)  # Lines that the author began, not the typesetter.

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)


def split_between(items: Sequence[Item], are_apart: Callable[[Item, Item], object]) -> list[list[Item]]:
    """Split a sequence between each two neighbours that `are_apart`."""
    groups = [[items[0]]] if items else []
    for before, item in pairwise(items):
        if are_apart(before, item):
            groups.append([])
        groups[-1].append(item)
    return groups


def columns_met(columns: Iterable[Span], left: float, right: float) -> list[int]:
    """Return the indexes of the columns that a stretch from `left` to `right` lies over."""
    return [at for at, (start, end) in enumerate(columns) if left < end and start < right]


def by_baseline(words: list[Word], page: int) -> list[TextLine]:
    """Gather words into lines from the top down, in whatever order they were drawn."""
    rows: list[list[Word]] = []
    for word in sorted(words, key=lambda word: word.baseline):
        if not rows or word.baseline - rows[-1][0].baseline > 0.55 * max(word.size, rows[-1][0].size):
            rows.append([])
        rows[-1].append(word)
    return [TextLine(sorted(row, key=lambda word: word.left), page) for row in rows]


def merged_spans(spans: list[Span], slack: float) -> list[Span]:
    """Merge the spans that overlap, or that lie within `slack` of each other."""
    merged: list[Span] = []
    for left, right in sorted(spans):
        if merged and left <= merged[-1][1] + slack:
            merged[-1] = (merged[-1][0], max(merged[-1][1], right))
        else:
            merged.append((left, right))
    return merged


def _text_as_read(words: list[Word]) -> str:
    """Return the text of a line that is mirrored or has right-to-left words, in the order of reading."""
    is_mirrored = words[0].is_mirrored
    # What was typed is in order already. Undoing the reordering twice leaves it so.
    texts = [as_read(word.text, False) if word.is_typed else word.text for word in words]
    seen = " ".join(texts[::-1] if is_mirrored else texts)
    return as_read(seen, is_mirrored) if RIGHT_TO_LEFT.search(seen) else seen
