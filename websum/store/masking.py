"""Keeping the secrets in URLs out of the store, and taking out those that an earlier websum did not recognise."""

from __future__ import annotations

import functools
import hashlib
import json
import re
import sqlite3
from dataclasses import replace

from websum.core.document import Document
from websum.net.secrets import without_credentials
from websum.store.encoding import compress, decompress, digest_of

OPERATOR = "0"  # The identity of the per-host headers, which are the same for every caller.
_URL = re.compile(r"""https?://[^\s"\\]+""")
_AFTER_URLS = b',"is_markdown":'  # In a layout of format 1. No JSON string holds a bare quotation mark.


def masked_document(document: Document) -> Document:
    return replace(
        document,
        url=without_credentials(document.url),
        metadata=replace(document.metadata, canonical_url=without_credentials(document.metadata.canonical_url)),
        leads=tuple(lead._replace(url=without_credentials(lead.url)) for lead in document.leads),
    )


def identity_of(url: str, known: str = "") -> str:
    """Tells apart the URLs that look the same once masked. `known` is what was told of it before.

    It is slow to compute and short, so that a store which holds it does not give the password away.
    """
    if (shown := without_credentials(url)) == url or known not in ("", OPERATOR):
        return known
    return hashlib.scrypt(url.encode(), salt=shown.encode(), n=2**13, r=8, p=1, dklen=8).hex()


def mask_saved_urls(connection: sqlite3.Connection) -> None:
    """A migration. Every ref keeps its text and blocks."""
    connection.create_function("masked", 1, functools.cache(without_credentials))
    connection.create_function("masked_text", 1, lambda text: _URL.sub(lambda url: without_credentials(url[0]), text))
    connection.create_function("identity_of", 2, functools.cache(identity_of))
    for table in ("documents", "sources"):
        connection.execute(
            f"""UPDATE OR REPLACE {table} SET url = masked(url), identity = identity_of(url, identity)
            WHERE url != masked(url)"""
        )
    for column in ("sources.page_url", "sources.served_from", "versions.url", "versions.served_from"):
        table, name = column.split(".")
        connection.execute(f"UPDATE {table} SET {name} = masked({name}) WHERE {name} != masked({name})")
    for name in ("key", "value"):
        connection.execute(
            f"UPDATE OR REPLACE memos SET {name} = masked_text({name}) WHERE {name} != masked_text({name})"
        )
    for version in connection.execute("SELECT id, document, number FROM versions").fetchall():
        _mask_layout(connection, *version)
    for name, arguments in (("masked", 1), ("identity_of", 2)):  # Their caches hold the secrets.
        connection.create_function(name, arguments, None)


def _mask_layout(connection: sqlite3.Connection, version: int, document_id: str, number: int) -> None:
    row = connection.execute("SELECT layout FROM contents WHERE version = ?", (version,)).fetchone()
    if not (layout := row and decompress(row[0])):
        return
    head, separator, rest = layout.partition(_AFTER_URLS)
    fields = json.loads(head + b"}")
    urls = fields["url"], fields["metadata"]["canonical_url"]
    if (shown := tuple(map(without_credentials, urls))) == urls:
        return
    fields["url"], fields["metadata"]["canonical_url"] = shown
    clean = json.dumps(fields, separators=(",", ":")).encode()[:-1] + separator + rest
    text = (
        decompress(connection.execute("SELECT text FROM contents WHERE version = ?", (version,)).fetchone()[0]) or b""
    )
    connection.execute("UPDATE contents SET layout = ? WHERE version = ?", (compress(clean), version))
    connection.execute(  # A version that was damaged does not match, and so stays damaged.
        "UPDATE issued SET digest = ? WHERE document = ? AND number = ? AND digest = ?",
        (digest_of(clean, text), document_id, number, digest_of(layout, text)),
    )
