import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from websum.core.errors import UsageError
from websum.net.urls import normalize_url, without_credentials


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


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://user_a:p@ss@example.com/a@b", "https://example.com/a@b"),
        ("https://example.com/?api_key=abc&page=2", "https://example.com/?api_key=***&page=2"),
        ("https://example.com/?X-Amz-Signature=abc#part", "https://example.com/?X-Amz-Signature=***#part"),
        ("https://example.com/#access_token=abc", "https://example.com/#access_token=***"),
        ("https://example.com/?key=" + "k" * 30, "https://example.com/?key=***"),
        ("https://example.com/?key=name&pageToken=7&q=token", "https://example.com/?key=name&pageToken=7&q=token"),
    ],
)
def test_credentials_are_taken_out(url, shown):
    assert without_credentials(url) == shown
