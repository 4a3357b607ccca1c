"""Joining a model's opinion of some units with the scores that they already have."""

from __future__ import annotations

import math
from statistics import fmean, pstdev

from websum.excerpt.rank.scoring import Scores

_STANDS_OUT = 1.5  # Standard deviations. A unit with no word of the question must be this far above the others.
_WEAKEST = 0.05  # Of the best score. What the words say of weaker units is noise.
_LADDER = 0.5


def fuse(scores: Scores, opinions: Scores, trust: float) -> Scores:
    """New scores, in which the model has the weight `trust`, from 0 to 1, among the units that it judged.

    Models score on any scale, so both sides are measured in standard deviations. The result takes over the old values
    in their new order, so that a share of the best score means what it meant before.
    """
    best = max(scores.values(), default=1)
    model = _standardized(opinions)
    words = _standardized({number: math.log(scores.get(number, 0) / best + _WEAKEST) for number in opinions})
    judged = {
        number: trust * opinion + (1 - trust) * words[number]
        for number, opinion in model.items()
        if number in scores or opinion >= _STANDS_OUT
    }
    order = sorted(judged, key=lambda number: (-judged[number], number))
    order += sorted(scores.keys() - judged.keys(), key=lambda number: (-scores[number], number))
    values = sorted(scores.values(), reverse=True)
    return {
        number: max(values[place] if place < len(values) else 0, best / (place + 1) * (_LADDER if place else 1))
        for place, number in enumerate(order)
    }


def as_logits(scores: Scores) -> Scores:
    """llama.cpp answers with logits, and vLLM and Jina with probabilities, whose small values all look alike."""
    if not all(0 <= score <= 1 for score in scores.values()):
        return scores
    return {number: math.log((score + 1e-6) / (1 - score + 1e-6)) for number, score in scores.items()}


def _standardized(values: Scores) -> Scores:
    if not values:
        return {}
    mean = fmean(values.values())
    spread = pstdev(values.values()) or 1
    return {number: (value - mean) / spread for number, value in values.items()}
