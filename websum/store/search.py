"""Finding the chunks that match a query, with work that hardly grows with the store.

Scoring every chunk that holds a common word would take time in proportion to the store. So the rare words of a query
choose the chunks, and its common words add to their scores. Of the chunks that hold common words only, the most
recently saved are scored: so a word in more than `_RARE_CHUNKS` chunks finds, on its own, only that many.
"""

from __future__ import annotations

import functools
import json
import sqlite3
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from websum.store.database import Database
from websum.store.index import HEADING_MARK, UNSPACED, split_words
from websum.store.records import Permits, origin_of

_MAX_QUERY_WORDS = 64
_RARE_CHUNKS = 2000  # A term that stands in no more chunks than this has all of them scored.
_SCORED_CHUNKS = 3500  # The most chunks that are scored for all the rare words of a query together.
_HINTED_CHUNKS = 1200  # The most that are scored for its hints: its words in a heading, or with another ending.
_HINT_WEIGHT = 0.25  # A hint counts this much on top of the word itself.
_COMMON_TERMS = 6  # The most common words of a query that add to the scores.
_EVERYWHERE = 0.3  # A term in this share of the chunks says too little to be worth reading its list.
_OLDER_MARGIN = 1.5  # How much better another version or view must match to stand in for a page's current one.
_BATCH = 200  # Chunks whose pages are looked up in one statement.
_SCORE = "SELECT rowid, -bm25(chunk_words) FROM chunk_words(?) ORDER BY rowid DESC LIMIT ?"


class Match(NamedTuple):
    """Blocks `first` to `last` of version `number` of a document match a query."""

    document: str
    number: int
    first: int
    last: int
    score: float


def query_words(query: str) -> list[str]:
    """Return a query's distinct words. Punctuation and FTS5's operators mean nothing here."""
    words: list[str] = []
    for word in split_words(query[: _MAX_QUERY_WORDS * 64]):
        ends_a_run = len(word) == 1 and UNSPACED.match(word) and words and len(words[-1]) == 2 and words[-1][1] == word
        if not ends_a_run:
            words.append(word)
    return list({word.lower(): word for word in words}.values())[:_MAX_QUERY_WORDS]


def find_matches(database: Database, query: str, limit: int, permits: Permits) -> list[Match]:
    """Return the best chunks, best first. Each page is represented by one of its versions."""
    pages: dict[tuple[str, str], dict[tuple[str, int], list[Match]]] = {}
    best: dict[tuple[str, int], float] = {}
    fullest: dict[tuple[str, str], int] = {}
    is_permitted = functools.cache(permits)
    for row, score in _with_pages(database, _scores(database, query_words(query), limit)):
        if not is_permitted(origin_of(row), row["identity"]):
            continue
        page, version = (row["asked_url"], row["identity"]), (row["document"], row["number"])
        matches = pages.setdefault(page, {}).setdefault(version, [])
        matches.append(Match(*version, row["first"], row["last"], score))
        best.setdefault(version, score * _OLDER_MARGIN ** (row["is_current"] + row["is_plain"]))
        fullest[page] = max(fullest.get(page, 0), len(matches))
        if sum(fullest.values()) >= 2 * limit:
            break
    chosen = (match for versions in pages.values() for match in versions[max(versions, key=best.__getitem__)])
    return sorted(chosen, key=lambda match: -match.score)[:limit]


def _scores(database: Database, words: list[str], limit: int) -> dict[int, float]:
    """Return the BM25 score of each chunk that is worth scoring, by its id."""
    plain = [_term(word) for word in words]
    extra = [_term(word, HEADING_MARK) for word in words] + [stem for word in words if (stem := _stem_term(word))]
    newest = database.number("SELECT max(id) FROM chunks")
    counts = {term: count for term in plain + extra if (count := _count(database, term, newest))}
    rarest_first = sorted(counts, key=counts.__getitem__)
    rare = _affordable([term for term in rarest_first if term in plain], counts, _SCORED_CHUNKS)
    hints = _affordable([term for term in rarest_first if term not in plain], counts, _HINTED_CHUNKS)
    common = [term for term in rarest_first if term in plain and term not in rare]
    telling = [term for term in common if counts[term] <= max(newest * _EVERYWHERE, _RARE_CHUNKS)][:_COMMON_TERMS]

    def score(*groups: list[str], most: int = _SCORED_CHUNKS + _HINTED_CHUNKS) -> dict[int, float]:
        """Return the BM25 scores of the chunks that hold a term of every group."""
        expression = " AND ".join(f"({' OR '.join(group)})" for group in groups)
        return dict(map(tuple, database.rows(_SCORE, expression, most))) if all(groups) else {}

    # BM25 is a sum over terms, so the hints' part of a score can be added or taken out.
    scores, hinted = score(rare), score(hints)
    for chunk, value in hinted.items():
        scores[chunk] = scores.get(chunk, 0) + value
    scores |= score(rare + hints, telling)
    for chunk, value in hinted.items():
        scores[chunk] -= (1 - _HINT_WEIGHT) * value
    if len(telling) > 1:
        scores = score(*([term] for term in telling), most=_RARE_CHUNKS) | scores
    if len(scores) < limit:
        stand_ins = telling or common[:2] or [term for term in rarest_first if term not in rare + hints][:2]
        scores = score(stand_ins, most=_RARE_CHUNKS) | scores
    return scores


def _affordable(rarest_first: list[str], counts: dict[str, int], room: int) -> list[str]:
    """Return the rarest terms that together stand in at most `room` chunks."""
    totals = accumulate(counts[term] for term in rarest_first)
    return [t for t, total in zip(rarest_first, totals, strict=True) if total <= room and counts[t] <= _RARE_CHUNKS]


def _term(word: str, mark: str = "") -> str:
    """Return a word as an FTS5 term."""
    is_one_of_a_pair = len(word) == 1 and UNSPACED.match(word)
    return f'"{mark}{word}"' + ("*" if is_one_of_a_pair else "")  # A word holds no quotation mark.


def _stem_term(word: str) -> str:
    """Return a term for a word's other endings, in the alphabets that FTS5 does not stem, or else nothing."""
    return "" if word.isascii() or len(word) < 5 else f'"{word[: max(len(word) - 2, 4)]}"*'


def _count(database: Database, term: str, newest: int) -> int:
    """Count the chunks that hold `term`: exactly if it is rare, or else from how many of the newest hold it."""
    query = "SELECT count(*), min(rowid) FROM (SELECT rowid FROM chunk_words(?) ORDER BY rowid DESC LIMIT ?)"
    count, oldest = database.rows(query, term, _RARE_CHUNKS + 1)[0]
    return int(count if count <= _RARE_CHUNKS else count * newest / (newest - oldest + 1))


def _with_pages(database: Database, scores: dict[int, float]) -> Iterator[tuple[sqlite3.Row, float]]:
    """Yield each chunk with the columns of its version and page, and its score, best first."""
    ranked = sorted(scores, key=lambda chunk: (-scores[chunk], -chunk))
    for start in range(0, len(ranked), _BATCH):
        batch = ranked[start : start + _BATCH]
        rows = database.rows(
            f"""SELECT c.id AS chunk, c.first, c.last, v.*,
                d.url AS asked_url, d.identity, d.current = v.number AS is_current,
                d.selector = '' AND d.exclude = '' AND d.format = 'markdown' AS is_plain
            FROM chunks c JOIN versions v ON v.id = c.version JOIN documents d ON d.id = v.document
            WHERE c.id IN ({json.dumps(batch)[1:-1]})"""
        )
        by_chunk = {row["chunk"]: row for row in rows}
        yield from ((by_chunk[chunk], scores[chunk]) for chunk in batch if chunk in by_chunk)
