"""Ranking the units of some pages for a question, and choosing among them for a number of tokens."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

from websum.core.document import Document, Passage
from websum.excerpt.rank.basket import Basket
from websum.excerpt.rank.candidates import Candidates
from websum.excerpt.rank.focus import best_line, best_words
from websum.excerpt.rank.question import question_parts, read_question
from websum.excerpt.rank.repeats import Fingerprint, Repeats
from websum.excerpt.rank.scoring import Scorer, Scores
from websum.excerpt.rank.trim import Cost

_PARTS_SHARE = 0.6  # Of the room, split evenly among the parts of a question. The whole question has the rest.
_PADDING = 0.05  # A unit with less than this share of the best score is not worth its tokens.
_GOOD = 0.4  # With this share, it is worth a place for its document's sake, or a place for one sentence.
_MISFITS = 12  # Units passed over for lack of room before a search for a smaller one ends.
_SENTENCE_TRIES = 3
_REPEATS = 200
_MOST_CHARACTERS_A_TOKEN = 6  # Spares counting a unit that plainly cannot fit.


@dataclass(frozen=True, eq=False)
class Ranking:
    question: str
    parts: tuple[str, ...]
    candidates: Candidates = field(repr=False)
    scores: tuple[Scores, ...] = field(repr=False)  # For the whole question, and then for each of several parts.

    @property
    def matched(self) -> bool:
        return any(self.scores)

    @cached_property
    def orders(self) -> list[list[int]]:
        """For each of `scores`, its units from the best down. Ties are in page order."""
        return [sorted(sorted(scores), key=scores.__getitem__, reverse=True) for scores in self.scores]

    @cached_property
    def passages(self) -> list[Passage]:
        """Every candidate, best first. Those that match nothing come last, in page order, with a score of 0."""
        scores = self.scores[0]
        rest = (number for number in range(len(self.candidates)) if number not in scores)
        return [self.candidates.passage(number, scores.get(number, 0.0)) for number in (*self.orders[0], *rest)]

    def pack(
        self,
        room: int,
        cost: Cost,
        *,
        first: Sequence[Passage] = (),
        each_source: bool = False,
        limit: int | None = None,
        fill: bool = True,
    ) -> list[Passage]:
        """The best passages whose costs add up to at most `room`, best first, without overlaps or repeats.

        `first` goes in ahead, cut to fit, and with `fill` off nothing follows it. `each_source` takes one passage from
        each good document before a second from any. `limit` caps the number of passages.
        """
        packer = _Packer(self, Basket(room, cost, limit))
        for passage in first:
            if not packer.basket.add([passage]):
                packer.basket.add_start(passage)
        if fill and room > 0 and self.matched:
            if each_source:
                packer.hear_each_source()
            packer.fill()
        return packer.basket.passages()


class _Packer:
    def __init__(self, ranking: Ranking, basket: Basket) -> None:
        self.basket = basket
        self._ranking, self._candidates = ranking, ranking.candidates
        self._repeats = Repeats()
        self._misfits = self._repeated = 0

    def hear_each_source(self) -> None:
        best: dict[Document, int] = {}
        for number in takewhile(self._is_good, self._ranking.orders[0]):
            best.setdefault(self._candidates.document(number), number)
        wanting = [number for document, number in best.items() if not self.basket.has_source(document)]
        for place, number in enumerate(wanting):
            self._add(number, self.basket.room // (len(wanting) - place), cut=True)

    def fill(self) -> None:
        """The question and its parts take turns. The one that has spent the least of its share is next."""
        scores, orders = self._ranking.scores, self._ranking.orders
        queues = {turn: iter(order) for turn, order in enumerate(orders) if order}
        parts = max(len(queues.keys() - {0}), 1)
        # Each part has its best unit before the whole question has any.
        spent = {turn: 0.0 if turn else 0.5 for turn in queues}
        unheard = set(queues.keys() - {0}) or {0}
        while queues and self._misfits < _MISFITS and self._repeated < _REPEATS:
            turn = min(queues, key=spent.__getitem__)
            number = next(queues[turn], None)
            if number is None or scores[turn][number] < _PADDING * scores[turn][orders[turn][0]]:
                del queues[turn]
                continue
            room = self.basket.room
            if turn in unheard:
                self._add(number, room // len(unheard), cut=True, even_if_repeated=turn > 0)
                unheard.remove(turn)
            else:
                self._add(number, room)
            spent[turn] += (room - self.basket.room) / (_PARTS_SHARE / parts if turn else 1 - _PARTS_SHARE)

    def _add(self, number: int, share: int, *, cut: bool = False, even_if_repeated: bool = False) -> None:
        """Add the fullest showing of a unit that fits in `share`. With `cut`, one that is too long is cut to fit."""
        body = self._candidates.body(number)
        if not cut and len(body) > share * _MOST_CHARACTERS_A_TOKEN:
            self._pass_over(number)
            return
        fingerprint = Fingerprint(body)
        if self._repeats.has(fingerprint) and not even_if_repeated:
            self._repeated += 1
            return
        showings = list(self._candidates.showings(number, self._ranking.scores[0].get(number, 0.0)))
        is_added = any(self.basket.add(showing, share) for showing in showings)
        if cut and not is_added:
            own = showings[-1][0]
            focus = best_line(own, self._ranking.question)
            if focus and not self.basket.fits(focus, share):
                focus = best_words(focus, self._ranking.question)
            is_added = any(self.basket.add_start(own, room, focus) for room in (share, self.basket.room))
        if is_added:
            self._repeats.add(fingerprint)
        else:
            self._pass_over(number)

    def _pass_over(self, number: int) -> None:
        """What is left of the room may still hold the best sentence of a paragraph that is too long for it."""
        self._misfits += 1
        unit = self._candidates.unit(number)
        if self._misfits <= _SENTENCE_TRIES and unit.kind == "paragraph" and self._is_good(number):
            own = self._candidates.passage(number, self._ranking.scores[0][number])
            if sentence := best_line(replace(own, start=unit.body), self._ranking.question):
                self.basket.add([sentence])

    def _is_good(self, number: int) -> bool:
        scores, order = self._ranking.scores[0], self._ranking.orders[0]
        return number in scores and scores[number] >= _GOOD * scores[order[0]]


def rank(scopes: Sequence[Passage], question: str, keywords: str = "") -> Ranking:
    """Score every unit of `scopes` for `question`. Passages keep the link style of their scope.

    `keywords` are guesses at the words that the page uses, with commas between.
    """
    candidates = Candidates(scopes)
    parts = tuple(question_parts(question))
    whole = read_question(f"{question} {keywords}", scopes[0].document.metadata.language if scopes else "")
    questions = [whole, *(read_question(part, whole.language) for part in parts if len(parts) > 1)]
    scorer = Scorer(candidates.pages, questions)
    return Ranking(question, parts, candidates, tuple(map(scorer.scores, questions)))
