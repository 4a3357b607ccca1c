"""The documents used last, so that a second question gets the same object and all that is cached on it."""

from __future__ import annotations

import threading
from collections import OrderedDict

from websum.core.document import Document

_BLOCK_BYTES = 200
_DOCUMENT_BYTES = 100_000  # A flat charge, which bounds the count too.


class RecentDocuments:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._bytes = 0
        self._documents: OrderedDict[tuple[str, int], Document] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, document_id: str, version: int) -> Document | None:
        with self._lock:
            if document := self._documents.get((document_id, version)):
                self._documents.move_to_end((document_id, version))
            return document

    def keep(self, document: Document) -> Document:
        """Return the one object for this ref. The newest always stays, however large."""
        key = document.id, document.version
        with self._lock:
            if key not in self._documents:
                self._documents[key] = document
                self._bytes += _weight(document)
            self._documents.move_to_end(key)
            while self._bytes > self._max_bytes and len(self._documents) > 1:
                self._bytes -= _weight(self._documents.popitem(last=False)[1])
            return self._documents[key]


def _weight(document: Document) -> int:
    return _DOCUMENT_BYTES + len(document.markdown) + _BLOCK_BYTES * len(document.blocks)
