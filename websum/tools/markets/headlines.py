"""Collects the headlines on a subject from the feeds, makes one story of each headline's copies, and tags it."""

from __future__ import annotations

import asyncio
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import zip_longest
from typing import TYPE_CHECKING
from urllib.parse import quote
from zoneinfo import ZoneInfo

from websum.core.errors import WebsumError
from websum.net.urls import owner_domain, page_key
from websum.runtime.deadline import in_thread
from websum.text.words import words as words_in
from websum.tools.markets import feeds
from websum.tools.markets.call import MarketCall
from websum.tools.markets.feeds import Feed, Headline
from websum.tools.markets.parsing import optional_text
from websum.tools.markets.sources import SOURCES
from websum.tools.markets.symbols import mention_pattern, with_separator
from websum.tools.markets.trading_days import EASTERN, eastern_date

if TYPE_CHECKING:
    from websum.net.downloader import Downloader
    from websum.search import Hit

_SEARCHES = ("web_search", "bing_news", "google_news")
_ROUGH_TIMES = ("web_search", "bing_news")
_SEARCH_RESULTS = 20  # One request's worth.
_SYMBOL_FEEDS = {"yahoo_news": feeds.yahoo_url, "seeking_alpha": feeds.seeking_alpha_url}
_CLOCK_SKEW = timedelta(minutes=15)
_ABANDONED_AFTER = timedelta(days=7)  # A retired feed goes on serving its last entries.
_COMPANY_SUFFIX = re.compile(
    r"^The |(?:\.com)?,? (?:Inc|Corp|Corporation|Company|Co|Ltd|Limited|plc|Holdings?|Group)\b.*"
)


@dataclass(frozen=True, slots=True)
class _FeedRequest:
    """One question to one source."""

    source: str
    url: str  # Or, for the search provider, the words to search for.
    symbol: str = ""


@dataclass(slots=True)
class Headlines:
    """What the feeds have on a subject."""

    copies: list[FeedHeadline] = field(default_factory=list)
    answered: list[str] = field(default_factory=list)  # Source titles.
    unknown: list[str] = field(default_factory=list)  # Symbols.
    blocked: int = 0  # Recent entries that link to a domain which the operator rules out.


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
        denied = feeds.seeking_alpha_url(symbol) in market.absent_urls
        yahoo_answered = _FeedRequest("yahoo_news", feeds.yahoo_url(symbol), symbol) in found
        return denied and yahoo_answered and not any(symbol in copy.symbols for copy in copies)

    titles = dict.fromkeys(SOURCES[request.source].title for request in found)
    refused = await in_thread(_refused_links, market.call.services.downloader, copies)
    return Headlines(
        [copy for copy in copies if copy.entry.url not in refused],
        list(titles),
        list(filter(is_unknown, symbols)),
        len({copy.entry.url for copy in copies if copy.entry.published >= since} & refused),
    )


def _refused_links(downloader: Downloader, copies: list[FeedHeadline]) -> set[str]:
    """As in a search, the domain lists hold for what a source links to as well as for the source."""
    refused = set()
    for url in {copy.entry.url for copy in copies}:
        try:
            downloader.check(url)
        except WebsumError as error:
            if error.code in ("domain_blocked", "domain_not_allowed"):
                refused.add(url)
    return refused


def _requests_for(symbols: list[str], query: str, days: int, with_market: bool) -> list[_FeedRequest]:
    """Which feeds to ask, and for what."""
    requests = [_FeedRequest(name, url(symbol), symbol) for name, url in _SYMBOL_FEEDS.items() for symbol in symbols]
    searches = {symbol: f"{with_separator(symbol, '.').lstrip('^')} {query or 'stock'}" for symbol in symbols}
    for symbol, words in (searches or ({"": query} if query else {})).items():
        requests += [_FeedRequest("web_search", words, symbol)] if query else []
        requests.append(_FeedRequest("bing_news", feeds.bing_url(words), symbol))
        requests.append(_FeedRequest("google_news", feeds.google_url(words, days), symbol))
    if symbols or query:
        requests += [_FeedRequest(name, url) for name, url in feeds.WIRE_FEEDS.items()]
    if with_market or not symbols:
        requests += [_FeedRequest(name, url) for name, url in feeds.MARKET_FEEDS.items()]
    return requests


async def _read_feed(market: MarketCall, request: _FeedRequest) -> Feed | None:
    """One feed, without the entries that are dated in the future. A standing feed is one that answers no query."""
    name = request.source
    standing = name in feeds.MARKET_FEEDS or name in feeds.WIRE_FEEDS
    parse = feeds.parse_standing_feed if standing else feeds.parse_feed
    absent = (404,) if name == "seeking_alpha" else ()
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
    """The search provider's news, in the form of a feed."""
    from websum.search import SearchQuery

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


def _on_subject(
    found: dict[_FeedRequest, Feed], symbols: list[str], query: str, with_market: bool
) -> list[FeedHeadline]:
    """The entries that are about the symbols or the query, and the market's headlines if those were asked for."""
    from websum.text.words import terms

    tagged = {symbol: mention_pattern(symbol, tagged_only=True) for symbol in symbols}
    loose = {symbol: mention_pattern(symbol, tagged_only=False) for symbol in symbols}
    companies = {
        request.symbol: _company_name_pattern(feed)
        for request, feed in found.items()
        if request.source == "seeking_alpha"
    }
    wanted = set(terms(query))

    def mentions(symbol: str, source: str, words: str) -> bool:
        if source in feeds.WIRE_FEEDS:  # Anyone's release may name a large company, but only its own has the tag.
            return bool(tagged[symbol].search(words))
        company = companies.get(symbol)
        return bool(loose[symbol].search(words) or (company and company.search(words)))

    copies = []
    for request, feed in found.items():
        source = request.source
        for entry in feed.entries:
            words = f"{entry.title} {entry.summary}"
            about = [
                s for s in symbols if (s == request.symbol and source in _SYMBOL_FEEDS) or mentions(s, source, words)
            ]
            matches = bool(about) if symbols else source in _SEARCHES or bool(wanted and wanted <= set(terms(words)))
            if matches or (with_market and source in feeds.MARKET_FEEDS):
                copies.append(
                    FeedHeadline(entry, SOURCES[source].title, tuple(about), not matches, source in _ROUGH_TIMES)
                )
    return copies


def _company_name_pattern(feed: Feed) -> re.Pattern[str] | None:
    """Headlines name the company and not its ticker. Seeking Alpha's feed is titled with that name."""
    name, found, _ = feed.title.partition(" - News and Analysis")
    name = _COMPANY_SUFFIX.sub("", name)
    if not found or len(name) < 3:
        return None
    return re.compile(rf"\b(?:{re.escape(name)}|{re.escape(name.title())})(?!\w)")


# From copies to stories

_SAME_NEWS_CYCLE = timedelta(hours=18)  # Daily columns reuse their headline.
# Words that one outlet's copy of a headline has and another's lacks.
_FILLER = frozenset(
    "a an the its s inc corp corporation co ltd plc nasdaq nyse update updated exclusive breaking "  # noqa: SIM905
    "stock shares".split()
)
_SITE_SUFFIX = re.compile(r" \| [\w .]{0,30}News$| By (?:Reuters|\w+\.com)$")
_FIGURE = re.compile(r"((?<!\w)[+-]?\d[\d.,]*\d|[+-]\d\b)")  # Kept whole: +1.5 and -1.5 are different news.
_SHORTEST_CUT_TITLE = 6


@dataclass(frozen=True, slots=True)
class FeedHeadline:
    """A headline as one feed carries it."""

    entry: Headline
    feed: str  # The source's title.
    symbols: tuple[str, ...] = ()
    general: bool = False  # Market news that was not found by a symbol or the query.
    rough_time: bool = False


@dataclass(slots=True)
class Story:
    """The copies of one piece of news."""

    copies: list[FeedHeadline] = field(default_factory=list)

    @property
    def shown_copy(self) -> FeedHeadline:
        """The copy to show: with a direct link, an exact time and a whole headline, and then the earliest."""
        return min(
            self.copies,
            key=lambda copy: (is_opaque(copy.entry.url), copy.rough_time, _is_cut(copy.entry), copy.entry.published),
        )

    @property
    def timed_copy(self) -> FeedHeadline:
        """The copy whose time is shown: the earliest of those with an exact time."""
        return min(self.copies, key=lambda copy: (copy.rough_time, copy.entry.published))

    @property
    def published(self) -> datetime:
        return self.timed_copy.entry.published

    @property
    def symbols(self) -> list[str]:
        return sorted({symbol for copy in self.copies for symbol in copy.symbols})

    @property
    def feeds(self) -> list[str]:
        return list(dict.fromkeys(copy.feed for copy in self.copies))

    @property
    def general(self) -> bool:
        return all(copy.general for copy in self.copies)


def is_opaque(url: str) -> bool:
    """Google News links are hundreds of characters long, and lead to the story only through its scripts."""
    return url.startswith("https://news.google.com/")


def merge_copies(copies: Iterable[FeedHeadline]) -> list[Story]:
    """The stories, newest first. Copies share a URL, or the same words in the same order at about the same time.

    In doubt they stay apart, since a repeat costs less than a loss.
    """
    stories: list[Story] = []
    by_url: dict[str, Story] = {}
    by_words: dict[tuple[str, ...], list[Story]] = {}
    for copy in sorted(copies, key=lambda copy: (_is_cut(copy.entry), copy.entry.published)):
        address, words = page_key(copy.entry.url), _words(copy)
        if _is_cut(copy.entry) and len(words) > _SHORTEST_CUT_TITLE:  # Its last word may be cut too.
            alike = [
                story for whole, group in by_words.items() if whole[: len(words) - 1] == words[:-1] for story in group
            ]
        else:
            alike = by_words.get(words, []) if words else []
        recent = (story for story in alike if abs(story.published - copy.entry.published) < _SAME_NEWS_CYCLE)
        story = by_url.get(address) or next(recent, None)
        if story is None:
            stories.append(story := Story())
        story.copies.append(copy)
        by_url.setdefault(address, story)
        by_words.setdefault(words, []).append(story)
    return sorted(stories, key=lambda story: story.published, reverse=True)


def newest_by_turns(stories: Sequence[Story], symbols: Sequence[str], limit: int) -> list[Story]:
    """The newest `limit` stories, with symbols taking turns so that a busy one does not hide a quiet one."""
    queues = [[index for index, story in enumerate(stories) if symbol in story.symbols] for symbol in symbols]
    turns = [index for turn in zip_longest(*queues) for index in sorted(i for i in turn if i is not None)]
    chosen = list(dict.fromkeys([*turns, *range(len(stories))]))[:limit]
    return [stories[index] for index in sorted(chosen)]


def _is_cut(entry: Headline) -> bool:
    return entry.title.endswith(("...", "…"))


def _words(copy: FeedHeadline) -> tuple[str, ...]:
    """The words by which two outlets' copies of a headline are compared."""
    title = re.sub(r" \(\w+: ?[A-Z.-]{1,7}\)", "", copy.entry.title)
    title = _SITE_SUFFIX.sub("", title)
    for symbol in copy.symbols:
        title = title.replace(f" ({symbol})", "")
    pieces = _FIGURE.split(title.casefold())
    found = (word for at, piece in enumerate(pieces) for word in ([piece] if at % 2 else words_in(piece)))
    return tuple(word for word in found if word not in _FILLER)


# Tags for kinds of event

_FORECAST = r"(?:guidance|outlook|forecasts?)"
_RATING = r"(?:strong buy|buy|sell|hold|neutral|(?:over|under|equal[- ]?)weight|(?:out|under|market )perform)"
_RULES = {
    "earnings": (
        r"earnings|EPS|(?:quarter(?:ly)?|annual|year|Q[1-4]|FY ?\d*|financial)(?: \w+){0,3} results",
        r"(?:Q[1-4]|quarter(?:ly)?)(?: \d{4})? (?:net )?(?:profits?|loss|revenues?|sales|income|beat|miss)",
        r"(?:beats?|miss(?:es)?|tops?)(?: [\w-]+){0,3} (?:estimates|expectations)|revenue (?:beats?|miss(?:es)?)",
    ),
    "guidance": (
        r"profit warning|(?<!FDA )(?<!SEC )(?<!IRS )(?<!draft )guidance",
        r"guides (?:Q[1-4]|FY\d*|above|below|higher|lower)",
        rf"(?:rais|cut|lower|lift|boost|slash|trim|reaffirm|reiterat|withdraw|narrow)\w*(?: [\w-]+){{0,3}} {_FORECAST}",
        rf"(?:Q[1-4]|FY ?\d*|full[- ]year|annual|sales|revenue|profit|weak|strong|upbeat) {_FORECAST}",
    ),
    "merger": (
        r"mergers?|merges?|acquisition(?! corp)s?|acquires?|acquired by|takeover|buyout|tender offer|M&A",
        r"(?:agrees?|deal|talks|bid|offers?) to buy|(?:go(?:es|ing)?|taken?)[- ]private|spin[- ]?offs?|divest\w+",
        r"(?<!stock )(?<!stocks )to buy(?: [\w&.'-]+){1,4} (?:for|in) (?:about |nearly )?\$[\d.,]+ ?[BM](?:illion)?",
    ),
    "offering": (
        r"(?:public|stock|share|equity|secondary|direct|notes?|debt|bond|rights|follow-on|proposed) offerings?",
        r"(?:pric(?:es|ing)|upsize[sd])(?: \S+){0,5} offering|offering of (?:\S+ ){0,3}(?:stock|shares|notes)",
        r"private placement|IPO|at-the-market|convertible (?:senior )?(?:notes?|bonds?)|share sale|mixed shelf",
    ),
    "analyst": (
        r"price targets?|target price|downgrade[sd]?|(?:initiates?|resumes?) coverage",
        rf"upgrade[sd]?(?: [\w&.'-]+){{0,4}} (?:to {_RATING}|at|by)|(?:analysts?|rating|stock|after|on) upgrade[sd]?",
        rf"{_RATING} rating|(?:raised|cut|initiated|rated)(?: to| at| with)? {_RATING}",
    ),
    "legal": (
        r"lawsuits?|sues?|sued|class[- ]action|litigation|settlement|verdict|jury|court|indict\w+|fraud",
        r"settles?(?: [\w-]+){0,3} (?:suit|case|claims?|charges)|patent (?:infringement|dispute)|chapter 11|bankruptcy",
    ),
    "regulatory": (
        r"(?-i:SEC|FDA|FTC|DOJ|FCC|FAA|CFTC|CFPB|NHTSA|EPA|EMA|FINRA)|regulators?|regulatory|antitrust|probe[sd]?",
        r"recalls?|fined|export (?:controls?|curbs?|ban)|sanctions?|delist\w*|European Commission|Justice Department",
    ),
}
_PATTERNS = {tag: re.compile(rf"\b(?:{'|'.join(rules)})\b", re.IGNORECASE) for tag, rules in _RULES.items()}


def event_tags(headline: str) -> list[str]:
    """The kinds of event that a headline speaks of. The rules are English words, so a tag is only a hint."""
    return [tag for tag, pattern in _PATTERNS.items() if pattern.search(headline)]
