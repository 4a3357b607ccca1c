"""Ranking the units of some pages for a question, and choosing among them for a number of tokens."""

from __future__ import annotations

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from websum.core.document import Passage
from websum.excerpt.lookup import Lookup, look_up
from websum.excerpt.rank.candidates import Candidates
from websum.excerpt.rank.missing import Missing, find_missing
from websum.excerpt.rank.packing import Packer
from websum.excerpt.rank.question import Term, question_parts, read_keywords, read_question, split_keywords
from websum.excerpt.rank.scoring import Scorer, Scores
from websum.excerpt.rank.selection import Selection
from websum.excerpt.rank.trim import Cost
from websum.excerpt.rank.wholes import find_wholes
from websum.excerpt.rank.wish import Wish, wish_of

_WEAK, _UNITS_COVERING = 0.5, 5
_TRUSTED = 0.5
_CLEAR_LEAD = 3  # Times the second-best score.


@dataclass(frozen=True, eq=False)
class Ranking:
    question: str
    parts: tuple[str, ...]
    candidates: Candidates = field(repr=False)
    scores: tuple[Scores, ...] = field(repr=False)  # For the whole question, and then for each of several parts.
    keywords: str = ""
    wish: Wish = ""
    lookups: tuple[Lookup, ...] = field(default=(), repr=False)  # What the pages' structure answers.
    whole_units: tuple[range, ...] = ()  # The list or section that is asked for whole, and then its close rivals.
    missing: Missing = Missing()  # noqa: RUF009
    coverage: float = 0  # The largest share of the question that one of the best units holds, from 0 to 1.
    weights: Mapping[Term, float] = field(default_factory=dict, repr=False)  # What each term is of that share.
    has_good_keywords: bool = False  # The pages bear out at least one.

    @property
    def matched(self) -> bool:
        return any(self.scores) or bool(self.lookups)

    @property
    def is_looked_up(self) -> bool:
        """The structure of every page gives its whole answer, so no unit is added for its score."""
        return 0 < sum(lookup.is_complete for lookup in self.lookups) == len(self.candidates.scopes)

    @property
    def is_weak(self) -> bool:
        """The pages have few of the question's words in one place, so they put it in others or do not answer it."""
        return self.coverage < _WEAK and not self.lookups

    @property
    def has_clear_hit(self) -> bool:
        best, *second = [self.scores[0][number] for number in self.orders[0][:2]] or [0]
        return not self.is_weak and best > _CLEAR_LEAD * sum(second)

    @property
    def wholes(self) -> list[Passage]:
        """The list, section, releases or definitions that are asked for as a whole, the most needed first."""
        looked_up = [passage for lookup in self.lookups for passage in lookup.passages]
        is_sure = self.wish in ("every", "section", "")
        return looked_up or [self.candidates.span(units) for units in self.whole_units[:1] if is_sure]

    def best_score(self, units: range) -> float:
        return max(filter(None, map(self.scores[0].get, units)), default=0.0)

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
        brief: bool = True,
        keep_links: bool = False,
    ) -> list[Passage]:
        """The best passages whose costs add up to at most `room`, best first, without overlaps or repeats.

        `first` goes in ahead, cut to fit, and with `fill` off nothing follows it. `each_source` takes one passage from
        each good document before a second from any. `limit` caps the number of passages. With `brief` off, weak
        matches fill the room too. `keep_links` shows the targets in a hit that only points to another page.
        """
        selection = Selection(room, cost, limit)
        for passage in first:
            if not selection.add([passage]):
                selection.add_start(passage)
        if fill and room > 0 and self.matched:
            packer = Packer(self, selection, brief=brief, keep_links=keep_links)
            packer.add_lookups()
            if not self.is_looked_up:
                if each_source:
                    packer.hear_each_source()
                packer.add_wholes()
                packer.fill()
        return selection.passages()


def rank(scopes: Sequence[Passage], question: str, keywords: str = "") -> Ranking:
    """Score every unit of `scopes` for `question`. Passages keep the link style of their scope.

    `keywords` are guesses at the words that the page uses, with commas between.
    """
    candidates = Candidates(scopes)
    parts = tuple(question_parts(question))
    whole = read_question(question, scopes[0].document.metadata.language if scopes else "")
    questions = [whole, *(read_question(part, whole.language) for part in parts if len(parts) > 1)]
    scorer = Scorer(candidates.pages, questions, read_keywords(keywords, whole.language))
    scores = tuple(map(scorer.scores, questions))
    wish = wish_of(whole.text)
    lookups = tuple(filter(None, (look_up(scope, whole.text, split_keywords(keywords)) for scope in scopes)))
    wholes = () if lookups or not scores[0] else find_wholes(scorer, scores[0], wish)
    whole_units = tuple(candidates.numbers(whole.place, whole.units) for whole in wholes)
    documents = list(dict.fromkeys(scope.document for scope in scopes))
    # A release that is asked for as the start of a range, or the word for one, need not be on the page.
    missing = Missing() if any(lookup.is_complete for lookup in lookups) else find_missing(whole, documents, keywords)
    best = heapq.nlargest(_UNITS_COVERING, scores[0], key=scores[0].__getitem__)
    coverage = max((scorer.coverage(*candidates.locate(number)) for number in best), default=0.0)
    weights = {term: weight * scorer.worth[term] for term, weight in whole.weights.items()}
    return Ranking(
        whole.text,
        parts,
        candidates,
        scores,
        keywords,
        wish,
        lookups,
        whole_units,
        missing,
        coverage,
        weights,
        has_good_keywords=any(trust > _TRUSTED for _, trust, _ in scorer.keywords),
    )
