"""One rendering: open the page in a context of its own, wait until it settles, and take its HTML.

Text may come with a request, after a timer, or once the page is scrolled. page.js does the work inside the page.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import httpx
from playwright.async_api import Browser, BrowserContext, Error, Page

from websum.core.download import Download
from websum.core.errors import DownloadError, WebsumError
from websum.net.browser.chromium import chosen_user_agent
from websum.net.browser.relay import Landing, PageProxy, Relay
from websum.net.failures import REFUSALS, response_error
from websum.net.requester import Requester
from websum.net.responses import BARE_CHARACTERS, SAYS_NOT_FOUND, too_large
from websum.net.secrets import Echoes, without_credentials
from websum.net.urls import host_of
from websum.settings import Settings

RENDER_TIMEOUTS = 2  # A rendering may take this many times REQUEST_TIMEOUT.
GRACE = 5.0  # Taking the HTML and closing the page may take this many seconds more.

_LIST_CUT_SHORT = "A list on the page goes on, and only its first rows were read. Look for a search, export or API."

# A browser at a CDP endpoint was not started with websum's flags, and these send UDP past any proxy.
_WITHOUT_UDP = "for (const name of ['RTCPeerConnection', 'webkitRTCPeerConnection', 'WebTransport']) delete self[name]"

PAGE_SCRIPT = (files("websum.net.browser") / "page.js").read_text(encoding="utf-8")

POLL = 0.05  # This many seconds pass between two looks at the page.
STILL = 0.3  # Seconds without a request or a change of text, after which a page is taken as settled.
STILL_WHEN_BARE = 3.0  # A page with next to no text, or a check for bots, may be at work on something unseen.
STILL_DESPITE_REQUESTS = 4.0  # Some pages poll for ever.
MAX_SCROLLS = 12  # A feed has no end.
_SHARE_FOR_MORE = 0.5  # The share of the remaining time that scrolling and timers may take.
_SHARE_KEPT = 0.8  # A page with less of its text after scrolling and timers has been covered or cleared.


async def render_page(chromium: Browser, settings: Settings, requester: Requester, url: httpx.URL) -> Download:
    """Render `url` with cookies and storage of its own, within the time that a rendering may take."""
    seconds = settings.request_timeout * RENDER_TIMEOUTS
    async with PageProxy(requester) as proxy, contextlib.AsyncExitStack() as opened:
        try:
            async with asyncio.timeout(seconds + GRACE):
                deadline = time.monotonic() + seconds
                context = await chromium.new_context(
                    proxy={"server": proxy.url, "bypass": "<-loopback>"},  # Chromium would reach loopback directly.
                    user_agent=chosen_user_agent(settings),
                    service_workers="block",
                    accept_downloads=False,
                    viewport={"width": 1280, "height": 2000},  # Tall, so that less has to be scrolled to.
                )
                opened.push_async_callback(_close, context)
                return await _render(context, proxy, settings, requester, url, deadline)
        except TimeoutError:
            message = f"Rendering the page from {host_of(url)} timed out after {seconds:g} s."
            raise DownloadError("timeout", message, "Use another source, or raise REQUEST_TIMEOUT.", True) from None


async def _close(context: BrowserContext) -> None:
    with contextlib.suppress(Error, TimeoutError):
        await asyncio.wait_for(asyncio.shield(context.close()), GRACE)


async def _render(
    context: BrowserContext, proxy: PageProxy, settings: Settings, requester: Requester, url: httpx.URL, deadline: float
) -> Download:
    """Open the page with its requests relayed, and watch it until it is finished."""
    await context.add_init_script(f"{_WITHOUT_UDP};\n{PAGE_SCRIPT}")
    page = await context.new_page()
    session = await context.new_cdp_session(page)
    relay = Relay(
        settings, requester, session, url, (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
    )
    session.on("Fetch.requestPaused", relay.on_request)
    session.on("Network.webSocketCreated", lambda event: proxy.announce(event["url"]))
    try:
        await session.send("Network.enable")
        await session.send("Fetch.enable")
        with contextlib.suppress(Error):  # The relay knows better why a navigation failed.
            await page.goto(str(url.copy_with(userinfo=b"")), wait_until="commit", timeout=0)
        return _outcome(
            relay, await Watcher(page, relay, requester.size_limit, deadline).finished_page(), settings, url
        )
    finally:
        session.remove_listener("Fetch.requestPaused", relay.on_request)
        await relay.aclose()


def _outcome(relay: Relay, snapshot: Snapshot | None, settings: Settings, url: httpx.URL) -> Download:
    """Return what the page showed, or the top frame's response if that is no HTML, or raise why there is neither."""
    is_shown = bool(snapshot and not snapshot.is_bare)
    if relay.failure and not is_shown:
        raise relay.failure
    if not (landing := snapshot.landing if snapshot else relay.landing):
        raise _no_document(url)
    response, echoes = landing.response, Echoes(settings, [str(url), str(landing.url)])
    is_app = snapshot and is_shown and response.is_app_under_404 and not SAYS_NOT_FOUND.search(snapshot.headline)
    if (response.status >= 300 and not is_app) or response.is_challenge or response.is_denial:
        raise response_error(landing.url, response, settings, echoes)
    download = Download(
        url=without_credentials(str(landing.url)),
        body=snapshot.html if snapshot else response.body,
        content_type="text/html; charset=utf-8" if snapshot else response.first("content-type"),
        status=200 if is_app else response.status,
        no_store=response.no_store,
        authenticated=relay.authenticated,
        address=response.address,
        rendered=bool(snapshot),
        shortfall=_LIST_CUT_SHORT if snapshot and snapshot.list_cut_short else "",
        attempts=relay.navigations,
        fragment=landing.fragment if relay.navigations > 1 else "",
        cache_headers=landing.cache_headers,
    )
    return echoes.mask_download(download)


def _no_document(url: httpx.URL) -> WebsumError:
    message = f"The browser got no page from {host_of(url)}: it redirects in a loop, or to where a browser will not go."
    return DownloadError("browser_failed", message, "Use another source.")


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The page as it was shown at one moment."""

    landing: Landing
    html: bytes = field(repr=False)
    headline: str  # The headline is its title and its first heading.
    characters: int  # The length of its visible text.
    list_cut_short: bool

    @property
    def is_bare(self) -> bool:
        return self.characters < BARE_CHARACTERS


class Watcher:
    """Watches a page until its text is all there, and hastens that by scrolling and by running timers early."""

    def __init__(self, page: Page, relay: Relay, size_limit: int, deadline: float) -> None:
        self._page, self._relay, self._size_limit, self._deadline = page, relay, size_limit, deadline
        self._characters, self._changed = -1, time.monotonic()
        self._sizes: set[int] = set()
        self._has_lists = False  # The page has lists that recycle their rows.
        self._is_mid_list = False  # One of them has rows that were not reached.

    async def finished_page(self) -> Snapshot | None:
        """Return the page once it has settled, or None if the top frame holds no HTML."""
        await self._settle(STILL)
        if self._is_checking_for_bots():  # It is never hurried: its server checks the time too.
            await self._settle(STILL_WHEN_BARE, until=lambda: not self._is_checking_for_bots())
            await self._settle(STILL)
        first = await self._snapshot()
        if first is None or self._relay.failure or self._is_checking_for_bots():
            return first
        if first.is_bare and first.landing.response.status >= 400 and not first.landing.response.is_app_under_404:
            return first
        if first.is_bare:
            while await self._hurry() and self._is_bare():
                pass
            await self._settle(STILL_WHEN_BARE, until=lambda: not self._is_bare())
            await self._settle(STILL)
            first = await self._snapshot()
        return await self._with_more(first) if first else None

    async def _with_more(self, first: Snapshot) -> Snapshot:
        """Scroll and run timers for more text. If that takes text away, or leaves for another page, `first` stands."""
        seconds = (self._deadline - time.monotonic()) * _SHARE_FOR_MORE
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._draw_out()
        with contextlib.suppress(TimeoutError, DownloadError, Error):
            async with asyncio.timeout(max(self._deadline - time.monotonic(), 0) + GRACE / 2):
                last = await self._snapshot()
            kept_its_text = last and (self._has_lists or last.characters >= _SHARE_KEPT * first.characters)
            if last and kept_its_text and last.landing is first.landing:
                return last
        return first

    async def _draw_out(self) -> None:
        """Scroll and run timers, until that sets nothing more off."""
        for _ in range(MAX_SCROLLS):
            is_stirred = await self._read_lists() if self._has_lists else bool(await self._call("scroll"))
            await self._settle(POLL)
            while await self._hurry():
                is_stirred = True
            if not is_stirred:
                return
            await self._settle(STILL)
            if await self._call("findLists"):
                self._has_lists = self._is_mid_list = True

    async def _read_lists(self) -> bool:
        """Go down the lists that recycle their rows, as far as they reach now. Return whether that moved them."""
        has_moved = False
        while await self._call("readLists"):
            has_moved = self._is_mid_list = True
            if self._relay.quiet_for() < POLL:  # The new rows may be waiting for their text.
                await self._settle(POLL)
        self._is_mid_list = has_moved  # At its end a list may load more, which the next round shows.
        return has_moved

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
        """Note how much text the page shows, and when that last changed."""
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
        return Snapshot(landing, html, str(taken[1]), self._characters, self._is_mid_list)

    async def _call(self, name: str) -> Any:
        """Call a function of page.js. The result is None while the page is between two documents."""
        try:
            return await self._page.evaluate(f"self[Symbol.for('websum')].{name}()")
        except Error:
            if self._page.is_closed():
                raise
            return None  # It is between two documents.

    def _holds_html(self) -> bool:
        landing = self._relay.landing
        return bool(landing and landing.response.body and "html" in landing.response.first("content-type").lower())

    def _is_bare(self) -> bool:
        return self._characters < BARE_CHARACTERS

    def _is_checking_for_bots(self) -> bool:
        landing = self._relay.landing
        return bool(landing and (landing.response.status in REFUSALS or landing.response.is_challenge))
