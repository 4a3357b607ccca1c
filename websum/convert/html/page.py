"""The steps from a page's HTML to its text."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple

from websum.convert.html.code import mark_code
from websum.convert.html.content.choice import keep_main_content, remove_menus
from websum.convert.html.content.landmarks import landmarks, set_aside, visible_text
from websum.convert.html.content.model import Classifier
from websum.convert.html.controls import label_tab_panels, remove_controls
from websum.convert.html.dom import Dom, remove
from websum.convert.html.hidden import remove_hidden_text, remove_unshown_elements
from websum.convert.html.leads import next_page, stand_in_leads
from websum.convert.html.markdown import MarkdownRenderer, TextRenderer
from websum.convert.html.markup import MarkupWriter
from websum.convert.html.maths import write_maths_as_tex
from websum.convert.html.metadata import read_declared, read_metadata
from websum.convert.html.pictures import mark_frames, name_icon_cells, remove_wordless_drawings, write_drawn_text
from websum.convert.html.products import add_product_facts, read_product
from websum.convert.html.roles import assign_roles
from websum.convert.html.sections import SectionBuilder
from websum.convert.html.selection import isolate, matches, nothing_selected
from websum.convert.html.shown import Shown
from websum.convert.html.state import find_article
from websum.convert.html.unrendered import ScriptSigns, awaits_a_part
from websum.convert.html.urls import Resolver, all_links
from websum.convert.html.walls import MAX_WALL_SIZE, find_wall, has_a_walls_title
from websum.core.document import Format, Lead, Link, Metadata, View, Wall


@dataclass(frozen=True, slots=True)
class HtmlPage:
    text: str
    metadata: Metadata
    unrendered: bool  # The page seems to need JavaScript for its content.
    anchors: dict[str, int]  # Where in `text` each `#fragment` leads.
    wall: Wall | None = None
    leads: tuple[Lead, ...] = ()


class _Examination(NamedTuple):
    """Of the whole page, whichever part of it is asked for."""

    unrendered: bool = False
    wall: Wall | None = None
    leads: tuple[Lead, ...] = ()
    article: str = ""  # HTML from the page's JSON, to show in place of its body.


def convert_html(html: str, url: str, view: View, *, model: Classifier | None = None) -> HtmlPage:
    """`model` stands in for the shipped classifier while one is being trained."""
    dom = Dom(html)
    resolver = Resolver(dom, url)
    metadata = read_metadata(dom, resolver)
    declared, product, further = read_declared(dom, metadata.title), read_product(dom), next_page(dom, resolver)
    chosen = matches(dom, view.selector, "selector")
    remove(excluded := matches(dom, view.exclude, "exclude"))
    clean(dom, {node.mem_id for node in chosen})
    menus = landmarks(dom)
    with set_aside(dom, menus):
        content = visible_text(dom)
        found = _Examination(unrendered=awaits_a_part(dom, content))
    if len(content[: MAX_WALL_SIZE + 1].encode()) <= MAX_WALL_SIZE or has_a_walls_title(metadata.title):
        found = _examine(html, None if excluded else dom, resolver, metadata, found.unrendered)

    selected: frozenset[int] = frozenset()
    if view.selector.strip():
        chosen = [dom.stand_ins.get(node.mem_id, node) for node in chosen]
        selected = frozenset(node.mem_id for node in chosen)
        isolate(dom, chosen)
    elif found.article:
        dom = Dom(found.article)
        remove(matches(dom, view.exclude, "exclude"))
        clean(dom)
    else:
        remove_menus(dom, menus, content)
        keep_main_content(dom, declared, model)
        if product and not found.wall:
            add_product_facts(dom, product)
    text, anchors = render(dom, resolver, view.format, selected)
    # A browser may yet find what a selector asks for.
    unrendered = found.unrendered or bool(found.article and view.selector.strip())
    if view.selector.strip() and not text.strip() and not unrendered:
        raise nothing_selected(view.selector, matched=bool(chosen))
    return HtmlPage(text, metadata, unrendered, anchors, found.wall, found.leads + (() if found.wall else further))


def _examine(html: str, cleaned: Dom | None, resolver: Resolver, metadata: Metadata, awaits: bool) -> _Examination:
    """Few pages show so little, so parsing these again costs less than reading every page's forms and scripts."""
    if cleaned is None:
        clean(cleaned := Dom(html))
    source, shown = Dom(html), Shown.read(cleaned)
    wall = find_wall(source, shown, metadata)
    signs = ScriptSigns.read(source)
    unrendered = awaits or signs.unrendered("" if shown.is_only_menus else shown.text)
    if wall not in (None, "menus_only", "consent"):
        return _Examination(signs.has_scripts and (wall == "bot_check" or (unrendered and wall != "captcha")), wall)
    if article := find_article(source, metadata.title, "" if wall else shown.text):
        return _Examination(unrendered and not article.is_whole, article=article.html)
    if shown.frames and not shown.text and not signs.has_empty_mount_point:
        unrendered = False
    return _Examination(
        unrendered and wall != "consent", wall, stand_in_leads(source, shown, resolver, unrendered=unrendered)
    )


def fragment_to_markdown(html: str, url: str) -> str:
    """Convert all that is visible, with no choice of main content."""
    dom = Dom(html)
    clean(dom)
    return render(dom, Resolver(dom, url), "markdown")[0]


def page_links(html: str, url: str) -> list[Link]:
    """Every http(s) link, menus included, once each and in page order."""
    dom = Dom(html)
    remove(dom.tree.css("a script,a style"))
    return all_links(dom, Resolver(dom, url))


def clean(dom: Dom, selected: Container[int] = ()) -> None:
    """Leave what a reader can see. Formulas come first, as their sources are among what is hidden."""
    write_maths_as_tex(dom)
    name_icon_cells(dom)
    mark_frames(dom)
    remove_wordless_drawings(dom)
    remove_unshown_elements(dom)
    remove_hidden_text(dom)
    write_drawn_text(dom)
    label_tab_panels(dom)
    remove_controls(dom, selected)
    mark_code(dom)
    assign_roles(dom)


def render(
    dom: Dom, resolver: Resolver, form: Format, selected: frozenset[int] = frozenset()
) -> tuple[str, dict[str, int]]:
    if form == "html":
        is_everything = dom.body.parent is not None and dom.body.parent.mem_id in selected
        return MarkupWriter(dom, resolver, frozenset() if is_everything else selected - {dom.body.mem_id}).write()
    renderer = TextRenderer() if form == "text" else MarkdownRenderer()
    SectionBuilder(dom, resolver, renderer.add, is_markdown=form == "markdown").build()
    return renderer.finish()
