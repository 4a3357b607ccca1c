import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.tools.site.map.sitemaps import MAX_ENTRIES, parse_sitemap

A, B = "https://example.com/a?x=1&y=2", "https://example.com/b"
URLSET = f"""<?xml version="1.0"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:image">
<url><image:loc>https://example.com/picture</image:loc><loc> {A.replace("&", "&amp;")} </loc></url>
<!-- a comment --><url><loc>{B}</loc><lastmod>2026-01-01</lastmod></url></urlset>"""


def parse(body, limit=1 << 20):
    return parse_sitemap(body, "https://example.com/sitemap.xml", limit)


@pytest.mark.parametrize(
    "body",
    [
        URLSET.encode(),
        gzip.compress(URLSET.encode()),
        URLSET.encode("utf-16"),
        ("\ufeff\r\n " + URLSET).encode(),
        URLSET.replace("&amp;", "&").encode(),
        f"<urlset><url><loc><![CDATA[{A}]]></loc></url><url><loc>/b</loc></url></urlset>".encode(),
        f"{A}\r\n\r\nnot a URL\r\n{B}".encode(),
        f"<rss><channel><link>/</link><item><link>{A}</link></item><item><link>{B}</link></item></channel></rss>".encode(),
        f'<feed><entry><link rel="edit" href="/e"/><link href="{A}"/></entry>'.encode()
        + b'<entry><link href="/b"/></entry></feed>',
    ],
    ids=["xml", "gzip", "utf-16", "bom", "bare-ampersand", "cdata", "text", "rss", "atom"],
)
def test_every_form_gives_the_same_urls(body):
    found = parse(body)
    assert (found.pages, found.sitemaps, found.is_cut) == ([A, B], [], False)


def test_entities_are_not_expanded(tmp_path):
    (local := tmp_path / "local.txt").write_text("local-text")
    found = parse(f'<!DOCTYPE u [<!ENTITY e SYSTEM "{local.as_uri()}">]><u><url><loc>{B}&e;</loc></url></u>'.encode())
    assert "local-text" not in str(found)


def test_bounds():
    entry = f"<url><loc>{B}</loc></url>".encode()
    many = b"<urlset>" + entry * (MAX_ENTRIES + 1)
    assert (len((found := parse(many)).pages), found.is_cut) == (MAX_ENTRIES, True)
    found = parse(gzip.compress(many), limit=100_000)
    assert found.is_cut and set(found.pages) == {B} and len(found.pages) * len(entry) < 200_000


@given(st.integers(0, len(URLSET)), st.binary(max_size=20), st.sampled_from([bytes, gzip.compress]))
def test_a_damaged_file_never_raises(cut, noise, pack):
    found = parse(pack(URLSET.encode()[:cut] + noise))
    assert len(found.pages) <= 2
    if cut > URLSET.index("<!--"):
        assert found.pages[0] == A
