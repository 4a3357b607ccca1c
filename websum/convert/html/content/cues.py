"""Words that hint at a unit's part in the page, such as "sidebar" in a class name or "subscribe" in its text."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import accumulate
from operator import mul

from websum.convert.html.content.features import Columns, Features
from websum.convert.html.content.layout import Layout, Totals
from websum.convert.html.content.units import Box

KINDS = ("own", "around", "text", "heading")
IN_THE_PAGES_LANGUAGE = ("text", "heading")

Cues = dict[str, list[frozenset[str]]]  # By kind, the words of each unit.
Weights = Mapping[str, Mapping[str, float]]

_WRAPS_THE_PAGE = 0.95
_MAX_WORDS_AROUND = 150


def read_cues(page: Layout, known: frozenset[str] | None = None) -> Cues:
    """Of the words around a unit, only those that are `known` are gathered."""
    nothing: frozenset[str] = frozenset()
    around: dict[Box | None, frozenset[str]] = {None: nothing}
    before, most = page.size.before, page.size.all * _WRAPS_THE_PAGE
    for box in page.boxes:
        around[box] = outer = around[box.parent]
        # The names of a box around everything describe the site, and say nothing about its parts.
        if before[box.end] - before[box.start] < most and len(outer) < _MAX_WORDS_AROUND:
            names = box.names if known is None else known.intersection(box.names)
            if not outer.issuperset(names):
                around[box] = outer.union(names)
    own = []
    for unit in page.units:
        words, wrapper = unit.names + unit.box.names, unit.box.parent
        while wrapper and wrapper.end - wrapper.start <= 2:
            words, wrapper = words + wrapper.names, wrapper.parent
        own.append(frozenset(words))
    headings = [page.words[start] if page.levels[start] else nothing for start, _ in page.sections]
    return {
        "own": own,
        "around": [around[unit.box] for unit in page.units],
        "text": page.words,
        "heading": [headings[number] for number in page.section_numbers],
    }


def cue_features(page: Layout, cues: Cues, weights: Weights) -> Features:
    sums = {kind: _scores(cues[kind], weights[kind], math.fsum) for kind in KINDS}
    units: Columns = {f"cues_{kind}": sums[kind] for kind in KINDS[:3]}
    units["worst_cue_around"] = _scores(cues["around"], weights["around"], partial(min, default=0.0))
    of_text = Totals(sums["text"])
    headings = [sums["heading"][start] for start, _ in page.sections]
    # Once "Reviews" or "Related posts" has come after the headline, what follows seldom is content again.
    headline = page.section_numbers[page.levels.index(1)] if 1 in page.levels else 0
    total = list(map(sum, zip(*sums.values(), strict=True)))
    return Features(
        {"page_cues": [sum(map(mul, total, page.sizes)) / page.size.all]},
        {
            f"group_{level}_cues_text": [of_text.within(box) / (box.end - box.start) for box in boxes]
            for level, boxes in zip(range(2), zip(*page.nests, strict=True), strict=False)
        },
        {},
        {
            "cues_heading": headings,
            "worst_heading_so_far": [*[0.0] * headline, *accumulate(headings[headline:], min)],
            "cues_outer_heading": _outer(page, headings),
        },
        {**units, "cues": total},
    )


def _scores(
    column: list[frozenset[str]], weights: Mapping[str, float], measure: Callable[[Iterable[float]], float]
) -> list[float]:
    scores = {words: measure(filter(None, map(weights.get, words))) for words in set(column)}
    return list(map(scores.__getitem__, column))


def _outer(page: Layout, scores: list[float]) -> list[float]:
    """For each section, the worst score among the headings that it stands under."""
    above: list[tuple[int, float]] = [(-1, 0.0)]
    outer = []
    for (start, _), score in zip(page.sections, scores, strict=True):
        level = page.levels[start]
        while above[-1][0] >= level:
            above.pop()
        outer.append(above[-1][1])
        above.append((level, min(score, above[-1][1]) if level > 1 else 0.0))
    return outer
