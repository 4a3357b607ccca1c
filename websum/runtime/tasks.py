"""Tasks that run beside the call which started them, and end with their owner."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, TypeVar, cast

Outcome = TypeVar("Outcome")


class Tasks:
    """Holds tasks until they end, since the event loop keeps only weak references to them."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def start(self, work: Coroutine[Any, Any, Outcome]) -> asyncio.Task[Outcome]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def wait(self) -> None:
        await asyncio.gather(*self._running, return_exceptions=True)

    async def aclose(self) -> None:
        for task in self._running:
            task.cancel()
        await self.wait()


class SharedWork(Tasks):
    """Lets simultaneous callers share one job. A cancelled caller leaves it to the others, and the last stops it."""

    def __init__(self) -> None:
        super().__init__()
        self._jobs: dict[Hashable, asyncio.Task[Any]] = {}
        self._callers: Counter[asyncio.Task[Any]] = Counter()

    async def run(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, Outcome]]) -> Outcome:
        """Join the job that is running under `key`, or else start `work` as that job."""
        job = self._jobs.get(key)
        if job is None or job.done():
            job = self._jobs[key] = self.start(work())
            # Its callers may all have left when it fails, and asyncio would log the exception as never retrieved.
            job.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._callers[job] += 1
        try:
            return cast(Outcome, await asyncio.shield(job))
        finally:
            self._callers[job] -= 1
            if not self._callers[job]:
                job.cancel()
                del self._callers[job]
                if self._jobs.get(key) is job:
                    del self._jobs[key]

    async def aclose(self) -> None:
        """A job without callers is stopping already, and cancelling it again would cut short its clean-up."""
        for job in self._callers:
            job.cancel()
        await self.wait()
