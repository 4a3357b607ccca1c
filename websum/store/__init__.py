"""Saved pages: versions that never change, their sources, and a search index, in SQLite."""

from websum.store.records import Copy, MatchingChunk, Origin, PageKey, SavedPage, SavedSource
from websum.store.store import Store

__all__ = ["Copy", "MatchingChunk", "Origin", "PageKey", "SavedPage", "SavedSource", "Store"]
