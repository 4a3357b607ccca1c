"""LangChain components: a retriever, a search tool and a fetch tool. They need the `langchain` extra."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import os
import sys
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, PrivateAttr
from pydantic.json_schema import SkipJsonSchema

from websum.client import Websum
from websum.core.document import Passage
from websum.core.render import GAP, envelope, render_text
from websum.core.result import Result
from websum.services import Services
from websum.settings import Listed, Settings
from websum.tools.base import Call

try:
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.tools import ArgsSchema, BaseTool, ToolException
except ImportError as missing:
    raise ImportError("websum.langchain needs langchain-core. Install websum with its `langchain` extra.") from missing

__all__ = ["WebsumFetch", "WebsumRetriever", "WebsumSearch"]

Content = Literal["text", "pruned_context"]
_CONTENT = {"text": "page", "pruned_context": "passages"}
_TOKENS_PER_DOCUMENT = {"text": 250_000, "pruned_context": 1000}
_MOST_RESULTS = 25
_FILTERS = {
    "include_domains": "allowed_domains",
    "exclude_domains": "blocked_domains",
    "start_published_date": "start_date",
}

# Local models turn a schema into a grammar, so it names no null. They still send nulls and empty strings.
_Blank = BeforeValidator(lambda value: None if isinstance(value, str) and not value.strip() else value)
_Text = str | SkipJsonSchema[None]
_Number = Annotated[int | SkipJsonSchema[None], _Blank]
_Switch = Annotated[bool | SkipJsonSchema[None], _Blank]
_Domains = Annotated[list[str] | SkipJsonSchema[None], Listed]

_CLOSE_SECONDS = 5  # A program that ends waits this long for a client to close.
_starting = threading.Lock()
_inherited: list[Websum] = []  # Collecting one in a forked child would stop its parent's workers.


@functools.cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    """Return the background event loop of this process.

    A forked child inherits the loop, but not the thread that runs it.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="websum", daemon=True).start()
    return loop


class BackgroundClient:
    """A client on a thread of its own, since LangChain calls from plain code and from any event loop.

    Its connections and workers last from call to call, and close when it is collected or the program ends.
    """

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
    """Close a client on the loop of the process that made it. It is called when its component is collected."""
    if pid != os.getpid():
        _inherited.append(web)
        return
    closing = asyncio.run_coroutine_threadsafe(web.aclose(), _loop(pid))
    if not threading.main_thread().is_alive() and not sys.is_finalizing():
        # The program is ending, and threads can no longer start, so a part may fail to close. None loses data by it.
        with contextlib.suppress(RuntimeError, TimeoutError):
            closing.result(_CLOSE_SECONDS)


class _Component(BaseModel):
    """The settings and the client that the retriever and the tools have in common."""

    settings: Settings | None = Field(default=None, exclude=True, repr=False)  # Unset: from the environment.
    max_tokens: int | None = None
    _background: BackgroundClient = PrivateAttr()

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        self._background = BackgroundClient(self.settings or Settings.load())

    @property
    def _client(self) -> BackgroundClient:
        if self.settings and self.settings != self._background.settings:  # Assigned since, or changed in a copy.
            self._background = BackgroundClient(self.settings)
        return self._background


class WebsumRetriever(_Component, BaseRetriever):
    """Searches the web and returns `k` pages: whole, or with "pruned_context" their relevant passages."""

    k: int = Field(default=5, ge=1, le=_MOST_RESULTS)
    content: Content = "text"
    include_domains: _Domains = None
    exclude_domains: _Domains = None
    start_published_date: str | None = None

    def _get_relevant_documents(self, query: str, *, run_manager: object, **options: Any) -> list[Document]:
        return list(_documents(self._client.call("search", self._arguments(query, **options))))

    async def _aget_relevant_documents(self, query: str, *, run_manager: object, **options: Any) -> list[Document]:
        return list(_documents(await self._client.acall("search", self._arguments(query, **options))))

    def _arguments(self, query: str, k: int | None = None, **filters: Any) -> dict[str, Any]:
        if unknown := filters.keys() - _FILTERS.keys():
            raise TypeError(f"There is no option {min(unknown)!r}. Use: k, {', '.join(_FILTERS)}.")
        given, k = self.model_dump(include=set(_FILTERS)) | filters, self.k if k is None else k
        max_tokens = self.max_tokens or k * _TOKENS_PER_DOCUMENT[self.content]
        return _search_arguments({"query": query, **given}, k, self.content) | {"max_tokens": max_tokens}


class _WebsumTool(_Component, BaseTool):
    """A tool whose content is the fenced reply, and whose artifact is the JSON envelope."""

    response_format: Literal["content", "content_and_artifact"] = "content_and_artifact"

    def _request(self, given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        """Return the name and arguments of the websum tool to call."""
        raise NotImplementedError

    def _run(self, *text: str, **given: Any) -> tuple[str, dict[str, Any]]:
        return self._output(self._client.call(*self._request(self._named(text) | given)))

    async def _arun(self, *text: str, **given: Any) -> tuple[str, dict[str, Any]]:
        return self._output(await self._client.acall(*self._request(self._named(text) | given)))

    def _named(self, text: Sequence[str]) -> dict[str, Any]:
        """Name the argument of a tool that was invoked with a bare string. It is the first in the tool's schema."""
        return dict(zip(self.args, text, strict=False)) if text else {}

    def _output(self, result: Result) -> tuple[str, dict[str, Any]]:
        if result.error:
            raise ToolException(str(result.error)) from result.error
        result = self._with_own_next_call(result)
        return render_text(result), envelope(result)

    def _with_own_next_call(self, result: Result) -> Result:
        """Reword the suggested next call for this tool. A search's only raises the token limit, so it is dropped."""
        return replace(result, next=None)


class SearchInput(BaseModel):
    query: str = Field(description="What to search for.")
    include_domains: _Domains = Field(None, description="Only these sites.")
    exclude_domains: _Domains = Field(None, description="Not these sites.")
    start_published_date: _Text = Field(None, description="Only pages published since YYYY-MM-DD.")


class WebsumSearch(_WebsumTool):
    """A tool that searches the web and quotes each result."""

    name: str = "websum_search"
    description: str = "Search the web. Returns each result's title, URL and text, word for word."
    args_schema: ArgsSchema | None = SearchInput
    num_results: int = Field(default=5, ge=1, le=_MOST_RESULTS)
    content: Content = "pruned_context"

    def _request(self, given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        return "search", _search_arguments(given, self.num_results, self.content) | {"max_tokens": self.max_tokens}


class FetchInput(BaseModel):
    url: str = Field(description="URL, or a ws: ref from a reply.")
    context: _Text = Field(None, description="Your question about the page.")
    keywords: _Text = Field(None, description="Your guesses at the exact words in the answer, comma-separated.")
    start: _Number = Field(None, description="Read in order from this block number.")
    find: _Text = Field(None, description="Exact text to find.")
    follow: _Switch = Field(None, description="false: this page only. true: search its site further.")


class WebsumFetch(_WebsumTool):
    """A tool that fetches one page, as `fetch_url` does."""

    name: str = "fetch_url"
    description: str = "Fetch a web page or PDF. A long page is cut to the passages that answer `context`."
    args_schema: ArgsSchema | None = FetchInput

    def _request(self, given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        return "fetch_url", given | {"max_tokens": self.max_tokens}

    def _with_own_next_call(self, result: Result) -> Result:
        """Give the suggested calls this tool's name, and drop any that needs an argument which the model lacks."""
        calls = []
        for call in filter(None, (result.next, *result.further)):
            arguments = {name: value for name, value in call.arguments.items() if name != "max_tokens"}
            if arguments.keys() <= FetchInput.model_fields.keys():
                calls.append(replace(call, tool=self.name, arguments=arguments))
        own = replace(result, next=calls[0] if calls else None, further=tuple(calls[1:]))
        if self.name == "fetch_url":
            return own
        return Call(Services(self._client.settings)).budget(self.max_tokens).enforce(own)  # Another name may be longer.


def _search_arguments(given: dict[str, Any], limit: int, content: Content) -> dict[str, Any]:
    filters = {ours: given.get(theirs) for theirs, ours in _FILTERS.items()}
    return {"query": given["query"], **filters, "limit": limit, "content": _CONTENT[content]}


def _with_gaps(passages: Sequence[Passage]) -> Iterator[str]:
    """Yield the passages' text with gap marks, since passages that are apart on the page must not read as one quote."""
    for before, passage in zip((None, *passages), passages, strict=False):
        if before and passage.document.markdown[before.end : passage.start].strip():
            yield GAP
        yield passage.text


def _documents(result: Result) -> Iterator[Document]:
    """Yield one LangChain Document for each search result."""
    if result.error:
        raise result.error
    for row in result.data.get("results", ()):
        passages = sorted((p for p in result.passages if p.document.ref == row["ref"]), key=lambda p: p.start)
        metadata = {
            "id": row["ref"] or row["url"],
            **{name: row[name] for name in ("url", "title", "score", "author")},
            "published_date": row["published"],
        }
        text = "\n\n".join(_with_gaps(passages)) or row["snippet"] or ""
        yield Document(text, id=metadata["id"], metadata=metadata)
