"""The SEC's EDGAR: its ticker list, a filer's submissions, full-text search, and its form types in plain words."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from datetime import date
from typing import Any
from urllib.parse import quote, urlencode

from websum.tools.markets.parsing import Parsed, matching, number, optional_text, read_rows, text
from websum.tools.markets.symbols import listing_key, split_items

TICKERS_URL = "https://www.sec.gov/files/company_tickers.json"
_SUBMISSIONS = "https://data.sec.gov/submissions/"


class ListedCompany:
    """An entry in the SEC's list of tickers. The CIK is its number for a filer."""

    def __init__(self, row: Any) -> None:
        self.ticker = matching(r"[A-Z0-9-]{1,12}", listing_key(row["ticker"]))
        self.cik = int(number(row["cik_str"]))
        self.name = text(row["title"])


@dataclass(frozen=True, slots=True)
class Filing:
    """One filing, with the main document that it links to."""

    # No time of day is kept: `acceptanceDateTime` ends in Z for every filer, but is Eastern Time for many.
    filed: date
    form: str
    accession: str
    document: str
    items: tuple[str, ...]
    cik: int = 0  # With `company`, it is set where the filer is not the one asked about.
    company: str = ""

    def url(self, cik: int) -> str:
        folder = f"https://www.sec.gov/Archives/edgar/data/{self.cik or cik}/{self.accession.replace('-', '')}"
        return f"{folder}/{quote(self.document) or f'{self.accession}-index.htm'}"


class OlderPage:
    """A further page of a filer's history."""

    def __init__(self, row: Any) -> None:
        self.url = _SUBMISSIONS + matching(r"CIK\d{10}-submissions-\d+\.json", row["name"])
        self.newest = date.fromisoformat(row["filingTo"])


@dataclass(frozen=True, slots=True)
class Submissions:
    """A filer's recent filings, and where its older ones are."""

    company: str
    filings: list[Filing]  # There is a year's worth or 1,000, whichever is more.
    older: list[OlderPage]  # The newest comes first.

    @property
    def succession(self) -> date | None:
        """The day on which this filer took the place of another, as a new holding company does."""
        days = [filing.filed for filing in self.filings if filing.form in ("8-K12B", "8-K12G3")]
        # A filer with periodic reports from before that day has kept its CIK.
        reports = (filing for filing in self.filings if filing.form in ("10-K", "10-Q"))
        return None if not days or any(report.filed < min(days) for report in reports) else min(days)


@dataclass(frozen=True, slots=True)
class FilingMatches:
    """The answer of a full-text search."""

    filings: list[Filing]  # The best match comes first.
    more: bool  # The search has further pages.


def submissions_url(cik: int) -> str:
    return f"{_SUBMISSIONS}CIK{cik:010}.json"


def search_url(query: str, forms: list[str], cik: int | None, first: date, last: date) -> str:
    given = {"q": query, "forms": ",".join(forms), "ciks": f"{cik:010}" if cik else ""}
    fields = {name: value for name, value in given.items() if value}
    fields |= {"dateRange": "custom", "startdt": first.isoformat(), "enddt": last.isoformat()}
    return f"https://efts.sec.gov/LATEST/search-index?{urlencode(fields, quote_via=quote)}"


def parse_tickers(body: bytes) -> Parsed[dict[str, ListedCompany]]:
    rows = read_rows(list(json.loads(body).values()), ListedCompany, at_least_one=True)
    return Parsed({company.ticker: company for company in rows.value}, rows.unreadable)


def parse_submissions(body: bytes) -> Parsed[Submissions]:
    filer = json.loads(body)
    filings = _from_columns(filer["filings"]["recent"])
    pages = read_rows(filer["filings"].get("files", []), OlderPage)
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
    """Read a table that has one list for each field."""
    columns = [table[name] for name in ("filingDate", "form", "accessionNumber", "primaryDocument", "items")]
    # Columns of unequal length would pair one filing's date with another's form.
    return read_rows(list(zip(*columns, strict=True)), lambda row: _filing(*row))


def _filing(filed: Any, form: Any, accession: Any, document: Any, items: Any, cik: int = 0, name: str = "") -> Filing:
    form = text(form, 20)
    # Other forms use the field for their own codes.
    numbers = tuple(re.findall(r"\b\d\.\d\d\b", items or "")) if form.startswith("8-K") else ()
    accession = matching(r"\d{10}-\d\d-\d{6}", accession)
    return Filing(date.fromisoformat(filed), form, accession, optional_text(document), numbers, cik, name)


# Form types and 8-K items

_FORMS = {
    "10-K": "annual report",
    "10-Q": "quarterly report",
    "8-K": "current report",
    "8-K12B": "notice of a successor company",
    "20-F": "foreign issuer's annual report",
    "40-F": "Canadian issuer's annual report",
    "6-K": "foreign issuer's current report",
    "11-K": "employee plan's annual report",
    "ARS": "annual report to shareholders",
    "NT 10-K": "late annual report notice",
    "NT 10-Q": "late quarterly report notice",
    "NT 20-F": "late annual report notice",
    "3": "new insider's holdings",
    "4": "insider transaction",
    "5": "insider's annual statement",
    "144": "notice of a planned insider sale",
    "SCHEDULE 13D": "stake over 5%, may seek influence",
    "SCHEDULE 13G": "passive stake over 5%",
    "13F-HR": "investment manager's holdings",
    "13F-NT": "holdings reported by another manager",
    "S-1": "registration of an offering",
    "S-3": "shelf registration",
    "S-3ASR": "automatic shelf registration",
    "S-4": "registration for a merger or exchange",
    "S-8": "employee stock plan registration",
    "S-11": "real estate company's registration",
    "F-1": "foreign issuer's registration of an offering",
    "F-3": "foreign issuer's shelf registration",
    "F-4": "foreign issuer's registration for a merger or exchange",
    **dict.fromkeys(("424B1", "424B2", "424B3", "424B4", "424B5", "424B7", "424B8"), "offering prospectus"),
    "FWP": "offering material",
    "EFFECT": "registration took effect",
    "POS AM": "amendment to an effective registration",
    "RW": "registration withdrawn",
    "D": "private offering notice",
    "425": "merger communication",
    "DEF 14A": "proxy statement",
    "PRE 14A": "preliminary proxy statement",
    "DEFA14A": "additional proxy material",
    "DEFM14A": "merger proxy statement",
    "PREM14A": "preliminary merger proxy statement",
    "DEFC14A": "contested proxy statement",
    "DFAN14A": "non-management proxy material",
    "PX14A6G": "shareholder's exempt solicitation",
    "DEF 14C": "information statement",
    "SC TO-T": "tender offer by a third party",
    "SC TO-I": "tender offer by the issuer",
    "SC 14D9": "response to a tender offer",
    "SC 13E3": "going-private transaction",
    "8-A12B": "registration for an exchange listing",
    "10-12B": "registration for a listing, often a spin-off",
    "25": "delisting notice",
    "25-NSE": "delisting notice by the exchange",
    "15-12G": "deregistration",
    "CORRESP": "letter to the SEC",
    "UPLOAD": "letter from the SEC",
    "SD": "specialized disclosure",
    "N-CSR": "fund's shareholder report",
    "N-PX": "proxy voting record",
    "NPORT-P": "fund's portfolio holdings",
}
ITEM_MEANINGS = {
    "1.01": "material agreement",
    "1.02": "material agreement ended",
    "1.03": "bankruptcy or receivership",
    "1.04": "mine safety",
    "1.05": "material cybersecurity incident",
    "2.01": "acquisition or disposal completed",
    "2.02": "results of operations",
    "2.03": "new financial obligation",
    "2.04": "obligation accelerated or increased",
    "2.05": "exit or disposal costs",
    "2.06": "material impairment",
    "3.01": "delisting notice, listing rule failed or listing moved",
    "3.02": "unregistered sale of equity",
    "3.03": "holders' rights modified",
    "4.01": "auditor changed",
    "4.02": "past financial statements not to be relied on",
    "5.01": "change in control",
    "5.02": "director or officer change, or their pay",
    "5.03": "charter, bylaws or fiscal year changed",
    "5.04": "benefit plan trading suspended",
    "5.05": "code of ethics amended or waived",
    "5.06": "shell company status changed",
    "5.07": "shareholder vote",
    "5.08": "shareholder director nominations",
    "6.01": "asset-backed securities material",
    "6.02": "servicer or trustee changed",
    "6.03": "credit enhancement changed",
    "6.04": "required distribution missed",
    "6.05": "Securities Act update",
    "6.06": "static pool",
    "6.10": "asset-backed issuer's alternative filing",
    "7.01": "Regulation FD disclosure",
    "8.01": "other events",
    "9.01": "exhibits",
}
# Large companies file these by the dozen, and banks by the thousand.
_ROUTINE = frozenset({"3", "4", "5", "144", "SCHEDULE 13G", "424B2", "FWP"})


def _squeezed(form: str) -> str:
    return re.sub(r"[^A-Z0-9/]", "", form.upper())


# EDGAR has two names for each of these schedules, and recent filings use the long one.
_RENAMED = {"SCHEDULE 13D": "SC 13D", "SCHEDULE 13G": "SC 13G"}
_SPELLINGS = (
    {_squeezed(form): form for form in _FORMS}
    | {_squeezed(old): form for form, old in _RENAMED.items()}
    | {"13D": "SCHEDULE 13D", "13G": "SCHEDULE 13G", "13F": "13F-HR"}
)


def base_form(form: str) -> str:
    """Return EDGAR's name for a form as typed or filed, such as 8-K for `8k` and `8-K/A`."""
    plain = " ".join(form.upper().split()).removeprefix("FORM ").removesuffix("/A")
    return _SPELLINGS.get(_squeezed(plain), plain)


def parse_forms(typed: list[str]) -> list[str]:
    """Names hold spaces (DEF 14A), so a space separates only forms that are each known."""
    forms = []
    for piece in split_items(typed):
        one_name = is_known(piece) or not all(map(is_known, piece.split()))
        for word in [piece] if one_name else piece.split():
            form = base_form(word) + ("/A" if word.strip().upper().endswith("/A") else "")
            if not re.fullmatch(r"[A-Z0-9][A-Z0-9 ./-]{0,19}", form):
                raise ValueError(f"expected a form type such as 8-K or DEF 14A, not {word[:30]!r}")
            forms.append(form)
    return list(dict.fromkeys(forms))


def is_known(form: str) -> bool:
    return base_form(form) in _FORMS


def is_routine(form: str) -> bool:
    return base_form(form) in _ROUTINE


def is_among(form: str, wanted: list[str]) -> bool:
    """A form that is asked for brings its amendments, and 424B every prospectus."""
    base = base_form(form)
    names = (base, f"{base}/A" if form.endswith("/A") else "", "424B" if base.startswith("424B") else "")
    return any(name in wanted for name in names)


def search_names(wanted: list[str]) -> list[str]:
    """Full-text search filters by base form, under whichever name it was filed."""
    names = [form for form in _FORMS if is_among(form, wanted)] + [base_form(form) for form in wanted if form != "424B"]
    return list(dict.fromkeys(names + [_RENAMED[name] for name in names if name in _RENAMED]))


def form_meaning(form: str) -> str:
    meaning = _FORMS.get(base_form(form), "")
    return f"amended {meaning}" if meaning and form.endswith("/A") else meaning
