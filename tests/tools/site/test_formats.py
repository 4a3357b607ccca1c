"""Each kind of index is read into entries, and a broken one into fewer."""

import gzip
import json
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.core.download import Download
from websum.tools.site import formats
from websum.tools.site.formats import KINDS, MAX_ENTRIES, PAGE, SITEMAP, read_index

A, B = "https://example.com/a?x=1&y=2", "https://example.com/b"
URLSET = f"""<?xml version="1.0"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:image">
<url><image:loc>https://example.com/picture</image:loc><loc> {A.replace("&", "&amp;")} </loc></url>
<!-- a comment --><url><loc>{B}</loc><lastmod>2026-01-01</lastmod></url></urlset>"""


INVENTORY = b"# Sphinx inventory version 2\n# Project: Weir\n# Version: 1\n# The rest is compressed.\n"
ROOT = "https://a.org/3/"
SPHINX = {
    "docnames": ["index", "lib/os"],
    "titles": ["Welcome", "<code>os</code>"],
    "terms": {"nice": 1, "weir": [0, 1]},
    "titleterms": {"welcom": 0, "nice": 0},
    "objects": {"os": [[1, 0, 1, "", "nice"]], "": [[1, 1, 0, "-", "os"]]},
    "objnames": {"0": ["py", "function", ""], "1": ["py", "module", ""]},
    "alltitles": {"Processes": [[1, "processes"]], "Welcome": [[0, None]]},
}
OLD_SPHINX = (
    'Search.setIndex({docnames:["os"],titles:["a,b: c"],terms:{"for":0,nice:0},objects:{os:{nice:[0,0,1,""]}}})'
)
BOOK = {"doc_urls": ["a.html#x"], "index": {"documentStore": {"docs": {"0": {"title": "It's", "body": "a\\b"}}}}}
NEW_BOOK = "Object.assign(window.search, JSON.parse('{}'));".format(
    json.dumps(BOOK).replace("\\", "\\\\").replace("'", "\\'")
)
RUST_ITEMS = {
    "n": ["lock", "Gate", "open", "open", "shut"],
    "i": [0, 0, 1, 2, 1],
    "q": [[0, "weir"], [1, "weir::lock"]],
}
OLD_RUST = RUST_ITEMS | {"p": [[3, "Gate"], [4, "Side"]], "d": ["", "A <b>gate</b>.", "", "", ""]}
NEW_RUST = RUST_ITEMS | {"p": [[5, "Gate", 1], [6, "Side", 1]], "t": "CFNNN"}
RUST_CRATES = {
    "1.63": json.dumps({"weir": OLD_RUST | {"t": [0, 3, 11, 11, 11], "q": ["weir", "weir::lock", "", "", ""]}}),
    "1.75": json.dumps({"weir": OLD_RUST | {"t": "ADLLL"}}),
    "1.76": json.dumps([["weir", NEW_RUST]]),
    "1.88": json.dumps([["weir", NEW_RUST | {"n": ["lock", "Gate", "open", "", "shut"], "i": "``bd1"}]]),
}
# The markup that shows a generator, a file that it writes, and that file's entries.
GENERATORS = {
    "sphinx": (
        '<link href="_static/a.css">',
        "searchindex.js",
        f"Search.setIndex({json.dumps(SPHINX)})",
        "index.html Welcome; lib/os.html os; lib/os.html#os.nice os.nice; lib/os.html#module-os os; "
        "lib/os.html#processes Processes",
    ),
    "sphinx-with-folders": (
        '<link href="_static/a.css"><link rel="index" href="genindex/">',
        "searchindex.js",
        f"Search.setIndex({json.dumps(SPHINX | {'objects': {}, 'alltitles': {}})})",
        " Welcome; lib/os/ os",
    ),
    "old-sphinx": (
        '<script src="_static/a.js">',
        "searchindex.js",
        OLD_SPHINX,
        "os.html a,b: c; os.html#os.nice os.nice",
    ),
    "inventory": (
        '<link href="_static/a.css">',
        "objects.inv",
        INVENTORY + zlib.compress(b"two words std:term -1 t.html#term-$ -\nhome std:doc -1  Welcome"),
        "t.html#term-two%20words two words;  Welcome",
    ),
    "mkdocs": (
        '<script src="search/main.js">',
        "search/search_index.json",
        json.dumps({"docs": [{"location": "a/#x", "title": "<b>Gates</b>", "text": "They close."}]}),
        "a/#x Gates",
    ),
    "mdbook": ('var path_to_root = "";', "searchindex.js", f"Object.assign(w, {json.dumps(BOOK)});", "a.html#x It's"),
    "new-mdbook": ('path_to_searchindex_js = "searchindex-1f.js"', "searchindex-1f.js", NEW_BOOK, "a.html#x It's"),
    "javadoc": (
        'var pathtoroot = "./";',
        "member-search-index.js",
        'memberSearchIndex = [{"m":"base","p":"a.b","c":"Gate","l":"open(Key)","u":"open(a.Key)"},{"l":"All"}];go();',
        "base/a/b/Gate.html#open(a.Key) Gate.open",
    ),
    "rustdoc": (
        '<meta data-root-path="./" data-static-root-path="/s/" data-current-crate="weir">',
        "weir/all.html",
        '<ul><li><a href="struct.Gate.html">Gate</a></ul>',
        "weir/struct.Gate.html Gate",
    ),
    **{
        f"rustdoc-{version}": (
            '<meta data-root-path="./" data-current-crate="weir" data-resource-suffix="1.0">',
            "search-index1.0.js",
            f"var searchIndex = new Map(JSON.parse('{crates[0]}\\\n{crates[1:]}'));",
            "weir/lock/index.html weir::lock; weir/lock/struct.Gate.html weir::lock::Gate; "
            "weir/lock/struct.Gate.html#method.open Gate::open; weir/lock/enum.Side.html#method.open Side::open; "
            "weir/lock/struct.Gate.html#method.shut Gate::shut",
        )
        for version, crates in RUST_CRATES.items()
    },
    "doxygen": (
        '<script src="search/searchdata.js">',
        "search/searchdata.js",
        "[['open_0',['open',['../gate.html#a1',1,'Gate::open()'],['../lock.html#a2',1,'Lock']]]]",
        "gate.html#a1 Gate::open; lock.html#a2 Lock::open",
    ),
}


def read(kind, body, path="index.html"):
    return read_index(kind, Download(ROOT + path, body if isinstance(body, bytes) else body.encode()))


def parse(body):
    return read_index(SITEMAP, Download("https://example.com/sitemap.xml", body))


def pages(found):
    return [entry.page for entry in found.entries]


@pytest.mark.parametrize(("sign", "path", "body", "expected"), GENERATORS.values(), ids=GENERATORS)
def test_a_generator_is_known_by_its_markup_and_its_index_is_read(sign, path, body, expected):
    link = next(link for link in read(PAGE, f"<html>{sign}").further if link.url == ROOT + path)
    entries = read(link.kind, body, path).entries
    assert "; ".join(f"{entry.url.removeprefix(ROOT)} {entry.name}" for entry in entries) == expected


def test_a_link_is_filed_under_its_term_and_found_by_the_words_around_it():
    found = read(
        PAGE,
        """<base href="/4/"><dl><dt>weir, <a href="d.html#w">Dams</a></dt>
        <dt><a href="g.html">gate</a></dt><dd>Shuts.</dl>
        <ul><li>zip()<ul><li><a href="f.html#zip">built-in</a></ul></ul>
        <table><tr><td><a href="k.html">Keep</a></tr><tr><td>Waits long.</tr></table>
        <a href="x" rel="nofollow">Vote</a><a href="y" data-method="delete">Drop</a>""",
    )
    assert [(entry.url.removeprefix("https://a.org/4/"), entry.name, entry.about) for entry in found.entries] == [
        ("d.html#w", "weir", "weir, Dams"),
        ("g.html", "gate", "gate Shuts."),
        ("f.html#zip", "built-in", "zip() built-in"),
        ("k.html", "Keep", "Keep Waits long."),
    ]


JSON = st.recursive(
    st.none() | st.integers(-3, 3) | st.text("a/[:#<", max_size=6),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from([*SPHINX, "docs", "location", "p", "l"]), inner),
    max_leaves=12,
)


@given(
    st.sampled_from(list(GENERATORS.values())),
    st.integers(0, 400),
    st.binary(max_size=9),
    JSON,
    st.sampled_from([*SPHINX]),
)
def test_a_broken_index_has_fewer_entries_and_no_error(generator, cut, noise, value, key):
    body = generator[2] if isinstance(generator[2], bytes) else generator[2].encode()
    for content in (body[:cut] + noise + body[cut + 3 :], json.dumps(value), json.dumps(SPHINX | {key: value})):
        for kind in KINDS:
            assert all(isinstance(part, str) for entry in read(kind, content).entries for part in entry)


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
def test_every_form_of_sitemap_gives_the_same_urls(body):
    found = parse(body)
    assert (pages(found), found.further, found.is_cut) == ([A, B], [], False)


def test_entities_are_not_expanded(tmp_path):
    (local := tmp_path / "local.txt").write_text("local-text")
    found = parse(f'<!DOCTYPE u [<!ENTITY e SYSTEM "{local.as_uri()}">]><u><url><loc>{B}&e;</loc></url></u>'.encode())
    assert "local-text" not in str(found)


def test_bounds(monkeypatch):
    entry = f"<url><loc>{B}</loc></url>".encode()
    many = b"<urlset>" + entry * (MAX_ENTRIES + 1)
    assert (len((found := parse(many)).entries), found.is_cut) == (MAX_ENTRIES, True)
    monkeypatch.setattr(formats, "MAX_UNPACKED_BYTES", 100_000)
    found = parse(gzip.compress(many))
    assert found.is_cut and set(pages(found)) == {B} and len(pages(found)) * len(entry) < 200_000


@given(st.integers(0, len(URLSET)), st.binary(max_size=20), st.sampled_from([bytes, gzip.compress]))
def test_a_damaged_sitemap_never_raises(cut, noise, pack):
    found = parse(pack(URLSET.encode()[:cut] + noise))
    assert len(pages(found)) <= 2
    if cut > URLSET.index("<!--"):
        assert pages(found)[0] == A


@given(st.lists(st.integers(0, 20) | st.integers(0, 10**6)))
def test_rustdocs_packed_numbers_come_back(numbers):
    packed, recent = "", []
    for number in numbers:
        if number in recent[:16]:
            packed += chr(ord("0") + recent.index(number))
            continue
        *first, last = (int(digit, 16) for digit in f"{2 * number:x}")
        packed += "".join(chr(64 + digit) for digit in first) + chr(96 + last)
        recent[:0] = [number] if number else []
    assert list(formats._rust_numbers(packed)) == numbers


def test_rustdocs_binary_search_data_is_not_asked_for():
    markup = '<meta data-root-path="./" data-current-crate="weir" data-resource-suffix="" data-stringdex-js="s.js">'
    assert [link.url for link in read(PAGE, f"<html>{markup}").further] == [ROOT + "weir/all.html"]


def test_a_link_in_a_sentence_is_found_by_its_heading():
    found = read(PAGE, '<html><h2>drainGate</h2><p>See <a href="g.html">the chapter</a>.</p>')
    assert "drainGate" in found.entries[0].about
