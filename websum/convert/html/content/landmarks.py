"""What a page's own markup says is not its content."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from websum.convert.html.dom import Dom, Node, Rules, ancestors

_AROUND_THE_CONTENT = Rules(
    "nav, [role=navigation], [role=menu], [role=menubar], [role=search], search, [role=contentinfo], footer",
    "[role=dialog], [role=alertdialog], #onetrust-consent-sdk, #CybotCookiebotDialog, #cookie-law-info-bar",
    ".cky-consent-container, .cky-modal, #cmplz-cookiebanner-container, #cookie-notice, .cookie-banner",
    "#cookie-banner, .cookie-consent, .cookie-notice, .breadcrumb, .breadcrumbs",
)
_GENERATED = (
    Rules(".documentwrapper div.body"),  # Sphinx, and then its popular themes.
    Rules(".rst-content [itemprop=articleBody], article.bd-article, #furo-main-content"),
    Rules("article.md-content__inner"),  # Material for MkDocs.
    Rules(".theme-doc-markdown"),  # Docusaurus.
    Rules(".VPDoc .vp-doc"),  # VitePress.
    Rules("main:has(.sl-markdown-content)"),  # Starlight.
    Rules(".rustdoc #main-content"),
    Rules(".page-wrapper > .page > #content > main, #mdbook-content > main"),
    Rules("article.ltx_document"),  # LaTeXML.
    Rules("#mw-content-text"),  # MediaWiki.
)
_TITLES_OUTSIDE = Rules("#firstHeading")
_WITHIN_GENERATED = Rules(
    ".navbox, .vertical-navbox, #toc, .printfooter, .catlinks, .noprint, .mw-empty-elt, .sistersitebox, .ambox",
    ".md-content__button, .md-source-file, .md-feedback, .theme-doc-toc-mobile, .rustdoc .sub-heading",
)
_OWNS_ITS_FOOTER = ("article", "blockquote", "figure", "li")


def landmarks(dom: Dom) -> list[Node]:
    """Menus, the page's footer and dialogs, unless an unclosed tag has put the content within one."""
    holds_notes = {parent.mem_id for _, note in dom.notes for parent in ancestors(note, 4)}
    return [
        node
        for node in dom.select(_AROUND_THE_CONTENT)
        if node.tag != "body"
        and node.mem_id not in holds_notes
        and not (node.tag == "footer" and any(parent.tag in _OWNS_ITS_FOOTER for parent in ancestors(node, 5)))
        and not node.css_first("main,[role=main],pre,h1 ~ p,.footnotes,[role=doc-endnotes]")
        and not _is_the_page(node, dom)
    ]


def _is_the_page(node: Node, dom: Dom) -> bool:
    """Some sites open an article as a dialog, over a page with nothing else on it."""
    if node.attrs.get("role") != "dialog" or len(node.css("p")) < 3:
        return False
    text = node.text(strip=True)
    return "cookie" not in text.lower() and len(dom.body.text(strip=True)) - len(text) < min(len(text) / 3, 300)


@contextmanager
def set_aside(dom: Dom, nodes: list[Node]) -> Iterator[list[Node]]:
    """Take `nodes` out of the page for a while. Gives an empty element in the place of each."""
    places = [dom.tree.create_node("div") for _ in nodes]
    for node, place in zip(nodes, places, strict=True):
        node.replace_with(place, move=True)
    yield places
    for node, place in zip(reversed(nodes), reversed(places), strict=True):
        place.replace_with(node, move=True)


def visible_text(dom: Dom) -> str:
    return dom.body.text(separator=" ", strip=True, skip_empty=True).strip()


def generated_content(dom: Dom) -> list[Node]:
    """The content of a page from a documentation generator, wiki or typesetter, if it is one."""
    for roots in map(dom.select, _GENERATED):
        if roots and roots[0].text().strip():
            return dom.select(_TITLES_OUTSIDE) + roots
    return []


def generated_extras(dom: Dom) -> list[Node]:
    return dom.select(_WITHIN_GENERATED)
