"""The units of several scopes under one numbering, and what each needs beside it to make sense."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from websum.core.document import Document, Passage
from websum.excerpt.rank.page_index import page_index
from websum.excerpt.rank.surroundings import showings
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

    def document(self, number: int) -> Document:
        return self.scopes[self.place(number)].document

    def unit(self, number: int) -> TextUnit:
        place = self.place(number)
        return self.pages[place].units[number - self.offsets[place]]

    def passage(self, number: int, score: float | None = None) -> Passage:
        scope, unit = self.scopes[self.place(number)], self.unit(number)
        return Passage(scope.document, unit.start, unit.end, scope.links, score, scope.citation, scope.section)

    def text(self, number: int) -> str:
        """A unit as a model should read it: under its nearest headings, and without link targets."""
        path = self.document(number).heading_path(self.unit(number).block)
        headings = " > ".join(heading[:_LONGEST_HEADING] for heading in path[-2:])
        return "\n".join(filter(None, (headings, self.body(number))))[:_LONGEST_TEXT]

    def body(self, number: int) -> str:
        unit = self.unit(number)
        return Passage(self.document(number), unit.body, unit.end, "strip").text

    def showings(self, number: int, score: float) -> Iterator[list[Passage]]:
        """Ways to show a unit, from the fullest to the unit alone."""
        place = self.place(number)
        page, own = self.pages[place], self.passage(number, score)
        for spans in showings(own.document, page, number - self.offsets[place]):
            yield [replace(own, start=start, end=end) for start, end in spans]
