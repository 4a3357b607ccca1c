"""Where one page has the terms of a question and its keywords.

Each term has one bit, so the terms in a unit, in its titles or around it are unions of masks.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, cached_property, reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

from websum.core.document import Passage
from websum.excerpt.question import MAX_TERMS, Question, Term, Weights, needed_terms
from websum.excerpt.rank.index import (
    SYNONYM,
    Counts,
    length_factor,
    page_index,
    rarity,
    relatives,
    saturate,
    shares_held,
    specificity,
)
from websum.excerpt.units import ITEM_END, ROW_END, Unit
from websum.runtime.deadline import checkpoint
from websum.text.words import stem, words

Scores = dict[int, float]  # It holds each score above 0, by the number of its unit.
Masks = defaultdict[int, int]  # The bits of the terms that a unit or a group's name holds, by its number.

_TITLE_REACH = 12  # Units below a title in which its words count as one use each.
_UNSEEN_UNITS = 10  # A page counts as this much longer, since on a very short one every word would seem common.
_ROW_COVERS = 0.7  # The share of the question that a row holds if rows like it are answers too.
_MOST_ROW_UNITS = 300  # So many are searched for the rows that match. Later ones count whole.


class Keyword(NamedTuple):
    """One of the caller's keywords, and where the page has it."""

    text: str
    weights: Weights  # The words of a long keyword count for less each.
    needed: int  # The mask that a text must have in order to have it.
    worth: float
    units: list[int]  # These units have it, or open a group whose name does.


class Matches:
    """Where one page has the terms of a question and its keywords."""

    def __init__(self, scope: Passage, question: Question) -> None:
        self.scope, self.question, self.page = scope, question, page_index(scope)
        self.layout = self.page.layout
        sought = dict.fromkeys(term for weights in (question.weights, *question.keyword_weights) for term in weights)
        self.bits = {term: 1 << place for place, term in enumerate(sought)}
        self.exact: Masks = defaultdict(int)  # A unit's body has these terms as the same word.
        self.loose: Masks = defaultdict(int)  # It may also have these as part of an identifier, or spelled alike.
        self.related: Masks = defaultdict(int)  # It may also have these as a word of like meaning.
        self.named: Masks = defaultdict(int)  # A group's name has these terms.
        self.named_related: Masks = defaultdict(int)
        self.present = 0  # The page has these terms somewhere.
        self.present_as_synonym = 0
        self.worth: dict[Term, float] = {}  # One use of a term is worth more if it is rare here and in English.
        self.holding: dict[Term, float] = {}  # This many units and titles hold each term.
        self.scores: dict[Term, Scores] = {}  # BM25 for each term, with titles and related words.
        self._usual_length = self.page.bodies.total_length / max(len(self.layout.units), 1)
        self.sample_size = len(self.layout.units) + _UNSEEN_UNITS
        for term in sought:
            checkpoint()
            self._add(term)

    def mask(self, wanted: Iterable[Term]) -> int:
        return reduce(or_, (self.bits.get(term, 0) for term in wanted), 0)

    def share_held(self, number: int) -> float:
        """The share of the question that a unit holds, with its titles. Rare terms weigh more."""
        mask = self.loose.get(number, 0) | union(self.named, self.layout.groups_around(number))
        return self.asked.worth_of(mask & self.asked.mask) / self.asked.total

    def _add(self, term: Term) -> None:
        """Find one term on the page, and record its worth, its scores and its place in the masks."""
        bit, is_english = self.bits[term], term.kind == "word" and self.question.language == "en"
        weight = specificity(stem(term.text)) if is_english else 1
        bodies, names, self.holding[term] = self._find(term)
        self.worth[term] = weight * rarity(self.holding[term], self.sample_size)
        self.scores[term] = scores = self._bm25(bodies, names, self.worth[term])
        self.present |= bit if bodies or names else 0
        for number, count in bodies.items():
            self.loose[number] |= bit
            if count >= 1:
                self.exact[number] |= bit
        for number in names:
            self.named[number] |= bit
        for other, likeness in self._relatives(term).items() if is_english and term in self.question.weights else ():
            bodies, names, holding = self._find(Term(other, "stem"))
            worth = weight * likeness**2 * rarity(holding, self.sample_size)
            for number, score in self._bm25(bodies, names, worth).items():
                if score > scores.get(number, 0):
                    scores[number] = score
            self.present_as_synonym |= bit if likeness >= SYNONYM else 0
            for masks, found in ((self.related, bodies), (self.named_related, names)):
                for number in found:
                    masks[number] |= bit

    def _relatives(self, term: Term) -> dict[str, float]:
        """The stems of like meaning that the page has. For "log normal", "lognormal" is one of each word."""
        found = relatives(stem(term.text))
        found |= {stem("".join(pair)): 1 for pair in self._word_pairs if term.text in pair}
        return {other: like for other, like in found.items() if other not in self._stems and self.page.has_stem(other)}

    @cached_property
    def _word_pairs(self) -> list[tuple[str, str]]:
        return [pair for pair in pairwise(words(self.question.text)[:MAX_TERMS]) if "".join(pair).isascii()]

    @cached_property
    def _stems(self) -> set[str]:
        return {stem(term.text) for term in self.question.weights}

    def _find(self, term: Term) -> tuple[Counts, Counts, float]:
        """The term's counts in bodies and in names, and how many units and titles hold it."""
        language, groups = self.question.language, self.layout.groups
        bodies, names = self.page.bodies.count([term], language)[term], self.page.names.count([term], language)[term]
        holding = sum([count if count < 1 else 1 for count in bodies.values()])
        return bodies, names, holding + sum(min(count, 1) for at, count in names.items() if groups[at].is_owner)

    def _bm25(self, bodies: Counts, names: Counts, worth: float) -> Scores:
        lengths, usual = self.page.bodies.lengths, self._usual_length
        uses = {number: count / length_factor(lengths[number], usual) for number, count in bodies.items()}
        for named, count in names.items():
            group = self.layout.groups[named]
            for number in group.units[: 1 if group.kind == "declaration" else _TITLE_REACH]:
                uses[number] = uses.get(number, 0) + min(count, 1)
        return {number: worth * saturate(used) for number, used in uses.items()}

    @cached_property
    def asked(self) -> Clues:
        return Clues(self, self.question.weights)

    @property
    def lacks_asked_keyword(self) -> bool:
        """Whether the page lacks a word that is both in the question and among the keywords."""
        return any(keyword.needed & self.asked.mask & ~self.present for keyword in self.keywords)

    @cached_property
    def keywords(self) -> list[Keyword]:
        found, groups = [], self.layout.groups
        for text, weights in zip(self.question.keywords, self.question.keyword_weights, strict=True):
            terms = needed_terms(weights)
            needed = self.mask(terms)
            units = [number for number, mask in self.exact.items() if mask & needed == needed]
            units += [groups[number].units.start for number, mask in self.named.items() if mask & needed == needed]
            shared = {term: weight / (1 if term.kind == "literal" else len(terms)) for term, weight in weights.items()}
            found.append(Keyword(text, shared, needed, max(map(self.worth.__getitem__, terms)), units))
        return found


class Clues:
    """Some weighted terms on one page: those of the question, of one part of it, or of the keywords."""

    def __init__(self, matches: Matches, weights: Weights) -> None:
        self.mask = matches.mask(weights)
        self.scores: Scores = {}
        for term, weight in weights.items():
            for number, score in matches.scores[term].items():
                self.scores[number] = self.scores.get(number, 0) + weight * score
        self.best = max(self.scores.values(), default=0)
        worths = {matches.bits[term]: weight * matches.worth[term] for term, weight in weights.items()}
        self.total = sum(worths.values()) or 1
        # Units of one page are compared by the terms that any of them could hold.
        self.attainable = sum(worths[matches.bits[term]] for term in weights if matches.scores[term]) or 1
        self.worth_of: Callable[[int], float] = cache(lambda mask: sum([w for bit, w in worths.items() if bit & mask]))

    def shares(self, masks: Iterable[int]) -> list[float]:
        """Return the share of the clues that each mask holds. Rare terms weigh more."""
        worth_of, own, attainable = self.worth_of, self.mask, self.attainable
        return [worth_of(mask & own) / attainable for mask in masks]

    def relative(self, numbers: Iterable[int]) -> list[float]:
        """The score of each unit, as a share of the best on the page."""
        scores, best = self.scores, self.best or 1
        return [scores.get(number, 0) / best for number in numbers]


def union(masks: Mapping[int, int], numbers: Iterable[int]) -> int:
    """The terms that any of these units or groups holds."""
    if isinstance(numbers, range) and len(numbers) > len(masks):
        numbers = filter(numbers.__contains__, masks)
    return reduce(or_, filter(None, map(masks.get, numbers)), 0)


def rows_like(page: Matches, best: int) -> list[Passage]:
    """The rows or items of a unit's table or list that hold all that its best row holds, if only some of them do."""
    layout, document, unit = page.layout, page.scope.document, page.layout.units[best]
    has_rows = unit.kind in ("table", "list") or not (document.is_markdown or unit.kind == "heading")
    # A word of a title or a header is about every row, and so tells none from another.
    titles = union(page.named, (at for at in layout.groups_around(best) if layout.groups[at].kind != "keys"))
    needed = page.loose.get(best, 0) & page.asked.mask & ~titles
    if document.syntax or not has_rows or not needed or page.share_held(best) < _ROW_COVERS:
        return []
    if frame := document.blocks[unit.block - 1].frame:
        run = layout.units_in(frame.start, frame.end)
    else:
        run = next((owner.units for owner in layout.owners(best)), range(len(layout.units)))
    alike = [at for at in run if page.loose.get(at, 0) & needed == needed and layout.units[at].kind == unit.kind]
    rows = [row for number in alike[:_MOST_ROW_UNITS] for row in _rows_of(page.scope, layout.units[number])]
    weights = {term: w * page.worth[term] for term, w in page.question.weights.items() if page.bits[term] & needed}
    shares = shares_held([document.markdown[row.start : row.end] for row in rows], weights, page.question.language)
    most = max(shares, default=0)
    matching = [row for row, share in zip(rows, shares, strict=False) if share == most]
    if len(matching) < 2 or (len(matching) == len(rows) and len(alike) == len(run)):
        return []
    later = (layout.units[number] for number in alike[_MOST_ROW_UNITS:])
    return matching + [replace(page.scope, start=other.start, end=other.end) for other in later]


def _rows_of(scope: Passage, unit: Unit) -> list[Passage]:
    start, end = unit.body, unit.end
    if frame := scope.document.blocks[unit.block - 1].frame:
        start, end = max(start, frame.body_start), min(end, frame.body_end)
    row_ends = (ITEM_END if unit.kind == "list" else ROW_END).finditer(scope.document.markdown, start, end)
    edges = [start - 1, *(found.start() for found in row_ends), end]
    return [replace(scope, start=before + 1, end=after) for before, after in pairwise(edges) if before + 1 < after]
