"""This module cuts a block that outgrew MAX_BLOCK_BYTES at the best seam in reach: an item, line, sentence or word."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator

from websum.core.document import MAX_BLOCK_BYTES, Block, BlockKind, Frame
from websum.core.errors import ConversionError
from websum.text.links import code_spans, inline_links
from websum.text.sentences import CLOSERS, STOPS, UNSPACED_STOPS, sentence_ends

MAX_BLOCKS = 250_000

_LINE = re.compile(r"\n")
_BLANK_LINE = re.compile(r"\n[ \t>]*\n")
_WORD = re.compile(r"\s+")
_CLAUSE = re.compile(r"[,;:，、；：]|[}\]>](?![,;])")

_NOT_SPACE = re.compile(r"\S")


def _sentence_starts(text: str, start: int, end: int) -> Iterator[int]:
    return (visible.start() for at in sentence_ends(text, start, end) if (visible := _NOT_SPACE.search(text, at)))


# Seams, best first, each with the share of a full piece that must lie before it. A cut falls where a match ends.
# Lines come before all that lies inside one, so a line that fits is never cut.
_Seams = tuple[tuple[re.Pattern[str] | Callable[[str, int, int], Iterator[int]], float], ...]
_IN_PROSE: _Seams = ((_sentence_starts, 0.25), (_WORD, 0.5), (_CLAUSE, 0.5))
_SEAMS: dict[BlockKind, _Seams] = {
    "heading": ((_LINE, 0), *_IN_PROSE),
    "paragraph": (
        (_BLANK_LINE, 0.25),
        (re.compile(rf"[{STOPS}{UNSPACED_STOPS}]{CLOSERS}[ \t]*\n"), 0.5),
        (_LINE, 0),
        *_IN_PROSE,
    ),
    "list": (
        (re.compile(r"\n(?=(?:[-+*]|\d{1,9}[.)])\s)"), 0),
        (re.compile(r"\n(?=[ \t>]*(?:[-+*]|\d{1,9}[.)])\s)"), 0),
        (_BLANK_LINE, 0),
        (_LINE, 0),
        *_IN_PROSE,
    ),
    "table": ((_LINE, 0), (re.compile(r" (?=\| )"), 0.5), *_IN_PROSE),
    "code": (
        (re.compile(r"\n[ \t]*\n(?=\S)"), 0.5),
        (_BLANK_LINE, 0.5),
        (_LINE, 0),
        (re.compile(r"[}\]],|\};?(?![,}\]])|>(?=<[^/])"), 0.5),  # Between the records of minified JSON, code or XML.
        (re.compile(r""",(?=["'])|;"""), 0.5),
        (_WORD, 0.5),
        (_CLAUSE, 0.5),
    ),
}


def add_block(
    blocks: list[Block], text: str, kind: BlockKind, start: int, end: int, level: int = 0, frame: Frame | None = None
) -> None:
    """Append `text[start:end]` as one block, or as several if it is too large."""
    if fits(text, start, end):
        blocks.append(Block(kind, start, end, level, frame))
    else:
        add_pieces(blocks, text, kind, start, end, level, frame)
    check_block_count(len(blocks))


def check_block_count(count: int) -> None:
    """Refuse a page that has too many blocks."""
    if count > MAX_BLOCKS:
        raise ConversionError(
            "too_many_blocks",
            f"This page has over {MAX_BLOCKS:,} paragraphs, rows or other blocks, which is the limit.",
            "Look for a smaller version of it, or pass a selector if it is HTML.",
        )


def add_pieces(
    blocks: list[Block], text: str, kind: BlockKind, start: int, end: int, level: int = 0, frame: Frame | None = None
) -> None:
    """Append the largest blocks that `text[start:end]` can be cut into, less the blank lines around them."""
    frame = frame and repeatable(text, frame)
    for piece_start, piece_end in _pieces(text, kind, start, end, frame):
        blocks.append(Block(kind, piece_start, piece_end, level, frame))
        kind, level = "paragraph" if kind == "heading" else kind, 0


def repeatable(text: str, frame: Frame) -> Frame:
    """Return `frame`, without its header if that is too large to repeat above every piece."""
    return frame if fits(text, frame.start, frame.body_start) else Frame(frame.start, frame.start, frame.end, frame.end)


def fits(text: str, start: int, end: int, most_bytes: int = MAX_BLOCK_BYTES) -> bool:
    """Return whether `text[start:end]` has at most `most_bytes` in UTF-8, where a character takes one to four."""
    length = end - start
    if length * 4 <= most_bytes:
        return True
    return length <= most_bytes and len(text[start:end].encode(errors="surrogatepass")) <= most_bytes


def _pieces(text: str, kind: BlockKind, start: int, end: int, frame: Frame | None) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each piece that a long block is cut into."""
    while content := _NOT_SPACE.search(text, start, end):
        start = max(start, text.rfind("\n", start, content.start()) + 1)
        if content.start() - start > MAX_BLOCK_BYTES // 4:  # Absurd indentation stays between the blocks.
            start = content.start()
        cut = end if fits(text, start, end) else _best_cut(text, kind, start, content.end(), end, frame)
        yield start, start + filled_length(text[start:cut])
        start = cut


def filled_length(text: str) -> int:
    """Return where the last line that is not blank ends."""
    line_end = text.find("\n", len(text.rstrip()))
    return len(text) if line_end < 0 else line_end


def _best_cut(text: str, kind: BlockKind, start: int, earliest: int, end: int, frame: Frame | None) -> int:
    """Choose where the piece from `start` ends: at the last seam of the best kind, outside links and code spans."""
    reach = farthest_end(text, start)
    if frame:
        if start < frame.body_start < reach and _line_is_too_long(text, frame.body_start, end):
            earliest = frame.body_start + 1  # The line is cut anyway, so the header need not stand alone.
        if earliest < frame.body_end <= reach:
            last_line = text.rfind("\n", earliest, frame.body_end)
            reach = last_line if last_line >= 0 else reach  # Nor does the closing fence.
    ahead = min(reach + MAX_BLOCK_BYTES, end)
    unbreakable: list[tuple[int, int]] | None = None
    fallback = 0
    for seam, share in _SEAMS[kind]:
        lowest = max(earliest, start + int((reach - start) * share))
        window = text, lowest - 1, min(reach + 16, end)
        cuts = seam(*window) if callable(seam) else (match.end() for match in seam.finditer(*window))
        for cut in reversed(list(cuts)):
            at_line_end = text[cut - 1] == "\n"
            if cut - at_line_end > reach or cut < earliest:
                continue
            if at_line_end or kind == "code":
                return cut
            if unbreakable is None:
                unbreakable = _links_and_code_spans(text, start, ahead)
            if not any(opens < cut < closes for opens, closes in unbreakable):
                return cut
            fallback = fallback or cut
    across = [opens for opens, closes in unbreakable or () if earliest <= opens <= reach < closes]
    return min(across) if across else fallback or _between_characters(text, earliest, reach)


def farthest_end(text: str, start: int) -> int:
    """Return where the largest piece that begins at `start` would end."""
    window = text[start : start + MAX_BLOCK_BYTES]
    encoded = window.encode(errors="surrogatepass")
    size = min(len(encoded), MAX_BLOCK_BYTES)
    while size < len(encoded) and encoded[size] & 0xC0 == 0x80:
        size -= 1
    return start + len(encoded[:size].decode(errors="surrogatepass"))


def _line_is_too_long(text: str, start: int, end: int) -> bool:
    line_end = text.find("\n", start, min(start + MAX_BLOCK_BYTES + 1, end))
    return not fits(text, start, end if line_end < 0 else line_end)


def _links_and_code_spans(text: str, start: int, end: int) -> list[tuple[int, int]]:
    window = text[start:end]
    spans = [(link.start, link.end) for link in inline_links(window)] + code_spans(window)
    return [(start + opens, start + closes) for opens, closes in spans]


def _between_characters(text: str, earliest: int, reach: int) -> int:
    """Return `reach`, or a place just before it if a vowel sign or an accent would lose its letter."""
    for cut in range(reach, max(earliest, reach - 8), -1):
        if not unicodedata.category(text[cut]).startswith("M"):
            return cut
    return reach
