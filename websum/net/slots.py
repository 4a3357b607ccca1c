"""Bounds on requests in flight, and the time that one download may spend working and waiting."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator

from websum.core.errors import DownloadError

PER_HOST, OVERALL = 4, 32
_QUEUE_TIMEOUTS = 6  # A download may queue for this many times its own timeout.


class Allowance:
    """The seconds left to one download. Queueing is counted apart, as it says nothing about the page."""

    def __init__(self, seconds: float) -> None:
        self.total = self.working = seconds
        self.queueing = seconds * _QUEUE_TIMEOUTS

    @contextlib.asynccontextmanager
    async def spend(self) -> AsyncIterator[None]:
        """Raises TimeoutError when the working time runs out."""
        with self.counting():
            async with asyncio.timeout(self.working):
                yield

    @contextlib.contextmanager
    def counting(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self.working -= time.monotonic() - started


class Slots:
    def __init__(self) -> None:
        self._overall = asyncio.Semaphore(OVERALL)
        self._hosts: dict[tuple[str, int], asyncio.Semaphore] = {}
        self._users: Counter[tuple[str, int]] = Counter()

    @contextlib.asynccontextmanager
    async def hold(self, host: str, port: int, allowance: Allowance) -> AsyncIterator[None]:
        place, started = (host, port), time.monotonic()
        self._users[place] += 1
        async with contextlib.AsyncExitStack() as held:
            held.callback(self._leave, place)
            try:
                async with asyncio.timeout(allowance.queueing):
                    # The host's first, so that one crowded host cannot take every overall slot.
                    await held.enter_async_context(self._hosts.setdefault(place, asyncio.Semaphore(PER_HOST)))
                    await held.enter_async_context(self._overall)
            except TimeoutError:
                message = f"Too many downloads are waiting for {host}."
                raise DownloadError("busy", message, "Ask for fewer pages at once.", retryable=True) from None
            allowance.queueing -= time.monotonic() - started
            yield

    def _leave(self, place: tuple[str, int]) -> None:
        self._users[place] -= 1
        if not self._users[place]:
            del self._users[place], self._hosts[place]
