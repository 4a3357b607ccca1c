"""Word, Excel, PowerPoint and EPUB files. Each is imported, with its library, on first use."""

from __future__ import annotations

from websum.convert.office.package import TEXT_FACTOR, Package, refusing_damage, too_much_text
from websum.convert.sniff import KIND_NAMES, Kind
from websum.core.document import Metadata


def office_html(body: bytes, kind: Kind, most_bytes: int) -> tuple[str, Metadata]:
    """A Word document, a presentation or a book. `most_bytes` is the limit on a download."""
    if kind == "word":
        from websum.convert.office.word import word_html as write
    elif kind == "slides":
        from websum.convert.office.slides import slides_html as write
    else:
        from websum.convert.office.books import book_html as write

    with refusing_damage(KIND_NAMES[kind]):
        html, metadata = write(Package(body, most_bytes))
    if len(html) > TEXT_FACTOR * most_bytes:
        raise too_much_text(most_bytes)
    return html, metadata
