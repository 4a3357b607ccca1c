"""Scores for the units of some pages: BM25, helped by headings, related words, neighbours and the page's subject."""

from __future__ import annotations

import heapq
import math
from collections.abc import Sequence

from websum.excerpt.rank.bm25 import length_factor, rarity, saturate
from websum.excerpt.rank.index import Counts
from websum.excerpt.rank.page_index import PageIndex, Tie
from websum.excerpt.rank.question import Question, Term
from websum.excerpt.rank.related_words import relatives, specificity
from websum.text.words import stem

Scores = dict[int, float]  # By the number of the unit. Only those above 0.

# A word in a heading counts as so many uses in the first unit below it, and fades to a floor in later ones.
_HEADING_USES, _HEADING_FADE, _HEADING_FLOOR = 1.5, 0.7, 0.6
_RELATIVE_WEIGHT = 1.0  # Times the square of the likeness.
_SYNONYM = 0.8  # A relative this close counts even when the page has no word of the question.
_SECOND_SIGN = 0.5  # What the weaker of two signs of one term adds.
_CONTRAST = 1.5  # A power that favours one strong unit over a run of weak ones.
# The share of a score that passes to the next unit, by their Tie. Less passes backwards: answers follow their cue.
_SHARES, _BACKWARDS = (0.1, 0.3, 0.4, 0.4), 0.7
_SHARE_REACH, _SHARING_UNITS = 3, 500
_OPENING = 1.2  # The first unit of a section says what it is about.
_CODE, _WANTED_CODE = 0.5, 1.5  # Code repeats names without explaining them.
_SIGNPOST = 0.2
_SUBJECT = 0.5
_SUBJECT_SMOOTHING = 100  # Units, so that a short page does not win by one mention.


class Scorer:
    """Scores a question and its parts. The pages share their statistics, so their scores can be compared."""

    def __init__(self, pages: Sequence[PageIndex], questions: Sequence[Question]) -> None:
        self._pages, language = pages, questions[0].language
        terms = dict.fromkeys(term for question in questions for term in question.weights)
        stems = {term: stem(term.text) for term in terms if term.kind == "word" and language == "en"}
        asked = set(stems.values())
        self._specificity = {term: specificity(root) for term, root in stems.items()}
        self._relatives = {
            term: {Term(other, "stem"): likeness for other, likeness in relatives(root).items() if other not in asked}
            for term, root in stems.items()
        }
        for term, compounds in questions[0].compounds.items():
            self._relatives.setdefault(term, {}).update(dict.fromkeys(compounds, 1))
        sought = [*terms, *(other for others in self._relatives.values() for other in others)]
        self._bodies = [page.bodies.count(sought, language) for page in pages]
        self._headings = [page.headings.count(sought, language) for page in pages]
        self._present = {term for found in (*self._bodies, *self._headings) for term in found if found[term]}
        self._unit_count = sum(len(page.units) for page in pages)
        self._usual_length = sum(sum(page.bodies.lengths) for page in pages) / max(self._unit_count, 1)
        self._evidence = {term: self._with_relatives(term) for term in terms}

    def scores(self, question: Question) -> Scores:
        """Units are numbered through all pages."""
        if not any(map(self._is_on_a_page, question.subjects)):
            return {}
        scores: Scores = {}
        offset = 0
        for place, (page, weight) in enumerate(zip(self._pages, self._page_weights(question), strict=True)):
            own: Scores = {}
            for term, term_weight in question.weights.items():
                for number, score in self._evidence[term][place].items():
                    own[number] = own.get(number, 0) + term_weight * score
            code = _WANTED_CODE if question.wants_example else _CODE
            for number, score in _shared(page, {number: score**_CONTRAST for number, score in own.items()}).items():
                unit = page.units[number]
                score *= (code if unit.kind == "code" else 1) * (_OPENING if unit.start < unit.body else 1)
                is_in_the_way = not question.wants_links and number in page.signposts
                scores[offset + number] = score * weight * (_SIGNPOST if is_in_the_way else 1)
            offset += len(page.units)
        return scores

    def _is_on_a_page(self, term: Term) -> bool:
        synonyms = (other for other, likeness in self._relatives.get(term, {}).items() if likeness >= _SYNONYM)
        return not self._present.isdisjoint((term, *synonyms))

    def _with_relatives(self, term: Term) -> list[Scores]:
        weight = self._specificity.get(term, 1)
        evidence: list[Scores] = [{} for _ in self._pages]
        signs = {other: _RELATIVE_WEIGHT * likeness**2 for other, likeness in self._relatives.get(term, {}).items()}
        for sign, strength in (signs | {term: 1}).items():
            if sign not in self._present:
                continue
            found = [
                (bodies[sign], headings[sign]) for bodies, headings in zip(self._bodies, self._headings, strict=True)
            ]
            holding = sum(count if count < 1 else 1 for pair in found for counts in pair for count in counts.values())
            most = weight * strength * rarity(holding, self._unit_count)
            for page, scores, (body, headings) in zip(self._pages, evidence, found, strict=True):
                for number, uses in self._uses(page, body, headings).items():
                    score = most * saturate(uses)
                    if known := scores.get(number):
                        score = max(score, known) + _SECOND_SIGN * min(score, known)
                    scores[number] = score
        return evidence

    def _uses(self, page: PageIndex, body: Counts, headings: Counts) -> Counts:
        lengths, usual = page.bodies.lengths, self._usual_length
        uses = {number: count / length_factor(lengths[number], usual) for number, count in body.items()}
        for heading, count in headings.items():
            strength, match = _HEADING_USES, min(count, 1)
            for number in page.heading_reach[heading]:
                uses[number] = uses.get(number, 0) + match * strength
                if strength > _HEADING_FLOOR:
                    strength = max(strength * _HEADING_FADE, _HEADING_FLOOR)
        return uses

    def _page_weights(self, question: Question) -> list[float]:
        """1 for the page that uses the question's words most densely, and less for the others."""
        if len(self._pages) == 1:
            return [1]
        sizes = [len(page.units) for page in self._pages]
        fits = [0.0] * len(sizes)
        for term, weight in question.weights.items():
            uses = [
                sum(bodies[term].values()) + 2 * sum(headings[term].values())
                for bodies, headings in zip(self._bodies, self._headings, strict=True)
            ]
            usual = sum(used / max(size, 1) for used, size in zip(uses, sizes, strict=True)) / len(sizes)
            for place, (used, size) in enumerate(zip(uses, sizes, strict=True) if usual else ()):
                density = (used + _SUBJECT_SMOOTHING * usual) / (size + _SUBJECT_SMOOTHING)
                fits[place] += weight * self._specificity.get(term, 1) * math.log(density / usual + 0.3)
        scale, best = _SUBJECT / math.sqrt(sum(question.weights.values())), max(fits)
        return [math.exp(scale * (fit - best)) for fit in fits]


def _shared(page: PageIndex, scores: Scores) -> Scores:
    """Each of the best units passes some of its score on. Past a heading, only to units that match by themselves."""
    shared, ties = dict(scores), page.ties
    for number in heapq.nlargest(_SHARING_UNITS, scores, key=scores.__getitem__):
        for step, direction in ((1, 1.0), (-1, _BACKWARDS)):
            passed, is_same_section = scores[number], True
            for other in range(number + step, number + step * (_SHARE_REACH + 1), step):
                if not 0 <= other <= len(ties):
                    break
                tie = ties[min(other, other - step)]
                passed *= _SHARES[tie] * direction
                is_same_section = is_same_section and tie != Tie.HEADING
                if is_same_section or other in scores:
                    shared[other] = shared.get(other, 0) + passed
    return shared
