"""Scores for the units of some pages: BM25, helped by headings, related words, neighbours and the page's subject."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from websum.excerpt.rank.bm25 import length_factor, rarity, saturate
from websum.excerpt.rank.groups import TERM_REACH
from websum.excerpt.rank.index import Counts
from websum.excerpt.rank.page_index import PageIndex, Tie
from websum.excerpt.rank.question import Question, Term, needed_terms
from websum.excerpt.rank.related_words import relatives, specificity
from websum.runtime.deadline import checkpoint
from websum.text.words import stem

Scores = dict[int, float]  # By the number of the unit. Only those above 0.
Weights = Mapping[Term, float]

# A word in a group's name counts as so many uses in the first of these units, and fades to a floor in the others.
_NAME_USES = {
    "section": (1.5, slice(None)),
    "entry": (1.5, slice(TERM_REACH)),
    "list": (0.4, slice(1, None)),
    "keys": (1.0, slice(1)),
    "declaration": (0.5, slice(1)),
}
_HEADING_FADE, _HEADING_FLOOR = 0.7, 0.6
# Times the square of the likeness. Among several pages, some other page has the very word by chance.
_RELATIVE_WEIGHT, _RELATIVE_AMONG_PAGES = 0.8, 1.1
_SYNONYM = 0.8  # A relative this close counts even when the page has no word of the question.
_SECOND_SIGN = 0.5  # What the weaker of two signs of one term adds.
_KEYWORD, _DOUBTED_KEYWORD = 1.0, 0.15
_PHRASE_POWER = 1.5  # Half of a keyword's words say much less than half of what it does.
_CONTRAST = 1.5  # A power that favours one strong unit over a run of weak ones.
# The share of a score that passes to the next unit, by their Tie. Less passes backwards: answers follow their cue.
_SHARES, _BACKWARDS = (0.1, 0.3, 0.4, 0.4), 0.7
_SHARE_REACH, _SHARING_UNITS = 3, 80
_MOST_SCORED = 2000  # Units of one page. No reply or model gets to those after them.
_OPENING = 1.2  # The first unit of a section says what it is about.
_CODE, _WANTED_CODE = 0.75, 1.5  # Code repeats names without explaining them.
_SIGNPOST = 0.2
_ONE_USE = 0.7  # Of a term's worth, in a long unit or far below its heading.
_SUBJECT = 0.5
_SUBJECT_SMOOTHING = 100  # Units, so that a short page does not win or lose by one mention.
# Powers. Any page may hold the answer, so one unit of a long page is the less likely to, though more match by chance.
_PAGE_LENGTH, _SHORT_PAGE = 0.15, 30
_OWN_RARITY = 0.3  # A word that is all over one page picks out that page, but says little of where on it to look.
_AGREE, _PRESENT = 0.6, 0.7
_PART_CONTEXT = 0.2


class Scorer:
    """Scores a question and its parts. The pages share their statistics, so their scores can be compared."""

    def __init__(self, pages: Sequence[PageIndex], questions: Sequence[Question], keywords: Sequence[Weights]) -> None:
        self.pages, self.question = pages, questions[0]
        language = self.question.language
        asked = dict.fromkeys(term for question in questions for term in question.weights)
        terms = asked | dict.fromkeys(term for keyword in keywords for term in keyword)
        stems = {term: stem(term.text) for term in terms if term.kind == "word" and language == "en"}
        own = {stems[term] for term in asked if term in stems}
        self._specificity = {term: specificity(root) for term, root in stems.items()}
        self._relatives = {
            term: {Term(other, "stem"): likeness for other, likeness in relatives(root).items() if other not in own}
            for term, root in stems.items()
            if term in asked
        }
        for term, compounds in self.question.compounds.items():
            self._relatives.setdefault(term, {}).update(dict.fromkeys(compounds, 1))
        others = {other: None for others in self._relatives.values() for other in others}
        sought = [*terms, *(other for other in others if any(page.has_stem(other.text) for page in pages))]
        self.bodies = [page.bodies.count(sought, language) for page in pages]
        self.names = [page.names.count(sought, language) for page in pages]
        self._present = {term for found in (*self.bodies, *self.names) for term in found if found[term]}
        self._unit_count = sum(len(page.units) for page in pages)
        self._usual_length = sum(page.bodies.total_length for page in pages) / max(self._unit_count, 1)
        self._holders: dict[Term, list[float]] = {}
        self.worth: dict[Term, float] = {}  # The score of one use in a unit of the usual length.
        self.evidence = {term: self._with_relatives(term) for term in terms}  # For each page.
        self._sums = self._summed(self.question.weights)
        self.keywords = self._trusted(keywords)  # Each with its weight and its evidence.
        for _, trust, evidence in self.keywords:
            _add(self._sums, evidence, trust)

    def scores(self, question: Question) -> Scores:
        """Units are numbered through all pages. Keywords count for the whole question alone."""
        is_whole = question is self.question
        if not any(map(self._is_on_a_page, question.subjects)) and not (is_whole and self.keywords):
            return {}
        sums = self._sums if is_whole else self._summed(question.weights)
        if not is_whole:  # "And its default?" is about what the rest of the question is about.
            for own, whole in zip(sums, self._sums, strict=True):
                for number in own:
                    own[number] += _PART_CONTEXT * whole.get(number, 0)
        scores: Scores = {}
        offset = 0
        for page, own, weight in zip(self.pages, sums, self.page_weights(question), strict=True):
            checkpoint()
            code = 1 if page.is_code else _WANTED_CODE if question.wants_example else _CODE
            best = sorted(own, key=own.__getitem__, reverse=True)[: _MOST_SCORED if is_whole else _MOST_SCORED // 10]
            for number, score in _shared(page, {number: own[number] ** _CONTRAST for number in best}).items():
                unit = page.units[number]
                score *= (code if unit.kind == "code" else 1) * (_OPENING if unit.start < unit.body else 1)
                is_in_the_way = not question.wants_links and number in page.signposts
                scores[offset + number] = score * weight * (_SIGNPOST if is_in_the_way else 1)
            offset += len(page.units)
        return scores

    def coverage(self, place: int, unit: int) -> float:
        """The share of the question that a unit of one page holds, with its headings. Rare words weigh more."""
        weights, worth = self.question.weights, self.worth
        held = sum(
            w * min(self.evidence[term][place].get(unit, 0) / _ONE_USE, worth[term]) for term, w in weights.items()
        )
        return held / sum(weight * worth[term] for term, weight in weights.items()) if held else 0.0

    def _is_on_a_page(self, term: Term) -> bool:
        synonyms = (other for other, likeness in self._relatives.get(term, {}).items() if likeness >= _SYNONYM)
        return not self._present.isdisjoint((term, *synonyms))

    def _summed(self, weights: Weights) -> list[Scores]:
        sums: list[Scores] = [{} for _ in self.pages]
        for term, weight in weights.items():
            _add(sums, self.evidence[term], weight)
        return sums

    def _trusted(self, keywords: Sequence[Weights]) -> list[tuple[Weights, float, list[Scores]]]:
        """A guess counts as far as the page bears it out: it has the others too, and this one beside the question."""
        found = [(keyword, *self._keyword_evidence(keyword)) for keyword in keywords]
        on_a_page = sum(any(places) for _, _, places in found) / max(len(found), 1)
        best = max((max(sums.values(), default=0) for sums in self._sums), default=0)
        trusted = []
        for keyword, evidence, places in found:
            beside = (sums.get(number, 0) for sums, whole in zip(self._sums, places, strict=True) for number in whole)
            agreement = max(beside, default=0) / best if best else float(any(places))
            trust = max(min(on_a_page / _PRESENT, 1) ** 2 * min(agreement / _AGREE + 0.3, 1), _DOUBTED_KEYWORD)
            if any(places) or (best and any(evidence)):
                trusted.append((keyword, _KEYWORD * trust, evidence))
        return trusted

    def _keyword_evidence(self, keyword: Weights) -> tuple[list[Scores], list[set[int]]]:
        """For each page, its scores, and the units that have all of its words."""
        sums, needed, places = self._summed(keyword), needed_terms(keyword), []
        for place, scores in enumerate(sums):
            each = [self.evidence[term][place] for term in needed]
            places.append(set(each[0]).intersection(*each[1:]))
            if len(keyword) > 1:
                factors = [((count + 0.3) / (len(needed) + 0.3)) ** _PHRASE_POWER for count in range(len(needed) + 1)]
                for number in scores:
                    scores[number] *= factors[sum([number in found for found in each])]
        return sums, places

    def _with_relatives(self, term: Term) -> list[Scores]:
        evidence: list[Scores] = [{} for _ in self.pages]
        weight = _RELATIVE_WEIGHT if len(self.pages) == 1 else _RELATIVE_AMONG_PAGES
        signs = {other: weight * likeness**2 for other, likeness in self._relatives.get(term, {}).items()}
        overall = self._rarity(term)
        self.worth[term] = self._specificity.get(term, 1) * overall
        for sign, strength in ({term: 1.0} | signs).items():
            if sign not in self._present:
                continue
            checkpoint()
            most = self._specificity.get(term, 1) * strength * self._rarity(sign)
            for page, scores, bodies, names in zip(self.pages, evidence, self.bodies, self.names, strict=True):
                for number, uses in self._uses(page, bodies[sign], names[sign]).items():
                    score = most * saturate(uses)
                    if known := scores.get(number):
                        score = max(score, known) + _SECOND_SIGN * min(score, known)
                    scores[number] = score
        for page, scores, holding in zip(self.pages, evidence, self._holding(term), strict=True):
            size = max(len(page.units), _SUBJECT_SMOOTHING)
            if holding and (share := rarity(holding, size) / overall) < 1:
                scores.update({number: score * share**_OWN_RARITY for number, score in scores.items()})
        return evidence

    def _rarity(self, term: Term) -> float:
        return rarity(sum(self._holding(term)), self._unit_count)

    def _holding(self, term: Term) -> list[float]:
        """For each page, how many units and titled groups have the term."""
        if term not in self._holders:
            self._holders[term] = [
                sum([count if count < 1 else 1 for count in bodies[term].values()])
                + sum(min(count, 1) for group, count in names[term].items() if page.groups[group].is_titled)
                for page, bodies, names in zip(self.pages, self.bodies, self.names, strict=True)
            ]
        return self._holders[term]

    def _uses(self, page: PageIndex, body: Counts, names: Counts) -> Counts:
        lengths, usual = page.bodies.lengths, self._usual_length
        uses = {number: count / length_factor(lengths[number], usual) for number, count in body.items()}
        for named, count in names.items():
            kind, _, units = page.groups[named]
            (strength, reach), match = _NAME_USES[kind], min(count, 1)
            for number in units[reach]:
                uses[number] = uses.get(number, 0) + match * strength
                if strength > _HEADING_FLOOR:
                    strength = max(strength * _HEADING_FADE, _HEADING_FLOOR)
        return uses

    def page_weights(self, question: Question) -> list[float]:
        """1 for the page that uses the question's words most densely, and less for the others."""
        if len(self.pages) == 1 or not question.weights:
            return [1] * len(self.pages)
        sizes = [len(page.units) for page in self.pages]
        fits = [0.0] * len(sizes)
        for term, weight in question.weights.items():
            uses = [
                sum(bodies[term].values()) + 2 * sum(n for at, n in names[term].items() if page.groups[at].is_titled)
                for page, bodies, names in zip(self.pages, self.bodies, self.names, strict=True)
            ]
            usual = sum(used / max(size, 1) for used, size in zip(uses, sizes, strict=True)) / len(sizes)
            for place, (used, size) in enumerate(zip(uses, sizes, strict=True) if usual else ()):
                density = (used + _SUBJECT_SMOOTHING * usual) / (size + _SUBJECT_SMOOTHING)
                fits[place] += weight * self._specificity.get(term, 1) * math.log(density / usual + 0.3)
        scale = _SUBJECT / math.sqrt(sum(question.weights.values()))
        fits = [
            scale * fit - _PAGE_LENGTH * math.log(max(size, _SHORT_PAGE)) for fit, size in zip(fits, sizes, strict=True)
        ]
        best = max(fits)
        return [math.exp(fit - best) for fit in fits]


def _add(sums: Iterable[Scores], evidence: Iterable[Scores], weight: float) -> None:
    checkpoint()
    for scores, found in zip(sums, evidence, strict=True):
        for number, score in found.items():
            scores[number] = scores.get(number, 0) + weight * score


def _shared(page: PageIndex, scores: Scores) -> Scores:
    """The best units, which come first, pass some of their scores on. Past a heading, only to units that match too."""
    shared, ties = dict(scores), page.ties
    for number in islice(scores, _SHARING_UNITS):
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
