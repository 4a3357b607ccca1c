"""This module hands a download to the converter for its type. Each converter is imported on first use.

A worker process runs this module: `prepare` as it starts, and then `answer` for each job.
"""

from __future__ import annotations

import contextlib
import gc
import html
import importlib
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal

from websum.convert.cutting import MAX_BLOCKS, check_block_count
from websum.convert.html.linked import linked_url
from websum.convert.markdown import markdown_blocks, markdown_document, with_anchors
from websum.convert.refusals import TEXT_FACTOR, empty, too_much_text
from websum.convert.sniff import DEFAULT_MOST_BYTES, KIND_NAMES, Kind, decode, sniff, unzipped
from websum.convert.structure import code_blocks, plain_document
from websum.convert.writing import visible, without_terminal_codes
from websum.core.document import Document, Format, Link, Metadata, View
from websum.core.download import Download
from websum.core.errors import ConversionError, WebsumError
from websum.text.links import inline_links

Job = Literal["convert", "links", "image"]

_ALL_CONTENT = "content=all"  # This Content-Type parameter marks HTML that websum built from an API's answer.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # A page of half a megabyte is answered before its garbage is collected.
_BATCH = 500  # Blocks travel as plain tuples, this many at a time, in under half the time of one pickled Document.
# Beautiful Soup loads these if it can, which adds a third to a worker's start. selectolax does their work.
_UNUSED_BY_SOUP = ("soupsieve", "charset_normalizer", "chardet", "html5lib", "lxml")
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
        from websum.convert.pdf.writing import pdf_document

        document = pdf_document(download, with_marks=view.format != "text")
    elif kind in ("word", "slides", "book"):
        document = _office_document(download, kind, view.format, most_bytes)
    else:
        document = _text_document(download, kind, view.format, most_bytes)
        if view.format == "text" and document.is_markdown and document.blocks:
            document = _without_marks(document)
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
                found.setdefault(linked_url(download.url, link.target), text[link.label_start : link.label_end])
        for bare in _BARE_URL.finditer(text):
            if not text.endswith(("](", "](<"), 0, bare.start()):
                found.setdefault(linked_url(download.url, html.unescape(bare[0]) if kind == "xml" else bare[0]), "")
    return [Link(url, label) for url, label in found.items() if url.startswith(("http://", "https://"))]


def prepare() -> None:
    """Load the HTML converter while the first page is still downloading, since most jobs need it."""
    sys.modules.update(dict.fromkeys(_UNUSED_BY_SOUP))  # type: ignore[arg-type]  # None makes an import fail at once.
    with contextlib.suppress(ImportError):  # The first job that needs the module reports the error.
        importlib.import_module("websum.convert.html.page")
    for name in _UNUSED_BY_SOUP:
        del sys.modules[name]


def answer(job: Job, *arguments: object) -> Iterator[object]:
    """Run a job, and yield its result or its refusal. A Document's blocks follow in batches."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    run: Callable[..., object] = convert if job == "convert" else links
    if job == "image":
        from websum.convert.images import scaled_image as run
    try:
        result = run(*arguments)
    except WebsumError as error:
        result = error
    blocks = result.blocks if isinstance(result, Document) else ()
    yield replace(result, blocks=()) if isinstance(result, Document) else result
    for start in range(0, len(blocks), _BATCH):
        yield list(map(tuple, blocks[start : start + _BATCH]))


def _html_document(source: str, url: str, view: View, linked: dict[str, str] | None = None) -> Document:
    from websum.convert.html import convert_html
    from websum.convert.structure.prose import prose_blocks

    # Counting the paragraphs of a very long page is far quicker than converting it.
    if len(source) > len("<p>") * MAX_BLOCKS and view.selector in ("", "body") and not view.exclude:
        check_block_count(sum(map(source.count, ("<p>", "<p "))))
    page = convert_html(source, url, view, linked)
    if page.is_api_description:
        kind = "json" if page.text.startswith("{") else "code"
        return replace(plain_document(url, page.text, kind, "application/yaml"), metadata=page.metadata)
    find_blocks = (
        markdown_blocks if view.format == "markdown" else prose_blocks if view.format == "text" else code_blocks
    )
    blocks = with_anchors(find_blocks(page.text), page.anchors.items())
    document = Document(
        url, page.text, blocks, page.metadata, view.format == "markdown", page.unrendered, page.wall, page.leads
    )
    return replace(document, regions=page.regions, manual=page.manual)


def _office_document(download: Download, kind: Kind, form: Format, most_bytes: int) -> Document:
    """Convert a Word file, a presentation or a book, each of which is first written as HTML."""
    from websum.convert.office.package import Package

    if kind == "word":
        from websum.convert.office.word import word_html as write
    elif kind == "slides":
        from websum.convert.office.slides import slides_html as write
    else:
        from websum.convert.office.books import book_html as write

    source, metadata = write(Package(download.body, most_bytes))
    if len(source) > TEXT_FACTOR * most_bytes:
        raise too_much_text(most_bytes)
    try:
        document = _all_of_our_html(source, download.url, form, metadata)
    except WebsumError as error:
        raise (error if error.code != "selector_unmatched" else empty(download)) from None
    headings = (document.heading_text(block) for block in document.blocks[:3] if block.level == 1)
    return replace(document, metadata=replace(metadata, title=metadata.title or next(headings, "")))


def _text_document(download: Download, kind: Kind, form: Format, most_bytes: int) -> Document:
    """Convert a workbook or a text file. `format="html"` asks for a feed or a notebook as it came."""
    url, document = download.url, None
    if kind == "workbook":
        from websum.convert.office.sheets import workbook_markdown

        return markdown_document(url, *workbook_markdown(download.body, most_bytes))
    text = visible(without_terminal_codes(decode(download)), code=True)
    if kind == "markdown":
        document = markdown_document(url, text)
    elif kind == "feed" and form != "html":
        from websum.convert.feeds import feed_document

        document = feed_document(text, url)
    elif kind == "notebook" and form != "html":
        from websum.convert.notebooks import notebook_document

        document = notebook_document(text, url)
    # What only looked like a feed or a notebook, or is too broken to convert, is shown as its source too.
    return document or plain_document(url, text, "json" if kind == "notebook" else kind, download.content_type)


def _without_marks(document: Document) -> Document:
    """Turn a Markdown document into plain text, by way of HTML."""
    from markdown_it import MarkdownIt

    first = document.blocks[0]
    has_front_matter = first.kind == "code" and document.markdown.startswith(("---", "+++"))
    markdown = document.markdown[first.end if has_front_matter else 0 :]
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    return _all_of_our_html(page, document.url, "text", document.metadata)


def _all_of_our_html(source: str, url: str, form: Format, metadata: Metadata) -> Document:
    """Convert HTML that websum wrote itself. All of it is content, and it is neither a wall nor a shell."""
    document = _html_document(f"<body>{source}", url, View(selector="body", format=form))
    return replace(document, metadata=metadata, unrendered=False, wall=None, leads=())


def _no_text(view: View, was_rendered: bool) -> ConversionError:
    if view.selector or view.exclude:
        return ConversionError(
            "empty", "No text is left after selector and exclude.", "Widen the selection, or leave both out."
        )
    cause = "The page has no readable text" + (", even after a browser ran its JavaScript." if was_rendered else ".")
    return ConversionError("empty", cause, "Check the address, or try another source.")
