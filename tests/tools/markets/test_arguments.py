import asyncio
import threading

import pytest

from tests.site import Response
from tests.tools.markets.world import WEDNESDAY, YAHOO
from websum.core.errors import UsageError
from websum.tools import MARKET_TOOLS, load_tool
from websum.tools.markets.gateway import Gateway


def parse(tool, **given):
    return load_tool(tool).arguments.parse(given)


@pytest.mark.parametrize("tool", MARKET_TOOLS)
@pytest.mark.parametrize("name", ["symbol", "symbols", "ticker", "tickers"])
@pytest.mark.parametrize("value", ["brk.b", ["brk.b"], '["brk.b"]'])
def test_every_tool_takes_a_ticker_and_a_deadline_alike(tool, name, value):
    parsed = parse(tool, timeout=5, **{name: value}).model_dump()
    assert (parsed.get("symbols") or [parsed["symbol"]], parsed["deadline"]) == (["BRK-B"], 5)


@pytest.mark.parametrize("value", ["acme, glx", ["acme", "glx"]])
def test_two_tickers_for_a_tool_that_takes_one(value):
    with pytest.raises(UsageError, match="one ticker at a time"):
        parse("market_sentiment", symbols=value)


def test_words_from_the_other_tools():
    assert parse("market_news", days="3").hours == 72 and parse("market_news", days=None).hours is None
    assert parse("market_calendar", impact="All").impact == "low"
    with pytest.raises(UsageError, match="hours"):
        parse("market_news", days="some")


async def test_the_deadline_returns_what_is_ready(wednesday, monkeypatch):
    freed, pending, get, loop = threading.Event(), set(), Gateway.get, asyncio.get_running_loop()

    async def get_and_skip_the_wait(gateway, source, url, *rest):
        pending.add(url)
        answer = await get(gateway, source, url, *rest)
        pending.remove(url)
        if pending == {YAHOO}:
            loop.time = lambda now=loop.time: now() + 3
        return answer

    monkeypatch.setattr(Gateway, "get", get_and_skip_the_wait)
    wednesday.serve(YAHOO, lambda query: freed.wait(60) and Response("Late"))
    text, result = await wednesday.ask_at(WEDNESDAY, "news", {"symbols": "acme", "deadline": 3}, request_timeout=60)
    freed.set()
    assert "Yahoo Finance (timeout)" in text and result.data["stories"] and result.status == "partial"


@pytest.mark.parametrize("tool", ["news", "filings"])
@pytest.mark.parametrize(("query", "hinted"), [("acme", True), ("why is $ACME down?", True), ("acme widgets", False)])
async def test_a_ticker_given_as_a_query_gets_a_hint(wednesday, tool, query, hinted):
    text, _ = await wednesday.ask_at(WEDNESDAY, tool, {"query": query})
    assert ("If ACME is a ticker" in text) == hinted
