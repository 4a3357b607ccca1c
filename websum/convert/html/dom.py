"""A parsed page, the rules that find things in it, and a walk that no nesting can overflow."""

from __future__ import annotations

import contextlib
import functools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from operator import attrgetter
from typing import Any, Literal

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from websum.convert.html.assembly import assemble
from websum.core.errors import ConversionError

MAX_OPEN_TAGS = 30_000  # The HTML parsing algorithm is quadratic in depth.
MIN_FALLBACK_LENGTH = 300

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
BLOCKS = HEADINGS | {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog", "div"),
    *("dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend", "li"),
    *("main", "menu", "nav", "noscript", "ol", "p", "pre", "search", "section", "summary", "table", "tbody", "td"),
    *("tfoot", "th", "thead", "tr", "ul"),
}

_XHTML = re.compile(r"<\?xml|xmlns=.http://www\.w3\.org/1999/xhtml")
_SELF_CLOSED = re.compile(r"<(script|style|title|textarea|iframe|a|span|div|p|i|b|em|strong|code)(\s[^<>]*)?/>")
_NESTING_TAG = re.compile(r"(?i)<(/?)(?:div|span|section|blockquote|ul|table|font)[\s>]")
_NAMED_IN_SELECTOR = re.compile(r"(\[role=[\w-]+\]|[.#][\w-]+|(?<!\S)[a-z][\w-]*)|\[[^\]]*\]|\([^)]*\)")
_MAX_CLASSES = 50
_PLAIN_CLASS = re.compile(r"\.[A-Za-z_][\w-]*", re.ASCII)

Node = LexborNode
Closer = Callable[[], object]


class Rules:
    """CSS selectors, each with the tags, classes, ids and roles it needs, so that most are never tried."""

    def __init__(self, *groups: str) -> None:
        self.needs = {selector: _needs(selector) for group in groups for selector in group.split(", ")}


@functools.lru_cache(maxsize=1024)
def _needs(selector: str) -> frozenset[str]:
    return frozenset(filter(None, _NAMED_IN_SELECTOR.findall(selector)))


class Dom:
    def __init__(self, html: str) -> None:
        html = html.removeprefix("\ufeff")
        if _XHTML.search(html, 0, 1000):  # An HTML parser takes <script/> as open, and loses the page in it.
            html = _SELF_CLOSED.sub(r"<\1\2></\1>", html)
        _refuse_deep_nesting(html)
        self.tree, self.length = _parse(html), len(html)
        self.body: Node = self.tree.body or _list_frames(self.tree)
        assemble(self.tree, html)
        self.scripts = self.tree.tags("script")  # Still readable once they are removed from the tree.
        self.stylesheet = "\n".join(
            style.text()
            for style in self.tree.tags("style")
            if style.attrs.sget("media").strip().lower() in ("", "all", "screen") and not _in_noscript(style)
        )
        self.ids = {node.id or "": node for node in reversed(self.tree.css("[id]"))}
        class_lists = dict.fromkeys([node.attrs["class"] or "" for node in self.tree.css("[class]")])
        self._classes = " ." + " .".join(dict.fromkeys(" ".join(class_lists).split())) + " "
        self.names = {*self._classes.split(), *map("#".__add__, self.ids)}
        self.names.update(f"[role={node.attrs.get('role')}]" for node in self.body.css("[role]"))
        self.names.update(map(attrgetter("tag"), chain(self.tree.css("head *"), self.body.traverse())))
        # By `mem_id`: what an element stands for when its tag does not say, and the label of a footnote.
        self.roles: dict[int, str] = {}
        self.labels: dict[int, str] = {}
        self.notes: list[tuple[Node, Node]] = []  # Each footnote's mark, and the note.
        self.inner_anchors: dict[int, list[str]] = {}  # The ids within a code block.
        self.stand_ins: dict[int, Node] = {}  # For elements that were replaced, which a selector may have matched.

    @functools.cached_property
    def meta(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for node in self.tree.tags("meta"):
            attributes = node.attributes
            if content := (attributes.get("content") or "").strip():
                for key in ("name", "property", "http-equiv"):
                    if name := attributes.get(key):
                        found.setdefault(name.strip().lower(), []).append(content)
        return found

    @functools.cached_property
    def linked_data(self) -> list[dict[str, Any]]:
        """The things that the page's JSON-LD describes, without those that they only refer to."""
        pending: list[object] = []
        for script in self.scripts:
            if script.attrs.sget("type").strip().lower() == "application/ld+json":
                with contextlib.suppress(ValueError, RecursionError):
                    pending.append(json.loads(script.text(), strict=False))
        for item in pending:
            if isinstance(item, list):
                pending += item
            elif isinstance(item, dict):
                pending += [item.get("@graph"), item.get("mainEntity")]
        return [item for item in pending if isinstance(item, dict)]

    def select(self, rules: Rules, within: Node | None = None) -> list[Node]:
        possible = [selector for selector, needs in rules.needs.items() if needs <= self.names]
        return _matching(within or self.body, possible)

    def with_class(self, pattern: re.Pattern[str], within: str = "") -> list[Node]:
        """The elements with a class in which `pattern` is found, or those that match `within` inside them.

        The pattern sees each class after a full stop and before a space.
        """
        classes, names = self._classes, set()
        for found in pattern.finditer(classes):
            names.add(classes[classes.rfind(" ", 0, found.start() + 1) + 1 : classes.find(" ", found.start() + 1)])
            if len(names) == _MAX_CLASSES:
                break
        nodes = _matching(self.body, sorted(filter(_PLAIN_CLASS.fullmatch, names)))
        return [inner for node in nodes[:_MAX_CLASSES] for inner in node.css(within)] if within else nodes

    def assign(self, role: str, nodes: Iterable[Node]) -> None:
        self.roles.update((node.mem_id, role) for node in nodes)

    def element(self, tag: str, text: str, role: str) -> Node:
        node = self.tree.create_node(tag)
        if text:
            node.insert_child(text)
        self.names.add(tag)
        self.roles[node.mem_id] = role
        return node


def _matching(root: Node, selectors: list[str]) -> list[Node]:
    """Each once, though selectolax lists it for every selector that matches."""
    found = root.css(",".join(selectors)) if selectors else []
    return list({node.mem_id: node for node in found}.values()) if len(selectors) > 1 else found


def skip() -> None:
    """Returned by a walk's `enter` to pass over an element's children."""


def walk(root: Node, enter: Callable[[Node, str], Closer | None], text: Callable[[Node], object]) -> None:
    """Visit what is inside `root` in order. `enter` may return a function to call where its element ends."""
    above: list[tuple[Node, Closer | None]] = []
    node = root.first_child
    while node is not None or above:
        if node is None:
            node, close = above.pop()
            if close:
                close()
        elif (tag := node.tag) == "-text":
            text(node)
        elif tag and tag != "-comment" and (close := enter(node, tag)) is not skip:
            above.append((node, close))
            node = node.first_child
            continue
        node = node.next


def ancestors(node: Node, limit: int = MAX_OPEN_TAGS) -> Iterator[Node]:
    parent = node.parent
    while limit and parent is not None and parent.is_element_node:
        yield parent
        parent, limit = parent.parent, limit - 1


def element_beside(node: Node, side: Literal["prev", "next"]) -> Node | None:
    """The neighbouring element, unless there is text between them."""
    other: Node | None = getattr(node, side)
    while other is not None and (other.is_comment_node or other.is_empty_text_node):
        other = getattr(other, side)
    return other if other is not None and other.is_element_node else None


def remove(nodes: Iterable[Node]) -> None:
    for node in nodes:
        if node.tag not in ("html", "body"):
            node.decompose(recursive=False)  # Only unlinks, so nodes found earlier stay safe to read.


def empty(node: Node) -> None:
    remove(list(node.iter(include_text=True)))


def words_of(node: Node) -> str:
    return " ".join(node.text().split())


def _parse(html: str) -> LexborHTMLParser:
    """As a browser does, with <noscript> left unparsed, unless one of those holds enough text to be the page."""
    tree = LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS, scripting=True)
    fallbacks = (node.text() for node in tree.tags("noscript"))
    if any(len(text) > MIN_FALLBACK_LENGTH < len(re.sub(r"<[^<>]*>|\s", "", text)) for text in fallbacks):
        return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)
    return tree


def _list_frames(tree: LexborHTMLParser) -> Node:
    """A body for a frameset, which has none."""
    body = tree.create_node("body")
    for frame in tree.css("frame[src]"):
        inline = tree.create_node("iframe")
        inline.attrs["src"], inline.attrs["title"] = frame.attrs.sget("src"), frame.attrs.sget("name")
        body.insert_child(inline, move=True)
    return body


def _in_noscript(node: Node) -> bool:
    return any(parent.tag == "noscript" for parent in ancestors(node, 1))


def _refuse_deep_nesting(html: str) -> None:
    if html.count("<") <= MAX_OPEN_TAGS:
        return
    depth = 0
    for slash in _NESTING_TAG.findall(html):
        depth = max(depth - 1, 0) if slash else depth + 1
        if depth > MAX_OPEN_TAGS:
            raise ConversionError(
                "too_deeply_nested",
                f"The page nests its elements more than {MAX_OPEN_TAGS:,} deep, which is too deep to convert.",
                "Look for another copy of it, such as a print or plain-text version.",
            )
