"""A cited text cut into statements, and the search for the statements that a claim came from."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, pairwise, repeat
from typing import NamedTuple

from websum.core.document import Passage
from websum.runtime.deadline import checkpoint
from websum.text.links import strip_links
from websum.text.sentences import sentence_spans
from websum.tools.verify import lexicon
from websum.tools.verify.claims import stretches_in
from websum.tools.verify.wording import FULL_STOP, Token, Wording, keys_of, language_of, share

MAX_SENTENCE_CHARACTERS = 1500  # Comparing two sentences takes time by the product of their lengths.
MAX_QUOTES = 3  # So many statements are shown for one claim.
_MAX_HEADING_CHARACTERS = 300
_MAX_CANDIDATES = 200  # So many statements are compared closely with one claim.
_COMMON_WORD_STATEMENTS = 1000  # A word in more statements than this does not help to find candidates.
_LEAST_SHARE_TO_QUOTE = 0.2  # A statement that adds no word is quoted only if it has this share of the claim's words.


@dataclass(frozen=True, eq=False)
class Statement:
    """A sentence, heading, list item, table row or line of code."""

    label: str  # Its text is cited by this label.
    text: str  # It is as the source has it, for quoting.
    language: str
    headings: tuple[Statement, ...] = ()  # It stands under these, so a claim may name one as its subject.
    lead: Statement | None = None  # This introduces its list, or else is the statement before it.
    is_item: bool = False
    header: str = ""  # A row has the first row of its table here.

    @cached_property
    def wording(self) -> Wording:
        """The statement's tokens. In a table row, each cell follows the name of its column."""
        names, cells = (re.split(r"(?<!\\)\|", text.strip("|")) for text in (self.header, self.text))
        named = "".join(f"{name[:60]} {cell}|" for name, cell in zip(chain(names, repeat("")), cells, strict=False))
        return Wording.of(named if self.header else self.text, self.language)

    @cached_property
    def spelling(self) -> str:
        return (Wording.of(self.text, self.language) if self.header else self.wording).spelling

    @cached_property
    def keys_with_headings(self) -> frozenset[str]:
        return self.wording.keys.union(*(heading.wording.keys for heading in self.headings))

    def with_lead(self, keys: frozenset[str]) -> tuple[Statement, ...]:
        """Return the statement, after the one that it leans on if that one has more of `keys`."""
        leans = self.is_item or any(token.lower in lexicon.BACK_REFERENCES for token in self.wording.tokens[:1])
        lead = self.lead
        return (lead, self) if lead and leans and keys & (lead.wording.keys - self.wording.keys) else (self,)

    def part_with(self, keys: frozenset[str], characters: int) -> str:
        """Return the text, or the stretch of so many characters that has most of `keys`, with "…" for each cut."""
        text = self.text
        if len(text) <= characters:
            return text
        starts = [0, *(found.end() for found in re.finditer(r"[,;:|] |[，；、]", text))]
        starts = [next(close) for _, close in groupby(starts, lambda start: start // 50)]
        start = max(starts, key=lambda at: len(keys & Wording.of(text[at : at + characters], self.language).keys))
        end = start + characters
        end = len(text) if end >= len(text) else max(text.rfind(" ", end - 30, end), end - 30)
        return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


@dataclass(eq=False)
class Evidence:
    """One text that a draft can cite."""

    label: str  # It is a number or a ref.
    markdown: str
    headings: tuple[str, ...] = ()  # On its page, the text stands under this title and these headings.

    @classmethod
    def of(cls, label: str, passage: Passage) -> Evidence:
        return cls(label, passage.text, (passage.document.metadata.title, *passage.headings))

    @cached_property
    def language(self) -> str:
        return language_of(self.markdown)

    @cached_property
    def statements(self) -> list[Statement]:
        statements: list[Statement] = []
        as_heading: dict[str, Statement] = {}  # Each heading is read once, however many statements stand under it.
        introduction = None  # This is the last statement outside a list.
        for kind, text, headings, header in stretches_in(self.markdown):
            above = tuple(as_heading.setdefault(one, self._heading(one)) for one in (*self.headings, *headings))
            is_item = kind == "item" and bool(introduction and introduction.text.endswith((":", "：")))
            plain = text if kind == "code" else strip_links(text.replace("\n", " "))
            for piece in _sentences(plain, is_one=kind in ("row", "code", "heading")):
                lead = introduction if is_item else statements[-1] if statements else None
                statements.append(Statement(self.label, piece, self.language, above, lead, is_item, header))
            if statements and kind != "item":
                introduction = statements[-1]
        return statements

    @cached_property
    def index(self) -> dict[str, list[Statement]]:
        """The statements that have each word or number."""
        index = defaultdict(list)
        for statement in self.statements:
            checkpoint()
            for key in statement.wording.keys:
                index[key].append(statement)
        return dict(index)

    def has(self, number: Token) -> bool:
        """Tell whether the text or its headings have this number, or one that it rounds."""
        return number.key in self._numbers or number.rounds(self._numbers.values())

    @cached_property
    def _numbers(self) -> dict[str, Token]:
        statements = (*self.statements, *map(self._heading, self.headings))
        tokens = (token for statement in statements for token in statement.wording.tokens)
        return {token.key: token for token in tokens if token.number or token.kind == "number"}

    def _heading(self, text: str) -> Statement:
        return Statement(self.label, text[:_MAX_HEADING_CHARACTERS], self.language)


def _sentences(text: str, *, is_one: bool) -> Iterator[str]:
    """Yield the sentences of a text, cutting one that is too long to compare at a space."""
    for start, end in [(0, len(text))] if is_one else sentence_spans(text):
        while start < end:
            cut = min(start + MAX_SENTENCE_CHARACTERS, end)
            cut = cut if cut == end else text.rfind(" ", cut - 100, cut) + 1 or cut
            if piece := text[start:cut].strip():
                yield piece
            start = cut


class Alignment(NamedTuple):
    """What a claim came from."""

    pairs: list[tuple[Wording, Wording]]  # Each run of the claim's clauses stands beside its origin.
    new_keys: frozenset[str]  # The origins and their headings lack these words of the claim.
    closest: tuple[Statement, ...]  # These statements are quoted, the closest first.


def align(claim: Wording, sources: Sequence[Evidence]) -> Alignment:
    """Find the statements that a claim most likely came from, and those that cover it best together."""
    holders = {key: [*chain(*(source.index.get(key, ()) for source in sources))] for key in sorted(claim.keys)}
    weights = {key: 1 / math.log(2 + len(statements)) for key, statements in holders.items()}
    scores = Counter[Statement]()
    for key in sorted(holders, key=lambda key: len(holders[key])):
        checkpoint()
        if not scores or len(holders[key]) <= _COMMON_WORD_STATEMENTS:
            scores.update(dict.fromkeys(holders[key], round(1000 * weights[key])))
    candidates = [statement for statement, _ in scores.most_common(_MAX_CANDIDATES)]
    candidates = candidates or [one for source in sources[:1] for one in source.statements[:MAX_QUOTES]]

    whole, pairs, origins, new_keys = _origin(claim, candidates), [], list[Statement](), claim.keys
    for origin, clauses in groupby(claim.clauses, lambda clause: _clause_origin(clause, whole, candidates)):
        part = Wording(token for clause in clauses for token in clause.tokens)
        pairs.append((part, Wording([token for one in origin for token in (FULL_STOP, *one.wording.tokens)][1:])))
        new_keys -= part.keys & covered_by(origin)
        origins += reversed(origin)
    return Alignment(pairs, new_keys, _closest(claim, weights, candidates, list(dict.fromkeys(origins))))


def covered_by(statements: Iterable[Statement]) -> frozenset[str]:
    """Return the keys of all the words in these statements and their headings."""
    return frozenset[str]().union(*(statement.keys_with_headings for statement in statements))


def _origin(claim: Wording, candidates: list[Statement]) -> tuple[Statement, ...]:
    """Return the statement that shares most with a claim. Words count before numbers, which it may have wrong."""
    # An identifier is usually the subject, so it counts twice.
    weights = {token.key: 2 if "_" in token.text else 1 for token in claim.of_kind("word")}
    neighbours = set(pairwise(token.key for token in claim.spoken))

    def closeness(statements: tuple[Statement, ...]) -> tuple[int, ...]:
        last = statements[-1]
        shared, in_itself = claim.keys & covered_by(statements), claim.keys & last.wording.keys
        if 3 * len(in_itself) < len(shared):  # Then it is the long heading that matches, which is a candidate too.
            shared = in_itself
        in_order = neighbours.intersection(pairwise(token.key for token in last.wording.spoken))
        is_copy = claim.spelling == last.spelling
        return is_copy, sum(weights.get(key, 0) for key in shared), len(shared), len(in_itself), len(in_order)

    checkpoint()
    return max((statement.with_lead(claim.keys) for statement in candidates), key=closeness, default=())


def _clause_origin(clause: Wording, whole: tuple[Statement, ...], candidates: list[Statement]) -> tuple[Statement, ...]:
    """Return the origin of the `whole` claim, unless another statement covers this clause better."""
    clause_words = keys_of(token for token in clause.of_kind("word") if not token.number)
    if len(clause.keys) < 2 or clause_words <= covered_by(whole):
        return whole
    own = _origin(clause, [one for one in candidates if clause.keys & one.wording.keys])
    return own if share(clause.keys, covered_by(own)) > max(share(clause.keys, covered_by(whole)), 0.5) else whole


def _closest(
    claim: Wording, weights: dict[str, float], candidates: list[Statement], origins: list[Statement]
) -> tuple[Statement, ...]:
    """Return the origins, and then the statements that add most of the words that are still lacking."""
    chosen = origins[:MAX_QUOTES]
    while len(chosen) < MAX_QUOTES and (lacking := claim.keys - covered_by(chosen)):
        shown = {text for one in chosen for text in (one.text, one.header, *(above.text for above in one.headings))}
        # Where no statement adds a word, the next closest may say what is lacking in other words.
        gains = {
            one: (sum(weights[key] for key in sorted(lacking & one.wording.keys)), share(claim.keys, one.wording.keys))
            for one in candidates
            if one.text not in shown
        }
        if max(gains.values(), default=(0, 0)) < (0, _LEAST_SHARE_TO_QUOTE):
            break
        chosen.append(max(gains, key=gains.__getitem__))
    return tuple(chosen)
