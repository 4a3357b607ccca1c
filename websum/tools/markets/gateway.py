"""The one way to a market source: its cache, its rate limit and its request headers."""

from __future__ import annotations

import asyncio
import json
import logging
import math
import re
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from websum.core.errors import DownloadError, WebsumError
from websum.net.pacing import Allowance, Retries, Throttle
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import in_thread
from websum.runtime.tasks import SharedWork
from websum.search import SearchAnswer, SearchQuery
from websum.services import Services
from websum.tools.markets.parsing import MALFORMED, Parsed
from websum.tools.markets.sources import HOUR, MINUTE, MarketSource
from websum.version import VERSION

Value = TypeVar("Value")
Parser = Callable[[bytes], Parsed[Value]]

MAX_CACHED_ANSWERS = 256
MAX_CACHED_BYTES = 16_000_000  # Answers count at their downloaded size.
LONGEST_WAIT = 12  # A request may queue for so many seconds for its source's rate limit.
PAUSE_AFTER_429 = 5 * MINUTE  # The pause is longer if the source asks for that.
PAUSE_AFTER_TIMEOUT = 10 * MINUTE
OLDEST_FALLBACK = 24 * HOUR  # An answer up to this old may stand in for a source that fails.
_AT_ONCE = 4  # This is the downloader's limit per host. Waiting here does not use up a download's timeout.

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class SourceAnswer(Generic[Value]):
    """What a source answered, and when."""

    parsed: Parsed[Value]
    fetched: float
    size: int
    failure: WebsumError | None = None  # This says why an expired answer is served.


AskSource = Callable[[], Coroutine[Any, Any, SourceAnswer[Value]]]


class Gateway:
    """Asks the sources on behalf of all calls, and keeps their answers."""

    def __init__(self, services: Services, clock: Callable[[], float] = time.time) -> None:
        self._services, self._clock = services, clock
        # Even the smallest answer takes a share of the room, which bounds their number.
        least = MAX_CACHED_BYTES // MAX_CACHED_ANSWERS
        self._answers = BoundedCache[str, SourceAnswer[Any]](MAX_CACHED_BYTES, lambda answer: max(answer.size, least))
        self._work = SharedWork()
        self._allowances: dict[str, Allowance] = {}
        self._slots: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_AT_ONCE))

    async def get(self, source: MarketSource, url: str, parse: Parser[Value], lifetime: float) -> SourceAnswer[Value]:
        """Return the parsed answer at `url`, from the cache if that is less than `lifetime` seconds old."""

        async def download() -> SourceAnswer[Value]:
            body = await self._download(source, url)
            answer = SourceAnswer(await _parse(source, parse, body), self._clock(), len(body))
            if source.saved:
                record = json.dumps([answer.fetched, body.decode("latin-1")])
                await in_thread(self._services.store.remember, "market", url, record)
            return answer

        self._services.downloader.check(url)
        known = self._answers.get(url) or await self._recall(source, url, parse)
        return await self._cached_or_asked(url, known, lifetime, download)

    async def search(self, source: MarketSource, query: SearchQuery) -> SourceAnswer[SearchAnswer]:
        """Return the search provider's answer, which is cached and paced like any other source's."""

        async def ask() -> SourceAnswer[SearchAnswer]:
            async with self._allowance(source).turn():
                return SourceAnswer(Parsed(await self._services.search.search(query)), self._clock(), 0)

        key = repr(query)
        return await self._cached_or_asked(key, self._answers.get(key), source.cache_seconds, ask)

    async def aclose(self) -> None:
        await self._work.aclose()

    async def _cached_or_asked(
        self, key: str, known: SourceAnswer[Value] | None, lifetime: float, ask: AskSource[Value]
    ) -> SourceAnswer[Value]:
        """Return `known` while it is fresh, or else a new answer. If the source fails, an expired answer stands in."""
        age = self._clock() - known.fetched if known else math.inf
        if known and 0 <= age < lifetime:
            return self._answers.put(key, known)
        try:
            return self._answers.put(key, await self._work.run(key, ask))
        except WebsumError as error:
            if known and age < OLDEST_FALLBACK:
                return replace(known, failure=error)
            raise

    async def _recall(self, source: MarketSource, url: str, parse: Parser[Value]) -> SourceAnswer[Value] | None:
        """Return the answer that an earlier process left in the store."""
        record = await in_thread(self._services.store.recall, "market", url) if source.saved else None
        if not record:
            return None
        try:
            fetched, body = json.loads(record)
            return SourceAnswer(await in_thread(parse, body.encode("latin-1")), float(fetched), len(body))
        except MALFORMED:
            return None

    async def _download(self, source: MarketSource, url: str) -> bytes:
        """A hang is noted in the store, so that it holds up one run of the CLI and not each."""
        store, allowance = self._services.store, self._allowance(source)
        async with self._slots[source.name]:
            record = await in_thread(store.recall, "market_timeout", source.name)
            noted = float(record) if record else -math.inf
            allowance.hung_at = max(allowance.hung_at, noted)
            try:
                return await self._with_retries(source, url)
            finally:
                if allowance.hung_at > noted:
                    await in_thread(store.remember, "market_timeout", source.name, str(allowance.hung_at))

    async def _with_retries(self, source: MarketSource, url: str) -> bytes:
        allowance, retries = self._allowance(source), Retries()
        while True:
            async with allowance.turn():
                try:
                    return (await self._services.downloader.get(url, headers=self._headers(source))).body
                except DownloadError as error:
                    if error.http_status == 429 and error.retryable:  # A check for bots is not retryable.
                        allowance.note_limit(max(error.retry_after or 0, PAUSE_AFTER_429))
                    if not (error.http_status == 500 and source.retries_500 and await retries.pause()):
                        raise

    def _allowance(self, source: MarketSource) -> Allowance:
        # Offline, each request is refused at once, with a cause that no rate limit should hide.
        throttle = Throttle() if self._services.settings.offline else Throttle(source.requests, source.per_seconds)
        rest = 0 if source.kind == "search" else PAUSE_AFTER_TIMEOUT  # WebSearch rests each provider by itself.
        fresh = Allowance(source.title, throttle, LONGEST_WAIT, rest, clock=self._clock)
        return self._allowances.setdefault(source.name, fresh)

    def _headers(self, source: MarketSource) -> dict[str, str]:
        """The contact address is not among these headers: the downloader adds it for the SEC's hosts."""
        import httpx

        if source.agent == "default" or "user_agent" in self._services.settings.model_fields_set:
            return {"Accept": "*/*"}
        library = f"python-httpx/{httpx.__version__} " if source.agent == "library" else ""
        return {"Accept": "*/*", "User-Agent": f"{library}websum/{VERSION}"}


async def _parse(source: MarketSource, parse: Parser[Value], body: bytes) -> Parsed[Value]:
    """Parse an answer in a thread. One that cannot be read becomes the source's failure."""
    try:
        return await in_thread(parse, body)
    except MALFORMED as error:
        log.info("%s sent an unexpected format (%s).", source.title, type(error).__name__)
        if re.search(rb"<(!doctype html|html|body)\b", body[:2000], re.IGNORECASE):
            raise DownloadError("blocked_page", "It sent a web page, not data.", "Try again later.", True) from None
        hint = "If it lasts, update websum or add the source to WEBSUM_MARKET_DISABLED."
        raise DownloadError("unexpected_format", "Its format is not the expected one.", hint) from None
