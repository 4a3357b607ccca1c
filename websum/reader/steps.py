"""The main path. `_read` takes a URL to a saved page in named steps, which follow it here in order."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from websum.core.document import Document, Lead, View
from websum.core.download import Download
from websum.core.errors import ConversionError, DownloadError, RefusedError, UsageError, WebsumError
from websum.net.secrets import MASK
from websum.reader import notes
from websum.reader.fetching import Fetcher, after, is_file, lacks_html, needs_html
from websum.reader.freshness import converter_stamp, is_fresh, may_stand_in
from websum.reader.reading import Conversion, Reading, ReadRequest, content_leads, is_barrier, lacks_content, reading_of
from websum.reader.saved import SavedPages, set_aside
from websum.reader.sharing import SharedWork
from websum.settings import Settings
from websum.store import Copy, PageKey, SavedPage, SavedSource

if TYPE_CHECKING:
    from websum.convert import Converter

_MAX_LEADS = 3  # Requests for the content of a page that has none of its own.
_HOLDING_CHARACTERS = 2000  # Some sites send a whole page under status 202.
_NOT_THE_VIEWS_FAULT = ("not_html", "convert_timeout", "convert_failed")


class ReadSteps:
    """Callers that ask the same share a read, and those that ask for other views of a page share its download."""

    def __init__(self, settings: Settings, saved: SavedPages, fetcher: Fetcher, converter: Converter) -> None:
        self._settings, self._saved, self._fetcher, self._converter = settings, saved, fetcher, converter
        self._work = SharedWork()

    async def read(self, request: ReadRequest) -> Reading:
        return await self._work.run(request.asked, lambda: self._read(request))

    async def read_bytes(self, request: ReadRequest, download: Download) -> Reading:
        copy, source = await self._saved_copy(request), await self._fetcher.describe(request.key, download, request.url)
        page = await self._save(request, copy, await self._convert(request, copy, download, source))
        return reading_of(request, page, source, "serve it over HTTP for the browser.")

    async def aclose(self) -> None:
        await self._work.aclose()

    async def _read(self, request: ReadRequest) -> Reading:
        copy = await self._saved_copy(request)
        if request.offline:
            if page := await self.reuse(request, copy, is_last_resort=True):
                return reading_of(request, page, copy.source, self._fetcher.remedy, is_reused=True)
            raise await self._saved.why_missing(request.key)
        if self._is_fresh(request, copy) and (page := await self.reuse(request, copy, is_last_resort=False)):
            return reading_of(request, page, copy.source, self._fetcher.remedy, is_reused=True)
        try:
            download, source = await self._download(request, copy)
            conversion = await self._convert(request, copy, download, source)
            conversion = await self._follow_leads(request, copy, conversion)
            conversion = await self._render_if_needed(request, copy, conversion)
            page = await self._save(request, copy, conversion)
        except WebsumError as error:
            return await self._fall_back(request, copy, error)
        return reading_of(request, page, conversion.source, self._fetcher.remedy)

    async def _saved_copy(self, request: ReadRequest) -> Copy:
        with request.timing("load"):
            request.key, copy = await self._saved.look_up(request.key, request.view)
        try:
            if copy.newest:
                self._saved.check(copy.newest.origin)
        except RefusedError:
            if request.offline:
                raise
            return Copy()  # The URL may lead somewhere else by now.
        return copy

    def _is_fresh(self, request: ReadRequest, copy: Copy) -> bool:
        if self._fetcher.renders(request.key, request.render) and not (copy.source and copy.source.rendered):
            return False
        if request.key.variant == "html" and not copy.source:
            return False
        return is_fresh(copy, request.max_age, self._settings, shared=self._saved.shared)

    async def reuse(self, request: ReadRequest, copy: Copy, *, is_last_resort: bool) -> SavedPage | None:
        """The saved page as today's converter makes it. None where the site may give better, if it can be asked."""
        page, source = copy.page, copy.source
        if page and copy.newest is page and page.converter == converter_stamp():
            return page if is_last_resort or not self._may_improve(request, page.document, source) else None
        is_its_source = source and (copy.newest is source or (page and page.source_digest == source.digest))
        if source and is_its_source and (download := await self._saved.download(request.key, source)):
            try:
                conversion = await self._convert(request, copy, download, source)
                if is_last_resort or not self._may_improve(request, conversion.document, source):
                    return await self._save(request, copy, conversion)
            except WebsumError as error:
                if page is None or (notes.wall_of(error) and page.source_digest == source.digest):
                    raise
        return page if is_last_resort else None

    async def _download(self, request: ReadRequest, copy: Copy) -> tuple[Download, SavedSource]:
        """After a 304, the download has the saved body if that needs converting, and otherwise none."""
        if not (copy.source and _is_converted(copy, copy.source)):
            self._converter.warm()
        download, page_url = await self._fetch(request, request.url, request.key, copy.source)
        if download.status == 304 and copy.source:
            source = self._fetcher.confirmed(request.key, copy.source, download)
            if _is_converted(copy, source):
                return download, source
            if saved := await self._saved.download(request.key, source):
                return saved, source
            download, page_url = await self._fetch(request, request.url, request.key)  # It was dropped meanwhile.
        if "#" in request.url and is_file(download.content_type):  # It has no routes, so one copy serves for all.
            request.key = await self._fetcher.key(
                request.url.partition("#")[0], may_rewrite=request.key.variant == "better"
            )
            page_url = page_url.partition("#")[0]
        elif lacks_html(request.view, request.key, download.content_type):
            request.key = request.key._replace(variant="html")
            download, page_url = await self._fetch(request, request.url, request.key)
        return download, await self._fetcher.describe(request.key, download, page_url)

    async def _convert(self, request: ReadRequest, copy: Copy, download: Download, source: SavedSource) -> Conversion:
        if copy.page and _is_converted(copy, source):
            return Conversion(download, source, copy.page.document)
        failure = None
        with request.timing("convert"):
            try:
                document, _ = await asyncio.gather(
                    self._converter.convert(download, request.view), self._saved.expect(source, download.body)
                )
            except (ConversionError, UsageError) as error:
                # What a selector looks for may be behind a wall or a script.
                if not (whole := await self._whole_without_content(download, request.view, error)):
                    raise
                document, failure = whole, error
        is_holding = (
            download.status == 202 and not is_barrier(document) and len(document.markdown) < _HOLDING_CHARACTERS
        )
        document = replace(
            document,
            url=source.origin.page_url,
            wall="holding" if is_holding else document.wall,
            unrendered=document.unrendered and not download.rendered,  # After a browser, there is no more to get.
        )
        return Conversion(download, source, document, failure)

    async def _follow_leads(self, request: ReadRequest, copy: Copy, conversion: Conversion) -> Conversion:
        """Read a script's redirect, a Markdown twin, an API's description or a lone frame as if redirected there."""
        tried = {request.url}
        while len(tried) <= _MAX_LEADS and (leads := _to_follow(conversion.document, request.view, tried)):
            tried.add(leads[0].url)
            url, _, fragment = leads[0].url.partition("#")
            with suppress(WebsumError):
                key = await self._fetcher.key(url, may_rewrite=not needs_html(request.view))
                download, page_url = await self._fetch(request, url, key)
                # Its validators would be shown to the page that leads to it, whose 304 proves nothing.
                download = replace(download, etag="", last_modified="", fragment=download.fragment or fragment)
                followed = await self._convert_instead(request, copy, conversion, download, page_url)
                if leads[0].kind == "redirect" or not lacks_content(followed.document):
                    conversion = followed
        return conversion

    async def _render_if_needed(self, request: ReadRequest, copy: Copy, conversion: Conversion) -> Conversion:
        if not self._may_render(request, conversion.document, conversion.source):
            return conversion
        with request.timing("browser"):
            rendered = await self._work.run(("render", request.url), lambda: self._fetcher.render(request.url))
        if rendered:
            request.attempts += rendered.attempts
            with suppress(ConversionError):
                return await self._convert_instead(request, copy, conversion, rendered, rendered.url)
        return conversion

    async def _save(self, request: ReadRequest, copy: Copy, conversion: Conversion) -> SavedPage:
        """A wall, or anything else without content, never takes the place of a good copy."""
        key, source, document, body = request.key, conversion.source, conversion.document, conversion.download.body
        is_walled = is_barrier(document) and not request.is_local
        would_lose = not request.is_local and _would_lose(copy, conversion)
        if conversion.error and not (is_walled or would_lose):
            raise conversion.error
        with request.timing("save"):
            if is_walled or would_lose:
                key, source = set_aside(key, source)
            elif copy.page and copy.source and _is_converted(copy, source) and copy.source.digest == source.digest:
                return await self._saved.confirm(key, copy.page, source, body)
            view = View() if conversion.error else request.view
            page = await self._saved.save(key, view, document, source, body)
        if would_lose or conversion.error or (is_walled and not request.show_wall):
            ref = page.document.ref if would_lose else ""  # Else there would be no way to it, were this no wall.
            raise notes.wall_error(page.document, self._fetcher.remedy, ref, was_rendered=source.rendered)
        return page

    async def _fall_back(self, request: ReadRequest, copy: Copy, error: WebsumError) -> Reading:
        may_serve = _is_outage(error) and may_stand_in(copy, shared=self._saved.shared)
        if may_serve and (page := await self.reuse(request, copy, is_last_resort=True)):
            return reading_of(request, page, copy.source, self._fetcher.remedy, is_reused=True, failure=error)
        if isinstance(error, DownloadError) and copy.page and not (self._saved.shared and copy.page.origin.private):
            saved = f"A saved copy, {notes.age(time.time() - copy.page.seen)} old, is {copy.page.document.ref}."
            raise replace(error, hint=f"{error.hint} {saved}") from None
        raise error

    async def _fetch(
        self, request: ReadRequest, url: str, key: PageKey, saved: SavedSource | None = None
    ) -> tuple[Download, str]:
        asked = url, key, saved, request.named, request.render
        request.attempts += 1  # Stands if it fails.
        with request.timing("download"):
            download, page_url = await self._work.run(("download", *asked), lambda: self._fetcher.fetch(*asked))
        request.attempts += download.attempts - 1
        return download, page_url

    async def _convert_instead(
        self, request: ReadRequest, copy: Copy, first: Conversion, download: Download, page_url: str
    ) -> Conversion:
        download = after(first.download, download)
        return await self._convert(
            request, copy, download, await self._fetcher.describe(request.key, download, page_url)
        )

    async def _whole_without_content(self, download: Download, view: View, error: WebsumError) -> Document | None:
        if download.status == 202:
            return Document(download.url, "", ())
        if view != View() and error.code not in _NOT_THE_VIEWS_FAULT:
            with suppress(WebsumError):
                return whole if lacks_content(whole := await self._converter.convert(download)) else None
        return None

    def _may_improve(self, request: ReadRequest, document: Document, source: SavedSource | None) -> bool:
        has_lead = bool(_to_follow(document, request.view, set()))
        return is_barrier(document) or has_lead or self._may_render(request, document, source)

    def _may_render(self, request: ReadRequest, document: Document, source: SavedSource | None) -> bool:
        was_tried = request.render or (source is not None and source.rendered)
        return document.unrendered and self._fetcher.can_escalate and not was_tried


def _is_converted(copy: Copy, source: SavedSource) -> bool:
    """Whether the saved page is what today's converter makes of these bytes."""
    page = copy.page
    return page is not None and page.source_digest == source.digest and page.converter == converter_stamp()


def _would_lose(copy: Copy, conversion: Conversion) -> bool:
    """Whether a page without content would take the place of one with it, which other bytes gave."""
    page, new = copy.page, conversion.document
    if not (page and lacks_content(new)) or lacks_content(page.document):
        return False
    if page.source_digest == conversion.source.digest:
        return False
    # A page that needs scripts for one box has content too, and an earlier converter may have passed mere menus.
    is_clear = is_barrier(new) or conversion.error or (new.wall and page.converter == converter_stamp())
    return bool(is_clear) or 2 * len(new.markdown) < len(page.document.markdown)


def _to_follow(document: Document, view: View, tried: set[str]) -> list[Lead]:
    """One frame of several would pass for the whole page, and a masked URL leads nowhere."""
    leads = content_leads(document)
    kinds = {"redirect"} if needs_html(view) else {"redirect", "markdown", "spec"}
    if sum(lead.kind == "frame" for lead in leads) == 1:
        kinds.add("frame")
    return [lead for lead in leads if lead.kind in kinds and lead.url not in tried and MASK not in lead.url]


def _is_outage(error: WebsumError) -> bool:
    """Whether the site gave no answer about the page. After a 404 or a 403, a saved copy would mislead."""
    if kind := notes.wall_of(error):
        return kind.passes
    if not isinstance(error, DownloadError):
        return error.retryable and not isinstance(error, ConversionError)
    return error.http_status is None or error.http_status in (408, 429) or error.http_status >= 500
