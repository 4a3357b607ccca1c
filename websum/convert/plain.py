"""This module finds the blocks of text that passes through unchanged: prose, source code, JSON and CSV."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from websum.convert.cutting import add_block, add_pieces, farthest_end, repeatable
from websum.core.document import Block, Frame

_PARAGRAPH = re.compile(r"^[^\S\n]*+\S.*+(?:\n[^\S\n]*+\S.*+)*+", re.MULTILINE)
_MANY_PARAGRAPHS = 100_000  # Past this they are a log's entries or the like, and several share a block.
_UNDERLINE = re.compile(r"""\n(?P<line>(?P<mark>[=~^*#+"'`.:_-])(?P=mark)++) *+(?=\n|\Z)""")
_TITLE = re.compile(r"\S.{0,200}")
_LOOSE_TITLE = re.compile(r"(?:\S| {1,2}\S){1,80}(?<![.,;])")  # No sentence, and no row of a table.
# Colours, links and window titles, and a character that is overstruck, as manuals do for bold and underlining.
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;:?]*[A-Za-z]|\x1b\(B|\x1b\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|.\x08")
_FILLED_CELL = re.compile(r'"(?:[^"]|"")++"|[^\s,;"][^,;\t]*+')
_ROWS_SAMPLED = 30
# A line break inside a quoted field does not end the row (RFC 4180).
_CSV_ROW = re.compile(r'(?:(?<![^,;\t\n])"(?:[^"]|""){0,2000}+"|[^\n"]++|")++')
_WHOLE_ROWS = re.compile(r'(?:(?:[^\n"]++|(?<![^,;\t\n])"(?:[^"]++|"")*+"|(?<=[^,;\t\n])")*+\n)++')
_FILLED_LINE = re.compile(r"^[^\S\n]*+\S", re.MULTILINE)


class Heading(NamedTuple):
    """A Heading is the place and level of a title in plain text."""

    start: int
    end: int
    level: int


def without_terminal_codes(text: str) -> str:
    """Remove colour codes and the like, which fill logs, cost tokens and say nothing."""
    return _TERMINAL_CODE.sub("", text) if "\x1b" in text or "\x08" in text else text


def underlined_headings(text: str) -> list[Heading]:
    """Find underlined titles. As in reStructuredText, each new style of line is one level deeper."""
    headings: list[Heading] = []
    levels: dict[tuple[str, bool], int] = {}
    for underline in _UNDERLINE.finditer(text):
        line, title_start = underline["line"], text.rfind("\n", 0, underline.start()) + 1
        title, start = text[title_start : underline.start()].rstrip(), title_start
        if is_overlined := text.endswith(f"{line}\n", 0, title_start):
            start = text.rfind("\n", 0, title_start - 1) + 1
        follows_heading = bool(headings) and headings[-1].end + 1 == start
        if headings and start < headings[-1].end:
            start, is_overlined, follows_heading = title_start, False, True
        opens_paragraph = follows_heading or not text[text.rfind("\n", 0, max(start - 1, 0)) + 1 : start].strip()
        is_measured = 0 <= len(line) - len(title) <= (80 if is_overlined else 4) and (len(line) > 2 or title.isalpha())
        is_title = _TITLE.fullmatch(title.lstrip() if is_overlined else title) and any(map(str.isalnum, title))
        if (
            is_title
            and opens_paragraph
            and (is_measured or (line[:3] in ("===", "---", "~~~") and _LOOSE_TITLE.fullmatch(title)))
        ):
            level = levels.setdefault((line[0], is_overlined), min(len(levels) + 1, 6))
            headings.append(Heading(start, underline.end(), level))
    return headings


def prose_blocks(text: str, headings: Sequence[Heading] | None = None) -> list[Block]:
    """Make a block of each paragraph and of each of `headings`, which are by default the underlined titles."""
    blocks: list[Block] = []
    shares_blocks = text.count("\n\n") > _MANY_PARAGRAPHS

    def add_paragraphs(start: int, end: int) -> None:
        if shares_blocks:
            add_pieces(blocks, text, "paragraph", start, end)
            return
        for paragraph in _PARAGRAPH.finditer(text, start, end):
            add_block(blocks, text, "paragraph", *paragraph.span())

    position = 0
    for start, end, level in underlined_headings(text) if headings is None else headings:
        if start >= position:
            add_paragraphs(position, start)
            add_block(blocks, text, "heading", start, position := end, level)
    add_paragraphs(position, len(text))
    return blocks


def code_blocks(text: str) -> list[Block]:
    """Make a block of each top-level definition or group of lines, so that a function stays with its body."""
    blocks: list[Block] = []
    opened = closed = 0
    for start, end in (paragraph.span() for paragraph in _PARAGRAPH.finditer(text)):
        if closed and not text[start].isspace():
            add_block(blocks, text, "code", opened, closed)
            closed = 0
        opened, closed = opened if closed else start, end
    if closed:
        add_block(blocks, text, "code", opened, closed)
    return blocks


def csv_blocks(text: str) -> list[Block]:
    """Make blocks of whole rows. Each is framed by the header, so that it can be shown alone."""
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
    start = header.start()
    frame = repeatable(text, Frame(start, min(header.end() + 1, table_end), table_end, table_end))
    while filled := _FILLED_LINE.search(text, start):
        start = filled.start()
        limit = farthest_end(text, start) + 1
        # A row that is too long, or has a stray quote, goes alone.
        taken = _WHOLE_ROWS.match(text, start, limit) or _CSV_ROW.match(text, start)
        assert taken
        end = table_end if table_end < limit else start + len(taken[0].rstrip("\n"))
        add_block(blocks, text, "table", start, end, frame=frame)
        start = end
    return blocks
