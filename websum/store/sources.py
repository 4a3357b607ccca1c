"""The cache of downloads: the bytes that pages were made from, and sites' files such as stylesheets.

It is bounded, and drops the bodies that were seen longest ago. A page's source keeps its row when its body goes, since
the row has the validators and the caching terms.
"""

from __future__ import annotations

from dataclasses import replace

from websum.net.secrets import without_credentials
from websum.store.database import Database
from websum.store.encoding import compress, decompress
from websum.store.records import Origin, PageKey, SavedSource

_DROPPED_AT_ONCE = 16_000_000  # Bytes of bodies that one transaction drops, beyond those that a new one displaces.
_OF_KEY = "url = ? AND identity = ? AND variant = ?"
# These fields of a SavedSource are columns of the same name.
_FIELDS = ("digest", "content_type", "etag", "last_modified", "seen", "withheld", "fragment", "lifetime", "shortfall")
_FLAGS = ("rendered", "must_revalidate")


class DownloadCache:
    """The sources in one Database. Their compressed bodies take at most `max_bytes` together."""

    def __init__(self, database: Database, max_bytes: int) -> None:
        self._database, self._max_bytes = database, max_bytes

    def find(self, key: PageKey) -> SavedSource | None:
        # A store that could not be migrated lacks some columns, and their fields keep their defaults.
        if not (row := dict(self._database.row(f"SELECT * FROM sources WHERE {_OF_KEY}", *key) or {})):
            return None
        page_url, served_from = without_credentials(row["page_url"]), without_credentials(row["served_from"])
        origin = Origin(key.url, page_url, served_from, row["address"], bool(row.get("private")))
        fields = {name: row[name] for name in _FIELDS if name in row}
        fields.update({name: bool(row.get(name)) for name in _FLAGS})
        return SavedSource(origin, has_body=row.get("bytes") != 0, **fields)

    def body(self, key: PageKey, digest: bytes) -> bytes | None:
        """Return the body of a source, or None if it was dropped or is damaged."""
        query = f"SELECT body FROM sources JOIN bodies ON source = id WHERE {_OF_KEY} AND digest = ?"
        if not (row := self._database.row(query, *key, digest)):
            return None
        if (body := decompress(row["body"])) is None:
            with self._database.writing():  # It is only a cache, and the next download brings it back.
                self._drop_body(key)
        return body

    def packed(self, body: bytes) -> bytes:
        """Compress a body for `put`. The result is empty if the body is, or if it alone would pass the bound."""
        packed = compress(body) if body and self._max_bytes else b""
        return packed if len(packed) <= self._max_bytes else b""

    def put(self, key: PageKey, source: SavedSource, packed: bytes) -> SavedSource:
        """Add or renew a source within the caller's transaction, and drop older bodies to make room."""
        database, origin, held = self._database, source.origin, self.find(key)
        if held and held.digest == source.digest:  # Every view that was made from these bytes is fresh again.
            source, packed = replace(source, seen=max(source.seen, held.seen)), b"" if held.has_body else packed
            database.run(
                """UPDATE versions SET seen = ?, address = ?, private = ? WHERE (document, number) IN
                (SELECT id, current FROM documents WHERE url = ? AND identity = ? AND source_digest = ?)""",
                *(source.seen, origin.address, origin.private, key.url, key.identity, source.digest),
            )
        else:
            database.run(f"DELETE FROM sources WHERE {_OF_KEY}", *key)
        database.put(
            "sources",
            **key._asdict(),
            **{name: getattr(source, name) for name in (*_FIELDS, *_FLAGS) if name != "fragment"},
            fragment=without_credentials(f"#{source.fragment}")[1:],
            page_url=without_credentials(origin.page_url),
            served_from=without_credentials(origin.served_from),
            address=origin.address,
            private=origin.private,
        )
        if packed:
            database.run(f"INSERT OR REPLACE INTO bodies SELECT id, ? FROM sources WHERE {_OF_KEY}", packed, *key)
            database.run(f"UPDATE sources SET bytes = ? WHERE {_OF_KEY}", len(packed), *key)
        self._drop_oldest(min(self._excess_bytes(), len(packed) + _DROPPED_AT_ONCE))
        return source

    def save_file(self, key: PageKey, source: SavedSource, body: bytes) -> None:
        """Save a source that has no document. Without its body it would be of no use, so then it is not kept."""
        if packed := self.packed(body):
            with self._database.writing():
                self.put(key, source, packed)

    def confirm(self, key: PageKey, source: SavedSource, body: bytes) -> None:
        """Record that the site still has a source. `body` is saved only if the saved one was dropped."""
        if (held := self.find(key)) and held.digest == source.digest:
            packed = b"" if held.has_body else self.packed(body)
            with self._database.writing():
                self.put(key, source, packed)

    def drop_files(self) -> None:
        """Drop all that `save_file` saved."""
        self._database.run("DELETE FROM sources WHERE variant = 'file'")

    def drop_some(self) -> bool:
        """Drop a batch of bodies if they are past their bound, as after it was lowered. Return whether any went."""
        return self.free(self._excess_bytes())

    def free(self, wanted: int) -> bool:
        """Drop a batch of bodies towards freeing `wanted` bytes. Return whether any went."""
        if wanted <= 0:
            return False
        with self._database.writing():
            return self._drop_oldest(min(wanted, _DROPPED_AT_ONCE)) > 0

    def _excess_bytes(self) -> int:
        return self._database.number("SELECT sum(bytes) FROM sources WHERE bytes > 0") - self._max_bytes

    def _drop_oldest(self, wanted: int) -> int:
        """Drop the bodies seen longest ago, until `wanted` bytes are free or none is left. Return the bytes freed."""
        oldest = "SELECT url, identity, variant, bytes FROM sources WHERE bytes > 0 ORDER BY seen LIMIT 1"
        freed = 0
        while freed < wanted and (row := self._database.row(oldest)):
            *key, size = row
            self._drop_body(PageKey(*key))
            freed += size
        return freed

    def _drop_body(self, key: PageKey) -> None:
        self._database.run(f"DELETE FROM bodies WHERE source IN (SELECT id FROM sources WHERE {_OF_KEY})", *key)
        self._database.run(f"UPDATE sources SET bytes = 0 WHERE {_OF_KEY}", *key)
        if key.variant == "file":  # No page needs its row.
            self._database.run(f"DELETE FROM sources WHERE {_OF_KEY}", *key)
