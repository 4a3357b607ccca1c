"""The blocks of a text whose sections are Parts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from websum.convert.cutting import add_block
from websum.core.document import Block, Part

MAX_DEPTH = 24  # What lies deeper is cut by size alone.
MAX_PARTS = 100_000  # And so is what comes after so many.

_FILLED = re.compile(r"\S")


def blocks_around(text: str, parts: Sequence[Part], cuts: Iterable[int]) -> list[Block]:
    """A block begins with each Part and at each cut."""
    levels: dict[int, int] = {}
    open_ends: list[int] = []
    for part in parts:
        while open_ends and open_ends[-1] <= part.start:
            open_ends.pop()
        open_ends.append(part.end)
        levels[part.start] = len(open_ends)
    blocks: list[Block] = []
    for start, end in pairwise(sorted({0, *levels, *cuts, len(text)})):
        if filled := _FILLED.search(text, start, end):
            first_line = max(start, text.rfind("\n", start, filled.start()) + 1)
            add_block(blocks, text, "code", first_line, start + len(text[start:end].rstrip()), levels.get(start, 0))
    return blocks


def part_start(text: str, start: int) -> int:
    """`start`, or the end of an indentation so absurd that no block would begin with it."""
    filled = _FILLED.search(text, start)
    return filled.start() if filled and filled.start() - start > 200 else start
