from datetime import timedelta

import pytest

from tests.mcp_client import fenced
from tests.tools.markets import samples
from tests.tools.markets.samples import item, rss
from tests.tools.markets.world import BING, GOOGLE, HOUR, SEEKING_ALPHA, WEB, WEDNESDAY, YAHOO, eastern
from websum.tools.markets import feeds
from websum.tools.markets.news import window_start
from websum.tools.markets.trading_days import DAY, full_time

RESULTS = "Acme Widgets beats estimates and raises full-year outlook"
UPGRADE = "Acme Widgets upgraded to Buy at Example Securities"
OFFERING = "Company Announces Proposed Public Offering"


def titles(data, key="stories"):
    return [story["title"] for story in data[key]]


async def test_headlines_are_newest_first_merged_and_tagged(world):
    text, reply = await world.ask("news", {"symbols": ["acme"]})

    assert reply["status"] == "success"
    assert titles(reply["data"]) == [UPGRADE, RESULTS, OFFERING]
    upgrade, results, offering = reply["data"]["stories"]
    assert (upgrade["events"], upgrade["url"]) == (["analyst"], "https://seekingalpha.com/news/11")
    assert sorted(results["feeds"]) == ["Seeking Alpha", "Yahoo Finance"]
    assert f"[earnings, guidance] {RESULTS} https://news.example/results\n" in fenced(text)
    assert offering["feeds"] == ["GlobeNewswire"]
    assert not world.requests(GOOGLE) + world.requests(BING) + world.requests(WEB)


async def test_times_are_eastern(wednesday):
    text, result = await wednesday.ask_at(WEDNESDAY, "news", {"symbols": "ACME", "hours": 2})
    assert text.startswith("1 story on ACME since Wed 2026-10-14 09:00 ET")
    assert f"1. Wed Oct 14 10:00 [analyst] {UPGRADE}" in text
    assert result.data["stories"][0]["published"] == "2026-10-14T10:00:00-04:00"


async def test_a_query_searches_and_filters_the_general_feeds(world):
    _, reply = await world.ask("news", {"query": "oil tariffs"})
    assert titles(reply["data"]) == ["Oil slips on tariff worries"]
    assert [(asked.query["q"], asked.query["categories"]) for asked in world.requests(WEB)] == [("oil tariffs", "news")]
    assert not world.requests(YAHOO) + world.requests(BING)


async def test_a_querys_stories_come_from_the_search_provider(wednesday):
    rows = [
        ("Timed", "a?utm_source=x&accessToken=gift-link", "2026-10-14T13:30:00"),
        ("Only a day", "b", "2026-10-13"),
        ("Undated", "c", None),
        ("Old", "d", "2026-10-01T10:00:00+00:00"),
    ]
    results = [
        {"title": title, "url": f"https://times.example/{path}", "publishedDate": at} for title, path, at in rows
    ]
    wednesday.serve(WEB, {"results": results})
    wednesday.serve(
        "https://times.example/a", lambda query: "Steel rose." if query["accessToken"] == "gift-link" else ""
    )
    text, result = await wednesday.ask_at(WEDNESDAY, "news", {"query": "steel", "read": 1})
    assert (titles(result.data), result.status) == (["Timed", "Only a day"], "success")
    assert "1. ~Wed Oct 14 09:30 Timed https://times.example/a?accessToken=***" in text
    assert "Steel rose." in text and "gift-link" not in f"{text} {result.data}"


async def test_a_search_that_fails_is_named_and_one_that_answers_is_kept(world):
    async with world.connect() as client:
        for _ in range(2):
            await client.call_tool("market_news", {"query": "oil"})
    assert len(world.requests(WEB)) == 1
    world.fail(WEB, 404)
    text, reply = await world.ask("news", {"query": "oil"})
    assert "Failed: Web search (HTTP 404)." in text and titles(reply["data"]) == ["Oil slips on tariff worries"]
    _, reply = await world.ask("news", {"query": "oil"}, market_disabled="web_search")
    assert (reply["status"], len(world.requests(WEB))) == ("success", 2)


async def test_keywords_steer_the_excerpts(world):
    filler = "".join(f"<p>Paragraph {n} says that Acme Widgets was upgraded to Buy today.</p>" for n in range(60))
    page = f"<article>{filler}<p>The target is 140 dollars.</p>{filler}</article>"
    world.serve("https://seekingalpha.com/news/11", page)
    text, _ = await world.ask("news", {"symbols": "ACME", "read": 1, "keywords": ["target", "dollars"]})
    assert "140 dollars" in text


async def test_no_subject_gives_the_market(world):
    _, reply = await world.ask("news")
    assert titles(reply["data"]) == ["Stocks rise as yields ease", "Oil slips on tariff worries"]


async def test_market_headlines_do_not_crowd_out_the_symbol(world):
    _, reply = await world.ask("news", {"symbols": "ACME", "include_market": True, "limit": 2})
    assert titles(reply["data"]) == [UPGRADE, RESULTS]
    assert titles(reply["data"], "market_stories") == ["Stocks rise as yields ease", "Oil slips on tariff worries"]
    assert reply["truncated"]
    _, rest = await world.ask("news", reply["next"]["arguments"])
    assert titles(rest["data"]) == [UPGRADE, RESULTS, OFFERING]


@pytest.mark.parametrize(
    ("query", "expected", "note"),
    [
        ("earnings", [RESULTS], "2 without the query's words"),
        ("why is ACME stock moving today?", [UPGRADE, RESULTS, OFFERING], ""),
        ("volcano", [UPGRADE, RESULTS, OFFERING], "so it is ignored"),
    ],
)
async def test_a_query_narrows_a_symbols_stories(wednesday, query, expected, note):
    _, result = await wednesday.ask_at(WEDNESDAY, "news", {"symbols": "ACME", "query": query})
    assert titles(result.data) == expected
    assert note in result.notes[0] if note else not result.notes


async def test_google_news_is_named_without_its_long_link(world):
    text, reply = await world.ask("news", {"symbols": "ACME"}, market_gray=True)
    assert "[legal] Acme Widgets sued over patents (Example Post)" in text
    assert "news.google.com" not in text
    assert reply["data"]["stories"][-1]["url"].startswith("https://news.google.com/")


@pytest.mark.parametrize("typed", ["glx.b", "GLX-B", " $glx/b ", "NYSE: GLX.B"])
async def test_each_feed_gets_its_own_spelling_of_a_share_class(wednesday, typed):
    await wednesday.ask_at(WEDNESDAY, "news", {"symbols": f"ACME, {typed}"})
    assert {request.query["s"] for request in wednesday.requests(YAHOO)} == {"ACME", "GLX-B"}
    assert "/seekingalpha.com/api/sa/combined/GLX.B.xml" in wednesday.asked()


async def test_an_unknown_symbol_is_not_no_news(world):
    placeholder = item("Yahoo! Finance: RSS feed not found", "https://finance.yahoo.com", WEDNESDAY)
    world.serve(YAHOO, rss(placeholder))
    _, alone = await world.ask("news", {"symbols": "ZZZZ"})
    assert alone["error"]["code"] == "unknown_symbol"
    text, mixed = await world.ask("news", {"symbols": "ACME ZZZZ"})
    assert mixed["status"] == "partial"
    assert "No feed knows ZZZZ." in text


async def test_more_than_five_symbols_are_refused(world):
    text, _ = await world.ask("news", {"symbols": "A B C D E F"})
    assert "at most 5" in text
    assert not world.asked()


async def test_a_quiet_symbol_offers_its_older_stories(wednesday):
    later = WEDNESDAY + 5 * DAY
    text, result = await wednesday.ask_at(later, "news", {"symbols": "ACME", "hours": 24})
    assert result.status == "success"
    assert text.startswith("No stories on ACME since")
    _, older = await wednesday.ask_at(later, "news", result.next.arguments)
    assert titles(older.data)[0] == UPGRADE


async def test_an_empty_list_with_a_failed_feed_does_not_say_no_stories(wednesday):
    wednesday.fail(SEEKING_ALPHA)
    text, result = await wednesday.ask_at(WEDNESDAY, "news", {"symbols": "ACME", "hours": 2})
    assert result.status == "partial"
    assert text.startswith("Incomplete")
    assert "Failed: Seeking Alpha (HTTP 500)." in text


async def test_entries_without_a_real_date_or_link_are_counted(wednesday):
    entries = (
        item("Dated", "https://news.example/a", WEDNESDAY),
        item("Undated", "https://news.example/b", "recently"),
        item("From the future", "https://news.example/c", WEDNESDAY + DAY),
        item("No web link", "javascript:void(0)", WEDNESDAY),
    )
    wednesday.serve(YAHOO, rss(*entries))
    text, result = await wednesday.ask_at(WEDNESDAY, "news", {"symbols": "ACME", "hours": 0.5})
    assert titles(result.data) == ["Dated"]
    assert result.status == "partial"
    assert "Unreadable rows left out: 3 from Yahoo Finance." in text


async def test_an_abandoned_feed_is_named(wednesday):
    wednesday.serve(feeds.MARKET_FEEDS["cnbc"], rss(item("Old", "https://tv.example/0", WEDNESDAY - 30 * DAY)))
    text, result = await wednesday.ask_at(WEDNESDAY, "news")
    assert result.status == "partial"
    assert "CNBC has not moved since 2026-09-14" in text


async def test_bings_times_are_corrected_and_marked_as_rough(wednesday):
    pacific = samples.bing_item("Pacific", "https://times.example/a", WEDNESDAY - 2 * HOUR)
    really_gmt = item("Greenwich", "https://times.example/b", WEDNESDAY - HOUR)
    wednesday.serve(BING, rss(pacific, really_gmt))
    text, result = await wednesday.ask_at(WEDNESDAY, "news", {"query": "anything"}, market_gray=True)
    assert "1. ~Wed Oct 14 10:00 Greenwich" in text
    assert "2. ~Wed Oct 14 09:00 Pacific https://times.example/a" in text
    assert "may be hours off" in result.notes[0]


async def test_read_excerpts_the_top_stories_and_names_those_it_cannot(world):
    reason = "Example Securities upgraded Acme Widgets to Buy, citing wider margins."
    filler = "".join(f"<p>Paragraph {n} is about the weather in a town far from here.</p>" for n in range(120))
    world.serve("https://seekingalpha.com/news/11", f"<title>Note</title><article>{filler}<p>{reason}</p></article>")
    text, reply = await world.ask("news", {"symbols": "ACME", "read": 2})

    assert any(reason in passage["text"] and passage["ref"].startswith("ws:") for passage in reply["passages"])
    assert reason in fenced(text)
    assert text.count("Paragraph") < 20
    assert reply["status"] == "partial"
    assert "Story 2 was not read (HTTP 404)." in text
    assert "/wire.example/1" not in world.asked()


async def test_read_obeys_robots_txt_and_gives_a_short_story_whole(world):
    world.serve("https://seekingalpha.com/robots.txt", "User-agent: *\nDisallow: /news/", content_type="text/plain")
    world.serve("https://news.example/results", "Sales rose by a tenth.", content_type="text/plain")
    text, reply = await world.ask("news", {"symbols": "ACME", "read": 2})
    assert "/seekingalpha.com/news/11" not in world.asked()
    assert "Story 1 was not read (robots" in text
    assert ["Sales rose by a tenth." in passage["text"] for passage in reply["passages"]] == [True]


@pytest.mark.parametrize(
    ("now", "start"),
    [
        ("2026-10-14 11:00", "Tue 2026-10-13 11:00 ET"),
        ("2026-10-14 20:00", "Tue 2026-10-13 16:00 ET"),
        ("2026-10-18 12:00", "Thu 2026-10-15 16:00 ET"),  # A Sunday: what moved it on Friday?
        ("2026-10-19 10:00", "Fri 2026-10-16 16:00 ET"),
        ("2026-09-08 10:00", "Fri 2026-09-04 16:00 ET"),  # After Labor Day.
        ("2026-12-28 10:00", "Thu 2026-12-24 13:00 ET"),
    ],
)
def test_the_default_window_spans_weekends_and_holidays(now, start):
    assert full_time(window_start(eastern(now), None)) == start


def test_hours_are_real_hours_across_daylight_saving():
    assert full_time(window_start(eastern("2026-11-01 12:00"), 24)) == "Sat 2026-10-31 13:00 ET"
    assert eastern("2026-03-08 12:00") - window_start(eastern("2026-03-08 12:00"), 24) == timedelta(hours=24)


async def test_the_domain_lists_hold_for_the_stories_too(world):
    text, reply = await world.ask("news", {"symbols": "acme"}, blocked_domains="wire.example,news.example")
    assert "wire.example" not in str(reply) and "news.example" not in str(reply)
    assert [title.lower() for title in titles(reply["data"])] == [UPGRADE.lower(), RESULTS.lower()]  # Another copy.
    assert "domain lists left out 2 headlines" in text
