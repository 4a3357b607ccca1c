"""Reading a response within the size limit. httpx's own decoders have no bound: one chunk can become a gigabyte."""

from __future__ import annotations

import zlib

import httpx

from websum.core.errors import DownloadError
from websum.runtime.deadline import in_thread

MEGABYTE = 1 << 20
_MAX_CODINGS = 4
_SLICE = 1 << 14
_INFLATABLE = ("gzip", "x-gzip", "deflate")
_NOT_OFFERED = ("br", "zstd", "compress", "x-compress", "dcb", "dcz")


async def read_body(response: httpx.Response, limit: int) -> bytes:
    """The decompressed body, of at most `limit` bytes."""
    if response.is_stream_consumed:  # A transport built it in memory, and httpx has decoded it.
        return _within(response.content, limit)
    declared = response.headers.get("content-length", "")
    if declared.isascii() and declared.isdigit() and float(declared) > limit:
        raise too_large(limit, float(declared))
    raw = bytearray()
    async for chunk in response.aiter_raw():
        raw += chunk
        if len(raw) > limit:
            raise too_large(limit)
    # Other labels, such as "utf-8" or "none", are slips that browsers pass over.
    labels = (label.lower() for label in response.headers.get_list("content-encoding", split_commas=True))
    codings = [label for label in labels if label in _INFLATABLE + _NOT_OFFERED]
    if not (codings and raw):
        return bytes(raw)
    if len(codings) > _MAX_CODINGS or set(codings) & set(_NOT_OFFERED):
        raise _undecodable(f"is compressed in a way that websum did not ask for ({', '.join(codings[:5])})")
    body = bytes(raw)
    for _ in codings:
        body = await in_thread(inflate, body, limit)
    return body


def inflate(data: bytes, limit: int) -> bytes:
    """Undo gzip, zlib or raw deflate, which servers label at will."""
    wrapped = data[:2] == b"\x1f\x8b" or (data[0:1] and data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0)
    body, position = bytearray(), 0
    while True:
        inflater = zlib.decompressobj(32 + zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS)
        while not inflater.eof:
            if not (piece := data[position : position + _SLICE]):
                raise _undecodable("is incomplete: its compressed data ends early")
            try:
                body += inflater.decompress(piece, limit + 1 - len(body))
            except zlib.error:
                raise _undecodable("is labelled as compressed, but cannot be decompressed") from None
            if len(body) > limit:
                raise too_large(limit)
            position += len(piece) - len(inflater.unused_data)
        if data[position : position + 2] != b"\x1f\x8b":  # RFC 1952 allows further members; anything else is padding.
            return bytes(body)


def too_large(limit: int, size: float | None = None) -> DownloadError:
    measure = f"{size / MEGABYTE:.3g} MB, larger" if size else "larger"
    return DownloadError(
        "too_large",
        f"The page is {measure} than the limit of {limit / MEGABYTE:.3g} MB.",
        "Look for a smaller version of it, or raise MAX_PAYLOAD_SIZE.",
    )


def _within(body: bytes, limit: int) -> bytes:
    if len(body) > limit:
        raise too_large(limit, len(body))
    return body


def _undecodable(problem: str) -> DownloadError:
    return DownloadError("bad_encoding", f"The response {problem}.", "The fault is the site's. Try another source.")
