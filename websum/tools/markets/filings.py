"""`market_filings`: a company's SEC filings, or a search of their text."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from websum.core.errors import UsageError
from websum.core.result import NextCall, Result
from websum.runtime.deadline import in_thread
from websum.tools.arguments import Deadline, MaxTokens, Phrases
from websum.tools.base import Call, Tool
from websum.tools.markets.arguments import MarketArguments, spellings
from websum.tools.markets.formats import edgar
from websum.tools.markets.formats.edgar import Filing, ListedCompany
from websum.tools.markets.forms import (
    base_form,
    form_meaning,
    is_among,
    is_known,
    is_routine,
    item_meaning,
    parse_forms,
    search_names,
)
from websum.tools.markets.reply import MarketReply, Row, Section, counted
from websum.tools.markets.sources import HOUR
from websum.tools.markets.survey import MarketCall
from websum.tools.markets.symbols import Symbol, at_most, listing_key, ticker_in
from websum.tools.markets.trading_days import eastern_date

MAX_DAYS, MAX_LIMIT = 3660, 50
_OLDER_PAGES = 4
_TICKERS_LIFETIME = 24 * HOUR


def _parse_cik(typed: str) -> str:
    if found := re.fullmatch(r"(?:CIK[\s:#]*)?0*([1-9]\d{0,9})", typed.strip("\ufeff "), re.IGNORECASE | re.ASCII):
        return found[1]
    raise ValueError("expected the SEC's number for a filer, such as 320193; a ticker goes in symbol")


Cik = Annotated[
    str, AfterValidator(_parse_cik), BeforeValidator(lambda typed: str(typed), json_schema_input_type=str | int)
]


class FilingsArguments(MarketArguments):
    synonyms = spellings("symbol") | {"form": "forms", "context": "query"}

    symbol: Symbol | None = Field(None, description="The company's ticker.")
    cik: Cik | None = Field(None, description="Or its SEC number.")
    query: str = Field("", max_length=300, description="Search the filings' text. Quote an exact phrase.")
    forms: Annotated[Phrases, AfterValidator(parse_forms), at_most(20)] = Field(
        [], description="Only these, such as 8-K, 10-Q, 4."
    )
    days: int | None = Field(None, ge=1, le=MAX_DAYS, description="How far back (90; with forms, 400).")
    limit: int = Field(6, ge=1, le=MAX_LIMIT, description="Filings to show (6).")
    max_tokens: MaxTokens = None
    deadline: Deadline = None

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if not (self.symbol or self.cik or self.query):
            raise ValueError("Give a symbol, a cik or a query")
        return self


@dataclass(frozen=True, slots=True)
class _Found:
    title: str
    url: str
    filings: list[Filing]
    more: bool  # There may be others in the period.


async def run(call: Call, args: FilingsArguments, now: datetime | None = None) -> Result:
    survey = MarketCall(call, now or datetime.now(UTC), args.deadline)
    survey.require("edgar")
    days = args.days or (400 if args.forms else 90)  # Whoever asks for the 10-K wants the latest, up to a year old.
    since = eastern_date(survey.now) - timedelta(days=days)
    cik = await _filer(survey, args)
    found = await (_search(survey, args, cik, since) if args.query else _company(survey, args, cik, since))

    filings, notes = found.filings, []
    routine = [filing for filing in filings if is_routine(filing.form)]
    if not (args.forms or args.query) and args.limit < len(filings) > len(routine) > 0:
        filings = [filing for filing in filings if not is_routine(filing.form)]
        kinds = Counter(base_form(filing.form) for filing in routine).most_common()
        listed = ", ".join(f"{count} of form {form} ({form_meaning(form)})" for form, count in kinds)
        notes.append(f"Routine filings left out: {listed}. Name them in forms to see them.")
    if not filings and (strange := [form for form in args.forms if not is_known(form) and form != "424B"]):
        notes.append(f"Check the spelling of {', '.join(strange)}: it is not a common form type.")
    if not cik and (ticker := ticker_in(args.query)):
        notes.append(f"If {ticker} is a ticker, pass it as symbol to list the company's own filings.")

    shown = filings[: args.limit]
    given, more = args.model_dump(exclude_defaults=True), None
    if args.limit < min(len(filings), MAX_LIMIT):
        more = NextCall("market_filings", given | {"limit": min(len(filings), 3 * args.limit, MAX_LIMIT)})
    elif not filings and days < MAX_DAYS:
        more = NextCall("market_filings", given | {"days": min(days * 4, MAX_DAYS)}, "Further back")
    reply = MarketReply(
        _summary(args, len(shown), len(filings), found.more, since, survey.partial),
        [Section("filings", found.title, found.url, [_row(filing, cik) for filing in shown])],
        notes,
        {"since": since.isoformat(), "cik": cik or None},
        more,
        limited=found.more or len(shown) < len(found.filings),
    )
    return await in_thread(reply.fit, survey, call.budget(args.max_tokens))


async def _filer(survey: MarketCall, args: FilingsArguments) -> int:
    """The CIK, or 0 for a search of all filers."""
    if not args.symbol:
        return int(args.cik or 0)
    listings = await survey.get("edgar", edgar.TICKERS_URL, edgar.parse_tickers, lifetime=_TICKERS_LIFETIME)
    if listings is None:
        raise survey.error()
    listing = listings.get(listing_key(args.symbol))
    if listing is None and not args.cik:
        close = await in_thread(_close_tickers, listing_key(args.symbol), listings)
        hint = f"Did you mean {' or '.join(close)}? " if close else ""
        hint += "For a fund or a delisted company, pass its cik, or its name as query."
        raise UsageError("unknown_symbol", f"The SEC's list of tickers has no {args.symbol}.", hint)
    if listing and args.cik and listing.cik != int(args.cik):
        raise UsageError("bad_argument", f"{args.symbol} is CIK {listing.cik}, not {args.cik}.", "Pass only one.")
    return listing.cik if listing else int(args.cik or 0)


def _close_tickers(typed: str, listings: dict[str, ListedCompany]) -> list[str]:
    """For a company's name, or a ticker without its class, given as a symbol. The list has the largest first."""
    name = re.compile(rf"(?:the )?{re.escape(typed)}\b", re.IGNORECASE)
    close = [
        ticker
        for ticker, listing in listings.items()
        if typed in (ticker.replace("-", ""), ticker.partition("-")[0]) or name.match(listing.name)
    ]
    return close[:2] or difflib.get_close_matches(typed, listings, 2, 0.75)


async def _company(survey: MarketCall, args: FilingsArguments, cik: int, since: date) -> _Found:
    url = edgar.submissions_url(cik)
    submissions = await survey.get("edgar", url, edgar.parse_submissions, absent=(404,))
    if url in survey.absent:
        raise UsageError("unknown_cik", f"EDGAR has no filer with CIK {cik}.", "Check the number, or pass a symbol.")
    if submissions is None:
        raise survey.error()
    filings = await in_thread(_wanted, submissions.filings, args.forms, since)
    pages = [page for page in submissions.older if page.newest >= since]
    for _ in range(_OLDER_PAGES):
        if not pages or len(filings) >= args.limit:
            break
        older = await survey.get("edgar", pages[0].url, edgar.parse_older_page, about="older filings")
        if older is None:
            break
        filings += await in_thread(_wanted, older, args.forms, since)
        del pages[0]
    if pages and len(filings) < args.limit:
        survey.gap(f"Filings up to {pages[0].newest} were not looked at; a query reaches them.")
    filings.sort(key=lambda filing: filing.filed, reverse=True)
    return _Found(f"SEC filings of {submissions.company}", url, filings, bool(pages))


async def _search(survey: MarketCall, args: FilingsArguments, cik: int, since: date) -> _Found:
    # A filing accepted in the evening is dated the next business day.
    until = eastern_date(survey.now) + timedelta(days=4)
    query = re.sub("[“”„]", '"', args.query)
    url = edgar.search_url(query, search_names(args.forms), cik, since, until)
    hits = await survey.get("edgar", url, edgar.parse_search)
    if hits is None:
        raise survey.error()
    filings = _wanted(hits.filings, args.forms, since)
    return _Found("SEC full-text search", "https://www.sec.gov/edgar/search/", filings, hits.more)


def _wanted(filings: list[Filing], wanted: list[str], since: date) -> list[Filing]:
    return [f for f in filings if f.filed >= since and (not wanted or is_among(f.form, wanted))]


def _summary(args: FilingsArguments, shown: int, total: int, more: bool, since: date, partial: bool) -> str:
    filer = args.symbol or (args.cik and f"CIK {args.cik}")
    scope = f"{f' by {filer}' if filer else ''}{' matching the query' if args.query else ''} since {since}"
    if not total:
        return f"Incomplete: what could be read has no filings{scope}." if partial else f"No filings{scope}."
    count = (
        f"{shown} of {total}{' or more' if more else ''} filings" if more or shown < total else counted(total, "filing")
    )
    return f"{count}{scope}, {'best match' if args.query else 'newest'} first."


def _row(filing: Filing, cik: int) -> Row:
    meaning, url = form_meaning(filing.form), filing.url(cik)
    # Nearly every 8-K has exhibits, so they are named only where they are all it has.
    telling = [item for item in filing.items if item != "9.01"] or filing.items
    items = "; ".join(f"{item} {item_meaning(item)}".strip() for item in telling)
    pieces = (str(filing.filed), filing.company, f"form {filing.form}", meaning and f"({meaning})", items, url)
    data = {
        "filed": filing.filed.isoformat(),
        "form": filing.form,
        "meaning": meaning or None,
        "items": {item: item_meaning(item) or None for item in filing.items},
        "accession": filing.accession,
        "url": url,
    }
    return Row(
        " ".join(filter(None, pieces)), data | ({"company": filing.company, "cik": filing.cik} if filing.cik else {})
    )


TOOL = Tool(
    "market_filings",
    "A company's SEC filings with forms and 8-K items spelled out, or a full-text search of filings.",
    FilingsArguments,
    run,
    positional="query",
)
