import gzip
import random
import tracemalloc
import zlib

import brotli
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from tests.net.servers import failure
from tests.site import Response
from websum.core.errors import DownloadError
from websum.net.body import decompress, too_large

PAGE = b"<p>The heron waits by the weir.</p>" * 40


def raw_deflate(data):
    return zlib.compress(data, wbits=-15)


CODINGS = [
    ("gzip", lambda data: gzip.compress(data, 1)),
    ("deflate", zlib.compress),
    ("deflate", raw_deflate),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", zstandard.compress),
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
        ("zstd", zstandard.compress(PAGE[:100]) + zstandard.compress(PAGE[100:])),
        ("zstd, br", brotli.compress(zstandard.compress(PAGE))),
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
    assert decompress(compress(data), coding, len(data)) == data


@given(st.binary(max_size=200), st.integers(1, 300), st.sampled_from(CODINGS))
def test_decompressing_is_exact_up_to_the_limit(piece, times, way):
    data, (coding, compress) = piece * times, way
    assert decompress(compress(data), coding, len(data)) == data
    if data:
        with pytest.raises(DownloadError, match="limit"):
            decompress(compress(data), coding, len(data) - 1)


@given(st.sampled_from(CODINGS), st.integers(0, 12), st.binary())
def test_any_bytes_decompress_within_the_limit_or_fail_clearly(way, kept, rest):
    coding, compress = way
    try:
        assert len(decompress(compress(PAGE)[:kept] + rest, coding, 100)) <= 100
    except DownloadError as error:
        assert error.code in ("bad_encoding", "too_large")
