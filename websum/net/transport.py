"""The one transport behind every request: connections, HTTP/2, TLS and the environment's proxy.

Pages are given a `Dialer`, which guards each connection. The operator's own endpoints use `endpoint_client`.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import re
import socket
import ssl
import sys
import urllib.request
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from ipaddress import ip_network
from pathlib import Path
from typing import NamedTuple, cast

import h2.exceptions
import httpcore
import httpx
import socksio

from websum.core.budget import in_turns
from websum.core.errors import SettingsError
from websum.net.addresses import Address, Guard, as_address, is_loopback, is_within
from websum.net.urls import host_of, port_of
from websum.settings import Settings
from websum.version import VERSION

CONNECT_SECONDS = 5.0
_IDLE_CONNECTIONS = 64  # This many connections are kept open for further requests.
_IDLE_SECONDS = 30  # An unused connection is kept open for this long.
_LOOKUP_SECONDS = 2  # Behind a proxy, local DNS may never answer.

Resolver = Callable[[str], Awaitable[Sequence[str]]]

_HEAD_START = 0.25  # An address has this many seconds before the next one is tried beside it (RFC 8305).
_MAX_ADDRESSES = 8  # At most this many of a host's addresses are tried.

_ENTRY_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):([0-9]+)")


def endpoint_client(
    settings: Settings, headers: Mapping[str, str], transport: httpx.AsyncBaseTransport | None = None
) -> httpx.AsyncClient:
    """Return a client for a model, a reranker or a search provider. The operator chose them, so no address is refused.

    Only connecting has a time limit: the caller's deadline bounds the rest. A request raises SettingsError when the
    proxy or the certificates that it needs are set wrongly.
    """
    return httpx.AsyncClient(
        transport=transport or Transport(settings),
        headers={"User-Agent": f"websum/{VERSION}", "Accept-Encoding": "gzip, deflate", **headers},
        timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
        max_redirects=3,
        trust_env=False,
    )


def download_file(settings: Settings, url: str) -> bytes:
    """Download a file from a thread that has no event loop.

    Other libraries' downloads would ignore WEBSUM_CA_BUNDLE.
    """
    proxy = Proxies().choose(httpx.URL(url))
    response = httpx.get(url, verify=tls_context(settings), proxy=proxy, trust_env=False, timeout=30)
    return response.raise_for_status().content


class _OpenConnection(NamedTuple):
    """A connection that has carried a response, with the stream beneath it."""

    http: httpcore.AsyncConnectionInterface
    stream: httpcore.AsyncNetworkStream

    @property
    def is_stale(self) -> bool:
        """Whether it is idle for too long, or the server has spoken unasked, which means that it is closing."""
        return self.http.has_expired() or bool(self.stream.get_extra_info("is_readable"))


class Transport(httpx.AsyncBaseTransport):
    """An httpx transport whose responses carry `extensions["address"]`, the site's IP address where it is known.

    With a `dialer` it is for pages, and speaks HTTP/2 where the site does. A connection carries one request at a time
    even then, and is closed if a response is left unread. httpcore's own pool would share it, and cannot cancel one
    stream: a download that was stopped at the size limit would flow on, and stall the others.
    """

    def __init__(self, settings: Settings, dialer: Dialer | None = None) -> None:
        self._dialer = dialer
        self._unguarded = dialer.backend if dialer else httpcore.AnyIOBackend()
        self._proxies = Proxies()
        self._idle: list[_OpenConnection] = []  # The oldest comes first.
        self._is_closed = False
        # httpcore writes the protocols that it offers into the context, so each offer has a context of its own.
        self._tls = functools.cache(lambda http2: tls_context(settings))

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, proxy = request.url, self._proxies.choose(request.url)
        address = await self._check_behind_proxy(url) if proxy else ""
        sent = httpcore.Request(
            request.method,
            httpcore.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path),
            headers=request.headers.raw,
            content=await request.aread(),
            extensions=request.extensions,
        )
        with _as_httpx_errors(through_proxy=bool(proxy)):
            connection, response = await self._send(sent, proxy)
        if not proxy and (peer := connection.stream.get_extra_info("server_addr")):
            address = peer[0]
        body = _Body(response, functools.partial(self._release, connection))
        return httpx.Response(response.status, headers=response.headers, stream=body, extensions={"address": address})

    async def open_stream(self, url: httpx.URL) -> httpcore.AsyncNetworkStream:
        """Open a TCP connection to the host of `url`, for a page's WebSocket."""
        if self._proxies.choose(url):
            raise httpx.ProxyError("WebSockets do not go through a proxy")
        with _as_httpx_errors():
            return await (self._dialer or self._unguarded).connect_tcp(url.raw_host.decode(), port_of(url))

    async def aclose(self) -> None:
        self._is_closed = True
        while self._idle:
            await self._idle.pop().http.aclose()

    async def _check_behind_proxy(self, url: httpx.URL) -> str:
        """Judge a host that the proxy will resolve: by its name, and by its address here, which is returned."""
        if self._dialer:
            self._dialer.guard.check_name_for_proxy(host_of(url))
            with contextlib.suppress(OSError):
                async with asyncio.timeout(_LOOKUP_SECONDS):
                    return str((await self._dialer.addresses(url.raw_host.decode()))[0])
        return ""

    async def _send(
        self, request: httpcore.Request, proxy: httpx.Proxy | None
    ) -> tuple[_OpenConnection, httpcore.Response]:
        """Send on an idle or a new connection. A request that fails over HTTP/2 is tried once over HTTP/1.1."""
        origin = request.url.origin
        http = await self._take_idle(origin) or self._new_connection(origin, proxy, http2=bool(self._dialer))
        try:
            return await _send_or_close(http, request)
        except Exception:  # Some sites refuse HTTP/2 for certain paths or clients, and httpcore names that many ways.
            if "HTTP/2" not in http.info() or request.method == b"POST":
                raise
        return await _send_or_close(self._new_connection(origin, proxy, http2=False), request)

    async def _take_idle(self, origin: httpcore.Origin) -> httpcore.AsyncConnectionInterface | None:
        """Return the newest usable connection to `origin`. Stale ones to any host are closed on the way."""
        while stale := next((idle for idle in self._idle if idle.is_stale), None):
            self._idle.remove(stale)
            await stale.http.aclose()
        for idle in reversed(self._idle):
            if idle.http.can_handle_request(origin):
                self._idle.remove(idle)
                return idle.http
        return None

    def _new_connection(
        self, origin: httpcore.Origin, proxy: httpx.Proxy | None, *, http2: bool
    ) -> httpcore.AsyncConnectionInterface:
        """Return a connection that dials when it is first used. httpcore's pool knows which kind each proxy needs."""
        proxy_tls = self._tls(False) if proxy and proxy.url.scheme == "https" else None
        return httpcore.AsyncConnectionPool(
            ssl_context=self._tls(http2) if origin.scheme == b"https" else None,
            proxy=httpcore.Proxy(str(proxy.url), auth=proxy.raw_auth, ssl_context=proxy_tls) if proxy else None,
            http2=http2,
            keepalive_expiry=_IDLE_SECONDS,
            network_backend=self._dialer if self._dialer and not proxy else self._unguarded,
        ).create_connection(origin)

    async def _release(self, connection: _OpenConnection, was_read: bool) -> None:
        """Keep a connection whose response `was_read` to its end, and close any other."""
        if not was_read or self._is_closed or not connection.http.is_available():
            await connection.http.aclose()
            return
        self._idle.append(connection)
        if len(self._idle) > _IDLE_CONNECTIONS:
            await self._idle.pop(0).http.aclose()


async def _send_or_close(
    http: httpcore.AsyncConnectionInterface, request: httpcore.Request
) -> tuple[_OpenConnection, httpcore.Response]:
    try:
        response = await http.handle_async_request(request)
    except BaseException:
        await http.aclose()
        raise
    return _OpenConnection(http, response.extensions["network_stream"]), response


class _Body(httpx.AsyncByteStream):
    """A response's body. Closing it calls `release`, with whether it was read to its end."""

    def __init__(self, response: httpcore.Response, release: Callable[[bool], Awaitable[None]]) -> None:
        self._response, self._release = response, release
        self._was_read = False

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_httpx_errors():
            async for chunk in cast(AsyncIterable[bytes], self._response.stream):
                yield chunk
        self._was_read = True

    async def aclose(self) -> None:
        try:
            await self._response.aclose()
        finally:
            await self._release(self._was_read)


def tls_context(settings: Settings) -> ssl.SSLContext:
    """Return a context that verifies every certificate, and accepts what curl accepts."""
    context = _context_that_trusts(settings.ca_bundle)
    # Python 3.13 turns strict checks on, which many companies' authorities fail for want of an extension.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # An intermediate authority may be the one that is trusted.
    context.set_ciphers("DEFAULT")  # This is OpenSSL's own list. Python's is shorter, and shuts older servers out.
    return context


def _context_that_trusts(bundle: Path | None) -> ssl.SSLContext:
    """Return a context with the certificates of `bundle`, or else the system's."""
    if bundle is None:
        if sys.platform == "linux" and ssl.get_default_verify_paths().cafile:
            return ssl.create_default_context()  # truststore would read the same file again for every connection.
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if bundle.is_dir():
            return ssl.create_default_context(capath=bundle)
        return ssl.create_default_context(cafile=bundle)
    except OSError:
        message = f"WEBSUM_CA_BUNDLE: no certificate could be read from {bundle}."
        raise SettingsError("bad_setting", message, "Name a PEM file, or unset it.") from None


@contextlib.contextmanager
def _as_httpx_errors(*, through_proxy: bool = False) -> Iterator[None]:
    """Raise httpx's errors in place of those of the libraries beneath it."""
    try:
        yield
    except (httpcore.ProxyError, socksio.ProtocolError) as error:
        raise httpx.ProxyError(str(error)) from error
    except httpcore.LocalProtocolError:  # Its message would quote the header, which may be a secret.
        message = "A header's name or value is not valid in HTTP."
        raise SettingsError("bad_header", message, "Correct WEBSUM_HOST_HEADERS.") from None
    except (httpcore.ProtocolError, h2.exceptions.H2Error) as error:
        raise httpx.RemoteProtocolError(str(error)) from error
    except httpcore.UnsupportedProtocol as error:
        raise httpx.UnsupportedProtocol(str(error)) from error
    except httpcore.TimeoutException as error:
        raise httpx.ConnectTimeout(str(error)) from error
    except httpcore.ConnectError as error:
        raise (httpx.ProxyError if through_proxy else httpx.ConnectError)(str(error)) from error
    except (httpcore.NetworkError, OSError) as error:
        raise httpx.ReadError(str(error)) from error


async def system_resolver(host: str) -> list[str]:
    answers = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(answer[4][0]) for answer in answers]


class Dialer(httpcore.AsyncNetworkBackend):
    """Connects only to addresses that the guard has seen, so that DNS cannot give a second answer.

    It stands below httpcore, where the URL keeps its host name for TLS and cookies.
    """

    def __init__(
        self, guard: Guard, resolver: Resolver = system_resolver, backend: httpcore.AsyncNetworkBackend | None = None
    ) -> None:
        self.guard = guard
        self._resolver = resolver
        self.backend = backend or httpcore.AnyIOBackend()

    async def addresses(self, host: str) -> list[Address]:
        """Return every address of `host`, the families taking turns. It raises RefusedError or socket.gaierror."""
        name = host.rstrip(".")
        if fixed := self.guard.fixed_addresses(name):
            return fixed
        found = list(dict.fromkeys(filter(None, map(as_address, await self._resolver(host)))))
        if not found:
            raise socket.gaierror(socket.EAI_NONAME, "no address")
        self.guard.check_addresses(name, found)
        preferred = [address for address in found if address.version == found[0].version]
        others = [address for address in found if address not in preferred]
        return list(in_turns([preferred, others]))[:_MAX_ADDRESSES]

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        """Race the host's addresses, each with a head start on the next, and keep the first that answers."""
        untried = await self.addresses(host)
        if len(untried) == 1:
            return await self.backend.connect_tcp(str(untried[0]), port)
        racing: set[asyncio.Task[httpcore.AsyncNetworkStream]] = set()
        try:
            while True:
                if untried:
                    racing.add(asyncio.create_task(self.backend.connect_tcp(str(untried.pop(0)), port)))
                wait = _HEAD_START if untried else None
                done, _ = await asyncio.wait(racing, timeout=wait, return_when=asyncio.FIRST_COMPLETED)
                for attempt in done:
                    racing.remove(attempt)
                    if not attempt.exception() or not (racing or untried):
                        return attempt.result()
        finally:
            for attempt in racing:
                attempt.cancel()
            for loser in await asyncio.gather(*racing, return_exceptions=True):
                if not isinstance(loser, BaseException):
                    await loser.aclose()


class Proxies:
    """Which proxy, if any, a URL goes through. The environment decides, as it does for curl."""

    def __init__(self) -> None:
        named = urllib.request.getproxies_environment()
        self._exempt = re.findall(r"[^\s,]+", named.pop("no", "").lower())
        self._are_the_systems = not named  # macOS and Windows have settings of their own.
        self._by_scheme = named or urllib.request.getproxies()

    def choose(self, url: httpx.URL) -> httpx.Proxy | None:
        named, host = self._by_scheme.get(url.scheme) or self._by_scheme.get("all"), host_of(url)
        if not named or is_loopback(host) or host in ("0.0.0.0", "::"):  # A proxy's loopback is another machine.
            return None
        if any(_no_proxy_covers(entry, host, port_of(url)) for entry in self._exempt):
            return None
        return None if self._are_the_systems and urllib.request.proxy_bypass(host) else _parse_proxy(named.strip())


def _no_proxy_covers(entry: str, host: str, port: int) -> bool:
    """Whether an entry of NO_PROXY names this host: `*`, a domain, an address or a CIDR range, perhaps with a port."""
    if with_port := _ENTRY_WITH_PORT.fullmatch(entry):
        return with_port[2] == str(port) and _no_proxy_covers(with_port[1], host, port)
    if address := as_address(host):
        with contextlib.suppress(ValueError):
            return address in ip_network(re.sub(r"[][]", "", entry), strict=False)
    return entry == "*" or is_within(host, [entry.lstrip("*").strip(".")])


def _parse_proxy(named: str) -> httpx.Proxy:
    url = re.sub(r"(?i)^socks://", "socks5://", named) if "://" in named else f"http://{named}"  # GNOME writes socks.
    with contextlib.suppress(ValueError, httpx.InvalidURL):
        if (proxy := httpx.Proxy(url)).url.host:
            return proxy
    message = "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http, https or socks5 URL."
    raise SettingsError("bad_proxy", message, "Correct or unset it.")
