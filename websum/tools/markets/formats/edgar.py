"""SEC EDGAR: the ticker list, a filer's submissions, and full-text search."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from datetime import date
from typing import Any
from urllib.parse import quote, urlencode

from websum.tools.markets.formats.rows import Parsed, matching, number, optional_text, read_rows, text
from websum.tools.markets.symbols import listing_key

TICKERS_URL = "https://www.sec.gov/files/company_tickers.json"
_SUBMISSIONS = "https://data.sec.gov/submissions/"


@dataclass(frozen=True, slots=True)
class ListedCompany:
    cik: int
    name: str


@dataclass(frozen=True, slots=True)
class Filing:
    # No time of day: `acceptanceDateTime` ends in Z for every filer, but is Eastern Time for many.
    filed: date
    form: str
    accession: str
    document: str
    items: tuple[str, ...]
    cik: int = 0  # With `company`, set by a search.
    company: str = ""

    def url(self, cik: int) -> str:
        folder = f"https://www.sec.gov/Archives/edgar/data/{self.cik or cik}/{self.accession.replace('-', '')}"
        return f"{folder}/{quote(self.document) or f'{self.accession}-index.htm'}"


@dataclass(frozen=True, slots=True)
class OlderPage:
    url: str
    newest: date


@dataclass(frozen=True, slots=True)
class Submissions:
    company: str
    filings: list[Filing]  # A year's worth or 1,000, whichever is more.
    older: list[OlderPage]  # Newest first.


@dataclass(frozen=True, slots=True)
class FilingMatches:
    filings: list[Filing]  # Best match first.
    more: bool  # The search has further pages.


def submissions_url(cik: int) -> str:
    return f"{_SUBMISSIONS}CIK{cik:010}.json"


def search_url(query: str, forms: list[str], cik: int | None, first: date, last: date) -> str:
    given = {"q": query, "forms": ",".join(forms), "ciks": f"{cik:010}" if cik else ""}
    fields = {name: value for name, value in given.items() if value}
    fields |= {"dateRange": "custom", "startdt": first.isoformat(), "enddt": last.isoformat()}
    return f"https://efts.sec.gov/LATEST/search-index?{urlencode(fields, quote_via=quote)}"


def parse_tickers(body: bytes) -> Parsed[dict[str, ListedCompany]]:
    def listing(row: Any) -> tuple[str, ListedCompany]:
        ticker = matching(r"[A-Z0-9-]{1,12}", listing_key(row["ticker"]))
        return ticker, ListedCompany(int(number(row["cik_str"])), text(row["title"]))

    rows = read_rows(list(json.loads(body).values()), listing)
    if not rows.value:
        raise ValueError("no tickers")
    return Parsed(dict(rows.value), rows.unreadable)


def parse_submissions(body: bytes) -> Parsed[Submissions]:
    def page(row: Any) -> OlderPage:
        name = matching(r"CIK\d{10}-submissions-\d+\.json", row["name"])
        return OlderPage(_SUBMISSIONS + name, date.fromisoformat(row["filingTo"]))

    filer = json.loads(body)
    filings, pages = _from_columns(filer["filings"]["recent"]), read_rows(filer["filings"].get("files", []), page)
    older = sorted(pages.value, key=lambda page: page.newest, reverse=True)
    return Parsed(Submissions(text(filer["name"], 100), filings.value, older), filings.unreadable + pages.unreadable)


def parse_older_page(body: bytes) -> Parsed[list[Filing]]:
    return _from_columns(json.loads(body))


def parse_search(body: bytes) -> Parsed[FilingMatches]:
    def hit(row: Any) -> Filing:
        source, (accession, _, document) = row["_source"], row["_id"].partition(":")
        company = re.sub(r" \(CIK \d+\)$", "", text(source["display_names"][0]))
        items = ",".join(source.get("items") or ())
        cik = int(number(source["ciks"][0]))
        return _filing(source["file_date"], source["form"], accession, document, items, cik, text(company, 100))

    answer = json.loads(body)
    if answer.get("timed_out"):
        raise ValueError("the search did not finish")
    hits = read_rows(answer["hits"]["hits"], hit)
    best: dict[str, Filing] = {}
    for filing in hits.value:  # Each exhibit of a filing is a hit of its own.
        best.setdefault(filing.accession, filing)
    more = number(answer["hits"]["total"]["value"]) > len(answer["hits"]["hits"])
    return Parsed(FilingMatches(list(best.values()), more), hits.unreadable)


def _from_columns(table: Any) -> Parsed[list[Filing]]:
    columns = [table[name] for name in ("filingDate", "form", "accessionNumber", "primaryDocument", "items")]
    # Columns of unequal length would pair one filing's date with another's form.
    return read_rows(list(zip(*columns, strict=True)), lambda row: _filing(*row))


def _filing(filed: Any, form: Any, accession: Any, document: Any, items: Any, cik: int = 0, name: str = "") -> Filing:
    form = text(form, 20)
    # Other forms use the field for their own codes.
    numbers = tuple(re.findall(r"\b\d\.\d\d\b", items or "")) if form.startswith("8-K") else ()
    accession = matching(r"\d{10}-\d\d-\d{6}", accession)
    return Filing(date.fromisoformat(filed), form, accession, optional_text(document), numbers, cik, name)
