import pytest

from websum.convert.html import convert_html
from websum.core.document import View

SITE = "https://example.com"
PROSE = "<p>The survey is repeated every spring, and each station records depth and flow.</p>" * 8
SHELL = '<div id="root"></div><script src="/app.js"></script>'
TWIN = '<link rel="alternate" type="text/markdown" href="/a.md">'


def leads(html, path="/notes/weir"):
    return [(lead.kind, lead.url.removeprefix(SITE)) for lead in convert_html(html, SITE + path, View()).leads]


@pytest.mark.parametrize(
    ("html", "kind", "path"),
    [
        ("<script>location.href = '/new' + location.hash</script>", "redirect", "/new"),
        (
            '<p>Moved.</p><script>var to = "\\/new";\nsetTimeout(() => location.assign(to), 99)</script>',
            "redirect",
            "/new",
        ),
        ("<body onload=\"window.location='new'\">", "redirect", "/notes/new"),
        (TWIN + SHELL, "markdown", "/a.md"),
        ('<redoc spec-url="api.yaml"></redoc><script src="r.js"></script>', "spec", "/notes/api.yaml"),
        ("<script>Redoc.init('/api.json', {})</script>", "spec", "/api.json"),
        ('<script>SwaggerUIBundle({"urls": [{"url": "/v1.json"}], validatorUrl: "/v"})</script>', "spec", "/v1.json"),
        ('<h1>Tides</h1><iframe src="/tides"></iframe><script src="count.js"></script>', "frame", "/tides"),
        ('<frameset><frame src="/body"></frameset>', "frame", "/body"),
    ],
)
def test_a_page_with_no_content_says_where_it_is(html, kind, path):
    assert leads(html) == [(kind, path)]


@pytest.mark.parametrize(
    "html",
    [
        f"{PROSE}<script>location.href = '/new'</script>",
        "<p>Closed.</p><script>if (isPhone) location.href = '/m'</script>",
        "<p>Closed.</p><script>go.onclick = () => { location = '/m' }</script>",
        "<script>location.href = '/find?q=' + word</script>",
        "<script>location.href = 'javascript:go()'</script>",
        "<script>location.href = '/notes/weir'</script>",
        TWIN + PROSE,
        f'{PROSE}<iframe src="/tides"></iframe>',
    ],
)
def test_other_pages_have_no_leads(html):
    assert leads(html) == []


@pytest.mark.parametrize(
    ("here", "html", "there"),
    [
        ("/weir", '<link rel="next" href="/weir/2/">', "/weir/2/"),
        ("/weir", '<a href="?page=2">Next »</a>', "/weir?page=2"),
        ("/weir.html", '<a href="weir_2.html">2</a>', "/weir_2.html"),
        ("/t/9/page-2", '<div class="pageNav"><a href="/t/9/">1</a><a href="page-3">3</a></div>', "/t/9/page-3"),
        ("/t?id=7", '<li class="next"><a href="/t?id=7&start=15">›</a></li>', "/t?id=7&start=15"),
        ("/list", '<ul class="pager"><li class="active">1<li><a href="/more/b">2</a></ul>', "/more/b"),
        ("/one", '<a rel="next" href="/two">Next page</a>', "/two"),
        ("/weir?page=3", '<div class="pager"><a href="?page=2">2</a><b>3</b></div>', None),
        ("/intro.html", '<link rel="next" title="Install" href="install.html">', None),
        ("/posts/123", '<a rel="next" href="/posts/124">The ford</a>', None),
        ("/weir", '<link rel="next" href="/why-the-ford-ran-dry">', None),
        ("/weir", '<a rel="next" href="https://other.example/weir?page=2">Next page</a>', None),
        ("/a", '<div class="theme-doc-markdown">Text</div><a class="next" href="/b">Next page</a>', None),
    ],
)
def test_the_next_page_is_not_the_next_text(here, html, there):
    assert leads(html + PROSE, here) == ([("next_page", there)] if there else [])
