"""The documents used last, so that a second question gets the same object and all that is cached on it."""

from __future__ import annotations

import sys
import threading

from websum.core.document import Document
from websum.runtime.cache import BoundedCache

# What a document holds once it has been ranked, since the ranker's index lives as long as it does. From tracemalloc.
_DOCUMENT_BYTES, _BYTES_PER_TEXT_BYTE, _BLOCK_BYTES = 20_000, 9, 350


class RecentDocuments:
    """A document that would take over half of `max_bytes` is kept apart, and only while it is in use."""

    def __init__(self, max_bytes: int, idle_seconds: float = 30) -> None:
        self._max_bytes, self._idle_seconds = max_bytes, idle_seconds
        self._small: BoundedCache[str, Document] = BoundedCache(max_bytes, held_bytes)
        self._large: BoundedCache[str, Document] = BoundedCache(2 * max_bytes, held_bytes)
        self._idle: threading.Timer | None = None
        self._lock = threading.Lock()

    def get(self, ref: str) -> Document | None:
        if document := self._large.get(ref):
            self._drop_large_when_idle()
        return document or self._small.get(ref)

    def keep(self, document: Document) -> Document:
        """Return the one object for this ref."""
        if held_bytes(document) <= self._max_bytes // 2:
            return self._small.setdefault(document.ref, document)
        self._drop_large_when_idle()
        return self._large.setdefault(document.ref, document)

    def close(self) -> None:
        if self._idle:
            self._idle.cancel()

    def _drop_large_when_idle(self) -> None:
        with self._lock:
            self.close()
            self._idle = threading.Timer(self._idle_seconds, self._drop_large)
            self._idle.daemon = True
            self._idle.start()

    def _drop_large(self) -> None:
        self._large = BoundedCache(2 * self._max_bytes, held_bytes)


def held_bytes(document: Document) -> int:
    pieces = len(document.blocks) + len(document.parts)
    return _DOCUMENT_BYTES + _BYTES_PER_TEXT_BYTE * sys.getsizeof(document.markdown) + _BLOCK_BYTES * pieces
