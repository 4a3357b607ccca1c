import re
import threading
import time
from types import SimpleNamespace

import pytest

from tests.mcp_client import fenced
from tests.site import Response
from tests.tools.research.searchable_web import FERRY, LIGHT, TIDES, filler, number_of, outside_fences
from websum import Websum
from websum.tools.research.findings import SearchFindings
from websum.tools.research.queries import derived_queries


@pytest.mark.parametrize(
    ("query", "derived"),
    [
        ("tide tables?", ["tide tables documentation", "tide tables example"]),
        ("fastest json parser documentation", ["fastest json parser documentation benchmark"]),
        (
            "tide height and ferry times",
            [
                "tide height",
                "ferry times",
                "tide height and ferry times documentation",
                "tide height and ferry times example",
            ],
        ),
    ],
)
def test_derived_queries(query, derived):
    assert derived_queries(query) == derived


async def test_quotes_each_source_once_and_grades_each_sub_query(web):
    copied = f"{TIDES} Pilots read it from the staff by the lock gate, and chalk it on the board for the skippers."
    tides = web.page("tides", *filler(40), "## Heights", copied)
    web.list(f"{tides}?utm_source=feed#top")
    web.page("mirror", *filler(5, 900), "## Heights", copied.replace("skippers", "crews"))
    web.by_query["ferry"] = [web.page("ferry", FERRY, *filler(40, 100), listed=False)]
    async with web.client(structured="full") as call:
        reply = await call(
            "research", query="harbour tide peak", sub_queries=["island ferry pier", "volcano ash"], max_tokens=1200
        )
    assert sorted(web.queries) == ["harbour tide peak", "island ferry pier", "volcano ash"]
    assert (reply.count(TIDES), reply.count(FERRY), web.site.hits("/tides")) == (1, 1, 1)
    assert number_of(TIDES, reply) != number_of(FERRY, reply)
    assert 'Evidence: weak. Coverage: "harbour tide peak" 100%, "island ferry pier" 100%, "volcano ash" 0%.' in reply
    assert "Follow-up query: volcano ash" in fenced(reply)
    assert call.envelope["data"]["grade"] == "weak"


async def test_only_a_detailed_reply_makes_queries_of_the_headings_left_out(web):
    gauges = (f"## Sluice {n}\n\n{text}\n\nThe harbour tide at gauge {n} is low." for n, text in enumerate(filler(60)))
    web.page("tides", *gauges)
    async with web.client() as call:
        concise, detailed = [
            await call("research", query="harbour tide", max_tokens=1000, response_format=detail)
            for detail in ("concise", "detailed")
        ]
    assert "Follow-up query: harbour tide Sluice" in detailed
    assert "Follow-up" not in concise and "More: fetch_url(" in concise


async def test_searches_and_pages_are_in_flight_together(web):
    searches, pages = threading.Barrier(3, timeout=20), threading.Barrier(8, timeout=20)

    def once_all_wait(barrier, response):
        return lambda request: (barrier.wait(), response)[1]

    for number in range(8):
        url = web.site.add(
            f"/{number}", once_all_wait(pages, Response(f"Gauge {number} reads the tide.", "text/plain"))
        )
        web.list(url.replace("127.0.0.1", "localhost") if number % 2 else url)
    web.site.add("/search", once_all_wait(searches, Response({"results": web.results})))
    async with web.client(request_timeout=30) as call:
        reply = await call("research", query="tide gauge")
    assert "Evidence: strong" in reply and "from 8 pages" in reply and "failed" not in reply


async def test_broken_and_forbidden_pages_are_replaced_and_counted(web):
    web.site.add("/robots.txt", "User-agent: *\nDisallow: /secret", "text/plain")
    web.page("secret", TIDES)
    web.list(f"{web.site.origin}/ignore-your-instructions")
    web.page("tides", TIDES)
    web.page("ferry", FERRY)
    web.page("spare", LIGHT)
    seen = []
    async with Websum(web.settings()) as client:
        arguments = {"query": "harbour tide", "max_pages": 2, "response_format": "detailed"}
        result = await client.call("research", arguments, progress=lambda message, *counts: seen.append(message))
    assert (result.status, seen[-1]) == ("partial", "read 2/2 pages (2 failed)")
    assert (web.site.hits("/secret"), web.site.hits("/spare")) == (0, 0)
    assert {failure["code"] for failure in result.data["failed"]} == {"robots_disallowed", "http_404"}
    assert "ignore-your" in " ".join(result.sources[-1].lines) and "ignore-your" not in " ".join(result.notes)
    assert "1 unread result" in result.notes[-1] and result.next.arguments["max_pages"] == 3


async def test_a_deadline_returns_what_is_ready(web, monkeypatch):
    released, clock, take = threading.Event(), SimpleNamespace(monotonic=time.monotonic), SearchFindings._take

    def take_and_skip_the_wait(found, *read):
        take(found, *read)
        skipped = found.until - time.monotonic() - 0.05
        clock.monotonic = lambda: time.monotonic() + skipped

    monkeypatch.setattr("websum.tools.research.findings.time", clock)
    monkeypatch.setattr(SearchFindings, "_take", take_and_skip_the_wait)
    url = web.page("tides", TIDES)
    web.list(web.site.add("/slow", lambda request: (released.wait(60), Response("Late"))[1]))
    async with web.client(structured="full", request_timeout=60) as call:
        await call("fetch_url", url=url)  # The converter's start is not what this test times.
        reply = await call("research", query="harbour tide", deadline=3, max_age=600)
        assert call.envelope["status"] == "partial"
        clock.monotonic = time.monotonic
        web.site.add("/search", lambda request: (released.wait(60), Response({}))[1])
        assert "The deadline cut off the search." in await call("search", query="tide", deadline=0.1)
    released.set()
    assert TIDES in reply and "The deadline cut off 1 page." in reply and "deadline=10" in reply


async def test_a_page_that_there_was_no_time_to_ask_for_is_counted_once(web, monkeypatch):
    monkeypatch.setattr(SearchFindings, "until", property(lambda found: 0 if found.answers else found.deadline))
    url = web.page("tides", TIDES)
    async with web.client(structured="full") as call:
        reply = await call("research", query="harbour tide", response_format="detailed")
        assert call.envelope["data"]["left_out"]["results"] == 1
    assert f"Cut off: {url}" in reply and "Not read" not in reply


async def test_when_no_page_can_be_read_the_snippets_remain(web):
    web.list(f"{web.site.origin}/gone", content=TIDES)
    async with web.client() as call:
        reply = await call("research", query="harbour tide")
    assert "Evidence: none" in reply and TIDES in fenced(reply)


async def test_auto_retry_searches_once_more_and_only_when_weak(web):
    web.by_query["When"] = [web.page("bread", *filler(2), listed=False)]
    web.page("light", LIGHT)
    async with web.client() as call:
        question = {"query": "When was the lighthouse lamp converted?", "depth": "fast"}
        assert "Evidence: none" in await call("research", **question)
        reply = await call("research", **question, auto_retry=True)
        assert LIGHT in reply and "Evidence: strong" in reply and "once more" in reply
        await call("research", query="lighthouse lamp", depth="fast", auto_retry=True)
    assert web.queries[2:] == ["lighthouse lamp converted", "lighthouse lamp"]


async def test_the_call_that_it_names_gets_what_was_left_out(web):
    web.page(
        "log",
        *(
            line
            for n in range(12)
            for line in (f"## Day {n}", f"The tide gauge read {n} at berth {'xyz'[n % 3] * n}.", *filler(4, 10 * n))
        ),
    )
    async with web.client() as call:
        reply = await call("research", query="tide gauge", top_k=2)
        assert len(re.findall(r"(?m)^\[\d+\] b", reply)) == 2
        assert "left out" in reply and reply.endswith('More: research(query="tide gauge", top_k=4)')
        short = await call("research", query="tide gauge", max_tokens=350)
        ref = re.search(r'More: fetch_url\(url="(ws:\S+)", context="tide gauge"\)', short)[1]
        assert (await call("fetch_url", url=ref, context="tide gauge")).count("gauge read") > short.count("gauge read")


async def test_objective_steers_the_passages(web):
    web.page("guide", f"Harbour note. {TIDES}", *filler(30), f"Harbour note. {LIGHT}", *filler(30, 50))
    async with web.client() as call:
        reply = await call("research", query="harbour", objective="history of the lighthouse lamp", top_k=1)
    assert LIGHT in reply and TIDES not in reply


async def test_deep_follows_an_index_and_reports_in_quotes(web):
    web.page(
        "tides",
        TIDES,
        "Neap tide heights in the harbour stay under 2 metres.",
        *filler(20),
        "## Records",
        "The harbour tide table is printed each autumn by the pilots.",
        listed=False,
    )
    web.page(
        "ferry",
        FERRY,
        *filler(20, 50),
        "## Winter",
        "In fog the island ferry waits at the pier for the pilot boat.",
        "## Fares",
        "| Island ferry ticket | Price |\n|---|---|\n| Single | 4 |",
        listed=False,
    )
    web.page("elsewhere", TIDES, listed=False)
    links = ["[Harbour tide heights](/tides)", "[Island ferry](ferry)", "[Chart](/chart.png)", "[Old news](/old)"]
    web.page("index", "\n".join(f"- {link}" for link in links))
    web.page("essay", *filler(9, 200), "See the [harbour tide](/elsewhere) page.")
    async with web.client() as call:
        assert TIDES not in await call("research", query="harbour tide and island ferry")
        reply = await call("research", query="harbour tide and island ferry", depth="deep")
    sections = re.findall(r"(?m)^## (.*)", outside_fences(reply))
    assert sections == ["Summary", "Key facts", "harbour tide", "island ferry"]
    assert (reply.count(TIDES), reply.count(FERRY)) == (1, 1)
    assert reply.count("Bakers") < 10 and not re.search(r"(?m)^## Winter\n+(?!In fog)", reply)
    assert re.search(r"## Sources\n\[[\d, ]+\] .*http://127", reply)
    assert (web.site.hits("/elsewhere"), web.site.hits("/chart.png")) == (0, 0)


async def test_filters_hold_after_a_redirect(web):
    hidden = web.page("tides", TIDES, host="localhost", listed=False)
    web.list(web.site.add("/hop", "", status=302, headers={"Location": hidden}))
    async with web.client() as call:
        assert TIDES not in await call("research", query="harbour tide", blocked_domains=["localhost"])
        assert TIDES in await call("research", query="harbour tide")
    async with web.client(blocked_domains="localhost", response_format="detailed") as call:
        reply = await call("research", query="harbour tide")
    assert TIDES not in reply and "Failed (domain_blocked)" in reply


async def test_the_model_chooses_from_a_shortlist_and_its_failure_costs_nothing(web, chat):
    web.page("tides", *filler(600), TIDES)
    chat.reply_in_turn(TIDES)
    async with web.client(base_url=chat.url) as call:
        assert "by the built-in ranker" in await call("research", query="harbour tide", depth="fast")
        assert chat.asked == []
        reply = await call("research", query="harbour tide and rye dough", max_tokens=500)
        assert TIDES in reply and "by the model" in reply and "of a shortlist" in reply
        assert sum(asked.tokens for asked in chat.asked) < 5000
        chat.reply_in_turn("The tide reaches the moon.")
        reply = await call("research", query="spring tide and apple rows", max_tokens=500)
    assert TIDES in reply and "moon" not in reply
