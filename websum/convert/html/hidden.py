"""Removes what a reader is never shown, and keeps what is one click away: tabs, accordions and details."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable

from websum.convert.html.controls import is_a_title
from websum.convert.html.dom import MIN_FALLBACK_LENGTH, Dom, Node, Rules, ancestors, element_beside, remove
from websum.convert.html.styles import Hiding, hiding, hiding_selectors

_A_FEW_LINES = 300

_NEVER_SHOWN = Rules(
    "script, style, template, canvas, object, embed, audio, video, map, noembed, noframes",
    "title, meta, link, datalist, rp, dialog:not([open])",
)
# Utility classes whose rules are in a stylesheet that is not downloaded.
_FOR_SCREEN_READERS = Rules(
    ".sr-only, .visually-hidden, .visuallyhidden, .screen-reader-text, .screen-reader-only, .show-for-sr",
    ".element-invisible, .u-visually-hidden, .govuk-visually-hidden, .offscreen, .sr-text",
)
_HIDING_CLASSES = Rules(".hidden, .d-none, .is-hidden, .invisible")
_SHOWN_AT_SOME_WIDTH = re.compile(r":!?(?:block|flex|grid|inline|table|visible|contents|not-sr)|\bd-\w\w\w?-(?!none)")
_PANEL = re.compile(
    r"(?i)(?:\b|_)tabs?(?:\b|_|pan|item|cont|bed)|accordion|collaps|faq|answer|spoiler|toggle|expand|(?:read|show).?more"
    r"|^(?!.*(?:clone|duplicate)).*(?:carousel|slide\b)"
)
_NOTE = re.compile(r"(?i)(?:foot|side|margin|end|pop|inline)[-_]?note|\bfn[-_]|doc-(?:foot|end)note")
_VEILING_CLASS = re.compile(r"sr-|visually|screen-?reader|invisible|offscreen")
_TAKES_NO_ROOM = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_STREAMED = re.compile(r"S:[0-9a-f]+")  # React sends late parts of a page hidden, and a script moves them in.


def remove_unshown_elements(dom: Dom) -> None:
    remove(dom.select(_NEVER_SHOWN))
    fallbacks = dom.select(Rules("noscript"))
    # Some forums send the whole page in <noscript>. Elsewhere it holds only a plea to turn scripts on.
    remove(node for node in fallbacks if not any(node.iter()) or _size(node) < MIN_FALLBACK_LENGTH)
    if fallbacks := [node for node in fallbacks if node.parent is not None]:
        whole = _size(dom.body)
        remove(node for node in fallbacks if _size(node) < whole / 2)


def remove_hidden_text(dom: Dom) -> None:
    controlled = {name for node in dom.body.css("[aria-controls]") for name in node.attrs.sget("aria-controls").split()}
    size_of = functools.cache(lambda selector: _size(dom.tree.css_first(selector) or dom.body))
    headlines = len(dom.body.css("h1"))
    unseen = []
    for node, how in _hidden(dom):
        if how == "text":
            unseen += _inheriting_text(node)
        elif node.first_child is None:
            unseen += [] if _keeps_its_place(node) else [node]
        elif _is_note(node):
            dom.roles.setdefault(node.mem_id, "aside-note" if _is_within_a_line(node) else node.tag or "")
        elif not _is_panel(node, controlled) and not _is_page(node, size_of, headlines, bool(dom.scripts)):
            unseen += node.iter(include_text=True) if _keeps_its_place(node) else [node]
    # A page may also be hidden section by section.
    sections = {node.mem_id: node for node in unseen if node.tag in ("div", "section") and node.css_first("h2")}
    outermost = [node for node in sections.values() if not any(up.mem_id in sections for up in ancestors(node, 30))]
    is_veiled = (
        len(outermost) > 2 and bool(dom.scripts) and sum(map(_size, outermost)) > 0.7 * size_of("main,[role=main]")
    )
    remove(node for node in unseen if not (is_veiled and _shares_a_class(node, outermost)))


def _shares_a_class(node: Node, sections: list[Node]) -> bool:
    """With every one of `sections`: the class by which they are all hidden."""
    classes = set(node.attrs.sget("class").split()) if node.is_element_node else set()
    return bool(classes.intersection(*(section.attrs.sget("class").split() for section in sections[:20])))


def _keeps_its_place(node: Node) -> bool:
    """An unseen cell still holds its column, and an unseen anchor is still where its #fragment leads."""
    attributes, tag = node.attributes, node.tag
    if tag in ("td", "th"):
        style, classes = attributes.get("style") or "", attributes.get("class") or ""
        is_veiled = "aria-hidden" in attributes or hiding(style) or _VEILING_CLASS.search(classes)
        return bool(is_veiled) and "hidden" not in attributes and not _TAKES_NO_ROOM.search(style)
    return tag in ("a", "span", "div") and bool(attributes.get("id") or attributes.get("name")) and _size(node) < 3


def _is_note(node: Node) -> bool:
    """A note that pops up from its mark, or the base text of ruby, which is hidden only from screen readers."""
    parent = node.parent
    if parent is None or "aria-hidden" in node.attrs:
        return node.tag != "rt" and "style" not in node.attrs and parent is not None and parent.tag == "ruby"
    names = f"{node.attrs.sget('class')} {node.id} {node.attrs.sget('role')} {parent.attrs.sget('class')}"
    return bool(_NOTE.search(names, 0, 500)) and not _VEILING_CLASS.search(names, 0, 500)


def _is_within_a_line(note: Node) -> bool:
    return note.tag in ("span", "small") and "aria-hidden" not in note.attrs


def _hidden(dom: Dom) -> list[tuple[Node, Hiding]]:
    inline = functools.cache(hiding)
    by_class: list[tuple[Node, Hiding]] = [(node, "all") for node in dom.select(_HIDING_CLASSES)]
    for how, selectors in hiding_selectors(dom.stylesheet, dom.names).items():
        by_class += [(node, how) for node in dom.body.css(",".join(selectors))]
    spoken = dom.select(_FOR_SCREEN_READERS)
    by_class += [(node, "all") for node in spoken]
    found = [(node, how) for node, how in by_class if not _is_shown_again(node)]

    # Text for screen readers often has a twin for the eye, marked aria-hidden. One of the two must stay.
    twins = {
        twin.mem_id for node in spoken for twin in (element_beside(node, "prev"), element_beside(node, "next")) if twin
    }
    canvas = "" if "background" in dom.stylesheet or dom.tree.css_first("link[rel~=stylesheet i]") else "white"
    for node in dom.body.css("[style],[hidden],[aria-hidden=true i]"):
        attributes = node.attributes
        if "hidden" in attributes and (attributes["hidden"] or "").lower() != "until-found":
            found.append((node, "all"))
        elif how := inline(attributes.get("style") or ""):
            if "data-w-id" not in attributes or "none" in (attributes["style"] or ""):  # Webflow's fade-in.
                found.append((node, how))
        elif (attributes.get("aria-hidden") or "").lower() == "true":
            if node.mem_id not in twins and not (node.tag == "a" and _size(node) > 20):  # A card's title is seen.
                found.append((node, "all"))
        elif "color" in (style := attributes.get("style") or "") and inline(f"{_backdrop(node, canvas)};{style}"):
            found.append((node, "text"))
    return found


def _backdrop(node: Node, canvas: str) -> str:
    """The background behind an element, as a declaration, where inline styles alone settle it."""
    for above in (node, *ancestors(node, 30)):
        attributes = above.attributes
        if declared := re.search(r"background(?:-color|-image)?\s*:[^;]*", attributes.get("style") or ""):
            return declared[0]
        if "bgcolor" in attributes or "background" in attributes or (not canvas and "class" in attributes):
            return ""
    return f"background:{canvas}"


def _is_shown_again(node: Node) -> bool:
    attributes = node.attrs
    style = attributes.sget("style")
    return bool(_SHOWN_AT_SOME_WIDTH.search(attributes.sget("class")) or re.search(r"display\s*:(?!\s*none)", style))


def _is_panel(node: Node, controlled: set[str]) -> bool:
    name = node.id or ""
    if node.attrs.sget("role") == "tabpanel" or name in controlled or _STREAMED.fullmatch(name):
        return True
    if node.tag not in ("div", "section", "dd", "ul", "li", "article", "pre"):
        return False
    # A panel is named as one, or is the unnamed body of one. Anything else hidden within a panel is just hidden.
    named = node.attrs.sget("class") or "".join(parent.attrs.sget("class") for parent in ancestors(node, 1))
    return bool(_PANEL.search(f"{node.attrs.sget('data-testid')} {named} {name}"[:500])) or _follows_its_opener(node)


def _follows_its_opener(node: Node) -> bool:
    before = element_beside(node, "prev")
    if before is None or before.tag == "p":
        return False
    button = before.css_first("button,[role=button],[aria-expanded]")
    label = before.text(strip=True)
    return len(label) < 200 and (label.endswith(("?", "？")) or (button is not None and is_a_title(button)))


def _is_page(node: Node, size_of: Callable[[str], int], headlines: int, has_scripts: bool) -> bool:
    """Pages hide all of themselves until a script has run, or while a dialog is open."""
    if node.tag == "body":
        return True
    if node.first_child is None or not node.css_first("main,h1,h2,h3,p"):
        return False
    size = _size(node)
    if node.css_first("main,[role=main]") or 0 < len(node.css("h1")) == headlines:
        return size > size_of("body") / 4
    if size >= size_of("body") * 0.99:
        return True
    # All that shows is a title and a line or two, and a script or the eye alone can get past what hides the rest.
    can_show = has_scripts or not (hiding(node.attrs.sget("style")) or "aria-hidden" not in node.attrs)
    if can_show and size_of("body") - size < min(size / 3, _A_FEW_LINES) and len(node.css("p")) >= 3:
        return True
    return size > max(size_of("main,[role=main]") * 0.8, size_of("body") / 4) and len(node.css("h2,h3,p,li")) >= 12


def _inheriting_text(node: Node) -> list[Node]:
    unseen, pending = [], [node]
    while pending:
        for child in pending.pop().iter(include_text=True, skip_empty=True):
            if child.is_text_node:
                unseen.append(child)
            elif child.is_element_node and not {"class", "style"} & child.attributes.keys():
                pending.append(child)
    return unseen


def _size(node: Node) -> int:
    return len(node.text(strip=True))
