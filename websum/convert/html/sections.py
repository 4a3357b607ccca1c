"""Rebuilds the chosen nodes as small, regular Beautiful Soup trees, a section at a time.

Wrappers vanish, and containers (lists, quotes, tables) hold only blocks, so the renderer meets no odd nesting.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from websum.convert.html.boxes import Boxes, item_marker
from websum.convert.html.characters import one_line
from websum.convert.html.code import code_language, code_text
from websum.convert.html.dom import BLOCKS, HEADINGS, Closer, Dom, Node, ancestors, remove, skip, walk
from websum.convert.html.grid import MAX_COLUMN_SPAN
from websum.convert.html.lines import Lines
from websum.convert.html.pictures import is_decoration, source_of
from websum.convert.html.plain_lines import PlainLines
from websum.convert.html.soup import Element
from websum.convert.html.urls import Resolver

MAX_NESTING = 24  # Lists and quotes within each other. Deeper ones are flattened.
MAX_ALT_LENGTH = 300
_SECTION_BLOCKS = 200

_FORMATS = {
    **dict.fromkeys(("b", "strong"), "strong"),
    **dict.fromkeys(("i", "em"), "em"),
    **dict.fromkeys(("s", "strike", "del"), "del"),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), "code"),
    **{name: name for name in ("sup", "sub", "q")},
}
_IMAGE_FILE = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp|avif|svg)(?:$|\?)")
_INTEGER = re.compile(r"\s*(\d{1,9})")


@dataclass(slots=True)
class _Counter:
    number: int = 0  # Of the list's next item.
    step: int = 0  # 0 for bullets.
    counting: str = ""


class SectionBuilder:
    def __init__(self, dom: Dom, resolver: Resolver, emit: Callable[[Element], None], *, is_markdown: bool) -> None:
        self._dom, self._resolver, self._emit, self._is_markdown = dom, resolver, emit, is_markdown
        self._boxes = Boxes(dom)
        self._lines = Lines(self._new_line, self._boxes.stands_apart)
        self._plain = PlainLines(resolver, dom.length if is_markdown else -1)
        self._containers = [Element("section")]
        self._counters: list[_Counter] = []
        self._row_group = 0
        self._line_name = "p"
        self._in_heading = False
        self._links_shown = True
        self._level = 1
        self._card_target = ""
        self._openers: dict[str, Callable[[Node, str], Closer | None]] = {
            **dict.fromkeys((*BLOCKS, "option"), self._block),
            **dict.fromkeys(_FORMATS, self._format),
            **dict.fromkeys((*HEADINGS, "entry"), self._heading),
            **dict.fromkeys(("dt", "summary", "legend", "title-line", "signature"), self._title),
            **dict.fromkeys(("ul", "ol", "menu", "cards"), self._list),
            **dict.fromkeys(("td", "th"), self._cell),
            **dict.fromkeys(("verbatim", "formula", "footnote-mark"), self._verbatim),
            **dict.fromkeys(("blockquote", "grid", "footnote"), self._container),
            **dict.fromkeys(("button", "label"), self._set_apart),
            **dict.fromkeys(("rt", "aside-note"), self._bracketed),
            **{"a": self._link, "card": self._card, "img": self._image, "br": self._break, "hr": self._rule},
            **{"pre": self._code, "li": self._item, "tr": self._row, "dd": self._definition},
            **{"frame": self._frame, "ruby": self._ruby, "p": self._paragraph},
        }

    def build(self) -> None:
        walk(self._dom.body, self._enter, self._lines.text_node)
        self._lines.end()
        self._emit(self._containers[0])

    def _enter(self, node: Node, tag: str) -> Closer | None:
        if name := node.id or (tag == "a" and node.attrs.get("name")):
            self._lines.anchors.append(name)
        role = self._dom.roles.get(node.mem_id, tag)
        opener = self._openers.get(role)
        if opener is None:
            return None
        if self._in_heading and (tag in BLOCKS or role in BLOCKS) and role != "pre":
            return self._set_apart(node, role)
        return opener(node, role)

    def _parent(self) -> Element:
        """Where the next block goes."""
        parent = self._containers[-1]
        if parent.name in ("ul", "ol"):  # Content between items, as a sublist often is, belongs to the one before.
            parent = parent.last_named("li") or self._new_item(parent, "-")
        elif parent.name in ("table", "tr"):  # A caption.
            parent = Element("caption", parent if parent.name == "table" else self._containers[-2])
        elif len(parent.contents) >= _SECTION_BLOCKS and len(self._containers) == 1 and not parent.last_named("dt"):
            self._emit(parent)
            parent = self._containers[0] = Element("section")
        return parent

    def _new_line(self) -> Element:
        parent = self._parent()
        name = self._line_name
        if name == "dd":
            name = self._line_name = "p"
            if parent.last_named("dt"):
                line = Element("p", parent)
                line.value = ": "
                return line
        return Element(name, parent)

    def _block(self, node: Node, role: str) -> Closer:
        self._lines.end()
        return self._lines.end

    def _paragraph(self, node: Node, role: str) -> Closer:
        self._lines.end()
        return skip if self._add_plain_line(node) else self._lines.end

    def _add_plain_line(self, node: Node, heading: str = "") -> bool:
        """Add all that `node` holds as one line, if it is plain enough for that."""
        if self._lines.formats or self._line_name != "p" or not self._links_shown or self._card_target:
            return False
        if text := self._plain.line(node, emphasis=not heading):
            line = Element(heading or "p", self._parent())
            line.written = text
            if self._lines.anchors:
                self._lines.settle_anchors(line)
        return bool(text)

    def _set_apart(self, node: Node, role: str) -> Closer:
        self._lines.space()
        return self._lines.space

    def _bracketed(self, node: Node, role: str) -> Closer:
        if role != "rt":
            self._lines.space()
        if text := one_line(node.text()):
            self._lines.write(f"({text})")
        return skip

    def _ruby(self, node: Node, role: str) -> Closer:
        """The readings follow the whole word, which can then be searched for."""
        readings = [child for child in node.iter() if child.tag in ("rt", "rtc")]
        text = one_line("".join(reading.text() for reading in readings))
        remove(readings)
        return lambda: self._lines.write(f"({text})") if text else None

    def _named_lines(self, name: str, *, links: bool = True) -> Closer:
        self._lines.end()
        before = self._line_name, self._in_heading, self._links_shown
        self._line_name, self._in_heading, self._links_shown = name, name in HEADINGS, links

        def close() -> None:
            self._lines.settle_anchors(self._lines.line)
            self._lines.end()
            self._line_name, self._in_heading, self._links_shown = before
            if self._line_name == "dd":
                self._line_name = "p"

        return close

    def _heading(self, node: Node, role: str) -> Closer:
        if role == "entry":
            depth = sum(parent.tag == "dd" for parent in ancestors(node, 12))
            return self._named_lines(f"h{min(self._level + 1 + depth, 6)}", links=False)
        if len(self._containers) == 1:
            self._level = int(role[1])
        self._lines.end()
        links = "code-header" not in node.attrs.sget("class")
        if links and self._add_plain_line(node, role):
            return skip
        if node.first_child is not None and node.first_child.next is not None and node.css_first("p ~ p"):
            return self._block(node, role)  # A heading that was never closed.
        close = self._named_lines(role, links=links)
        close_link = self._lines.begin("a", self._card_target) if self._card_target else None
        self._card_target = ""
        return _both(close_link, close)

    def _title(self, node: Node, role: str) -> Closer:
        name = "dt" if role == "dt" else "summary"
        if role == "summary" and node.css_first("h1,h2,h3,h4,h5,h6"):
            name = "p"
        return self._named_lines(name, links=role != "signature")

    def _definition(self, node: Node, role: str) -> Closer:
        return self._named_lines("dd")

    def _format(self, node: Node, role: str) -> Closer | None:
        name, only = _FORMATS[role], node.first_child
        if name == "code" and only is not None and only.tag == "a" and only.next is None:
            close_link = self._link(only, "a")  # Markdown can put code in a link, but not a link in code.
            return _both(self._lines.begin(name), close_link)
        return self._lines.begin(name)

    def _link(self, node: Node, role: str) -> Closer | None:
        href = node.attrs.get("href")
        target = self._resolver.elsewhere(href) if href and self._links_shown else ""
        if not target or (_IMAGE_FILE.search(target) and not node.text().strip()):
            return None
        return self._lines.begin("a", target)

    def _card(self, node: Node, role: str) -> Closer:
        self._card_target = self._resolver.elsewhere(node.attrs.sget("href"))
        return lambda: setattr(self, "_card_target", "")

    def _image(self, node: Node, role: str) -> Closer:
        alt = one_line(node.attrs.sget("alt"))
        if 0 < len(alt) <= 8 and not alt.isascii() and not any(map(str.isalnum, alt)):
            self._lines.write(alt)  # An emoji.
        elif not self._in_heading_with_text(node) and node.attrs.sget("width") not in ("0", "1"):
            source = self._resolver.absolute(address) if self._is_markdown and (address := source_of(node)) else ""
            # Without alt text, only one that has a paragraph to itself can be left out again without a trace.
            stands_alone = self._lines.line is None and not self._lines.formats and len(self._containers) == 1
            if alt:
                self._lines.atom("img", _shortened(alt), source)
            elif source and stands_alone and self._line_name == "p" and not is_decoration(node):
                self._lines.atom("img", "", source)
                self._lines.end()
        return skip

    def _frame(self, node: Node, role: str) -> Closer:
        if target := self._resolver.elsewhere(node.attrs.sget("src")):
            label = ": ".join(filter(None, (self._dom.labels[node.mem_id], one_line(node.attrs.sget("title")))))
            self._lines.end()
            close = self._lines.begin("a", target)
            self._lines.write(_shortened(label) if self._is_markdown else f"{_shortened(label)} ({target})")
            _both(close, self._lines.end)()
        return skip

    def _in_heading_with_text(self, image: Node) -> bool:
        return self._in_heading and image.parent is not None and bool(image.parent.text().strip())

    def _verbatim(self, node: Node, role: str) -> Closer:
        stands_alone = role == "formula" and not self._in_heading
        if stands_alone:
            self._lines.end()
        self._lines.atom("verbatim", f"[^{self._dom.labels[node.mem_id]}]" if role == "footnote-mark" else node.text())
        if stands_alone:
            self._lines.end()
        return skip

    def _break(self, node: Node, role: str) -> Closer:
        if self._line_name in ("p", "dd"):
            self._lines.line_break()
        else:
            self._lines.space()
        return skip

    def _rule(self, node: Node, role: str) -> Closer:
        self._lines.end()
        parent = self._containers[-1]
        if len(self._containers) == 1 and parent.contents and not parent.last_named("hr", *HEADINGS):
            Element("hr", parent)
        return skip

    def _code(self, node: Node, role: str) -> Closer:
        self._lines.end()
        if (text := code_text(node)).strip():
            block = Element("pre", self._parent())
            block.value, block.written = code_language(node), text
            self._lines.anchors += self._dom.inner_anchors.get(node.mem_id, ())
            self._lines.settle_anchors(block)
        return skip

    def _push(self, element: Element) -> Closer:
        self._containers.append(element)
        return self._pop

    def _fill(self, element: Element, node: Node) -> Closer:
        self._containers.append(element)
        if not self._add_plain_line(node):
            return self._pop
        self._containers.pop()
        return skip

    def _pop(self) -> None:
        self._lines.end()
        self._containers.pop()

    def _container(self, node: Node, role: str) -> Closer:
        self._lines.end()
        in_table = role == "grid" and any(outer.name == "table" for outer in self._containers)
        if len(self._containers) > MAX_NESTING or in_table:
            return self._lines.end
        if role == "footnote":
            outer = self._containers[-1]
            note = Element("footnote", outer if outer.name in ("ul", "ol") else self._parent())
            note.value = self._dom.labels[node.mem_id]
            return self._push(note)
        return self._push(Element("table" if role == "grid" else role, self._parent()))

    def _list(self, node: Node, role: str) -> Closer:
        self._lines.end()
        if len(self._containers) > MAX_NESTING or role == "cards":
            return self._lines.end
        is_ordinary = not (self._lines.formats or self._lines.anchors) and self._line_name == "p" and self._links_shown
        if role == "ul" and is_ordinary and (items := self._plain.bullets(node)):
            Element("ul", self._parent()).written = items
            return skip
        step = 0 if role != "ol" else -1 if "reversed" in node.attrs else 1
        default = sum(child.tag == "li" for child in node.iter()) if step < 0 else 1
        counter = _Counter(_integer(node, "start", default), step, self._boxes.counting(node)) if step else _Counter()
        self._counters.append(counter)
        return _both(self._push(Element("ol" if step else "ul", self._parent())), self._counters.pop)

    def _item(self, node: Node, role: str) -> Closer:
        self._lines.end()
        outer = self._containers[-1]
        if outer.name not in ("ul", "ol"):
            return self._lines.end
        marker, counter = "-", self._counters[-1]
        if counter.step:
            number = max(_integer(node, "value", counter.number), 0)
            marker, counter.number = item_marker(number, counter.counting), number + counter.step
        return self._fill(self._new_item(outer, marker), node)

    def _new_item(self, outer: Element, marker: str) -> Element:
        item = Element("li", outer)
        item.value = marker
        return item

    def _row(self, node: Node, role: str) -> Closer:
        self._lines.end()
        if self._containers[-1].name != "table":
            return self._lines.end
        row = Element("tr", self._containers[-1])
        if (group := node.parent) is not None:
            row.value, row.opens_group, self._row_group = group.tag or "", group.mem_id != self._row_group, group.mem_id
        return self._push(row)

    def _cell(self, node: Node, role: str) -> Closer:
        if self._containers[-1].name != "tr":
            if self._lines.line is not None and self._is_in_data_table(node):  # One within another's cell.
                self._lines.space()
                self._lines.write("|")
            is_short = node.css_first("p,div,table,br") is None and len(node.text()) < 100
            return self._set_apart(node, role) if is_short else self._block(node, role)
        self._lines.end()
        cell = Element(role, self._containers[-1])
        if node.attributes:
            columns, rows = _integer(node, "colspan", 1), _integer(node, "rowspan", 1)
            cell.span = (min(columns, MAX_COLUMN_SPAN) or 1, rows or 65534)  # A rowspan of 0 reaches the last row.
        return self._fill(cell, node)

    def _is_in_data_table(self, cell: Node) -> bool:
        return any(self._dom.roles.get(parent.mem_id) == "grid" for parent in ancestors(cell, 3))


def _shortened(label: str) -> str:
    return label if len(label) <= MAX_ALT_LENGTH else label[:MAX_ALT_LENGTH] + "…"


def _both(first: Closer | None, second: Closer | None) -> Closer:
    return lambda: [close() for close in (first, second) if close]


def _integer(node: Node, attribute: str, default: int) -> int:
    found = _INTEGER.match(node.attrs.sget(attribute))
    return int(found[1]) if found else default
