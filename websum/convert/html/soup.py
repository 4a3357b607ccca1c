"""Beautiful Soup nodes that are cheap to make, since markdownify otherwise spends half of its time on its tree."""

from __future__ import annotations

from typing import Any

from bs4.element import NavigableString, Tag


class Text(NavigableString):
    parent: Element | None = None
    previous_sibling = next_sibling = None


class Element(Tag):
    """Has a parent, siblings and children, which is all that markdownify reads."""

    parent: Element | None = None
    previous_sibling = next_sibling = None
    contents: list[Any]

    value = ""  # A link's target, an item's marker, a code block's language, or text that needs no escaping.
    anchors: tuple[str, ...] = ()
    written = ""  # The Markdown of all that it holds, in place of any children.
    source = ""  # An image's address.
    opens_group = False  # Whether a row is the first of its <thead>, <tbody> or <tfoot>.
    span = (1, 1)  # A cell's columns and rows.

    def __init__(self, name: str, parent: Element | None = None) -> None:
        self.name = name
        self.contents = []
        if parent is not None:
            parent.adopt(self)

    def adopt(self, child: Element | Text) -> None:
        if contents := self.contents:
            child.previous_sibling = last = contents[-1]
            last.next_sibling = child
        child.parent = self
        contents.append(child)

    def add_text(self, text: str) -> None:
        self.adopt(str.__new__(Text, text))

    def last_named(self, *names: str) -> Element | None:
        last = self.contents[-1] if self.contents else None
        return last if isinstance(last, Element) and last.name in names else None

    def find_parent(self, *args: Any, **kwargs: Any) -> None:
        """markdownify asks every tag whether it is within <pre>. None is: a code block holds only text."""
