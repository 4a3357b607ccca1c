"""Gradient-boosted trees, evaluated in pure Python.

Walking 200 trees for each unit would take longer than the rest of a conversion. So, as in QuickScorer (Lucchese and
others, 2015), every leaf is one bit of a large integer, a feature's value clears the leaves that it rules out in all
trees at once, and the first bit left in each tree is the leaf that a walk would have reached.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, repeat
from operator import add, and_
from typing import Any

from websum.convert.html.content.features import Columns

LEAF_DIGITS = 2  # After the decimal point.

Tree = Any  # A leaf's value, or [feature, threshold, the tree for values up to it, the tree for greater ones].


class Forest:
    """Several stages of trees, so that a feature is tested once for all of them."""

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
        """For each of `count` units, the leaves that it may reach: all of them."""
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
        """The sum of the leaves that each unit reaches in a stage, all of whose features have been tested."""
        firsts, (least, digits) = self._firsts, self._stages[stage]
        reached = [bits ^ (bits & (bits - firsts)) for bits in possible]
        sums: Iterable[int] = [least] * len(reached)
        for digit, leaves in enumerate(digits):
            sums = map(add, sums, map((1 << digit).__mul__, map(int.bit_count, map(leaves.__and__, reached))))
        return [total / 10**LEAF_DIGITS for total in sums]
