"""Fits the ranker's networks: a weighted sum of named features, with or without one hidden layer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

Array = Any
BATCH = 64  # Examples for each step.
DIGITS = 3  # That are kept of each weight, after the decimal point.


class Example(NamedTuple):
    """Some rows of features, and which of them are right."""

    page: str  # For cross-validation.
    features: list[str]
    rows: Array
    target: Array  # For each thing that the answer needs, 1 for the rows that have it. For one row, its label.
    weight: float

    @classmethod
    def of(cls, page: str, columns: dict[str, list[float]], target: Sequence[Any], weight: float = 1) -> Example:
        rows = np.array(list(columns.values()), dtype=np.float32).T
        return cls(page, list(columns), rows, np.array(target, dtype=np.float32), weight)


def fit(examples: Sequence[Example], *, hidden: int, decay: float, steps: int) -> dict[str, list[float]]:
    """Weights for `model.Network`, by Adam, averaged over the second half of the steps.

    Examples of one row are fitted as yes or no. Others are fitted so that the softmax over their rows gives the most
    to each thing that is needed. `decay` pulls the weights of the standardised features towards 0.
    """
    rng = np.random.default_rng(0)
    everything = np.concatenate([example.rows for example in examples])
    mean, spread = everything.mean(0), np.maximum(everything.std(0), 0.05)
    inputs = [np.c_[(e.rows - mean) / spread, np.ones(len(e.rows))].astype(np.float32) for e in examples]
    chances = np.array([example.weight for example in examples]) / sum(example.weight for example in examples)
    first = rng.normal(0, 0.1, (len(mean) + 1, hidden + 1)).astype(np.float32)
    parameters = [first, rng.normal(0, 0.3, hidden).astype(np.float32)]
    momenta, squares, sums = ([np.zeros_like(array) for array in parameters] for _ in range(3))
    for step, batch in enumerate(rng.choice(len(examples), (steps, BATCH), p=chances), 1):
        rows = np.concatenate([inputs[at] for at in batch])
        layer = rows @ parameters[0]
        active = np.maximum(layer[:, 1:], 0)
        logits = np.split(layer[:, 0] + active @ parameters[1], np.cumsum([len(inputs[at]) for at in batch[:-1]]))
        errors = np.concatenate([_errors(own, examples[at].target) for own, at in zip(logits, batch, strict=True)])
        errors /= BATCH
        gradients = rows.T @ np.c_[errors, np.outer(errors, parameters[1]) * (active > 0)], active.T @ errors
        for array, gradient, momentum, square, total in zip(parameters, gradients, momenta, squares, sums, strict=True):
            gradient += decay * array
            momentum += 0.1 * (gradient - momentum)
            square += 0.01 * (gradient**2 - square)
            array -= 0.01 * momentum / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            total += array * (step > steps // 2)
    first, out = (total.astype(float) / (steps - steps // 2) for total in sums)
    scaled = first[:-1] / spread[:, None]
    weights = dict(zip(examples[0].features, scaled, strict=True)) | {"bias": first[-1] - mean @ scaled, "out": out}
    return {name: row.round(DIGITS).tolist() for name, row in weights.items()}


def _errors(logits: Array, target: Array) -> Array:
    """The gradient of one example's loss by its logits."""
    if target.ndim == 1:
        return (1 + np.tanh(logits / 2)) / 2 - target
    shares = np.exp(logits - logits.max()) + 1e-20
    shares /= shares.sum()
    right = target * shares
    return shares - (right / right.sum(1, keepdims=True)).mean(0)
