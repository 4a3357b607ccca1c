"""Rerankers and embedders: the operator's `/v1/rerank` and `/v1/embeddings` endpoints, or local models.

Endpoints are usually on the operator's own network, so no address guard applies. Each local model has a process of its
own, since importing torch would hold up the event loop for seconds.
"""

from __future__ import annotations

import asyncio
import math
import os
import re
from array import array
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from websum.core.errors import ModelError, SettingsError
from websum.net.pacing import RETRIED_STATUSES, Retries, retry_after
from websum.runtime.deadline import in_thread
from websum.runtime.process import JobError, WorkerEndedError, WorkerProcess
from websum.settings import Settings

if TYPE_CHECKING:
    import httpx

_LONGEST_PAUSE = 2.0  # A retry waits at most this many seconds, since the built-in ranker is ready to stand in.
# llama.cpp answers 500 to a text longer than its batch of 512 tokens, vLLM 400, and TEI 413 or 422.
_TOO_LONG = re.compile(r"too large|too long|maximum context|exceed|less than \d+ tokens", re.IGNORECASE)
_SHORTEST_TEXT = 50  # Texts that a server finds too long are not cut below this many characters.


class _Endpoint:
    """Posts texts to one endpoint, shortens them if they are refused as too long, and explains a failure."""

    def __init__(self, settings: Settings, url: str, operation: str, model: str | None, texts_field: str) -> None:
        self._settings, self._model, self._texts_field = settings, model, texts_field
        self._name, self._variable = f"The {operation} endpoint", f"WEBSUM_{operation.upper()}"
        parts = urlsplit(url)
        path = parts.path.rstrip("/") or "/v1"
        is_complete = path.rpartition("/")[2].startswith(operation)  # llama.cpp also has /reranking.
        self._url = parts._replace(path=path if is_complete else f"{path}/{operation}").geturl()
        self._client: httpx.AsyncClient | None = None
        self._opening = asyncio.Lock()

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()

    async def _post(self, fields: dict[str, Any], texts: Sequence[str]) -> Any:
        """Send texts, and return the JSON of the answer. Texts that the server finds too long are halved."""
        fields = fields | ({"model": self._model} if self._model else {})
        length = max(map(len, texts))
        while True:
            field = self._texts_field
            response = await self._send(fields | {field: [text[:length] for text in texts]})
            if response.status_code == 422 and field == "documents" and "missing field `texts`" in response.text:
                self._texts_field = "texts"  # This is the name that TEI gives them.
                continue
            is_too_long = response.status_code in (400, 413, 422, 500) and _TOO_LONG.search(response.text)
            length //= 2
            if not is_too_long or length < _SHORTEST_TEXT:
                break
        if not response.is_success:
            raise self._refusal(response)
        try:
            return response.json()
        except ValueError as error:
            raise self._failure("did not answer with JSON") from error

    def _open(self) -> httpx.AsyncClient:
        from websum.net.transport import endpoint_client

        key = self._settings.semantic_api_key
        return endpoint_client(self._settings, {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {})

    async def _send(self, body: dict[str, Any]) -> httpx.Response:
        """Make one request, with retries after passing faults."""
        async with self._opening:
            client = self._client = self._client or await in_thread(self._open)
        import httpx

        retries = Retries()
        while True:
            try:
                response = await client.post(self._url, json=body)
            except SettingsError as error:
                raise ModelError("semantic_failed", error.message, error.hint) from None
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise self._failure(f"cannot be reached ({type(error).__name__})") from error
            may_pass = response.status_code in RETRIED_STATUSES
            if not (may_pass and await retries.pause(retry_after(response.headers), within=_LONGEST_PAUSE)):
                return response

    def _refusal(self, response: httpx.Response) -> ModelError:
        """Return the error for a status, with the setting that is likeliest to be wrong."""
        # The body is left out: it may repeat the key, or text from the page.
        status = response.status_code
        hint = {
            400: f"Check {self._variable}_MODEL, and that the model is of this kind.",
            401: "Check WEBSUM_SEMANTIC_API_KEY.",
            403: "Check WEBSUM_SEMANTIC_API_KEY.",
            404: f"Check {self._variable}_URL and {self._variable}_MODEL.",
            422: f"Check {self._variable}_MODEL.",
            429: "Its rate limit is reached; try later.",
            501: "Start llama-server with --reranking or --embeddings.",
        }.get(status, "See its log.")
        return self._failure(f"answered HTTP {status}", hint)

    def _failure(self, what: str, hint: str = "") -> ModelError:
        return ModelError("semantic_failed", f"{self._name} {what}.", hint or f"Check {self._variable}_URL.")


class RerankEndpoint(_Endpoint):
    """Speaks the format of Cohere, Jina, llama.cpp and vLLM, and its variants at Voyage and in Hugging Face's TEI."""

    def __init__(self, settings: Settings, url: str) -> None:
        super().__init__(settings, url, "rerank", settings.rerank_model, "documents")

    async def score(self, query: str, texts: Sequence[str]) -> list[float]:
        # Without `top_n`, which Voyage lacks, all of them score every text.
        reply = await self._post({"query": query}, texts)
        try:
            rows = reply if isinstance(reply, list) else reply.get("results") or reply["data"]
            # Results come best first, so the index says which text each is for.
            by_index = {row["index"]: float(row.get("relevance_score", row.get("score"))) for row in rows}
            scores = [by_index[index] for index in range(len(texts))]
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            scores = [math.nan]
        if not all(map(math.isfinite, scores)):
            raise self._failure("did not give a score for each passage")
        return scores


class EmbeddingsEndpoint(_Endpoint):
    """An embeddings server with OpenAI's API."""

    def __init__(self, settings: Settings, url: str) -> None:
        super().__init__(settings, url, "embeddings", settings.embeddings_model, "input")

    async def embed(self, texts: Sequence[str]) -> list[array[float]]:
        """A vector of length 1 for each text."""
        reply = await self._post({}, texts)
        try:
            by_index = {row.get("index", place): row["embedding"] for place, row in enumerate(reply["data"])}
            return [_normalized(by_index[index]) for index in range(len(texts))]
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise self._failure("did not give a vector for each passage") from error


def _normalized(vector: Sequence[float]) -> array[float]:
    length = math.hypot(*vector)
    if not 0 < length < math.inf:
        raise ValueError(length)
    return array("f", [value / length for value in vector])


class LocalModel:
    """A sentence-transformers model in a worker process, which is started again if it fails."""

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
            self._process = WorkerProcess("websum.excerpt.semantic.worker", environment=os.environ)
            self._loading = self._pipe.submit(self._exchange, self._process, "load")

    async def wait_until_ready(self, seconds: float) -> None:
        """Wait for the model to load, or raise a ModelError that says why it is not ready."""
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
    """A cross-encoder that runs in a worker process."""

    async def score(self, query: str, texts: Sequence[str]) -> list[float]:
        return list(await self._ask("score", query, list(texts)))


class LocalEmbedder(LocalModel):
    """An embedding model that runs in a worker process."""

    async def embed(self, texts: Sequence[str]) -> list[array[float]]:
        """A vector of length 1 for each text."""
        return [array("f", vector) for vector in await self._ask("embed", list(texts))]


def _release(process: WorkerProcess) -> None:
    process.kill()
    process.reap()
