"""One read of a URL: reuse the saved copy, revalidate it, or download, convert and save."""

from __future__ import annotations

import asyncio
import ipaddress
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from websum.core.document import Document, View
from websum.core.download import Download
from websum.core.errors import ConversionError, DownloadError, UsageError, WebsumError
from websum.reader import notes
from websum.reader.fetching import Fetcher, after
from websum.settings import Settings
from websum.store import Copy, Origin, PageKey, SavedPage, SavedSource, Store

if TYPE_CHECKING:
    from websum.convert import Converter


@dataclass
class Visit:
    settings: Settings
    fetcher: Fetcher
    converter: Converter
    store: Store
    key: PageKey
    view: View
    named: bool = True
    attempts: int = 0
    timings: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    async def look_up(self) -> Copy:
        with self._timing("load"):
            copy = await asyncio.to_thread(self.store.look_up, self.key, self.view)
            if needs_html(self.view) and not (copy.source and not _is_markdown(copy.source.content_type)):
                key = self.key._replace(variant="html")
                if (as_html := await asyncio.to_thread(self.store.look_up, key, self.view)).source:
                    self.key, copy = key, as_html
        return copy

    def is_fresh(self, copy: Copy, max_age: float | None) -> bool:
        if copy.newest is None or self.lacks_html(copy.source):
            return False
        if self.fetcher.always_renders and self.key.variant != "better" and not (copy.source and copy.source.rendered):
            return False
        if max_age is None:
            is_edited = is_loopback(copy.newest.origin) and "max_age" not in self.settings.model_fields_set
            max_age = 0 if is_edited else self.settings.max_age
        return 0 <= time.time() - copy.newest.seen < max_age  # Below 0, the clock was set back.

    def lacks_html(self, source: SavedSource | Download | None) -> bool:
        """A site that answers with Markdown is asked again for its HTML when the view needs that."""
        return bool(source and _is_markdown(source.content_type) and needs_html(self.view) and not self.key.variant)

    async def reuse(self, copy: Copy) -> SavedPage | None:
        """The saved page, or this view of the saved source. None when there is neither."""
        source = copy.newest
        if not isinstance(source, SavedSource):
            return source
        if not (download := await saved_download(self.store, self.key, source)):
            return copy.page
        return await self._save(await self._convert(download), download, source)

    async def reuse_online(self, copy: Copy) -> SavedPage | None:
        """As `reuse`, but None too for what a browser would read better."""
        may_render = self.fetcher.can_escalate and not (copy.source and copy.source.rendered)
        try:
            page = await self.reuse(copy)
        except (ConversionError, UsageError):
            shell = copy.source and may_render and await saved_download(self.store, self.key, copy.source)
            if shell and await self._is_shell(shell):
                return None
            raise
        return None if page and page.document.unrendered and may_render else page

    async def refresh(self, url: str, copy: Copy) -> SavedPage:
        """Ask the site."""
        self.converter.warm()
        lacks_html = self.lacks_html(copy.source)
        if not lacks_html:
            download, page_url = await self._fetch(url, copy.source)
        if lacks_html or self.lacks_html(download):
            self.key = self.key._replace(variant="html")
            return await self.refresh(url, Copy(copy.page))
        if download.status == 304 and copy.source:
            source = replace(
                copy.source,
                origin=copy.source.origin._replace(address=download.address or copy.source.origin.address),
                etag=download.etag or copy.source.etag,
                last_modified=download.last_modified or copy.source.last_modified,
                seen=time.time(),
                withheld=copy.source.withheld or self._withheld(download),
            )
            if page := await self._confirm(copy, source):
                return page
            if saved := await saved_download(self.store, self.key, source):
                return await self.take(saved, source, copy, url)
            download, page_url = await self._fetch(url, None)  # It was deleted meanwhile.
        return await self.take(download, await self.describe(download, page_url), copy, url)

    async def take(self, download: Download, source: SavedSource, copy: Copy, url: str = "") -> SavedPage:
        """Convert and save, unless these bytes were converted before. With `url`, a browser may be asked for it."""
        if page := await self._confirm(copy, source):
            return page
        may_render = bool(url) and self.fetcher.can_escalate and not download.rendered
        try:
            document = copy.page.document if copy.page and _is_from(copy, source) else await self._convert(download)
        except (ConversionError, UsageError):  # What a selector looks for may be what the scripts add.
            if (
                may_render
                and await self._is_shell(download)
                and (page := await self._take_rendered(url, download, copy))
            ):
                return page
            raise
        if may_render and document.unrendered:
            with suppress(ConversionError):
                if page := await self._take_rendered(url, download, copy):
                    return page
        return await self._save(document, download, source)

    async def describe(self, download: Download, page_url: str) -> SavedSource:
        with self._timing("save"):
            arguments = self.key, download, page_url, time.time(), self._withheld(download)
            is_small = len(download.body) < 200_000  # Hashing it takes less time than handing it to a thread.
            return SavedSource.of(*arguments) if is_small else await asyncio.to_thread(SavedSource.of, *arguments)

    async def _fetch(self, url: str, saved: SavedSource | None) -> tuple[Download, str]:
        self.attempts += 1  # Stands if it fails.
        with self._timing("download"):
            download, page_url = await self.fetcher.fetch(url, self.key, saved, named=self.named)
        self.attempts += download.attempts - 1
        return download, page_url

    async def _take_rendered(self, url: str, shell: Download, copy: Copy) -> SavedPage | None:
        with self._timing("browser"):
            rendered = await self.fetcher.render(url)
        if rendered is None:
            return None
        self.attempts += rendered.attempts
        return await self.take(rendered, await self.describe(after(shell, rendered), rendered.url), copy)

    async def _is_shell(self, download: Download) -> bool:
        with suppress(WebsumError), self._timing("convert"):
            return self.view != View() and (await self.converter.convert(download)).unrendered
        return False

    async def _confirm(self, copy: Copy, source: SavedSource) -> SavedPage | None:
        page = copy.page
        if not (page and copy.source and _is_from(copy, source) and copy.source.digest == source.digest):
            return None
        if page.document.unrendered and self.fetcher.can_escalate:
            return None
        with self._timing("save"):
            return await asyncio.to_thread(self.store.confirm, self.key, page, source)

    async def _convert(self, download: Download) -> Document:
        with self._timing("convert"):
            document = await self.converter.convert(download, self.view)
        return replace(document, unrendered=False) if download.rendered else document  # There is no more to get.

    async def _save(self, document: Document, download: Download, source: SavedSource) -> SavedPage:
        document = replace(document, url=source.origin.page_url)
        with self._timing("save"):
            return await asyncio.to_thread(self.store.save, self.key, self.view, document, source, download.body)

    def _withheld(self, download: Download) -> str:
        if download.no_store:
            return notes.NO_STORE
        is_authenticated = download.authenticated or bool(self.key.identity)
        return notes.CREDENTIALS if is_authenticated and not self.settings.store_authenticated else ""

    @contextmanager
    def _timing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.timings[stage] += time.perf_counter() - started


async def saved_download(store: Store, key: PageKey, source: SavedSource) -> Download | None:
    body = await asyncio.to_thread(store.body, key, source)
    if body is None:
        return None
    return Download(source.origin.served_from, body, source.content_type, rendered=source.rendered, attempts=0)


def needs_html(view: View) -> bool:
    return bool(view.selector or view.exclude) or view.format == "html"


def is_outage(error: WebsumError) -> bool:
    """Whether the site gave no answer about the page. After a 404 or a 403, a saved copy would mislead."""
    if not isinstance(error, DownloadError):
        return error.retryable and not isinstance(error, ConversionError)
    return error.http_status is None or error.http_status in (408, 429) or error.http_status >= 500


def is_loopback(origin: Origin) -> bool:
    host = (urlsplit(origin.served_from).hostname or "").rstrip(".")
    for name in (origin.address, host):
        with suppress(ValueError):
            address = ipaddress.ip_address(name)
            return (getattr(address, "ipv4_mapped", None) or address).is_loopback
    return host.rpartition(".")[2] == "localhost"


def _is_markdown(content_type: str) -> bool:
    return "markdown" in content_type.lower()


def _is_from(copy: Copy, source: SavedSource) -> bool:
    return copy.page is not None and copy.page.source_digest == source.digest
