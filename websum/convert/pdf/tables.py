"""This module finds tables without a grid by the gaps that run through their lines, and joins them over pages."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from itertools import pairwise, takewhile

from websum.convert.pdf.layout import (
    BULLET,
    LEADERS,
    NUMBERED,
    PROSE_EMS,
    PdfPage,
    Rectangle,
    Span,
    Table,
    TableRow,
    TextLine,
    Word,
    by_baseline,
    columns_met,
    merged_spans,
    split_between,
)
from websum.convert.pdf.numeric_tables import is_row_of_figures, whole_table
from websum.convert.pdf.rows import (
    FIGURE,
    MAX_CELL_WORDS,
    MAX_ROW_GAP,
    SAME_LINE,
    header_length,
    is_chart,
    is_value,
    segments,
    split_rows,
    tidied_columns,
    with_table,
)

_MARKER = re.compile(rf"{BULLET.pattern}|{NUMBERED.pattern}|[A-Z\d]{{1,2}}(?:\.\d{{1,2}})+\.? ")
_EQUATION_NUMBER = re.compile(r"\([A-Z\d]{1,2}(?:\.\d+)?[a-z]?\)")
_INDEX_ENTRY = re.compile(r"[^\W\d].*, \d+$")
_MAX_PASSES = 8  # A page is searched for tables at most this many times.
_TYPED_RULE = re.compile(r"[-=_ ]{20,}")
_RETRIED_LINES = 12  # A longer stretch that is no table is not tried again from each of its lines.


def find_tables(page: PdfPage, is_typewritten: bool = False) -> None:
    """Put a Table in place of each stretch of lines that is one. A stretch may be drawn by rows, cells or columns.

    Monospaced figures are a program's output, and stay code, unless the whole document `is_typewritten`.
    """
    lines = _rows_if_scrambled([_as_table_row(line, is_typewritten) for line in page.lines], page.number)
    page.lines = _columns_as_rows(lines, page.number)
    if is_typewritten:
        typed = [line for line in page.lines if _TYPED_RULE.fullmatch(line.text)]
        page.rules += [Rectangle(line.left, line.middle, line.right, line.middle) for line in typed]
        page.lines = [line for line in page.lines if line not in typed]
    for _ in range(_MAX_PASSES):  # Once a whole table is taken out, the lines that are left may make other tables.
        found, taken = _with_tables(page), set[Word]()
        for part in [line for line in found if isinstance(line, Table) and line not in page.lines]:
            if taken.isdisjoint(part.words) and (table := whole_table(part, page)) and not is_chart(table.rows):
                page.lines = with_table(page.lines, table)
                taken.update(table.words)
        if not taken:
            break
    page.lines = _with_tables(page) if taken else found


def _as_table_row(line: TextLine, is_typewritten: bool) -> TextLine:
    """Take from a row of figures what would hide it: dots that lead to the figures, and a typewriter's type."""
    if isinstance(line, Table) or (line.monospaced and not is_typewritten):
        return line
    if not (line.monospaced or LEADERS.search(line.text)):
        return line
    texts = (LEADERS.sub("", word.text).strip("…") for word in line.words)
    words = [
        word._replace(
            text=text, right=word.left + min(word.right - word.left, 0.6 * word.size * len(text)), monospaced=False
        )
        for word, text in zip(line.words, texts, strict=True)
        if text.strip(".·")
    ]
    ends_in_figures = len(words) > 2 and all(is_value(word.text) and word.text[-1] != "," for word in words[-2:])
    is_row = ends_in_figures and len((row := TextLine(words, line.page)).cells) > 1 and is_row_of_figures(row)
    return row if is_row else line


def _with_tables(page: PdfPage) -> list[TextLine]:
    """Return a page's lines, with a Table for each stretch of them through which the same gaps run."""
    lines = page.lines
    kept: list[TextLine] = []
    index = taken = 0
    while index < len(lines):
        start = _table_start(lines, index, taken)
        end, columns = (index, []) if start is None else _table_extent(lines, start)
        if start is not None and len(columns) > 1 and end > start + 1:
            later_end, more = _table_extent(lines, start + 1) if len(lines[start].cells) > 1 else (end, columns)
            if len(more) > len(columns) and later_end > start + 2 and _is_header(lines[start], lines[start + 1], more):
                end, columns = later_end, more  # A tight header hid a gap.
            elif start > taken and _is_header(lines[start - 1], lines[start], columns):
                start -= 1
            if table := _table(lines[start:end], columns, page):
                inside = set(table.words)
                outside = ([word for word in line.words if word not in inside] for line in lines[start:end])
                rest = [TextLine(words, page.number) for words in outside if words]
                kept += [*lines[taken:start], *sorted([table, *rest], key=lambda line: line.baseline)]
                taken = index = max(end, index + 1)
                continue
        index = end if end > index + _RETRIED_LINES else index + 1
    return kept + lines[taken:]


def join_if_continued(first: Table, second: Table) -> bool:
    """Add the rows of `second` to `first` if a page break parted them, less a header that it repeats."""
    opening = second.rows[0]
    if second.page != first.rows[-1].page + 1:
        return False
    header = zip(first.rows[: header_length(first.rows)], second.rows, strict=False)  # Rows of data may be equal too.
    if repeated := sum(takewhile(bool, (above.texts == row.texts for above, row in header))):
        first.rows += second.rows[repeated:]
        return True
    is_new_header = all(line.bold for cell in opening.cells for line in cell) or (
        not any(map(FIGURE.fullmatch, opening.texts)) and any(map(FIGURE.fullmatch, first.rows[-1].texts))
    )
    shift = second.left - first.left  # Facing pages have different margins.
    places = _columns_above(first, second, 0) or _columns_above(first, second, shift)
    if is_new_header or not places:
        return False
    for row in second.rows:  # A column may be empty all through the second page.
        cells = dict(zip(places, row.cells, strict=True))
        first.rows.append(TableRow([cells.get(at, []) for at in range(len(first.spans))], row.page))
    return True


def _columns_above(first: Table, second: Table, shift: float) -> list[int]:
    """Return the column of `first` that each column of `second` goes on from, or nothing if they do not line up."""
    met = [columns_met(first.spans, left - shift, right - shift) for left, right in second.spans]
    if len(first.spans) == len(second.spans):
        return list(range(len(met))) if all(at in columns for at, columns in enumerate(met)) else []
    places = [columns[0] for columns in met if len(columns) == 1]
    return places if len(set(places)) == len(second.spans) else []


def _rows_if_scrambled(lines: list[TextLine], page: int) -> list[TextLine]:
    """Put cells in rows if they were drawn upwards, or in no order at all."""
    short = [line for line in lines if max(cell[-1].right - cell[0].left for cell in line.cells) < 20 * line.size]
    climbs = sum(b.baseline < a.baseline - a.size and b.left < a.right for a, b in pairwise(lines))
    if climbs < max(3, 0.2 * len(lines)) or len(short) < 0.6 * len(lines) or any(isinstance(x, Table) for x in lines):
        return lines
    return by_baseline([word for line in lines for word in line.words], page)


def _columns_as_rows(lines: list[TextLine], page: int) -> list[TextLine]:
    """Put in order the cells of tables that were drawn column by column, whichever column came first."""
    groups: list[list[list[TextLine]]] = []
    by_height: dict[int, list[TextLine]] = defaultdict(list)  # The lines of the last group.
    for stack in split_between(lines, _ends_a_stack):
        level = [(line, other) for line in stack for height in _heights(line) for other in by_height.get(height, ())]
        if not level or any(line.overlaps(other) for line, other in level):
            groups.append([])
            by_height.clear()
        groups[-1].append(stack)
        for line in stack:
            by_height[round(line.baseline)].append(line)
    return [line for group in groups for line in _in_table_order(group, page)]


def _ends_a_stack(before: TextLine, line: TextLine) -> bool:
    """Return whether `line` begins a new stack, which is lines that were drawn one under the other."""
    return line.baseline <= before.baseline or not (line.overlaps(before) or (_is_cell(before) and _is_cell(line)))


def _in_table_order(stacks: list[list[TextLine]], page: int) -> list[TextLine]:
    """Order stacks that stand side by side: by rows if they are plainly a table, from the left if they may be one."""
    lines = [line for stack in stacks for line in stack]
    if len(stacks) < 2:
        return lines
    top = sorted(stack[0].baseline for stack in stacks)[1] - 1  # Where one stack stands alone, it is other text.
    bottom = sorted(stack[-1].baseline for stack in stacks)[-2] + 1
    above, below = [line for line in lines if line.baseline < top], [line for line in lines if line.baseline > bottom]
    columns = [column for stack in stacks if (column := [line for line in stack if top <= line.baseline <= bottom])]
    short = [column for column in columns if len(column) > 1 and all(map(_is_cell, column))]
    if not short or not _share_baselines(columns):
        return lines
    cells = [line for column in columns for line in column]
    has_figures = any(all(is_value(line.text) for line in column[1:]) for column in short)
    are_two_lists = len(columns) == 2 and any(map(_is_cell, below[:1]))  # One of them goes on alone.
    is_full = len(set(map(len, columns))) == 1 and not are_two_lists
    if all(map(_is_cell, cells)) and (has_figures or is_full):
        return above + by_baseline([word for line in cells for word in line.words], page) + below
    from_the_left = sorted(columns, key=lambda column: column[0].left)
    if from_the_left == columns or len(short) < len(columns) / 2:
        return lines
    return above + [line for column in from_the_left for line in column] + below


def _share_baselines(columns: list[list[TextLine]]) -> bool:
    """Return whether most lines of each column are level with a line of another. The longest may have wrapped cells."""
    counts = Counter(round(line.baseline) for column in columns for line in column)
    return all(
        sum(sum(counts[height] for height in _heights(line)) > 1 for line in column) >= 0.8 * len(column)
        for column in sorted(columns, key=len)[:-1]
    )


def _heights(line: TextLine) -> range:
    """Return the baselines, in whole points, that count as level with a line's."""
    return range(round(line.baseline) - 1, round(line.baseline) + 2)


def _is_cell(line: TextLine) -> bool:
    """Return whether a line is short, and is no line of code, item of a list or entry of an index."""
    if len(line.words) > MAX_CELL_WORDS or line.monospaced or isinstance(line, Table) or len(line.cells) > 1:
        return False
    return not (_MARKER.match(line.text) or _INDEX_ENTRY.search(line.text) or LEADERS.search(line.text))


def _table_start(lines: list[TextLine], index: int, earliest: int) -> int | None:
    """Return where a table would begin, if this line has several cells or the next stands beside it."""
    line = lines[index]
    if isinstance(line, Table) or line.monospaced:
        return None
    if len(_spans(line)) > 1:
        return index
    if index + 1 == len(lines):
        return None
    beside = lines[index + 1]
    start = index + 1
    while start > earliest and lines[start - 1].right < beside.left - 0.5 * beside.size:
        if not beside.baseline - SAME_LINE * beside.size < lines[start - 1].baseline < line.baseline + 1:
            break
        start -= 1
    return start if start <= index else None


def _table_extent(lines: list[TextLine], start: int) -> tuple[int, list[Span]]:
    """Return how far the lines from `start` keep to their columns, and those columns."""
    columns: list[Span] = []
    top = bottom = lines[start].baseline
    em = lines[start].size
    for index in range(start, len(lines)):
        line = lines[index]
        spans = _spans(line)
        # A short cell that stands low in its row is drawn before the tall one beside it.
        beside = (other.baseline for other in lines[index : index + _RETRIED_LINES] if other.left > line.right)
        reached = min([line.baseline, *(baseline for baseline in beside if baseline > bottom)])
        is_near = top - 2 * em < reached < bottom + MAX_ROW_GAP * max(em, line.size)
        if isinstance(line, Table) or not is_near or line.size > 1.15 * em or LEADERS.search(line.text):
            return index, columns
        if any(len(columns_met(columns, *span)) > 1 for span in spans):
            return index, columns
        merged = merged_spans([*columns, *spans], 2)
        if len(merged) < max(len(columns), min(len(spans), 2)):
            return index, columns
        columns, bottom = merged, max(bottom, line.baseline)
    return len(lines), columns


def _spans(line: TextLine) -> list[Span]:
    """Return the span of each cell. Figures at the end of a line make cells even if they stand close."""
    is_long = len(line.words) > 2 and not isinstance(line, Table)
    if is_long and all(is_value(word.text) and not word.monospaced for word in line.words[-2:]):
        return [(segment.left, segment.right) for segment in segments(line)]
    return [(cell[0].left, cell[-1].right) for cell in line.cells]


def _is_header(line: TextLine, first: TextLine, columns: list[Span]) -> bool:
    """Return whether a line stands just above a table, with a cell over each column, however tight."""
    spans = _spans(line)
    if isinstance(line, Table) or not 0 < first.baseline - line.baseline < MAX_ROW_GAP * line.size:
        return False
    return len(spans) == len(columns) and all(at in columns_met(columns, *span) for at, span in enumerate(spans))


def _table(lines: list[TextLine], spans: list[Span], page: PdfPage) -> Table | None:
    """Make a table of lines and the spans of their columns, or return None if they only happen to line up."""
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
    if not any(is_full) or is_chart(rows):
        return None
    first, last = is_full.index(True), len(rows) - is_full[::-1].index(True)  # A title or a caption is left out.
    rows = tidied_columns(rows[first:last])
    if sum(is_full) < 3 and (len(rows) < 2 or len(rows[0].cells) < 3 or not all(all(row.cells) for row in rows)):
        return None
    table = Table(rows)
    if sum(is_full) < 0.7 * len(rows) or _is_running_text(table) or _is_listing_or_formula(table):
        return None
    climb = max((above.baseline - below.baseline for above, below in pairwise(lines)), default=0)
    is_drawn_by_columns = climb > 0.7 * (table.bottom - table.baseline)
    is_ruled = any(table.baseline < rule.low < table.bottom for rule in rules)
    return table if not is_drawn_by_columns or is_ruled or _has_related_columns(table) else None


def _is_running_text(table: Table) -> bool:
    """Return whether it is a list, numbered headings, or columns of prose that break in mid-sentence."""
    markers = [f"{row.texts[0]} " for row in table.rows if row.cells[0]]
    marked = [bool(_MARKER.fullmatch(text)) for text in markers if not text.strip().isdecimal()]
    if len(table.spans) == 2 and 2 * len(marked) >= len(markers) and all(marked):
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
    """Return whether its lines are numbered, or lie over each other as sums and fractions do."""
    firsts = [row.cells[0][0] for row in table.rows if row.cells[0]]
    is_ragged = not all(all(row.cells) for row in table.rows)
    if all(line.text.isdecimal() and (is_ragged or line.size < 0.9 * table.size) for line in firsts):
        return True
    if all(_EQUATION_NUMBER.fullmatch(row.texts[-1]) for row in table.rows if row.cells[-1]):
        return True
    stacks = (pairwise(cell) for row in table.rows for cell in row.cells)
    crowded = sum(b.baseline - a.baseline < SAME_LINE * table.size for stack in stacks for a, b in stack)
    return crowded > 0.3 * len(table.rows)


def _has_related_columns(table: Table) -> bool:
    """Return whether its rows are filled and it has figures or a header, unlike an index in columns."""
    cells = [cell for row in table.rows for cell in row.cells]
    if sum(map(bool, cells)) < 0.85 * len(cells):
        return False
    columns = zip(*(row.texts for row in table.rows[1:]), strict=True)
    has_figures = any(sum(bool(FIGURE.fullmatch(text)) for text in texts) > 0.7 * len(texts) for texts in columns)
    bold = [all(line.bold for cell in row.cells for line in cell) for row in table.rows[:2]]
    is_small = len(table.spans) > 2 and len(table.rows) < 20 and all(len(cell) == 1 for cell in cells)
    return has_figures or bold == [True, False] or (is_small and all(len(c[0].words) <= MAX_CELL_WORDS for c in cells))
