"""This module hands a download to the converter for its type. Each converter is imported on first use."""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urldefrag, urljoin

from websum.convert.cutting import check_block_count
from websum.convert.html.characters import visible
from websum.convert.markdown import markdown_blocks, markdown_document, with_anchors
from websum.convert.plain import code_blocks, prose_blocks, without_terminal_codes
from websum.convert.sniff import DEFAULT_MOST_BYTES, KIND_NAMES, Kind, decode, empty, sniff, unzipped
from websum.convert.structure import plain_document
from websum.core.document import Block, Document, Format, Link, View
from websum.core.download import Download
from websum.core.errors import ConversionError, WebsumError
from websum.text.links import inline_links

_BLOCK_FINDERS: dict[Format, Callable[[str], list[Block]]] = {
    "markdown": markdown_blocks,
    "text": prose_blocks,
    "html": code_blocks,
}
# A Content-Type parameter for HTML that websum built from an API's answer: all of it is main content.
_ALL_CONTENT = "content=all"
_BARE_URL = re.compile(r"""https?://[^\s<>"'`()\[\]{}|\\]*[^\s<>"'`()\[\]{}|\\.,;:!?*]""")


def convert(download: Download, view: View = View(), most_bytes: int = DEFAULT_MOST_BYTES) -> Document:  # noqa: B008
    """Convert in this process, unpacking what `most_bytes` allows. Raise ConversionError if there is no text."""
    download = unzipped(download, most_bytes)
    kind = sniff(download)
    if kind == "html":
        is_built = _ALL_CONTENT in download.content_type
        view = replace(view, selector="body") if is_built and not view.selector else view
        document = _html_document(decode(download), download.url, view, download.linked)
        document = replace(document, wall=None, leads=()) if is_built else document
    elif view.selector or view.exclude:
        raise ConversionError(
            "not_html",
            f"selector and exclude work on HTML, and this is {KIND_NAMES[kind]}.",
            "Leave them out, and pass context or find to get a part of it.",
        )
    elif kind == "image":
        from websum.convert.images import image_document

        document = image_document(download)
    elif kind == "pdf":
        from websum.convert.pdf import pdf_document

        document = pdf_document(download, with_marks=view.format != "text")
    elif kind == "workbook":
        from websum.convert.office.sheets import workbook_markdown

        document = markdown_document(download.url, *workbook_markdown(download.body, most_bytes))
        document = _without_marks(document) if view.format == "text" and document.blocks else document
    elif kind in ("word", "slides", "book"):
        document = _office_document(download, kind, view, most_bytes)
    else:
        document = _text_document(visible(without_terminal_codes(decode(download)), code=True), download, kind, view)
    if not (document.blocks or document.wall or document.leads or (document.unrendered and not download.rendered)):
        raise empty(download) if kind != "html" else _no_text(view, download.rendered)
    return document


def links(download: Download, most_bytes: int = DEFAULT_MOST_BYTES) -> list[Link]:
    """Return each http(s) link of a download once, as an absolute URL. A page's navigation is included."""
    download = unzipped(download, most_bytes)
    kind = sniff(download)
    if kind == "html":
        from websum.convert.html import page_links

        return page_links(decode(download), download.url)
    document = convert(download, View(), most_bytes)
    found: dict[str, str] = {}
    for block in document.blocks:
        if document.is_markdown and block.kind == "code":
            continue
        text = document.block_text(block)
        for link in inline_links(text) if document.is_markdown else ():
            if text[link.start] != "!":
                found.setdefault(_absolute(link.target, download.url), text[link.label_start : link.label_end])
        for bare in _BARE_URL.finditer(text):
            if not text.endswith(("](", "](<"), 0, bare.start()):
                found.setdefault(_absolute(html.unescape(bare[0]) if kind == "xml" else bare[0], download.url), "")
    return [Link(url, label) for url, label in found.items() if url.startswith(("http://", "https://"))]


def _html_document(source: str, url: str, view: View, linked: dict[str, str] | None = None) -> Document:
    from websum.convert.html import convert_html

    if view.selector in ("", "body") and not view.exclude:  # Counting its tags is far quicker than converting it.
        check_block_count(sum(map(source.count, ("<p>", "<p "))))
    page = convert_html(source, url, view, linked)
    if page.is_api_description:
        kind = "json" if page.text.startswith("{") else "code"
        return replace(plain_document(url, page.text, kind, "application/yaml"), metadata=page.metadata)
    blocks = with_anchors(_BLOCK_FINDERS[view.format](page.text), page.anchors.items())
    document = Document(
        url, page.text, blocks, page.metadata, view.format == "markdown", page.unrendered, page.wall, page.leads
    )
    return replace(document, regions=page.regions, manual=page.manual)


def _office_document(download: Download, kind: Kind, view: View, most_bytes: int) -> Document:
    """Convert a Word file, a presentation or a book, each of which is first written as HTML."""
    from websum.convert.office import office_html

    source, metadata = office_html(download.body, kind, most_bytes)
    try:
        document = _html_document(f"<body>{source}", download.url, replace(view, selector="body"))
    except WebsumError as error:
        raise (error if error.code != "selector_unmatched" else empty(download)) from None
    headings = (document.heading_text(block) for block in document.blocks[:3] if block.level == 1)
    metadata = replace(metadata, title=metadata.title or next(headings, ""))
    return replace(document, metadata=metadata, unrendered=False, wall=None, leads=())


def _text_document(text: str, download: Download, kind: Kind, view: View) -> Document:
    """Convert a text file. `format="html"` asks for the source as it came, and `format="text"` for no marks."""
    url, document = download.url, None
    if kind == "markdown":
        document = markdown_document(url, text)
    elif kind == "feed" and view.format != "html":
        from websum.convert.feeds import feed_document

        document = feed_document(text, url)
    elif kind == "notebook" and view.format != "html":
        from websum.convert.notebooks import notebook_document

        document = notebook_document(text, url)
    if document is None:  # A feed or a notebook that is too broken to convert is shown as its source, too.
        return plain_document(url, text, kind, download.content_type)
    return _without_marks(document) if view.format == "text" and document.blocks else document


def _without_marks(document: Document) -> Document:
    """Turn a Markdown document into plain text, by way of HTML."""
    from markdown_it import MarkdownIt

    first = document.blocks[0]
    has_front_matter = first.kind == "code" and document.markdown.startswith(("---", "+++"))
    markdown = document.markdown[first.end if has_front_matter else 0 :]
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    plain = _html_document(f"<body>{page}", document.url, View(selector="body", format="text"))
    return replace(plain, metadata=document.metadata, unrendered=False, wall=None, leads=())


def _absolute(target: str, base: str) -> str:
    try:
        return urldefrag(urljoin(base, target)).url
    except ValueError:
        return ""


def _no_text(view: View, was_rendered: bool) -> ConversionError:
    if view.selector or view.exclude:
        return ConversionError(
            "empty", "No text is left after selector and exclude.", "Widen the selection, or leave both out."
        )
    cause = "The page has no readable text" + (", even after a browser ran its JavaScript." if was_rendered else ".")
    return ConversionError("empty", cause, "Check the address, or try another source.")
