"""The connections, workers and store behind one client. Each is imported and opened on first use."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from websum.settings import Settings

if TYPE_CHECKING:
    from httpx import AsyncBaseTransport

    from websum.convert.converter import Converter
    from websum.excerpt.excerpter import Excerpter
    from websum.excerpt.semantic import SemanticTier
    from websum.llm import Model
    from websum.net.browser.browser import Browser
    from websum.net.downloader import Downloader
    from websum.net.robots import Robots
    from websum.reader.reader import Reader
    from websum.search import WebSearch
    from websum.store import Store

Part = TypeVar("Part")


class Services:
    """Holds the parts that a client's calls share, and opens each when it is first needed."""

    def __init__(
        self,
        settings: Settings,
        transport: AsyncBaseTransport | None = None,
        local_pages: bool = True,
        shared: bool = False,
    ) -> None:
        self.settings = settings
        self._local_pages, self._shared = local_pages, shared
        self.transport = transport  # The seam for tests: it carries downloads and search requests.
        self.usage: Counter[str] = Counter()  # calls, model_tokens, page_tokens_saved
        self._parts: dict[object, Any] = {}
        self._closing = AsyncExitStack()

    @cached_property
    def downloader(self) -> Downloader:
        from websum.net.downloader import Downloader

        return self._own(Downloader(self.settings, self.transport))

    @cached_property
    def robots(self) -> Robots:
        from websum.net.robots import Robots

        return Robots(self.settings, self.downloader)

    @cached_property
    def browser(self) -> Browser:
        from websum.net.browser.browser import Browser

        return self._own(Browser(self.settings, self.downloader))

    @cached_property
    def converter(self) -> Converter:
        from websum.convert.converter import Converter

        return self._own(Converter(self.settings.convert_timeout, int(self.settings.max_payload_size * 2**20)))

    @cached_property
    def store(self) -> Store:
        from websum.store import Store

        return self._own(Store(self.settings))

    @cached_property
    def reader(self) -> Reader:
        from websum.reader.reader import Reader

        parts = self.downloader, self.robots, self.browser, self.converter, self.store
        return self._own(Reader(self.settings, *parts, local_pages=self._local_pages, shared=self._shared))

    @cached_property
    def search(self) -> WebSearch:
        from websum.search import WebSearch

        return self._own(WebSearch(self.settings, self.transport))

    @cached_property
    def model(self) -> Model | None:
        if not self.settings.base_url:
            return None
        from websum.llm import Model

        return self._own(Model(self.settings, self.usage, self.store))

    @cached_property
    def semantic(self) -> SemanticTier | None:
        if not self.settings.has_semantic_tier:
            return None
        from websum.excerpt.semantic import SemanticTier

        return self._own(SemanticTier(self.settings))

    @cached_property
    def excerpter(self) -> Excerpter:
        from websum.excerpt.excerpter import Excerpter

        return Excerpter(self.settings, self.model, self.semantic, self.store)

    def download_file(self, url: str) -> bytes:
        """Download one of websum's own files with the operator's proxy and certificates. It blocks."""
        from websum.net.transport import download_file

        return download_file(self.settings, url)

    def state_of(self, factory: Callable[[Services], Part]) -> Part:
        """A tool's own state, such as its sessions: made once by `factory`, and closed with the rest."""
        if factory not in self._parts:
            self._parts[factory] = self._own(factory(self))
        return cast(Part, self._parts[factory])

    async def aclose(self) -> None:
        await self._closing.aclose()

    def _own(self, part: Part) -> Part:
        if close := getattr(part, "aclose", None):
            self._closing.push_async_callback(close)
        return part
