"""This module reads a PDF's pages with PDFium: their words with place and type, in lines, in the order of drawing."""

from __future__ import annotations

import ctypes
import math
import re
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice, pairwise
from operator import attrgetter
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from websum.convert.pdf.bidi import RIGHT_TO_LEFT, Glyph, is_mostly_right_to_left, words_as_seen
from websum.convert.pdf.graphics import add_entry, read_annotations, read_drawings, with_links
from websum.convert.pdf.layout import FIRST_CJK, Bookmark, PdfPage, Rectangle, Seam, TextLine, TextStyle, Word
from websum.convert.pdf.overflow import OVERLAP, without_overflow
from websum.convert.pdf.raised import shift, with_raised_text
from websum.convert.refusals import damaged, locked
from websum.convert.writing import MONOSPACED_FONT, one_line, real_title, visible
from websum.core.document import Metadata
from websum.core.errors import ConversionError
from websum.text.dates import iso_date

MAX_PAGES = 5000

_PDFIUM = threading.Lock()  # PDFium is not thread-safe, even across documents.
_FEW_WORDS = 50  # A page with a picture and fewer words than this is mainly its picture.
_SCAN_SHARE = 0.6  # A scan covers more than this share of its page.
_MAX_STAMP_CHARACTERS = 250  # A scan with more text than this over it has been read by someone.
_MAX_STAMP_SIZE = 14  # Larger type over a picture is a title.
_MARGIN = 0.1  # Stamps also stand in this share of a page's height, at its top and its bottom.

# PDFium writes U+FFFE or U+0002 for a hyphen that ends a line, and no line break after it.
_WORD = re.compile(r"[^\s\ufffe\x02]+[\ufffe\x02]?")
_BOLD = re.compile(
    r"bold|black|heavy|(?<!aca)demi|-medi|cm(?:ss)?bx|cmb10|sf[bs]x|(?:Libertine|Biolinum)[TO][BZ]", re.IGNORECASE
)
_FIXED_PITCH = 1  # A font descriptor flag.
_REPLACEMENTS = (
    dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0x200B, 0xFEFF], "")
    | {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
    | {0x02: "-", 0xAD: "-", 0xFFFE: "-"}
)
# Older TeX fonts draw an accent as a character of its own, over or under its letter.
_COMBINING_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328"
_ACCENTS = dict(zip("`´ˆ˜¯˘˙¨˚˝ˇ¸˛", _COMBINING_ACCENTS, strict=True))
_ACCENT = re.compile(f"[{''.join(_ACCENTS)}]")
_ACCENT_REACH = 150  # PDFium may put a capital's accent at the end of its line, this many characters away.
_MAX_ACCENTS = 1000  # No more of a page's accents are moved.
_GONE = "\u200b"  # This holds the place of a character that was removed, since positions are asked for by index.
_SMALLEST_READABLE = 1.5  # Type of fewer points cannot be read.
_FIRST_HEBREW = "\u0590"  # In the scripts before this one, each letter is drawn to the right of the last.
_MAX_KERNING = 0.2  # Letters such as "To" may overlap by this many ems, which figures never do.
_MAX_WORD_LENGTH = 200  # No more of a word's characters are looked at one by one.


@contextmanager
def opened_pdf(body: bytes) -> Iterator[Any]:
    """Open a PDF for one thread at a time, and turn PDFium's refusals into errors that say why."""
    with _PDFIUM:
        try:
            with closing(pdfium.PdfDocument(body)) as document:
                document.init_forms()
                yield document
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise locked("PDF", "pdf_locked") from error
            raise damaged("PDF", "pdf_damaged") from error


def read_pdf(body: bytes) -> tuple[list[PdfPage], Metadata]:
    """Read every page, and the file's title, author and date."""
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
    """Read one page, turned so that most of its text is upright."""
    try:
        page = document[index]
        text_page = page.get_textpage()
    except pdfium.PdfiumError:  # One broken page does not cost the others.
        return PdfPage(index + 1, 0, [], [])
    box = Rectangle(*page.get_bbox())
    seen, invisible = _WordReader(text_page, box).read()
    (rules, pictures), (links, entries) = read_drawings(page), read_annotations(document, page)
    page.close()
    shown, hidden = (sum(map(len, words.values())) for words in (seen, invisible))
    has_image = bool(pictures) and (shown < _FEW_WORDS or hidden > shown)
    # Invisible text is dropped, as in HTML, unless it is the recognised text that lies over a scan.
    is_recognised = has_image and hidden > shown
    by_turn = invisible if is_recognised else seen
    if len(by_turn) > 1:
        by_turn.pop(-1, None)  # Slanted text among other text is a watermark.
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
    is_scan = not is_recognised and _area(*pictures) > _SCAN_SHARE * _area(box) and _is_stamp(lines, height)
    rules = [_upright(rule, box, turn, is_mirrored) for rule in rules]
    return PdfPage(index + 1, height, lines, sideways, has_image, is_scan, rules)


def _upright(box: Rectangle, page: Rectangle, turn: int, is_mirrored: bool) -> Rectangle:
    """Move a box from the page's own coordinates to those of its words."""
    corners = [
        ((x, page.high - y), (y, x - page.left), (-x, y - page.low), (-y, page.right - x))[max(turn, 0)]
        for x, y in (box[:2], box[2:])
    ]
    (left, right), (low, high) = sorted(-x if is_mirrored else x for x, _ in corners), sorted(y for _, y in corners)
    return Rectangle(left, low, right, high)


def _area(*boxes: Rectangle) -> float:
    return sum((box.right - box.left) * (box.high - box.low) for box in boxes)


def _is_stamp(lines: list[TextLine], height: float) -> bool:
    """Return whether a page's text is only in the margins or in small print. A slide or a poster has large type."""
    inner = [line for line in lines if _MARGIN * height < line.baseline < (1 - _MARGIN) * height]
    return sum(len(line.text) for line in inner) < _MAX_STAMP_CHARACTERS and all(
        line.size <= _MAX_STAMP_SIZE or (line.text.isupper() and len(inner) < 3) for line in inner
    )


def _lines(words: list[Word], page: int, is_mirrored: bool) -> list[TextLine]:
    """Gather words into lines, in the order in which they were drawn."""
    rows: list[list[Word]] = []
    for word in without_overflow(list(_without_overprint(words))):
        if not rows or not _is_on_line(word, rows[-1]):
            rows.append([word])
        elif _is_next_letter(before := rows[-1][-1], word):
            rows[-1][-1] = before._replace(text=before.text + word.text, right=word.right)
        else:
            rows[-1].append(word)
    if words and words[0].glyphs:
        rows = [_as_seen(row, is_mirrored) for row in rows]
    return [TextLine(row, page) for row in with_raised_text([row for row in rows if row])]


def _is_on_line(word: Word, row: list[Word]) -> bool:
    """Return whether a word goes on from the end of a line, or from the text under an exponent that ends it."""
    before = row[-1]
    distance = abs(word.baseline - before.baseline)
    if not distance or distance < 0.6 * max(min(word.size, 2 * before.size), before.size):
        return True
    base = max(row[-4:], key=lambda other: other.size)
    is_near = base.left < word.left < before.right + base.size and abs(word.baseline - base.baseline) < 0.4 * base.size
    return is_near and shift(before, base) != 0


def _without_overprint(words: list[Word]) -> Iterator[Word]:
    """Skip a word that is drawn again just beside itself, as bold type or a shadow."""
    seen: dict[tuple[str, int], list[Word]] = defaultdict(list)  # By text, and by the band that the word is in.
    repeated = {  # Only the few words that recur on their own line need a closer look.
        id(word)
        for first, second in pairwise(sorted(words, key=attrgetter("text", "baseline")))
        if first.text == second.text and second.baseline - first.baseline < first.size
        for word in (first, second)
    }
    for word in words:
        if id(word) not in repeated:
            yield word
            continue
        near = 0.2 * word.size
        band = round(word.baseline / (2 * near))
        twins = seen[word.text, band]
        if not any(abs(t.left - word.left) < near and abs(t.baseline - word.baseline) < near for t in twins):
            twins.append(word)
            seen[word.text, band + (1 if word.baseline > band * 2 * near else -1)].append(word)
            yield word


def _as_seen(row: list[Word], is_mirrored: bool) -> list[Word]:
    """Order a line's words by where they stand, beginning on the right if the page is mirrored."""
    if any(RIGHT_TO_LEFT.search(word.text) for word in row):
        found = words_as_seen([word.glyphs for word in row], row[0].size)
        row = [row[at]._replace(text=text, left=left, right=right, glyphs=()) for at, (text, left, right) in found]
    if is_mirrored:
        mirrored = (word._replace(left=-word.right, right=-word.left, is_mirrored=True) for word in row)
        return sorted(mirrored, key=lambda word: word.left)
    return row


def _is_next_letter(before: Word, word: Word) -> bool:
    """Return whether a lone letter belongs to the word before. PDFium puts a space after overprinted letters."""
    is_letter = len(word.text) == 1 and not word.glyphs
    return is_letter and abs(word.left - before.right) < 0.05 * word.size and word.baseline == before.baseline


def _add_bookmarks(document: Any, pages: list[PdfPage]) -> None:
    for bookmark in document.get_toc():
        destination = bookmark.get_dest()
        index = destination.get_index() if destination else None
        if index is not None and 0 <= index < len(pages):
            with suppress(UnicodeError):
                pages[index].bookmarks.append(Bookmark(bookmark.get_title(), bookmark.level))


def _metadata(document: Any) -> Metadata:
    def value(key: str) -> str:
        with suppress(UnicodeError):
            return one_line(document.get_metadata_value(key))
        return ""

    return Metadata(real_title(value("Title")), value("Author"), iso_date(value("CreationDate").removeprefix("D:")[:8]))


class _WordReader:
    """A _WordReader cuts PDFium's text of one page into words, and asks where and in what type each is drawn."""

    def __init__(self, text_page: Any, box: Rectangle) -> None:
        self._handle, self._box = text_page.raw, box
        count = text_page.count_chars()
        text = text_page.get_text_range() if count > 0 else ""
        if len(text) != count:  # Positions are asked for by index, so the two must agree.
            text = "".join(chr(min(raw.FPDFText_GetUnicode(self._handle, at), 0x10FFFF)) for at in range(count))
        self._styles: dict[bytes, TextStyle] = {}
        self._fonts: dict[bytes, tuple[bool, bool]] = {}
        self._text = self._with_accents_on_letters(text) if _ACCENT.search(text) else text

    def read(self) -> tuple[dict[int, list[Word]], dict[int, list[Word]]]:
        """Return the visible and the invisible words, each by the way that they run."""
        handle, text, page = self._handle, self._text, self._box
        seen: dict[int, list[Word]] = defaultdict(list)
        invisible: dict[int, list[Word]] = defaultdict(list)
        first, last = raw.FS_RECTF(), raw.FS_RECTF()
        has_right_to_left = bool(RIGHT_TO_LEFT.search(text))
        pending = self._with_styles(_WORD.finditer(text))
        while pending:
            found, style = pending.pop()
            start, end = found.span()
            # A word is pieced if several text objects draw it. It is not if its first object draws the next word too.
            is_pieced = not (pending and pending[-1][1] is style) and self._style(end - 1) is not style
            if is_pieced:  # A quote at either end may be in another font.
                style = self._style((start + end) // 2)
            if not style or not (word := _cleaned(found[0])):
                continue
            raw.FPDFText_GetLooseCharBox(handle, start, first)
            raw.FPDFText_GetLooseCharBox(handle, end - 1, last)
            if first.right < page.left or first.left > page.right or first.top < page.low or first.bottom > page.high:
                continue
            is_alphabetic = word.isascii() or max(word) < FIRST_CJK
            is_doubled = word[: len(word) // 2] * 2 == word
            may_be_two_words = (is_pieced or is_doubled) and is_alphabetic and not style.turn
            if may_be_two_words and not (has_right_to_left and RIGHT_TO_LEFT.search(word)):
                is_uneven = abs(first.bottom - last.bottom) > 0.1 * style.size
                may_jump = (is_uneven or is_doubled) and max(word) < _FIRST_HEBREW
                cut = self._first_jump(start, end, style.size) if may_jump else 0
                if cut := cut or self._first_break(start, end, is_plain=word.isalpha() and not is_uneven):
                    pending += self._with_styles((_WORD.match(text, start, cut), _WORD.match(text, cut, end)))
                    continue
            size = style.size
            if size < _SMALLEST_READABLE:  # Bitmap fonts state no useful size, so the glyphs tell.
                if max(first.top - first.bottom, first.right - first.left) < _SMALLEST_READABLE:
                    continue
                size = 10.0
            left, right = min(first.left, last.left), max(first.right, last.right)
            if style.turn > 0:
                left, *_, right = sorted(self._extent(start, style.turn) + self._extent(end - 1, style.turn))
            monospaced = style.monospaced and is_alphabetic
            places = range(start, end) if has_right_to_left else ()
            glyphs = tuple(Glyph(_cleaned(text[at]), *self._extent(at, style.turn)) for at in places) if places else ()
            seam = self._last_seam(start, end, style.turn) if is_pieced and len(word) == end - start else None
            words = invisible if style.invisible else seen
            words[style.turn].append(
                Word(word, left, right, style.baseline, size, style.bold, monospaced, glyphs, seam)
            )
        return seen, invisible

    def _with_styles(self, words: Iterable[re.Match[str] | None]) -> list[tuple[re.Match[str], TextStyle | None]]:
        """Pair each word with the style of its first character. The last word comes first, as on a stack."""
        return [(word, self._style(word.start())) for word in words if word][::-1]

    def _first_jump(self, start: int, end: int, size: float) -> int:
        """Return where PDFium ran on into another word that stands above this one or over it, or else 0."""
        x, y = ctypes.c_double(), ctypes.c_double()
        origins = []
        for index in range(start, min(end, start + _MAX_WORD_LENGTH)):
            if self._text[index] != _GONE:
                raw.FPDFText_GetCharOrigin(self._handle, index, x, y)
                origins.append((index, x.value, y.value))
        for (_, left, low), (index, next_left, next_low) in pairwise(origins):
            if size > _SMALLEST_READABLE and (abs(next_low - low) > size or next_left < left - 0.25 * size):
                return index
        return 0

    def _first_break(self, start: int, end: int, is_plain: bool) -> int:
        """Return where raised or lowered text begins or ends in a word, or where other text is drawn over it, or 0.

        Some programs draw each letter alone, so in a word that `is_plain` only the first seam is looked at.
        """
        before, before_at = None, start
        for at in range(start, min(end, start + _MAX_WORD_LENGTH)):
            if not ((style := self._style(at)) and style.size and self._text[at] != _GONE):
                continue
            if before and before is not style:
                if shift(style, before) or shift(before, style):
                    return at
                if before.baseline == style.baseline and self._collide(before_at, at, style.size):
                    return at
                if is_plain:
                    break
            before, before_at = style, at
        return 0

    def _last_seam(self, start: int, end: int, turn: int) -> Seam:
        """Return where the last of the text objects that draw a word begins."""
        last, at = self._style(end - 1), end - 1
        while self._style(at - 1) is last:
            at -= 1
        return Seam(at - start, self._extent(at, turn)[0])

    def _collide(self, first: int, second: int, size: float) -> bool:
        """Return whether a character begins further within the one before it than kerning would put it."""
        pair = self._text[first] + self._text[second]
        if not (pair[1].isalnum() and (pair[0].isalnum() or pair[0] in ")%.")) or size < _SMALLEST_READABLE:
            return False
        raw.FPDFText_GetCharOrigin(self._handle, second, x := ctypes.c_double(), ctypes.c_double())
        return self._extent(first)[1] - x.value > (_MAX_KERNING if pair.isalpha() else OVERLAP) * size

    def _with_accents_on_letters(self, text: str) -> str:
        """Put each accent that is drawn over or under a letter on that letter. The text keeps its length."""
        characters = list(text)
        for accent in islice(_ACCENT.finditer(text), _MAX_ACCENTS):
            at = accent.start()
            middle, style = sum(self._extent(at)) / 2, self._style(at)
            for step in range(1, 2 if accent[0] == "`" else _ACCENT_REACH):  # Code is full of backticks.
                near = [index for index in (at + step, at - step) if text[index : index + 1].isalpha()]
                letter = next((index for index in near if self._lies_at(index, middle, style)), None)
                if letter is None:
                    continue
                whole = unicodedata.normalize("NFC", characters[letter].replace("ı", "i") + _ACCENTS[accent[0]])
                if len(whole) == 1:
                    characters[letter], characters[at] = whole, _GONE
                    for between in (*range(at - 2, at + 3), letter - 1, letter + 1):
                        if text[between : between + 1].isspace() and self._is_false_space(between, text):
                            characters[between] = _GONE
                elif step == 1:  # Unicode has no such letter, so the accent follows it as a combining mark.
                    characters[min(at, letter)], characters[max(at, letter)] = whole[0], whole[1]
                break
        return "".join(characters)

    def _lies_at(self, index: int, x: float, accent: TextStyle | None) -> bool:
        """Return whether a character takes up the place `x`, on the line of an accent."""
        (left, right), style = self._extent(index), self._style(index)
        is_level = style and accent and abs(style.baseline - accent.baseline) < 0.6 * style.size
        return bool(is_level and left < x < right)

    def _is_false_space(self, index: int, text: str) -> bool:
        """Return whether the letters around a space touch, so that PDFium added it only because of an accent."""
        sides = (range(index, max(index - 5, -1), -1), range(index, min(index + 5, len(text))))
        before, after = (
            next((at for at in side if not (text[at].isspace() or text[at] in _ACCENTS)), -1) for side in sides
        )
        if min(before, after) < 0 or not (style := self._style(after)):
            return False
        return abs(self._extent(after)[0] - self._extent(before)[1]) < 0.12 * style.size

    def _extent(self, index: int, turn: int = 0) -> tuple[float, float]:
        """Return where a character begins and ends along its line."""
        raw.FPDFText_GetLooseCharBox(self._handle, index, box := raw.FS_RECTF())
        low, high = (box.bottom, box.top) if turn in (1, 3) else (box.left, box.right)
        return (-high, -low) if turn in (2, 3) else (low, high)

    def _style(self, index: int) -> TextStyle | None:
        """Return the style of a character, which is that of the text object that draws it."""
        if not (drawn := raw.FPDFText_GetTextObject(self._handle, index)):
            return None
        if style := self._styles.get(address := bytes(drawn)):
            return style
        matrix, box = raw.FS_MATRIX(), self._box
        raw.FPDFText_GetMatrix(self._handle, index, matrix)
        quarters = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
        turn = round(quarters) % 4 if abs(quarters - round(quarters)) < 0.15 else -1
        baseline = (box.high - matrix.f, matrix.e - box.left, matrix.f - box.low, box.right - matrix.e)[max(turn, 0)]
        scale = abs(matrix.a * matrix.d - matrix.b * matrix.c) / (math.hypot(matrix.a, matrix.b) or 1)
        size = round(abs(raw.FPDFText_GetFontSize(self._handle, index)) * scale, 1)
        invisible = raw.FPDFTextObj_GetTextRenderMode(drawn) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
        style = self._styles[address] = TextStyle(turn, baseline, size, *self._font(drawn), invisible)
        return style

    def _font(self, drawn: Any) -> tuple[bool, bool]:
        """Return whether a text object's font is bold, and whether it is monospaced."""
        font = raw.FPDFTextObj_GetFont(drawn)
        if (address := bytes(font)) not in self._fonts:
            buffer = ctypes.create_string_buffer(256)
            raw.FPDFFont_GetBaseFontName(font, buffer, len(buffer))
            name, flags = buffer.value.decode("latin-1").rpartition("+")[2], max(raw.FPDFFont_GetFlags(font), 0)
            is_monospaced = MONOSPACED_FONT.search(name) or flags & _FIXED_PITCH
            self._fonts[address] = bool(_BOLD.search(name)), bool(is_monospaced)
        return self._fonts[address]


def _cleaned(word: str) -> str:
    """Spell out ligatures, and remove the characters that a reader cannot see."""
    if word.isascii() and word.isprintable():
        return word
    word = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace").translate(_REPLACEMENTS)
    return word if word.isprintable() else visible(word, code=True)
