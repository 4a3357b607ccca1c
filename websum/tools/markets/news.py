"""`market_news` gives the headlines on some symbols, a query or the market, and excerpts of the top stories."""

from __future__ import annotations

import asyncio
import contextlib
import math
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, model_validator

from websum.core.document import Passage
from websum.core.errors import UsageError, WebsumError
from websum.core.result import NextCall, Result
from websum.net.secrets import without_credentials
from websum.runtime.deadline import in_thread
from websum.text.plural import plural
from websum.text.words import terms
from websum.tools.arguments import Deadline, Keywords, MaxTokens
from websum.tools.base import Call, Tool
from websum.tools.markets.call import Excerpts, MarketArguments, MarketCall, Row, Section, reason_for, symbol_synonyms
from websum.tools.markets.feeds import Headline, collect_headlines
from websum.tools.markets.stories import Story, event_tags, merge_copies, newest_by_turns
from websum.tools.markets.symbols import Symbols, at_most, ticker_in
from websum.tools.markets.trading_days import (
    closing_bell,
    full_time,
    iso_time,
    latest_session,
    session_before,
    short_time,
)

if TYPE_CHECKING:
    from websum.excerpt.choice import Choice

MAX_HOURS = 720
MAX_LIMIT = 50
_MARKET_STORIES = 3  # So many market stories are shown beside those on the subject.
# "Why is the stock falling today?" asks for the cause, which is the story least likely to use these words.
_VAGUE_WORDS = "why reason happened stock shares price news latest recent today move up down rise fall drop jump surge"
_READING_SECONDS = 60  # The stories that `read` asks for share this time.
_EXCERPT_TOKENS = 200  # Each story gets so many tokens, unless the caller sets max_tokens.


class NewsArguments(MarketArguments):
    """The arguments of `market_news`."""

    synonyms = symbol_synonyms("symbols") | {"context": "query"}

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
    """Return when the news begins. The default covers all that the latest session can be a reaction to, and a day."""
    now = now.astimezone(UTC)  # Hours on the clock face would be one off across a change of daylight saving.
    if hours:
        return now - timedelta(hours=hours)
    return min(now - timedelta(hours=24), closing_bell(session_before(latest_session(now))).astimezone(UTC))


async def run(call: Call, args: NewsArguments, now: datetime | None = None) -> Result:
    market = MarketCall(call, args, now)
    since, focused = window_start(market.now, args.hours), bool(args.symbols or args.query)
    headlines = await collect_headlines(market, args.symbols, args.query, since, args.include_market or not focused)
    if headlines.unknown:
        message, hint = f"No feed knows {', '.join(headlines.unknown)}.", "Check the ticker, or pass a name as query."
        if headlines.unknown == args.symbols and not (market.is_partial or args.include_market):
            raise UsageError("unknown_symbol", message, hint)
        market.note_gap(f"{message} {hint}")

    stories = await in_thread(merge_copies, headlines.copies)
    subject = [story for story in stories if not (focused and story.general)]
    recent = [story for story in subject if story.published >= since]
    notes = []
    if headlines.blocked:
        notes.append(f"The operator's domain lists left out {plural(headlines.blocked, 'headline')}.")
    if not args.symbols and (ticker := ticker_in(args.query)):
        notes.append(f"If {ticker} is a ticker, pass it in symbols to get its own feeds.")
    quiet = [s for s in args.symbols if s not in headlines.unknown and not any(s in story.symbols for story in recent)]
    if recent and quiet:
        notes.append(f"Nothing on {', '.join(quiet)}{' from the feeds that answered' if market.is_partial else ''}.")
    if args.symbols and args.query and recent:
        matching = await in_thread(_with_query_words, recent, args.query, args.symbols)
        if not matching:
            notes.append("No story has the query's words, so it is ignored.")
        elif len(matching) < len(recent):
            notes.append(f"{len(recent) - len(matching)} without the query's words are left out.")
        recent = matching or recent
    shown = newest_by_turns(recent, args.symbols, args.limit)
    general = [story for story in stories if focused and story.general and story.published >= since][:_MARKET_STORIES]
    if any(story.timed_copy.rough_time for story in shown):
        notes.append("A time with ~ is a search engine's, and may be hours off.")
    rows = [_row(number, story, len(args.symbols) > 1) for number, story in enumerate([*shown, *general], 1)]
    sections = [
        Section("stories", f"Headlines via {', '.join(headlines.answered)}", rows=rows[: len(shown)]),
        Section("market_stories", "Market headlines", rows=rows[len(shown) :]),
    ]
    scope = f"on {', '.join(args.symbols) or ('the query' if args.query else 'the market')} since {full_time(since)}"
    base = Result(
        data={"since": iso_time(since), "total": len(recent)},
        summary=market.count(len(shown), len(recent), ("story", "stories"), scope, "newest"),
        truncated=len(shown) < len(recent),
        notes=tuple(notes),
        next=_next_call(args, len(recent), subject, market.now),
    )
    top = [story.shown_copy for story in shown[: args.read]]
    return await market.reply(base, sections, await _read_stories(market, top, args) if top else None)


def _with_query_words(stories: list[Story], query: str, symbols: list[str]) -> list[Story]:
    """Return the stories that have a telling word of the query in a headline, a summary or a tag."""

    def words(story: Story) -> str:
        return " ".join(f"{copy.title} {copy.summary} {' '.join(event_tags(copy.title))}" for copy in story.copies)

    wanted = set(terms(query)) - set(terms(f"{_VAGUE_WORDS} {' '.join(symbols)}"))
    return [story for story in stories if not wanted or wanted & set(terms(words(story)))]


def _next_call(args: NewsArguments, total: int, stories: list[Story], now: datetime) -> NextCall | None:
    """Return the call that shows more stories, or older ones if there were none."""
    given = args.model_dump(exclude_defaults=True, exclude={"read", "keywords"})
    if args.limit < min(total, MAX_LIMIT):
        return NextCall("market_news", given | {"limit": min(total, 3 * args.limit, MAX_LIMIT)})
    if not total and stories:
        days = math.ceil((now - stories[0].published) / timedelta(days=1))
        if 24 * days <= MAX_HOURS:
            return NextCall("market_news", given | {"hours": 24 * days}, "Older stories")
    return None


def _row(number: int, story: Story, with_symbols: bool) -> Row:
    copy, rough = story.shown_copy, story.timed_copy.rough_time
    url, tags, publisher = without_credentials(copy.url), event_tags(copy.title), copy.publisher or copy.feed
    return Row.of(
        f"{number}. {'~' if rough else ''}{short_time(story.published)}",
        ",".join(story.symbols) if with_symbols else "",
        f"[{', '.join(tags)}]" if tags else "",
        copy.title,
        f"({publisher})" if copy.is_opaque else url,  # A link names its publisher.
        published=story.published,
        rough_time=rough,
        title=copy.title,
        url=url,
        publisher=publisher,
        feeds=story.feeds,
        symbols=story.symbols,
        events=tags,
    )


async def _read_stories(market: MarketCall, stories: list[Headline], args: NewsArguments) -> Excerpts | None:
    """Read the stories, and return a function that excerpts them in a given room. None if none could be read."""
    from websum.excerpt.rank import trim

    call, budget = market.call, market.budget
    deadline = call.deadline(args.deadline, _READING_SECONDS)
    tokens_each = budget.limit // len(stories) if args.max_tokens else _EXCERPT_TOKENS

    async def read(number: int, entry: Headline) -> tuple[Passage, Choice | None] | None:
        if entry.is_opaque:
            market.note_gap(f"Story {number} was not read: Google News gives no direct link.")
            return None
        call.progress(f"Reading story {number}", number - 1, len(stories))
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                reading = await call.services.reader.read(entry.url, named=False)
        except (TimeoutError, WebsumError) as error:
            reason = reason_for(error) if isinstance(error, WebsumError) else "timeout"
            market.note_gap(f"Story {number} was not read ({reason}).")
            return None
        if not reading.document.blocks:
            market.note_gap(f"Story {number} was not read (it has no text).")
            return None
        page = replace(reading.document.whole(), links="strip")
        choice = None
        if await in_thread(budget.cost, page) > tokens_each:
            question = f"{entry.title} {args.query}".strip()
            excerpter = call.services.excerpter
            choice = await excerpter.choose(
                [page], question, keywords=args.keywords, budget=tokens_each, deadline=deadline, progress=call.progress
            )
        for step in (reading, choice):
            if step and step.partial:
                market.note_gap(f"Story {number}: {' '.join(step.notes)}")
        return page, choice

    readings = await asyncio.gather(*(read(number, entry) for number, entry in enumerate(stories, 1)))
    pages = {found[0].document.ref: found for found in readings if found}  # Two links can lead to one page.

    def excerpts(room: int) -> list[Passage]:
        share = min(room // len(pages), tokens_each)
        passages: list[Passage] = []
        for page, choice in pages.values():
            chosen = choice.pack(share, budget.cost) if choice and choice.found else []
            passages += chosen or filter(None, [trim(page, share, budget.cost)])
        return passages

    return excerpts if pages else None


TOOL = Tool(
    "market_news",
    "Dated headlines on stocks, a query or the market, newest first and tagged by event. Shows why a stock moves.",
    NewsArguments,
    run,
    positional="query",
)
