"""This package finds the blocks of text files, which pass through unchanged.

`data` reads JSON and YAML, `source` the languages that it knows, and `prose` plain text. CSV and other code are here.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise

from websum.convert.cutting import add_block, farthest_end, filled_length, repeatable
from websum.convert.sniff import file_ending
from websum.core.document import Block, Document, Frame, Part

MAX_DEPTH = 24  # What lies deeper is cut by size alone.
MAX_PARTS = 100_000  # What comes after so many Parts is cut by size alone too.

_MAX_INDENTATION = 200  # A Part begins after any longer run of spaces.
_FILLED = re.compile(r"\S")
_BEFORE_TOP_LEVEL = re.compile(r"\n[^\S\n]*+\n(?=\S)")
_INTERPRETER = re.compile(r"#! ?\S*/(?:env +(?:-\S+ +)*)?([a-z]+)")
_YAML = re.compile(r"(?:#.*+\n|\n|---\n)*+(?:%YAML |(?:openapi|swagger|asyncapi|apiVersion): )")
_FILLED_CELL = re.compile(r'"(?:[^"]|"")++"|[^\s,;"][^,;\t]*+')
_ROWS_SAMPLED = 30  # A CSV file's header is looked for among this many rows.
# A line break inside a quoted field does not end the row (RFC 4180).
_CSV_ROW = re.compile(r'(?:(?<![^,;\t\n])"(?:[^"]|""){0,2000}+"|[^\n"]++|")++')
_WHOLE_ROWS = re.compile(r'(?:(?:[^\n"]++|(?<![^,;\t\n])"(?:[^"]++|"")*+"|(?<=[^,;\t\n])")*+\n)++')
_FILLED_LINE = re.compile(r"^[^\S\n]*+\S", re.MULTILINE)


def plain_document(url: str, text: str, kind: str, content_type: str = "") -> Document:
    """Make a Document of a text of the sniffed `kind`. The finders load on first use, as their patterns are large."""
    names = _type_names(url, text, content_type) if kind in ("code", "prose") else []
    if kind == "json" or {"yaml", "yml"} & {*names}:
        from websum.convert.structure.data import data_document

        return data_document(url, text, "json" if kind == "json" else "yaml")
    if names:
        from websum.convert.structure.source import LANGUAGES, source_document

        if language := next(filter(None, map(LANGUAGES.get, names)), None):
            return source_document(url, text, language)
    if kind == "prose":
        from websum.convert.structure.prose import prose_document

        return prose_document(url, text, is_org="org" in names)
    blocks = csv_blocks(text) if kind == "csv" else code_blocks(text)
    return Document(url, text, tuple(blocks), is_markdown=False)


def _type_names(url: str, text: str, content_type: str) -> list[str]:
    """Return what a file's ending, its media type and its first line call its type."""
    subtype = re.split(r"[/+]|\bx-", content_type.partition(";")[0].strip().lower())[-1]
    interpreter = _INTERPRETER.match(text, 0, 200)
    opening = interpreter[1] if interpreter else "yaml" if _YAML.match(text) else ""
    return [file_ending(url), subtype, opening]


def blocks_around(text: str, parts: Sequence[Part], cuts: Iterable[int]) -> list[Block]:
    """Cut a text into blocks, of which one begins with each Part and one at each of `cuts`."""
    levels: dict[int, int] = {}
    open_ends: list[int] = []
    for part in parts:
        while open_ends and open_ends[-1] <= part.start:
            open_ends.pop()
        open_ends.append(part.end)
        levels[part.start] = len(open_ends)
    blocks: list[Block] = []
    for start, end in pairwise(sorted({0, *levels, *cuts, len(text)})):
        if (first_line := first_filled_line(text, start, end)) < end:
            add_block(blocks, text, "code", first_line, start + len(text[start:end].rstrip()), levels.get(start, 0))
    return blocks


def first_filled_line(text: str, start: int, end: int) -> int:
    """Return where the first line that is not blank begins, or `end` if there is none."""
    filled = _FILLED.search(text, start, end)
    return max(start, text.rfind("\n", start, filled.start()) + 1) if filled else end


def part_start(text: str, start: int) -> int:
    """Return `start`, or the end of an indentation so absurd that no block would begin with it."""
    filled = _FILLED.search(text, start)
    return filled.start() if filled and filled.start() - start > _MAX_INDENTATION else start


def code_blocks(text: str) -> list[Block]:
    """Make a block of each top-level definition or group of lines, so that a function stays with its body."""
    return blocks_around(text, (), (gap.end() for gap in _BEFORE_TOP_LEVEL.finditer(text)))


def csv_blocks(text: str) -> list[Block]:
    """Make blocks of whole rows. Each is framed by the header, so that it can be shown alone."""
    blocks: list[Block] = []
    rows = (row for row in _CSV_ROW.finditer(text) if not row[0].isspace())
    if not (opening := list(islice(rows, _ROWS_SAMPLED))):
        return blocks
    # Exports often begin with a title or notes: lines of one cell, above rows of several.
    widths = [1 if row[0].startswith(("# ", "sep=")) else len(_FILLED_CELL.findall(row[0])) for row in opening]
    is_mostly_rows = widths.count(1) < len(widths) / 2
    notes = next((index for index, width in enumerate(widths) if width > 1), 0) if is_mostly_rows else 0
    if notes:
        add_block(blocks, text, "paragraph", opening[0].start(), opening[notes - 1].end())
    header, table_end = opening[notes], filled_length(text)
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
