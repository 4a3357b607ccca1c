"""A model's answer read as picks: its quotes become spans of the page, so its own words are never shown."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from websum.core.document import Passage
from websum.excerpt.entries import entry_around
from websum.runtime.deadline import checkpoint
from websum.text.locate import QuoteFinder

ANSWERED = "ANSWERED"  # The model ends with this when its excerpts answer the question in full.

# The marker stands on a line of its own or after a sentence, with whatever markup a model puts around it.
_MARKER = re.compile(rf"(?:^|(?<=[.!?。\"”]) )[^\w\n]{{0,8}}{ANSWERED}[^\w\n]{{0,8}}$", re.MULTILINE)
_NO_QUOTES = re.compile(r"\W*+(?:none\W*+)?", re.IGNORECASE)


class PassageFinder:
    """Locates quotes in passages, as spans of their documents."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages = passages
        self._finder = QuoteFinder(passage.document.markdown[passage.start : passage.end] for passage in passages)

    def find(self, quotes: str) -> list[Passage]:
        found = ((self._passages[text], start, end) for text, start, end in self._finder.find(quotes))
        return [replace(within, start=within.start + start, end=within.start + end) for within, start, end in found]


def without_marker(said: str, shown: str) -> tuple[str, bool]:
    """Return the quotes, and whether ANSWERED ends them. If the `shown` text has that line, it may be a quote."""
    last = max(_MARKER.finditer(said), key=re.Match.start, default=None)
    if last is None or said[last.end() :].strip("`\n ") or _MARKER.search(shown):
        return said, False
    return said[: last.start()].strip(), True


def quotes_nothing(said: str) -> bool:
    """Tell whether an answer is empty, or just NONE."""
    return bool(_NO_QUOTES.fullmatch(said))


def locate_picks(said: str, shown: Sequence[Passage], scopes: Sequence[Passage]) -> list[Passage]:
    """Return the whole sentences, rows or lines that the quotes touch, as one pick for each block."""
    picks = []
    for quote in PassageFinder(shown).find(said):
        scope = scope_of(quote, scopes)
        for block in quote.document.blocks[quote.first - 1 : quote.last]:
            checkpoint()
            piece = Passage(quote.document, max(quote.start, block.start), min(quote.end, block.end), scope.links)
            picks.append(replace(entry_around(piece, 0, scope).passage, path=()))
    # A heading is shown above the passages under it anyway.
    return [pick for pick in picks if pick.document.blocks[pick.first - 1].kind != "heading"] or picks


def scope_of(passage: Passage, scopes: Sequence[Passage]) -> Passage:
    return next((scope for scope in scopes if overlaps(scope, passage)), passage)


def overlaps(one: Passage, other: Passage) -> bool:
    return one.document is other.document and one.start < other.end and other.start < one.end


def covers(outer: Passage, inner: Passage) -> bool:
    return outer.document is inner.document and outer.start <= inner.start and inner.end <= outer.end
