"""The steps from a page's HTML to its text."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass

from websum.convert.html.code import mark_code
from websum.convert.html.content.choice import keep_main_content, remove_landmarks
from websum.convert.html.content.model import Model
from websum.convert.html.controls import label_tab_panels, remove_controls
from websum.convert.html.dom import Dom, links_to, remove
from websum.convert.html.hidden import remove_hidden_text, remove_unshown_elements
from websum.convert.html.markdown import MarkdownRenderer, TextRenderer
from websum.convert.html.markup import MarkupWriter
from websum.convert.html.maths import write_maths_as_tex
from websum.convert.html.metadata import read_description, read_metadata
from websum.convert.html.roles import assign_roles
from websum.convert.html.sections import SectionBuilder
from websum.convert.html.selection import isolate, matches, nothing_selected
from websum.convert.html.unrendered import ScriptSigns
from websum.convert.html.urls import Resolver, all_links
from websum.core.document import Format, Lead, Link, Metadata, View, Wall


@dataclass(frozen=True, slots=True)
class HtmlPage:
    text: str
    metadata: Metadata
    unrendered: bool  # The page seems to need JavaScript for its content.
    anchors: dict[str, int]  # Where in `text` each `#fragment` leads.
    wall: Wall | None = None
    leads: tuple[Lead, ...] = ()


def convert_html(html: str, url: str, view: View, *, model: Model | None = None) -> HtmlPage:
    """`model` stands in for the shipped classifier while one is being trained."""
    dom = Dom(html)
    resolver = Resolver(dom, url)
    metadata, signs = read_metadata(dom, resolver), ScriptSigns.read(dom)
    chosen = matches(dom, view.selector, "selector")
    description = read_description(dom)
    remove(excluded := matches(dom, view.exclude, "exclude"))
    if not view.selector.strip():
        framed = links_to(dom.tree.css("iframe[src]:not([hidden]):not(noscript iframe)"))
        clean(dom)
        unrendered = signs.unrendered(remove_landmarks(dom)) and not excluded
        keep_main_content(dom, metadata.title, description, model)
        text, anchors = render(dom, resolver, view.format)
        if framed and not (text.strip() or unrendered):  # The page is only a frame around another.
            text, anchors = render(Dom(framed), resolver, view.format)
        return HtmlPage(text, metadata, unrendered, anchors)

    clean(dom, {node.mem_id for node in chosen})
    chosen = [dom.stand_ins.get(node.mem_id, node) for node in chosen]
    selected = frozenset(node.mem_id for node in chosen)
    isolate(dom, chosen)
    text, anchors = render(dom, resolver, view.format, selected)
    if text.strip():
        return HtmlPage(text, metadata, False, anchors)
    if signs.has_scripts and convert_html(html, url, View()).unrendered:
        return HtmlPage("", metadata, True, {})  # A browser may yet find what was asked for.
    raise nothing_selected(view.selector, matched=bool(chosen))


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
    remove_unshown_elements(dom)
    remove_hidden_text(dom)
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
    SectionBuilder(dom, resolver, renderer.add).build()
    return renderer.finish()
