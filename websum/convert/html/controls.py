"""Deals with what a reader clicks: each tab's label moves to its panel, and buttons, fields and permalinks go.

A control leaves its words behind where they carry meaning, as a parameter's values in a drop-down do.
"""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import islice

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
    neighbour,
    opening_words,
    remove,
    words_of,
)
from websum.convert.writing import one_line

MAX_OPTIONS = 50  # This many of a drop-down's values are written out, and the rest are counted.
_MAX_TAB_LABEL = 100  # A tab's label has at most this many characters.
_MAX_TAB_DEPTH = 60  # How far above a tab or a panel the panel that holds it is looked for.

# A drop-down's values are content where it stands for a parameter. Elsewhere it sorts a list or picks a country.
_OF_A_PARAMETER = re.compile(r"(?i)param|argument|schema|propert(?:y|ies)\b|\benum|playground|endpoint|\bapi\b")
_NAMES_A_TYPE = re.compile(r"\b(?:string|integer|boolean|enum)\b")
_BUTTON_INPUTS = ("button", "submit", "reset")
_COPIES = re.compile(r"(?i)copy|clipboard")
_FIELDS = "button, input, select, textarea"
_PHRASES = ("a", "b", "code", "em", "i", "mark", "span", "strong", "sup")
_PERMALINK_MARKS = frozenset({"#", "¶", "§", "🔗", "∞", "⚓", "↩", "↩︎", "↑", "^"})
_PERMALINK_WORDS = frozenset({"permalink", "link", "anchor", "link to this heading", "link to this section"})


@dataclass
class _TabRow:
    """A _TabRow is the tabs of one set, and the panels that follow them."""

    box: Node
    tabs: list[Node] = field(default_factory=list)
    panels: list[Node] = field(default_factory=list)


def label_tab_panels(dom: Dom) -> None:
    """Move each tab's label to the top of its panel, and name the tabs whose panels only a script would fetch."""
    for row in _tab_rows(dom):
        panels = _panels_by_tab(dom, row)
        labelled, missing = [], []
        for tab in row.tabs:
            label, panel = one_line(tab.text()) or one_line(tab.attrs.sget("aria-label")), panels.get(tab.mem_id)
            if not label or len(label) > _MAX_TAB_LABEL or tab.css_first("h1,h2,h3,h4,h5,h6"):
                continue  # The tab is an accordion's title or a slide's teaser, which reads well where it stands.
            if panel is None or not (panel.text().strip() or panel.css_first("img,iframe")):
                missing += [] if _leads_elsewhere(tab) else [(tab, label)]
            elif not _is_within(tab, panel) and not _is_within(panel, tab):
                labelled.append(_put_label(dom, panel, label))
                empty(tab)
        if labelled and missing:
            for tab, _ in missing:
                empty(tab)
            note = dom.element("p", f"[tabs not in the page: {', '.join(label for _, label in missing)}]", "p")
            labelled[-1].insert_child(note, move=True)
            dom.notes.append((note, note))


def targets_of(control: Node) -> list[str]:
    """Return the ids of the elements that a tab, button or link opens."""
    get = control.attrs.sget
    selectors = (get(name) for name in ("data-target", "data-bs-target", "href"))
    named = [selector[1:] for selector in selectors if selector.startswith("#") and selector[1:]]
    return get("aria-controls").split() + named


def _tab_rows(dom: Dom) -> list[_TabRow]:
    """Group the page's tabs into rows. A panel goes to the last row before it that is nested as deeply as it is."""
    tabs = ids_of(dom.marked("tab"))
    if not tabs:
        return []
    panels = ids_of(dom.marked("tab_panel"))
    rows: dict[int, _TabRow] = {}
    latest: dict[int, _TabRow] = {}  # The key is the panel that holds the row, or 0.
    for node in dom.body.traverse():
        if node.mem_id not in tabs and node.mem_id not in panels:
            continue
        above = list(ancestors(node, _MAX_TAB_DEPTH))
        holder = next((parent.mem_id for parent in above if parent.mem_id in panels), 0)
        if node.mem_id in tabs:
            lists = (parent for parent in above[:3] if parent.tag == "ul" or parent.attrs.get("role") == "tablist")
            box = next(lists, above[0])
            latest[holder] = rows.setdefault(box.mem_id, _TabRow(box))
            latest[holder].tabs.append(node)
        elif holder in latest:
            latest[holder].panels.append(node)
    return list(rows.values())


def _panels_by_tab(dom: Dom, row: _TabRow) -> dict[int, Node]:
    """Pair a row's tabs with their panels: by ids where the page gives them, and otherwise by their order."""
    selected = [tab for tab in row.tabs if _is_selected(tab)]
    by_id = {tab.id: tab for tab in row.tabs if tab.id}
    # Where several tabs name one panel, it holds the text of the tab that is selected.
    tab_of: dict[int, tuple[Node, Node]] = {}
    for tab in (*selected, *row.tabs):
        if panel := next((dom.ids[name] for name in targets_of(tab) if name in dom.ids), None):
            tab_of.setdefault(panel.mem_id, (tab, panel))
    for panel in row.panels:
        if own := by_id.get(panel.attrs.sget("aria-labelledby")):
            tab_of[panel.mem_id] = own, panel
    if tab_of:
        return {tab.mem_id: panel for tab, panel in tab_of.values() if panel.tag in BLOCKS or "-" in (panel.tag or "")}
    panels = [panel for panel in row.panels if any(_is_within(panel, parent) for parent in ancestors(row.box, 4))]
    if not panels and (after := element_beside(row.box, "next")) and len(after.css("pre")) == 1:
        panels = [after]  # A box of code whose tabs swap its text.
    tabs = row.tabs if len(panels) == len(row.tabs) else selected
    return {tab.mem_id: panel for tab, panel in zip(tabs, panels, strict=True)} if len(tabs) == len(panels) else {}


def _is_selected(tab: Node) -> bool:
    """Tell whether a tab is the open one. Bootstrap may mark the list item around it instead."""
    for node in (tab, *ancestors(tab, 1)):
        get = node.attrs.sget
        if get("aria-selected") == "true" or "active" in (get("data-state"), *get("class").split()):
            return True
    return False


def _leads_elsewhere(tab: Node) -> bool:
    return any(not link.attrs.sget("href").startswith(("#", "javascript:")) for link in tab.css("a[href]"))


def _is_within(node: Node, outer: Node) -> bool:
    return outer.mem_id in ids_of(ancestors(node, 8))


def _put_label(dom: Dom, panel: Node, label: str) -> Node:
    """Write `label` as the first line of a panel, and return the element that holds both."""
    if panel.tag in ("pre", "table", "ul", "ol"):  # These cannot hold a line of their own.
        inner, panel = panel, dom.tree.create_node("div")
        inner.replace_with(panel, move=True)
        panel.insert_child(inner, move=True)
    line = dom.element("p", label, "title-line")
    (panel.first_child or panel).insert_before(line, move=True)
    dom.panels.append(panel)
    dom.labels[panel.mem_id] = label
    dom.notes.append((line, line))
    return panel


def remove_known_controls(dom: Dom, asked_for: Container[int]) -> None:
    """Remove what the table of known markup drops, unless the caller's selector asks for it, and empty permalinks.

    A permalink such as "¶" loses only its text, as it often carries the id that a #fragment names.
    """
    remove(node for node in dom.marked("drop") if node.mem_id not in asked_for)
    named = ids_of(dom.marked("permalink"))
    for link in dom.body.css('a[href*="#"]'):
        text = link.text().strip()
        is_mark = text in _PERMALINK_MARKS or (link.mem_id in named and (not text or text.lower() in _PERMALINK_WORDS))
        if not is_mark or enclosing(link, {"pre", "code"}, 3) or link.css_first("code") or _is_meant(link, text):
            continue
        empty(link)
        if (before := element_beside(link, "prev")) and before.tag in HEADINGS and link.next is None:
            before.insert_child(link, move=True)


def _is_meant(link: Node, mark: str) -> bool:
    """Tell whether a linked mark is part of the text, as in "§ 5" or in a table of operators."""
    after = neighbour(link, "next")
    if mark == "§":
        return after is not None and after.is_text_node and after.text().lstrip()[:1].isdecimal()
    return mark == "^" and not (after or neighbour(link, "prev")) and bool(enclosing(link, {"td", "th", "dt"}, 1))


def remove_fields(dom: Dom, asked_for: Container[int]) -> None:
    """Remove buttons and form fields, and leave the words of those that are part of the text."""
    for node in dom.select(_FIELDS):
        if node.mem_id in asked_for or (node.tag == "button" and is_a_title(node)):
            continue
        if words := _words_of_field(node):
            node.replace_with(dom.element("span", words, "label"), move=True)
        else:
            remove([node])


def _words_of_field(node: Node) -> str:
    """Return what a field adds to the text: a task's tick, a parameter's values, or a button's name in a sentence."""
    attributes = node.attrs
    kind = attributes.sget("type").lower()
    if node.tag == "select":
        return _options(node) if _is_a_parameter(node) else ""
    if kind == "checkbox" and "disabled" in attributes and enclosing(node, {"li"}, 2):
        return "[x]" if "checked" in attributes else "[ ]"
    if node.tag == "button" or kind in _BUTTON_INPUTS:
        shown = attributes.sget("value") if node.tag == "input" else ""
        name = shown or attributes.sget("aria-label") or attributes.sget("title")
        return one_line(name) if name and _is_in_a_sentence(node, name) else ""
    return ""


def _is_a_parameter(select: Node) -> bool:
    """Tell whether a drop-down stands in a table's row, a definition, or beside a parameter's type."""
    for depth, parent in enumerate(ancestors(select, 6)):
        if parent.tag in ("body", "main", "article", "nav", "header"):
            break
        if parent.tag == "dd" or _OF_A_PARAMETER.search(f"{parent.attrs.sget('class')} {parent.id}"):
            return True
        if parent.tag == "table" and any(inner.tag == "th" for inner in islice(parent.traverse(), 40)):
            return True
        if depth < 3 and _NAMES_A_TYPE.search(opening_words(parent, " ")):
            return True
    return False


def _options(select: Node) -> str:
    # An option without a value, such as "Choose one", is the field's prompt.
    options = (option for option in select.css("option") if option.attrs.get("value", "unset"))
    values = [value for option in options if (value := one_line(option.text())).strip("-")]
    more = f", and {len(values) - MAX_OPTIONS} more" if len(values) > MAX_OPTIONS else ""
    return f"[options: {', '.join(values[:MAX_OPTIONS])}{more}]" if values else ""


def is_a_title(button: Node) -> bool:
    """Tell whether a button's text is content, as an accordion's question and a name within a sentence are."""
    text = words_of(button)
    if not text or enclosing(button, {"pre"}, 3):
        return False
    if title := enclosing(button, {*HEADINGS, "dt", "th"}, 2):
        return len(text) * 2 > len(opening_words(title))
    # A button may open a panel that it sums up in several parts, as an API's operations do.
    if "aria-expanded" in button.attrs and button.text(separator="\0", strip=True, skip_empty=True).count("\0") > 1:
        return True
    is_a_phrase = len(text.encode()) > 20 and not _COPIES.search(text + button.attrs.sget("class"))
    if is_a_phrase or text.endswith(("?", "？")) or button.css_first("h2,h3,h4,h5,p"):
        return True
    return _is_in_a_sentence(button, text)


def _is_in_a_sentence(button: Node, name: str) -> bool:
    """Tell whether a sentence names a button, as in "Then press [Save]", and does not merely stand beside it."""
    for parent in ancestors(button, 2):  # A tooltip or a style often wraps the button.
        if parent.tag in _PHRASES and opening_words(parent) == opening_words(button):
            button = parent
    before, after = _running_text(neighbour(button, "prev")), _running_text(neighbour(button, "next"))
    # A row of links and buttons is no sentence, so there has to be bare text among the nearest siblings.
    siblings = button.parent.iter(include_text=True, skip_empty=True) if button.parent else ()
    if button.parent is None or not any(node.is_text_node for node in islice(siblings, 50)):
        return False
    if before and after:
        return True
    if _COPIES.search(name) and not before.endswith(("click", "press", "select", "choose", "tap")):
        return False
    ends_it = len(before.split()) > 1 and before[-1].isalpha() and button.parent.tag in ("p", "li", "td", "dd")
    return ends_it or (len(after.split()) > 1 and after[0].islower())


def _running_text(node: Node | None) -> str:
    return words_of(node) if node is not None and (node.is_text_node or node.tag in _PHRASES) else ""
