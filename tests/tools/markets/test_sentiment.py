from datetime import date

import pytest

from tests.tools.markets import samples
from tests.tools.markets.samples import post, stream
from tests.tools.markets.world import WEDNESDAY, eastern
from websum.core.errors import DownloadError
from websum.tools.markets import sentiment
from websum.tools.markets.sentiment import stream_url
from websum.tools.markets.trading_days import DAY

ACME, TUESDAY = {"symbol": "ACME"}, date(2026, 10, 13)


async def test_shares_sample_size_posts_and_short_volume(world):
    text, reply = await world.ask("sentiment", {"symbol": "$acme", "top": 2})
    assert reply["status"] == "success"
    assert "67% bullish, 33% bearish of 3 tagged posts by 3 authors, too few to rely on" in text
    assert "among the latest 4 posts" in text
    assert [row["author"] for row in reply["data"]["posts"]] == ["user_a", "user_c"]
    assert "(bullish, 9 likes): $ACME margins look great & rising" in text
    assert "This is not short interest" in text
    assert reply["data"]["short_volume"][0]["short_volume"] == 450.5


async def test_untagged_posts_give_no_share(wednesday):
    wednesday.serve(stream_url("ACME"), stream(post("Hello", WEDNESDAY - 400 * DAY)))
    text, result = await wednesday.ask_at(WEDNESDAY, "sentiment", ACME | {"short_volume": False})
    assert "%" not in text
    assert result.data["stocktwits"][0]["bullish_percent"] is None
    assert "2025-09-09 11:00 @user_a" in text
    assert "not current views" in text
    assert wednesday.asked() == ["/api.stocktwits.com/api/2/streams/symbol/ACME.json"]


@pytest.mark.parametrize(("authors", "doubted"), [(1, True), (12, False)])
async def test_one_loud_author_is_a_small_sample(wednesday, authors, doubted):
    posts = [post("Up", WEDNESDAY, "Bullish", user=f"user_{n % authors}") for n in range(24)]
    wednesday.serve(stream_url("ACME"), stream(*posts))
    text, _ = await wednesday.ask_at(WEDNESDAY, "sentiment", ACME)
    assert ("too few" in text) == doubted


async def test_a_share_class_in_both_spellings(wednesday):
    wednesday.serve("https://api.stocktwits.com/api/2/streams/symbol/GLX.B.json", stream())
    text, result = await wednesday.ask_at(WEDNESDAY, "sentiment", {"symbol": "glx-b"})
    assert result.status == "success"
    assert "2026-10-13: short sales were 25.0% of 40 shares" in text
    assert "StockTwits has no posts on GLX-B." in text


async def test_an_unknown_symbol(world):
    text, reply = await world.ask("sentiment", {"symbol": "ACM"})
    assert reply["error"]["code"] == "unknown_symbol"
    assert "Neither StockTwits nor FINRA knows ACM." in text


@pytest.mark.parametrize(
    ("now", "days"),
    [
        ("2026-09-08 17:59", ["0831", "0901", "0902", "0903", "0904"]),  # The day after Labor Day.
        ("2026-09-08 18:00", ["0901", "0902", "0903", "0904", "0908"]),
        ("2026-09-13 12:00", ["0904", "0908", "0909", "0910", "0911"]),
    ],
)
async def test_only_published_trading_days_are_asked_for(empty_world, now, days):
    empty_world.fill(eastern(now))
    await empty_world.ask_at(eastern(now), "sentiment", ACME)
    assert sorted(path[-8:-4] for path in empty_world.asked() if "finra" in path) == days


async def test_the_earlier_share_is_weighted_by_volume(wednesday):
    monday = TUESDAY - DAY
    wednesday.serve(sentiment.short_volume_url(monday), samples.short_volume(monday, ("ACME", 648.5, 7000)))
    text, _ = await wednesday.ask_at(WEDNESDAY, "sentiment", ACME)
    assert "(20.0% over the 4 sessions before)" in text


async def test_a_late_file_falls_back_to_the_day_before(wednesday):
    wednesday.fail(sentiment.short_volume_url(WEDNESDAY.date()), 403)
    text, result = await wednesday.ask_at(eastern("2026-10-14 18:01"), "sentiment", ACME)
    assert result.data["short_volume"][0]["date"] == "2026-10-13"
    assert "FINRA has not yet published 2026-10-14." in text


@pytest.mark.parametrize("row", [("ACME", "n/a", 10), ("ACME", 11, 10), ("ACME", 0, 0)])
async def test_an_impossible_row_gives_no_number(wednesday, row):
    wednesday.serve(sentiment.short_volume_url(TUESDAY), samples.short_volume(TUESDAY, ("AAA", 1, 2), row))
    text, result = await wednesday.ask_at(WEDNESDAY, "sentiment", ACME)
    assert result.data["short_volume"][0]["date"] == "2026-10-12"
    assert "Unreadable rows left out: 1 from FINRA." in text


async def test_being_shut_out_of_both_sources_is_an_error(empty_world):
    empty_world.fail(stream_url("ACME"), 403)
    with pytest.raises(
        DownloadError, match=r"StockTwits \(HTTP 403\).*FINRA gave no file for 2026-10-13.*refuses this client"
    ):
        await empty_world.ask_at(WEDNESDAY, "sentiment", ACME)


@pytest.mark.parametrize(("arguments", "status"), [({}, "success"), ({"short_volume": True}, "partial")])
async def test_a_disabled_extra_is_missed_only_when_asked_for(wednesday, arguments, status):
    _, result = await wednesday.ask_at(WEDNESDAY, "sentiment", ACME | arguments, market_disabled="finra")
    assert (result.status, result.data["short_volume"]) == (status, [])
