"""Holds a parsed page, and the ways to find, walk and remove its elements. No depth of nesting overflows them."""

from __future__ import annotations

import contextlib
import functools
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, Literal

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from websum.convert.html.assembly import assemble
from websum.convert.html.known_markup import Kind, selectors_for
from websum.convert.html.linked import linked_url
from websum.convert.html.styles import Styles
from websum.core.errors import ConversionError

MAX_OPEN_TAGS = 30_000  # The HTML parsing algorithm is quadratic in depth.
MIN_FALLBACK_LENGTH = 300  # A <noscript> with fewer characters is a plea to turn scripts on, and no content.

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
# This pattern finds a role, a class, an id or a tag, or else an attribute's name. It passes over parentheses.
_NAMED_IN_SELECTOR = re.compile(r"(\[role=[\w-]+\]|[.#][\w-]+|(?<!\S)[a-z][\w-]*)|\[([\w-]+)[^\]]*\]|\([^)]*\)")
_MAX_CLASSES = 50  # The distinct class names that one search by pattern may match.
_OPENING_NODES = 40  # The elements and texts that `opening_words` reads.
_PLAIN_CLASS = re.compile(r"\.[A-Za-z_][\w-]*", re.ASCII)
_JSON = json.JSONDecoder(strict=False)  # Pages leave line breaks in their strings.

Node = LexborNode
Closer = Callable[[], object]  # A walk calls it where an element ends.


class Dom:
    """A Dom is a page's tree, with what the steps of a conversion have found out about it."""

    def __init__(self, html: str, url: str = "", linked: Mapping[str, str] | None = None) -> None:
        """`linked` has the texts of those stylesheets and scripts that were downloaded for the page at `url`."""
        html = html.removeprefix("\ufeff")
        if _XHTML.search(html, 0, 1000):  # An HTML parser takes <script/> as open, and loses the page in it.
            html = _SELF_CLOSED.sub(r"<\1\2></\1>", html)
        _refuse_deep_nesting(html)
        self.tree, self.length = _parse(html), len(html)
        self.body: Node = self.tree.body or _list_frames(self.tree)
        self._index()
        if assemble(self.tree, html, self.names):
            self._index()
        self.scripts = self.tagged("script")  # Scripts can still be read once they are removed from the tree.
        self._url, self._linked = url, linked or {}
        own = (_css_of(style, style.text()) for style in self.tagged("style"))
        sheets = [_css_of(link, self.linked_text(link, "href")) for link in self.related("stylesheet", "link")]
        self.styles = Styles("\n".join(own), sheets)

        # The cleaning steps leave their findings here for the steps after them. An element's key is its `mem_id`.
        self.roles: dict[int, str] = {}  # What an element stands for, where its tag does not say.
        self.labels: dict[int, str] = {}  # The label of a footnote, its mark, a frame or a tab's panel.
        self.struck: set[int] = set()  # The elements that a style strikes out.
        self.panels: list[Node] = []  # The panels of tabs, each with its label in `labels`.
        self.banner: Node | None = None  # The notice that these docs are not for the current version.
        # The second of each pair stays in the main content if the text around the first does. A pair is a footnote's
        # mark and its note, or a tab's label twice over.
        self.notes: list[tuple[Node, Node]] = []
        self.stand_ins: dict[int, Node] = {}  # What replaced an element, which a caller's selector may have matched.

    def _index(self) -> None:
        """Record what the page came with, in one walk that spares many searches."""
        self._by_tag: defaultdict[str, list[Node]] = defaultdict(list)
        self.ids: dict[str, Node] = {}  # The first element with each id.
        self._relations: list[tuple[Node, list[str]]] = []  # Each element that has a `rel`, with the words in it.
        class_lists: dict[str, None] = {}
        attribute_names: set[str] = set()
        for node in (self.tree.root or self.body).traverse():
            self._by_tag[node.tag or ""].append(node)
            if attributes := node.attributes:
                attribute_names.update(attributes)
                if "class" in attributes:
                    class_lists[attributes["class"] or ""] = None
                if "id" in attributes:
                    self.ids.setdefault(attributes["id"] or "", node)
                if "role" in attributes:
                    attribute_names.add(f"role={attributes['role']}")
                if "rel" in attributes:
                    self._relations.append((node, (attributes["rel"] or "").lower().split()))
        classes = [f".{name}" for name in dict.fromkeys(" ".join(class_lists).split())]
        self._classes = f" {' '.join(classes)} "  # Each class once, in page order.
        # These are all the page's tags, `.class`es, `#id`s, `[attribute]`s and `[role=…]`s.
        self.names = {*self._by_tag, *classes, *map("#{}".format, self.ids), *map("[{}]".format, attribute_names)}

    def tagged(self, *tags: str) -> list[Node]:
        """Return the elements with each tag in turn. Unlike `select`, this also lists those inside removed elements."""
        return [node for tag in tags for node in self._by_tag.get(tag, ()) if node.parent is not None]

    def related(self, relation: str, *tags: str) -> list[Node]:
        """Return the elements with one of `tags` whose `rel` names a relation, such as "next"."""
        return [node for node, words in self._relations if relation in words and node.tag in tags]

    @functools.cached_property
    def meta(self) -> dict[str, list[str]]:
        """Return the contents of the page's <meta> tags, by their names in lower case."""
        found: dict[str, list[str]] = {}
        for node in self.tagged("meta"):
            attributes = node.attributes
            if content := (attributes.get("content") or "").strip():
                for key in ("name", "property", "http-equiv"):
                    if name := attributes.get(key):
                        found.setdefault(name.strip().lower(), []).append(content)
        return found

    @functools.cached_property
    def linked_data(self) -> list[dict[str, Any]]:
        """Return the things that the page's JSON-LD describes, without those that they only refer to."""
        scripts = (node for node in self.scripts if node.attrs.sget("type").strip().lower() == "application/ld+json")
        pending = [value for script in scripts for value in json_values(script.text().strip())]
        for item in pending:
            if isinstance(item, list):
                pending += item
            elif isinstance(item, dict):
                pending += [item.get("@graph"), item.get("mainEntity")]
        return [item for item in pending if isinstance(item, dict)]

    @functools.cached_property
    def base(self) -> str:
        """Return the address in the page's <base>, or ""."""
        return next((base.attrs.sget("href").strip() for base in self.tagged("base") if "href" in base.attrs), "")

    def linked_text(self, element: Node, attribute: str) -> str:
        """Return the text of the file that a <link> or <script> addresses, or "" if it was not downloaded."""
        if not self._linked or not (address := element.attrs.sget(attribute)):
            return ""
        return self._linked.get(linked_url(linked_url(self._url, self.base), address), "")

    def select(self, *selectors: str, within: Node | None = None) -> list[Node]:
        """Return the elements in the body, or `within` another, that match any of `selectors`, in page order.

        A search walks the whole tree, so a selector is tried only if the page has all the `names` that it needs. For
        that, each string is split at every comma that a space follows.
        """
        possible = [selector for group in selectors for selector, needs in _needs(group) if needs <= self.names]
        return _matching(within or self.body, possible)

    def marked(self, kind: Kind, within: Node | None = None) -> list[Node]:
        """Return the elements that the table of known markup lists under `kind`, in page order."""
        return self.select(selectors_for(kind), within=within)

    def with_class(self, pattern: re.Pattern[str], within: str = "") -> list[Node]:
        """Return the elements with a class in which `pattern` is found, or those that match `within` inside them.

        The pattern sees each class after a full stop and before a space.
        """
        classes, names = self._classes, set()
        for found in pattern.finditer(classes):
            names.add(classes[classes.rfind(" ", 0, found.start() + 1) + 1 : classes.find(" ", found.start() + 1)])
            if len(names) == _MAX_CLASSES:
                break
        nodes = _matching(self.body, sorted(filter(_PLAIN_CLASS.fullmatch, names)))
        return [inner for node in nodes[:_MAX_CLASSES] for inner in node.css(within)] if within else nodes

    def visible_text(self) -> str:
        return self.body.text(separator=" ", strip=True, skip_empty=True).strip()

    @contextlib.contextmanager
    def without(self, nodes: list[Node]) -> Iterator[None]:
        """Take `nodes` out of the page, and put them back afterwards."""
        places = [self.tree.create_node("div") for _ in nodes]
        for node, place in zip(nodes, places, strict=True):
            node.replace_with(place, move=True)
        yield
        for node, place in zip(reversed(nodes), reversed(places), strict=True):
            place.replace_with(node, move=True)

    def assign(self, role: str, nodes: Iterable[Node]) -> None:
        self.roles.update((node.mem_id, role) for node in nodes)

    def element(self, tag: str, text: str, role: str) -> Node:
        """Make an element that holds `text` and has `role`. The caller puts it into the page."""
        node = self.tree.create_node(tag)
        if text:
            node.insert_child(text)
        self.names.add(tag)
        self.roles[node.mem_id] = role
        return node


@functools.lru_cache(maxsize=1024)
def _needs(selectors: str) -> list[tuple[str, frozenset[str]]]:
    """Split a list of selectors, and give each with the names that a page must have for it to match."""
    return [
        (selector, frozenset(name or f"[{key}]" for name, key in _NAMED_IN_SELECTOR.findall(selector) if name or key))
        for selector in selectors.split(", ")
    ]


def _matching(root: Node, selectors: list[str]) -> list[Node]:
    """Return each match once, though selectolax lists it for every selector that matches."""
    found = root.css(",".join(selectors)) if selectors else []
    return distinct(found) if len(selectors) > 1 else found


def skip() -> None:
    """A walk's `enter` returns this function to pass over an element's children."""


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
    """Yield the elements around `node`, nearest first."""
    parent = node.parent
    while limit and parent is not None and parent.is_element_node:
        yield parent
        parent, limit = parent.parent, limit - 1


def enclosing(node: Node, tags: Collection[str], limit: int) -> Node | None:
    """Return the nearest element around `node` that has one of `tags`, if it is at most `limit` levels up."""
    parent = node.parent
    while limit and parent is not None and parent.tag not in tags:
        parent, limit = parent.parent, limit - 1
    return parent if limit else None


def children(node: Node) -> list[Node]:
    return [child for child in node.iter() if child.is_element_node]


def neighbour(node: Node, side: Literal["prev", "next"]) -> Node | None:
    """Return the element or text beside `node`, past comments and white space."""
    other: Node | None = getattr(node, side)
    while other is not None and (other.is_comment_node or other.is_empty_text_node):
        other = getattr(other, side)
    return other


def element_beside(node: Node, side: Literal["prev", "next"]) -> Node | None:
    """Return the neighbouring element, or None if there is text between them."""
    other = neighbour(node, side)
    return other if other is not None and other.is_element_node else None


def remove(nodes: Iterable[Node]) -> None:
    for node in nodes:
        if node.tag not in ("html", "body"):
            node.decompose(recursive=False)  # This only unlinks, so nodes found earlier stay safe to read.


def empty(node: Node) -> None:
    remove(list(node.iter(include_text=True)))


def words_of(node: Node) -> str:
    return " ".join(node.text().split())


def opening_words(node: Node, separator: str = "") -> str:
    """Return the words that an element begins with. Each of its many children can ask, as the rest is not read."""
    opening = islice(node.traverse(include_text=True), _OPENING_NODES)
    return " ".join(separator.join(inner.text_content or "" for inner in opening).split())


def size_of(node: Node) -> int:
    """Count the characters of an element's text, without the white space around each piece."""
    return len(node.text(strip=True))


def ids_of(nodes: Iterable[Node]) -> set[int]:
    """Return the `mem_id`s of nodes. selectolax makes a new object each time it finds a node, so only these compare."""
    return {node.mem_id for node in nodes}


def distinct(nodes: Iterable[Node]) -> list[Node]:
    """Return each node once, in the order given."""
    return list({node.mem_id: node for node in nodes}.values())


def json_values(code: str, starts: Iterable[int] = (0,)) -> Iterator[Any]:
    """Yield the JSON value that begins at each of `starts` in a script, if one does."""
    for start in starts:
        with contextlib.suppress(ValueError, RecursionError):
            yield _JSON.raw_decode(code, start)[0]


def isolate(dom: Dom, chosen: list[Node]) -> None:
    """Remove all but `chosen`. What encloses them stays, so that a chosen row is still a row of a table."""
    kept = ids_of(chosen)
    around: set[int] = set()
    for node in chosen:
        for parent in ancestors(node):
            if parent.mem_id in around:
                break
            around.add(parent.mem_id)
    pending = [] if any(node.tag in ("html", "body") for node in chosen) else [dom.body]
    while pending:
        for child in list(pending.pop().iter(include_text=True)):
            if child.mem_id in kept:
                if child.tag not in BLOCKS:
                    child.insert_after(dom.tree.create_node("div"), move=True)  # Each match gets a line of its own.
            elif child.mem_id in around:
                pending.append(child)
            else:
                remove([child])


def _parse(html: str) -> LexborHTMLParser:
    """Parse as a browser does, with <noscript> left unparsed, unless one holds enough text to be the page."""
    tree = LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS, scripting=True)
    fallbacks = (re.sub(r"<[^<>]*>|\s", "", node.text()) for node in tree.tags("noscript"))
    if any(len(text) > MIN_FALLBACK_LENGTH for text in fallbacks):
        return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)
    return tree


def _list_frames(tree: LexborHTMLParser) -> Node:
    """Make a body for a frameset, which has none, with an <iframe> for each frame."""
    body = tree.create_node("body")
    for frame in tree.css("frame[src]"):
        inline = tree.create_node("iframe")
        inline.attrs["src"], inline.attrs["title"] = frame.attrs.sget("src"), frame.attrs.sget("name")
        body.insert_child(inline, move=True)
    if tree.root:
        tree.root.insert_child(body, move=True)
    return body


def _css_of(element: Node, css: str) -> str:
    """Return the rules of a <style> or <link> as they apply on a screen where scripts run."""
    media = "all" if "onload" in element.attrs else element.attrs.sget("media").strip().lower()
    if not css or media == "print" or enclosing(element, {"noscript"}, 1):
        return ""
    return css if media in ("", "all", "screen") else f"@media {media}{{{css}}}"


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
