"""What the model is told: named columns of numbers about a page's likeliest units, its groups, and the page itself.

A new sign of a good passage is one more column here; `training/ranker.py` then finds its weight. Each term of the
question and the keywords has one bit, so the terms in a unit, its titles or its neighbours are unions of masks.
"""

from __future__ import annotations

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property, reduce
from itertools import pairwise
from operator import or_

from websum.core.document import Passage
from websum.excerpt.entries import defined_names
from websum.excerpt.question import MAX_TERMS, Question, Term, Weights, needed_terms
from websum.excerpt.rank.index import (
    SYNONYM,
    Counts,
    length_factor,
    page_index,
    rarity,
    relatives,
    saturate,
    specificity,
)
from websum.excerpt.units import Group, introduces
from websum.runtime.deadline import checkpoint
from websum.text.words import fold, stem, terms, words

Columns = dict[str, list[float]]  # For each feature, a value for each row.
Scores = dict[int, float]  # By the number of the unit. Only those above 0.
Masks = defaultdict[int, int]  # The bits of the terms that a unit or a group's name holds, by its number.

CANDIDATES = 40  # Units with the best BM25 scores, which the model judges together with their neighbours.
_CANDIDATES_FOR_A_PART = 12
_WITH_NEIGHBOURS = 4  # One in so many candidates, the best, brings its neighbours.
_TITLE_REACH = 12  # Units below a title in which its words count as one use each.
_LARGEST_ENTRY = 40  # Units. Of a longer section, a unit is judged by so many around it.
_NEAR = 100  # Bytes within which terms stand close together.
_ADJACENT = 25  # Bytes from the start of one word to the start of the next in a phrase.
_GROUPS_BY_HITS, _GROUPS_BY_NAME = 12, 12  # Units and names whose groups are judged as the whole that is wanted.
SIGNATURE_LENGTH = 2500  # Bytes. Of a longer entry, the opening has the signature and what it takes.
_FEWEST_ITEMS = 4  # In a list.
_ASKS_FOR_A_NUMBER = re.compile(r"\b(?:how (?:many|much|long|large|big|often)|when|size|percent\w*|year)\b", re.I)
_ASKS_FOR_CONTENTS = re.compile(r"\b(?:contents|toc)\b", re.IGNORECASE)
_DIGITS = re.compile(rb"\d\d")
_NUMBERING = re.compile(r"^[A-Z]?[\d.]+ +")


class Matches:
    """Where one page has the terms of a question and its keywords."""

    def __init__(self, scope: Passage, question: Question) -> None:
        self.scope, self.question, self.page = scope, question, page_index(scope)
        self.layout = self.page.layout
        sought = dict.fromkeys(term for weights in (question.weights, *question.keyword_weights) for term in weights)
        self.bits = {term: 1 << place for place, term in enumerate(sought)}
        self.exact: Masks = defaultdict(int)  # In a unit's body, as the same word.
        self.loose: Masks = defaultdict(int)  # Also as part of an identifier, or spelled alike.
        self.related: Masks = defaultdict(int)  # Also as a word of like meaning.
        self.named: Masks = defaultdict(int)  # In a group's name.
        self.named_related: Masks = defaultdict(int)
        self.present = 0  # Anywhere on the page.
        self.present_as_synonym = 0
        self.worth: dict[
            Term, float
        ] = {}  # What one use of each term is worth: more if it is rare here and in English.
        self.holding: dict[Term, float] = {}  # How many units and titles hold each term.
        self.scores: dict[Term, Scores] = {}  # BM25 for each term, with titles and related words.
        self._usual_length = self.page.bodies.total_length / max(len(self.layout.units), 1)
        for term in sought:
            checkpoint()
            self._add(term)

    def mask(self, wanted: Iterable[Term]) -> int:
        return reduce(or_, (self.bits.get(term, 0) for term in wanted), 0)

    def share_held(self, number: int) -> float:
        """The share of the question that a unit holds, with its titles. Rare terms weigh more."""
        mask = self.loose.get(number, 0) | _union(self.named, self.layout.groups_around(number))
        return self.asked.worth_of(mask & self.asked.mask) / self.asked.total

    def _add(self, term: Term) -> None:
        bit, is_english = self.bits[term], term.kind == "word" and self.question.language == "en"
        weight = specificity(stem(term.text)) if is_english else 1
        bodies, names, self.holding[term] = self._find(term)
        self.worth[term] = weight * rarity(self.holding[term], len(self.layout.units))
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
            worth = weight * likeness**2 * rarity(holding, len(self.layout.units))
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

    @cached_property
    def guessed(self) -> Clues:
        """The keywords' terms. The words of a long keyword count for less each."""
        weights: dict[Term, float] = {}
        for keyword in self.question.keyword_weights:
            for term, weight in keyword.items():
                share = 1 if term.kind == "literal" else 1 / len(needed_terms(keyword))
                weights[term] = max(weights.get(term, 0), weight * share)
        return Clues(self, weights)

    @cached_property
    def keywords(self) -> list[tuple[int, float]]:
        """For each keyword, the mask that a text needs in order to have it, and what it is worth."""
        needed = map(needed_terms, self.question.keyword_weights)
        return [(self.mask(each), max(map(self.worth.__getitem__, each))) for each in needed]

    @cached_property
    def keywords_found(self) -> list[bool]:
        """For each keyword, whether one unit or name has all of its words."""
        masks = {*self.exact.values(), *self.named.values()}
        return [any(mask & needed == needed for mask in masks) for needed, _ in self.keywords]

    @cached_property
    def units_by_keyword(self) -> dict[str, list[int]]:
        """For each keyword, the units that have all of its words, and the first units of groups whose names do."""
        groups, found = self.layout.groups, {}
        for keyword, (needed, _) in zip(self.question.keywords, self.keywords, strict=True):
            found[keyword] = [number for number, mask in self.exact.items() if mask & needed == needed]
            found[keyword] += [groups[at].units.start for at, mask in self.named.items() if mask & needed == needed]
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
        """For each mask, the share of the clues that it holds. Rare terms weigh more."""
        worth_of, own, attainable = self.worth_of, self.mask, self.attainable
        return [worth_of(mask & own) / attainable for mask in masks]

    def relative(self, numbers: Iterable[int]) -> list[float]:
        """The score of each unit, as a share of the best on the page."""
        scores, best = self.scores, self.best or 1
        return [scores.get(number, 0) / best for number in numbers]


class Candidates:
    """The units of a page that may answer a question, or one part of it, and their features."""

    def __init__(self, matches: Matches, part: Question | None = None) -> None:
        self.matches, self.question, self._layout = matches, part or matches.question, matches.layout
        self._is_part = part is not None
        self.asked = Clues(matches, _spelled_as_in(matches.question, part)) if part else matches.asked
        guessed = matches.guessed
        self.scores: Scores = dict(zip(self.asked.scores, self.asked.relative(self.asked.scores), strict=True))
        for number, score in zip(guessed.scores, guessed.relative(guessed.scores), strict=True):
            self.scores[number] = self.scores.get(number, 0) + score * self._keywords_found
        self.numbers = self._choose(_CANDIDATES_FOR_A_PART if part else CANDIDATES) if self._has_a_subject else []

    @property
    def _has_a_subject(self) -> bool:
        matches = self.matches
        subjects = _spelled_as_in(matches.question, self.question, self.question.subjects)
        is_present = matches.mask(subjects) & (matches.present | matches.present_as_synonym)
        return bool(is_present) or (not self._is_part and any(matches.keywords_found))

    @cached_property
    def _keywords_found(self) -> float:
        found = self.matches.keywords_found
        return sum(found) / len(found) if found else 0.0

    def _choose(self, count: int) -> list[int]:
        """The best by BM25, some by the question alone in case the keywords mislead, and the neighbours of the best."""
        best = heapq.nlargest(count, self.scores, key=self.scores.__getitem__)
        own = heapq.nlargest(count // 2, self.asked.scores, key=self.asked.scores.__getitem__)
        units, chosen = self._layout.units, {*best, *own}
        for number in best[: count // _WITH_NEIGHBOURS]:
            chosen.update([number - 1] if number and not units[number].is_titled else [])
            for following in range(number + 1, min(number + 3, len(units))):
                if units[following].is_titled:
                    break
                chosen.add(following)
        return sorted(chosen)

    @cached_property
    def _keywords_agree(self) -> float:
        """How well the question matches where the keywords match best. Wrong keywords point elsewhere."""
        guessed = self.matches.guessed.scores
        return max(self.asked.relative(heapq.nlargest(3, guessed, key=guessed.__getitem__)), default=0)

    @cached_property
    def columns(self) -> Columns:
        """The features of each of `numbers`."""
        checkpoint()
        return self._match_columns() | self._neighbour_columns() | self._unit_columns() | self._question_columns()

    @cached_property
    def _owners(self) -> list[int]:
        """For each candidate, the number of its innermost section or entry, or -1."""
        groups = self._layout.groups
        return [next((at for at in around if groups[at].is_owner), -1) for around in self._groups_around]

    @cached_property
    def _groups_around(self) -> list[list[int]]:
        return [list(self._layout.groups_around(number)) for number in self.numbers]

    def _entry_of(self, number: int, owner: int) -> range:
        units = self._layout.groups[owner].units if owner >= 0 else range(len(self._layout.units))
        reach = _LARGEST_ENTRY if len(units) <= _LARGEST_ENTRY else _LARGEST_ENTRY // 8
        return range(max(number - reach, units.start), min(number + reach + 1, units.stop))

    @cached_property
    def _masks(self) -> dict[str, list[int]]:
        """For each candidate, the terms in ever wider parts of the page around it."""
        matches, groups, numbers = self.matches, self._layout.groups, self.numbers
        in_units = cache(lambda units: _union(matches.loose, units))
        path = [_union(matches.named, around) for around in self._groups_around]
        unit = [matches.loose.get(number, 0) | mask for number, mask in zip(numbers, path, strict=True)]
        entries = list(map(self._entry_of, numbers, self._owners))
        return {
            "body": [matches.exact.get(number, 0) for number in numbers],
            "title": [matches.named.get(owner, 0) for owner in self._owners],
            "label": [
                _union(matches.named, [at for at in ats if not groups[at].is_owner]) for ats in self._groups_around
            ],
            "path": path,
            "unit": unit,
            "beside": [
                mask | _union(matches.loose, range(max(number - 1, entry.start), min(number + 2, entry.stop)))
                for number, mask, entry in zip(numbers, unit, entries, strict=True)
            ],
            "entry": [mask | in_units(entry) for mask, entry in zip(unit, entries, strict=True)],
        }

    def _match_columns(self) -> Columns:
        matches, numbers, asked, guessed = self.matches, self.numbers, self.asked, self.matches.guessed
        columns: Columns = {}
        for name, clues in (("question", asked), ("keywords", guessed)):
            columns[f"{name}_score"] = scores = clues.relative(numbers)
            columns[f"{name}_log_score"] = [math.log1p(10 * score) for score in scores]
            for place, masks in self._masks.items():
                columns[f"{name}_in_{place}"] = clues.shares(masks)
        columns["question_in_related_words"] = asked.shares(
            mask | matches.related.get(number, 0) | _union(matches.named_related, around)
            for number, mask, around in zip(numbers, self._masks["unit"], self._groups_around, strict=True)
        )
        columns["question_in_related_title"] = asked.shares(matches.named_related.get(at, 0) for at in self._owners)
        names = matches.mask(
            term for term in matches.bits if term.text in self.question.names or term.kind == "literal"
        )
        columns["names_in_unit"] = asked.shares(mask & names for mask in self._masks["unit"])
        columns["names_in_title"] = asked.shares(mask & names for mask in self._masks["title"])
        columns["new_keywords_in_unit"] = guessed.shares(mask & ~matches.asked.mask for mask in self._masks["unit"])
        columns["whole_keywords_in_unit"] = list(map(self._whole_keywords, self._masks["unit"]))
        columns["whole_keywords_in_title"] = list(map(self._whole_keywords, self._masks["title"]))
        columns["title_is_asked"] = list(map(cache(self.share_asked), self._owners))
        columns["other_parts_score"] = matches.asked.relative(numbers if self._is_part else [-1] * len(numbers))
        places = list(map(self._places, numbers))
        columns["question_close_together"] = [max(asked.shares(_windows(found)), default=0) for found in places]
        columns["question_in_order"] = asked.shares(map(self._in_order, places))
        return columns

    def _whole_keywords(self, mask: int) -> float:
        keywords = self.matches.keywords
        held = sum([worth for needed, worth in keywords if mask & needed == needed])
        return held and held / sum([worth for _, worth in keywords])

    def share_asked(self, group: int) -> float:
        """The share of a group's name that the question or a keyword has. Of a signature, only the name counts."""
        if not self.matches.named.get(group):
            return 0
        name = _NUMBERING.sub("", self._layout.groups[group].name)
        stems = terms(defined[-1].rpartition(".")[2] if "(" in name and (defined := defined_names(name)) else name)
        return sum(map(self._all_stems.__contains__, stems)) / len(stems) if stems else 0

    @cached_property
    def _all_stems(self) -> set[str]:
        return {stem(term.text) for term in self.matches.bits}

    @cached_property
    def _beginnings(self) -> list[tuple[int, bytes]]:
        """The bit of each word of the question, in order, with what all of its forms begin with."""
        language, bits = self.question.language, self.matches.bits
        asked = (term for term in bits if bits[term] & self.asked.mask and term.kind != "literal")
        return [(bits[term], (stem(term.text, language).rstrip("i") or fold(term.text)).encode()) for term in asked]

    def _places(self, number: int) -> list[tuple[int, int]]:
        """Where a unit has the question's words, each with its bit. It is empty if the unit has fewer than two."""
        held, places = self.matches.loose.get(number, 0) & self.asked.mask, list[tuple[int, int]]()
        text = self.matches.page.bodies.text(number) if held.bit_count() > 1 else b""
        for bit, beginning in self._beginnings if text else ():
            at = text.find(beginning) if bit & held else -1
            while at >= 0 and len(places) < MAX_TERMS:
                places.append((at, bit))
                at = text.find(beginning, at + _ADJACENT)
        return sorted(places)

    def _in_order(self, places: Sequence[tuple[int, int]]) -> int:
        """The terms that stand right before or after the same term as in the question."""
        pairs = pairwise(places)
        return reduce(or_, (a | b for (at, a), (to, b) in pairs if to - at <= _ADJACENT and b in (a << 1, a << 2)), 0)

    def _neighbour_columns(self) -> Columns:
        """An answer often follows its cue, or stands in an entry that matches as a whole."""
        numbers, units, document = self.numbers, self._layout.units, self.matches.scope.document
        best = max(self.scores.values())
        entries = list(map(self._entry_of, numbers, self._owners))

        def score(number: int) -> float:
            return (self.scores.get(number, 0) / best) ** 2

        def in_entry(step: int) -> list[float]:
            return [score(at + step) if at + step in entry else 0 for at, entry in zip(numbers, entries, strict=True)]

        best_in = cache(lambda entry: max(map(score, entry)))
        order = {at: place for place, at in enumerate(sorted(numbers, key=score, reverse=True))}
        before = in_entry(-1)
        return {
            "score": list(map(score, numbers)),
            "log_place_by_score": [math.log1p(order[at]) for at in numbers],
            "score_before": before,
            "score_two_before": in_entry(-2),
            "score_after": in_entry(1),
            "score_of_lead_in": [
                s and s * introduces(document, units[at - 1]) for at, s in zip(numbers, before, strict=True)
            ],
            "best_score_in_entry": list(map(best_in, entries)),
            "score_of_surroundings": [sum(map(score, range(at - 5, at + 6))) - score(at) for at in numbers],
        }

    def _unit_columns(self) -> Columns:
        """What a unit is, whatever it matches, and whether that is the kind of thing that was asked for."""
        page, question, numbers, groups = self.matches.page, self.question, self.numbers, self._layout.groups
        units = [self._layout.units[number] for number in numbers]
        is_prose = not self.matches.scope.document.syntax
        is_code = [is_prose and unit.kind == "code" for unit in units]
        wants_signposts = question.wants_links or _ASKS_FOR_CONTENTS.search(question.text)
        wants_number = _ASKS_FOR_A_NUMBER.search(question.text)
        starts = [groups[owner].units.start if owner >= 0 else 0 for owner in self._owners]
        return {
            "is_code": [*is_code],
            "is_wanted_code": [question.wants_example and code for code in is_code],
            "is_rows": [unit.kind in ("list", "table") for unit in units],
            "is_signpost": [not wants_signposts and page.is_signpost(number) for number in numbers],
            "is_titled": [unit.is_titled for unit in units],
            "is_in_entry": [owner >= 0 and groups[owner].kind == "entry" for owner in self._owners],
            "has_wanted_number": [bool(wants_number and _DIGITS.search(page.bodies.text(at))) for at in numbers],
            "log_length": [math.log(page.bodies.lengths[number] + 20) for number in numbers],
            "log_place_in_entry": [math.log1p(number - start) for number, start in zip(numbers, starts, strict=True)],
        }

    def _question_columns(self) -> Columns:
        """These are the same for every unit. They tell the model how far to trust the other columns."""
        values = {
            "is_part": self._is_part,
            "wants_example": self.question.wants_example,
            "wants_whole": bool(self.question.shape),
            "log_terms": math.log1p(len(self.question.weights)),
            "question_on_page": self.asked.attainable / self.asked.total,
            "has_keywords": bool(self.question.keywords),
            "keywords_found": self._keywords_found,
            "keywords_agree": self._keywords_agree,
        }
        return {name: [float(value)] * len(self.numbers) for name, value in values.items()}

    def page_columns(self, shares: Sequence[float]) -> Columns:
        """What tells whether the page answers at all. `shares` is the chance of each candidate to be its best unit."""
        matches, asked, guessed, columns = self.matches, self.asked, self.matches.guessed, self.columns

        def expected(column: Iterable[float]) -> float:
            return sum([share * value for share, value in zip(shares, column, strict=True)])

        on_page, keywords_on_page = asked.attainable / asked.total, guessed.attainable / guessed.total
        has_keywords, missing = bool(matches.keywords), asked.mask & ~matches.present
        subjects = [term for term in self.question.weights if term in matches.bits]
        rarest = max(subjects, key=lambda term: self.question.weights[term] * matches.worth[term], default=None)
        values = {
            "question_absent": asked.worth_of(missing) / asked.total,
            "question_in_body": on_page * expected(columns["question_in_body"]),
            "question_in_unit": on_page * expected(columns["question_in_unit"]),
            "question_in_related_words": on_page * expected(columns["question_in_related_words"]),
            "question_in_entry": on_page * expected(columns["question_in_entry"]),
            "question_in_path": on_page * expected(columns["question_in_path"]),
            "question_in_order": on_page * expected(columns["question_in_order"]),
            "log_question_score": math.log1p(asked.best * expected(columns["question_score"])),
            "lacks_rarest_term": bool(rarest and matches.bits[rarest] & missing),
            "lacks_a_name": any(term.text in self.question.names and matches.bits[term] & missing for term in subjects),
            "lacks_a_keyword_that_was_asked": bool(missing & guessed.mask),
            "has_keywords": has_keywords,
            "keywords_found": self._keywords_found,
            "first_keyword_found": has_keywords and matches.keywords_found[0],
            "keywords_in_entry": keywords_on_page * expected(columns["keywords_in_entry"]),
            "whole_keywords_in_unit": expected(columns["whole_keywords_in_unit"]),
            "keywords_agree": self._keywords_agree,
            "title_is_asked": expected(columns["title_is_asked"]),
            "is_signpost": expected(columns["is_signpost"]),
            "best_share": max(shares),
            "log_terms": math.log1p(len(self.question.weights)),
            "log_units": math.log(len(self._layout.units)),
            "is_part": self._is_part,
        }
        return {name: [float(value)] for name, value in values.items()}

    def is_named_by_question(self, group: int, least: float) -> bool:
        """Whether at least this share of a title is in the question, and of the question in the title."""
        asked = self.asked
        in_title = asked.worth_of(self.matches.named.get(group, 0) & asked.mask) / asked.total
        return self._layout.groups[group].is_owner and in_title >= least and self.share_asked(group) >= least

    def wholes(self, shares: Scores) -> tuple[list[range], Columns]:
        """The lists, sections and entries that may be wanted whole, and their features."""
        matches, layout, shape = self.matches, self._layout, self.question.shape
        asked, guessed = self.asked, matches.guessed
        hits = heapq.nlargest(_GROUPS_BY_HITS, shares, key=shares.__getitem__)
        named = heapq.nlargest(_GROUPS_BY_NAME, matches.named, key=lambda at: asked.worth_of(matches.named[at]))
        numbers = sorted({*named, *(at for hit in hits for at in layout.groups_around(hit))})
        numbers = [at for at in numbers if layout.groups[at].kind != "keys"]
        groups: list[Group] = [layout.groups[at] for at in numbers]
        spans = [matches.page.opening(g.units, SIGNATURE_LENGTH) if shape == "signature" else g.units for g in groups]
        names = [matches.named.get(at, 0) for at in numbers]
        paths = [_union(matches.named, layout.groups_around(units.start)) for units in spans]
        held = [path | _union(matches.loose, units) for path, units in zip(paths, spans, strict=True)]
        mass = [sum([share for at, share in shares.items() if at in units]) for units in spans]
        lengths = [math.log(matches.page.length(units) + 20) for units in spans]
        wants_list, trust = shape in ("every", "list"), self._keywords_found
        return spans, {
            "share_of_hits": mass,
            "log_share_of_hits": [math.log(share + 0.01) for share in mass],
            "question_in_name": asked.shares(names),
            "question_in_opening": asked.shares(
                p | matches.loose.get(s.start, 0) for p, s in zip(paths, spans, strict=True)
            ),
            "question_in_group": asked.shares(held),
            "keywords_in_name": [trust * share for share in guessed.shares(names)],
            "whole_keywords_in_group": [trust * self._whole_keywords(mask) for mask in held],
            "name_is_asked": list(map(self.share_asked, numbers)),
            "log_length": lengths,
            "log_length_past_a_reply": [max(length - math.log(4 * SIGNATURE_LENGTH), 0) for length in lengths],
            "is_wanted_list": [wants_list and layout.items(units) >= _FEWEST_ITEMS for units in spans],
            "log_wanted_items": [wants_list * math.log1p(min(layout.items(units), 30)) for units in spans],
            "is_wanted_declaration": [not wants_list and group.kind != "list" for group in groups],
            "is_signpost": [matches.page.is_signpost(units[len(units) // 2]) for units in spans],
        }


def pages_columns(pages: Sequence[Candidates], logits: Sequence[float]) -> Columns:
    """What tells which of several pages answers. `logits` is each page's own verdict, as log-odds."""
    sizes = [len(page.matches.layout.units) for page in pages]
    density, rare_terms, total = [0.0] * len(pages), [0.0] * len(pages), 0.0
    for term, weight in pages[0].matches.question.weights.items():
        holding = [page.matches.holding.get(term, 0) for page in pages]
        if usual := sum(held / size for held, size in zip(holding, sizes, strict=True)) / len(pages):
            weight *= specificity(stem(term.text))
            total += weight
            for place, (held, size) in enumerate(zip(holding, sizes, strict=True)):
                # A short page is taken to be partly like the others, so that one mention does not decide.
                density[place] += weight * math.log((held + 100 * usual) / (size + 100) / usual + 0.3)
                rare_terms[place] += weight * min(held, 1) * math.log(len(pages) / sum(map(bool, holding)))
    scale = math.sqrt(total) or 1
    return {
        "own_verdict": list(logits),
        "density_of_terms": [value / scale for value in density],
        "terms_that_others_lack": [value / scale for value in rare_terms],
        "log_units": [math.log(size) for size in sizes],
    }


def _union(masks: Mapping[int, int], numbers: Iterable[int]) -> int:
    if isinstance(numbers, range) and len(numbers) > len(masks):
        numbers = filter(numbers.__contains__, masks)
    return reduce(or_, filter(None, map(masks.get, numbers)), 0)


def _windows(places: Sequence[tuple[int, int]]) -> Iterable[int]:
    """The terms in each short stretch of a unit."""
    for first, (start, mask) in enumerate(places):
        yield reduce(or_, (bit for at, bit in places[first + 1 : first + 8] if at - start <= _NEAR), mask)


def _spelled_as_in(whole: Question, part: Question, wanted: Iterable[Term] | None = None) -> dict[Term, float]:
    """The terms of the whole question that a part has, since two parts may inflect one word differently."""
    stems = {(stem(term.text, whole.language), term.kind) for term in (part.weights if wanted is None else wanted)}
    return {term: w for term, w in whole.weights.items() if (stem(term.text, whole.language), term.kind) in stems}
