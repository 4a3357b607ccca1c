"""Text that passes through unchanged: prose, source code, JSON and CSV. Only its blocks are found."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain, islice

from websum.convert.cutting import add_block, repeatable
from websum.core.document import MAX_BLOCK_BYTES, Block, Frame

_PARAGRAPH = re.compile(r"^[^\S\n]*+\S.*+(?:\n[^\S\n]*+\S.*+)*+", re.MULTILINE)
_UNDERLINED = re.compile(r"(?P<title>\S.{0,200})\n(?P<line>(?P<mark>[=~^*#+-])(?P=mark){2,}) *(?=\n|\Z)")
# Colours, links and window titles, and a character that is overstruck, as manuals do for bold and underlining.
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;:?]*[A-Za-z]|\x1b\(B|\x1b\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|.\x08")
_FILLED_CELL = re.compile(r'"(?:[^"]|"")++"|[^\s,;"][^,;\t]*+')
_ROWS_SAMPLED = 30
# A line break inside a quoted field does not end the row (RFC 4180).
_CSV_ROW = re.compile(r'(?:(?<![^,;\t\n])"(?:[^"]|""){0,2000}+"|[^\n"]++|")++')


def without_terminal_codes(text: str) -> str:
    """Logs are full of colour codes, which cost tokens and say nothing."""
    return _TERMINAL_CODE.sub("", text) if "\x1b" in text or "\x08" in text else text


def prose_blocks(text: str) -> list[Block]:
    """Paragraphs, with underlined titles as headings. Each new kind of underline is one level deeper."""
    blocks: list[Block] = []
    levels: dict[str, int] = {}
    for start, end in _paragraphs(text):
        underlined = _UNDERLINED.match(text, start, end)
        if underlined and 0 <= len(underlined["line"]) - len(underlined["title"].rstrip()) <= 4:
            level = levels.setdefault(underlined["mark"], min(len(levels) + 1, 6))
            add_block(blocks, text, "heading", start, underlined.end(), level)
            start = underlined.end() + 1
        if start < end:
            add_block(blocks, text, "paragraph", start, end)
    return blocks


def code_blocks(text: str) -> list[Block]:
    """A block for each top-level definition or group of lines, so that a function stays with its body."""
    blocks: list[Block] = []
    opened = closed = 0
    for start, end in _paragraphs(text):
        if closed and not text[start].isspace():
            add_block(blocks, text, "code", opened, closed)
            closed = 0
        opened, closed = opened if closed else start, end
    if closed:
        add_block(blocks, text, "code", opened, closed)
    return blocks


def csv_blocks(text: str) -> list[Block]:
    """Rows, with the header that every piece is shown under."""
    blocks: list[Block] = []
    rows = (row for row in _CSV_ROW.finditer(text) if not row[0].isspace())
    if not (opening := list(islice(rows, _ROWS_SAMPLED))):
        return blocks
    # Exports often begin with a title or notes: lines of one cell, above rows of several.
    widths = [1 if row[0].startswith(("# ", "sep=")) else len(_FILLED_CELL.findall(row[0])) for row in opening]
    notes = (
        next((index for index, width in enumerate(widths) if width > 1), 0) if widths.count(1) < len(widths) / 2 else 0
    )
    if notes:
        add_block(blocks, text, "paragraph", opening[0].start(), opening[notes - 1].end())
    header = opening[notes]
    last_line_end = text.find("\n", len(text.rstrip()))
    table_end = len(text) if last_line_end < 0 else last_line_end
    (start, end), size = header.span(), len(header[0].encode())
    frame = repeatable(text, Frame(start, min(end + 1, table_end), table_end, table_end))
    for row in chain(opening[notes + 1 :], rows):
        size += len(text[end : row.end()].encode())
        if size > MAX_BLOCK_BYTES:
            add_block(blocks, text, "table", start, end, frame=frame)
            start, size = row.start(), len(row[0].encode())
        end = row.end()
    add_block(blocks, text, "table", start, end, frame=frame)
    return blocks


def _paragraphs(text: str) -> Iterator[tuple[int, int]]:
    return (paragraph.span() for paragraph in _PARAGRAPH.finditer(text))
