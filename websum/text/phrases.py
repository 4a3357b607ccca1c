"""Finding a text in a page as a reader sees it. For quotes with slips in them, see `locate`."""

from __future__ import annotations

import json
import re
import unicodedata
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from websum.text.links import restyle_links, strip_links
from websum.text.scripts import UNSPACED, is_unspaced

_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
# An escape, code marks, and stars other than that of 2*3.
_MARKS = re.compile(rf"{_ESCAPE.pattern}|`+|\*(?:\*+|(?<![0-9A-Za-z]\*)|(?![0-9A-Za-z]))|\xad")
_TYPED = {"‘": "'", "’": "'", "“": '"', "”": '"', "İ": "i"}
_JSON_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|[/"]))++')
_DASH = re.compile(r"[\u2010-\u2015\u2212]")
# Accents, Hebrew and Arabic vowel points, invisible characters, quotation marks and markup.
_UNTYPED = re.compile(
    r"[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\xad\u200b-\u200f\u2060\ufeff\"'`«»„‚‘’“”]"
    r"|~~|</?su[bp]>"
)
_CELL_BORDER = re.compile(r"(?<!\S)\|(?!\S)|<br>")
_OPTIONAL_SPACE = re.compile(rf"(?<=[\W{UNSPACED}]) | (?=[\W{UNSPACED}])")
_FOOTNOTE_NUMBER = re.compile(r"(?<=\]\[)\d+(?=\]|$)")
_INSIDE_FIGURE = re.compile(r"(?<=\d)[.,]?\d|(?<=\d[.,])\d")


@dataclass(frozen=True)
class Phrase:
    """Letter case, spacing and Markdown's marks never count, except for marks that the wanted text has itself."""

    wanted: str
    loose: bool = False  # Nor does what is hard to type or to guess: accents, kinds of dash, a table's borders.
    in_targets: bool = False  # The links' targets count as text.
    link_brackets: tuple[str, str] = ("", "")  # Otherwise these stand around a link's label.

    def ways(self, *, is_markdown: bool) -> list[Self]:
        """The ways to look for it, from the strictest."""
        exact = replace(self, in_targets="://" in self.wanted or "](" in self.wanted)
        has_other_targets = is_markdown and not exact.in_targets and " " not in self.wanted
        ways = [exact]
        # It may have been copied from a reply that shows links.
        if is_markdown and ("[" in self.wanted or "]" in self.wanted):
            ways.append(replace(self, link_brackets=("[", "][]" if "][" in self.wanted else "]")))
        return [
            *ways,
            *(replace(way, loose=True) for way in ways),
            *[replace(exact, in_targets=True)] * has_other_targets,
        ]

    @cached_property
    def key(self) -> str:
        """What to look for in `searchable` text."""
        return self._fold(_FOOTNOTE_NUMBER.sub("", self.wanted) if self.link_brackets[1] == "][]" else self.wanted)

    def searchable(self, text: str, *, is_markdown: bool) -> str:
        if is_markdown:
            text = text if self.in_targets else restyle_links(text, lambda target: self.link_brackets)
            text = text if "\\" not in text or _ESCAPE.search(self.wanted) else _ESCAPE.sub(r"\1", text)
            for mark in "*`":
                text = text if mark in self.wanted else text.replace(mark, "")
        return self._fold(text)

    def _fold(self, text: str) -> str:
        if not self.loose:
            return " ".join(_caseless(unicodedata.normalize("NFC", text)).split())
        text = _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
        text = unicodedata.normalize("NFKD", _caseless(text))
        text = _DASH.sub("-", _UNTYPED.sub("", _CELL_BORDER.sub(" ", text)))
        return _OPTIONAL_SPACE.sub("", " ".join(text.split()))


class PlainText:
    """Markdown without its marks, on one line, for looking up many values as whole words."""

    def __init__(self, markdown: str) -> None:
        self.text = " ".join(_MARKS.sub(r"\1", unicodedata.normalize("NFC", strip_links(markdown))).split())
        self.key = _DASH.sub("-", _caseless(self.text))

    def spelling_of(self, value: PlainText) -> str | None:
        """Return `value` as this text writes it, if the text has it."""
        start = self.key.find(value.key) if value.key else -1
        while start >= 0 and not (_is_edge(self.key, start) and _is_edge(self.key, start + len(value.key))):
            start = self.key.find(value.key, start + 1)
        return None if start < 0 else self.text[self._offset(start) : self._offset(start + len(value.key))]

    def _offset(self, in_key: int) -> int:
        if len(self.key) == len(self.text):  # They differ where ß became ss.
            return in_key
        return bisect_left(range(len(self.text)), in_key, key=lambda end: len(_caseless(self.text[:end])))


def _caseless(text: str) -> str:
    for written, typed in _TYPED.items():  # Many times faster than str.translate beyond ASCII.
        text = text.replace(written, typed)
    return text.casefold()


def _is_edge(text: str, at: int) -> bool:
    """Whether a value can start or end here: not inside a word, nor inside a figure such as 1.5."""
    if at in (0, len(text)):
        return True
    before, after = text[at - 1], text[at]
    if before.isalpha() and after.isalpha():
        return is_unspaced(before) or is_unspaced(after)
    return not _INSIDE_FIGURE.match(text, at)
