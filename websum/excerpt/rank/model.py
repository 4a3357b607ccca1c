"""The learned part of the ranker: four small models over named features, whose weights `training/ranker.py` writes.

`unit` tells which unit of a page answers, `page` whether the page answers at all, `pages` which of several pages does,
and `whole` which list or section is wanted whole. The first has one hidden layer, and the others are linear.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from operator import mul
from typing import Any, NamedTuple

WEIGHTS_FILE = "weights.json"


class Network:
    """A weighted sum of the features, plus that of the rectified hidden units, if there are any.

    Each feature, and "bias", has a row of weights: its own, and then one for each hidden unit. "out" has those of
    the hidden units.
    """

    def __init__(self, weights: Mapping[str, Sequence[float]]) -> None:
        self._features = [name for name in weights if name not in ("bias", "out")]
        self._direct, *self._hidden = zip(*(weights[name] for name in (*self._features, "bias")), strict=True)
        self._out = weights["out"]

    def logits(self, columns: Mapping[str, Sequence[float]]) -> list[float]:
        logits = []
        for features in zip(*(columns[name] for name in self._features), strict=True):
            row = (*features, 1)
            hidden = [max(sum(map(mul, row, weights)), 0) for weights in self._hidden]
            logits.append(sum(map(mul, row, self._direct)) + sum(map(mul, hidden, self._out)))
        return logits

    def shares(self, columns: Mapping[str, Sequence[float]]) -> list[float]:
        """For each row, the probability that it is the right one, given that one is."""
        logits = self.logits(columns)
        best = max(logits, default=0)
        odds = [math.exp(logit - best) for logit in logits]
        total = sum(odds)
        return [value / total for value in odds]


class RankerModel(NamedTuple):
    unit: Network
    page: Network
    pages: Network
    whole: Network

    @classmethod
    def of(cls, weights: Mapping[str, Any]) -> RankerModel:
        return cls(*(Network(weights[name]) for name in cls._fields))


@cache
def trained_model() -> RankerModel:
    return RankerModel.of(json.loads(files("websum.excerpt.rank").joinpath(WEIGHTS_FILE).read_text(encoding="utf-8")))


def probability(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2
