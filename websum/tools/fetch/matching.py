"""Where some text stands in a page, as a reader sees it."""

from __future__ import annotations

import json
import re
import unicodedata
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from itertools import accumulate

from websum.core.document import Document, Passage
from websum.text.links import strip_links

_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_TYPED_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"'}
_JSON_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|[/"]))++')
_DASH = re.compile(r"[\u2010-\u2015\u2212]")
# Accents, Hebrew and Arabic vowel points, invisible characters, quotation marks and markup.
_UNTYPED = re.compile(
    r"[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\xad\u200b-\u200f\u2060\ufeff\"'`«»„‚‘’“”]"
    r"|~~|</?su[bp]>"
)
_CELL_BORDER = re.compile(r"(?<!\S)\|(?!\S)|<br>")
_OPTIONAL_SPACE = re.compile(r"(?<=[\W\u2e80-\u9fff]) | (?=[\W\u2e80-\u9fff])")
_LEAD_IN = 30  # Characters kept before a match in a block that has to be cut.


@dataclass(frozen=True, slots=True)
class Matcher:
    """Letter case, spacing and Markdown's marks never count, except for marks that the wanted text has itself."""

    document: Document
    wanted: str
    loose: bool = False  # Nor does what is hard to type or to guess: accents, kinds of dash, a table's borders.
    in_targets: bool = False  # Where links lead counts as text.

    def blocks(self, first: int, last: int) -> tuple[list[tuple[int, int]], int]:
        """The first and last block of each match, without repeats, and the number of matches."""
        document, wanted = self.document, self._fold(self.wanted)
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
        """`passage` from a few words before its first match."""
        markdown, wanted = self.document.markdown, self._fold(self.wanted)
        is_code = self.document.blocks[passage.first - 1].kind == "code"

        def holds(start: int, end: int) -> bool:
            return wanted in self._visible(markdown[start:end], is_code)

        end = bisect_left(range(passage.end), True, passage.start, key=lambda end: holds(passage.start, end))
        start = bisect_left(range(end), True, passage.start, key=lambda start: not holds(start, end)) - 1
        if (earliest := start - _LEAD_IN) <= passage.start:
            return passage
        line_start = markdown.rfind("\n", earliest, start) + 1
        return replace(passage, start=line_start or markdown.find(" ", earliest, start) + 1 or start)

    def _visible(self, text: str, is_code: bool) -> str:
        if self.document.is_markdown and not is_code:
            text = text if self.in_targets else strip_links(text)
            text = text if "\\" not in text or _ESCAPE.search(self.wanted) else _ESCAPE.sub(r"\1", text)
            for mark in "*`":
                text = text if mark in self.wanted else text.replace(mark, "")
        return self._fold(text)

    def _fold(self, text: str) -> str:
        for curled, typed in _TYPED_QUOTES.items():  # Many times faster than str.translate beyond ASCII.
            text = text.replace(curled, typed)
        if not self.loose:
            return " ".join(unicodedata.normalize("NFC", text).casefold().split())
        text = _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
        text = unicodedata.normalize("NFKD", text.casefold())
        text = _DASH.sub("-", _UNTYPED.sub("", _CELL_BORDER.sub(" ", text)))
        return _OPTIONAL_SPACE.sub("", " ".join(text.split()))


def matchers(document: Document, wanted: str) -> list[Matcher]:
    """The ways to look for `wanted`, from the strictest."""
    exact = Matcher(document, wanted, in_targets="://" in wanted or "](" in wanted)
    has_other_targets = document.is_markdown and not exact.in_targets and " " not in wanted
    return [exact, replace(exact, loose=True), *[replace(exact, in_targets=True)] * has_other_targets]
