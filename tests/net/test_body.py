import gzip
import random
import sys
import tracemalloc
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.net.servers import failure
from tests.site import Response
from websum.net.compression import unpack
from websum.net.responses import too_large

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PAGE = b"<p>The heron waits by the weir.</p>" * 40


def raw_deflate(data):
    return zlib.compress(data, wbits=-15)


CODINGS = [
    ("gzip", lambda data: gzip.compress(data, 1)),
    ("deflate", zlib.compress),
    ("deflate", raw_deflate),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", zstd.compress),
]


@pytest.mark.parametrize(
    ("label", "sent"),
    [
        ("gzip", gzip.compress(PAGE)),
        ("X-GZIP", gzip.compress(PAGE) + b"\n\0\0"),
        ("gzip", gzip.compress(PAGE[:100]) + gzip.compress(PAGE[100:])),
        ("deflate", zlib.compress(PAGE)),
        ("deflate", raw_deflate(PAGE)),
        ("deflate, gzip", gzip.compress(zlib.compress(PAGE))),
        ("br", brotli.compress(PAGE)),
        ("zstd", zstd.compress(PAGE[:100]) + zstd.compress(PAGE[100:])),
        ("zstd, br", brotli.compress(zstd.compress(PAGE))),
        ("identity", PAGE),
        ("utf-8", PAGE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_codings(site, downloader, label, sent):
    download = await downloader().get(site.add("/", sent, headers={"Content-Encoding": label}))
    assert (download.body, download.attempts) == (PAGE, 1)


@pytest.mark.parametrize(
    ("label", "sent"),
    [
        ("compress", b"\x1f\x9d"),
        *((coding, b"plain text") for coding in ("gzip", "br", "zstd")),
        *((coding, compress(PAGE)[:-5]) for coding, compress in CODINGS),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_broken_compression_is_asked_for_again_without_any(site, downloader, label, sent):
    broken = Response(sent, headers={"Content-Encoding": label})
    url = site.add("/", lambda request: Response(PAGE) if request.headers["Accept-Encoding"] == "identity" else broken)
    assert (await downloader().get(url)).body == PAGE
    assert (await failure(downloader().get(site.add("/always", lambda request: broken)))).code == "bad_encoding"
    assert site.hits("/always") == 2


@pytest.mark.parametrize("label", ["gzip", "gzip, gzip", "br", "zstd", "zstd, br"])
async def test_the_limit_bounds_memory_and_not_only_the_result(site, downloader, label):
    sent = bytes(64 << 20)
    for coding in label.split(", "):
        sent = dict(CODINGS)[coding](sent)
    url, limited = site.add("/", sent, headers={"Content-Encoding": label}), downloader(max_payload_size=1)
    await limited.get(site.add("/imports", "first"))
    tracemalloc.start()
    try:
        error = await failure(limited.get(url))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert error.code == "too_large" and "MAX_PAYLOAD_SIZE" in error.hint
    assert peak < 8 << 20


async def test_a_page_of_exactly_the_limit_is_read(site, downloader):
    limited = downloader(max_payload_size=1)
    assert len((await limited.get(site.add("/fits", bytes(1 << 20)))).body) == 1 << 20
    assert (await failure(limited.get(site.add("/over", bytes((1 << 20) + 1))))).code == "too_large"


def test_a_size_is_named_only_where_it_reads_as_larger():
    assert too_large(10 << 20, (10 << 20) + 1).message == "The page is larger than the limit of 10 MB."
    assert too_large(10 << 20, 25 << 20).message == "The page is 25 MB, larger than the limit of 10 MB."


@pytest.mark.parametrize(("coding", "compress"), CODINGS)
def test_a_body_of_many_megabytes_comes_whole(coding, compress):
    data = random.Random(0).randbytes(100_000) + PAGE * 3000
    assert unpack(compress(data), len(data), coding) == (data, None)


@given(st.binary(max_size=200), st.integers(1, 300), st.sampled_from(CODINGS))
def test_decompressing_is_exact_up_to_the_limit(piece, times, way):
    data, (coding, compress) = piece * times, way
    assert unpack(compress(data), len(data), coding) == (data, None)
    if data:
        assert unpack(compress(data), len(data) - 1, coding) == (data[:-1], "too_large")


@given(st.sampled_from(CODINGS), st.integers(0, 12), st.binary())
def test_any_bytes_decompress_within_the_limit_and_never_raise(way, kept, rest):
    coding, compress = way
    assert len(unpack(compress(PAGE)[:kept] + rest, 100, coding).data) <= 100


def test_a_file_that_is_cut_short_gives_its_start():
    data = random.Random(0).randbytes(100_000)
    start, problem = unpack(gzip.compress(data)[:60_000], len(data))
    assert problem == "damaged" and len(start) > 50_000 and data.startswith(start)
