"""This module writes a workbook as Markdown: a section for each sheet, with its titles, tables and notes.

A sheet is only a grid of cells, so where one table ends and the next begins is told from gaps and header rows.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from websum.convert.office.package import Package
from websum.convert.office.workbooks import Row, Sheet, read_sheets
from websum.convert.refusals import TEXT_FACTOR, too_much_text
from websum.convert.writing import MAX_REPEATED_LENGTH, escape_line_starts, escape_text, one_line
from websum.core.document import Metadata

_MAX_TITLE_ROWS = 5  # More rows of one value above a table are its own first rows.
_FIGURE = re.compile(r"[-(]?[^\w\s]{0,2} ?\d")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-/]\d\d){0,2}")


class _Line(NamedTuple):
    """A _Line is a row that has values."""

    cells: Row
    gap: int  # This many empty rows stand above it.
    is_bold: bool


def workbook_markdown(body: bytes, most_bytes: int) -> tuple[str, Metadata]:
    """Write each sheet that has values or notes, and refuse a file whose text would outgrow the limit."""
    package = Package(body, most_bytes) if body.startswith(b"PK") else None
    sections = []
    room = TEXT_FACTOR * most_bytes
    for sheet in read_sheets(body, package, most_bytes):
        lines = []
        for line in _lines(sheet):
            lines.append(line)
            if (room := room - sum(map(len, line.cells.values()))) < 0:
                raise too_much_text(most_bytes)
        tables = [table for group in _stacked(lines) for table in _side_by_side(group)]
        room -= sum(3 * len(rows) * len(set().union(*rows)) for rows in tables)  # Empty cells have borders too.
        if room < 0:
            raise too_much_text(most_bytes)
        parts = [part for table in tables for part in _written(table)]
        parts += (f"Note on {name}: {escape_text(one_line(note))}" for name, note in sheet.notes.items())
        if parts:
            sections += [f"## {escape_text(one_line(sheet.name))}{' (hidden)' if sheet.is_hidden else ''}", *parts]
    return "\n\n".join(sections), package.metadata() if package else Metadata()


def _lines(sheet: Sheet) -> Iterator[_Line]:
    """Yield the rows that have values. A cell merged downwards is repeated, so that a row can be quoted alone."""
    merged: dict[int, tuple[int, str]] = {}  # By column, the last row and the text of a cell that reaches down.
    previous = -1
    for number, row in sheet.rows:
        if not (row := {column: text for column, text in row.items() if text}):
            continue
        is_bold = bool(sheet.bold) and all((number, column) in sheet.bold for column in row)
        for column, text in row.items() if sheet.last_rows else ():
            if (number, column) in sheet.last_rows and len(text) <= MAX_REPEATED_LENGTH:
                merged[column] = sheet.last_rows[number, column], text
        repeated = {column: text for column, (last, text) in merged.items() if last >= number}
        yield _Line(dict(sorted((repeated | row).items())), number - previous - 1, is_bold)
        previous = number


def _stacked(lines: list[_Line]) -> list[list[Row]]:
    """Part a sheet's rows wherever a title or a header begins another table. An empty row alone may be only space."""
    groups: list[list[Row]] = []
    for index, line in enumerate(lines):
        is_beside_text = index and line.gap and 1 in (len(line.cells), len(lines[index - 1].cells))
        if not index or is_beside_text or ((line.gap or line.is_bold) and _is_header(lines, index, groups[-1])):
            groups.append([])
        groups[-1].append(line.cells)
    return groups


def _is_header(lines: list[_Line], index: int, table: list[Row]) -> bool:
    """Return whether a row heads a new table, and is not the next row of `table`."""
    line, above, below = lines[index], lines[index - 1], lines[index + 1 : index + 4]
    if not below or len(line.cells) < 2 or len(above.cells) < 2:
        return False
    figures = {column for column, text in list(line.cells.items())[1:] if _FIGURE.match(text)}
    periods = {column for column in figures if _PERIOD.fullmatch(line.cells[column])}
    if figures - periods or any(_PERIOD.fullmatch(below[0].cells.get(column, "")) for column in periods):
        return False
    if line.is_bold and not above.is_bold and not below[0].is_bold:
        return line.gap > 0 or any(_FIGURE.match(text) for text in above.cells.values())
    has_figures = any(_FIGURE.match(text) for other in below for text in other.cells.values())
    has_other_columns = line.cells.keys() != above.cells.keys() and line.cells.keys() == below[0].cells.keys()
    repeats_a_heading = any(table[0].get(column) == text for column, text in line.cells.items())
    return line.gap > 1 or (line.gap > 0 and (has_figures or has_other_columns or repeats_a_heading))


def _side_by_side(rows: list[Row]) -> list[list[Row]]:
    """Part tables that stand beside each other, if they begin or end on different rows. Others share their header."""
    columns = sorted({column for row in rows for column in row})
    for left, right in pairwise(columns[1:-1]):
        if right - left == 1:
            continue
        labels = [row[right] for row in rows if right in row]
        if sum(bool(_FIGURE.match(text)) for text in labels) > len(labels) / 2:
            continue  # These figures belong to the labels on the left.
        sides = [[{c: text for c, text in row.items() if (c < right) == is_left} for row in rows] for is_left in (1, 0)]
        filled = [[at for at, row in enumerate(side) if len(row) > 1] for side in sides]
        is_dense = all(len(own) > max(1, (own[-1] - own[0]) * 0.8) for own in filled if own)
        if all(filled) and is_dense and (filled[0][0], filled[0][-1]) != (filled[1][0], filled[1][-1]):
            return [list(filter(None, sides[0])), *_side_by_side(list(filter(None, sides[1])))]
    return [rows]


def _written(rows: list[Row]) -> Iterator[str]:
    """Write the rows of one value at the top as a paragraph, and the rest as a table."""
    titles = next((index for index, row in enumerate(rows) if len(row) > 1), len(rows))
    if _MAX_TITLE_ROWS < titles < len(rows):
        titles = 0
    if titles:
        texts = (text.replace("<br>", "\n") for row in rows[:titles] for text in row.values())
        yield "\n".join(map(escape_line_starts, texts))
    if table := rows[titles:]:
        columns = sorted({column for row in table for column in row})
        lines = ["| " + " | ".join([row.get(c, "").replace("|", r"\|") for c in columns]) + " |" for row in table]
        yield "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]])
