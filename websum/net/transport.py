"""The httpx transport behind real downloads: pooled, guarded, through the environment's proxy where it names one."""

from __future__ import annotations

import asyncio
import contextlib
import ssl
import sys
import urllib.request
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from functools import cached_property
from importlib.util import find_spec
from ipaddress import ip_network
from typing import cast

import httpcore
import httpx

from websum.core.errors import SettingsError
from websum.net.addresses import as_address
from websum.net.dialer import Dialer
from websum.net.urls import host_of
from websum.settings import Settings

_IDLE_CONNECTIONS, _IDLE_SECONDS = 64, 30
_LOOKUP_SECONDS = 2  # Behind a proxy, local DNS may never answer.


class GuardedTransport(httpx.AsyncBaseTransport):
    """Each response carries `extensions["address"]`, the IP address of the site where it is known."""

    def __init__(self, settings: Settings, dialer: Dialer) -> None:
        self._dialer = dialer
        self._settings = settings
        self._proxies = urllib.request.getproxies()
        self._pools: dict[tuple[str, str], httpcore.AsyncConnectionPool] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, proxy = request.url, await self._proxy_for(request.url)
        address = await self._address_behind_proxy(url) if proxy else ""
        target = httpcore.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
        sent = httpcore.Request(request.method, target, headers=request.headers.raw, content=request.content)
        with _as_httpx_errors(through_proxy=bool(proxy)):
            response = await self._pool(url.scheme, proxy).handle_async_request(sent)
        if not proxy and (peer := response.extensions["network_stream"].get_extra_info("server_addr")):
            address = peer[0]
        body = _Body(response)
        return httpx.Response(response.status, headers=response.headers, stream=body, extensions={"address": address})

    async def open_stream(self, url: httpx.URL, port: int) -> httpcore.AsyncNetworkStream:
        """A guarded TCP connection to the host of `url`, for a page's WebSocket."""
        if await self._proxy_for(url):
            raise httpx.ProxyError("WebSockets do not go through a proxy")
        with _as_httpx_errors():
            return await self._dialer.connect_tcp(url.raw_host.decode(), port)

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    async def _proxy_for(self, url: httpx.URL) -> str:
        proxy = self._proxies.get(url.scheme) or self._proxies.get("all")
        if not proxy:
            return ""
        address = as_address(host_of(url))
        for entry in map(str.strip, self._proxies.get("no", "").split(",")):  # Forms that curl knows and urllib lacks.
            with contextlib.suppress(ValueError):
                if entry == "*" or (address and address in ip_network(entry, strict=False)):
                    return ""
        return "" if await asyncio.to_thread(urllib.request.proxy_bypass, url.netloc.decode()) else proxy

    async def _address_behind_proxy(self, url: httpx.URL) -> str:
        """The proxy resolves the name itself. What it resolves to here is still judged."""
        try:
            async with asyncio.timeout(_LOOKUP_SECONDS):
                return str((await self._dialer.addresses(url.raw_host.decode()))[0])
        except OSError:
            return ""

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return _tls_context(self._settings)

    def _pool(self, scheme: str, proxy: str) -> httpcore.AsyncConnectionPool:
        if (scheme, proxy) not in self._pools:
            self._pools[scheme, proxy] = httpcore.AsyncConnectionPool(
                ssl_context=self._tls if scheme == "https" else None,
                proxy=self._parse_proxy(proxy) if proxy else None,
                max_connections=None,  # Slots bound the requests.
                max_keepalive_connections=_IDLE_CONNECTIONS,
                keepalive_expiry=_IDLE_SECONDS,
                network_backend=self._dialer.backend if proxy else self._dialer,  # A proxy is the operator's own.
            )
        return self._pools[scheme, proxy]

    def _parse_proxy(self, text: str) -> httpcore.Proxy:
        try:
            proxy = httpx.Proxy(text.strip() if "://" in text else f"http://{text.strip()}")
        except (ValueError, httpx.InvalidURL):
            message = "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http, https or socks5 URL."
            raise SettingsError("bad_proxy", message, "Correct or unset it.") from None
        if proxy.url.scheme.startswith("socks") and not find_spec("socksio"):
            raise SettingsError("bad_proxy", "A SOCKS proxy needs the socksio package.", "Run: pip install socksio")
        tls = self._tls if proxy.url.scheme == "https" else None
        return httpcore.Proxy(str(proxy.url), auth=proxy.raw_auth, ssl_context=tls)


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
    except httpcore.ProxyError as error:
        raise httpx.ProxyError(str(error)) from error
    except httpcore.LocalProtocolError:  # Its message would quote the header, which may be a secret.
        message = "A header's name or value is not valid in HTTP."
        raise SettingsError("bad_header", message, "Correct WEBSUM_HOST_HEADERS.") from None
    except httpcore.ProtocolError as error:
        raise httpx.RemoteProtocolError(str(error)) from error
    except httpcore.TimeoutException as error:
        raise httpx.ConnectTimeout(str(error)) from error
    except httpcore.ConnectError as error:
        raise (httpx.ProxyError if through_proxy else httpx.ConnectError)(str(error)) from error
    except (httpcore.NetworkError, OSError) as error:
        raise httpx.ReadError(str(error)) from error


def _tls_context(settings: Settings) -> ssl.SSLContext:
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
