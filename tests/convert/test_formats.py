import bz2
import codecs
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.convert.invariants import check_blocks, pieces
from tests.convert.seeded import seeded
from websum.convert import convert
from websum.convert.formats import links
from websum.convert.sniff import sniff
from websum.convert.writing import visible
from websum.core.document import Link, View
from websum.core.download import Download
from websum.core.errors import ConversionError

SAVED = Path(__file__).parent / "saved"  # make.py in it writes these files.
PAGE = "<!DOCTYPE html><title>Weir</title><main><h1>Weir</h1><p>The heron waits.</p></main>"
FEED = '<?xml version="1.0"?><!-- made --><rss version="2.0"><channel><title>Log</title></channel></rss>'
NOTEBOOK = '{"cells": [{"cell_type": "markdown", "source": "Hi"}], "nbformat": 4}'


def download(body, content_type="", name="file", **options):
    return Download(
        f"https://example.com/{name}", body.encode() if isinstance(body, str) else body, content_type, **options
    )


def read(body, content_type="", name="file", **view):
    return check_blocks(convert(download(body, content_type, name), View(**view)))


def refusal(*arguments, **view):
    with pytest.raises(ConversionError) as raised:
        read(*arguments, **view)
    assert raised.value.hint
    return raised.value


@pytest.mark.parametrize(
    ("body", "content_type", "name", "kind"),
    [
        (PAGE, "", "file", "html"),
        (PAGE, "application/octet-stream", "file", "html"),
        (PAGE, "application/pdf", "paper.pdf", "html"),
        (PAGE, "application/json", "api", "html"),
        (PAGE, "TEXT/HTML; Charset=UTF-8", "README.md", "html"),
        (PAGE.encode("utf-16"), "", "file", "html"),
        ("<p>A fragment</p>", "", "file", "html"),
        ('<?xml version="1.0"?>\n<html xmlns="http://www.w3.org/1999/xhtml">', "application/xml", "file", "html"),
        (PAGE, "text/plain", "index.html", "code"),
        (PAGE, "text/plain", "file", "prose"),
        ("<p align=center>Logo</p>\n\n# Name", "text/plain", "README.MD", "markdown"),
        ("# Site\n\n- [Docs](/docs)", "text/plain", "llms.txt", "markdown"),
        ("Hello", "text/x-markdown", "file", "markdown"),
        ("# comment\nx[0](1)", "text/plain", "a.py", "code"),
        ("export {}", "video/mp2t", "a.ts", "code"),
        ("Two\nlines", "text/html", "file", "prose"),
        ("# Weir\n\nUse `Vec<T>` & more.", "text/html", "file", "markdown"),
        ("Weir & mill\n\n```html\n<body><p>a<p>b\n```\n\n## Flow", "text/html", "file", "markdown"),
        ("---\ntitle: Weir\n---\n\n## Flow\n\nSee [the log](/log).<br>\n\n- a", "text/html", "file", "markdown"),
        ("<p align=center>Logo</p>\n\n# Name", "text/html", "README.md", "markdown"),
        ("<div><p>Write this:</p><pre>\n# A\n## B\n- c\n- d\n</pre></div>", "text/html", "file", "html"),
        ("<p>A rendered file</p>", "text/html", "README.md", "html"),
        ("BMW and MZ make motorcycles", "", "file", "prose"),
        ("A PDF begins with %PDF-1.7.", "text/plain", "file", "prose"),
        ('{"html": "<b>"}', "text/html", "file", "json"),
        ("[1] A note <b>here</b>", "text/html", "file", "html"),
        ("{}", "application/problem+json", "file", "json"),
        ("a,b", "application/vnd.ms-excel", "a.csv", "csv"),
        ("a\tb", "text/tab-separated-values", "file", "csv"),
        (FEED, "text/html", "file", "feed"),
        (FEED, "text/xml", "file", "feed"),
        ("<feed><item>Oats</item></feed>", "text/xml", "file", "feed"),
        ('<svg xmlns="http://www.w3.org/2000/svg"/>', "image/svg+xml", "file", "xml"),
        ("<urlset/>", "", "file", "xml"),
        (NOTEBOOK, "text/plain", "a.ipynb", "notebook"),
        (NOTEBOOK, "application/json", "file", "notebook"),
        (b"\xd0\xcf\x11\xe0" + "Workbook Курс PowerPoint".encode("utf-16-le"), "", "file", "workbook"),
        ("%PDF-1.4", "text/html", "file", "pdf"),
        ("Warning: on line 3\n%PDF-1.4", "application/pdf", "file", "pdf"),
    ],
)
def test_type(body, content_type, name, kind):
    assert sniff(download(body, content_type, name)) == kind


@pytest.mark.parametrize(
    ("text", "codec", "header", "meta", "bom"),
    [
        ("Цапля ждёт", "cp1251", "windows-1251", "", b""),
        ("Цапля ждёт", "cp1251", "", "windows-1251", b""),
        ("héron gelé", "utf-8", "utf-8", "iso-8859-1", b""),
        ("héron gelé", "utf-8", "iso-8859-1", "", codecs.BOM_UTF8),
        ("①鷺は堰のそば", "cp932", "", "Shift_JIS", b""),
        ("镕河边苍鹭", "gbk", "gb2312", "", b""),
        ("€5 for a Škoda™", "cp1252", "iso-8859-1", "", b""),
        ("héron gelé", "utf-16-le", "", "", codecs.BOM_UTF16_LE),
        ("héron gelé", "utf-8", "utf8mb4", "", b""),
    ],
)
def test_charset(text, codec, header, meta, bom):
    page = (f'<meta charset="{meta}">' if meta else "") + f"<p>{text}</p>"
    assert read(bom + page.encode(codec), f"text/html; charset={header}").markdown.strip() == text


def _zip(name):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, "text")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (b"\0\0\0\x18ftypheic\0\0\0\0", "a HEIC image"),
        (_zip("a.txt"), "a ZIP archive"),
        (_zip("[Content_Types].xml"), "an Office file"),
        (gzip.compress(tarfile.TarInfo("a.txt").tobuf() + bytes(11 << 20), mtime=0), "a tar archive"),
        (b"\xd0\xcf\x11\xe0" + "WordDocument Workbook".encode("utf-16-le"), "an old format"),
        (bz2.compress(b"text"), "a bzip2 archive"),
        (lzma.compress(b"text"), "an xz archive"),
        (tarfile.TarInfo("a.txt").tobuf(), "a tar archive"),
        (rb"{\rtf1\ansi Weir\par}", "an RTF document"),
        (bytes(range(256)), "binary data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_or_other_binary_is_refused_by_name(body, name):
    error = refusal(body, "application/octet-stream")
    assert (error.code, name in error.message) == ("unsupported_type", True)


@pytest.mark.parametrize("label", ["application/gzip", "application/x-gzip", "text/html", "text/plain", ""])
@pytest.mark.parametrize(("name", "body"), [("a.md", "# Weir\n\nLow."), ("a.csv", "a,b\n1,2"), ("a.log", "a <b> c")])
def test_a_gzipped_file_reads_as_the_file(name, body, label):
    packed, plain = read(gzip.compress(body.encode()), label, f"{name}.GZ"), read(body, "text/plain", name)
    assert (packed.markdown, packed.blocks, packed.url) == (body, plain.blocks, f"{plain.url}.GZ")


def test_a_gzipped_sitemap_gives_its_links():
    sitemap = gzip.compress(b"<urlset><url><loc>https://example.com/?a=1&amp;b=2</loc></url></urlset>")
    assert links(download(sitemap, name="map.xml.gz")) == [Link("https://example.com/?a=1&b=2")]


def test_a_gzipped_file_is_bounded_and_must_be_whole():
    packed = gzip.compress(b"word " * 1000)
    assert len(convert(download(packed), most_bytes=5000).markdown) == 5000
    with pytest.raises(ConversionError, match="above the limit"):
        convert(download(packed), most_bytes=4999)
    assert refusal(packed[:-10]).code == "file_damaged"


def test_a_page_of_too_many_paragraphs_is_refused_before_it_is_converted(monkeypatch):
    monkeypatch.delattr("websum.convert.html.page.Dom")
    assert refusal("<html>" + "<p>a" * 250_001, "text/html").code == "too_many_blocks"


def test_nothing_to_read_is_an_error():
    with pytest.raises(ConversionError, match="204 No Content"):
        convert(download(b"", status=204))
    assert {refusal(body, kind).code for body in ("", " \r\n", "\ufeff") for kind in ("text/plain", "text/html")} == {
        "empty"
    }
    assert refusal("<html><body></body></html>", "text/html").code == "empty"


def test_a_page_that_needs_javascript_is_a_document_even_without_text():
    shell = '<html><head><script src="/app.js"></script></head><body><div id="root"></div>'
    document = read(shell, "text/html")
    assert (document.unrendered, document.blocks) == (True, ())
    with pytest.raises(ConversionError, match="even after a browser"):
        convert(download(shell, "text/html", rendered=True))


def test_a_page_keeps_its_anchors():
    document = read('<main><p>Before the weir.</p><h2 id="flow">Flow</h2><p>After it.</p></main>', "text/html")
    assert [document.block_text(block) for block in document.blocks if "flow" in block.anchors] == ["## Flow"]


@given(
    st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufeff") | st.sampled_from('\n\t,"')),
    st.sampled_from(["a.txt", "a.py", "a.json", "a.csv", "a.md", "a.xml"]),
    st.sampled_from([1, 300]),
)
def test_text_passes_through_unharmed(text, name, repeats):
    text = f"word {text * repeats}"
    document = read(text, "text/plain; charset=utf-8", name)
    assert (document.markdown, document.is_markdown) == (visible(text, code=True), name == "a.md")


@seeded(100)
def test_any_bytes_give_a_document_or_a_clear_error(chance):
    opening = chance.choice([b"", b"%PDF-", b"<rss>", b"<?xml ", b'{"nbformat"', b"\xff\xfe"])
    rest = chance.randbytes(chance.choice([0, 1, 2, 5, 20, 200]))
    try:
        assert read(opening + rest).blocks
    except ConversionError as error:
        assert error.hint


def test_windows_line_endings_and_a_bom_change_nothing():
    clean = "---\ntitle: Weir\n---\n# A\n\n```\nx\n```\n"
    saved = read(codecs.BOM_UTF8 + clean.replace("\n", "\r\n").encode(), name="a.md")
    assert (saved.markdown, saved.blocks, saved.metadata.title) == (clean, read(clean, name="a.md").blocks, "Weir")


def test_source_code_is_cut_between_definitions_and_keeps_its_brackets():
    first, second = "def a():\n    x = 1\n\n    return table[x](y)", "def b():\n    pass"
    document = read(f"{first}\n\n\n{second}\n", "text/plain", "a.py")
    assert pieces(document) == [("code", first), ("code", second)]


def test_underlined_titles_in_plain_text_are_headings():
    document = read("Weir\n====\n\nFlow\n----\nFast.\n\nDepth\n-----\n\nLow.", "text/plain")
    assert document.heading_path(5) == ("Weir", "Depth")


def test_csv_pieces_have_the_header_and_whole_rows():
    header, rows = 'station,"long\nnote"\n', [f'{n},"deep,\ncold ""water""\nhere"' for n in range(400)]
    document = read(header + "\n".join(rows), "text/csv")
    shown = [document.span(number, number).text for number in range(1, len(document.blocks) + 1)]
    assert len(shown) > 5 and all(text.startswith(header) for text in shown)
    assert all(text.endswith('here"') for text in shown)


@pytest.mark.parametrize("notes", ["Survey,\n,\n", "# Exported, by a tool\n\n", "sep=,\n"])
def test_notes_above_a_csv_header_are_not_the_header(notes):
    document = read(f"{notes}station,depth\n" + "weir,3\n" * 400, "text/csv")
    assert document.span(3, 3).text.startswith("station,depth\nweir,3")


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.py", "a.csv", "a.json", "a.ipynb", "a.rss"])
def test_characters_that_carry_unseen_orders_or_reverse_text_go(name):
    text = "Low\U000e0049\U000e0067 \u202eedit\u202c 👩\u200d🚀"
    notebook = json.dumps({"cells": [{"cell_type": "markdown", "source": text}], "nbformat": 4})
    feed = FEED.replace("Log", text.encode("ascii", "xmlcharrefreplace").decode())
    body = {"a.ipynb": notebook, "a.rss": feed}.get(name, text)
    assert read(body, "text/plain; charset=utf-8", name).markdown.endswith("Low edit 👩\u200d🚀")


def test_a_log_loses_its_colour_codes():
    assert read("\x1b[1;32mPASSED\x1b[0m in 3 s", "text/plain").markdown == "PASSED in 3 s"


def test_overstruck_text_and_terminal_links_read_as_a_terminal_shows_them():
    shown = "N\bNA\bAM\bME\bE _\bl_\bs \x1b]8;;https://example.com/\x1b\\lists\x1b]8;;\x1b\\ files\x1b(B\x1b[m"
    assert read(shown, "text/plain").markdown == "NAME ls lists files"


def test_minified_json_is_cut_between_records():
    body = json.dumps([{"id": n, "note": "deep, cold"} for n in range(2000)], separators=(",", ":"))
    assert all(text.lstrip("[").startswith('{"id"') for _, text in pieces(read(body, "application/json")))


def test_a_line_of_two_megabytes_is_cut():
    assert len(read("ACGT" * 500_000, "text/plain").blocks) == 1667


def test_xml_passes_through_with_no_entity_expanded(tmp_path):
    (tmp_path / "private").write_text("local text")
    outside = f'<!ENTITY d SYSTEM "{(tmp_path / "private").as_uri()}">'
    body = f'<!DOCTYPE a [<!ENTITY b "ha"><!ENTITY c "&b;&b;">{outside}]><a>&c;&d;</a>'
    assert read(body, "application/xml").markdown == body


@pytest.mark.parametrize("view", [{"selector": "p"}, {"exclude": "p"}])
def test_selectors_need_html(view):
    error = refusal("{}", "application/json", **view)
    assert (error.code, "JSON" in error.message) == ("not_html", True)


def test_format_on_other_types():
    markdown = "---\ntitle: Weir\n---\n## Flow\n\nIt is **fast**, see [the log](/log)."
    as_text = read(markdown, "text/markdown", format="text")
    assert (as_text.markdown.strip(), as_text.is_markdown) == ("Flow\n\nIt is fast, see the log.", False)
    assert as_text.metadata.title == "Weir"
    assert read(FEED, format="html").markdown == FEED
    assert read('{"a": "**b**"}', format="text").markdown == '{"a": "**b**"}'


def test_links_of_markdown_and_of_plain_text():
    markdown = "[A](a.md) ![i](i.png) [A again](a.md) [m](mailto:a@example.com)\n\n```\n[c](code)\n```"
    assert links(download(markdown, "text/markdown", "docs/")) == [Link("https://example.com/docs/a.md", "A")]
    assert links(download("See https://example.com/b, or x[0](c).", "text/plain")) == [Link("https://example.com/b")]
