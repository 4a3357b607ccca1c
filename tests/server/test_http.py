"""The shared server, as a real process on loopback."""

import asyncio
import contextlib
import signal
import sys
import threading

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from starlette.applications import Starlette
from starlette.routing import Mount

from tests.cli.running import websum
from tests.http_server import serving_http
from tests.mcp_client import text_of
from tests.site import Response
from websum.server.http import create_http_app

TOKEN, WEB_UI = "open-sesame", "http://127.0.0.1:8080"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}},
}


@pytest.fixture(scope="module")
def url():
    flags = "--token", TOKEN, "--allowed-origins", "127.0.0.1:8080/", "--allowed-hosts", "Websum.Example:3333"
    with serving_http(*flags, "--max-concurrent-calls", "1", WEBSUM_STORE="off") as (_, address):
        yield address


def hello(url, **headers):
    return httpx.post(url, json=HELLO, headers={"Accept": "application/json, text/event-stream", **headers})


@contextlib.asynccontextmanager
async def client_with_token(url, **options):
    async with (
        httpx2.AsyncClient(headers=BEARER, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_client_with_the_token_fetches(url, site, mode):
    async with client_with_token(url, mode=mode) as client:
        assert "heron" in text_of(await client.call_tool("fetch_url", {"url": site.add("/", "<p>A heron.</p>")}))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": f"Basic {TOKEN}"}, 401),
        ({"Authorization": f"bearer {TOKEN}"}, 200),
        ({**BEARER, "Host": "rebound.example"}, 421),
        ({**BEARER, "Host": "localhost.rebound.example"}, 421),
        ({**BEARER, "Host": "websum.example"}, 200),
        ({**BEARER, "Origin": "http://other.example"}, 403),
        ({**BEARER, "Origin": "http://127.0.0.1:9999"}, 403),
        ({**BEARER, "Origin": "null"}, 403),
        ({**BEARER, "Origin": WEB_UI}, 200),
    ],
)
def test_token_host_and_origin(url, headers, status):
    assert hello(url, **headers).status_code == status


def test_cors_is_open_to_listed_origins_alone(url):
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "mcp-protocol-version"}
    allowed = httpx.options(url, headers={"Origin": WEB_UI, **asked}).headers
    assert allowed["access-control-allow-origin"] == WEB_UI
    assert "mcp-protocol-version" in allowed["access-control-allow-headers"]
    assert "mcp-session-id" in hello(url, Origin=WEB_UI, **BEARER).headers["access-control-expose-headers"]
    assert (
        "access-control-allow-origin" not in httpx.options(url, headers={"Origin": "http://a.example", **asked}).headers
    )


def test_health_needs_no_token_but_the_right_host(url):
    health = url.replace("/mcp", "/health")
    assert httpx.get(health).json()["status"] == "ok"
    refusal = httpx.get(health, headers={"Host": "rebound.example"})
    assert refusal.status_code == 421 and refusal.json().keys() == {"jsonrpc", "error"}


def test_a_large_request_is_refused(url):
    assert httpx.post(url, json={"padding": "x" * (1 << 20)}, headers=BEARER).status_code == 413


async def test_a_remote_server_answers_to_its_addresses_but_not_to_any_name(make_settings):
    app = create_http_app(make_settings(host="0.0.0.0", allow_remote=True, token=TOKEN))
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:  # In process: nothing is dialled.
        assert (await client.get("http://192.0.2.7:3333/health")).status_code == 200
        assert (await client.get("http://rebound.example:3333/health")).status_code == 421


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--host 0.0.0.0", "--allow-remote"),
        ("--host 0.0.0.0 --allow-remote", "bearer token"),
        ("--host 0.0.0.0 --token secret", "--allow-remote"),
        ("--allowed-origins *", "no wildcard"),
        ("--port {taken}", "Choose another"),
    ],
)
def test_a_bad_start_is_refused_in_one_line(site, flags, words, monkeypatch):
    monkeypatch.setattr("websum.cli.serve.tune_for_threads", lambda: None)
    monkeypatch.setattr("websum.server.http.DrainingServer", lambda *arguments: pytest.fail("It started."))
    done = websum("serve", "--http", *flags.format(taken=site.server_port).split())
    assert done.returncode == 2 and words in done.stderr and done.stderr.count("\n") == 1


@pytest.fixture
def held(site):
    """A page that answers only when released."""
    asked, release = threading.Event(), threading.Event()

    def respond(request):
        asked.set()
        release.wait(60)
        return Response("<p>A heron.</p>")

    yield {"url": site.add("/held", respond)}, asked, release
    release.set()


async def test_calls_beyond_the_bound_are_refused_at_once(url, held):
    arguments, asked, release = held
    async with client_with_token(url) as client:
        first = asyncio.create_task(client.call_tool("fetch_url", arguments))
        await asyncio.to_thread(asked.wait, 60)
        refused = await client.call_tool("fetch_url", arguments)
        release.set()
        assert refused.is_error and "busy" in text_of(refused)
        assert "heron" in text_of(await first)
        assert not (await client.call_tool("fetch_url", arguments)).is_error


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
@pytest.mark.parametrize(("mode", "stop"), [("auto", signal.SIGTERM), ("legacy", signal.SIGINT)])
async def test_shutdown_finishes_the_calls_under_way(held, mode, stop):
    arguments, asked, release = held
    with serving_http() as (process, url):
        async with Client(url, mode=mode, keep_open_on_network_error=True, validate_tool_results=False) as client:
            call = asyncio.create_task(client.call_tool("fetch_url", arguments))
            await asyncio.to_thread(asked.wait, 60)
            process.send_signal(stop)
            await asyncio.sleep(1)  # uvicorn looks for a signal ten times in that time.
            release.set()
            assert "heron" in text_of(await call)
            assert await asyncio.to_thread(process.wait, 60) == 0
        assert process.log.read_text().splitlines()[1:] == []


def test_a_client_at_the_wrong_path_is_told_the_right_one(url):
    refused = httpx.get(url.replace("/mcp", "/sse"))
    assert refused.status_code == 404 and "/mcp" in refused.json()["error"]["message"]


async def test_the_operator_is_told_once_of_a_refused_origin(make_settings, caplog):
    headers = {"Origin": "http://localhost:8080", "Access-Control-Request-Method": "POST"}
    async with httpx.AsyncClient(transport=httpx.ASGITransport(create_http_app(make_settings()))) as client:
        for _ in range(2):
            assert (await client.options("http://127.0.0.1/mcp", headers=headers)).status_code == 400
    assert caplog.text.count("http://localhost:8080") == 1 and "--allowed-origins" in caplog.text


async def test_the_application_can_be_mounted_under_a_prefix(make_settings):
    outer = Starlette(routes=[Mount("/websum", create_http_app(make_settings()))])
    async with httpx.AsyncClient(transport=httpx.ASGITransport(outer)) as client:
        assert (await client.get("http://127.0.0.1/websum/health")).status_code == 200
