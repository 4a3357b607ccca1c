"""This package reads Word, PowerPoint, Excel, OpenDocument spreadsheets and EPUB.

`word`, `slides` and `books` write HTML for the web page converter. `workbooks` reads cells, `numbers` formats them and
`sheets` writes them as Markdown. Each is imported, with its library, on first use.
"""

from __future__ import annotations

from websum.convert.office.package import TEXT_FACTOR, Package, too_much_text
from websum.convert.sniff import Kind
from websum.core.document import Metadata


def office_html(body: bytes, kind: Kind, most_bytes: int) -> tuple[str, Metadata]:
    """Write a Word document, a presentation or a book as HTML. `most_bytes` is the limit on a download."""
    if kind == "word":
        from websum.convert.office.word import word_html as write
    elif kind == "slides":
        from websum.convert.office.slides import slides_html as write
    else:
        from websum.convert.office.books import book_html as write

    html, metadata = write(Package(body, most_bytes))
    if len(html) > TEXT_FACTOR * most_bytes:
        raise too_much_text(most_bytes)
    return html, metadata
