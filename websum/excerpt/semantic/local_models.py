"""Local models, each in a process of its own: importing torch would hold up the event loop for seconds."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import subprocess
import sys
from array import array
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.util import find_spec
from typing import Any, Literal

from websum.core.errors import ModelError
from websum.settings import Settings

_WORKER = "websum.excerpt.semantic.model_worker"


class LocalModel:
    def __init__(self, settings: Settings, kind: Literal["rerank", "embeddings"], name: str) -> None:
        self._settings, self._kind = settings, kind
        self._name = os.path.expanduser(name)  # noqa: PTH111  A Path would respell a hub name on Windows.
        self._process: subprocess.Popen[str] | None = None
        self._loading: Future[Any] | None = None
        self._pipe = ThreadPoolExecutor(1, "websum-rerank")  # One thread, so replies stay in step with requests.

    def start(self) -> None:
        """Begin to load the model, unless it is loaded or on its way."""
        if self._loading is None and find_spec("sentence_transformers"):
            self._process = subprocess.Popen(
                # -P keeps the working directory, which may be an untrusted checkout, off the import path.
                [sys.executable, "-P", "-m", _WORKER, self._kind, self._name],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                encoding="utf-8",
            )
            self._loading = self._pipe.submit(self._exchange, self._process, None)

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

    async def _ask(self, request: object) -> Any:
        process = self._process
        try:
            return await asyncio.wrap_future(self._pipe.submit(self._exchange, process, request))
        except ModelError:
            self._loading = None if self._process is process else self._loading
            raise

    async def aclose(self) -> None:
        if self._process:
            self._process.kill()
            self._pipe.submit(_release, self._process)
            self._process = self._loading = None
        await asyncio.to_thread(self._pipe.shutdown)

    def _exchange(self, process: subprocess.Popen[str] | None, request: object) -> Any:
        reply = {"error": "its process ended"}
        with contextlib.suppress(OSError, ValueError):
            if process and process.stdin and process.stdout:
                if request is not None:
                    print(json.dumps(request), file=process.stdin, flush=True)
                reply = json.loads(process.stdout.readline())
        if "error" not in reply:
            return reply["result"]
        if process:
            _release(process)
        cause = self._settings.redact(reply["error"]).partition("\n")[0][:160].rstrip(".")
        stage = "did not load" if request is None else "failed"
        hint = f"WEBSUM_{self._kind.upper()}_MODEL must be the hub name or folder of such a model."
        raise ModelError("semantic_failed", f"The {self._kind} model {stage} ({cause}).", hint)


class LocalReranker(LocalModel):
    async def score(self, query: str, texts: Sequence[str]) -> list[float]:
        return list(await self._ask({"query": query, "texts": list(texts)}))


class LocalEmbedder(LocalModel):
    async def embed(self, texts: Sequence[str]) -> list[array[float]]:
        """A vector of length 1 for each text."""
        return [array("f", vector) for vector in await self._ask(list(texts))]


def _release(process: subprocess.Popen[str]) -> None:
    process.kill()
    with contextlib.suppress(OSError, ValueError), process:  # Closes the pipes and reaps it.
        pass
