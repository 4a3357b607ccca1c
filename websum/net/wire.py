"""One request and its response, within every rule and limit. Downloads and the browser both go through here."""

from __future__ import annotations

import asyncio
import contextlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import httpx

from websum.core.errors import RefusedError
from websum.net.body import MEGABYTE, read_body
from websum.net.failures import connection_error, timeout_error
from websum.net.guard import Guard
from websum.net.slots import Allowance, Slots
from websum.net.urls import host_of, port_of
from websum.settings import Settings

if TYPE_CHECKING:
    from httpcore import AsyncNetworkStream

REDIRECTS = (301, 302, 303, 307, 308)
_SKIP_SECONDS, _SKIP_BYTES = 0.05, 1 << 14


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes = field(repr=False)
    address: str

    @property
    def no_store(self) -> bool:
        return "no-store" in self.headers.get("cache-control", "").lower()

    def first(self, name: str) -> str:
        """A header's first value. httpx would join repeated ones with commas."""
        return next(iter(self.headers.get_list(name)), "")


class Wire:
    def __init__(self, settings: Settings, transport: httpx.AsyncBaseTransport | None) -> None:
        self.guard = Guard(settings)
        self.size_limit = int(settings.max_payload_size * MEGABYTE)
        self._settings = settings
        self._given_transport = transport
        self._slots = Slots()

    def check(self, url: httpx.URL) -> None:
        self.guard.check_host(host_of(url))
        if self._settings.offline:
            hint = "Read a saved page, or start websum without WEBSUM_OFFLINE (--offline)."
            raise RefusedError("offline", "websum is offline, so nothing is downloaded.", hint)

    def host_headers(self, url: httpx.URL) -> dict[str, str]:
        headers = self._settings.host_headers.get(host_of(url), {})
        return {name.strip(): value.get_secret_value().strip() for name, value in headers.items()}

    async def exchange(self, request: httpx.Request, allowance: Allowance, *, error_bodies: bool = False) -> Reply:
        """Any status is returned. A redirect comes without its body, and so does an error unless it is asked for."""
        self.check(request.url)
        host, transport = host_of(request.url), self._transport
        try:
            async with self._slots.hold(host, port_of(request.url), allowance), allowance.spend():
                response = await transport.handle_async_request(request)
                try:
                    status = response.status_code
                    wanted = status < 300 or (error_bodies and status >= 400)
                    if request.method != "HEAD" and wanted:
                        body = await read_body(response, self.size_limit)
                    else:
                        body = await _skip_body(response)
                finally:
                    await response.aclose()
        except TimeoutError:
            raise timeout_error(host, allowance.total) from None
        except httpx.TransportError as error:
            raise connection_error(host, error) from None
        return Reply(status, response.headers, body, response.extensions.get("address", ""))

    async def open_stream(self, url: httpx.URL) -> AsyncNetworkStream:
        from websum.net.transport import Transport

        self.check(url)
        if not isinstance(self._transport, Transport):
            raise httpx.ConnectError("This transport carries no WebSockets.")
        return await self._transport.open_stream(url, port_of(url))

    async def aclose(self) -> None:
        if "_transport" in vars(self) and not self._given_transport:
            await self._transport.aclose()

    @cached_property
    def _transport(self) -> httpx.AsyncBaseTransport:
        from websum.net.dialer import Dialer
        from websum.net.transport import Transport

        return self._given_transport or Transport(self._settings, Dialer(self.guard))


def new_request(method: str, url: httpx.URL, headers: httpx.Headers, content: bytes | None = None) -> httpx.Request:
    # Left to itself, httpx would decode the host name, and fail on one that IDNA 2008 forbids, such as an emoji.
    named = httpx.Headers({"Host": url.netloc.decode()})
    named.update(headers)
    return httpx.Request(method, url, headers=named, content=content)


async def _skip_body(response: httpx.Response) -> bytes:
    """A connection is reused only if its response was read to the end, which is worth a moment for a short one."""
    if not response.is_stream_consumed:
        with contextlib.suppress(TimeoutError, httpx.TransportError):
            async with asyncio.timeout(_SKIP_SECONDS):
                async for _ in response.aiter_raw():
                    if response.num_bytes_downloaded > _SKIP_BYTES:
                        break
    return b""
