"""The pages of one database. The store has one on disk and one in memory, which work alike."""

from __future__ import annotations

import functools
import sqlite3
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace

from websum.core.document import Document, View
from websum.core.errors import StoreError
from websum.core.refs import Ref
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import checkpoint
from websum.store import index, rows
from websum.store.database import Database, query_int, storable
from websum.store.encoding import Packed, compress, decompress, unpack
from websum.store.records import (
    Copy,
    MatchingChunk,
    PageKey,
    Permits,
    SavedPage,
    SavedSource,
    newer_column,
    origin_of,
    with_masked_urls,
)
from websum.store.search import Match, find_matches

# One transaction adds at most so much to the search index. It takes about 30 ms, for which other writers wait.
_CHUNKS_AT_ONCE = 200
_VERSIONS_AT_ONCE = 8
_DROPPED_AT_ONCE = 16_000_000  # Bytes of sources that one transaction drops, beyond those that a new one displaces.
_UNINDEXED_SEARCHED = 20  # Versions that are searched whole when the index cannot be brought up to date.
_UNINDEXED = f"{rows.VERSIONS} WHERE v.indexed_blocks < v.blocks ORDER BY v.id"
# The memory that a document holds, the ranker's index of it included. The figures are from tracemalloc.
_BYTES_PER_DOCUMENT = 20_000
_BYTES_PER_TEXT_BYTE = 9
_BYTES_PER_BLOCK = 350


class DamagedVersionError(StoreError):
    """One version's bytes are not those that were saved. The rest of the store is not in doubt."""


class RecentDocuments(BoundedCache[str, Document]):
    """The documents used last, by ref, so that a second question gets the same object and the ranker's index of it."""

    def __init__(self, max_bytes: int, idle_seconds: float = 30) -> None:
        super().__init__(max_bytes, held_bytes)
        self._max_bytes, self._idle_seconds = max_bytes, idle_seconds
        self._expiry: threading.Timer | None = None

    def keep(self, document: Document) -> Document:
        """Return the one object for this ref. One that fills over half the cache stays only while it is in use."""
        with self._lock:
            if held_bytes(document) > self._max_bytes // 2:  # It pushes out any other of that size.
                if self._expiry:
                    self._expiry.cancel()
                self._expiry = threading.Timer(self._idle_seconds, self.discard, [document.ref])
                self._expiry.daemon = True
                self._expiry.start()
            return self.setdefault(document.ref, document)


def held_bytes(document: Document) -> int:
    blocks = len(document.blocks) + len(document.parts)
    return _BYTES_PER_DOCUMENT + _BYTES_PER_TEXT_BYTE * sys.getsizeof(document.markdown) + _BYTES_PER_BLOCK * blocks


class PageDatabase:
    """The pages, sources, memos and search index in one Database. Its methods raise a StoreError when that fails."""

    def __init__(self, database: Database, recent: RecentDocuments, max_source_bytes: int) -> None:
        self.database = database
        self._recent, self._max_source_bytes = recent, max_source_bytes

    def look_up(self, key: PageKey, view: View) -> Copy:
        """Return what is saved of a view. A damaged version counts as none, so that its page is saved again."""
        with self.database.reading() as connection:
            version, source = rows.current_version(connection, key, view), rows.saved_source(connection, key)
        with suppress(DamagedVersionError):
            return Copy(self._page(version), source)
        return Copy(None, source)

    def source(self, key: PageKey) -> SavedSource | None:
        with self.database.reading() as connection:
            return rows.saved_source(connection, key)

    def any_document(self, key: PageKey) -> Document | None:
        """Return the version of a URL that was seen last, in whichever view."""
        with self.database.reading() as connection:
            query = f"{rows.VERSIONS} WHERE d.url = ? AND d.identity = ? ORDER BY v.seen DESC"
            row = connection.execute(query, (key.url, key.identity)).fetchone()
        return self._intact(row["document"], row["number"]) if row else None

    def load(self, document_id: str, version: int | None) -> SavedPage | None:
        with self.database.reading() as connection:
            row = rows.version_row(connection, document_id, version)
        return self._page(row)

    def document(self, document_id: str, version: int, *, keep: bool = True) -> Document | None:
        """Return a version, from the cache if it is there. A pass over many documents does not `keep` them."""
        if document := self._recent.get(str(Ref(document_id, version))) or self.read(document_id, version):
            return self._recent.keep(document) if keep else document
        return None

    def read(self, document_id: str, version: int) -> Document | None:
        """Read a version from the database itself, or return None if it is not there."""
        with self.database.reading() as connection:
            packed = rows.packed_version(connection, document_id, version)
        if packed is None:
            return None
        if not (document := unpack(packed, document_id, version)):
            ref = Ref(document_id, version)
            hint = f"Fetch the page by its URL again, or remove this version with `websum delete {ref}`."
            raise DamagedVersionError("version_damaged", f"The saved text of {ref} is damaged.", hint)
        return with_masked_urls(document)

    def body(self, key: PageKey, digest: bytes) -> bytes | None:
        """Return the body of a source, or None if it was dropped or is damaged."""
        with self.database.reading() as connection:
            packed = rows.packed_body(connection, key, digest)
        if packed is None:
            return None
        if (body := decompress(packed)) is None:
            with self.database.writing() as connection:  # It is only a cache, and the next download brings it back.
                rows.drop_body(connection, key)
        return body

    def save(
        self, key: PageKey, view: View, document: Document, packed: Packed, source: SavedSource, body: bytes, stamp: str
    ) -> Document:
        """Save a page with its source, and return the document with its ref."""
        with self.database.reading() as connection:
            is_known = rows.current_version(connection, key, view) is not None
        compressed = compress(body) if self._max_source_bytes else b""
        checkpoint()
        # If a power cut undid a later version, its number would be given out again. A new document's id would not.
        with self.database.writing(durable=is_known) as connection:
            source = self._put_source(connection, key, source, compressed)
            document_id, version = rows.put_page(connection, key, view, document, packed, source, stamp)
        return self._recent.keep(replace(document, id=document_id, version=version))

    def save_file(self, key: PageKey, source: SavedSource, body: bytes) -> None:
        """Save a source that has no document. It is not kept if it is empty or larger than the bound on sources."""
        if body and len(compressed := compress(body)) <= self._max_source_bytes:
            with self.database.writing() as connection:
                self._put_source(connection, key, source, compressed)

    def drop_files(self) -> None:
        """Drop all that `save_file` saved."""
        with self.database.writing() as connection:
            connection.execute("DELETE FROM sources WHERE variant = 'file'")

    def confirm(self, key: PageKey, source: SavedSource, body: bytes) -> None:
        """Record that the site still has a source. `body` is saved only if the saved one was dropped."""
        held = self.source(key)
        if held and held.digest == source.digest:
            compressed = compress(body) if body and self._max_source_bytes and not held.has_body else b""
            with self.database.writing() as connection:
                self._put_source(connection, key, source, compressed)

    def drop_some_sources(self) -> bool:
        """Drop a batch of sources if they are past their bound, as after it was lowered. Return whether any went."""
        with self.database.reading() as connection:
            if rows.source_bytes(connection) <= self._max_source_bytes:
                return False
        with self.database.writing() as connection:
            rows.drop_oldest_bodies(connection, self._max_source_bytes, _DROPPED_AT_ONCE)
        return True

    def remove(self, document_id: str, version: int) -> None:
        """Remove a version and its words in the search index."""
        document = self._intact(document_id, version, keep=False)
        with self.database.writing() as connection:
            if row := rows.version_row(connection, document_id, version):
                index.remove_chunks(connection, row["id"], document)
                rows.remove_version(connection, row)

    def merge_index(self) -> None:
        """Merge the search index, which removes the words of deleted versions from the file."""
        start = True
        while True:
            with self.database.writing() as connection:
                if not index.merge_some(connection, start=start):
                    return
            start = False
            time.sleep(0.01)  # Other writers poll for the lock, and need a gap to find it free.

    def index_all(self) -> None:
        while self.index_some():
            checkpoint()

    def index_some(self) -> bool:
        """Add a batch of waiting chunks to the search index. Return whether any version was waiting."""
        with self.database.reading() as connection:
            waiting = connection.execute(f"{_UNINDEXED} LIMIT {_VERSIONS_AT_ONCE}").fetchall()
        batch, unreadable, room = [], [], _CHUNKS_AT_ONCE
        for row in waiting:
            numbers = row["document"], row["number"]
            document = self._intact(*numbers, keep=False)
            if not (document and (chunks := index.next_chunks(document, row["indexed_blocks"], room))):
                unreadable.append(numbers)
                continue
            batch.append((document, chunks))
            if (room := room - len(chunks)) == 0:
                self._recent.keep(document)  # The next batch goes on with it.
                break
        if waiting:
            with self.database.writing() as connection:
                if unreadable:
                    index.skip_versions(connection, unreadable)
                for document, chunks in batch:
                    index.add_chunks(connection, document, chunks)
        return bool(waiting)

    def search(self, query: str, limit: int, permits: Permits) -> list[MatchingChunk]:
        """Return the best chunks that `permits` allows, after indexing whatever still waits."""
        unindexed = []
        try:
            self.index_all()
        except StoreError:  # A store that cannot be written to is still searched. Its last pages go in whole.
            with self.database.reading() as connection:
                unindexed = connection.execute(f"{_UNINDEXED} DESC LIMIT {_UNINDEXED_SEARCHED}").fetchall()
        with self.database.reading() as connection:
            matches = find_matches(connection, query, limit, permits)
        matches += [
            Match(row["document"], row["number"], row["indexed_blocks"] + 1, row["blocks"], 0.0)
            for row in unindexed
            if permits(origin_of(row), row["identity"])
        ]
        intact = functools.cache(self._intact)
        return [
            MatchingChunk(document, match.first, match.last, match.score)
            for match in matches
            if (document := intact(match.document, match.number))
        ]

    def recall(self, kind: str, key: str) -> str | None:
        with self.database.reading() as connection:
            query = "SELECT value FROM memos WHERE kind = ? AND key = ?"
            row = connection.execute(query, (kind, storable(key))).fetchone()
        return row[0] if row else None

    def entries(self, kind: str) -> dict[str, str]:
        with self.database.reading() as connection:
            return dict(connection.execute("SELECT key, value FROM memos WHERE kind = ? ORDER BY saved", (kind,)))

    def remember(self, kind: str, key: str, value: str, document: Document | None) -> None:
        """Save a memo, unless it belongs to a document that has been deleted."""
        with self.database.writing() as connection:
            query = "SELECT id FROM versions WHERE document = ? AND number = ?"
            version = query_int(connection, query, document.id, document.version) if document and document.id else None
            if version != 0:
                connection.execute(
                    "INSERT OR REPLACE INTO memos (kind, key, version, saved, value) VALUES (?, ?, ?, ?, ?)",
                    (kind, storable(key), version, time.time(), storable(value)),
                )

    def forget(self, kind: str, key: str) -> None:
        if self.recall(kind, key) is not None:
            with self.database.writing() as connection:
                connection.execute("DELETE FROM memos WHERE kind = ? AND key = ?", (kind, storable(key)))

    def count(self, query: str, *parameters: object) -> int:
        """Run a query whose answer is one number."""
        with self.database.reading() as connection:
            return query_int(connection, query, *parameters)

    def _intact(self, document_id: str, version: int, *, keep: bool = True) -> Document | None:
        """Return a version, or None if it is missing or damaged."""
        with suppress(DamagedVersionError):
            return self.document(document_id, version, keep=keep)
        return None

    def _put_source(
        self, connection: sqlite3.Connection, key: PageKey, source: SavedSource, body: bytes
    ) -> SavedSource:
        """Add or renew a source, and drop older bodies to make room. `body` is compressed, or empty."""
        held = rows.saved_source(connection, key)
        if held and held.digest != source.digest:
            held = None
        if held:
            source = replace(source, seen=max(source.seen, held.seen))
            rows.confirm_source(connection, key, source)
        else:
            rows.put_source(connection, key, source)
        if 0 < len(body) <= self._max_source_bytes and not (held and held.has_body):
            rows.put_body(connection, key, body)
        rows.drop_oldest_bodies(connection, self._max_source_bytes, len(body) + _DROPPED_AT_ONCE)
        return source

    def _page(self, row: sqlite3.Row | None) -> SavedPage | None:
        if row is None or not (document := self.document(row["document"], row["number"])):
            return None
        origin, view = origin_of(row), View(row["selector"], row["exclude"], row["format"])
        return SavedPage(
            document,
            PageKey(origin.asked_url, row["identity"]),
            view,
            origin,
            row["seen"],
            row["source_digest"] if row["number"] == row["current"] else None,
            newer_column(row, "converter") or "",
            self.database.path is not None,
        )
