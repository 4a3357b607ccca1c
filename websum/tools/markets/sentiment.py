"""`market_sentiment` tells how StockTwits users tag their posts on a symbol, and its short-sale share of volume."""

from __future__ import annotations

import asyncio
import json
import re
from collections import Counter
from datetime import date, datetime, timedelta
from typing import Any
from urllib.parse import quote

from pydantic import Field

from websum.convert.feeds import unescaped
from websum.core.errors import UsageError
from websum.core.result import Result
from websum.runtime.deadline import in_thread
from websum.text.plural import plural
from websum.tools.arguments import Deadline, MaxTokens
from websum.tools.base import Call, Tool
from websum.tools.markets.call import MarketArguments, MarketCall, Row, Section, symbol_synonyms
from websum.tools.markets.parsing import MALFORMED, Parsed, matching, moment, number, optional_text, read_rows, text
from websum.tools.markets.symbols import Symbol, for_stocktwits, listing_key, with_separator
from websum.tools.markets.trading_days import eastern_date, full_time, latest_session, session_before, short_time

_SMALL_SAMPLE = 10  # With fewer authors who tagged a post, the shares are called unreliable.
_SESSIONS = 5  # One day's short share means little without its usual level.
_QUIET_AFTER = timedelta(days=7)  # Older posts are not called current views.


class SentimentArguments(MarketArguments):
    """The arguments of `market_sentiment`."""

    synonyms = symbol_synonyms("symbol") | {"limit": "top"}

    symbol: Symbol = Field(description="The ticker.")
    top: int = Field(3, ge=0, le=30, description="Most-liked posts to show (3).")
    short_volume: bool = Field(True, description="Add FINRA's short-sale share of volume (true).")
    max_tokens: MaxTokens = None
    deadline: Deadline = None


async def run(call: Call, args: SentimentArguments, now: datetime | None = None) -> Result:
    market = MarketCall(call, args, now)
    market.require_any("stocktwits", *(["finra"] if args.short_volume else []))
    symbol, url = args.symbol, stream_url(args.symbol)
    market.can_give("stocktwits", "posts")
    asked = "short_volume" in args.model_fields_set
    with_short_volume = args.short_volume and market.can_give("finra", "short volume", asked=asked)
    posts, (short, unlisted) = await asyncio.gather(
        market.get("stocktwits", url, parse_stream, absent=(404,)),
        _short_volume(market, symbol, with_short_volume),
    )
    if url in market.absent_urls:
        if not short and not market.is_partial:
            known_to = "Neither StockTwits nor FINRA knows" if unlisted else "StockTwits does not know"
            raise UsageError("unknown_symbol", f"{known_to} {symbol}.", "Check the ticker.")
        market.note_gap(f"StockTwits does not know {symbol}.")
    if posts is None and not short:
        raise market.error()

    notes = [f"FINRA lists no trades in {symbol}; it covers US exchange-listed stocks."] if unlisted else []
    rows: list[Row] = []
    if posts:
        liked = sorted((post for post in posts if post.text), key=lambda post: (post.likes, post.time), reverse=True)
        rows = [_post_row(post, market.now) for post in liked[: args.top]]
        if market.now - max(post.time for post in posts) > _QUIET_AFTER:
            notes.append("The latest post is over a week old, so these are not current views.")
    elif posts is not None:
        notes.append(f"StockTwits has no posts on {symbol}.")
    page = f"https://stocktwits.com/symbol/{quote(for_stocktwits(symbol))}"
    sections = [
        Section("stocktwits", "", page, [_shares_row(posts, market.now)] if posts else []),
        Section("short_volume", "FINRA daily short-sale volume", "https://www.finra.org", short),
        Section("posts", "Most-liked posts, which are opinions", page, rows),
    ]
    base = Result(data={"symbol": symbol}, summary=f"{symbol} as of {full_time(market.now)}.", notes=tuple(notes))
    return await market.reply(base, sections)


def _shares_row(posts: list[StockTwitsPost], now: datetime) -> Row:
    """Return the bullish and bearish shares of the posts that their authors tagged."""
    stances = Counter(post.stance for post in posts)
    tagged = stances["bullish"] + stances["bearish"]
    authors = len({post.author for post in posts if post.stance})
    first, last = min(post.time for post in posts), max(post.time for post in posts)
    period = f"{short_time(first, now)} to {short_time(last, now)}"
    bullish = round(100 * stances["bullish"] / tagged) if tagged else None
    bearish = None if bullish is None else 100 - bullish
    latest = f"the latest {plural(len(posts), 'post')}"
    line = f"None of {latest} is tagged bullish or bearish ({period})."
    if tagged:
        sample = f"{plural(tagged, 'tagged post')} by {plural(authors, 'author')}"
        doubt = ", too few to rely on" if authors < _SMALL_SAMPLE else ""
        line = f"{bullish}% bullish, {bearish}% bearish of {sample}{doubt} (among {latest}, {period})."
    return Row.of(
        line,
        bullish_percent=bullish,
        bearish_percent=bearish,
        bullish=stances["bullish"],
        bearish=stances["bearish"],
        posts=len(posts),
        tagging_authors=authors,
        first=first,
        last=last,
    )


def _post_row(post: StockTwitsPost, now: datetime) -> Row:
    about = ", ".join(filter(None, (post.stance, plural(post.likes, "like"))))
    return Row.of(f"{short_time(post.time, now)} @{post.author} ({about}): {post.text}", **vars(post))


async def _short_volume(market: MarketCall, symbol: str, wanted: bool) -> tuple[list[Row], bool]:
    """Return the row, if there is one, and whether FINRA's files were read and lack the symbol."""
    if not wanted:
        return [], False
    days = [latest_session(market.now, _PUBLISHED_BY_HOUR, 0)]
    while len(days) < _SESSIONS:
        days.append(session_before(days[-1]))

    urls = {str(day): short_volume_url(day) for day in days}
    asking = (market.get("finra", urls[day], parse_short_volume, about=day, absent=_NOT_PUBLISHED) for day in urls)
    files = await asyncio.gather(*asking)
    if missing := [day for day, url in urls.items() if url in market.absent_urls]:
        late_today = missing == [str(eastern_date(market.now))]
        market.note_gap(f"FINRA {'has not yet published' if late_today else 'gave no file for'} {', '.join(missing)}.")
    looked_up: list[ShortVolume | None] = []  # A file that lacks the symbol gives None.
    for file in filter(None, files):
        try:
            looked_up.append(await in_thread(volume_in, file, symbol))
        except MALFORMED:
            market.note_unreadable("finra", 1)
    if not (volumes := list(filter(None, looked_up))):
        return [], bool(looked_up)

    latest, earlier = volumes[0], volumes[1:]
    percent = round(float(100 * latest.short / latest.total), 1)
    usual = round(float(100 * sum(v.short for v in earlier) / sum(v.total for v in earlier)), 1) if earlier else None
    row = Row.of(
        f"{latest.day}: short sales were {percent}% of {latest.total:,.0f} shares traded off-exchange",
        f" ({usual}% over the {plural(len(earlier), 'session')} before)" if earlier else "",
        # The caveat is part of the row, so that no budget can show the number without it.
        ". This is not short interest: it counts trades, market makers' included, not open positions.",
        separator="",
        date=latest.day,
        short_percent=percent,
        short_volume=latest.short,
        total_volume=latest.total,
        earlier_short_percent=usual,
        earlier_sessions=len(earlier),
        is_short_interest=False,
    )
    return [row], False


# StockTwits' stream, which has a symbol's latest 30 posts

_POST_CHARACTERS = 200


class StockTwitsPost:
    """One post of a stream. Its stance is as its author tagged it: bullish, bearish or empty."""

    def __init__(self, row: Any) -> None:
        sentiment = row["entities"].get("sentiment")
        self.time = moment(row["created_at"])
        self.author = text(row["user"]["username"], 40)
        self.stance = matching("bullish|bearish", sentiment["basic"].lower()) if sentiment else ""
        self.likes = int(number(row["likes"]["total"])) if row.get("likes") else 0
        self.text = optional_text(unescaped(row["body"]), _POST_CHARACTERS)


def stream_url(symbol: str) -> str:
    return f"https://api.stocktwits.com/api/2/streams/symbol/{quote(for_stocktwits(symbol))}.json"


def parse_stream(body: bytes) -> Parsed[list[StockTwitsPost]]:
    return read_rows(json.loads(body)["messages"], StockTwitsPost)


# FINRA's daily files, which cover exchange-listed stocks traded off the exchanges

_PUBLISHED_BY_HOUR = 18  # A day's file is out by this hour of that day, Eastern Time.
_NOT_PUBLISHED = (403, 404)  # Its CDN answers 403 for a file that does not exist.
_FINRA_HEADER = "Date|Symbol|ShortVolume|ShortExemptVolume|TotalVolume|Market"


class ShortVolume:
    """One symbol's short and total volume on one day. Fractional shares are reported too."""

    def __init__(self, line: str) -> None:
        day, _, short, _, total, _ = line.split("|")
        self.day, self.short, self.total = date.fromisoformat(day), number(short), number(total)
        if not (0 <= self.short <= self.total and self.total):
            raise ValueError("not a share of a volume")


def volume_in(rows: str, symbol: str) -> ShortVolume | None:
    """Return a symbol's row in one day's file. Raise one of MALFORMED when that row is unreadable."""
    spelled = re.escape(with_separator(listing_key(symbol), "/"))
    lines = re.findall(rf"^[^|\n]*\|{spelled}\|.*", rows, re.MULTILINE)
    if not lines:
        return None
    (line,) = lines
    return ShortVolume(line)


def short_volume_url(day: date) -> str:
    return f"https://cdn.finra.org/equity/regsho/daily/CNMSshvol{day:%Y%m%d}.txt"


def parse_short_volume(body: bytes) -> Parsed[str]:
    """Return the rows of one day's file as text, since 12,000 rows are cheaper to search than to parse and hold."""
    header, *rows, count = body.decode("utf-8-sig").strip().splitlines()
    # The last line counts the rows, which shows whether the file is whole.
    if header != _FINRA_HEADER or not rows or int(count) != len(rows):
        raise ValueError("not a whole file")
    read_rows(rows[:20], ShortVolume)
    return Parsed("\n".join(rows))


TOOL = Tool(
    "market_sentiment",
    "StockTwits' bullish and bearish shares and top posts for a ticker, and FINRA's short-sale share of its volume.",
    SentimentArguments,
    run,
    positional="symbol",
)
