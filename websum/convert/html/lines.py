"""Gathers running text into lines, which are paragraphs and headings that hold only text and inline formats.

The lines are Beautiful Soup nodes of a cheap kind, since markdownify otherwise spends half of its time on its tree.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from bs4.element import NavigableString, Tag

from websum.convert.html.dom import Closer, Node
from websum.convert.writing import visible

_NEVER_JOINED = ("code", "sup", "sub")
_CHANGE_THE_MEANING = ("sup", "sub", "del")
_MAX_ANCHORS = 100  # A line that has this many anchors takes no more.
# Where two elements meet like this, a stylesheet sets them apart: "Price" "$5", or "12" "Replies".
_SEAM = re.compile(r"[a-z][A-Z$€£\d]|[\d%!?:)][A-Z$€£]")
_UNUSUAL_SPACE = re.compile("[\x0b\x1c-\x1f\x85]")


class Text(NavigableString):
    """A Text is a string within an Element."""

    parent: Element | None = None
    previous_sibling = next_sibling = None


class Element(Tag):
    """An Element has a parent, siblings and children, which is all that markdownify reads of a tag."""

    parent: Element | None = None
    previous_sibling = next_sibling = None
    contents: list[Any]

    anchors: tuple[str | int, ...] = ()  # The ids that lead here, and the numbers of the regions that begin here.
    ends: tuple[int, ...] = ()  # The numbers of the regions that end with this line.
    written = ""  # The finished text of all that it holds, in place of any children.
    source = ""  # An image's address.
    opens_group = False  # Whether a row is the first of its <thead>, <tbody> or <tfoot>.
    span = (1, 1)  # A cell's columns and rows.

    def __init__(self, name: str, parent: Element | None = None, value: str = "") -> None:
        """`value` is a link's target, an item's marker, what follows a fence, or text that needs no escaping."""
        self.name, self.value = name, value
        self.contents = []
        if parent is not None:
            parent.adopt(self)

    def adopt(self, child: Element | Text) -> None:
        if contents := self.contents:
            child.previous_sibling = last = contents[-1]
            last.next_sibling = child
        child.parent = self
        contents.append(child)

    def last_named(self, *names: str) -> Element | None:
        """Return the last child, if it is an element with one of `names`."""
        last = self.contents[-1] if self.contents else None
        return last if isinstance(last, Element) and last.name in names else None

    def find_parent(self, *args: Any, **kwargs: Any) -> None:
        """markdownify asks every tag whether it is within <pre>. None is: a code block holds only text."""


class Format(NamedTuple):
    """A Format is an inline style, such as "strong", or a link with its target."""

    name: str
    target: str = ""


class Lines:
    """Lines takes text and formats in page order, and builds the line that they belong to.

    A format opens only when text arrives, so none is empty, spans two lines, or begins or ends with a space.
    """

    def __init__(self, new_line: Callable[[], Element], stands_apart: Callable[[Node], bool]) -> None:
        self._new_line, self._stands_apart = new_line, stands_apart
        self.line: Element | None = None
        self.latest: Element | None = None  # The last line or code block that was begun.
        self.anchors: list[str | int] = []  # These anchors lead to whatever text comes next.
        self.formats: list[Format] = []  # The next text is to have these formats.
        self._open: list[tuple[Format, Element]] = []  # The last text had these formats.
        self._run: list[str] = []  # The text since a format last opened or closed.
        self._gap = ""  # What stands before the next text: nothing, a space or a line break.
        self._changed = False  # Whether `formats` has changed since the last text.
        self._last = ""  # The last character that was written.
        self._spent: Format | None = None  # A link around several lines is shown on the first alone.

    def text_node(self, node: Node) -> None:
        """Add the visible words of a text node, with single spaces where a reader sees gaps."""
        raw = node.text_content or ""
        if raw.isspace():
            self._gap = self._gap or " "
            return
        text = " ".join(raw.split())
        if not (text.isascii() and text.isprintable()):
            raw = visible(_UNUSUAL_SPACE.sub(" ", raw))
            text = " ".join(raw.split())
        is_joined = not self._gap and self.line is not None
        if is_joined and (
            raw[:1].isspace() or ((text[:1].isalnum() or text[:1] in "$€£") and self._has_a_gap(node, text))
        ):
            self._gap = " "
        if text:
            self.write(text)
            if raw[-1].isspace():
                self._gap = " "

    def write(self, text: str) -> None:
        if self.line is None or self._changed or self._gap == "\n":
            self._prepare()
        elif self._gap:
            self._run.append(" ")
        self._gap, self._last = "", text[-1]
        self._run.append(text)
        if self.anchors:
            self.settle_anchors(self.line)

    def insert(self, name: str, value: str, source: str = "") -> None:
        """Add something that is not plain text, such as an image or a formula."""
        if self.has("code"):
            if value and name != "img":
                self.write(value)
            return
        self._prepare()
        Element(name, self._flush(), value).source = source
        self._gap = self._last = ""
        self.settle_anchors(self.line)

    def space(self) -> None:
        self._gap = self._gap or " "

    def line_break(self) -> None:
        """Break the line. Two breaks in a row end the paragraph."""
        if self._gap == "\n":
            self.end()
        else:
            self._gap = "\n"

    def end(self) -> None:
        """End the line, so that the next text begins another."""
        if self.line is not None:
            if self._open and self._run:
                self._spent = next((form for form, _ in self._open if form.name == "a"), self._spent)
            self._flush()
            self._open.clear()
            self.line = None
        self._gap = ""

    def ends_with_a_digit(self) -> bool:
        """Tell whether text that is written next would run on from a digit."""
        return self.line is not None and not self._gap and self._last.isdecimal()

    def has(self, name: str) -> bool:
        return any(form.name == name for form in self.formats)

    def begin(self, name: str, target: str = "") -> Closer | None:
        """Begin a format, and return the function that ends it. No format begins within itself.

        Markdown has no formats within code, so one that changes the meaning goes around its part of the code.
        """
        in_code = bool(self.formats) and self.formats[-1].name == "code"
        if self.formats and (self.has(name) or (in_code and name not in _CHANGE_THE_MEANING)):
            return None
        place = len(self.formats) - in_code
        self.formats.insert(place, Format(name, target))
        self._changed = True
        return lambda: self._finish(place)

    def settle_anchors(self, element: Element | None) -> None:
        """Give the anchors that are waiting for text to `element`."""
        if element is not None and self.anchors:
            if len(element.anchors) < _MAX_ANCHORS:
                element.anchors += tuple(self.anchors)
            self.anchors.clear()

    def _finish(self, place: int) -> None:
        del self.formats[place]
        self._changed = True

    def _prepare(self) -> None:
        """Open the line, close and open formats as needed, and put the gap between them."""
        if self.line is None:
            self.line = self.latest = self._new_line()
            self._gap = ""
        self._changed = False
        if not (self.formats or self._open or self._gap == "\n"):
            self._run += self._gap
            return
        is_title = self.line.name != "p"  # Already stands out, and emphasis within it is noise.
        wanted = [
            form
            for form in self.formats
            if form is not self._spent and not (is_title and form.name in ("strong", "em"))
        ]
        shared = 0
        for form, (opened, _) in zip(wanted, self._open, strict=False):
            # Two spans of code, or two superscripts, stay two. Emphasis that goes on after a space is joined.
            apart = form.name in _NEVER_JOINED and (self._gap == "\n" or (self._gap and form is not opened))
            if form != opened or apart:
                break
            shared += 1
        if shared < len(self._open):
            self._flush()
            del self._open[shared:]
        if self._gap == "\n":
            Element("br", self._flush())
        elif self._gap:
            self._run.append(" ")
        for form in wanted[shared:]:
            self._open.append((form, Element(form.name, self._flush(), form.target)))

    def _flush(self) -> Element:
        """Add the gathered text to the innermost open element, and return that element."""
        innermost = self._open[-1][1] if self._open else self.line
        assert innermost is not None
        if self._run:
            innermost.adopt(str.__new__(Text, "".join(self._run)))  # This skips the set-up of a NavigableString.
            self._run.clear()
        return innermost

    def _has_a_gap(self, node: Node, text: str) -> bool:
        """Tell whether a reader sees a gap before `text`, though the source has no space there."""
        if self._last in "([\"'“‘/" or self.has("code") or self.has("sup") or self.has("sub"):
            return False
        meeting: list[Node] = []  # The elements that begin or end here.
        while (before := node.prev) is None and len(meeting) < 4 and (parent := node.parent) is not None:
            meeting.append(node := parent)
        if before is None:
            return False
        if meeting and before.is_element_node and _SEAM.match(self._last + text[:1]):
            return before.tag not in ("wbr", "sub", "sup")
        while before is not None and before.is_element_node and len(meeting) < 8:
            meeting.append(before)
            before = before.last_child
        return any(map(self._stands_apart, meeting))
