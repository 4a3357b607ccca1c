"""`market_calendar` lists scheduled economic releases, earnings dates and recent Federal Reserve releases."""

from __future__ import annotations

import asyncio
import json
import re
from datetime import date, datetime, timedelta
from functools import partial
from statistics import median_low
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from websum.core.result import Result
from websum.net.secrets import without_credentials
from websum.settings import lowered
from websum.tools.arguments import Deadline, MaxTokens, Phrases
from websum.tools.base import Call, Tool
from websum.tools.markets import feeds
from websum.tools.markets.call import MarketArguments, MarketCall, Row, Section, symbol_synonyms
from websum.tools.markets.parsing import Parsed, matching, moment, optional_text, read_rows, text
from websum.tools.markets.symbols import Symbols, at_most, listing_key, split_items
from websum.tools.markets.trading_days import (
    DAY,
    EASTERN,
    closes_early,
    eastern_date,
    full_time,
    holiday,
    is_session,
    short_date,
    short_time,
)

_IMPACTS = {"non-economic": 0, "low": 0, "medium": 1, "high": 2, "holiday": 2}
# Each feed, what its rows are, and how many days back and how many rows are shown.
_FED_FEEDS = ((feeds.FED_POLICY_FEED, "policy", 30, 2), (feeds.FED_SPEECH_FEED, "speech", 7, 2))
_LARGEST_REPORTERS = 5  # Without symbols, the earnings of so many companies are listed.
_DAYS_OF_LARGEST = 7  # Those companies are chosen from so many days.

# The economic calendar knows each country only by its currency.
_EVERYWHERE = "ALL"
_COUNTRY_NAMES = {
    "USD": "US, USA, United States, America",
    "EUR": "EU, EZ, EA, Euro area, Eurozone, Euro zone, Europe, DE, Germany, FR, France, IT, Italy, ES, Spain",
    "GBP": "UK, GB, United Kingdom, Britain, Great Britain",
    "JPY": "JP, Japan",
    "CNY": "CN, China",
    "CAD": "CA, Canada",
    "AUD": "AU, Australia",
    "NZD": "NZ, New Zealand",
    "CHF": "CH, Switzerland",
    _EVERYWHERE: "World, Global",
}
_CURRENCIES = {name.upper(): code for code, names in _COUNTRY_NAMES.items() for name in (code, *names.split(", "))}


def _parse_countries(typed: list[str]) -> list[str]:
    """Return the currencies of countries as people name them."""
    currencies = []
    for piece in split_items(typed):
        words = re.sub("[.\ufeff]", "", piece).upper().split()
        names = [" ".join(words)] if " ".join(words) in _CURRENCIES else words
        if not all(name in _CURRENCIES for name in names):
            known = ", ".join(names.partition(",")[0] for code, names in _COUNTRY_NAMES.items() if code != _EVERYWHERE)
            raise ValueError(f"the calendar covers {known} or all, not {piece.strip()[:30]!r}")
        currencies += [_CURRENCIES[name] for name in names]
    return list(dict.fromkeys(currencies))


def _country_label(currency: str) -> str:
    return _COUNTRY_NAMES.get(currency, currency).partition(",")[0]


def _least_impact(value: object) -> object:
    return "low" if lowered(value) == "all" else lowered(value)  # `countries` takes "all" too.


class CalendarArguments(MarketArguments):
    """The arguments of `market_calendar`."""

    synonyms = symbol_synonyms("symbols") | {"country": "countries"}

    days: int | None = Field(None, ge=1, le=31, description="Days ahead, today included (7; with symbols, 31).")
    impact: Annotated[Literal["low", "medium", "high"], BeforeValidator(_least_impact)] = Field(
        "medium", description="The least impact to list (medium)."
    )
    countries: Annotated[Phrases, AfterValidator(_parse_countries)] = Field(
        [], description="Such as US, EU, UK, JP, or all (US)."
    )
    symbols: Annotated[Symbols, at_most(20)] = Field([], description="Tickers whose earnings dates to list.")
    include_fed: bool = Field(True, description="Add recent Federal Reserve releases (true).")
    max_tokens: MaxTokens = None
    deadline: Deadline = None


async def run(call: Call, args: CalendarArguments, now: datetime | None = None) -> Result:
    market = MarketCall(call, args, now)
    market.require_any("forex_factory", *(["federal_reserve"] if args.include_fed else []), "nasdaq")
    today = eastern_date(market.now)
    days = [today + ahead * DAY for ahead in range(args.days or (31 if args.symbols else 7))]
    (releases, release_notes), (earnings, earnings_notes), fed = await asyncio.gather(
        _releases(market, args, days), _earnings(market, args.symbols, days), _fed(market, args)
    )
    market.require_answer()

    closures = [f"closed {short_date(day)} ({name})" for day in days if (name := holiday(day))]
    closures += [f"closing at 13:00 {short_date(day)}" for day in days if closes_early(day)]
    summary = f"Now {full_time(market.now)}. Calendar to {short_date(days[-1])}, in ET."
    base = Result(
        data={"until": days[-1].isoformat(), "market_holidays": [day.isoformat() for day in days if holiday(day)]},
        summary=summary + (f" US stock markets: {'; '.join(closures)}." if closures else ""),
        notes=(*release_notes, *earnings_notes),
    )
    sections = [
        Section("releases", "Economic releases", "https://www.forexfactory.com/calendar", releases),
        Section("earnings", "Earnings dates", "https://www.nasdaq.com/market-activity/earnings", earnings),
        Section("fed", "Recent Federal Reserve releases", "https://www.federalreserve.gov", fed),
    ]
    return await market.reply(base, sections)


async def _releases(market: MarketCall, args: CalendarArguments, days: list[date]) -> tuple[list[Row], list[str]]:
    """Return the rows of economic releases, and notes on them."""
    if not market.can_give("forex_factory", "economic releases"):
        return [], []
    week = await market.get("forex_factory", RELEASES_URL, parse_releases)
    if week is None:
        return [], []
    # The feed does not name its week, and its first and last events may fall outside it in New York.
    midweek = median_low(eastern_date(release.time) for release in week)
    sunday = midweek - midweek.isoweekday() % 7 * DAY
    saturday = sunday + 6 * DAY
    if saturday < days[0] or sunday > days[-1]:
        market.note_gap(f"Releases are unknown: Forex Factory now lists the week to {saturday}.")
        return [], []

    currencies = args.countries or ["USD"]
    wanted = [
        release
        for release in sorted(week, key=lambda release: (release.day, release.precision != "day", release.time))
        if days[0] <= release.day <= days[-1]
        and _IMPACTS[release.impact] >= _IMPACTS[args.impact]
        and (_EVERYWHERE in currencies or release.currency in (*currencies, _EVERYWHERE))
    ]
    notes = []
    if not wanted:
        where = ", ".join(map(_country_label, currencies))
        notes.append(f"No {where} release of {args.impact} or higher impact to {short_date(min(saturday, days[-1]))}.")
    if saturday < days[-1]:
        notes.append(f"Releases after {short_date(saturday)} are unknown: the source lists one week at a time.")
    return [_release_row(release, market.now) for release in wanted], notes


def _release_row(release: EconomicRelease, now: datetime) -> Row:
    if release.precision == "exact":
        when, past = short_time(release.time), release.time <= now
    else:
        when = f"{short_date(release.day)} all day" if release.precision == "day" else f"~{short_time(release.time)}"
        past = release.day < eastern_date(now)
    return Row.of(
        f"{when} {_country_label(release.currency)} [{release.impact}] {release.title}",
        "time not fixed" if release.precision == "tentative" else "",
        release.forecast and f"forecast {release.forecast}",
        release.previous and f"previous {release.previous}",
        "past, result not listed here" if past else "",
        separator="; ",
        **vars(release) | {"time": release.day if release.precision == "day" else release.time},
        past=past,
    )


async def _earnings(market: MarketCall, symbols: list[str], days: list[date]) -> tuple[list[Row], list[str]]:
    """Return the rows of earnings dates, for the symbols or else the largest companies, and notes on them."""
    if not market.can_give("nasdaq", "earnings dates", asked=bool(symbols)):
        return [], []
    # Nasdaq lists by day alone. Weekends are asked about only when there is nothing else.
    asked = days if symbols else days[:_DAYS_OF_LARGEST]
    asked = [day for day in asked if is_session(day)] or asked
    lists = await asyncio.gather(
        *(market.get("nasdaq", earnings_url(day), parse_earnings, about=str(day)) for day in asked)
    )
    reports = [(day, report) for day, listed in zip(asked, lists, strict=True) for report in listed or ()]
    notes = []
    if symbols:
        keys = {listing_key(symbol) for symbol in symbols}
        reports = [(day, report) for day, report in reports if report.symbol in keys]
        if missing := ", ".join(sorted(keys - {report.symbol for _, report in reports})):
            unsure = f"The earnings date of {missing} is unknown."
            sure = f"Nasdaq lists no earnings for {missing} to {short_date(days[-1])}: later, or not a US ticker."
            notes.append(unsure if None in lists else sure)
    elif len(reports) > _LARGEST_REPORTERS:
        until = short_date(asked[-1])
        notes.append(f"Earnings: the largest {_LARGEST_REPORTERS} of {len(reports)} companies to {until}.")
        reports = sorted(reports, key=lambda found: found[1].market_cap, reverse=True)[:_LARGEST_REPORTERS]
    return [_earnings_row(day, report) for day, report in sorted(reports, key=lambda found: found[0])], notes


def _earnings_row(day: date, report: Earnings) -> Row:
    """Nasdaq also lists dates that it estimates from earlier quarters. Those have no time of day."""
    line = f"{short_date(day)} {report.symbol} ({report.company})"
    line = f"{line}, {report.timing}" if report.timing else f"~{line}, date may be an estimate"
    line += f"; EPS forecast {report.eps_forecast}" if report.eps_forecast else ""
    data = {name: value for name, value in vars(report).items() if name != "market_cap"}
    return Row.of(line, date=day, **data, may_be_estimate=not report.timing)


async def _fed(market: MarketCall, args: CalendarArguments) -> list[Row]:
    """Return the rows of the Federal Reserve's latest policy releases and speeches."""
    asked = "include_fed" in args.model_fields_set
    if not (args.include_fed and market.can_give("federal_reserve", "Fed releases", asked=asked)):
        return []

    async def latest(url: str, kind: str, days: int, count: int) -> list[Row]:
        parse = partial(feeds.parse_feed, standing=True)
        feed = await market.get("federal_reserve", url, parse, about=f"its {kind} feed")
        recent = [e for e in (feed.entries if feed else ()) if market.now - e.published <= timedelta(days=days)]
        return [_fed_row(entry, kind) for entry in sorted(recent, key=lambda e: e.published, reverse=True)[:count]]

    return [row for rows in await asyncio.gather(*(latest(*feed) for feed in _FED_FEEDS)) for row in rows]


def _fed_row(entry: feeds.Headline, kind: str) -> Row:
    url = without_credentials(entry.url)
    line = f"{short_time(entry.published)} [{kind}] {entry.title} {url}"
    return Row.of(line, published=entry.published, kind=kind, title=entry.title, url=url)


# The formats of Forex Factory's and Nasdaq's calendars

# It lists Sunday to Saturday, and no other week exists.
RELEASES_URL = "https://nfs.faireconomy.media/ff_calendar_thisweek.json"
_NO_RECORD = 1002  # Nasdaq sends this code for a day without reports.
_ALL_DAY = re.compile(
    r"Meetings$|Summit|Elections?$|Referendum|Symposium|Daylight Saving|German Prelim CPI|Vehicle Sales"
)
# These have no time that is announced beforehand. The pattern is matched against the currency and the title.
_TENTATIVE = re.compile(
    r"^JPY (?:BOJ (?:Policy Rate|Outlook Report|Press Conference)|Monetary Policy Statement)"
    r"|^CNY .*(?:Trade Balance|New Loans|Money Supply|Foreign Direct Investment)"
    r"|^(?!USD).*Bond Auction|Currency Report|Delinquencies|GDT Price Index"
)
_ZONES_A_DAY_AHEAD = {"JPY": "Asia/Tokyo", "CNY": "Asia/Shanghai", "AUD": "Australia/Sydney", "NZD": "Pacific/Auckland"}
_TIMINGS = {"time-pre-market": "before the open", "time-after-hours": "after the close"}


class EconomicRelease:
    """One event of the economic calendar. Its figures are as displayed, such as 0.3% or 227K, and none is a result."""

    def __init__(self, row: Any) -> None:
        self.time = moment(row["date"])
        self.currency = matching("[A-Z]{3}", row["country"].upper())  # An event of no one country has ALL.
        self.impact = matching("|".join(_IMPACTS), row["impact"].lower())
        self.title = text(row["title"], 100)
        self.forecast = optional_text(row.get("forecast"), 30)
        self.previous = optional_text(row.get("previous"), 30)
        self.precision = self._precision()

    def _precision(self) -> Literal["exact", "tentative", "day"]:
        """Tell how far its time holds. The feed gives every event a time, and does not mark the placeholders."""
        if self.impact == "holiday" or _ALL_DAY.search(self.title):
            return "day"
        local = self.time.astimezone(EASTERN)
        is_odd = local.minute % 5 or (local.hour, local.minute) == (0, 0)  # Odd minutes only put events in order.
        return "tentative" if is_odd or _TENTATIVE.search(f"{self.currency} {self.title}") else "exact"

    @property
    def day(self) -> date:
        """An all-day event's placeholder is its own country's morning, which in Asia is the day before in New York."""
        is_local = self.precision == "day" and self.currency in _ZONES_A_DAY_AHEAD
        return self.time.astimezone(ZoneInfo(_ZONES_A_DAY_AHEAD[self.currency]) if is_local else EASTERN).date()


class Earnings:
    """One company's report in Nasdaq's list for a day."""

    def __init__(self, row: Any) -> None:
        cap = re.fullmatch(r"\$(\d[\d,]{0,24})", optional_text(row.get("marketCap")), re.ASCII)
        forecast = optional_text(row.get("epsForecast"), 30)
        self.symbol = listing_key(text(row["symbol"], 15))
        self.company = text(row["name"], 60)
        self.timing = _TIMINGS.get(row.get("time"), "")
        self.eps_forecast = "" if forecast == "N/A" else re.sub(r"^\((.+)\)$", r"-\1", forecast)  # A loss is (0.12).
        self.market_cap = int(cap[1].replace(",", "")) if cap else 0


def earnings_url(day: date) -> str:
    return f"https://api.nasdaq.com/api/calendar/earnings?date={day.isoformat()}"


def parse_releases(body: bytes) -> Parsed[list[EconomicRelease]]:
    return read_rows(json.loads(body), EconomicRelease, at_least_one=True)


def parse_earnings(body: bytes) -> Parsed[list[Earnings]]:
    answer = json.loads(body)
    # Errors come under HTTP 200 with no data, and so does a day without reports.
    if answer["data"] is None and [message["code"] for message in answer["status"]["bCodeMessage"]] == [_NO_RECORD]:
        return Parsed([])
    rows = answer["data"]["rows"]
    return read_rows([] if rows is None else rows, Earnings)


TOOL = Tool(
    "market_calendar",
    "Scheduled economic releases in Eastern Time, recent Federal Reserve releases, and earnings dates.",
    CalendarArguments,
    run,
)
