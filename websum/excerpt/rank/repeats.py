"""Telling that a text says what an earlier one said, as mirrors, quoted replies and twin API entries do."""

from __future__ import annotations

import re
from collections import deque
from itertools import pairwise

from websum.excerpt.rank.index import TO_SPACES

_SHORTEST = 60  # Bytes. A short text, such as "Returns: None", means something else under each heading.
_SAME = 0.85
_COMPARED = 50
_DENIALS = frozenset((b"no", b"not", b"never", b"t", b"cannot", b"true", b"false"))
_CLAUSE_END = re.compile("，|。|、|；".encode())


class Fingerprint:
    def __init__(self, lowered: bytes) -> None:
        spaced = lowered if lowered.isascii() else _CLAUSE_END.sub(b" ", lowered)
        tokens = spaced.translate(TO_SPACES).split() if len(spaced) >= _SHORTEST else []
        self.pairs = set(pairwise([b"", *tokens]))
        # Texts that differ in a number or a denial differ in what matters, however alike the rest is.
        self.facts = tuple(token for token in tokens if token < b":" or token in _DENIALS)


class Repeats:
    def __init__(self) -> None:
        self._seen: dict[tuple[bytes, ...], deque[Fingerprint]] = {}

    def has(self, new: Fingerprint) -> bool:
        for old in self._seen.get(new.facts, ()) if new.pairs else ():
            shared = len(new.pairs & old.pairs)
            if shared >= _SAME * (len(new.pairs) + len(old.pairs) - shared):
                return True
        return False

    def add(self, new: Fingerprint) -> None:
        self._seen.setdefault(new.facts, deque(maxlen=_COMPARED)).append(new)
