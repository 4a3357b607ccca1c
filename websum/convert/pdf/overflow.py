"""This module keeps text that is too long for its cell apart from the text of the next cell.

The long text is given narrower positions, as if it had fitted. Every later step then finds the usual gap between cells.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from websum.convert.pdf.layout import CELL_GAP, Word, split_between

OVERLAP = 0.1  # Words that share more ems of a line were not set as one text.

_MIN_ROWS = 2  # This many other rows must show where the next column begins.
_MIN_ROOM = 1.5  # Text that would have fewer ems of room is a marker, and no cell.

Run = list[Word]  # Words that were drawn one after the other, with no more than spaces between them.


def without_overflow(words: list[Word]) -> list[Word]:
    """Return a page's words in the same order, with each run narrowed that reaches the cell on its right."""
    if not words or words[0].glyphs:  # Right-to-left text is not yet in the order in which it stands.
        return words
    runs = split_between(words, _ends_a_run)
    neighbours = list(_side_by_side(runs))
    rows = Counter((run[0].left, after[0].left) for run, after in neighbours if _gap(run[-1], after[0]) >= CELL_GAP)
    next_columns: dict[float, set[float]] = defaultdict(set)  # The key is the left edge of a column.
    for (left, next_left), count in rows.items():
        if count >= _MIN_ROWS:
            next_columns[left].add(next_left)
    for run, (word, *_) in neighbours:
        is_column = word.left in next_columns.get(run[0].left, ())
        if _gap(run[-1], word) < (CELL_GAP if is_column else -OVERLAP) and not _fills_a_gap(word, run):
            run[:] = _narrowed(run, word)
    for run in runs:
        if run[0].left in next_columns and not run[0].monospaced:
            run[:] = _parted(run, next_columns[run[0].left])
    return [word for run in runs for word in run]


def _gap(before: Word, word: Word) -> float:
    return (word.left - before.right) / word.size


def _ends_a_run(before: Word, word: Word) -> bool:
    return before.baseline != word.baseline or not -OVERLAP < _gap(before, word) < CELL_GAP


def _side_by_side(runs: list[Run]) -> Iterator[tuple[Run, Run]]:
    """Yield each run with the next on its right, whichever was drawn first."""
    ordered = sorted(runs, key=lambda run: (run[0].baseline, run[0].left))
    return ((run, after) for run, after in pairwise(ordered) if run[0].baseline == after[0].baseline)


def _parted(run: Run, columns: set[float]) -> Run:
    """Open a gap in a run where a word, or the last piece of one, begins exactly at one of `columns`."""
    for at, word in enumerate(run):
        if at and word.left in columns:
            return _narrowed(run[:at], word) + run[at:]
        if word.seam and word.seam.left in columns and word.seam.left - run[0].left > 3 * word.size:
            head = word._replace(text=word.text[: word.seam.offset], right=word.seam.left)
            tail = word._replace(text=word.text[word.seam.offset :], left=word.seam.left)
            return [*_narrowed([*run[:at], head], tail), tail, *run[at + 1 :]]
    return run


def _narrowed(run: Run, neighbour: Word) -> Run:
    """Shrink a run's positions until a gap between cells opens before `neighbour`."""
    left, right = run[0].left, max(word.right for word in run)
    room = neighbour.left - left - 1.1 * CELL_GAP * max(run[-1].size, neighbour.size)
    if not _MIN_ROOM * neighbour.size < room < right - left:
        return run
    scale = room / (right - left)
    return [w._replace(left=left + (w.left - left) * scale, right=left + (w.right - left) * scale) for w in run]


def _fills_a_gap(word: Word, run: Run) -> bool:
    """Return whether a word stands between two words of a run, as a symbol that was drawn after its line does."""
    return any(min(_gap(before, word), _gap(word, after)) > -OVERLAP for before, after in pairwise(run))
