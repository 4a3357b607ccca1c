"""A page's stylesheets and an API viewer's start-up script: which are asked for, and what is done with them."""

import json
import subprocess
import sys

import pytest

from tests.convert.seeded import seeded
from websum.convert import convert
from websum.convert.html.linked import linked_files
from websum.core.document import Lead, View
from websum.core.download import Download

SITE = "https://www.example.com"
SHEET = '<link rel="stylesheet" href="site.css">'
SCRIPT = '<script src="/app.js"></script>'
LONG = "Depth is read from the staff at dawn. " * 3
SWAGGER = '<div id="swagger-ui"></div><script src="swagger-ui-bundle.js"></script><script src="./init.js"></script>'
API = {"info": {"title": "Gauge"}, "openapi": "3.0.3", "paths": {"/depth": {"get": {"summary": "Read it"}}}}


def download(html, content_type="text/html", **linked):
    texts = {f"{SITE}/shop/{name.replace('_', '.')}": text for name, text in linked.items()}
    return Download(f"{SITE}/shop/net", html.encode(), content_type, linked=texts)


def styled(css, body, head=SHEET):
    return convert(download(f"{head}<h1>Net</h1><p>It costs 20 euros.</p>{body}", site_css=css)).markdown


@pytest.mark.parametrize(
    ("html", "paths"),
    [
        (SHEET * 2, ["/shop/site.css"]),
        ("\ufeff<BASE HREF=/v2/><LINK HREF='a.css?x=1&amp;y=2#top' REL=StyleSheet>", ["/v2/a.css?x=1&y=2"]),
        ('<link rel="stylesheet" href="//static.example.com/a.css">', ["https://static.example.com/a.css"]),
        ('<link rel="stylesheet" href="https://notexample.com/a.css"><link rel=stylesheet href="http://[">', []),
        ('<link rel="stylesheet" href="https://www.example.com:8443/a.css">', []),
        ('<link rel="stylesheet" media="print" href="a.css"><link rel="alternate stylesheet" href="b.css">', []),
        (f"<!-- {SHEET} --><noscript>{SHEET}</noscript>", []),
        (f'<meta name="generator" content="mkdocs-1.6">{SHEET}', []),
        ("".join(f"<link rel=stylesheet href=/{n}.css>" for n in range(9)), [f"/{n}.css" for n in range(6)]),
        (SHEET + SWAGGER, ["/shop/init.js"]),
    ],
)
def test_which_files_are_asked_for(html, paths):
    assert [url.removeprefix(SITE) for url in linked_files(download(html))] == paths


def test_a_file_that_only_quotes_html_links_to_nothing():
    assert linked_files(download(SHEET, "text/plain")) == []


@seeded(300)
def test_any_markup_names_only_files_of_the_site(chance):
    markup = chance.text([*"<>\"'= /:[@\\", "<link ", "rel=stylesheet ", "href=", "//", "x.org", "<base "], 20)
    assert all(url.startswith(f"{SITE}/") for url in linked_files(download(f"<p>{markup}")))


def test_naming_the_files_loads_no_parser():
    code = "import sys, websum.convert.html.linked; print({'selectolax', 'bs4'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize("scripts", ["", SCRIPT])
def test_a_linked_stylesheet_hides_and_strikes_out(scripts):
    css = ".sold-out{display:none}.was{text-decoration:line-through}"
    body = f'<p class="was">It costs 30 euros.</p><p class="sold-out">Sold out</p><button>Add to cart</button>{scripts}'
    assert styled(css, body) == "# Net\n\nIt costs 20 euros.\n\n~~It costs 30 euros.~~"
    assert "Sold out" in styled("", body)


@pytest.mark.parametrize(
    ("css", "body"),
    [
        (".x{display:none}.open .x{display:block}", '<p class="x">kept</p>'),
        (".x{display:none}", '<style>.x:target{display:block}</style><p class="x">kept</p>'),
        ("@media print{.x{display:none}}", '<p class="x">kept</p>'),
        (".no-js .x{display:none}", '<div class="no-js"><p class="x">kept</p></div>'),
        (".x{display:none}", '<a href="#more">Terms</a><p class="x" id="more">kept</p>'),
        (".x{display:none}", f'<button>Show details</button><p class="x">kept</p>{SCRIPT}'),
        (".x{display:none}", f'<div class="x"><h2>Care</h2><p>kept</p></div>{SCRIPT}'),
        (".extra{display:none}", f'<p class="extra">kept {LONG}</p><script>$(".extra").show()</script>'),
        (".fade-up{opacity:0}", f'<p class="fade-up">kept</p>{SCRIPT}'),
        (".tab-pane{display:none}", '<div class="tab-pane">kept</div>'),
        ("body.shop{visibility:hidden}", '<body class="shop"><p>kept</p>'),
    ],
)
def test_what_a_click_or_a_script_would_show_stays(css, body):
    assert "kept" in styled(css, body)


def test_a_stylesheet_for_some_screens_hides_nothing():
    head = '<link rel="stylesheet" href="site.css" media="(max-width: 30em)">'
    assert "kept" in styled(".x{display:none}", '<p class="x">kept</p>', head)


@pytest.mark.parametrize(
    ("script", "path"),
    [
        ('SwaggerUIBundle({url: "api.json"})', "/shop/api.json"),
        ('SwaggerUIBundle({url: "https://petstore.example/", "configUrl" : "/v3/docs/swagger-config"})', "/v3/docs"),
    ],
)
def test_a_start_up_script_names_the_description(script, path):
    assert convert(download(SWAGGER, init_js=script)).leads == (Lead("spec", SITE + path),)


@pytest.mark.parametrize(
    ("html", "script"),
    [
        (f'<script id="api-reference" type="application/json">{json.dumps(API)}</script>', ""),
        (f"<script>SwaggerUIBundle({{dom_id: '#x', spec: {json.dumps(API)}}})</script>", ""),
        (f"<script>Scalar.createApiReference('#app', {{content: {json.dumps(json.dumps(API))}}})</script>", ""),
        (SWAGGER, f"var options = {json.dumps({'swaggerDoc': API}, indent=2)};"),
        (f'<div id="redoc">{LONG * 50}</div><script>const s = {json.dumps({"spec": {"data": API}})};</script>', ""),
    ],
    ids=["scalar", "swagger ui", "in a string", "in the start-up script", "redoc"],
)
def test_a_description_in_the_page_is_read_in_its_place(html, script):
    document = convert(download(html, init_js=script))
    assert (json.loads(document.markdown), document.syntax, document.unrendered) == (API, "json", False)


def test_a_description_may_be_yaml():
    document = convert(
        download('<script id="api-reference" type="text/yaml">\n  openapi: 3.1.0\n  paths: {}\n</script>')
    )
    assert (document.markdown, document.syntax) == ("openapi: 3.1.0\npaths: {}", "yaml")


def test_an_article_with_a_viewer_in_it_stays_an_article():
    html = f'<p>{LONG * 5}</p><div id="redoc">Depth</div><script>Redoc.init({json.dumps(API)})</script>'
    assert convert(download(html)).markdown.startswith("Depth is read")
    assert convert(download(html), View(selector="#redoc")).markdown == "Depth"
