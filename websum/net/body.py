"""Reading a response within the size limit. httpx's own decoders have no bound: one chunk can become a gigabyte."""

from __future__ import annotations

import asyncio
import contextlib
import zlib
from collections.abc import Callable, Iterator

import httpx

from websum.core.errors import DownloadError
from websum.runtime.deadline import checkpoint, in_thread

MEGABYTE = 1 << 20
ACCEPT_ENCODING = "gzip, deflate, br, zstd"
_MAX_CODINGS = 4
_SLICE = 1 << 14
_ZSTD_SLICE = 128  # Its output cannot be capped, but four bytes make 128 KiB at most.
_ZSTD_WINDOW = 1 << 27  # RFC 9659 allows 8 MiB, and the tool's own limit is this. Only what is written takes memory.
_NOT_OFFERED = ("compress", "x-compress", "dcb", "dcz")


async def read_body(response: httpx.Response, limit: int) -> bytes:
    """The decompressed body, of at most `limit` bytes."""
    if response.is_stream_consumed:  # A transport built it in memory, and httpx has decoded it.
        if len(response.content) > limit:
            raise too_large(limit, len(response.content))
        return response.content
    declared = response.headers.get("content-length", "")
    if declared.isascii() and declared.isdigit() and float(declared) > limit:
        raise too_large(limit, float(declared))
    raw = bytearray()
    async for chunk in response.aiter_raw():
        raw += chunk
        if len(raw) > limit:
            raise too_large(limit)
    return await _decoded(bytes(raw), response.headers, limit)


async def read_start(response: httpx.Response, size: int, seconds: float) -> bytes:
    """As much of a body as comes within these bounds. It never fails, since the status has already said enough."""
    if response.is_stream_consumed:
        return response.content[:size]
    raw = bytearray()
    with contextlib.suppress(TimeoutError, httpx.TransportError):
        async with asyncio.timeout(seconds):
            async for chunk in response.aiter_raw():
                raw += chunk
                if len(raw) > size:
                    break
    try:
        return (await _decoded(bytes(raw), response.headers, 16 * size))[:size]
    except DownloadError:
        return b""


def decompress(data: bytes, coding: str, limit: int) -> bytes:
    body = bytearray()
    for piece in _DECODERS[coding](data):
        checkpoint()
        body += piece
        if len(body) > limit:
            raise too_large(limit)
    return bytes(body)


def too_large(limit: int, size: float = 0) -> DownloadError:
    allowed, measured = f"{limit / MEGABYTE:.4g} MB", f"{size / MEGABYTE:.3g} MB"
    is_telling = size > limit * 1.01  # Closer than that, the two would read alike.
    message = f"The page is {f'{measured}, ' if is_telling else ''}larger than the limit of {allowed}."
    return DownloadError("too_large", message, "Look for a smaller version of it, or raise MAX_PAYLOAD_SIZE.")


async def _decoded(body: bytes, headers: httpx.Headers, limit: int) -> bytes:
    # Other labels, such as "utf-8" or "none", are slips that browsers pass over.
    labels = (label.lower() for label in headers.get_list("content-encoding", split_commas=True))
    codings = [label for label in labels if label in _DECODERS or label in _NOT_OFFERED] if body else []
    if len(codings) > _MAX_CODINGS or set(codings) & set(_NOT_OFFERED):
        raise _undecodable(f"is compressed in a way that websum did not ask for ({', '.join(codings[:5])})")
    for coding in reversed(codings):
        body = await in_thread(decompress, body, coding, limit)
    return body


def _inflate(data: bytes) -> Iterator[bytes]:
    """gzip, zlib or raw deflate, which servers label at will."""
    wrapped = data[:2] == b"\x1f\x8b" or (data[0:1] and data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0)
    position = 0
    while not position or data[position : position + 2] == b"\x1f\x8b":  # RFC 1952 allows further members.
        inflater = zlib.decompressobj(32 + zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS)
        while not inflater.eof:
            piece = data[position : position + _SLICE]
            with _corrupt_on(zlib.error):
                yield (inflated := inflater.decompress(piece, MEGABYTE))
            if not (piece or inflated or inflater.eof):
                raise _ends_early()
            position += len(piece) - len(inflater.unused_data or inflater.unconsumed_tail)


def _unbrotli(data: bytes) -> Iterator[bytes]:
    import brotli

    decoder = brotli.Decompressor()
    while not decoder.is_finished():
        with _corrupt_on(brotli.error):
            yield (piece := decoder.process(data, output_buffer_limit=MEGABYTE // 2))
        if not (piece or decoder.is_finished()):
            raise _ends_early()
        data = b""  # The decoder keeps what it has not used.


def _unzstd(data: bytes) -> Iterator[bytes]:
    import zstandard

    decoder, position = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW), 0
    while not position or position < len(data):  # RFC 8878 allows further frames.
        frame = decoder.decompressobj()
        while not frame.eof:
            if not (piece := data[position : position + _ZSTD_SLICE]):
                raise _ends_early()
            with _corrupt_on(zstandard.ZstdError):
                yield frame.decompress(piece)
            position += len(piece) - len(frame.unused_data)


_DECODERS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    "gzip": _inflate,
    "x-gzip": _inflate,
    "deflate": _inflate,
    "br": _unbrotli,
    "zstd": _unzstd,
}


@contextlib.contextmanager
def _corrupt_on(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kind:
        raise _undecodable("is labelled as compressed, but cannot be decompressed") from None


def _ends_early() -> DownloadError:
    return _undecodable("is incomplete: its compressed data ends early")


def _undecodable(problem: str) -> DownloadError:
    return DownloadError("bad_encoding", f"The response {problem}.", "The fault is the site's. Try another source.")
