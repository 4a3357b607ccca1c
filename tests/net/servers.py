"""Loopback servers that speak below HTTP: raw bytes, TLS, and a proxy."""

import asyncio
import contextlib
import ssl
from urllib.parse import urlsplit

import pytest

from websum.core.errors import WebsumError

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nheron"


async def failure(awaitable):
    with pytest.raises(WebsumError) as caught:
        await awaitable
    assert caught.value.hint
    return caught.value


class RawServer:
    """Awaits `answer(head, reader, writer)` for each request. The connection stays open if that returns True."""

    def __init__(self, answer, tls=None):
        self.answer, self.tls = answer, tls
        self.heads, self.connections, self.tasks = [], 0, []

    async def __aenter__(self):
        self.server = await asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=self.tls)
        self.port = self.server.sockets[0].getsockname()[1]
        self.origin = f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"
        return self

    async def __aexit__(self, *exc_info):
        self.server.close()
        for task in self.tasks:
            task.cancel()
        await asyncio.gather(*self.tasks)

    async def _serve(self, reader, writer):
        self.connections += 1
        self.tasks.append(asyncio.current_task())
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            await self._converse(reader, writer)

    async def _converse(self, reader, writer):
        while True:
            self.heads.append(head := (await reader.readuntil(b"\r\n\r\n")).decode("latin-1"))
            if not await self.answer(head, reader, writer):
                return await writer.drain()


def sending(data, *, keep_open=False):
    async def answer(head, reader, writer):
        writer.write(data)
        return keep_open

    return answer


def tls_for(authority, *names, **options):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(*names, **options).configure_cert(context)
    return context


async def copy(reader, writer):
    with contextlib.closing(writer):
        while data := await reader.read(65536):
            writer.write(data)


class SocksProxy(RawServer):
    """RFC 1928 and 1929. Every host is the loopback server at `site_port`; `heads` has the hosts asked for."""

    def __init__(self, site_port, login=None):
        super().__init__(None)
        self.site_port, self.login = site_port, login

    async def _converse(self, reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        await reader.readexactly(1), await counted()
        writer.write(b"\5\2" if self.login else b"\5\0")
        if self.login:
            await reader.readexactly(1)
            writer.write(b"\1\0" if (await counted(), await counted()) == self.login else b"\1\1")
        await reader.readexactly(4)
        self.heads.append((await counted()).decode())
        await reader.readexactly(2)
        site_reader, site_writer = await asyncio.open_connection("127.0.0.1", self.site_port)
        writer.write(b"\5\0\0\1" + bytes(6))
        await asyncio.gather(copy(reader, site_writer), copy(site_reader, writer))


def proxy_to(port, tls=None):
    """A proxy for which every host is the loopback server at `port`."""

    async def answer(head, reader, writer):
        site_reader, site_writer = await asyncio.open_connection("127.0.0.1", port)
        method, target, rest = head.split(" ", 2)
        if method == "CONNECT":
            writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
        else:
            site_writer.write(f"{method} {urlsplit(target).path} {rest}".encode())
        await asyncio.gather(copy(reader, site_writer), copy(site_reader, writer))

    return RawServer(answer, tls)
