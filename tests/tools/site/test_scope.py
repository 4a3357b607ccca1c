import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.tools.site.scope import PathPattern, SiteScope, with_login_of

START = "https://www.example.com/docs/intro"


@pytest.mark.parametrize(
    "typed", ["/docs", "/docs/*", "docs/", "/DOCS/*.html", "*.html$", r"^/docs/.*\.html$", "https://example.com/docs/"]
)
def test_patterns_as_people_and_models_write_them(typed):
    only, without = SiteScope(START, [typed], []), SiteScope(START, [], [typed])
    urls = ["https://example.com/docs/a/Page.html", "https://example.com/blog/mydocs/post"]
    assert [only.allows_path(url) for url in urls] == [True, False]
    assert [without.allows_path(url) for url in urls] == [False, True]


@given(st.text("ab/*", max_size=7), st.sampled_from(["", "$"]), st.text("ab/", max_size=8))
def test_a_pattern_means_what_the_regular_expression_would(pattern, end, path):
    expected = re.match("/" + pattern.replace("*", ".*") + end, "/" + path)
    assert PathPattern(f"/{pattern}{end}").matches("/" + path) == bool(expected)


@pytest.mark.parametrize(
    ("link", "asked"),
    [
        ("http://example.com/a#part", "http://example.com/a"),
        ("https://example.com/a;jsessionid=1F?PHPSESSID=9&x=1", "https://example.com/a?x=1"),
        ("https://example.com/story?sid=42", "https://example.com/story?sid=42"),
        ("https://example.com/paper.pdf", "https://example.com/paper.pdf"),
        ("https://example.com/logo.PNG?v=2", ""),
        ("https://blog.example.com/", ""),
        ("https://example.com:8443/", ""),
        ("https://example.com/logout?token=abc", ""),
        ("https://[example.com/", ""),
        ("mailto:user_a@example.com", ""),
    ],
)
def test_which_links_are_pages_of_the_site(link, asked):
    assert SiteScope(START, [], []).page_url(link) == asked


def test_distance_from_the_start():
    paths = ["/docs/intro", "/docs/intro/a", "/docs/introduction", "/docs/", "/blog/docs/"]
    assert [SiteScope(START, [], []).distance(f"https://example.com{path}") for path in paths] == [0, 0, 1, 1, 2]


def test_a_login_is_lent_to_its_own_origin_alone():
    start = "https://user_a:secret@example.com/"
    assert with_login_of(start, "https://example.com/a") == start + "a"
    for other in ("http://example.com/a", "https://www.example.com/a"):
        assert with_login_of(start, other) == other


@pytest.mark.parametrize(
    "path",
    [
        "/logout",
        "/users/sign_out",
        "/account/delete",
        "/delete-account/",
        "/docs/12345/delete",
        "/index.php?title=Weir&action=edit",
        "/docs/page?do=delete",
        "/list?unsubscribe=1",
        "/post.php?_wpnonce=1",
        "/cart/remove.php",
        "/LogOut.aspx",
    ],
)
def test_a_link_that_may_act_is_no_page(path):
    assert not SiteScope(START).page_url(f"https://example.com{path}")


@pytest.mark.parametrize(
    "path", ["/sql-delete.html", "/delete.html", "/docs/Operators/delete", "/cli/remove/", "/docs/logout/", "/editors/"]
)
def test_a_page_about_acting_is_one(path):
    assert SiteScope(START).page_url(f"https://example.com{path}")


@pytest.mark.parametrize(
    ("start", "same", "other"),
    [
        ("/en/3.2/", "/en/3.2/releases/2.2/", "/en/4.0/ref/"),
        ("/en/3.2/ref/", "/en/3.2/intro/", "/fr/3.2/ref/"),
        ("/3.11", "/3.11/library/os.html", "/3/library/os.html"),
        ("/docs/v2/", "/api/v2/gates", "/api/v1/gates"),
        ("/serde/latest/serde/", "/serde/latest/serde/all.html", "/tokio/latest/tokio/"),
        ("/index.en.html", "/ch01.en.html", "/ch01.de.html"),
        ("/guide?hl=de", "/guide/gates?hl=de", "/guide/gates?hl=fr"),
        ("/pt_BR/releases/2.0/", "/pt-br/releases/3.0/", "/pt/releases/2.0/"),
    ],
)
def test_a_search_stays_in_the_version_and_language_of_its_start(start, same, other):
    scope = SiteScope(f"https://a.org{start}", one_edition=True)
    assert scope.page_url(f"https://a.org{same}") and not scope.page_url(f"https://a.org{other}")
