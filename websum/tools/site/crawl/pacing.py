"""Crawl-delay, kept across all crawls of one process."""

from __future__ import annotations

import asyncio

from websum.net.throttle import Throttle
from websum.net.urls import site_key
from websum.runtime.cache import BoundedCache
from websum.services import Services

_MAX_SITES = 1000


class Turn:
    asked_the_site = True  # A saved copy costs the site nothing.


class CrawlDelays:
    def __init__(self, services: Services) -> None:
        self._sites: BoundedCache[str, tuple[asyncio.Lock, Throttle]] = BoundedCache(_MAX_SITES)

    def of(self, url: str) -> tuple[asyncio.Lock, Throttle]:
        """The delay counts from the end of a request, so the lock is held throughout one."""
        return self._sites.setdefault(site_key(url), (asyncio.Lock(), Throttle()))
