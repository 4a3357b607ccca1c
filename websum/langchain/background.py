"""A client on a thread of its own, for frameworks that call from plain code and from any event loop."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import os
import sys
import threading
import weakref
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any

from websum.client import Websum
from websum.core.result import Result
from websum.settings import Settings

_CLOSE_SECONDS = 5
_starting = threading.Lock()
_inherited: list[Websum] = []  # Collecting one in a forked child would stop its parent's workers.


@functools.cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    """One for each process: a forked child inherits the loop, but not the thread that runs it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="websum", daemon=True).start()
    return loop


class BackgroundClient:
    """Its connections and workers last from call to call, and close when it is collected or the program ends."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._clients: dict[int, Websum] = {}  # By process.

    def __reduce__(self) -> tuple[type[BackgroundClient], tuple[Settings]]:
        return BackgroundClient, (self.settings,)

    def __deepcopy__(self, memo: object) -> BackgroundClient:
        return self

    def call(self, tool: str, arguments: Mapping[str, Any]) -> Result:
        future = self._submit(tool, arguments)
        try:
            return future.result()
        finally:
            future.cancel()  # Ctrl-C stops the work too.

    async def acall(self, tool: str, arguments: Mapping[str, Any]) -> Result:
        return await asyncio.wrap_future(self._submit(tool, arguments))

    def _submit(self, tool: str, arguments: Mapping[str, Any]) -> Future[Result]:
        pid = os.getpid()
        with _starting:
            loop = _loop(pid)
            if pid not in self._clients:
                self._clients[pid] = Websum(self.settings)
                weakref.finalize(self, _close, self._clients[pid], pid)
        return asyncio.run_coroutine_threadsafe(self._clients[pid].call(tool, arguments), loop)


def _close(web: Websum, pid: int) -> None:
    if pid != os.getpid():
        _inherited.append(web)
        return
    closing = asyncio.run_coroutine_threadsafe(web.aclose(), _loop(pid))
    if not threading.main_thread().is_alive() and not sys.is_finalizing():
        # The program is ending, and threads can no longer start, so a part may fail to close. None loses data by it.
        with contextlib.suppress(RuntimeError, TimeoutError):
            closing.result(_CLOSE_SECONDS)
