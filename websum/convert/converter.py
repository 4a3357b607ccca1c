"""Conversions in worker processes, so that none blocks the event loop and a runaway one can be killed."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import mmap
import os
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, cast

from websum.convert.sniff import DEFAULT_MOST_BYTES, is_packed
from websum.core.document import Block, Document, Link, View
from websum.core.download import Download
from websum.core.errors import ConversionError, WebsumError
from websum.runtime.deadline import in_thread
from websum.runtime.process import JobError, WorkerEndedError, WorkerProcess

_LARGE_BYTES = 300_000  # Larger sources may not occupy every worker.
_HUGE_BYTES = 1_000_000  # Python keeps the memory that such a source or result took, so its worker may be replaced.
_PACKING = 5  # A compressed source counts as so many times its size.
_KEPT_BYTES = 120 << 20  # Where the system tells what a worker holds, this decides instead.
_LARGE_AT_ONCE = max(2, min((os.cpu_count() or 1) - 1, 4))
_MAX_WORKERS = _LARGE_AT_ONCE + 2
# Most pages convert in less time than a worker takes to start, so a short wait beats a new process.
_PATIENCE_SECONDS, _SECONDS_BETWEEN_STARTS = 0.1, 0.5
_WORKER_BYTES = 4 << 30

log = logging.getLogger(__name__)


class Converter:
    """A pool that grows while calls wait and shrinks to one worker after `idle_seconds` without work."""

    def __init__(self, timeout: float, most_bytes: int = DEFAULT_MOST_BYTES, *, idle_seconds: float = 30) -> None:
        self._timeout, self._most_bytes, self._idle_seconds = timeout, most_bytes, idle_seconds
        self._workers: set[WorkerProcess] = set()
        self._idle: list[WorkerProcess] = []  # The one used last is on top, so that the others can retire.
        self._retirements: dict[WorkerProcess, asyncio.TimerHandle] = {}
        self._waiting: deque[asyncio.Event] = deque()
        self._large = asyncio.Semaphore(_LARGE_AT_ONCE)
        self._next_start = 0.0
        self._closed = False
        self._threads = ThreadPoolExecutor(2 * _MAX_WORKERS, "websum-convert")

    @property
    def worker_pids(self) -> set[int]:
        return {worker.pid for worker in self._workers}

    def warm(self) -> None:
        """Start a worker if there is none, so that it loads while the page downloads."""
        if not self._workers and not self._closed:
            with contextlib.suppress(ConversionError):  # The conversion itself reports it.
                self._idle.append(self._start())

    async def convert(self, download: Download, view: View = View()) -> Document:  # noqa: B008
        return cast(Document, await self._run("formats.convert", download, view))

    async def links(self, download: Download) -> list[Link]:
        return cast(list[Link], await self._run("formats.links", download))

    async def image(self, download: Download, page: int | None, most_pixels: int) -> tuple[bytes, str, int, int]:
        """An image, or a PDF's page, scaled down: its bytes, media type, width and height."""
        return cast(tuple[bytes, str, int, int], await self._run("images.scaled_image", download, page, most_pixels))

    async def aclose(self) -> None:
        self._closed = True
        for worker in list(self._workers):
            self._stop(worker)
        await in_thread(self._threads.shutdown)

    async def _run(self, job: str, download: Download, *arguments: object) -> Any:
        size = len(download.body) * (_PACKING if is_packed(download.body) else 1)
        async with self._large if size > _LARGE_BYTES else contextlib.nullcontext():
            # A huge source's worker may end with it. Only a web page needs the warm one, to be done as soon as it can.
            is_apart = size >= _HUGE_BYTES and "html" not in download.content_type and not self._closed
            worker = self._start() if is_apart and len(self._workers) < _MAX_WORKERS else await self._acquire()
            exchange = self._threads.submit(self._exchange, worker, job, download, *arguments, self._most_bytes)
            if size >= _HUGE_BYTES:
                self._keep_one_spare()
            try:
                async with asyncio.timeout(self._timeout):
                    result = await asyncio.wrap_future(exchange)
                size = max(size, len(result.markdown) if isinstance(result, Document) else 0)
                return result
            except TimeoutError:
                raise ConversionError(
                    "convert_timeout",
                    f"Converting this page took too long, and was stopped after {self._timeout:g} s.",
                    "Look for a smaller version, pass a selector if it is HTML, or raise WEBSUM_CONVERT_TIMEOUT.",
                ) from None
            finally:
                resident = _resident_bytes(worker)
                is_lean = resident < _KEPT_BYTES if resident else size < _HUGE_BYTES
                if exchange.done() and worker.alive and is_lean and not self._closed:
                    self._release(worker)
                else:
                    self._stop(worker)

    def _exchange(self, worker: WorkerProcess, job: str, *arguments: object) -> Any:
        try:
            result, *batches = worker.run("answer", job, *arguments, seconds=self._timeout)
        except WorkerEndedError as error:
            raise _failed("The process that was converting this page crashed or ran out of memory.") from error
        except JobError as error:
            log.error("A conversion failed.\n%s", error.trace)
            raise _failed("websum failed to convert this page, and logged why.") from None
        if isinstance(result, WebsumError):
            raise result
        return replace(result, blocks=tuple(map(Block._make, chain(*batches)))) if batches else result

    async def _acquire(self) -> WorkerProcess:
        """First come, first served: only the call at the head of the line takes or starts a worker."""
        patient_until, turn = time.monotonic() + _PATIENCE_SECONDS, asyncio.Event()
        self._waiting.append(turn)
        try:
            while not self._closed:
                pause = None
                if self._waiting[0] is turn:
                    if worker := self._take_idle():
                        return worker
                    if len(self._workers) < _MAX_WORKERS:
                        pause = max(patient_until, self._next_start) - time.monotonic()
                        if pause <= 0 or not self._workers:
                            return self._start()
                turn.clear()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await turn.wait()
            raise ConversionError("convert_failed", "websum is shutting down.", "Start it again and repeat the call.")
        finally:
            self._waiting.remove(turn)
            self._wake_next()

    def _keep_one_spare(self) -> None:
        """So that a small page need not wait for a worker to start while the machine is busy with a huge one."""
        if not self._idle and len(self._workers) < _MAX_WORKERS:
            with contextlib.suppress(ConversionError):
                self._release(self._start())

    def _take_idle(self) -> WorkerProcess | None:
        while self._idle:
            worker = self._idle.pop()
            if retirement := self._retirements.pop(worker, None):
                retirement.cancel()
            if worker.alive:
                return worker
            self._stop(worker)
        return None

    def _start(self) -> WorkerProcess:
        try:
            worker = WorkerProcess("websum.convert.jobs", most_bytes=_WORKER_BYTES)
        except OSError as error:
            raise ConversionError(
                "convert_failed",
                f"The process that converts pages could not start ({error.strerror}).",
                "Free some memory or processes on this machine, then try again.",
                retryable=True,
            ) from error
        self._workers.add(worker)
        self._next_start = time.monotonic() + _SECONDS_BETWEEN_STARTS
        return worker

    def _release(self, worker: WorkerProcess) -> None:
        self._idle.append(worker)
        self._retirements[worker] = asyncio.get_running_loop().call_later(self._idle_seconds, self._retire, worker)
        self._wake_next()

    def _retire(self, worker: WorkerProcess) -> None:
        if len(self._workers) > 1:
            self._stop(worker)

    def _stop(self, worker: WorkerProcess) -> None:
        if worker in self._workers:
            self._workers.remove(worker)
            if worker in self._idle:
                self._idle.remove(worker)
            if retirement := self._retirements.pop(worker, None):
                retirement.cancel()
            worker.kill()
            self._threads.submit(worker.reap)
        self._wake_next()

    def _wake_next(self) -> None:
        if self._waiting:
            self._waiting[0].set()


def _resident_bytes(worker: WorkerProcess) -> int:
    try:
        return int(Path(f"/proc/{worker.pid}/statm").read_text().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0


def _failed(message: str) -> ConversionError:
    return ConversionError("convert_failed", message, "Try once more, then look for another source.")
