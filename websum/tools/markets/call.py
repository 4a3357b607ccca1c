"""What the five market tools share: their arguments, one call's account of its sources, and its reply."""

from __future__ import annotations

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

from websum.core.budget import in_turns, line_cost
from websum.core.document import Passage
from websum.core.errors import DownloadError, RefusedError, WebsumError
from websum.core.render import as_json
from websum.core.reply import Reply, build_reply
from websum.core.result import Result, Source
from websum.runtime.deadline import in_thread
from websum.search import SearchAnswer, SearchQuery
from websum.text.plural import plural
from websum.tools.arguments import Arguments
from websum.tools.base import Call
from websum.tools.markets.gateway import AskSource, Gateway, Parser
from websum.tools.markets.sources import SOURCES, refusal
from websum.tools.markets.trading_days import iso_time, short_time

Value = TypeVar("Value")
Excerpts = Callable[[int], list[Passage]]  # It is given the room that the rows leave.

_SECONDS = 20  # All sources of one call share this time. The least patient MCP client gives up after 30.
# The failures that are named in words, and whose hints are websum's own and so may be shown.
_REASONS = {
    "blocked_page": "a block or error page instead of data",
    "unexpected_format": "unexpected format",
    "rate_limited": "rate limit reached",
    "search_unreachable": "no connection",
    "search_timeout": "timeout",
    "left_alone": "left alone after a timeout",
}
_SUBJECTS_NAMED = 3  # A source that failed on more than so many gets a count.


def reason_for(error: WebsumError) -> str:
    """Return a few words on a failure. Its own message is not used, as that can hold text from the web."""
    return _REASONS.get(error.code) or (
        f"HTTP {error.http_status}" if error.http_status else error.code.replace("_", " ")
    )


def symbol_synonyms(name: str) -> dict[str, str]:
    """Return synonyms for a tool whose tickers go in `name`. Models mix up the tools that take one and several."""
    others = (other for other in ("symbol", "symbols", "ticker", "tickers") if other != name)
    return dict.fromkeys(others, name) | {"timeout": "deadline"}


class MarketArguments(Arguments):
    """The base of the market tools' arguments."""

    unlisted: ClassVar[frozenset[str]] = frozenset({"deadline"})

    if TYPE_CHECKING:  # Each tool declares these itself, so that they come last in its schema.
        max_tokens: int | None
        deadline: float | None


class Row(NamedTuple):
    """One fact, as a line of text and as data."""

    line: str
    data: dict[str, Any]

    @classmethod
    def of(cls, *pieces: str, separator: str = " ", **data: Any) -> Row:
        """Join the pieces that are not empty, and give the data JSON's types. An empty text becomes null."""
        return cls(separator.join(filter(None, pieces)), {name: _for_json(value) for name, value in data.items()})


def _for_json(value: object) -> object:
    if isinstance(value, date):
        return iso_time(value) if isinstance(value, datetime) else value.isoformat()
    return float(value) if isinstance(value, Decimal) else None if value == "" else value


class Section(NamedTuple):
    """Rows from one source. Sections with the same `key` share a list in `data`."""

    key: str
    title: str
    url: str = ""  # It is empty where the rows come from several sources and name their own.
    rows: Sequence[Row] = ()


class MarketCall:
    """Asks the sources for one call of a tool, keeps account of what went wrong, and builds the reply.

    Its notes hold websum's words, source titles and the caller's symbols, but never text from a source.
    """

    def __init__(self, call: Call, args: MarketArguments, now: datetime | None) -> None:
        self.call = call
        self.now = now or datetime.now(UTC)
        self.budget = call.budget(args.max_tokens)
        self.absent_urls: set[str] = set()  # For these URLs, the source said that there is no such thing.
        self._gateway = call.services.state_of(Gateway)
        self._deadline = call.deadline(args.deadline, _SECONDS)
        self._answered: set[str] = set()  # These are the titles of the sources.
        self._errors: list[WebsumError] = []
        # For each reason and source, this lists what was asked about.
        self._failures: dict[str, dict[str, list[str]]] = {}
        self._unreadable: Counter[str] = Counter()
        self._gaps: list[str] = []

    @property
    def is_partial(self) -> bool:
        return bool(self._failures or self._unreadable or self._gaps)

    def require_any(self, *names: str) -> None:
        """Raise, with the reason, unless one of these sources is on."""
        refusals = [refused for name in names if (refused := refusal(SOURCES[name], self.call.settings))]
        if len(refusals) == len(names):
            raise RefusedError(refusals[0].code, " ".join(refused.message for refused in refusals), refusals[0].hint)

    def can_give(self, name: str, part: str, *, asked: bool = True) -> bool:
        """Tell whether a source is on. If it is off and its `part` was asked for, the reply says so."""
        refused = refusal(SOURCES[name], self.call.settings)
        if refused and asked:
            self.note_gap(f"No {part}: {refused}")
        return refused is None

    async def get(
        self,
        name: str,
        url: str,
        parse: Parser[Value],
        *,
        about: str = "",
        absent: Collection[int] = (),
        lifetime: float = 0,
    ) -> Value | None:
        """Return the parsed answer, or None if the source is off, fails, or answers with a status in `absent`."""
        source = SOURCES[name]
        ask = partial(self._gateway.get, source, url, parse, lifetime or source.cache_seconds)
        return await self._ask(name, about, ask, url, absent)

    async def search(self, query: SearchQuery, about: str = "") -> SearchAnswer | None:
        """Return the search provider's answer, or None if that source is off or fails."""
        return await self._ask("web_search", about, partial(self._gateway.search, SOURCES["web_search"], query))

    async def _ask(
        self, name: str, about: str, ask: AskSource[Value], url: str = "", absent: Collection[int] = ()
    ) -> Value | None:
        """Ask one source within the call's deadline, and take note of what its answer lacks."""
        if refusal(SOURCES[name], self.call.settings):
            return None
        try:
            async with asyncio.timeout(self._deadline - time.monotonic()):
                answer = await ask()
        except TimeoutError:
            self._fail(name, about, DownloadError("timeout", "", "Try again.", retryable=True))
            return None
        except WebsumError as error:
            if error.http_status in absent:
                self._answered.add(SOURCES[name].title)
                self.absent_urls.add(url)
            else:
                self._fail(name, about, error)
            return None
        if answer.failure:
            fetched = short_time(datetime.fromtimestamp(answer.fetched, UTC))
            self._fail(name, about, answer.failure, f", so its answer of {fetched} ET is used")
        self._answered.add(SOURCES[name].title)
        self.note_unreadable(name, answer.parsed.unreadable)
        return answer.parsed.value

    def note_unreadable(self, name: str, rows: int) -> None:
        if rows:
            self._unreadable[SOURCES[name].title] += rows

    def note_gap(self, note: str) -> None:
        """Note that something asked for is missing, for another reason than a failure."""
        self._gaps.append(note)

    def problems(self) -> str:
        """Return all that went wrong, on one line. Failures come first, since a tight budget keeps only its start."""
        causes = []
        for reason, sources in sorted(self._failures.items()):
            titles = (self._title_with_subjects(title, about) for title, about in sorted(sources.items()))
            causes.append(f"{', '.join(titles)} ({reason})")
        failed = "; ".join(causes)
        unreadable = ", ".join(f"{rows} from {title}" for title, rows in sorted(self._unreadable.items()))
        parts = (failed and f"Failed: {failed}.", unreadable and f"Unreadable rows left out: {unreadable}.")
        return " ".join(filter(None, (*parts, *dict.fromkeys(self._gaps))))

    def require_answer(self) -> None:
        """Raise unless some source answered, so that an outage never reads as an empty result."""
        if not self._answered:
            raise self.error()

    def error(self) -> WebsumError:
        """Return the error for a call that has nothing to show."""
        retryable = any(error.retryable for error in self._errors)
        own_hints = (e.hint for e in self._errors if not isinstance(e, DownloadError) or e.code in _REASONS)
        hint = "Try again later." if retryable else "Check the arguments and this machine's connection."
        if any(error.http_status in (401, 403) for error in self._errors):
            hint = "A source refuses this client. Wait ten minutes, or look elsewhere."
        hint = next(own_hints, hint)
        return DownloadError("sources_failed", f"No data could be had. {self.problems()}", hint, retryable)

    def count(self, shown: int, total: int, nouns: tuple[str, str], scope: str, order: str, more: bool = False) -> str:
        """Sum up a list, as in "6 of 9 stories on ACME, newest first." `more` means that `total` may be too low."""
        if not total:
            return f"{'Incomplete: what could be read has no' if self.is_partial else 'No'} {nouns[1]} {scope}."
        is_all = shown == total and not more
        counted = plural(total, *nouns) if is_all else f"{shown} of {total}{' or more' if more else ''} {nouns[1]}"
        return f"{counted} {scope}, {order} first."

    async def reply(self, base: Result, sections: list[Section], excerpts: Excerpts | None = None) -> Result:
        """Return `base` with as many rows as fit, and then excerpts. The text and `data` hold the same rows."""
        # Sections take turns, so that a tight budget keeps the first rows of each.
        numbered = ([(index, row) for row in section.rows] for index, section in enumerate(sections))
        turns = list(in_turns(numbered))

        def cost(turn: tuple[int, Row]) -> int:
            return line_cost(turn[1].line if self.budget.structured == "off" else as_json(turn[1]))

        def write(reply: Reply) -> None:
            shown = reply.take(turns, cost)
            room_for_excerpts = reply.room
            reply.data = {"as_of": iso_time(self.now), **base.data}
            fences: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
            for index, section in enumerate(sections):
                rows = [row for owner, row in shown if owner == index]
                reply.data[section.key] = [*reply.data.get(section.key, ()), *(row.data for row in rows)]
                fences[section.url, section.title] += (row.line for row in rows)
            for (url, title), lines in fences.items():
                if lines:
                    reply.add_source(Source(url, title, lines=tuple(lines)))
            if len(shown) < len(turns):
                reply.cut_short(f"{len(shown)} of {len(turns)} rows fit; raise max_tokens.")
                reply.next = None
            elif excerpts:
                reply.quote(excerpts(room_for_excerpts))
                if not reply.passages:
                    reply.cut_short("No excerpt fits; raise max_tokens.")
            if self.is_partial or len(shown) < len(turns) or (excerpts and not reply.passages):
                reply.status = "partial"
            reply.note(self.problems(), first=True)

        return await in_thread(build_reply, self.budget, write, base)

    def _fail(self, name: str, about: str, error: WebsumError, remark: str = "") -> None:
        self._errors.append(error)
        sources = self._failures.setdefault(reason_for(error) + remark, {})
        sources.setdefault(SOURCES[name].title, []).append(about)

    def _title_with_subjects(self, title: str, about: list[str]) -> str:
        """Return a source's title, with what it failed on if it answered something else."""
        subjects = sorted(set(filter(None, about))) if title in self._answered else []
        if len(subjects) > _SUBJECTS_NAMED:
            return f"{title} for {len(subjects)} requests"
        return f"{title} for {' and '.join(subjects)}" if subjects else title
