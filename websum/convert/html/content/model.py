"""The classifier: a first guess at each unit from its own features, then a correction by the guesses around it."""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Iterable
from operator import add
from pathlib import Path
from typing import Any

from websum.convert.html.content.cues import cue_features, read_cues
from websum.convert.html.content.features import Features, context_features, page_features
from websum.convert.html.content.forest import Forest
from websum.convert.html.content.layout import Layout

WEIGHTS_FILE = Path(__file__).with_name("weights.json")


class Classifier:
    def __init__(self, weights: dict[str, Any]) -> None:
        self._cues = weights["cues"]
        self._known = frozenset(self._cues["around"])
        self._forest = Forest(weights["first"], weights["second"])

    def chances(self, page: Layout) -> list[float]:
        """For each unit, the chance that it is main content."""
        features = page_features(page)
        for table, more in zip(features, cue_features(page, read_cues(page, self._known), self._cues), strict=True):
            table.update(more)
        possible = self._narrow(self._forest.start(len(page.units)), page, features)
        guesses = self._forest.scores(possible, 0)
        possible = self._narrow(possible, page, context_features(page, as_chances(guesses)))
        return as_chances(map(add, guesses, self._forest.scores(possible, 1)))

    def _narrow(self, possible: list[int], page: Layout, features: Features) -> list[int]:
        for columns, rows in features.with_rows(page):
            possible = self._forest.narrow(possible, columns, rows)
        return possible


def as_chances(scores: Iterable[float]) -> list[float]:
    return [1 / (1 + math.exp(-score)) for score in scores]


@functools.cache
def shipped_model() -> Classifier:
    return Classifier(json.loads(WEIGHTS_FILE.read_bytes()))
