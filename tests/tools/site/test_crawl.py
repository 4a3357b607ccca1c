import asyncio
import itertools
import json
import threading
import time
from urllib.parse import urlsplit

import httpx
import pytest
from click.testing import CliRunner

from tests.mcp_client import connect, fenced, text_of
from tests.site import Response, Site
from websum import Websum
from websum.cli import cli
from websum.core.render import render_text
from websum.text.tokens import count_tokens

PROSE = "The river survey is repeated every spring, and each station records depth, flow and temperature."
ANSWER = "Calibrate the gauge by lowering the brass weight until it touches the water."


def page(title, *links, text=PROSE):
    """A link is a path, or a path and its label."""
    pairs = (link if isinstance(link, tuple) else (link, "more") for link in links)
    menu = " ".join(f'<a href="{path}">{label}</a>' for path, label in pairs)
    return f"<title>{title}</title><nav>{menu}</nav><main><h1>{title}</h1><p>{text}</p></main>"


def build(site, pages):
    for path, links in pages.items():
        site.add(path, page(f"Page {path}", *links))
    return site.origin


def fan(site, count):
    paths = [f"/p{number}" for number in range(count)]
    return build(site, {"/": paths, **dict.fromkeys(paths, ())})


def paths(result):
    return [urlsplit(entry["url"]).path for entry in result.data["pages"]]


def asked(site):
    return [
        request.path for request in site.requests if request.path not in ("/robots.txt", "/llms.txt", "/sitemap.xml")
    ]


async def test_through_mcp_it_finds_the_answer_reports_progress_and_keeps_the_limits(site, make_settings):
    fan(site, 70)
    site.add("/", page("Home", *(f"/p{number}" for number in range(70)), ("/manual/9", "Calibrating gauges")))
    site.add("/manual/9", page("Care", text=ANSWER))
    lines = []

    async def progress(done, total, message):
        lines.append(message)

    async with connect(make_settings(tools="crawl", structured="full")) as client:
        asking = {"url": site.origin, "context": "how to calibrate the gauge", "max_pages": "3", "max_tokens": 500}
        found = await client.call_tool("crawl", asking)
        assert ANSWER in fenced(text_of(found)) and len(asked(site)) == 3
        many = {"url": site.origin, "max_pages": 500, "max_depth": 9, "max_tokens": 400}
        listed = await client.call_tool("crawl", many, progress_callback=progress)
    assert "Read 50 pages" in text_of(listed) and "max_depth is at most 3 and max_pages is at most 50" in text_of(
        listed
    )
    assert count_tokens(json.dumps(listed.structured_content)) <= 400
    assert any(line.startswith("read ") and "/50 pages" in line for line in lines)


async def test_each_page_of_the_site_is_read_once_and_saved(site, web):
    with Site() as other:
        site.add("/away", "", status=302, headers={"Location": other.add("/landing", page("Other", "/deeper"))})
        links = ["/a#part", "/a?utm_source=x", "/index.html", "/logo.png", other.origin + "/linked", "/away", "/gone"]
        result = await web.call("crawl", {"url": build(site, {"/": links, "/a": ["/", "b"], "/b": []})})
    assert paths(result) == ["/", "/a", "/b"]
    # A 404 is asked for again, without the offer of Markdown.
    assert sorted(asked(site)) == ["/", "/a", "/away", "/b", "/gone", "/gone"] and asked(other) == ["/landing"]
    assert (result.status, result.notes, result.next) == ("partial", ("1 page failed (HTTP 404).",), None)
    assert PROSE in render_text(await web.call("fetch_url", {"url": result.data["pages"][2]["ref"]}))


async def test_depth_and_path_patterns(site, web):
    build(site, {"/": ["/docs/1", "/docs/old/1", "/blog"], "/docs/1": ["/docs/2"], "/docs/2": ["/docs/3"]})
    asking = {"url": site.origin, "max_depth": 2, "include_paths": "/docs/*", "exclude_paths": ["old"]}
    result = await web.call("crawl", asking)
    assert asked(site) == ["/", "/docs/1", "/docs/2"]
    assert (result.status, result.notes) == ("success", ("Beyond max_depth: 1 more page.",))


async def test_a_slow_short_way_to_a_page_still_sets_its_depth(site, web):
    build(site, {"/": ["/slow", "/a"], "/a": ["/b"], "/b": ["/c"], "/c": ["/d"], "/d": []})
    others_read = threading.Event()
    site.add("/slow", lambda request: others_read.wait(30) and Response(page("Slow", "/c")))
    result = await web.call(
        "crawl", {"url": site.origin}, progress=lambda _, done=0, total=0: done == 4 and others_read.set()
    )
    assert paths(result) == ["/", "/a", "/b", "/c", "/slow", "/d"] and site.hits("/c") == 1


async def test_the_start_may_redirect_to_the_site_and_its_folder_comes_first(site, web):
    build(site, {"/docs/": ["/blog", "/docs/a"], "/docs/a": []})
    with Site() as old:
        url = old.add("/", "", status=301, headers={"Location": site.origin + "/docs/"})
        assert paths(await web.call("crawl", {"url": url, "max_pages": 2})) == ["/docs/", "/docs/a"]


async def test_robots_txt_binds_all_but_the_start_and_sets_the_pace(site, web):
    site.add("/robots.txt", "User-agent: *\nDisallow: /private\nCrawl-delay: 0.3", "text/plain")
    times = []
    for path in ("/private/start", "/a", "/b"):
        site.add(path, lambda request: times.append(time.monotonic()) or Response(page("", "/a", "/private/x", "/b")))
    result = await web.call("crawl", {"url": site.origin + "/private/start"})
    assert asked(site) == ["/private/start", "/a", "/b"] and "1 link that robots.txt forbids" in result.notes[0]
    assert min(later - earlier for earlier, later in itertools.pairwise(times)) >= 0.3


async def test_a_delay_beyond_the_deadline_is_not_sat_out(site, web):
    site.add("/robots.txt", "User-agent: *\nCrawl-delay: 3600", "text/plain")
    result = await web.call("crawl", {"url": fan(site, 2), "deadline": 1000})
    assert (result.status, paths(result), result.data["waiting"]) == ("partial", ["/"], 2)
    assert "3600 s between pages" in result.notes[0]


@pytest.mark.parametrize(
    "endless",
    [lambda n: f"/events/{2020 + n // 12}/{n % 12 + 1}", lambda n: f"/list?sort={n}", lambda n: "/up" * (n + 1)],
    ids=["calendar", "query", "spiral"],
)
async def test_traps_are_left(make_settings, endless):
    numbers = {endless(number): number for number in range(200)}

    def answer(request):
        path = request.url.raw_path.decode()
        following = [endless(numbers[path] + step) for step in (1, 2, 3)] if path in numbers else [endless(0), "/about"]
        return httpx.Response(200, html=page(f"Nothing on day {numbers.get(path)}", *following))

    async with Websum(make_settings(), transport=httpx.MockTransport(answer)) as web:
        asking = {"url": "site.example", "max_depth": 50, "max_pages": 16}
        result = await web.call("crawl", asking)
        assert result.data["state"] == "complete" and "/about" in paths(result) and "traps" in result.notes[0]
        assert (await web.call("crawl", asking | {"follow_traps": True})).data["read"] == 16


async def test_query_pages_that_differ_are_no_trap(site, web):
    def article(request):
        return Response(page("Wiki", text=" ".join(request.query["title"] + end for end in ("one", "two", "six"))))

    site.add("/wiki", article)
    result = await web.call("crawl", {"url": build(site, {"/": [f"/wiki?title={name}" for name in "abcdefghijkl"]})})
    assert (result.data["read"], result.notes) == (13, ())


async def test_the_deadline_gives_what_is_ready_and_another_process_resumes(site, make_settings):
    build(site, {"/": ["/stuck", "/quick"], "/behind": []})
    site.add("/quick", page("Care", text=ANSWER))
    freed = threading.Event()
    site.add("/stuck", lambda request: freed.wait(60) and Response(page("Stuck", "/behind")))
    asking = {"url": site.origin, "context": "calibrate the gauge", "deadline": 3, "max_pages": 9}
    async with Websum(make_settings(request_timeout=60)) as web:
        await web.call("crawl", {"url": site.origin, "exclude_paths": "stuck"})  # Starts the workers.
        cut = await web.call("crawl", asking)
    assert cut.status == "partial" and "deadline" in cut.notes[0] and ANSWER in render_text(cut)
    freed.set()
    site.requests.clear()
    async with Websum(make_settings()) as web:
        resumed = await web.call(cut.next.tool, cut.next.arguments | {"deadline": 60})
    assert (resumed.status, asked(site)) == ("success", ["/stuck", "/behind"]) and ANSWER in render_text(resumed)


async def test_a_cancelled_crawl_resumes_unless_told_to_restart(site, web):
    asking = {"url": fan(site, 15)}
    running = asyncio.create_task(
        web.call(
            "crawl",
            asking,
            progress=lambda _, done=0, total=0: done >= 5 and not running.cancelling() and running.cancel(),
        )
    )
    with pytest.raises(asyncio.CancelledError):
        await running
    resumed = await web.call("crawl", asking)
    assert len(set(paths(resumed))) == resumed.data["read"] == 16 and "before resuming" in resumed.summary
    assert site.hits("/") == 1
    await web.call("crawl", asking | {"max_pages": 2})
    assert "resuming" not in (await web.call("crawl", asking | {"restart": True})).summary


async def test_a_failing_site_is_left_alone_and_its_pages_are_tried_again_later(site, web):
    fan(site, 15)
    for number in range(15):
        site.add(f"/p{number}", "", status=429, headers={"Retry-After": "600"})
    stopped = await web.call("crawl", {"url": site.origin})
    assert stopped.status == "partial" and "keeps failing" in stopped.notes[0] and len(asked(site)) <= 10
    resumed = await web.call("crawl", {"url": fan(site, 15)})
    assert (resumed.status, resumed.data["read"]) == ("success", 16)


async def test_a_start_that_fails_is_an_error_and_no_match_is_not(site, web):
    assert (await web.call("crawl", {"url": site.origin})).error.http_status == 404
    result = await web.call("crawl", {"url": fan(site, 1), "context": "zeppelin"})
    assert (
        result.status == "success"
        and result.notes[0].startswith("Not found on this site")
        and "/p0" in render_text(result)
    )


async def test_every_budget_is_kept(site, web):
    fan(site, 8)
    for limit, context in itertools.product((100, 170, 400), ("", "station depth")):
        result = await web.call("crawl", {"url": site.origin, "context": context, "max_tokens": limit, "max_pages": 9})
        assert count_tokens(text := render_text(result)) <= limit and "Read 9 pages" in text


async def test_a_login_opens_every_page_and_reaches_neither_reply_nor_disk(site, web, tmp_path):
    url = fan(site, 3).replace("://", "://user_a:hunter-22@")
    result = await web.call("crawl", {"url": url, "max_pages": 3})
    assert all(request.headers["Authorization"] for request in site.requests if request.path != "/robots.txt")
    assert result.data["read"] == 3 and "hunter" not in render_text(result) + json.dumps(result.data)
    assert not any(b"/p2" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_crawls_lists_the_command_that_continues(site):
    def run(*words):
        result = CliRunner().invoke(cli, words, env={"WEBSUM_ALLOW_PRIVATE": "127.0.0.1", "WEBSUM_BROWSER": "never"})
        assert result.exit_code == 0, result.output
        return result

    assert "No crawls yet" in run("crawls").stderr
    run("crawl", fan(site, 3), "--max-pages", "2")
    listed = run("crawls").stdout.splitlines()
    assert f"2 read, 0 failed, 2 waiting  {site.origin}/" in listed[0]
    run(*listed[1].split()[1:])
    [row] = json.loads(run("crawls", "--json").stdout)["data"]["crawls"]
    assert (row["state"], row["read"], row["command"], len(asked(site))) == ("complete", 4, None, 4)


async def test_each_further_call_lists_pages_that_the_last_did_not(site, web):
    first = await web.call("crawl", {"url": fan(site, 20), "max_pages": 8, "max_tokens": 170})
    second = await web.call(first.next.tool, first.next.arguments)
    before, after = (set(result.sources[0].lines) for result in (first, second))
    assert 0 < len(before) < 8 and after and not before & after


async def test_the_next_call_gives_way_to_the_answer(site, web):
    site.add("/", page("Care", "/a", text=ANSWER))
    context = "how do I calibrate the gauge at the station with a brass weight before the yearly spring survey starts"
    result = await web.call("crawl", {"url": site.origin, "context": context, "max_pages": 1, "max_tokens": 110})
    assert ANSWER in render_text(result) and count_tokens(render_text(result)) <= 110


async def test_an_offline_crawl_passes_over_unsaved_pages_and_costs_the_online_one_none(site, web, make_settings):
    asking = {"url": fan(site, 6), "max_pages": 20}
    await web.call("crawl", asking | {"max_pages": 2})
    async with Websum(make_settings(offline=True)) as offline:
        result = await offline.call("crawl", asking | {"max_pages": 4})
    assert result.data["read"] == 2 and "Skipped 5 links to pages that are not saved." in result.notes
    resumed = await web.call("crawl", asking)
    assert (resumed.status, resumed.data["read"]) == ("success", 7) and "before resuming" in resumed.summary


async def test_resuming_without_progress_asks_for_more_time(site, web):
    freed = threading.Event()
    build(site, {"/": ["/stuck"]})
    site.add("/stuck", lambda request: freed.wait(60) and Response(page("Stuck")))
    await web.call("crawl", {"url": site.origin, "depth": 0})  # Starts the workers.
    first = await web.call("crawl", {"url": site.origin, "timeout": 1.5})
    second = await web.call("crawl", first.next.arguments)
    freed.set()
    assert (first.next.arguments["deadline"], second.next.arguments["deadline"]) == (1.5, 3)
