"""Keeping to a service's rate limit: a search provider's, a market source's or a site's Crawl-delay."""

from __future__ import annotations

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable


class Throttle:
    """At most `requests` start in any `per_seconds`, and none during a pause."""

    def __init__(
        self, requests: int = 1, per_seconds: float = 0.0, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.per_seconds, self._clock = per_seconds, clock
        self._starts = deque([-math.inf] * requests, maxlen=requests)
        self._paused_until = -math.inf

    def wait(self) -> float:
        """The seconds until the next free turn."""
        return max(max(self._paused_until, self._starts[0] + self.per_seconds) - self._clock(), 0)

    def reserve(self, within: float) -> float | None:
        """Take the next turn and return the seconds until it. None if it is more than `within` seconds away."""
        if (wait := self.wait()) > within:
            return None
        self._starts.append(self._clock() + wait)
        return wait

    async def take_turn(self, within: float) -> bool:
        """False, at once, if the next turn is more than `within` seconds away."""
        if wait := self.reserve(within):
            await asyncio.sleep(wait)
        return wait is not None

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, self._clock() + seconds)
