"""The SQL statements that read, add and remove pages and their sources. Each runs inside its caller's transaction."""

from __future__ import annotations

import secrets
import sqlite3

from websum.core.document import Document, View
from websum.net.secrets import without_credentials
from websum.store.database import query_int, storable
from websum.store.encoding import Packed
from websum.store.records import Origin, PageKey, SavedSource, newer_column

VERSIONS = """SELECT v.*, d.url AS asked_url, d.identity, d.selector, d.exclude, d.format, d.current, d.source_digest
    FROM documents d JOIN versions v ON v.document = d.id"""
_OF_VIEW = "d.url = ? AND d.identity = ? AND d.selector = ? AND d.exclude = ? AND d.format = ?"
_OF_SOURCE = "url = ? AND identity = ? AND variant = ?"


def current_version(connection: sqlite3.Connection, key: PageKey, view: View) -> sqlite3.Row | None:
    row: sqlite3.Row | None = connection.execute(
        f"{VERSIONS} WHERE {_OF_VIEW} AND v.number = d.current ORDER BY v.seen DESC LIMIT 1",
        (key.url, key.identity, *_view_columns(view)),
    ).fetchone()
    return row


def version_row(connection: sqlite3.Connection, document_id: str, version: int | None) -> sqlite3.Row | None:
    """Return a version's row. With `version` None, that of the document's current version."""
    query = f"{VERSIONS} WHERE d.id = ? AND v.number = coalesce(?, d.current)"
    row: sqlite3.Row | None = connection.execute(query, (document_id, version)).fetchone()
    return row


def packed_version(connection: sqlite3.Connection, document_id: str, version: int) -> Packed | None:
    row = connection.execute(
        """SELECT i.digest, c.layout, c.text FROM versions v LEFT JOIN issued i USING (document, number)
        LEFT JOIN contents c ON c.version = v.id WHERE v.document = ? AND v.number = ?""",
        (document_id, version),
    ).fetchone()
    return Packed(*row) if row else None


def saved_source(connection: sqlite3.Connection, key: PageKey) -> SavedSource | None:
    row = connection.execute(f"SELECT * FROM sources WHERE {_OF_SOURCE}", key).fetchone()
    if row is None:
        return None
    page_url, served_from = without_credentials(row["page_url"]), without_credentials(row["served_from"])
    return SavedSource(
        Origin(key.url, page_url, served_from, row["address"], bool(newer_column(row, "private"))),
        row["digest"],
        row["content_type"],
        row["etag"],
        row["last_modified"],
        bool(row["rendered"]),
        row["seen"],
        withheld=newer_column(row, "withheld") or "",
        fragment=newer_column(row, "fragment") or "",
        lifetime=newer_column(row, "lifetime"),
        must_revalidate=bool(newer_column(row, "must_revalidate")),
        has_body=newer_column(row, "bytes") != 0,
        shortfall=newer_column(row, "shortfall") or "",
    )


def packed_body(connection: sqlite3.Connection, key: PageKey, digest: bytes) -> bytes | None:
    query = f"SELECT body FROM sources JOIN bodies ON source = id WHERE {_OF_SOURCE} AND digest = ?"
    row = connection.execute(query, (*key, digest)).fetchone()
    return row[0] if row else None


def put_source(connection: sqlite3.Connection, key: PageKey, source: SavedSource) -> None:
    connection.execute(f"DELETE FROM sources WHERE {_OF_SOURCE}", key)
    origin = source.origin
    columns = key._asdict() | _renewed_columns(source)
    columns |= {"digest": source.digest, "content_type": storable(source.content_type)}
    columns |= {
        "page_url": storable(without_credentials(origin.page_url)),
        "served_from": storable(without_credentials(origin.served_from)),
    }
    connection.execute(f"INSERT INTO sources ({', '.join(columns)}) VALUES (:{', :'.join(columns)})", columns)


def confirm_source(connection: sqlite3.Connection, key: PageKey, source: SavedSource) -> None:
    """Record that the site still has these bytes, which makes every view that was made from them fresh again."""
    columns = _renewed_columns(source)
    connection.execute(f"UPDATE sources SET {' = ?, '.join(columns)} = ? WHERE {_OF_SOURCE}", (*columns.values(), *key))
    connection.execute(
        """UPDATE versions SET seen = ?, address = ?, private = ? WHERE (document, number) IN
        (SELECT id, current FROM documents WHERE url = ? AND identity = ? AND source_digest = ?)""",
        (source.seen, source.origin.address, source.origin.private, key.url, key.identity, source.digest),
    )


def put_body(connection: sqlite3.Connection, key: PageKey, body: bytes) -> None:
    connection.execute(f"INSERT OR REPLACE INTO bodies SELECT id, ? FROM sources WHERE {_OF_SOURCE}", (body, *key))
    connection.execute(f"UPDATE sources SET bytes = ? WHERE {_OF_SOURCE}", (len(body), *key))


def drop_body(connection: sqlite3.Connection, key: PageKey) -> None:
    connection.execute(f"DELETE FROM bodies WHERE source IN (SELECT id FROM sources WHERE {_OF_SOURCE})", key)
    connection.execute(f"UPDATE sources SET bytes = 0 WHERE {_OF_SOURCE}", key)
    if key.variant == "file":  # No page needs its row.
        connection.execute(f"DELETE FROM sources WHERE {_OF_SOURCE}", key)


def source_bytes(connection: sqlite3.Connection) -> int:
    return query_int(connection, "SELECT sum(bytes) FROM sources WHERE bytes > 0")


def drop_oldest_bodies(connection: sqlite3.Connection, bound: int, most_bytes: int) -> None:
    """Drop the bodies seen longest ago until the rest fit in `bound` bytes, but about `most_bytes` at most."""
    excess = min(source_bytes(connection) - bound, most_bytes)
    while excess > 0:
        oldest = "SELECT url, identity, variant, bytes FROM sources WHERE bytes > 0 ORDER BY seen LIMIT 1"
        *key, size = connection.execute(oldest).fetchone()
        drop_body(connection, PageKey(*key))
        excess -= size


def put_page(
    connection: sqlite3.Connection,
    key: PageKey,
    view: View,
    document: Document,
    packed: Packed,
    source: SavedSource,
    converter: str,
) -> tuple[str, int]:
    """Make `document` the current version, and return its id and number. Text seen before gets its old number."""
    document_id, version = _ref_for(connection, key, view, packed.digest)
    origin = source.origin
    if held := version_row(connection, document_id, version):
        restore_contents(connection, held, packed)
    else:
        add_version(connection, document_id, version, document, packed, origin, source.seen, source.seen)
    served_from = storable(without_credentials(origin.served_from))
    connection.execute(
        """UPDATE versions SET seen = ?, served_from = ?, address = ?, private = ?, converter = ?
        WHERE document = ? AND number = ?""",
        (source.seen, served_from, origin.address, origin.private, converter, document_id, version),
    )
    connection.execute(
        "UPDATE documents SET current = ?, source_digest = ? WHERE id = ?", (version, source.digest, document_id)
    )
    return document_id, version


def restore_contents(connection: sqlite3.Connection, version: sqlite3.Row, packed: Packed) -> bool:
    """Mend a damaged version with the very text that its ref was given for. Return whether any byte differed."""
    contents = version["id"], packed.layout, packed.text
    if query_int(connection, "SELECT 1 FROM contents WHERE version = ? AND layout = ? AND text = ?", *contents):
        return False
    connection.execute("INSERT OR REPLACE INTO contents VALUES (?, ?, ?)", contents)
    connection.execute(
        """UPDATE versions SET indexed_blocks = coalesce((SELECT max(last) FROM chunks WHERE version = :id), 0)
        WHERE id = :id""",
        {"id": version["id"]},
    )
    return True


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
    texts = map(
        storable, (document.url, without_credentials(origin.served_from), origin.address, document.metadata.title[:500])
    )
    size = len(packed.layout) + len(packed.text)
    added = connection.execute(
        """INSERT INTO versions
        (document, number, url, served_from, address, title, saved, seen, bytes, blocks, private)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (document_id, version, *texts, saved, seen, size, len(document.blocks), origin.private),
    )
    connection.execute("INSERT INTO contents VALUES (?, ?, ?)", (added.lastrowid, packed.layout, packed.text))


def remove_version(connection: sqlite3.Connection, version: sqlite3.Row) -> None:
    """Remove a version, its document if that has no other, and any source that no document was made from."""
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
    latest = query_int(connection, query, document_id)
    connection.execute(
        "UPDATE documents SET current = :latest, source_digest = NULL WHERE id = :id AND current != :latest",
        {"latest": latest, "id": document_id},
    )
    return latest


def _renewed_columns(source: SavedSource) -> dict[str, object]:
    """Return the columns of a source that each answer from the site renews."""
    return {
        "seen": source.seen,
        "rendered": source.rendered,
        "withheld": source.withheld,
        "address": source.origin.address,
        "private": source.origin.private,
        "etag": storable(source.etag),
        "last_modified": storable(source.last_modified),
        "fragment": storable(without_credentials(f"#{source.fragment}")[1:]),
        "lifetime": source.lifetime,
        "must_revalidate": source.must_revalidate,
        "shortfall": storable(source.shortfall),
    }


def _ref_for(connection: sqlite3.Connection, key: PageKey, view: View, digest: bytes) -> tuple[str, int]:
    """Return the ref that this text had before, or the next version of its document, or a new document."""
    of_view = (key.url, key.identity, *_view_columns(view))
    known = connection.execute(
        f"""SELECT d.id, i.number FROM documents d JOIN issued i ON i.document = d.id
        WHERE {_OF_VIEW} AND i.digest = ? ORDER BY d.imported""",
        (*of_view, digest),
    ).fetchone()
    if known:
        return known["id"], known["number"]
    if own := connection.execute(f"SELECT id FROM documents d WHERE {_OF_VIEW} AND NOT imported", of_view).fetchone():
        return own["id"], query_int(connection, "SELECT max(number) FROM issued WHERE document = ?", own["id"]) + 1
    document_id = _new_id(connection)
    add_document(connection, document_id, key, view, imported=False)
    return document_id, 1


def _new_id(connection: sqlite3.Connection) -> str:
    """Return an unused random id. With a hash of the URL, two stores would give one ref to different texts."""
    while True:
        document_id = secrets.token_hex(5)
        if not query_int(connection, "SELECT count(*) FROM issued WHERE document = ?", document_id):
            return document_id


def _view_columns(view: View) -> tuple[str, str, str]:
    return storable(view.selector), storable(view.exclude), view.format
