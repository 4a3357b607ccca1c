"""Saved pages in SQLite: versions that never change, the downloads behind them, and a search index.

Start with `store.py`. Beneath it, `pages.py` keeps the versions of one database, and `sources.py` its downloads.
"""

from websum.store.records import OPERATOR, Copy, MatchingChunk, Origin, PageKey, SavedPage, SavedSource, identity_of
from websum.store.store import Store

__all__ = ["OPERATOR", "Copy", "MatchingChunk", "Origin", "PageKey", "SavedPage", "SavedSource", "Store", "identity_of"]
