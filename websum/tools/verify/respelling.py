"""A sentence in one plain spelling, for comparing, and the way back to its own words, for quoting."""

from __future__ import annotations

import functools
import html
import re
import unicodedata
from difflib import SequenceMatcher
from itertools import accumulate

from websum.runtime.deadline import checkpoint
from websum.tools.verify import lexicon

_TYPOGRAPHY = (
    (r"[’‘ʼ]", "'"),
    (r"[‐‑]", "-"),
    (r"<br>", "; "),
    (r"(?<![\w`])\[\^?\d{1,3}\]|<sup>\\?\[\d{1,3}\\?\]</sup>|\\\[\d{1,3}\\\]|\[\^\d{1,3}\]", ""),  # Footnotes.
    (r"</?su[bp]>|\\(?=\W)|\*+|[\xad\u200b-\u200f\u2060\ufeff]", ""),
    (r"\s+", " "),
)
_PIECE = re.compile(r"(?s)[A-Za-z']+ ?|.")
_OPENERS, _CLOSERS = frozenset("`*(["), re.compile(r"[`*)\]]*")


class Respelling:
    def __init__(self, written: str) -> None:
        # NFKC would turn 10² into 102 and 1½ into 11⁄2.
        text = unicodedata.normalize("NFKC", re.sub(r"[²³¹¼-¾⁰-⁹⅐-⅞]+|<sup>", r"^\g<0>", html.unescape(written)))
        for pattern, plain in _rules():
            text = pattern.sub(plain, text)
        self.written, self.text = " ".join(written.split()), text  # Padding would mislead the diff.

    def as_written(self, start: int, end: int) -> str:
        """What stands for `text[start:end]` in the sentence itself."""
        if self.text != self.written:
            start, end = self._origins[start][0], self._origins[end - 1][1]
        closers = _OPENERS.intersection(self.written[start:end]) and _CLOSERS.match(self.written, end)
        return self.written[start : closers.end() if closers else end].strip()

    @functools.cached_property
    def _origins(self) -> list[tuple[int, int]]:
        """For each character of `text`, the stretch of `written` that it came from."""
        checkpoint()
        plain, written = _PIECE.findall(self.text), _PIECE.findall(self.written)
        offsets, origins = [0, *accumulate(map(len, written))], list[tuple[int, int]]()
        for step, start, end, first, last in SequenceMatcher(None, plain, written).get_opcodes():
            stretch, length = (offsets[first], offsets[last]), sum(map(len, plain[start:end]))
            origins += [(at, at + 1) for at in range(*stretch)] if step == "equal" else [stretch] * length
        return origins


@functools.cache
def _rules() -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern, re.IGNORECASE), plain) for pattern, plain in (*_TYPOGRAPHY, *lexicon.PHRASES)]
