"""When a search provider, a market source or a site's API is left alone: after it names a rate limit, or hangs."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from websum.core.errors import DownloadError, WebsumError
from websum.net.throttle import Throttle
from websum.text.plural import wait_in_words

BRIEF_LIMIT = 2.0  # Seconds. A limit that ends so soon is one on the pace of requests, and not on their number.
HANG_SECONDS = 15.0  # A request that its caller gives up on after so long has hung, though it had time left.
_PACING_SECONDS = 60  # For how long requests are spaced out after a brief limit.
_FIRST_PAUSE = 60  # Seconds, when the source names no time. Each further refusal doubles them.
_LONGEST_PAUSE = 3600  # Seconds after which a source is asked again whatever it said, in case its plan was raised.


@dataclass(slots=True)
class Allowance:
    """Decides whether one source may be asked now. Each request to it is made inside `async with turn()`."""

    name: str
    throttle: Throttle  # The pace that the source allows.
    longest_queue: float  # Seconds that a request may wait for its turn.
    rest_after_hang: float = 0  # Seconds for which the source is not asked, so that a hang slows one call only.
    remedy: str = ""  # How to get a higher limit.
    error_type: type[WebsumError] = DownloadError
    clock: Callable[[], float] = time.time
    hung_at: float = -math.inf  # By `clock`, so that it can be handed to another process.
    _renews_at: float = field(default=-math.inf, init=False)
    _last_pause: float = field(default=0, init=False)  # It is 0 once the source answers again.
    _spacing: float = field(default=0, init=False)  # Seconds between requests, until `_spaced_until`.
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
        self._last_pause = 0

    def note_limit(self, asked: float | None) -> None:
        """Leave the source alone, since it says that it was asked too often. `asked` is the seconds that it names."""
        now = self.clock()
        if not asked and now < self._renews_at:  # The refusals of one burst of requests count as one.
            return
        if not asked:
            asked = self._last_pause = min(2 * self._last_pause or _FIRST_PAUSE, _LONGEST_PAUSE)
        elif asked <= BRIEF_LIMIT:
            self._spacing, self._spaced_until = asked, now + _PACING_SECONDS
        self._renews_at = now + asked
        self.throttle.pause(min(asked, _LONGEST_PAUSE))

    def limit_error(self) -> WebsumError:
        """The error for a spent rate limit, with the time that is left until it renews."""
        seconds = max(self._renews_at - self.clock(), self.throttle.wait())
        wait = wait_in_words(seconds)
        hint = f"{self.remedy}, or try again in {wait}." if self.remedy else f"Try again in {wait}."
        message = f"The rate limit of {self.name} is spent."
        return self.error_type("rate_limited", message, hint, True, 429, retry_after=seconds)
