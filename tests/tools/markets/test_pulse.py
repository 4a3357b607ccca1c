import pytest

from tests.tools.markets import samples
from tests.tools.markets.world import FRED, WEDNESDAY, eastern
from websum.core.errors import UsageError
from websum.tools.markets import pulse
from websum.tools.markets.trading_days import DAY


def by_id(data):
    return {row["id"]: row for row in data["series"]}


async def test_vix_and_rates_through_mcp(world):
    text, reply = await world.ask("pulse")
    assert reply["status"] == "success"
    changes = {name: row["change"] for name, row in by_id(reply["data"]).items()}
    assert changes == {"VIX": 0.75, "DGS2": -0.03, "DGS10": 0.06, "DGS30": 0, "DFF": -0.25}
    assert "Fed funds rate 3.63%" in text
    assert not any("yahoo" in path for path in world.asked())


async def test_each_value_has_its_date_and_change(wednesday):
    text, _ = await wednesday.ask_at(WEDNESDAY, "pulse")
    assert "VIX close 17.25 on 2026-10-13, +0.75 from 2026-10-12\n" in text
    assert "10-year Treasury 4.16% on 2026-10-12, +6 bp from 2026-10-11\n" in text
    assert "30-year Treasury 4.80% on 2026-10-12, unchanged from 2026-10-11\n" in text


@pytest.mark.parametrize("missing", ["", "."])
async def test_freds_missing_values_are_never_zero(wednesday, missing):
    rows = [("2026-10-08", "4.10"), ("2026-10-09", missing), ("2026-10-12", "4.00"), ("2026-10-13", missing)]
    wednesday.serve(FRED, lambda query: samples.fred(query["id"], *rows))
    text, result = await wednesday.ask_at(WEDNESDAY, "pulse")
    assert result.status == "success"
    assert "2-year Treasury 4.00% on 2026-10-12, -10 bp from 2026-10-08" in text


async def test_a_lone_value_has_no_change(wednesday):
    wednesday.serve(FRED, lambda query: samples.fred(query["id"], ("2026-10-13", "4.00")))
    text, result = await wednesday.ask_at(WEDNESDAY, "pulse")
    assert "2-year Treasury 4.00% on 2026-10-13\n" in text
    assert by_id(result.data)["DGS2"]["change"] is None


async def test_old_values_are_marked(wednesday):
    text, result = await wednesday.ask_at(WEDNESDAY + 9 * DAY, "pulse", {"symbols": "ACME"}, market_gray=True)
    assert result.status == "partial"
    assert all(row["stale"] for row in result.data["series"] + result.data["quotes"])
    assert text.count("(stale)") == 6


async def test_fred_stands_in_for_cboe(wednesday):
    wednesday.fail(pulse.VIX_URL)
    text, result = await wednesday.ask_at(WEDNESDAY, "pulse")
    assert result.status == "partial"
    assert "VIX close 16.50 on 2026-10-12" in text
    assert "Failed: Cboe (HTTP 500)." in text


async def test_further_series(wednesday):
    text, result = await wednesday.ask_at(WEDNESDAY, "pulse", {"fred_series": " unrate, nope,dgs10"})
    assert "UNRATE 4.4 for the period dated 2026-10-12, +0.1 from 2026-10-11" in text
    assert (result.status, result.notes) == ("partial", ("FRED has no series NOPE.",))
    asked = [(request.query["id"], request.query.get("cosd")) for request in wednesday.requests(FRED)]
    assert ("UNRATE", None) in asked
    assert asked.count(("DGS10", "2026-08-15")) == 1
    with pytest.raises(UsageError, match="expected a FRED series id"):
        await wednesday.ask_at(WEDNESDAY, "pulse", {"fred_series": "GDP&id=X"})


async def test_quotes_need_gray_sources(world):
    text, reply = await world.ask("pulse", {"basket": "Sectors"})
    assert reply["status"] == "partial"
    assert "No quotes: Yahoo quotes is off" in text
    _, reply = await world.ask("pulse", market_gray=True)
    assert [(row["symbol"], row["change_percent"]) for row in reply["data"]["quotes"]] == [
        (index, 1.0) for index in ("^GSPC", "^IXIC", "^DJI", "^RUT")
    ]


async def test_quotes_for_symbols(wednesday):
    url = "https://query1.finance.yahoo.com/v8/finance/chart/GLX-B"
    wednesday.serve(url, samples.chart("Globex", 0.0312, None, WEDNESDAY))
    text, result = await wednesday.ask_at(WEDNESDAY, "pulse", {"symbols": "acme glx.b spx zzzz"}, market_gray=True)
    assert "ACME (Acme Widgets) 94.50 USD -5.50% at Wed 2026-10-14 11:00 ET" in text
    assert "GLX-B (Globex) 0.0312 USD change unknown" in text
    assert "SPX (An index) 5050.00 +1.00%" in text
    assert result.notes == ("Yahoo has no quote for ZZZZ; check the ticker.",)


async def test_a_long_weekend_is_explained_and_not_stale(empty_world):
    empty_world.fill(eastern("2026-09-05 12:00"))
    text, result = await empty_world.ask_at(eastern("2026-09-07 12:00"), "pulse")
    assert result.status == "success"
    assert "closed (Labor Day); the last session was Fri Sep 4." in text


async def test_the_vix_from_fred_shares_a_fence_with_the_rates(wednesday):
    _, result = await wednesday.ask_at(WEDNESDAY, "pulse", market_disabled="cboe")
    assert [len(source.lines) for source in result.sources] == [len(result.data["series"])] == [5]
