"""Where a text stands in a page, as a reader sees it. `find` and text fragments both look this way."""

from __future__ import annotations

import contextlib
import json
import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

from websum.core.document import Document, Passage
from websum.runtime.deadline import checkpoint
from websum.text.links import code_spans, inline_links
from websum.text.phrases import Phrase

_LEAD_IN = 30  # A block that has to be cut keeps this many characters before its match.
_BETWEEN_TEXTS = re.compile(r"(?<![|\\])\\?\|(?!\|)|\n")
MOST_TEXTS = 20  # With more pieces, what was given is one long text, such as a table.


@dataclass(frozen=True)
class Matcher(Phrase):
    """One way to look for a text in one document."""

    document: Document = field(kw_only=True)

    def blocks(self, first: int, last: int) -> tuple[list[tuple[int, int]], int]:
        """The first and last block of each match, without repeats, and the number of matches."""
        document, wanted = self.document, self.key
        texts = [self._visible(document.block_text(b), b.kind == "code") for b in document.blocks[first - 1 : last]]
        ends = list(accumulate(len(text) + 1 for text in texts))
        spans: list[tuple[int, int]] = []
        count = 0
        for match in re.finditer(re.escape(wanted), " ".join(texts)) if wanted else ():
            count += 1
            start, end = (first + bisect_right(ends, position) for position in (match.start(), match.end() - 1))
            if spans and start <= spans[-1][1]:
                start = spans.pop()[0]
            spans.append((start, end))
        return spans, count

    def from_match(self, passage: Passage) -> Passage:
        """Return `passage` from a few words before its first match."""
        markdown, wanted = self.document.markdown, self.key
        is_code = self.document.blocks[passage.first - 1].kind == "code"

        def holds(start: int, end: int) -> bool:
            return wanted in self._visible(markdown[start:end], is_code)

        end = bisect_left(range(passage.end), True, passage.start, key=lambda end: holds(passage.start, end))
        start = bisect_left(range(end), True, passage.start, key=lambda start: not holds(start, end)) - 1
        if (earliest := start - _LEAD_IN) <= passage.start:
            return passage
        line_start = markdown.rfind("\n", earliest, start) + 1
        start = line_start or markdown.find(" ", earliest, start) + 1 or start
        return replace(passage, start=start if is_code else self._outside_marks(passage, start))

    def _outside_marks(self, passage: Passage, start: int) -> int:
        """Return `start`, or the start of the short code span or link that it falls in."""
        text, at = self.document.markdown[passage.start : passage.end], start - passage.start
        spans = [*code_spans(text), *((link.start, link.end) for link in inline_links(text))]
        return passage.start + min((first for first, last in spans if at - _LEAD_IN <= first < at < last), default=at)

    def _visible(self, text: str, is_code: bool) -> str:
        checkpoint()
        return self.searchable(text, is_markdown=self.document.is_markdown and not is_code)


class TextMatches(NamedTuple):
    """Where one text stands."""

    matcher: Matcher
    spans: list[tuple[int, int]]  # The first and last block of each place.
    total: int  # A place may hold several matches.


def find_texts(document: Document, find: str, first: int, last: int) -> dict[str, TextMatches | None]:
    """Look in blocks `first` to `last` for what a `find` argument asks, and return each text with its matches.

    `a | b`, lines and a JSON list are several texts, unless the page has them just so, as one.
    """
    whole = _first_way_that_matches(matchers(document, find), first, last)
    texts = texts_in(find)
    if len(texts) < 2 or (whole and not whole.matcher.loose):
        return {find: whole}
    return {text: _first_way_that_matches(matchers(document, text), first, last) for text in texts}


def texts_in(find: str) -> list[str]:
    pieces = _BETWEEN_TEXTS.split(find)
    with contextlib.suppress(ValueError):
        pieces = list(map(str, json.loads(find))) if find.startswith('["') else pieces
    texts = list(dict.fromkeys(filter(None, map(str.strip, pieces))))
    return texts if 1 < len(texts) <= MOST_TEXTS else [find]


def _first_way_that_matches(ways: list[Matcher], first: int, last: int) -> TextMatches | None:
    for matcher in ways if first <= last else ():
        spans, total = matcher.blocks(first, last)
        if spans:
            return TextMatches(matcher, spans, total)
    return None


def matchers(document: Document, wanted: str) -> list[Matcher]:
    """The ways to look for `wanted`, from the strictest."""
    return Matcher(wanted, document=document).ways(is_markdown=document.is_markdown)
