"""A Document as bytes, and the digest that its ref stands for. The field names here are part of the on-disk format."""

from __future__ import annotations

import hashlib
import json
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

from websum.core.document import Block, Document, Frame, Lead, Manual, Metadata, Part, Region
from websum.net.compression import zstd
from websum.runtime.deadline import checkpoint

METADATA_FIELDS = ("title", "author", "published", "language", "canonical_url")
# Each is written only when it is set, so a page without them keeps the digest, and the ref, that it had in format 1.
OPTIONAL_FIELDS: dict[str, Callable[[Any], Any]] = {
    "wall": str,
    "leads": lambda leads: tuple(map(Lead._make, leads)),
    "picture": str,
    "scanned_pages": tuple,
    "syntax": str,
    "parts": lambda parts: tuple(map(Part._make, parts)),
    "regions": lambda regions: tuple(map(Region._make, regions)),
    "manual": Manual._make,
}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # RFC 8878, section 3.1.1
# The fastest level is used, because a caller waits for each save. The checksum shows damage to a cached download.
_ZSTD_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


class Packed(NamedTuple):
    """A Document as it is saved: its compressed layout and text, and the digest of both before compression."""

    digest: bytes
    layout: bytes
    text: bytes


def layout_of(document: Document) -> dict[str, Any]:
    """Return all of a document but its text. Blocks go in columns, which are quick to write and compress well."""
    blocks = document.blocks
    return {
        "url": document.url,
        "metadata": {name: getattr(document.metadata, name) for name in METADATA_FIELDS},
        "is_markdown": document.is_markdown,
        "unrendered": document.unrendered,
        "blocks": {
            "kind": [block.kind for block in blocks],
            "start": [block.start for block in blocks],
            "end": [block.end for block in blocks],
            "level": [block.level for block in blocks],
            "frame": [block.frame for block in blocks],
            "anchors": [block.anchors for block in blocks],
            "page": [block.page for block in blocks],
        },
        **{name: value for name in OPTIONAL_FIELDS if (value := getattr(document, name))},
    }


def document_from(layout: dict[str, Any], text: str, document_id: str, version: int) -> Document:
    """Rebuild a Document from its text and what `layout_of` returned."""
    columns = layout["blocks"]
    frames = [frame and Frame(*frame) for frame in columns["frame"]]
    anchors = map(tuple, columns["anchors"])
    spans = columns["kind"], columns["start"], columns["end"]
    rows = zip(*spans, columns["level"], frames, anchors, columns["page"], strict=True)
    blocks = tuple(map(Block._make, rows))
    metadata = Metadata(**layout["metadata"])
    flags = layout["is_markdown"], layout["unrendered"]
    optional = {name: read(layout[name]) for name, read in OPTIONAL_FIELDS.items() if layout.get(name)}
    return Document(layout["url"], text, blocks, metadata, *flags, **optional, id=document_id, version=version)


def encode_layout(layout: dict[str, Any]) -> bytes:
    return json.dumps(layout, separators=(",", ":")).encode()


def pack(document: Document) -> Packed:
    layout = encode_layout(layout_of(document))
    text = document.markdown.encode(errors="surrogatepass")
    return Packed(digest_of(layout, text), compress(layout), compress(text))


def unpack(packed: Packed, document_id: str, version: int) -> Document | None:
    """Rebuild a Document, or return None if the bytes are not exactly those that its ref was given for."""
    layout, text = decompress(packed.layout), decompress(packed.text)
    if layout is None or text is None or digest_of(layout, text) != packed.digest:
        return None
    checkpoint()
    return document_from(json.loads(layout), text.decode(errors="surrogatepass"), document_id, version)


def digest_of(head: bytes, body: bytes) -> bytes:
    digest = hashlib.sha256(head + b"\n")
    digest.update(body)
    return digest.digest()


def compress(data: bytes) -> bytes:
    """Compress with zstd, which takes a third of zlib's time on web pages."""
    return zstd.compress(data, options=_ZSTD_OPTIONS)


def decompress(data: bytes) -> bytes | None:
    """Return the original bytes, or None if `data` is damaged. What formats 1 and 2 saved is in zlib."""
    try:
        return zstd.decompress(data) if data[:4] == _ZSTD_MAGIC else zlib.decompress(data)
    except (zstd.ZstdError, zlib.error, TypeError):
        return None
