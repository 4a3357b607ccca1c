"""The pages of one database. The store has one on disk and one in memory, which work alike."""

from __future__ import annotations

import sqlite3
import time
from contextlib import suppress
from dataclasses import replace

from websum.core.document import Document, View
from websum.core.errors import StoreError
from websum.core.refs import Ref
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import checkpoint
from websum.store import index, rows
from websum.store.database import Database, number
from websum.store.encoding import Packed, compress, decompress, unpack
from websum.store.failures import DamagedVersionError, damaged_version
from websum.store.masking import masked_document
from websum.store.recent import RecentDocuments
from websum.store.records import Copy, MatchingChunk, PageKey, Permits, SavedPage, SavedSource
from websum.store.search import find_matches

_CHUNKS_AT_ONCE, _VERSIONS_AT_ONCE = 200, 8  # About 30 ms of writing, for which other writers wait.
_UNINDEXED = f"{rows.VERSIONS} WHERE v.indexed_blocks < v.blocks ORDER BY v.id"
_UNINDEXED_SEARCHED = 20
_EXPECTED_BYTES = 8_000_000
_DROPPED_AT_ONCE = 16_000_000  # Bytes of sources, beyond those that a new one displaces.


class PageDatabase:
    def __init__(self, database: Database, recent: RecentDocuments, max_source_bytes: int) -> None:
        self.database = database
        self._recent, self._max_source_bytes = recent, max_source_bytes
        self._half_indexed: Document | None = None
        self._expected: BoundedCache[bytes, bytes] = BoundedCache(_EXPECTED_BYTES, len)

    def look_up(self, key: PageKey, view: View) -> Copy:
        """A damaged version counts as none, so that its page is converted and saved again."""
        with self.database.reading() as connection:
            version, source = rows.current_version(connection, key, view), rows.saved_source(connection, key)
        with suppress(DamagedVersionError):
            return Copy(self._page(version), source)
        return Copy(None, source)

    def load(self, document_id: str, version: int | None) -> SavedPage | None:
        with self.database.reading() as connection:
            row = rows.version_row(connection, document_id, version)
        return self._page(row)

    def document(self, document_id: str, version: int, *, keep: bool = True) -> Document | None:
        """`keep` is False for a pass over many documents, which should not push out those in use."""
        if document := self._recent.get(str(Ref(document_id, version))) or self.read(document_id, version):
            return self._recent.keep(document) if keep else document
        return None

    def read(self, document_id: str, version: int) -> Document | None:
        """From the database itself. None for a version that it does not hold."""
        with self.database.reading() as connection:
            packed = rows.packed_version(connection, document_id, version)
        if packed is None:
            return None
        if not (document := unpack(packed, document_id, version)):
            raise damaged_version(Ref(document_id, version))
        return masked_document(document)

    def body(self, key: PageKey, digest: bytes) -> bytes | None:
        with self.database.reading() as connection:
            packed = rows.packed_body(connection, key, digest)
        if packed is None:
            return None
        if (body := decompress(packed)) is None:
            with self.database.writing() as connection:  # It is only a cache, and the next download brings it back.
                rows.drop_body(connection, key)
        return body

    def expect(self, source: SavedSource, body: bytes) -> None:
        """Compress a source ahead of `save`, while another process converts it."""
        if self._max_source_bytes:
            self._expected.put(source.digest, compress(body))

    def save(
        self, key: PageKey, view: View, document: Document, packed: Packed, source: SavedSource, body: bytes, stamp: str
    ) -> Document:
        with self.database.reading() as connection:
            is_known = rows.current_version(connection, key, view) is not None
        small_body = (self._expected.get(source.digest) or compress(body)) if self._max_source_bytes else b""
        self._expected.discard(source.digest)
        checkpoint()
        # If a power cut undid a later version, its number would be given out again. A new document's id would not.
        with self.database.writing(durable=is_known) as connection:
            source = self._put_source(connection, key, source, small_body)
            document_id, version = rows.put_page(connection, key, view, document, packed, source, stamp)
        return self._recent.keep(replace(document, id=document_id, version=version))

    def confirm(self, key: PageKey, source: SavedSource, body: bytes) -> None:
        """`body` is kept only if the saved one was dropped."""
        with self.database.reading() as connection:
            held = rows.saved_source(connection, key)
        if held and held.digest == source.digest:
            small_body = compress(body) if body and self._max_source_bytes and not held.has_body else b""
            with self.database.writing() as connection:
                self._put_source(connection, key, source, small_body)

    def drop_some_sources(self) -> bool:
        """Saving keeps to the bound. This is for a store that was far past it. Return whether any were dropped."""
        with self.database.reading() as connection:
            if rows.source_bytes(connection) <= self._max_source_bytes:
                return False
        with self.database.writing() as connection:
            rows.drop_oldest_bodies(connection, self._max_source_bytes, _DROPPED_AT_ONCE)
        return True

    def remove(self, document_id: str, version: int) -> None:
        document = self._intact(document_id, version, keep=False)
        with self.database.writing() as connection:
            if row := rows.version_row(connection, document_id, version):
                index.remove_chunks(connection, row["id"], document)
                rows.remove_version(connection, row)

    def merge_index(self) -> None:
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
        last, self._half_indexed = self._half_indexed, None
        for row in waiting:
            numbers = row["document"], row["number"]
            document = last if last and (last.id, last.version) == numbers else self._intact(*numbers, keep=False)
            if not (document and (chunks := index.next_chunks(document, row["indexed_blocks"], room))):
                unreadable.append(numbers)
                continue
            batch.append((document, chunks))
            if (room := room - len(chunks)) == 0:
                self._half_indexed = document if chunks[-1].last < len(document.blocks) else None
                break
        if waiting:
            with self.database.writing() as connection:
                if unreadable:
                    index.pass_over(connection, unreadable)
                for document, chunks in batch:
                    index.add_chunks(connection, document, chunks)
        return bool(waiting)

    def search(self, query: str, limit: int, permits: Permits) -> list[MatchingChunk]:
        unindexed = []
        try:
            self.index_all()
        except StoreError:  # A store that cannot be written to is still searched. Its last pages go in whole.
            with self.database.reading() as connection:
                unindexed = connection.execute(f"{_UNINDEXED} DESC LIMIT {_UNINDEXED_SEARCHED}").fetchall()
        with self.database.reading() as connection:
            matches: list[tuple[str, int, int, int, float]] = list(find_matches(connection, query, limit, permits))
        matches += [
            (row["document"], row["number"], row["indexed_blocks"] + 1, row["blocks"], 0.0)
            for row in unindexed
            if permits(rows.origin_of(row), row["identity"])
        ]
        documents = {version: self._intact(*version) for version in {match[:2] for match in matches}}
        return [MatchingChunk(document, *match[2:]) for match in matches if (document := documents[match[:2]])]

    def count(self, query: str, *parameters: object) -> int:
        with self.database.reading() as connection:
            return number(connection, query, *parameters)

    def _intact(self, document_id: str, version: int, *, keep: bool = True) -> Document | None:
        with suppress(DamagedVersionError):
            return self.document(document_id, version, keep=keep)
        return None

    def _put_source(
        self, connection: sqlite3.Connection, key: PageKey, source: SavedSource, body: bytes
    ) -> SavedSource:
        """`body` is compressed, or empty."""
        held = rows.saved_source(connection, key)
        is_held = held is not None and held.digest == source.digest
        if held and is_held:
            source = replace(source, seen=max(source.seen, held.seen))
            rows.confirm_source(connection, key, source)
        else:
            rows.put_source(connection, key, source)
        if 0 < len(body) <= self._max_source_bytes and not (held and is_held and held.has_body):
            rows.put_body(connection, key, body)
        rows.drop_oldest_bodies(connection, self._max_source_bytes, len(body) + _DROPPED_AT_ONCE)
        return source

    def _page(self, row: sqlite3.Row | None) -> SavedPage | None:
        if row is None or not (document := self.document(row["document"], row["number"])):
            return None
        origin, view = rows.origin_of(row), View(row["selector"], row["exclude"], row["format"])
        return SavedPage(
            document,
            PageKey(origin.asked_url, row["identity"]),
            view,
            origin,
            row["seen"],
            row["source_digest"] if row["number"] == row["current"] else None,
            rows.newer_column(row, "converter") or "",
            self.database.path is not None,
        )
