"""`market_calendar`: scheduled economic releases, recent Federal Reserve releases, and earnings dates."""

from __future__ import annotations

import asyncio
from datetime import UTC, date, datetime, timedelta
from statistics import median_low
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from websum.core.result import Result
from websum.net.secrets import without_credentials
from websum.runtime.deadline import in_thread
from websum.settings import lowered
from websum.tools.arguments import Deadline, MaxTokens, Phrases
from websum.tools.base import Call, Tool
from websum.tools.markets.arguments import MarketArguments, spellings
from websum.tools.markets.countries import EVERYWHERE, country_label, parse_countries
from websum.tools.markets.formats import feeds, schedules
from websum.tools.markets.formats.schedules import Earnings, EconomicRelease
from websum.tools.markets.reply import MarketReply, Row, Section
from websum.tools.markets.survey import MarketCall
from websum.tools.markets.symbols import Symbols, at_most, listing_key
from websum.tools.markets.trading_days import (
    DAY,
    closes_early,
    eastern_date,
    full_time,
    holiday,
    is_session,
    iso_time,
    short_date,
    short_time,
)

_IMPACTS = {"non-economic": 0, "low": 0, "medium": 1, "high": 2, "holiday": 2}
# Each feed, what its rows are, and how many days back and how many rows are shown.
_FED_FEEDS = ((feeds.FED_POLICY_FEED, "policy", 30, 2), (feeds.FED_SPEECH_FEED, "speech", 7, 2))
_LARGEST_REPORTERS, _DAYS_OF_LARGEST = 5, 7


def _least_impact(value: object) -> object:
    return "low" if lowered(value) == "all" else lowered(value)  # As `countries` takes "all".


class CalendarArguments(MarketArguments):
    synonyms = spellings("symbols") | {"country": "countries"}

    days: int | None = Field(None, ge=1, le=31, description="Days ahead, today included (7; with symbols, 31).")
    impact: Annotated[Literal["low", "medium", "high"], BeforeValidator(_least_impact)] = Field(
        "medium", description="The least impact to list (medium)."
    )
    countries: Annotated[Phrases, AfterValidator(parse_countries)] = Field(
        [], description="Such as US, EU, UK, JP, or all (US)."
    )
    symbols: Annotated[Symbols, at_most(20)] = Field([], description="Tickers whose earnings dates to list.")
    include_fed: bool = Field(True, description="Add recent Federal Reserve releases (true).")
    max_tokens: MaxTokens = None
    deadline: Deadline = None


async def run(call: Call, args: CalendarArguments, now: datetime | None = None) -> Result:
    survey = MarketCall(call, now or datetime.now(UTC), args.deadline)
    survey.require("forex_factory", *(["federal_reserve"] if args.include_fed else []), "nasdaq")
    today = eastern_date(survey.now)
    days = [today + ahead * DAY for ahead in range(args.days or (31 if args.symbols else 7))]
    (releases, release_notes), (earnings, earnings_notes), fed = await asyncio.gather(
        _releases(survey, args, days), _earnings(survey, args.symbols, days), _fed(survey, args)
    )
    survey.require_answer()

    closures = [f"closed {short_date(day)} ({name})" for day in days if (name := holiday(day))]
    closures += [f"closing at 13:00 {short_date(day)}" for day in days if closes_early(day)]
    summary = f"Now {full_time(survey.now)}. Calendar to {short_date(days[-1])}, in ET."
    reply = MarketReply(
        summary + (f" US stock markets: {'; '.join(closures)}." if closures else ""),
        [
            Section("releases", "Economic releases", "https://www.forexfactory.com/calendar", releases),
            Section("earnings", "Earnings dates", "https://www.nasdaq.com/market-activity/earnings", earnings),
            Section("fed", "Recent Federal Reserve releases", "https://www.federalreserve.gov", fed),
        ],
        release_notes + earnings_notes,
        {"until": days[-1].isoformat(), "market_holidays": [day.isoformat() for day in days if holiday(day)]},
    )
    return await in_thread(reply.fit, survey, call.budget(args.max_tokens))


async def _releases(survey: MarketCall, args: CalendarArguments, days: list[date]) -> tuple[list[Row], list[str]]:
    if not survey.wants("forex_factory", "economic releases"):
        return [], []
    week = await survey.get("forex_factory", schedules.RELEASES_URL, schedules.parse_releases)
    if week is None:
        return [], []
    midweek = median_low(eastern_date(release.time) for release in week)
    sunday = midweek - midweek.isoweekday() % 7 * DAY
    saturday = sunday + 6 * DAY
    if saturday < days[0] or sunday > days[-1]:
        survey.gap(f"Releases are unknown: Forex Factory now lists the week to {saturday}.")
        return [], []

    currencies = args.countries or ["USD"]
    wanted = [
        release
        for release in sorted(week, key=lambda release: release.time)
        if days[0] <= eastern_date(release.time) <= days[-1]
        and _IMPACTS[release.impact] >= _IMPACTS[args.impact]
        and (EVERYWHERE in currencies or release.currency in (*currencies, EVERYWHERE))
    ]
    notes = []
    if not wanted:
        where = ", ".join(map(country_label, currencies))
        notes.append(f"No {where} release of {args.impact} or higher impact to {short_date(min(saturday, days[-1]))}.")
    if saturday < days[-1]:
        notes.append(f"Releases after {short_date(saturday)} are unknown: the source lists one week at a time.")
    return [_release_row(release, survey.now) for release in wanted], notes


def _release_row(release: EconomicRelease, now: datetime) -> Row:
    past = release.time <= now and release.impact != "holiday"
    pieces = (
        f"{short_time(release.time)} {country_label(release.currency)} [{release.impact}] {release.title}",
        release.forecast and f"forecast {release.forecast}",
        release.previous and f"previous {release.previous}",
        "past, result not listed here" if past else "",
    )
    data = {
        "time": iso_time(release.time),
        "currency": release.currency,
        "impact": release.impact,
        "title": release.title,
        "forecast": release.forecast or None,
        "previous": release.previous or None,
        "past": past,
    }
    return Row("; ".join(filter(None, pieces)), data)


async def _earnings(survey: MarketCall, symbols: list[str], days: list[date]) -> tuple[list[Row], list[str]]:
    if not survey.wants("nasdaq", "earnings dates", asked=bool(symbols)):
        return [], []
    # Nasdaq lists by day alone. Weekends are asked about only when there is nothing else.
    asked = days if symbols else days[:_DAYS_OF_LARGEST]
    asked = [day for day in asked if is_session(day)] or asked
    lists = await asyncio.gather(
        *(survey.get("nasdaq", schedules.earnings_url(day), schedules.parse_earnings, about=str(day)) for day in asked)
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
        notes.append(
            f"Earnings: the largest {_LARGEST_REPORTERS} of {len(reports)} companies to {short_date(asked[-1])}."
        )
        reports = sorted(reports, key=lambda found: found[1].market_cap or 0, reverse=True)[:_LARGEST_REPORTERS]
    return [_earnings_row(day, report) for day, report in sorted(reports, key=lambda found: found[0])], notes


def _earnings_row(day: date, report: Earnings) -> Row:
    line = f"{short_date(day)} {report.symbol} ({report.company}), {report.timing or 'time not given'}"
    data = {
        "date": day.isoformat(),
        "symbol": report.symbol,
        "company": report.company,
        "timing": report.timing or None,
        "eps_forecast": report.eps_forecast or None,
    }
    return Row(line + (f"; EPS forecast {report.eps_forecast}" if report.eps_forecast else ""), data)


async def _fed(survey: MarketCall, args: CalendarArguments) -> list[Row]:
    asked = "include_fed" in args.model_fields_set
    if not (args.include_fed and survey.wants("federal_reserve", "Fed releases", asked=asked)):
        return []

    async def latest(url: str, kind: str, days: int, count: int) -> list[tuple[feeds.Headline, str]]:
        feed = await survey.get("federal_reserve", url, feeds.parse_standing_feed, about=f"its {kind} feed")
        recent = [e for e in (feed.entries if feed else ()) if survey.now - e.published <= timedelta(days=days)]
        return [(entry, kind) for entry in sorted(recent, key=lambda entry: entry.published, reverse=True)[:count]]

    found = await asyncio.gather(*(latest(*feed) for feed in _FED_FEEDS))
    return [
        Row(
            f"{short_time(entry.published)} [{kind}] {entry.title} {link}",
            {"published": iso_time(entry.published), "kind": kind, "title": entry.title, "url": link},
        )
        for entries in found
        for entry, kind in entries
        for link in [without_credentials(entry.url)]
    ]


TOOL = Tool(
    "market_calendar",
    "Scheduled economic releases in Eastern Time, recent Federal Reserve releases, and earnings dates.",
    CalendarArguments,
    run,
)
