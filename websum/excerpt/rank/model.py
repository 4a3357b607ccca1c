"""The learned part of ranking: small linear models over named features, whose weights `training/ranker.py` writes."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from operator import mul
from typing import NamedTuple

WEIGHTS_FILE = "weights.json"

Columns = dict[str, list[float]]  # Each feature has a column, with a value for each row.


class LinearModel(NamedTuple):
    """A row's logit is the weighted sum of its features, plus the weight named "bias" if there is one."""

    weights: Mapping[str, float]

    def logits(self, columns: Mapping[str, Sequence[float]]) -> list[float]:
        weights, bias = [self.weights[name] for name in columns], self.weights.get("bias", 0)
        return [bias + sum(map(mul, row, weights)) for row in zip(*columns.values(), strict=True)]

    def shares(self, columns: Mapping[str, Sequence[float]]) -> list[float]:
        """Return the probability that each row is the right one, given that one is."""
        return softmax(self.logits(columns))


class RankerModel(NamedTuple):
    """The ranker's four models, whose weights `training/ranker.py` writes."""

    unit: LinearModel  # This model tells which unit of a page answers.
    page: LinearModel  # This one tells whether the page answers at all.
    pages: LinearModel  # This one tells which of several pages answers.
    whole: LinearModel  # This one tells which list or section is wanted whole.

    @classmethod
    def of(cls, weights: Mapping[str, Mapping[str, float]]) -> RankerModel:
        return cls(*(LinearModel(weights[name]) for name in cls._fields))


@cache
def trained_model() -> RankerModel:
    return RankerModel.of(read_weights("websum.excerpt.rank"))


def read_weights(package: str) -> dict[str, dict[str, float]]:
    """The weights that training wrote into a package, by model and feature."""
    return dict(json.loads(files(package).joinpath(WEIGHTS_FILE).read_text(encoding="utf-8")))


def softmax(logits: Sequence[float]) -> list[float]:
    total = log_of_sum(logits)
    return [math.exp(logit - total) for logit in logits]


def log_of_sum(logits: Sequence[float]) -> float:
    """The logit of several alternatives together."""
    best = max(logits, default=0)
    return best + math.log(sum([math.exp(logit - best) for logit in logits]) or 1)


def probability(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2
