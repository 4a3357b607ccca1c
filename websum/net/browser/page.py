"""One rendering: open the page in a context of its own, wait until it settles, and take its HTML."""

from __future__ import annotations

import asyncio
import contextlib
import time

import httpx
from playwright.async_api import Browser, BrowserContext, Error

from websum.core.download import Download
from websum.core.errors import DownloadError, WebsumError
from websum.net.browser.gate import PageProxy
from websum.net.browser.relay import Relay
from websum.net.browser.settling import PAGE_SCRIPT, Snapshot, Watcher
from websum.net.browser.setup import chosen_user_agent
from websum.net.failures import reply_error
from websum.net.replies import SAYS_NOT_FOUND
from websum.net.secrets import without_credentials
from websum.net.urls import host_of
from websum.net.wire import Wire
from websum.settings import Settings

RENDER_TIMEOUTS = 2  # A rendering may take this many times REQUEST_TIMEOUT.
GRACE = 5.0

# A browser at a CDP endpoint was not started with websum's flags, and these send UDP past any proxy.
_WITHOUT_UDP = "for (const name of ['RTCPeerConnection', 'webkitRTCPeerConnection', 'WebTransport']) delete self[name]"


async def render_page(chromium: Browser, settings: Settings, wire: Wire, url: httpx.URL) -> Download:
    seconds = settings.request_timeout * RENDER_TIMEOUTS
    async with PageProxy(wire) as gate, contextlib.AsyncExitStack() as opened:
        try:
            async with asyncio.timeout(seconds + GRACE):
                deadline = time.monotonic() + seconds
                context = await chromium.new_context(
                    proxy={"server": gate.url, "bypass": "<-loopback>"},  # Chromium would reach loopback directly.
                    user_agent=chosen_user_agent(settings),
                    service_workers="block",
                    accept_downloads=False,
                    viewport={"width": 1280, "height": 2000},  # Tall, so that less has to be scrolled to.
                )
                opened.push_async_callback(_close, context)
                return await _render(context, gate, settings, wire, url, deadline)
        except TimeoutError:
            message = f"Rendering the page from {host_of(url)} timed out after {seconds:g} s."
            raise DownloadError("timeout", message, "Use another source, or raise REQUEST_TIMEOUT.", True) from None


async def _close(context: BrowserContext) -> None:
    with contextlib.suppress(Error, TimeoutError):
        await asyncio.wait_for(asyncio.shield(context.close()), GRACE)


async def _render(
    context: BrowserContext, gate: PageProxy, settings: Settings, wire: Wire, url: httpx.URL, deadline: float
) -> Download:
    await context.add_init_script(f"{_WITHOUT_UDP};\n{PAGE_SCRIPT}")
    page = await context.new_page()
    session = await context.new_cdp_session(page)
    relay = Relay(settings, wire, session, url, (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"])
    session.on("Fetch.requestPaused", relay.on_request)
    session.on("Network.webSocketCreated", lambda event: gate.announce(event["url"]))
    try:
        await session.send("Network.enable")
        await session.send("Fetch.enable")
        with contextlib.suppress(Error):  # The relay knows better why a navigation failed.
            await page.goto(str(url.copy_with(userinfo=b"")), wait_until="commit", timeout=0)
        return _outcome(relay, await Watcher(page, relay, wire.size_limit, deadline).finished_page(), settings, url)
    finally:
        session.remove_listener("Fetch.requestPaused", relay.on_request)
        await relay.aclose()


def _outcome(relay: Relay, snapshot: Snapshot | None, settings: Settings, url: httpx.URL) -> Download:
    """What the page showed; or the top frame's response as it came, if that is no HTML; or why there is neither."""
    is_shown = bool(snapshot and not snapshot.is_bare)
    if relay.failure and not is_shown:
        raise relay.failure
    if not (landing := snapshot.landing if snapshot else relay.landing):
        raise _no_document(url)
    reply = landing.reply
    is_app = snapshot and is_shown and reply.is_app_under_404 and not SAYS_NOT_FOUND.search(snapshot.headline)
    if (reply.status >= 300 and not is_app) or reply.is_challenge or reply.is_denial:
        raise reply_error(landing.url, reply, settings, [url.password])
    return Download(
        url=without_credentials(str(landing.url)),
        body=snapshot.html if snapshot else reply.body,
        content_type="text/html; charset=utf-8" if snapshot else reply.first("content-type"),
        status=200 if is_app else reply.status,
        no_store=reply.no_store,
        authenticated=relay.authenticated,
        address=reply.address,
        rendered=bool(snapshot),
        attempts=relay.navigations,
        fragment=landing.fragment if relay.navigations > 1 else "",
        cache_headers=landing.cache_headers,
    )


def _no_document(url: httpx.URL) -> WebsumError:
    message = f"The browser got no page from {host_of(url)}: it redirects in a loop, or to where a browser will not go."
    return DownloadError("browser_failed", message, "Use another source.")
