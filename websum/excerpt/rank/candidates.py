"""The units of several scopes under one numbering, and what each needs beside it to make sense."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from websum.core.document import Document, Passage
from websum.excerpt.rank.groups import term_span
from websum.excerpt.rank.page_index import page_index
from websum.excerpt.rank.surroundings import shortenings, showings
from websum.excerpt.rank.units import TextUnit

_LONGEST_HEADING, _LONGEST_TEXT = 100, 900  # Characters. Most models read at most 512 tokens.


class Candidates:
    def __init__(self, scopes: Sequence[Passage]) -> None:
        self.scopes = tuple(scopes)
        self.pages = [page_index(scope) for scope in scopes]
        self.offsets = list(accumulate((len(page.units) for page in self.pages), initial=0))

    def __len__(self) -> int:
        return self.offsets[-1]

    def place(self, number: int) -> int:
        """Which scope a unit is in."""
        return bisect_right(self.offsets, number) - 1

    def locate(self, number: int) -> tuple[int, int]:
        """A unit's scope, and its number there."""
        place = self.place(number)
        return place, number - self.offsets[place]

    def document(self, number: int) -> Document:
        return self.scopes[self.place(number)].document

    def unit(self, number: int) -> TextUnit:
        place, own = self.locate(number)
        return self.pages[place].units[own]

    def numbers(self, place: int, units: range) -> range:
        """The numbers here of some units of one page."""
        return range(self.offsets[place] + units.start, self.offsets[place] + units.stop)

    def passage(self, number: int, score: float | None = None) -> Passage:
        return self.span(range(number, number + 1), score)

    def span(self, units: range, score: float | None = None) -> Passage:
        start, end = self.unit(units.start).start, self.unit(units[-1]).end
        return replace(self.scopes[self.place(units.start)], start=start, end=end, score=score)

    def length(self, number: int) -> int:
        """Characters of a unit's body, at least, once its link targets are gone."""
        return len(self.words(number).decode(errors="replace"))

    def words(self, number: int) -> bytes:
        """A unit's body in lower case, without link targets."""
        place, own = self.locate(number)
        return self.pages[place].bodies.text(own)

    def text(self, number: int) -> str:
        """A unit as a model should read it: under its nearest headings, and without link targets."""
        document, unit = self.document(number), self.unit(number)
        headings = " > ".join(heading[:_LONGEST_HEADING] for heading in document.heading_path(unit.block)[-2:])
        start, _ = term_span(document, unit) or (unit.body, unit.end)
        return "\n".join(filter(None, (headings, Passage(document, start, unit.end, "strip").text)))[:_LONGEST_TEXT]

    def showings(self, number: int, own: Passage, small_group: int) -> Iterator[list[Passage]]:
        """Ways to show a unit, from the fullest to `own`, the unit alone. A `small_group`, in bytes, comes whole."""
        place, number = self.locate(number)
        for spans in showings(own.document, self.pages[place], number, small_group):
            yield [replace(own, start=start, end=end) for start, end in spans]

    def shortenings(self, units: range, score: float) -> Iterator[list[Passage]]:
        """Ways to show every item of a list that is too long: without its examples, and then by their openings."""
        (place, first), whole = self.locate(units.start), self.span(units, score)
        for spans in shortenings(whole.document, self.pages[place], range(first, first + len(units))):
            yield [replace(whole, start=start, end=end) for start, end in spans]
