"""The proxy that a rendered page is given. It is a dead end for all but the WebSockets that the guard allows.

Requests are intercepted before they come here. Whatever escapes that, from a popup or a shared worker say, ends here.
"""

from __future__ import annotations

import asyncio
import contextlib
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Self

import httpcore
import httpx

from websum.core.errors import WebsumError
from websum.net.urls import host_of, parse_url, port_of
from websum.net.wire import Wire

_MAX_CONNECTIONS = 32
_ANNOUNCEMENT_SECONDS = 2  # The event that announces a WebSocket can come after its connection.
_CHUNK = 1 << 16
_BROKEN = (OSError, EOFError, asyncio.LimitOverrunError, httpx.TransportError, httpcore.NetworkError, WebsumError)


class PageProxy:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._bytes_left = wire.size_limit
        self._announced: defaultdict[tuple[str, int], asyncio.Event] = defaultdict(asyncio.Event)
        self._connections: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self._server.close()
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def announce(self, websocket_url: str) -> None:
        with contextlib.suppress(WebsumError):
            url = parse_url(websocket_url.replace("ws", "http", 1))
            self._announced[host_of(url), port_of(url)].set()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= _MAX_CONNECTIONS:
            writer.close()
            return
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)
        connection.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def to_page(data: bytes) -> None:
            writer.write(data)
            await writer.drain()

        with contextlib.suppress(*_BROKEN):
            if not (asked := re.match(rb"CONNECT ([!-~]+) ", await reader.readuntil(b"\r\n\r\n"))):
                return
            url = parse_url(f"https://{asked[1].decode()}")
            await asyncio.wait_for(self._announced[host_of(url), port_of(url)].wait(), _ANNOUNCEMENT_SECONDS)
            site = await self._wire.open_stream(url)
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
