"""One call's requests to a site, made as a good guest: by its robots.txt, at its pace, and within limits."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from websum.core.download import Download
from websum.core.errors import DownloadError, WebsumError
from websum.core.refs import is_ref
from websum.net.pacing import Throttle
from websum.net.urls import site_key
from websum.reader.reader import Reading
from websum.reader.rewrites import has_better_source, page_url
from websum.runtime.cache import BoundedCache
from websum.services import Services
from websum.tools.base import Call
from websum.tools.site.scope import SiteScope, with_login_of

Fetched = TypeVar("Fetched", Reading, Download)
Outcome = TypeVar("Outcome")

AT_ONCE = 4  # At most this many requests are in flight to one site.
_MOST_PACED_SITES = 1000


class OutOfTime(TimeoutError):
    """The site's Crawl-delay reaches past the deadline, so there is no use in waiting."""


class CrawlDelays:
    """Each site's Crawl-delay, kept across all calls of one process."""

    def __init__(self, services: Services) -> None:
        self._sites: BoundedCache[str, tuple[asyncio.Lock, Throttle]] = BoundedCache(_MOST_PACED_SITES)

    def of(self, url: str) -> tuple[asyncio.Lock, Throttle]:
        """The delay counts from the end of a request, so the lock is held throughout one."""
        return self._sites.setdefault(site_key(url), (asyncio.Lock(), Throttle()))


class SiteVisit:
    """Reads the pages and files that websum picks on one site, and counts the requests that they take."""

    def __init__(
        self,
        call: Call,
        start_url: str,
        scope: SiteScope,
        *,
        deadline: float,
        max_age: float | None = None,
        most_requests: float = math.inf,
    ) -> None:
        """`start_url` is as the caller gave it. A login in it goes to pages of the same origin, and nowhere else."""
        self.call, self.start_url, self.scope, self.deadline = call, start_url, scope, deadline
        self.max_age, self._most_requests = max_age, most_requests
        self.requests = 0  # Saved copies take none.
        self.delay = 0.0  # The seconds that the site asks for between requests.

    @property
    def room(self) -> int:
        """How many requests may start now. Each may need a second try, and robots.txt has taken one."""
        return int(max(min((self._most_requests - 1 - self.requests) / 2, 1 if self.delay else AT_ONCE), 0))

    async def read(self, url: str, *, named: bool = False) -> Reading:
        """Read a page. Only one that the caller has `named` is not subject to robots.txt."""
        reader = self.call.services.reader
        if self.call.settings.rewrites and has_better_source(url):  # The site itself is not asked.
            return await self._counted(reader.read(url, max_age=self.max_age, named=named), tries=1)
        if not named:
            # The check comes before any wait, and holds for saved copies too.
            await self.call.services.robots.require(url)
        return await self._in_turn(url, lambda url: reader.read(url, max_age=self.max_age, named=named), tries=2)

    async def read_file(self, url: str, *, named: bool = False) -> Download:
        """Read an index's bytes, which are saved for the next question but not converted."""
        reader = self.call.services.reader
        if not named:
            await self.call.services.robots.require(url)
        return await self._in_turn(url, lambda url: reader.site_file(url, max_age=self.max_age, named=named), tries=1)

    async def _in_turn(self, url: str, fetch: Callable[[str], Awaitable[Fetched]], tries: int) -> Fetched:
        """Fetch when the site's Crawl-delay allows it."""
        self.delay = delay = await self.call.services.robots.crawl_delay(url)
        url = with_login_of(self.start_url, url)
        if not delay:
            return await self._counted(fetch(url), tries)
        lock, throttle = self.call.services.state_of(CrawlDelays).of(url)
        async with lock:
            if not await throttle.take_turn(self.deadline - time.monotonic()):
                raise OutOfTime
            try:
                fetched = await self._counted(fetch(url), tries)
                delay = delay if fetched.attempts else 0  # A saved copy costs the site nothing.
                return fetched
            finally:
                throttle.pause(delay)

    async def _counted(self, fetching: Awaitable[Fetched], tries: int) -> Fetched:
        """An error does not count its requests. A missing page takes `tries`: with Markdown offered, and without."""
        try:
            fetched = await fetching
        except WebsumError as error:
            self.requests += (tries if error.http_status == 404 else 1) * isinstance(error, DownloadError)
            raise
        self.requests += fetched.attempts
        return fetched


async def all_at_once(work: Iterable[Awaitable[Outcome]]) -> list[Outcome]:
    """Run the work side by side. When one piece fails, as with OutOfTime, the others are cancelled."""
    tasks = list(map(asyncio.ensure_future, work))
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def url_named_by(call: Call, target: str) -> str:
    """The URL that a caller means by a URL as typed, a package's name or a ref, without a fragment."""
    typed = (await call.services.reader.read(target)).document.url if is_ref(target) else target
    return page_url(typed).partition("#")[0]


def cause(code: str) -> str:
    """An error's code in words, for a note. Its message can hold text from the web, such as a redirect's target."""
    return code.replace("http_", "HTTP ").replace("_", " ")
