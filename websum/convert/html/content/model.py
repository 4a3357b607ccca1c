"""Runs the classifier: a first guess at each unit from its own features, then a correction by the guesses around it.

Both stages are gradient-boosted trees, which `training/main_content.py` writes to `weights.json`.
"""

from __future__ import annotations

import functools
import json
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, repeat
from operator import add, and_
from pathlib import Path
from typing import Any

from websum.convert.html.content.features import (
    Columns,
    Features,
    context_features,
    cue_features,
    page_features,
    read_cues,
)
from websum.convert.html.content.units import Groupings

WEIGHTS_FILE = Path(__file__).with_name("weights.json")

LEAF_DIGITS = 2  # A leaf's value has this many digits after the decimal point.

Tree = Any  # A leaf's value, or [feature, threshold, the tree for values up to it, the tree for greater ones].


class Classifier:
    """A Classifier is one set of trained weights, ready to use."""

    def __init__(self, weights: dict[str, Any]) -> None:
        self._cues = weights["cues"]
        self._known = frozenset(self._cues["around"])
        self._forest = Forest(weights["first"], weights["second"])

    def chances(self, page: Groupings) -> list[float]:
        """Return for each unit the chance that it is main content."""
        features = page_features(page)
        for table, more in zip(features, cue_features(page, read_cues(page, self._known), self._cues), strict=True):
            table.update(more)
        possible = self._narrow(self._forest.start(len(page.units)), page, features)
        guesses = self._forest.scores(possible, 0)
        possible = self._narrow(possible, page, context_features(page, as_chances(guesses)))
        return as_chances(map(add, guesses, self._forest.scores(possible, 1)))

    def _narrow(self, possible: list[int], page: Groupings, features: Features) -> list[int]:
        for columns, rows in features.with_rows(page):
            possible = self._forest.narrow(possible, columns, rows)
        return possible


def as_chances(scores: Iterable[float]) -> list[float]:
    return [1 / (1 + math.exp(-score)) for score in scores]


@functools.cache
def shipped_model() -> Classifier:
    return Classifier(json.loads(WEIGHTS_FILE.read_bytes()))


class Forest:
    """A Forest evaluates several stages of trees in pure Python, and tests each feature once for all of them.

    Walking 260 trees for each unit would take longer than the rest of a conversion. So, as in QuickScorer (Lucchese and
    others, 2015), every leaf is one bit of a large integer. A feature's value clears the leaves that it rules out in
    all trees at once, and the first bit left in each tree is the leaf that a walk would have reached.
    """

    def __init__(self, *stages: Sequence[Tree]) -> None:
        ruled_out: dict[str, dict[float, int]] = defaultdict(lambda: defaultdict(int))

        def number(tree: Tree, first_bit: int, leaves: dict[int, int]) -> int:
            """Number the leaves from the left, and return their bits."""
            if not isinstance(tree, list):
                bit = first_bit << len(leaves)
                leaves[bit] = round(tree * 10**LEAF_DIGITS)
                return bit
            feature, threshold, low, high = tree
            low_leaves = number(low, first_bit, leaves)
            ruled_out[feature][threshold] |= low_leaves
            return low_leaves | number(high, first_bit, leaves)

        # For each stage: the sum of its trees' least leaves, and for each binary digit of what a leaf adds to that,
        # the leaves that have it. Counting bits then adds up all the trees at once.
        self._stages: list[tuple[int, list[int]]] = []
        self._firsts, first_bit = 0, 1
        for trees in stages:
            least, digits = 0, defaultdict[int, int](int)
            for tree in trees:
                leaves: dict[int, int] = {}
                number(tree, first_bit, leaves)
                least += (lowest := min(leaves.values()))
                for bit, value in leaves.items():
                    for digit in range((value - lowest).bit_length()):
                        digits[digit] |= bit if (value - lowest) >> digit & 1 else 0
                self._firsts |= first_bit
                first_bit <<= len(leaves)
            self._stages.append((least, [digits[digit] for digit in range(len(digits))]))
        self._all = first_bit - 1
        self._splits: dict[str, tuple[list[float], list[int]]] = {}
        for feature, bits in ruled_out.items():
            thresholds = sorted(bits)
            masks = accumulate((self._all ^ bits[threshold] for threshold in thresholds), and_, initial=self._all)
            self._splits[feature] = (thresholds, list(masks))

    def start(self, count: int) -> list[int]:
        """Return for each of `count` units the leaves that it may reach, which at first are all of them."""
        return [self._all] * count

    def narrow(self, possible: list[int], columns: Columns, rows: Sequence[int]) -> list[int]:
        """Rule out leaves by one table of features. `rows` has each unit's row in it."""
        left: Iterable[int] | None = None
        for feature, column in columns.items():
            if split := self._splits.get(feature):
                masks = map(split[1].__getitem__, map(bisect_left, repeat(split[0]), column))
                left = masks if left is None else map(and_, left, masks)
        return possible if left is None else list(map(and_, possible, map(list(left).__getitem__, rows)))

    def scores(self, possible: list[int], stage: int) -> list[float]:
        """Return the sum of the leaves that each unit reaches in a stage, all of whose features have been tested."""
        firsts, (least, digits) = self._firsts, self._stages[stage]
        reached = [bits ^ (bits & (bits - firsts)) for bits in possible]
        sums: Iterable[int] = [least] * len(reached)
        for digit, leaves in enumerate(digits):
            sums = map(add, sums, map((1 << digit).__mul__, map(int.bit_count, map(leaves.__and__, reached))))
        return [total / 10**LEAF_DIGITS for total in sums]
