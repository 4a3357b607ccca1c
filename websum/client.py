"""`Websum`: owns the connections and the store, and runs the tools."""

from __future__ import annotations

import asyncio
import importlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

from websum.core.download import Download, read_local_file
from websum.core.errors import RefusedError, WebsumError
from websum.core.progress import Progress, no_progress
from websum.core.result import Result
from websum.runtime.deadline import in_thread
from websum.services import Services
from websum.settings import Settings
from websum.text import tokens
from websum.tools import enabled_tools, load_tool
from websum.tools import options as typed
from websum.tools.arguments import Arguments, asked_tokens
from websum.tools.base import Call, Tool

if TYPE_CHECKING:
    from httpx import AsyncBaseTransport

_HANDSHAKE_SECONDS = 0.3
_GRACE_SECONDS = 1.2  # After its deadline, for a tool to compose what it has.


class Websum:
    """Use it as `async with Websum() as web:`. An expected failure comes back as a Result, not an exception."""

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        transport: AsyncBaseTransport | None = None,
        local_pages: bool = True,
        shared: bool = False,
    ) -> None:
        """Without `local_pages`, saved local files are hidden from refs and searches, as they are over MCP.

        With `shared`, the callers are strangers, so a page that its site marks as private is never reused or found.
        """
        self.settings = settings or Settings.load()
        self._services = Services(self.settings, transport, local_pages, shared)
        self._warming: asyncio.TimerHandle | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        if self._warming:
            self._warming.cancel()
        await self._services.aclose()

    def warm(self) -> None:
        """Start loading in the background what the operator has opted into, so that no call waits for it."""
        if enabled_tools(self.settings.tools) != ("fetch_url",):
            importlib.import_module("websum.reader.reader")
            tokens.start_loading(self._services.download_file)
        if semantic := self._services.semantic:
            semantic.warm()
        if self.settings.base_url:  # Importing `openai` takes a second, which the client's handshake must not share.
            self._warming = asyncio.get_running_loop().call_later(_HANDSHAKE_SECONDS, self._warm_model)

    async def fetch(self, url: str | Sequence[str], **options: Unpack[typed.FetchOptions]) -> Result:
        """A URL or a ref: whole if it fits, and otherwise the passages that answer `context`."""
        return await self.call("fetch_url", {"url": url, **options})

    async def fetch_file(self, path: str | Path, **options: Unpack[typed.FetchOptions]) -> Result:
        """The same for a local file. `fetch` never reads one, so it is safe to give a URL from anyone."""
        try:
            file = await in_thread(read_local_file, Path(path), self.settings.max_payload_size)
        except WebsumError as error:
            return Result.failure(error)
        return await self.call("fetch_url", {"url": file.url, **options}, files=(file,))

    async def search(self, query: str, **options: Unpack[typed.SearchOptions]) -> Result:
        """Titles, URLs, dates and snippets, from the web or the saved pages."""
        return await self.call("search", {"query": query, **options})

    async def research(self, query: str, **options: Unpack[typed.ResearchOptions]) -> Result:
        """Search, read, and return numbered passages with a grade of the evidence."""
        return await self.call("research", {"query": query, **options})

    async def answer(self, query: str, **options: Unpack[typed.AnswerOptions]) -> Result:
        """The few best quotes, and with `write` a model's answer that is checked against them."""
        return await self.call("answer", {"query": query, **options})

    async def find_similar(self, url: str, **options: Unpack[typed.FindSimilarOptions]) -> Result:
        """Pages like this one on other sites."""
        return await self.call("find_similar", {"url": url, **options})

    async def verify(self, answer: str, **options: Unpack[typed.VerifyOptions]) -> Result:
        """Grade each sentence of a text against the passages that it cites."""
        return await self.call("verify", {"answer": answer, **options})

    async def crawl(self, url: str, **options: Unpack[typed.CrawlOptions]) -> Result:
        """Read and save the pages of one site."""
        return await self.call("crawl", {"url": url, **options})

    async def map_site(self, url: str, **options: Unpack[typed.MapSiteOptions]) -> Result:
        """A site's URLs, without reading them."""
        return await self.call("map_site", {"url": url, **options})

    async def extract(self, url: str, schema: dict[str, Any], **options: Unpack[typed.ExtractOptions]) -> Result:
        """Fill a JSON Schema from a page, through the model."""
        return await self.call("extract", {"url": url, "schema": schema, **options})

    async def status(self, **options: Unpack[typed.StatusOptions]) -> Result:
        """Settings, store size, and the calls and tokens used."""
        return await self.call("status", options)

    async def market_news(self, **options: Unpack[typed.MarketNewsOptions]) -> Result:
        """Dated headlines, newest first."""
        return await self.call("market_news", options)

    async def market_filings(self, **options: Unpack[typed.MarketFilingsOptions]) -> Result:
        """A company's SEC filings, or a full-text search of them."""
        return await self.call("market_filings", options)

    async def market_calendar(self, **options: Unpack[typed.MarketCalendarOptions]) -> Result:
        """Scheduled economic releases and earnings dates."""
        return await self.call("market_calendar", options)

    async def market_sentiment(self, symbol: str, **options: Unpack[typed.MarketSentimentOptions]) -> Result:
        """Bullish and bearish shares of posts, and the short-sale share of volume."""
        return await self.call("market_sentiment", {"symbol": symbol, **options})

    async def market_pulse(self, **options: Unpack[typed.MarketPulseOptions]) -> Result:
        """The VIX, Treasury yields, the federal funds rate and quotes."""
        return await self.call("market_pulse", options)

    async def call(
        self,
        tool: str,
        arguments: Mapping[str, Any],
        *,
        progress: Progress = no_progress,
        interface: Literal["python", "cli", "stdio", "http"] = "python",
        client_timeout: float | None = None,
        files: tuple[Download, ...] = (),
        flags: tuple[str, ...] = (),
    ) -> Result:
        """Run a tool by its MCP name. Every method above ends here.

        The arguments after `progress` are for websum's own server and CLI.
        """
        call = Call(self._services, progress, interface, client_timeout, files, flags)
        budget = call.budget(asked_tokens(arguments))  # It comes before parsing, since a refusal must fit too.
        tokens.start_loading(self._services.download_file)
        try:
            definition = load_tool(tool)
            parsed = definition.arguments.parse(arguments)
            self._count_use(tool)
            result = await _run_in_time(definition, call, parsed)
        except WebsumError as error:
            result = Result.failure(error.redacted(self.settings.redact))
        result = replace(result, timings=result.timings | {"total": time.monotonic() - call.started})
        return await in_thread(budget.enforce, result)

    def _warm_model(self) -> None:
        if model := self._services.model:
            model.warm()

    def _count_use(self, tool: str) -> None:
        if tool == "status":
            return
        usage, limit = self._services.usage, self.settings.max_uses
        if limit is not None and usage["calls"] >= limit:
            raise RefusedError(
                "max_uses_exceeded",
                f"All {limit} calls allowed by the operator are used.",
                "Go on with what you have, or ask the operator to raise WEBSUM_MAX_USES.",
            )
        usage["calls"] += 1


async def _run_in_time(tool: Tool[Any], call: Call, arguments: Arguments) -> Result:
    """A tool returns what it has by its deadline. This stops one that could not, with all its threads and workers."""
    name = next((name for name in ("deadline", "timeout") if hasattr(arguments, name)), "")
    seconds = getattr(arguments, name, None)
    left = call.seconds_left(seconds)
    try:
        async with asyncio.timeout(None if left is None else left + _GRACE_SECONDS) as limit:
            return await tool.run(call, arguments)
    except TimeoutError:
        if not limit.expired():
            raise
        raise call.out_of_time(seconds, "The call", name) from None
