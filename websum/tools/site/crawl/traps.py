"""Calendars and query strings, which can make endless URLs for next to no content.

A blog's archive and a wiki's `?title=` look just the same, so a family of URLs is judged by what its pages say.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from urllib.parse import urlsplit

from websum.text.links import strip_links

DULL_PAGES = 4  # So many in a row that say nothing new close a family.
_NEW_WORDS = 3
_MAX_SEGMENTS, _MAX_REPEATS = 20, 3
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_DATE_WORD = re.compile(rf"\b(?:{_MONTH}|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b")
_DATED = re.compile(r"(?<![a-z0-9])(?:19|2[01])\d\d(?:\d\d){0,2}(?![a-z0-9])|calendar")


def family_of(url: str) -> str:
    """What the URLs of one possible trap have in common, or "" for an ordinary URL."""
    parts = urlsplit(url.lower())
    path = re.sub(r"\d+", "0", _DATE_WORD.sub("0", parts.path)) if _DATED.search(parts.path) else ""
    return f"{path or parts.path}?" if parts.query else path


def is_spiral(url: str) -> bool:
    """A relative link on a page that is served under every path gives /a/b/a/b/a/b/…"""
    segments = [segment for segment in urlsplit(url).path.split("/") if segment]
    repeats = Counter(segment for segment in segments if not segment.isdigit())
    return len(segments) > _MAX_SEGMENTS or max(repeats.values(), default=0) > _MAX_REPEATS


class Traps:
    def __init__(self, closed: Iterable[str] = ()) -> None:
        self.closed = set(closed)
        self._words: defaultdict[str, set[int]] = defaultdict(set)
        self._dull: Counter[str] = Counter()

    def holds(self, url: str) -> bool:
        return family_of(url) in self.closed or is_spiral(url)

    def observe(self, url: str, words: set[int]) -> None:
        if family := family_of(url):
            self._dull[family] = 0 if len(words - self._words[family]) >= _NEW_WORDS else self._dull[family] + 1
            self._words[family] |= words
            if self._dull[family] >= DULL_PAGES:
                self.closed.add(family)


def vocabulary(markdown: str) -> set[int]:
    """A page's words, less the numbers and dates that a calendar changes."""
    return set(map(hash, re.findall(r"\b[^\W\d]{2,}\b", _DATE_WORD.sub("", strip_links(markdown).lower()))))
