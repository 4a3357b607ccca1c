"""The on-disk format. A released migration is never edited: a change is a new one at the end of the list."""

import functools
import json
import re
import sqlite3
from collections.abc import Callable

from websum.net.secrets import without_credentials
from websum.store.encoding import compress, decompress, digest_of, encode_layout
from websum.store.records import identity_of

APPLICATION_ID = 0x5753554D  # "WSUM", which tells a store from another program's database.
_URL = re.compile(r"""https?://[^\s"\\]+""")  # As it stands in JSON.

_FORMAT_1 = (
    # Every ref that this store ever gave out. Rows outlive deletion, so that a ref cannot come to mean other text.
    """CREATE TABLE issued (
        document TEXT NOT NULL,
        number INTEGER NOT NULL,
        digest BLOB NOT NULL,
        PRIMARY KEY (document, number)
    ) WITHOUT ROWID""",
    # One view of one URL. Only the store that made a document numbers its versions, so an imported one gets no more.
    """CREATE TABLE documents (
        id TEXT PRIMARY KEY,
        url TEXT NOT NULL,
        identity TEXT NOT NULL,
        selector TEXT NOT NULL,
        exclude TEXT NOT NULL,
        format TEXT NOT NULL,
        imported INTEGER NOT NULL,
        current INTEGER NOT NULL,
        source_digest BLOB
    ) WITHOUT ROWID""",
    "CREATE INDEX documents_by_url ON documents (url)",
    """CREATE TABLE versions (
        id INTEGER PRIMARY KEY,
        document TEXT NOT NULL REFERENCES documents (id),
        number INTEGER NOT NULL,
        url TEXT NOT NULL,
        served_from TEXT NOT NULL,
        address TEXT NOT NULL,
        title TEXT NOT NULL,
        saved REAL NOT NULL,
        seen REAL NOT NULL,
        bytes INTEGER NOT NULL,
        blocks INTEGER NOT NULL,
        indexed_blocks INTEGER NOT NULL DEFAULT 0,
        UNIQUE (document, number)
    )""",
    "CREATE INDEX versions_to_index ON versions (id) WHERE indexed_blocks < blocks",
    # Large values have tables of their own, since SQLite rewrites a whole row to change one column.
    """CREATE TABLE contents (
        version INTEGER PRIMARY KEY REFERENCES versions (id) ON DELETE CASCADE,
        layout BLOB NOT NULL,
        text BLOB NOT NULL
    )""",
    """CREATE TABLE sources (
        id INTEGER PRIMARY KEY,
        url TEXT NOT NULL,
        identity TEXT NOT NULL,
        variant TEXT NOT NULL,
        digest BLOB NOT NULL,
        page_url TEXT NOT NULL,
        served_from TEXT NOT NULL,
        address TEXT NOT NULL,
        content_type TEXT NOT NULL,
        etag TEXT NOT NULL,
        last_modified TEXT NOT NULL,
        rendered INTEGER NOT NULL,
        seen REAL NOT NULL,
        UNIQUE (url, identity, variant)
    )""",
    """CREATE TABLE bodies (
        source INTEGER PRIMARY KEY REFERENCES sources (id) ON DELETE CASCADE,
        body BLOB NOT NULL
    )""",
    """CREATE TABLE memos (
        kind TEXT NOT NULL,
        key TEXT NOT NULL,
        version INTEGER REFERENCES versions (id) ON DELETE CASCADE,
        saved REAL NOT NULL,
        value TEXT NOT NULL,
        UNIQUE (kind, key)
    )""",
    "CREATE INDEX memos_by_version ON memos (version)",
    # A run of blocks, and under the same id its words. What index.py makes of a text is part of the format.
    """CREATE TABLE chunks (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        version INTEGER NOT NULL REFERENCES versions (id) ON DELETE CASCADE,
        first INTEGER NOT NULL,
        last INTEGER NOT NULL
    )""",
    "CREATE INDEX chunks_by_version ON chunks (version)",
    """CREATE VIRTUAL TABLE chunk_words USING fts5 (
        words, content = '', tokenize = "porter unicode61 remove_diacritics 0 categories 'L* N* M* Co'"
    )""",
)


def _mask_saved_urls(connection: sqlite3.Connection) -> None:
    """Take out of the saved URLs the secrets that an earlier websum did not recognise. Every ref keeps its text."""
    connection.create_function("masked", 1, functools.cache(without_credentials))
    connection.create_function("masked_text", 1, _mask_urls_in)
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
    """Mask the URLs that describe one version, and bring the digest that vouches for it up to date."""
    row = connection.execute("SELECT layout FROM contents WHERE version = ?", (version,)).fetchone()
    if not (layout := row and decompress(row[0])) or _mask_urls_in(layout.decode()) == layout.decode():
        return
    fields = json.loads(layout)
    fields["url"] = without_credentials(fields["url"])
    fields["metadata"]["canonical_url"] = without_credentials(fields["metadata"]["canonical_url"])
    for lead in fields.get("leads", ()):
        lead[1] = without_credentials(lead[1])
    masked = encode_layout(fields)
    row = connection.execute("SELECT text FROM contents WHERE version = ?", (version,)).fetchone()
    text = decompress(row[0]) or b""
    connection.execute("UPDATE contents SET layout = ? WHERE version = ?", (compress(masked), version))
    connection.execute(  # A version that was damaged does not match, and so stays damaged.
        "UPDATE issued SET digest = ? WHERE document = ? AND number = ? AND digest = ?",
        (digest_of(masked, text), document_id, number, digest_of(layout, text)),
    )


def _mask_urls_in(text: str) -> str:
    return _URL.sub(lambda url: without_credentials(url[0]), text)


# A store that cannot be written to is read as it is, so what reads these columns must do without them too.
_FORMAT_2 = (
    "ALTER TABLE versions ADD COLUMN private INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE versions ADD COLUMN converter TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE sources ADD COLUMN private INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE sources ADD COLUMN lifetime REAL",
    "ALTER TABLE sources ADD COLUMN must_revalidate INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE sources ADD COLUMN fragment TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE sources ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0",  # Of its body, and 0 once that is dropped.
    "UPDATE sources SET bytes = coalesce((SELECT length(body) FROM bodies WHERE source = id), 0)",
    "CREATE INDEX sources_by_age ON sources (seen, bytes) WHERE bytes > 0",
    _mask_saved_urls,
)

_FORMAT_3 = (
    "ALTER TABLE sources ADD COLUMN shortfall TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE sources ADD COLUMN withheld TEXT NOT NULL DEFAULT ''",
    _mask_saved_urls,  # More kinds of secret are known than in format 2.
)

# A store's `user_version` counts the migrations that it has had. With each new one, run
# `python -m tests.store.test_formats`, which adds a small store and its export to those that the tests read.
MIGRATIONS: tuple[tuple[str | Callable[[sqlite3.Connection], None], ...], ...] = (_FORMAT_1, _FORMAT_2, _FORMAT_3)
