import re
from pathlib import Path

import pytest

from tests.tools.markets.world import WEDNESDAY
from websum.core.errors import RefusedError, SettingsError
from websum.settings import Settings
from websum.tools.markets.sources import SOURCES, source_table


def states(**settings):
    return {row["name"]: row["state"] for row in source_table(Settings(**settings))}


def test_gray_sources_and_edgar_are_off_by_default():
    assert {name: state for name, state in states().items() if state != "on"} == {
        "edgar": "needs WEBSUM_CONTACT_EMAIL",
        **dict.fromkeys(("bing_news", "google_news", "nasdaq", "yahoo_quotes"), "needs WEBSUM_MARKET_GRAY"),
    }


def test_any_source_can_be_disabled_as_people_type_it():
    shown = states(market_gray=True, contact_email="a@example.org", market_disabled=" Google-News;FRED ")
    assert {name for name, state in shown.items() if state != "on"} == {"google_news", "fred"}


@pytest.mark.parametrize(
    ("name", "hint"),
    [("yahoo", "yahoo_news or yahoo_quotes"), ("stocktwit", "mean stocktwits"), ("qqq", "Choose from edgar")],
)
def test_an_unknown_name_is_an_error(name, hint):
    with pytest.raises(SettingsError, match=f"WEBSUM_MARKET_DISABLED: there is no source '{name}'.*{hint}"):
        states(market_disabled=name)


async def test_an_unknown_name_stops_every_request(wednesday):
    with pytest.raises(SettingsError):
        await wednesday.ask_at(WEDNESDAY, "pulse", market_disabled="fredd")
    assert not wednesday.asked()


async def test_a_tool_without_any_source_says_why(wednesday):
    with pytest.raises(RefusedError, match=r"CNBC is disabled\. MarketWatch is disabled\..*WEBSUM_MARKET_DISABLED"):
        await wednesday.ask_at(WEDNESDAY, "news", market_disabled="cnbc,marketwatch")


def test_the_manual_agrees_with_the_table():
    manual = (Path(__file__).parents[3] / "docs/markets.md").read_text(encoding="utf-8")
    units = {"s": 1, "min": 60, "h": 3600}
    rows = re.findall(
        r"(?m)^\| `(\w+)` \| (open|feed|search|gray) \|.*?\| (\d+) in (\d+) (\w+) \| (\d+) (\w+) \|", manual
    )
    documented = {
        name: (kind, int(requests), int(per) * units[per_unit], int(cache) * units[cache_unit])
        for name, kind, requests, per, per_unit, cache, cache_unit in rows
    }
    assert documented == {s.name: (s.kind, s.requests, s.per_seconds, s.cache_seconds) for s in SOURCES.values()}
