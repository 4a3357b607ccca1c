"""One rendering: open the page in a context of its own, wait until it settles, and take its HTML."""

from __future__ import annotations

import asyncio
import contextlib
import time
from dataclasses import replace

import httpx
from playwright.async_api import Browser, BrowserContext, Error, Page

from websum.core.download import Download
from websum.core.errors import DownloadError, WebsumError
from websum.net.body import too_large
from websum.net.browser.gate import Gate
from websum.net.browser.relay import Relay
from websum.net.browser.setup import chosen_user_agent
from websum.net.failures import BROWSER_MAY_HELP, status_error
from websum.net.urls import host_of, without_credentials
from websum.net.wire import Wire
from websum.settings import Settings

RENDER_TIMEOUTS = 2  # A rendering may take this many times REQUEST_TIMEOUT.
_POLL, _GRACE = 0.1, 5.0
_STILL = 0.5  # Seconds without a request or a change of text, after which a page is taken as finished.
_STILL_WHEN_BARE = 3.0  # A page with next to no text, or a bot check, may be waiting on a timer.
_STILL_DESPITE_REQUESTS = 4.0  # Some pages poll for ever.
_BARE_CHARACTERS = 200

# A browser at a CDP endpoint was not started with websum's flags, and these send UDP past any proxy.
_WITHOUT_UDP = "for (const name of ['RTCPeerConnection', 'webkitRTCPeerConnection', 'WebTransport']) delete self[name]"
_TEXT_SIZE = "document.readyState === 'loading' ? -1 : (document.body?.innerText.length ?? 0)"
# Web components keep their text in shadow trees, which outerHTML leaves out. This writes the tree as it is shown.
_SNAPSHOT = """limit => {
    const inert = document.implementation.createHTMLDocument();
    const copy = node => {
        const twin = inert.importNode(node, false);
        const slotted = node.localName === 'slot' ? node.assignedNodes() : [];
        for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes) {
            if (!['style', 'noscript'].includes(child.localName)) twin.appendChild(copy(child));
        }
        return twin;
    };
    const html = '<!DOCTYPE html>' + copy(document.documentElement).outerHTML;
    return html.length > limit ? null : html;
}"""


async def render_page(chromium: Browser, settings: Settings, wire: Wire, url: httpx.URL) -> Download:
    seconds = settings.request_timeout * RENDER_TIMEOUTS
    async with Gate(wire) as gate, contextlib.AsyncExitStack() as opened:
        try:
            async with asyncio.timeout(seconds + _GRACE):
                deadline = time.monotonic() + seconds
                context = await chromium.new_context(
                    proxy={"server": gate.url, "bypass": "<-loopback>"},  # Chromium would reach loopback directly.
                    user_agent=chosen_user_agent(settings),
                    service_workers="block",
                    accept_downloads=False,
                )
                opened.push_async_callback(_close, context)
                return await _render(context, gate, settings, wire, url, deadline)
        except TimeoutError:
            message = f"Rendering the page from {host_of(url)} timed out after {seconds:g} s."
            raise DownloadError("timeout", message, "Use another source, or raise REQUEST_TIMEOUT.", True) from None


async def _close(context: BrowserContext) -> None:
    with contextlib.suppress(Error, TimeoutError):
        await asyncio.wait_for(asyncio.shield(context.close()), _GRACE)


async def _render(
    context: BrowserContext, gate: Gate, settings: Settings, wire: Wire, url: httpx.URL, deadline: float
) -> Download:
    await context.add_init_script(_WITHOUT_UDP)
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
        shown = bool(relay.landing) and await _settle(page, relay, deadline)
        download = _outcome(relay, settings, url, shown)
        if not download.rendered:
            return download
        html = await page.evaluate(_SNAPSHOT, wire.size_limit)
        if not isinstance(html, str) or len(body := html.encode(errors="replace")) > wire.size_limit:
            raise too_large(wire.size_limit)
        return replace(download, body=body, content_type="text/html; charset=utf-8")
    finally:
        session.remove_listener("Fetch.requestPaused", relay.on_request)
        await relay.aclose()


async def _settle(page: Page, relay: Relay, deadline: float) -> bool:
    """Wait until the page stops changing, or the deadline. Return whether it shows more than a stub."""
    size, changed = -1, time.monotonic()
    while time.monotonic() < deadline and relay.landing and _is_html(relay.landing.reply.first("content-type")):
        await asyncio.sleep(_POLL)
        try:
            measured = await page.evaluate(_TEXT_SIZE)
        except Error:  # It is between two documents.
            if page.is_closed():
                raise
            measured = -1
        if measured != size or not isinstance(measured, int) or measured < 0:
            size, changed = measured if isinstance(measured, int) else -1, time.monotonic()
        still = time.monotonic() - changed
        waiting = size < _BARE_CHARACTERS or relay.landing.reply.status in BROWSER_MAY_HELP
        if min(still, relay.quiet_for()) >= (_STILL_WHEN_BARE if waiting and not relay.failure else _STILL):
            break
        if not waiting and still >= _STILL_DESPITE_REQUESTS:
            break
    return size >= _BARE_CHARACTERS


def _outcome(relay: Relay, settings: Settings, url: httpx.URL, shown: bool) -> Download:
    """The top frame's response as it came, or why there is none."""
    if relay.failure and not shown:
        raise relay.failure
    if not relay.landing:
        raise _no_document(url)
    landed, reply = relay.landing.url, relay.landing.reply
    if reply.status >= 300:
        raise status_error(host_of(landed), reply.status, reply.headers, settings)
    return Download(
        url=without_credentials(str(landed)),
        body=reply.body,
        content_type=reply.first("content-type"),
        status=reply.status,
        no_store=reply.no_store,
        authenticated=relay.authenticated,
        address=reply.address,
        rendered=bool(reply.body) and _is_html(reply.first("content-type")),
        attempts=relay.navigations,
    )


def _no_document(url: httpx.URL) -> WebsumError:
    message = f"The browser got no page from {host_of(url)}: it redirects in a loop, or to where a browser will not go."
    return DownloadError("browser_failed", message, "Use another source.")


def _is_html(content_type: str) -> bool:
    return "html" in content_type.lower()
