"""Decides which elements stay: by a generator's own markup where there is one, and otherwise by the classifier."""

from __future__ import annotations

import functools
from collections.abc import Callable

from websum.convert.html.content.model import Classifier, shipped_model
from websum.convert.html.content.units import Declared, Groupings, PageUnits, Totals, split_into_units
from websum.convert.html.content.verdicts import decide
from websum.convert.html.dom import Dom, Node, ancestors, enclosing, ids_of, isolate, remove, size_of

SMALL_PAGE = 700  # A page with no more bytes of text costs little whole, and gives the classifier little to go by.
_BARE_PAGE = 200  # If a page has fewer characters outside its menus, a menu within <main> is the content.

_OWNS_ITS_FOOTER = ("article", "blockquote", "figure", "li")


def remove_menus(dom: Dom, menus: list[Node], content: str) -> None:
    """Remove `menus`. Where the `content` outside them is next to nothing, the page is an index, and they stay."""
    for node in menus if content else ():
        if len(content) >= _BARE_PAGE or not is_in_the_content(node):
            node.replace_with(dom.tree.create_node("div"), move=True)


def is_in_the_content(menu: Node) -> bool:
    """Tell whether a menu stands where the content belongs, as that of an index does."""
    return enclosing(menu, {"main", "article"}, 6) is not None


def keep_main_content(dom: Dom, declared: Declared, model: Classifier | None = None) -> None:
    """Remove all but the main content from a page that has been cleaned and has lost its menus."""
    if roots := generated_content(dom):
        remove(dom.marked("beside_content"))
        isolate(dom, roots)
    elif (page := split_into_units(dom)) and sum(unit.size for unit in page.units) > SMALL_PAGE:
        layout = Groupings(page, declared)
        _prune(page, decide(layout, (model or shipped_model()).chances(layout)))
    else:  # Too small or too long to classify. Around the content of a very long page there is little, by comparison.
        mains = dom.body.css("main,[role=main]")
        if sum(size_of(main) for main in mains) * 2 > size_of(dom.body):
            isolate(dom, mains)
    if dom.body.css_first("a img"):
        _remove_thumbnails(dom)


def _remove_thumbnails(dom: Dom) -> None:
    """Remove each picture that only links to where a title links. It costs a URL and says nothing new."""
    links = [(link, link.attrs.sget("href"), link.text(strip=True)) for link in dom.body.css("a[href]")]
    named = {href for _, href, label in links if label}
    remove(link for link, href, label in links if not label and href in named and link.first_child and not link.id)


def _prune(page: PageUnits, kept: list[bool]) -> None:
    """Remove the units that are not `kept`, and the pictures that have no kept text beside them."""
    count = Totals(kept)
    dropped = [box.node for box in page.boxes if box.parent and count.within(box.parent) and not count.within(box)]
    for unit, keep in zip(page.units, kept, strict=True):
        if not keep and count.within(unit.box):
            dropped += unit.nodes
    for image, box, following in page.images:
        while box.parent and box.end == box.start:
            box = box.parent
        beside = kept[max(following - 1, box.start) : min(following + 1, box.end)]
        if not (all(beside) if box.parent is None else any(beside)) or (box.parent is None and len(beside) < 2):
            dropped.append(image)
    remove(dropped)


def find_menus(dom: Dom) -> list[Node]:
    """Find the menus, the page's footer and dialogs, unless an unclosed tag has put the content within one."""
    footnotes = (note for _, note in dom.notes if dom.roles.get(note.mem_id) == "footnote")
    holds_notes = ids_of(parent for note in footnotes for parent in ancestors(note, 4))
    page_size = functools.cache(lambda: size_of(dom.body))
    return [
        node
        for node in dom.marked("menu")
        if node.tag != "body"
        and node.mem_id not in holds_notes
        and not (node.tag == "footer" and enclosing(node, _OWNS_ITS_FOOTER, 5))
        and not node.css_first("main,[role=main],pre,h1 ~ p,.footnotes,[role=doc-endnotes]")
        and not _is_the_page(node, page_size)
    ]


def _is_the_page(node: Node, page_size: Callable[[], int]) -> bool:
    """Tell whether a dialog is an article that a site opens over a page with nothing else on it."""
    if node.attrs.get("role") != "dialog" or len(node.css("p")) < 3:
        return False
    text = node.text(strip=True)
    return "cookie" not in text.lower() and page_size() - len(text) < min(len(text) / 3, 300)


def generated_content(dom: Dom) -> list[Node]:
    """Return the content of a page from a known documentation generator, wiki or typesetter, or else nothing."""
    roots = dom.marked("content")
    return dom.marked("headline") + roots if roots and roots[0].text().strip() else []
