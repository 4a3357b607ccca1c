"""Cuts a page into the units that are kept or dropped, and groups them by enclosing box, by styling and by heading."""

from __future__ import annotations

import functools
import re
import string
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from operator import sub
from typing import NamedTuple, TypeVar

from websum.convert.html.dom import BLOCKS, HEADINGS, Dom, Node, ancestors, size_of

MAX_UNITS = 4000  # A page with more units or more paragraphs is not classified.
_MAX_DEPTH = 150  # All that lies deeper is one unit.
_MIN_LINK_LIST = 3  # A list of this many links and nothing else is one unit.

_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,20}")
_PICTURES = ("img", "iframe")

LEVELS = 4  # A unit is described by this many of the groups around it.
_CARD_SIZE = 600  # The most bytes of text in a card.
_CARD_UNITS = 10  # The most units in a card.
_LEVEL_OF = {tag: int(tag[1]) for tag in HEADINGS}
_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))

Key = TypeVar("Key", bound=Hashable)


@dataclass(slots=True, eq=False)
class Box:
    """A Box is a block element. It holds `units[start:end]`."""

    node: Node
    tag: str
    parent: Box | None
    start: int
    end: int = 0
    images: int = 0
    names: tuple[str, ...] = ()  # The box's tag, and the words in its class, id and role.
    path: int = 0  # The same for boxes that are styled alike, within boxes that are styled alike.


@dataclass(slots=True, eq=False)
class TextRun:
    """A TextRun is a run of text between block boundaries, or a whole code block, data table or list of links."""

    box: Box
    nodes: list[Node]
    text: str
    size: int  # Sizes are in UTF-8 bytes, which track the number of words in every script.
    linked: int = 0
    href: str = ""  # The address of the first link.
    names: tuple[str, ...] = ()  # The words in the classes of its inline elements.


@dataclass(slots=True)
class PageUnits:
    """PageUnits are a page's units, with the boxes, pictures and footnotes that go with them."""

    units: list[TextRun] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)  # The boxes that hold a unit, in page order from the body on.
    # Each picture that stands alone is listed with its box, and the number of units before it.
    images: list[tuple[Node, Box, int]] = field(default_factory=list)
    notes: list[tuple[Box, Box]] = field(default_factory=list)  # Where each footnote's mark is, and the note.


class _TooLargeError(Exception):
    """A _TooLargeError ends the walk of a page that has more than MAX_UNITS."""


def split_into_units(dom: Dom) -> PageUnits | None:
    """Cut a page into units, or return None if it has more than MAX_UNITS."""
    if len(dom.tagged("p", "pre", *HEADINGS)) > MAX_UNITS:  # Counting spares a long page a tenth of its conversion.
        return None
    splitter = _Splitter(dom)
    try:
        splitter.add_box(dom.body, "body", None, _MAX_DEPTH)
    except _TooLargeError:
        return None
    page = splitter.page
    page.boxes = [box for box in page.boxes if box.end > box.start]
    for box in page.boxes:
        if box.parent:
            get = box.node.attributes.get
            box.tag = "main" if get("role") == "main" else box.tag
            names, style = _describe(box.tag, get("class"), get("id"), get("role"), get("itemprop"), get("data-testid"))
            box.names = names + box.names
            box.path = hash((box.parent.path, style))
    by_node = {box.node.mem_id: box for box in page.boxes} if dom.notes else {}
    for mark, note in dom.notes:
        marked = next((by_node[up.mem_id] for up in ancestors(mark, 12) if up.mem_id in by_node), None)
        if marked and note.mem_id in by_node:
            page.notes.append((marked, by_node[note.mem_id]))
    return page


@functools.lru_cache(maxsize=2048)
def _words(names: str) -> tuple[str, ...]:
    """Split class names and ids into their words, in lower case."""
    return tuple(dict.fromkeys(map(str.lower, _NAME_WORD.findall(names, 0, 300))))


@functools.lru_cache(maxsize=4096)
def _describe(tag: str, classes: str | None, *others: str | None) -> tuple[tuple[str, ...], int]:
    """Return a box's names, and a number for how it is styled."""
    style = _words(classes) if classes else ()
    more = _words(" ".join(filter(None, others))) if any(others) else ()
    return (f"<{tag}>", *style, *more), hash((tag, style[:2]))


class _Splitter:
    """A _Splitter walks a page and collects its units and boxes."""

    def __init__(self, dom: Dom) -> None:
        self._roles = dom.roles
        self.page = PageUnits()
        # These gather the run of text that is being read.
        self._nodes: list[Node] = []
        self._texts: list[str] = []
        self._linked: list[str] = []
        self._href = ""
        self._inline: list[Node] = []
        self._images: list[Node] = []

    def add_box(self, node: Node, tag: str, parent: Box | None, depth: int, href: str | None = None) -> Box:
        units = self.page.units
        box = Box(node, tag, parent, len(units))
        self.page.boxes.append(box)
        role = self._roles.get(node.mem_id, tag)
        if role == "pre" or role == "grid" or not depth:
            box.tag = role if depth else tag
            self._add_whole(box, node.css("a[href]") if role == "grid" else [])
        elif role == "ul" and (links := _only_links(node)):
            self._add_whole(box, links)
        else:
            self._read(node, box, depth - 1, href)
            if self._texts or self._images:
                self._end_run(box)
        box.end = len(units)
        if box.end > MAX_UNITS:
            raise _TooLargeError
        if parent:
            parent.images += box.images
        return box

    def _read(self, parent: Node, box: Box, depth: int, href: str | None) -> None:
        """Add the children of `parent` to `box`. `href` is that of the link around them, if there is one."""
        for node in parent.iter(include_text=True, skip_empty=True):
            tag = node.tag
            if tag == "-text" or (not depth and tag not in BLOCKS):
                if text := node.text().strip():
                    self._nodes.append(node)
                    self._texts.append(text)
                    if href is not None:
                        self._href = self._href if self._linked else href
                        self._linked.append(text)
            elif tag in BLOCKS:
                if self._texts or self._images:
                    self._end_run(box)
                self._inline.clear()
                if node.first_child is not None:
                    inner = self.add_box(node, tag, box, depth, href)
                    if parent is not box.node:  # Within a link or a custom element, whose names describe it too.
                        inner.names = _words(f"{parent.tag} {parent.attrs.get('class') or ''}")
                    self._inline.clear()
            elif tag in _PICTURES:
                box.images += 1
                self._images.append(node)
            elif node.first_child is not None:
                self._inline.append(node)
                self._read(node, box, depth - 1, node.attrs.get("href", href) if tag == "a" else href)

    def _add_whole(self, box: Box, links: list[Node]) -> None:
        """Make one unit of all that a box holds."""
        text = " ".join(box.node.text(separator="" if box.tag == "pre" else " ").split())
        unit = TextRun(box, [], text, len(text.encode()) or 1)
        if links:
            unit.href = links[0].attrs.sget("href")
            in_links = unit.size if box.tag == "ul" else len("".join(link.text(strip=True) for link in links).encode())
            unit.linked = min(in_links, unit.size)
        self.page.units.append(unit)

    def _end_run(self, box: Box) -> None:
        """Make a unit of the text that was gathered. Pictures with no text beside them are listed alone."""
        units = self.page.units
        if not self._texts:
            self.page.images += [(image, box, len(units)) for image in self._images]
            self._images.clear()
            return
        text = " ".join(" ".join(self._texts).split())
        unit = TextRun(box, self._nodes + self._images, text, len(text.encode()))
        if self._linked:
            unit.linked, unit.href = min(len("".join(self._linked).encode()), unit.size), self._href
            self._linked.clear()
        if self._inline:
            names = [f"{node.attrs.get('class') or ''} {node.tag}" for node in self._inline[:6]]
            unit.names = _words(" ".join(names).replace(" span", ""))
        units.append(unit)
        self._nodes.clear()
        self._texts.clear()
        self._images.clear()


def _only_links(bullets: Node) -> list[Node]:
    """Return the links of a list that has nothing else. Such lists are a third of a page's lines."""
    links = bullets.css("a")
    if len(links) < _MIN_LINK_LIST or bullets.css_first("p,h1,h2,h3,h4,img"):
        return []
    return links if sum(size_of(link) for link in links) == size_of(bullets) > 0 else []


class Declared(NamedTuple):
    """Declared is what a page says of itself in its head."""

    title: str = ""
    description: str = ""
    kinds: str = ""  # The page's types, by Open Graph and schema.org.

    @property
    def is_article(self) -> bool:
        kinds = self.kinds.lower()
        return bool(re.search("article|blogposting", kinds)) and not re.search("forum|qapage", kinds)


class Totals:
    """Totals give the sum of one value over any run of units, in constant time."""

    def __init__(self, values: Iterable[float]) -> None:
        self.before = [0.0, *accumulate(values)]
        self.all = self.before[-1]

    def within(self, box: Box) -> float:
        return self.before[box.end] - self.before[box.start]

    def between(self, start: int, end: int) -> float:
        return self.before[end] - self.before[start]

    def windows(self, width: int) -> Iterable[float]:
        """Yield the sum of the `width` units before each place, going on until none is left in the window."""
        return map(sub, self.before + [self.all] * width, [0.0] * width + self.before)


def first_words(text: str) -> frozenset[str]:
    """Return the words that a text opens with, in lower case and without ASCII punctuation."""
    return frozenset(text[:120].lower().encode().translate(_PUNCTUATION).decode().split())


def numbered(keys: Iterable[Key]) -> tuple[list[Key], list[int]]:
    """Return the distinct keys, and the place of each key among those."""
    places: dict[Key, int] = {}
    numbers = [places.setdefault(key, len(places)) for key in keys]
    return list(places), numbers


def _is_a_linked_title(unit: TextRun, level: int) -> bool:
    """Tell whether a unit is nearly all one link to another page, and says more than "Read more" does."""
    return unit.linked > 0.8 * unit.size and unit.size > (10 if level else 25) and not unit.href.startswith("#")


class Groupings:
    """A Groupings holds the groupings of a page's units that the features and the verdicts both use."""

    def __init__(self, page: PageUnits, declared: Declared) -> None:
        self.units, self.boxes, self.body, self.declared = page.units, page.boxes, page.boxes[0], declared
        self.notes = page.notes
        self.sizes = [unit.size for unit in self.units]
        self.size, self.linked = Totals(self.sizes), Totals([unit.linked for unit in self.units])
        # A wrapper adds nothing to what it wraps, so each box's `larger` is the nearest one that holds more.
        self.larger: dict[Box, Box] = {}
        for box in self.boxes:
            parent = box.parent or box
            wraps = box.parent is not None and parent.end - parent.start == box.end - box.start
            self.larger[box] = self.larger[parent] if wraps else parent
        # A unit's group is the smallest box that holds another unit too, and its nest is the groups around that.
        self.groups = [unit.box if unit.box.end - unit.box.start > 1 else self.larger[unit.box] for unit in self.units]
        self.distinct_groups, self.group_numbers = numbered(self.groups)
        self.nests = [self.outwards(group) for group in self.distinct_groups]
        _, self.path_numbers = numbered([unit.box.path for unit in self.units])
        self.twins = Counter([box.path for box in self.boxes])
        self.levels = [_LEVEL_OF.get(unit.box.tag, 0) for unit in self.units]
        starts = [0, *(number for number, level in enumerate(self.levels) if level and number), len(self.units)]
        self.sections = list(pairwise(starts))  # From each heading to the next.
        self.section_numbers = [number for number, (start, end) in enumerate(self.sections) for _ in range(start, end)]
        self.words = [first_words(unit.text) for unit in self.units]
        self.cards = self._find_cards()
        self.in_card = [False] * len(self.units)
        for card in self.cards:
            self.in_card[card.start : card.end] = [True] * (card.end - card.start)

    def outwards(self, group: Box) -> list[Box]:
        """Return a group and the groups around it, LEVELS in all."""
        boxes = [group]
        while len(boxes) < LEVELS:
            boxes.append(self.larger[boxes[-1]])
        return boxes

    def smallest_holding(self, totals: Totals, share: float) -> Box:
        """Return the smallest box with `share` of the total. That is over a half, so it holds the middle."""
        enough = totals.all * share
        if enough <= 0:
            return self.body
        box = self.units[bisect_left(totals.before, totals.all / 2) - 1].box
        while box.parent and totals.within(box) < enough:
            box = box.parent
        return box

    def common_boxes(self, number: int) -> list[Box]:
        """For each unit, return the smallest box that holds both it and unit `number`."""
        common = [self.body] * len(self.units)
        box: Box | None = self.units[number].box
        start = end = number
        while box:
            common[box.start : start] = [box] * (start - box.start)
            common[end : box.end] = [box] * (box.end - end)
            start, end, box = box.start, box.end, box.parent
        return common

    def _find_cards(self) -> list[Box]:
        """Find teasers and products: small boxes, styled alike, each with a title that links to another page."""
        titles = Totals(map(_is_a_linked_title, self.units, self.levels)).before
        cards: list[Box] = []
        end = 0
        for box in self.boxes:
            if box.start < end or self.twins[box.path] < 2 or titles[min(box.start + 3, box.end)] == titles[box.start]:
                continue
            is_small = box.end - box.start <= _CARD_UNITS and self.size.within(box) <= _CARD_SIZE
            if is_small and box.tag != "p" and (box.end - box.start > 1 or box.images or box.tag == "li"):
                cards.append(box)
                end = box.end
        styles = Counter(card.path for card in cards)
        return [card for card in cards if styles[card.path] > 1]
