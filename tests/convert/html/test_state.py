import json

import pytest

from tests.convert.seeded import seeded
from websum.convert.html import convert_html
from websum.core.document import View

LINE = "The survey is repeated every spring, and each station records depth and flow."
HTML, TEXT = f"<p>{LINE}</p>" * 4, "\n\n".join([LINE] * 4)
SHELL = '<title>Survey | Gauge</title><div id="app"></div><script src="/app.js"></script>'


def dumps(value):
    return json.dumps(value).replace("<", "\\u003c")


def data(value, kind="json"):
    return f'<script type="application/{kind}">{dumps(value)}</script>'


def nuxt(values):
    return f'<script type="application/json" id="__NUXT_DATA__">{dumps(values)}</script>'


def convert(html):
    return convert_html(html, "https://example.com/", View())


def tree(kind, children, text):
    return {children: [{kind: "paragraph", children: [{kind: "text", text: LINE}]}] * 4}


FLIGHT = f'1:["$","div"]\n2:T{len(HTML):x},{HTML}3:null\n'
STATES = {
    "next": data({"props": {"post": {"title": "Survey", "content": {"rendered": HTML}}, "i18n": {"body": HTML * 9}}}),
    "linked": data({"@graph": [{"@type": "BlogPosting", "articleBody": TEXT}]}, "ld+json"),
    "assigned": f"<script>window.__STATE__ = {dumps({'story': {'bodyHtml': HTML}})};go()</script>",
    "parsed": f"<script>window.__DATA__ = JSON.parse({dumps(json.dumps({'body': TEXT}))})</script>",
    "nuxt": data([{"post": 1}, HTML]),
    "nuxt 2": f"<script>window.__NUXT__=(function(a){{return {{data:[{{x:a,body:{dumps(HTML)}}}]}}}}(1));</script>",
    "nuxt 3": nuxt([["Reactive", 1], {"data": 2}, {"body": 3, "again": 2}, TEXT]),
    "nuxt content": nuxt(
        [{"body": 1}, {"type": 2, "value": 3}, "minimark", [4, 5, 6, 7], *[[8, 9, 10]] * 4, "p", {}, LINE]
    ),
    "nuxt content 2": data(
        {"body": {"children": [{"type": "element", "tag": "p", "children": [{"value": LINE}]}] * 4}}
    ),
    "flight": "".join(f"<script>self.__next_f.push([1,{dumps(part)}])</script>" for part in (FLIGHT[:40], FLIGHT[40:])),
    "attribute": f"<div data-page='{dumps({'props': {'text': TEXT}})}'></div>",
    "contentful": data({"body": tree("nodeType", "content", "value")}),
    "lexical": data({"body": {"root": tree("type", "children", "text")}}),
    "hidden within": data({"body": HTML + "<p hidden>unseen</p><script>unseen()</script>"}),
}


@pytest.mark.parametrize("name", STATES)
def test_the_article_is_read_from_the_pages_json(name):
    page = convert(SHELL + STATES[name])
    assert page.text.startswith("# Survey")
    assert page.text.partition("\n\n")[2] == TEXT
    assert (page.unrendered, page.wall) == (False, None)


def test_markdown_keeps_its_structure():
    assert convert(SHELL + data({"markdown": f"# Use\n\n{TEXT}\n\n```sh\na<b\n```"})).text.endswith("```sh\na<b\n```")


@pytest.mark.parametrize(
    "rest",
    [
        data({"@type": "Article", "articleBody": TEXT, "isAccessibleForFree": "False"}, "ld+json"),
        data({"articleBody": TEXT, "hasPart": {"isAccessibleForFree": False}}, "ld+json"),
        data({"post": {"audience": "only_paid", "body_html": HTML}}),
        data({"post": {"body": HTML, "flags": {"isPremium": True}}}),
        '<meta property="article:content_tier" content="locked">' + data({"body": HTML}),
        '<div class="paywall"></div>' + data({"body": HTML}),
        data({"posts": [{"title": f"Post {n}", "body": f"{HTML}{n}"} for n in range(3)]}),
        data({"cookieNotice": {"text": TEXT}}),
        nuxt([{"body": 1, "isPremium": 2}, HTML, True]),
        f"<p>{'Closed today, and back on Monday. ' * 7}</p>" + data({"body": HTML * 3}),
    ],
    ids=["free", "part", "audience", "flag", "tier", "class", "front page", "notice", "nuxt", "another text"],
)
def test_what_is_paid_for_or_not_the_article_stays_out(rest):
    assert LINE not in convert(SHELL + rest).text


def test_a_video_gives_its_description_and_may_still_be_rendered():
    page = convert(SHELL + data({"@type": "VideoObject", "description": LINE}, "ld+json"))
    assert (page.text, page.unrendered) == (f"# Survey | Gauge\n\n{LINE}", True)
    assert convert(f'<meta name="description" content="{LINE}">{SHELL}').text == ""


def test_a_product_gains_only_the_facts_that_it_does_not_show():
    offer = {"price": "12.50", "priceCurrency": "EUR", "availability": "https://schema.org/InStock"}
    net = {"@type": "Product", "name": "Net", "sku": "N-7", "brand": {"name": "Reed"}, "offers": [offer]}
    linked = data(net | {"aggregateRating": {"ratingValue": 4.5}}, "ld+json")
    assert convert(f"{linked}<p>A net by Reed.</p>").text.endswith(
        "[product data: sku N-7; price 12.50; priceCurrency EUR; availability InStock; ratingValue 4.5]"
    )
    assert convert(f"{linked}<p>Reed N-7, €11. Sold out.</p>").text.endswith("[product data: ratingValue 4.5]")
    assert convert(data([net, net | {"name": "Rod"}], "ld+json") + "<p>Shop</p>").text == "Shop"
    microdata = '<div itemtype="https://schema.org/Product">Net<meta itemprop="sku" content="N-7"></div>'
    assert convert(microdata).text == "Net\n\n[product data: sku N-7]"


KEYS = ["@type", "body", "title", "type", "children", "text", "offers", "name", "sku", "hasPart", "videoDetails"]
LEAVES = [None, True, 1.5, "", "Product", "paragraph", "\ud800", TEXT, HTML]


@seeded(150)
def test_any_json_converts_to_text_without_markup(chance):
    script = data(chance.nested(KEYS, LEAVES, depth=3), chance.choice(["json", "ld+json"]))
    assert b"<p>" not in convert(SHELL + script).text.encode().replace(b"\\<p>", b"")


@seeded(100)
def test_nuxt_references_that_go_nowhere_or_in_circles_give_no_text(chance):
    flat = [chance.nested(KEYS, range(-2, 7), depth=1) for _ in range(chance.randint(0, 6))]
    assert convert(SHELL + nuxt(flat)).text == ""
