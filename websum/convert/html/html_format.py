"""Writes what is left of a page as HTML, with only the attributes that carry meaning or help to write a selector."""

from __future__ import annotations

import re
from html import escape

from websum.convert.html.dom import BLOCKS, Closer, Dom, Node, skip, walk
from websum.convert.html.links import Resolver
from websum.convert.writing import one_line, visible

_ATTRIBUTES = frozenset({"id", "class", "href", "src", "alt", "colspan", "rowspan", "start", "lang", "datetime"})
_VOID = frozenset({"br", "hr", "img", "wbr", "col", "source", "input", "area", "track"})
_ON_ONE_LINE = frozenset({"td", "th"})


class HtmlWriter:
    """An HtmlWriter produces the text of `format="html"`."""

    def __init__(self, dom: Dom, resolver: Resolver, selected: set[int]) -> None:
        """With `selected`, the elements around those are left out."""
        self._dom, self._resolver, self._selected = dom, resolver, selected
        self._pieces: list[str] = []
        self._length = 0
        self._anchors: dict[str, int] = {}
        self._preformatted = 0
        self._inside = not selected

    def write(self) -> tuple[str, dict[str, int]]:
        """Return the HTML, without the wrappers around all of it, and the offset of each id in it."""
        root = self._dom.body
        while not self._selected and (only := _only_child(root)) and (inner := _only_child(only)):
            if only.tag != "div" or inner.tag not in ("div", "main", "article", "section"):
                break
            root = only
        walk(root, self._enter, self._text)
        text = "".join(self._pieces).rstrip()
        return text, {name: offset for name, offset in self._anchors.items() if offset < len(text)}

    def _add(self, piece: str) -> None:
        if piece:
            self._pieces.append(piece)
            self._length += len(piece)

    def _at_line_start(self) -> bool:
        return not self._pieces or self._pieces[-1].endswith("\n")

    def _text(self, node: Node) -> None:
        text = visible(node.text_content or "")
        if not self._preformatted:
            text = re.sub(r"\s+", " ", text)
            text = text.lstrip() if self._at_line_start() or self._pieces[-1].endswith(" ") else text
        self._add(escape(text, quote=False))

    def _enter(self, node: Node, tag: str) -> Closer | None:
        is_outermost = not self._inside
        if is_outermost and node.mem_id not in self._selected:
            return None
        if node.id:
            self._anchors.setdefault(node.id, self._length)
        if tag not in _VOID and node.first_child is None and tag not in (*_ON_ONE_LINE, "iframe"):
            return skip
        is_struck = node.mem_id in self._dom.struck and tag not in _VOID
        self._add(f"<{tag}{self._attributes(node)}>" + "<del>" * is_struck)
        is_code = self._dom.roles.get(node.mem_id, tag) == "pre"
        self._inside = True
        self._preformatted += is_code

        def close() -> None:
            self._preformatted -= is_code
            self._inside = not is_outermost
            self._add("" if tag in _VOID else "</del>" * is_struck + f"</{tag}>")
            if (is_outermost or (tag in BLOCKS and tag not in _ON_ONE_LINE)) and not self._preformatted:
                self._add("\n")

        return close

    def _attributes(self, node: Node) -> str:
        written = []
        for name, raw in node.attributes.items():
            if raw and name in _ATTRIBUTES:
                value = self._resolver.absolute(raw) if name in ("href", "src") else one_line(raw)[:300]
                written += [f' {name}="{escape(value)}"'] if value else []
        return "".join(written)


def _only_child(node: Node) -> Node | None:
    children = [child for child in node.iter(include_text=True, skip_empty=True) if not child.is_comment_node]
    return children[0] if len(children) == 1 and children[0].is_element_node else None
