"""Local models, each in a process of its own: importing torch would hold up the event loop for seconds."""

from __future__ import annotations

import asyncio
import os
from array import array
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.util import find_spec
from typing import Any, Literal

from websum.core.errors import ModelError
from websum.runtime.deadline import in_thread
from websum.runtime.process import JobError, WorkerEndedError, WorkerProcess
from websum.settings import Settings


class LocalModel:
    def __init__(self, settings: Settings, kind: Literal["rerank", "embeddings"], name: str) -> None:
        self._settings, self._kind = settings, kind
        self._name = os.path.expanduser(name)  # noqa: PTH111  A Path would respell a hub name on Windows.
        self._process: WorkerProcess | None = None
        self._loading: Future[Any] | None = None
        self._pipe = ThreadPoolExecutor(1, "websum-rerank")  # One thread, so replies stay in step with requests.

    def start(self) -> None:
        """Begin to load the model, unless it is loaded or on its way."""
        if self._loading is None and find_spec("sentence_transformers"):
            # The hub's client reads its token, cache and proxy from the environment.
            self._process = WorkerProcess("websum.excerpt.semantic.model_jobs", environment=os.environ)
            self._loading = self._pipe.submit(self._exchange, self._process, "load")

    async def wait_until_ready(self, seconds: float) -> None:
        self.start()
        if self._loading is None:
            hint = f"Install websum with its `rerank` extra, or set WEBSUM_{self._kind.upper()}_URL."
            raise ModelError("semantic_missing", f"The {self._kind} model needs sentence-transformers.", hint)
        loading = self._loading
        # Polled, since a waiter that gives up must not cancel the loading.
        for _ in range(int(seconds / 0.05)):
            if not loading.done():
                await asyncio.sleep(0.05)
        if not loading.done():
            raise ModelError(
                "semantic_loading", f"The {self._kind} model is still loading.", "Later calls will use it.", True
            )
        if loading.exception():
            self._loading = None if self._loading is loading else self._loading
            loading.result()

    async def _ask(self, job: str, *arguments: object) -> Any:
        if not (process := self._process):
            raise ModelError("semantic_failed", "websum is shutting down.", "Start it again and repeat the call.")
        try:
            return await asyncio.wrap_future(self._pipe.submit(self._exchange, process, job, *arguments))
        except ModelError:
            self._loading = None if self._process is process else self._loading
            raise

    async def aclose(self) -> None:
        if self._process:
            self._process.kill()
            self._pipe.submit(_release, self._process)
            self._process = self._loading = None
        await in_thread(self._pipe.shutdown)

    def _exchange(self, process: WorkerProcess, job: str, *arguments: object) -> Any:
        try:
            return process.run(job, self._kind, self._name, *arguments)
        except (JobError, WorkerEndedError) as error:
            _release(process)
            cause = self._settings.redact(str(error)).partition("\n")[0][:160].rstrip(".")
            stage = "did not load" if job == "load" else "failed"
            hint = f"WEBSUM_{self._kind.upper()}_MODEL must be the hub name or folder of such a model."
            raise ModelError("semantic_failed", f"The {self._kind} model {stage} ({cause}).", hint) from None


class LocalReranker(LocalModel):
    async def score(self, query: str, texts: Sequence[str]) -> list[float]:
        return list(await self._ask("score", query, list(texts)))


class LocalEmbedder(LocalModel):
    async def embed(self, texts: Sequence[str]) -> list[array[float]]:
        """A vector of length 1 for each text."""
        return [array("f", vector) for vector in await self._ask("embed", list(texts))]


def _release(process: WorkerProcess) -> None:
    process.kill()
    process.reap()
