"""Work in threads that ends when its caller stops waiting, whether it was cancelled or ran out of time.

A thread cannot be killed, so every loop that can run long calls `checkpoint()`.
"""

from __future__ import annotations

import contextlib
import functools
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, ParamSpec, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")

_THREADS = 128  # They start as needed, and outnumber a server's calls, so that none queues behind a slow one.
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)
_awaited: set[threading.Event] = set()
_turn = threading.Lock()


class Abandoned(BaseException):
    """Raised in a thread whose result nobody waits for. Like a cancellation, it passes `except Exception`."""


def checkpoint() -> None:
    """Stop this thread's work if its caller has given up. It is cheap enough to call for every block or sentence."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise Abandoned


@contextlib.contextmanager
def taking_turns() -> Iterator[None]:
    """Let one thread at a time do long work in Python. They cannot run side by side, and trying slows all calls."""
    while not _turn.acquire(timeout=0.05):
        checkpoint()
    try:
        yield
    finally:
        _turn.release()


@contextlib.contextmanager
def timed(timings: dict[str, float], stage: str) -> Iterator[None]:
    """Add the seconds that a block takes to `timings[stage]`."""
    started = time.monotonic()
    try:
        yield
    finally:
        timings[stage] = timings.get(stage, 0) + time.monotonic() - started


def is_busy() -> bool:
    """Whether any caller is waiting for work in a thread."""
    return bool(_awaited)


async def in_thread(
    work: Callable[Arguments, Outcome], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Outcome:
    """Run `work` as `asyncio.to_thread` does.

    A cancellation or an `asyncio.timeout` stops it at its next checkpoint.
    """
    import asyncio  # Worker processes need `checkpoint` alone.

    abandoned, context = threading.Event(), copy_context()
    context.run(_abandoned.set, abandoned)
    _awaited.add(abandoned)
    try:
        return await asyncio.wrap_future(_threads(os.getpid()).submit(lambda: context.run(work, *args, **kwargs)))
    finally:
        abandoned.set()
        _awaited.discard(abandoned)


@functools.cache
def _threads(pid: int) -> Executor:
    """Return the threads of this process. A forked child inherits its parent's pool, but none of the threads in it."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_THREADS, "websum")
