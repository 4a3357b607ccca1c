import pytest

from websum.convert.html import convert_html, fragment_to_markdown, page_links
from websum.core.document import Link, View
from websum.core.errors import ConversionError, UsageError

URL = "https://example.com/docs/page.html"
PAGE = """<title>Survey</title><nav><a href="/">Home</a></nav>
<main><h1 id="top">Survey</h1><p onclick="go()" class="lead">Depth <b>rose</b> by 2 * <a href="m.html">metres</a>.</p>
<script>track()</script><p class="formula"><math><mi>x</mi></math></p>
<p class="ad">Buy waders</p><p hidden class="secret">unseen</p>
<table><tr><th>Site</th><th>Depth</th></tr><tr class="row"><td>Weir</td><td>2</td></tr></table>
<pre><code class="language-sh">gauge  --read
</code></pre><span class="tag">one</span><span class="tag">two</span><button>Go</button></main>"""


def text(html=PAGE, **view):
    return convert_html(html, URL, View(**view)).text


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("nav", "[Home](https://example.com/)"),
        (" H1 , .ad, ", "# Survey\n\nBuy waders"),
        (".tag", "one\n\ntwo"),
        ("pre code", "```sh\ngauge  --read\n```"),
        ("tr", "| Site | Depth |\n|---|---|\n| Weir | 2 |"),
        ("tr.row", "| | |\n|---|---|\n| Weir | 2 |"),
        ("p.lead, p.lead b", "Depth **rose** by 2 * [metres](https://example.com/docs/m.html)."),
        ("button", "Go"),
        ("math", "$x$"),
    ],
)
def test_a_selector_overrides_the_choice(selector, expected):
    assert text(selector=selector) == expected


@pytest.mark.parametrize("selector", ["body", "html", "*"])
@pytest.mark.parametrize("form", ["markdown", "html"])
def test_selecting_the_body_keeps_the_menus(selector, form):
    assert "Home" in text(selector=selector, format=form)
    assert "Home" not in text(format=form)


def test_exclude_drops_its_matches_and_may_have_none():
    assert "Buy waders" in text()
    assert "Buy waders" not in text(exclude=".ad, .absent")
    assert text(exclude=".absent") == text()
    assert text(selector="p", exclude=".lead, .formula") == "Buy waders"


@pytest.mark.parametrize(
    ("view", "code", "words"),
    [
        ({"selector": ".absent"}, "selector_unmatched", "matches nothing"),
        ({"selector": ".secret"}, "selector_unmatched", "hidden"),
        ({"selector": "script"}, "selector_unmatched", "hidden"),
        ({"selector": "//div[@id='x']"}, "bad_selector", "`selector`"),
        ({"exclude": "p >"}, "bad_selector", "`exclude`"),
        ({"selector": "p," * 2000}, "bad_selector", "longer than"),
    ],
)
def test_a_useless_selector_says_why(view, code, words):
    with pytest.raises(UsageError) as raised:
        text(**view)
    assert raised.value.code == code
    assert words in raised.value.message
    assert raised.value.hint


def test_a_selector_that_waits_for_scripts_is_not_an_error():
    page = convert_html('<script src="a.js"></script><div id="root"></div>', URL, View(selector=".price"))
    assert (page.text, page.unrendered) == ("", True)


def test_plain_text_has_no_markup():
    expected = "Survey\n\nDepth rose by 2 * metres.\n\nSite\tDepth\nWeir\t2\n\ngauge  --read"
    assert text(format="text", exclude=".ad, .tag, .formula") == expected


def test_html_is_the_chosen_nodes_cleaned():
    assert text(format="html", selector=".lead, pre") == (
        '<p class="lead">Depth <b>rose</b> by 2 * <a href="https://example.com/docs/m.html">metres</a>.</p>\n'
        '<pre><code class="language-sh">gauge  --read\n</code></pre>'
    )
    whole = text(format="html")
    assert whole.startswith('<main><h1 id="top">Survey</h1>\n')
    assert not any(word in whole for word in ("script", "track", "unseen", "onclick"))


ANCHORED = """<p>Opening</p><section id="section"><span id="old-name"></span><h2>Section</h2><p>Text</p></section>
<h2>Marked<a class="mark" id="after" href="#after">#</a></h2><a name="named"></a><p>By name</p>
<dl><dt class="sig" id="os.open">os.open()</dt><dd>Opens</dd></dl><ul><li>First</li><li id="item">Second</li></ul>
<div><h2>Readme</h2><a id="user-content-readme" class="anchor" href="#readme"></a></div><p>Below</p>
<pre id="listing">code</pre><table><tr><th>A</th><th>B</th></tr><tr id="row"><td>x</td><td>y</td></tr></table>"""


def test_anchors_lead_to_the_start_of_their_line():
    page = convert_html(ANCHORED, URL, View())
    assert {name: page.text[at:].partition("\n")[0] for name, at in page.anchors.items()} == {
        "section": "## Section",
        "old-name": "## Section",
        "after": "## Marked",
        "named": "By name",
        "os.open": "### os.open()",
        "item": "- Second",
        "user-content-readme": "## Readme",
        "readme": "## Readme",
        "listing": "```",
        "row": "| x | y |",
    }


@pytest.mark.parametrize(("form", "start"), [("text", "os.open()"), ("html", '<dt class="sig" id="os.open">')])
def test_anchors_in_the_other_formats(form, start):
    page = convert_html(ANCHORED, URL, View(format=form))
    assert page.text[page.anchors["os.open"] :].startswith(start)


def test_page_links_are_absolute_and_listed_once():
    html = """<base href="/v2/"><nav><a href="a"><img alt="Logo"></a></nav><a href=" a ">Again</a>
    <a href="HTTP://other.example/x?q=1#part">Other <b>site</b></a><a href="mailto:a@example.com">Mail</a>
    <a href="javascript:go()">Go</a><a href="http://[bad">Bad</a><a href="/x/../y">Up</a>"""
    assert page_links(html, URL) == [
        Link("https://example.com/v2/a", "Logo"),
        Link("http://other.example/x?q=1#part", "Other site"),
        Link("https://example.com/y", "Up"),
    ]


def test_links_stay_relative_where_the_page_has_no_address():
    assert fragment_to_markdown('<a href="next.html">Next</a>', "stdin:") == "[Next](next.html)"


@pytest.mark.parametrize("tag", ["div", "span", "blockquote", "b", "ul><li", "table><tr><td", "dl><dd", "pre"])
@pytest.mark.parametrize("form", ["markdown", "html"])
def test_deep_nesting_keeps_its_text(tag, form):
    assert "bottom" in text(f"<{tag}>" * 1200 + "bottom", format=form)


@pytest.mark.parametrize(
    "html",
    [
        '<body id="dev-warning"><p>kept',
        '<b role="tab" aria-controls="p">A</b><div role="tabpanel" id="p">kept</div><sup><a href="#p">1</a></sup>',
    ],
    ids=["the body as a banner", "a panel as a footnote"],
)
def test_an_element_with_two_roles_keeps_its_text(html):
    assert "kept" in text(html)


def test_absurd_nesting_is_refused():
    with pytest.raises(ConversionError, match="30,000 deep"):
        text("<div>" * 1_000_000)


def test_a_long_page_keeps_its_order_numbers_and_anchors():
    sections = "".join(f'<h2 id="s{n}">Part {n}</h2><p>Text {n}</p>' for n in range(2100))
    page = convert_html(f"<div>Menu</div><main>{sections}<ol>{'<li>x' * 3000}</ol></main>", URL, View())
    expected = [f"## Part {n}\n\nText {n}\n" for n in range(2100)] + [f"{n + 1}. x" for n in range(3000)]
    assert page.text == "\n".join(expected)
    assert page.text[page.anchors["s2099"] :].startswith("## Part 2099")


def test_spans_cannot_make_a_small_table_huge():
    html = "<table><tr>" + '<th rowspan="0">cell</th>' * 1000 + "</tr>" + "<tr><td>x</td></tr>" * 1000
    assert len(fragment_to_markdown(html, URL)) < 10 * len(html)


def test_a_long_run_of_spaces_in_a_cell_converts():
    html = f"<table><tr><th>a<th>b<tr><td><pre>c{' ' * 1_000_000}d\ne</pre>"  # Once quadratic: it took minutes.
    assert fragment_to_markdown(html, URL).endswith("d`<br>`e` |")
