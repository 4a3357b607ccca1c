"""One request and its response, within every rule and limit. Downloads and the browser both go through here."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import httpx

from websum.core.errors import RefusedError
from websum.net.body import MEGABYTE, read_body, read_start
from websum.net.failures import connection_error, timeout_error
from websum.net.guard import Guard
from websum.net.replies import HttpReply
from websum.net.slots import Allowance, Slots
from websum.net.urls import host_of, port_of
from websum.settings import Settings

if TYPE_CHECKING:
    from httpcore import AsyncNetworkStream

_ERROR_BYTES, _ERROR_SECONDS = 1 << 17, 1.0
_SKIP_BYTES, _SKIP_SECONDS = 1 << 14, 0.05  # A connection is reused only if its response was read to the end.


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

    async def exchange(self, request: httpx.Request, allowance: Allowance, *, whole_errors: bool = False) -> HttpReply:
        """Any status is returned. A redirect comes without its body, and an error with only its start."""
        self.check(request.url)
        host, transport = host_of(request.url), self._transport
        try:
            async with self._slots.hold(host, port_of(request.url), allowance), allowance.spend():
                response = await transport.handle_async_request(request)
                try:
                    status, body = response.status_code, b""
                    if request.method == "HEAD" or 300 <= status < 400:
                        await read_start(response, _SKIP_BYTES, _SKIP_SECONDS)
                    elif status < 300 or whole_errors:
                        body = await read_body(response, self.size_limit)
                    else:
                        body = await read_start(response, _ERROR_BYTES, min(_ERROR_SECONDS, allowance.working / 4))
                finally:
                    await response.aclose()
        except TimeoutError:
            raise timeout_error(host, allowance.total) from None
        except httpx.TransportError as error:
            raise connection_error(host, error) from None
        return HttpReply(status, response.headers, body, response.extensions.get("address", ""))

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
