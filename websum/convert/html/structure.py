"""Finds the structure that tags alone do not show: callouts, entries, footnotes, cards and nested replies."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple
from urllib.parse import unquote

from websum.convert.html.dom import (
    BLOCKS,
    HEADINGS,
    Dom,
    Node,
    ancestors,
    element_beside,
    empty,
    enclosing,
    ids_of,
    opening_words,
    remove,
    size_of,
    words_of,
)
from websum.convert.html.known_markup import Kind
from websum.convert.html.styles import RAISED, STRUCK
from websum.convert.html.tables import mark_tables
from websum.convert.writing import one_line

MAX_REGION_LABEL = 300  # A region's label is cut to this many characters.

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


class RegionNodes(NamedTuple):
    """RegionNodes are the first and last element of what becomes a Region once the text is written."""

    kind: Literal["tab", "entry", "outdated"]
    label: str
    first: Node
    last: Node


def assign_roles(dom: Dom) -> None:
    """Record in `dom.roles` what each element stands for, where its tag does not say, and fill `dom.struck`."""
    for kind, role in _ROLES.items():
        dom.assign(role, (node for node in dom.marked(kind) if node.mem_id not in dom.roles))
    _mark_styled_text(dom)
    for node in dom.select("[role=heading][aria-level]"):
        if (level := node.attrs.sget("aria-level")) in ("1", "2", "3", "4", "5", "6"):
            dom.roles[node.mem_id] = f"h{level}"
    _nest_replies(dom)
    mark_tables(dom)
    _mark_cards(dom)
    _mark_footnotes(dom)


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


def _mark_styled_text(dom: Dom) -> None:
    """Record what a style strikes out, and the short runs that it raises, as it does footnotes' marks and cents."""
    candidates = dom.select("[style*=line-through i], span[style*=super i], span[style*=relative i]")
    inline = [(node, node.attrs.sget("style").lower()) for node in candidates]
    striking, undoing = dom.styles.striking_selectors(dom.names)
    dom.struck = ids_of(dom.select(*striking)) - ids_of(dom.select(*undoing))
    dom.struck |= ids_of(dom.marked("struck") + [node for node, style in inline if STRUCK.search(style)])
    raised = dom.select(*dom.styles.selectors_setting(RAISED, dom.names))
    for node in raised + [node for node, style in inline if RAISED.search(style)]:
        if node.tag == "span" and size_of(node) < 10:
            dom.roles.setdefault(node.mem_id, "sup")


def _nest_replies(dom: Dom) -> None:
    """Put a reply that is only indented into one quotation for each level, which shows what it answers."""
    for indent in dom.marked("reply_indent"):
        depth = indent.attrs.sget("indent")
        table = enclosing(indent, {"table"}, 3)
        if table and re.fullmatch(r"[0-9]{1,3}", depth):
            for _ in range(min(int(depth), _MAX_REPLY_DEPTH)):
                quotation = dom.tree.create_node("blockquote")
                table.insert_before(quotation, move=True)
                quotation.insert_child(table, move=True)


def _mark_cards(dom: Dom) -> None:
    """A list of posts or products is not a list to indent, and a link around a whole card belongs on its title."""
    for node in dom.tagged("h1", "h2", "h3", "h4", "article"):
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
    text, block = one_line(target.text()), enclosing(target, BLOCKS, 3)
    own = _NOTE_LABEL.fullmatch(text.rstrip(".:"))
    if block is None or (text and not (own and own[1] == label)):
        return None
    opening = one_line(opening_words(block))
    if opening == text == one_line(block.text()):  # The label has a line of its own.
        note = element_beside(block, "next")
        if note is None or note.tag not in (*_NOTE_TAGS, "dd") or not own:
            return None
        note.insert_child(target, move=True)
        remove([block, *target.iter(include_text=True)])
        return note
    if block.tag not in _NOTE_TAGS or not opening.lstrip("[(").startswith(label):
        return None
    empty(target)
    return block


def _whole_mark(link: Node) -> Node:
    """Return the <sup> around a footnote's link if it holds nothing else, and otherwise the link."""
    raised = enclosing(link, {"sup"}, 2)
    return raised if raised is not None and raised.text().strip("[]() \n") == link.text().strip("[]() \n") else link
