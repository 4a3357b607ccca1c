"""Answers a rendered page's requests by making them as websum, so that each one meets the guard and the limits.

It uses CDP's Fetch domain directly. Playwright's own routing skips redirects and lifts the same-origin policy.
"""

from __future__ import annotations

import asyncio
import base64
import contextlib
import time
from dataclasses import dataclass
from typing import Any

import httpx
from playwright.async_api import CDPSession, Error

from websum.core.errors import DownloadError, WebsumError
from websum.net.body import ACCEPT_ENCODING
from websum.net.replies import REDIRECTS, HttpReply
from websum.net.secrets import without_credentials
from websum.net.slots import Allowance
from websum.net.urls import holds_credentials, host_of, parse_url
from websum.net.wire import Wire, new_request
from websum.settings import Settings

MAX_REQUESTS = 400
PAGE_PAYLOADS = 5  # All of a page's responses together may be this many times the size limit.
_METHODS = ("GET", "HEAD", "POST", "OPTIONS")  # Pages query with POST. Reading one never needs PUT or DELETE.
_NO_TEXT = ("Image", "Media", "Font", "Ping", "Prefetch", "Manifest", "TextTrack", "CSPViolationReport", "EventSource")
_ABOUT_THE_WIRE = (b"content-encoding", b"content-length", b"transfer-encoding", b"connection", b"alt-svc")


@dataclass(frozen=True, slots=True)
class Landing:
    """The latest document of the top frame."""

    url: httpx.URL
    reply: HttpReply
    fragment: str
    cache_headers: tuple[dict[str, str], ...]  # Of each response on the way here.


class Relay:
    def __init__(self, settings: Settings, wire: Wire, session: CDPSession, url: httpx.URL, top_frame: str) -> None:
        self._settings, self._wire, self._session = settings, wire, session
        self._first = self._top = url
        self._top_frame = top_frame
        self._requests, self._bytes = 0, 0
        self._tasks: set[asyncio.Task[None]] = set()
        self._in_flight = 0
        self._last_activity = time.monotonic()
        self.landing: Landing | None = None
        self.failure: WebsumError | None = None  # Why the top frame's latest navigation failed.
        self.authenticated = holds_credentials(url)
        self.navigations = 0
        self._cache_headers: list[dict[str, str]] = []

    def on_request(self, event: dict[str, Any]) -> None:
        task = asyncio.create_task(self._answer(event))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def quiet_for(self) -> float:
        """Seconds since the last request ended; 0 while one is open."""
        return 0 if self._in_flight else time.monotonic() - self._last_activity

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _answer(self, event: dict[str, Any]) -> None:
        identity = {"requestId": event["requestId"]}
        with contextlib.suppress(Error):  # The page may have moved on.
            if reply := await self._fetch(event):
                await self._session.send("Fetch.fulfillRequest", identity | _as_cdp(reply))
            else:  # "Aborted" leaves the current document in place, where other reasons show an error page.
                await self._session.send("Fetch.failRequest", identity | {"errorReason": "Aborted"})

    async def _fetch(self, event: dict[str, Any]) -> HttpReply | None:
        asked, kind = event["request"], event.get("resourceType")
        if kind in _NO_TEXT or asked["method"] not in _METHODS:
            return None
        is_top = kind == "Document" and event.get("frameId") == self._top_frame
        self._in_flight += 1
        try:
            url = parse_url(asked["url"]).copy_with(userinfo=b"", fragment=None)
            self._requests += 1
            if self._requests > MAX_REQUESTS or self._bytes > PAGE_PAYLOADS * self._wire.size_limit:
                raise DownloadError("too_large", "The page loads more than a rendering may.", "Use another source.")
            if is_top:
                self._top, self.navigations = url, self.navigations + 1
            content = b"".join(base64.b64decode(part.get("bytes", "")) for part in asked.get("postDataEntries", ()))
            request = new_request(asked["method"], url, self._headers(url, asked["headers"]), content or None)
            reply = await self._wire.exchange(request, Allowance(self._settings.request_timeout), whole_errors=True)
        except WebsumError as error:
            self.failure = error if is_top else self.failure
            return None
        finally:
            self._in_flight -= 1
            self._last_activity = time.monotonic()
        self._bytes += len(reply.body)
        if is_top:
            self._cache_headers.append(reply.cache_headers)
        if is_top and reply.status not in REDIRECTS:
            fragment = without_credentials(asked.get("urlFragment", "")).removeprefix("#")
            self.landing, self.failure = Landing(url, reply, fragment, tuple(self._cache_headers)), None
        return reply

    def _headers(self, url: httpx.URL, from_page: dict[str, str]) -> httpx.Headers:
        headers = httpx.Headers(from_page, encoding="utf-8")
        headers["Accept-Encoding"] = ACCEPT_ENCODING
        first = self._first
        # Credentials serve the page that was asked for. Another site's scripts must not be able to borrow them.
        if not host_of(url) == host_of(self._top) == host_of(first) or (first.scheme, url.scheme) == ("https", "http"):
            return headers
        private = httpx.Headers(self._wire.host_headers(url))
        if first.userinfo and (first.scheme, first.port) == (url.scheme, url.port):
            private["Authorization"] = (
                "Basic " + base64.b64encode(f"{first.username}:{first.password}".encode()).decode()
            )
        if "cookie" in private and "cookie" in headers:
            private["Cookie"] += f"; {headers['cookie']}"
        self.authenticated |= bool(private)
        headers.update(private)
        return headers


def _as_cdp(reply: HttpReply) -> dict[str, Any]:
    kept = (b"%b: %b" % header for header in reply.headers.raw if header[0].lower() not in _ABOUT_THE_WIRE)
    return {
        "responseCode": reply.status,
        "responsePhrase": "Relayed",  # Chromium refuses a status that it has no phrase for.
        "binaryResponseHeaders": base64.b64encode(b"\0".join(kept)).decode(),
        "body": base64.b64encode(reply.body).decode(),
    }
