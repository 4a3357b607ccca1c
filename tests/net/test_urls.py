import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from websum.core.errors import UsageError
from websum.net.urls import (
    host_in,
    host_of,
    normalize_url,
    owner_domain,
    page_key,
    parse_url,
    site_key,
    without_tracking,
)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("example.com", "https://example.com/"),
        ("Example.COM/Path?Q=1#Part", "https://example.com/Path?Q=1#Part"),
        ("example.com:8443/x", "https://example.com:8443/x"),
        ("example.com:80/x", "http://example.com/x"),
        ("//example.com/x", "https://example.com/x"),
        ("example.com/go?to=http://example.org", "https://example.com/go?to=http://example.org"),
        ("web.archive.org/web/2020/http://example.org", "https://web.archive.org/web/2020/http://example.org"),
        ("localhost", "http://localhost/"),
        ("localhost:3000/x", "http://localhost:3000/x"),
        ("localhost:443/x", "https://localhost/x"),
        ("app.localhost/x", "http://app.localhost/x"),
        ("devbox:8000", "http://devbox:8000/"),
        ("printer.local/status", "http://printer.local/status"),
        ("192.168.1.10:8080/x", "http://192.168.1.10:8080/x"),
        ("[::1]:3000/x", "http://[::1]:3000/x"),
        ("93.184.216.34/x", "https://93.184.216.34/x"),
        ("\ufeff  HTTPS://example.com/x \r\n", "https://example.com/x"),
        ("<https://example.com/x>", "https://example.com/x"),
        ('" <example.com/x> ".', "https://example.com/x"),
        ("[the page](https://example.com/a_(b))", "https://example.com/a_(b)"),
        ("https://example.com/a_(b)", "https://example.com/a_(b)"),
        ("https://example.com/a b?q=c d", "https://example.com/a%20b?q=c%20d"),
        ("https://example.com/wrapped\nline", "https://example.com/wrappedline"),
        ("https:// example.com/x", "https://example.com/x"),
        ("https:/example.com", "https://example.com/"),
        ("https:\\\\example.com\\a\\b", "https://example.com/a/b"),
        ("https://example.com:443/a/../b/..", "https://example.com/"),
        ("https://example.com/100%25%2Fx", "https://example.com/100%25%2Fx"),
        ("Bücher.example/café", "https://xn--bcher-kva.example/caf%C3%A9"),
        ("straße.de", "https://xn--strae-oqa.de/"),
        ("https://ｅｘａｍｐｌｅ。com", "https://example.com/"),
        ("https://user_a:p%40ss@example.com/", "https://user_a:p%40ss@example.com/"),
        ("https://example.com\\@example.org/", "https://example.com/@example.org/"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("http://0177.0.0.1/", "http://127.0.0.1/"),
        ("http://2130706433/", "http://127.0.0.1/"),
    ],
)
def test_a_url_as_typed(typed, meant):
    assert normalize_url(typed) == meant


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "host name"),
        ("https://", "host name"),
        ("how do I sort a list", "host name"),
        ("python", "names no site"),
        ("/docs/page.html", "path"),
        ("./page.html", "path"),
        ("C:\\docs\\page.html", "path"),
        ("file:///docs/page.html", "scheme file:"),
        ("FTP://example.com", "scheme ftp:"),
        ("javascript:void(0)", "scheme javascript:"),
        ("https://example.com:99999", "port"),
        ("https://example.com:http", "port"),
        ("https://a..example.com", "host name"),
        ("https://example.com/\x00", "characters"),
        pytest.param("https://example.com/" + "a" * 20_000, "longer", id="long"),
    ],
)
def test_what_is_no_url_is_told_why(typed, cause):
    with pytest.raises(UsageError, match=cause):
        normalize_url(typed)


PIECES = st.sampled_from([*"/:@#?[]<>.%\\ \"'é", "http://", "https:", "example.com", "0x7f", "1", "::1", "xn--", "%2e"])


@settings(max_examples=200)
@given(st.lists(PIECES | st.text(max_size=2), max_size=9).map("".join))
def test_any_text_gives_a_stable_url_or_a_usage_error(text):
    url = None
    with contextlib.suppress(UsageError):
        url = normalize_url(text)
    if url is not None:
        assert url.startswith(("http://", "https://")) and url.isascii()
        assert normalize_url(url) == url
        assert host_in(url) == host_of(parse_url(url))
    assert isinstance(page_key(text) + owner_domain(text), str)


def test_spellings_of_one_page_share_a_key():
    spellings = ["https://Example.com/a/?x=1&y=2", "http://www.example.com:80/%61/index.html?y=2&utm_source=z&x=1#top"]
    others = ["https://example.com/A?x=1&y=2", "https://example.com/a?x=1", "https://example.com:8443/a?x=1&y=2"]
    assert len(set(map(page_key, spellings))) == 1
    assert len(set(map(page_key, spellings + others))) == 4


@pytest.mark.parametrize(
    ("url", "site"),
    [
        ("https://docs.python.org/3/", "python.org"),
        ("https://news.example.co.uk/", "example.co.uk"),
        ("https://project.github.io/", "project.github.io"),
        ("https://docs.shop.herokuapp.com/", "shop.herokuapp.com"),
        ("https://www.city.kobe.jp/", "city.kobe.jp"),
        ("http://localhost/", "localhost"),
        ("http://127.0.0.1:8000/", "127.0.0.1"),
        ("file:///notes.md", ""),
    ],
)
def test_owner_domain(url, site):
    assert owner_domain(url) == site


def test_www_is_the_same_site_unless_anyone_may_own_it():
    assert (
        site_key("http://WWW.example.com./a")
        == site_key("https://example.com:443")
        != site_key("http://example.com:81")
    )
    assert site_key("https://www.herokuapp.com/") != site_key("https://herokuapp.com/")


@pytest.mark.parametrize(
    ("url", "plain"),
    [
        ("https://a.example/x?utm_source=f&id=a%20b+c&fbclid=1#top", "https://a.example/x?id=a%20b+c#top"),
        ("https://a.example/x;jsessionid=1F?PHPSESSID=9f3a&.tsrc=rss", "https://a.example/x"),
        ("https://www.wsj.com/story?mod=rss", "https://www.wsj.com/story"),
        ("https://a.example/forum.php?mod=viewthread&sid=42&session_id=7&source=npm", None),
    ],
)
def test_tracking_is_taken_out(url, plain):
    assert without_tracking(url) == (plain or url)
