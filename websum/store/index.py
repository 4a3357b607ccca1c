"""Keeping the search index: cutting a version into chunks, adding them and taking them out."""

from __future__ import annotations

import sqlite3
from typing import NamedTuple

from websum.core.document import Document
from websum.store.database import number
from websum.store.words import indexed_words

_CHUNK_CHARACTERS = 1500
_SECTION_CHARACTERS = 500  # From here on, a heading starts a new chunk.


class Chunk(NamedTuple):
    first: int
    last: int
    words: str


def next_chunks(document: Document, done: int, most: int) -> list[Chunk]:
    """Up to `most` chunks of the blocks after the first `done`."""
    blocks = document.blocks
    chunks: list[Chunk] = []
    while done < len(blocks) and len(chunks) < most:
        start, last = blocks[done].start, done + 1
        while last < len(blocks):
            limit = _SECTION_CHARACTERS if blocks[last].level else _CHUNK_CHARACTERS
            if blocks[last - 1].end - start >= limit:
                break
            last += 1
        chunks.append(_chunk(document, done + 1, last))
        done = last
    return chunks


def add_chunks(connection: sqlite3.Connection, document: Document, chunks: list[Chunk]) -> None:
    """Do nothing if another process has meanwhile added them, or deleted the version."""
    version = number(
        connection,
        "SELECT id FROM versions WHERE document = ? AND number = ? AND indexed_blocks = ?",
        document.id,
        document.version,
        chunks[0].first - 1,
    )
    if not version:
        return
    # One statement for all rows: after each, this thread waits for the interpreter, and holds the store meanwhile.
    newest = number(connection, "SELECT seq FROM sqlite_sequence WHERE name = 'chunks'")
    numbered = list(enumerate(chunks, newest + 1))
    connection.execute(
        f"INSERT INTO chunks (id, version, first, last) VALUES {', '.join(['(?, ?, ?, ?)'] * len(chunks))}",
        [value for chunk_id, chunk in numbered for value in (chunk_id, version, chunk.first, chunk.last)],
    )
    connection.execute(
        f"INSERT INTO chunk_words (rowid, words) VALUES {', '.join(['(?, ?)'] * len(chunks))}",
        [value for chunk_id, chunk in numbered for value in (chunk_id, chunk.words)],
    )
    connection.execute("UPDATE versions SET indexed_blocks = ? WHERE id = ?", (chunks[-1].last, version))


def pass_over(connection: sqlite3.Connection, versions: list[tuple[str, int]]) -> None:
    """Keep damaged versions from holding up the rest."""
    connection.executemany("UPDATE versions SET indexed_blocks = blocks WHERE document = ? AND number = ?", versions)


def remove_chunks(connection: sqlite3.Connection, version: int, document: Document | None) -> None:
    """FTS5 needs the words in order to delete them. Without the `document`, the whole index is begun again."""
    rows = connection.execute("SELECT id, first, last FROM chunks WHERE version = ? ORDER BY id", (version,)).fetchall()
    if document is None:
        if rows:
            connection.execute("INSERT INTO chunk_words (chunk_words) VALUES ('delete-all')")
            connection.execute("DELETE FROM chunks")
            connection.execute("UPDATE versions SET indexed_blocks = 0")
        return
    connection.executemany(
        "INSERT INTO chunk_words (chunk_words, rowid, words) VALUES ('delete', ?, ?)",
        ((chunk, _chunk(document, first, last).words) for chunk, first, last in rows),
    )


def merge_some(connection: sqlite3.Connection, *, start: bool) -> bool:
    """One step of merging the index, which is what drops the words of deleted chunks. Return whether any was left."""
    before = connection.total_changes
    connection.execute("INSERT INTO chunk_words (chunk_words, rank) VALUES ('merge', ?)", (-1000 if start else 1000,))
    return connection.total_changes - before >= 2  # The test that FTS5 documents.


def _chunk(document: Document, first: int, last: int) -> Chunk:
    blocks, text = document.blocks[first - 1 : last], document.markdown
    headings = [text[block.start : block.end] for block in blocks if block.level]
    if first == 1:
        headings.append(document.metadata.title)
    return Chunk(first, last, indexed_words(text[blocks[0].start : blocks[-1].end], headings))
