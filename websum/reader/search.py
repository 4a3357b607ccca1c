"""Searching the saved pages: the store finds matching chunks, and the ranker the best passages within them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from websum.core.document import Document, Passage
from websum.excerpt.rank import rank
from websum.store import MatchingChunk, Store
from websum.store.records import Permits

_MIN_CHUNKS = 24  # The fewest chunks that the ranker gets to choose from.
_INDEX_WEIGHT = 0.5  # The store's share of a passage's score. The rest is the ranker's.
# The ranker's probabilities fall far more steeply than the index's scores. This power brings them to a like scale.
_FLATTENING = 0.25
_RUNNER_UP = 0.5  # The share of its chunk's best score that a further passage needs.
_JOINED_CHARACTERS = 1000  # Neighbouring passages are joined up to this size.


def search_store(store: Store, query: str, limit: int, permits: Permits) -> list[Passage]:
    """Return the best passages, best first. Text that several pages share comes once.

    Each passage is whole blocks, so that its ref returns just that passage.
    """
    hits = store.search(query, max(_MIN_CHUNKS, limit * 3 // 2), permits)
    chosen: list[Passage] = []
    seen: set[str] = set()
    for passage in sorted(_scored(hits, query), key=lambda passage: -(passage.score or 0)):
        text = passage.document.markdown[passage.start : passage.end]
        if text not in seen and not _join(chosen, passage) and len(chosen) < limit:
            chosen.append(passage)
        seen.add(text)
    return chosen


def _scored(hits: list[MatchingChunk], query: str) -> list[Passage]:
    """Score passages by both the index, which knows how rare a word is, and the ranker, which finds it in a chunk."""
    scopes = [hit.document.span(hit.first, hit.last) for hit in hits]
    ranked = [(unit, unit.score) for unit in rank(scopes, query).passages if unit.score] if hits else []
    by_document: defaultdict[Document, list[tuple[Passage, float]]] = defaultdict(list)
    for unit, score in ranked:
        by_document[unit.document].append((unit, (score / ranked[0][1]) ** _FLATTENING))

    passages = []
    for hit, scope in zip(hits, scopes, strict=True):
        units = [(unit, score) for unit, score in by_document[hit.document] if scope.start <= unit.start < scope.end]
        if not units and hit.score:  # The ranker skips words that the index matches, such as "the".
            units = [(scope, 0)]
        for unit, score in units:
            if score >= _RUNNER_UP * units[0][1]:
                blended = _INDEX_WEIGHT * hit.score + (1 - _INDEX_WEIGHT) * score
                passages.append(replace(hit.document.span(unit.first, unit.last), links="strip", score=blended))
    return passages


def _join(chosen: list[Passage], passage: Passage) -> bool:
    """Add `passage` to a better one beside it. Return whether that, or an overlap, spares it a place of its own."""
    near = [
        (place, other)
        for place, other in enumerate(chosen)
        if other.document is passage.document and other.first - 1 <= passage.last and passage.first <= other.last + 1
    ]
    if any(other.start < passage.end and passage.start < other.end for _, other in near):
        return True
    for place, other in near:
        start, end = min(other.start, passage.start), max(other.end, passage.end)
        if end - start <= _JOINED_CHARACTERS:
            chosen[place] = replace(other, start=start, end=end)
            return True
    return False
