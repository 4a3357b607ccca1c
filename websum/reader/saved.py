"""The store as one process may see it: a saved page is judged by today's rules, as its download would be."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from websum.core.document import Document, Passage, View
from websum.core.download import Download
from websum.core.errors import RefusedError, StoreError, WebsumError
from websum.core.refs import Ref
from websum.reader.fetching import is_file, lacks_html, needs_html
from websum.reader.freshness import converter_stamp
from websum.reader.reading import LOCAL, SET_ASIDE
from websum.runtime.deadline import in_thread
from websum.settings import Settings
from websum.store import Copy, Origin, PageKey, SavedPage, SavedSource, Store
from websum.store.masking import OPERATOR

if TYPE_CHECKING:
    from websum.net.downloader import Downloader


class SavedPages:
    def __init__(
        self, settings: Settings, store: Store, downloader: Downloader, *, local_pages: bool, shared: bool
    ) -> None:
        self._settings, self._store, self._downloader = settings, store, downloader
        self._local_pages, self.shared = local_pages, shared

    async def look_up(self, key: PageKey, view: View) -> tuple[PageKey, Copy]:
        """A view that needs HTML has a source of its own where the site prefers to send Markdown."""
        copy = await in_thread(self._store.look_up, key, view)
        is_markdown = copy.source is not None and lacks_html(view, key, copy.source.content_type)
        if is_markdown or (needs_html(view) and not copy.source):
            html_key = key._replace(variant="html")
            if (as_html := await in_thread(self._store.look_up, html_key, view)).source or is_markdown:
                return html_key, as_html
        return key, copy

    async def holds_file(self, key: PageKey) -> bool:
        source = (await in_thread(self._store.look_up, key, View())).source
        return source is not None and is_file(source.content_type)

    async def load(self, ref: Ref) -> SavedPage:
        page = await in_thread(self._store.load, ref)
        self.check(page.origin)
        return page

    async def source_of(self, page: SavedPage) -> tuple[PageKey, SavedSource] | None:
        return await in_thread(self._store.source_of, page)

    async def download(self, key: PageKey, source: SavedSource) -> Download | None:
        """None once its body has been dropped to make room."""
        if (body := await in_thread(self._store.body, key, source)) is None:
            return None
        return Download(source.origin.served_from, body, source.content_type, rendered=source.rendered, attempts=0)

    async def expect(self, source: SavedSource, body: bytes) -> None:
        await in_thread(self._store.expect, source, body)

    async def save(self, key: PageKey, view: View, document: Document, source: SavedSource, body: bytes) -> SavedPage:
        return await in_thread(lambda: self._store.save(key, view, document, source, body, converter_stamp()))

    async def confirm(self, key: PageKey, page: SavedPage, source: SavedSource, body: bytes) -> SavedPage:
        return await in_thread(self._store.confirm, key, page, source, body)

    async def search(self, query: str, limit: int) -> list[Passage]:
        def search() -> list[Passage]:
            from websum.reader.search import best_passages, candidates_for

            return best_passages(self._store.search(query, candidates_for(limit), self._may_find), query, limit)

        return await in_thread(search)

    def check(self, origin: Origin) -> None:
        if not origin.asked_url.startswith(LOCAL):
            for url in {origin.asked_url, origin.page_url} - {origin.served_from}:
                self._downloader.check(url)
            self._downloader.check(origin.served_from, origin.address)
        elif not self._local_pages:
            message = "That ref is of a local file, which this server does not show."
            raise RefusedError("local_page", message, "Read it with `websum read`, or pass a URL.")

    async def why_missing(self, key: PageKey) -> StoreError:
        if problem := await in_thread(self._store.read_problem, key):
            return problem
        message, hint = f"{key.url} is not saved.", "Fetch it first."
        if self._settings.offline:
            message = f"{key.url} is not saved, and nothing is downloaded offline."
            hint = "Fetch it once without --offline or WEBSUM_OFFLINE; see `websum list`."
        return StoreError("not_saved", message, hint)

    def _may_find(self, origin: Origin, identity: str) -> bool:
        is_hidden = (
            identity.endswith(SET_ASIDE)
            or (self.shared and origin.private)
            or (
                not self._local_pages and identity not in ("", OPERATOR)
            )  # One caller's login opens nothing for another.
            or (origin.asked_url.startswith(LOCAL) and self._settings.allowed_domains)
        )
        if not is_hidden:
            with suppress(WebsumError):
                self.check(origin)
                return True
        return False


def set_aside(key: PageKey, source: SavedSource) -> tuple[PageKey, SavedSource]:
    """Where a wall is kept: in memory, with a ref, but neither as its URL's copy nor for a search to find."""
    return key._replace(identity=key.identity + SET_ASIDE), replace(source, withheld="it is not the page")
