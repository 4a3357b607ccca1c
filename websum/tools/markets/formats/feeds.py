"""The RSS feeds of the news sources and the Federal Reserve."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qs, quote, urlencode, urlsplit

from websum.tools.markets.formats.rows import Parsed, matching, optional_text, read_rows, text, unescaped
from websum.tools.markets.symbols import for_yahoo, with_separator

MARKET_FEEDS = {
    "cnbc": "https://www.cnbc.com/id/100003114/device/rss/rss.html",
    "marketwatch": "https://feeds.content.dowjones.io/public/rss/mw_topstories",
}
WIRE_FEEDS = {
    "globenewswire": "https://www.globenewswire.com/RssFeed/orgclass/1/feedTitle/"
    "GlobeNewswire%20-%20News%20about%20Public%20Companies",
    "pr_newswire": "https://www.prnewswire.com/rss/news-releases-list.rss",
}
FED_POLICY_FEED = "https://www.federalreserve.gov/feeds/press_monetary.xml"
FED_SPEECH_FEED = "https://www.federalreserve.gov/feeds/speeches.xml"

_MAX_ENTRIES, _MAX_BYTES = 200, 1_000_000  # Google News, the longest, has 100 entries.
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[.*?(?:]]>|\Z))|&(?!#?\w{1,32};)", re.DOTALL)
_TRACKING = re.compile(r"(utm_\w+|\.tsrc|ncid|ocid|mod|__source|guccounter)=|source=feed")
_YAHOO_UNKNOWN = "Yahoo! Finance: RSS feed not found"  # Sent as a story, under HTTP 200.


@dataclass(frozen=True, slots=True)
class Entry:
    title: str
    url: str
    published: datetime
    publisher: str = ""
    summary: str = ""  # With the feed's tags, such as `Nasdaq:ACME`. It is searched, never shown.


@dataclass(frozen=True, slots=True)
class Feed:
    title: str
    entries: list[Entry]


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
    import feedparser

    if len(body) > _MAX_BYTES:
        raise ValueError("too large for a list of headlines")
    # feedparser's recovery from a bare ampersand would turn S&P into "S&P;".
    body = _BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", body)
    feed = feedparser.parse(io.BytesIO(body), sanitize_html=False, resolve_relative_uris=False)
    cut_off = feed.bozo and not re.search(rb"</(rss|feed)>", body)
    if cut_off or not feed.get("version"):
        raise ValueError("not a whole feed")
    entries = read_rows([item for item in feed.entries[:_MAX_ENTRIES] if item.get("title") != _YAHOO_UNKNOWN], _entry)
    return Parsed(Feed(optional_text(_plain(feed.feed.get("title", ""))), entries.value), entries.unreadable)


def parse_standing_feed(body: bytes) -> Parsed[Feed]:
    """A feed that answers no question, and so is never rightly empty."""
    parsed = parse_feed(body)
    if not parsed.value.entries:
        raise ValueError("no entries")
    return parsed


def _entry(item: Any) -> Entry:
    year, month, day, hour, minute, second = item["published_parsed" if "published" in item else "updated_parsed"][:6]
    if not 1990 <= year < 2200:
        raise ValueError("not a date of publication")
    tags = " ".join(tag.get("term") or "" for tag in item.get("tags", ()))
    entry = Entry(
        title=text(_plain(item["title"])),
        url=_story_url(item["link"], item.get("id", "")),
        published=datetime(year, month, day, hour, minute, second, tzinfo=UTC),
        publisher=optional_text(item.get("news_source") or item.get("source", {}).get("title"), 60),
        summary=optional_text(f"{tags} {_plain(item.get('summary', ''))}", 2000),
    )
    # Google News ends each title with its publisher.
    return replace(entry, title=entry.title.removesuffix(f" - {entry.publisher}"))


def _plain(markup: str) -> str:
    return unescaped(re.sub(r"</?[a-z][^<>]*>", "", markup))


def _story_url(link: str, guid: str) -> str:
    # Seeking Alpha links every news item to the symbol's page, and names the item only in its guid.
    if found := re.fullmatch(r"https://seekingalpha\.com/(MarketCurrent|Article):(\d+)", guid):
        return f"https://seekingalpha.com/{'article' if found[1] == 'Article' else 'news'}/{found[2]}"
    parts = urlsplit(link.strip())
    if parts.path == "/news/apiclick.aspx":  # Bing's click counter.
        parts = urlsplit(parse_qs(parts.query)["url"][0])
    query = "&".join(pair for pair in parts.query.split("&") if not _TRACKING.match(pair))
    url = quote(parts._replace(query=query).geturl(), safe="%/:?#[]@!$&'()*+,;=~")
    return matching(r"https?://[^/?#].{0,2000}", url)
