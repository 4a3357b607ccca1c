"""The statements that add and remove pages. Each runs inside its caller's transaction."""

from __future__ import annotations

import secrets
import sqlite3

from websum.core.document import Document, View
from websum.store.database import number, storable
from websum.store.encoding import Packed
from websum.store.records import Origin, PageKey, SavedSource

VERSIONS = """SELECT v.*, d.url AS asked_url, d.identity, d.selector, d.exclude, d.format, d.current, d.source_digest
    FROM documents d JOIN versions v ON v.document = d.id"""
_OF_VIEW = "d.url = ? AND d.identity = ? AND d.selector = ? AND d.exclude = ? AND d.format = ?"
_OF_SOURCE = "url = ? AND identity = ? AND variant = ?"


def origin_of(version: sqlite3.Row) -> Origin:
    return Origin(version["asked_url"], version["url"], version["served_from"], version["address"])


def current_version(connection: sqlite3.Connection, key: PageKey, view: View) -> sqlite3.Row | None:
    row: sqlite3.Row | None = connection.execute(
        f"{VERSIONS} WHERE {_OF_VIEW} AND v.number = d.current ORDER BY v.seen DESC LIMIT 1",
        (key.url, key.identity, *_view_columns(view)),
    ).fetchone()
    return row


def version_row(connection: sqlite3.Connection, document_id: str, version: int | None) -> sqlite3.Row | None:
    query = f"{VERSIONS} WHERE d.id = ? AND v.number = coalesce(?, d.current)"
    row: sqlite3.Row | None = connection.execute(query, (document_id, version)).fetchone()
    return row


def packed_version(connection: sqlite3.Connection, document_id: str, version: int) -> Packed | None:
    row = connection.execute(
        """SELECT i.digest, c.layout, c.text FROM versions v JOIN issued i USING (document, number)
        JOIN contents c ON c.version = v.id WHERE v.document = ? AND v.number = ?""",
        (document_id, version),
    ).fetchone()
    return Packed(*row) if row else None


def saved_source(connection: sqlite3.Connection, key: PageKey) -> SavedSource | None:
    row = connection.execute(f"SELECT * FROM sources WHERE {_OF_SOURCE}", key).fetchone()
    if row is None:
        return None
    origin = Origin(key.url, row["page_url"], row["served_from"], row["address"])
    validators = row["etag"], row["last_modified"]
    return SavedSource(origin, row["digest"], row["content_type"], *validators, bool(row["rendered"]), row["seen"])


def packed_body(connection: sqlite3.Connection, key: PageKey, digest: bytes) -> bytes | None:
    query = f"SELECT body FROM sources JOIN bodies ON source = id WHERE {_OF_SOURCE} AND digest = ?"
    row = connection.execute(query, (*key, digest)).fetchone()
    return row[0] if row else None


def put_source(connection: sqlite3.Connection, key: PageKey, source: SavedSource, body: bytes) -> None:
    connection.execute(f"DELETE FROM sources WHERE {_OF_SOURCE}", key)
    texts = map(storable, (*source.origin[1:], source.content_type, source.etag, source.last_modified))
    added = connection.execute(
        """INSERT INTO sources (url, identity, variant, digest, page_url, served_from, address, content_type, etag,
        last_modified, rendered, seen) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (*key, source.digest, *texts, source.rendered, source.seen),
    )
    connection.execute("INSERT INTO bodies (source, body) VALUES (?, ?)", (added.lastrowid, body))


def confirm_source(connection: sqlite3.Connection, key: PageKey, source: SavedSource) -> None:
    """The site still has these bytes, so every view that was made from them is fresh again."""
    address = source.origin.address
    connection.execute(
        f"UPDATE sources SET seen = ?, address = ?, etag = ?, last_modified = ? WHERE {_OF_SOURCE} AND digest = ?",
        (source.seen, address, storable(source.etag), storable(source.last_modified), *key, source.digest),
    )
    connection.execute(
        """UPDATE versions SET seen = ?, address = ? WHERE (document, number) IN
        (SELECT id, current FROM documents WHERE url = ? AND identity = ? AND source_digest = ?)""",
        (source.seen, address, key.url, key.identity, source.digest),
    )


def put_page(
    connection: sqlite3.Connection, key: PageKey, view: View, document: Document, packed: Packed, source: SavedSource
) -> tuple[str, int]:
    """Make `document` the current version, and return its id and number. Text seen before gets its old number."""
    document_id, version = _ref_for(connection, key, view, packed.digest)
    updated = connection.execute(
        "UPDATE versions SET seen = ?, served_from = ?, address = ? WHERE document = ? AND number = ?",
        (source.seen, source.origin.served_from, source.origin.address, document_id, version),
    )
    if not updated.rowcount:
        add_version(connection, document_id, version, document, packed, source.origin, source.seen, source.seen)
    connection.execute(
        "UPDATE documents SET current = ?, source_digest = ? WHERE id = ?", (version, source.digest, document_id)
    )
    return document_id, version


def add_document(connection: sqlite3.Connection, document_id: str, key: PageKey, view: View, *, imported: bool) -> None:
    connection.execute(
        """INSERT INTO documents (id, url, identity, selector, exclude, format, imported, current)
        VALUES (?, ?, ?, ?, ?, ?, ?, 0)""",
        (document_id, key.url, key.identity, *_view_columns(view), imported),
    )


def add_version(
    connection: sqlite3.Connection,
    document_id: str,
    version: int,
    document: Document,
    packed: Packed,
    origin: Origin,
    saved: float,
    seen: float,
) -> None:
    connection.execute("INSERT OR IGNORE INTO issued VALUES (?, ?, ?)", (document_id, version, packed.digest))
    texts = map(storable, (document.url, origin.served_from, origin.address, document.metadata.title[:500]))
    added = connection.execute(
        """INSERT INTO versions (document, number, url, served_from, address, title, saved, seen, bytes, blocks)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (document_id, version, *texts, saved, seen, len(packed.layout) + len(packed.text), len(document.blocks)),
    )
    connection.execute("INSERT INTO contents VALUES (?, ?, ?)", (added.lastrowid, packed.layout, packed.text))


def remove_version(connection: sqlite3.Connection, version: sqlite3.Row) -> None:
    """With it go its document, if that has no other, and a source that no document was made from."""
    connection.execute("DELETE FROM versions WHERE id = ?", (version["id"],))
    if version["number"] != version["current"]:
        return
    if not choose_current(connection, version["document"]):
        connection.execute("DELETE FROM documents WHERE id = ?", (version["document"],))
    connection.execute(
        """DELETE FROM sources WHERE url = :url AND digest NOT IN
        (SELECT source_digest FROM documents WHERE url = :url AND source_digest IS NOT NULL)""",
        {"url": version["asked_url"]},
    )


def choose_current(connection: sqlite3.Connection, document_id: str) -> int:
    """Make the version that was seen last the current one, and return its number, or 0."""
    query = "SELECT number FROM versions WHERE document = ? ORDER BY seen DESC, number DESC"
    latest = number(connection, query, document_id)
    connection.execute(
        "UPDATE documents SET current = :latest, source_digest = NULL WHERE id = :id AND current != :latest",
        {"latest": latest, "id": document_id},
    )
    return latest


def _ref_for(connection: sqlite3.Connection, key: PageKey, view: View, digest: bytes) -> tuple[str, int]:
    of_view = (key.url, key.identity, *_view_columns(view))
    known = connection.execute(
        f"""SELECT d.id, i.number FROM documents d JOIN issued i ON i.document = d.id
        WHERE {_OF_VIEW} AND i.digest = ? ORDER BY d.imported""",
        (*of_view, digest),
    ).fetchone()
    if known:
        return known["id"], known["number"]
    if own := connection.execute(f"SELECT id FROM documents d WHERE {_OF_VIEW} AND NOT imported", of_view).fetchone():
        return own["id"], number(connection, "SELECT max(number) FROM issued WHERE document = ?", own["id"]) + 1
    document_id = _new_id(connection)
    add_document(connection, document_id, key, view, imported=False)
    return document_id, 1


def _new_id(connection: sqlite3.Connection) -> str:
    """Random, not a hash of the URL: another store, or this one after being lost, would count the same refs anew."""
    while True:
        document_id = secrets.token_hex(5)
        if not number(connection, "SELECT count(*) FROM issued WHERE document = ?", document_id):
            return document_id


def _view_columns(view: View) -> tuple[str, str, str]:
    return storable(view.selector), storable(view.exclude), view.format
