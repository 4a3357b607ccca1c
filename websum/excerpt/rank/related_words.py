"""English words of like meaning, and how common each is, so that "folder" finds "directory" with no model.

`training/related_words.py` writes the table. It has a line for each stem, commonest first: the stem, and then its
relatives, each followed by the first decimal of their likeness, as in `folder directori8 file5`.
"""

from __future__ import annotations

import gzip
import math
from functools import cache
from importlib.resources import files

_ORDINARY = 5000  # Words past this place in the table are all rare enough to be a subject.
_COMMONEST_WEIGHT = 0.4


@cache
def _table() -> dict[str, tuple[int, str]]:
    text = gzip.decompress(files("websum.excerpt.rank").joinpath("related_words.txt.gz").read_bytes()).decode()
    rows = (line.partition(" ") for line in text.split("\n"))
    return {stem: (place, relatives) for place, (stem, _, relatives) in enumerate(rows)}


def relatives(stem: str) -> dict[str, float]:
    """Stems of like meaning, each with its likeness, from 0.5 to 1."""
    return {entry[:-1]: int(entry[-1]) / 10 + 0.05 for entry in _table().get(stem, (0, ""))[1].split()}


def commonness(stem: str) -> int:
    """The place of a stem among English ones, commonest first."""
    return _table().get(stem, (len(_table()), ""))[0]


def specificity(stem: str) -> float:
    """1 for most words, and less for an everyday one such as "get", which a formal page may happen to use only once."""
    place = min(commonness(stem), _ORDINARY)
    return _COMMONEST_WEIGHT + (1 - _COMMONEST_WEIGHT) * math.log1p(place / 20) / math.log1p(_ORDINARY / 20)
