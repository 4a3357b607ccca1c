"""The Reader, which tools ask for a page by its URL or its ref."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from websum.convert.html.linked import linked_files
from websum.core.document import Document, Lead, Link, Passage, View
from websum.core.download import ROUTE, Download
from websum.core.errors import ConversionError, DownloadError, RefusedError, StoreError, UsageError, WebsumError
from websum.core.refs import Ref, is_ref, parse_ref
from websum.net.failures import NeedsBrowserError
from websum.net.secrets import MASK, Echoes
from websum.net.urls import normalize_url
from websum.reader import notes
from websum.reader.fetcher import Fetched, Fetcher, Target, is_file
from websum.reader.freshness import converter_stamp, is_converted, is_fresh, may_stand_in
from websum.reader.reading import (
    BLOCKED_PAGE_SUFFIX,
    LOCAL_SCHEMES,
    Cost,
    Reading,
    ReadRequest,
    content_leads,
    is_blocked,
    lacks_content,
    reading_of,
    without_echoes,
)
from websum.reader.rewrites import page_url
from websum.reader.site_files import SiteFiles
from websum.runtime.deadline import checkpoint, in_thread, timed
from websum.runtime.tasks import SharedWork
from websum.settings import Settings
from websum.store import OPERATOR, Copy, Origin, PageKey, SavedPage, SavedSource, Store
from websum.text.links import inline_links

if TYPE_CHECKING:
    from websum.convert.converter import Converter
    from websum.net.browser.browser import Browser
    from websum.net.downloader import Downloader
    from websum.net.robots import Robots

__all__ = ["Reader", "Reading"]

KeyedSource = tuple[PageKey, SavedSource]

_WHOLE_PAGE = View()
_MAX_LEADS = 3  # At most this many URLs are tried for the content of a page that has none of its own.
_HOLDING_CHARACTERS = 2000  # A longer text under status 202 is the page itself, not a notice to come back later.
_RECENT_SECONDS = 60  # A younger ref is being read on from, so its age is not worth a note.
_NOT_THE_VIEWS_FAULT = ("not_html", "convert_timeout", "convert_failed")  # The whole page would fail in the same way.


@dataclass(frozen=True, slots=True)
class Converted:
    """A download and the document that was made from it."""

    fetched: Fetched
    document: Document
    # This error kept the view from being made. `document` is then the whole page.
    view_error: WebsumError | None = None


class Reader:
    """Takes a URL or a ref to a saved Document.

    Without `local_pages`, saved local files are neither read nor found. With `shared`, the callers are strangers to
    each other, so a page that was meant for one of them is not reused.
    """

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
        self._settings, self._downloader, self._browser = settings, downloader, browser
        self._converter, self._store = converter, store
        self._local_pages, self._shared = local_pages, shared
        self._fetcher = Fetcher(settings, downloader, robots, browser, shared=shared)
        self._site_files = SiteFiles(settings, self._fetcher, store, shared=shared)
        self._echoes = Echoes(settings)
        self._reads = SharedWork()  # The Fetcher also shares one download among different views of a page.

    async def read(
        self,
        target: str,
        *,
        view: View = _WHOLE_PAGE,
        max_age: float | None = None,
        named: bool = True,
        offline: bool = False,
        render: bool = False,
        show_wall: bool = False,
    ) -> Reading:
        """Read a URL as it was typed, or a ref. A page that the caller has not `named` obeys robots.txt.

        A wall, such as a bot check or a sign-in form in place of the page, is an error. With `show_wall` it is a
        partial reading instead.
        """
        if is_ref(target):
            reading = await self._read_ref(parse_ref(target), view)
            return replace(reading, notes=(*reading.notes, notes.RENDER_OF_REF)) if render else reading
        url, _, fragment = page_url(target).partition("#")
        self._downloader.check(url)
        is_route = await self._is_route(url, fragment)  # Any other fragment is no part of the request.
        wanted = await self._fetcher.target_for(
            f"{url}#{fragment}" if is_route else url, named=named, render=render, as_html=_needs_html(view)
        )
        request = ReadRequest(wanted, view, max_age, offline or self._settings.offline, show_wall)
        request = await self._with_saved_copy(request)
        reading = await self._reads.run(request, lambda: self._read_url(request))
        if is_route and not is_file(reading.content_type):
            return reading
        return replace(reading, fragment=reading.fragment or fragment)  # RFC 9110, 10.2.2: a redirect's own wins.

    async def read_local(self, download: Download, view: View = _WHOLE_PAGE) -> Reading:
        """Read a local file or standard input. It is saved like a page, so that its ref can be read on from."""
        key = PageKey(download.url)
        request = await self._with_saved_copy(ReadRequest(Target(download.url, key), view))
        fetched = await self._fetcher.describe(key, download, download.url)
        page = await self._save(request, await self._convert(request, fetched))
        return reading_of(request, page, fetched.source, "serve it over HTTP for the browser.")

    async def site_file(self, url: str, *, max_age: float | None = None, named: bool = False) -> Download:
        """Return the unconverted bytes of a file, such as a site's search index. It is reused as a page would be."""
        return await self._site_files.read(normalize_url(url).partition("#")[0], max_age, named=named)

    async def source(self, reading: Reading) -> Download:
        """Return the bytes that a reading was made from. If they were dropped to make room, the site is asked."""
        page, found = await in_thread(self._load_ref, Ref(reading.document.id, reading.document.version))
        if found:
            key, source = found
            if download := await in_thread(self._store.download, key, source):
                return download
            if key.url.startswith("http") and not (self._settings.offline or key.identity):
                target = Target(key.url, key, render=source.rendered, as_html=_needs_html(page.view))
                fetched = await self._fetcher.fetch(target)
                if source.rendered or fetched.source.digest == source.digest:
                    return fetched.download
        message = f"The file that {page.document.ref} was made from is no longer saved."
        raise StoreError("no_source", message, "Pass the page's URL, with max_age=0.")

    async def links(self, reading: Reading) -> list[Link]:
        """Return every link of the page, navigation included. Without its source, return those in its text."""
        try:
            download = await self.source(reading)
        except WebsumError:
            return await in_thread(_links_in_text, reading.document)
        return await self._converter.links(download)

    async def search_saved(self, query: str, limit: int) -> list[Passage]:
        """Return the best passages of all the saved pages that this process may show, best first."""

        def search() -> list[Passage]:
            from websum.reader.search import search_store  # It loads the ranker.

            passages = search_store(self._store, query, limit, self._may_find)
            masked = {page: without_echoes(page, self._echoes) for page in {passage.document for passage in passages}}
            return [replace(passage, document=masked[passage.document]) for passage in passages]

        return await in_thread(search)

    async def aclose(self) -> None:
        await self._reads.aclose()
        await self._site_files.aclose()
        await self._fetcher.aclose()

    # The main path, and then its steps in order.

    async def _read_url(self, request: ReadRequest) -> Reading:
        """Reuse a fresh copy of the page, or else download, convert and save it."""
        if request.offline:
            return await self._read_offline(request)
        try:
            if page := await self._reuse_if_fresh(request):
                return reading_of(request, page, request.copy.source, self._browser.remedy, is_reused=True)
            fetched = await self._download(request)
            converted = await self._convert(request, fetched)
            converted = await self._follow_leads(request, converted)
            converted = await self._render_if_needed(request, converted)
            page = await self._save(request, converted)
        except WebsumError as error:
            return await self._fall_back(request, error)
        reading = reading_of(request, page, converted.fetched.source, self._browser.remedy)
        return self._with_archive_note(request, reading)

    async def _reuse_if_fresh(self, request: ReadRequest) -> SavedPage | None:
        """Return the saved page if it is young enough, and asking the site would not bring a better one."""
        copy, target = request.copy, request.target
        wants_browser = target.key.variant != "better" and self._fetcher.renders_at_once(target)
        lacks_html = target.key.variant == "html" and not copy.source
        if lacks_html or (wants_browser and not request.has_rendered_copy):
            return None
        if not is_fresh(copy, request.max_age, self._settings, shared=self._shared):
            return None
        if page := _current_page(copy):
            return None if self._may_improve(request, page.document) else page
        converted = await self._convert_saved_source(request)
        if converted and not self._may_improve(request, converted.document):
            return await self._save(request, converted)
        return None

    async def _download(self, request: ReadRequest) -> Fetched:
        """Download the page. After a 304 the result has the saved body, if that still needs converting."""
        source, saved = request.copy.source, None
        if not (source and is_converted(request.copy.page, source)):
            self._converter.warm()
            saved = await in_thread(self._store.download, request.target.key, source) if source else None
            source = source if saved else None  # Without a body to convert, a 304 would be of no use.
        fetched = await self._fetch(request.target, request.cost, source)
        return replace(fetched, download=saved) if saved and fetched.download.status == 304 else fetched

    async def _fetch(self, target: Target, cost: Cost, saved: SavedSource | None = None) -> Fetched:
        """Fetch a target, and add its time and its requests to `cost`."""
        try:
            with timed(cost.timings, "download"):
                fetched = await self._fetcher.fetch(target, saved)
        except WebsumError:
            cost.attempts += 1  # An error does not say how many requests were made.
            raise
        cost.attempts += fetched.download.attempts
        return fetched

    async def _convert(self, request: ReadRequest, fetched: Fetched) -> Converted:
        """Make the view's document from a download, unless the saved page already is that."""
        if request.copy.page and is_converted(request.copy.page, fetched.source):
            return Converted(fetched, request.copy.page.document)
        download, view_error = await self._with_linked_files(request, fetched.download), None
        with timed(request.cost.timings, "convert"):
            try:
                document = await self._converter.convert(download, request.view)
            except (ConversionError, UsageError) as error:
                # What a selector looks for may be behind a wall or a script, which the next steps deal with.
                document, view_error = await self._whole_page_without_content(download, request.view, error), error
        if download.status == 202 and not is_blocked(document) and len(document.markdown) < _HOLDING_CHARACTERS:
            document = replace(document, wall="holding")
        unrendered = document.unrendered and not download.rendered  # After a browser, there is no more to get.
        document = replace(document, url=fetched.source.origin.page_url, unrendered=unrendered)
        # The download is masked already, but a compressed or UTF-16 file shows its secrets only now.
        echoes = Echoes(self._settings, [request.target.url])
        if echoes and (masked := await in_thread(without_echoes, document, echoes)) is not document:
            return Converted(fetched.without_body(), masked, view_error)
        return Converted(fetched, document, view_error)

    async def _with_linked_files(self, request: ReadRequest, download: Download) -> Download:
        """Add the files that the converter needs: stylesheets, which may hide text, and an API viewer's script."""
        if not (urls := linked_files(download)):
            return download
        with timed(request.cost.timings, "download"):
            linked = await self._site_files.linked(urls, request, is_page_saved=not download.attempts)
        return replace(download, linked=linked)

    async def _follow_leads(self, request: ReadRequest, converted: Converted) -> Converted:
        """Read a script's redirect, a Markdown twin, an API's description or a lone frame as if redirected there."""
        tried = {request.target.url}
        while len(tried) <= _MAX_LEADS and (lead := _lead_to_follow(converted.document, request.view, tried)):
            tried.add(lead.url)
            with suppress(WebsumError):  # The reading then names the lead in a note.
                followed = await self._convert(request, await self._download_lead(request, converted.fetched, lead))
                if lead.kind == "redirect" or not lacks_content(followed.document):
                    converted = followed
        return converted

    async def _download_lead(self, request: ReadRequest, first: Fetched, lead: Lead) -> Fetched:
        """Download what a lead names, to be saved in place of the `first` download."""
        url, _, fragment = lead.url.partition("#")
        asked = request.target
        target = await self._fetcher.target_for(url, named=asked.named, render=asked.render, as_html=asked.as_html)
        led_to = await self._fetch(target, request.cost)
        # Its validators would be sent to the page that leads to it, whose 304 proves nothing.
        download = replace(led_to.download, etag="", last_modified="", fragment=led_to.download.fragment or fragment)
        return await self._fetcher.in_place_of(first, download, led_to.source.origin.page_url)

    async def _render_if_needed(self, request: ReadRequest, converted: Converted) -> Converted:
        """Give a page that needs its scripts to the browser. If that fails, the page stays as it was."""
        if not self._may_render(request, converted.document):
            return converted
        with timed(request.cost.timings, "browser"):
            rendered = await self._fetcher.render(request.target.url)
        if rendered is None:
            return converted
        request.cost.attempts += rendered.attempts
        shell = converted.fetched
        try:
            return await self._convert(request, await self._fetcher.in_place_of(shell, rendered, rendered.url))
        except ConversionError as error:
            if error.code != "empty":
                return converted
            # An empty page is the browser's answer. It is recorded, so that the saved copy is not rendered again.
            source = replace(shell.source, rendered=True, shortfall=notes.EMPTY_AFTER_SCRIPTS)
            return replace(converted, fetched=replace(shell, source=source))

    async def _save(self, request: ReadRequest, converted: Converted) -> SavedPage:
        """Save the page and give it its ref. A wall, or a page without content, never replaces a good copy."""
        copy, fetched, document = request.copy, converted.fetched, converted.document
        key, source, body = fetched.key, fetched.source, fetched.download.body
        # When the page itself is of no use either, the failure of its better source is the one to report.
        if fetched.rewrite_error and (is_blocked(document) or (document.unrendered and not source.shortfall)):
            raise fetched.rewrite_error
        if not request.is_local and (is_blocked(document) or _would_lose_content(copy, converted)):
            return await self._keep_blocked_page(request, converted)
        if converted.view_error:
            raise converted.view_error
        with timed(request.cost.timings, "save"):
            has_same_source = key == request.target.key and copy.source and copy.source.digest == source.digest
            if copy.page and has_same_source and is_converted(copy.page, source):
                return await in_thread(self._store.confirm, key, copy.page, source, body)
            return await self._store_page(key, request.view, document, fetched)

    async def _keep_blocked_page(self, request: ReadRequest, converted: Converted) -> SavedPage:
        """Keep a wall in memory with a ref, where neither its URL nor a search finds it. Raise unless it is shown."""
        fetched = converted.fetched
        key = fetched.key._replace(identity=fetched.key.identity + BLOCKED_PAGE_SUFFIX)
        fetched = replace(fetched, source=replace(fetched.source, withheld="it is not the page"))
        view = _WHOLE_PAGE if converted.view_error else request.view
        page = await self._store_page(key, view, converted.document, fetched)
        has_better_copy = _would_lose_content(request.copy, converted)
        if request.show_wall and not (has_better_copy or converted.view_error):
            return page
        ref = page.document.ref if has_better_copy else ""  # If it is no wall after all, its ref is the only way to it.
        raise notes.wall_error(page.document, self._browser.remedy, ref, was_rendered=fetched.source.rendered)

    async def _fall_back(self, request: ReadRequest, error: WebsumError) -> Reading:
        """Serve the saved copy if the site is only down. Otherwise raise `error`, naming that copy or an archive's."""
        copy = request.copy
        if copy.newest and (answer := notes.says_gone(error)):
            await in_thread(self._store.mark_gone, request.target.key, answer)
        may_serve = _is_outage(error) and may_stand_in(copy, shared=self._shared)
        if may_serve and (page := await self._best_saved_page(request)):
            return reading_of(request, page, copy.source, self._browser.remedy, is_reused=True, failure=error)
        if isinstance(error, DownloadError) and copy.page and not (self._shared and copy.page.origin.private):
            raise replace(error, hint=f"{error.hint} {notes.saved_copy_is(copy.page)}") from None
        if notes.archive_may_help(error) and (archived := self._fetcher.archive_url(request.target)):
            raise replace(error, hint=f"{error.hint} {notes.try_archive(archived)}") from None
        raise error

    def _with_archive_note(self, request: ReadRequest, reading: Reading) -> Reading:
        """Offer the Internet Archive's copy beside a wall that is shown, as an error does."""
        wall = reading.document.wall
        if wall and notes.WALLS[wall].may_be_archived and (url := self._fetcher.archive_url(request.target)):
            return replace(reading, notes=(*reading.notes, notes.try_archive(url)))
        return reading

    # Saved copies and refs.

    async def _with_saved_copy(self, request: ReadRequest) -> ReadRequest:
        """Return the request with the newest copy that the store holds for it, and with that copy's key."""
        with timed(request.cost.timings, "load"):
            keys = self._fetcher.keys_to_look_under(request.target.key)
            found = [await in_thread(self._look_up, key, request.view) for key in keys]
        key, copy = max(found, key=lambda each: each[1].seen)
        try:
            if copy.newest:
                self._check_may_show(copy.newest.origin)
        except RefusedError:
            if request.offline:
                raise
            copy = Copy()  # The URL may lead somewhere else by now.
        return replace(request, target=replace(request.target, key=key), copy=copy)

    def _look_up(self, key: PageKey, view: View) -> tuple[PageKey, Copy]:
        """Find a view's saved copy. If it needs HTML where the site sends Markdown, it has a source of its own."""
        copy = self._store.look_up(key, view)
        if _needs_html(view) and not key.variant and copy.source and "markdown" in copy.source.content_type.lower():
            key = key._replace(variant="html")
            copy = self._store.look_up(key, view)
        return key, replace(copy, page=copy.page and self._with_secrets_masked(copy.page))

    async def _is_route(self, url: str, fragment: str) -> bool:
        """Whether a fragment such as `#/guide` names a page of an app. In a file it names a value instead."""
        if not (ROUTE.match(fragment) and self._browser.available):
            return False
        keys = self._fetcher.keys_to_look_under((await self._fetcher.target_for(url)).key)
        sources = [await in_thread(self._store.source, key) for key in keys]
        return not any(source and is_file(source.content_type) for source in sources)

    async def _read_offline(self, request: ReadRequest) -> Reading:
        """Serve the saved copy however old it is, or say that there is none."""
        if page := await self._best_saved_page(request):
            return reading_of(request, page, request.copy.source, self._browser.remedy, is_reused=True)
        key = request.target.key
        if key.variant == "better":  # The page may have been saved as itself, before its site had a better source.
            as_itself = replace(request.target, key=key._replace(variant=""))
            return await self._read_offline(await self._with_saved_copy(replace(request, target=as_itself)))
        raise request.copy.problem or notes.not_saved(key.url, self._settings.offline)

    async def _best_saved_page(self, request: ReadRequest) -> SavedPage | None:
        """Return the saved page however old it is, converted again if its source or the converter is newer."""
        page, source = request.copy.page, request.copy.source
        try:
            if not _current_page(request.copy) and (converted := await self._convert_saved_source(request)):
                return await self._save(request, converted)
        except WebsumError as error:
            was_a_wall_all_along = notes.wall_of(error) and page and source and page.source_digest == source.digest
            if page is None or was_a_wall_all_along:
                raise
        return page

    async def _convert_saved_source(self, request: ReadRequest) -> Converted | None:
        """Convert the saved download, or return None if it was dropped or is older than the saved page."""
        copy, key = request.copy, request.target.key
        source = copy.source
        if not source or (copy.page and copy.newest is copy.page and copy.page.source_digest != source.digest):
            return None
        download = await in_thread(self._store.download, key, source)
        return await self._convert(request, Fetched(key, download, source)) if download else None

    async def _read_ref(self, ref: Ref, view: View) -> Reading:
        """Return the text that a ref names, or another view of its source. The site is never asked."""
        cost = Cost()
        with timed(cost.timings, "load"):
            page, found = await in_thread(self._load_ref, ref)
        request = ReadRequest(Target(page.key.url, page.key), view, offline=True, cost=cost)
        is_own_view = _asks_nothing_new(view, page.view)
        if not is_own_view:
            page = await self._other_view(request, ref, page, found)
        is_old = time.time() - page.seen > _RECENT_SECONDS and not request.is_local
        source = replace(found[1], fragment="") if found else None
        reading = reading_of(request, page, source, self._browser.remedy, is_reused=is_old, is_ref=True)
        return replace(reading, ref=ref if is_own_view else None)

    async def _other_view(
        self, request: ReadRequest, ref: Ref, page: SavedPage, found: KeyedSource | None
    ) -> SavedPage:
        """Apply another selector or format to the source of a ref's page."""
        if ref.first:
            message = "A ref's block numbers do not hold for another selector or format."
            raise UsageError("ref_with_view", message, f"Pass {page.document.ref}, or leave out selector and format.")
        if found and not (found[0].variant == "better" and _needs_html(request.view)):
            key, copy = await in_thread(self._look_up, found[0], request.view)
            if not copy.source:  # The site sent Markdown, and converting it will say that it has no elements.
                key, copy = found[0], Copy(None, found[1])
            elif copy.page and copy.page.source_digest != copy.source.digest:  # That view is of another version.
                copy = Copy(None, copy.source)
            if other := await self._best_saved_page(replace(request, target=Target(key.url, key), copy=copy)):
                return other
        message = f"The source of {page.document.ref} is not saved, so no selector or format can be applied to it."
        raise StoreError("no_source", message, "Pass the page's URL, or leave out selector and format.")

    def _load_ref(self, ref: Ref) -> tuple[SavedPage, KeyedSource | None]:
        """Return a ref's page, and the source that it was made from if that is still saved."""
        page = self._store.load(ref)
        self._check_may_show(page.origin)
        return self._with_secrets_masked(page), self._store.source_of(page)

    def _with_secrets_masked(self, page: SavedPage) -> SavedPage:
        """Mask the configured secrets in a page that was saved before websum knew them."""
        return replace(page, document=without_echoes(page.document, self._echoes))

    async def _store_page(self, key: PageKey, view: View, document: Document, fetched: Fetched) -> SavedPage:
        body = fetched.download.body
        return await in_thread(lambda: self._store.save(key, view, document, fetched.source, body, converter_stamp()))

    def _check_may_show(self, origin: Origin) -> None:
        """Refuse a saved page that this process would not be allowed to read today."""
        if not origin.asked_url.startswith(LOCAL_SCHEMES):
            self._fetcher.check_origin(origin)
        elif not self._local_pages:
            message = "That ref is of a local file, which this server does not show."
            raise RefusedError("local_page", message, "Read it with `websum read`, or pass a URL.")

    def _may_find(self, origin: Origin, identity: str) -> bool:
        """Whether a search may show a saved page."""
        is_private = self._shared and origin.private
        took_a_callers_login = not self._local_pages and identity not in ("", OPERATOR, self._fetcher.settings_identity)
        is_outside_domains = self._settings.allowed_domains and origin.asked_url.startswith(LOCAL_SCHEMES)
        if identity.endswith(BLOCKED_PAGE_SUFFIX) or is_private or took_a_callers_login or is_outside_domains:
            return False
        with suppress(WebsumError):
            self._check_may_show(origin)
            return True
        return False

    # Pages without content.

    async def _whole_page_without_content(self, download: Download, view: View, error: WebsumError) -> Document:
        """Return the whole page if it has no content, which explains why the view failed. Otherwise raise `error`."""
        if download.status == 202:
            return Document(download.url, "", ())
        if view != _WHOLE_PAGE and error.code not in _NOT_THE_VIEWS_FAULT:
            with suppress(WebsumError):
                if lacks_content(whole := await self._converter.convert(download)):
                    return whole
        raise error

    def _may_improve(self, request: ReadRequest, saved: Document) -> bool:
        """Whether asking the site again may bring content that a saved document lacks."""
        has_lead = _lead_to_follow(saved, request.view, set()) is not None
        return is_blocked(saved) or has_lead or (self._may_render(request, saved) and not request.has_rendered_copy)

    def _may_render(self, request: ReadRequest, document: Document) -> bool:
        return document.unrendered and self._fetcher.renders_when_needed and not request.target.render


def _needs_html(view: View) -> bool:
    return bool(view.selector or view.exclude) or view.format == "html"


def _asks_nothing_new(asked: View, saved: View) -> bool:
    """Whether a call that passes a ref asks only for what its document already is."""
    return (
        asked.selector in ("", saved.selector)
        and asked.exclude in ("", saved.exclude)
        and asked.format in ("markdown", saved.format)
    )


def _current_page(copy: Copy) -> SavedPage | None:
    """Return the saved page, unless a newer download or a newer converter has yet to be applied to it."""
    page = copy.page
    return page if page and copy.newest is page and page.converter == converter_stamp() else None


def _would_lose_content(copy: Copy, converted: Converted) -> bool:
    """Whether a page without content would replace one with content, which other bytes gave."""
    page, new = copy.page, converted.document
    if not (page and lacks_content(new)) or lacks_content(page.document):
        return False
    if page.source_digest == converted.fetched.source.digest:
        return False
    # A page that needs scripts for one box has content too, and an earlier converter may have passed mere menus.
    is_clear = is_blocked(new) or converted.view_error or (new.wall and page.converter == converter_stamp())
    return bool(is_clear) or 2 * len(new.markdown) < len(page.document.markdown)


def _lead_to_follow(document: Document, view: View, tried: set[str]) -> Lead | None:
    """Return the best lead that was not tried yet. A masked URL leads nowhere, so it is left out."""
    leads = content_leads(document)
    kinds = {"redirect"} if _needs_html(view) else {"redirect", "markdown", "spec"}
    if sum(lead.kind == "frame" for lead in leads) == 1:  # One frame of several would pass for the whole page.
        kinds.add("frame")
    return next((lead for lead in leads if lead.kind in kinds and lead.url not in tried and MASK not in lead.url), None)


def _is_outage(error: WebsumError) -> bool:
    """Whether the site gave no answer about the page. After a 404 or a 403, a saved copy would mislead."""
    if kind := notes.wall_of(error):
        return kind.is_temporary
    if not isinstance(error, DownloadError):
        return error.retryable and not isinstance(error, ConversionError)
    is_bot_check = isinstance(error, NeedsBrowserError) and error.http_status != 404
    return is_bot_check or error.http_status in (None, 408, 429) or (error.http_status or 0) >= 500


def _links_in_text(document: Document) -> list[Link]:
    found: dict[str, Link] = {}
    for link in inline_links(document.markdown) if document.is_markdown else ():
        checkpoint()
        with suppress(ValueError):
            url = urljoin(document.url, link.target)
            if url.startswith(("http://", "https://")) and document.markdown[link.start] != "!":
                found.setdefault(url, Link(url, document.markdown[link.label_start : link.label_end]))
    return list(found.values())
