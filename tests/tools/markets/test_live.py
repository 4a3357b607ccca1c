"""These ask the real sources, if WEBSUM_TEST_LIVE=1 is set. A failure names the source."""

import os

import pytest

from tests.mcp_client import connect, text_of

pytestmark = [
    pytest.mark.live,
    pytest.mark.skipif(os.environ.get("WEBSUM_TEST_LIVE") != "1", reason="set WEBSUM_TEST_LIVE=1"),
]
CONTACT = os.environ.get("WEBSUM_TEST_CONTACT_EMAIL")
sec = pytest.mark.skipif(not CONTACT, reason="set WEBSUM_TEST_CONTACT_EMAIL to your own address")
gray = pytest.mark.skipif(os.environ.get("WEBSUM_TEST_GRAY") != "1", reason="set WEBSUM_TEST_GRAY=1")


@pytest.mark.parametrize(
    ("tool", "arguments", "with_gray", "filled"),
    [
        ("news", {"symbols": "AAPL, brk.b", "include_market": True, "hours": 168}, False, "stories market_stories"),
        ("news", {"query": "inflation"}, False, "stories"),
        ("sentiment", {"symbol": "brk.b"}, False, "stocktwits posts short_volume"),
        ("pulse", {"fred_series": "UNRATE"}, False, "series"),
        ("calendar", {"countries": "all", "impact": "low"}, False, "fed"),
        pytest.param("filings", {"symbol": "brk.b", "forms": "10-K"}, False, "filings", marks=sec),
        pytest.param("filings", {"query": '"going concern"', "forms": "10-Q"}, False, "filings", marks=sec),
        pytest.param("news", {"symbols": "AAPL"}, True, "stories", marks=gray),
        pytest.param("calendar", {}, True, "earnings", marks=gray),
        pytest.param("pulse", {"symbols": "brk.b", "basket": "indexes"}, True, "quotes", marks=gray),
    ],
)
async def test_every_source_answers_in_its_format(make_settings, tool, arguments, with_gray, filled):
    settings = make_settings(
        tools="markets", structured="full", max_tokens=50_000, contact_email=CONTACT, market_gray=with_gray
    )
    async with connect(settings) as client:
        result = await client.call_tool(f"market_{tool}", arguments)
    assert result.structured_content["status"] == "success", text_of(result)
    assert all(result.structured_content["data"][key] for key in filled.split()), text_of(result)
