"""Fits the cue weights and the two forests.

Each stage learns from the output of the one before on sites that it had not seen, as that is what it gets in use.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import lightgbm
import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from training.examples import Example, by_unit, fold_of
from websum.convert.html.content.features import IN_THE_PAGES_LANGUAGE, KINDS, Columns, context_features, cue_features
from websum.convert.html.content.model import LEAF_DIGITS, Tree, as_chances

INNER_FOLDS = 4
MIN_SITES = {"own": 12, "around": 12, "text": 25, "heading": 15}  # So that no word can stand for one site.
MIN_CUE_WEIGHT = 0.04
LIGHT_UNIT = 1.2  # Units that weigh less than this many times the mean are sampled, which halves the time.
PAGE_BINS = 4  # With more, the trees tell pages apart by their measures, and learn each by heart.
BOOSTING = {
    "objective": "cross_entropy",
    "min_data_in_leaf": 100,
    "min_sum_hessian_in_leaf": 50,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
FIRST = {"num_iterations": 220, "num_leaves": 16, "learning_rate": 0.1, "feature_fraction": 0.3, "lambda_l2": 300}
SECOND = {"num_iterations": 40, "num_leaves": 8, "learning_rate": 0.1, "feature_fraction": 0.6, "lambda_l2": 500}
SEEN_AGAIN = ("size", "link_share", "heading_level", "copies", "declares_product")  # By the second stage.
# Features that may only raise a unit's chance, and those that may only lower it.
RAISING = re.compile(r"(?<!page_)cue|^like_|density|guess")
LOWERING = re.compile(r"^box_with")


def fit(examples: Sequence[Example]) -> dict[str, Any]:
    pages = [example for example in examples if example.layout]
    everything = range(len(pages))

    def held_out(train: Callable[[Sequence[int]], Any]) -> list[Any]:
        """For each page, a model trained without its site."""
        folds = [fold_of(page.site, INNER_FOLDS, "inner") for page in pages]
        models = [train([at for at in everything if folds[at] != fold]) for fold in range(INNER_FOLDS)]
        return [models[fold] for fold in folds]

    def train_cues(chosen: Sequence[int]) -> dict[str, dict[str, float]]:
        return _fit_cues([pages[at] for at in chosen])

    def train_first(chosen: Sequence[int]) -> lightgbm.Booster:
        return _fit_forest([pages[at] for at in chosen], [columns[at] for at in chosen], FIRST)

    columns = []
    for number, (page, cues) in enumerate(zip(pages, held_out(train_cues), strict=True)):
        if number % 4 == 0:  # The pages are in English. Hiding their words teaches the trees to do without them.
            cues = cues | {kind: {} for kind in IN_THE_PAGES_LANGUAGE}
        columns.append(page.features | by_unit(page.layout, cue_features(page.layout, page.cues, cues)))
    guesses, contexts = [], []
    for page, own, forest in zip(pages, columns, held_out(train_first), strict=True):
        guesses.append(forest.predict(_matrix([own]), raw_score=True, num_threads=1))
        context = by_unit(page.layout, context_features(page.layout, as_chances(guesses[-1])))
        contexts.append(context | {name: own[name] for name in SEEN_AGAIN})
    second = _fit_forest(pages, contexts, SECOND, np.concatenate(guesses))
    return {"cues": train_cues(everything), "first": _export(train_first(everything)), "second": _export(second)}


def _fit_cues(pages: list[Example]) -> dict[str, dict[str, float]]:
    sites = defaultdict(set)
    for page in pages:
        for kind in KINDS:
            for word in frozenset().union(*page.cues[kind]):
                sites[kind, word].add(page.site)
    vocabulary = sorted(cue for cue, seen in sites.items() if len(seen) >= MIN_SITES[cue[0]])
    place = {cue: number for number, cue in enumerate(vocabulary)}
    present, row_ends = [], [0]
    for page in pages:
        for row in zip(*(page.cues[kind] for kind in KINDS), strict=True):
            cues = ((kind, word) for kind, words in zip(KINDS, row, strict=True) for word in words)
            present += sorted(place[cue] for cue in cues if cue in place)
            row_ends.append(len(present))
    matrix = csr_matrix((np.ones(len(present)), present, row_ends), shape=(len(row_ends) - 1, len(place)))
    damping = np.concatenate([[max(len(page.labels) / 100, 1)] * len(page.labels) for page in pages])
    labels, importance = _targets(pages)
    model = LogisticRegression(C=0.01).fit(matrix, labels > 0.5, sample_weight=np.sqrt(importance / damping))
    weights: dict[str, dict[str, float]] = {kind: {} for kind in KINDS}
    for (kind, word), weight in zip(vocabulary, model.coef_[0], strict=True):
        if abs(weight) >= MIN_CUE_WEIGHT:
            weights[kind][word] = round(float(weight), 2)
    return weights


def _fit_forest(
    pages: list[Example], columns: list[Columns], stage: dict[str, Any], guesses: Any = None
) -> lightgbm.Booster:
    """With `guesses`, the trees learn what to add to them."""
    names = list(columns[0])
    labels, importance = _targets(pages)
    odds = np.minimum(importance / LIGHT_UNIT, 1)
    rows = np.random.default_rng(0).random(len(odds)) < odds
    bins = [PAGE_BINS if all(np.ptp(own[name]) == 0 for own in columns) else 31 for name in names]
    signs = [bool(RAISING.search(name)) - bool(LOWERING.search(name)) for name in names]
    data = lightgbm.Dataset(
        _matrix(columns)[rows],
        labels[rows],
        weight=(importance / odds)[rows],
        init_score=None if guesses is None else guesses[rows],
        feature_name=names,
    )
    return lightgbm.train(BOOSTING | stage | {"max_bin_by_feature": bins, "monotone_constraints": signs}, data)


def _matrix(columns: list[Columns]) -> Any:
    return np.vstack([np.array(list(own.values())).T for own in columns])


def _export(booster: lightgbm.Booster) -> list[Tree]:
    names = booster.feature_name()

    def export(node: dict[str, Any]) -> Tree:
        if "leaf_value" in node:
            return round(node["leaf_value"], LEAF_DIGITS)
        threshold = float(f"{round(node['threshold'], 6):.4g}")
        return [names[node["split_feature"]], threshold, export(node["left_child"]), export(node["right_child"])]

    return [export(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]


def _targets(pages: list[Example]) -> tuple[Any, Any]:
    importance = np.concatenate([page.importance for page in pages])
    return np.concatenate([page.labels for page in pages]), importance / importance.mean()
