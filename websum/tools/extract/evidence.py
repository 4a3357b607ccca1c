"""The places in a chunk where a value can be looked up: each block, each table row and the page's metadata."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from websum.core.document import Document, Passage
from websum.excerpt.model.widening import PassageFinder, widen
from websum.text.dates import WrittenDate, dates_in
from websum.text.links import inline_links
from websum.text.numbers import ORDINAL, numbers_in
from websum.text.phrases import PlainText
from websum.text.words import guess_language, terms, words

_LEAST_SHARE = 0.7
_MOMENT = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)|$)")


def metadata_text(document: Document) -> str:
    """What the page says of itself outside its text."""
    about = {
        "Title": document.metadata.title,
        "Author": document.metadata.author,
        "Published": document.metadata.published,
    }
    return "\n".join(f"{name}: {value[:200]}" for name, value in about.items() if value)


@dataclass(frozen=True, eq=False)
class ValuePlace:
    markdown: str
    ref: str
    position: int = -1  # The metadata stands before the text.
    block: int = 0
    labels: str = ""  # The heading, table header or short line that says what it is.
    is_row: bool = False

    @cached_property
    def plain(self) -> PlainText:
        return PlainText(self.markdown)

    @cached_property
    def link_targets(self) -> set[str]:
        targets = [link.target for link in inline_links(self.markdown)]
        return {*targets, *(re.sub(r"^(?:mailto|tel):", "", target) for target in targets)}

    @cached_property
    def numbers(self) -> set[float]:
        written = numbers_in(self.plain.text, guess_language(words(self.plain.text)))
        counts = (number for number in written if not (number.is_vague and number.unit == ORDINAL))
        return {int(one) if one == int(one) else float(one) for number in counts for one in number.readings}

    @cached_property
    def dates(self) -> list[WrittenDate]:
        return dates_in(self.plain.text)

    @cached_property
    def terms(self) -> set[str]:
        return set(terms(f"{self.labels} {self.plain.text}"))

    def has_moment(self, value: str) -> bool:
        """Whether it has the day of an ISO date, and its time of day if that is given. Midnight stands for no time."""
        moment = _MOMENT.match(value)
        day = moment and [int(part) for part in moment.groups()[:3]]
        if not (moment and day and all(day) and any(written.includes(*day) for written in self.dates)):
            return False
        hour, minute = int(moment[4] or 0), moment[5] or "00"
        on_the_hour = r"|\s?[ap]\.?m\b" if minute == "00" else ""
        clock = rf"(?<!\d)0?(?:{hour}|{hour % 12 or 12})(?:[:.h]{minute}{on_the_hour})"
        return (hour, minute) == (0, "00") or re.search(clock, self.plain.key) is not None

    def spelling_of(self, value: str, plain: PlainText) -> str | None:
        """The value as this place writes it, if it has it as whole words."""
        if spelling := self.plain.spelling_of(plain):
            return value if value in self.markdown else spelling
        return value if value in self.link_targets else None


class ValuePlaces:
    def __init__(self, document: Document, passages: Sequence[Passage]) -> None:
        self._passages = passages
        self.places = [place for passage in passages for place in _places(passage)]
        self.places.append(ValuePlace(metadata_text(document), document.ref))

    def spellings(self, value: str) -> dict[ValuePlace, str]:
        plain = PlainText(value)
        return {place: found for place in self.places if (found := place.spelling_of(value, plain))}

    def quoted(self, quote: str) -> list[ValuePlace]:
        """The places that a quote comes from, even one with slips."""
        if exact := self.spellings(quote):
            return list(exact)
        spans = self._finder.find(quote)
        return [
            place
            for place in self.places
            if any(span.start < place.position + len(place.markdown) and place.position < span.end for span in spans)
        ]

    def sentences_like(self, value: str) -> Passage | None:
        """The page's own sentences, for a long value that was copied with slips or runs over several blocks."""
        spans = self._finder.find(value)
        if not spans or len(value) < 40:
            return None
        span = replace(spans[0], start=min(span.start for span in spans), end=max(span.end for span in spans))
        if not _LEAST_SHARE <= len(PlainText(span.text).text) / len(value) <= 1 / _LEAST_SHARE:
            return None
        pieces = [piece for piece in widen(span) if piece.end > span.start]
        return replace(span, start=pieces[0].start, end=pieces[-1].end)

    @cached_property
    def _finder(self) -> PassageFinder:
        return PassageFinder(self._passages)


def _places(passage: Passage) -> Iterator[ValuePlace]:
    document = passage.document
    for number in range(passage.first, passage.last + 1):
        block, ref = document.blocks[number - 1], document.span(number, number).ref
        start, end = max(block.start, passage.start), min(block.end, passage.end)
        before = document.block_text(document.blocks[number - 2]) if number > 1 else ""
        labels = " ".join((*document.heading_path(number)[-1:], before if len(before) < 60 else ""))
        if block.kind != "table" or not block.frame:
            yield ValuePlace(document.markdown[start:end], ref, start, number, labels)
            continue
        header = document.markdown[block.frame.start : block.frame.body_start]
        for row in document.markdown[start:end].split("\n"):
            yield ValuePlace(row, ref, start, number, f"{labels} {header}", is_row=start >= block.frame.body_start)
            start += len(row) + 1
