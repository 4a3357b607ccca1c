"""Responses that are not what their status says, and errors that explain themselves."""

import asyncio
import gzip
import time

import pytest

from tests.net.servers import RawServer, failure
from tests.site import Response
from websum.net.failures import MAX_EXPLANATION, NeedsBrowserError

VERSION = '<script id="anubis_version" type="application/json">"v1"\n</script>'
CHALLENGE = VERSION + '<script id="anubis_challenge" type="application/json">{"rules": {}}\n</script>'
DENIAL = VERSION + '<script id="anubis_challenge" type="application/json">null\n</script>'
REJECTING = '<img src="/.within.website/x/cmd/anubis/static/img/reject.webp">'
APP = '<title>Tides</title><div id=root></div><noscript>Turn it on.</noscript><script src="/app.js"></script>'


def by_header(name, word, holding, otherwise):
    return lambda request: holding if word in request.headers[name] else otherwise


async def test_anubis_is_answered_once_with_a_plain_name(site, downloader):
    url = site.add("/", by_header("User-Agent", "Mozilla", Response(CHALLENGE), Response("here")))
    assert (await downloader().get(url)).body == b"here"
    error = await failure(downloader().get(site.add("/always", CHALLENGE, headers={"Refresh": "2; url=/pass"})))
    assert isinstance(error, NeedsBrowserError) and (error.code, site.hits("/always")) == ("bot_check", 2)
    assert "browser" in error.hint


@pytest.mark.parametrize("page", [DENIAL, VERSION + REJECTING])
async def test_a_denial_is_an_error_and_is_not_argued_with(site, downloader, page):
    error = await failure(downloader().get(site.add("/", page)))
    assert (error.code, site.hits("/"), isinstance(error, NeedsBrowserError)) == ("bot_check", 1, False)


async def test_writing_about_anubis_is_a_page(site, downloader):
    article = REJECTING + f"<pre>{CHALLENGE.replace('<', '&lt;')}</pre>"
    for url in (site.add("/article", article), site.add("/source", DENIAL, "text/plain")):
        assert (await downloader().get(url)).attempts == 1


@pytest.mark.parametrize(
    ("locations", "fragment"),
    [
        (["/b#s90", "/c"], "s90"),
        (["/b#one", "/c#two"], "two"),
        (["/b", "/c"], ""),
        (["/b", "/c#token=abc"], "token=***"),
    ],
)
async def test_a_redirect_carries_its_fragment(site, downloader, locations, fragment):
    for path, location in zip(("/a", "/b"), locations, strict=True):
        site.add(path, "", status=301, headers={"Location": location, "Cache-Control": f"max-age={len(path)}"})
    page = site.add("/c", "here")
    download = await downloader().get(f"{site.origin}/a")
    assert (download.url, download.fragment) == (page, fragment)
    assert [headers.get("cache-control") for headers in download.cache_headers] == ["max-age=2", "max-age=2", None]


async def test_a_404_for_markdown_is_asked_again_for_html(site, downloader):
    url = site.add("/", by_header("Accept", "markdown", Response(status=404), Response("here")))
    assert (await downloader().get(url)).body == b"here"
    await failure(downloader().get(f"{site.origin}/absent", headers={"Accept": "application/json"}))
    await failure(downloader().get(f"{site.origin}/llms.txt"))
    assert (site.hits("/absent"), site.hits("/llms.txt")) == (1, 1)


@pytest.mark.parametrize(
    ("page", "is_app"),
    [
        (APP, True),
        (APP + "<h1>Page not found</h1>", False),
        (APP + "<p>A menu</p>" * 40, False),
        ("<p>Gone</p>", False),
    ],
)
async def test_an_app_under_404_is_told_from_an_error_page(site, downloader, page, is_app):
    error = await failure(downloader().get(site.add("/", page, status=404)))
    assert (error.http_status, isinstance(error, NeedsBrowserError), "browser" in error.hint) == (404, is_app, is_app)


@pytest.mark.parametrize(
    ("body", "content_type", "is_shown"),
    [
        ('{"detail": "limit ≤ 100"}', "application/problem+json", True),
        ('{"detail": "limit"}', "text/html", True),
        ("<Error><Code>InvalidArgument</Code></Error>", "application/xml", True),
        ("limit must be a number", "text/plain", True),
        ("400 Bad Request\n", "text/plain", False),
        ("<h1>Oops</h1>", "text/html", False),
        ("<!DOCTYPE html><h1>Oops</h1>", "text/plain", False),
        ("GIF89a", "image/gif", False),
    ],
)
async def test_an_api_says_why(site, downloader, body, content_type, is_shown):
    url = site.add("/", gzip.compress(body.encode()), content_type, status=400, headers={"Content-Encoding": "gzip"})
    error = await failure(downloader().get(url))
    assert (error.url, error.body) == ((url, body) if is_shown else ("", ""))
    assert body not in str(error)


async def test_a_spent_allowance_says_when_it_is_renewed(site, downloader):
    headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 690}
    error = await failure(downloader().get(site.add("/", {"message": "limit"}, status=403, headers=headers)))
    assert 600 < error.retry_after <= 690 and "Try again in 6" in error.hint and "browser" not in error.hint


async def test_an_explanation_repeats_no_secret(site, downloader):
    def echo(request):
        return Response(
            {"query": request.query, "sent": [request.headers[n] for n in ("Authorization", "X-Key")]}, status=422
        )

    url = site.add("/", echo).replace("://", "://user_a:hunter2@") + "?api_key=open%20sesame&limit=many"
    error = await failure(downloader(host_headers={"127.0.0.1": {"X-Key": "operators-key"}}).get(url))
    assert error.body == '{"query": {"api_key": "***", "limit": "many"}, "sent": ["Basic ***", "***"]}'
    assert error.url == f"{site.origin}/?api_key=***&limit=many"


@pytest.mark.parametrize("rest", ["endless", "stalls", "breaks off"])
async def test_a_body_that_misbehaves_does_not_hide_the_status(downloader, monkeypatch, rest):
    monkeypatch.setattr("websum.net.requester._ERROR_SECONDS", 0.2)

    async def answer(head, reader, writer):
        writer.write(b"HTTP/1.1 422 No\r\nContent-Length: 999999999\r\n\r\nno such field")
        while rest != "breaks off":
            writer.write(b" again" * 9999 if rest == "endless" else b"")
            await writer.drain()
            await asyncio.sleep(0.01)

    async with RawServer(answer) as server:
        error = await failure(downloader().get(server.origin))
    assert (
        error.http_status == 422 and error.body.startswith("no such field") and len(error.body) <= MAX_EXPLANATION + 1
    )
