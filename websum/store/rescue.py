"""Reading every version that is intact, whichever rows, tables or indexes of the file are not."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

from websum.core.document import Document
from websum.core.errors import StoreError
from websum.core.refs import Ref
from websum.store.database import Database
from websum.store.encoding import Packed, decompress, digest_of, unpack
from websum.store.masking import masked_document
from websum.store.upkeep import Version, version_of

_BY_REF = "versions INDEXED BY sqlite_autoindex_versions_1"


@dataclass
class Damage:
    lost: list[str] = field(default_factory=list)  # The refs of the versions that cannot be read.
    in_file: bool = False  # SQLite's own structure is broken, so versions may be missing without a trace.


def intact_versions(database: Database, damage: Damage) -> Iterator[tuple[Version, Document]]:
    """In the order of saving. `damage` is filled in on the way."""
    with ExitStack() as stack:
        try:
            database.check()
        except StoreError as error:
            damage.in_file = error.code == "store_damaged"
        try:
            connection = stack.enter_context(database.reading())
        except StoreError:
            if damage.in_file:
                return
            raise
        tables = _DamagedTables(connection, damage)
        refs = {row[0]: (row[1], row[2]) for row in tables.scan(f"id, document, number FROM {_BY_REF}", "document")}
        ids = {
            *refs,
            *(row[0] for name in ("versions", "contents") for row in tables.scan(f"rowid FROM {name}", "rowid")),
        }
        ids = {version_id for version_id in ids if isinstance(version_id, int)}
        digests = {(row[0], row[1]): row[2] for row in tables.scan("* FROM issued", "document")}
        refs_by_digest = {digest: ref for ref, digest in digests.items()}
        for version_id in sorted(ids):
            row = tables.row("versions WHERE id = ?", version_id)
            contents = tables.row("contents WHERE version = ?", version_id)
            layout, text = contents.get("layout", b""), contents.get("text", b"")
            ref = (row["document"], row["number"]) if row else refs.get(version_id)
            issued = ref and (
                digests.get(ref) or tables.row("issued WHERE document = ? AND number = ?", *ref).get("digest")
            )
            # Without the digest that was issued, zlib's own checksums vouch for the bytes.
            digest = issued or digest_of(decompress(layout) or b"", decompress(text) or b"")
            if not (ref := ref or refs_by_digest.get(digest)):
                damage.in_file = True
            elif document := unpack(Packed(digest, layout, text), *ref):
                document = masked_document(document)
                yield _described(document, row, tables.row("documents WHERE id = ?", ref[0])), document
            else:
                damage.lost.append(str(Ref(*ref)))


class _DamagedTables:
    def __init__(self, connection: sqlite3.Connection, damage: Damage) -> None:
        self._connection, self._damage = connection, damage

    def scan(self, what: str, order: str) -> list[sqlite3.Row]:
        """The rows on both sides of any damage."""
        found: list[sqlite3.Row] = []
        for direction in ("ASC", "DESC"):
            with suppress(sqlite3.Error):
                found.extend(self._connection.execute(f"SELECT {what} ORDER BY {order} {direction}"))
                break
            self._damage.in_file = True
        return found

    def row(self, where: str, *parameters: object) -> dict[str, Any]:
        try:
            return dict(self._connection.execute(f"SELECT * FROM {where}", parameters).fetchone() or {})
        except sqlite3.Error:
            self._damage.in_file = True
            return {}


def _described(document: Document, version: dict[str, Any], page: dict[str, Any]) -> Version:
    """What a lost row said is taken from the document. Who may see it is then unknown, so it counts as private."""
    url, now = document.url, time.time()
    columns = {"served_from": url, "address": "", "title": document.metadata.title, "saved": now, "seen": now}
    columns |= {"bytes": 0, "identity": "", "selector": "", "exclude": "", "format": "markdown"} | page | version
    columns |= {"document": document.id, "number": document.version, "blocks": len(document.blocks), "url": url}
    return version_of(columns | {"asked_url": page.get("url", url)} | ({} if page and version else {"private": True}))
