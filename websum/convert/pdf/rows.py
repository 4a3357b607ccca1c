"""This module holds what ruled and unruled tables share: telling values apart, and gathering lines into rows."""

from __future__ import annotations

import re
from itertools import pairwise

from websum.convert.pdf.layout import CELL_GAP, Rectangle, Table, TableRow, TextLine, Word, by_baseline

FIGURE = re.compile(r"[^\w]*\d[\d\W]*\w{0,3}\W*|0x[\da-f]+", re.IGNORECASE)
SAME_LINE = 0.8  # Baselines that are fewer ems apart belong to one row.
MAX_ROW_GAP = 3.2  # The baselines of two rows of one table are at most this many ems apart.
MAX_CELL_WORDS = 4  # Longer lines that stand side by side may be columns of prose.
TIGHT_GAP = 0.55  # A gap of this many ems is wider than a space, and parts the cells of a tightly set table.

_NO_FIGURE = re.compile(r"[-–—−†‡*#.…:]{1,3}|n[./]?a\.?|\([A-Z]{1,2}\)", re.IGNORECASE)  # It holds a figure's place.
_CURRENCY_SIGNS = frozenset("$€£¥")
_FIGURE_GAP = 0.4  # Two figures that are more ems apart are two values.
_WIDEST_LEADING = 1.6  # The baselines of one cell are at most this many ems apart.
_MAX_HEADER_ROWS = 4
_MIN_AXIS_MARKS = 4  # Fewer figures in equal steps are no axis of a chart.


def is_value(text: str) -> bool:
    """Return whether a text is a figure, or a sign that stands for a missing one."""
    return bool(FIGURE.fullmatch(text) or _NO_FIGURE.fullmatch(text))


def segments(line: TextLine) -> list[TextLine]:
    """Split a line wherever a cell may end. A currency sign stays with its figure, however far from it it stands."""
    groups: list[list[Word]] = [[line.words[0]]]
    for before, word in pairwise(line.words):
        gap = (word.left - before.right) / line.size
        are_values = (
            gap > _FIGURE_GAP and is_value(before.text) and (is_value(word.text) or word.text in _CURRENCY_SIGNS)
        )
        is_prefixed = groups[-1] == [before] and before.text in _CURRENCY_SIGNS and is_value(word.text)
        is_after_label = gap > TIGHT_GAP and not word.monospaced and bool(FIGURE.fullmatch(word.text))
        if (gap > CELL_GAP or are_values or is_after_label) and not is_prefixed:
            groups.append([])
        groups[-1].append(word)
    return [line] if len(groups) == 1 else [TextLine(words, line.page) for words in groups]


def split_rows(columns: list[list[TextLine]], rules: list[Rectangle], page: int) -> list[TableRow]:
    """Gather the lines of each column into cells. Rules and spacing part the rows, or else what the lines say."""
    levels: list[dict[int, TextLine]] = []
    placed = [(line, at) for at, lines in enumerate(columns) for line in lines]
    for line, at in sorted(placed, key=lambda pair: pair[0].baseline):
        if not levels or at in levels[-1] or line.baseline - _baseline(levels[-1]) > 0.3 * line.size:
            levels.append({})
        levels[-1][at] = line
    em = sorted(line.size for lines in columns for line in lines)[sum(map(len, columns)) // 2]
    steps = [below.baseline - above.baseline for lines in columns for above, below in pairwise(lines)]
    leading = min([_WIDEST_LEADING * em, *(step for step in steps if step > SAME_LINE * em)])
    heights = [_baseline(level) for level in levels]
    apart = [
        below - above > leading + 0.12 * em or any(above < rule.low < below - 0.3 * em for rule in rules)
        for above, below in pairwise(heights)
    ]
    is_padded = sum(apart) > 1 and sum(apart) > 0.15 * len(apart)
    margins = [max((line.right for line in lines), default=0) for lines in columns]
    rows: list[TableRow] = []
    for index, level in enumerate(levels):
        overlaps = index and heights[index] - heights[index - 1] < SAME_LINE * em
        if not index or apart[index - 1] or not (overlaps or _goes_on(rows[-1], level, margins, is_padded)):
            rows.append(TableRow([[] for _ in columns], page))
        for at, line in level.items():
            rows[-1].cells[at].append(line)
    return rows


def _goes_on(row: TableRow, level: dict[int, TextLine], margins: list[float], is_padded: bool) -> bool:
    """Return whether lines that follow a row as closely as a paragraph's are the rest of its cells."""
    stacked = {at: (row.cells[at][-1], line) for at, line in level.items() if row.cells[at]}
    if any(FIGURE.fullmatch(above.text) and FIGURE.fullmatch(line.text) for above, line in stacked.values()):
        return False
    are_wrapped = all(
        above.right + (line.words[0].right - line.words[0].left) + 0.3 * line.size > margins[at]
        for at, (above, line) in stacked.items()
    )
    if not any(row.cells[1:]) and 0 in stacked and level[0].text[0].islower():
        label = row.cells[0][-1]  # A long label has its figures beside its last line.
        return are_wrapped and len(label.words) > 1 and label.bold == level[0].bold
    is_sparser = len(level) < sum(map(bool, row.cells))
    if is_padded:
        return 0 not in stacked or (are_wrapped and (is_sparser or any(x.text[0].islower() for x in level.values())))
    return are_wrapped and is_sparser and len(stacked) == len(level) and (0 not in level or level[0].text[0].islower())


def _baseline(level: dict[int, TextLine]) -> float:
    return next(iter(level.values())).baseline


def tidied_columns(rows: list[TableRow], header_rows: int = 1) -> list[TableRow]:
    """Drop empty columns, and put a heading over the values that stand beside it, as when it alone is left-aligned."""
    columns: list[list[list[TextLine]]] = []
    for column in (list(cells) for cells in zip(*(row.cells for row in rows), strict=True) if any(cells)):
        before = columns[-1] if len(columns) > 1 else []
        is_headed_once = any(before[:header_rows]) != any(column[:header_rows])
        if before and is_headed_once and not any(a and b for a, b in zip(before, column, strict=True)):
            columns[-1] = [a or b for a, b in zip(before, column, strict=True)]
        else:
            columns.append(column)
    return [TableRow(list(cells), row.page) for row, cells in zip(rows, zip(*columns, strict=True), strict=True)]


def header_length(rows: list[TableRow]) -> int:
    """Return how many rows the header has. It goes on under each heading that spans columns."""
    count = 1
    while count < min(_MAX_HEADER_ROWS, len(rows) - 1) and not all(rows[count - 1].cells[1:]):
        if rows[count].cells[0] not in ([], rows[0].cells[0]):
            break
        count += 1
    return count


def is_chart(rows: list[TableRow]) -> bool:
    """Return whether these cells are a chart's labels: they lie scattered by an axis, or have no words at all."""
    columns = [[text for text in texts if text] for texts in zip(*(row.texts for row in rows), strict=True)]
    is_sparse = len({id(cell[0]) for row in rows for cell in row.cells if cell}) < 0.6 * len(rows) * len(columns)
    has_words = any(not is_value(text) for texts in columns for text in texts)
    axes = _is_axis(columns[0]) + _is_axis(columns[-1])
    words = [word for row in rows[1:][-3:] for cell in row.cells for line in cell for word in line.words]
    lowest = ([word.text for word in line.words] for line in by_baseline(words, 0))
    if any(texts[0] in ("0", "0%") and len(texts) > _MIN_AXIS_MARKS and _is_axis(texts[::-1]) for texts in lowest):
        return is_sparse or not all(len(cell) == 1 == len(cell[0].words) for cell in rows[-1].cells)
    return (is_sparse and (axes > 0 or not has_words)) or (axes == 2 and not has_words)


def _is_axis(texts: list[str]) -> bool:
    """Return whether figures fall in equal steps, as the marks on an axis do from its far end."""
    marks = [re.sub(r"[^\d.-]", "", text.replace("−", "-")) for text in texts if FIGURE.fullmatch(text)]
    values = [float(mark) for mark in marks if re.fullmatch(r"-?\d+(?:\.\d+)?", mark)]
    steps = {round(above - below, 6) for above, below in pairwise(values)}
    is_years = all(1900 < value < 2100 for value in values)
    return len(values) >= _MIN_AXIS_MARKS and len(steps) == 1 and min(steps) > 0 and not is_years


def with_table(lines: list[TextLine], table: Table) -> list[TextLine]:
    """Put a table in the place of the first line that gave it words, and leave each line the words that it kept."""
    taken, kept, is_placed = set(table.words), [], False
    for line in lines:
        if isinstance(line, Table) or taken.isdisjoint(line.words):
            kept.append(line)
            continue
        rest = [word for word in line.words if word not in taken]
        kept += [table] * (not is_placed) + ([TextLine(rest, line.page)] if rest else [])
        is_placed = True
    return kept
