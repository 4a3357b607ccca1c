"""One request and its response, within every rule and limit. Downloads and the browser both go through here."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterator
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import httpx

from websum.core.errors import DownloadError, RefusedError
from websum.net.addresses import Guard
from websum.net.failures import connection_error, timeout_error
from websum.net.responses import MEGABYTE, HttpResponse, read_body, read_start
from websum.net.urls import host_of, port_of
from websum.settings import Settings

if TYPE_CHECKING:
    from httpcore import AsyncNetworkStream

PER_HOST = 4  # At most this many requests are in flight to one host.
OVERALL = 32  # At most this many requests are in flight to all hosts together.

_QUEUE_TIMEOUTS = 6  # A download may queue for this many times its own timeout.
_ERROR_BYTES = 1 << 17  # This much of an error's body is read, for its explanation.
_ERROR_SECONDS = 1.0  # An error's body is waited for this long.
_SKIP_BYTES = 1 << 14  # This much of a redirect's body is read. Its connection is reused only if that was all.
_SKIP_SECONDS = 0.05  # A redirect's body is waited for this long.


class Requester:
    """Makes single requests for pages, through the guard and within the limits on size, time and number."""

    def __init__(self, settings: Settings, transport: httpx.AsyncBaseTransport | None) -> None:
        self.guard = Guard(settings)
        self.size_limit = int(settings.max_payload_size * MEGABYTE)
        self._settings = settings
        self._given_transport = transport
        self._overall_slots = asyncio.Semaphore(OVERALL)
        # A host's semaphore lasts as long as some request holds it or waits for it.
        self._host_slots: WeakValueDictionary[tuple[str, int], asyncio.Semaphore] = WeakValueDictionary()

    def check(self, url: httpx.URL) -> None:
        """Refuse `url` if that can be decided without the network."""
        self.guard.check_host(host_of(url))
        if self._settings.offline:
            hint = "Read a saved page, or start websum without WEBSUM_OFFLINE (--offline)."
            raise RefusedError("offline", "websum is offline, so nothing is downloaded.", hint)

    def host_headers(self, url: httpx.URL) -> dict[str, str]:
        """Return the headers that the operator has set for the host of `url`."""
        headers = self._settings.host_headers.get(host_of(url), {})
        return {name.strip(): value.get_secret_value().strip() for name, value in headers.items()}

    async def exchange(
        self, request: httpx.Request, time_left: TimeLeft, *, whole_errors: bool = False
    ) -> HttpResponse:
        """Send `request`, and return the response whatever its status.

        A redirect comes without its body, and an error with only the start of it unless `whole_errors` is set.
        """
        self.check(request.url)
        host, transport = host_of(request.url), self._transport
        try:
            async with self._slot(request.url, time_left), time_left.spend():
                response = await transport.handle_async_request(request)
                try:
                    status, body = response.status_code, b""
                    if request.method == "HEAD" or 300 <= status < 400:
                        await read_start(response, _SKIP_BYTES, _SKIP_SECONDS)
                    elif status < 300 or whole_errors:
                        body = await read_body(response, self.size_limit)
                    else:
                        body = await read_start(response, _ERROR_BYTES, min(_ERROR_SECONDS, time_left.working / 4))
                finally:
                    await response.aclose()
        except TimeoutError:
            raise timeout_error(host, time_left.total) from None
        except httpx.TransportError as error:
            raise connection_error(host, error) from None
        return HttpResponse(status, response.headers, body, response.extensions.get("address", ""))

    async def open_stream(self, url: httpx.URL) -> AsyncNetworkStream:
        """Open a guarded TCP connection, for a page's WebSocket."""
        from websum.net.transport import Transport

        self.check(url)
        if not isinstance(self._transport, Transport):
            raise httpx.ConnectError("This transport carries no WebSockets.")
        return await self._transport.open_stream(url)

    async def aclose(self) -> None:
        if "_transport" in vars(self) and not self._given_transport:
            await self._transport.aclose()

    @contextlib.asynccontextmanager
    async def _slot(self, url: httpx.URL, time_left: TimeLeft) -> AsyncIterator[None]:
        """Wait until few enough requests are in flight, to this host and overall, and count as one during the block."""
        host_slots = self._host_slots.setdefault((host_of(url), port_of(url)), asyncio.Semaphore(PER_HOST))
        started = time.monotonic()
        async with contextlib.AsyncExitStack() as held:
            try:
                async with asyncio.timeout(time_left.queueing):
                    # The host's comes first, so that one crowded host cannot take every overall slot.
                    await held.enter_async_context(host_slots)
                    await held.enter_async_context(self._overall_slots)
            except TimeoutError:
                message = f"Too many downloads are waiting for {host_of(url)}."
                raise DownloadError("busy", message, "Ask for fewer pages at once.", retryable=True) from None
            time_left.queueing -= time.monotonic() - started
            yield

    @cached_property
    def _transport(self) -> httpx.AsyncBaseTransport:
        from websum.net.transport import Dialer, Transport

        return self._given_transport or Transport(self._settings, Dialer(self.guard))


def new_request(method: str, url: httpx.URL, headers: httpx.Headers, content: bytes | None = None) -> httpx.Request:
    """Return a request with its Host header set."""
    # Left to itself, httpx would decode the host name, and fail on one that IDNA 2008 forbids, such as an emoji.
    named = httpx.Headers({"Host": url.netloc.decode()})
    named.update(headers)
    return httpx.Request(method, url, headers=named, content=content)


class TimeLeft:
    """The seconds left to one download. Queueing is counted apart, as it says nothing about the page."""

    def __init__(self, seconds: float) -> None:
        self.total = self.working = seconds
        self.queueing = seconds * _QUEUE_TIMEOUTS

    @contextlib.asynccontextmanager
    async def spend(self) -> AsyncIterator[None]:
        """Count the time of a block, and raise TimeoutError in it when the working time runs out."""
        with self.counting():
            async with asyncio.timeout(self.working):
                yield

    @contextlib.contextmanager
    def counting(self) -> Iterator[None]:
        """Count the time of a block, without limiting it."""
        started = time.monotonic()
        try:
            yield
        finally:
            self.working -= time.monotonic() - started
