"""`market_pulse`: the VIX, Treasury yields, the federal funds rate, other FRED series, and quotes."""

from __future__ import annotations

import asyncio
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from websum.core.result import Result
from websum.runtime.deadline import in_thread
from websum.settings import Lowered
from websum.tools.arguments import Deadline, MaxTokens, Words
from websum.tools.base import Call, Tool
from websum.tools.markets.arguments import MarketArguments, spellings
from websum.tools.markets.formats import series
from websum.tools.markets.formats.series import Observation
from websum.tools.markets.reply import MarketReply, Row, Section
from websum.tools.markets.survey import MarketCall
from websum.tools.markets.symbols import Symbols, at_most
from websum.tools.markets.trading_days import eastern_date, full_time, iso_time, market_state

_RATES = {"DGS2": "2-year Treasury", "DGS10": "10-year Treasury", "DGS30": "30-year Treasury", "DFF": "Fed funds rate"}
_BASKETS = {
    "indexes": ("^GSPC", "^IXIC", "^DJI", "^RUT"),
    "sectors": ("XLK", "XLF", "XLV", "XLY", "XLP", "XLE", "XLI", "XLB", "XLU", "XLRE", "XLC"),
    "bonds": ("SHY", "IEF", "TLT", "LQD", "HYG"),
    "commodities": ("GLD", "SLV", "USO", "UNG"),
    "none": (),
}
_DAILY_HISTORY = timedelta(days=60)
_STALE_AFTER = timedelta(days=6)  # A long weekend, and the two business days that FRED can lag.


def _parse_series(typed: list[str]) -> list[str]:
    names = [name for item in typed for name in re.findall(r"[^\s,;\ufeff]+", item.upper())]
    for name in names:
        if not re.fullmatch(r"[A-Z0-9_]{1,40}", name):
            raise ValueError(f"expected a FRED series id such as UNRATE, not {name[:30]!r}")
    return list(dict.fromkeys(names))


class PulseArguments(MarketArguments):
    synonyms = spellings("symbols") | {"series": "fred_series"}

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
    survey = MarketCall(call, now or datetime.now(UTC), args.deadline)
    survey.require("cboe", "fred", "yahoo_quotes")
    survey.wants("fred", "rates")
    symbols = list(dict.fromkeys([*args.symbols, *_BASKETS[args.basket or "none"]]))
    if symbols:
        survey.wants("yahoo_quotes", "quotes")
    elif not args.basket:
        symbols = list(_BASKETS["indexes"])  # Shown if gray sources are on, and not missed if they are off.

    names = list(dict.fromkeys([*args.fred_series, *_RATES]))
    vix, rates, quotes = await asyncio.gather(
        _vix(survey),
        asyncio.gather(*(_fred(survey, name) for name in names)),
        asyncio.gather(*(_quote(survey, symbol) for symbol in symbols)),
    )
    sections = [
        Section("quotes", "Quotes, possibly delayed", "https://finance.yahoo.com", list(filter(None, quotes))),
        vix,
        Section("series", "FRED", "https://fred.stlouisfed.org", list(filter(None, rates))),
    ]
    if not any(section.rows for section in sections):
        raise survey.error()
    reply = MarketReply(f"{full_time(survey.now)}. {market_state(survey.now)}", sections)
    return await in_thread(reply.fit, survey, call.budget(args.max_tokens))


async def _vix(survey: MarketCall) -> Section:
    if closes := await survey.get("cboe", series.VIX_URL, series.parse_vix):
        return Section("series", "Cboe", "https://www.cboe.com", [_series_row(survey, "VIX", "VIX close", closes)])
    row = await _fred(survey, "VIXCLS")  # The same closes, a day later.
    return Section("series", "FRED", "https://fred.stlouisfed.org", [row] if row else [])


async def _fred(survey: MarketCall, name: str) -> Row | None:
    label = (_RATES | {"VIXCLS": "VIX close"}).get(name, "")
    # Another series may be yearly or discontinued, so its whole history is asked for.
    url = series.fred_url(name, eastern_date(survey.now) - _DAILY_HISTORY if label else None)
    values = await survey.get("fred", url, partial(series.parse_fred, name), about=name, absent=() if label else (404,))
    if url in survey.absent:
        survey.gap(f"FRED has no series {name}.")
    return _series_row(survey, name, label, values) if values else None


def _series_row(survey: MarketCall, name: str, label: str, values: list[Observation]) -> Row:
    """A series with a label is daily. Of any other, FRED's file gives neither the name nor the unit."""
    latest, previous = values[-1], values[0] if len(values) > 1 else None
    change = latest.value - previous.value if previous else None
    is_rate = name in _RATES
    line = f"{label or name} {latest.value:.2f}{'%' if is_rate else ''}" if label else f"{name} {latest.value:f}"
    line += f" {'on' if label else 'for the period dated'} {latest.day}"
    if previous and change is not None:
        moved = f"{change * 100:+.0f} bp" if is_rate else f"{change:+.2f}" if label else f"{change:+f}"
        line += f", {moved if change else 'unchanged'} from {previous.day}"
    stale = bool(label) and eastern_date(survey.now) - latest.day > _STALE_AFTER
    if stale:
        survey.gap(f"{label} is out of date.")
    data = {
        "id": name,
        "value": float(latest.value),
        "date": latest.day.isoformat(),
        "change": _optional(change),
        "previous_date": previous and previous.day.isoformat(),
        "stale": stale,
    }
    return Row(line + (" (stale)" if stale else ""), data)


async def _quote(survey: MarketCall, symbol: str) -> Row | None:
    url = series.quote_url(symbol)
    quote = await survey.get("yahoo_quotes", url, series.parse_quote, about=symbol, absent=(404,))
    if url in survey.absent:
        survey.gap(f"Yahoo has no quote for {symbol}; check the ticker.")
    if quote is None:
        return None
    previous = quote.previous_close
    change = quote.price - previous if previous else None
    percent = 100 * change / previous if change is not None and previous and previous > 0 else None
    stale = survey.now - quote.time > _STALE_AFTER
    if stale:
        survey.gap(f"The quote for {symbol} is out of date.")
    pieces = (
        symbol,
        quote.name and f"({quote.name})",
        f"{quote.price:.2f}" if abs(quote.price) >= 10 else f"{quote.price:f}",
        quote.currency,
        "change unknown" if percent is None else f"{percent:+.2f}%",
        f"at {full_time(quote.time)}",
        "(stale)" if stale else "",
    )
    data = {
        "symbol": symbol,
        "name": quote.name or None,
        "price": float(quote.price),
        "currency": quote.currency or None,
        "change": _optional(change),
        "change_percent": None if percent is None else round(float(percent), 2),
        "time": iso_time(quote.time),
        "stale": stale,
    }
    return Row(" ".join(filter(None, pieces)), data)


def _optional(value: Decimal | None) -> float | None:
    return None if value is None else float(value)


TOOL = Tool(
    "market_pulse",
    "The VIX, Treasury yields and the federal funds rate, each with its date and change, and index or stock quotes.",
    PulseArguments,
    run,
)
