"""What the model is told: named columns of numbers about a page's likeliest units, its groups, and the page itself.

A new sign of a good passage is one more column here, and `training/ranker.py` then finds its weight.
"""

from __future__ import annotations

import heapq
import math
import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from websum.excerpt.entries import defined_names
from websum.excerpt.question import Question, Term
from websum.excerpt.rank.index import is_english, specificity
from websum.excerpt.rank.matches import Clues, Matches, Scores, union
from websum.excerpt.rank.model import Columns
from websum.excerpt.units import introduces
from websum.runtime.deadline import checkpoint
from websum.text.words import stem, terms

_CANDIDATES = 40  # Units with the best BM25 scores, which the model judges together with their neighbours.
_CANDIDATES_FOR_A_PART = 12
_WITH_NEIGHBOURS = 4  # The best quarter of the candidates bring their neighbours.
_LARGEST_ENTRY = 40  # In a section with more units, a unit is judged by this many around it.
_WHOLE_CANDIDATES = 12  # So many of the best units, and of the best names, have their groups judged as wanted whole.
_RARE_WORD = 0.88  # The specificity from which a word is rare in English.
_SIGNATURE_LENGTH = 2500  # An entry's first bytes, up to this many, hold its signature and what it takes.
_SHORT_PAGE = 30  # A page with fewer units counts as short.
_FEWEST_ITEMS = 4  # A list that is wanted whole has at least this many items.
_ASKS_FOR_A_NUMBER = re.compile(r"\b(?:how (?:many|much|long|large|big|often)|when|size|percent\w*|year)\b", re.I)
_ASKS_FOR_CONTENTS = re.compile(r"\b(?:contents|toc)\b", re.IGNORECASE)
_DIGITS = re.compile(rb"\d\d")
# Under such a title a page treats other people's work, or repeats its own in short.
_ASIDE = re.compile(r"(?i)related|conclu|acknowl|background|future|see also|history|references|bibliography")
_NUMBERING = re.compile(r"^[A-Z]?[\d.]+ +")


class Candidates:
    """The units of a page that may answer a question, or one part of it, and their features."""

    def __init__(self, matches: Matches, part: Question | None = None) -> None:
        self.matches, self.question, self._layout = matches, part or matches.question, matches.layout
        self.is_part = part is not None
        self.asked = Clues(matches, _spelled_as_in(matches.question, part.weights)) if part else matches.asked
        # A keyword that shares words only with other parts of the question is about those.
        others = matches.asked.mask & ~self.asked.mask
        self._keywords = [one for one in matches.keywords if one.needed & self.asked.mask or not one.needed & others]
        self._keywords_found = sum(bool(one.units) for one in self._keywords) / max(len(self._keywords), 1)
        weighted = sorted((pair for one in self._keywords for pair in one.weights.items()), key=lambda pair: pair[1])
        self._guessed = guessed = Clues(matches, dict(weighted))
        self.scores: Scores = dict(zip(self.asked.scores, self.asked.relative(self.asked.scores), strict=True))
        for number, score in zip(guessed.scores, guessed.relative(guessed.scores), strict=True):
            self.scores[number] = self.scores.get(number, 0) + score * self._keywords_found
        subjects = matches.mask(_spelled_as_in(matches.question, self.question.subjects))
        is_matched = subjects & (matches.present | matches.present_as_synonym) or (self._keywords_found and not part)
        self.numbers = self._choose(_CANDIDATES_FOR_A_PART if part else _CANDIDATES) if is_matched else []

    def _choose(self, count: int) -> list[int]:
        """The best by BM25, some by the question alone in case the keywords mislead, and the neighbours of the best."""
        best = heapq.nlargest(count, self.scores, key=self.scores.__getitem__)
        own = heapq.nlargest(count // 2, self.asked.scores, key=self.asked.scores.__getitem__)
        units, chosen = self._layout.units, {*best, *own}
        for number in best[: count // _WITH_NEIGHBOURS]:
            chosen.update(owner.units.start for owner in self._layout.owners(number)[:1])
            chosen.update([number - 1] if number and not units[number].is_titled else [])
            for following in range(number + 1, min(number + 3, len(units))):
                if units[following].is_titled:
                    break
                chosen.add(following)
        return sorted(chosen)

    @cached_property
    def _keywords_agree(self) -> float:
        """How well the question matches where the keywords match best. Wrong keywords point elsewhere."""
        guessed = self._guessed.scores
        return max(self.asked.relative(heapq.nlargest(3, guessed, key=guessed.__getitem__)), default=0)

    @cached_property
    def columns(self) -> Columns:
        """The features of each of `numbers`."""
        checkpoint()
        return self._match_columns() | self._neighbour_columns() | self._unit_columns()

    @cached_property
    def _owners(self) -> list[int]:
        """Return the number of each candidate's innermost section or entry, or -1."""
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
        """Return the terms in ever wider parts of the page around each candidate."""
        matches, numbers = self.matches, self.numbers
        in_units = cache(lambda units: union(matches.loose, units))
        path = [union(matches.named, around) for around in self._groups_around]
        unit = [matches.loose.get(number, 0) | mask for number, mask in zip(numbers, path, strict=True)]
        entries = list(map(self._entry_of, numbers, self._owners))
        return {
            "body": [matches.exact.get(number, 0) for number in numbers],
            "title": [matches.named.get(owner, 0) for owner in self._owners],
            "path": path,
            "unit": unit,
            "beside": [
                mask | union(matches.loose, range(max(number - 1, entry.start), min(number + 2, entry.stop)))
                for number, mask, entry in zip(numbers, unit, entries, strict=True)
            ],
            "entry": [mask | in_units(entry) for mask, entry in zip(unit, entries, strict=True)],
        }

    def _match_columns(self) -> Columns:
        """Return the features that say how well each candidate and its surroundings match the terms."""
        matches, numbers, asked, guessed = self.matches, self.numbers, self.asked, self._guessed
        masks = self._masks
        related = [
            mask | matches.related.get(number, 0) | union(matches.named_related, around)
            for number, mask, around in zip(numbers, masks["unit"], self._groups_around, strict=True)
        ]
        related_beside = (
            mask | union(matches.related, range(number - 1, number + 2))
            for number, mask in zip(numbers, masks["beside"], strict=True)
        )
        names = matches.mask(
            term for term in matches.bits if term.text in self.question.names or term.kind == "literal"
        )
        figures = matches.mask(term for term in matches.bits if term.text.isdigit())
        rare = matches.mask(term for term in matches.bits if specificity(stem(term.text)) > _RARE_WORD)
        columns = {
            "question_score": [math.log1p(10 * score) for score in asked.relative(numbers)],
            "keywords_score": [math.log1p(10 * score) for score in guessed.relative(numbers)],
            **{f"question_in_{at}": asked.shares(masks[at]) for at in ("body", "path", "unit", "beside", "entry")},
            **{f"keywords_in_{at}": guessed.shares(masks[at]) for at in ("body", "path", "unit", "entry")},
            "question_in_related_words": asked.shares(related),
            "question_in_related_words_beside": asked.shares(related_beside),
            "log_terms_in_body": [math.log1p((mask & asked.mask).bit_count()) for mask in masks["body"]],
            "names_in_unit": asked.shares(mask & names for mask in masks["unit"]),
            "names_in_path": asked.shares(mask & names for mask in masks["path"]),
            "numbers_in_body": asked.shares(mask & figures for mask in masks["body"]),
            "rare_words_in_unit": asked.shares(mask & rare for mask in masks["unit"]),
            "new_keywords_in_unit": guessed.shares(mask & ~matches.asked.mask for mask in masks["unit"]),
            "whole_keywords_in_unit": list(map(self._whole_keywords, masks["unit"])),
            "whole_keywords_in_title": list(map(self._whole_keywords, masks["title"])),
            "title_is_asked": list(map(cache(self.share_asked), self._owners)),
        }
        # These products tell the model how far to trust a column for this question.
        for name, condition, factor in (
            ("question_score", "without_keywords", not self._keywords),
            ("question_in_related_words", "without_keywords", not self._keywords),
            ("question_score", "by_length", math.log1p(len(self.question.weights))),
            ("keywords_score", "if_they_agree", self._keywords_agree),
            ("keywords_score", "if_all_are_found", self._keywords_found**4),
            ("whole_keywords_in_unit", "if_they_agree", self._keywords_agree),
        ):
            columns[f"{name}_{condition}"] = [factor * value for value in columns[name]]
        return columns

    def _whole_keywords(self, mask: int) -> float:
        """The share of the keywords of which a mask has every word."""
        held = sum([one.worth for one in self._keywords if mask & one.needed == one.needed])
        return held and held / sum([one.worth for one in self._keywords])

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

    def _neighbour_columns(self) -> Columns:
        """An answer often follows its cue, or stands among other matches."""
        numbers, units, document = self.numbers, self._layout.units, self.matches.scope.document
        best = max(self.scores.values())

        @cache
        def score(number: int) -> float:
            return (self.scores.get(number, 0) / best) ** 2

        def in_same_block(number: int, other: int) -> float:
            return score(other) and score(other) * (units[other].block == units[number].block)

        def of_lead_in(number: int) -> float:
            if not number or units[number].is_titled:
                return 0
            return score(number - 1) * introduces(document, units[number - 1])

        order = {at: place for place, at in enumerate(sorted(numbers, key=score, reverse=True))}
        return {
            "score": list(map(score, numbers)),
            "log_place_by_score": [math.log1p(order[at]) for at in numbers],
            "score_in_same_block": [max(in_same_block(at, at - 1), in_same_block(at, at + 1)) for at in numbers],
            "score_of_lead_in": list(map(of_lead_in, numbers)),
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
        titles = f"{self.matches.scope.document.metadata.title} {groups[0].name if groups else ''}"
        is_about_title = set(terms(question.text)) <= set(terms(titles))
        return {
            "is_code": [*is_code],
            "is_wanted_code": [question.wants_example and code for code in is_code],
            "is_rows": [unit.kind in ("list", "table") for unit in units],
            "is_signpost": [not wants_signposts and page.is_signpost(number) for number in numbers],
            "is_titled": [unit.is_titled for unit in units],
            "is_in_entry": [owner >= 0 and groups[owner].kind == "entry" for owner in self._owners],
            "has_wanted_number": [bool(wants_number and _DIGITS.search(page.bodies.text(at))) for at in numbers],
            "log_length": [math.log(page.bodies.lengths[number] + 20) for number in numbers],
            "is_near_top": [1 / (1 + number / 2) for number in numbers],
            "opens_the_asked_subject": [is_about_title / (1 + number / 2) for number in numbers],
            "starts_block": [
                not at or self._layout.units[at - 1].block != self._layout.units[at].block for at in numbers
            ],
            "is_aside": [owner >= 0 and bool(_ASIDE.search(groups[owner].name)) for owner in self._owners],
            "depth": [sum([groups[at].is_owner for at in around]) for around in self._groups_around],
        }

    def page_columns(self, shares: Sequence[float]) -> Columns:
        """What tells whether the page answers at all. `shares` is the chance of each candidate to be its best unit."""
        matches, asked, guessed, columns = self.matches, self.asked, self._guessed, self.columns

        # A list of contents has the question's words, and no answer.
        weights = [share * (1 - is_signpost) for share, is_signpost in zip(shares, columns["is_signpost"], strict=True)]

        def expected(name: str) -> float:
            return sum([weight * value for weight, value in zip(weights, columns[name], strict=True)])

        on_page, missing = asked.attainable / asked.total, asked.mask & ~matches.present
        lacking = [term for term in self.question.weights if matches.bits.get(term, 0) & missing]
        lacking_english = [term.text for term in lacking if self.question.language == "en"]
        lacks_keyword, size = bool(missing & guessed.mask), len(self._layout.units)
        places = ("body", "unit", "path", "entry", "related_words")
        values = {f"question_in_{place}": on_page * expected(f"question_in_{place}") for place in places} | {
            "rare_words_in_unit": on_page * expected("rare_words_in_unit"),
            "log_terms_in_body": expected("log_terms_in_body"),
            "title_is_asked": expected("title_is_asked"),
            "log_best_score": math.log1p(asked.best * sum(weights)),
            "question_absent": asked.worth_of(missing) / asked.total,
            "lacks_a_name": any(term.text in self.question.names for term in lacking),
            "lacks_a_keyword_that_was_asked": lacks_keyword,
            "long_page_lacks_that_keyword": lacks_keyword * math.log(max(size / _SHORT_PAGE, 1)),
            "short_page_lacks_that_keyword": lacks_keyword and size < _SHORT_PAGE,
            "lacks_a_coinage": any(word.isalpha() and not is_english(stem(word)) for word in lacking_english),
            "lacks_a_phrase_that_was_asked": any(
                not one.units and one.needed & asked.mask == one.needed for one in self._keywords
            ),
            "has_keywords": bool(self._keywords),
            "keywords_found": self._keywords_found,
            "lacks_most_keywords_too": lacks_keyword * (1 - self._keywords_found) ** 2,
            "keywords_in_entry": guessed.attainable / guessed.total * expected("keywords_in_entry"),
            "whole_keywords_in_unit": expected("whole_keywords_in_unit"),
            "keywords_agree": self._keywords_agree,
            "best_share": max(weights),
            "log_terms": math.log1p(len(self.question.weights)),
            "log_units": math.log(matches.sample_size),
            "is_part": self.is_part,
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
        asked, guessed = self.asked, self._guessed
        hits = heapq.nlargest(_WHOLE_CANDIDATES, shares, key=shares.__getitem__)
        named = heapq.nlargest(_WHOLE_CANDIDATES, matches.named, key=lambda at: asked.worth_of(matches.named[at]))
        numbers = sorted({*named, *(at for hit in hits for at in layout.groups_around(hit))})
        numbers = [at for at in numbers if layout.groups[at].kind != "keys"]
        groups = [layout.groups[at] for at in numbers]
        spans = [matches.page.opening(g.units, _SIGNATURE_LENGTH) if shape == "signature" else g.units for g in groups]
        names = [matches.named.get(at, 0) for at in numbers]
        paths = [union(matches.named, layout.groups_around(units.start)) for units in spans]
        held = [path | union(matches.loose, units) for path, units in zip(paths, spans, strict=True)]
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
            "log_length_past_a_reply": [max(length - math.log(4 * _SIGNATURE_LENGTH), 0) for length in lengths],
            "is_wanted_list": [wants_list and layout.items(units) >= _FEWEST_ITEMS for units in spans],
            "log_wanted_items": [wants_list * math.log1p(min(layout.items(units), 30)) for units in spans],
            "is_wanted_declaration": [not wants_list and group.kind != "list" for group in groups],
            "is_signpost": [matches.page.is_signpost(units[len(units) // 2]) for units in spans],
        }


def pages_columns(pages: Sequence[Candidates], logits: Sequence[float], strengths: Sequence[float]) -> Columns:
    """What tells which of several pages answers. The ranker has given each a verdict and a strength, both as logits."""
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
        "strength": list(strengths),
        "density_of_terms": [value / scale for value in density],
        "terms_that_others_lack": [value / scale for value in rare_terms],
        "log_units": [math.log(size) for size in sizes],
    }


def _spelled_as_in(whole: Question, wanted: Iterable[Term]) -> dict[Term, float]:
    """The terms of the whole question that stand for those of a part, since parts may inflect a word differently."""
    stems = {(stem(term.text, whole.language), term.kind) for term in wanted}
    return {term: w for term, w in whole.weights.items() if (stem(term.text, whole.language), term.kind) in stems}
