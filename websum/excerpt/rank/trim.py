"""Cutting a passage down to a number of tokens."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from websum.core.document import Passage
from websum.text.links import inline_links
from websum.text.sentences import sentence_ends

Cost = Callable[[Passage], int]
_LINE_END, _WORD_END = re.compile(r"\n"), re.compile(r"(?<=\S)\s")


def trim(passage: Passage, room: int, cost: Cost) -> Passage | None:
    """The longest start of `passage` that fits, cut at a block, line, sentence, word or, at worst, character.

    Rows lose their table's header if it would leave no room for them.
    """
    kept = _trim(passage, room, cost)
    opening = passage.document.blocks[passage.first - 1] if passage.document.blocks else None
    if not kept and opening and opening.kind == "table" and passage.repeats_header:
        return _trim(replace(passage, repeats_header=False), room, cost)
    return kept


def _trim(passage: Passage, room: int, cost: Cost) -> Passage | None:
    def too_long(end: int) -> bool:
        return cost(replace(passage, end=end)) > room

    if room <= 0:
        return None
    # Doubling finds a bound, so the work follows the room and not the passage, which may be a whole book.
    reach = 4 * room
    while not too_long(bound := min(passage.start + reach, passage.end)):
        if bound == passage.end:
            return passage
        reach *= 2
    for ends in _cuts(passage, bound):
        fitting = bisect_left(ends, True, key=too_long)
        # Token counts do not always grow with the text, but the search has seen the end before this one fit.
        if fitting and passage.document.markdown[passage.start : ends[fitting - 1]].strip():
            return replace(passage, end=ends[fitting - 1])
    return None


def _cuts(passage: Passage, bound: int) -> Iterator[Sequence[int]]:
    """Places to cut before `bound`, from the cleanest kind to the roughest."""
    document, start = passage.document, passage.start
    markdown, reached = document.markdown, replace(passage, end=bound)
    blocks = document.blocks[reached.first - 1 : reached.last]
    # A heading, table header or opening fence says nothing without what follows it.
    yield [block.end for block in blocks if block.kind != "heading" and start < block.end <= bound]
    body = next((block for block in blocks if block.kind != "heading"), None)
    floor = max(start, (body.frame.body_start if body.frame else body.start) if body else start)
    yield [line.start() for line in _LINE_END.finditer(markdown, floor + 1, bound + 1) if line.start() <= bound]
    in_links = {at for link in inline_links(markdown[start:bound]) for at in range(link.start + 1, link.end)}
    yield [end for end in sentence_ends(markdown, floor, bound) if end > floor and end - start not in in_links]
    yield [gap.start() for gap in _WORD_END.finditer(markdown, floor + 1, bound) if gap.start() - start not in in_links]
    yield range(floor + 1, bound)
    yield range(start + 1, min(floor + 1, bound))
