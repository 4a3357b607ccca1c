"""Removes what a reader is never shown, and keeps what a click or a script would show: tabs, accordions and details.

Hidden text is how a page passes orders to a model, and how a shop keeps a price that no longer applies.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable

from websum.convert.html.controls import is_a_title, targets_of
from websum.convert.html.dom import MIN_FALLBACK_LENGTH, Dom, Node, ancestors, element_beside, ids_of, remove, size_of
from websum.convert.html.styles import Hiding, hiding

_SECTION_SIZE = 300  # A hidden notice or an old price has fewer characters, and a section has more.
_MOST_OF_A_PAGE = 0.7  # Hidden sections that hold this share of the text are the page, which a script unveils.
_LABEL_SIZE = 80  # A label such as "Sold out" or "Show the answer" has at most this many characters.

_NEVER_SHOWN = (
    *("script", "style", "template", "canvas", "object", "embed", "audio", "video", "map", "noembed", "noframes"),
    *("meta", "link", "datalist", "rp"),
)
_SHOWN_AT_SOME_WIDTH = re.compile(r":!?(?:block|flex|grid|inline|table|visible|contents|not-sr)|\bd-\w\w\w?-(?!none)")
_PANEL = re.compile(
    r"(?i)(?:\b|_)tabs?(?:\b|_|pan|item|cont|bed)|accordion|collaps|faq|answer|spoiler|toggle|expand|(?:read|show).?more"
    r"|^(?!.*(?:clone|duplicate)).*(?:carousel|slide\b)"
)
_NOTE = re.compile(r"(?i)(?:foot|side|margin|end|pop|inline)[-_]?note|\bfn[-_]|doc-(?:foot|end)note")
_VEILING_CLASS = re.compile(r"sr-|visually|screen-?reader|invisible|offscreen")
_TAKES_NO_ROOM = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_NAMES_THE_CONTENT = re.compile(r"(?i)\b(?:article|main|content|post|page|app|wrapper)\b")
_ANIMATED_CLASS = re.compile(r"(?i)anim|fade|reveal|\bwow\b|\baos|cloak|lazy|\bjs-|elementor-invisible|scroll")
_OPENERS = "button,a[href^='#'],a[href^=javascript],a:not([href]),[onclick],[role=button],label"
_OFFERS_MORE = re.compile(r"(?i)\b(?:show|more|details?|expand|view|read|reveal|answer|open|toggle|see|solution|hint)")
_NAMED_IN_A_SCRIPT = re.compile(r"""["'`][#.]?([\w-]{2,60})(?=["'`])""")
_STREAMED = re.compile(r"S:[0-9a-f]+")  # React sends late parts of a page hidden, and a script moves them in.


class _PageSizes:
    """_PageSizes are the characters of text in the parts of a page, hidden ones included. Few pages need them."""

    def __init__(self, dom: Dom) -> None:
        self._dom = dom
        self.has_scripts = bool(dom.scripts)

    @functools.cached_property
    def headlines(self) -> int:
        return len(self._dom.body.css("h1"))

    @functools.cached_property
    def body(self) -> int:
        return size_of(self._dom.body)

    @functools.cached_property
    def main(self) -> int:
        return size_of(self._dom.body.css_first("main,[role=main]") or self._dom.body)

    @functools.cached_property
    def outside_menus(self) -> int:
        with self._dom.without(self._dom.select("nav, footer")):
            return size_of(self._dom.body)


def remove_unshown_elements(dom: Dom) -> None:
    """Remove the elements that never show text of their own, such as scripts and media."""
    remove(dom.tagged(*_NEVER_SHOWN))
    remove(title for title in dom.tagged("title") if title.parent and title.parent.tag != "svg")
    remove(dialog for dialog in dom.tagged("dialog") if "open" not in dialog.attrs)
    # Some forums send the whole page in <noscript>. Elsewhere it holds only a plea to turn scripts on.
    remove(node for node in dom.tagged("noscript") if not any(node.iter()) or size_of(node) < MIN_FALLBACK_LENGTH)
    if fallbacks := dom.tagged("noscript"):
        whole = size_of(dom.body)
        remove(node for node in fallbacks if size_of(node) < whole / 2)


def remove_hidden_text(dom: Dom) -> None:
    """Remove what styles and attributes hide, unless it is a panel, a pop-up note or the whole page."""
    controlled = {name for node in dom.marked("opener") for name in targets_of(node)}
    panels = ids_of(dom.marked("tab_panel"))
    page = _PageSizes(dom)
    restyled = functools.cache(lambda how: ids_of(dom.select(*dom.styles.overriding_selectors(how, dom.names))))
    unseen = []
    for node, how in _hidden(dom):
        if how != "all":
            unseen += _inheriting_text(node, functools.partial(restyled, how))
        elif node.first_child is None:
            unseen += [] if _keeps_its_place(node) else [node]
        elif _is_note(node):
            is_within_a_line = node.tag in ("span", "small") and "aria-hidden" not in node.attrs
            dom.roles.setdefault(node.mem_id, "aside-note" if is_within_a_line else node.tag or "")
        elif node.mem_id in panels or _is_panel(node, controlled):
            continue
        elif not _is_page(node, page):
            unseen += node.iter(include_text=True) if _keeps_its_place(node) else [node]
    # A page may also be hidden section by section.
    sections = {node.mem_id: node for node in unseen if node.tag in ("div", "section") and node.css_first("h2")}
    outermost = [node for node in sections.values() if not any(up.mem_id in sections for up in ancestors(node, 30))]
    is_veiled = len(outermost) > 2 and page.has_scripts and sum(map(size_of, outermost)) > _MOST_OF_A_PAGE * page.main
    remove(node for node in unseen if not (is_veiled and _shares_a_class(node, outermost)))


def _shares_a_class(node: Node, sections: list[Node]) -> bool:
    """Tell whether `node` has a class that all `sections` have, which is the class that hides them."""
    classes = set(node.attrs.sget("class").split()) if node.is_element_node else set()
    return bool(classes.intersection(*(section.attrs.sget("class").split() for section in sections[:20])))


def _keeps_its_place(node: Node) -> bool:
    """An unseen cell still holds its column, and an unseen anchor is still where its #fragment leads."""
    attributes, tag = node.attributes, node.tag
    if tag in ("td", "th"):
        style, classes = attributes.get("style") or "", attributes.get("class") or ""
        is_veiled = "aria-hidden" in attributes or hiding(style) or _VEILING_CLASS.search(classes)
        return bool(is_veiled) and "hidden" not in attributes and not _TAKES_NO_ROOM.search(style)
    return tag in ("a", "span", "div") and bool(attributes.get("id") or attributes.get("name")) and size_of(node) < 3


def _is_note(node: Node) -> bool:
    """Tell a note that pops up from its mark, or the base text of ruby, which is hidden only from screen readers."""
    parent = node.parent
    if parent is None or "aria-hidden" in node.attrs:
        return node.tag != "rt" and "style" not in node.attrs and parent is not None and parent.tag == "ruby"
    names = f"{node.attrs.sget('class')} {node.id} {node.attrs.sget('role')} {parent.attrs.sget('class')}"
    return bool(_NOTE.search(names, 0, 500)) and not _VEILING_CLASS.search(names, 0, 500)


def _hidden(dom: Dom) -> list[tuple[Node, Hiding]]:
    """List each element that is hidden as the page arrives, and how much of it is."""
    spoken = dom.marked("screen_reader_only")
    by_class: list[tuple[Node, Hiding]] = [(node, "all") for node in dom.marked("hidden") + spoken]
    by_class += _hidden_by_rules(dom, linked=False) + _hidden_by_linked_sheets(dom)
    found = [(node, how) for node, how in by_class if not _is_shown_again(node)]

    # Text for screen readers often has a twin for the eye, marked aria-hidden. One of the two must stay.
    twins = {
        twin.mem_id for node in spoken for twin in (element_beside(node, "prev"), element_beside(node, "next")) if twin
    }
    canvas = "" if dom.styles.may_set_a_background else "white"
    for node in dom.select("[style], [hidden], [aria-hidden=true i]"):
        attributes = node.attributes
        if "hidden" in attributes and (attributes["hidden"] or "").lower() != "until-found":
            found.append((node, "all"))
        elif how := hiding(attributes.get("style") or ""):
            if "data-w-id" not in attributes or "none" in (attributes["style"] or ""):  # Webflow fades these in.
                found.append((node, how))
        elif (attributes.get("aria-hidden") or "").lower() == "true":
            if node.mem_id not in twins and not (node.tag == "a" and size_of(node) > 20):  # A card's title is seen.
                found.append((node, "all"))
        elif "color" in (style := attributes.get("style") or "") and hiding(f"{_backdrop(node, canvas)};{style}"):
            found.append((node, "colour"))
    return found


def _hidden_by_rules(dom: Dom, *, linked: bool) -> list[tuple[Node, Hiding]]:
    """Return what the page's own rules hide, or else those of its `linked` stylesheets."""
    by_kind = dom.styles.hiding_selectors(dom.names, linked=linked)
    return [(node, how) for how, selectors in by_kind.items() for node in dom.body.css(",".join(selectors))]


def _hidden_by_linked_sheets(dom: Dom) -> list[tuple[Node, Hiding]]:
    """Return what linked stylesheets hide for good. They also hide all that the site's scripts may ever show."""
    if not (hidden := _hidden_by_rules(dom, linked=True)):
        return []
    scripts = [script.text() for script in dom.scripts if "json" not in script.attrs.sget("type")]
    scripts += [node.attrs.sget("onclick") for node in dom.select("[onclick]")]
    named = set(_NAMED_IN_A_SCRIPT.findall(" ".join(scripts)))
    linked_to = {name for link in dom.body.css('a[href^="#"]') for name in targets_of(link)}

    def may_be_shown(node: Node) -> bool:
        classes, size = node.attrs.sget("class"), size_of(node)
        if node.id in linked_to:
            return True
        if not scripts:
            return False
        is_a_section = size > _SECTION_SIZE or bool(node.css_first("pre,table,h1,h2,h3,h4") or node.css("p,li")[1:])
        is_named = size > _LABEL_SIZE and not named.isdisjoint([node.id, *classes.split()])
        return is_a_section or is_named or bool(_ANIMATED_CLASS.search(classes)) or _has_an_opener_beside_it(node)

    return [(node, how) for node, how in hidden if not may_be_shown(node)]


def _has_an_opener_beside_it(node: Node) -> bool:
    """Tell whether something like "Show more" stands next to `node`, or next to the paragraph that it ends."""
    places = [node, *(parent for parent in ancestors(node, 1) if parent.tag == "p")]
    neighbours = (element_beside(place, side) for place in places for side in ("prev", "next"))
    controls = (control for neighbour in neighbours if neighbour for control in neighbour.css(_OPENERS)[:5])
    return any(_OFFERS_MORE.search(f"{each.text()[:_LABEL_SIZE]} {each.attrs.sget('onclick')}") for each in controls)


def _backdrop(node: Node, canvas: str) -> str:
    """Return the background behind an element as a declaration, where inline styles alone settle it."""
    for above in (node, *ancestors(node, 30)):
        attributes = above.attributes
        if declared := re.search(r"background(?:-color|-image)?\s*:[^;]*", attributes.get("style") or ""):
            return declared[0]
        if "bgcolor" in attributes or "background" in attributes or (not canvas and "class" in attributes):
            return ""
    return f"background:{canvas}"


def _is_shown_again(node: Node) -> bool:
    """Tell whether an element's own style, or a class for wider screens, overrides the class that hides it."""
    attributes = node.attrs
    style = attributes.sget("style")
    return bool(_SHOWN_AT_SOME_WIDTH.search(attributes.sget("class")) or re.search(r"display\s*:(?!\s*none)", style))


def _is_panel(node: Node, controlled: set[str]) -> bool:
    """Tell whether a click opens `node`. `controlled` holds the ids that the page's controls point at."""
    name = node.id or ""
    if name in controlled or _STREAMED.fullmatch(name):
        return True
    if node.tag not in ("div", "section", "dd", "ul", "li", "article", "pre"):
        return False
    # A panel is named as one, or is the unnamed body of one. Anything else hidden within a panel is just hidden.
    named = node.attrs.sget("class") or "".join(parent.attrs.sget("class") for parent in ancestors(node, 1))
    return bool(_PANEL.search(f"{node.attrs.sget('data-testid')} {named} {name}"[:500])) or _follows_its_opener(node)


def _follows_its_opener(node: Node) -> bool:
    """Tell whether a question, or a button that is a title, stands just before `node`."""
    before = element_beside(node, "prev")
    if before is None or before.tag == "p":
        return False
    button = before.css_first("button,[role=button],[aria-expanded]")
    label = before.text(strip=True)
    return len(label) < 200 and (label.endswith(("?", "？")) or (button is not None and is_a_title(button)))


def _is_page(node: Node, page: _PageSizes) -> bool:
    """Tell whether `node` is the page itself, hidden until a script has run or while a dialog is open."""
    if node.tag == "body":
        return True
    is_named = page.has_scripts and bool(_NAMES_THE_CONTENT.search(f"{node.tag} {node.id} {node.attrs.sget('class')}"))
    if not is_named and not node.css_first("main,h1,h2,h3,p"):
        return False
    size = size_of(node)
    if node.css_first("main,[role=main]") or 0 < len(node.css("h1")) == page.headlines:
        return size > page.body / 4
    if size >= page.body * 0.99:
        return True
    # All that shows is menus and a line or two, and a script or the eye alone can get past what hides the rest.
    can_show = page.has_scripts or not (hiding(node.attrs.sget("style")) or "aria-hidden" not in node.attrs)
    is_a_text = len(node.css("p")) >= 3 or (is_named and size > _LABEL_SIZE)
    if can_show and is_a_text and 0 <= page.outside_menus - size < min(size / 3, _SECTION_SIZE):
        return True
    return size > page.body / 4 and size > page.main * 0.8 and len(node.css("h2,h3,p,li")) >= 12


def _inheriting_text(node: Node, restyled: Callable[[], set[int]]) -> list[Node]:
    """Return the text within `node` that has its size or colour, since no element between sets another.

    `restyled` finds the elements without a class that a rule such as `.row li {font-size: 14px}` makes visible again.
    """
    unseen, pending = [], [node]
    while pending:
        for child in pending.pop().iter(include_text=True, skip_empty=True):
            if child.is_text_node:
                unseen.append(child)
            elif child.is_element_node and not {"class", "style"} & child.attributes.keys():
                pending += [] if child.mem_id in restyled() else [child]
    return unseen
