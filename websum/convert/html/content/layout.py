"""How a page's units are grouped: by enclosing box, by styling, and by heading."""

from __future__ import annotations

import string
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import accumulate, pairwise
from operator import sub
from typing import NamedTuple, TypeVar

from websum.convert.html.content.units import Box, PageUnits
from websum.convert.html.dom import HEADINGS

LEVELS = 4
_CARD_SIZE = 600  # Bytes of text.
_CARD_UNITS = 10
_LEVEL_OF = {tag: int(tag[1]) for tag in HEADINGS}
_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))

Key = TypeVar("Key", bound=Hashable)


class Declared(NamedTuple):
    """What a page says of itself in its head."""

    title: str = ""
    description: str = ""
    kinds: str = ""  # Its types, by Open Graph and schema.org.


class Totals:
    """Sums over any run of units, in constant time."""

    def __init__(self, values: Iterable[float]) -> None:
        self.before = [0.0, *accumulate(values)]
        self.all = self.before[-1]

    def within(self, box: Box) -> float:
        return self.before[box.end] - self.before[box.start]

    def between(self, start: int, end: int) -> float:
        return self.before[end] - self.before[start]

    def windows(self, width: int) -> Iterable[float]:
        """The sum of the `width` units before each place, going on until none is left in the window."""
        return map(sub, self.before + [self.all] * width, [0.0] * width + self.before)


def first_words(text: str) -> frozenset[str]:
    return frozenset(text[:120].lower().encode().translate(_PUNCTUATION).decode().split())


def numbered(keys: Iterable[Key]) -> tuple[list[Key], list[int]]:
    """The distinct keys, and the place of each key among those."""
    places: dict[Key, int] = {}
    numbers = [places.setdefault(key, len(places)) for key in keys]
    return list(places), numbers


class Layout:
    def __init__(self, page: PageUnits, declared: Declared) -> None:
        self.units, self.boxes, self.body, self.declared = page.units, page.boxes, page.boxes[0], declared
        self.notes = page.notes
        self.sizes = [unit.size for unit in self.units]
        self.size, self.linked = Totals(self.sizes), Totals([unit.linked for unit in self.units])
        # A wrapper adds nothing to what it wraps, so each box's `larger` is the nearest one that holds more.
        self.larger: dict[Box, Box] = {}
        for box in self.boxes:
            parent = box.parent or box
            wraps = box.parent is not None and parent.end - parent.start == box.end - box.start
            self.larger[box] = self.larger[parent] if wraps else parent
        self.groups = [unit.box if unit.box.end - unit.box.start > 1 else self.larger[unit.box] for unit in self.units]
        self.distinct_groups, self.group_numbers = numbered(self.groups)
        self.nests = [self.outwards(group) for group in self.distinct_groups]
        _, self.path_numbers = numbered([unit.box.path for unit in self.units])
        self.twins = Counter([box.path for box in self.boxes])
        self.levels = [_LEVEL_OF.get(unit.box.tag, 0) for unit in self.units]
        starts = [0, *(number for number, level in enumerate(self.levels) if level and number), len(self.units)]
        self.sections = list(pairwise(starts))  # From each heading to the next.
        self.section_numbers = [number for number, (start, end) in enumerate(self.sections) for _ in range(start, end)]
        self.words = [first_words(unit.text) for unit in self.units]
        self.cards = self._find_cards()
        self.in_card = [False] * len(self.units)
        for card in self.cards:
            self.in_card[card.start : card.end] = [True] * (card.end - card.start)

    def outwards(self, group: Box) -> list[Box]:
        boxes = [group]
        while len(boxes) < LEVELS:
            boxes.append(self.larger[boxes[-1]])
        return boxes

    def smallest_holding(self, totals: Totals, share: float) -> Box:
        """`share` is over a half, so the boxes that qualify are nested, and each holds the middle of the total."""
        enough = totals.all * share
        if enough <= 0:
            return self.body
        box = self.units[bisect_left(totals.before, totals.all / 2) - 1].box
        while box.parent and totals.within(box) < enough:
            box = box.parent
        return box

    def common_boxes(self, number: int) -> list[Box]:
        """For each unit, the smallest box that holds both it and unit `number`."""
        common = [self.body] * len(self.units)
        box: Box | None = self.units[number].box
        start = end = number
        while box:
            common[box.start : start] = [box] * (start - box.start)
            common[end : box.end] = [box] * (box.end - end)
            start, end, box = box.start, box.end, box.parent
        return common

    def _find_cards(self) -> list[Box]:
        """Small boxes with a title that is a link to another page, each styled as another is: teasers and products."""
        titles = Totals(
            [
                unit.linked > 0.8 * unit.size and unit.size > (10 if level else 25) and not unit.href.startswith("#")
                for unit, level in zip(self.units, self.levels, strict=True)
            ]
        ).before
        cards: list[Box] = []
        end = 0
        for box in self.boxes:
            if (
                box.start >= end
                and titles[min(box.start + 3, box.end)] > titles[box.start]
                and self.twins[box.path] > 1
            ):
                is_small = box.end - box.start <= _CARD_UNITS and self.size.within(box) <= _CARD_SIZE
                if is_small and box.tag != "p" and (box.end - box.start > 1 or box.images or box.tag == "li"):
                    cards.append(box)
                    end = box.end
        styles = Counter(card.path for card in cards)
        return [card for card in cards if styles[card.path] > 1]
