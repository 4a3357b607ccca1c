"""A located quote as whole sentences, rows or lines, so that a word the model left out cannot change its sense."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from websum.core.document import Block, Document, Passage
from websum.text.links import inline_links
from websum.text.locate import QuoteFinder
from websum.text.sentences import sentence_spans

_WORDLESS_LINES = re.compile(r"(?:\n[^\w\n]*+(?=\n|\Z))*+")
_LEAD_IN_END = re.compile(r"[:：][*_ ]{0,4}\Z")


class PassageFinder:
    """Locates quotes in passages, as spans of their documents."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages = passages
        self._finder = QuoteFinder(passage.document.markdown[passage.start : passage.end] for passage in passages)

    def find(self, quotes: str) -> list[Passage]:
        found = ((self._passages[text], start, end) for text, start, end in self._finder.find(quotes))
        return [replace(within, start=within.start + start, end=within.start + end) for within, start, end in found]


def widen(quote: Passage) -> list[Passage]:
    """One passage for each block that the quote touches, and then the lead-in of a list, table or code."""
    document = quote.document
    pieces: list[Passage] = []
    for number in range(quote.first, quote.last + 1):
        block = document.blocks[number - 1]
        start, end = _widen_in(document, number, max(quote.start, block.start), min(quote.end, block.end))
        pieces.append(replace(quote, start=start, end=end))
    return [*pieces, *_lead_in(pieces[0])]


def _widen_in(document: Document, number: int, start: int, end: int) -> tuple[int, int]:
    block, markdown = document.blocks[number - 1], document.markdown
    if block.kind == "heading" or (block.kind == "code" and 2 * (end - start) > block.end - block.start):
        return block.start, block.end
    low, high = _surroundings(document, number)
    if block.kind == "paragraph" and markdown.startswith(">", block.start):
        start, end = block.start, block.end  # Its label, such as "Warning" or "Deprecated", is part of its sense.
    if block.kind in ("table", "code"):
        start = max(markdown.rfind("\n", low, start) + 1, low)
        end = high if (line_end := markdown.find("\n", end, high)) < 0 else line_end
        closers = _WORDLESS_LINES.match(markdown, end, high)  # Such as the braces that end a function.
        return start, closers.end() if closers and block.kind == "code" else end
    touched = [span for span in _sentences(markdown, low, high) if span[0] < end and span[1] > start]
    if touched:
        start, end = min(start, touched[0][0]), max(end, touched[-1][1])
    line_start = max(markdown.rfind("\n", low, start) + 1, low)
    return start if markdown[line_start:start].strip() else line_start, end


def _surroundings(document: Document, number: int) -> tuple[int, int]:
    """The block, and a neighbour where one long line or paragraph was cut in two."""
    block = document.blocks[number - 1]
    before = document.blocks[max(number - 2, 0)]
    after = document.blocks[min(number, len(document.blocks) - 1)]

    def runs_on(first: Block, second: Block) -> bool:
        breaks = document.markdown.count("\n", first.end, second.start)
        return first.kind == second.kind and breaks <= (first.kind in ("paragraph", "list"))

    return before.start if runs_on(before, block) else block.start, after.end if runs_on(block, after) else block.end


def _sentences(markdown: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A full stop inside a link ends no sentence."""
    text = markdown[start:end]
    links = list(inline_links(text))
    opened = None
    for low, high in sentence_spans(text):
        opened = low if opened is None else opened
        if not any(link.start < high < link.end for link in links):
            yield start + opened, start + high
            opened = None


def _lead_in(piece: Passage) -> list[Passage]:
    """The sentence ending in a colon that introduces it, such as "Never do these:"."""
    document, number = piece.document, piece.first
    kind = document.blocks[number - 1].kind
    if kind in ("paragraph", "heading"):
        return []
    while number > 1 and document.blocks[number - 1].kind == kind:
        number -= 1
    block = document.blocks[number - 1]
    if block.kind != "paragraph" or not _LEAD_IN_END.search(document.block_text(block)):
        return []
    *_, (start, end) = _sentences(document.markdown, block.start, block.end)
    return [replace(piece, start=start, end=end)]
