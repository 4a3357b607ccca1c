"""The one transport behind every request: pooled, with one TLS set-up and the environment's proxy.

Pages are given a `Dialer`, which guards each connection. The operator's own endpoints use `endpoint_client`.
"""

from __future__ import annotations

import asyncio
import contextlib
import ssl
import sys
from collections.abc import AsyncIterable, AsyncIterator, Iterator, Mapping
from functools import cached_property
from typing import cast

import httpcore
import httpx
import socksio

from websum.core.errors import SettingsError
from websum.net.dialer import Dialer
from websum.net.proxies import Proxies
from websum.settings import Settings
from websum.version import VERSION

CONNECT_SECONDS = 5.0
_IDLE_CONNECTIONS, _IDLE_SECONDS = 64, 30
_LOOKUP_SECONDS = 2  # Behind a proxy, local DNS may never answer.


def endpoint_client(
    settings: Settings, headers: Mapping[str, str], transport: httpx.AsyncBaseTransport | None = None
) -> httpx.AsyncClient:
    """A client for a model, a reranker or a search provider. The operator chose them, so no address is refused.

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


class Transport(httpx.AsyncBaseTransport):
    """Each response carries `extensions["address"]`, the IP address of the site where it is known."""

    def __init__(self, settings: Settings, dialer: Dialer | None = None) -> None:
        self._settings, self._dialer = settings, dialer
        self._unguarded = dialer.backend if dialer else httpcore.AnyIOBackend()
        self._proxies = Proxies()
        self._pools: dict[str, httpcore.AsyncConnectionPool] = {}  # By scheme, with or without its proxy.

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, proxy = request.url, self._proxies.choose(request.url)
        address = await self._address_behind_proxy(url) if proxy else ""
        sent = httpcore.Request(
            request.method,
            httpcore.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path),
            headers=request.headers.raw,
            content=await request.aread(),
            extensions=request.extensions,
        )
        with _as_httpx_errors(through_proxy=bool(proxy)):
            response = await self._pool(url.scheme, proxy).handle_async_request(sent)
        if not proxy and (peer := response.extensions["network_stream"].get_extra_info("server_addr")):
            address = peer[0]
        body = _Body(response)
        return httpx.Response(response.status, headers=response.headers, stream=body, extensions={"address": address})

    async def open_stream(self, url: httpx.URL, port: int) -> httpcore.AsyncNetworkStream:
        """A TCP connection to the host of `url`, for a page's WebSocket."""
        if self._proxies.choose(url):
            raise httpx.ProxyError("WebSockets do not go through a proxy")
        with _as_httpx_errors():
            return await (self._dialer or self._unguarded).connect_tcp(url.raw_host.decode(), port)

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    async def _address_behind_proxy(self, url: httpx.URL) -> str:
        """The proxy resolves the name itself. What it resolves to here is still judged."""
        if self._dialer:
            with contextlib.suppress(OSError):
                async with asyncio.timeout(_LOOKUP_SECONDS):
                    return str((await self._dialer.addresses(url.raw_host.decode()))[0])
        return ""

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context(self._settings)

    def _pool(self, scheme: str, proxy: httpx.Proxy | None) -> httpcore.AsyncConnectionPool:
        if (route := f"{scheme} {bool(proxy)}") not in self._pools:
            proxy_tls = self._tls if proxy and proxy.url.scheme == "https" else None
            self._pools[route] = httpcore.AsyncConnectionPool(
                ssl_context=self._tls if scheme == "https" else None,
                proxy=httpcore.Proxy(str(proxy.url), auth=proxy.raw_auth, ssl_context=proxy_tls) if proxy else None,
                max_connections=None,  # Callers bound their requests.
                max_keepalive_connections=_IDLE_CONNECTIONS,
                keepalive_expiry=_IDLE_SECONDS,
                network_backend=self._dialer if self._dialer and not proxy else self._unguarded,
            )
        return self._pools[route]


def tls_context(settings: Settings) -> ssl.SSLContext:
    if (bundle := settings.ca_bundle) is None:
        if sys.platform == "linux" and ssl.get_default_verify_paths().cafile:
            return ssl.create_default_context()  # truststore would read the same file again for every connection.
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return (
            ssl.create_default_context(capath=bundle) if bundle.is_dir() else ssl.create_default_context(cafile=bundle)
        )
    except OSError:
        message = f"WEBSUM_CA_BUNDLE: no certificate could be read from {bundle}."
        raise SettingsError("bad_setting", message, "Name a PEM file, or unset it.") from None


class _Body(httpx.AsyncByteStream):
    def __init__(self, response: httpcore.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_httpx_errors():
            async for chunk in cast(AsyncIterable[bytes], self._response.stream):
                yield chunk

    async def aclose(self) -> None:
        await self._response.aclose()


@contextlib.contextmanager
def _as_httpx_errors(*, through_proxy: bool = False) -> Iterator[None]:
    try:
        yield
    except (httpcore.ProxyError, socksio.ProtocolError) as error:
        raise httpx.ProxyError(str(error)) from error
    except httpcore.LocalProtocolError:  # Its message would quote the header, which may be a secret.
        message = "A header's name or value is not valid in HTTP."
        raise SettingsError("bad_header", message, "Correct WEBSUM_HOST_HEADERS.") from None
    except httpcore.ProtocolError as error:
        raise httpx.RemoteProtocolError(str(error)) from error
    except httpcore.UnsupportedProtocol as error:
        raise httpx.UnsupportedProtocol(str(error)) from error
    except httpcore.TimeoutException as error:
        raise httpx.ConnectTimeout(str(error)) from error
    except httpcore.ConnectError as error:
        raise (httpx.ProxyError if through_proxy else httpx.ConnectError)(str(error)) from error
    except (httpcore.NetworkError, OSError) as error:
        raise httpx.ReadError(str(error)) from error
