"""Text that passes through unchanged, with the structure that it has of its own."""

from __future__ import annotations

from websum.convert.plain import code_blocks, csv_blocks, prose_blocks
from websum.core.document import Document


def plain_document(url: str, text: str, kind: str, content_type: str = "") -> Document:
    """`kind` is what the download was sniffed as."""
    blocks = {"prose": prose_blocks, "csv": csv_blocks}.get(kind, code_blocks)(text)
    return Document(url, text, tuple(blocks), is_markdown=False)
