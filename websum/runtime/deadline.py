"""Work in threads that ends when its caller stops waiting, whether it was cancelled or ran out of time.

A thread cannot be killed, so every loop that can run long calls `checkpoint()`.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, ParamSpec, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")

_THREADS = 128  # Started as needed. Above the calls that a server takes at once, so that none queues behind a slow one.
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


class Abandoned(BaseException):
    """Unwinds a thread whose result nobody waits for. Like a cancellation, it passes `except Exception`."""


def checkpoint() -> None:
    """Cheap enough for every block or sentence. Outside `in_thread` it does nothing."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise Abandoned


async def in_thread(
    work: Callable[Arguments, Outcome], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Outcome:
    """As `asyncio.to_thread`, but a cancellation or an `asyncio.timeout` also stops `work` at its next checkpoint."""
    import asyncio  # Worker processes need `checkpoint` alone.

    abandoned, context = threading.Event(), copy_context()
    context.run(_abandoned.set, abandoned)
    try:
        return await asyncio.wrap_future(_threads().submit(lambda: context.run(work, *args, **kwargs)))
    finally:
        abandoned.set()


@functools.cache
def _threads() -> Executor:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_THREADS, "websum")
