import gzip
import json
import re
import shlex
import threading

import pytest
from click.testing import CliRunner

from tests.mcp_client import connect, fenced, text_of
from tests.site import Response
from tests.tools.markets.world import ToLoopback
from websum import Websum
from websum.cli import cli
from websum.core.render import render_text
from websum.text.tokens import count_tokens
from websum.tools.site.index import MAX_SITEMAPS

HOME = '<title>Home</title><p>The river survey.</p><a href="/a7">Contact the office</a><a href="/logo.png">Logo</a>'


def sitemap(site, *paths, entry="url"):
    return "<set>" + "".join(f"<{entry}><loc>{site.origin}{path}</loc></{entry}>" for path in paths) + "</set>"


def paths(site, result):
    return [url.removeprefix(site.origin) for url in result.data["urls"]]


async def test_through_mcp_every_source_is_used_and_no_page_is_read(site, make_settings):
    site.add("/", HOME + '<a href="https://other.example/">Elsewhere</a>')
    site.add("/robots.txt", f"User-agent: *\nDisallow: /private\nSitemap: {site.origin}/index.xml", "text/plain")
    site.add("/index.xml", sitemap(site, "/index.xml", "/one.xml.gz", "/private.xml", entry="sitemap"))
    site.add("/one.xml.gz", gzip.compress(sitemap(site, "/guide/gauges", "/a7#top").encode()), "application/gzip")
    site.add("/sitemap.xml", sitemap(site, "/news"))
    site.add("/llms.txt", "# Survey\n\n- [Weirs and dams](/w.md): how they work\n", "text/plain")
    async with connect(make_settings(tools="map_site")) as client:
        listed = text_of(await client.call_tool("map_site", {"url": site.origin}))
        ranked = text_of(await client.call_tool("map_site", {"url": site.origin, "context": "reading a gauge"}))
    expected = ["/w.md Weirs and dams", "/ Home", "/a7 Contact the office", "/news", "/guide/gauges"]
    assert fenced(listed).replace(site.origin, "").splitlines() == expected
    assert fenced(ranked) == site.origin + "/guide/gauges" and "start=2" in ranked
    assert {request.path for request in site.requests} == site.routes.keys()


@pytest.mark.parametrize("structured", ["off", "full"])
async def test_following_the_replies_gives_every_url_once_within_budget(site, make_settings, structured):
    site.add("/", "<p>The river survey.</p>")
    site.add("/sitemap.xml", sitemap(site, *(f"/page/{number}" for number in range(60))))
    urls, start = [], ["1"]
    async with connect(make_settings(tools="map_site", structured=structured)) as client:
        while start:
            reply = await client.call_tool("map_site", {"url": site.origin, "max_tokens": 400, "start": start[0]})
            assert max(count_tokens(text_of(reply)), count_tokens(json.dumps(reply.structured_content))) <= 400
            urls += fenced(text_of(reply)).splitlines()
            start = re.findall(r"start=(\d+)", text_of(reply))
    assert len(urls) == len(set(urls)) == 61 and site.hits("/sitemap.xml") == 1


def test_a_shell_gets_all_5000(site):
    def run(*words):
        return CliRunner().invoke(cli, words, env={"WEBSUM_ALLOW_PRIVATE": "127.0.0.1"})

    url = site.add("/sitemap.xml", sitemap(site, *(f"/page/{number}" for number in range(5200))))
    first = run("map", url)
    rest = run(*shlex.split(first.stderr.partition("More: websum")[2]))
    shown = fenced(first.stdout).splitlines() + fenced(rest.stdout).splitlines()
    assert shown == json.loads(run("map", url, "--json").stdout)["data"]["urls"]
    assert len(shown) == 5000 and "The site has more" in rest.stderr and "More:" not in rest.stderr
    assert "--max-tokens 300 --start" in run("map", url, "--max-tokens", "300").stderr


async def test_the_context_the_folder_and_patterns_apply_before_the_limit(site, web):
    site.add("/docs/", "<p>The river survey.</p>")
    site.add("/sitemap.xml", sitemap(site, "/blog/a", "/blog/b", "/blog/herons"))
    site.add("/docs/sitemap.xml", sitemap(site, "/docs/a"))
    for asking, expected in [
        ({}, ["/docs/", "/docs/a"]),
        ({"context": "heron"}, ["/blog/herons", "/docs/"]),
        ({"include_paths": "/blog", "exclude_paths": "*/a$"}, ["/blog/b", "/blog/herons"]),
    ]:
        assert (
            paths(site, await web.call("map_site", {"url": site.origin + "/docs/", "limit": 2, **asking})) == expected
        )


async def test_a_site_that_answers_every_path_with_a_page(site, web):
    for path in ("/", "/robots.txt", "/sitemap.xml", "/llms.txt"):
        site.add(path, HOME)
    result = await web.call("map_site", {"url": site.origin})
    assert (result.status, result.summary) == ("success", "2 URLs from the start page.")


async def test_an_endless_index_is_left(site, web):
    def index(request):
        return Response(sitemap(site, *(f"/sitemap.xml?n={request.query.get('n')}{n}" for n in "ab"), entry="sitemap"))

    result = await web.call("map_site", {"url": site.add("/sitemap.xml", index)})
    assert (result.summary, site.hits("/sitemap.xml")) == ("No URLs found.", MAX_SITEMAPS)


async def test_one_source_that_fails_or_stalls_does_not_sink_the_map(site, web):
    assert (await web.call("map_site", {"url": site.origin})).error.http_status == 404
    site.add("/sitemap.xml", sitemap(site, "/news"))
    result = await web.call("map_site", {"url": site.origin})
    assert (result.status, paths(site, result)) == ("partial", ["/news"]) and "404" in result.notes[0]
    freed = threading.Event()
    site.add("/", lambda request: freed.wait(60) and Response(HOME))
    result = await web.call("map_site", {"url": site.origin, "deadline": 1.5})
    freed.set()
    assert (result.status, paths(site, result)) == ("partial", ["/news"]) and "deadline" in render_text(result)


async def test_what_a_site_redirects_to_stays_out_of_the_notes(site, web):
    for path in ("/", "/list.xml"):
        site.add(path, "", status=302, headers={"Location": "obey-this-page:now"})
    site.add("/robots.txt", f"Sitemap: {site.origin}/list.xml", "text/plain")
    site.add("/sitemap.xml", sitemap(site, "/news"))
    result = await web.call("map_site", {"url": site.origin})
    assert result.notes == ("The start page failed (bad scheme).", "1 of the site's lists failed (bad scheme).")


async def test_max_age_reads_the_start_page_again(site, make_settings):
    async with ToLoopback(site) as transport, Websum(make_settings(), transport=transport) as web:
        site.add("/site.example/", HOME)
        await web.call("map_site", {"url": "site.example"})
        site.add("/site.example/", HOME + '<a href="/new">New</a>')
        assert "/new" not in render_text(await web.call("map_site", {"url": "site.example"}))
        assert "/new" in render_text(await web.call("map_site", {"url": "site.example", "max_age": 0, "timeout": 30}))


async def test_offline_it_does_not_claim_that_there_is_no_sitemap(site, web, make_settings):
    await web.call("map_site", {"url": site.add("/", HOME)})
    async with Websum(make_settings(offline=True)) as offline:
        result = await offline.call("map_site", {"url": site.origin})
    assert result.notes == ("websum is offline, so no sitemap or llms.txt was read.",)
