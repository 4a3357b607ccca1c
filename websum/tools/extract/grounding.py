"""Keeps of a model's JSON only what the page bears out, and finds the block that does."""

from __future__ import annotations

import functools
import math
from typing import Any

from websum.runtime.deadline import checkpoint
from websum.text.links import strip_links
from websum.text.numbers import numbers_in
from websum.text.words import terms
from websum.tools.extract.evidence import ValuePlace, ValuePlaces
from websum.tools.extract.facts import Fact, Tree, facts
from websum.tools.extract.shape import MOST_DEPTH, Shape

Found = dict[ValuePlace, Any]  # Where a value stands, and how it is given from there.

_ANY = Shape("any", in_list=True)
_NEAR_BLOCKS = 4
_COMMON_BELOW = 100  # A whole number this small is on most pages, so being there proves nothing.
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def blank(shape: Shape) -> Tree:
    if shape.kind == "object":
        return {name: blank(child) for name, child in shape.fields.items()}
    return {"array": [], "map": {}}.get(shape.kind)  # type: ignore[return-value]


class Grounder:
    def __init__(self, evidence: ValuePlaces) -> None:
        self.unsupported = 0
        self._evidence = evidence
        self._last_item = -1  # The position of the list item before, as models list things in page order.

    def ground(self, shape: Shape, said: Any, near: ValuePlace | None = None, depth: int = 0) -> Tree:
        """`near` is where the thing that it belongs to is named."""
        checkpoint()
        if said is None or depth > MOST_DEPTH:
            return blank(shape)
        if shape.kind == "object":
            return self._object(shape, said, near, depth) if isinstance(said, dict) else blank(shape)
        if shape.kind == "array" or (shape.kind == "any" and isinstance(said, list)):
            items = said if isinstance(said, list) else [said]
            return [item for one in items if facts(item := self.ground(shape.item or _ANY, one, near, depth + 1))]
        if shape.kind == "map" or (shape.kind == "any" and isinstance(said, dict) and not shape.is_quoted):
            return self._map(shape.item or _ANY, said, depth) if isinstance(said, dict) else {}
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
            self.unsupported += len(names)  # An invented item, whose figures could only be another's.
            return blank(shape)
        # The rarest string shows where the thing is, and the other values are looked for around it.
        if rarest := min(filter(None, names), key=len, default=None):
            near = max(rarest, key=lambda place: (_nearness(place, near), place.position > self._last_item))
            self._last_item = near.position
        return {name: self.ground(child, given[name], near, depth + 1) for name, child in shape.fields.items()}

    def _has_loose_name(self, shape: Shape, given: dict[str, Any]) -> bool:
        """Whether a string is on the page in other words, as a date or with slips."""
        trial = Grounder(self._evidence)
        return any(facts(trial.ground(shape.fields[name], said)) for name, said in given.items() if type(said) is str)

    def _map(self, item: Shape, said: dict[str, Any], depth: int) -> Tree:
        """Its keys come from the model too, so they must be on the page as well."""
        entries: dict[str, Tree] = {}
        for name, value in said.items():
            found = self._evidence.spellings(name) or self._evidence.spellings(name.replace("_", " "))
            self.unsupported += not found
            if found and facts(tree := self.ground(item, value, next(iter(found)), depth + 1)):
                entries[name] = tree
        return entries

    def _leaf(self, shape: Shape, said: Any, near: ValuePlace | None) -> Fact | None:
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
            truth = _TRUTHS.get(str(value).lower())
            places = quoted or [place for place in self._evidence.places if _is_named_in(place, shape)]
            return {} if truth is None else dict.fromkeys(places, truth)
        if shape.kind in ("number", "integer") or (shape.kind == "any" and not isinstance(value, str)):
            return self._number(shape, value, quoted, near)
        text = str(value)
        places = self._evidence.places
        return self._evidence.spellings(text) or {place: text for place in places if place.has_moment(text)}

    def _number(self, shape: Shape, value: Any, quoted: list[ValuePlace], near: ValuePlace | None) -> Found:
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
    return value if type(value) in (int, float) and abs(value) < 1e300 and math.isfinite(value) else None


def _nearness(place: ValuePlace, near: ValuePlace | None) -> float:
    if near is None or not place.block or abs(place.block - near.block) > _NEAR_BLOCKS:
        return 0
    # What describes a thing follows its name more often than not.
    return 2 if place is near else (1 if place.block >= near.block else 0.4) / (1 + abs(place.block - near.block))


def _topic(place: ValuePlace, shape: Shape) -> float:
    """How far a place speaks of the field, from 0 to 3."""
    wanted = _terms(shape.words)
    return 3 * len(wanted & place.terms) / len(wanted) if wanted else 0


def _is_named_in(place: ValuePlace, shape: Shape) -> bool:
    name = _terms(Shape("any", shape.name).words)
    return bool(name) and name <= set(terms(place.plain.text))


@functools.lru_cache(maxsize=1024)
def _terms(words: str) -> frozenset[str]:
    return frozenset(terms(words))
