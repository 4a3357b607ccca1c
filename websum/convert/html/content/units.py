"""Cuts a page into the units that are kept or dropped, each within its nest of boxes."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, field

from websum.convert.html.dom import BLOCKS, Dom, Node, ancestors

MAX_UNITS = 4000
_MAX_DEPTH = 150  # All that lies deeper is one unit.
_MIN_LINK_LIST = 3

_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,20}")
_PICTURES = ("img", "iframe")


@dataclass(slots=True, eq=False)
class Box:
    """A block element. It holds `units[start:end]`."""

    node: Node
    tag: str
    parent: Box | None
    start: int
    end: int = 0
    images: int = 0
    names: tuple[str, ...] = ()  # Its tag, and the words in its class, id and role.
    path: int = 0  # The same for boxes that are styled alike, within boxes that are styled alike.


@dataclass(slots=True, eq=False)
class Unit:
    """A run of text between block boundaries, or a whole code block, data table or list of links."""

    box: Box
    nodes: list[Node]
    text: str
    size: int  # Sizes are in UTF-8 bytes, which track the number of words in every script.
    linked: int = 0
    links: int = 0
    href: str = ""  # Of its first link.
    names: tuple[str, ...] = ()  # The words in the classes of its inline elements.


@dataclass(slots=True)
class PageUnits:
    units: list[Unit] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)  # In page order, from the body on, and only those that hold a unit.
    # Those that stand alone, each with the number of units before it.
    images: list[tuple[Node, Box, int]] = field(default_factory=list)
    notes: list[tuple[Box, Box]] = field(default_factory=list)  # Where each footnote's mark is, and the note.


class _TooLargeError(Exception):
    pass


def split_into_units(dom: Dom) -> PageUnits | None:
    """None for a page of more than MAX_UNITS units."""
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
    return tuple(dict.fromkeys(map(str.lower, _NAME_WORD.findall(names, 0, 300))))


@functools.lru_cache(maxsize=4096)
def _describe(tag: str, classes: str | None, *others: str | None) -> tuple[tuple[str, ...], int]:
    """A box's names, and a number for how it is styled."""
    style = _words(classes) if classes else ()
    more = _words(" ".join(filter(None, others))) if any(others) else ()
    return (f"<{tag}>", *style, *more), hash((tag, style[:2]))


class _Splitter:
    def __init__(self, dom: Dom) -> None:
        self._roles = dom.roles
        self.page = PageUnits()
        # Of the run of text that is being read.
        self._nodes: list[Node] = []
        self._texts: list[str] = []
        self._linked: list[str] = []
        self._hrefs: list[str] = []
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
        for node in parent.iter(include_text=True, skip_empty=True):
            tag = node.tag
            if tag == "-text" or (not depth and tag not in BLOCKS):
                if text := node.text().strip():
                    self._nodes.append(node)
                    self._texts.append(text)
                    if href is not None:
                        self._linked.append(text)
                        if not self._hrefs or self._hrefs[-1] is not href:
                            self._hrefs.append(href)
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
        text = " ".join(box.node.text(separator="" if box.tag == "pre" else " ").split())
        unit = Unit(box, [], text, len(text.encode()) or 1, links=len(links))
        if links:
            unit.href = links[0].attrs.sget("href")
            in_links = unit.size if box.tag == "ul" else len("".join(link.text(strip=True) for link in links).encode())
            unit.linked = min(in_links, unit.size)
        self.page.units.append(unit)

    def _end_run(self, box: Box) -> None:
        units = self.page.units
        if not self._texts:
            self.page.images += [(image, box, len(units)) for image in self._images]
            self._images.clear()
            return
        text = " ".join(" ".join(self._texts).split())
        unit = Unit(box, self._nodes + self._images, text, len(text.encode()))
        if self._hrefs:
            unit.linked = min(len("".join(self._linked).encode()), unit.size)
            unit.links, unit.href = len(self._hrefs), self._hrefs[0]
            self._linked.clear()
            self._hrefs.clear()
        if self._inline:
            names = [f"{node.attrs.get('class') or ''} {node.tag}" for node in self._inline[:6]]
            unit.names = _words(" ".join(names).replace(" span", ""))
        units.append(unit)
        self._nodes.clear()
        self._texts.clear()
        self._images.clear()


def _only_links(bullets: Node) -> list[Node]:
    """The links of a list that has nothing else. Such lists are a third of a page's lines, and stay or go whole."""
    links = bullets.css("a")
    if len(links) < _MIN_LINK_LIST or bullets.css_first("p,h1,h2,h3,h4,img"):
        return []
    return links if sum(len(link.text(strip=True)) for link in links) == len(bullets.text(strip=True)) > 0 else []
