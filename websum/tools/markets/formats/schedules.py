"""Forex Factory's economic calendar and Nasdaq's earnings calendar."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from websum.tools.markets.formats.rows import Parsed, matching, moment, optional_text, read_rows, text
from websum.tools.markets.symbols import listing_key

RELEASES_URL = "https://nfs.faireconomy.media/ff_calendar_thisweek.json"  # Sunday to Saturday. No other week exists.
_NO_RECORD = 1002
_TIMINGS = {"time-pre-market": "before the open", "time-after-hours": "after the close"}


@dataclass(frozen=True, slots=True)
class EconomicRelease:
    time: datetime
    currency: str  # ALL for an event of no one country.
    impact: str
    title: str
    forecast: str  # As displayed, such as 0.3% or 227K. The feed has no actual values.
    previous: str


@dataclass(frozen=True, slots=True)
class Earnings:
    symbol: str
    company: str
    timing: str
    eps_forecast: str
    market_cap: int | None


def earnings_url(day: date) -> str:
    return f"https://api.nasdaq.com/api/calendar/earnings?date={day.isoformat()}"


def parse_releases(body: bytes) -> Parsed[list[EconomicRelease]]:
    def release(row: Any) -> EconomicRelease:
        return EconomicRelease(
            moment(row["date"]),
            matching("[A-Z]{3}", row["country"].upper()),
            matching("low|medium|high|holiday|non-economic", row["impact"].lower()),
            text(row["title"], 100),
            optional_text(row.get("forecast"), 30),
            optional_text(row.get("previous"), 30),
        )

    releases = read_rows(json.loads(body), release)
    if not releases.value:
        raise ValueError("no week is empty")
    return releases


def parse_earnings(body: bytes) -> Parsed[list[Earnings]]:
    def earnings(row: Any) -> Earnings:
        cap = re.fullmatch(r"\$(\d[\d,]{0,24})", optional_text(row.get("marketCap")), re.ASCII)
        forecast = optional_text(row.get("epsForecast"), 30)
        return Earnings(
            listing_key(text(row["symbol"], 15)),
            text(row["name"], 60),
            _TIMINGS.get(row.get("time"), ""),
            "" if forecast == "N/A" else re.sub(r"^\((.+)\)$", r"-\1", forecast),  # A loss comes in parentheses.
            int(cap[1].replace(",", "")) if cap else None,
        )

    answer = json.loads(body)
    # Errors come under HTTP 200 with no data, and so does a day without reports.
    if answer["data"] is None and [message["code"] for message in answer["status"]["bCodeMessage"]] == [_NO_RECORD]:
        return Parsed([])
    rows = answer["data"]["rows"]
    return read_rows([] if rows is None else rows, earnings)
