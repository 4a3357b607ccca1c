"""Finds the structure that tags alone do not show: admonitions, footnotes, signatures and cards."""

from __future__ import annotations

import re
from urllib.parse import unquote

from websum.convert.html.characters import one_line
from websum.convert.html.dom import BLOCKS, Dom, Node, Rules, ancestors, element_beside, remove
from websum.convert.html.tables import mark_tables

_ROLES = {
    "blockquote": Rules(
        "div.admonition, .theme-admonition, .markdown-alert, div.callout, .notecard, div.custom-block, aside.quote",
        ".starlight-aside, .admonitionblock, div.note, div.warning, div.tip, div.caution, div.important",
    ),
    "title-line": Rules(
        ".admonition-title, .theme-admonition > [class*=admonitionHeading], .markdown-alert-title, .callout-title",
        ".custom-block-title, .starlight-aside__title, p.rubric, .code-block-caption, .highlight > .filename",
    ),
    "div": Rules("aside.quote > blockquote, span.d-block, span.block:not(h1 *):not(h2 *):not(h3 *):not(p *)"),
    "code": Rules("span.docutils.literal, .ltx_font_typewriter"),
    "strong": Rules(".ltx_font_bold, .versionmodified.deprecated"),
    "aside-note": Rules(".ltx_note_content, span.sidenote, span.marginnote"),
    # An entry of an API reference or a glossary is a section in all but its tag.
    "entry": Rules("dt.sig[id], dt[id]:has(code), dl.glossary > dt[id], dl.variablelist > dt:has(code)"),
    "signature": Rules("dt.sig:not([id])"),
}
_NOTE_MARKS = Rules(
    'sup a[href^="#"], a[href^="#"] > sup, a[role=doc-noteref], a.footnote-reference, a.footnote-ref',
    'a.footnote[href^="#"], a.footnote-anchor, a[href^="#_ftn"], a[href^="#_edn"], a[href^="#fn"]',
)
_NOTE_LABEL = re.compile(r"[\[(]?((?:\w+ )?\d{1,4}|[a-z]{1,2}|[*†‡]+)[\])]?")
_NOTE_TAGS = ("li", "aside", "div", "p")
_OWN_LABELS = Rules(".footnote > .label")


def assign_roles(dom: Dom) -> None:
    for role, rules in _ROLES.items():
        dom.assign(role, (node for node in dom.select(rules) if node.mem_id not in dom.roles))
    for node in dom.select(Rules("[role=heading][aria-level]")):
        if (level := node.attrs.sget("aria-level")) in ("1", "2", "3", "4", "5", "6"):
            dom.roles[node.mem_id] = f"h{level}"
    mark_tables(dom)
    _mark_cards(dom)
    _mark_footnotes(dom)


def _mark_cards(dom: Dom) -> None:
    """A list of posts or products is not a list to indent, and a link around a whole card belongs on its title."""
    for node in dom.select(Rules("h1, h2, h3, h4, article")):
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
    links = [(node.parent or node) if node.tag == "sup" else node for node in dom.select(_NOTE_MARKS)]
    named = {node.attrs.sget("name"): node for node in dom.body.css("a[name]")} if links else {}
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
                remove(dom.select(_OWN_LABELS, note))
        marks.update((link.mem_id, mark.mem_id))
        dom.roles[mark.mem_id], dom.labels[mark.mem_id] = "footnote-mark", name


def _note_at(target: Node, label: str) -> Node | None:
    """The note that `target` is, or whose own label it is. That label is removed, as the note is given a new one."""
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
    raised = next((parent for parent in ancestors(link, 2) if parent.tag == "sup"), None)
    return raised if raised is not None and raised.text().strip("[]() \n") == link.text().strip("[]() \n") else link
