"""The Store, which saves pages on disk where it can and may, and keeps the rest in bounded memory."""

from __future__ import annotations

import json
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar, get_args

from websum.core.document import Document, View
from websum.core.download import Download
from websum.core.errors import StoreError
from websum.core.refs import Ref
from websum.runtime.deadline import in_thread, is_busy
from websum.settings import Settings
from websum.store import index
from websum.store.database import Database, short_cause
from websum.store.pages import PageDatabase, RecentDocuments
from websum.store.records import (
    Copy,
    MatchingChunk,
    PageKey,
    Permits,
    SavedPage,
    SavedSource,
    Variant,
    with_masked_urls,
)

Answer = TypeVar("Answer")

PRUNE_HINT_BYTES = 1_000_000_000  # A larger store gets a hint to prune it.
_MEMORY_BYTES = 64_000_000  # The bound on the compressed pages that are not on disk.
_RECENT_BYTES = 80_000_000  # The bound on the unpacked documents that are kept for the next question.
_SPARE_PAGES = 2000  # Free pages that the file keeps for the next saves.
_TIDY_DELAY = 1.0  # Seconds from a save to the indexing that follows it.
_TIDY_SECONDS_AT_CLOSE = 0.1  # What is not indexed by then waits for the next process.
_PAUSE_FOR_CALLS = 0.3  # Seconds between batches of tidying while a call is at work.
_GONE = "gone"  # The kind of memo that says when a site last refused a saved page, and how.

log = logging.getLogger(__name__)


class Store:
    """The saved pages of one workspace, and memos: small values kept beside them, such as the state of a crawl.

    Its methods block, and threads may share it. A failing disk costs no page, as the page goes to memory instead.
    """

    def __init__(self, settings: Settings, *, memory_bytes: int = _MEMORY_BYTES) -> None:
        recent = RecentDocuments(_RECENT_BYTES)
        path = settings.store_folder / f"{settings.workspace}.sqlite3" if settings.store else None
        self.disk = PageDatabase(Database(path), recent, int(settings.max_sources_size * 1e6)) if path else None
        self._memory = PageDatabase(Database(None), recent, memory_bytes)
        self._memory_bytes = memory_bytes
        self._failure: StoreError | None = None  # Of the last attempt to save a page on disk.
        self._lock = threading.RLock()
        self._tidier: threading.Timer | None = None
        self._closing = False

    @property
    def _databases(self) -> list[PageDatabase]:
        """The databases to read from. The one in memory is made only when something has to go there."""
        return [pages for pages in (self._memory.database.is_open and self._memory, self.disk) if pages]

    def look_up(self, key: PageKey, view: View) -> Copy:
        """Return the copy of a view that was seen last, on disk or in memory."""
        copy = self._memory.look_up(key, view) if self._memory.database.is_open else Copy()
        if copy.page:
            copy = replace(copy, page=replace(copy.page, unsaved=self._why_unsaved(copy.source)))
        try:
            on_disk = self.disk.look_up(key, view) if self.disk else Copy()
        except StoreError as error:
            on_disk = Copy(problem=error)
        copy = max(on_disk, copy, key=lambda copy: copy.seen)
        return replace(copy, gone=self._gone_since(key, copy.seen)) if copy.newest else copy

    def mark_gone(self, key: PageKey, answer: str) -> None:
        """Record that the site now gives `answer` in place of a saved page. Its next success outdates the record."""
        if document := next(self._ask_each(lambda pages: pages.any_document(key)), None):
            self.remember(_GONE, f"{key.url} {key.identity}", json.dumps([time.time(), answer]), document)

    def _gone_since(self, key: PageKey, seen: float) -> str:
        """Return the answer that `mark_gone` recorded after the time `seen`, or nothing."""
        when, answer = json.loads(self.recall(_GONE, f"{key.url} {key.identity}") or '[0, ""]')
        return str(answer) if when >= seen else ""

    def source(self, key: PageKey) -> SavedSource | None:
        """Return the source that was seen last, on disk or in memory."""
        return max(self._ask_each(lambda pages: pages.sources.find(key)), key=lambda source: source.seen, default=None)

    def source_of(self, page: SavedPage) -> tuple[PageKey, SavedSource] | None:
        """Return the source that `page` was made from, unless a newer download has replaced it."""
        for key in (page.key._replace(variant=variant) for variant in get_args(Variant)):
            source = self.source(key)
            if source and source.digest == page.source_digest:
                return key, source
        return None

    def body(self, key: PageKey, source: SavedSource) -> bytes | None:
        return next(self._ask_each(lambda pages: pages.sources.body(key, source.digest)), None)

    def download(self, key: PageKey, source: SavedSource) -> Download | None:
        """Return a saved source as a Download, or None once its body has been dropped to make room."""
        if (body := self.body(key, source)) is None:
            return None
        return Download(source.origin.served_from, body, source.content_type, rendered=source.rendered, attempts=0)

    def save(
        self, key: PageKey, view: View, document: Document, source: SavedSource, body: bytes, converter: str = ""
    ) -> SavedPage:
        """Save a page and give its document a ref. `converter` is the stamp of the code that made it from `body`."""
        document = with_masked_urls(document)
        saved, on_disk = self._write(source, lambda pages: pages.save(key, view, document, source, body, converter))
        if on_disk:
            self._tidy_soon()
        else:
            self._bound_memory(keep=saved)
        unsaved = "" if on_disk else self._why_unsaved(source)
        return SavedPage(saved, key, view, source.origin, source.seen, source.digest, converter, on_disk, unsaved)

    def save_file(self, key: PageKey, source: SavedSource, body: bytes) -> None:
        """Keep a file that is never converted, such as a stylesheet, in the cache of downloads."""
        _, on_disk = self._write(source, lambda pages: pages.sources.save_file(key, source, body))
        if not on_disk:
            self._bound_memory(keep=None)

    def confirm(self, key: PageKey, page: SavedPage, source: SavedSource, body: bytes) -> SavedPage:
        """Record that the site still has the bytes that `page` was made from. After a 304, `body` is empty."""
        if page.unsaved and not source.withheld and (body := body or self.body(key, source) or b""):
            return self.save(key, page.view, page.document, source, body, page.converter)  # The disk may work again.
        pages = self.disk if self.disk and page.on_disk else self._memory
        with suppress(StoreError):  # It is only revalidated again sooner.
            pages.sources.confirm(key, source, body)
        return replace(page, origin=source.origin, seen=source.seen)

    def load(self, ref: Ref) -> SavedPage:
        """Return the version that a ref names, or raise an error that says what became of it."""
        for pages in self._databases:
            if page := pages.load(ref.document, ref.version):
                return page
        raise self._why_missing(ref)

    def search(self, query: str, limit: int, permits: Permits) -> list[MatchingChunk]:
        """Return the best `limit` chunks on disk and as many in memory, best first. The best of each scores 1."""
        hits: list[MatchingChunk] = []
        for pages in self._databases:
            try:
                found = pages.search(query, limit, permits)
            except StoreError:
                if not hits:
                    raise
            else:
                hits += [hit._replace(score=hit.score / (found[0].score or 1)) for hit in found]
        return sorted(hits, key=lambda hit: -hit.score)

    def recall(self, kind: str, key: str) -> str | None:
        """Return the value of a memo, or None."""
        return next(self._ask_each(lambda pages: _recall(pages, kind, key)), None)

    def remember(self, kind: str, key: str, value: str, document: Document | None = None) -> None:
        """Save a memo. With `document`, it is deleted with that version, and stays off the disk if that does."""
        if self.disk and (document is None or self.is_on_disk(document)):
            try:
                _remember(self.disk, kind, key, value, document)
            except StoreError:
                document = None
            else:
                _forget(self._memory, kind, key)
                return
        with suppress(StoreError):
            _remember(self._memory, kind, key, value, document)
            self._bound_memory(keep=document)

    def forget(self, kind: str, key: str) -> None:
        for pages in self._databases:
            with suppress(StoreError):
                _forget(pages, kind, key)

    def entries(self, kind: str) -> list[tuple[str, str]]:
        """Return the keys and values of all memos of a kind, oldest first."""
        query = "SELECT key, value FROM memos WHERE kind = ? ORDER BY saved"
        found = list(self._ask_each(lambda pages: pages.database.rows(query, kind)))
        return list({key: value for rows in reversed(found) for key, value in rows}.items())

    def is_on_disk(self, document: Document) -> bool:
        with suppress(StoreError):
            return bool(self.disk and self.disk.row_id(document))
        return False

    def stats(self) -> dict[str, Any]:
        """Describe the store. `problem` says why pages are not saved and `hint` suggests pruning, or they are None."""
        database, counts = (self.disk or self._memory).database, {"documents": 0, "versions": 0}
        problem = database.problem() or self._failure
        try:
            counts = {table: database.number(f"SELECT count(*) FROM {table}") for table in counts}
        except StoreError as error:
            problem = error
        return {
            "path": database.path and str(database.path),
            "bytes": database.file_bytes() if self.disk else database.used_bytes(),
            **counts,
            "problem": problem and str(problem),
            "hint": self.size_hint(),
        }

    def size_hint(self) -> str | None:
        """Suggest pruning a large store. It looks only at the file's size, so every command can afford it."""
        if self.disk is None or (size := self.disk.database.file_bytes()) <= PRUNE_HINT_BYTES:
            return None
        return f"The store holds {size / 1e9:.1f} GB. To shrink it, try: websum prune --max-size 500MB --dry-run"

    def close(self) -> None:
        with self._lock:
            self._closing, tidier = True, self._tidier
        if tidier:
            tidier.cancel()
            tidier.join()
            deadline = time.monotonic() + _TIDY_SECONDS_AT_CLOSE
            self._tidy(lambda: time.monotonic() < deadline)
        for pages in self._databases:
            pages.database.close()

    async def aclose(self) -> None:
        await in_thread(self.close)

    def _ask_each(self, ask: Callable[[PageDatabase], Answer | None]) -> Iterator[Answer]:
        """Yield what memory and then the disk have. One that fails counts as having nothing."""
        for pages in self._databases:
            with suppress(StoreError):
                if (answer := ask(pages)) is not None:
                    yield answer

    def _write(self, source: SavedSource, write: Callable[[PageDatabase], Answer]) -> tuple[Answer, bool]:
        """Write to the disk, or to memory if the disk fails or `source` may not go there. True means the disk."""
        if self.disk and not source.withheld:
            try:
                written = write(self.disk)
            except StoreError as error:
                if self._failure is None or self._failure.code != error.code:
                    log.warning("%s", error)
                self._failure = error
            else:
                self._failure = None
                return written, True
        return write(self._memory), False

    def _why_unsaved(self, source: SavedSource | None) -> str:
        """Return why a page is in memory only. With the store off, that needs no reason."""
        if self.disk is None:
            return ""
        if source and source.withheld:
            return source.withheld
        return short_cause(self._failure) if self._failure else "the store could not be written to"

    def _why_missing(self, ref: Ref) -> StoreError:
        name, again = Ref(ref.document, ref.version), "Fetch the page by its URL for a new ref."
        for pages in self._databases:
            if page := pages.load(ref.document, None):
                message = f"{name} is not saved, but another version of that page is."
                return StoreError("ref_not_found", message, f"Read {page.document.ref}, whose text may differ.")
            if pages.has_issued(ref.document):
                fate = "was deleted from the store" if pages is self.disk else "was dropped from memory to make room"
                return StoreError("ref_not_found", f"{name} {fate}.", again)
        where = "it may be in another workspace, or was never saved to disk" if self.disk else "WEBSUM_STORE is off"
        return StoreError("ref_not_found", f"{name} is not in the store: {where}.", again)

    def _bound_memory(self, keep: Document | None) -> None:
        """While memory is past its bound, drop the older half of what it holds, but never `keep`."""
        database, kept = self._memory.database, (keep.id, keep.version) if keep else None
        with self._lock:
            if database.used_bytes() > self._memory_bytes:
                self._memory.sources.drop_files()
            while database.used_bytes() > self._memory_bytes:
                older_memos = "SELECT rowid FROM memos ORDER BY saved LIMIT (SELECT count(*) / 2 FROM memos)"
                dropped_memos = database.run(f"DELETE FROM memos WHERE rowid IN ({older_memos})").rowcount
                held = database.rows("SELECT document, number FROM versions ORDER BY seen")
                others = [version for version in held if tuple(version) != kept]
                if not others and not dropped_memos:
                    return
                for version in others[: (len(others) + 1) // 2]:
                    self._memory.remove(*version)
                index.merge(database)

    def _tidy_soon(self) -> None:
        """Start tidying in the background. A search first indexes whatever still waits, so it misses no page."""
        with self._lock:
            if not self._closing and not (self._tidier and self._tidier.is_alive()):
                self._tidier = threading.Timer(_TIDY_DELAY, self._tidy, [lambda: not self._closing])
                self._tidier.daemon = True
                self._tidier.start()

    def _tidy(self, may_go_on: Callable[[], bool]) -> None:
        """Index new pages, drop surplus sources and shrink the file, in small batches."""
        if disk := self.disk:
            with suppress(StoreError):
                for step in (disk.index_some, disk.sources.drop_some, lambda: disk.database.shrink_some(_SPARE_PAGES)):
                    while may_go_on() and step():
                        # Calls go first. Locks are not fair, so other writers too need a gap to find them free.
                        time.sleep(_PAUSE_FOR_CALLS if is_busy() and not self._closing else 0.01)


def _recall(pages: PageDatabase, kind: str, key: str) -> str | None:
    row = pages.database.row("SELECT value FROM memos WHERE kind = ? AND key = ?", kind, key)
    return row["value"] if row else None


def _remember(pages: PageDatabase, kind: str, key: str, value: str, document: Document | None) -> None:
    """Save a memo, unless it belongs to a document that has been deleted."""
    with pages.database.writing():
        version = pages.row_id(document) if document and document.id else None
        if version != 0:
            pages.database.put("memos", kind=kind, key=key, version=version, saved=time.time(), value=value)


def _forget(pages: PageDatabase, kind: str, key: str) -> None:
    if _recall(pages, kind, key) is not None:  # Writing would create a store that is not there.
        pages.database.run("DELETE FROM memos WHERE kind = ? AND key = ?", kind, key)
