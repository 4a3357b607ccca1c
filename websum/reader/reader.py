"""`Reader`: what tools ask for a page, by its URL or its ref. A URL goes on to the main path, in steps.py."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from websum.core.document import Document, Link, Passage, View
from websum.core.download import ROUTE, Download
from websum.core.errors import StoreError, UsageError, WebsumError
from websum.core.refs import Ref, is_ref, parse_ref
from websum.net.urls import normalize_url
from websum.reader import notes
from websum.reader.fetching import Fetcher, needs_html
from websum.reader.reading import Reading, ReadRequest, reading_of
from websum.reader.rewrites import with_sheet_in_query
from websum.reader.saved import SavedPages
from websum.reader.steps import ReadSteps
from websum.runtime.deadline import checkpoint, in_thread
from websum.settings import Settings
from websum.store import Copy, PageKey, SavedPage, Store
from websum.text.links import inline_links

if TYPE_CHECKING:
    from websum.convert import Converter
    from websum.net.browser.browser import Browser
    from websum.net.downloader import Downloader
    from websum.net.robots import Robots

__all__ = ["Reader", "Reading"]

_WHOLE = View()
_NEW_SECONDS = 60  # Up to this age, a ref is being read on from, and its age is no news.


class Reader:
    def __init__(
        self,
        settings: Settings,
        downloader: Downloader,
        robots: Robots,
        browser: Browser,
        converter: Converter,
        store: Store,
        *,
        local_pages: bool = True,
        shared: bool = False,
    ) -> None:
        """Without `local_pages`, saved local files are neither read nor found. With `shared`, callers are strangers."""
        self._settings, self._downloader, self._browser, self._converter = settings, downloader, browser, converter
        self._saved = SavedPages(settings, store, downloader, local_pages=local_pages, shared=shared)
        self._fetcher = Fetcher(settings, downloader, robots, browser, shared=shared)
        self._steps = ReadSteps(settings, self._saved, self._fetcher, converter)

    async def read(
        self,
        target: str,
        *,
        view: View = _WHOLE,
        max_age: float | None = None,
        named: bool = True,
        offline: bool = False,
        render: bool = False,
        show_wall: bool = False,
    ) -> Reading:
        """`target` is a URL as typed, or a ref. A page that the caller has not `named` obeys robots.txt.

        A wall in place of the page is an error, or with `show_wall` a partial reading.
        """
        if is_ref(target):
            reading = await self._read_ref(parse_ref(target), view)
            return replace(reading, notes=(*reading.notes, notes.RENDER_OF_REF)) if render else reading
        url, _, fragment = with_sheet_in_query(normalize_url(target)).partition("#")
        self._downloader.check(url)
        may_rewrite, offline = not (render or needs_html(view)), offline or self._settings.offline
        key = await self._fetcher.key(url, may_rewrite=may_rewrite)
        request = ReadRequest(url, key, view, max_age, named, offline, render, show_wall)
        # In an app, `#/guide` names a page of its own, which scripts will show. In a file, it names a value.
        is_route = bool(ROUTE.match(fragment)) and self._browser.available and not await self._saved.holds_file(key)
        if is_route:
            request.url = f"{url}#{fragment}"
            request.key = await self._fetcher.key(request.url, may_rewrite=may_rewrite)
        reading = await self._steps.read(request)
        if is_route and not await self._saved.holds_file(key):
            return reading
        return replace(reading, fragment=reading.fragment or fragment)  # RFC 9110, 10.2.2: a redirect's own wins.

    async def read_bytes(self, download: Download, view: View = _WHOLE) -> Reading:
        """A local file or standard input. It is saved like a page, so that its ref can be read on from."""
        return await self._steps.read_bytes(ReadRequest(download.url, PageKey(download.url), view), download)

    async def source(self, reading: Reading) -> Download:
        """The bytes that a reading was made from. If they were dropped to make room, the site may still have them."""
        page = await self._saved.load(Ref(reading.document.id, reading.document.version))
        if found := await self._saved.source_of(page):
            key, source = found
            if download := await self._saved.download(key, source):
                return download
            if key.url.startswith("http") and not (self._settings.offline or key.identity):
                download, page_url = await self._fetcher.fetch(key.url, key, None, True, source.rendered)
                if source.rendered or (await self._fetcher.describe(key, download, page_url)).digest == source.digest:
                    return download
        message = f"The file that {page.document.ref} was made from is no longer saved."
        raise StoreError("no_source", message, "Pass the page's URL, with max_age=0.")

    async def links(self, reading: Reading) -> list[Link]:
        """Every link of the page, navigation included. Of a version without its source, those in its text."""
        try:
            download = await self.source(reading)
        except WebsumError:
            return await in_thread(_links_in_text, reading.document)
        return await self._converter.links(download)

    async def search_saved(self, query: str, limit: int) -> list[Passage]:
        """The best passages of all saved pages that this process may show, best first."""
        return await self._saved.search(query, limit)

    async def aclose(self) -> None:
        await self._steps.aclose()

    async def _read_ref(self, ref: Ref, view: View) -> Reading:
        request = ReadRequest("", PageKey(""), view, offline=True)
        with request.timing("load"):
            page = await self._saved.load(ref)
        request.url, request.key, is_own_view = page.key.url, page.key, _is_within(view, page.view)
        if not is_own_view:
            page = await self._other_view(request, ref, page)
        is_old = time.time() - page.seen > _NEW_SECONDS and not request.is_local
        reading = reading_of(request, page, None, self._browser.remedy, is_reused=is_old, is_ref=True)
        return replace(reading, ref=ref if is_own_view else None)

    async def _other_view(self, request: ReadRequest, ref: Ref, page: SavedPage) -> SavedPage:
        if ref.first:
            message = "A ref's block numbers do not hold for another selector or format."
            raise UsageError("ref_with_view", message, f"Pass {page.document.ref}, or leave out selector and format.")
        found = await self._saved.source_of(page)
        if found and not (found[0].variant == "better" and needs_html(request.view)):
            request.key, copy = await self._saved.look_up(found[0], request.view)
            if not copy.source:  # The site sent Markdown, which has no elements to select.
                request.key, copy = found[0], Copy(None, found[1])
            elif copy.page and copy.page.source_digest != copy.source.digest:  # It is of another version.
                copy = Copy(None, copy.source)
            if other := await self._steps.reuse(request, copy, is_last_resort=True):
                return other
        message = f"The source of {page.document.ref} is not saved, so no selector or format can be applied to it."
        raise StoreError("no_source", message, "Pass the page's URL, or leave out selector and format.")


def _is_within(asked: View, saved: View) -> bool:
    """Whether a call that passes a ref asks for nothing but what its document already is."""
    return (
        asked.selector in ("", saved.selector)
        and asked.exclude in ("", saved.exclude)
        and asked.format in ("markdown", saved.format)
    )


def _links_in_text(document: Document) -> list[Link]:
    found: dict[str, Link] = {}
    for link in inline_links(document.markdown) if document.is_markdown else ():
        checkpoint()
        with suppress(ValueError):
            url = urljoin(document.url, link.target)
            if url.startswith(("http://", "https://")) and document.markdown[link.start] != "!":
                found.setdefault(url, Link(url, document.markdown[link.label_start : link.label_end]))
    return list(found.values())
