"""Rendering a page that needs JavaScript, in a browser that has no network of its own."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import re
from collections.abc import AsyncIterator
from functools import cached_property
from typing import TYPE_CHECKING

import httpx

from websum.core.download import Download
from websum.core.errors import DownloadError, WebsumError
from websum.net.browser.chromium import chosen_user_agent, missing_browser, start_chromium
from websum.net.downloader import Downloader
from websum.net.failures import REFUSALS, NeedsBrowserError
from websum.net.requester import TimeLeft, new_request
from websum.net.responses import ACCEPT_ENCODING
from websum.net.urls import parse_url
from websum.runtime.tasks import Tasks
from websum.settings import Settings

if TYPE_CHECKING:
    from playwright.async_api import Browser as Chromium
    from playwright.async_api import Playwright

MAX_PAGES = 2  # At most this many pages are rendered at once.
IDLE_SECONDS = 120  # An unused Chromium holds hundreds of megabytes.
_QUEUE_SECONDS = 120  # A page may wait this long for its turn.
_ANSWER_SECONDS = 5  # A browser that is silent for this long counts as dead.
_STOP_SECONDS = 30  # A browser may take this long to close.
_CHROMIUM_AGENT = (
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) HeadlessChrome/156.0.0.0 Safari/537.36"
)
_NAVIGATION_HEADERS = {
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8",
    "Accept-Encoding": ACCEPT_ENCODING,
    "Accept-Language": "en-US,en;q=0.9",
    "Sec-CH-UA": '"Chromium";v="156"',
    "Sec-Fetch-Dest": "document",
    "Sec-Fetch-Mode": "navigate",
    "Sec-Fetch-Site": "none",
    "Upgrade-Insecure-Requests": "1",
}
_ACTIVE = re.compile(rb"<script|<i?frame|http-equiv=.?refresh|\sonload=", re.IGNORECASE)

log = logging.getLogger(__name__)


class Browser:
    """One Chromium for all pages. It starts on first use, is replaced if it dies, and stops when it is idle."""

    def __init__(self, settings: Settings, downloader: Downloader) -> None:
        self._settings = settings
        self._requester = downloader.requester
        self._pages = asyncio.Semaphore(MAX_PAGES)
        self._users = 0
        self._starting: asyncio.Task[tuple[Playwright, Chromium]] | None = None
        self._idle: asyncio.TimerHandle | None = None
        self._stopping = Tasks()

    @property
    def available(self) -> bool:
        return not self.remedy

    @cached_property
    def remedy(self) -> str:
        """What to do in order to have a browser, as the end of a sentence. Empty when there is one."""
        return missing_browser(self._settings)

    async def may_help(self, url: str, error: DownloadError) -> bool:
        """Whether to render a page whose download failed."""
        if isinstance(error, NeedsBrowserError):
            return True
        is_api = error.body.startswith(("{", "["))
        return error.http_status in REFUSALS and not is_api and await self._may_get_through(url)

    async def _may_get_through(self, url: str) -> bool:
        """Whether a browser could fare better on a page that refused a download. It costs one request.

        A browser adds its own headers, cookies and scripts, and nothing else. If the site also refuses those headers,
        with no cookie to return and nothing to run, starting one would take seconds and end the same way.
        """
        parsed = parse_url(url)
        if parsed.userinfo or self._requester.host_headers(parsed):
            return True
        headers = httpx.Headers(_NAVIGATION_HEADERS)
        headers["User-Agent"] = chosen_user_agent(self._settings) or _CHROMIUM_AGENT
        time_left = TimeLeft(self._settings.request_timeout)
        try:
            response = await self._requester.exchange(new_request("GET", parsed, headers), time_left, whole_errors=True)
        except DownloadError:
            return False
        goes_on = "set-cookie" in response.headers or "refresh" in response.headers or _ACTIVE.search(response.body)
        return response.status not in REFUSALS or bool(goes_on)

    async def render(self, url: str) -> Download:
        """Return the page's HTML after its scripts have run. Each page has cookies and storage of its own."""
        parsed = parse_url(url)
        self._requester.check(parsed)
        if self.remedy:
            raise DownloadError("no_browser", "There is no browser to render the page.", f"To have one, {self.remedy}")
        async with self._turn():
            for _ in range(2):  # A browser that turns out to have died is started again.
                if download := await self._render_if_alive(parsed):
                    return download
        raise _failed()

    async def aclose(self) -> None:
        self._shut_down()
        await self._stopping.wait()

    @contextlib.asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """Wait for a free page. When the last one is done, start the clock that shuts an idle browser down."""
        try:
            async with asyncio.timeout(_QUEUE_SECONDS):
                await self._pages.acquire()
        except TimeoutError:
            message = "Too many pages are waiting for the browser."
            raise DownloadError("busy", message, "Ask for fewer pages at once.", retryable=True) from None
        self._users += 1
        if self._idle:
            self._idle.cancel()
        try:
            yield
        finally:
            self._pages.release()
            self._users -= 1
            if not self._users:
                self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._shut_down)

    async def _render_if_alive(self, url: httpx.URL) -> Download | None:
        """Render `url`, starting Chromium if need be. None if Chromium turns out to have died."""
        from websum.net.browser.page import render_page

        if self._starting and self._starting.done() and self._starting.exception():
            self._shut_down()
        started = self._starting = self._starting or asyncio.create_task(start_chromium(self._settings))
        _, chromium = await asyncio.shield(started)  # A start that is cut off would leave processes behind.
        try:
            return await render_page(chromium, self._settings, self._requester, url)
        except WebsumError as error:
            if error.code == "timeout":
                await self._shut_down_if_dead(started)
            raise
        except Exception as error:  # Playwright raises a bare Exception for some deaths of its driver.
            log.info("The browser failed: %s", type(error).__name__)  # Its message can quote the URL.
            if await self._shut_down_if_dead(started):
                return None
            raise _failed() from None

    async def _shut_down_if_dead(self, started: asyncio.Task[tuple[Playwright, Chromium]]) -> bool:
        """Ask Chromium something, since it still counts as connected after its driver has died."""
        with contextlib.suppress(Exception):
            async with asyncio.timeout(_ANSWER_SECONDS):
                await (await started.result()[1].new_browser_cdp_session()).detach()
            return False
        if self._starting is started:  # Another page may have noticed first.
            self._shut_down()
        return True

    def _shut_down(self) -> None:
        """Stop the current Chromium in the background. The next page starts a new one."""
        if self._idle:
            self._idle.cancel()
        if self._starting:
            self._stopping.start(_stop(self._starting))
            self._starting = None


async def _stop(starting: asyncio.Task[tuple[Playwright, Chromium]]) -> None:
    with contextlib.suppress(Exception):  # It never started, or has died.
        driver, chromium = await starting
        try:
            await asyncio.wait_for(chromium.close(), _STOP_SECONDS)  # One at a CDP endpoint is only disconnected from.
        finally:
            await asyncio.wait_for(driver.stop(), _STOP_SECONDS)


def _failed() -> DownloadError:
    return DownloadError(
        "browser_failed", "The browser failed on this page.", "Try again, or use another source.", True
    )
