"""A cited text cut into the statements that a claim can rest on."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat

from websum.core.document import Passage
from websum.runtime.deadline import checkpoint
from websum.text.links import strip_links
from websum.text.sentences import sentence_spans
from websum.tools.verify import lexicon
from websum.tools.verify.segments import segments
from websum.tools.verify.wording import Token, Wording, language_of

MAX_SENTENCE_CHARACTERS = 1500  # Comparing two sentences takes time by the product of their lengths.
_LONGEST_HEADING = 300


@dataclass(frozen=True, eq=False)
class Statement:
    """A sentence, heading, list item, table row or line of code."""

    label: str  # Of its evidence.
    text: str  # As the source has it, for quoting.
    language: str
    headings: tuple[Statement, ...] = ()  # What it stands under, which a claim may name as its subject.
    lead: Statement | None = None  # What introduces its list, or else the statement before it.
    is_item: bool = False
    header: str = ""  # Of a table's row.

    @cached_property
    def wording(self) -> Wording:
        """In a row, each cell follows the name of its column."""
        names, cells = (re.split(r"(?<!\\)\|", text.strip("|")) for text in (self.header, self.text))
        named = "".join(f"{name[:60]} {cell}|" for name, cell in zip(chain(names, repeat("")), cells, strict=False))
        return Wording.of(named if self.header else self.text, self.language)

    @cached_property
    def spelling(self) -> str:
        return (Wording.of(self.text, self.language) if self.header else self.wording).spelling

    @cached_property
    def context(self) -> frozenset[str]:
        return frozenset[str]().union(*(heading.wording.keys for heading in self.headings))

    def with_lead(self, keys: frozenset[str]) -> tuple[Statement, ...]:
        """After the statement that it leans on, if that has more of `keys`."""
        leans = self.is_item or any(token.lower in lexicon.BACK_REFERENCES for token in self.wording.tokens[:1])
        lead = self.lead
        return (lead, self) if lead and leans and keys & (lead.wording.keys - self.wording.keys) else (self,)

    def part_with(self, keys: frozenset[str], characters: int) -> str:
        """`text`, or the stretch of so many characters that has most of `keys`, with an ellipsis for each cut."""
        text = self.text
        if len(text) <= characters:
            return text
        starts = [0, *(found.end() for found in re.finditer(r"[,;:|] |[，；、]", text))]
        starts = list({start // 50: start for start in reversed(starts)}.values())[::-1]
        start = max(starts, key=lambda at: len(keys & Wording.of(text[at : at + characters], self.language).keys))
        end = start + characters
        end = len(text) if end >= len(text) else max(text.rfind(" ", end - 30, end), end - 30)
        return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


@dataclass(eq=False)
class Evidence:
    label: str  # How it is cited: a number or a ref.
    markdown: str
    headings: tuple[str, ...] = ()

    @classmethod
    def of(cls, label: str, passage: Passage) -> Evidence:
        return cls(label, passage.text, (passage.document.metadata.title, *passage.headings))

    @cached_property
    def language(self) -> str:
        return language_of(self.markdown)

    @cached_property
    def statements(self) -> list[Statement]:
        statements: list[Statement] = []
        above = [(0, self._heading(text)) for text in self.headings]
        before = None  # The last statement outside a list or a definition.
        for kind, lines, level, header in segments(self.markdown):
            text = lines[0] if kind == "code" else strip_links(" ".join(lines))
            above = [entry for entry in above if not 0 < level <= entry[0]]
            above += [(level, before)] if kind == "definition" and before else []
            headings = tuple(heading for _, heading in above)
            for piece in _pieces(text, whole=kind in ("row", "code", "heading")):
                is_item = kind == "item" and bool(before and before.text.endswith((":", "：")))
                lead = before if is_item else statements[-1] if statements else None
                statements.append(Statement(self.label, piece, self.language, headings, lead, is_item, header))
            above += [(level, self._heading(text))] if kind == "heading" else []
            before = statements[-1] if statements and kind not in ("item", "definition") else before
        return statements

    @cached_property
    def holders(self) -> dict[str, list[Statement]]:
        """The statements that have each word or number."""
        holders = defaultdict(list)
        for statement in self.statements:
            checkpoint()
            for key in statement.wording.keys:
                holders[key].append(statement)
        return dict(holders)

    @cached_property
    def numbers(self) -> list[Token]:
        tokens = (t for one in (*self.statements, *map(self._heading, self.headings)) for t in one.wording.tokens)
        return list({token.key: token for token in tokens if token.number or token.kind == "number"}.values())

    def _heading(self, text: str) -> Statement:
        return Statement(self.label, text[:_LONGEST_HEADING], self.language)


def _pieces(text: str, *, whole: bool) -> Iterator[str]:
    for start, end in [(0, len(text))] if whole else sentence_spans(text):
        while start < end:
            cut = min(start + MAX_SENTENCE_CHARACTERS, end)
            cut = cut if cut == end else text.rfind(" ", cut - 100, cut) + 1 or cut
            if piece := text[start:cut].strip():
                yield piece
            start = cut
