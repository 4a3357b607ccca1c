"""`market_sentiment`: how StockTwits users tag their posts on a symbol, and its short-sale share of volume."""

from __future__ import annotations

import asyncio
from collections import Counter
from datetime import UTC, date, datetime, timedelta

from pydantic import Field

from websum.core.errors import UsageError
from websum.core.result import Result
from websum.runtime.deadline import in_thread
from websum.tools.arguments import Deadline, MaxTokens
from websum.tools.base import Call, Tool
from websum.tools.markets.arguments import MarketArguments, spellings
from websum.tools.markets.formats import finra, stocktwits
from websum.tools.markets.formats.rows import MALFORMED
from websum.tools.markets.formats.stocktwits import StockTwitsPost
from websum.tools.markets.reply import MarketReply, Row, Section, counted
from websum.tools.markets.survey import MarketCall
from websum.tools.markets.symbols import Symbol
from websum.tools.markets.trading_days import (
    eastern_date,
    full_time,
    iso_time,
    latest_session,
    session_before,
    short_time,
)

_SMALL_SAMPLE = 10  # Authors who tagged a post.
_SESSIONS = 5  # One day's short share means little without its usual level.
_QUIET_AFTER = timedelta(days=7)


class SentimentArguments(MarketArguments):
    synonyms = spellings("symbol") | {"limit": "top"}

    symbol: Symbol = Field(description="The ticker.")
    top: int = Field(3, ge=0, le=30, description="Most-liked posts to show (3).")
    short_volume: bool = Field(True, description="Add FINRA's short-sale share of volume (true).")
    max_tokens: MaxTokens = None
    deadline: Deadline = None


async def run(call: Call, args: SentimentArguments, now: datetime | None = None) -> Result:
    survey = MarketCall(call, now or datetime.now(UTC), args.deadline)
    survey.require("stocktwits", *(["finra"] if args.short_volume else []))
    symbol, url = args.symbol, stocktwits.stream_url(args.symbol)
    survey.wants("stocktwits", "posts")
    asked = "short_volume" in args.model_fields_set
    with_short_volume = args.short_volume and survey.wants("finra", "short volume", asked=asked)
    posts, (short, unlisted) = await asyncio.gather(
        survey.get("stocktwits", url, stocktwits.parse_stream, absent=(404,)),
        _short_volume(survey, symbol, with_short_volume),
    )
    if url in survey.absent:
        if not short and not survey.partial:
            known_to = "Neither StockTwits nor FINRA knows" if unlisted else "StockTwits does not know"
            raise UsageError("unknown_symbol", f"{known_to} {symbol}.", "Check the ticker.")
        survey.gap(f"StockTwits does not know {symbol}.")
    if posts is None and not short:
        raise survey.error()

    notes = [f"FINRA lists no trades in {symbol}; it covers US exchange-listed stocks."] if unlisted else []
    rows: list[Row] = []
    if posts:
        liked = sorted((post for post in posts if post.text), key=lambda post: (post.likes, post.time), reverse=True)
        rows = [_post_row(post, survey.now) for post in liked[: args.top]]
        if survey.now - max(post.time for post in posts) > _QUIET_AFTER:
            notes.append("The latest post is over a week old, so these are not current views.")
    elif posts is not None:
        notes.append(f"StockTwits has no posts on {symbol}.")
    page = stocktwits.page_url(symbol)
    reply = MarketReply(
        f"{symbol} as of {full_time(survey.now)}.",
        [
            Section("stocktwits", "", page, [_shares_row(posts, survey.now)] if posts else []),
            Section("short_volume", "FINRA daily short-sale volume", "https://www.finra.org", short),
            Section("posts", "Most-liked posts, which are opinions", page, rows),
        ],
        notes,
        {"symbol": symbol},
    )
    return await in_thread(reply.fit, survey, call.budget(args.max_tokens))


def _shares_row(posts: list[StockTwitsPost], now: datetime) -> Row:
    stances = Counter(post.stance for post in posts)
    tagged = stances["bullish"] + stances["bearish"]
    authors = len({post.author for post in posts if post.stance})
    first, last = min(post.time for post in posts), max(post.time for post in posts)
    period = f"{short_time(first, now)} to {short_time(last, now)}"
    bullish = round(100 * stances["bullish"] / tagged) if tagged else None
    bearish = None if bullish is None else 100 - bullish
    latest = f"the latest {counted(len(posts), 'post')}"
    line = f"None of {latest} is tagged bullish or bearish ({period})."
    if tagged:
        sample = f"{counted(tagged, 'tagged post')} by {counted(authors, 'author')}"
        doubt = ", too few to rely on" if authors < _SMALL_SAMPLE else ""
        line = f"{bullish}% bullish, {bearish}% bearish of {sample}{doubt} (among {latest}, {period})."
    data = {
        "bullish_percent": bullish,
        "bearish_percent": bearish,
        "bullish": stances["bullish"],
        "bearish": stances["bearish"],
        "posts": len(posts),
        "tagging_authors": authors,
        "first": iso_time(first),
        "last": iso_time(last),
    }
    return Row(line, data)


def _post_row(post: StockTwitsPost, now: datetime) -> Row:
    about = ", ".join(filter(None, (post.stance, counted(post.likes, "like"))))
    data = {
        "time": iso_time(post.time),
        "author": post.author,
        "stance": post.stance or None,
        "likes": post.likes,
        "text": post.text,
    }
    return Row(f"{short_time(post.time, now)} @{post.author} ({about}): {post.text}", data)


async def _short_volume(survey: MarketCall, symbol: str, wanted: bool) -> tuple[list[Row], bool]:
    """The row, if there is one, and whether FINRA's files were read and lack the symbol."""
    if not wanted:
        return [], False
    days = [latest_session(survey.now, finra.PUBLISHED_BY_HOUR, 0)]
    while len(days) < _SESSIONS:
        days.append(session_before(days[-1]))

    async def volume(day: date) -> finra.ShortVolume | bool:
        """True when the day's file was read and has no such symbol."""
        url = finra.day_url(day)
        file = await survey.get("finra", url, finra.parse_day, about=str(day), absent=finra.NOT_PUBLISHED)
        if file is None:
            return False
        try:
            row = await in_thread(file.volume, symbol)
        except MALFORMED:
            survey.unreadable("finra", 1)
            return False
        return row or True

    found = await asyncio.gather(*map(volume, days))
    if missing := [str(day) for day in days if finra.day_url(day) in survey.absent]:
        late_today = missing == [str(eastern_date(survey.now))]
        survey.gap(f"FINRA {'has not yet published' if late_today else 'gave no file for'} {', '.join(missing)}.")
    volumes = [day for day in found if isinstance(day, finra.ShortVolume)]
    if not volumes:
        return [], any(found)

    latest, earlier = volumes[0], volumes[1:]
    percent = round(float(100 * latest.short / latest.total), 1)
    usual = round(float(100 * sum(v.short for v in earlier) / sum(v.total for v in earlier)), 1) if earlier else None
    # The caveat is part of the row, so that no budget can show the number without it.
    line = (
        f"{latest.day}: short sales were {percent}% of {latest.total:,.0f} shares traded off-exchange"
        + (f" ({usual}% over the {counted(len(earlier), 'session')} before)" if earlier else "")
        + ". This is not short interest: it counts trades, market makers' included, not open positions."
    )
    data = {
        "date": latest.day.isoformat(),
        "short_percent": percent,
        "short_volume": float(latest.short),
        "total_volume": float(latest.total),
        "earlier_short_percent": usual,
        "earlier_sessions": len(earlier),
        "is_short_interest": False,
    }
    return [Row(line, data)], False


TOOL = Tool(
    "market_sentiment",
    "StockTwits' bullish and bearish shares and top posts for a ticker, and FINRA's short-sale share of its volume.",
    SentimentArguments,
    run,
    positional="symbol",
)
