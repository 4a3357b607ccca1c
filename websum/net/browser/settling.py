"""When a rendered page is finished. Text may come with a request, after a timer, or once the page is scrolled."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from playwright.async_api import Error, Page

from websum.core.errors import DownloadError
from websum.net.body import too_large
from websum.net.browser.relay import Landing, Relay
from websum.net.failures import REFUSALS
from websum.net.replies import BARE_CHARACTERS

PAGE_SCRIPT = (files("websum.net.browser") / "page.js").read_text(encoding="utf-8")

POLL = 0.05
STILL = 0.3  # Seconds without a request or a change of text, after which a page is taken as settled.
STILL_WHEN_BARE = 3.0  # A page with next to no text, or a check for bots, may be at work on something unseen.
STILL_DESPITE_REQUESTS = 4.0  # Some pages poll for ever.
MAX_SCROLLS = 12  # A feed has no end.
_SHARE_FOR_MORE = 0.5  # Of the time that is left once the page first settles.


@dataclass(frozen=True, slots=True)
class Snapshot:
    landing: Landing
    html: bytes = field(repr=False)
    headline: str  # Its title and first heading.
    characters: int  # Of visible text.

    @property
    def is_bare(self) -> bool:
        return self.characters < BARE_CHARACTERS


class Watcher:
    def __init__(self, page: Page, relay: Relay, size_limit: int, deadline: float) -> None:
        self._page, self._relay, self._size_limit, self._deadline = page, relay, size_limit, deadline
        self._characters, self._changed = -1, time.monotonic()
        self._sizes: set[int] = set()

    async def finished_page(self) -> Snapshot | None:
        """None if the top frame holds no HTML."""
        await self._settle(STILL)
        if self._is_checking_for_bots():  # It is never hurried: its server checks the time too.
            await self._settle(STILL_WHEN_BARE, until=lambda: not self._is_checking_for_bots())
            await self._settle(STILL)
        first = await self._snapshot()
        if first is None or self._relay.failure or self._is_checking_for_bots():
            return first
        if first.is_bare and (first.landing.reply.status < 400 or first.landing.reply.is_app_under_404):
            while await self._hurry() and self._is_bare():
                pass
            await self._settle(STILL_WHEN_BARE, until=lambda: not self._is_bare())
            await self._settle(STILL)
            first = await self._snapshot()
        return await self._with_more(first) if first and not first.is_bare else first

    async def _with_more(self, first: Snapshot) -> Snapshot:
        """Timers and scrolling can also take text away, or leave for another page. Then `first` stands."""
        seconds = (self._deadline - time.monotonic()) * _SHARE_FOR_MORE
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._draw_out()
        with contextlib.suppress(TimeoutError, DownloadError, Error):
            async with asyncio.timeout(seconds):
                last = await self._snapshot()
            if last and last.landing is first.landing and last.characters >= 0.8 * first.characters:
                return last
        return first

    async def _draw_out(self) -> None:
        for _ in range(MAX_SCROLLS):
            is_stirred = bool(await self._call("scroll"))
            await self._settle(POLL)
            while await self._hurry():
                is_stirred = True
            if not is_stirred:
                return
            await self._settle(STILL)

    async def _hurry(self) -> bool:
        """Run the page's next timers without waiting for them, and let the requests that they start end."""
        if time.monotonic() >= self._deadline or not await self._call("hurry"):
            return False
        await self._settle(POLL)
        return True

    async def _settle(self, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
        """Wait until neither the text nor the requests have stirred for `seconds`."""
        while time.monotonic() < self._deadline and self._holds_html() and not until():
            await asyncio.sleep(POLL)
            await self._measure()
            still = time.monotonic() - self._changed
            if self._characters >= 0 and min(still, self._relay.quiet_for()) >= (0 if self._relay.failure else seconds):
                return
            if still >= STILL_DESPITE_REQUESTS and not (self._is_bare() or self._is_checking_for_bots()):
                return

    async def _measure(self) -> None:
        measured = await self._call("size")
        measured = measured if isinstance(measured, int) else -1
        # Animated text comes back to sizes that it has had, and would never be still.
        if measured not in self._sizes or measured < 0:
            self._changed = time.monotonic()
        self._sizes.add(measured)
        self._characters = measured

    async def _snapshot(self) -> Snapshot | None:
        if not (self._holds_html() and (landing := self._relay.landing)):
            return None
        await self._measure()
        taken = await self._page.evaluate(f"self[Symbol.for('websum')].snapshot({self._size_limit})")
        if not isinstance(taken, list) or len(html := str(taken[0]).encode(errors="replace")) > self._size_limit:
            raise too_large(self._size_limit)
        return Snapshot(landing, html, str(taken[1]), self._characters)

    async def _call(self, name: str) -> Any:
        try:
            return await self._page.evaluate(f"self[Symbol.for('websum')].{name}()")
        except Error:
            if self._page.is_closed():
                raise
            return None  # It is between two documents.

    def _holds_html(self) -> bool:
        landing = self._relay.landing
        return bool(landing and landing.reply.body and "html" in landing.reply.first("content-type").lower())

    def _is_bare(self) -> bool:
        return self._characters < BARE_CHARACTERS

    def _is_checking_for_bots(self) -> bool:
        landing = self._relay.landing
        return bool(landing and (landing.reply.status in REFUSALS or landing.reply.is_challenge))
