"""The search index: cutting a version into chunks, finding their words in any script, adding and removing them.

FTS5 can delete a row only when given the words it was added with, so `indexed_words` is part of the on-disk format:
changing it takes a migration that rebuilds the index. For that reason it shares no code with `websum.text`, and it uses
the Unicode 3.2 tables, which are the same in every Python. FTS5 does the rest: splitting, case and English stems.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterable
from itertools import chain, repeat
from typing import NamedTuple
from unicodedata import ucd_3_2_0

from websum.core.document import Document
from websum.store.database import Database

_CHUNK_CHARACTERS = 1500  # A chunk ends with the block that brings it to this size.
_SECTION_CHARACTERS = 500  # From this size on, a heading starts a new chunk.
_MERGED_PAGES = 1000  # Pages of the index that one transaction merges.

HEADING_MARK = "\ue000"  # Makes a heading's word a word of its own, which is rare even where the plain one is common.

_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
# Accents, Hebrew and Arabic vowel points, the tatweel, soft hyphens and joiners: people leave them out when they type.
_OPTIONAL = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\u0670\u00ad\u200c\u200d\ue000]"
)
_PLAIN_LETTERS = str.maketrans(
    {"ß": "ss", "ẞ": "ss", "ı": "i", "ø": "o", "Ø": "o", "ł": "l", "Ł": "l", "đ": "d", "Đ": "d"}
)
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not mark the ends of words.
UNSPACED = re.compile(
    "[\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u3096\u30a1-\u30fa\u30fc"
    "\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U000323af]+"
)
_WORD = re.compile(r"[^\x00-/:-@\[-`{-\xbf\u060c\u061f\u0964\u0965\u2000-\u2bff\u3000-\u3004\u3008-\u303f\u30fb]+")
_SURROGATES = re.compile("[\ud800-\udfff]")


class Chunk(NamedTuple):
    """Blocks `first` to `last` of a version, and the words that the index holds for them."""

    first: int
    last: int
    words: str


def next_chunks(document: Document, done: int, most: int) -> list[Chunk]:
    """Return up to `most` chunks of the blocks after the first `done`."""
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


def add_chunks(database: Database, document: Document, chunks: list[Chunk]) -> None:
    """Add chunks to the index, unless another process has meanwhile added them or deleted the version."""
    query = "SELECT id FROM versions WHERE document = ? AND number = ? AND indexed_blocks = ?"
    if not (version := database.number(query, document.id, document.version, chunks[0].first - 1)):
        return
    # One statement for all rows: after each, this thread waits for the interpreter, and holds the store meanwhile.
    numbered = list(enumerate(chunks, database.number("SELECT seq FROM sqlite_sequence WHERE name = 'chunks'") + 1))
    database.run(
        f"INSERT INTO chunks (id, version, first, last) VALUES {', '.join(['(?, ?, ?, ?)'] * len(chunks))}",
        *(value for chunk_id, chunk in numbered for value in (chunk_id, version, chunk.first, chunk.last)),
    )
    database.run(
        f"INSERT INTO chunk_words (rowid, words) VALUES {', '.join(['(?, ?)'] * len(chunks))}",
        *(value for chunk_id, chunk in numbered for value in (chunk_id, chunk.words)),
    )
    database.run("UPDATE versions SET indexed_blocks = ? WHERE id = ?", chunks[-1].last, version)


def remove_chunks(database: Database, version: int, document: Document | None) -> None:
    """Remove a version's chunks. FTS5 needs their words for that, so without `document` the index is begun again."""
    rows = database.rows("SELECT id, first, last FROM chunks WHERE version = ? ORDER BY id", version)
    if document:
        for chunk, first, last in rows:
            words = _chunk(document, first, last).words
            database.run("INSERT INTO chunk_words (chunk_words, rowid, words) VALUES ('delete', ?, ?)", chunk, words)
    elif rows:
        database.run("INSERT INTO chunk_words (chunk_words) VALUES ('delete-all')")
        database.run("DELETE FROM chunks")
        database.run("UPDATE versions SET indexed_blocks = 0")


def merge(database: Database) -> None:
    """Merge the index step by step, which removes the words of deleted chunks from the file."""
    for pages in chain([-_MERGED_PAGES], repeat(_MERGED_PAGES)):  # A negative number starts a merge of everything.
        with database.writing() as connection:
            before = connection.total_changes
            database.run("INSERT INTO chunk_words (chunk_words, rank) VALUES ('merge', ?)", pages)
            if connection.total_changes - before < 2:  # FTS5 documents this as the sign that no work was left.
                return
        time.sleep(0.01)  # Other writers poll for the lock, and need a gap to find it free.


def _chunk(document: Document, first: int, last: int) -> Chunk:
    blocks, text = document.blocks[first - 1 : last], document.markdown
    headings = [text[block.start : block.end] for block in blocks if block.level]
    if first == 1:
        headings.append(document.metadata.title)
    return Chunk(first, last, indexed_words(text[blocks[0].start : blocks[-1].end], headings))


def indexed_words(text: str, headings: Iterable[str]) -> str:
    """Return the text that FTS5 is given for a chunk. The words of its headings stand in it once more, marked."""
    marked = (HEADING_MARK + word for heading in headings for word in split_words(_LINK_TARGET.sub(" ", heading)))
    return " ".join([_fold(_LINK_TARGET.sub(" ", text)), *marked])


def split_words(text: str) -> list[str]:
    return _WORD.findall(_fold(text))


def _fold(text: str) -> str:
    """Remove accents and other optional marks, and cut the scripts that have no spaces into pairs of characters."""
    return text if text.isascii() else UNSPACED.sub(_pairs, _NON_ASCII.sub(_plain, text))


def _plain(run: re.Match[str]) -> str:
    letters = _OPTIONAL.sub("", ucd_3_2_0.normalize("NFKD", _SURROGATES.sub(" ", run[0])))
    return ucd_3_2_0.normalize("NFC", letters).translate(_PLAIN_LETTERS)


def _pairs(run: re.Match[str]) -> str:
    """Return overlapping pairs and then the last character alone, so that every character starts a word."""
    return f" {' '.join(run[0][start : start + 2] for start in range(len(run[0])))} "
