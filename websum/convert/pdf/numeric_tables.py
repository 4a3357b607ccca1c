"""This module reads tables of figures that have few rules or none, as statistics and accounts do.

Their headers span columns and their rows come in labelled groups, so gaps alone find only a part of such a table.
Here the rows of figures fix the columns. The table then grows up and down from them, and its header is fitted last.
"""

from __future__ import annotations

import re
from itertools import groupby, pairwise

from websum.convert.pdf.layout import (
    CAPTION,
    PdfPage,
    Rectangle,
    Span,
    Table,
    TableRow,
    TextLine,
    Word,
    by_baseline,
    columns_met,
    split_between,
)
from websum.convert.pdf.rows import MAX_ROW_GAP, SAME_LINE, TIGHT_GAP, is_value, segments, split_rows, tidied_columns

_MAX_LABEL_LINES = 3  # At most this many lines without figures stand between two rows.
_MAX_HEADER_LINES = 8
_MAX_HEADER_GAP = 2.6  # A header's baselines are at most this many ems apart.
_YEAR = re.compile(r"(?:19|20)\d\d(?:[-–/]\d{2,4})?(?:\[?\^.*|\*+)?")
_NOTE = re.compile(r"(?:notes?|sources?)\b ?[:.]|\[\^|.{40,}[a-z)]\.$", re.IGNORECASE)

Reach = tuple[int, int]  # The first and the last column that a header stands over.


class _Level:
    """A _Level is all the text at one height of a table, in the segments that may be its cells."""

    def __init__(self, line: TextLine) -> None:
        self.line, self.baseline = line, line.baseline
        self.segments = segments(line)
        values = [segment.text for segment in self.segments[1:] if is_value(segment.text) and not segment.monospaced]
        self.has_figures = bool(values) and 2 * len(values) >= len(self.segments) - 1
        self.is_years = len(values) > 1 and all(map(_YEAR.fullmatch, values))
        self.is_data = self.has_figures and not self.is_years


def is_row_of_figures(line: TextLine) -> bool:
    return _Level(line).is_data


def whole_table(part: Table, page: PdfPage, is_ruled: bool = False) -> Table | None:
    """Return the whole table of figures that `part` belongs to, or None if `part` is another kind of table."""
    own = _first_table([_Level(line) for line in by_baseline(part.words, page.number)])
    data = [level for level in own if level.is_data]
    beyond_labels = sum(level.segments[-1].left > part.spans[0][1] for level in own)  # A wrapped label is no row.
    if len(data) < (2 if is_ruled else max(3, beyond_labels / 2)) or part.words[0].is_mirrored:
        return None
    near = (line for line in page.lines if line.overlaps(part) and not isinstance(line, Table))
    words = dict.fromkeys([*part.words, *(word for line in near for word in line.words)])
    levels = [_Level(line) for line in by_baseline(list(words), page.number)]
    first, last = (min(levels, key=lambda level: abs(level.baseline - y)) for y in (data[0].baseline, own[-1].baseline))
    layout = _TableColumns(data, page.rules, part.size)
    start, end = layout.top(levels, levels.index(first)), levels.index(last)
    header = levels[start : start + layout.header_length(levels[start : end + 1])]
    end = layout.bottom(levels, end, {level.segments[0].text for level in header})
    return layout.table(levels[start:end])


def _first_table(levels: list[_Level]) -> list[_Level]:
    """Cut the levels off where a title or a wide gap, and then a new header, begin a second table."""
    rows = [at for at, level in enumerate(levels) if level.is_data]
    for above, below in pairwise(rows):
        header, before = levels[below - 1], levels[below - 2]
        is_set_off = len(before.segments) == 1 or header.baseline - before.baseline > 2 * header.line.size
        if below - above > 1 and is_set_off and len(header.segments) >= max(2, len(levels[below].segments) - 1):
            return levels[: above + 1]
    return levels


class _TableColumns:
    """A _TableColumns holds the columns of one table, and judges the text around the table against them."""

    def __init__(self, data: list[_Level], rules: list[Rectangle], em: float) -> None:
        self.columns, self.em = _find_columns([level.segments for level in data]), em
        left, right = self.columns[0][0], self.columns[-1][1]
        self.rules = [rule for rule in rules if rule.left < right and rule.right > left]
        self.wide_rules = [rule for rule in self.rules if rule.left < left + 3 * em and rule.right > right - 3 * em]

    def top(self, levels: list[_Level], start: int) -> int:
        """Return the index of the table's first level, going up from its row at `start`."""
        header_lines = 0
        for index in range(start - 1, -1, -1):
            level, below = levels[index], levels[index + 1]
            gap = (below.baseline - level.baseline) / self.em
            if gap > (_MAX_HEADER_GAP if header_lines else MAX_ROW_GAP) or self._is_outside(level):
                break
            is_single = len(self._parts(level)) == 1
            if header_lines:
                is_ruled_off = self._is_ruled(level.baseline, below.baseline)
                is_under_a_rule = self._is_ruled(level.baseline - 2.5 * self.em, level.baseline)
                is_title = not is_under_a_rule and (is_ruled_off or (is_single and gap > 1.7))
                if is_title or level.is_data or self._runs_out_of_the_labels(level) or header_lines > _MAX_HEADER_LINES:
                    break
                header_lines += 1
                start = index if is_under_a_rule or not self._is_label(level) else start
            elif not is_single and (level.is_data or not self._runs_out_of_the_labels(level)):
                start, header_lines = index, int(not level.is_data)
            elif not is_single or start - index > _MAX_LABEL_LINES:
                break
            elif not self._is_label(level) and gap < 2 and not self._is_title(level, below):
                start = index  # The level is a heading over the figures, or a label that is centred on them.
        return start

    def bottom(self, levels: list[_Level], end: int, headings: set[str]) -> int:
        """Return the index after the table's last level. A row that begins with one of `headings` opens another."""
        for index in range(end + 1, len(levels)):
            level, is_next = levels[index], index == end + 1
            gap = (level.baseline - levels[index - 1].baseline) / self.em
            if gap > MAX_ROW_GAP or self._is_outside(level) or index - end > _MAX_LABEL_LINES + 1:
                break
            if level.is_data and self._fits(level) and (is_next or level.segments[0].text not in headings):
                end = index
            elif len(level.segments) > 1:
                break
            elif is_next and gap < 1.4 and level.line.text[0].islower() and not self._runs_out_of_the_labels(level):
                end = index  # The level is the rest of the last row's label.
        return end + 1

    def table(self, levels: list[_Level]) -> Table | None:
        """Put the levels of the whole table into rows and columns."""
        count = self.header_length(levels)
        header, body = levels[:count], levels[count:]
        self.columns = _find_columns([level.segments for level in body if len(level.segments) > 1])
        if len(self.columns) < 2:
            return None
        full = (level for level in header if len(level.segments) >= len(self.columns))
        if sum(any(is_value(cell.text) for cell in level.segments[1:]) for level in full) > 2:
            return None  # These are rows with more text than figures, and no header.
        if header:  # A heading may stand beside its figures, or over an empty column.
            fullest = max(reversed(header), key=lambda level: len(level.segments))
            headings = (cell for cell in fullest.segments if cell.left == fullest.line.left or not cell.text.islower())
            unmet = [(cell.left, cell.right) for cell in headings if not self._covered(cell)]
            self.columns = sorted(self.columns + unmet)
        columns: list[list[Word]] = [[] for _ in self.columns]
        for level in body:
            is_centred_label = len(level.segments) == 1 and len(self._covered(level.line)) > 1
            for segment in level.segments:
                is_parted = is_value(segment.words[-1].text) and not is_centred_label
                for piece in self._pieces(segment) if is_parted else [segment]:
                    columns[0 if is_centred_label else self._home(piece)[0]] += piece.words
        page = levels[0].line.page
        header_rows = self._header_rows(header, page)
        rows = split_rows([by_baseline(words, page) for words in columns], self.wide_rules, page)
        return Table(tidied_columns(header_rows + rows, max(len(header_rows), 1)))

    def header_length(self, levels: list[_Level]) -> int:
        """Return how many levels the header has."""
        labels = [level.baseline for level in levels if self._is_in_the_labels(level.segments[0])]
        data = [at for at, level in enumerate(levels) if level.is_data]
        labelled = (at for at in data if any(abs(levels[at].baseline - y) < SAME_LINE * self.em for y in labels))
        count = next(labelled, data[0] if data else 0)
        ruled = [at for at in range(1, len(levels)) if self._is_ruled(levels[at - 1].baseline, levels[at].baseline)]
        if ruled[:1] == [count + 1] and count + 2 not in ruled and count + 3 < len(levels):
            return count + 1  # The headings are figures themselves, and a rule sets them off.
        while count > 1 and count not in ruled and len(self._parts(levels[count - 1])) == 1:
            if not (self._is_label(levels[count - 1]) or any(at < count for at in ruled)):
                break
            count -= 1  # This is the label of the first group of rows.
        return count

    def _header_rows(self, header: list[_Level], page: int) -> list[TableRow]:
        """Give each tier of the header a row. A heading over several columns stands in the first of them."""
        rows: list[TableRow] = []
        depths = [0] * len(self.columns)
        lowest: dict[int, tuple[Reach, list[TextLine]]] = {}  # For each column, the last cell over it so far.
        for level in header:
            is_last = level is header[-1]
            pieces = [piece for part in self._parts(level) for piece in self._headings(part, level, is_last)]
            for piece, (first, last) in zip(pieces, self._reaches(pieces, is_last), strict=True):
                reach, cell = lowest.get(first, (None, []))
                if reach != (first, last) and not (reach and not is_last and self._goes_on(cell, reach, piece, pieces)):
                    depth = max(depths[first : last + 1])
                    rows += [TableRow([[] for _ in self.columns], page)] * (depth == len(rows))
                    cell = rows[depth].cells[first]
                    for column in range(first, last + 1):
                        depths[column], lowest[column] = depth + 1, ((first, last), cell)
                cell.append(piece)
        return rows

    def _parts(self, level: _Level) -> list[TextLine]:
        """Return a header's segments, parted again at the narrower gaps that headings in other columns leave."""

        def are_apart(before: Word, word: Word) -> bool:
            is_wide = word.left - before.right > TIGHT_GAP * self.em and not word.monospaced
            return is_wide and self._nearest(before) != self._nearest(word)

        groups = (words for segment in level.segments for words in split_between(segment.words, are_apart))
        return [TextLine(words, level.line.page) for words in groups]

    def _goes_on(self, cell: list[TextLine], reach: Reach, piece: TextLine, pieces: list[TextLine]) -> bool:
        """Return whether `piece` is the next line of the heading above it: alone under it, with no rule between."""
        between = (rule for rule in self.rules if cell[-1].baseline < rule.low < piece.middle)
        is_alone = sum(reach[0] <= self._nearest(other) <= reach[1] for other in pieces) == 1
        return is_alone and reach[0] < reach[1] and not any(r.left < _middle(piece) < r.right for r in between)

    def _headings(self, segment: TextLine, level: _Level, is_last: bool) -> list[TextLine]:
        """Part headings that stand as close as words do. A phrase, or a heading with its own rule, stays whole."""
        pieces, rule = self._pieces(segment), self._rule_under(segment)
        is_phrase = any(piece.text[0].islower() for piece in pieces[1:])
        sharing = [other for other in level.segments if rule and rule.left < other.right and other.left < rule.right]
        return pieces if is_last or not (is_phrase or len(sharing) == 1) else [segment]

    def _reaches(self, pieces: list[TextLine], is_last: bool) -> list[Reach]:
        """Return the columns that each heading of one level stands over."""
        reaches = [self._home(piece) for piece in pieces]
        if is_last:
            return reaches
        centred = [self._centred_reach(piece, pieces, reach) for piece, reach in zip(pieces, reaches, strict=True)]
        widths = [last - first + 1 for first, last in centred if first]
        are_groups = len(widths) > 1 and min(widths) > 1 and sum(widths) == len(self.columns) - 1
        for index, piece in enumerate(pieces):
            rule = self._rule_under(piece)
            under = [at for at, span in enumerate(self.columns) if rule and rule.left < sum(span) / 2 < rule.right]
            if rule and under and sum(rule.left < _middle(other) < rule.right for other in pieces) == 1:
                reaches[index] = under[0], under[-1]
            elif under or are_groups or len(self._covered(piece)) != 1:
                reaches[index] = centred[index]
        return reaches

    def _centred_reach(self, piece: TextLine, pieces: list[TextLine], least: Reach) -> Reach:
        """Return the widest run of columns on which a heading is centred, and which no other heading is nearer to."""
        rivals = [other for other in pieces if other is piece or not self._is_in_the_labels(other)]
        free = [
            at
            for at, span in enumerate(self.columns)
            if at and min(rivals, key=lambda other: abs(_middle(other) - sum(span) / 2)) is piece
        ]
        fitting = (
            (first, last)
            for first in free
            for last in free
            if first <= least[0] and last >= least[1]
            if abs((self.columns[first][0] + self.columns[last][1]) / 2 - _middle(piece)) < 1.5 * self.em
        )
        return max(fitting, key=lambda reach: reach[1] - reach[0], default=least)

    def _pieces(self, segment: TextLine) -> list[TextLine]:
        """Part a segment that lies over several columns, so that each word goes to its nearest."""
        if len(self._covered(segment)) < 2:
            return [segment]
        return [TextLine(list(words), segment.page) for _, words in groupby(segment.words, self._nearest)]

    def _covered(self, text: TextLine) -> list[int]:
        return columns_met(self.columns, text.left, text.right)

    def _home(self, text: TextLine) -> Reach:
        """Return the columns that a text lies over, or the nearest if it lies in a gap."""
        columns = self._covered(text) or [self._nearest(text)]
        return columns[0], columns[-1]

    def _nearest(self, text: TextLine | Word) -> int:
        distances = [max(left - _middle(text), _middle(text) - right) for left, right in self.columns]
        return distances.index(min(distances))

    def _fits(self, level: _Level) -> bool:
        """Return whether most of a level's figures each stand in one of the columns."""
        cells = level.segments[1:]
        fitting = [cell for cell in cells if len(self._covered(cell)) == 1 and not self._is_in_the_labels(cell)]
        return 2 * len(fitting) >= len(cells)

    def _is_in_the_labels(self, segment: TextLine) -> bool:
        return segment.left < self.columns[0][1]

    def _is_label(self, level: _Level) -> bool:
        return len(level.segments) == 1 and self._is_in_the_labels(level.line)

    def _runs_out_of_the_labels(self, level: _Level) -> bool:
        """Return whether text begins over the labels and runs on past the next column, as a title or prose does."""
        limit = self.columns[min(1, len(self.columns) - 1)][1] + self.em
        return any(self._is_in_the_labels(segment) and segment.right > limit for segment in self._parts(level))

    def _is_title(self, level: _Level, below: _Level) -> bool:
        """Return whether a rule parts a line from the table. In a table of two columns, that line is the header."""
        return len(self.columns) > 2 and self._is_ruled(level.baseline, below.baseline)

    def _is_outside(self, level: _Level) -> bool:
        text = level.line.text
        is_note = not level.has_figures and len(level.segments) < 3 and _NOTE.match(text)
        return bool(level.line.size > 1.25 * self.em or CAPTION.match(text) or is_note)

    def _is_ruled(self, above: float, below: float) -> bool:
        return any(above < rule.low < below for rule in self.wide_rules)

    def _rule_under(self, heading: TextLine) -> Rectangle | None:
        """Return the short rule that gathers columns under a heading, if there is one."""
        under = (rule for rule in self.rules if 0 < rule.low - heading.baseline < 1.1 * self.em)
        return next((r for r in under if r.left < _middle(heading) < r.right and r not in self.wide_rules), None)


def _find_columns(rows: list[list[TextLine]]) -> list[Span]:
    """Find the columns of some rows of segments. The fullest rows decide, and text across a gap does not close it."""
    columns: list[Span] = []
    for segment in (segment for row in sorted(rows, key=len, reverse=True) for segment in row):
        met = columns_met(columns, segment.left, segment.right)
        if not met:
            columns.append((segment.left, segment.right))
        elif len(met) == 1:
            left, right = columns[met[0]]
            columns[met[0]] = min(left, segment.left), max(right, segment.right)
    return sorted(columns)


def _middle(text: TextLine | Word) -> float:
    return (text.left + text.right) / 2
