"""Rebuilds what is left of a page as small, regular trees for the renderer, a section at a time.

Wrappers vanish, and containers (lists, quotes, tables) hold only blocks, so the renderer meets no odd nesting.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from websum.convert.html.code import CodeReader
from websum.convert.html.dom import BLOCKS, HEADINGS, Closer, Dom, Node, ancestors, ids_of, opening_words, skip, walk
from websum.convert.html.lines import Element, Lines
from websum.convert.html.links import Resolver
from websum.convert.html.markdown import MarkdownRenderer, TextRenderer
from websum.convert.html.pictures import is_decoration, source_of
from websum.convert.html.plain_lines import PlainLines
from websum.convert.html.structure import RegionNodes
from websum.convert.writing import lettered, one_line, roman

MAX_NESTING = 24  # Lists and quotes that are nested deeper are flattened.
MAX_COLUMN_SPAN = 1000  # The HTML standard sets this limit.
MAX_ALT_LENGTH = 300  # An image's or a frame's label is cut to this many characters.
_SECTION_BLOCKS = 200  # The blocks that are rendered and freed together, which bounds a long page's memory.

_FORMATS = {
    **dict.fromkeys(("b", "strong"), "strong"),
    **dict.fromkeys(("i", "em"), "em"),
    **dict.fromkeys(("s", "strike", "del"), "del"),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), "code"),
    **{name: name for name in ("sup", "sub", "q")},
}
_IMAGE_FILE = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp|avif|svg)(?:$|\?)")
_INTEGER = re.compile(r"\s*(-?\d{1,9})")


@dataclass(slots=True)
class _Counter:
    """A _Counter numbers the items of one list."""

    next_number: int
    step: int  # A list of bullets has a step of 0.
    counting: str  # This is a style such as "lower-alpha", or "" for digits.


class SectionBuilder:
    """A SectionBuilder walks the page, and hands each finished section to the renderer.

    `_openers` has a method for each tag and role. It is called where such an element begins, and returns the function
    to call where it ends, or `skip` if it has dealt with the children too.
    """

    def __init__(self, dom: Dom, resolver: Resolver, regions: list[RegionNodes], renderer: MarkdownRenderer) -> None:
        self._dom, self._resolver, self._renderer = dom, resolver, renderer
        self._is_markdown = not isinstance(renderer, TextRenderer)
        self._signatures = ids_of(dom.marked("signature"))
        self._code_reader = CodeReader(dom)
        self._plain = PlainLines(dom, resolver) if self._is_markdown else None
        self._lines = Lines(self._new_line, dom.styles.stands_apart)
        # For each element, these hold the numbers of the regions that begin and end with it.
        self._region_starts: dict[int, list[int]] = {}
        self._region_ends: dict[int, list[int]] = {}
        for number, region in enumerate(regions):
            self._region_starts.setdefault(region.first.mem_id, []).append(number)
            self._region_ends.setdefault(region.last.mem_id, []).append(number)
        self._containers = [Element("section")]  # The section, and the lists, quotes and tables that are open in it.
        self._counters: list[_Counter] = []  # One for each open list.
        self._row_group = 0  # The <thead> or <tbody> of the last row.
        self._line_name = "p"  # The kind of line that the next text begins.
        self._in_one_line = False  # Blocks within a heading or a signature do not end its line.
        self._links_shown = True
        self._level = 1  # That of the last heading. An entry's heading goes below it.
        self._card_target = ""  # The link around a card, which its title takes.
        self._openers: dict[str, Callable[[Node, str], Closer | None]] = {
            **dict.fromkeys((*BLOCKS, "option"), self._block),
            **dict.fromkeys(_FORMATS, self._format),
            **dict.fromkeys((*HEADINGS, "entry"), self._heading),
            **dict.fromkeys(("dt", "summary", "legend", "title-line"), self._title),
            **dict.fromkeys(("ul", "ol", "menu", "cards"), self._list),
            **dict.fromkeys(("td", "th"), self._cell),
            **dict.fromkeys(("verbatim", "formula", "footnote-mark"), self._verbatim),
            **dict.fromkeys(("blockquote", "grid", "footnote"), self._container),
            **dict.fromkeys(("button", "label"), self._set_apart),
            **dict.fromkeys(("rt", "aside-note"), self._bracketed),
            **{"a": self._link, "card": self._card, "img": self._image, "br": self._break, "hr": self._rule},
            **{"pre": self._code, "li": self._item, "tr": self._row, "dd": self._definition},
            **{"one-line": self._one_line, "frame": self._frame, "ruby": self._ruby, "p": self._paragraph},
            "written-later": lambda node, role: skip,
        }

    def build(self) -> None:
        walk(self._dom.body, self._enter, self._lines.text_node)
        self._lines.end()
        self._renderer.add(self._containers[0])

    def _enter(self, node: Node, tag: str) -> Closer | None:
        """Note an element's anchor, regions and striking out, and open it."""
        if name := node.id or (tag == "a" and node.attrs.get("name")):
            self._lines.anchors.append(name)
        key = node.mem_id
        if key in self._region_starts:
            self._lines.end()
            self._lines.anchors += self._region_starts[key]
        if key not in self._region_ends and key not in self._dom.struck:
            return self._open(node, tag)
        end_strike = self._lines.begin("del") if key in self._dom.struck else None
        close = self._open(node, tag)
        finish = _both(end_strike, lambda: self._end_regions(key))
        if close is not skip:
            return _both(close, finish)
        finish()
        return skip

    def _end_regions(self, key: int) -> None:
        if key in self._region_ends and self._lines.latest is not None:
            self._lines.end()
            self._lines.latest.ends += tuple(self._region_ends[key])

    def _open(self, node: Node, tag: str) -> Closer | None:
        role = self._dom.roles.get(node.mem_id, tag)
        opener = self._openers.get(role)
        if opener is None:
            return None
        if self._in_one_line and (tag in BLOCKS or role in BLOCKS) and role != "pre":
            return self._set_apart(node, role)
        return opener(node, role)

    def _parent(self) -> Element:
        """Return the element that the next block goes into."""
        parent = self._containers[-1]
        if parent.name in ("ul", "ol"):  # Content between items, as a sublist often is, belongs to the one before.
            parent = parent.last_named("li") or Element("li", parent, "-")
        elif parent.name in ("table", "tr"):  # Text outside a table's cells is its caption.
            parent = Element("caption", parent if parent.name == "table" else self._containers[-2])
        elif len(parent.contents) >= _SECTION_BLOCKS and len(self._containers) == 1 and not parent.last_named("dt"):
            self._renderer.add(parent)
            parent = self._containers[0] = Element("section")
        return parent

    def _new_line(self) -> Element:
        """Begin a line. The first line of a definition is written directly below its term."""
        parent = self._parent()
        name = self._line_name
        if name == "dd":
            name = self._line_name = "p"
            if parent.last_named("dt"):
                return Element("p", parent, ": ")
        return Element(name, parent)

    def _block(self, node: Node, role: str) -> Closer:
        self._lines.end()
        return self._lines.end

    def _paragraph(self, node: Node, role: str) -> Closer:
        self._lines.end()
        return skip if self._add_plain_line(node) else self._lines.end

    def _short_cut(self) -> PlainLines | None:
        """Return the writer of plain lines, unless something around this place changes how its text is written."""
        is_ordinary = not self._lines.formats and self._line_name == "p" and self._links_shown and not self._card_target
        return self._plain if is_ordinary else None

    def _add_plain_line(self, node: Node, name: str = "p") -> bool:
        """Add all that `node` holds as one line, if it is plain enough for that."""
        if (plain := self._short_cut()) and (text := plain.line(node, emphasis=name == "p")):
            line = self._lines.latest = Element(name, self._parent())
            line.written = text
            self._lines.settle_anchors(line)
            return True
        return False

    def _set_apart(self, node: Node, role: str) -> Closer | None:
        """Keep an element in the line, with a space on either side."""
        self._lines.space()
        after = node.next
        ends_a_clause = after is not None and after.is_text_node and after.text().startswith(tuple(".,;:!?)"))
        return None if ends_a_clause else self._lines.space

    def _bracketed(self, node: Node, role: str) -> Closer:
        """Write a side note, or the reading of a word, in brackets."""
        if role != "rt":
            self._lines.space()
        if text := one_line(node.text()):
            self._lines.write(f"({text})")
        return skip

    def _ruby(self, node: Node, role: str) -> Closer:
        """The readings follow the whole word, which can then be searched for."""
        readings = [child for child in node.iter() if child.tag in ("rt", "rtc")]
        text = one_line("".join(reading.text() for reading in readings))
        self._dom.assign("written-later", readings)
        return lambda: self._lines.write(f"({text})") if text else None

    def _named_lines(self, name: str, *, links: bool = True, unbroken: bool = False) -> Closer:
        """Make the lines within an element headings, titles or definitions."""
        self._lines.end()
        before = self._line_name, self._in_one_line, self._links_shown
        self._line_name, self._in_one_line, self._links_shown = name, unbroken or name in HEADINGS, links

        def close() -> None:
            self._lines.settle_anchors(self._lines.line)
            self._lines.end()
            self._line_name, self._in_one_line, self._links_shown = before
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
        links = node.mem_id not in self._signatures
        if links and self._add_plain_line(node, role):
            return skip
        if node.first_child is not None and node.first_child.next is not None and node.css_first("p ~ p"):
            return self._block(node, role)  # A heading that was never closed.
        close = self._named_lines(role, links=links)
        close_link = self._lines.begin("a", self._card_target) if self._card_target else None
        self._card_target = ""
        return _both(close_link, close)

    def _title(self, node: Node, role: str) -> Closer:
        """Open a line that stands out without being a heading, such as a term or a tab's label."""
        name = "dt" if role == "dt" and node.mem_id not in self._signatures else "summary"
        if role == "summary" and node.css_first("h1,h2,h3,h4,h5,h6"):
            name = "p"
        return self._named_lines(name, links=node.mem_id not in self._signatures)

    def _one_line(self, node: Node, role: str) -> Closer:
        return self._named_lines("p", links=node.mem_id not in self._signatures, unbroken=True)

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
        # A linked number directly after another is a footnote's mark, and the two must not read as one number.
        is_a_mark = href and self._lines.ends_with_a_digit() and node.text().isdecimal() and not node.css_first("sup")
        end_mark = self._lines.begin("sup") if is_a_mark and not self._lines.has("code") else None
        if not target or (_IMAGE_FILE.search(target) and not node.text().strip()):
            return end_mark
        return _both(self._lines.begin("a", target), end_mark)

    def _card(self, node: Node, role: str) -> Closer:
        self._card_target = self._resolver.elsewhere(node.attrs.sget("href"))
        return lambda: setattr(self, "_card_target", "")

    def _image(self, node: Node, role: str) -> Closer:
        alt = one_line(node.attrs.sget("alt"))
        adorns_a_heading = self._in_one_line and node.parent is not None and opening_words(node.parent)
        if 0 < len(alt) <= 8 and not alt.isascii() and not any(map(str.isalnum, alt)):
            self._lines.write(alt)  # The image is an emoji.
        elif not adorns_a_heading and node.attrs.sget("width") not in ("0", "1"):
            source = self._resolver.absolute(address) if self._is_markdown and (address := source_of(node)) else ""
            # An image without alt text is kept only in a paragraph of its own, which can be left out again.
            stands_alone = self._lines.line is None and not self._lines.formats and len(self._containers) == 1
            if alt:
                self._lines.insert("img", _shortened(alt), source)
            elif source and stands_alone and self._line_name == "p" and not is_decoration(node):
                self._lines.insert("img", "", source)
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

    def _verbatim(self, node: Node, role: str) -> Closer:
        """Write a formula or a footnote's mark, which must not be escaped."""
        stands_alone = role == "formula" and not self._in_one_line
        if stands_alone:
            self._lines.end()
        text = f"[^{self._dom.labels[node.mem_id]}]" if role == "footnote-mark" else node.text()
        self._lines.insert("verbatim", text)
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
        if (code := self._code_reader.read(node)).text.strip():
            block = self._lines.latest = Element("pre", self._parent(), code.info)
            block.written = code.text
            self._lines.anchors += code.anchors
            self._lines.settle_anchors(block)
        return skip

    def _push(self, element: Element) -> Closer:
        self._containers.append(element)
        return self._pop

    def _fill(self, element: Element, node: Node) -> Closer:
        """Open an item or a cell, and close it again at once if it is one plain line."""
        self._containers.append(element)
        if not self._add_plain_line(node):
            return self._pop
        self._containers.pop()
        return skip

    def _pop(self) -> None:
        self._lines.end()
        self._containers.pop()

    def _container(self, node: Node, role: str) -> Closer:
        """Open a quotation, a table or a footnote."""
        self._lines.end()
        in_table = role == "grid" and any(outer.name == "table" for outer in self._containers)
        if len(self._containers) > MAX_NESTING or in_table:
            return self._lines.end
        if role == "footnote":
            outer = self._containers[-1]
            parent = outer if outer.name in ("ul", "ol") else self._parent()
            return self._push(Element("footnote", parent, self._dom.labels[node.mem_id]))
        return self._push(Element("table" if role == "grid" else role, self._parent()))

    def _list(self, node: Node, role: str) -> Closer:
        self._lines.end()
        if len(self._containers) > MAX_NESTING or role == "cards":
            return self._lines.end
        if role == "ul" and not self._lines.anchors and (plain := self._short_cut()) and (items := plain.bullets(node)):
            self._lines.latest = Element("ul", self._parent())
            self._lines.latest.written = items
            return skip
        step = 0 if role != "ol" else -1 if "reversed" in node.attrs else 1
        default = sum(child.tag == "li" for child in node.iter()) if step < 0 else 1
        counting = self._dom.styles.counting(node) if step else ""
        self._counters.append(_Counter(_integer(node, "start", default), step, counting))
        return _both(self._push(Element("ol" if step else "ul", self._parent())), self._counters.pop)

    def _item(self, node: Node, role: str) -> Closer:
        self._lines.end()
        outer = self._containers[-1]
        if outer.name not in ("ul", "ol"):
            return self._lines.end
        marker, counter = "-", self._counters[-1]
        if counter.step:
            number = _integer(node, "value", counter.next_number)
            marker, counter.next_number = _item_marker(number, counter.counting), number + counter.step
        return self._fill(Element("li", outer, marker), node)

    def _row(self, node: Node, role: str) -> Closer:
        self._lines.end()
        if self._containers[-1].name != "table":
            return self._lines.end
        row = Element("tr", self._containers[-1])
        if (group := node.parent) is not None:
            row.value, row.opens_group, self._row_group = group.tag or "", group.mem_id != self._row_group, group.mem_id
        return self._push(row)

    def _cell(self, node: Node, role: str) -> Closer | None:
        """Open a cell. That of a table that only lays out the page is a block, or part of a line if it is short."""
        if self._containers[-1].name != "tr":
            roles = (self._dom.roles.get(parent.mem_id) for parent in ancestors(node, 3))
            if self._lines.line is not None and "grid" in roles:  # A table of data stands within another's cell.
                self._lines.space()
                self._lines.write("|")
            is_short = node.css_first("p,div,table,br") is None and len(node.text()) < 100
            return self._set_apart(node, role) if is_short else self._block(node, role)
        self._lines.end()
        cell = Element(role, self._containers[-1])
        if node.attributes:
            columns = min(_integer(node, "colspan", 1), MAX_COLUMN_SPAN)
            rows = _integer(node, "rowspan", 1) or 65534  # A rowspan of 0 reaches the last row.
            cell.span = (max(columns, 1), max(rows, 1))
        return self._fill(cell, node)


def _item_marker(number: int, counting: str) -> str:
    """Markdown has no letters or minus signs in lists, so those follow a bullet. Text may refer to "clause (b)"."""
    if not counting or not 0 < number < 4000:
        return f"{number}." if number >= 0 else f"- {number}."
    letters = roman(number) if counting.endswith("roman") else lettered(number)
    return f"- {letters.upper() if counting.startswith('upper') else letters}."


def _shortened(label: str) -> str:
    return label if len(label) <= MAX_ALT_LENGTH else label[:MAX_ALT_LENGTH] + "…"


def _both(first: Closer | None, second: Closer | None) -> Closer:
    return lambda: [close() for close in (first, second) if close]


def _integer(node: Node, attribute: str, default: int) -> int:
    found = _INTEGER.match(node.attrs.sget(attribute))
    return int(found[1]) if found else default
