"""`market_pulse` gives the VIX, Treasury yields, the federal funds rate, other FRED series, and quotes."""

from __future__ import annotations

import asyncio
import json
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import quote

from pydantic import AfterValidator, Field

from websum.core.result import Result
from websum.settings import Lowered
from websum.tools.arguments import Deadline, MaxTokens, Words
from websum.tools.base import Call, Tool
from websum.tools.markets.call import MarketArguments, MarketCall, Row, Section, symbol_synonyms
from websum.tools.markets.parsing import Parsed, matching, number, optional_text, read_rows
from websum.tools.markets.symbols import Symbols, at_most, for_yahoo
from websum.tools.markets.trading_days import eastern_date, full_time, market_state

_RATES = {"DGS2": "2-year Treasury", "DGS10": "10-year Treasury", "DGS30": "30-year Treasury", "DFF": "Fed funds rate"}
_BASKETS = {
    "indexes": ("^GSPC", "^IXIC", "^DJI", "^RUT"),
    "sectors": ("XLK", "XLF", "XLV", "XLY", "XLP", "XLE", "XLI", "XLB", "XLU", "XLRE", "XLC"),
    "bonds": ("SHY", "IEF", "TLT", "LQD", "HYG"),
    "commodities": ("GLD", "SLV", "USO", "UNG"),
    "none": (),
}
_DAILY_HISTORY = timedelta(days=60)  # So much of a daily series is asked for.
_STALE_AFTER = timedelta(days=6)  # This allows for a long weekend, and the two business days that FRED can lag.


def _parse_series(typed: list[str]) -> list[str]:
    names = [name for item in typed for name in re.findall(r"[^\s,;\ufeff]+", item.upper())]
    for name in names:
        if not re.fullmatch(r"[A-Z0-9_]{1,40}", name):
            raise ValueError(f"expected a FRED series id such as UNRATE, not {name[:30]!r}")
    return list(dict.fromkeys(names))


class PulseArguments(MarketArguments):
    """The arguments of `market_pulse`."""

    synonyms = symbol_synonyms("symbols") | {"series": "fred_series"}

    symbols: Annotated[Symbols, at_most(10)] = Field([], description="Up to 10 tickers to quote.")
    fred_series: Annotated[Words, AfterValidator(_parse_series), at_most(10)] = Field(
        [], description="Up to 10 more FRED series ids, such as UNRATE."
    )
    basket: Annotated[Literal["indexes", "sectors", "bonds", "commodities", "none"] | None, Lowered] = Field(
        None, description="A set of quotes (indexes, unless symbols are given)."
    )
    max_tokens: MaxTokens = None
    deadline: Deadline = None


async def run(call: Call, args: PulseArguments, now: datetime | None = None) -> Result:
    market = MarketCall(call, args, now)
    market.require_any("cboe", "fred", "yahoo_quotes")
    market.can_give("fred", "rates")
    symbols = list(dict.fromkeys([*args.symbols, *_BASKETS[args.basket or "none"]]))
    if symbols:
        market.can_give("yahoo_quotes", "quotes")
    elif not args.basket:
        symbols = list(_BASKETS["indexes"])  # Shown if gray sources are on, and not missed if they are off.

    names = list(dict.fromkeys([*args.fred_series, *_RATES]))
    sections = list(await asyncio.gather(_quote_section(market, symbols), _vix(market), _fred_section(market, names)))
    if not any(section.rows for section in sections):
        raise market.error()
    return await market.reply(Result(summary=f"{full_time(market.now)}. {market_state(market.now)}"), sections)


async def _vix(market: MarketCall) -> Section:
    """Return the latest close from Cboe, or else from FRED, which has the same closes a day later."""
    if closes := await market.get("cboe", VIX_URL, parse_vix):
        return Section("series", "Cboe", "https://www.cboe.com", [_series_row(market, "VIX", "VIX close", closes)])
    return await _fred_section(market, ["VIXCLS"])


async def _fred_section(market: MarketCall, names: list[str]) -> Section:
    rows = await asyncio.gather(*(_fred(market, name) for name in names))
    return Section("series", "FRED", "https://fred.stlouisfed.org", list(filter(None, rows)))


async def _fred(market: MarketCall, name: str) -> Row | None:
    """Return the row of one FRED series, unless it is missing."""
    label = (_RATES | {"VIXCLS": "VIX close"}).get(name, "")
    # Another series may be yearly or discontinued, so its whole history is asked for.
    url = fred_url(name, eastern_date(market.now) - _DAILY_HISTORY if label else None)
    values = await market.get("fred", url, partial(parse_fred, name), about=name, absent=() if label else (404,))
    if url in market.absent_urls:
        market.note_gap(f"FRED has no series {name}.")
    return _series_row(market, name, label, values) if values else None


def _series_row(market: MarketCall, name: str, label: str, values: list[Observation]) -> Row:
    """A series with a label is daily. Of any other, FRED's file gives neither the name nor the unit."""
    latest, previous = values[-1], values[0] if len(values) > 1 else None
    change = latest.value - previous.value if previous else None
    is_rate = name in _RATES
    line = f"{label or name} {latest.value:.2f}{'%' if is_rate else ''}" if label else f"{name} {latest.value:f}"
    line += f" {'on' if label else 'for the period dated'} {latest.day}"
    if previous and change is not None:
        moved = f"{change * 100:+.0f} bp" if is_rate else f"{change:+.2f}" if label else f"{change:+f}"
        line += f", {moved if change else 'unchanged'} from {previous.day}"
    stale = bool(label) and eastern_date(market.now) - latest.day > _STALE_AFTER
    if stale:
        market.note_gap(f"{label} is out of date.")
    return Row.of(
        line,
        "(stale)" if stale else "",
        id=name,
        value=latest.value,
        date=latest.day,
        change=change,
        previous_date=previous and previous.day,
        stale=stale,
    )


async def _quote_section(market: MarketCall, symbols: list[str]) -> Section:
    rows = await asyncio.gather(*(_quote(market, symbol) for symbol in symbols))
    return Section("quotes", "Quotes, possibly delayed", "https://finance.yahoo.com", list(filter(None, rows)))


async def _quote(market: MarketCall, symbol: str) -> Row | None:
    """Return the row of one symbol's price, unless it is missing."""
    url = quote_url(symbol)
    quote = await market.get("yahoo_quotes", url, parse_quote, about=symbol, absent=(404,))
    if url in market.absent_urls:
        market.note_gap(f"Yahoo has no quote for {symbol}; check the ticker.")
    if quote is None:
        return None
    previous = quote.previous_close
    change = quote.price - previous if previous else None
    percent = 100 * change / previous if change is not None and previous and previous > 0 else None
    stale = market.now - quote.time > _STALE_AFTER
    if stale:
        market.note_gap(f"The quote for {symbol} is out of date.")
    return Row.of(
        symbol,
        quote.name and f"({quote.name})",
        f"{quote.price:.2f}" if abs(quote.price) >= 10 else f"{quote.price:f}",
        quote.currency,
        "change unknown" if percent is None else f"{percent:+.2f}%",
        f"at {full_time(quote.time)}",
        "(stale)" if stale else "",
        symbol=symbol,
        name=quote.name,
        price=quote.price,
        currency=quote.currency,
        change=change,
        change_percent=None if percent is None else round(float(percent), 2),
        time=quote.time,
        stale=stale,
    )


# The formats of FRED, Cboe and Yahoo

VIX_URL = "https://cdn.cboe.com/api/global/us_indices/daily_prices/VIX_History.csv"


class Observation(NamedTuple):
    """A series' value on one day."""

    day: date
    value: Decimal


class PriceQuote:
    """A symbol's latest price, from the `meta` of Yahoo's chart."""

    def __init__(self, meta: Any) -> None:
        seconds, previous = number(meta["regularMarketTime"]), meta.get("chartPreviousClose")
        if not 10**8 < seconds < 10**10:
            raise ValueError("not a time in seconds")
        self.time = datetime.fromtimestamp(int(seconds), UTC)
        self.name = optional_text(meta.get("shortName"), 40)
        self.price = number(meta["regularMarketPrice"])
        self.previous_close = number(previous) if previous else None
        self.currency = "" if meta.get("instrumentType") == "INDEX" else optional_text(meta.get("currency"), 5)


def fred_url(series: str, since: date | None) -> str:
    return f"https://fred.stlouisfed.org/graph/fredgraph.csv?id={series}" + (f"&cosd={since}" if since else "")


def quote_url(symbol: str) -> str:
    # With a longer range, `chartPreviousClose` is the close before the range, not the last session's.
    return f"https://query1.finance.yahoo.com/v8/finance/chart/{quote(for_yahoo(symbol))}?range=1d&interval=1d"


def parse_fred(series: str, body: bytes) -> Parsed[list[Observation]]:
    """Return the last two values, oldest first. A day without one, such as a holiday, is blank or a dot."""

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
    return Parsed(PriceQuote(json.loads(body)["chart"]["result"][0]["meta"]))


def _table(body: bytes) -> tuple[list[str], list[str]]:
    header, *lines = filter(str.strip, body.decode("utf-8-sig").splitlines())
    return header.upper().split(","), lines


def _last_two(rows: Parsed[list[Observation | None]]) -> Parsed[list[Observation]]:
    by_day = {row.day: row for row in rows.value if row}
    if not by_day:
        raise ValueError("no values")
    return Parsed([by_day[day] for day in sorted(by_day)[-2:]], rows.unreadable)


TOOL = Tool(
    "market_pulse",
    "The VIX, Treasury yields and the federal funds rate, each with its date and change, and index or stock quotes.",
    PulseArguments,
    run,
)
