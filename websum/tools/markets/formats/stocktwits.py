"""A symbol's StockTwits stream: its latest 30 posts."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

from websum.convert.feeds import unescaped
from websum.tools.markets.formats.rows import (
    Parsed,
    matching,
    moment,
    number,
    optional_text,
    read_rows,
    text,
)
from websum.tools.markets.symbols import for_stocktwits

_POST_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class StockTwitsPost:
    time: datetime
    author: str
    stance: str  # As its author tagged it: bullish, bearish or empty.
    likes: int
    text: str


def stream_url(symbol: str) -> str:
    return f"https://api.stocktwits.com/api/2/streams/symbol/{quote(for_stocktwits(symbol))}.json"


def page_url(symbol: str) -> str:
    return f"https://stocktwits.com/symbol/{quote(for_stocktwits(symbol))}"


def parse_stream(body: bytes) -> Parsed[list[StockTwitsPost]]:
    def post(row: Any) -> StockTwitsPost:
        sentiment = row["entities"].get("sentiment")
        return StockTwitsPost(
            moment(row["created_at"]),
            text(row["user"]["username"], 40),
            matching("bullish|bearish", sentiment["basic"].lower()) if sentiment else "",
            int(number(row["likes"]["total"])) if row.get("likes") else 0,
            optional_text(unescaped(row["body"]), _POST_CHARACTERS),
        )

    return read_rows(json.loads(body)["messages"], post)
