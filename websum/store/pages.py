"""The pages of one database. The store has one on disk and one in memory, which work alike."""

from __future__ import annotations

import functools
import secrets
import sqlite3
import sys
import threading
from contextlib import suppress
from dataclasses import asdict, astuple, replace

from websum.core.document import Document, View
from websum.core.errors import StoreError
from websum.core.refs import Ref
from websum.net.secrets import without_credentials
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import checkpoint
from websum.store import index
from websum.store.database import Database
from websum.store.encoding import Packed, pack, unpack
from websum.store.records import (
    Copy,
    MatchingChunk,
    Origin,
    PageKey,
    Permits,
    SavedPage,
    SavedSource,
    origin_of,
    with_masked_urls,
)
from websum.store.search import Match, find_matches
from websum.store.sources import DownloadCache

VERSIONS = """SELECT v.*, d.url AS asked_url, d.identity, d.selector, d.exclude, d.format, d.current, d.source_digest
    FROM documents d JOIN versions v ON v.document = d.id"""
_OF_VIEW = "d.url = ? AND d.identity = ? AND d.selector = ? AND d.exclude = ? AND d.format = ?"
# One transaction adds at most so much to the search index. It takes about 30 ms, for which other writers wait.
_CHUNKS_AT_ONCE = 200
_VERSIONS_AT_ONCE = 8
_UNINDEXED_SEARCHED = 20  # Versions that are searched whole when the index cannot be brought up to date.
_UNINDEXED = f"{VERSIONS} WHERE v.indexed_blocks < v.blocks ORDER BY v.id"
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
    """The pages of one Database, with their sources and their search index. A failure raises a StoreError."""

    def __init__(self, database: Database, recent: RecentDocuments, max_source_bytes: int) -> None:
        self.database, self._recent = database, recent
        self.sources = DownloadCache(database, max_source_bytes)

    # Reading

    def look_up(self, key: PageKey, view: View) -> Copy:
        """Return what is saved of a view. A damaged version counts as none, so that its page is saved again."""
        with self.database.reading():
            version, source = self._current_version(key, view), self.sources.find(key)
        with suppress(DamagedVersionError):
            return Copy(self._page(version), source)
        return Copy(None, source)

    def any_document(self, key: PageKey) -> Document | None:
        """Return the version of a URL that was seen last, in whichever view."""
        row = self.database.row(f"{VERSIONS} WHERE d.url = ? AND d.identity = ? ORDER BY v.seen DESC LIMIT 1", *key[:2])
        return self._intact(row["document"], row["number"]) if row else None

    def load(self, document_id: str, version: int | None) -> SavedPage | None:
        return self._page(self.version_row(document_id, version))

    def version_row(self, document_id: str, version: int | None) -> sqlite3.Row | None:
        """Return a version's row. With `version` None, that of the document's current version."""
        query = f"{VERSIONS} WHERE d.id = ? AND v.number = coalesce(?, d.current)"
        return self.database.row(query, document_id, version)

    def row_id(self, document: Document) -> int:
        """Return the id of a version's row, or 0 if it is not here."""
        return row["id"] if (row := self.version_row(document.id, document.version)) else 0

    def document(self, document_id: str, version: int, *, keep: bool = True) -> Document | None:
        """Return a version, from the cache if it is there. A pass over many documents does not `keep` them."""
        if document := self._recent.get(str(Ref(document_id, version))) or self.read(document_id, version):
            return self._recent.keep(document) if keep else document
        return None

    def read(self, document_id: str, version: int) -> Document | None:
        """Read a version from the database itself, or return None if it is not there."""
        query = """SELECT i.digest, c.layout, c.text FROM versions v LEFT JOIN issued i USING (document, number)
            LEFT JOIN contents c ON c.version = v.id WHERE v.document = ? AND v.number = ?"""
        if not (row := self.database.row(query, document_id, version)):
            return None
        if not (document := unpack(Packed(*row), document_id, version)):
            ref = Ref(document_id, version)
            hint = f"Fetch the page by its URL again, or remove this version with `websum delete {ref}`."
            raise DamagedVersionError("version_damaged", f"The saved text of {ref} is damaged.", hint)
        return with_masked_urls(document)

    def _current_version(self, key: PageKey, view: View) -> sqlite3.Row | None:
        query = f"{VERSIONS} WHERE {_OF_VIEW} AND v.number = d.current ORDER BY v.seen DESC"
        return self.database.row(query, key.url, key.identity, *astuple(view))

    def _intact(self, document_id: str, version: int, *, keep: bool = True) -> Document | None:
        """Return a version, or None if it is missing or damaged."""
        with suppress(DamagedVersionError):
            return self.document(document_id, version, keep=keep)
        return None

    def _page(self, row: sqlite3.Row | None) -> SavedPage | None:
        if row is None or not (document := self.document(row["document"], row["number"])):
            return None
        origin, view = origin_of(row), View(row["selector"], row["exclude"], row["format"])
        key, is_on_disk = PageKey(origin.asked_url, row["identity"]), self.database.path is not None
        source_digest = row["source_digest"] if row["number"] == row["current"] else None
        converter = dict(row).get("converter", "")  # A store that could not be migrated lacks the column.
        return SavedPage(document, key, view, origin, row["seen"], source_digest, converter, is_on_disk)

    # Adding and removing

    def save(
        self, key: PageKey, view: View, document: Document, source: SavedSource, body: bytes, stamp: str
    ) -> Document:
        """Save a page with its source as the current version, and return the document with its ref."""
        is_known = self._current_version(key, view) is not None
        packed, packed_body = pack(document), self.sources.packed(body)
        checkpoint()
        # If a power cut undid a later version, its number would be given out again. A new document's id would not.
        with self.database.writing(durable=is_known):
            seen = self.sources.put(key, source, packed_body).seen
            document_id, version = self._ref_for(key, view, packed.digest)
            document = replace(document, id=document_id, version=version)
            self.put_version(document, packed, source.origin, seen, seen, stamp)
            statement = "UPDATE documents SET current = ?, source_digest = ? WHERE id = ?"
            self.database.run(statement, version, source.digest, document_id)
        return self._recent.keep(document)

    def _ref_for(self, key: PageKey, view: View, digest: bytes) -> tuple[str, int]:
        """Return the ref that this text had before, or the next version of its document, or a new document."""
        database, of_view = self.database, (key.url, key.identity, *astuple(view))
        issued = f"FROM documents d JOIN issued i ON i.document = d.id WHERE {_OF_VIEW}"
        same_text = f"SELECT d.id, i.number {issued} AND i.digest = ? ORDER BY d.imported"
        next_version = f"SELECT d.id, max(i.number) + 1 {issued} AND NOT d.imported GROUP BY d.id"
        if ref := database.row(same_text, *of_view, digest) or database.row(next_version, *of_view):
            return ref[0], ref[1]
        while True:  # The id is random. With a hash of the URL, two stores would give one ref to different texts.
            if not self.has_issued(document_id := secrets.token_hex(5)):
                self.add_document(document_id, key, view, imported=False)
                return document_id, 1

    def has_issued(self, document_id: str) -> bool:
        """Whether this database ever gave out a ref of the document."""
        return bool(self.database.number("SELECT count(*) FROM issued WHERE document = ?", document_id))

    def add_document(self, document_id: str, key: PageKey, view: View, *, imported: bool) -> None:
        name = {"url": key.url, "identity": key.identity, **asdict(view)}
        self.database.put("documents", id=document_id, **name, imported=imported, current=0)

    def put_version(
        self, document: Document, packed: Packed, origin: Origin, saved: float, seen: float, converter: str = ""
    ) -> None:
        """Add a version under the document's ref, or renew the one that is there, within the caller's transaction."""
        held = self.version_row(document.id, document.version)
        self.database.put(
            "versions",
            document=document.id,
            number=document.version,
            url=document.url,
            served_from=without_credentials(origin.served_from),
            address=origin.address,
            private=origin.private,
            title=document.metadata.title[:500],
            saved=held["saved"] if held else saved,
            seen=seen,
            bytes=len(packed.layout) + len(packed.text),
            blocks=len(document.blocks),
            converter=converter,
        )
        self.put_contents(document, packed)

    def put_contents(self, document: Document, packed: Packed) -> None:
        """Write a version's text, unless it is there. This also mends a damaged version, and has it indexed again."""
        database, row_id = self.database, self.row_id(document)
        database.run("INSERT OR IGNORE INTO issued VALUES (?, ?, ?)", document.id, document.version, packed.digest)
        contents = row_id, packed.layout, packed.text
        if not database.row("SELECT 1 FROM contents WHERE version = ? AND layout = ? AND text = ?", *contents):
            database.run("INSERT OR REPLACE INTO contents VALUES (?, ?, ?)", *contents)
            indexed = database.number("SELECT max(last) FROM chunks WHERE version = ?", row_id)
            database.run("UPDATE versions SET indexed_blocks = ? WHERE id = ?", indexed, row_id)

    def remove(self, document_id: str, version: int) -> None:
        """Remove a version, its document if that has no other, and any source that no document was made from."""
        database, document = self.database, self._intact(document_id, version, keep=False)
        with database.writing():
            if not (row := self.version_row(document_id, version)):
                return
            index.remove_chunks(database, row["id"], document)
            database.run("DELETE FROM versions WHERE id = ?", row["id"])
            if version == row["current"]:
                if not self.choose_current(document_id):
                    database.run("DELETE FROM documents WHERE id = ?", document_id)
                used = "SELECT source_digest FROM documents d WHERE d.url = sources.url AND source_digest IS NOT NULL"
                database.run(f"DELETE FROM sources WHERE url = ? AND digest NOT IN ({used})", row["asked_url"])

    def choose_current(self, document_id: str) -> int:
        """Make the version that was seen last the current one, and return its number, or 0."""
        query = "SELECT number FROM versions WHERE document = ? ORDER BY seen DESC, number DESC LIMIT 1"
        latest = self.database.number(query, document_id)
        statement = "UPDATE documents SET current = ?, source_digest = NULL WHERE id = ? AND current != ?"
        self.database.run(statement, latest, document_id, latest)
        return latest

    # Searching

    def index_all(self) -> None:
        while self.index_some():
            checkpoint()

    def index_some(self) -> bool:
        """Add a batch of waiting chunks to the search index. Return whether any version was waiting."""
        if not (waiting := self.database.rows(f"{_UNINDEXED} LIMIT {_VERSIONS_AT_ONCE}")):
            return False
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
        with self.database.writing():
            for numbers in unreadable:  # They count as indexed, so that they do not hold up the rest.
                self.database.run(
                    "UPDATE versions SET indexed_blocks = blocks WHERE document = ? AND number = ?", *numbers
                )
            for document, chunks in batch:
                index.add_chunks(self.database, document, chunks)
        return True

    def search(self, query: str, limit: int, permits: Permits) -> list[MatchingChunk]:
        """Return the best chunks that `permits` allows, after indexing whatever still waits."""
        unindexed = []
        try:
            self.index_all()
        except StoreError:  # A store that cannot be written to is still searched. Its last pages go in whole.
            unindexed = self.database.rows(f"{_UNINDEXED} DESC LIMIT {_UNINDEXED_SEARCHED}")
        with self.database.reading():
            matches = find_matches(self.database, query, limit, permits)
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
