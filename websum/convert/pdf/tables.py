"""Tables without a grid, known by the gaps that run through their lines, and tables that go on over a page break."""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import pairwise

from websum.convert.pdf.layout import (
    BULLET,
    LEADERS,
    NUMBERED,
    PROSE_EMS,
    PdfPage,
    Rectangle,
    Table,
    TableRow,
    TextLine,
    Word,
    by_baseline,
    merged_spans,
)

Span = tuple[float, float]

_FIGURE = re.compile(r"[^\w]*\d[\d\W]*\w{0,3}\W*|0x[\da-f]+", re.IGNORECASE)
_MARKER = re.compile(rf"{BULLET.pattern}|{NUMBERED.pattern}|[A-Z\d]{{1,2}}(?:\.\d{{1,2}})+\.? ")
_EQUATION_NUMBER = re.compile(r"\([A-Z\d]{1,2}(?:\.\d+)?[a-z]?\)")
_WIDEST_ROW_GAP, _SAME_LINE, _WIDEST_LEADING = 3.2, 0.8, 1.6  # In ems, between baselines.
_RETRIED_LINES = 12  # A longer stretch that is no table is not tried again from each of its lines.


def find_tables(page: PdfPage) -> None:
    """Put a Table in place of each stretch of lines that is one. A stretch may be drawn by rows, cells or columns."""
    lines = _unscrambled(page.lines, page.number)
    page.lines = []
    index = taken = 0
    while index < len(lines):
        start = _start_at(lines, index, taken)
        end, columns = (index, []) if start is None else _extent(lines, start)
        if start is not None and len(columns) > 1 and end > start + 1:
            later_end, more = _extent(lines, start + 1) if len(lines[start].cells()) > 1 else (end, columns)
            if len(more) > len(columns) and later_end > start + 2 and _is_header(lines[start], lines[start + 1], more):
                end, columns = later_end, more  # A tight header hid a gap.
            elif start > taken and _is_header(lines[start - 1], lines[start], columns):
                start -= 1
            if table := _table(lines[start:end], columns, page):
                inside = set(table.words)
                outside = ([word for word in line.words if word not in inside] for line in lines[start:end])
                rest = [TextLine(words, page.number) for words in outside if words]
                page.lines += [*lines[taken:start], *sorted([table, *rest], key=lambda line: line.baseline)]
                taken = index = max(end, index + 1)
                continue
        index = end if end > index + _RETRIED_LINES else index + 1
    page.lines += lines[taken:]


def split_rows(columns: list[list[TextLine]], rules: list[Rectangle], page: int) -> list[TableRow]:
    """The lines of each column, gathered into cells. Rules and spacing part the rows, or else what the lines say."""
    levels: list[dict[int, TextLine]] = []
    for line, at in sorted(((line, at) for at, lines in enumerate(columns) for line in lines), key=_downwards):
        if not levels or at in levels[-1] or line.baseline - _baseline(levels[-1]) > 0.3 * line.size:
            levels.append({})
        levels[-1][at] = line
    em = sorted(line.size for lines in columns for line in lines)[sum(map(len, columns)) // 2]
    steps = [below.baseline - above.baseline for lines in columns for above, below in pairwise(lines)]
    leading = min([_WIDEST_LEADING * em, *(step for step in steps if step > _SAME_LINE * em)])
    heights = [_baseline(level) for level in levels]
    apart = [
        below - above > leading + 0.12 * em or any(above < rule.low < below - 0.3 * em for rule in rules)
        for above, below in pairwise(heights)
    ]
    is_padded = sum(apart) > 1 and sum(apart) > 0.15 * len(apart)
    margins = [max((line.right for line in lines), default=0) for lines in columns]
    rows: list[TableRow] = []
    for index, level in enumerate(levels):
        overlaps = index and heights[index] - heights[index - 1] < _SAME_LINE * em
        if not index or apart[index - 1] or not (overlaps or _goes_on(rows[-1], level, margins, is_padded)):
            rows.append(TableRow([[] for _ in columns], page))
        for at, line in level.items():
            rows[-1].cells[at].append(line)
    return rows


def continues(first: Table, second: Table) -> bool:
    """Add the rows of `second` to `first` if a page break parted them, less a header that it repeats."""
    header, opening = first.rows[0], second.rows[0]
    if second.page != first.rows[-1].page + 1 or len(header.cells) != len(opening.cells):
        return False
    repeated = 0
    while (
        repeated < min(len(first.rows), len(second.rows)) and first.rows[repeated].texts == second.rows[repeated].texts
    ):
        repeated += 1
    is_new_header = all(line.bold for cell in opening.cells for line in cell) or (
        not any(map(_FIGURE.fullmatch, opening.texts)) and any(map(_FIGURE.fullmatch, first.rows[-1].texts))
    )
    shift = second.left - first.left  # Facing pages have different margins.
    is_aligned = all(a < d - shift and c - shift < b for (a, b), (c, d) in zip(first.spans, second.spans, strict=True))
    if not repeated and (is_new_header or not is_aligned):
        return False
    first.rows += second.rows[min(repeated, 3) :]
    return True


def _unscrambled(lines: list[TextLine], page: int) -> list[TextLine]:
    """Cells that were drawn upwards, or in no order at all, are put in rows."""
    short = [line for line in lines if max(cell[-1].right - cell[0].left for cell in line.cells()) < 20 * line.size]
    climbs = sum(b.baseline < a.baseline - a.size and b.left < a.right for a, b in pairwise(lines))
    if climbs < max(3, 0.2 * len(lines)) or len(short) < 0.6 * len(lines) or any(isinstance(x, Table) for x in lines):
        return lines
    return by_baseline([word for line in lines for word in line.words], page)


def _start_at(lines: list[TextLine], index: int, earliest: int) -> int | None:
    """Where a table would begin, if this line has several cells or the next stands beside it."""
    line = lines[index]
    if isinstance(line, Table) or line.monospaced:
        return None
    if len(line.cells()) > 1:
        return index
    if index + 1 == len(lines):
        return None
    beside = lines[index + 1]
    start = index + 1
    while start > earliest and lines[start - 1].right < beside.left - 0.5 * beside.size:
        if not beside.baseline - _SAME_LINE * beside.size < lines[start - 1].baseline < line.baseline + 1:
            break
        start -= 1
    return start if start <= index else None


def _extent(lines: list[TextLine], start: int) -> tuple[int, list[Span]]:
    """How far the lines keep to their columns, and the columns."""
    columns: list[Span] = []
    top = bottom = lines[start].baseline
    em = lines[start].size
    for index in range(start, len(lines)):
        line = lines[index]
        spans = _spans(line, columns)
        # A short cell that stands low in its row is drawn before the tall one beside it.
        beside = (other.baseline for other in lines[index : index + _RETRIED_LINES] if other.left > line.right)
        reached = min([line.baseline, *(baseline for baseline in beside if baseline > bottom)])
        is_near = top - 2 * em < reached < bottom + _WIDEST_ROW_GAP * max(em, line.size)
        if isinstance(line, Table) or not is_near or line.size > 1.15 * em or LEADERS.search(line.text):
            return index, columns
        if any(sum(left < b and a < right for a, b in columns) > 1 for left, right in spans):
            return index, columns
        merged = merged_spans([*columns, *spans], 2)
        if len(merged) < max(len(columns), min(len(spans), 2)):
            return index, columns
        columns, bottom = merged, max(bottom, line.baseline)
    return len(lines), columns


def _spans(line: TextLine, columns: list[Span]) -> list[Span]:
    """Of its cells. A narrow gap parts them too, if a column begins just there."""
    spans: list[Span] = []
    for cell in line.cells():
        spans.append((cell[0].left, cell[0].right))
        for word in cell[1:]:
            if len(columns) > 2 and any(abs(word.left - left) < 0.5 for left, _ in columns[1:]):
                spans.append((word.left, word.right))
            spans[-1] = spans[-1][0], word.right
    return spans


def _is_header(line: TextLine, first: TextLine, columns: list[Span]) -> bool:
    """Whether it stands just above a table, with a cell over each column, however tight."""
    spans = _spans(line, columns)
    if isinstance(line, Table) or not 0 < first.baseline - line.baseline < _WIDEST_ROW_GAP * line.size:
        return False
    return len(spans) == len(columns) and all(a < d and c < b for (a, b), (c, d) in zip(spans, columns, strict=True))


def _table(lines: list[TextLine], spans: list[Span], page: PdfPage) -> Table | None:
    borders = [after[0] - 1 for after in spans[1:]]
    words: list[list[Word]] = [[] for _ in spans]
    for line in lines:
        for word in line.words:
            words[bisect_right(borders, (word.left + word.right) / 2)].append(word)
    columns = [by_baseline(found, page.number) for found in words if found]
    width = spans[-1][1] - spans[0][0]
    rules = [r for r in page.rules if min(r.right, spans[-1][1]) - max(r.left, spans[0][0]) > 0.8 * width]
    rows = split_rows(columns, rules, page.number)
    is_full = [sum(map(bool, row.cells)) > 1 for row in rows]
    if not any(is_full):
        return None
    first, last = is_full.index(True), len(rows) - is_full[::-1].index(True)  # Less a title, a caption or what follows.
    rows = rows[first:last]
    used = [at for at in range(len(columns)) if any(row.cells[at] for row in rows)]
    rows = [TableRow([row.cells[at] for at in used], row.page) for row in rows]
    if sum(is_full) < 3 and (len(rows) < 2 or len(used) < 3 or not all(all(row.cells) for row in rows)):
        return None
    table = Table(rows)
    if sum(is_full) < 0.7 * len(rows) or _is_running_text(table) or _is_listing_or_formula(table):
        return None
    climb = max((above.baseline - below.baseline for above, below in pairwise(lines)), default=0)
    is_drawn_by_columns = climb > 0.7 * (table.bottom - table.baseline)
    is_ruled = any(table.baseline < rule.low < table.bottom for rule in rules)
    return table if not is_drawn_by_columns or is_ruled or _has_related_columns(table) else None


def _is_running_text(table: Table) -> bool:
    """A list, numbered headings, or columns of prose, whose lines begin in the middle of sentences."""
    markers = [f"{row.texts[0]} " for row in table.rows if row.cells[0]]
    if len(table.spans) == 2 and all(_MARKER.fullmatch(text) for text in markers):
        return True
    lone = [at for at in range(len(table.spans)) if sum(bool(row.cells[at]) for row in table.rows[1:]) == 1]
    if sum(not table.rows[0].cells[at] for at in lone) > 1:  # The stretched spaces of one justified line.
        return True
    prose = 0
    for at, (left, right) in enumerate(table.spans):
        lines = [line for row in table.rows for line in row.cells[at]]
        is_filled = sum(line.right - line.left > 0.8 * (right - left) for line in lines) > 0.6 * len(lines)
        starts = [row.cells[at][0].text[0] for row in table.rows if row.cells[at]]
        flows = sum(start.isalpha() and not start.isupper() for start in starts) > 0.4 * len(starts)
        prose += right - left > PROSE_EMS * table.size and is_filled and flows
    return prose > 1


def _is_listing_or_formula(table: Table) -> bool:
    """Its lines are numbered, or lie over each other as sums and fractions do."""
    firsts = [row.cells[0][0] for row in table.rows if row.cells[0]]
    is_ragged = not all(all(row.cells) for row in table.rows)
    if all(line.text.isdecimal() and (is_ragged or line.size < 0.9 * table.size) for line in firsts):
        return True
    if all(_EQUATION_NUMBER.fullmatch(row.texts[-1]) for row in table.rows if row.cells[-1]):
        return True
    stacks = (pairwise(cell) for row in table.rows for cell in row.cells)
    crowded = sum(b.baseline - a.baseline < _SAME_LINE * table.size for stack in stacks for a, b in stack)
    return crowded > 0.3 * len(table.rows)


def _has_related_columns(table: Table) -> bool:
    """As an index or a page's columns do not: rows that are filled, and a column of figures or a header."""
    cells = [cell for row in table.rows for cell in row.cells]
    if sum(map(bool, cells)) < 0.85 * len(cells):
        return False
    columns = zip(*(row.texts for row in table.rows[1:]), strict=True)
    has_figures = any(sum(bool(_FIGURE.fullmatch(text)) for text in texts) > 0.7 * len(texts) for texts in columns)
    bold = [all(line.bold for cell in row.cells for line in cell) for row in table.rows[:2]]
    is_small = len(table.spans) > 2 and len(table.rows) < 20 and all(len(cell) == 1 for cell in cells)
    return has_figures or bold == [True, False] or (is_small and all(len(cell[0].words) < 5 for cell in cells))


def _goes_on(row: TableRow, level: dict[int, TextLine], margins: list[float], is_padded: bool) -> bool:
    """Whether lines that follow a row with no more space than a paragraph's are the rest of its cells."""
    stacked = {at: (row.cells[at][-1], line) for at, line in level.items() if row.cells[at]}
    if any(_FIGURE.fullmatch(above.text) and _FIGURE.fullmatch(line.text) for above, line in stacked.values()):
        return False
    are_wrapped = all(
        above.right + (line.words[0].right - line.words[0].left) + 0.3 * line.size > margins[at]
        for at, (above, line) in stacked.items()
    )
    is_sparser = len(level) < sum(map(bool, row.cells))
    if is_padded:
        return 0 not in stacked or (are_wrapped and (is_sparser or any(x.text[0].islower() for x in level.values())))
    return are_wrapped and is_sparser and len(stacked) == len(level) and (0 not in level or level[0].text[0].islower())


def _baseline(level: dict[int, TextLine]) -> float:
    return next(iter(level.values())).baseline


def _downwards(placed: tuple[TextLine, int]) -> float:
    return placed[0].baseline
