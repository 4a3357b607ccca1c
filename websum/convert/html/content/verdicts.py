"""Turns each unit's chance of being content into a verdict. When the classifier is unsure, the text stays.

The ranker can skip noise, but cannot recover a loss. Most rules here keep what the training pages often leave out of
their labels, so that the classifier cannot learn to keep it: authors, captions, key facts, footnotes, the terse lines
of a manual, and every step of a text. Word F1 counts those as noise, so judge such a rule by the text that it keeps.
Two rules drop teasers and comments, which scored worse on unseen articles as features. Try any other correction as a
feature first, in `features.py`.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from websum.convert.html.content.features import PROSE_SIZE, SURE
from websum.convert.html.content.units import Box, Groupings, TextRun, Totals

THRESHOLD = 0.4  # The chance from which a unit stays.
EXPECTED_RECALL = 0.85  # The threshold falls until this share of the expected content stays.
EXPECTED_RECALL_OF_AN_ARTICLE = 0.75  # What is in doubt beside an article is more often a teaser than a part of it.
LONG_PAGE = 16_000  # Past this many bytes of content, the threshold for prose falls as the page grows.
FAINT = 0.1  # This chance is enough for a unit whose neighbours stay.

_STRUCTURE = ("pre", "grid")
_RUNNING_TEXT = frozenset({"p", "li", "dt", "dd", "blockquote", "summary", *_STRUCTURE})
_DIGIT = re.compile(r"\d")
_POST_WORDS = frozenset({"post", "comment", "message", "answer", "reply"})
_AUTHOR_WORDS = frozenset({"author", "username", "creator", "poster"})

MIN_TEXT = 600  # A page with fewer bytes of prose is no text, but at most a listing with an introduction.
_MAX_FACTS = 30  # At most this many units stand between a headline and the text.
_CAPTION_WORDS = frozenset({"<figcaption>", "caption", "figcaption"})
_FACT_WORDS = frozenset(
    {"fact", "facts", "keyfacts", "factbox", "takeaways", "highlights", "glance", "tldr", "infobox", "specs", "stats"}
)
_FACTS_TITLE = re.compile(
    r"(?i)(?:key|quick|fast|main) (?:facts|points|takeaways|\w+s)|at a glance|in (?:brief|short)|tl;?dr"
)
_SHORT_FACT = 80  # A fact's label or value has at most this many bytes.
_LABELLED = re.compile(r"[^\W\d][^:.!?]{1,30} ?: \S.{0,120}")
_COMMENT_WORDS = frozenset({"comments", "comment", "commentlist", "disqus"})
_RAIL_WORDS = frozenset(
    {"related", "relatedposts", "recommended", "recommendations", "trending", "popular", "recirc", "outbrain"}
    | {"taboola", "teaser", "teasers", "promo", "rail"}
)


def decide(page: Groupings, chances: Sequence[float]) -> list[bool]:
    """Return for each unit whether it stays."""
    threshold = _threshold(page, chances)
    # A long page is excerpted, so stray prose in it costs the caller nothing, and the classifier has seen few like it.
    expected = sum(map(mul, chances, page.sizes))
    for_prose = min(threshold, max(THRESHOLD * LONG_PAGE / (expected + 1), FAINT))
    kept = [
        chance >= (threshold if _is_a_link(unit) else for_prose)
        for chance, unit in zip(chances, page.units, strict=True)
    ]
    for rule in (
        _fill_gaps,
        _keep_technical_content,
        _keep_posts,
        _keep_authors,
        _keep_headings,
        _keep_captions_and_facts,
        _drop_teasers,
        _drop_comments,
        _keep_notes,
        _keep_headline,
    ):
        rule(page, chances, kept)
    return kept


def _threshold(page: Groupings, chances: Sequence[float]) -> float:
    """Return the chance from which a unit stays. It is lower on a page where the classifier is unsure."""
    expected = sorted(zip(chances, map(mul, chances, page.sizes), strict=True))
    recall = EXPECTED_RECALL_OF_AN_ARTICLE if page.declared.is_article else EXPECTED_RECALL
    spare = sum(size for _, size in expected) * (1 - recall)
    for chance, size in expected:
        spare -= size
        if spare < 0:
            return min(chance, THRESHOLD)
    return 0.0


def _fill_gaps(page: Groupings, chances: Sequence[float], kept: list[bool]) -> None:
    """Keep a line between kept ones. A missing sentence or step misleads more than an advert does."""
    content = _kept_sizes(page, kept)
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


def _keep_technical_content(page: Groupings, chances: Sequence[float], kept: list[bool]) -> None:
    """Keep terse lines and lists of links among code, where they are reference material too."""
    code = Totals(unit.box.tag == "pre" for unit in page.units)
    if not code.all:
        return
    content = _kept_sizes(page, kept)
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


def _keep_posts(page: Groupings, chances: Sequence[float], kept: list[bool]) -> None:
    """Keep every post of a thread, however short or deeply nested."""
    post_of: dict[Box | None, Box | None] = {None: None}
    for box in page.boxes:
        is_post = not _POST_WORDS.isdisjoint(box.names) and page.size.within(box) < page.size.all / 2
        post_of[box] = box if is_post else post_of[box.parent]
    styles: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for number, unit in enumerate(page.units):
        if post := post_of[unit.box]:
            named = unit.box if unit.box is post or len(unit.box.names) > 1 else unit.box.parent or post
            styles[(*post.names[:2], *named.names[:3])].append(number)
    content = _kept_sizes(page, kept)
    for numbers in styles.values():
        shown = [page.units[number] for number in numbers if kept[number]]
        size = sum(unit.size for unit in shown)
        is_a_thread = len({post_of[unit.box] for unit in shown}) > 1 and size > content.all / 5
        if is_a_thread and size * 3 > sum(page.units[number].size for number in numbers):
            for number in numbers:
                kept[number] = True


def _keep_authors(page: Groupings, chances: Sequence[float], kept: list[bool]) -> None:
    """Keep the first name in each post that stays."""
    content = _kept_sizes(page, kept)
    names: dict[Box, int] = {}
    for number, unit in enumerate(page.units):
        # A single letter is an initial that stands in for a portrait.
        if 1 < unit.size <= 80 and not _AUTHOR_WORDS.isdisjoint(unit.names + unit.box.names):
            for box in page.outwards(page.groups[number]):
                if content.within(box) > 80 or content.within(box) * 2 > page.size.within(box):
                    names.setdefault(box, number)
                    break
    styles = Counter(page.units[number].box.names[:3] for number in names.values())
    for number in names.values():
        kept[number] = kept[number] or styles[page.units[number].box.names[:3]] > 1


def _keep_headings(page: Groupings, chances: Sequence[float], kept: list[bool]) -> None:
    """Keep each heading whose section stays."""
    content = _kept_sizes(page, kept)
    ends = [len(kept)] * 7  # For each level, this is the place of the next heading at that level or above.
    for number, _ in reversed(page.sections):
        if level := page.levels[number]:
            if any(kept[number + 1 : number + 3]):
                headed = number + 1, ends[level]
                kept[number] = kept[number] or content.between(*headed) * 2 > page.size.between(*headed)
            ends[level:] = [number] * (7 - level)


def _keep_headline(page: Groupings, chances: Sequence[float], kept: list[bool]) -> None:
    """Keep the page's headline, and the price beside a product's."""
    headings = [number for number, level in enumerate(page.levels) if level == 1]
    title = page.declared.title.casefold()
    in_title = [number for number in headings if page.units[number].text.casefold()[:40] in title]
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


def _is_a_link(unit: TextRun) -> bool:
    return unit.linked > 0.7 * unit.size


def _kept_sizes(page: Groupings, kept: list[bool]) -> Totals:
    """Return the sizes of the units that are kept so far."""
    return Totals(map(mul, page.sizes, kept))


class _RunningText(NamedTuple):
    """A _RunningText is where the prose of an article stands, in numbers of units."""

    box: Box
    headline: int
    first: int
    last: int
    size: float


def _find_text(page: Groupings, chances: Sequence[float], kept: list[bool]) -> _RunningText | None:
    """Find the running text of a page that is mostly that."""
    prose = [
        unit.size * chance if keep and not carded and unit.size >= PROSE_SIZE and unit.linked * 2 < unit.size else 0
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


def _keep_captions_and_facts(page: Groupings, chances: Sequence[float], kept: list[bool]) -> None:
    """Keep the captions within an article, and the key facts between its headline and its text."""
    if text := _find_text(page, chances, kept):
        for number in range(text.headline, min(text.last + 3, text.box.end)):
            if not (kept[number] or page.in_card[number]):
                kept[number] = _is_a_caption(page, number) or (number < text.first and _is_a_fact(page, number))


def _drop_teasers(page: Groupings, chances: Sequence[float], kept: list[bool]) -> None:
    """Drop cards, rails and lists that lead to other pages, if they stand outside an article's text."""
    text = _find_text(page, chances, kept)
    if text is None or any(unit.box.tag == "pre" for unit in page.units[text.box.start : text.box.end]):
        return
    articles = (box for box in page.boxes if box.tag == "article")
    if not (page.declared.is_article or any(box.start <= text.box.start < text.box.end <= box.end for box in articles)):
        return
    content = _kept_sizes(page, kept)
    cards = [card for card in page.cards if card.start > text.last or card.end <= text.headline]
    rails = [
        box
        for box in page.boxes
        if not _RAIL_WORDS.isdisjoint(box.names)
        and (box.end <= text.first or box.start > text.first)
        and content.within(box) < text.size / 2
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


def _drop_comments(page: Groupings, chances: Sequence[float], kept: list[bool]) -> None:
    """Drop the comments under an article. In a thread they are the content."""
    if not page.declared.is_article or any("forum" in box.names for box in page.boxes):
        return
    sure = Totals(size if chance > SURE else 0 for size, chance in zip(page.sizes, chances, strict=True))
    for box in (box for box in page.boxes if not _COMMENT_WORDS.isdisjoint(box.names)):
        before = sure.between(0, box.start)
        if before > max(MIN_TEXT, 4 * (sure.all - before)):
            kept[box.start : box.end] = [False] * (box.end - box.start)


def _is_a_caption(page: Groupings, number: int) -> bool:
    unit = page.units[number]
    return unit.size > 30 and unit.linked * 2 < unit.size and not _CAPTION_WORDS.isdisjoint(unit.box.names)


def _is_a_fact(page: Groupings, number: int) -> bool:
    """Tell whether a unit between the headline and the text is one of several key facts, or their title."""
    unit, group = page.units[number], page.groups[number]
    if unit.box.tag == "grid":
        return True
    if page.linked.within(group) * 2 >= page.size.within(group):
        return False
    if unit.box.tag in ("dt", "dd"):
        return True
    for box in page.outwards(group)[:2]:
        if not _FACT_WORDS.isdisjoint(box.names) or _FACTS_TITLE.fullmatch(page.units[box.start].text.rstrip(":")):
            return True
    # Each of a row of small boxes holds a label and its value.
    members = page.units[group.start : group.end]
    if len(members) == 2 and page.twins[group.path] > 1 and all(member.size <= _SHORT_FACT for member in members):
        return not page.linked.within(group)
    near = page.units[max(number - 1, group.start) : min(number + 2, group.end)]
    return _is_labelled(unit) and sum(map(_is_labelled, near)) > 1


def _is_labelled(unit: TextRun) -> bool:
    """Tell a line such as "Region: North", or an item whose label is in bold."""
    is_a_bold_item = unit.box.tag == "li" and "strong" in unit.names and not unit.linked
    return is_a_bold_item or bool(_LABELLED.fullmatch(unit.text))


def _keep_notes(page: Groupings, chances: Sequence[float], kept: list[bool]) -> None:
    """Keep a footnote with its mark, and a tab's label with its panel."""
    count = Totals(kept)
    for marked, note in page.notes:
        if count.within(marked):
            kept[note.start : note.end] = [True] * (note.end - note.start)
