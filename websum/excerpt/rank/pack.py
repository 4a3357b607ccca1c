"""Filling a number of tokens with the entries that are likely to answer, and stopping when the next is not worth it."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from websum.core.document import Document, Passage
from websum.excerpt.entries import ENTRY_SIZE, defined_names, entries_named, entry_around, with_owner
from websum.excerpt.lookup import Lookup, companions
from websum.excerpt.question import Question, Weights
from websum.excerpt.rank.index import TO_SPACES, PageIndex, shares_held
from websum.excerpt.rank.missing import leaves_page
from websum.excerpt.rank.selection import Selection, best_line, best_words
from websum.runtime.deadline import checkpoint
from websum.text.links import inline_links
from websum.text.sentences import sentence_ends

# The one exchange rate between finding and brevity: a sure answer is worth so many tokens, so a unit of 100 tokens is
# shown if its probability is at least 100 / ANSWER_TOKENS.
ANSWER_TOKENS = 20_000
_LABEL_TOKENS = 15  # A passage's label and the gap before it take about this much.
LEAST_CHANCE = _LABEL_TOKENS / ANSWER_TOKENS  # Below it, a hit is not even worth its label.
_BYTES_A_TOKEN = 4
_GROWTH = 0.2  # The share of what a hit is worth that may go to the rest of its entry.
# A function or an option of up to this many characters comes whole if the best hit lies in it.
_LONGEST_DEFINITION = 2800
# A whole that does not fit gets this share of the room. The best units elsewhere have the rest.
_UNFINISHED_SHARE = 0.75
_MOST_MISFITS = 6  # Units passed over for lack of room before the search for a smaller one ends.
_MOST_NAMESAKES = 4  # Other definitions of the name that was asked about.
_LINKED_HITS = 3  # So many of the best hits keep their link targets, if those are what they have to offer.
_LONGEST_SHORTENED = 200  # Units of a list that is shown by the openings of its items.


class RankedHit(NamedTuple):
    """Some units of a scope, with the probability that they hold the answer."""

    scope: Passage
    page: PageIndex
    units: range
    chance: float

    @property
    def passage(self) -> Passage:
        start, end = self.page.layout.bounds(self.units)
        return replace(self.scope, start=start, end=end, score=self.chance)

    @property
    def tokens(self) -> float:
        """A rough figure, which costs no counting."""
        return self.page.length(self.units) / _BYTES_A_TOKEN + _LABEL_TOKENS

    @property
    def worth(self) -> float:
        """The tokens that it is worth spending on it."""
        return self.chance * ANSWER_TOKENS


class Packer:
    """Adds to a Selection, in the order in which its methods are called."""

    def __init__(
        self, selection: Selection, question: Question, link_weights: Weights | None, section_size: int
    ) -> None:
        """With `link_weights`, a hit that matches those terms only by its links keeps their targets.

        A hit in prose that defines nothing grows to at most `section_size` characters.
        """
        self._section_size = section_size
        self._selection, self._question, self._link_weights = selection, question, link_weights
        self._repeats = _Repeats()
        self._shown: list[RankedHit] = []

    def add_lookups(self, lookups: Sequence[Lookup], *, are_all: bool) -> None:
        """What the pages' structure gives. Several pages share the room, and leave some unless this is all."""
        selection = self._selection
        for place, lookup in enumerate(lookups):
            share = selection.room // (len(lookups) - place) if are_all else int(selection.room * _UNFINISHED_SHARE)
            floor, misfits = selection.room - share, 0
            for passage in lookup.passages:
                checkpoint()
                if not selection.add([passage], selection.room - floor):
                    if passage is lookup.passages[0]:
                        selection.add_start(passage, share)
                    if (misfits := misfits + 1) == _MOST_MISFITS:
                        break

    def add_wholes(self, wholes: Sequence[RankedHit], *, is_sure: bool) -> None:
        """Lists and sections that are worth their tokens. One that is sure to be wanted goes in even in part."""
        selection, shape = self._selection, self._question.shape
        for turn, whole in enumerate(wholes):
            passage = with_owner(whole.passage, whole.scope)
            if turn or not is_sure:
                is_added = whole.worth * _GROWTH >= whole.tokens and selection.add([passage], selection.room // 2)
            elif not (is_added := selection.add([passage])):
                shortened = _shortenings(whole, passage) if shape == "every" else ()
                if not any(map(selection.add, shortened)):
                    selection.add_start(passage, int(selection.room * _UNFINISHED_SHARE))
            for qualifier in entry_around(passage, 0, whole.scope).qualifiers if is_added else ():
                selection.add([qualifier])

    def add_rows(self, rows: Sequence[Passage]) -> None:
        for row in rows:
            checkpoint()
            if not self._selection.add([row]):
                return

    def add_best_per_document(self, hits: Sequence[RankedHit]) -> None:
        best: dict[Document, RankedHit] = {}
        for hit in hits:
            best.setdefault(hit.scope.document, hit)
        self.add_leading([hit for document, hit in best.items() if not self._selection.has_source(document)])

    def add_leading(self, hits: Sequence[RankedHit]) -> None:
        """Hits that must each have a place, such as the best for each part of a question. They are cut if need be."""
        for place, hit in enumerate(hits):
            share = self._selection.room // (len(hits) - place)
            is_new = not (self._selection.holds(hit.passage) or self._repeats.has(hit))
            if is_new and not self._add(hit, share, self._first_size(hit)):
                self._add_best_part(hit, share)

    def add_likeliest(self, hits: Sequence[RankedHit]) -> None:
        """First each hit with what it needs to make sense, and then, as room is left, the rest of its entry."""
        selection, misfits = self._selection, 0
        for hit in hits:
            checkpoint()
            if misfits == _MOST_MISFITS:
                break
            if selection.holds(hit.passage):
                self._shown.append(hit)
            elif hit.tokens > 2 * selection.room:
                misfits += 1
            elif not self._repeats.has(hit):
                misfits += not self._add(hit, selection.room, self._first_size(hit))
        for hit in list(self._shown):
            checkpoint()
            if selection.room > _LABEL_TOKENS and hit.worth * _GROWTH > hit.tokens:
                most = _LONGEST_DEFINITION if hit is self._shown[0] and _is_in_definition(hit) else ENTRY_SIZE
                self._add(hit, selection.room, min(hit.worth * _GROWTH * _BYTES_A_TOKEN, most))
        if self._shown:
            self._add_namesakes(self._shown[0])

    def _first_size(self, hit: RankedHit) -> float:
        """The characters of its entry that a hit may take before less likely hits have had their turn."""
        return min(hit.chance * self._selection.room * _BYTES_A_TOKEN, ENTRY_SIZE)

    def _add(self, hit: RankedHit, share: int, longest: float) -> bool:
        """Add as much of a hit's entry as fits in `share`, with its qualifiers if at all possible."""
        selection, own = self._selection, hit.passage
        if (
            self._link_weights
            and hit in [*self._shown, hit][:_LINKED_HITS]
            and _is_about_links(hit, self._link_weights)
        ):
            own = replace(own, links="inline")
        if hit.page.layout.units[hit.units.start].kind == "paragraph" and not _is_in_definition(hit):
            longest = min(longest, self._section_size)
        for size in dict.fromkeys((int(min(longest, share * _BYTES_A_TOKEN)), 0)):
            entry = entry_around(own, size, hit.scope)
            if selection.add(entry.passages, share):
                break
        else:
            room = selection.room
            if not selection.add([entry.passage], share):
                return False
            for qualifier in entry.qualifiers:
                selection.add([qualifier], share - room + selection.room)
        if hit not in self._shown:
            self._shown.append(hit)
            self._repeats.add(hit)
            for companion in companions(entry.passage):
                selection.add([companion], min(int(hit.worth), selection.room // 2))
        return True

    def _add_best_part(self, hit: RankedHit, share: int) -> None:
        """Add a unit that is too long from its best sentence, row or words on."""
        selection, own = self._selection, with_owner(hit.passage, hit.scope)
        wanted = " ".join((self._question.text, *self._question.keywords))
        focus = best_line(own, wanted)
        if focus and not selection.fits(focus, share):
            if selection.fits(bare := replace(focus, repeats_header=False), share):  # A row under a very wide header.
                selection.add([bare])
                return
            focus = best_words(focus, wanted)
        if not selection.add_start(own, share, focus):
            selection.add_start(own, selection.room, focus)

    def _add_namesakes(self, best: RankedHit) -> None:
        """If the best hit defines a name that was asked about, add the other definitions of that name."""
        asked = {word.strip("`\"'?,.:;").partition("(")[0] for word in self._question.text.split()}
        layout, owner = best.page.layout, best.page.layout.owner(best.units.start)
        name = next((name for name in defined_names(owner.name) if name in asked), "") if owner else ""
        if owner and name and (name in self._question.names or not name.isalpha() or "(" in owner.name):
            for other in entries_named(best.scope.document, name, best.scope)[: _MOST_NAMESAKES + 1]:
                first = layout.units_in(other.start, other.end)[:1]
                self._add(best._replace(units=first), self._selection.room, ENTRY_SIZE / _MOST_NAMESAKES)


def _is_in_definition(hit: RankedHit) -> bool:
    owner = hit.page.layout.owner(hit.units.start)
    return bool(owner and (owner.kind == "entry" or re.search(r"\w\(|^`", owner.name)))


def _shortenings(whole: RankedHit, passage: Passage) -> Iterator[list[Passage]]:
    """Ways to show every item of a list that is too long: without its code, by its items alone, by their openings."""
    layout, markdown = whole.page.layout, passage.document.markdown
    units = layout.units[whole.units.start : whole.units.stop]
    if len(units) > _LONGEST_SHORTENED or layout.items(whole.units) < 2:
        return
    prose = [(unit.start, unit.end) for unit in units if unit.kind != "code" or unit.is_titled]
    items = [unit for unit in units if unit.is_titled or unit.kind in ("list", "table") or unit is units[0]]
    openings = [
        (
            unit.start,
            next(sentence_ends(markdown, unit.body, unit.end), unit.end) if unit.kind == "paragraph" else unit.end,
        )
        for unit in items
    ]
    for spans in (prose, [(unit.start, unit.end) for unit in items], openings):
        yield [with_owner(replace(passage, start=start, end=end), whole.scope) for start, end in spans]


_LABEL_COVERS = 0.6  # The share of the question that a link's label holds if the link is the answer.
_OPENS_ITEM = re.compile(r"[ >]*(?:[-*+|]|\d+[.)]) [*`]*\Z")


def _is_about_links(hit: RankedHit, weights: Weights) -> bool:
    """Whether a hit is part of an index, or matches by the label of a link, and so is of no use without the targets."""
    document, unit = hit.scope.document, hit.page.layout.units[hit.units.start]
    if not document.is_markdown or unit.kind == "code":
        return False
    text = document.markdown[unit.start : unit.end]
    links = [link for link in inline_links(text) if text[link.start] != "!" and leaves_page(link.target, document.url)]
    # A label that ends in a colon names a row in a table of properties, and only leads to a glossary.
    links = [link for link in links if not text[link.label_start : link.label_end].endswith(":")]
    if not links:
        return False
    opening = sum(bool(_OPENS_ITEM.match(text, text.rfind("\n", 0, link.start) + 1, link.start)) for link in links)
    if (opening and 2 * opening > text.count("\n") - 3) or hit.page.is_signpost(hit.units.start):
        return True
    return max(shares_held([text[link.label_start : link.label_end] for link in links], weights)) >= _LABEL_COVERS


_SHORTEST_REPEAT = 60  # A text with fewer bytes, such as "Returns: None", means something else under each heading.
_SAME = 0.85  # The share of their pairs of words that two texts have in common if one repeats the other.
_MOST_COMPARED = 50
_DENIALS = frozenset((b"no", b"not", b"never", b"t", b"cannot", b"true", b"false"))
_CLAUSE_END = re.compile("，|。|、|；".encode())


class _Repeats:
    """Tells that a hit says what an earlier one said, as mirrors, quoted replies and twin API entries do."""

    def __init__(self) -> None:
        self._seen: dict[tuple[bytes, ...], deque[set[tuple[bytes, bytes]]]] = {}

    def has(self, hit: RankedHit) -> bool:
        facts, pairs = self._fingerprint(hit)
        return bool(pairs) and any(len(pairs & old) >= _SAME * len(pairs | old) for old in self._seen.get(facts, ()))

    def add(self, hit: RankedHit) -> None:
        facts, pairs = self._fingerprint(hit)
        self._seen.setdefault(facts, deque(maxlen=_MOST_COMPARED)).append(pairs)

    @staticmethod
    def _fingerprint(hit: RankedHit) -> tuple[tuple[bytes, ...], set[tuple[bytes, bytes]]]:
        """Return a text's numbers and denials, in which a repeat may not differ at all, and its pairs of words."""
        text = hit.page.bodies.text(hit.units.start)
        spaced = text if text.isascii() else _CLAUSE_END.sub(b" ", text)
        tokens = spaced.translate(TO_SPACES).split() if len(spaced) >= _SHORTEST_REPEAT else []
        return tuple(token for token in tokens if token < b":" or token in _DENIALS), set(pairwise([b"", *tokens]))
