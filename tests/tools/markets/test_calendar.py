import pytest

from tests.site import Response
from tests.tools.markets import samples
from tests.tools.markets.samples import release, reporter
from tests.tools.markets.world import NASDAQ, WEDNESDAY, eastern
from websum.core.errors import UsageError
from websum.tools.markets import feeds
from websum.tools.markets.calendar import RELEASES_URL
from websum.tools.markets.trading_days import DAY

WEEK = [
    release("Retail Sales m/m", eastern("2026-10-15 08:30"), forecast="0.4%", previous="-0.1%"),
    release("Yesterday's", eastern("2026-10-13 08:30")),
    release("CPI m/m", eastern("2026-10-14 08:30")),
    release("Jobless Claims", eastern("2026-10-15 08:31"), "Medium"),
    release("Gas Storage", eastern("2026-10-15 10:30"), "Low"),
    release("GDP m/m", eastern("2026-10-16 02:00"), country="GBP"),
    release("Oil Summit", eastern("2026-10-17 05:00"), "Medium", "All"),
]


def titles(data):
    return [row["title"] for row in data["releases"]]


async def test_releases_and_the_fed_through_mcp(world):
    text, reply = await world.ask("calendar")
    assert reply["status"] == "success"
    assert "US [high] CPI m/m; forecast 0.3%; previous 0.2%" in text
    assert titles(reply["data"]) == ["CPI m/m"]
    assert [row["title"] for row in reply["data"]["fed"]] == ["FOMC statement"]  # The speech is too old.
    assert not world.requests(NASDAQ)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, ["CPI m/m", "Retail Sales m/m", "Jobless Claims", "Oil Summit"]),
        ({"days": 1}, ["CPI m/m"]),
        ({"impact": " HIGH", "countries": "all"}, ["CPI m/m", "Retail Sales m/m", "GDP m/m"]),
        ({"impact": "low", "days": 2}, ["CPI m/m", "Retail Sales m/m", "Jobless Claims", "Gas Storage"]),
        ({"countries": "United Kingdom, japan"}, ["GDP m/m", "Oil Summit"]),
        ({"countries": ["u.s. gbp"], "impact": "high"}, ["CPI m/m", "Retail Sales m/m", "GDP m/m"]),
    ],
)
async def test_filters(wednesday, arguments, expected):
    wednesday.serve(RELEASES_URL, WEEK)
    _, result = await wednesday.ask_at(WEDNESDAY, "calendar", arguments)
    assert titles(result.data) == expected


async def test_a_country_that_is_not_covered_is_an_error(wednesday):
    with pytest.raises(UsageError, match=r"covers US, EU, UK.*not 'Brazil'"):
        await wednesday.ask_at(WEDNESDAY, "calendar", {"countries": "Brazil"})


async def test_past_releases_and_the_end_of_the_feed_are_marked(wednesday):
    wednesday.serve(RELEASES_URL, WEEK)
    text, result = await wednesday.ask_at(WEDNESDAY, "calendar", {"include_fed": False})
    assert "Wed Oct 14 08:30 US [high] CPI m/m; past, result not listed here\n" in text
    assert "Thu Oct 15 08:30 US [high] Retail Sales m/m; forecast 0.4%; previous -0.1%\n" in text
    assert "Releases after Sat Oct 17 are unknown" in text
    assert result.status == "success"
    assert not wednesday.requests(feeds.FED_POLICY_FEED)


async def test_a_placeholder_or_an_estimate_is_not_shown_as_exact(wednesday):
    week = [
        release("Bank Holiday", eastern("2026-10-14 19:00"), "Holiday", "JPY"),
        release("Bank Holiday", eastern("2026-10-13 16:00"), "Holiday", "AUD"),
        release("OPEC Meetings", eastern("2026-10-14 06:15"), country="All"),
        release("BOJ Policy Rate", eastern("2026-10-15 22:30"), country="JPY"),
        release("Budget", eastern("2026-10-14 07:32"), country="GBP"),
    ]
    wednesday.serve(RELEASES_URL, week)
    wednesday.serve(NASDAQ, samples.earnings(reporter("ACME", "Acme", "time-not-supplied", "N/A")))
    arguments = {"countries": "all", "days": 2, "symbols": "ACME", "include_fed": False}
    _, result = await wednesday.ask_at(WEDNESDAY, "calendar", arguments, market_gray=True)
    assert result.sources[0].lines == (
        "Wed Oct 14 all day AU [holiday] Bank Holiday",
        "Wed Oct 14 all day World [high] OPEC Meetings",
        "~Wed Oct 14 07:32 UK [high] Budget; time not fixed",
        "Thu Oct 15 all day JP [holiday] Bank Holiday",
        "~Thu Oct 15 22:30 JP [high] BOJ Policy Rate; time not fixed",
    )
    assert result.data["releases"][3].items() >= {"time": "2026-10-15", "precision": "day"}.items()
    assert result.sources[1].lines[0] == "~Wed Oct 14 ACME (Acme), date may be an estimate"


async def test_times_follow_daylight_saving(wednesday):
    week = [release("Before", "2026-11-01T04:30:00Z"), release("After", "2026-11-02T14:30:00+01:00")]
    wednesday.serve(RELEASES_URL, week)
    text, result = await wednesday.ask_at(eastern("2026-11-01 00:10"), "calendar")
    assert [row["time"] for row in result.data["releases"]] == [
        "2026-11-01T00:30:00-04:00",
        "2026-11-02T08:30:00-05:00",
    ]
    assert "Mon Nov 2 08:30 US" in text


async def test_last_weeks_feed_is_not_an_empty_week(wednesday):
    text, result = await wednesday.ask_at(WEDNESDAY + 4 * DAY, "calendar")
    assert result.status == "partial"
    assert "Releases are unknown: Forex Factory now lists the week to 2026-10-17." in text
    assert "No US release" not in text


async def test_a_week_without_a_match_says_how_far_that_holds(wednesday):
    text, _ = await wednesday.ask_at(WEDNESDAY, "calendar", {"countries": "NZ"})
    assert "No NZ release of medium or higher impact to Sat Oct 17." in text


async def test_earnings_skip_weekends_and_holidays(empty_world):
    now = eastern("2026-11-25 09:00")
    empty_world.fill(now)
    friday = samples.earnings(reporter("GLX/B", "Globex", "time-pre-market", "($0.05)"), reporter("INIT", "Initech"))
    empty_world.serve(NASDAQ, lambda query: friday if query["date"] == "2026-11-27" else samples.earnings())
    arguments = {"symbols": "glx.b, acme", "days": 6}
    text, result = await empty_world.ask_at(now, "calendar", arguments, market_gray=True)

    assert sorted(r.query["date"] for r in empty_world.requests(NASDAQ)) == ["2026-11-25", "2026-11-27", "2026-11-30"]
    assert "closed Thu Nov 26 (Thanksgiving); closing at 13:00 Fri Nov 27" in text
    assert "Fri Nov 27 GLX-B (Globex), before the open; EPS forecast -$0.05" in text
    assert "Nasdaq lists no earnings for ACME to Mon Nov 30" in text
    assert (result.status, len(result.data["earnings"])) == ("success", 1)


async def test_a_failed_day_leaves_the_earnings_date_unknown(wednesday):
    wednesday.serve(NASDAQ, lambda query: Response(status=500) if query["date"] == "2026-10-15" else samples.earnings())
    text, result = await wednesday.ask_at(WEDNESDAY, "calendar", {"symbols": "ACME", "days": 2}, market_gray=True)
    assert result.status == "partial"
    assert "Nasdaq for 2026-10-15 (HTTP 500)" in text
    assert "The earnings date of ACME is unknown." in text


async def test_without_symbols_the_largest_companies_are_listed(world):
    world.serve(NASDAQ, samples.earnings(*(reporter(f"CO{n}", "A company", cap=f"${n},000") for n in range(1, 13))))
    text, reply = await world.ask("calendar", {"days": 1}, market_gray=True)
    assert [row["symbol"] for row in reply["data"]["earnings"]] == ["CO12", "CO11", "CO10", "CO9", "CO8"]
    assert "the largest 5 of 12 companies" in text


async def test_earnings_dates_need_gray_sources(world):
    text, reply = await world.ask("calendar", {"symbols": "ACME"})
    assert reply["status"] == "partial"
    assert "No earnings dates: Nasdaq is off" in text
    assert "WEBSUM_MARKET_GRAY=1" in text
    assert not world.requests(NASDAQ)
