"""Fits a linear model over named features, and writes its weights."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import block_diag
from scipy.special import expit

Array = Any
DIGITS = 3  # So many digits of each weight are kept, after the decimal point.


class Example(NamedTuple):
    """Some rows of features, and which of them are right."""

    page: str  # Cross-validation keeps the examples of one page, or of one site, together.
    features: list[str]
    rows: Array
    target: Array  # For each thing that the answer needs, 1 for the rows that have it. For one row, its label.
    weight: float

    @classmethod
    def of(cls, page: str, columns: dict[str, list[float]], target: Sequence[Any], weight: float = 1) -> Example:
        return cls(page, list(columns), np.array(list(columns.values()), float).T, np.array(target, float), weight)


def fit(examples: Sequence[Example], decay: float) -> dict[str, float]:
    """The weights of a `LinearModel`. `decay` pulls those of the standardised features towards 0.

    Examples with a label are fitted as yes or no. The others are fitted so that the softmax over their rows gives the
    most to each thing that is needed.
    """
    rows = np.concatenate([example.rows for example in examples])
    mean, spread = rows.mean(0), np.maximum(rows.std(0), 0.05)
    inputs = np.c_[(rows - mean) / spread, np.ones(len(rows))]
    is_labelled = examples[0].target.ndim == 1
    loss_of = (_yes_or_no_loss if is_labelled else _choice_loss)(examples)
    total = sum(example.weight for example in examples)

    def objective(weights: Array) -> tuple[float, Array]:
        loss, errors = loss_of(inputs @ weights)
        return loss / total + decay / 2 * weights @ weights, errors @ inputs / total + decay * weights

    *fitted, bias = minimize(objective, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x
    weights = dict(zip(examples[0].features, fitted / spread, strict=True))
    weights |= {"bias": bias - mean @ (fitted / spread)} if is_labelled else {}
    return {name: round(float(weight), DIGITS) for name, weight in weights.items()}


def _yes_or_no_loss(examples: Sequence[Example]) -> Any:
    """A function from the logits of all rows to the loss and its gradient."""
    labels = np.concatenate([example.target for example in examples])
    counts = np.array([example.weight for example in examples])
    return lambda logits: (counts @ (np.logaddexp(0, logits) - labels * logits), counts * (expit(logits) - labels))


def _choice_loss(examples: Sequence[Example]) -> Any:
    """The same where one of an example's rows is chosen."""
    sizes = np.array([len(example.rows) for example in examples])
    starts = np.cumsum(sizes) - sizes
    needs = block_diag([example.target for example in examples], "csr")
    row_counts = np.repeat([example.weight for example in examples], sizes)
    need_counts = np.concatenate([[e.weight / len(e.target)] * len(e.target) for e in examples])

    def loss_of(logits: Array) -> tuple[float, Array]:
        odds = np.exp(logits - np.repeat(np.maximum.reduceat(logits, starts), sizes))
        shares = odds / np.repeat(np.add.reduceat(odds, starts), sizes)
        met = needs @ shares + 1e-12
        return -need_counts @ np.log(met), shares * (row_counts - (need_counts / met) @ needs)

    return loss_of


def write_weights(path: str, weights: dict[str, Any]) -> None:
    """`path` is within the project. One feature stands on a line, so that a change can be read."""
    (Path(__file__).parent.parent / path).write_text(json.dumps(weights, indent=1) + "\n", encoding="utf-8")
