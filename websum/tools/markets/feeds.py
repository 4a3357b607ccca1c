"""The addresses and the format of the RSS feeds: those of the news sources, and the Federal Reserve's."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import parse_qs, quote, urlencode, urlsplit

from websum.convert.feeds import FeedEntry, read_feed, without_tags
from websum.convert.sniff import decode
from websum.core.download import Download
from websum.net.urls import without_tracking
from websum.tools.markets.parsing import Parsed, matching, optional_text, read_rows, text
from websum.tools.markets.symbols import for_yahoo, with_separator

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
_YAHOO_UNKNOWN = "Yahoo! Finance: RSS feed not found"  # Sent as a story, under HTTP 200.


@dataclass(frozen=True, slots=True)
class Headline:
    """One entry of a feed."""

    title: str
    url: str
    published: datetime
    publisher: str = ""
    summary: str = ""  # With the feed's tags, such as `Nasdaq:ACME`. It is searched, never shown.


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


def parse_feed(body: bytes) -> Parsed[Feed]:
    if len(body) > _MAX_BYTES:
        raise ValueError("too large for a list of headlines")
    feed = read_feed(decode(Download("", body)))
    if not feed.is_whole:
        raise ValueError("not a whole feed")
    entries = read_rows([item for item in feed.entries[:_MAX_ENTRIES] if item.title != _YAHOO_UNKNOWN], _entry)
    return Parsed(Feed(optional_text(feed.metadata.title), entries.value), entries.unreadable)


def parse_standing_feed(body: bytes) -> Parsed[Feed]:
    """Like `parse_feed`, for a feed that answers no query, and so is never rightly empty."""
    parsed = parse_feed(body)
    if not parsed.value.entries:
        raise ValueError("no entries")
    return parsed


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
    """The story's own address, without click counters or tracking."""
    # Seeking Alpha links every news item to the symbol's page, and names the item only in its guid.
    if found := re.fullmatch(r"https://seekingalpha\.com/(MarketCurrent|Article):(\d+)", guid):
        return f"https://seekingalpha.com/{'article' if found[1] == 'Article' else 'news'}/{found[2]}"
    parts = urlsplit(link.strip())
    if parts.path == "/news/apiclick.aspx":  # Bing's click counter.
        parts = urlsplit(parse_qs(parts.query)["url"][0])
    url = quote(without_tracking(parts.geturl()), safe="%/:?#[]@!$&'()*+,;=~")
    return matching(r"https?://[^/?#].{0,2000}", url)
