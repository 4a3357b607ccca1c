"""Tables with ruled cells. The rules say where each word belongs, in whatever order the words were drawn."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise

from websum.convert.pdf.layout import PdfPage, Rectangle, Table, TableRow, TextLine, Word, by_baseline, merged_spans
from websum.convert.pdf.tables import split_rows

_SLACK = 3.0  # Rules this near each other are one, or meet.
_MAX_RULES, _MAX_CELLS = 600, 20_000
_MAX_LINES_IN_A_CELL = 30  # More is a frame around a page's text.
_MAX_REPEATED = 80

Place = tuple[int, int]  # Row and column.


def find_grids(page: PdfPage) -> None:
    """Put a Table in place of the words of each grid, and leave the page only its level rules."""
    turned = [_flipped(rule) for rule in page.rules if rule.right - rule.left < rule.high - rule.low]
    upright = [_flipped(rule) for rule in _merged(turned)]
    page.rules = level = _merged([rule for rule in page.rules if rule.right - rule.left > rule.high - rule.low])
    for across, down in sorted(_connected(level, upright), key=lambda rules: len(rules[0]) * len(rules[1])):
        _take(page, _Grid(across, down))


class _Grid:
    def __init__(self, across: list[Rectangle], down: list[Rectangle]) -> None:
        self.xs = _places([rule.left for rule in down], min(r.left for r in across), max(r.right for r in across))
        self.ys = _places([rule.low for rule in across], min(r.low for r in down), max(r.high for r in down))
        self._across, self._down = defaultdict(list), defaultdict(list)
        for rule in across:
            self._across[bisect_right(self.ys, rule.low + 0.01) - 1].append((rule.left, rule.right))
        for rule in down:
            self._down[bisect_right(self.xs, rule.left + 0.01) - 1].append((rule.low, rule.high))

    def place(self, word: Word) -> Place | None:
        """By its start, as a long word may run over into the next cell."""
        row = bisect_right(self.ys, word.baseline - 0.3 * word.size) - 1
        column = bisect_right(self.xs, min(word.left + 0.5 * word.size, (word.left + word.right) / 2)) - 1
        return (row, column) if 0 <= row < len(self.ys) - 1 and 0 <= column < len(self.xs) - 1 else None

    def origins(self) -> dict[Place, Place]:
        """For each place, the top left place of its cell, which spans every border that has no rule."""
        origins: dict[Place, Place] = {}
        for row, (top, bottom) in enumerate(pairwise(self.ys)):
            for column, (left, right) in enumerate(pairwise(self.xs)):
                if column and not any(low < (top + bottom) / 2 < high for low, high in self._down[column]):
                    origins[row, column] = origins[row, column - 1]
                elif row and not any(a < left + 2 * _SLACK and b > right - 2 * _SLACK for a, b in self._across[row]):
                    above = origins[row - 1, column]
                    origins[row, column] = above if above[1] == column else (row, column)
                else:
                    origins[row, column] = row, column
        return origins


def _take(page: PdfPage, grid: _Grid) -> None:
    if len(grid.xs) < 3 or len(grid.ys) < 3 or len(grid.xs) * len(grid.ys) > _MAX_CELLS:
        return
    origins = grid.origins()
    words: dict[Place, list[Word]] = defaultdict(list)
    others: dict[int, list[Word]] = {}  # By the index of a line that has words in the grid.
    for index, line in enumerate(page.lines):
        if not isinstance(line, Table) and grid.ys[0] < line.middle < grid.ys[-1]:
            places = [grid.place(word) for word in line.words]
            if any(places):
                others[index] = [word for word, place in zip(line.words, places, strict=True) if not place]
            for word, place in zip(line.words, places, strict=True):
                if place:
                    words[origins[place]].append(word)
    cells = {place: by_baseline(found, page.number) for place, found in words.items()}
    rows = _rows(cells, origins, page.number)
    if not _is_table(rows, len(set(origins.values()))):
        return
    lines: list[TextLine] = []
    for index, line in enumerate(page.lines):
        if index == min(others):
            lines.append(Table(rows))
        if index not in others or others[index]:
            lines.append(TextLine(others[index], page.number) if index in others else line)
    page.lines = lines


def _rows(cells: dict[Place, list[TextLine]], origins: dict[Place, Place], page: int) -> list[TableRow]:
    columns = sorted({column for _, column in cells})
    bands = [number for number, _ in groupby(sorted(row for row, _ in cells))]
    rows: list[TableRow] = []
    for number in bands:
        own = [cells.get((number, column), []) for column in columns]
        heights = sorted(map(len, own))
        # Some tables rule only their columns, their header and their total.
        if len(own) > 1 and heights[-2] > 2 and len(own[0]) > 2 and (len(bands) <= 3 or heights[0] == heights[-1]):
            rows += split_rows(own, [], page)
            continue
        for at, column in enumerate(columns):  # A cell that spans rows is repeated, so that each can be quoted alone.
            origin = origins[number, column]
            if origin[1] == column and sum(len(line.text) for line in cells.get(origin, ())) <= _MAX_REPEATED:
                own[at] = cells.get(origin, [])
        rows.append(TableRow(own, page))
    return rows


def _is_table(rows: list[TableRow], cell_count: int) -> bool:
    """Not a chart, a diagram of boxes or a frame."""
    filled = [cell for row in rows for cell in row.cells if cell]
    if len(rows) < 2 or len(filled) < 0.2 * cell_count or max(map(len, filled)) > _MAX_LINES_IN_A_CELL:
        return False
    return sum(sum(map(bool, row.cells)) > 1 for row in rows) >= min(2, len(rows) - 1)


def _merged(level: list[Rectangle]) -> list[Rectangle]:
    """Level rules of no thickness, each as long as the pieces that it was drawn in."""
    heights: list[tuple[float, list[tuple[float, float]]]] = []
    for rule in sorted(level, key=lambda rule: rule.low + rule.high):
        if not heights or (rule.low + rule.high) / 2 - heights[-1][0] > _SLACK:
            heights.append(((rule.low + rule.high) / 2, []))
        heights[-1][1].append((rule.left, rule.right))
    return [Rectangle(left, y, right, y) for y, spans in heights for left, right in merged_spans(spans, _SLACK)]


def _flipped(box: Rectangle) -> Rectangle:
    return Rectangle(box.low, box.left, box.high, box.right)


def _connected(level: list[Rectangle], upright: list[Rectangle]) -> Iterator[tuple[list[Rectangle], list[Rectangle]]]:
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


def _places(ruled: list[float], first: float, last: float) -> list[float]:
    """The borders of the rows or columns. The outer ones often have no rule."""
    places = sorted(set(ruled))
    return [first] * (first < places[0] - 2 * _SLACK) + places + [last] * (last > places[-1] + 2 * _SLACK)
