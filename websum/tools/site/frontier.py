"""The pages that a crawl knows of, in the order to read them, and the traps that it stays out of.

Calendars and query strings can make endless URLs for next to no content. A blog's archive and a wiki's `?title=` look
just the same, so a family of URLs is judged by what its pages say.
"""

from __future__ import annotations

import heapq
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from urllib.parse import urlsplit

from websum.text.links import strip_links
from websum.tools.site.crawl_record import CrawlLink
from websum.tools.site.scope import SiteScope

MAX_WAITING = 20_000
_FAMILY_SHARE = 3  # Further URLs of a possible trap wait behind all others.
DULL_PAGES = 4  # So many in a row that say nothing new close a family.
_NEW_WORDS = 3  # A page with fewer says nothing new.
_MAX_SEGMENTS = 20  # A path with more folders than this is taken for a trap.
_MAX_REPEATS = 3  # A path that repeats a folder's name more often is taken for one too.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_DATE_WORD = re.compile(rf"\b(?:{_MONTH}|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b")
_DATED = re.compile(r"(?<![a-z0-9])(?:19|2[01])\d\d(?:\d\d){0,2}(?![a-z0-9])|calendar")


class Frontier:
    """The waiting links, breadth first, with the start's folder before the rest."""

    def __init__(self, scope: SiteScope, depths: Mapping[str, int]) -> None:
        self.depths = dict(depths)  # Each page that was taken has its depth here, under its key.
        self.overflowed = False
        self._scope = scope
        self._waiting: dict[str, CrawlLink] = {}
        # A link that was taken, or found again nearer the start, stays in the heap and is passed over when it comes up.
        self._heap: list[tuple[tuple[int, ...], str, CrawlLink]] = []
        self._families: Counter[str] = Counter()
        self._deferred: set[str] = set()
        self._arrivals = itertools.count()

    def __len__(self) -> int:
        return len(self._waiting)

    def links(self) -> list[CrawlLink]:
        return list(self._waiting.values())

    def add(self, keyed: Iterable[tuple[str, CrawlLink]]) -> list[str]:
        """Add links by their page keys. Return the keys of pages already taken that now prove nearer to the start."""
        nearer = []
        for key, link in keyed:
            if key not in self.depths:
                self._wait(key, link)
            elif link.depth < self.depths[key]:
                self.depths[key] = link.depth
                nearer.append(key)
        return nearer

    def take(self) -> tuple[str, CrawlLink]:
        while True:
            _, key, link = heapq.heappop(self._heap)
            if self._waiting.get(key) is link:
                self.mark_taken(key, link.depth)
                return key, link

    def mark_taken(self, key: str, depth: int) -> None:
        """Note a page that was reached some other way, as by a redirect or by the search for an answer."""
        self._waiting.pop(key, None)
        self.depths.setdefault(key, depth)

    def _wait(self, key: str, link: CrawlLink) -> None:
        """Put a link in the queue, unless it is there at the same depth or less, or the queue is full."""
        if known := self._waiting.get(key):
            if known.depth <= link.depth:
                return
        elif len(self._waiting) >= MAX_WAITING:
            self.overflowed = True
            return
        elif family := family_of(link.url):
            self._families[family] += 1
            if self._families[family] > _FAMILY_SHARE:
                self._deferred.add(key)
        self._waiting[key] = link
        place = (key in self._deferred, self._scope.distance(link.url), link.depth, next(self._arrivals))
        heapq.heappush(self._heap, (place, key, link))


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
    """The families of URLs whose pages have stopped saying anything new."""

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
