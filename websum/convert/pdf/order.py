"""Reading order. Most programs draw a page in that order, tables included, so only clear departures are repaired."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import groupby, pairwise
from typing import NamedTuple

from websum.convert.pdf.layout import PROSE_EMS, Table, TextLine

_MAX_STACKS = 300  # More is a chart or a map, which has no reading order.


class _Stack(NamedTuple):
    """Lines drawn one after the other, each just below the last."""

    lines: list[TextLine]
    left: float
    right: float


def in_reading_order(lines: list[TextLine]) -> list[TextLine]:
    return _top_down(_by_columns(lines))


def _by_columns(lines: list[TextLine]) -> list[TextLine]:
    """Repair columns that were drawn line by line across the page, or from right to left."""
    prose = [
        (cell[0].left, cell[-1].right, line.baseline, cell[0].text)
        for line in lines
        if not (line.monospaced or isinstance(line, Table))
        for cell in line.cells()
        if cell[-1].right - cell[0].left > PROSE_EMS * line.size
    ]
    gutters = _gutters([(left, right) for left, right, _, _ in prose])
    if not gutters:
        return lines
    placed = [(bisect_left(gutters, x), text) for x, right, _, text in prose if not _crosses(gutters, x, right)]
    visits = [column for column, _ in groupby(column for column, _ in placed)]
    flows = sum(not text[0].isupper() for _, text in placed) > 0.4 * len(placed)  # Cells of a table start afresh.
    is_interleaved = len(visits) > 0.5 * len(placed) and flows
    is_backwards = len(visits) == len(gutters) + 1 and visits != sorted(visits)
    if not (is_interleaved or is_backwards):
        return lines

    pieces = [piece for line in lines for piece in _split_at(gutters, line)]
    spanning = sorted(piece.baseline for piece in pieces if _crosses(gutters, piece.left, piece.right))

    def place(piece: TextLine) -> tuple[int, int, float]:
        column = -1 if _crosses(gutters, piece.left, piece.right) else bisect_left(gutters, piece.left)
        return bisect_right(spanning, piece.baseline), column, piece.baseline

    return sorted(pieces, key=place)


def _gutters(spans: list[tuple[float, float]]) -> list[float]:
    """The middles of the gaps between columns of about equal width."""
    if not spans:
        return []
    widest = 0.55 * (max(right for _, right in spans) - min(left for left, _ in spans))
    edges = sorted(edge for left, right in spans if right - left < widest for edge in ((left, 1), (right, -1)))
    columns: list[tuple[float, float]] = []
    depth, opened = 0, 0.0
    for x, step in edges:
        depth += step
        if (depth, step) == (3, 1):
            opened = x
        elif (depth, step) == (2, -1):
            columns.append((opened, x))
    widths = [right - left for left, right in columns]
    if len(columns) < 2 or min(widths) < 0.7 * max(widths):
        return []
    return [(before[1] + after[0]) / 2 for before, after in pairwise(columns)]


def _crosses(gutters: list[float], left: float, right: float) -> bool:
    return bisect_left(gutters, left) != bisect_left(gutters, right)


def _split_at(gutters: list[float], line: TextLine) -> list[TextLine]:
    cells = line.cells()
    if isinstance(line, Table) or any(_crosses(gutters, cell[0].left, cell[-1].right) for cell in cells):
        return [line]
    columns = defaultdict(list)
    for word in line.words:
        columns[bisect_left(gutters, word.left)].append(word)
    return [TextLine(words, line.page) for words in columns.values()]


def _top_down(lines: list[TextLine]) -> list[TextLine]:
    """Move what was drawn late before whatever stands under it. Browsers draw positioned boxes last."""
    runs: list[list[TextLine]] = []
    for line in lines:
        before = runs[-1][-1] if runs else None
        if before and -line.size < line.baseline - before.baseline < 1.7 * line.size and line.overlaps(before):
            runs[-1].append(line)
        else:
            runs.append([line])
    if len(runs) > _MAX_STACKS:
        return lines
    ordered: list[_Stack] = []
    for run in runs:
        stack = _Stack(run, min(line.left for line in run), max(line.right for line in run))
        under = (index for index, other in enumerate(ordered) if _is_above(stack, other))
        ordered.insert(next(under, len(ordered)), stack)
    return [line for stack in ordered for line in stack.lines]


def _is_above(stack: _Stack, other: _Stack) -> bool:
    shared = min(stack.right, other.right) - max(stack.left, other.left)
    narrower = min(stack.right - stack.left, other.right - other.left)
    return shared > 0.5 * narrower and stack.lines[-1].baseline < other.lines[0].baseline - other.lines[0].size
