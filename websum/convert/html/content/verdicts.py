"""From each unit's chance to a verdict. The ranker can skip noise but cannot recover a loss, so doubt keeps."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import mul

from websum.convert.html.content import articles
from websum.convert.html.content.layout import Layout, Totals
from websum.convert.html.content.units import Box, Unit

THRESHOLD = 0.4
EXPECTED_RECALL = 0.85
EXPECTED_RECALL_OF_AN_ARTICLE = 0.75  # What is in doubt beside an article is more often a teaser than a part of it.
LONG_PAGE = 16_000  # Bytes of content.
FAINT = 0.1  # Enough for a unit whose neighbours or look-alikes stay.

_STRUCTURE = ("pre", "grid")
_RUNNING_TEXT = frozenset({"p", "li", "dt", "dd", "blockquote", "summary", *_STRUCTURE})
_DIGIT = re.compile(r"\d")
_POST_WORDS = frozenset({"post", "comment", "message", "answer", "reply"})
_AUTHOR_WORDS = frozenset({"author", "username", "creator", "poster"})


def decide(page: Layout, chances: Sequence[float]) -> list[bool]:
    threshold = _threshold(page, chances)
    # A long page is excerpted, so stray prose in it costs the caller nothing, and the classifier has seen few like it.
    expected = sum(chance * unit.size for chance, unit in zip(chances, page.units, strict=True))
    for_prose = min(threshold, max(THRESHOLD * LONG_PAGE / (expected + 1), FAINT))
    kept = [
        chance >= (threshold if _is_a_link(unit) else for_prose)
        for chance, unit in zip(chances, page.units, strict=True)
    ]
    for amend in (
        _complete_series,
        _fill_gaps,
        _keep_technical_content,
        _keep_posts,
        _keep_authors,
        _match_headings,
        articles.keep_captions_and_facts,
        articles.drop_teasers,
        articles.drop_comments,
        articles.keep_notes,
    ):
        amend(page, chances, kept)
    _keep_headline(page, page.declared.title, kept)
    return kept


def _threshold(page: Layout, chances: Sequence[float]) -> float:
    """Lowered on a page where the classifier is unsure, until most of what it expects to be content is in."""
    expected = sorted(((chance, chance * unit.size) for chance, unit in zip(chances, page.units, strict=True)))
    recall = EXPECTED_RECALL_OF_AN_ARTICLE if articles.is_declared_article(page) else EXPECTED_RECALL
    spare = sum(size for _, size in expected) * (1 - recall)
    for chance, size in expected:
        spare -= size
        if spare < 0:
            return min(chance, THRESHOLD)
    return 0.0


def _complete_series(page: Layout, chances: Sequence[float], kept: list[bool]) -> None:
    """A short post is styled like the long ones, and a short item like the rest of its list."""
    balance: dict[int, int] = defaultdict(int)
    for unit, keep in zip(page.units, kept, strict=True):
        balance[unit.box.path] += unit.size if keep else -3 * unit.size
    for number, unit in enumerate(page.units):
        kept[number] = kept[number] or (balance[unit.box.path] > 0 and chances[number] >= FAINT)


def _fill_gaps(page: Layout, chances: Sequence[float], kept: list[bool]) -> None:
    """Text with a sentence or a step missing from its middle misleads more than text with an advert in it."""
    content = _content(page, kept)
    for number, (unit, group) in enumerate(zip(page.units, page.groups, strict=True)):
        if kept[number] or unit.box.tag not in _RUNNING_TEXT:
            continue
        is_listed = group.tag in ("ul", "ol", "dl")
        if is_listed and content.within(group) * 2 > page.size.within(group):
            kept[number] = True
        elif chances[number] >= FAINT or unit.box.tag in _STRUCTURE or not unit.linked:
            outer = page.larger[group] if is_listed or unit.box.tag in _STRUCTURE else group
            is_between = content.between(outer.start, number) and content.between(number, outer.end)
            kept[number] = bool(is_between) and content.within(outer) > 0.7 * page.size.within(outer)


def _keep_technical_content(page: Layout, chances: Sequence[float], kept: list[bool]) -> None:
    """Where there is code, terse lines and lists of links are reference material too."""
    code = Totals(unit.box.tag == "pre" for unit in page.units)
    if not code.all:
        return
    content = _content(page, kept)

    unlinked = Totals(unit.size - unit.linked for unit in page.units)

    def is_one_text(box: Box) -> bool:
        return content.within(box) > 0.7 * unlinked.within(box)

    core = page.smallest_holding(content, 0.9)
    while (outer := page.larger[core]) is not core and is_one_text(outer):
        if code.within(outer) == code.within(core) and (outer.tag, core.tag) != ("section", "section"):
            break
        core = outer
    if not code.within(core):
        return
    first, last = kept.index(True), len(kept) - kept[::-1].index(True)
    is_whole = is_one_text(core)
    for number in range(core.start, core.end):
        unit = page.units[number]
        if unit.box.tag in _STRUCTURE:
            kept[number] = True
        elif is_whole and number > first:
            is_text = bool(page.levels[number]) or not _is_a_link(unit)
            if core is page.body:  # Nothing marks where the content ends and the footer begins.
                kept[number] |= is_text and (number < last or code.between(number, core.end) > 0)
            else:
                kept[number] |= is_text or chances[number] >= FAINT / 2


def _keep_posts(page: Layout, chances: Sequence[float], kept: list[bool]) -> None:
    """Where the content is a thread, every post stays, however short or deeply nested."""
    post_of: dict[Box | None, Box | None] = {None: None}
    for box in page.boxes:
        is_post = not _POST_WORDS.isdisjoint(box.names) and page.size.within(box) < page.size.all / 2
        post_of[box] = box if is_post else post_of[box.parent]
    styles: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for number, unit in enumerate(page.units):
        if post := post_of[unit.box]:
            named = unit.box if unit.box is post or len(unit.box.names) > 1 else unit.box.parent or post
            styles[(*post.names[:2], *named.names[:3])].append(number)
    content = _content(page, kept)
    for numbers in styles.values():
        shown = [page.units[number] for number in numbers if kept[number]]
        size = sum(unit.size for unit in shown)
        is_a_thread = len({post_of[unit.box] for unit in shown}) > 1 and size > content.all / 5
        if is_a_thread and size * 3 > sum(page.units[number].size for number in numbers):
            for number in numbers:
                kept[number] = True


def _keep_authors(page: Layout, chances: Sequence[float], kept: list[bool]) -> None:
    """In a run of posts, each one that stays keeps the first name in it."""
    content = _content(page, kept)
    names: dict[Box, int] = {}
    for number, unit in enumerate(page.units):
        # A single letter is an initial that stands in for a portrait.
        if 1 < unit.size <= 80 and not (
            _AUTHOR_WORDS.isdisjoint(unit.names) and _AUTHOR_WORDS.isdisjoint(unit.box.names)
        ):
            for box in page.outwards(page.groups[number]):
                if content.within(box) > 80 or content.within(box) * 2 > page.size.within(box):
                    names.setdefault(box, number)
                    break
    styles = Counter(page.units[number].box.names[:3] for number in names.values())
    for number in names.values():
        kept[number] = kept[number] or styles[page.units[number].box.names[:3]] > 1


def _match_headings(page: Layout, chances: Sequence[float], kept: list[bool]) -> None:
    """A heading stays with what it heads."""
    content = _content(page, kept)
    ends = [len(kept)] * 7  # By level: where the next heading at that level or above is.
    for number, _ in reversed(page.sections):
        if level := page.levels[number]:
            if any(kept[number + 1 : number + 3]):
                headed = number + 1, ends[level]
                kept[number] = kept[number] or content.between(*headed) * 2 > page.size.between(*headed)
            ends[level:] = [number] * (7 - level)


def _keep_headline(page: Layout, title: str, kept: list[bool]) -> None:
    """The page keeps its headline, and a product the price beside it."""
    headings = [number for number, level in enumerate(page.levels) if level == 1]
    in_title = [number for number in headings if page.units[number].text.casefold()[:40] in title.casefold()]
    if not (candidates := in_title or headings):
        return
    headline = next((number for number in candidates if kept[number]), None)
    if headline is None:
        headline = max(candidates, key=lambda number: page.units[number].size)
        kept[headline] = any(kept[headline:])
    for number in range(headline + 1, min(headline + 12, len(kept))):
        unit = page.units[number]
        if unit.size < 80 and ("price" in unit.names or "price" in unit.box.names) and _DIGIT.search(unit.text):
            kept[number] = True
            break


def _is_a_link(unit: Unit) -> bool:
    return unit.linked > 0.7 * unit.size


def _content(page: Layout, kept: list[bool]) -> Totals:
    return Totals(map(mul, page.sizes, kept))
