"""This module reads ruled tables. The rules say where each word belongs, in whatever order the words were drawn."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from websum.convert.pdf.layout import (
    CAPTION,
    PdfPage,
    Rectangle,
    Table,
    TableRow,
    TextLine,
    Word,
    by_baseline,
    merged_spans,
)
from websum.convert.pdf.numeric_tables import is_row_of_figures, whole_table
from websum.convert.pdf.rows import header_length, is_chart, is_value, segments, split_rows, with_table
from websum.convert.writing import MAX_REPEATED_LENGTH

_SLACK = 3.0  # Rules this near each other are one, or meet.
_MAX_RULES = 600  # More rules in one direction are a drawing.
_MAX_CELLS = 20_000  # A grid with more cells is a drawing too.
_MAX_LINES_IN_A_CELL = 30  # More is a frame around a page's text.
_NOTES = re.compile(r"(?:notes?|sources?) ?:|.{200}", re.IGNORECASE)

Place = tuple[int, int]  # A Place is a row and a column.
Cells = dict[Place, list[TextLine]]


def find_grids(page: PdfPage) -> None:
    """Put a Table in place of the words of each grid, and leave the page only its level rules."""
    turned = [_flipped(rule) for rule in page.rules if rule.right - rule.left < rule.high - rule.low]
    upright = [_flipped(rule) for rule in _merged(turned)]
    page.rules = level = _merged([rule for rule in page.rules if rule.right - rule.left > rule.high - rule.low])
    for across, down in sorted(_connected(level, upright), key=lambda rules: len(rules[0]) * len(rules[1])):
        _replace_with_table(page, _Grid(across, down))


class _Grid:
    """A _Grid is a set of rules that meet. `xs` and `ys` are the borders of its columns and rows."""

    def __init__(self, across: list[Rectangle], down: list[Rectangle]) -> None:
        self.xs = _borders([rule.left for rule in down], min(r.left for r in across), max(r.right for r in across))
        self.ys = _borders([rule.low for rule in across], min(r.low for r in down), max(r.high for r in down))
        self._across, self._down = defaultdict(list), defaultdict(list)
        for rule in across:
            self._across[bisect_right(self.ys, rule.low + 0.01) - 1].append((rule.left, rule.right))
        for rule in down:
            self._down[rule.left].append((rule.low, rule.high))

    def place(self, word: Word) -> Place | None:
        """Return the place in which a word begins, since a long word may run over into the next cell."""
        row = bisect_right(self.ys, word.baseline - 0.3 * word.size) - 1
        column = bisect_right(self.xs, min(word.left + 0.5 * word.size, (word.left + word.right) / 2)) - 1
        return (row, column) if 0 <= row < len(self.ys) - 1 and 0 <= column < len(self.xs) - 1 else None

    def origins(self) -> dict[Place, Place]:
        """Map each place to the top left place of its cell. A cell spans every border that has no rule."""
        origins: dict[Place, Place] = {}
        for row, (top, bottom) in enumerate(pairwise(self.ys)):
            for column, (left, right) in enumerate(pairwise(self.xs)):
                if column and not any(low < (top + bottom) / 2 < high for low, high in self._down[left]):
                    origins[row, column] = origins[row, column - 1]
                elif row and not any(a < left + 2 * _SLACK and b > right - 2 * _SLACK for a, b in self._across[row]):
                    above = origins[row - 1, column]
                    origins[row, column] = above if above[1] == column else (row, column)
                else:
                    origins[row, column] = row, column
        return origins


def _replace_with_table(page: PdfPage, grid: _Grid) -> None:
    """Put a Table in place of the words inside a grid, if they make one."""
    if len(grid.xs) < 3 or len(grid.ys) < 3 or len(grid.xs) * len(grid.ys) > _MAX_CELLS:
        return
    lines = [line for line in page.lines if not isinstance(line, Table) and grid.ys[0] < line.middle < grid.ys[-1]]
    origins = grid.origins()
    words: dict[Place, list[Word]] = defaultdict(list)
    for word in (word for line in lines for word in line.words):
        if place := grid.place(word):
            words[origins[place]].append(word)
    cell_count = len(set(origins.values()))
    cells = {place: by_baseline(found, page.number) for place, found in words.items()}
    cells = _split_fused_cells(cells, origins, grid, page.number)
    rows = _without_captions(_rows(cells, origins, page.number))
    if _is_table(rows, cell_count) and not _is_only_a_header(table := Table(rows), page):
        if _has_fused_columns(rows):
            table = whole_table(table, page, is_ruled=True) or table
        if not is_chart(table.rows):
            page.lines = with_table(page.lines, table)


def _has_fused_columns(rows: list[TableRow]) -> bool:
    """Return whether figures stand side by side within one ruled column, so that their text must give the columns."""
    for cells in zip(*(row.cells for row in rows), strict=True):
        lines = [line for cell in cells for line in cell]
        fused = (line for line in lines if len(line.words) > 1 and is_row_of_figures(line))
        if sum(not line.words[-1].text.startswith(("(", "[")) for line in fused) >= max(2, 0.4 * len(lines)):
            return True
    return False


def _split_fused_cells(cells: Cells, origins: dict[Place, Place], grid: _Grid, page: int) -> Cells:
    """Split each cell that spans borders only because rules were left out, and correct `origins` to match."""
    spanned: dict[Place, list[Place]] = defaultdict(list)
    for place, origin in origins.items():
        spanned[origin].append(place)
    baselines = Counter(round(line.baseline) for lines in cells.values() for line in lines)
    words: dict[Place, list[Word]] = defaultdict(list)
    for origin in [origin for origin in cells if len(spanned[origin]) > 1]:
        parts = [segments(line) for line in cells[origin]]
        by_column, by_row = _holds_columns(parts, grid), _holds_rows(parts, grid, baselines)
        if by_column or by_row:
            for row, column in spanned[origin]:
                origins[row, column] = row if by_row else origin[0], column if by_column else origin[1]
            for segment in (segment for line in parts for segment in line):
                words[origins[grid.place(segment.words[0]) or origin]] += segment.words
            del cells[origin]
    return cells | {place: by_baseline(found, page) for place, found in words.items()}


def _holds_columns(lines: list[list[TextLine]], grid: _Grid) -> bool:
    """Return whether the segments of a cell's lines stand in columns of their own, between the borders it spans."""

    def column_of(segment: TextLine) -> int | None:
        first, last = (bisect_right(grid.xs, x) for x in (segment.left + _SLACK, segment.right - _SLACK))
        return first if first >= last else None

    columns = [[column_of(segment) for segment in line] for line in lines]
    crossing = sum(line.count(None) for line in columns)
    return 2 * crossing < sum(map(len, columns)) and any(len(set(line)) > 1 for line in columns)


def _holds_rows(lines: list[list[TextLine]], grid: _Grid, baselines: Counter[int]) -> bool:
    """Return whether a cell's lines each belong to a row beside them, and are not one text that was wrapped."""
    firsts = [line[0] for line in lines]
    rows = {bisect_right(grid.ys, line.middle) for line in firsts}
    level = sum(sum(baselines[round(line.baseline) + off] for off in (-1, 0, 1)) > 1 for line in firsts)
    if len(rows) < 2 or level < 0.8 * len(rows):
        return False
    are_labels = len(rows) > 2 and sum(line.text[0].islower() for line in firsts) < 0.2 * len(firsts)
    return are_labels or all(is_value(line[-1].text) for line in lines)


def _has_stacked_figures(cells: list[list[TextLine]]) -> bool:
    """Return whether a band between two rules has several labels, each with its own figures."""
    stacks = [cell for cell in cells[1:] if len(cell) > 1]
    are_figures = [all(is_value(line.text) and line.text[-1] not in "-–" for line in cell) for cell in stacks]
    are_asides = all(cell[-1].text.startswith(("(", "[")) for cell in stacks)  # An error may stand under its estimate.
    return len(cells[0]) > 1 and 2 * sum(are_figures) > len(stacks) and not are_asides


def _without_captions(rows: list[TableRow]) -> list[TableRow]:
    """Leave out a caption or notes that stand inside the table's frame, so that the header comes first."""

    def is_caption(row: TableRow) -> bool:
        texts = [text for text in row.texts if text]
        return len(texts) == 1 and bool(CAPTION.match(texts[0]) or _NOTES.match(texts[0]))

    others = [at for at, row in enumerate(rows) if not is_caption(row)]
    rows = rows[others[0] : others[-1] + 1] if others else []
    used = sorted({at for row in rows for at, cell in enumerate(row.cells) if cell})
    return [TableRow([row.cells[at] for at in used], row.page) for row in rows]


def _is_only_a_header(table: Table, page: PdfPage) -> bool:
    """Return whether the rules end above the table's figures. Such a table is read as one without a grid."""
    below = [line for line in page.lines if 0 < line.baseline - table.bottom < 4 * table.size and line.overlaps(table)]
    if header_length(table.rows + table.rows[-1:]) < len(table.rows) or any(isinstance(line, Table) for line in below):
        return False
    return any(map(is_row_of_figures, by_baseline([word for line in below for word in line.words], page.number)))


def _rows(cells: Cells, origins: dict[Place, Place], page: int) -> list[TableRow]:
    """Make a row of each band between two rules, or several rows if the band's text has them."""
    columns = sorted({column for _, column in cells})
    bands = sorted({row for row, _ in cells})
    rows: list[TableRow] = []
    for number in bands:
        own = [cells.get((number, column), []) for column in columns]
        heights = sorted(map(len, own))
        # Some tables rule only their columns, their header and their total.
        is_tall = len(own) > 1 and heights[-2] > 2 and len(own[0]) > 2
        if (is_tall and (len(bands) <= 3 or heights[0] == heights[-1])) or (rows and _has_stacked_figures(own)):
            rows += split_rows(own, [], page)
            continue
        for at, column in enumerate(columns):  # A cell that spans rows is repeated, so that each can be quoted alone.
            origin = origins[number, column]
            if origin[1] == column and sum(len(line.text) for line in cells.get(origin, ())) <= MAX_REPEATED_LENGTH:
                own[at] = cells.get(origin, [])
        rows.append(TableRow(own, page))
    return rows


def _is_table(rows: list[TableRow], cell_count: int) -> bool:
    """Return whether a grid's text is a table, and not a diagram of boxes or a frame."""
    filled = [cell for row in rows for cell in row.cells if cell]
    if len(rows) < 2 or len(filled) < 0.2 * cell_count or max(map(len, filled)) > _MAX_LINES_IN_A_CELL:
        return False
    return sum(sum(map(bool, row.cells)) > 1 for row in rows) >= min(2, len(rows) - 1)


def _merged(level: list[Rectangle]) -> list[Rectangle]:
    """Return level rules of no thickness, each as long as all the pieces that it was drawn in."""
    heights: list[tuple[float, list[tuple[float, float]]]] = []
    for rule in sorted(level, key=lambda rule: rule.low + rule.high):
        if not heights or (rule.low + rule.high) / 2 - heights[-1][0] > _SLACK:
            heights.append(((rule.low + rule.high) / 2, []))
        heights[-1][1].append((rule.left, rule.right))
    return [Rectangle(left, y, right, y) for y, spans in heights for left, right in merged_spans(spans, _SLACK)]


def _flipped(box: Rectangle) -> Rectangle:
    return Rectangle(box.low, box.left, box.high, box.right)


def _connected(level: list[Rectangle], upright: list[Rectangle]) -> Iterator[tuple[list[Rectangle], list[Rectangle]]]:
    """Yield the level and the upright rules of each group that hangs together."""
    if max(len(level), len(upright)) > _MAX_RULES:
        return
    groups: list[tuple[set[Rectangle], list[Rectangle]]] = []
    for down in upright:
        met = {
            across
            for across in level
            if down.low - _SLACK <= across.low <= down.high + _SLACK
            and across.left - _SLACK <= down.left <= across.right + _SLACK
        }
        joined = [group for group in groups if group[0] & met]
        groups = [group for group in groups if not group[0] & met]
        if met:
            groups.append((met.union(*(g[0] for g in joined)), [down, *(rule for g in joined for rule in g[1])]))
    yield from ((sorted(across), down) for across, down in groups)


def _borders(ruled: list[float], first: float, last: float) -> list[float]:
    """Return the borders of the rows or columns, with the outer ones, which often have no rule."""
    places = sorted(set(ruled))
    return [first] * (first < places[0] - 2 * _SLACK) + places + [last] * (last > places[-1] + 2 * _SLACK)
