"""What belongs to a text though it is not prose, and what stands beside a text without belonging to it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from operator import mul
from typing import NamedTuple

from websum.convert.html.content.features import SURE
from websum.convert.html.content.layout import Layout, Totals
from websum.convert.html.content.units import Box

MIN_TEXT = 600  # Bytes of prose, for a page to be a text and not a listing with an introduction.
_PROSE = 80
_MAX_FACTS = 30  # Units between a headline and the text.
_CAPTION_WORDS = frozenset({"<figcaption>", "caption", "figcaption"})
_FACT_TAGS = ("dt", "dd", "grid")
_LABELLED = re.compile(r"[^\W\d][^:.!?]{1,30} ?: \S.{0,120}")
_ARTICLE = re.compile("(?i)article|blogposting")
_THREAD = re.compile("(?i)forum|qapage")
_RAIL_WORDS = frozenset(
    {"related", "relatedposts", "recommended", "recommendations", "trending", "popular", "recirc", "outbrain"}
    | {"taboola", "teaser", "teasers", "promo", "rail"}
)
_COMMENT_WORDS = frozenset({"comments", "comment", "commentlist", "disqus"})


class _RunningText(NamedTuple):
    """The running text of a page that is mostly that."""

    box: Box
    headline: int
    first: int
    last: int
    size: float


def _find_text(page: Layout, chances: Sequence[float], kept: list[bool]) -> _RunningText | None:
    prose = [
        unit.size * chance if keep and not carded and unit.size >= _PROSE and unit.linked * 2 < unit.size else 0
        for unit, chance, keep, carded in zip(page.units, chances, kept, page.in_card, strict=True)
    ]
    totals = Totals(prose)
    if totals.all < MIN_TEXT:
        return None
    box = page.smallest_holding(totals, 0.7)
    lines = [number for number in range(box.start, box.end) if prose[number]]
    above = range(lines[0], max(lines[0] - _MAX_FACTS, -1), -1)
    headline = next((number for number in above if page.levels[number] == 1), lines[0])
    return _RunningText(box, headline, lines[0], lines[-1], totals.within(box))


def keep_captions_and_facts(page: Layout, chances: Sequence[float], kept: list[bool]) -> None:
    if text := _find_text(page, chances, kept):
        for number in range(text.headline, min(text.last + 3, text.box.end)):
            if not (kept[number] or page.in_card[number]):
                kept[number] = _is_a_caption(page, number) or (number < text.first and _is_a_fact(page, number))


def drop_teasers(page: Layout, chances: Sequence[float], kept: list[bool]) -> None:
    """Cards, rails and lists that lead to other pages, outside a text that is a work of its own."""
    text = _find_text(page, chances, kept)
    if text is None or any(unit.box.tag == "pre" for unit in page.units[text.box.start : text.box.end]):
        return
    if not (is_declared_article(page) or any(box.tag == "article" for box in _around(text.box))):
        return
    content = Totals(map(mul, page.sizes, kept))
    cards = [card for card in page.cards if card.start > text.last or card.end <= text.headline]
    rails = [
        box
        for box in page.boxes
        if (box.end <= text.first or box.start > text.first)
        and content.within(box) < text.size / 2
        and not _RAIL_WORDS.isdisjoint(box.names)
        and page.linked.within(box) * 8 > page.size.within(box)
    ]
    after = page.units[max(text.last + 1, text.box.end) :]
    lists = [unit.box for unit in after if unit.box.tag == "ul" and unit.linked == unit.size]
    without = kept.copy()
    for box in (*cards, *rails, *lists):
        without[box.start : box.end] = [False] * (box.end - box.start)
    if content.all - sum(map(mul, page.sizes, without)) > text.size:  # The page is a listing, with an introduction.
        return
    kept[:] = without
    for start, end in reversed(page.sections):
        if start > text.last and page.levels[start] and not any(kept[start + 1 : end + 1]):
            kept[start] = False


def drop_comments(page: Layout, chances: Sequence[float], kept: list[bool]) -> None:
    """Those under an article. In a thread they are the content."""
    if not is_declared_article(page) or any("forum" in box.names for box in page.boxes):
        return
    sure = Totals(size if chance > SURE else 0 for size, chance in zip(page.sizes, chances, strict=True))
    for box in page.boxes:
        before = sure.between(0, box.start)
        if not _COMMENT_WORDS.isdisjoint(box.names) and before > max(MIN_TEXT, 4 * (sure.all - before)):
            kept[box.start : box.end] = [False] * (box.end - box.start)


def is_declared_article(page: Layout) -> bool:
    return bool(_ARTICLE.search(page.declared.kinds)) and not _THREAD.search(page.declared.kinds)


def _around(box: Box | None) -> Iterator[Box]:
    while box:
        yield box
        box = box.parent


def _is_a_caption(page: Layout, number: int) -> bool:
    unit = page.units[number]
    return unit.size > 30 and unit.linked * 2 < unit.size and not _CAPTION_WORDS.isdisjoint(unit.box.names)


def _is_a_fact(page: Layout, number: int) -> bool:
    """One of several, as "Region: North" is."""
    group = page.groups[number]
    if page.units[number].box.tag in _FACT_TAGS:
        return page.linked.within(group) * 2 < page.size.within(group) or page.units[number].box.tag == "grid"
    near = page.units[max(number - 1, group.start) : min(number + 2, group.end)]
    return (
        bool(_LABELLED.fullmatch(page.units[number].text))
        and sum(bool(_LABELLED.fullmatch(unit.text)) for unit in near) > 1
    )


def keep_notes(page: Layout, chances: Sequence[float], kept: list[bool]) -> None:
    """A footnote stays with its mark."""
    count = Totals(kept)
    for marked, note in page.notes:
        if count.within(marked):
            kept[note.start : note.end] = [True] * (note.end - note.start)
