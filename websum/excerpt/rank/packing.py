"""Filling a number of tokens with what answers a question, and stopping when the answer ends."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING

from websum.core.document import Document, Passage
from websum.excerpt.lookup import companions
from websum.excerpt.rank.focus import best_line, best_words
from websum.excerpt.rank.pointers import points_elsewhere
from websum.excerpt.rank.repeats import Fingerprint, Repeats
from websum.excerpt.rank.selection import Selection
from websum.runtime.deadline import checkpoint

if TYPE_CHECKING:
    from websum.excerpt.rank.ranking import Ranking

_PARTS_SHARE = 0.75  # Of the room, split evenly among the parts of a question. The whole question has the rest.
# The more has been said, the better the next unit must be. Its share of the best score must pass a bar, which rises
# from the lowest to the highest over so many tokens. The surer the ranking, the sooner.
_LOWEST_BAR, _HIGHEST_BAR = 0.05, 0.6
_RISE_WITH_KEYWORDS, _RISE, _RISE_IF_WEAK = 4500, 7000, 25_000
_AFTER_THE_ANSWER = 0.4
# Tokens for the nearest passages, when what is asked about is not on the page. An ordinary word may be there as
# another, unless keywords have offered the others.
_WITHOUT_SUBJECT, _WITHOUT_WORD = 750, 1500
_COMPANION_TOKENS = 120  # For any hit but the best.
_GOOD = 0.4  # With this share, a unit is worth a place for its document's sake, or a place for one sentence.
_MISFITS = 6  # Units passed over for lack of room before a search for a smaller one ends.
_SENTENCE_TRIES = _LINKED_HITS = 3
_REPEATS = 200
_LEAST_ROOM = 12  # Tokens. A label and a few words.
_MOST_CHARACTERS_A_TOKEN = 6  # Spares counting a unit that plainly cannot fit.
_UNFINISHED_SHARE = 0.75  # Of the room, for a whole that does not fit. The best units elsewhere have the rest.
_RIVAL_TOKENS = 900
_SMALL_GROUP = 900  # Bytes. The best hit comes with all of its section or entry, if that is no longer.


class Packer:
    def __init__(self, ranking: Ranking, selection: Selection, *, brief: bool, keep_links: bool) -> None:
        self._ranking, self._candidates, self._selection = ranking, ranking.candidates, selection
        self._brief, self._keep_links, self._repeats = brief, keep_links, Repeats()
        self._misfits = self._repeated = self._hits = 0
        self._lowest_bar = _AFTER_THE_ANSWER if ranking.has_clear_hit else _LOWEST_BAR

    def add_lookups(self) -> None:
        """What the pages' structure gives. Several pages share the room."""
        selection, lookups = self._selection, self._ranking.lookups
        for place, lookup in enumerate(lookups):
            is_all = lookup.is_complete and len(self._candidates.scopes) == len(lookups)
            share = selection.room // (len(lookups) - place) if is_all else int(selection.room * _UNFINISHED_SHARE)
            floor, misfits = selection.room - share, 0
            for passage in lookup.passages:
                checkpoint()
                if not selection.add([passage], selection.room - floor):
                    if passage is lookup.passages[0]:
                        selection.add_start(passage, share)
                    if (misfits := misfits + 1) == _MISFITS:
                        break
            self._lowest_bar = _AFTER_THE_ANSWER

    def hear_each_source(self) -> None:
        best: dict[Document, int] = {}
        for number in takewhile(self._is_good, self._ranking.orders[0]):
            best.setdefault(self._candidates.document(number), number)
        wanting = [number for document, number in best.items() if not self._selection.has_source(document)]
        for place, number in enumerate(wanting):
            self._add(number, self._selection.room // (len(wanting) - place), cut=True)

    def add_wholes(self) -> None:
        selection, candidates = self._selection, self._candidates
        for turn, units in enumerate(self._ranking.whole_units):
            score = self._ranking.best_score(units)
            if turn:
                selection.add([candidates.span(units, score)], _RIVAL_TOKENS)
            elif selection.add([candidates.span(units, score)]):
                self._lowest_bar = _AFTER_THE_ANSWER
            elif self._ranking.wish != "list":
                shortened = candidates.shortenings(units, score) if self._ranking.wish == "every" else ()
                if not any(map(selection.add, shortened)):
                    selection.add_start(candidates.span(units, score), int(selection.room * _UNFINISHED_SHARE))

    def fill(self) -> None:
        """The question and its parts take turns. The one that has spent the least of its share is next."""
        selection, scores, orders = self._selection, self._ranking.scores, self._ranking.orders
        queues = {turn: iter(order) for turn, order in enumerate(orders) if order}
        parts = max(len(queues.keys() - {0}), 1)
        # Each part has its best unit before the whole question has any.
        spent = {turn: 0.0 if turn else 0.5 for turn in queues}
        unheard = set(queues.keys() - {0}) or {0}
        enough = self._enough()
        while queues and self._misfits < _MISFITS and self._repeated < _REPEATS and selection.room > 0:
            checkpoint()
            turn = min(queues, key=spent.__getitem__)
            number = next(queues[turn], None)
            if number is None or scores[turn][number] < self._bar() * scores[turn][orders[turn][0]]:
                del queues[turn]
                continue
            room = selection.room
            if turn in unheard:
                self._add(number, room // len(unheard), cut=True, even_if_repeated=turn > 0)
                unheard.remove(turn)
            elif room < _LEAST_ROOM or (self._brief and selection.spent > enough):
                break
            else:
                self._add(number, room)
            spent[turn] += (room - selection.room) / (_PARTS_SHARE / parts if turn else 1 - _PARTS_SHARE)

    def _enough(self) -> float:
        missing = self._ranking.missing
        if not missing.is_decisive:
            return math.inf
        return _WITHOUT_SUBJECT if missing.has_name or self._ranking.keywords else _WITHOUT_WORD

    def _bar(self) -> float:
        if not self._brief:
            return _LOWEST_BAR
        return min(max(self._lowest_bar, _LOWEST_BAR + self._selection.spent / self._rise()), _HIGHEST_BAR)

    def _rise(self) -> int:
        if self._ranking.has_good_keywords:
            return _RISE_WITH_KEYWORDS
        return _RISE_IF_WEAK if self._ranking.is_weak else _RISE

    def _add(self, number: int, share: int, *, cut: bool = False, even_if_repeated: bool = False) -> None:
        """Add the fullest showing of a unit that fits in `share`. With `cut`, one that is too long is cut to fit."""
        selection, candidates = self._selection, self._candidates
        own = candidates.passage(number, self._ranking.scores[0].get(number, 0.0))
        if selection.holds(own):
            return
        if not cut and candidates.length(number) > share * _MOST_CHARACTERS_A_TOKEN:
            self._pass_over(number)
            return
        fingerprint = Fingerprint(candidates.words(number))
        if self._repeats.has(fingerprint) and not even_if_repeated:
            self._repeated += 1
            return
        if self._keep_links and self._hits < _LINKED_HITS and points_elsewhere(own, self._ranking.weights):
            own = replace(own, links="inline")
        showings = candidates.showings(number, own, 0 if self._hits else _SMALL_GROUP)
        is_added = any(selection.add(showing, share) for showing in showings)
        if cut and not is_added:
            is_added = self._add_best_part(own, share)
        if not is_added:
            self._pass_over(number)
            return
        self._hits += 1
        self._repeats.add(fingerprint)
        for companion in companions(own):
            selection.add([companion], selection.room // 2 if self._hits == 1 else _COMPANION_TOKENS)

    def _add_best_part(self, own: Passage, share: int) -> bool:
        selection, wanted = self._selection, f"{self._ranking.question} {self._ranking.keywords}"
        focus = best_line(own, wanted)
        if focus and not selection.fits(focus, share):
            if selection.fits(bare := replace(focus, repeats_header=False), share):  # A row under a very wide header.
                return selection.add([bare])
            focus = best_words(focus, wanted)
        return any(selection.add_start(own, room, focus) for room in (share, selection.room))

    def _pass_over(self, number: int) -> None:
        """What is left of the room may still hold the best sentence of a paragraph that is too long for it."""
        self._misfits += 1
        unit = self._candidates.unit(number)
        if self._misfits <= _SENTENCE_TRIES and unit.kind == "paragraph" and self._is_good(number):
            own = self._candidates.passage(number, self._ranking.scores[0][number])
            if sentence := best_line(replace(own, start=unit.body), self._ranking.question):
                self._selection.add([sentence])

    def _is_good(self, number: int) -> bool:
        scores, order = self._ranking.scores[0], self._ranking.orders[0]
        return number in scores and scores[number] >= _GOOD * scores[order[0]]
