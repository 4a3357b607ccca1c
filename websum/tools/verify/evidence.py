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
from websum.tools.verify.wording import Token, Wording, language_of

MAX_SENTENCE_CHARACTERS = 1500  # Comparing two sentences takes time by the product of their lengths.
FENCE_LINE = re.compile(r"\s*+(?::\s++)?(?:```|~~~)")
TABLE_RULE = re.compile(r"\s*+\|?(?:\s*+:?-++:?\s*+\|)++\s*+(?::?-++:?\s*+)?$")
LINE_MARKER = re.compile(r"^(?:\s*+>)*+\s*+(?:(?:#{1,6}|[-*+:•]|\d{1,3}[.)])\s+)?")
_LONGEST_HEADING = 300
_DEFINITION_LEVEL = 7


@dataclass(frozen=True, eq=False)
class SourceHeading:
    text: str
    wording: Wording


@dataclass(frozen=True, eq=False)
class Statement:
    """A sentence, list item, table row or line of code."""

    label: str  # Of its evidence.
    position: int
    text: str  # As the source has it, for quoting.
    wording: Wording  # For a row, with each cell after its header.
    headings: tuple[SourceHeading, ...]  # What it stands under, which a claim may name as its subject.
    lead: Statement | None = None  # What its "it" refers to, or what introduces its list.
    header: str = ""  # Of a table's row.
    language: str = "en"

    @cached_property
    def spelling(self) -> str:
        return (Wording.of(self.text, self.language) if self.header else self.wording).spelling

    @cached_property
    def context(self) -> frozenset[str]:
        return frozenset[str]().union(*(heading.wording.keys for heading in self.headings))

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
        above = [(0, self._heading(text)) for text in self.headings if text]
        introduction = header = term = None
        for kind, level, text in _units(self.markdown):
            if kind == "gap":  # It ends a table, but a list or a definition may follow.
                header = None
                continue
            previous = statements[-1] if statements else None
            if level:
                above = [entry for entry in above if entry[0] < level]
            if kind == "definition" and term:
                above.append((level, self._heading(term.text)))
            headings = tuple(heading for _, heading in above)
            for piece in _pieces(text, whole=kind in ("row", "code", "heading")):
                checkpoint()
                names = header.text if header and kind == "row" else ""
                wording = Wording.of(_with_names(piece, names) if names else piece, self.language)
                leans = statements and any(token.lower in lexicon.BACK_REFERENCES for token in wording.tokens[:1])
                lead = statements[-1] if leans else introduction if kind == "item" else None
                statements.append(
                    Statement(self.label, len(statements), piece, wording, headings, lead, names, self.language)
                )
            last = statements[-1] if statements and statements[-1] is not previous else None
            header = (header or last) if kind == "row" else None
            if kind == "heading":
                above.append((level, self._heading(text)))
            if kind != "item":
                introduction = last if text.rstrip().endswith((":", "：")) else None
            if kind != "definition":
                term = last
        return statements

    @cached_property
    def holders(self) -> dict[str, list[Statement]]:
        """The statements that have each word or number."""
        holders = defaultdict(list)
        for statement in self.statements:
            for key in statement.wording.keys:
                holders[key].append(statement)
        return dict(holders)

    @cached_property
    def numbers(self) -> list[Token]:
        wordings = [*(one.wording for one in self.statements), *(self._heading(t).wording for t in self.headings)]
        return list(
            {t.key: t for wording in wordings for t in wording.tokens if t.number or t.kind == "number"}.values()
        )

    def _heading(self, text: str) -> SourceHeading:
        return SourceHeading(text[:_LONGEST_HEADING], Wording.of(text[:_LONGEST_HEADING], self.language))


def _units(markdown: str) -> Iterator[tuple[str, int, str]]:
    """Paragraphs, list items, definitions, headings, table rows and lines of code, with a heading's level."""
    kind, level, lines, in_code = "", 0, list[str](), False
    for line in [*markdown.splitlines(), ""]:
        checkpoint()
        marker = found[0].strip("> \t") if (found := LINE_MARKER.match(line)) else ""
        is_row = line.lstrip().startswith("|")
        if lines and (marker or is_row or kind == "heading" or not line.strip() or FENCE_LINE.match(line)):
            yield kind, level, strip_links(" ".join(lines))
            lines = []
        if FENCE_LINE.match(line):
            in_code = not in_code
        elif in_code:
            yield "code", 0, line
        elif is_row and not TABLE_RULE.match(line):
            yield "row", 0, strip_links(line)
        elif not is_row and line.strip():
            if not lines:
                kind = {"#": "heading", ":": "definition", "": "paragraph"}.get(marker[:1], "item")
                level = {"heading": len(marker), "definition": _DEFINITION_LEVEL}.get(kind, 0)
            lines.append(LINE_MARKER.sub("", line))
        elif not is_row:
            yield "gap", 0, ""


def _with_names(row: str, header: str) -> str:
    """Each cell after the name of its column."""
    names, cells = (re.split(r"(?<!\\)\|", text.strip("|")) for text in (header, row))
    return "|".join(f"{name[:60]} {cell}" for name, cell in zip(chain(names, repeat("")), cells, strict=False))


def _pieces(text: str, *, whole: bool) -> Iterator[str]:
    for start, end in [(0, len(text))] if whole else sentence_spans(text):
        while start < end:
            cut = min(start + MAX_SENTENCE_CHARACTERS, end)
            cut = cut if cut == end else text.rfind(" ", cut - 100, cut) + 1 or cut
            if piece := text[start:cut].strip():
                yield piece
            start = cut
