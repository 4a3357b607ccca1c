"""Dated values: FRED's series, Cboe's VIX history and Yahoo's quotes."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from urllib.parse import quote

from websum.tools.markets.formats.rows import Parsed, matching, number, optional_text, read_rows
from websum.tools.markets.symbols import for_yahoo

VIX_URL = "https://cdn.cboe.com/api/global/us_indices/daily_prices/VIX_History.csv"


@dataclass(frozen=True, slots=True)
class Observation:
    day: date
    value: Decimal


@dataclass(frozen=True, slots=True)
class PriceQuote:
    name: str
    price: Decimal
    previous_close: Decimal | None
    currency: str
    time: datetime


def fred_url(series: str, since: date | None) -> str:
    return f"https://fred.stlouisfed.org/graph/fredgraph.csv?id={series}" + (f"&cosd={since}" if since else "")


def quote_url(symbol: str) -> str:
    # With a longer range, `chartPreviousClose` is the close before the range, not the last session's.
    return f"https://query1.finance.yahoo.com/v8/finance/chart/{quote(for_yahoo(symbol))}?range=1d&interval=1d"


def parse_fred(series: str, body: bytes) -> Parsed[list[Observation]]:
    """The last two values, oldest first. A day without one, such as a holiday, is blank or a dot."""

    def observation(line: str) -> Observation | None:
        day, value = line.split(",")
        return None if value.strip() in ("", ".") else Observation(date.fromisoformat(day), number(value))

    header, lines = _table(body)
    if header not in (["OBSERVATION_DATE", series], ["DATE", series]):
        raise ValueError("not this series")
    return _last_two(read_rows(lines, observation))


def parse_vix(body: bytes) -> Parsed[list[Observation]]:
    header, lines = _table(body)

    def close(line: str) -> Observation | None:
        row = dict(zip(header, line.split(","), strict=True))
        month, day, year = matching(r"\d\d?/\d\d?/\d{4}", row["DATE"]).split("/")
        return Observation(date(int(year), int(month), int(day)), number(row["CLOSE"]))

    return _last_two(read_rows(lines, close))


def parse_quote(body: bytes) -> Parsed[PriceQuote]:
    meta = json.loads(body)["chart"]["result"][0]["meta"]
    seconds, previous = number(meta["regularMarketTime"]), meta.get("chartPreviousClose")
    if not 10**8 < seconds < 10**10:
        raise ValueError("not a time in seconds")
    return Parsed(
        PriceQuote(
            optional_text(meta.get("shortName"), 40),
            number(meta["regularMarketPrice"]),
            number(previous) if previous else None,
            "" if meta.get("instrumentType") == "INDEX" else optional_text(meta.get("currency"), 5),
            datetime.fromtimestamp(int(seconds), UTC),
        )
    )


def _table(body: bytes) -> tuple[list[str], list[str]]:
    header, *lines = filter(str.strip, body.decode("utf-8-sig").splitlines())
    return header.upper().split(","), lines


def _last_two(rows: Parsed[list[Observation | None]]) -> Parsed[list[Observation]]:
    by_day = {row.day: row for row in rows.value if row}
    if not by_day:
        raise ValueError("no values")
    return Parsed([by_day[day] for day in sorted(by_day)[-2:]], rows.unreadable)
