"""Ranking some pages for a question: the probability of each unit and page, and what a reply makes of them."""

from __future__ import annotations

import heapq
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from websum.core.document import Link, Passage
from websum.excerpt.entries import ENTRY_SIZE
from websum.excerpt.lookup import Lookup, look_up
from websum.excerpt.question import Question, Weights, parse_question
from websum.excerpt.rank.features import Candidates, pages_columns
from websum.excerpt.rank.matches import Matches, rows_like
from websum.excerpt.rank.missing import Missing, better_links, find_missing
from websum.excerpt.rank.model import RankerModel, log_of_sum, probability, softmax, trained_model
from websum.excerpt.rank.pack import LEAST_CHANCE, Packer, RankedHit
from websum.excerpt.rank.selection import Cost, Selection
from websum.runtime.deadline import checkpoint

UnitId = tuple[int, int]  # The place of a scope among the scopes, and the number of a unit in it.
Shares = dict[UnitId, float]

_SURE = 0.8  # From this probability of an answer on, no links are offered.
_WEAK = 0.5  # Below this probability of an answer, a match is weak.
# The model is trained on even odds that a page answers. Pages that a caller chose do so this many times as often.
_CALLERS_ODDS = 4
# Without keywords a page often answers in other words, which the model cannot see. Its verdict is then at least this.
_LEAST_WITHOUT_KEYWORDS = 0.3
_PART_SHARE = 0.3  # What a part's hits count for, beside those of the whole question, which has the parts' words too.
_SURE_PART = 0.15  # From this probability on, the best hit for a part has a place in any reply.
_AFTER_A_LOOKUP = 0.05  # The probability that more is wanted once a lookup has given a part of the answer.
_WITHOUT_A_SUBJECT = 0.12  # The most probability of an answer from pages that lack what the question is about.
_WITHOUT_A_NAME = 0.003  # The same if that is a name.
# Where the caller has compared the pages, this is added to each one's verdict so as not to overrule the caller.
_LEAST_VERDICT = 0.3
# Beside a sure hit, one with less probability than this is left out. Beside a doubtful one, far less is enough.
_WEAK_BESIDE_BEST = 0.03
_FULL_REPLY = 20  # Every hit counts for this many times more where the reply need not be brief.
_MOST_UNJUDGED = 2000  # Matching units beyond the model's candidates that keep their BM25 order.
_NAMES_A_SECTION = 0.8  # The share of a question and of a heading that must be the same for the one to name the other.
_SECTION_AMONG_PAGES = 600  # Where several pages share a reply, a section of up to this many characters comes whole.
_MOST_WHOLES = 3
_MOST_NEXT_BEST = 3
_NEXT_BEST = 0.002  # The least probability of a hit that is pointed to.
# A hit more units below its heading is named by its own block, which a reader would not soon reach.
_NEAR_ITS_HEADING = 3
_LINK_MARGIN = 0.1  # A link is offered if it holds this much more of the question than the text does.
_WORD = re.compile(r"\w")


@dataclass(frozen=True)
class Judgement:
    """What the model makes of a question, or of one part of it."""

    text: str
    shares: Shares  # The probability that each unit is the answer, if the pages have one.
    pages_answered: tuple[float, ...]  # For each scope alone, the probability that it has one.
    strength: float = 0  # The logit of the best page's units together. It compares pages for one question.

    @property
    def answered(self) -> float:
        return max(self.pages_answered, default=0.0)

    @cached_property
    def order(self) -> list[UnitId]:
        """The units from the best down. Ties are in page order."""
        return sorted(sorted(self.shares), key=self.shares.__getitem__, reverse=True)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The units of some pages in the order of their chance to answer a question. `rank` makes one."""

    question: Question
    pages: tuple[Matches, ...] = field(repr=False)
    # The first is for the whole question, and any others are for its parts.
    verdicts: tuple[Judgement, ...] = field(repr=False)
    lookups: tuple[Lookup, ...] = field(default=(), repr=False)  # The pages' structure gave these answers.
    # The list or section that is asked for comes first, and then its rivals.
    whole_hits: tuple[RankedHit, ...] = field(default=(), repr=False)

    @property
    def matched(self) -> bool:
        return any(verdict.shares for verdict in self.verdicts) or bool(self.lookups)

    @property
    def answered(self) -> float:
        """The probability that the pages answer. Each is judged alone, so it compares across pages and calls."""
        return self.verdicts[0].answered

    @property
    def pages_answered(self) -> tuple[float, ...]:
        """The same for each scope."""
        return self.verdicts[0].pages_answered

    @property
    def is_weak(self) -> bool:
        """The pages put the matter in other words, or do not answer it."""
        return self.answered < _WEAK and not self.lookups

    @property
    def is_looked_up(self) -> bool:
        """The structure of every page gives its whole answer, so no unit is added for its score."""
        return 0 < sum(lookup.is_complete for lookup in self.lookups) == len(self.pages)

    @cached_property
    def missing(self) -> Missing:
        """The names and subjects of the question that no page has."""
        # A release that is asked for as the start of a range, or the word for one, need not be on the page.
        if any(lookup.is_complete for lookup in self.lookups):
            return Missing()
        documents = list(dict.fromkeys(page.scope.document for page in self.pages))
        return find_missing(self.question, documents, self.answered)

    @property
    def wholes(self) -> list[Passage]:
        """The list, section, rows, releases or definitions that are asked for as a whole, the most needed first."""
        if self.lookups or self.missing.is_decisive:
            return [passage for lookup in self.lookups for passage in lookup.passages]
        if self._wants_rows:
            return self._matching_rows
        return [whole.passage for whole in self.whole_hits[:1] if self.question.shape in ("every", "section", "")]

    def hit(self, unit: UnitId, chance: float = 0.0) -> RankedHit:
        page, number = self.pages[unit[0]], unit[1]
        return RankedHit(page.scope, page.page, range(number, number + 1), chance)

    def units(self) -> Iterator[UnitId]:
        """Every unit, in page order."""
        return ((place, number) for place, page in enumerate(self.pages) for number in range(len(page.layout.units)))

    def hits(self, part: int | None = None) -> list[Passage]:
        """The likely units for the question or one of its parts, best first, each scored with its probability."""
        verdict = self.verdicts[0 if part is None or len(self.verdicts) == 1 else part + 1]
        hits = (self.hit(unit, verdict.shares[unit]) for unit in verdict.order)
        return [replace(hit.passage, score=hit.chance * verdict.answered) for hit in hits if hit.worth >= hit.tokens]

    @cached_property
    def passages(self) -> list[Passage]:
        """Every unit, best first. Those that match nothing come last, in page order, with a score of 0."""
        verdict = self.verdicts[0]
        units = (*verdict.order, *(unit for unit in self.units() if unit not in verdict.shares))
        return [self.hit(unit, verdict.shares.get(unit, 0) * verdict.answered).passage for unit in units]

    # Packing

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
        least_share: float = 0,
    ) -> list[Passage]:
        """The best entries whose costs add up to at most `room`, best first, without overlaps or repeats.

        `first` goes in ahead, each whole or not at all, though the very first is cut to fit; with `fill` off nothing
        follows it. `each_source` takes one passage from each likely document before a second from any. `limit` caps
        the number of passages. With `brief` off, weak matches fill the room too. `keep_links` shows the targets in a
        hit that only points to another page. A hit must have `least_share` of the best one's probability.
        """
        selection = Selection(room, cost, limit)
        for passage in first:
            if not selection.add([passage]) and not selection.spent:
                selection.add_start(passage)
        if not (fill and room > 0 and self.matched):
            return selection.passages()
        # Whole sections would join their neighbours, and a limit would then count several hits as one passage.
        section_size = 0 if limit else ENTRY_SIZE if len(self.pages) == 1 else _SECTION_AMONG_PAGES
        packer = Packer(selection, self.question, self._term_weights if keep_links else None, section_size)
        packer.add_lookups(self.lookups, are_all=self.is_looked_up)
        if not self.is_looked_up:
            hits = self._worth_showing(brief)
            hits = [hit for hit in hits if hit.chance >= least_share * hits[0].chance]
            packer.add_best_per_document(hits if each_source else ())
            packer.add_rows(self._matching_rows if self._wants_rows else ())
            is_sure = self.question.shape != "list" and not self._wants_rows
            packer.add_wholes(() if self.missing.is_decisive else self.whole_hits, is_sure=is_sure)
            packer.add_leading(self._leading_hits())
            packer.add_likeliest(sorted(hits, key=lambda hit: hit.tokens / hit.chance))
        return selection.passages()

    @cached_property
    def _chances(self) -> Shares:
        """How likely each unit is to be wanted, for the question or for any part of it."""
        whole, *parts = self.verdicts
        answered = max(whole.answered, 0 if self.question.keywords else _LEAST_WITHOUT_KEYWORDS)
        # A caller whose own subject is not on the page has not chosen the page that well.
        odds = answered * (1 if any(page.lacks_asked_keyword for page in self.pages[:1]) else _CALLERS_ODDS)
        belief = _AFTER_A_LOOKUP if self.lookups else odds / (odds + 1 - answered)
        if self.missing.is_decisive:
            belief = min(whole.answered, _WITHOUT_A_NAME if self.missing.has_name else _WITHOUT_A_SUBJECT)
        chances = {unit: belief * share for unit, share in whole.shares.items()}
        for part in parts:
            for unit, share in part.shares.items():
                chances[unit] = max(chances.get(unit, 0), belief * _PART_SHARE * part.answered * share)
        return chances

    def _worth_showing(self, brief: bool) -> list[RankedHit]:
        factor = 1 if brief else _FULL_REPLY
        sureness = self.answered * max(self.verdicts[0].shares.values(), default=0)
        least = max(LEAST_CHANCE, _WEAK_BESIDE_BEST * sureness**2)
        likely = sorted(item for item in self._chances.items() if factor * item[1] >= least)
        hits = (self.hit(unit, min(factor * chance, 1)) for unit, chance in likely)
        return sorted((hit for hit in hits if hit.worth >= hit.tokens), key=lambda hit: -hit.chance)

    def _leading_hits(self) -> list[RankedHit]:
        """The best unit for the question, and for each part that the pages are likely to answer."""
        whole, *parts = self.verdicts
        sure = (part for part in parts if part.order and part.answered * part.shares[part.order[0]] >= _SURE_PART)
        units = dict.fromkeys(unit for verdict in (whole, *sure) for unit in verdict.order[:1])
        return [self.hit(unit, min(self._chances[unit], 1)) for unit in units]

    @cached_property
    def _term_weights(self) -> Weights:
        """What each term is of the question, on the first page."""
        return {term: weight * self.pages[0].worth[term] for term, weight in self.question.weights.items()}

    @property
    def _wants_rows(self) -> bool:
        return self.question.shape in ("every", "list") and bool(self._matching_rows)

    @cached_property
    def _matching_rows(self) -> list[Passage]:
        """If the best hit is a row or an item, and others of its list match as well: all of them."""
        for place, number in self.verdicts[0].order[:1] if not (self.lookups or self.missing.is_decisive) else ():
            return rows_like(self.pages[place], number)
        return []

    # What a reply leaves out

    def left_out(self, shown: Sequence[Passage]) -> list[Passage]:
        """The pieces of `wholes`, or else of the rows that match as well as the best, that are in none of `shown`."""
        pieces, shown = [], sorted(shown, key=lambda passage: passage.start)
        for whole in self.wholes or self._matching_rows:
            start = whole.start
            for other in shown:
                if other.document is whole.document and other.start < whole.end and start < other.end:
                    pieces.append(replace(whole, start=start, end=other.start))
                    start = other.end
            pieces.append(replace(whole, start=start))
        return [piece for piece in pieces if _WORD.search(piece.document.markdown, piece.start, piece.end)]

    def next_best(self, shown: Sequence[Passage]) -> list[tuple[int, str]]:
        """Name the best sections that are not shown, and each keyword's, with their block numbers.

        It takes one scope.
        """
        if self.is_looked_up or not self.pages[0].layout.units:
            return []
        page, verdict, pointers = self.pages[0], self.verdicts[0], dict[str, int]()
        layout = page.layout
        seen = {number for passage in shown for number in layout.units_in(passage.start, passage.end)}
        for unit in () if self.missing.is_decisive and self.missing.has_name else verdict.order:
            if len(pointers) == _MOST_NEXT_BEST or verdict.shares[unit] < _NEXT_BEST:
                break
            number = unit[1]
            for owner in layout.owners(number)[:1] if not page.page.is_signpost(number) else ():
                if not any(other in owner.units for other in seen):
                    section = self.hit(unit)._replace(units=owner.units).passage
                    # A key or a method's name says little without the one above it.
                    name = " > ".join(section.headings[-2:]) if section.document.syntax else owner.name
                    is_near = number - owner.units.start < _NEAR_ITS_HEADING
                    pointers.setdefault(name, section.first if is_near else layout.units[number].block)
        for keyword in page.keywords:
            if keyword.units and seen.isdisjoint(keyword.units):
                best = max(keyword.units, key=lambda number: (verdict.shares.get((0, number), 0), -number))
                pointers.setdefault(f'"{keyword.text}"', self.hit((0, best)).passage.first)
        return [(block, name) for name, block in pointers.items()]

    @property
    def links_can_be_better(self) -> bool:
        """This spares reading a page's links when its text is sure to answer, or holds all of the question."""
        return not self.lookups and (self.missing.is_decisive or (self.answered < _SURE and self._share_held < 1))

    def better_links(self, links: Sequence[Link], url: str) -> list[Link]:
        """The links that hold more of the question than the text does, or hold what it lacks. The best comes first."""
        return better_links(links, url, self.question, self._term_weights, self.missing, self._share_held)

    @cached_property
    def _share_held(self) -> float:
        """The largest share of the question that one of the best units holds, with its titles, and a margin."""
        units = self.verdicts[0].order[:_MOST_NEXT_BEST]
        return max((self.pages[place].share_held(number) for place, number in units), default=0) + _LINK_MARGIN


def rank(
    scopes: Sequence[Passage],
    question: str,
    keywords: str = "",
    model: RankerModel | None = None,
    page_odds: Sequence[float] = (),
) -> Ranking:
    """Judge every unit of `scopes` for `question`. Passages keep the link style of their scope.

    `keywords` are guesses at the words that the page uses, with commas between. `model` is for cross-validation.
    A caller that has compared the pages already gives `page_odds`: how likely each is to be the one that answers.
    """
    model = model or trained_model()
    asked = parse_question(question, keywords, scopes[0].document.metadata.language if scopes else "")
    pages = tuple(Matches(scope, asked) for scope in scopes)
    candidates = [Candidates(page) for page in pages]
    looked_up = [look_up(scope, asked.text, asked.keywords) for scope in scopes]
    verdicts = [_judge(asked.text, candidates, looked_up, model, page_odds)]
    for text in asked.parts if len(asked.parts) > 1 else ():
        part = parse_question(text, "", asked.language)
        verdicts.append(_judge(text, [Candidates(page, part) for page in pages], looked_up, model, page_odds))
    lookups = tuple(filter(None, looked_up))
    wholes = () if lookups else _find_wholes(candidates, verdicts[0], model)
    return Ranking(asked, pages, tuple(verdicts), lookups, wholes)


def _judge(
    text: str,
    pages: Sequence[Candidates],
    lookups: Sequence[Lookup | None],
    model: RankerModel,
    page_odds: Sequence[float],
) -> Judgement:
    """Each page's units are compared with each other, each page is judged by its best, and then they share."""
    matching = {place: page for place, page in enumerate(pages) if page.numbers}
    unit_logits = {place: model.unit.logits(page.columns) for place, page in matching.items()}
    within = {place: softmax(logits) for place, logits in unit_logits.items()}
    strengths = list(map(log_of_sum, unit_logits.values()))
    logits = {place: model.page.logits(page.page_columns(within[place]))[0] for place, page in matching.items()}
    if page_odds:  # The pages' own verdicts tell which of them answers this part of the question.
        weights = softmax([math.log(page_odds[at] * (probability(logits[at]) + _LEAST_VERDICT)) for at in matching])
    elif len(matching) > 1:
        weights = model.pages.shares(pages_columns(list(matching.values()), list(logits.values()), strengths))
    else:
        weights = [1.0]
    shares: Shares = {}
    for (place, page), weight in zip(matching.items(), weights, strict=False):
        checkpoint()
        least = weight * min(within[place]) / max(page.scores.values())
        unjudged = sorted(page.scores, key=page.scores.__getitem__)[-_MOST_UNJUDGED:] if not page.is_part else ()
        shares |= {(place, number): least * page.scores[number] for number in unjudged}
        shares |= {(place, number): weight * share for number, share in zip(page.numbers, within[place], strict=True)}
    answered = [probability(logits[place]) if place in logits else 0.0 for place in range(len(pages))]
    is_looked_up = (bool(lookup and lookup.is_complete) for lookup in lookups)
    return Judgement(text, shares, tuple(map(max, answered, map(float, is_looked_up))), max(strengths, default=0))


def _find_wholes(pages: Sequence[Candidates], verdict: Judgement, model: RankerModel) -> tuple[RankedHit, ...]:
    """What is asked for whole, on the best page, and then its rivals. A bare heading asks for its section."""
    if not verdict.order:
        return ()
    place, best = verdict.order[0]
    page, matches = pages[place], pages[place].matches
    if not page.question.shape:
        named = (at for at in matches.layout.groups_around(best) if page.is_named_by_question(at, _NAMES_A_SECTION))
        return tuple(
            RankedHit(matches.scope, matches.page, matches.layout.groups[at].units, 1) for at in islice(named, 1)
        )
    spans, columns = page.wholes({number: verdict.shares[place, number] for number in page.numbers})
    chances: dict[range, float] = {}
    for units, chance in zip(spans, model.whole.shares(columns), strict=True):
        chances[units] = chances.get(units, 0) + chance
    likeliest = heapq.nlargest(_MOST_WHOLES, chances, key=chances.__getitem__)
    return tuple(RankedHit(matches.scope, matches.page, units, chances[units]) for units in likeliest)
