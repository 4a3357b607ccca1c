"""The section, list or entry that a question asks for as a whole."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterator
from typing import NamedTuple

from websum.excerpt.rank.groups import Group
from websum.excerpt.rank.page_index import PageIndex
from websum.excerpt.rank.question import Term
from websum.excerpt.rank.scoring import Scorer, Scores
from websum.excerpt.rank.wish import Wish
from websum.runtime.deadline import checkpoint
from websum.text.words import stem, terms

_UNITS_TRIED, _NAMES_TRIED, _MOST_WHOLES = 20, 30, 3
_RIVAL = 0.8  # Of the best score.
_NAME, _EXACT_NAME = 0.5, 1.0
_USUAL_LENGTH, _LENGTH_POWER = 2500, 0.25  # Bytes. A longer group holds more of the question's words by chance.
_LEAST_ITEMS, _NOT_A_LIST = 4, 0.6
_NAMED = 0.8  # The share of a question and of a heading that must be the same for the one to name the other.
_CALL = re.compile(r"([\w.:-]+)(?:\((?![A-Z_]{3})| +[\[<])")
_NUMBERING = re.compile(r"^(?:[A-Z]?[\d.]+ +)")
SIGNATURE_LENGTH = 2500  # Bytes. Of a longer entry, the opening has the signature and what it takes.
_DECLARED = 1.3  # For a declaration of the very name whose signature or entry is asked for.
_OPENING = 0.3  # What the question's words count again in a group's first unit.


class Whole(NamedTuple):
    place: int  # Which page it is in.
    units: range  # By their numbers in that page.
    score: float


def find_wholes(scorer: Scorer, scores: Scores, wish: Wish) -> list[Whole]:
    """The best first, and then its close rivals. With no wish, only a section whose heading is all that was asked."""
    judged: list[Whole] = []
    offset = 0
    for place, (page, weight) in enumerate(zip(scorer.pages, scorer.page_weights(scorer.question), strict=True)):
        judge = _Judge(scorer, place, wish)
        hits = [n - offset for n in heapq.nlargest(_UNITS_TRIED, scores, key=scores.__getitem__)] if wish else []
        for number in judge.worth_judging(hits):
            checkpoint()
            if score := judge.score(number):
                units = page.groups[number].units
                units = page.opening(units, SIGNATURE_LENGTH) if wish == "signature" else units
                judged.append(Whole(place, units, score * weight))
        offset += len(page.units)
    wholes: list[Whole] = []
    for whole in sorted(judged, key=lambda whole: (-whole.score, whole.place, whole.units.start)):
        if len(wholes) == _MOST_WHOLES or (wholes and whole.score < _RIVAL * wholes[0].score):
            break
        if not any(whole.place == other.place and _holds(other.units, whole.units) for other in wholes):
            wholes.append(whole)
    return wholes


class _Judge:
    """Scores the groups of one page by their names, and by how much of the question they hold."""

    def __init__(self, scorer: Scorer, place: int, wish: Wish) -> None:
        self._page: PageIndex = scorer.pages[place]
        self._wish, question = wish, scorer.question
        self._evidence = [(weight, scorer.evidence[term][place]) for term, weight in question.weights.items()]
        self._evidence += [(trust, evidence[place]) for _, trust, evidence in scorer.keywords]
        weights: dict[Term, float] = dict(question.weights)
        for keyword, trust, _ in scorer.keywords if wish else ():
            for term, weight in keyword.items():
                weights[term] = max(weights.get(term, 0), weight * trust)
        self._stems = {stem(term.text) for term, weight in weights.items() if weight > 0.35}
        self._asked = sum(weight * scorer.worth[term] for term, weight in question.weights.items())
        self._names: Scores = {}  # By the number of the group.
        for term, weight in weights.items():
            for number, count in scorer.names[place][term].items():
                self._names[number] = self._names.get(number, 0) + weight * scorer.worth[term] * min(count, 1)

    def worth_judging(self, hits: list[int]) -> Iterator[int]:
        named = set(heapq.nlargest(_NAMES_TRIED, self._names, key=self._names.__getitem__))
        return iter(named.union(*(self._page.groups_around(hit) for hit in hits if 0 <= hit < len(self._page.units))))

    def score(self, number: int) -> float:
        page, group, named = self._page, self._page.groups[number], self._names.get(number, 0)
        if group.kind == "keys" or (not self._wish and (not group.is_titled or named < _NAMED * self._asked)):
            return 0
        exactness = self._exactness(group) if named else 0
        if (not self._wish and exactness < _NAMED) or page.signposts.issuperset(group.units[1:] or group.units):
            return 0
        is_list = page.items(group.units) >= _LEAST_ITEMS
        if self._wish == "list" and not is_list and not exactness:
            return 0
        units = page.opening(group.units, SIGNATURE_LENGTH) if self._wish == "signature" else group.units
        held = sum(weight * _best(evidence, units) for weight, evidence in self._evidence)
        opening = sum(weight * evidence.get(group.units.start, 0) for weight, evidence in self._evidence)
        held *= min(_USUAL_LENGTH / max(page.length(units), 1), 1) ** _LENGTH_POWER
        score: float = held + _OPENING * opening + named * (_NAME + _EXACT_NAME * exactness)
        if self._wish in ("signature", "section"):
            is_declaration = group.kind == "declaration" or _CALL.search(group.name)
            return score * (_DECLARED if exactness == 1 and is_declaration else 1)
        return score * (_NOT_A_LIST if self._wish in ("every", "list") and not is_list else 1)

    def _exactness(self, group: Group) -> float:
        """The share of its name that was asked for. Of a signature, only the name before the arguments counts."""
        name = _NUMBERING.sub("", group.name.replace("\\", "").replace("`", ""))
        if group.kind != "list" and (call := _CALL.search(name)):
            if stem(re.split(r"[.:]", call[1])[-1].strip("-")) in self._stems:
                return 1
            name = name[: call.end(1)]
        stems = terms(name)
        return sum(map(self._stems.__contains__, stems)) / len(stems) if stems else 0


def _best(evidence: Scores, units: range) -> float:
    if len(units) < len(evidence):
        return max(filter(None, map(evidence.get, units)), default=0)
    return max([score for number, score in evidence.items() if number in units], default=0)


def _holds(outer: range, inner: range) -> bool:
    return outer.start <= inner.start and inner.stop <= outer.stop
