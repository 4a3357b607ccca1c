"""What the classifier knows about each unit. Nothing here names a site or needs a particular language."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from operator import mul, truediv
from typing import NamedTuple

from websum.convert.html.content.layout import LEVELS, Layout, Totals, first_words
from websum.convert.html.content.units import Box

Columns = dict[str, Sequence[float]]

_STOPS = tuple(".!?。！？।؟")
_CUT_SHORT = ("...", "…", "…]", "...]")
_OWN_TAGS = ("li", "pre")
_ENCLOSING_TAGS = ("main", "article", "form", "li", "section")
_KINDS = {"article": "article|posting", "product": "product", "thread": "discussion|qapage"}
_PROSE_SIZE = 80
_REACH = 2  # Units on either side.
SURE = 0.8  # A chance above which a unit is taken to be content.


class Features(NamedTuple):
    """Named columns. Most are the same for many units, and are worked out and tested once for all of them."""

    page: Columns  # One row.
    groups: Columns  # One for each of the layout's `distinct_groups`.
    paths: Columns  # One for each style.
    sections: Columns
    units: Columns

    def with_rows(self, page: Layout) -> list[tuple[Columns, Sequence[int]]]:
        """Each table, and the row in it of each unit."""
        count = len(page.units)
        rows = ([0] * count, page.group_numbers, page.path_numbers, page.section_numbers, range(count))
        return list(zip(self, rows, strict=True))


def page_features(page: Layout) -> Features:
    prose = [max(unit.size - 2 * unit.linked, 0) if unit.size >= _PROSE_SIZE else 0 for unit in page.units]
    found = Features({}, {}, _alike(page), {}, _own(page))
    for add in (_add_enclosing_tags, _add_groups, _add_landmarks, _add_topic, _add_densest_prose):
        add(page, prose, found)
    return found


def context_features(page: Layout, chances: Sequence[float]) -> Features:
    """A first guess at each unit, summed up over the units around it."""
    count = len(chances)
    weights = [size + 20 if size < 500 else 520 for size in page.sizes]
    weighted = list(map(mul, chances, weights))
    weight, likely, content = Totals(weights), Totals(weighted), Totals(map(mul, chances, page.sizes))
    whole = content.all + 1
    sure = Totals([size if chance > SURE else 0 for chance, size in zip(chances, page.sizes, strict=True)])

    def measure(box: Box) -> tuple[float, float]:
        return likely.within(box) / weight.within(box), sure.within(box) / (sure.all + 1)

    sums, totals = ([0.0] * (max(page.path_numbers) + 1) for _ in range(2))
    for path, part, each in zip(page.path_numbers, weighted, weights, strict=True):
        sums[path] += part
        totals[path] += each
    found = Features(
        {"sure_share": [sure.all / whole]},
        _by_group(page, ("guess", "sure"), measure),
        {"guess_alike": list(map(truediv, sums, totals))},
        {"guess_section": [likely.between(*span) / weight.between(*span) for span in page.sections]},
        {
            "guess": chances,
            "sure_after": [(sure.all - before) / (sure.all + 1) for before in sure.before[1:]],
        },
    )
    means = list(map(truediv, likely.windows(_REACH), [total or 1 for total in weight.windows(_REACH)]))
    found.units["guess_before"], found.units["guess_after"] = means[:count], means[_REACH + 1 :]
    for percent in (60, 85):
        core = page.smallest_holding(content, percent / 100)
        found.units[f"past_core_{percent}"] = _distances(core, count)
    return found


def _own(page: Layout) -> Columns:
    units, count = page.units, len(page.units)
    texts = [unit.text[:150] for unit in units]
    counts = Counter(texts)
    first = dict(zip(reversed(texts), reversed(range(count)), strict=True))
    link_shares = [unit.linked / unit.size for unit in units]
    return {
        "size": page.sizes,
        "next_size": [*page.sizes[1:], 0],
        "link_share": link_shares,
        "link_kind": [
            2 + unit.href.startswith("http") - 2 * (unit.href[:1] == "#") if unit.href else 1 for unit in units
        ],
        "ending": [2 if unit.text.endswith(_CUT_SHORT) else unit.text.endswith(_STOPS) for unit in units],
        "copies": [counts[text] if first[text] == number else -counts[text] for number, text in enumerate(texts)],
        "position": [number / count for number in range(count)],
        "units_after": range(count, 0, -1),
        "position_in_group": [(at - group.start) / (group.end - group.start) for at, group in enumerate(page.groups)],
    }


def _alike(page: Layout) -> Columns:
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


def _add_enclosing_tags(page: Layout, prose: list[int], found: Features) -> None:
    """The share of the page that the nearest enclosing element of each kind holds, or 0."""
    shares = {tag: [0.0] * len(prose) for tag in _ENCLOSING_TAGS}
    for box in page.boxes:
        if box.tag in shares and box.end - box.start > 1:
            shares[box.tag][box.start : box.end] = [page.size.within(box) / page.size.all] * (box.end - box.start)
    found.groups.update({f"in_{tag}": _per_group(page, column) for tag, column in shares.items()})
    found.page.update({f"largest_{tag}": [max(shares[tag])] for tag in ("main", "article")})
    kinds = page.declared.kinds.lower()
    found.page.update({f"declares_{kind}": [bool(re.search(names, kinds))] for kind, names in _KINDS.items()})


def _add_groups(page: Layout, prose: list[int], found: Features) -> None:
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


def _by_group(page: Layout, names: tuple[str, ...], measure: Callable[[Box], tuple[float, ...]]) -> Columns:
    """The same measures of a unit's group, of the group around that, and so on."""
    measures = {box: measure(box) for box in set().union(*page.nests)}
    columns: Columns = {}
    for level, boxes in zip(range(LEVELS), zip(*page.nests, strict=True), strict=True):
        labels = [f"group_{level}_{name}" for name in names]
        columns.update(zip(labels, zip(*map(measures.__getitem__, boxes), strict=True), strict=True))
    return columns


def _per_group(page: Layout, column: Sequence[float]) -> list[float]:
    """For a column that is much the same throughout a group: its value at the last of the group's own units."""
    return list(dict(zip(page.group_numbers, column, strict=True)).values())


def _add_landmarks(page: Layout, prose: list[int], found: Features) -> None:
    """Where each unit stands from the page's headline, and from the text that its description quotes."""
    title, summary = map(first_words, page.declared[:2])
    like_title, like_summary = (
        [(shared := len(own & words)) / (len(own) + len(words) - shared or 1) for own in page.words]
        for words in (title, summary)
    )
    headline = [
        like + (0.5 if level == 1 else 0.1 if level else 0) for like, level in zip(like_title, page.levels, strict=True)
    ]
    found.units.update(like_title=like_title, like_summary=like_summary)
    for name, scores in (("headline", headline), ("summary", like_summary)):
        best = max(scores)
        at = scores.index(best)
        found.page[f"{name}_match"] = [best]
        found.units[f"units_past_{name}"] = range(-at, len(scores) - at)
        found.groups[f"box_with_{name}"] = _common_shares(page, at)


def _add_topic(page: Layout, prose: list[int], found: Features) -> None:
    """How much of a group begins with words of the page's title."""
    title = frozenset(word for word in first_words(page.declared.title) if len(word) > 3)
    on_topic = Totals([0 if title.isdisjoint(own) else size for own, size in zip(page.words, page.sizes, strict=True)])
    for level, boxes in ((0, page.distinct_groups), (2, [nest[2] for nest in page.nests])):
        found.groups[f"group_{level}_on_topic"] = [on_topic.within(box) / page.size.within(box) for box in boxes]


def _common_shares(page: Layout, number: int) -> list[float]:
    boxes = dict(zip(page.group_numbers, page.common_boxes(number), strict=True)).values()
    return [page.size.within(box) / page.size.all for box in boxes]


def _add_densest_prose(page: Layout, prose: list[int], found: Features) -> None:
    """The box with the most prose directly within it is, on most pages, the article."""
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
    """In units: negative before the box, 0 within it and positive after it."""
    return [*range(-box.start, 0), *[0] * (box.end - box.start), *range(1, count - box.end + 1)]
