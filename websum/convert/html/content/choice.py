"""Decides which nodes stay: by a generator's own markup where there is one, and otherwise by the classifier."""

from __future__ import annotations

from websum.convert.html.content.landmarks import generated_content, generated_extras
from websum.convert.html.content.layout import Declared, Layout, Totals
from websum.convert.html.content.model import Classifier, shipped_model
from websum.convert.html.content.units import PageUnits, split_into_units
from websum.convert.html.content.verdicts import decide
from websum.convert.html.dom import Dom, Node, ancestors, remove
from websum.convert.html.selection import isolate

SMALL_PAGE = 700  # Bytes of text. Such a page costs little whole, and gives the classifier little to go by.
_BARE_PAGE = 200


def remove_menus(dom: Dom, menus: list[Node], content: str) -> None:
    """Where the `content` outside them is next to nothing, the page is an index, and its menus stay."""
    for node in menus if content else ():
        if len(content) >= _BARE_PAGE or not any(parent.tag in ("main", "article") for parent in ancestors(node, 6)):
            node.replace_with(dom.tree.create_node("div"), move=True)


def keep_main_content(dom: Dom, declared: Declared, model: Classifier | None = None) -> None:
    if roots := generated_content(dom):
        remove(generated_extras(dom))
        isolate(dom, roots)
    elif (page := split_into_units(dom)) and sum(unit.size for unit in page.units) > SMALL_PAGE:
        layout = Layout(page, declared)
        _prune(page, decide(layout, (model or shipped_model()).chances(layout)))
    else:  # Too small or too long to classify. Around the content of a very long page there is little, by comparison.
        mains = dom.body.css("main,[role=main]")
        if sum(len(main.text(strip=True)) for main in mains) * 2 > len(dom.body.text(strip=True)):
            isolate(dom, mains)
    if dom.body.css_first("a img"):
        _remove_thumbnails(dom)


def _remove_thumbnails(dom: Dom) -> None:
    """A picture that only links to where a title or a name links costs a URL and says nothing new."""
    links = [(link, link.attrs.sget("href"), link.text(strip=True)) for link in dom.body.css("a[href]")]
    named = {href for _, href, label in links if label}
    remove(link for link, href, label in links if not label and href in named and link.first_child and not link.id)


def _prune(page: PageUnits, kept: list[bool]) -> None:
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
