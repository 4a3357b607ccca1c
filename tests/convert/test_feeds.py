import gc
import weakref

import pytest

from tests.convert.test_formats import read
from websum.convert.html.dom import Dom
from websum.core.document import Metadata


def rss(item, prologue='<?xml version="1.0"?>'):
    return (
        f'{prologue}<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/"><channel>'
        f"<title>River log</title><language>en</language><item>{item}</item></channel></rss>"
    )


def test_an_entry_has_its_link_date_author_and_fullest_text():
    document = read(
        rss(
            "<title>Depth &amp; flow</title><link>https://example.com/posts/1</link><author>user_a</author>"
            "<pubDate>Wed, 04 Mar 2026 10:00:00 GMT</pubDate><description>Short.</description>"
            '<content:encoded><![CDATA[<h1>Method</h1><p>See <a href="2">the next</a>.</p>'
            '<p style="display:none">unseen</p><script>unseen()</script>]]></content:encoded>'
        )
    )
    assert document.markdown.split("\n\n") == [
        "# River log",
        "## Depth & flow",
        "2026-03-04 · user_a · [link](https://example.com/posts/1)",
        "### Method",
        "See [the next](https://example.com/posts/2).",
    ]
    assert document.metadata == Metadata("River log", language="en")


def test_atom_text_stays_text():
    document = read(
        '<feed xmlns="http://www.w3.org/2005/Atom"><title>Log</title><updated>2026-03-04T10:00:00+01:00</updated>'
        '<entry><title>Vec&lt;T&gt;</title><link href="/a"/><summary>Use &lt;br&gt; here</summary></entry></feed>'
    )
    assert "## Vec<T>\n\n[link](https://example.com/a)" in document.markdown.replace("\\", "")
    assert "Use <br> here" in document.markdown.replace("\\", "")
    assert document.metadata.published == "2026-03-04T09:00:00Z"


def test_a_feed_in_another_charset_or_badly_formed_is_still_read():
    declared = rss("<title>Цапля ждёт</title>", '<?xml version="1.0" encoding="windows-1251"?>')
    assert "## Цапля ждёт" in read(declared.encode("cp1251"), "application/rss+xml").markdown
    assert "## Depth & flow" in read("\n " + rss("<title>Depth & flow</title>")).markdown


def test_entities_are_not_expanded():
    prologue = '<?xml version="1.0"?>\n<!DOCTYPE rss [\n<!ENTITY big "expanded">\n]>\n'
    markdown = read(rss("<title>Count</title><description>&big;&big;</description>", prologue)).markdown
    assert "## Count" in markdown and "expanded" not in markdown


def test_other_xml_with_a_root_named_feed_passes_through():
    body = "<feed><oats>3 kg</oats></feed>"
    assert read(body, "text/xml").markdown == body


def test_an_enclosure_is_linked_by_its_type():
    markdown = read(rss('<title>Talk</title><enclosure url="/a b.mp3" type="audio/mpeg"/>')).markdown
    assert markdown.endswith("## Talk\n\n[audio/mpeg](https://example.com/a%20b.mp3)")


def test_a_bare_ampersand_stays_as_it_was_written():
    assert "## S&P and bonds&notes" in read(rss("<title>S&P and bonds&notes</title>")).markdown


def test_a_line_break_in_a_title_parts_its_numbers():
    assert "## 12 34 Weir" in read(rss("<title><![CDATA[12<br/>34<p>W<b>eir</b></p>]]></title>")).markdown


def test_a_long_feed_does_not_keep_every_entry_parsed(monkeypatch):
    alive, counts, parse = weakref.WeakSet(), [], Dom.__init__

    def counted(dom, html):
        parse(dom, html)
        alive.add(dom)
        counts.append(len(alive))

    monkeypatch.setattr(Dom, "__init__", counted)
    gc.disable()  # As good as the high threshold of a worker.
    try:
        read(rss("</item><item>".join(["<title>Depth</title><description>&lt;p&gt;Low.</description>"] * 200)))
    finally:
        gc.enable()
    assert len(counts) > 200 and max(counts) < 60


def test_a_caption_stands_in_only_where_an_entry_has_no_text():
    caption = '<media:description xmlns:media="http://search.yahoo.com/mrss/">A heron on the weir.</media:description>'
    assert read(rss(f"<title>A</title><description>Low.</description>{caption}")).markdown.endswith("\n\nLow.")
    assert read(rss(f"<title>A</title>{caption}")).markdown.endswith("\n\nA heron on the weir.")


@pytest.mark.parametrize(
    ("written", "read_as"),
    [("&#55357;&#56832;", "😀"), ("&#xD83D;&#xDE00;", "😀"), ("&#55357;", "\ufffd"), ("&#99999999;", "\ufffd")],
)
def test_an_emoji_in_two_halves_does_not_fail_the_feed(written, read_as):
    assert f"## Up {read_as}" in read(rss(f"<title>Up {written}</title>")).markdown


def test_links_in_an_entry_follow_its_xml_base():
    document = read(
        '<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://example.org/log/"><title>Log</title><entry>'
        '<link href="posts/1/"/><content type="html">&lt;a href="map"&gt;Map&lt;/a&gt;</content></entry></feed>'
    )
    assert document.markdown.endswith("(https://example.org/log/posts/1/)\n\n[Map](https://example.org/log/map)")


def test_only_an_id_that_is_a_web_address_is_a_link():
    assert "link" not in read(rss("<title>A</title><guid>12345</guid>")).markdown
    assert "(https://example.com/?p=1&q=2)" in read(rss("<guid>https://example.com/?p=1&amp;q=2</guid>")).markdown
    assert "(https://example.com/a)" in read(rss("<guid>12345</guid><link>https://example.com/a</link>")).markdown
