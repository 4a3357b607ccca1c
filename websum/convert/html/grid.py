"""Places a table's cells, spans included, each in its own column."""

from __future__ import annotations

from typing import NamedTuple

MAX_COLUMN_SPAN = 1000  # As in the HTML standard.
MAX_REPEATED_LENGTH = 80  # Characters. A longer cell is not repeated in the rows that it spans.
# Spans must not make a small table huge. Beyond the cells that it has, a table may take this many, and ten for each.
MAX_ADDED_CELLS = 100_000

Row = dict[int, str]  # By column.


class Cell(NamedTuple):
    text: str
    columns: int = 1
    rows: int = 1


def lay_out(groups: list[list[list[Cell]]]) -> list[list[str]] | None:
    """Return the rows of all row groups, without empty columns or trailing empty cells, or None if that would be huge.

    A short cell is repeated in each row it spans, so that a row still makes sense when it is excerpted alone.
    """
    allowance = _allowance(groups)
    placed = _place(groups, allowance, repeat=True)
    if placed is None:
        return None
    used = {column: place for place, column in enumerate(sorted({column for row in placed for column in row}))}
    widths = [used[max(row)] + 1 if row else 0 for row in placed]
    if sum(widths) > allowance:
        return None
    grid = [[""] * width for width in widths]
    for line, row in zip(grid, placed, strict=True):
        for column, text in row.items():
            line[used[column]] = text
    return grid


def label_cells(groups: list[list[list[Cell]]], *, has_header: bool) -> list[list[str]]:
    """Return each row's cells after their column's header, for a table that is too sparse for a grid."""
    placed = _place(groups, 20 * _allowance(groups), repeat=False) if has_header else None
    if placed is None:
        return [[cell.text for cell in row if cell.text] for group in groups for row in group]
    header, *rows = placed
    labels = {column: f"{text}: " for column, text in header.items() if len(text) <= MAX_REPEATED_LENGTH}
    return [list(header.values()), *([labels.get(column, "") + text for column, text in row.items()] for row in rows)]


def _allowance(groups: list[list[list[Cell]]]) -> int:
    return MAX_ADDED_CELLS + 10 * sum(len(row) for group in groups for row in group)


def _place(groups: list[list[list[Cell]]], allowance: int, *, repeat: bool) -> list[Row] | None:
    """Give each cell the first column that none from above covers within its row group, as the HTML standard does."""
    placed = []
    for group in groups:
        hanging: list[tuple[int, int, Cell]] = []  # First column, last row and cell, from the right.
        for number, row in enumerate(group):
            above = sorted((span for span in hanging if span[1] >= number), reverse=True) if hanging else []
            hanging = list(above)
            if (allowance := allowance - len(above)) < 0:
                return None
            texts = {at: cell.text for at, _, cell in above if repeat and 0 < len(cell.text) <= MAX_REPEATED_LENGTH}
            column = 0
            for cell in row:
                while above and above[-1][0] <= column:
                    at, _, covering = above.pop()
                    column = max(column, at + covering.columns)
                if cell.text:
                    texts[column] = cell.text
                if cell.rows > 1:
                    hanging.append((column, number + cell.rows - 1, cell))
                column += cell.columns
            placed.append(texts)
    return placed
