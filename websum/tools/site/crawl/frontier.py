"""The pages that a crawl knows of, and which of them to read next."""

from __future__ import annotations

import heapq
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping

from websum.tools.site.crawl.record import CrawlLink
from websum.tools.site.crawl.traps import family_of
from websum.tools.site.scope import SiteScope
from websum.tools.site.site_index import NAMED

MAX_WAITING = 20_000
_FAMILY_SHARE = 3  # Further URLs of a possible trap wait behind all others.
_EXPLORE_EVERY = 3  # A link such as "Reference" matches no question, yet leads to the links that do.

_Entry = tuple[tuple[float, ...], str, CrawlLink]


class Frontier:
    """Breadth first, the start's folder before the rest; with a context, mostly the most promising link first."""

    def __init__(self, scope: SiteScope, depths: Mapping[str, int]) -> None:
        self.depths = dict(depths)  # Of the pages that were taken.
        self.overflowed = False
        self._scope = scope
        self._waiting: dict[str, CrawlLink] = {}
        # A lead that was improved or taken stays in the heaps, and is passed over when it comes up.
        self._nearest: list[_Entry] = []
        self._promising: list[_Entry] = []
        self._families: Counter[str] = Counter()
        self._deferred: set[str] = set()
        self._arrivals, self._turns = itertools.count(), itertools.count(1)

    def __len__(self) -> int:
        return len(self._waiting)

    def leads(self) -> list[CrawlLink]:
        return list(self._waiting.values())

    def add(self, keyed: Iterable[tuple[str, CrawlLink]]) -> list[str]:
        """Return the keys of pages already taken that now prove nearer to the start."""
        nearer = []
        for key, lead in keyed:
            if key not in self.depths:
                self._wait(key, lead)
            elif lead.depth < self.depths[key]:
                self.depths[key] = lead.depth
                nearer.append(key)
        return nearer

    def take(self) -> tuple[str, CrawlLink]:
        is_named = self._promising and self._promising[0][2].promise >= NAMED
        explores = not is_named and next(self._turns) % _EXPLORE_EVERY == 0
        for heap in (self._nearest,) if explores else (self._promising, self._nearest):
            while heap:
                _, key, lead = heapq.heappop(heap)
                if self._waiting.get(key) is lead:
                    self.depths[key] = lead.depth
                    return key, self._waiting.pop(key)
        raise LookupError("No page is waiting.")

    def mark_read(self, key: str, depth: int) -> None:
        """A redirect ended here."""
        self._waiting.pop(key, None)
        self.depths.setdefault(key, depth)

    def _wait(self, key: str, lead: CrawlLink) -> None:
        if known := self._waiting.get(key):
            lead = CrawlLink(known.url, min(known.depth, lead.depth), max(known.promise, lead.promise))
            if lead == known:
                return
        elif len(self._waiting) >= MAX_WAITING * (2 if lead.promise else 1):
            self.overflowed = True
            return
        elif family := family_of(lead.url):
            self._families[family] += 1
            if self._families[family] > _FAMILY_SHARE:
                self._deferred.add(key)
        self._waiting[key] = lead
        place = (key in self._deferred, self._scope.distance(lead.url), lead.depth, next(self._arrivals))
        heapq.heappush(self._nearest, (place, key, lead))
        if lead.promise:
            heapq.heappush(self._promising, ((-lead.promise, *place), key, lead))
