"""Works out what the classifier knows about each unit. Nothing here names a site or needs a particular language.

To add a feature, add a named column to `page_features`, or to `context_features` if it needs the first guess. Then
train again with `python -m training.main_content`.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from operator import mul, truediv
from typing import NamedTuple, TypeVar

from websum.convert.html.content.units import LEVELS, Box, Groupings, Totals, first_words

Columns = dict[str, Sequence[float]]
Value = TypeVar("Value")

_STOPS = tuple(".!?。！？।؟")
_CUT_SHORT = ("...", "…", "…]", "...]")
_OWN_TAGS = ("li", "pre")
_ENCLOSING_TAGS = ("main", "article", "form", "li", "section")
_DECLARED_KINDS = {"article": "article|posting", "product": "product", "thread": "discussion|qapage"}
PROSE_SIZE = 80  # A unit with fewer bytes is a label or a caption, and not prose.
_REACH = 2  # The units on either side whose guesses a unit is told.
_HEADLINE_BONUS = {1: 0.5, **dict.fromkeys(range(2, 7), 0.1)}  # By its level, a heading is likelier the headline.
SURE = 0.8  # A chance above which a unit is taken to be content.

# Cues are the words in a unit's own class names, in those of the boxes around it, in its text and in its heading.
KINDS = ("own", "around", "text", "heading")
IN_THE_PAGES_LANGUAGE = ("text", "heading")

Cues = dict[str, list[frozenset[str]]]  # For each kind of cue, this lists the words of each unit.
Weights = Mapping[str, Mapping[str, float]]

_WRAPS_THE_PAGE = 0.95  # The names of a box with this share of the text describe the site, and not a part of it.
_MAX_WORDS_AROUND = 150  # A unit that has this many words around it takes none from deeper boxes.


class Features(NamedTuple):
    """Features are named columns, in five tables. Most values are shared by many units, and are tested once for all."""

    page: Columns  # This table has one row.
    groups: Columns  # This table has a row for each of the `distinct_groups`.
    paths: Columns  # This table has a row for each style.
    sections: Columns
    units: Columns

    def with_rows(self, page: Groupings) -> list[tuple[Columns, Sequence[int]]]:
        """Return each table, with the row that each unit has in it."""
        count = len(page.units)
        rows = ([0] * count, page.group_numbers, page.path_numbers, page.section_numbers, range(count))
        return list(zip(self, rows, strict=True))


def page_features(page: Groupings) -> Features:
    """Return the features that the layout alone gives."""
    prose = [max(unit.size - 2 * unit.linked, 0) if unit.size >= PROSE_SIZE else 0 for unit in page.units]
    found = Features({}, {}, _style_features(page), {}, _own_features(page))
    _add_enclosing_tags(page, found)
    _add_groups(page, prose, found)
    _add_landmarks(page, found)
    _add_topic(page, found)
    _add_densest_prose(page, prose, found)
    return found


def context_features(page: Groupings, chances: Sequence[float]) -> Features:
    """Return the features that sum up a first guess at each unit over the units around it."""
    count = len(chances)
    weights = [size + 20 if size < 500 else 520 for size in page.sizes]
    weight, likely, content = Totals(weights), Totals(map(mul, chances, weights)), Totals(map(mul, chances, page.sizes))
    whole = content.all + 1
    sure = Totals([size if chance > SURE else 0 for chance, size in zip(chances, page.sizes, strict=True)])

    def measure(box: Box) -> tuple[float, float]:
        return likely.within(box) / weight.within(box), sure.within(box) / (sure.all + 1)

    found = Features(
        {"sure_share": [sure.all / whole]},
        _by_group(page, ("guess", "sure"), measure),
        {},
        {},
        {"sure_after": [(sure.all - before) / (sure.all + 1) for before in sure.before[1:]]},
    )
    means = list(map(truediv, likely.windows(_REACH), [total or 1 for total in weight.windows(_REACH)]))
    found.units["guess_before"], found.units["guess_after"] = means[:count], means[_REACH + 1 :]
    for percent in (60, 85):
        core = page.smallest_holding(content, percent / 100)
        found.units[f"past_core_{percent}"] = _distances(core, count)
    return found


def _own_features(page: Groupings) -> Columns:
    """Return the features of each unit by itself."""
    units, count = page.units, len(page.units)
    texts = [unit.text[:150] for unit in units]
    counts = Counter(texts)
    first = dict(zip(reversed(texts), reversed(range(count)), strict=True))
    hrefs = [unit.href for unit in units]
    return {
        "size": page.sizes,
        "next_size": [*page.sizes[1:], 0],
        "link_share": [unit.linked / unit.size for unit in units],
        # The kinds are 0 for a link within the page, 1 for no link, 2 for a relative and 3 for an absolute one.
        "link_kind": [0 if href[:1] == "#" else 1 if not href else 2 + href.startswith("http") for href in hrefs],
        "ending": [2 if unit.text.endswith(_CUT_SHORT) else unit.text.endswith(_STOPS) for unit in units],
        "copies": [counts[text] if first[text] == number else -counts[text] for number, text in enumerate(texts)],
        "position": [number / count for number in range(count)],
        "units_after": range(count, 0, -1),
        "position_in_group": [(at - group.start) / (group.end - group.start) for at, group in enumerate(page.groups)],
    }


def _style_features(page: Groupings) -> Columns:
    """Return the features of each set of units that are styled alike."""
    members = defaultdict(list)
    for unit in page.units:
        members[unit.box.path].append(unit)
    rows = []
    for units in members.values():
        size, count, tag = sum([unit.size for unit in units]), len(units), units[0].box.tag
        links, variety = sum([unit.linked for unit in units]) / size, len({unit.text for unit in units}) / count
        level = int(tag[1]) if tag[1:].isdigit() else 0
        rows.append((count, size / page.size.all, size / count, links, variety, level, *map(tag.__eq__, _OWN_TAGS)))
    names = ("alike_units", "alike_share", "alike_mean_size", "alike_link_share", "alike_variety", "heading_level")
    return dict(zip((*names, *(f"is_{tag}" for tag in _OWN_TAGS)), zip(*rows, strict=True), strict=True))


def _add_enclosing_tags(page: Groupings, found: Features) -> None:
    """Add the share of the page that the nearest enclosing element of each kind holds, or 0."""
    shares = {tag: [0.0] * len(page.units) for tag in _ENCLOSING_TAGS}
    for box in page.boxes:
        if box.tag in shares and box.end - box.start > 1:
            shares[box.tag][box.start : box.end] = [page.size.within(box) / page.size.all] * (box.end - box.start)
    found.groups.update({f"in_{tag}": _per_group(page, column) for tag, column in shares.items()})
    found.page.update({f"largest_{tag}": [max(shares[tag])] for tag in ("main", "article")})
    kinds = page.declared.kinds.lower()
    found.page.update({f"declares_{kind}": [bool(re.search(names, kinds))] for kind, names in _DECLARED_KINDS.items()})


def _add_groups(page: Groupings, prose: list[int], found: Features) -> None:
    """Add how much prose, linked text and cards each group, each section and the page hold."""
    size, linked, in_prose = page.size, page.linked, Totals(prose)
    in_cards = Totals(map(mul, page.sizes, page.in_card))

    def measure(box: Box) -> tuple[float, ...]:
        own, count = size.within(box), box.end - box.start
        shares = (in_prose.within(box) / (in_prose.all + 1), linked.within(box) / own, in_cards.within(box) / own)
        return (*shares, count, own / count, box.images / count, page.twins[box.path])

    names = ("prose", "link_share", "card_share", "units", "mean_size", "images", "twins")
    found.groups.update(_by_group(page, names, measure))
    found.sections["section_size"] = sizes = [size.between(*span) for span in page.sections]
    found.sections["section_link_share"] = list(map(truediv, [linked.between(*span) for span in page.sections], sizes))
    found.units["prose_before"] = [before / (in_prose.all + 1) for before in in_prose.before[:-1]]
    for name, totals in (("link", linked), ("prose", in_prose), ("card", in_cards)):
        found.page[f"page_{name}_share"] = [totals.all / size.all]
    found.page.update(page_prose=[in_prose.all], page_units=[len(prose)])


def _by_group(page: Groupings, names: tuple[str, ...], measure: Callable[[Box], tuple[float, ...]]) -> Columns:
    """Take the same measures of a unit's group, of the group around that, and so on."""
    measures = {box: measure(box) for box in set().union(*page.nests)}
    columns: Columns = {}
    for level, boxes in zip(range(LEVELS), zip(*page.nests, strict=True), strict=True):
        labels = [f"group_{level}_{name}" for name in names]
        columns.update(zip(labels, zip(*map(measures.__getitem__, boxes), strict=True), strict=True))
    return columns


def _per_group(page: Groupings, column: Sequence[Value]) -> list[Value]:
    """Reduce a column that is much the same throughout a group to its value at the group's last own unit."""
    return list(dict(zip(page.group_numbers, column, strict=True)).values())


def _add_landmarks(page: Groupings, found: Features) -> None:
    """Add where each unit stands from the page's headline, and from the text that its description quotes."""
    title, summary = map(first_words, page.declared[:2])
    like_title, like_summary = (
        [(shared := len(own & words)) / (len(own) + len(words) - shared or 1) for own in page.words]
        for words in (title, summary)
    )
    headline = [like + _HEADLINE_BONUS.get(level, 0) for like, level in zip(like_title, page.levels, strict=True)]
    found.units.update(like_title=like_title, like_summary=like_summary)
    for name, scores in (("headline", headline), ("summary", like_summary)):
        best = max(scores)
        at = scores.index(best)
        found.page[f"{name}_match"] = [best]
        found.units[f"units_past_{name}"] = range(-at, len(scores) - at)
        found.groups[f"box_with_{name}"] = _common_shares(page, at)


def _add_topic(page: Groupings, found: Features) -> None:
    """Add how much of each group begins with words of the page's title."""
    title = frozenset(word for word in first_words(page.declared.title) if len(word) > 3)
    on_topic = Totals([0 if title.isdisjoint(own) else size for own, size in zip(page.words, page.sizes, strict=True)])
    for level, boxes in ((0, page.distinct_groups), (2, [nest[2] for nest in page.nests])):
        found.groups[f"group_{level}_on_topic"] = [on_topic.within(box) / page.size.within(box) for box in boxes]


def _common_shares(page: Groupings, number: int) -> list[float]:
    """For each group, return the share of the page in the smallest box that also holds unit `number`."""
    return [page.size.within(box) / page.size.all for box in _per_group(page, page.common_boxes(number))]


def _add_densest_prose(page: Groupings, prose: list[int], found: Features) -> None:
    """Add where each unit stands from the box with the most prose directly in it, which is often the article."""
    scores: dict[Box, float] = dict.fromkeys(page.distinct_groups, 0.0)
    for group, size in zip(page.groups, prose, strict=True):
        if size:
            outer = page.larger[group]
            scores[group] += size
            scores[outer] = scores.get(outer, 0.0) + size / 2
    densest = max(scores, key=scores.__getitem__)
    top = scores[densest] + 1
    around: dict[Box | None, float] = {page.body: 0.0}
    for box in page.boxes[1:]:
        outer_score = around[box.parent]
        around[box] = max(outer_score, scores[box] / top) if box in scores else outer_score
    found.page["densest_share"] = [top / (sum(prose) + 1)]
    found.units["past_densest"] = _distances(densest, len(prose))
    found.groups.update(
        group_density=[scores[group] / top for group in page.distinct_groups],
        density_around=[around[group] for group in page.distinct_groups],
        box_with_densest=_common_shares(page, densest.start),
    )


def _distances(box: Box, count: int) -> list[int]:
    """Return each unit's distance from `box`: negative before it, 0 within it and positive after it."""
    return [*range(-box.start, 0), *[0] * (box.end - box.start), *range(1, count - box.end + 1)]


def read_cues(page: Groupings, known: frozenset[str] | None = None) -> Cues:
    """Gather the words that hint at each unit's part, such as "sidebar" in a class or "subscribe" in its text.

    Of the words around a unit, only those that are `known` are gathered.
    """
    nothing: frozenset[str] = frozenset()
    around: dict[Box | None, frozenset[str]] = {None: nothing}
    most = page.size.all * _WRAPS_THE_PAGE
    for box in page.boxes:
        around[box] = outer = around[box.parent]
        names = box.names if known is None else known.intersection(box.names)
        if not outer.issuperset(names) and page.size.within(box) < most and len(outer) < _MAX_WORDS_AROUND:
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


def cue_features(page: Groupings, cues: Cues, weights: Weights) -> Features:
    """Return the features that add up the learned `weights` of the cues."""
    sums = {kind: _weighed(cues[kind], weights[kind], math.fsum) for kind in KINDS}
    units: Columns = {f"cues_{kind}": sums[kind] for kind in KINDS[:3]}
    units["worst_cue_around"] = _weighed(cues["around"], weights["around"], partial(min, default=0.0))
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
            "cues_outer_heading": _worst_heading_above(page, headings),
        },
        {**units, "cues": total},
    )


def _weighed(
    column: list[frozenset[str]], weights: Mapping[str, float], measure: Callable[[Iterable[float]], float]
) -> list[float]:
    scores = {words: measure(filter(None, map(weights.get, words))) for words in set(column)}
    return list(map(scores.__getitem__, column))


def _worst_heading_above(page: Groupings, scores: list[float]) -> list[float]:
    """For each section, return the worst score among the headings that it stands under."""
    above: list[tuple[int, float]] = [(-1, 0.0)]
    outer = []
    for (start, _), score in zip(page.sections, scores, strict=True):
        level = page.levels[start]
        while above[-1][0] >= level:
            above.pop()
        outer.append(above[-1][1])
        above.append((level, min(score, above[-1][1]) if level > 1 else 0.0))
    return outer
