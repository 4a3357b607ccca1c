"""This module reads a PDF's pages with PDFium: their words with place and type, in lines, in the order of drawing."""

from __future__ import annotations

import ctypes
import math
import re
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from websum.convert.pdf.bidi import RIGHT_TO_LEFT, Glyph, is_mostly_right_to_left, words_as_seen
from websum.convert.pdf.graphics import add_entry, read_annotations, read_drawings, with_links
from websum.convert.pdf.layout import PdfPage, Rectangle, TextLine, Word
from websum.core.document import Metadata
from websum.core.errors import ConversionError
from websum.text.dates import iso_date

MAX_PAGES = 5000

_PDFIUM = threading.Lock()  # It is not thread-safe, even across documents.
_STAMP_CHARACTERS, _STAMP_SIZE, _MARGIN = 250, 14, 0.1

# PDFium writes U+FFFE or U+0002 for a hyphen that ends a line, and no line break after it.
_WORD = re.compile(r"[^\s\ufffe\x02]+[\ufffe\x02]?")
_BOLD = re.compile(
    r"bold|black|heavy|demi|-medi|cm(?:ss)?bx|cmb10|sf[bs]x|(?:Libertine|Biolinum)[TO][BZ]", re.IGNORECASE
)
_MONOSPACED = re.compile(r"mono(?!type)|courier|consol|menlo|typewriter|nimbusmon|(?:cm|sf|x)\w?tt|code", re.IGNORECASE)
_FIXED_PITCH = 1  # A font descriptor flag.
_REPLACEMENTS = (
    dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0x200B, 0xFEFF], "")
    | {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
    | {0x02: "-", 0xAD: "-", 0xFFFE: "-"}
)
# Older TeX fonts draw an accent and then its letter.
_ACCENTS = {"´": "\u0301", "¨": "\u0308", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c", "˚": "\u030a", "¸": "\u0327"}
_ACCENTED = re.compile(f"([{''.join(_ACCENTS)}])([A-Za-zı])")
DIGITS_MEET = re.compile(r"\d(?=[-−]?\d)")
_SMALLEST_READABLE = 1.5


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


class _Style(NamedTuple):
    turn: int  # Quarter turns anticlockwise, or -1 for a slant, as in a watermark.
    baseline: float
    size: float
    bold: bool
    monospaced: bool
    invisible: bool


def read_words(text_page: Any, box: tuple[float, ...]) -> tuple[dict[int, list[Word]], dict[int, list[Word]]]:
    """The visible and the invisible words, by the way they run."""
    handle, count = text_page.raw, text_page.count_chars()
    text = text_page.get_text_range() if count > 0 else ""
    if len(text) != count:  # Positions are asked for by index, so the two must agree.
        text = "".join(chr(min(raw.FPDFText_GetUnicode(handle, index), 0x10FFFF)) for index in range(count))
    page_left, page_bottom, page_right, page_top = box
    visible: dict[int, list[Word]] = defaultdict(list)
    invisible: dict[int, list[Word]] = defaultdict(list)
    styles: dict[bytes, _Style] = {}
    fonts: dict[bytes, tuple[bool, bool]] = {}
    first, last = raw.FS_RECTF(), raw.FS_RECTF()
    has_right_to_left = bool(RIGHT_TO_LEFT.search(text))
    pending = list(_WORD.finditer(text))[::-1]
    while pending:
        found = pending.pop()
        start, end = found.span()
        drawn = raw.FPDFText_GetTextObject(handle, (start + end) // 2)  # Not a quote or footnote mark at either end.
        word = _with_exponents(handle, found) if DIGITS_MEET.search(found[0]) else found[0]
        if not drawn or not (word := _cleaned(word)):
            continue
        raw.FPDFText_GetLooseCharBox(handle, start, first)
        raw.FPDFText_GetLooseCharBox(handle, end - 1, last)
        if first.right < page_left or first.left > page_right or first.top < page_bottom or first.bottom > page_top:
            continue
        style = styles.get(address := bytes(drawn))
        if style is None:
            style = styles[address] = _style(handle, (start + end) // 2, drawn, box, fonts)
        is_uneven = abs(first.bottom - last.bottom) > style.size or word[: len(word) // 2] * 2 == word
        if (
            is_uneven
            and not style.turn
            and max(word) < "\u0590"
            and (cut := _first_jump(handle, start, end, style.size))
        ):
            pending += filter(None, (_WORD.match(text, cut, end), _WORD.match(text, start, cut)))
            continue
        if style.turn in (1, 3):
            low, high = min(first.bottom, last.bottom), max(first.top, last.top)
        else:
            low, high = min(first.left, last.left), max(first.right, last.right)
        size = style.size
        if size < _SMALLEST_READABLE:  # Bitmap fonts state no useful size, so the glyphs tell.
            size = max(first.top - first.bottom, first.right - first.left)
            if size < _SMALLEST_READABLE:
                continue
            size = 10.0
        left, right = (-high, -low) if style.turn in (2, 3) else (low, high)
        monospaced = style.monospaced and max(word) < "\u2e80"  # CJK fonts are all of fixed pitch.
        words = invisible if style.invisible else visible
        glyphs = (
            tuple(_glyph(handle, at, text[at], style.turn) for at in range(start, end)) if has_right_to_left else ()
        )
        words[style.turn].append(Word(word, left, right, style.baseline, size, style.bold, monospaced, glyphs))
    return visible, invisible


def _first_jump(handle: Any, start: int, end: int, size: float) -> int:
    """Where another word begins that PDFium ran on, as it does if that stands above the first or over it. Or 0."""
    x, y = ctypes.c_double(), ctypes.c_double()
    origins = []
    for index in range(start, min(end, start + 200)):
        raw.FPDFText_GetCharOrigin(handle, index, x, y)
        origins.append((x.value, y.value))
    for index, (before, after) in enumerate(pairwise(origins), start + 1):
        if size > _SMALLEST_READABLE and (abs(after[1] - before[1]) > size or after[0] < before[0] - 0.25 * size):
            return index
    return 0


def _glyph(handle: Any, index: int, character: str, turn: int) -> Glyph:
    raw.FPDFText_GetLooseCharBox(handle, index, box := raw.FS_RECTF())
    low, high = (box.bottom, box.top) if turn in (1, 3) else (box.left, box.right)
    return Glyph(_cleaned(character), *((-high, -low) if turn in (2, 3) else (low, high)))


def _style(
    handle: Any, index: int, drawn: Any, box: tuple[float, ...], fonts: dict[bytes, tuple[bool, bool]]
) -> _Style:
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(handle, index, matrix)
    quarters = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
    turn = round(quarters) % 4 if abs(quarters - round(quarters)) < 0.15 else -1
    baseline = (box[3] - matrix.f, matrix.e - box[0], matrix.f - box[1], box[2] - matrix.e)[max(turn, 0)]
    scale = abs(matrix.a * matrix.d - matrix.b * matrix.c) / (math.hypot(matrix.a, matrix.b) or 1)
    font = raw.FPDFTextObj_GetFont(drawn)
    if (address := bytes(font)) not in fonts:
        buffer = ctypes.create_string_buffer(256)
        raw.FPDFFont_GetBaseFontName(font, buffer, len(buffer))
        name, flags = buffer.value.decode("latin-1").rpartition("+")[2], max(raw.FPDFFont_GetFlags(font), 0)
        fonts[address] = (bool(_BOLD.search(name)), bool(_MONOSPACED.search(name) or flags & _FIXED_PITCH))
    invisible = raw.FPDFTextObj_GetTextRenderMode(drawn) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
    size = round(abs(raw.FPDFText_GetFontSize(handle, index)) * scale, 1)
    return _Style(turn, baseline, size, *fonts[address], invisible)


def _with_exponents(handle: Any, word: re.Match[str]) -> str:
    """Write `^` before raised digits that follow a digit, or ten to the sixth would read as 106."""

    def baseline(index: int) -> float:
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(handle, word.start() + index, x, y)
        return y.value if abs(raw.FPDFText_GetCharAngle(handle, word.start() + index)) < 0.01 else 0

    def marked(digit: re.Match[str]) -> str:
        return digit[0] + "^" if baseline(digit.end()) - baseline(digit.start()) > 1 else digit[0]

    return DIGITS_MEET.sub(marked, word[0])


def _cleaned(word: str) -> str:
    if word.isascii() and word.isprintable():
        return word
    word = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace").translate(_REPLACEMENTS)
    return _ACCENTED.sub(lambda pair: unicodedata.normalize("NFC", pair[2].replace("ı", "i") + _ACCENTS[pair[1]]), word)
