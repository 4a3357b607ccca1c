"""A cited text cut into the statements that a claim can rest on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from websum.core.document import Passage
from websum.text.links import strip_links
from websum.text.sentences import sentence_spans
from websum.tools.verify import lexicon
from websum.tools.verify.quantities import Quantity
from websum.tools.verify.wording import Sentence, language_of

MAX_SENTENCE_CHARACTERS = 1500  # Comparing two sentences takes time by the product of their lengths.
FENCE_LINE = re.compile(r"\s*(?::\s+)?(?:```|~~~)")
TABLE_RULE = re.compile(r"\s*\|?(?:\s*:?-+:?\s*\|)+\s*(?::?-+:?\s*)?$")
LINE_MARKER = re.compile(r"^(?:\s*>)*\s*(?:(?:#{1,6}|[-*+:•]|\d{1,3}[.)])\s+)?")
_FOOTNOTE = re.compile(r"(`[^`\n]*`)|(?:<sup>)?\\?\[\^?\d{1,3}\\?\](?:</sup>)?")


@dataclass(eq=False)
class Statement:
    label: str  # Of its evidence.
    sentences: tuple[Sentence, ...]  # One, perhaps after the one that its "it" refers to or that introduces its list.
    headings: tuple[Sentence, ...]  # What it stands under, which a claim may name as its subject.

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset().union(*(sentence.keys for sentence in self.sentences))

    @cached_property
    def keys_with_headings(self) -> frozenset[str]:
        return self.keys.union(*(heading.keys for heading in self.headings))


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
        outer = tuple(Sentence(heading[:300], self.language) for heading in self.headings if heading)
        statements: list[Statement] = []
        heading: tuple[Sentence, ...] = ()
        previous: Sentence | None = None
        introduction: Sentence | None = None
        for kind, text in _units(self.markdown):
            if kind == "definition" and previous:
                heading = (previous,)
            if kind != "item":
                introduction = None
            for piece in _pieces(text, whole=kind in ("row", "code", "heading")):
                sentence = Sentence(piece, self.language)
                leans = piece.split()[0].casefold() in lexicon.BACK_REFERENCES
                statements.append(Statement(self.label, (sentence,), outer + heading))
                if lead := previous if leans else introduction:
                    statements.append(Statement(self.label, (lead, sentence), outer + heading))
                previous = sentence
            if kind == "heading" and previous:
                heading = (previous,)
            if kind != "item" and text.rstrip().endswith((":", "：")):
                introduction = previous
        return statements

    @cached_property
    def quantities(self) -> frozenset[Quantity]:
        sentences = {s for statement in self.statements for s in (*statement.sentences, *statement.headings)}
        return frozenset().union(*(sentence.quantities for sentence in sentences))


def _units(markdown: str) -> Iterator[tuple[str, str]]:
    """Paragraphs, list items, headings, lines of code, and table rows with each cell after its header."""
    kind, lines, header, in_code = "", list[str](), list[str](), False
    for line in [*markdown.splitlines(), ""]:
        marker = found[0].strip("> \t") if (found := LINE_MARKER.match(line)) else ""
        is_row = line.lstrip().startswith("|")
        if lines and (marker or is_row or kind == "heading" or not line.strip() or FENCE_LINE.match(line)):
            yield kind, _plain(" ".join(lines))
            lines = []
        if FENCE_LINE.match(line):
            in_code = not in_code
        elif in_code:
            yield "code", line
        elif is_row and not TABLE_RULE.match(line):
            cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", _plain(line).strip().strip("|"))]
            yield "row", " | ".join(cells)
            if header:
                yield "row", " | ".join(f"{name} {cell}" for name, cell in zip(header, cells, strict=False))
            header = header or cells
        elif not is_row:
            header = []
            if line.strip() and not lines:
                kind = {"#": "heading", ":": "definition", "": "paragraph"}.get(marker[:1], "item")
            if line.strip():
                lines.append(LINE_MARKER.sub("", line))


def _plain(text: str) -> str:
    return _FOOTNOTE.sub(r"\1", strip_links(text))


def _pieces(text: str, *, whole: bool) -> Iterator[str]:
    for start, end in [(0, len(text))] if whole else sentence_spans(text):
        for cut in range(start, end, MAX_SENTENCE_CHARACTERS):
            if piece := text[cut : min(cut + MAX_SENTENCE_CHARACTERS, end)].strip():
                yield piece
