import gzip
import tracemalloc
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.net.servers import failure
from tests.site import Response
from websum.core.errors import DownloadError
from websum.net.body import inflate

PAGE = b"<p>The heron waits by the weir.</p>" * 40


def raw_deflate(data):
    return zlib.compress(data, wbits=-15)


@pytest.mark.parametrize(
    ("label", "sent"),
    [
        ("gzip", gzip.compress(PAGE)),
        ("X-GZIP", gzip.compress(PAGE) + b"\n\0\0"),
        ("gzip", gzip.compress(PAGE[:100]) + gzip.compress(PAGE[100:])),
        ("deflate", zlib.compress(PAGE)),
        ("deflate", raw_deflate(PAGE)),
        ("deflate, gzip", gzip.compress(zlib.compress(PAGE))),
        ("identity", PAGE),
        ("utf-8", PAGE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_codings(site, downloader, label, sent):
    download = await downloader().get(site.add("/", sent, headers={"Content-Encoding": label}))
    assert (download.body, download.attempts) == (PAGE, 1)


@pytest.mark.parametrize(
    ("label", "sent"), [("br", b"\x1b\x03"), ("gzip", b"plain"), ("gzip", gzip.compress(PAGE)[:-20])]
)
async def test_broken_compression_is_asked_for_again_without_any(site, downloader, label, sent):
    broken = Response(sent, headers={"Content-Encoding": label})
    url = site.add("/", lambda request: Response(PAGE) if request.headers["Accept-Encoding"] == "identity" else broken)
    assert (await downloader().get(url)).body == PAGE
    assert (await failure(downloader().get(site.add("/always", lambda request: broken)))).code == "bad_encoding"
    assert site.hits("/always") == 2


@pytest.mark.parametrize("layers", [1, 2])
async def test_the_limit_bounds_memory_and_not_only_the_result(site, downloader, layers):
    sent = bytes(64 << 20)
    for _ in range(layers):
        sent = gzip.compress(sent, 1)
    url, limited = site.add("/", sent, headers={"Content-Encoding": "gzip, " * layers}), downloader(max_payload_size=1)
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


@given(st.binary(max_size=200), st.integers(1, 300), st.sampled_from([gzip.compress, zlib.compress, raw_deflate]))
def test_inflating_is_exact_up_to_the_limit(piece, times, compress):
    data = piece * times
    assert inflate(compress(data), len(data)) == data
    if data:
        with pytest.raises(DownloadError, match="limit"):
            inflate(compress(data), len(data) - 1)


@given(st.sampled_from([b"", b"\x1f\x8b", b"\x78\x9c"]), st.binary())
def test_any_bytes_inflate_within_the_limit_or_fail_clearly(start, rest):
    try:
        assert len(inflate(start + rest, 100)) <= 100
    except DownloadError as error:
        assert error.code in ("bad_encoding", "too_large")
