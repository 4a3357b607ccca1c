"""`market_filings` lists a company's SEC filings, or searches their text."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from websum.core.errors import UsageError
from websum.core.result import NextCall, Result
from websum.runtime.deadline import in_thread
from websum.tools.arguments import Deadline, MaxTokens, Phrases
from websum.tools.base import Call, Tool
from websum.tools.markets import edgar
from websum.tools.markets.call import MarketArguments, MarketCall, Row, Section, symbol_synonyms
from websum.tools.markets.edgar import Filing, ListedCompany, Submissions
from websum.tools.markets.sources import HOUR
from websum.tools.markets.symbols import Symbol, at_most, listing_key, ticker_in, with_separator
from websum.tools.markets.trading_days import eastern_date

MAX_DAYS = 3660
MAX_LIMIT = 50
_OLDER_PAGES = 4  # One call reads so many further pages of a filer's history at most.
_TICKERS_LIFETIME = 24 * HOUR


def _parse_cik(typed: str) -> str:
    if found := re.fullmatch(r"(?:CIK[\s:#]*)?0*([1-9]\d{0,9})", typed.strip("\ufeff "), re.IGNORECASE | re.ASCII):
        return found[1]
    raise ValueError("expected the SEC's number for a filer, such as 320193; a ticker goes in symbol")


Cik = Annotated[
    str, AfterValidator(_parse_cik), BeforeValidator(lambda typed: str(typed), json_schema_input_type=str | int)
]


class FilingsArguments(MarketArguments):
    """The arguments of `market_filings`."""

    synonyms = symbol_synonyms("symbol") | {"form": "forms", "context": "query"}

    symbol: Symbol | None = Field(None, description="The company's ticker.")
    cik: Cik | None = Field(None, description="Or its SEC number.")
    query: str = Field("", max_length=300, description="Search the filings' text. Quote an exact phrase.")
    forms: Annotated[Phrases, AfterValidator(edgar.parse_forms), at_most(20)] = Field(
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
    """The filings that were found, and the title and URL of their fence."""

    title: str
    url: str
    filings: list[Filing]
    more: bool  # There may be others in the period.
    note: str = ""


async def run(call: Call, args: FilingsArguments, now: datetime | None = None) -> Result:
    market = MarketCall(call, args, now)
    market.require_any("edgar")
    days = args.days or (400 if args.forms else 90)  # Whoever asks for the 10-K wants the latest, up to a year old.
    since = eastern_date(market.now) - timedelta(days=days)
    cik = await _filer_cik(market, args)
    found = await (_search(market, args, cik, since) if args.query else _company_filings(market, args, cik, since))

    filings, notes = found.filings, [found.note] if found.note else []
    routine = [filing for filing in filings if edgar.is_routine(filing.form)]
    is_crowded = len(filings) > args.limit and 0 < len(routine) < len(filings)
    if is_crowded and not (args.forms or args.query):
        filings = [filing for filing in filings if not edgar.is_routine(filing.form)]
        kinds = Counter(edgar.base_form(filing.form) for filing in routine).most_common()
        listed = ", ".join(f"{count} of form {form} ({edgar.form_meaning(form)})" for form, count in kinds)
        notes.append(f"Routine filings left out: {listed}. Name them in forms to see them.")
    if not filings and (unknown := [form for form in args.forms if not edgar.is_known(form) and form != "424B"]):
        notes.append(f"Check the spelling of {', '.join(unknown)}: it is not a common form type.")
    if not cik and (ticker := ticker_in(args.query)):
        notes.append(f"If {ticker} is a ticker, pass it as symbol to list the company's own filings.")

    shown = filings[: args.limit]
    given, more = args.model_dump(exclude_defaults=True), None
    if args.limit < min(len(filings), MAX_LIMIT):
        more = NextCall("market_filings", given | {"limit": min(len(filings), 3 * args.limit, MAX_LIMIT)})
    elif not filings and days < MAX_DAYS:
        more = NextCall("market_filings", given | {"days": min(days * 4, MAX_DAYS)}, "Further back")
    filer = args.symbol or (args.cik and f"CIK {args.cik}")
    scope = f"{f'by {filer} ' if filer else ''}{'matching the query ' if args.query else ''}since {since}"
    order = "best match" if args.query else "newest"
    base = Result(
        data={"since": since.isoformat(), "cik": cik or None},
        summary=market.count(len(shown), len(filings), ("filing", "filings"), scope, order, found.more),
        truncated=found.more or len(shown) < len(found.filings),
        notes=tuple(notes),
        next=more,
    )
    return await market.reply(base, [Section("filings", found.title, found.url, [_row(f, cik) for f in shown])])


async def _filer_cik(market: MarketCall, args: FilingsArguments) -> int:
    """Return the CIK, or 0 for a search of all filers."""
    if not args.symbol:
        return int(args.cik or 0)
    listings = await market.get("edgar", edgar.TICKERS_URL, edgar.parse_tickers, lifetime=_TICKERS_LIFETIME)
    if listings is None:
        raise market.error()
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
    """Find the tickers for a company's name, or for a ticker without its class. The list has the largest first."""
    name = re.compile(rf"(?:the )?{re.escape(typed)}\b", re.IGNORECASE)
    close = [
        ticker
        for ticker, listing in listings.items()
        if typed in (ticker.replace("-", ""), ticker.partition("-")[0]) or name.match(listing.name)
    ]
    return close[:2] or difflib.get_close_matches(typed, listings, 2, 0.75)


async def _company_filings(market: MarketCall, args: FilingsArguments, cik: int, since: date) -> _Found:
    """Return a company's filings, with those under its earlier CIK if it was reorganised in the period."""
    url = edgar.submissions_url(cik)
    submissions = await market.get("edgar", url, edgar.parse_submissions, absent=(404,))
    if url in market.absent_urls:
        raise UsageError("unknown_cik", f"EDGAR has no filer with CIK {cik}.", "Check the number, or pass a symbol.")
    if submissions is None:
        raise market.error()
    filings, has_more = await _history(market, args, submissions, since)
    note = ""
    if args.symbol and (day := submissions.succession) and day >= since and len(filings) < args.limit:
        earlier, note = await _predecessor_filings(market, args, cik, submissions, since)
        known = {filing.accession for filing in filings}  # Both may file the same report.
        filings += [filing for filing in earlier if filing.accession not in known]
    filings.sort(key=lambda filing: filing.filed, reverse=True)
    return _Found(f"SEC filings of {submissions.company}", url, filings, has_more, note)


async def _history(
    market: MarketCall, args: FilingsArguments, submissions: Submissions, since: date
) -> tuple[list[Filing], bool]:
    """Return a filer's wanted filings, and whether it has older pages in the period that were not read."""
    filings = await in_thread(_wanted, submissions.filings, args.forms, since)
    pages = [page for page in submissions.older if page.newest >= since]
    for _ in range(_OLDER_PAGES):
        if not pages or len(filings) >= args.limit:
            break
        older = await market.get("edgar", pages[0].url, edgar.parse_older_page, about="older filings")
        if older is None:
            break
        filings += await in_thread(_wanted, older, args.forms, since)
        del pages[0]
    if pages and len(filings) < args.limit:
        market.note_gap(f"Filings up to {pages[0].newest} were not looked at; a query reaches them.")
    return filings, bool(pages)


async def _predecessor_filings(
    market: MarketCall, args: FilingsArguments, cik: int, successor: Submissions, since: date
) -> tuple[list[Filing], str]:
    """Return the filings of the company that `successor` took the place of, and a note on them.

    EDGAR gives the ticker to the new CIK and links it to no old one. A report's cover names its ticker, so the old
    filer is taken to be the one of a like name that used this ticker in the year before.
    """
    day = successor.succession
    assert day and args.symbol
    url = edgar.search_url(with_separator(args.symbol, "."), ["10-K", "10-Q"], None, day - timedelta(days=365), day)
    reports = await market.get("edgar", url, edgar.parse_search, about="its predecessor")
    others = (report for report in (reports.filings if reports else ()) if report.cik != cik)
    if old := next((report for report in others if _are_alike(report.company, successor.company)), None):
        url = edgar.submissions_url(old.cik)
        if predecessor := await market.get("edgar", url, edgar.parse_submissions, about="its predecessor"):
            filings, _ = await _history(market, args, predecessor, since)
            note = f"The company was reorganised on {day}. Rows that name a filer are from its earlier CIK, {old.cik}."
            return [replace(filing, cik=old.cik, company=predecessor.company) for filing in filings], note
    market.note_gap(
        f"The company was reorganised on {day}. For its earlier filings, pass its old cik, or its name as query."
    )
    return [], ""


def _are_alike(name: str, other: str) -> bool:
    """Tell whether two companies' names begin alike, as `EXXON MOBIL CORP` and `ExxonMobil Holdings Corp` do."""
    first, second = (re.findall(r"\w+", re.sub(r"^the ", "", text.lower())) or [text] for text in (name, other))
    return "".join(first).startswith(second[0]) or "".join(second).startswith(first[0])


async def _search(market: MarketCall, args: FilingsArguments, cik: int, since: date) -> _Found:
    """Return the filings whose text matches the query, the best first."""
    # A filing accepted in the evening is dated the next business day.
    until = eastern_date(market.now) + timedelta(days=4)
    query = re.sub("[“”„]", '"', args.query)
    url = edgar.search_url(query, edgar.search_names(args.forms), cik, since, until)
    hits = await market.get("edgar", url, edgar.parse_search)
    if hits is None:
        raise market.error()
    filings = _wanted(hits.filings, args.forms, since)
    return _Found("SEC full-text search", "https://www.sec.gov/edgar/search/", filings, hits.more)


def _wanted(filings: list[Filing], wanted: list[str], since: date) -> list[Filing]:
    """Return those of `filings` that are of the wanted forms and in the period."""
    return [f for f in filings if f.filed >= since and (not wanted or edgar.is_among(f.form, wanted))]


def _row(filing: Filing, cik: int) -> Row:
    meaning, url = edgar.form_meaning(filing.form), filing.url(cik)
    items = {item: edgar.ITEM_MEANINGS.get(item) for item in filing.items}
    # Nearly every 8-K has exhibits, so they are named only where they are all it has.
    telling = [item for item in items if item != "9.01"] or items
    listed = "; ".join(f"{item} {items[item] or ''}".strip() for item in telling)
    pieces = (str(filing.filed), filing.company, f"form {filing.form}", meaning and f"({meaning})", listed, url)
    data: dict[str, Any] = {"filed": filing.filed, "form": filing.form, "meaning": meaning, "items": items}
    filer: dict[str, Any] = {"company": filing.company, "cik": filing.cik} if filing.cik else {}
    return Row.of(*pieces, **data, accession=filing.accession, url=url, **filer)


TOOL = Tool(
    "market_filings",
    "A company's SEC filings with forms and 8-K items spelled out, or a full-text search of filings.",
    FilingsArguments,
    run,
    positional="query",
)
