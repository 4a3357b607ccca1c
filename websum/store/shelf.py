"""The pages of one database. The store has one shelf on disk and one in memory, which work alike."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from websum.core.document import Document, View
from websum.core.errors import StoreError
from websum.store import index, rows
from websum.store.database import Database, number
from websum.store.encoding import Packed, decompress, unpack
from websum.store.recent import RecentDocuments
from websum.store.records import Copy, Hit, Origin, PageKey, SavedPage, SavedSource
from websum.store.search import find_matches

_CHUNKS_AT_ONCE = 200  # About 30 ms of writing, for which other writers wait.
_UNINDEXED = f"{rows.VERSIONS} WHERE v.indexed_blocks < v.blocks ORDER BY v.id"
_UNINDEXED_SEARCHED = 20


class Shelf:
    def __init__(self, database: Database, recent: RecentDocuments) -> None:
        self.database = database
        self._recent = recent

    def look_up(self, key: PageKey, view: View) -> Copy:
        with self.database.reading() as connection:
            version, source = rows.current_version(connection, key, view), rows.saved_source(connection, key)
        return Copy(self._page(version), source)

    def load(self, document_id: str, version: int | None) -> SavedPage | None:
        with self.database.reading() as connection:
            row = rows.version_row(connection, document_id, version)
        return self._page(row)

    def document(self, document_id: str, version: int, *, keep: bool = True) -> Document | None:
        """`keep` is False for a pass over many documents, which should not push out those in use."""
        if document := self._recent.get(document_id, version):
            return document
        with self.database.reading() as connection:
            packed = rows.packed_version(connection, document_id, version)
        if packed is None:
            return None
        if not (document := unpack(packed, document_id, version)):
            raise self.database.found_damage()
        return self._recent.keep(document) if keep else document

    def body(self, key: PageKey, digest: bytes) -> bytes | None:
        with self.database.reading() as connection:
            packed = rows.packed_body(connection, key, digest)
        if packed is None:
            return None
        if (body := decompress(packed)) is None:
            raise self.database.found_damage()
        return body

    def save(
        self, key: PageKey, view: View, document: Document, packed: Packed, source: SavedSource, body: bytes
    ) -> Document:
        """`body` is compressed."""
        with self.database.reading() as connection:
            is_known = rows.current_version(connection, key, view) is not None
        # If a power cut undid a later version, its number would be given out again. A new document's id would not.
        with self.database.writing(durable=is_known) as connection:
            held = rows.saved_source(connection, key)
            if held is None or held.digest != source.digest:
                rows.put_source(connection, key, source, body)
            else:
                source = replace(source, seen=max(source.seen, held.seen))
                rows.confirm_source(connection, key, source)
            document_id, version = rows.put_page(connection, key, view, document, packed, source)
        return self._recent.keep(replace(document, id=document_id, version=version))

    def confirm(self, key: PageKey, source: SavedSource) -> None:
        with self.database.writing() as connection:
            rows.confirm_source(connection, key, source)

    def remove(self, versions: Iterable[tuple[str, int]]) -> None:
        for document_id, version in versions:
            document = self.document(document_id, version, keep=False)
            with self.database.writing() as connection:
                if document and (row := rows.version_row(connection, document_id, version)):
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

    def index_some(self) -> bool:
        """Add a batch of waiting chunks to the search index. Return whether there were any."""
        with self.database.reading() as connection:
            waiting = connection.execute(f"{_UNINDEXED} LIMIT {_CHUNKS_AT_ONCE}").fetchall()
        batch, room = [], _CHUNKS_AT_ONCE
        for row in waiting:
            takes_many_batches = row["blocks"] > _CHUNKS_AT_ONCE
            if document := self.document(row["document"], row["number"], keep=takes_many_batches):
                chunks = index.next_chunks(document, row["indexed_blocks"], room)
                if not chunks:
                    raise self.database.found_damage()
                batch.append((document, chunks))
                if (room := room - len(chunks)) == 0:
                    break
        if batch:
            with self.database.writing() as connection:
                for document, chunks in batch:
                    index.add_chunks(connection, document, chunks)
        return bool(batch)

    def search(self, query: str, limit: int, permits: Callable[[Origin, str], bool]) -> list[Hit]:
        unindexed = []
        try:
            while self.index_some():
                pass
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
        documents = {version: self.document(*version) for version in {match[:2] for match in matches}}
        return [Hit(document, *match[2:]) for match in matches if (document := documents[match[:2]])]

    def count(self, query: str, *parameters: object) -> int:
        with self.database.reading() as connection:
            return number(connection, query, *parameters)

    def _page(self, row: sqlite3.Row | None) -> SavedPage | None:
        if row is None or not (document := self.document(row["document"], row["number"])):
            return None
        key, view = PageKey(row["asked_url"], row["identity"]), View(row["selector"], row["exclude"], row["format"])
        source_digest = row["source_digest"] if row["number"] == row["current"] else None
        return SavedPage(
            document, key, view, rows.origin_of(row), row["seen"], source_digest, self.database.path is not None
        )
