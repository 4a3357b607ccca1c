"""How soon a request may be made: again after a fault, within a rate limit, and after a source has refused or hung.

Pages, search providers, market sources and models all follow this.
"""

from __future__ import annotations

import asyncio
import math
import random
import re
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz

from websum.core.errors import DownloadError, WebsumError
from websum.text.plural import wait_in_words

MAX_RETRIES = 2
FIRST_PAUSE = 0.25  # The first retry waits this many seconds, and each later one twice as long.
LONGEST_PAUSE = 20.0  # A server that asks for more seconds than this is not waited for.
RETRIED_STATUSES = (408, 429, 502, 503, 504, 529)
RETRIED_API_STATUSES = (*RETRIED_STATUSES, 500)  # A page's 500 is a bug that stays. An API's is often a busy moment.

BRIEF_LIMIT = 2.0  # A limit that ends within this many seconds is on the pace of requests, not on their number.
HANG_SECONDS = 15.0  # A request that its caller gives up on after so long has hung, though it had time left.
_PACING_SECONDS = 60  # Requests are spaced out for this long after a brief limit.
_FIRST_REST = 60  # A source that names no time is left alone for this many seconds, doubled with each refusal.
_LONGEST_REST = 3600  # After this many seconds a source is asked again whatever it said, as its plan may be larger.

_SECONDS = re.compile(r"[0-9]{1,9}(\.[0-9]+)?")


class Retries:
    """The retries that one request has left."""

    def __init__(self, limit: int = MAX_RETRIES) -> None:
        self._limit, self._made = limit, 0

    async def pause(self, asked: float | None = None, *, within: float = LONGEST_PAUSE) -> bool:
        """Wait before a retry: longer each time, and at least as long as the server `asked`.

        False, at once, if no retry is left or the wait would take more than `within` seconds.
        """
        seconds = max(asked or 0, FIRST_PAUSE * 2**self._made * random.uniform(1, 1.5))
        if self._made >= self._limit or seconds > within:
            return False
        self._made += 1
        await asyncio.sleep(seconds)
        return True


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that a server asks for, in Retry-After (RFC 9110, 10.2.3) or OpenAI's exact header."""
    if _SECONDS.fullmatch(exact := headers.get("retry-after-ms", "").strip()):
        return float(exact) / 1000
    if _SECONDS.fullmatch(value := headers.get("retry-after", "").strip()):
        return float(value)
    return None if (date := http_date(value)) is None else max(date - time.time(), 0)


def http_date(value: str) -> float | None:
    """Return a header's date in seconds since 1970, or None if it is not a date."""
    with suppress(ValueError, OverflowError):
        return mktime_tz(parts) if (parts := parsedate_tz(value)) else None
    return None


class Throttle:
    """At most `requests` start in any `per_seconds`, and none during a pause."""

    def __init__(
        self, requests: int = 1, per_seconds: float = 0.0, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.per_seconds, self._clock = per_seconds, clock
        self._starts = deque([-math.inf] * requests, maxlen=requests)
        self._paused_until = -math.inf

    def wait(self) -> float:
        """Return the seconds until the next free turn."""
        return max(max(self._paused_until, self._starts[0] + self.per_seconds) - self._clock(), 0)

    def reserve(self, within: float) -> float | None:
        """Take the next turn and return the seconds until it. None if it is more than `within` seconds away."""
        if (wait := self.wait()) > within:
            return None
        self._starts.append(self._clock() + wait)
        return wait

    async def take_turn(self, within: float) -> bool:
        """Wait for the next turn. Return False at once if it is more than `within` seconds away."""
        if wait := self.reserve(within):
            await asyncio.sleep(wait)
        return wait is not None

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, self._clock() + seconds)


@dataclass(slots=True)
class Allowance:
    """Decides whether one source may be asked now. Each request to it is made inside `async with turn()`."""

    name: str
    throttle: Throttle  # The pace that the source allows.
    longest_queue: float  # A request may wait this many seconds for its turn.
    rest_after_hang: float = 0  # The source is not asked for this many seconds, so that a hang slows one call only.
    remedy: str = ""  # This says how to get a higher limit.
    error_type: type[WebsumError] = DownloadError
    clock: Callable[[], float] = time.time
    hung_at: float = -math.inf  # It is a time of `clock`, so that it can be handed to another process.
    _renews_at: float = field(default=-math.inf, init=False)
    _last_rest: float = field(default=0, init=False)  # It is 0 once the source answers again.
    _spacing: float = field(default=0, init=False)  # Requests are this many seconds apart until `_spaced_until`.
    _spaced_until: float = field(default=-math.inf, init=False)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Wait for a turn, and watch the request for a hang. Raises at once while the source is left alone."""
        if 0 <= (rested := self.clock() - self.hung_at) < self.rest_after_hang:
            message = f"{self.name} did not answer a short while ago."
            hint = f"Try again in {wait_in_words(self.rest_after_hang - rested)}: it is not asked again before then."
            raise self.error_type("left_alone", message, hint, retryable=True)
        if (wait := self.throttle.reserve(self.longest_queue)) is None:
            raise self.limit_error()
        if self.clock() < self._spaced_until:
            self.throttle.pause(wait + self._spacing)
        await asyncio.sleep(wait)
        started = time.monotonic()
        try:
            yield
        except WebsumError as error:
            if error.code in ("timeout", "search_timeout"):
                self.hung_at = self.clock()
            raise
        except asyncio.CancelledError:
            if time.monotonic() - started >= HANG_SECONDS:
                self.hung_at = self.clock()
            raise
        self._last_rest = 0

    def note_limit(self, asked: float | None) -> None:
        """Leave the source alone, since it says that it was asked too often. `asked` is the seconds that it names."""
        now = self.clock()
        if not asked and now < self._renews_at:  # The refusals of one burst of requests count as one.
            return
        if not asked:
            asked = self._last_rest = min(2 * self._last_rest or _FIRST_REST, _LONGEST_REST)
        elif asked <= BRIEF_LIMIT:
            self._spacing, self._spaced_until = asked, now + _PACING_SECONDS
        self._renews_at = now + asked
        self.throttle.pause(min(asked, _LONGEST_REST))

    def limit_error(self) -> WebsumError:
        """Return the error for a spent rate limit, with the time that is left until it renews."""
        seconds = max(self._renews_at - self.clock(), self.throttle.wait())
        wait = wait_in_words(seconds)
        hint = f"{self.remedy}, or try again in {wait}." if self.remedy else f"Try again in {wait}."
        message = f"The rate limit of {self.name} is spent."
        return self.error_type("rate_limited", message, hint, True, 429, retry_after=seconds)
