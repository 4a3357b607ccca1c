"""Finds the structure that tags alone do not show: callouts, entries, footnotes, cards, and which tables hold data."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal, NamedTuple
from urllib.parse import unquote

from websum.convert.html.characters import one_line
from websum.convert.html.dom import (
    BLOCKS,
    HEADINGS,
    Dom,
    Node,
    ancestors,
    children,
    element_beside,
    ids_of,
    remove,
    size_of,
    words_of,
)
from websum.convert.html.known_markup import Kind
from websum.convert.html.styles import RAISED, STRUCK

MAX_REGION_LABEL = 300  # Characters.

# The role that each kind of known markup is given. `sections.py` has a method for each role. The first that fits wins.
_ROLES: dict[Kind, str] = {
    "callout": "blockquote",
    "title": "title-line",
    "paragraph": "div",
    "one_line": "one-line",
    "headline": "h1",
    "sections_as_list": "cards",
    "subheading": "h3",
    "inline_code": "code",
    "bold": "strong",
    "raised": "sup",
    "side_note": "aside-note",
    "term_as_heading": "entry",
}
_NOTE_LABEL = re.compile(r"[\[(]?((?:\w+ )?\d{1,4}|[a-z]{1,2}|[*†‡]+)[\])]?")
_NOTE_TAGS = ("li", "aside", "div", "p")

_MAX_REPLY_DEPTH = 12  # Deeper replies stand at this level, since every level adds to each of their lines.
_LONG_CELL = 1500  # Characters. A cell with more is a column of the page's layout, unless headers say otherwise.
_SAMPLED_ROWS = 50  # The rows by which a table is judged.

_CELL_ROLES = "[role=cell],[role=gridcell],[role=columnheader],[role=rowheader]"
_TABLE_ROLES = ("table", "grid", "treegrid")
_HEADER = re.compile(r"(?i)head|\bth\b")


class RegionNodes(NamedTuple):
    """RegionNodes are the first and last element of what becomes a Region once the text is written."""

    kind: Literal["tab", "entry", "outdated"]
    label: str
    first: Node
    last: Node


def assign_roles(dom: Dom) -> None:
    """Record in `dom.roles` what each element stands for, where its tag does not say."""
    for kind, role in _ROLES.items():
        dom.assign(role, (node for node in dom.marked(kind) if node.mem_id not in dom.roles))
    dom.assign("sup", (node for node in _raised(dom) if node.mem_id not in dom.roles))
    for node in dom.select("[role=heading][aria-level]"):
        if (level := node.attrs.sget("aria-level")) in ("1", "2", "3", "4", "5", "6"):
            dom.roles[node.mem_id] = f"h{level}"
    _nest_replies(dom)
    _mark_tables(dom)
    _mark_cards(dom)
    _mark_footnotes(dom)


def mark_struck_text(dom: Dom) -> None:
    """Record in `dom.struck` the elements that a style draws a line through."""
    striking, undoing = dom.styles.striking_selectors(dom.names)
    by_sheet = ids_of(dom.select(*striking)) - ids_of(dom.select(*undoing))
    dom.struck = by_sheet | ids_of(dom.marked("struck") + _with_inline_style(dom, "[style*=line-through i]", STRUCK))


def find_regions(dom: Dom) -> list[RegionNodes]:
    """Find the tabs, entries and version banner among what is left of the page."""
    regions = [RegionNodes("tab", dom.labels[panel.mem_id], panel, panel) for panel in dom.panels]
    if dom.banner is not None:
        regions.append(RegionNodes("outdated", dom.banner.text(separator=" "), dom.banner, dom.banner))
    for entry in dom.marked("entry"):
        if heading := entry.css_first(",".join(HEADINGS)):
            regions.append(RegionNodes("entry", heading.text(), entry, entry))
    terms = dom.marked("term")
    for term, after in zip(terms, [*terms[1:], None], strict=False):
        definition = element_beside(term, "next")
        if definition is None or definition.tag in HEADINGS or (after and definition.mem_id == after.mem_id):
            definition = term
        regions.append(RegionNodes("entry", term.text(), term, definition))
    regions += _definition_entries(dom)
    return [region._replace(label=one_line(region.label)[:MAX_REGION_LABEL]) for region in regions]


def _definition_entries(dom: Dom) -> Iterator[RegionNodes]:
    """Yield each run of <dt> with the run of <dd> after it."""
    field_names = ids_of(dom.marked("field_name"))
    for term in dom.select("dt"):
        if term.mem_id in field_names or ((before := element_beside(term, "prev")) and before.tag == "dt"):
            continue
        terms, last = [term], term
        while (after := element_beside(last, "next")) and (after.tag == "dd" or after.tag == last.tag == "dt"):
            last = after
            terms += [after] if after.tag == "dt" else []
        if last.tag == "dd":
            yield RegionNodes("entry", ", ".join(map(words_of, terms)), term, last)


def _raised(dom: Dom) -> list[Node]:
    """Return the short runs of text that a style raises, as it does footnotes' marks and cents."""
    by_sheet = dom.select(*dom.styles.selectors_setting(RAISED, dom.names))
    raised = by_sheet + _with_inline_style(dom, "span[style*=super i], span[style*=relative i]", RAISED)
    return [node for node in raised if node.tag == "span" and size_of(node) < 10]


def _with_inline_style(dom: Dom, candidates: str, declaration: re.Pattern[str]) -> list[Node]:
    return [node for node in dom.select(candidates) if declaration.search(node.attrs.sget("style").lower())]


def _nest_replies(dom: Dom) -> None:
    """Put a reply that is only indented into one quotation for each level, which shows what it answers."""
    for indent in dom.marked("reply_indent"):
        depth = indent.attrs.sget("indent")
        if re.fullmatch(r"[0-9]{1,3}", depth) and (
            table := next((up for up in ancestors(indent, 3) if up.tag == "table"), None)
        ):
            for _ in range(min(int(depth), _MAX_REPLY_DEPTH)):
                quotation = dom.tree.create_node("blockquote")
                table.insert_before(quotation, move=True)
                quotation.insert_child(table, move=True)


def _mark_cards(dom: Dom) -> None:
    """A list of posts or products is not a list to indent, and a link around a whole card belongs on its title."""
    for node in dom.select("h1, h2, h3, h4, article"):
        for parent in ancestors(node, 6):
            tag = parent.tag
            if tag == "a" and node.tag != "article":
                dom.roles[parent.mem_id] = "card"
            elif tag == "li" and (outer := parent.parent) is not None:
                if outer.tag == "ul" or node.tag == "article":
                    dom.roles[outer.mem_id] = "cards"
                break
            elif tag in ("main", "body") or dom.roles.get(parent.mem_id) == "blockquote":
                break


def _mark_footnotes(dom: Dom) -> None:
    """Pair each footnote's mark with its note, and give both the label by which Markdown ties them."""
    links = [(node.parent or node) if node.tag == "sup" else node for node in dom.marked("footnote_mark")]
    named = {node.attrs.sget("name"): node for node in dom.select("a[name]")} if links else {}
    marks: set[int] = set()  # A note often links back to its mark, in the same style.
    for link in links:
        label = _NOTE_LABEL.fullmatch(one_line(link.text()))
        if not label or link.parent is None or link.mem_id in marks:
            continue
        name = label[1].replace(" ", "-")
        fragment = unquote(link.attrs.sget("href").partition("#")[2])
        target = dom.ids.get(fragment) or dom.ids.get(f"user-content-{fragment}") or named.get(fragment)
        mark = _whole_mark(link)
        if target is not None and target.mem_id not in marks and (note := _note_at(target, label[1])):
            dom.notes.append((mark, note))
            if note.mem_id not in dom.labels:
                dom.roles[note.mem_id], dom.labels[note.mem_id] = "footnote", name
                remove(dom.marked("footnote_label", note))
        marks.update((link.mem_id, mark.mem_id))
        dom.roles[mark.mem_id], dom.labels[mark.mem_id] = "footnote-mark", name


def _note_at(target: Node, label: str) -> Node | None:
    """Return the note that `target` is, or is the label of. That label is removed, as the note is given a new one."""
    if target.tag in _NOTE_TAGS:
        return target
    own = _NOTE_LABEL.fullmatch(one_line(target.text()).rstrip(".:"))
    block = next((parent for parent in ancestors(target, 3) if parent.tag in BLOCKS), None)
    if block is None or (target.text().strip() and not (own and own[1] == label)):
        return None
    if one_line(block.text()) == one_line(target.text()):  # The label has a line of its own.
        note = element_beside(block, "next")
        if note is None or note.tag not in (*_NOTE_TAGS, "dd") or not own:
            return None
        note.insert_child(target, move=True)
        remove([block, *target.iter(include_text=True)])
        return note
    if block.tag not in _NOTE_TAGS or not one_line(block.text()).lstrip("[(").startswith(label):
        return None
    remove(list(target.iter(include_text=True)))
    return block


def _whole_mark(link: Node) -> Node:
    """Return the <sup> around a footnote's link if it holds nothing else, and otherwise the link."""
    raised = next((parent for parent in ancestors(link, 2) if parent.tag == "sup"), None)
    return raised if raised is not None and raised.text().strip("[]() \n") == link.text().strip("[]() \n") else link


def _mark_tables(dom: Dom) -> None:
    """Give tables of data the role "grid", and make such tables of what only looks like one."""
    built = _tables_from_rows(dom) + _tables_from_cells(dom)
    tables = [table for table in dom.select("table") if table.mem_id not in dom.roles and _holds_data(table)]
    dom.assign("grid", built + tables)
    for footer in dom.select("tfoot"):  # Older HTML puts it before the body, and browsers show it last.
        if footer.parent is not None:
            footer.parent.insert_child(footer, move=True)


def _holds_data(table: Node) -> bool:
    """Tell a table of data from one that lays out the page."""
    if table.attrs.sget("role") in ("presentation", "none"):
        return False
    sections = [child for child in table.iter() if child.tag in ("thead", "tbody", "tfoot")]
    all_rows = [row for section in sections for row in section.iter() if row.tag == "tr"]
    rows = [[cell for cell in row.iter() if cell.tag in ("td", "th")] for row in all_rows[:_SAMPLED_ROWS]]
    cells = [cell for row in rows for cell in row]
    is_a_listing = len(cells) == len(rows) == 2 and table.css_first("pre")  # Code under its file's name.
    if len(cells) < 2 or is_a_listing:
        return False
    has_header = any(cell.tag == "th" for cell in cells) or sections[0].tag == "thead"
    if len(rows) > 1 and len(rows[0]) > 1 and all(cell.tag == "th" for cell in rows[0]) and not table.css_first("h1"):
        return True
    longest = max(size_of(cell) for cell in cells)
    is_nested = table.css_first("td table") is not None and len(table.css("table")) > 1
    if has_header:
        return longest < _LONG_CELL or not (is_nested or table.css_first("h1,h2"))
    if len(rows) < 2 or max(map(len, rows)) < 2 or is_nested or longest >= _LONG_CELL:
        return False
    return not table.css_first("h1,h2,h3,form,blockquote") and not any(
        "\n" in code.text().strip() for code in table.css("pre")
    )


def _tables_from_rows(dom: Dom) -> list[Node]:
    """Build a table from each run of elements that are marked as rows."""
    rows: dict[int, list[tuple[Node, list[Node]]]] = {}
    for row in dom.marked("table_row"):
        if row.tag == "tr" or row.parent is None or row.css_first("h1,h2,table,pre"):
            continue
        cells = row.css(_CELL_ROLES) or children(row)
        if sum(size_of(cell) for cell in cells) == size_of(row) < _LONG_CELL:
            table = next((up for up in ancestors(row, 4) if up.attrs.sget("role") in _TABLE_ROLES), row.parent)
            rows.setdefault(table.mem_id, []).append((row, cells))
    tables = []
    for members in rows.values():
        if len(members) > 1 and sum(len(cells) > 1 for _, cells in members) * 2 > len(members):
            tables.append(_build(dom, members[0][0], [cells for _, cells in members]))
    return tables


def _tables_from_cells(dom: Dom) -> list[Node]:
    """Build a table from each CSS grid whose cells are all siblings, as in Javadoc's summaries."""
    tables = []
    for box in {cell.parent.mem_id: cell.parent for cell in dom.marked("table_header") if cell.parent}.values():
        cells = children(box)
        width = len(list(takewhile(_is_header, cells)))
        if 1 < width < len(cells) and len(cells) % width == 0:
            tables.append(_build(dom, cells[0], [cells[at : at + width] for at in range(0, len(cells), width)]))
    return tables


def _build(dom: Dom, place: Node, rows: list[list[Node]]) -> Node:
    """Insert a <table> before `place`, and move the elements in `rows` into its cells."""
    table, body = dom.tree.create_node("table"), dom.tree.create_node("tbody")
    place.insert_before(table, move=True)
    table.insert_child(body, move=True)
    for number, cells in enumerate(rows):
        row = dom.tree.create_node("tr")
        body.insert_child(row, move=True)
        heads = not number and (all(map(_is_header, cells)) or any(map(_is_header, (place, *ancestors(place, 1)))))
        for content in cells:
            cell = dom.tree.create_node("th" if heads else "td")
            for span in ("colspan", "rowspan"):
                if value := content.attrs.get(f"aria-{span}"):
                    cell.attrs[span] = value
            row.insert_child(cell, move=True)
            cell.insert_child(content, move=True)
    return table


def _is_header(node: Node) -> bool:
    return node.attrs.sget("role") == "columnheader" or bool(_HEADER.search(node.attrs.sget("class")))
