"""Passages within a number of tokens: gathering them without overlaps, and cutting one down to fit."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from websum.core.document import Document, Passage
from websum.excerpt.rank.index import rank_texts
from websum.text.links import inline_links
from websum.text.sentences import sentence_ends, sentence_spans

Cost = Callable[[Passage], int]

_LONGEST_PRICED = 4000  # A run with more characters is priced in pieces, or each addition would count all of it again.
_SHORTEST_START = 60  # A passage's start with fewer bytes says nothing, and is shown only if nothing else can be.
_LABEL_TOKENS = 40  # The most that joining two passages may give back.
_LONGEST_GAP = 200  # Two passages touch if fewer characters than this, all white space, lie between them.


class _Held(NamedTuple):
    """A passage that is in the selection, with its cost in tokens."""

    passage: Passage
    cost: int
    turn: int  # Its first piece went in at this turn.


class Selection:
    """The passages that a reply holds so far. Those that touch or overlap are joined, and paid for once."""

    def __init__(self, room: int, cost: Cost, limit: int | None = None) -> None:
        self.room = room  # This many tokens are left.
        self.spent = 0
        self._cost, self._limit = cost, limit
        self._held: dict[Document, list[_Held]] = {}  # Each page's passages are kept in page order.
        self._count = self._turn = 0

    def add(self, passages: Sequence[Passage], at_most: int | None = None) -> bool:
        """Put in all of these passages of one document, or none if they take more than `at_most` or the room."""
        document, spent = passages[0].document, 0
        held, most = list(self._held.get(document, ())), self.room if at_most is None else min(at_most, self.room)
        for passage in _joined(passages):
            spent += self._insert(held, passage)
            if spent > most + _LABEL_TOKENS:
                return False
        count = self._count + _runs(held) - _runs(self._held.get(document, [])) if self._limit is not None else 0
        if spent > most or count > (self._limit or 0):
            return False
        self._held[document], self._count = held, count
        self.room -= spent
        self.spent += spent
        self._turn += 1
        return True

    def add_start(self, passage: Passage, at_most: int | None = None, focus: Passage | None = None) -> bool:
        """Put in as much of the passage's start as fits, or start at `focus` if that would lose it."""
        room = self.room if at_most is None else min(at_most, self.room)
        cut = trim(passage, room, self._cost)
        if focus and (cut is None or cut.end < focus.end):
            cut = trim(replace(passage, start=focus.start), room, self._cost) or cut
        if cut is None or (self.spent and cut.end < passage.end and len(cut.text.encode()) < _SHORTEST_START):
            return False
        return self.add([cut])

    def fits(self, passage: Passage, room: int) -> bool:
        return self._cost(passage) <= room

    def holds(self, passage: Passage) -> bool:
        held = self._held.get(passage.document, [])
        at = bisect_left(held, passage.end, key=lambda item: item.passage.end)
        return at < len(held) and held[at].passage.start <= passage.start

    def has_source(self, document: Document) -> bool:
        return document in self._held

    def passages(self) -> list[Passage]:
        """What went in first comes first."""
        joined: list[_Held] = []
        spare = self.room
        for held in self._held.values():
            runs: list[list[_Held]] = []
            for item in held:
                if runs and _touch(runs[-1][-1].passage, item.passage):
                    runs[-1].append(item)
                else:
                    runs.append([item])
            for run in runs:
                whole = self._join(run) if len(run) > 1 else run[0]
                extra = whole.cost - sum(item.cost for item in run)
                joined += [whole] if extra <= spare else run
                spare -= extra if extra <= spare else 0
        return [item.passage for item in sorted(joined, key=lambda item: item.turn)][: self._limit]

    def _insert(self, held: list[_Held], passage: Passage) -> int:
        """Change `held` to cover the passage too, and return the tokens that this adds."""
        low = high = bisect_left(held, passage.start + 1, key=lambda item: item.passage.end)
        while high < len(held) and held[high].passage.start < passage.end:
            high += 1
        if high == low + 1 and held[low].passage.start <= passage.start and passage.end <= held[low].passage.end:
            return 0
        if low and _is_short(held[low - 1]) and _touch(held[low - 1].passage, passage):
            low -= 1
        if high < len(held) and _is_short(held[high]) and _touch(passage, held[high].passage):
            high += 1
        replaced = held[low:high]
        held[low:high] = [self._join([*replaced, _Held(passage, 0, self._turn)])]
        return held[low].cost - sum(item.cost for item in replaced)

    def _join(self, items: Sequence[_Held]) -> _Held:
        items = sorted(items, key=lambda item: item.turn)
        passage = _cover([item.passage for item in items])
        return _Held(passage, self._cost(passage), items[0].turn)


def _cover(passages: Sequence[Passage]) -> Passage:
    """One passage over all of these, in the style of the first."""
    if len(passages) == 1:
        return passages[0]
    path = min(passages, key=lambda passage: passage.start).path
    if passages[0].document.syntax:  # In data, a path must hold all that stands under it.
        steps = zip(*(passage.path for passage in passages), strict=False)
        path = tuple(names[0] for names in takewhile(lambda names: len(set(names)) == 1, steps))
    return replace(
        passages[0],
        start=min(passage.start for passage in passages),
        end=max(passage.end for passage in passages),
        links="inline" if any(passage.links == "inline" for passage in passages) else passages[0].links,
        score=max((passage.score for passage in passages if passage.score is not None), default=None),
        path=path,
    )


def _joined(passages: Sequence[Passage]) -> list[Passage]:
    """With neighbours as one, which is then counted once."""
    joined: list[Passage] = []
    for passage in sorted(passages, key=lambda passage: passage.start):
        joined.append(_cover([joined.pop(), passage]) if joined and _touch(joined[-1], passage) else passage)
    return joined


def _is_short(item: _Held) -> bool:
    return item.passage.end - item.passage.start < _LONGEST_PRICED


def _touch(before: Passage, after: Passage) -> bool:
    return after.start - before.end < _LONGEST_GAP and not before.document.markdown[before.end : after.start].strip()


def _runs(held: Sequence[_Held]) -> int:
    return sum(not at or not _touch(held[at - 1].passage, item.passage) for at, item in enumerate(held))


# Cutting

_LINE_END, _WORD_END = re.compile(r"\n"), re.compile(r"(?<=\S)\s")
_LINE = re.compile(r".+")
_PIECE = re.compile(r"[^\s,，]{1,40}[,，]?")
_WINDOW = 8  # Words or values of a line that are scored together.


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
    """Return the longest start of a passage that fits in `room`."""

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


def best_line(passage: Passage, question: str) -> Passage | None:
    """The sentence, table row or line of code of a passage that matches best."""
    markdown = passage.document.markdown
    if frame := passage.document.blocks[passage.last - 1].frame:
        spans = [line.span() for line in _LINE.finditer(markdown, max(frame.body_start, passage.start), passage.end)]
    else:
        offset = passage.start
        spans = [(offset + start, offset + end) for start, end in sentence_spans(markdown[offset : passage.end])]
    return _best(passage, spans, question)


def best_words(passage: Passage, question: str) -> Passage | None:
    """A few words of a line that is itself too long, such as minified JSON."""
    pieces = list(_PIECE.finditer(passage.document.markdown, passage.start, passage.end))
    windows = (pieces[at : at + _WINDOW] for at in range(0, len(pieces), _WINDOW // 2))
    return _best(passage, [(window[0].start(), window[-1].end()) for window in windows], question)


def _best(passage: Passage, spans: list[tuple[int, int]], question: str) -> Passage | None:
    scores = rank_texts((passage.document.markdown[start:end] for start, end in spans), question)
    if not any(scores):
        return None
    start, end = spans[scores.index(max(scores))]
    return replace(passage, start=start, end=end)
