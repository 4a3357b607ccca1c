"""Keeping only what the page bears out of a model's JSON, and finding the block that supports each value."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from websum.core.document import Document, Passage
from websum.excerpt.entries import entry_around
from websum.excerpt.model.quotes import PassageFinder
from websum.runtime.deadline import checkpoint
from websum.text.dates import WrittenDate, dates_in
from websum.text.links import inline_links, strip_links
from websum.text.numbers import ORDINAL, numbers_in
from websum.text.phrases import PlainText
from websum.text.words import guess_language, terms, words
from websum.tools.extract.facts import Fact, PageMap, Tree, facts
from websum.tools.extract.schema import MOST_DEPTH, Shape

_ANY = Shape("any", in_list=True)
_NEAR_BLOCKS = 4  # A thing's values stand within so many blocks of its name.
_COMMON_BELOW = 100  # A whole number this small is on most pages, so being there proves nothing.
_LEAST_LOOSE_CHARACTERS = 40  # A shorter string must be on the page as it is.
_LEAST_LOOSE_SHARE = 0.7  # A string with slips must be about as long as the text that it stands for.
_LABEL_CHARACTERS = 60  # A shorter block may be the label of the next.
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_MOMENT = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(:\d\d)?(?:\.\d+)? ?(?:Z|UTC|[+-]\d\d:?\d\d)?)?")


def metadata_text(document: Document) -> str:
    """Return what the page says of itself outside its text."""
    own = document.metadata
    about = {"Title": own.title, "Author": own.author, "Published": own.published}
    return "\n".join(f"{name}: {value[:200]}" for name, value in about.items() if value)


@dataclass(frozen=True, eq=False)
class ValuePlace:
    """A place where a value can be looked up: a block, a table row, or the page's metadata."""

    markdown: str
    ref: str
    position: int = -1  # The metadata stands before the text.
    block: int = 0
    labels: str = ""  # A heading, table header or short line says what the place is.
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
        """Tell whether the place has an ISO date's day, and its time of day unless that is midnight."""
        moment = _MOMENT.fullmatch(value)
        day = moment and [int(part) for part in moment.groups()[:3]]
        if not (moment and day and all(day) and any(written.includes(*day) for written in self.dates)):
            return False
        hour, minute = int(moment[4] or 0), moment[5] or "00"
        minute += (moment[6] or "").removesuffix(":00")  # A page may leave out seconds that are 0.
        own_half, other_half = (rf"\s?{letter}\.?m\b" for letter in ("ap" if hour < 12 else "pa"))
        on_the_hour = f"|{own_half}" if minute == "00" else ""  # As in "5 pm".
        clock = rf"(?<!\d)0?(?:{hour}|{hour % 12 or 12})(?:[:.h]{minute}(?!(?::\d\d)?{other_half}){on_the_hour})"
        return (hour, minute) == (0, "00") or re.search(clock, self.plain.key) is not None

    def spelling_of(self, value: str, plain: PlainText) -> str | None:
        """Return the value as this place writes it, if it has it as whole words."""
        if spelling := self.plain.spelling_of(plain):
            return value if value in self.markdown else spelling
        return value if value in self.link_targets else None


class ValuePlaces:
    """All the places of one chunk."""

    def __init__(self, document: Document, passages: Sequence[Passage]) -> None:
        self._passages = passages
        self.places = [place for passage in passages for place in _places(passage)]
        self.places.append(ValuePlace(metadata_text(document), document.ref))

    def spellings(self, value: str) -> dict[ValuePlace, str]:
        plain = PlainText(value)
        return {place: found for place in self.places if (found := place.spelling_of(value, plain))}

    def quoted(self, quote: str) -> list[ValuePlace]:
        """Return the places that a quote comes from, even one with slips."""
        if exact := self.spellings(quote):
            return list(exact)
        spans = self._finder.find(quote)
        return [
            place
            for place in self.places
            if any(span.start < place.position + len(place.markdown) and place.position < span.end for span in spans)
        ]

    def sentences_like(self, value: str) -> Passage | None:
        """Return the page's sentences for a long value that was copied with slips or runs over several blocks."""
        spans = self._finder.find(value)
        if not spans or len(value) < _LEAST_LOOSE_CHARACTERS:
            return None
        span = replace(spans[0], start=min(span.start for span in spans), end=max(span.end for span in spans))
        if not _LEAST_LOOSE_SHARE <= len(PlainText(span.text).text) / len(value) <= 1 / _LEAST_LOOSE_SHARE:
            return None
        return entry_around(span, longest=0).passage

    @cached_property
    def _finder(self) -> PassageFinder:
        return PassageFinder(self._passages)


def _places(passage: Passage) -> Iterator[ValuePlace]:
    """Yield each block of a passage, and for a table each row."""
    document = passage.document
    for number in range(passage.first, passage.last + 1):
        block, ref = document.blocks[number - 1], document.span(number, number).ref
        start, end = max(block.start, passage.start), min(block.end, passage.end)
        before = document.block_text(document.blocks[number - 2]) if number > 1 else ""
        labels = " ".join((*document.heading_path(number)[-1:], before if len(before) < _LABEL_CHARACTERS else ""))
        if block.kind != "table" or not block.frame:
            yield ValuePlace(document.markdown[start:end], ref, start, number, labels)
            continue
        header = document.markdown[block.frame.start : block.frame.body_start]
        for row in document.markdown[start:end].split("\n"):
            yield ValuePlace(row, ref, start, number, f"{labels} {header}", is_row=start >= block.frame.body_start)
            start += len(row) + 1


Found = dict[ValuePlace, Any]  # It maps each place that has a value to its spelling there.


def blank(shape: Shape) -> Tree:
    """Return the form with nothing filled in."""
    if shape.kind == "object":
        return {name: blank(child) for name, child in shape.fields.items()}
    return [] if shape.kind == "array" else PageMap() if shape.kind == "map" else None


class Grounder:
    """Turns what the model said about one chunk into facts, and counts the values that it drops."""

    def __init__(self, evidence: ValuePlaces) -> None:
        self.unsupported = 0
        self._evidence = evidence
        self._last_item = -1  # The list item before stood here, and models list things in page order.

    def ground(self, shape: Shape, said: Any, near: ValuePlace | None = None, depth: int = 0) -> Tree:
        """Return the facts in `said`. `near` is the place that names the thing that they belong to."""
        checkpoint()
        if said is None or depth > MOST_DEPTH:
            return blank(shape)
        if shape.kind == "object":
            return self._object(shape, said, near, depth) if isinstance(said, dict) else blank(shape)
        if shape.kind == "array" or (shape.kind == "any" and isinstance(said, list)):
            items = said if isinstance(said, list) else [said]
            return [item for one in items if facts(item := self.ground(shape.item or _ANY, one, near, depth + 1))]
        if shape.kind == "map" or (shape.kind == "any" and isinstance(said, dict) and not shape.is_quoted):
            return self._map(shape.item or _ANY, said if isinstance(said, dict) else {}, depth)
        return self._leaf(shape, said, near)

    def _object(self, shape: Shape, said: dict[str, Any], near: ValuePlace | None, depth: int) -> Tree:
        said = {name.casefold(): value for name, value in said.items()} | said
        given = {name: said.get(name, said.get(name.casefold())) for name in shape.fields}
        names = [
            self._evidence.spellings(value.strip())
            for name, value in given.items()
            if isinstance(value, str) and shape.fields[name].kind in ("string", "any")
        ]
        if names and not any(names) and shape.in_list and not self._has_loose_name(shape, given):
            self.unsupported += len(names)  # The item is invented, so its figures could only be another's.
            return blank(shape)
        # The rarest string shows where the thing is, and the other values are looked for around it.
        if rarest := min(filter(None, names), key=len, default=None):
            near = max(rarest, key=lambda place: (_nearness(place, near), place.position > self._last_item))
            self._last_item = near.position
        return {name: self.ground(child, given[name], near, depth + 1) for name, child in shape.fields.items()}

    def _has_loose_name(self, shape: Shape, given: dict[str, Any]) -> bool:
        """Tell whether one of the strings is on the page in other words, as a date or with slips."""
        trial = Grounder(self._evidence)
        return any(facts(trial.ground(shape.fields[name], said)) for name, said in given.items() if type(said) is str)

    def _map(self, item: Shape, said: dict[str, Any], depth: int) -> Tree:
        """Ground an object with any keys. Those come from the model too, so they must be on the page as well."""
        entries = PageMap()
        for name, value in said.items():
            found = self._evidence.spellings(name) or self._evidence.spellings(name.replace("_", " "))
            self.unsupported += not found
            if found and facts(tree := self.ground(item, value, next(iter(found)), depth + 1)):
                entries[name] = tree
        return entries

    def _leaf(self, shape: Shape, said: Any, near: ValuePlace | None) -> Fact | None:
        """Ground one value, which may come with the model's quote. Of the places that have it, the aptest wins."""
        quote, value = (said.get("quote"), said.get("value")) if isinstance(said, dict) else (None, said)
        value = value.strip() if isinstance(value, str) else value
        if value is None or value == "":
            return None
        is_telling = isinstance(quote, str) and not quote.strip().isdigit()  # A bare figure shows nothing.
        quoted = self._evidence.quoted(str(quote).strip()) if is_telling else []
        if found := self._find(shape, value, quoted, near):
            place = max(found, key=lambda place: (place in quoted, _nearness(place, near) + _topic(place, shape)))
            return Fact(found[place], place.ref, place.position)
        is_prose = isinstance(value, str) and shape.kind in ("string", "any") and not shape.is_quoted
        if is_prose and (own := self._evidence.sentences_like(value)):
            return Fact(strip_links(own.document.markdown[own.start : own.end]).strip(), own.ref, own.start)
        self.unsupported += 1
        return None

    def _find(self, shape: Shape, value: Any, quoted: list[ValuePlace], near: ValuePlace | None) -> Found:
        """Find the places that support one value. `quoted` are those that the model gave as its evidence."""
        if isinstance(value, dict | list):
            return {}
        if shape.choices:
            choice = next((one for one in shape.choices if str(one).lower() == str(value).lower()), None)
            if choice is None:
                return {}
            if type(choice) in (int, float):
                return self._number(shape, choice, quoted, near)
            return dict.fromkeys(quoted or self._evidence.spellings(str(choice).replace("_", " ")), choice)
        if shape.kind == "boolean" or (shape.kind == "any" and isinstance(value, bool)):
            truth, name = _TRUTHS.get(str(value).lower()), Shape("any", shape.name).terms
            places = quoted or [one for one in self._evidence.places if name and name <= set(terms(one.plain.text))]
            return {} if truth is None else dict.fromkeys(places, truth)
        if shape.kind in ("number", "integer") or (shape.kind == "any" and not isinstance(value, str)):
            return self._number(shape, value, quoted, near)
        text, places = str(value), self._evidence.places
        return self._evidence.spellings(text) or {place: text for place in places if place.has_moment(text)}

    def _number(self, shape: Shape, value: Any, quoted: list[ValuePlace], near: ValuePlace | None) -> Found:
        """Find the places that have a number, less those where it would be there by chance."""
        if (number := _as_number(value)) is None:
            return {}
        places = [place for place in self._evidence.places if number in place.numbers]
        if shape.in_list and near and near.is_row:  # Another row's figure is another thing's.
            places = [place for place in places if place is near or not place.is_row or place.labels != near.labels]
        if number == int(number) and abs(number) < _COMMON_BELOW:
            places = [
                place
                for place in places
                if place in quoted or _topic(place, shape) or (shape.in_list and (not near or _nearness(place, near)))
            ]
        return dict.fromkeys(places, int(number) if shape.kind == "integer" and number == int(number) else number)


def _as_number(value: Any) -> float | None:
    if isinstance(value, str):
        readings = [reading for number in numbers_in(value) for reading in number.readings]
        if len(readings) != 1:
            return None
        value = int(readings[0]) if readings[0] == int(readings[0]) else float(readings[0])
    return value if type(value) in (int, float) and abs(value) < 1e300 else None


def _nearness(place: ValuePlace, near: ValuePlace | None) -> float:
    """Score how close a place is to the one that names the thing, from 0 to 2."""
    if near is None or not place.block or abs(place.block - near.block) > _NEAR_BLOCKS:
        return 0
    # What describes a thing follows its name more often than not.
    return 2 if place is near else (1 if place.block >= near.block else 0.4) / (1 + abs(place.block - near.block))


def _topic(place: ValuePlace, shape: Shape) -> float:
    """Score how far a place speaks of the field, from 0 to 3."""
    return 3 * len(shape.terms & place.terms) / (len(shape.terms) or 1)
