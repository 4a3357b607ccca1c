"""One call's questions to the sources, and an honest account of those that went wrong."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from datetime import UTC, datetime
from typing import TYPE_CHECKING, TypeVar

from websum.core.errors import DownloadError, RefusedError, WebsumError
from websum.tools.base import Call
from websum.tools.markets.gateway import Gateway, Parser, SourceAnswer
from websum.tools.markets.sources import SOURCES, disabled_sources, refusal
from websum.tools.markets.trading_days import short_time

if TYPE_CHECKING:
    from websum.search import SearchAnswer, SearchQuery

Value = TypeVar("Value")

_SECONDS = 20  # For all sources of one call. The least patient MCP client gives up after 30.
_REASONS = {
    "blocked_page": "a block or error page instead of data",
    "unexpected_format": "unexpected format",
    "rate_limited": "rate limit reached",
    "search_unreachable": "no connection",
    "search_timeout": "timeout",
}
_SUBJECTS_NAMED = 3


class MarketCall:
    """Notes hold websum's words, source titles and the caller's symbols, never text from a source."""

    def __init__(self, call: Call, now: datetime, seconds: float | None = None) -> None:
        disabled_sources(call.settings)
        self.call, self.now, self.seconds = call, now, seconds
        self.absent: set[str] = set()  # URLs for which the source said that there is no such thing.
        self._deadline = call.deadline(seconds, _SECONDS)
        self._answered: set[str] = set()  # Source titles.
        self._errors: list[WebsumError] = []
        self._failures: dict[str, dict[str, list[str]]] = {}  # Reason, then source, then what was asked about.
        self._unreadable: Counter[str] = Counter()
        self._gaps: list[str] = []

    @property
    def partial(self) -> bool:
        return bool(self._failures or self._unreadable or self._gaps)

    def is_on(self, name: str) -> bool:
        return refusal(SOURCES[name], self.call.settings) is None

    def require(self, *names: str) -> None:
        """Raise, with the reason, unless one of these sources is on."""
        refusals = [refusal(SOURCES[name], self.call.settings) for name in names]
        if all(refusals):
            messages = " ".join(refused.message for refused in refusals if refused)
            first = next(filter(None, refusals))
            raise RefusedError(first.code, messages, first.hint)

    def wants(self, name: str, part: str, *, asked: bool = True) -> bool:
        """Whether a source is on. If it is off and its `part` was asked for, the reply says why that is missing."""
        refused = refusal(SOURCES[name], self.call.settings)
        if refused and asked:
            self.gap(f"No {part}: {refused}")
        return refused is None

    async def get(
        self,
        name: str,
        url: str,
        parse: Parser[Value],
        *,
        about: str = "",
        absent: Collection[int] = (),
        lifetime: float | None = None,
    ) -> Value | None:
        """The parsed answer. None when the source is off, failed, or answered with a status in `absent`."""
        source = SOURCES[name]
        try:
            seconds = lifetime or source.cache_seconds
            return await self._ask(name, about, lambda gateway: gateway.get(source, url, parse, seconds))
        except WebsumError as error:
            if error.http_status in absent:
                self._answered.add(source.title)
                self.absent.add(url)
            else:
                self._fail(name, about, error)
            return None

    async def search(self, query: SearchQuery, about: str = "") -> SearchAnswer | None:
        """The search provider's answer. None when that source is off, or failed."""
        try:
            return await self._ask("web_search", about, lambda gateway: gateway.search(SOURCES["web_search"], query))
        except WebsumError as error:
            self._fail("web_search", about, error)
            return None

    async def _ask(
        self, name: str, about: str, ask: Callable[[Gateway], Awaitable[SourceAnswer[Value]]]
    ) -> Value | None:
        if not self.is_on(name):
            return None
        try:
            async with asyncio.timeout(self._deadline - time.monotonic()):
                answer = await ask(self.call.services.shared(Gateway))
        except TimeoutError:
            raise DownloadError("timeout", "", "Try again.", retryable=True) from None
        if answer.failure:
            fetched = short_time(datetime.fromtimestamp(answer.fetched, UTC))
            self._fail(name, about, answer.failure, f", so its answer of {fetched} ET is used")
        self._answered.add(SOURCES[name].title)
        self.unreadable(name, answer.parsed.unreadable)
        return answer.parsed.value

    def unreadable(self, name: str, rows: int) -> None:
        if rows:
            self._unreadable[SOURCES[name].title] += rows

    def gap(self, note: str) -> None:
        """Something that was asked for is missing, for another reason than a failure."""
        self._gaps.append(note)

    def problems(self) -> str:
        """One line, failures first, since a tight budget keeps only the start of the first note."""
        failed = "; ".join(
            f"{', '.join(self._naming(title, about) for title, about in sorted(sources.items()))} ({reason})"
            for reason, sources in sorted(self._failures.items())
        )
        unreadable = ", ".join(f"{rows} from {title}" for title, rows in sorted(self._unreadable.items()))
        parts = (failed and f"Failed: {failed}.", unreadable and f"Unreadable rows left out: {unreadable}.")
        return " ".join(filter(None, (*parts, *dict.fromkeys(self._gaps))))

    def require_answer(self) -> None:
        """Raise unless some source answered, so that an outage never reads as an empty result."""
        if not self._answered:
            raise self.error()

    def error(self) -> WebsumError:
        retryable = any(error.retryable for error in self._errors)
        own_hints = (e.hint for e in self._errors if not isinstance(e, DownloadError) or e.code in _REASONS)
        hint = "Try again later." if retryable else "Check the arguments and this machine's connection."
        if any(error.http_status in (401, 403) for error in self._errors):
            hint = "A source refuses this client. Wait ten minutes, or look elsewhere."
        hint = next(own_hints, hint)
        return DownloadError("sources_failed", f"No data could be had. {self.problems()}", hint, retryable)

    def _fail(self, name: str, about: str, error: WebsumError, remark: str = "") -> None:
        # The downloader's message can hold text from the web, such as a redirect's target.
        reason = f"HTTP {error.http_status}" if error.http_status else _REASONS.get(error.code, error.code)
        self._errors.append(error)
        sources = self._failures.setdefault(reason.replace("_", " ") + remark, {})
        sources.setdefault(SOURCES[name].title, []).append(about)

    def _naming(self, title: str, about: list[str]) -> str:
        """What a source failed on matters only if it answered something else."""
        subjects = sorted(set(filter(None, about))) if title in self._answered else []
        if len(subjects) > _SUBJECTS_NAMED:
            return f"{title} for {len(subjects)} requests"
        return f"{title} for {' and '.join(subjects)}" if subjects else title
