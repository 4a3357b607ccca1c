"""A PDF's pages, by way of PDFium: their lines in the order they are drawn, with their links, entries and rules."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from websum.convert.pdf.annotations import add_entry, read_annotations, with_links
from websum.convert.pdf.bidi import RIGHT_TO_LEFT, is_mostly_right_to_left, words_as_seen
from websum.convert.pdf.drawings import read_drawings
from websum.convert.pdf.layout import PdfPage, Rectangle, TextLine, Word
from websum.convert.pdf.words import DIGITS_MEET, read_words
from websum.core.document import Metadata
from websum.core.errors import ConversionError
from websum.text.dates import iso_date

MAX_PAGES = 5000

_PDFIUM = threading.Lock()  # It is not thread-safe, even across documents.
_STAMP_CHARACTERS, _STAMP_SIZE, _MARGIN = 250, 14, 0.1


@contextmanager
def opened_pdf(body: bytes) -> Iterator[Any]:
    with _PDFIUM:
        try:
            with closing(pdfium.PdfDocument(body)) as document:
                document.init_forms()
                yield document
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise ConversionError(
                    "pdf_locked", "This PDF is locked with a password.", "Look for an unlocked copy or an HTML version."
                ) from error
            raise ConversionError(
                "pdf_damaged", "This PDF is damaged or incomplete.", "Look for another copy or an HTML version."
            ) from error


def read_pdf(body: bytes) -> tuple[list[PdfPage], Metadata]:
    with opened_pdf(body) as document:
        if len(document) > MAX_PAGES:
            raise ConversionError(
                "pdf_too_long",
                f"This PDF has {len(document):,} pages, and the limit is {MAX_PAGES:,}.",
                "Look for an HTML version, or one in several parts.",
            )
        pages = [_read_page(document, index) for index in range(len(document))]
        _add_bookmarks(document, pages)
        return pages, _metadata(document)


def _read_page(document: Any, index: int) -> PdfPage:
    try:
        page = document[index]
        text_page = page.get_textpage()
    except pdfium.PdfiumError:  # One broken page does not cost the others.
        return PdfPage(index + 1, 0, [], [])
    box = Rectangle(*page.get_bbox())
    visible, invisible = read_words(text_page, box)
    (rules, pictures), (links, entries) = read_drawings(page), read_annotations(document, page)
    page.close()
    shown, hidden = (sum(map(len, words.values())) for words in (visible, invisible))
    has_image = bool(pictures) and (shown < 50 or hidden > shown)
    # Invisible text is dropped, as in HTML, unless it is the recognised text that lies over a scan.
    is_recognised = has_image and hidden > shown
    by_turn = invisible if is_recognised else visible
    if len(by_turn) > 1:
        by_turn.pop(-1, None)
    turn, *other_turns = sorted(by_turn, key=lambda turn: -len(by_turn[turn])) or [0]
    words = by_turn[turn]
    is_mirrored = bool(words and words[0].glyphs) and is_mostly_right_to_left("".join(word.text for word in words), 2)
    lines = _lines(words, index + 1, is_mirrored)
    if links:
        links = [(_upright(place, box, turn, is_mirrored), url) for place, url in links]
        lines = [with_links(line, links) for line in lines]
    for place, text in entries:
        add_entry(lines, _upright(place, box, turn, is_mirrored), text, index + 1, is_mirrored)
    height = box.right - box.left if turn in (1, 3) else box.high - box.low
    sideways = [line for other in other_turns for line in _lines(by_turn[other], index + 1, False)]
    is_scan = not is_recognised and _area(*pictures) > 0.6 * _area(box) and _is_stamp(lines, height)
    rules = [_upright(rule, box, turn, is_mirrored) for rule in rules]
    return PdfPage(index + 1, height, lines, sideways, has_image, is_scan, rules)


def _upright(box: Rectangle, page: Rectangle, turn: int, is_mirrored: bool) -> Rectangle:
    """From the page's own coordinates to those of its words."""
    corners = [
        ((x, page.high - y), (y, x - page.left), (-x, y - page.low), (-y, page.right - x))[max(turn, 0)]
        for x, y in (box[:2], box[2:])
    ]
    (left, right), (low, high) = sorted(-x if is_mirrored else x for x, _ in corners), sorted(y for _, y in corners)
    return Rectangle(left, low, right, high)


def _area(*boxes: Rectangle) -> float:
    return sum((box.right - box.left) * (box.high - box.low) for box in boxes)


def _is_stamp(lines: list[TextLine], height: float) -> bool:
    """Text in the margins, and a little small print. A slide or a poster over a photograph has large type."""
    inner = [line for line in lines if _MARGIN * height < line.baseline < (1 - _MARGIN) * height]
    return sum(len(line.text) for line in inner) < _STAMP_CHARACTERS and all(
        line.size <= _STAMP_SIZE or (line.text.isupper() and len(inner) < 3) for line in inner
    )


def _lines(words: list[Word], page: int, is_mirrored: bool) -> list[TextLine]:
    rows: list[list[Word]] = []
    for word in _without_overprint(words):
        before = rows[-1][-1] if rows else None
        if before and abs(word.baseline - before.baseline) < 0.6 * max(min(word.size, 2 * before.size), before.size):
            if _is_exponent(before, word) and not word.glyphs:
                rows[-1][-1] = before._replace(text=f"{before.text}^{word.text}", right=word.right)
            elif _is_next_letter(before, word):
                rows[-1][-1] = before._replace(text=before.text + word.text, right=word.right)
            else:
                rows[-1].append(word)
        else:
            rows.append([word])
    if words and words[0].glyphs:
        rows = [_as_seen(row, is_mirrored) for row in rows]
    return [TextLine(row, page) for row in rows if row]


def _without_overprint(words: list[Word]) -> Iterator[Word]:
    """A word drawn again just beside itself is bold type or a shadow."""
    seen: dict[tuple[str, float], list[Word]] = defaultdict(list)
    for word in words:
        near = 0.2 * word.size
        band = word.baseline / (2 * near)
        twins = seen.get((word.text, (band - 0.5) // 1), []) + seen.get((word.text, (band + 0.5) // 1), [])
        if not any(abs(twin.left - word.left) < near and abs(twin.baseline - word.baseline) < near for twin in twins):
            seen[word.text, band // 1].append(word)
            yield word


def _as_seen(row: list[Word], is_mirrored: bool) -> list[Word]:
    if any(RIGHT_TO_LEFT.search(word.text) for word in row):
        found = words_as_seen([word.glyphs for word in row], row[0].size)
        row = [row[at]._replace(text=text, left=left, right=right, glyphs=()) for at, (text, left, right) in found]
    if is_mirrored:
        mirrored = (word._replace(left=-word.right, right=-word.left, is_mirrored=True) for word in row)
        return sorted(mirrored, key=lambda word: word.left)
    return row


def _is_next_letter(before: Word, word: Word) -> bool:
    """PDFium puts a space after each letter that was drawn twice."""
    touches = abs(word.left - before.right) < 0.05 * word.size and word.baseline == before.baseline
    return touches and len(word.text) == 1 and not word.glyphs


def _is_exponent(base: Word, word: Word) -> bool:
    is_raised = base.baseline - word.baseline > 0.2 * base.size and word.size < 0.9 * base.size
    touches = abs(word.left - base.right) < 0.15 * base.size
    return is_raised and touches and bool(DIGITS_MEET.match(base.text[-1] + word.text))


def _add_bookmarks(document: Any, pages: list[PdfPage]) -> None:
    for bookmark in document.get_toc():
        destination = bookmark.get_dest()
        index = destination.get_index() if destination else None
        if index is not None and 0 <= index < len(pages):
            try:
                pages[index].bookmarks.append(bookmark.get_title())
            except UnicodeError:
                continue


def _metadata(document: Any) -> Metadata:
    def value(key: str) -> str:
        try:
            return " ".join(document.get_metadata_value(key).split())
        except UnicodeError:
            return ""

    return Metadata(value("Title"), value("Author"), iso_date(value("CreationDate").removeprefix("D:")[:8]))
