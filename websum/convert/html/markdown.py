"""Writes the sections that `sections.py` builds as lean Markdown or as plain text, with markdownify."""

from __future__ import annotations

import re
import textwrap
from typing import TYPE_CHECKING, Any

from websum.convert.html.dom import HEADINGS
from websum.convert.html.lines import Element, Text
from websum.convert.html.tables import Cell, label_cells, lay_out
from websum.convert.writing import (
    escape_line_starts,
    escape_target,
    escape_text,
    fenced,
    write_link,
)

if TYPE_CHECKING:  # markdownify's stubs leave out most of what a subclass calls.
    MarkdownConverter = Any
else:
    from markdownify import MarkdownConverter

Tags = set[str]

# Page text holds no control characters, so these can mark where an anchor's line or a region's last line lands.
_MARK = re.compile("\x01(\\d+)\x02")
_READS_WELL_UNRAISED = re.compile(r"st|nd|rd|th|er|re|e|TM|[^\w+−`-]+|\[(?!\w+\]\().*")
# What markdownify is told about the text within each element.
_CONTEXTS = {
    "a": {"a"},
    "code": {"_noformat"},
    **{name: {"_inline"} for name in ("td", "th", *HEADINGS)},
}
_EMPHASIS = ("strong", "em", "del")
_CONTAINERS = frozenset({"section", "ul", "ol", "li", "blockquote", "footnote", "table", "caption", "td", "th"})


class MarkdownRenderer(MarkdownConverter):  # type: ignore[misc]
    """A MarkdownRenderer takes sections in order. markdownify calls `convert_NAME` for each element in them."""

    def __init__(self) -> None:
        super().__init__(heading_style="atx")
        self._sections: list[str] = []
        self._marks: list[tuple[tuple[str | int, ...], tuple[int, ...]]] = []  # Each has a line's `anchors` or `ends`.
        self._cells: list[Cell] = []
        self._row_groups: list[list[list[Cell]]] = []

    def add(self, section: Element) -> None:
        if text := self.convert_soup(section):
            self._sections.append(text.strip("\n"))

    def finish(self) -> tuple[str, dict[str, int], dict[int, tuple[int, int]]]:
        """Join the sections, and turn the marks in them into offsets.

        Return the text, the start of the line that each `#fragment` leads to, and the span of each region by number.
        """
        pieces = _MARK.split("\n\n".join(self._sections).removesuffix("\n\n---"))
        text = "".join(pieces[::2])
        anchors: dict[str, int] = {}
        starts: dict[int, int] = {}
        ends: dict[int, int] = {}
        offset = line_start = 0
        line_end = -1
        for piece, number in zip(pieces[::2], pieces[1::2], strict=False):
            if (newline := piece.rfind("\n")) >= 0:
                line_start = offset + newline + 1
            offset += len(piece)
            if offset > line_end and (line_end := text.find("\n", offset)) < 0:
                line_end = len(text)
            names, ended = self._marks[int(number)]
            ends.update(dict.fromkeys(ended, line_end))
            for name in names:
                if isinstance(name, int):
                    starts.setdefault(name, line_start)
                else:
                    anchors.setdefault(name, line_start)
                    anchors.setdefault(name.removeprefix("user-content-"), line_start)  # GitHub's and GitLab's prefix.
        spans = {region: (start, ends[region]) for region, start in starts.items() if ends.get(region, 0) > start}
        return text, anchors, spans

    def _mark(self, el: Element) -> str:
        """Return what stands in the text for an element's anchors, until `finish` takes it out again."""
        return self._add_mark(el.anchors, ()) if el.anchors else ""

    def _add_mark(self, anchors: tuple[str | int, ...], ends: tuple[int, ...]) -> str:
        self._marks.append((anchors, ends))
        return f"\x01{len(self._marks) - 1}\x02"

    def process_element(self, node: Element | Text, parent_tags: Tags) -> str:
        if isinstance(node, Text):
            return self.process_text(node, parent_tags)
        name, text = node.name, node.written
        if not text:
            if name in _CONTAINERS and len(node.contents) > 1:
                return self.process_tag(node, parent_tags)  # type: ignore[no-any-return]
            # The rest need none of the spacing of blocks that takes up most of process_tag.
            inner = parent_tags | _CONTEXTS[name] if name in _CONTEXTS else parent_tags
            text = "".join([self.process_element(child, inner) for child in node.contents])
        if convert := self.get_conv_fn_cached(name):
            text = convert(node, text, parent_tags)
        if node.ends:
            line = text.rstrip("\n")
            return line + self._add_mark((), node.ends) + text[len(line) :]
        return text

    def process_text(self, el: Text, parent_tags: Tags) -> str:
        """Escape text. Its white space is already in order."""
        if "_noformat" in parent_tags:
            return str(el)
        text = escape_text(str(el), in_link="a" in parent_tags)
        return _escape_edges(el, text) if text[-1] == "!" or text[0] in "(~" else text

    def convert_p(self, el: Element, text: str, parent_tags: Tags) -> str:
        if "_inline" not in parent_tags:
            text = escape_line_starts(text)
        if el.value:  # A definition, directly below its term.
            return f"\n{el.value}{self._mark(el)}{text}\n\n"
        return f"\n\n{self._mark(el)}{text}{self._gap_after(el)}"

    def _gap_after(self, el: Element) -> str:
        """Return the newlines after a line: one before its definition or its sublist, and otherwise two."""
        after = el.next_sibling
        if not isinstance(after, Element):
            return "\n\n"
        if after.name == "p":
            return "\n" if after.value else "\n\n"
        if after.name not in ("ul", "ol"):
            return "\n\n"
        # Only a list that starts with a bullet or with 1 may follow a line directly.
        first = after.written[:1] or (after.contents[0].value if after.contents else "")
        is_a_sublist = el.parent is not None and el.parent.name == "li"
        return "\n" if is_a_sublist and (first == "1." or first[:1] == "-") else "\n\n"

    def convert_dt(self, el: Element, text: str, parent_tags: Tags) -> str:
        return f"\n\n{self._mark(el)}{self._stand_out(text)}{self._gap_after(el)}"

    convert_summary = convert_dt

    def _stand_out(self, text: str) -> str:
        return text if re.fullmatch(r"`[^`]+`", text) else f"**{text}**"

    def convert_hN(self, n: int, el: Element, text: str, parent_tags: Tags) -> str:
        if "_inline" in parent_tags:
            return f"\n\n{self._mark(el)}{text}\n\n"
        text = re.sub(r"(^| )(#+)$", r"\1\\\2", text) if text.endswith("#") else text
        return super().convert_hN(n, el, self._mark(el) + text, parent_tags)  # type: ignore[no-any-return]

    def convert_a(self, el: Element, text: str, parent_tags: Tags) -> str:
        return write_link(text, el.value)

    def convert_br(self, el: Element, text: str, parent_tags: Tags) -> str:
        return "  \n"

    def convert_img(self, el: Element, text: str, parent_tags: Tags) -> str:
        label = f"[image: {escape_text(el.value.replace('[', '(').replace(']', ')'))}]"
        return f"!{label}({escape_target(el.source)})" if el.source else label

    def convert_verbatim(self, el: Element, text: str, parent_tags: Tags) -> str:
        return el.value

    def convert_strong(self, el: Element, text: str, parent_tags: Tags) -> str:
        return super().convert_strong(el, text, parent_tags) if _can_emphasise(el, text) else text

    def convert_em(self, el: Element, text: str, parent_tags: Tags) -> str:
        return super().convert_em(el, text, parent_tags) if _can_emphasise(el, text) else text

    def convert_code(self, el: Element, text: str, parent_tags: Tags) -> str:
        before = _touching(el, "previous_sibling") if el.name == "code" else None
        gap = " " if isinstance(before, Element) and before.name == "code" else ""  # Their backticks must not merge.
        return gap + super().convert_code(el, text, parent_tags)  # type: ignore[no-any-return]

    def convert_del(self, el: Element, text: str, parent_tags: Tags) -> str:
        """Emphasis may be left out where its marks would not parse, but text that is struck out must look so."""
        return super().convert_del(el, text, parent_tags) if _can_emphasise(el, text) else f"<del>{text}</del>"

    def convert_sup(self, el: Element, text: str, parent_tags: Tags) -> str:
        return text if _READS_WELL_UNRAISED.fullmatch(text) else f"<sup>{text}</sup>"

    def convert_sub(self, el: Element, text: str, parent_tags: Tags) -> str:
        return f"<sub>{text}</sub>"

    def convert_pre(self, el: Element, text: str, parent_tags: Tags) -> str:
        if "_inline" not in parent_tags:
            return f"\n\n{self._mark(el)}{fenced(text, el.value)}\n\n"
        # A cell cannot hold a fence, so each line is a span of code that keeps its indentation.
        lines = [_code_span(line.rstrip()) for line in textwrap.dedent(text).split("\n") if line.strip()]
        return "\n\n" + self._mark(el) + "\n".join(filter(None, (_caveat(el), *lines))) + "\n\n"

    def convert_blockquote(self, el: Element, text: str, parent_tags: Tags) -> str:
        if "_inline" in parent_tags or not text.strip():
            return text
        return "\n" + super().convert_blockquote(el, text, parent_tags)  # type: ignore[no-any-return]

    def convert_ul(self, el: Element, text: str, parent_tags: Tags) -> str:
        text = text.strip("\n")
        return f"\n{text}\n\n" if text else ""

    convert_ol = convert_ul

    def convert_li(self, el: Element, text: str, parent_tags: Tags) -> str:
        return _hang(f"{el.value} ", text, " " * (len(el.value.partition(" ")[0]) + 1))

    def convert_footnote(self, el: Element, text: str, parent_tags: Tags) -> str:
        return "\n\n" + _hang(f"[^{el.value}]: ", text, "") + "\n" if text.strip() else ""

    def convert_td(self, el: Element, text: str, parent_tags: Tags) -> str:
        """Keep a cell for `convert_table`, which has to see them all before it can place any."""
        self._cells.append(Cell(self._cell_text(text.strip()), *el.span))
        return ""

    convert_th = convert_td

    def _cell_text(self, text: str) -> str:
        return _join_lines(text, "<br>").replace("|", "\\|")

    def convert_tr(self, el: Element, text: str, parent_tags: Tags) -> str:
        if el.opens_group or not self._row_groups:
            self._row_groups.append([])
        self._row_groups[-1].append(self._cells)
        self._cells = []
        return ""

    def convert_caption(self, el: Element, text: str, parent_tags: Tags) -> str:
        return text

    def convert_table(self, el: Element, text: str, parent_tags: Tags) -> str:
        elements = [child for child in el.contents if child.name == "tr"]
        groups, self._row_groups = self._row_groups, []
        caption = f"{text.strip()}\n\n" if text.strip() else ""
        if (grid := lay_out(groups)) is None:
            labelled = label_cells(groups, has_header=_is_header(elements[0], [cell.text for cell in groups[0][0]]))
            return f"\n\n{caption}" + "".join(f"- {'; '.join(cells)}\n" for cells in labelled if cells) + "\n"
        rows = [(row, cells) for row, cells in zip(elements, grid, strict=True) if cells]
        return f"\n\n{caption}{self._grid(rows)}\n\n" if rows else text

    def _grid(self, rows: list[tuple[Element, list[str]]]) -> str:
        grid = [cells for _, cells in rows]
        width = max(map(len, grid))
        # Excerpts repeat the header, so a row of data must not pose as one.
        header = grid.pop(0) if _is_header(*rows[0]) else []
        lines = [_row(header + [""] * (width - len(header))), "|" + "---|" * width, *map(_row, grid)]
        return "\n".join(lines)


class TextRenderer(MarkdownRenderer):
    """A TextRenderer writes the same blocks with only list markers, tabs between cells, and `~~` around struck text."""

    def process_text(self, el: Text, parent_tags: Tags) -> str:
        return str(el)

    def _unchanged(self, el: Element, text: str, parent_tags: Tags) -> str:
        return text

    convert_a = convert_strong = convert_em = convert_code = _unchanged
    convert_blockquote = convert_hr = convert_sub = _unchanged

    def convert_p(self, el: Element, text: str, parent_tags: Tags) -> str:
        return ("\n" if el.value else "\n\n") + self._mark(el) + text + self._gap_after(el)

    def convert_hN(self, n: int, el: Element, text: str, parent_tags: Tags) -> str:
        return self.convert_pre(el, text, parent_tags)

    def convert_pre(self, el: Element, text: str, parent_tags: Tags) -> str:
        return f"\n\n{self._mark(el)}" + "\n".join(filter(None, (_caveat(el), text))) + "\n\n"

    def convert_del(self, el: Element, text: str, parent_tags: Tags) -> str:
        return f"~~{text}~~"

    def convert_br(self, el: Element, text: str, parent_tags: Tags) -> str:
        return "\n"

    def convert_img(self, el: Element, text: str, parent_tags: Tags) -> str:
        return f"[image: {el.value}]"

    def convert_sup(self, el: Element, text: str, parent_tags: Tags) -> str:
        return text if _READS_WELL_UNRAISED.fullmatch(text) else f"^{text}"

    def _stand_out(self, text: str) -> str:
        return text

    def _cell_text(self, text: str) -> str:
        return _join_lines(text, " ")

    def _grid(self, rows: list[tuple[Element, list[str]]]) -> str:
        return "\n".join("\t".join(cells) for _, cells in rows)


def _code_span(line: str) -> str:
    ticks = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def _caveat(block: Element) -> str:
    """Return what is said of a code block after its language, for the places that have no fence to say it on."""
    return block.value.partition(" ")[2]


def _join_lines(text: str, separator: str) -> str:
    return separator.join(filter(None, map(str.strip, text.split("\n")))) if "\n" in text else text


def _hang(marker: str, text: str, indent: str) -> str:
    """Put `marker` before the first line of `text`, and `indent` before the others."""
    text = text.strip("\n")
    if "\n" in text:
        text = re.sub(r"\n(?=.)", "\n" + indent, text)
    return f"{marker}{text}\n" if text else ""


def _is_header(row: Element, texts: list[str]) -> bool:
    """Tell whether a table's first row names its columns."""
    cells = [cell for cell in row.contents if cell.contents]
    in_bold = all(text.endswith("**") for text in texts if text)
    return row.value == "thead" or in_bold or all(cell.name == "th" for cell in cells)


def _row(cells: list[str]) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


def _escape_edges(node: Text, text: str) -> str:
    """Escape a "!" that would make the next link an image, a "(" that would make a link, and a "~" after "~~"."""
    if text[0] == "~" and any(
        getattr(beside, "name", "") in _EMPHASIS for beside in (node.previous_sibling, node.parent)
    ):
        text = "\\" + text
    if text[-1] == "!" and isinstance(after := _touching(node, "next_sibling"), Element):
        text = text[:-1] + "\\!" if after.name in ("a", "img", "verbatim") else text
    if text[0] == "(" and (before := _touching(node, "previous_sibling")) is not None:
        closes_bracket = before.endswith("]") if isinstance(before, Text) else before.name in ("img", "verbatim")
        text = "\\" + text if closes_bracket else text
    return text


def _can_emphasise(element: Element, text: str) -> bool:
    """Tell whether emphasis marks would parse. Between punctuation and a letter, or against others, they do not."""
    before, after = _neighbour(element, "previous_sibling"), _touching(element, "next_sibling")
    if isinstance(before, Element) and before.name in _EMPHASIS:
        return False
    if isinstance(before, Text) and before[-1].isalnum() and not text[0].isalnum():
        return False
    if isinstance(after, Text) and after[0].isalnum() and not text[-1].isalnum():
        return False
    return any(map(str.isalnum, text))


def _neighbour(node: Any, side: str) -> Element | Text | None:
    """Marks that open or close together form one run, so look past the emphasis around `node`."""
    while getattr(node, side) is None and node.parent is not None and node.parent.name in _EMPHASIS:
        node = node.parent
    neighbour: Element | Text | None = getattr(node, side)
    return neighbour


def _touching(node: Element | Text, side: str) -> Element | Text | None:
    """Return what `node` would touch if the emphasis between them were written without marks."""
    other = _neighbour(node, side)
    while isinstance(other, Element) and other.name in _EMPHASIS:
        other = other.contents[0 if side == "next_sibling" else -1]
    return other
