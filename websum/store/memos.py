"""Small values kept beside the pages, such as the model's choices and the state of a crawl."""

from __future__ import annotations

import time

from websum.core.document import Document
from websum.store.database import Database, number, storable


def recall(database: Database, kind: str, key: str) -> str | None:
    with database.reading() as connection:
        row = connection.execute("SELECT value FROM memos WHERE kind = ? AND key = ?", (kind, storable(key))).fetchone()
    return row[0] if row else None


def entries(database: Database, kind: str) -> dict[str, str]:
    with database.reading() as connection:
        return dict(connection.execute("SELECT key, value FROM memos WHERE kind = ? ORDER BY saved", (kind,)))


def remember(database: Database, kind: str, key: str, value: str, document: Document | None) -> None:
    """Keep nothing for a document that has been deleted."""
    with database.writing() as connection:
        query = "SELECT id FROM versions WHERE document = ? AND number = ?"
        version = number(connection, query, document.id, document.version) if document and document.id else None
        if version != 0:
            connection.execute(
                "INSERT OR REPLACE INTO memos (kind, key, version, saved, value) VALUES (?, ?, ?, ?, ?)",
                (kind, storable(key), version, time.time(), storable(value)),
            )


def forget(database: Database, kind: str, key: str) -> None:
    if recall(database, kind, key) is not None:
        with database.writing() as connection:
            connection.execute("DELETE FROM memos WHERE kind = ? AND key = ?", (kind, storable(key)))
