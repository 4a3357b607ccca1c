"""The converter runs conversions in worker processes, so none blocks the event loop and a runaway can be killed."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import mmap
import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, cast

from websum.convert.formats import Job
from websum.convert.sniff import DEFAULT_MOST_BYTES, is_packed
from websum.core.document import Block, Document, Link, View
from websum.core.download import Download
from websum.core.errors import ConversionError, WebsumError
from websum.runtime.deadline import in_thread
from websum.runtime.process import JobError, WorkerEndedError, WorkerProcess

_LARGE_BYTES = 300_000  # Larger sources may not occupy every worker.
_HUGE_BYTES = 1_000_000  # A larger source keeps its worker busy for long, and leaves it holding much memory.
_PACKING_RATIO = 5  # A compressed source counts as this many times its size.
_MAX_LARGE_AT_ONCE = max(2, min((os.cpu_count() or 1) - 1, 4))
_MAX_WORKERS = _MAX_LARGE_AT_ONCE + 2
_MAX_IDLE_BYTES = 120 << 20  # Python keeps the memory that a job took, so a worker that holds more is replaced.
_MAX_WORKER_BYTES = 4 << 30
_PATIENCE_SECONDS = 0.4  # A worker takes about this long to start, so a call first waits as long for a busy one.

log = logging.getLogger(__name__)


class Converter:
    """A Converter is a pool of workers. It grows while calls wait, and stops idle extras every `idle_seconds`."""

    def __init__(self, timeout: float, most_bytes: int = DEFAULT_MOST_BYTES, *, idle_seconds: float = 30) -> None:
        self._timeout, self._most_bytes, self._idle_seconds = timeout, most_bytes, idle_seconds
        self._workers: set[WorkerProcess] = set()
        self._idle: list[WorkerProcess] = []
        self._large_slots = asyncio.Semaphore(_MAX_LARGE_AT_ONCE)
        self._queue = asyncio.Lock()  # Calls get their workers in the order in which they came.
        self._worker_freed = asyncio.Event()
        self._shrink_timer: asyncio.TimerHandle | None = None
        self._closed = False
        self._threads = ThreadPoolExecutor(2 * _MAX_WORKERS, "websum-convert")

    @property
    def worker_pids(self) -> set[int]:
        return {worker.pid for worker in self._workers}

    def warm(self) -> None:
        """Start a worker if there is none, so that it loads while the page downloads."""
        if not self._workers:
            self._start_spare()

    async def convert(self, download: Download, view: View = View()) -> Document:  # noqa: B008
        """Run `formats.convert` in a worker. That function picks the converter for the download's type."""
        return cast(Document, await self._run("convert", download, view))

    async def links(self, download: Download) -> list[Link]:
        """Run `formats.links` in a worker."""
        return cast(list[Link], await self._run("links", download))

    async def image(self, download: Download, page: int | None, most_pixels: int) -> tuple[bytes, str, int, int]:
        """Scale down an image or a PDF's page, and return its bytes, media type, width and height."""
        return cast(tuple[bytes, str, int, int], await self._run("image", download, page, most_pixels))

    async def aclose(self) -> None:
        self._closed = True
        for worker in list(self._workers):
            self._stop(worker)
        await in_thread(self._threads.shutdown)

    async def _run(self, job: Job, download: Download, *arguments: object) -> Any:
        """Run one job in a worker. The worker is kept if it finished the job and holds little memory."""
        size = len(download.body) * (_PACKING_RATIO if is_packed(download.body) else 1)
        async with self._large_slots if size > _LARGE_BYTES else contextlib.nullcontext():
            worker = await self._acquire()
            exchange = self._threads.submit(self._exchange, worker, job, download, *arguments, self._most_bytes)
            if size >= _HUGE_BYTES:
                self._start_spare()
            try:
                async with asyncio.timeout(self._timeout):
                    return await asyncio.wrap_future(exchange)
            except TimeoutError:
                raise ConversionError(
                    "convert_timeout",
                    f"Converting this page took too long, and was stopped after {self._timeout:g} s.",
                    "Look for a smaller version, pass a selector if it is HTML, or raise WEBSUM_CONVERT_TIMEOUT.",
                ) from None
            finally:
                resident = _resident_bytes(worker)
                is_lean = resident < _MAX_IDLE_BYTES if resident else size < _HUGE_BYTES
                if exchange.done() and worker.alive and is_lean and not self._closed:
                    self._release(worker)
                else:
                    self._stop(worker)

    def _exchange(self, worker: WorkerProcess, job: Job, *arguments: object) -> Any:
        """Send a job to `formats.answer`, and put its answer together. This blocks, so it runs in a thread."""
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
        """Take an idle worker, or start one if none comes free soon or the queue for them has become long."""
        arrived = time.monotonic()
        async with self._queue:
            while not self._closed:
                if self._idle:
                    if (worker := self._idle.pop()).alive:
                        return worker
                    self._stop(worker)
                elif self._needs_another(arrived) or (not await self._wait_for_a_worker() and self._has_room()):
                    return self._start()
        raise ConversionError("convert_failed", "websum is shutting down.", "Start it again and repeat the call.")

    async def _wait_for_a_worker(self) -> bool:
        """Wait briefly, and return whether a worker came free or ended."""
        self._worker_freed.clear()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await self._worker_freed.wait()
        return self._worker_freed.is_set()

    def _has_room(self) -> bool:
        return len(self._workers) < _MAX_WORKERS and not self._closed

    def _needs_another(self, arrived: float) -> bool:
        """Whether there is no worker, or a call that `arrived` has queued for long while a core is free."""
        has_queued_long = time.monotonic() - arrived > _PATIENCE_SECONDS
        return not self._workers or (has_queued_long and len(self._workers) < _MAX_LARGE_AT_ONCE)

    def _start_spare(self) -> None:
        """Have an idle worker ready for the next call."""
        if not self._idle and self._has_room():
            with contextlib.suppress(ConversionError):  # The call that needs the worker reports the failure.
                self._idle.append(self._start())
                self._worker_freed.set()

    def _start(self) -> WorkerProcess:
        try:
            worker = WorkerProcess("websum.convert.formats", most_bytes=_MAX_WORKER_BYTES)
        except OSError as error:
            raise ConversionError(
                "convert_failed",
                f"The process that converts pages could not start ({error.strerror}).",
                "Free some memory or processes on this machine, then try again.",
                retryable=True,
            ) from error
        self._workers.add(worker)
        self._shrink_later()
        return worker

    def _release(self, worker: WorkerProcess) -> None:
        self._idle.append(worker)
        self._worker_freed.set()

    def _stop(self, worker: WorkerProcess) -> None:
        if worker in self._workers:
            self._workers.remove(worker)
            worker.kill()
            self._threads.submit(worker.reap)
        self._worker_freed.set()

    def _shrink_later(self) -> None:
        if len(self._workers) > 1 and not self._shrink_timer:
            self._shrink_timer = asyncio.get_running_loop().call_later(self._idle_seconds, self._shrink)

    def _shrink(self) -> None:
        """Stop idle workers until one worker is left, and come back later for those that are busy."""
        self._shrink_timer = None
        while self._idle and len(self._workers) > 1:
            self._stop(self._idle.pop(0))
        self._shrink_later()


def _resident_bytes(worker: WorkerProcess) -> int:
    """Return the memory that a worker holds, or 0 on a system that does not tell."""
    try:
        return int(Path(f"/proc/{worker.pid}/statm").read_text().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0


def _failed(message: str) -> ConversionError:
    return ConversionError("convert_failed", message, "Try once more, then look for another source.")
