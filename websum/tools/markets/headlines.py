"""Which feeds are asked for a symbol, a query or the market, and which of their entries are on the subject."""

from __future__ import annotations

import asyncio
import math
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING
from urllib.parse import quote
from zoneinfo import ZoneInfo

from websum.core.errors import WebsumError
from websum.net.urls import owner_domain
from websum.runtime.deadline import in_thread
from websum.tools.markets.formats import feeds
from websum.tools.markets.formats.feeds import Feed, Headline
from websum.tools.markets.formats.rows import optional_text
from websum.tools.markets.sources import SOURCES
from websum.tools.markets.stories import Sighting
from websum.tools.markets.survey import MarketCall
from websum.tools.markets.symbols import mention_pattern, with_separator
from websum.tools.markets.trading_days import EASTERN, eastern_date

if TYPE_CHECKING:
    from websum.net.downloader import Downloader
    from websum.search import Hit

_SEARCHES = ("web_search", "bing_news", "google_news")
_ROUGH_TIMES = ("web_search", "bing_news")
_SEARCH_RESULTS = 20  # One request's worth.
_PER_SYMBOL = {"yahoo_news": feeds.yahoo_url, "seeking_alpha": feeds.seeking_alpha_url}
_CLOCK_SKEW = timedelta(minutes=15)
_ABANDONED_AFTER = timedelta(days=7)  # A retired feed goes on serving its last entries.
_COMPANY_SUFFIX = re.compile(
    r"^The |(?:\.com)?,? (?:Inc|Corp|Corporation|Company|Co|Ltd|Limited|plc|Holdings?|Group)\b.*"
)


@dataclass(frozen=True, slots=True)
class _FeedRequest:
    source: str
    url: str  # Or, for the search provider, the words to search for.
    symbol: str = ""


@dataclass(slots=True)
class Headlines:
    sightings: list[Sighting] = field(default_factory=list)
    answered: list[str] = field(default_factory=list)  # Source titles.
    unknown: list[str] = field(default_factory=list)  # Symbols.
    barred: int = 0  # Recent entries that link to a domain which the operator rules out.


async def collect(survey: MarketCall, symbols: list[str], query: str, since: datetime, market: bool) -> Headlines:
    requests = _plan(symbols, query, math.ceil((survey.now - since) / timedelta(days=1)), market)
    survey.require(*dict.fromkeys(request.source for request in requests))
    asking = (_search(survey, r, since) if r.source == "web_search" else _ask(survey, r) for r in requests)
    answers = dict(zip(requests, await asyncio.gather(*asking), strict=True))
    survey.require_answer()
    found = {request: feed for request, feed in answers.items() if feed}
    sightings = await in_thread(_on_subject, found, symbols, query, market)

    def is_unknown(symbol: str) -> bool:
        denied = feeds.seeking_alpha_url(symbol) in survey.absent
        yahoo_answered = _FeedRequest("yahoo_news", feeds.yahoo_url(symbol), symbol) in found
        return denied and yahoo_answered and not any(symbol in seen.symbols for seen in sightings)

    titles = dict.fromkeys(SOURCES[request.source].title for request in found)
    refused = await in_thread(_refused, survey.call.services.downloader, sightings)
    return Headlines(
        [seen for seen in sightings if seen.entry.url not in refused],
        list(titles),
        list(filter(is_unknown, symbols)),
        len({seen.entry.url for seen in sightings if seen.entry.published >= since} & refused),
    )


def _refused(downloader: Downloader, sightings: list[Sighting]) -> set[str]:
    """As in a search, the domain lists hold for what a source links to as well as for the source."""
    refused = set()
    for url in {seen.entry.url for seen in sightings}:
        try:
            downloader.check(url)
        except WebsumError as error:
            if error.code in ("domain_blocked", "domain_not_allowed"):
                refused.add(url)
    return refused


def _plan(symbols: list[str], query: str, days: int, market: bool) -> list[_FeedRequest]:
    requests = [_FeedRequest(name, url(symbol), symbol) for name, url in _PER_SYMBOL.items() for symbol in symbols]
    searches = {symbol: f"{with_separator(symbol, '.').lstrip('^')} {query or 'stock'}" for symbol in symbols}
    for symbol, words in (searches or ({"": query} if query else {})).items():
        requests += [_FeedRequest("web_search", words, symbol)] if query else []
        requests.append(_FeedRequest("bing_news", feeds.bing_url(words), symbol))
        requests.append(_FeedRequest("google_news", feeds.google_url(words, days), symbol))
    if symbols or query:
        requests += [_FeedRequest(name, url) for name, url in feeds.WIRE_FEEDS.items()]
    if market or not symbols:
        requests += [_FeedRequest(name, url) for name, url in feeds.MARKET_FEEDS.items()]
    return requests


async def _ask(survey: MarketCall, request: _FeedRequest) -> Feed | None:
    name = request.source
    standing = name in feeds.MARKET_FEEDS or name in feeds.WIRE_FEEDS
    parse = feeds.parse_standing_feed if standing else feeds.parse_feed
    absent = (404,) if name == "seeking_alpha" else ()
    feed = await survey.get(name, request.url, parse, about=request.symbol, absent=absent)
    if feed is None:
        return None
    latest = survey.now + _CLOCK_SKEW
    entries = [_from_pacific(entry, latest) for entry in feed.entries] if name == "bing_news" else feed.entries
    possible = [entry for entry in entries if entry.published <= latest]
    survey.unreadable(name, len(entries) - len(possible))
    if standing and possible and survey.now - (newest := max(e.published for e in possible)) > _ABANDONED_AFTER:
        survey.gap(f"The feed of {SOURCES[name].title} has not moved since {eastern_date(newest)}.")
    return replace(feed, entries=possible)


async def _search(survey: MarketCall, request: _FeedRequest, since: datetime) -> Feed | None:
    from websum.search import SearchQuery

    query = SearchQuery(request.url, _SEARCH_RESULTS, start_date=since.date(), category="news", max_requests=1)
    if (answer := await survey.search(query, request.symbol)) is None:
        return None
    if answer.partial:
        survey.gap("Some search engines or providers failed.")
    entries = [entry for hit in answer.hits if (entry := _as_entry(hit, survey.now))]
    if answer.hits and not entries:
        survey.gap("The search results had no dates, so they are left out; `search` lists them.")
    return Feed("", entries)


def _as_entry(hit: Hit, now: datetime) -> Headline | None:
    """A headline without a date cannot be placed before or after a move. One with only a day is put at its noon."""
    noon = min(datetime.fromisoformat(f"{hit.published}T12:00").replace(tzinfo=EASTERN), now) if hit.published else None
    published, title = hit.published_at or noon, optional_text(hit.title)
    if not (published and title) or published > now + _CLOCK_SKEW:
        return None
    url = quote(hit.address, safe="%/:?#[]@!$&'()*+,;=~")
    return Headline(title, url, published, owner_domain(url), optional_text(hit.snippet, 2000))


def _from_pacific(entry: Headline, latest: datetime) -> Headline:
    """Bing is reported to label US Pacific time as GMT. It does not say so, so its times are shown as rough."""
    corrected = entry.published.replace(tzinfo=ZoneInfo("America/Los_Angeles")).astimezone(UTC)
    return replace(entry, published=corrected) if corrected <= latest else entry


def _on_subject(found: dict[_FeedRequest, Feed], symbols: list[str], query: str, market: bool) -> list[Sighting]:
    from websum.text.words import terms

    tagged = {symbol: mention_pattern(symbol, tagged_only=True) for symbol in symbols}
    loose = {symbol: mention_pattern(symbol, tagged_only=False) for symbol in symbols}
    companies = {request.symbol: _company(feed) for request, feed in found.items() if request.source == "seeking_alpha"}
    wanted = set(terms(query))

    def mentions(symbol: str, source: str, words: str) -> bool:
        if source in feeds.WIRE_FEEDS:  # Anyone's release may name a large company, but only its own has the tag.
            return bool(tagged[symbol].search(words))
        company = companies.get(symbol)
        return bool(loose[symbol].search(words) or (company and company.search(words)))

    sightings = []
    for request, feed in found.items():
        source = request.source
        for entry in feed.entries:
            words = f"{entry.title} {entry.summary}"
            about = [
                s for s in symbols if (s == request.symbol and source in _PER_SYMBOL) or mentions(s, source, words)
            ]
            matches = bool(about) if symbols else source in _SEARCHES or bool(wanted and wanted <= set(terms(words)))
            if matches or (market and source in feeds.MARKET_FEEDS):
                sightings.append(
                    Sighting(entry, SOURCES[source].title, tuple(about), not matches, source in _ROUGH_TIMES)
                )
    return sightings


def _company(feed: Feed) -> re.Pattern[str] | None:
    """Headlines name the company and not its ticker. Seeking Alpha's feed is titled with that name."""
    name, found, _ = feed.title.partition(" - News and Analysis")
    name = _COMPANY_SUFFIX.sub("", name)
    if not found or len(name) < 3:
        return None
    return re.compile(rf"\b(?:{re.escape(name)}|{re.escape(name.title())})(?!\w)")
