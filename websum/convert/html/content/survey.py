"""Cuts a page into the units that are kept or dropped, each within its nest of boxes."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, field

from websum.convert.html.dom import BLOCKS, Closer, Dom, Node, skip, walk

MAX_UNITS = 4000

_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,20}")


@dataclass(slots=True, eq=False)
class Box:
    """A block element. It holds `units[start:end]`."""

    node: Node
    tag: str
    parent: Box | None
    names: tuple[str, ...]  # Its tag, and the words in its class, id and role.
    path: int  # The same for boxes that are styled alike, within boxes that are styled alike.
    start: int
    end: int = 0
    images: int = 0


@dataclass(slots=True, eq=False)
class Unit:
    """A run of text between block boundaries, or a whole code block or data table."""

    box: Box
    nodes: list[Node] = field(default_factory=list)
    names: tuple[str, ...] = ()  # The words in the classes of its inline elements.
    text: str = ""
    size: int = 0  # Sizes are in UTF-8 bytes, which track the number of words in every script.
    linked: int = 0
    links: int = 0


@dataclass(slots=True)
class Survey:
    units: list[Unit]
    boxes: list[Box]  # In page order, from the body on, and only those that hold a unit.
    images: list[tuple[Node, Box, int]]  # Those that stand alone, each with the number of units before it.


class _TooLargeError(Exception):
    pass


def survey(dom: Dom) -> Survey | None:
    """None for a page of more than MAX_UNITS units."""
    surveyor = _Surveyor(dom)
    try:
        walk(dom.body, surveyor.enter, surveyor.text)
        surveyor.leave_box()
    except _TooLargeError:
        return None
    return Survey(surveyor.units, [box for box in surveyor.boxes if box.end > box.start], surveyor.images)


@functools.lru_cache(maxsize=1024)
def _words(names: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word.lower() for word in _NAME_WORD.findall(names, 0, 300)))


@functools.lru_cache(maxsize=4096)
def _describe(tag: str, classes: str | None, *others: str | None) -> tuple[tuple[str, ...], int]:
    """A box's names, and a number for how it is styled."""
    style = _words(classes or "")
    return (f"<{tag}>", *style, *_words(" ".join(filter(None, others)))), hash((tag, style[:2]))


class _Surveyor:
    def __init__(self, dom: Dom) -> None:
        self._roles = dom.roles
        self._box = Box(dom.body, "body", None, (), 0, 0)
        self.boxes = [self._box]
        self.units: list[Unit] = []
        self.images: list[tuple[Node, Box, int]] = []
        self._unit: Unit | None = None
        self._texts: list[str] = []
        self._inline_names: list[str] = []
        self._inline_images: list[Node] = []
        self._in_link = False
        self._link_counted = False

    def enter(self, node: Node, tag: str) -> Closer | None:
        if tag in BLOCKS:
            return self._enter_box(node, tag)
        if tag in ("img", "iframe"):
            self._box.images += 1
            self._inline_images.append(node)
            return skip
        attributes = node.attributes
        if len(self._inline_names) < 6:
            self._inline_names.append(f"{attributes.get('class') or ''} {tag if tag != 'span' else ''}")
        if tag == "a" and "href" in attributes:
            self._in_link, self._link_counted = True, False
            return self._leave_link
        return None

    def text(self, node: Node) -> None:
        text = (node.text_content or "").strip()
        if not text:
            return
        if (unit := self._unit) is None:
            unit = self._unit = Unit(self._box)
        unit.nodes.append(node)
        self._texts.append(text)
        if self._in_link:
            unit.linked += len(text.encode())
            unit.links += not self._link_counted
            self._link_counted = True

    def leave_box(self) -> None:
        if self._unit or self._inline_names or self._inline_images:
            self._end_unit()
        box = self._box
        box.end = len(self.units)
        if box.parent:
            box.parent.images += box.images
            self._box = box.parent

    def _enter_box(self, node: Node, tag: str) -> Closer:
        if self._unit or self._inline_names or self._inline_images:
            self._end_unit()
        get = node.attributes.get
        role = self._roles.get(node.mem_id, tag)
        tag = "main" if get("role") == "main" else role if role in ("pre", "grid") else tag
        names, style = _describe(tag, get("class"), get("id"), get("role"), get("itemprop"))
        self._box = Box(node, tag, self._box, names, hash((self._box.path, style)), len(self.units))
        self.boxes.append(self._box)
        if tag not in ("pre", "grid"):
            return self.leave_box
        links = node.css("a[href]") if tag == "grid" else []
        self._unit = Unit(self._box, linked=sum(len(link.text(strip=True)) for link in links), links=len(links))
        self._texts.append(node.text(separator=" " if tag == "grid" else ""))
        self.leave_box()
        return skip

    def _end_unit(self) -> None:
        if unit := self._unit:
            unit.text = " ".join(" ".join(self._texts).split())
            unit.size = len(unit.text.encode()) or 1
            unit.names = _words(" ".join(self._inline_names))
            unit.nodes += self._inline_images
            self.units.append(unit)
            if len(self.units) > MAX_UNITS:
                raise _TooLargeError
            self._unit = None
            self._texts.clear()
        elif self._inline_images:
            self.images += [(image, self._box, len(self.units)) for image in self._inline_images]
        self._inline_names.clear()
        self._inline_images.clear()

    def _leave_link(self) -> None:
        self._in_link = False
