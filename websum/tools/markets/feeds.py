"""The RSS feeds of the news sources and the Federal Reserve: their addresses, their format, and which to ask."""

from __future__ import annotations

import asyncio
import math
import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import NamedTuple
from urllib.parse import parse_qs, quote, urlencode, urlsplit
from zoneinfo import ZoneInfo

from websum.convert.feeds import FeedEntry, read_feed, without_tags
from websum.convert.sniff import decode
from websum.core.download import Download
from websum.net.urls import owner_domain, without_tracking
from websum.runtime.deadline import in_thread
from websum.search import Hit, SearchQuery
from websum.text.words import terms
from websum.tools.markets.call import MarketCall
from websum.tools.markets.parsing import Parsed, matching, optional_text, read_rows, text
from websum.tools.markets.sources import SOURCES
from websum.tools.markets.symbols import for_yahoo, mention_pattern, with_separator
from websum.tools.markets.trading_days import eastern_date, eastern_moment

MARKET_FEEDS = {
    "cnbc": "https://www.cnbc.com/id/100003114/device/rss/rss.html",
    "marketwatch": "https://feeds.content.dowjones.io/public/rss/mw_topstories",
}
WIRE_FEEDS = {
    "globenewswire": "https://www.globenewswire.com/RssFeed/orgclass/1/feedTitle/"
    "GlobeNewswire%20-%20News%20about%20Public%20Companies",
}
FED_POLICY_FEED = "https://www.federalreserve.gov/feeds/press_monetary.xml"
FED_SPEECH_FEED = "https://www.federalreserve.gov/feeds/speeches.xml"

_MAX_ENTRIES = 200  # Google News, the longest, has 100.
_MAX_BYTES = 1_000_000
_URL_SIGNS = "%/:?#[]@!$&'()*+,;=~"  # Any other sign in a link is escaped, so that the link is one word of its row.
_YAHOO_UNKNOWN = "Yahoo! Finance: RSS feed not found"  # Yahoo sends this as a story, under HTTP 200.


@dataclass(frozen=True, slots=True)
class Headline:
    """One entry of a feed."""

    title: str
    url: str
    published: datetime
    publisher: str = ""
    summary: str = ""  # It includes the feed's tags, such as `Nasdaq:ACME`. It is searched, never shown.
    feed: str = ""  # This is the source's title. It and the fields below are set when headlines are collected.
    symbols: tuple[str, ...] = ()
    general: bool = False  # It is market news that was not found by a symbol or the query.
    rough_time: bool = False

    @property
    def is_opaque(self) -> bool:
        """Google News links are hundreds of characters long, and lead to the story only through its scripts."""
        return self.url.startswith("https://news.google.com/")

    @property
    def is_cut(self) -> bool:
        return self.title.endswith(("...", "…"))


@dataclass(frozen=True, slots=True)
class Feed:
    """A feed's title and entries."""

    title: str
    entries: list[Headline]


def yahoo_url(symbol: str) -> str:
    return f"https://feeds.finance.yahoo.com/rss/2.0/headline?s={quote(for_yahoo(symbol))}&region=US&lang=en-US"


def seeking_alpha_url(symbol: str) -> str:
    return f"https://seekingalpha.com/api/sa/combined/{quote(with_separator(symbol, '.'))}.xml"


def bing_url(query: str) -> str:
    newest_first = {"q": query, "qft": 'sortbydate="1"', "format": "rss", "mkt": "en-US"}
    return f"https://www.bing.com/news/search?{urlencode(newest_first)}"


def google_url(query: str, days: int) -> str:
    edition = {"q": f"{query} when:{days}d", "hl": "en-US", "gl": "US", "ceid": "US:en"}
    return f"https://news.google.com/rss/search?{urlencode(edition)}"


def parse_feed(body: bytes, *, standing: bool = False) -> Parsed[Feed]:
    """Read a feed. A `standing` one answers no query, and so is never rightly empty."""
    if len(body) > _MAX_BYTES:
        raise ValueError("too large for a list of headlines")
    feed = read_feed(decode(Download("", body)))
    if not feed.is_whole:
        raise ValueError("not a whole feed")
    items = [item for item in feed.entries[:_MAX_ENTRIES] if item.title != _YAHOO_UNKNOWN]
    entries = read_rows(items, _entry, at_least_one=standing)
    return Parsed(Feed(optional_text(feed.metadata.title), entries.value), entries.unreadable)


def _entry(item: FeedEntry) -> Headline:
    if not (item.published and 1990 <= item.published.year < 2200):
        raise ValueError("not a date of publication")
    publisher = optional_text(item.publisher, 60)
    return Headline(
        title=text(item.title).removesuffix(f" - {publisher}"),  # Google News ends each title with its publisher.
        url=_story_url(item.link, item.id),
        published=item.published,
        publisher=publisher,
        summary=optional_text(" ".join((*item.tags, without_tags(item.summary_html))), 2000),
    )


def _story_url(link: str, guid: str) -> str:
    """Return the story's own address, without click counters or tracking."""
    # Seeking Alpha links every news item to the symbol's page, and names the item only in its guid.
    if found := re.fullmatch(r"https://seekingalpha\.com/(MarketCurrent|Article):(\d+)", guid):
        return f"https://seekingalpha.com/{'article' if found[1] == 'Article' else 'news'}/{found[2]}"
    parts = urlsplit(link.strip())
    if parts.path == "/news/apiclick.aspx":  # This is Bing's click counter.
        parts = urlsplit(parse_qs(parts.query)["url"][0])
    url = quote(without_tracking(parts.geturl()), safe=_URL_SIGNS)
    return matching(r"https?://[^/?#].{0,2000}", url)


# Collecting the headlines on a subject

_SEARCHES = ("web_search", "bing_news", "google_news")
_ROUGH_TIMES = ("web_search", "bing_news")  # The times that these sources give may be hours off.
_SEARCH_RESULTS = 20  # One request brings so many.
_SYMBOL_FEEDS = {"yahoo_news": yahoo_url, "seeking_alpha": seeking_alpha_url}
_CLOCK_SKEW = timedelta(minutes=15)  # An entry may be dated this far into the future.
_ABANDONED_AFTER = timedelta(days=7)  # A retired feed goes on serving its last entries.
_COMPANY_SUFFIX = re.compile(
    r"^The |(?:\.com)?,? (?:Inc|Corp|Corporation|Company|Co|Ltd|Limited|plc|Holdings?|Group)\b.*"
)


class _FeedRequest(NamedTuple):
    """One question to one source."""

    source: str
    url: str  # For the search provider, it holds the words to search for.
    symbol: str = ""


class Headlines(NamedTuple):
    """What the feeds have on a subject."""

    copies: list[Headline]
    answered: list[str]  # These are the titles of the sources.
    unknown: list[str]  # No feed knows these symbols.
    blocked: int  # So many recent entries link to a domain that the operator rules out.


async def collect_headlines(
    market: MarketCall, symbols: list[str], query: str, since: datetime, with_market: bool
) -> Headlines:
    """Ask every feed that may have news on the symbols, the query or the market."""
    requests = _requests_for(symbols, query, math.ceil((market.now - since) / timedelta(days=1)), with_market)
    market.require_any(*dict.fromkeys(request.source for request in requests))
    asking = (_search(market, r, since) if r.source == "web_search" else _read_feed(market, r) for r in requests)
    answers = dict(zip(requests, await asyncio.gather(*asking), strict=True))
    market.require_answer()
    found = {request: feed for request, feed in answers.items() if feed}
    copies = await in_thread(_on_subject, found, symbols, query, with_market)

    def is_unknown(symbol: str) -> bool:
        denied = seeking_alpha_url(symbol) in market.absent_urls
        yahoo_answered = _FeedRequest("yahoo_news", yahoo_url(symbol), symbol) in found
        return denied and yahoo_answered and not any(symbol in copy.symbols for copy in copies)

    titles = dict.fromkeys(SOURCES[request.source].title for request in found)
    # As in a search, the domain lists hold for what a source links to as well as for the source.
    admits = SearchQuery("").under(market.call.settings).admits
    refused = await in_thread(lambda: {copy.url for copy in copies if not admits(copy.url)})
    return Headlines(
        [copy for copy in copies if copy.url not in refused],
        list(titles),
        list(filter(is_unknown, symbols)),
        len({copy.url for copy in copies if copy.published >= since} & refused),
    )


def _requests_for(symbols: list[str], query: str, days: int, with_market: bool) -> list[_FeedRequest]:
    """Decide which feeds to ask, and for what."""
    requests = [_FeedRequest(name, url(symbol), symbol) for name, url in _SYMBOL_FEEDS.items() for symbol in symbols]
    searches = {symbol: f"{with_separator(symbol, '.').lstrip('^')} {query or 'stock'}" for symbol in symbols}
    for symbol, words in (searches or ({"": query} if query else {})).items():
        requests += [_FeedRequest("web_search", words, symbol)] if query else []
        requests.append(_FeedRequest("bing_news", bing_url(words), symbol))
        requests.append(_FeedRequest("google_news", google_url(words, days), symbol))
    if symbols or query:
        requests += [_FeedRequest(name, url) for name, url in WIRE_FEEDS.items()]
    if with_market or not symbols:
        requests += [_FeedRequest(name, url) for name, url in MARKET_FEEDS.items()]
    return requests


async def _read_feed(market: MarketCall, request: _FeedRequest) -> Feed | None:
    """Return one feed, without the entries that are dated in the future."""
    name = request.source
    standing = name in MARKET_FEEDS or name in WIRE_FEEDS
    absent = (404,) if name == "seeking_alpha" else ()
    parse = partial(parse_feed, standing=standing)
    feed = await market.get(name, request.url, parse, about=request.symbol, absent=absent)
    if feed is None:
        return None
    latest = market.now + _CLOCK_SKEW
    entries = [_from_pacific(entry, latest) for entry in feed.entries] if name == "bing_news" else feed.entries
    possible = [entry for entry in entries if entry.published <= latest]
    market.note_unreadable(name, len(entries) - len(possible))
    if standing and possible and market.now - (newest := max(e.published for e in possible)) > _ABANDONED_AFTER:
        market.note_gap(f"The feed of {SOURCES[name].title} has not moved since {eastern_date(newest)}.")
    return replace(feed, entries=possible)


async def _search(market: MarketCall, request: _FeedRequest, since: datetime) -> Feed | None:
    """Return the search provider's news, in the form of a feed."""
    query = SearchQuery(request.url, _SEARCH_RESULTS, start_date=since.date(), category="news", max_requests=1)
    if (answer := await market.search(query, request.symbol)) is None:
        return None
    if answer.partial:
        market.note_gap("Some search engines or providers failed.")
    entries = [entry for hit in answer.hits if (entry := _as_headline(hit, market.now))]
    if answer.hits and not entries:
        market.note_gap("The search results had no dates, so they are left out; `search` lists them.")
    return Feed("", entries)


def _as_headline(hit: Hit, now: datetime) -> Headline | None:
    """A headline without a date cannot be placed before or after a move. One with only a day is put at its noon."""
    noon = min(eastern_moment(date.fromisoformat(hit.published), 12), now) if hit.published else None
    published, title = hit.published_at or noon, optional_text(hit.title)
    if not (published and title) or published > now + _CLOCK_SKEW:
        return None
    url = quote(hit.address, safe=_URL_SIGNS)
    return Headline(title, url, published, owner_domain(url), optional_text(hit.snippet, 2000))


def _from_pacific(entry: Headline, latest: datetime) -> Headline:
    """Bing is reported to label US Pacific time as GMT. It does not say so, so its times are shown as rough."""
    corrected = entry.published.replace(tzinfo=ZoneInfo("America/Los_Angeles")).astimezone(UTC)
    return replace(entry, published=corrected) if corrected <= latest else entry


def _on_subject(found: dict[_FeedRequest, Feed], symbols: list[str], query: str, with_market: bool) -> list[Headline]:
    """Return the entries on the symbols or the query, and the market's headlines if those were asked for."""
    tagged = {symbol: mention_pattern(symbol, tagged_only=True) for symbol in symbols}
    loose = {symbol: mention_pattern(symbol, tagged_only=False) for symbol in symbols}
    companies = {one.symbol: _company_name(feed) for one, feed in found.items() if one.source == "seeking_alpha"}
    wanted = set(terms(query))

    def is_about(symbol: str, request: _FeedRequest, words: str) -> bool:
        if request.source in _SYMBOL_FEEDS and request.symbol == symbol:
            return True
        if request.source in WIRE_FEEDS:  # Anyone's release may name a large company, but only its own has the tag.
            return bool(tagged[symbol].search(words))
        company = companies.get(symbol)
        return bool(loose[symbol].search(words) or (company and company.search(words)))

    copies = []
    for request, feed in found.items():
        source = request.source
        for entry in feed.entries:
            words = f"{entry.title} {entry.summary}"
            about = tuple(symbol for symbol in symbols if is_about(symbol, request, words))
            matches = bool(about) if symbols else source in _SEARCHES or bool(wanted and wanted <= set(terms(words)))
            if matches or (with_market and source in MARKET_FEEDS):
                is_rough, title = source in _ROUGH_TIMES, SOURCES[source].title
                copies.append(replace(entry, feed=title, symbols=about, general=not matches, rough_time=is_rough))
    return copies


def _company_name(feed: Feed) -> re.Pattern[str] | None:
    """Headlines name the company and not its ticker. Seeking Alpha's feed is titled with that name."""
    name, found, _ = feed.title.partition(" - News and Analysis")
    name = _COMPANY_SUFFIX.sub("", name)
    if not found or len(name) < 3:
        return None
    return re.compile(rf"\b(?:{re.escape(name)}|{re.escape(name.title())})(?!\w)")
