"""HTTP/2, against a real TLS server on loopback that speaks both versions."""

import asyncio
import gzip

import h2.config
import h2.connection
import h2.events
import pytest
import trustme
from h2.errors import ErrorCodes

from tests.net.servers import OK, RawServer, failure, proxy_to, sending, tls_for

AUTHORITY = trustme.CA()


class Http2Server(RawServer):
    """`pages` maps a path to (status, headers, chunks) or to an error code. Over HTTP/1.1 every page is "heron"."""

    def __init__(self, pages):
        super().__init__(sending(OK), tls_for(AUTHORITY, "127.0.0.1", "docs.example.com"))
        self.tls.set_alpn_protocols(["h2", "http/1.1"])
        self.pages, self.writers = pages, []

    async def _converse(self, reader, writer):
        if writer.get_extra_info("ssl_object").selected_alpn_protocol() != "h2":
            return await super()._converse(reader, writer)
        self.writers.append(writer)
        state = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False, header_encoding="utf-8"))
        state.initiate_connection()
        while data := await reader.read(65536):
            for event in state.receive_data(data):
                if isinstance(event, h2.events.RequestReceived):
                    self._respond(state, event.stream_id, self.pages[dict(event.headers)[":path"]])
            writer.write(state.data_to_send())

    def _respond(self, state, stream, page):
        if isinstance(page, ErrorCodes):
            return state.reset_stream(stream, page)
        status, headers, chunks = page
        state.send_headers(stream, [(":status", str(status)), *headers.items()])
        for chunk in chunks:
            if chunk is None:  # The response stays open.
                return
            state.send_data(stream, chunk)
        state.end_stream(stream)


PAGES = {
    "/": (200, {"content-encoding": "gzip"}, [gzip.compress(b"second version")]),
    "/moved": (302, {"location": "/"}, []),
    "/inward": (302, {"location": "https://10.0.0.1/"}, []),
    "/large": (200, {}, [bytes(16_000)] * 20 + [None]),
    "/bomb": (200, {"content-encoding": "gzip"}, [gzip.compress(bytes(5 << 20))]),
    "/stalls": (200, {}, [b"start", None]),
    "/short": (200, {"content-length": "99"}, [b"start"]),
    "/old": ErrorCodes.HTTP_1_1_REQUIRED,
}


@pytest.fixture
async def server():
    async with Http2Server(PAGES) as running:
        yield running


@pytest.fixture
def trusting(downloader, tmp_path):
    AUTHORITY.cert_pem.write_to_path(tmp_path / "authority.pem")
    return lambda **changes: downloader(ca_bundle=tmp_path / "authority.pem", **changes)


async def test_it_is_spoken_and_its_connection_is_reused(server, trusting):
    download = await trusting().get(f"{server.origin}/moved")
    assert (download.body, download.address, server.connections) == (b"second version", "127.0.0.1", 1)


async def test_it_is_spoken_through_a_proxys_tunnel(server, trusting, monkeypatch):
    monkeypatch.setattr("socket.getaddrinfo", lambda *asked, **options: [])
    async with proxy_to(server.port) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.origin)
        assert (await trusting().get("https://docs.example.com/")).body == b"second version"


async def test_the_guard_and_the_limits_hold(server, trusting):
    limited = trusting(max_payload_size=0.25)
    for path, code in [("/large", "too_large"), ("/bomb", "too_large")]:
        assert (await failure(limited.get(server.origin + path))).code == code
    assert (await failure(trusting(blocked_domains="10.0.0.1").get(f"{server.origin}/inward"))).code == "domain_blocked"
    assert (await failure(trusting(allow_private=()).get(server.origin))).code == "private_address"


async def test_a_response_that_is_left_unread_ends_its_connection_and_no_other(server, trusting):
    limited = trusting(max_payload_size=0.25)
    stalled = asyncio.create_task(limited.get(f"{server.origin}/stalls"))
    await failure(limited.get(f"{server.origin}/large"))
    assert (await limited.get(server.origin)).body == b"second version"
    stalled.cancel()
    await asyncio.wait(server.tasks[:2], timeout=30)
    assert [task.done() for task in server.tasks] == [True, True, False]


@pytest.mark.parametrize("path", ["/old", "/short"])
async def test_a_path_that_fails_over_it_is_asked_for_over_the_first_version(server, trusting, path):
    download = await trusting().get(server.origin + path)
    assert (download.body, download.attempts) == (b"heron", 1)


async def test_a_connection_that_the_server_has_closed_is_not_reused(server, trusting):
    client = trusting()
    await client.get(server.origin)
    server.writers[0].transport.abort()
    await server.tasks[0]
    assert (await client.get(server.origin)).body == b"second version"
