"""The words of a page, each with its place and its type."""

from __future__ import annotations

import ctypes
import math
import re
import unicodedata
from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2.raw as raw

from websum.convert.pdf.bidi import RIGHT_TO_LEFT, Glyph
from websum.convert.pdf.layout import Word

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
