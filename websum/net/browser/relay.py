"""A rendered page's only ways to the network, both of which lead through the guard and the limits.

`Relay` makes the page's requests as websum. `PageProxy` carries its WebSockets, and is a dead end for all else.
"""

from __future__ import annotations

import asyncio
import base64
import contextlib
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Self

import httpcore
import httpx
from playwright.async_api import CDPSession, Error

from websum.core.errors import DownloadError, WebsumError
from websum.net.requester import Requester, TimeLeft, new_request
from websum.net.responses import ACCEPT_ENCODING, REDIRECTS, HttpResponse
from websum.net.secrets import without_credentials
from websum.net.urls import as_requested, holds_credentials, host_of, login_header, parse_url, port_of
from websum.runtime.tasks import Tasks
from websum.settings import Settings

MAX_REQUESTS = 400  # One page may make this many requests.
PAGE_PAYLOADS = 5  # All of a page's responses together may be this many times the size limit.
_METHODS = ("GET", "HEAD", "POST", "OPTIONS")  # Pages query with POST. Reading one never needs PUT or DELETE.
_NO_TEXT = ("Image", "Media", "Font", "Ping", "Prefetch", "Manifest", "TextTrack", "CSPViolationReport", "EventSource")
_ABOUT_THE_WIRE = (b"content-encoding", b"content-length", b"transfer-encoding", b"connection", b"alt-svc")

_MAX_CONNECTIONS = 32  # One page's proxy takes this many connections at once.
_ANNOUNCEMENT_SECONDS = 2  # The event that announces a WebSocket can come after its connection.
_CHUNK = 1 << 16
_BROKEN = (OSError, EOFError, asyncio.LimitOverrunError, httpx.TransportError, httpcore.NetworkError, WebsumError)


@dataclass(frozen=True, slots=True)
class Landing:
    """The latest document of the top frame."""

    url: httpx.URL
    response: HttpResponse
    fragment: str
    cache_headers: tuple[dict[str, str], ...]  # The caching headers of each response on the way here.


class Relay:
    """Answers a page's requests by making them as websum, so that each one meets the guard and the limits.

    It uses CDP's Fetch domain directly. Playwright's own routing skips redirects and lifts the same-origin policy.
    """

    def __init__(
        self, settings: Settings, requester: Requester, session: CDPSession, url: httpx.URL, top_frame: str
    ) -> None:
        self._settings, self._requester, self._session = settings, requester, session
        self._first = self._top = url
        self._top_frame = top_frame
        self._requests, self._bytes = 0, 0
        self._tasks = Tasks()
        self._in_flight = 0
        self._last_activity = time.monotonic()
        self.landing: Landing | None = None
        self.failure: WebsumError | None = None  # The top frame's latest navigation failed with this error.
        self.authenticated = holds_credentials(url)
        self.navigations = 0
        self._cache_headers: list[dict[str, str]] = []

    def on_request(self, event: dict[str, Any]) -> None:
        self._tasks.start(self._answer(event))

    def quiet_for(self) -> float:
        """Return the seconds since the last request ended, or 0 while one is open."""
        return 0 if self._in_flight else time.monotonic() - self._last_activity

    async def aclose(self) -> None:
        await self._tasks.aclose()

    async def _answer(self, event: dict[str, Any]) -> None:
        identity = {"requestId": event["requestId"]}
        with contextlib.suppress(Error):  # The page may have moved on.
            if response := await self._fetch(event):
                await self._session.send("Fetch.fulfillRequest", identity | _as_cdp(response))
            else:  # "Aborted" leaves the current document in place, where other reasons show an error page.
                await self._session.send("Fetch.failRequest", identity | {"errorReason": "Aborted"})

    async def _fetch(self, event: dict[str, Any]) -> HttpResponse | None:
        """Make the request that the page asked for. None if it is not needed, not allowed, or failed."""
        asked, kind = event["request"], event.get("resourceType")
        if kind in _NO_TEXT or asked["method"] not in _METHODS:
            return None
        is_top = kind == "Document" and event.get("frameId") == self._top_frame
        self._in_flight += 1
        try:
            url = as_requested(parse_url(asked["url"]))
            self._requests += 1
            if self._requests > MAX_REQUESTS or self._bytes > PAGE_PAYLOADS * self._requester.size_limit:
                raise DownloadError("too_large", "The page loads more than a rendering may.", "Use another source.")
            if is_top:
                self._top, self.navigations = url, self.navigations + 1
            content = b"".join(base64.b64decode(part.get("bytes", "")) for part in asked.get("postDataEntries", ()))
            request = new_request(asked["method"], url, self._headers(url, asked["headers"]), content or None)
            response = await self._requester.exchange(
                request, TimeLeft(self._settings.request_timeout), whole_errors=True
            )
        except WebsumError as error:
            self.failure = error if is_top else self.failure
            return None
        finally:
            self._in_flight -= 1
            self._last_activity = time.monotonic()
        self._bytes += len(response.body)
        if is_top:
            self._cache_headers.append(response.cache_headers)
        if is_top and response.status not in REDIRECTS:
            fragment = without_credentials(asked.get("urlFragment", "")).removeprefix("#")
            self.landing, self.failure = Landing(url, response, fragment, tuple(self._cache_headers)), None
        return response

    def _headers(self, url: httpx.URL, from_page: dict[str, str]) -> httpx.Headers:
        """Return the page's own headers, with the operator's credentials where they may go."""
        headers = httpx.Headers(from_page, encoding="utf-8")
        headers["Accept-Encoding"] = ACCEPT_ENCODING
        first = self._first
        # Credentials serve the page that was asked for. Another site's scripts must not be able to borrow them.
        if not host_of(url) == host_of(self._top) == host_of(first) or (first.scheme, url.scheme) == ("https", "http"):
            return headers
        private = httpx.Headers(self._requester.host_headers(url))
        if (first.scheme, first.port) == (url.scheme, url.port):
            private.update(login_header(first))
        if "cookie" in private and "cookie" in headers:
            private["Cookie"] += f"; {headers['cookie']}"
        self.authenticated |= bool(private)
        headers.update(private)
        return headers


def _as_cdp(response: HttpResponse) -> dict[str, Any]:
    """Return a response as the arguments of Fetch.fulfillRequest. Its body is already decompressed."""
    kept = (b"%b: %b" % header for header in response.headers.raw if header[0].lower() not in _ABOUT_THE_WIRE)
    return {
        "responseCode": response.status,
        "responsePhrase": "Relayed",  # Chromium refuses a status that it has no phrase for.
        "binaryResponseHeaders": base64.b64encode(b"\0".join(kept)).decode(),
        "body": base64.b64encode(response.body).decode(),
    }


class PageProxy:
    """The proxy that a page is given. It is a dead end for all but the WebSockets that the guard allows.

    Requests are intercepted before they come here. Whatever escapes that, from a popup or a shared worker, ends here.
    """

    def __init__(self, requester: Requester) -> None:
        self._requester = requester
        self._bytes_left = requester.size_limit
        self._announced: defaultdict[tuple[str, int], asyncio.Event] = defaultdict(asyncio.Event)
        self._connections = Tasks()

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self._server.close()
        await self._connections.aclose()

    def announce(self, websocket_url: str) -> None:
        """Note that the page has opened a WebSocket, so that a tunnel to its host may be made."""
        with contextlib.suppress(WebsumError):
            url = parse_url(websocket_url.replace("ws", "http", 1))
            self._announced[host_of(url), port_of(url)].set()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= _MAX_CONNECTIONS:
            writer.close()
        else:
            self._connections.start(self._serve(reader, writer)).add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Answer a CONNECT to an announced host with a tunnel, and drop anything else."""

        async def to_page(data: bytes) -> None:
            writer.write(data)
            await writer.drain()

        with contextlib.suppress(*_BROKEN):
            if not (asked := re.match(rb"CONNECT ([!-~]+) ", await reader.readuntil(b"\r\n\r\n"))):
                return
            url = parse_url(f"https://{asked[1].decode()}")
            await asyncio.wait_for(self._announced[host_of(url), port_of(url)].wait(), _ANNOUNCEMENT_SECONDS)
            site = await self._requester.open_stream(url)
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            upward = asyncio.create_task(self._copy(reader.read, site.write))
            try:
                await self._copy(site.read, to_page)
            finally:
                upward.cancel()
                await site.aclose()

    async def _copy(self, read: Callable[[int], Awaitable[bytes]], write: Callable[[bytes], Awaitable[None]]) -> None:
        with contextlib.suppress(*_BROKEN):
            while data := await read(_CHUNK):
                self._bytes_left -= len(data)
                if self._bytes_left < 0:
                    return
                await write(data)
