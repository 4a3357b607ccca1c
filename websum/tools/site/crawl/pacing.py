"""Crawl-delay, kept across all crawls of one process."""

from __future__ import annotations

import asyncio
import time

from websum.services import Services
from websum.tools.site.scope import site_name

_MAX_SITES = 1000


class Pace:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.next_request = 0.0

    def wait(self) -> float:
        return max(self.next_request - time.monotonic(), 0)


class Paces:
    def __init__(self, services: Services) -> None:
        self._sites: dict[str, Pace] = {}  # The least recently used first.

    def of(self, url: str) -> Pace:
        site = site_name(url)
        pace = self._sites[site] = self._sites.pop(site, Pace())
        if len(self._sites) > _MAX_SITES:
            del self._sites[next(iter(self._sites))]
        return pace
