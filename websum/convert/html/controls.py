"""Things to click: buttons, form fields and permalinks go, and each tab's label moves to its panel."""

from __future__ import annotations

import re
from collections.abc import Container

from websum.convert.html.dom import HEADINGS, Dom, Node, Rules, ancestors, element_beside, empty, remove, words_of

_TAB_SETS = (  # Labels, and their panels.
    (Rules("[role=tab]"), Rules("[role=tabpanel]")),
    (Rules(".tabbed-labels > label"), Rules(".tabbed-content > .tabbed-block")),
    (Rules(".vp-code-group .tabs > label"), Rules(".vp-code-group .blocks > div")),
)
_FIELDS = Rules("button, input, select, textarea")
_CONTROLS = Rules(
    ".mw-editsection, .mw-jump-link, .mw-cite-backlink, .copybtn, .copy-button, .copy-code-button, clipboard-copy",
    ".code-toolbar > .toolbar, div[class*=language-] > span.lang, .skip-link, .skip-to-content, a.test-arrow",
    ".footnote-backref, .footnote-back, .reversefootnote, .data-footnote-backref, .fn-backref",
    "[role=doc-backlink]:not(.toc-backref), pre summary",
    ".viewcode-link, .notable-traits, .rightside > .srclink, .main-heading > .out-of-band",
    ".rustdoc-toggle > summary.hideme, .toggle > summary.hideme, .lightbox .meta",
    ".material-icons, .material-icons-outlined, .material-symbols-outlined, .ltx_note_outer .ltx_note_mark",
    ".ltx_note_outer .ltx_tag_note, li > .ltx_tag_item",
)
_PERMALINKS = Rules("a.headerlink, a.hash-link, a.header-anchor, a.anchor-link, a.anchor, a.permalink, a.anchorjs-link")
_PHRASES = ("a", "b", "code", "em", "i", "mark", "span", "strong", "sup")
_PERMALINK_MARKS = frozenset({"#", "¶", "§", "🔗", "∞", "⚓", "↩", "↩︎", "↑", "^"})
_PERMALINK_WORDS = frozenset({"permalink", "link", "anchor", "link to this heading", "link to this section"})


def label_tab_panels(dom: Dom) -> None:
    for label_rules, panel_rules in _TAB_SETS:
        if not (panels := dom.select(panel_rules)):
            continue
        for tab, panel in _pair(dom.select(label_rules), panels):
            label, first = words_of(tab), panel.first_child
            is_nested = any(
                above.mem_id == outer.mem_id
                for outer, inner in ((tab, panel), (panel, tab))
                for above in ancestors(inner, 8)
            )
            if label and first is not None and not is_nested and not tab.css_first("h1,h2,h3,h4,h5,h6,p"):
                before = panel if panel.tag == "pre" else first
                before.insert_before(dom.element("p", label, "title-line"), move=True)
                remove([tab])


def remove_controls(dom: Dom, asked_for: Container[int]) -> None:
    for node in dom.select(_FIELDS):
        if node.mem_id in asked_for or (node.tag == "button" and is_a_title(node)):
            continue
        if node.attrs.sget("type") == "checkbox" and "disabled" in node.attrs and _starts_an_item(node):
            node.replace_with(dom.element("span", "[x] " if "checked" in node.attrs else "[ ] ", "span"), move=True)
        else:
            remove([node])
    remove(node for node in dom.select(_CONTROLS) if node.mem_id not in asked_for)
    _empty_permalinks(dom)


def _empty_permalinks(dom: Dom) -> None:
    """They are not removed, as they often carry the id that a #fragment names."""
    named = {node.mem_id for node in dom.select(_PERMALINKS)}
    for link in dom.body.css('a[href*="#"]'):
        text = link.text().strip()
        is_mark = text in _PERMALINK_MARKS or (link.mem_id in named and (not text or text.lower() in _PERMALINK_WORDS))
        if not is_mark or any(parent.tag in ("pre", "code") for parent in ancestors(link, 3)) or link.css_first("code"):
            continue
        empty(link)
        if (before := element_beside(link, "prev")) and before.tag in HEADINGS and link.next is None:
            before.insert_child(link, move=True)


def _pair(tabs: list[Node], panels: list[Node]) -> list[tuple[Node, Node]]:
    by_target = {tab.attrs.sget("aria-controls"): tab for tab in tabs}
    by_id = {tab.id or "": tab for tab in tabs}
    by_target.pop("", None)
    by_id.pop("", None)
    pairs, groups = [], dict[int, list[Node]]()
    for panel in panels:
        if tab := by_target.get(panel.id or "") or by_id.get(panel.attrs.sget("aria-labelledby")):
            pairs.append((tab, panel))
        elif panel.parent is not None:
            groups.setdefault(panel.parent.mem_id, []).append(panel)
    # With no ids to go by, a row of tabs belongs to the nearest group of as many panels.
    rows: dict[int, list[Node]] = {}
    for tab in tabs if groups else ():
        row = next((up for up in ancestors(tab, 2) if up.attrs.sget("role") == "tablist"), tab.parent or tab)
        rows.setdefault(row.mem_id, []).append(tab)
    nearest: dict[int, list[Node]] = {}
    for steps in range(1, 5):
        for members in rows.values():
            for above in list(ancestors(members[0], steps))[-1:]:
                nearest.setdefault(above.mem_id, members)
    for group in groups.values():
        labels = next((nearest[up.mem_id] for up in ancestors(group[0], 3) if up.mem_id in nearest), [])
        if len(labels) == len(group):
            pairs += zip(labels, group, strict=True)
    return pairs


def is_a_title(button: Node) -> bool:
    """An accordion's question is a button too, and so is a term that opens its definition."""
    if any(parent.tag == "pre" for parent in ancestors(button, 3)):
        return False
    text = words_of(button)
    for parent in ancestors(button, 2):
        if parent.tag in HEADINGS or parent.tag == "dt" or parent.tag == "th":
            return len(text) * 2 > len(words_of(parent))
    within_sentence = bool(text) and _touches_words(button, "prev") and _touches_words(button, "next")
    # It opens a panel that it sums up in several parts, as an API's operations do.
    if (
        "aria-expanded" in button.attrs
        and len(button.text(separator="\0", strip=True, skip_empty=True).split("\0")) > 2
    ):
        return True
    is_a_phrase = len(text.encode()) > 20 and not re.search(r"(?i)copy|clipboard", text + button.attrs.sget("class"))
    return within_sentence or is_a_phrase or text.endswith(("?", "？")) or bool(button.css_first("h2,h3,h4,h5,p"))


def _touches_words(button: Node, side: str) -> bool:
    other = getattr(button, side)
    while other is not None and (other.is_comment_node or other.is_empty_text_node):
        other = getattr(other, side)
    if other is None or other.is_text_node:
        return other is not None
    return other.tag in _PHRASES and button.parent is not None and bool(button.parent.text(deep=False).strip())


def _starts_an_item(node: Node) -> bool:
    return any(parent.tag == "li" for parent in ancestors(node, 2))
