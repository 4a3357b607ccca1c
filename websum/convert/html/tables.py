"""Telling data from layout, and making tables of what only looks like one."""

from __future__ import annotations

import re
from itertools import takewhile

from websum.convert.html.dom import Dom, Node, Rules, ancestors

_LONG_CELL = 1500
_SAMPLED_ROWS = 50

_ROWS = Rules(
    "[role=row], div.table-row, div.divTableRow, div.rTableRow, div.table > div.row, div.table > div.tr",
    'div[style*="table-row"]',
)
_CELL_ROLES = "[role=cell],[role=gridcell],[role=columnheader],[role=rowheader]"
_TABLE_ROLES = ("table", "grid", "treegrid")
# The first cell of a CSS grid whose cells are all siblings, as in Javadoc's summaries.
_FIRST_HEADERS = Rules("div > div.table-header, div > div.grid-header, div > div.th, div > [role=columnheader]")
_HEADER = re.compile(r"(?i)head|\bth\b")


def mark_tables(dom: Dom) -> None:
    built = _tables_from_rows(dom) + _tables_from_cells(dom)
    tables = [table for table in dom.select(Rules("table")) if table.mem_id not in dom.roles and _holds_data(table)]
    dom.assign("grid", built + tables)
    for footer in dom.select(Rules("tfoot")):  # Older HTML puts it before the body, and browsers show it last.
        if footer.parent is not None:
            footer.parent.insert_child(footer, move=True)


def _holds_data(table: Node) -> bool:
    if table.attrs.sget("role") in ("presentation", "none"):
        return False
    sections = [child for child in table.iter() if child.tag in ("thead", "tbody", "tfoot")]
    all_rows = [row for section in sections for row in section.iter() if row.tag == "tr"]
    rows = [[cell for cell in row.iter() if cell.tag in ("td", "th")] for row in all_rows[:_SAMPLED_ROWS]]
    cells = [cell for row in rows for cell in row]
    if len(cells) < 2:
        return False
    has_header = any(cell.tag == "th" for cell in cells) or sections[0].tag == "thead"
    if len(rows) > 1 and len(rows[0]) > 1 and all(cell.tag == "th" for cell in rows[0]) and not table.css_first("h1"):
        return True
    longest = max(len(cell.text(strip=True)) for cell in cells)
    is_nested = table.css_first("td table") is not None and len(table.css("table")) > 1
    if has_header:
        return longest < _LONG_CELL or not (is_nested or table.css_first("h1,h2"))
    if len(rows) < 2 or max(map(len, rows)) < 2 or is_nested or longest >= _LONG_CELL:
        return False
    return not table.css_first("h1,h2,h3,form,blockquote") and not any(
        "\n" in code.text().strip() for code in table.css("pre")
    )


def _tables_from_rows(dom: Dom) -> list[Node]:
    rows: dict[int, list[tuple[Node, list[Node]]]] = {}
    for row in dom.select(_ROWS):
        if row.tag == "tr" or row.parent is None or row.css_first("h1,h2,table,pre"):
            continue
        cells = row.css(_CELL_ROLES) or _children(row)
        if sum(len(cell.text(strip=True)) for cell in cells) == len(row.text(strip=True)) < _LONG_CELL:
            table = next((up for up in ancestors(row, 4) if up.attrs.sget("role") in _TABLE_ROLES), row.parent)
            rows.setdefault(table.mem_id, []).append((row, cells))
    tables = []
    for members in rows.values():
        if len(members) > 1 and sum(len(cells) > 1 for _, cells in members) * 2 > len(members):
            tables.append(_build(dom, members[0][0], [cells for _, cells in members]))
    return tables


def _tables_from_cells(dom: Dom) -> list[Node]:
    tables = []
    for box in {cell.parent.mem_id: cell.parent for cell in dom.select(_FIRST_HEADERS) if cell.parent}.values():
        cells = _children(box)
        width = len(list(takewhile(_is_header, cells)))
        if 1 < width < len(cells) and len(cells) % width == 0:
            tables.append(_build(dom, cells[0], [cells[at : at + width] for at in range(0, len(cells), width)]))
    return tables


def _build(dom: Dom, place: Node, rows: list[list[Node]]) -> Node:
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


def _children(node: Node) -> list[Node]:
    return [child for child in node.iter() if child.is_element_node]


def _is_header(node: Node) -> bool:
    return node.attrs.sget("role") == "columnheader" or bool(_HEADER.search(node.attrs.sget("class")))
