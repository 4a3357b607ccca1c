"""`market_news`: headlines on some symbols, a query or the market."""

from __future__ import annotations

import contextlib
import math
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import Field, model_validator

from websum.core.errors import UsageError
from websum.core.result import NextCall, Result
from websum.net.secrets import without_credentials
from websum.runtime.deadline import in_thread
from websum.tools.arguments import Deadline, Keywords, MaxTokens
from websum.tools.base import Call, Tool
from websum.tools.markets.arguments import MarketArguments, spellings
from websum.tools.markets.events import event_tags
from websum.tools.markets.headlines import collect
from websum.tools.markets.reply import MarketReply, Row, Section, counted
from websum.tools.markets.stories import Story, is_opaque, merge, share_out
from websum.tools.markets.story_excerpts import read_stories
from websum.tools.markets.survey import MarketCall
from websum.tools.markets.symbols import Symbols, at_most, ticker_in
from websum.tools.markets.trading_days import (
    closing_bell,
    full_time,
    iso_time,
    latest_session,
    session_before,
    short_time,
)

MAX_HOURS, MAX_LIMIT = 720, 50
_MARKET_STORIES = 3  # Beside those on the subject.
# "Why is the stock falling today?" asks for the cause, which is the story least likely to use these words.
_ANY_STORY = "why reason happened stock shares price news latest recent today move up down rise fall drop jump surge"
_EXCERPT_TOKENS = 200  # For each story, unless the caller sets max_tokens.


class NewsArguments(MarketArguments):
    synonyms = spellings("symbols") | {"context": "query"}

    symbols: Annotated[Symbols, at_most(5)] = Field([], description="Up to 5 tickers.")
    query: str = Field("", max_length=300, description="Words to search for, such as a company or topic.")
    hours: float | None = Field(
        None, gt=0, le=MAX_HOURS, description="How far back. Default: to the close before the latest session."
    )
    limit: int = Field(6, ge=1, le=MAX_LIMIT, description="Headlines to show (6).")
    include_market: bool = Field(False, description="Add general market headlines.")
    read: int = Field(0, ge=0, le=5, description="Also excerpt the top N stories (at most 5).")
    keywords: Keywords = Field("", description="With read: words likely to be in the answer, comma-separated.")
    max_tokens: MaxTokens = None
    deadline: Deadline = None

    @model_validator(mode="before")
    @classmethod
    def _days_as_hours(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The other market tools count in days."""
        rest = {name: value for name, value in given.items() if name != "days"}
        if given.get("days") and not rest.get("hours"):
            rest["hours"] = given["days"]  # What is no number is refused under that name.
            with contextlib.suppress(TypeError, ValueError):
                rest["hours"] = 24 * float(given["days"])
        return rest


def window_start(now: datetime, hours: float | None) -> datetime:
    """By default, all that the latest session's move can be a reaction to, and at least a day."""
    now = now.astimezone(UTC)  # Hours on the clock face would be one off across a change of daylight saving.
    if hours:
        return now - timedelta(hours=hours)
    return min(now - timedelta(hours=24), closing_bell(session_before(latest_session(now))).astimezone(UTC))


async def run(call: Call, args: NewsArguments, now: datetime | None = None) -> Result:
    survey = MarketCall(call, now or datetime.now(UTC), args.deadline)
    since, focused = window_start(survey.now, args.hours), bool(args.symbols or args.query)
    headlines = await collect(survey, args.symbols, args.query, since, args.include_market or not focused)
    if headlines.unknown:
        message, hint = f"No feed knows {', '.join(headlines.unknown)}.", "Check the ticker, or pass a name as query."
        if headlines.unknown == args.symbols and not (survey.partial or args.include_market):
            raise UsageError("unknown_symbol", message, hint)
        survey.gap(f"{message} {hint}")

    stories = await in_thread(merge, headlines.sightings)
    subject = [story for story in stories if not (focused and story.general)]
    recent = [story for story in subject if story.published >= since]
    notes = []
    if headlines.barred:
        notes.append(f"The operator's domain lists left out {counted(headlines.barred, 'headline')}.")
    if not args.symbols and (ticker := ticker_in(args.query)):
        notes.append(f"If {ticker} is a ticker, pass it in symbols to get its own feeds.")
    quiet = [s for s in args.symbols if s not in headlines.unknown and not any(s in story.symbols for story in recent)]
    if recent and quiet:
        notes.append(f"Nothing on {', '.join(quiet)}{' from the feeds that answered' if survey.partial else ''}.")
    if args.symbols and args.query and recent:
        matching = await in_thread(_matching, recent, args.query, args.symbols)
        if not matching:
            notes.append("No story has the query's words, so it is ignored.")
        elif len(matching) < len(recent):
            notes.append(f"{len(recent) - len(matching)} without the query's words are left out.")
        recent = matching or recent
    shown = share_out(recent, args.symbols, args.limit)
    market = [story for story in stories if focused and story.general and story.published >= since][:_MARKET_STORIES]
    if any(story.dated.rough_time for story in shown):
        notes.append("A time with ~ is a search engine's, and may be hours off.")
    rows = [_row(number, story, len(args.symbols) > 1) for number, story in enumerate([*shown, *market], 1)]
    reply = MarketReply(
        _summary(args, len(shown), len(recent), since, survey.partial),
        [
            Section("stories", f"Headlines via {', '.join(headlines.answered)}", rows=rows[: len(shown)]),
            Section("market_stories", "Market headlines", rows=rows[len(shown) :]),
        ],
        notes,
        {"since": iso_time(since), "total": len(recent)},
        _more(args, len(recent), subject, survey.now),
        limited=len(shown) < len(recent),
    )
    budget = call.budget(args.max_tokens)
    if top := [story.lead.entry for story in shown[: args.read]]:
        tokens_each = budget.limit // len(top) if args.max_tokens else _EXCERPT_TOKENS
        reply.excerpts = await read_stories(survey, top, args.query, args.keywords, budget, tokens_each)
    return await in_thread(reply.fit, survey, budget)


def _matching(stories: list[Story], query: str, symbols: list[str]) -> list[Story]:
    from websum.text.words import terms

    def words(story: Story) -> str:
        entries = [seen.entry for seen in story.sightings]
        return " ".join(f"{entry.title} {entry.summary} {' '.join(event_tags(entry.title))}" for entry in entries)

    wanted = set(terms(query)) - set(terms(f"{_ANY_STORY} {' '.join(symbols)}"))
    return [story for story in stories if not wanted or wanted & set(terms(words(story)))]


def _summary(args: NewsArguments, shown: int, total: int, since: datetime, partial: bool) -> str:
    subject = ", ".join(args.symbols) or ("the query" if args.query else "the market")
    scope = f"on {subject} since {full_time(since)}"
    if not total:
        return f"Incomplete: what could be read has no story {scope}." if partial else f"No stories {scope}."
    count = f"{shown} of {total} stories" if shown < total else counted(total, "story", "stories")
    return f"{count} {scope}, newest first."


def _more(args: NewsArguments, total: int, stories: list[Story], now: datetime) -> NextCall | None:
    given = args.model_dump(exclude_defaults=True, exclude={"read", "keywords"})
    if args.limit < min(total, MAX_LIMIT):
        return NextCall("market_news", given | {"limit": min(total, 3 * args.limit, MAX_LIMIT)})
    if not total and stories:
        days = math.ceil((now - stories[0].published) / timedelta(days=1))
        if 24 * days <= MAX_HOURS:
            return NextCall("market_news", given | {"hours": 24 * days}, "Older stories")
    return None


def _row(number: int, story: Story, with_symbols: bool) -> Row:
    lead, rough = story.lead, story.dated.rough_time
    entry, tags = lead.entry, event_tags(lead.entry.title)
    link = without_credentials(entry.url)
    url = "" if is_opaque(link) else link
    pieces = (
        f"{number}. {'~' if rough else ''}{short_time(story.published)}",
        ",".join(story.symbols) if with_symbols else "",
        f"[{', '.join(tags)}]" if tags else "",
        entry.title,
        url or f"({entry.publisher or lead.feed})",  # A link names its publisher.
    )
    data: dict[str, Any] = {
        "published": iso_time(story.published),
        "rough_time": rough,
        "title": entry.title,
        "url": link,
        "publisher": entry.publisher or lead.feed,
        "feeds": story.feeds,
        "symbols": story.symbols,
        "events": tags,
    }
    return Row(" ".join(filter(None, pieces)), data)


TOOL = Tool(
    "market_news",
    "Dated headlines on stocks, a query or the market, newest first and tagged by event. Shows why a stock moves.",
    NewsArguments,
    run,
    positional="query",
)
