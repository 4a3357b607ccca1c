"""Decompression within a size limit, for response bodies, `.gz` files and sitemaps.

httpx's decoders have no bound, so one chunk can become a gigabyte. httpx2's are bounded, but they pass brotli and
deflate data that is cut short as whole. This module imports nothing heavy, since worker processes use it too.
"""

from __future__ import annotations

import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from websum.runtime.deadline import checkpoint

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

GZIP_MAGIC = b"\x1f\x8b"
_PIECE_BYTES = 1 << 20  # The most that is decompressed between two checks of the limit and the deadline.


class Unpacked(NamedTuple):
    """What could be decompressed. With a `problem`, `data` is only the start."""

    data: bytes
    problem: Literal["too_large", "damaged"] | None = None


def unpack(packed: bytes, limit: int, coding: str = "gzip") -> Unpacked:
    """Decompress at most `limit` bytes. `coding` is one of `CODINGS`."""
    data = bytearray()
    try:
        for piece in CODINGS[coding](packed, limit):
            checkpoint()
            data += piece
            if len(data) > limit:
                return Unpacked(bytes(data[:limit]), "too_large")
    except Exception:  # Each library has error classes of its own.
        return Unpacked(bytes(data), "damaged")
    return Unpacked(bytes(data))


def _inflate(packed: bytes, limit: int) -> Iterator[bytes]:
    """Servers mix up the labels of gzip, zlib and raw deflate, so the first bytes decide."""
    if packed.startswith(GZIP_MAGIC):
        try:
            yield from _pieces(gzip.GzipFile(fileobj=io.BytesIO(packed)))
        except gzip.BadGzipFile as error:
            if not str(error).startswith("Not a gzipped file"):  # Browsers ignore stray bytes after the end.
                raise
        return
    has_zlib_header = packed[0] & 0x0F == 8 and int.from_bytes(packed[:2]) % 31 == 0  # RFC 1950, section 2.2
    inflater = zlib.decompressobj(zlib.MAX_WBITS if has_zlib_header else -zlib.MAX_WBITS)
    yield inflater.decompress(packed, limit + 1)
    if not inflater.eof:
        raise EOFError


def _unbrotli(packed: bytes, limit: int) -> Iterator[bytes]:
    import brotli

    decoder = brotli.Decompressor()
    yield decoder.process(packed, output_buffer_limit=limit + 1)
    if not decoder.is_finished():
        raise EOFError


def _unzstd(packed: bytes, limit: int) -> Iterator[bytes]:
    yield from _pieces(zstd.ZstdFile(io.BytesIO(packed)))


def _pieces(file: io.BufferedIOBase) -> Iterator[bytes]:
    with file:
        while piece := file.read1(_PIECE_BYTES):
            yield piece


# The names are those of the Content-Encoding header.
CODINGS: dict[str, Callable[[bytes, int], Iterator[bytes]]] = {
    "gzip": _inflate,
    "x-gzip": _inflate,
    "deflate": _inflate,
    "br": _unbrotli,
    "zstd": _unzstd,
}
