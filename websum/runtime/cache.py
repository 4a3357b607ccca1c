"""A least-recently-used cache whose entries have weights. Every in-memory cache in websum is one."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class BoundedCache(Generic[Key, Value]):
    """A cache that drops what was used longest ago once the weights pass `capacity`. Threads may share it.

    The newest entry always stays, however heavy, since its caller is about to use it again.
    """

    def __init__(self, capacity: int, weigh: Callable[[Value], int] = lambda _: 1) -> None:
        self._capacity, self._weigh = capacity, weigh
        self._entries: OrderedDict[Key, tuple[Value, int]] = OrderedDict()
        self._weight = 0
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, key: Key) -> Value | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: Key, value: Value) -> Value:
        weight = self._weigh(value)
        with self._lock:
            self.discard(key)
            self._entries[key] = value, weight
            self._weight += weight
            while self._weight > self._capacity and len(self._entries) > 1:
                self.discard(next(iter(self._entries)))
        return value

    def setdefault(self, key: Key, value: Value) -> Value:
        """Return the value already kept for `key`, or else `value`, which is kept from now on."""
        with self._lock:
            kept = self.get(key)
            return self.put(key, value) if kept is None else kept

    def discard(self, key: Key) -> None:
        with self._lock:
            if entry := self._entries.pop(key, None):
                self._weight -= entry[1]
