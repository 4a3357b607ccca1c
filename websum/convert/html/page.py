"""Lists the steps from a page's HTML to its text: parse, clean, examine, choose the content, and write it."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from selectolax.lexbor import SelectolaxError

from websum.convert.html.api_viewers import description_in_page
from websum.convert.html.code import mark_code
from websum.convert.html.content.choice import find_menus, keep_main_content, remove_menus
from websum.convert.html.content.model import Classifier
from websum.convert.html.controls import label_tab_panels, remove_fields, remove_known_controls
from websum.convert.html.dom import Dom, Node, ids_of, isolate, remove
from websum.convert.html.embedded import find_article
from websum.convert.html.hidden import remove_hidden_text, remove_unshown_elements
from websum.convert.html.html_format import HtmlWriter
from websum.convert.html.links import Resolver, all_links, next_page
from websum.convert.html.manuals import find_banner, read_manual
from websum.convert.html.markdown import MarkdownRenderer, TextRenderer
from websum.convert.html.maths import write_maths_as_tex
from websum.convert.html.metadata import add_product_facts, read_declared, read_metadata, read_product
from websum.convert.html.pictures import describe_drawings, mark_frames, name_icons, write_drawn_text
from websum.convert.html.sections import SectionBuilder
from websum.convert.html.shells import NOTICE_SIZE, ScriptSigns, Shown, awaits_a_part, stand_in_leads
from websum.convert.html.structure import assign_roles, find_regions
from websum.convert.html.walls import MAX_WALL_SIZE, find_wall, has_a_walls_title
from websum.core.document import Format, Lead, Link, Manual, Metadata, Region, View, Wall
from websum.core.errors import UsageError

MAX_SELECTOR_LENGTH = 2000


@dataclass(frozen=True, slots=True)
class HtmlPage:
    """An HtmlPage is a converted page, before its text is cut into blocks."""

    text: str
    metadata: Metadata
    unrendered: bool  # The page seems to need JavaScript for its content.
    anchors: dict[str, int]  # Where in `text` each `#fragment` leads.
    wall: Wall | None = None
    leads: tuple[Lead, ...] = ()
    regions: tuple[Region, ...] = ()
    manual: Manual | None = None
    is_api_description: bool = False  # `text` is the JSON or YAML that the page's API viewer would draw.


class _Examination(NamedTuple):
    """An _Examination tells what a page is as a whole, whichever part of it is asked for."""

    unrendered: bool = False
    wall: Wall | None = None
    leads: tuple[Lead, ...] = ()
    article: str = ""  # HTML from the page's JSON, to show in place of its body.


def convert_html(
    html: str, url: str, view: View, linked: Mapping[str, str] | None = None, *, model: Classifier | None = None
) -> HtmlPage:
    """Convert a page's main content, or what `view` selects.

    `linked` has the texts of the page's `linked_files`. `model` stands in for the shipped classifier in training.
    """
    linked = linked or {}
    dom = Dom(html, url, linked)
    resolver = Resolver(dom, url)
    # These are read first, since cleaning removes the tags and menus that they are read from.
    metadata, manual = read_metadata(dom, resolver), read_manual(html, dom, resolver)
    declared, product = read_declared(dom, metadata.title), read_product(dom)
    continuation = next_page(dom, resolver)
    chosen = _matches(dom, view.selector, "selector")
    excluded = _matches(dom, view.exclude, "exclude")
    remove(excluded)
    clean(dom, ids_of(chosen))

    has_selector = bool(view.selector.strip())
    menus = find_menus(dom)
    with dom.without(menus):
        content = dom.visible_text()
        examined = _Examination(unrendered=awaits_a_part(dom, content))
        if not (has_selector or excluded or view.format == "html") and (description := _api_description(dom, content)):
            return HtmlPage(description, metadata, False, {}, is_api_description=True)
    shows_little = len(content[: MAX_WALL_SIZE + 1].encode()) <= MAX_WALL_SIZE
    if shows_little or has_a_walls_title(metadata.title):
        # Few pages show so little, so parsing these again costs less than reading every page's forms and scripts.
        whole = dom
        if excluded:  # What the caller excludes must not make a page look empty.
            whole = Dom(html, url, linked)
            clean(whole)
        examined = _examine(Dom(html, url, linked), Shown(whole), resolver, metadata, examined.unrendered)

    if has_selector:
        chosen = [dom.stand_ins.get(node.mem_id, node) for node in chosen]
        isolate(dom, chosen)
    elif examined.article:
        dom = Dom(examined.article)
        remove(_matches(dom, view.exclude, "exclude"))
        clean(dom)
    else:
        with _banner_first(dom):
            remove_menus(dom, menus, content)
            keep_main_content(dom, declared, model)
        if product and not examined.wall:
            add_product_facts(dom, product)

    text, anchors, regions = _write(dom, resolver, view.format, ids_of(chosen))
    # The article from the page's JSON is not what a selector asks for, but a browser may yet find that.
    unrendered = examined.unrendered or bool(examined.article and has_selector)
    if has_selector and not text.strip() and not unrendered:
        raise _nothing_selected(view.selector, matched=bool(chosen))
    leads = examined.leads + (() if examined.wall else continuation)
    return HtmlPage(text, metadata, unrendered, anchors, examined.wall, leads, regions, manual)


def fragment_to_markdown(html: str, url: str) -> str:
    """Convert all that is visible, with no choice of main content."""
    dom = Dom(html)
    clean(dom)
    return _write(dom, Resolver(dom, url), "markdown", set())[0]


def page_links(html: str, url: str) -> list[Link]:
    """List every http(s) link, menus included, once each and in page order."""
    dom = Dom(html)
    remove(dom.tree.css("a script,a style"))
    return all_links(dom, Resolver(dom, url))


def clean(dom: Dom, selected: Container[int] = ()) -> None:
    """Leave what a reader can see, and mark its structure. A control stays if the caller has `selected` it."""
    # These read what the next steps remove: formulas' sources, icons' labels, frames and drawings.
    write_maths_as_tex(dom)
    name_icons(dom)
    mark_frames(dom)
    describe_drawings(dom)

    remove_unshown_elements(dom)
    remove_hidden_text(dom)
    write_drawn_text(dom)
    remove_known_controls(dom, selected)
    label_tab_panels(dom)
    remove_fields(dom, selected)

    mark_code(dom)
    assign_roles(dom)
    dom.banner = find_banner(dom)


def _api_description(dom: Dom, content: str) -> str:
    """Return the API description that a page holds, if the page shows little but a viewer for it."""
    if viewers := dom.marked("api_viewer"):
        with dom.without(viewers):
            content = dom.visible_text()
    return description_in_page(dom) if len(content) <= NOTICE_SIZE else ""


def _examine(source: Dom, shown: Shown, resolver: Resolver, metadata: Metadata, is_waiting: bool) -> _Examination:
    """Tell whether a page that shows little is a wall or a shell.

    `source` is the page as it was sent. `is_waiting` says that a part of it is already known to await a script.
    """
    wall = find_wall(source, shown, metadata)
    signs = ScriptSigns(source)
    unrendered = is_waiting or signs.unrendered("" if shown.is_only_menus else shown.text)
    if wall not in (None, "menus_only", "consent"):
        # A browser may pass a bot check, but solves no puzzle.
        browser_may_help = signs.has_scripts and (wall == "bot_check" or (unrendered and wall != "captcha"))
        return _Examination(browser_may_help, wall)
    if article := find_article(source, metadata.title, "" if wall else shown.text):
        return _Examination(unrendered and not article.is_whole, article=article.html)
    if shown.frames and not shown.text and not signs.has_empty_mount_point:
        unrendered = False  # The content is in a frame, which needs no browser.
    leads = stand_in_leads(source, shown, resolver, unrendered=unrendered)
    return _Examination(unrendered and wall != "consent", wall, leads)


@contextmanager
def _banner_first(dom: Dom) -> Iterator[None]:
    """Keep an "old version" banner out of the choice of content, and then open the page with it, as a quotation."""
    remove([dom.banner] if dom.banner else [])
    yield
    if dom.banner:
        dom.roles[dom.banner.mem_id] = "blockquote"
        dom.body.insert_child("")  # The body may have nothing else left to stand before.
        (dom.body.first_child or dom.body).insert_before(dom.banner, move=True)


def _write(
    dom: Dom, resolver: Resolver, form: Format, selected: set[int]
) -> tuple[str, dict[str, int], tuple[Region, ...]]:
    """Write what is left of the page in the format that was asked for. Return the text, anchors and regions."""
    if form == "html":
        is_everything = dom.body.parent is not None and dom.body.parent.mem_id in selected
        return *HtmlWriter(dom, resolver, set() if is_everything else selected - {dom.body.mem_id}).write(), ()
    bounds = find_regions(dom)
    renderer = TextRenderer() if form == "text" else MarkdownRenderer()
    SectionBuilder(dom, resolver, bounds, renderer).build()
    text, anchors, spans = renderer.finish()
    regions = [Region(bounds[number].kind, bounds[number].label, *span) for number, span in spans.items()]
    return text, anchors, tuple(sorted(regions, key=lambda region: (region.start, -region.end)))


def _matches(dom: Dom, selector: str, argument: str) -> list[Node]:
    """Return what a selector of the caller's matches. `argument` names it in the error for a bad one."""
    selector = selector.strip().strip(",")
    if not selector:
        return []
    try:
        if len(selector) <= MAX_SELECTOR_LENGTH:
            return dom.tree.css(selector)
        problem = f"is longer than {MAX_SELECTOR_LENGTH} characters"
    except SelectolaxError:
        problem = "is not a valid CSS selector"
    raise UsageError(
        "bad_selector",
        f"The `{argument}` argument, {selector[:100]!r}, {problem}.",
        "Write it like `article`, `#content` or `div.post, table`. XPath is not supported.",
    )


def _nothing_selected(selector: str, *, matched: bool) -> UsageError:
    problem = "only elements that are empty, hidden or excluded" if matched else "nothing on the page"
    return UsageError(
        "selector_unmatched",
        f"The selector {selector.strip()[:100]!r} matches {problem}.",
        'Leave `selector` out to get the main content, or use format "html" to see its elements, ids and classes.',
    )
