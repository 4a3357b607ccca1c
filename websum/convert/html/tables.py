"""Finds the tables that hold data, with or without table tags, and places each of their cells in its own column."""

from __future__ import annotations

import re
from itertools import takewhile
from typing import NamedTuple

from websum.convert.html.dom import Dom, Node, ancestors, children, distinct, size_of
from websum.convert.writing import MAX_REPEATED_LENGTH

# Spans must not make a small table huge. Beyond the cells that it has, a table may take this many, and ten for each.
MAX_ADDED_CELLS = 100_000
_LONG_CELL = 1500  # A cell with more characters is a column of the page's layout, unless headers say otherwise.
_SAMPLED_ROWS = 50  # The rows by which a table is judged.

_CELL_ROLES = "[role=cell],[role=gridcell],[role=columnheader],[role=rowheader]"
_TABLE_ROLES = ("table", "grid", "treegrid")
_HEADER = re.compile(r"(?i)head|\bth\b")

Row = dict[int, str]  # A Row holds its texts by column.


class Cell(NamedTuple):
    text: str
    columns: int = 1
    rows: int = 1


def mark_tables(dom: Dom) -> None:
    """Give tables of data the role "grid", and make such tables of what only looks like one."""
    built = _tables_from_rows(dom) + _tables_from_cells(dom)
    tables = [table for table in dom.select("table") if table.mem_id not in dom.roles and _holds_data(table)]
    dom.assign("grid", built + tables)
    for footer in dom.tagged("tfoot"):  # Older HTML puts it before the body, and browsers show it last.
        if footer.parent is not None:
            footer.parent.insert_child(footer, move=True)


def _holds_data(table: Node) -> bool:
    """Tell a table of data from one that lays out the page."""
    if table.attrs.sget("role") in ("presentation", "none"):
        return False
    sections = [child for child in table.iter() if child.tag in ("thead", "tbody", "tfoot")]
    all_rows = [row for section in sections for row in section.iter() if row.tag == "tr"]
    rows = [[cell for cell in row.iter() if cell.tag in ("td", "th")] for row in all_rows[:_SAMPLED_ROWS]]
    cells = [cell for row in rows for cell in row]
    is_a_listing = len(cells) == len(rows) == 2 and table.css_first("pre")  # Code under its file's name.
    if len(cells) < 2 or is_a_listing:
        return False
    has_header = any(cell.tag == "th" for cell in cells) or sections[0].tag == "thead"
    if len(rows) > 1 and len(rows[0]) > 1 and all(cell.tag == "th" for cell in rows[0]) and not table.css_first("h1"):
        return True
    longest = max(size_of(cell) for cell in cells)
    is_nested = table.css_first("td table") is not None and len(table.css("table")) > 1
    if has_header:
        return longest < _LONG_CELL or not (is_nested or table.css_first("h1,h2"))
    if len(rows) < 2 or max(map(len, rows)) < 2 or is_nested or longest >= _LONG_CELL:
        return False
    has_a_listing = any("\n" in code.text().strip() for code in table.css("pre"))
    return not (has_a_listing or table.css_first("h1,h2,h3,form,blockquote"))


def _tables_from_rows(dom: Dom) -> list[Node]:
    """Build a table from each run of elements that are marked as rows."""
    rows: dict[int, list[tuple[Node, list[Node]]]] = {}
    for row in dom.marked("table_row"):
        if row.tag == "tr" or row.parent is None or row.css_first("h1,h2,table,pre"):
            continue
        cells = row.css(_CELL_ROLES) or children(row)
        if sum(size_of(cell) for cell in cells) == size_of(row) < _LONG_CELL:
            table = next((up for up in ancestors(row, 4) if up.attrs.sget("role") in _TABLE_ROLES), row.parent)
            rows.setdefault(table.mem_id, []).append((row, cells))
    tables = []
    for members in rows.values():
        if len(members) > 1 and sum(len(cells) > 1 for _, cells in members) * 2 > len(members):
            tables.append(_build(dom, members[0][0], [cells for _, cells in members]))
    return tables


def _tables_from_cells(dom: Dom) -> list[Node]:
    """Build a table from each CSS grid whose cells are all siblings, as in Javadoc's summaries."""
    tables = []
    for box in distinct(cell.parent for cell in dom.marked("table_header") if cell.parent):
        cells = children(box)
        width = len(list(takewhile(_is_header, cells)))
        if 1 < width < len(cells) and len(cells) % width == 0:
            tables.append(_build(dom, cells[0], [cells[at : at + width] for at in range(0, len(cells), width)]))
    return tables


def _build(dom: Dom, place: Node, rows: list[list[Node]]) -> Node:
    """Insert a <table> before `place`, and move the elements in `rows` into its cells."""
    table, body = dom.tree.create_node("table"), dom.tree.create_node("tbody")
    place.insert_before(table, move=True)
    table.insert_child(body, move=True)
    for number, cells in enumerate(rows):
        row = dom.tree.create_node("tr")
        body.insert_child(row, move=True)
        heads = not number and (all(map(_is_header, cells)) or any(map(_is_header, (place, *ancestors(place, 1)))))
        for content in cells:
            cell = dom.tree.create_node("th" if heads else "td")
            for span in ("colspan", "rowspan"):
                if value := content.attrs.get(f"aria-{span}"):
                    cell.attrs[span] = value
            row.insert_child(cell, move=True)
            cell.insert_child(content, move=True)
    return table


def _is_header(node: Node) -> bool:
    return node.attrs.sget("role") == "columnheader" or bool(_HEADER.search(node.attrs.sget("class")))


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
