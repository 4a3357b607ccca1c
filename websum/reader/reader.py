"""`Reader`: what a target means, whether its saved copy may serve, and what to say about it."""

from __future__ import annotations

import asyncio
import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from websum.core.document import Document, Link, Passage, View
from websum.core.download import ROUTE, Download
from websum.core.errors import DownloadError, RefusedError, StoreError, UsageError, WebsumError
from websum.core.refs import Ref, is_ref, parse_ref
from websum.net.urls import normalize_url, without_credentials
from websum.reader import notes
from websum.reader.fetching import Fetcher
from websum.reader.rewrites import has_better_source, with_sheet_in_query
from websum.reader.sharing import SharedWork
from websum.reader.visit import Visit, is_outage, needs_html, saved_download
from websum.settings import Settings
from websum.store import Copy, Origin, PageKey, SavedPage, Store
from websum.text.links import inline_links

if TYPE_CHECKING:
    from websum.convert import Converter
    from websum.net.browser.browser import Browser
    from websum.net.downloader import Downloader
    from websum.net.robots import Robots

_LOCAL = ("file:", "stdin:")
_OPERATOR = "0"  # The identity of the per-host headers, which are the same for every caller.
_WHOLE = View()


@dataclass(frozen=True, slots=True)
class Reading:
    document: Document
    ref: Ref | None = None  # The one that was asked for.
    fragment: str = ""  # As in the URL, still percent-encoded.
    notes: tuple[str, ...] = ()
    partial: bool = False
    attempts: int = 0
    timings: dict[str, float] = field(default_factory=dict)
    on_disk: bool = True  # False when its ref ends with this process.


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
    ) -> None:
        """Without `local_pages`, what was saved from a file or from stdin is neither read nor found."""
        self._local_pages = local_pages
        self._settings, self._downloader = settings, downloader
        self._browser, self._converter, self._store = browser, converter, store
        self._fetcher = Fetcher(settings, downloader, robots, browser)
        self._shared = SharedWork()

    async def read(
        self,
        target: str,
        *,
        view: View = _WHOLE,
        max_age: float | None = None,
        named: bool = True,
        offline: bool = False,
    ) -> Reading:
        """`target` is a URL as typed, or a ref. A page that the caller has not `named` obeys robots.txt."""
        if is_ref(target):
            return await self._read_ref(parse_ref(target), view)
        url, _, fragment = with_sheet_in_query(normalize_url(target)).partition("#")
        if ROUTE.match(fragment) and self._browser.available:  # It names a page of its own, which scripts will show.
            url, fragment = f"{url}#{fragment}", ""
        self._downloader.check(url)
        options = view, max_age, named, offline or self._settings.offline
        reading = await self._shared.run((url, *options), lambda: self._read_url(url, *options))
        return replace(reading, fragment=fragment)

    async def read_bytes(self, download: Download, view: View = _WHOLE) -> Reading:
        """A local file or standard input. It is saved like a page, so that its ref can be read on from."""
        visit = self._visit(PageKey(download.url), view)
        source = await visit.describe(download, download.url)
        page = await visit.take(download, source, await visit.look_up())
        return self._reading(visit, page)

    async def links(self, reading: Reading) -> list[Link]:
        """Every link of the page, navigation included. Of a version without its source, those in its text."""
        document = reading.document
        with suppress(StoreError):
            page = await asyncio.to_thread(self._store.load, Ref(document.id, document.version))
            found = await asyncio.to_thread(self._store.source_of, page)
            if found and (download := await saved_download(self._store, *found)):
                return await self._converter.links(download)
        return await asyncio.to_thread(_links_in_text, document)

    async def search_saved(self, query: str, limit: int) -> list[Passage]:
        """The best passages of all saved pages that the guard and the domain lists permit, best first."""

        def search() -> list[Passage]:
            from websum.reader.search import best_passages, candidates_for

            return best_passages(self._store.search(query, candidates_for(limit), self._may_find), query, limit)

        return await asyncio.to_thread(search)

    async def aclose(self) -> None:
        await self._shared.aclose()
        await self._fetcher.aclose()

    async def _read_url(self, url: str, view: View, max_age: float | None, named: bool, offline: bool) -> Reading:
        visit = self._visit(await self._key(url, view), view, named)
        copy = await visit.look_up()
        if copy.newest:
            try:
                self._check(copy.newest.origin)
            except RefusedError:
                if offline:
                    raise
                copy = Copy()  # The URL may lead somewhere else by now.
        if offline:
            page = await visit.reuse(copy)
            if page is None:
                raise await self._not_saved(visit.key)
            return self._reading(visit, page, notes.offline(time.time() - page.seen), offline=True)
        if visit.is_fresh(copy, max_age) and (page := await visit.reuse_online(copy)):
            return self._reading(visit, page)
        try:
            return self._reading(visit, await visit.refresh(url, copy))
        except WebsumError as error:
            if is_outage(error) and (page := await visit.reuse(copy)):
                return replace(
                    self._reading(visit, page, notes.site_down(error, time.time() - page.seen)), partial=True
                )
            if isinstance(error, DownloadError) and copy.page:
                saved = f"A saved copy, {notes.age(time.time() - copy.page.seen)} old, is {copy.page.document.ref}."
                raise replace(error, hint=f"{error.hint} {saved}") from None
            raise

    async def _read_ref(self, ref: Ref, view: View) -> Reading:
        started = time.perf_counter()
        page = await asyncio.to_thread(self._store.load, ref)
        self._check(page.origin)
        if _is_within(view, page.view):
            return Reading(page.document, ref, timings={"load": time.perf_counter() - started}, on_disk=page.on_disk)
        if ref.first:
            message = "A ref's block numbers do not hold for another selector or format."
            raise UsageError("ref_with_view", message, f"Pass {page.document.ref}, or leave out selector and format.")
        found = await asyncio.to_thread(self._store.source_of, page)
        visit = self._visit(found[0] if found else page.key, view)
        is_usable = found and not (found[0].variant == "better" and needs_html(view))
        if not (is_usable and (other := await visit.reuse(await visit.look_up()))):
            message = f"The source of {page.document.ref} is not saved, so no selector or format can be applied to it."
            raise StoreError("no_source", message, "Pass the page's URL, or leave out selector and format.")
        return self._reading(visit, other, offline=True)

    async def _key(self, url: str, view: View) -> PageKey:
        has_credentials = self._downloader.sends_credentials(url)
        identity = await asyncio.to_thread(_identity, url) if has_credentials else ""
        rewritten = self._settings.rewrites and not needs_html(view) and has_better_source(url)
        return PageKey(without_credentials(url), identity, "better" if rewritten else "")

    def _visit(self, key: PageKey, view: View, named: bool = True) -> Visit:
        return Visit(self._settings, self._fetcher, self._converter, self._store, key, view, named)

    def _reading(self, visit: Visit, page: SavedPage, *first_notes: str, offline: bool = False) -> Reading:
        said, is_unrendered = first_notes, page.document.unrendered
        if page.unsaved:
            said += (notes.unsaved(page.unsaved),)
        if is_unrendered and page.key.url.startswith(_LOCAL):
            said += (notes.unrendered("serve it over HTTP for the browser.", is_offline=offline),)
        elif is_unrendered:
            said += (notes.unrendered(self._browser.remedy, is_offline=offline),)
        return Reading(page.document, None, "", said, is_unrendered, visit.attempts, dict(visit.timings), page.on_disk)

    def _check(self, origin: Origin) -> None:
        """Judge a saved copy by today's rules, as its download would be."""
        if not origin.asked_url.startswith(_LOCAL):
            for url in {origin.asked_url, origin.page_url} - {origin.served_from}:
                self._downloader.check(url)
            self._downloader.check(origin.served_from, origin.address)
        elif not self._local_pages:
            message = "That ref is of a local file, which this server does not show."
            raise RefusedError("local_page", message, "Read it with `websum read`, or pass a URL.")

    def _may_find(self, origin: Origin, identity: str) -> bool:
        if not self._local_pages and identity not in ("", _OPERATOR):  # One caller's login opens nothing for another.
            return False
        if origin.asked_url.startswith(_LOCAL) and self._settings.allowed_domains:
            return False
        try:
            self._check(origin)
        except WebsumError:
            return False
        return True

    async def _not_saved(self, key: PageKey) -> StoreError:
        if problem := await asyncio.to_thread(self._store.read_problem, key):
            return problem
        message, hint = f"{key.url} is not saved.", "Fetch it first."
        if self._settings.offline:
            message = f"{key.url} is not saved, and nothing is downloaded offline."
            hint = "Fetch it once without --offline or WEBSUM_OFFLINE; see `websum list`."
        return StoreError("not_saved", message, hint)


def _is_within(asked: View, saved: View) -> bool:
    """Whether a call that passes a ref asks for nothing but what its document already is."""
    return (
        asked.selector in ("", saved.selector)
        and asked.exclude in ("", saved.exclude)
        and asked.format in ("markdown", saved.format)
    )


def _identity(url: str) -> str:
    """Slow to compute and short, so that a store which holds it does not give the password away."""
    if (shown := without_credentials(url)) == url:
        return _OPERATOR
    return hashlib.scrypt(url.encode(), salt=shown.encode(), n=2**13, r=8, p=1, dklen=8).hex()


def _links_in_text(document: Document) -> list[Link]:
    found: dict[str, Link] = {}
    for link in inline_links(document.markdown) if document.is_markdown else ():
        with suppress(ValueError):
            url = urljoin(document.url, link.target)
            if url.startswith(("http://", "https://")) and document.markdown[link.start] != "!":
                found.setdefault(url, Link(url, document.markdown[link.label_start : link.label_end]))
    return list(found.values())
