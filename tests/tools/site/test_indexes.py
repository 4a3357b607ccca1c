"""Finding the right page of a manual through the site's own index."""

import json
import zlib

import pytest

from tests.mcp_client import fenced
from websum import Websum, render_text
from websum.tools.site.ordering import identifiers

ANSWER = "The setting sluice_timeout closes an idle gate after 47 seconds."
HEADER = b"# Sphinx inventory version 2\n# Project: Weir\n# Version: 1\n# The rest is compressed.\n"
MENU = "".join(f'<a href="/docs/p{n}.html">Sluice chapter {n}</a> ' for n in range(30))


def inventory(*rows):
    return HEADER + zlib.compress("\n".join(rows).encode())


def page(text, head="", menu=MENU):
    return f"<head><title>Weir</title>{head}</head><nav>{menu}</nav><main><p>{text}</p></main>"


def sphinx(site):
    rows = ["sluice_timeout std:confval 1 deep/x9.html#$ -", "p1 std:doc -1 p1.html Sluice basics"]
    site.add("/docs/objects.inv", inventory(*rows), "application/octet-stream")
    return '<link rel="stylesheet" href="../_static/pygments.css">', ""


def sphinx_with_every_word(site):
    pages = {"docnames": ["p1", "deep/x9"], "titles": ["Sluice basics", "Gates"]}
    words = {"terms": {"sluic": [0, 1], "timeout": 0, "sluice_timeout": 1}}
    site.add("/docs/searchindex.js", f"Search.setIndex({json.dumps(pages | words)})", "text/javascript")
    return '<link rel="stylesheet" href="../_static/pygments.css">', ""


def doxygen(site):
    site.add(
        "/docs/search/searchdata.js", 'var indexSectionsWithContent =\n{\n  0: "abcdefghijs"\n};', "text/javascript"
    )
    site.add(
        "/docs/search/all_a.js", "[['sluice_0',['sluice_timeout',['../deep/x9.html#a1',1,'']]]]", "text/javascript"
    )
    return '<script src="../search/searchdata.js"></script>', ""


def index_by_letter(site):
    site.add("/docs/letters.html", '<p><a href="a.html">A</a> <a href="s.html">S</a></p>')
    site.add("/docs/s.html", '<ul><li><a href="deep/x9.html">sluice_timeout</a></ul>')
    return "", '<a href="../letters.html">Index</a>'


def mkdocs(site):
    sections = [{"location": "deep/x9.html#sluice_timeout", "title": "<code>sluice_timeout</code>", "text": ANSWER}]
    site.add("/docs/search/search_index.json", {"docs": sections})
    return '<script src="../assets/javascripts/bundle.1a2b.min.js"></script>', ""


def llms_txt(site):
    site.add("/llms.txt", "\ufeff# Weir\r\n\r\n- [sluice_timeout](/docs/deep/x9.html): gates\r\n", "text/plain")
    return "", ""


def linked_index(site):
    terms = "".join(f'<dt>gauge_{n}, <a href="p{n}.html">Chapter</a></dt>' for n in range(40))
    site.add("/docs/terms.html", f'<dl>{terms}<dt>sluice_timeout setting, <a href="deep/x9.html">Gates</a></dt></dl>')
    return "", '<a href="../terms.html">Index</a>'


def index_behind_home(site):
    linked_index(site)
    site.add("/docs/", page("Welcome.", menu='<a href="terms.html">General Index</a>'))
    return "", '<a href="/docs/">Home</a>'


def contents(site):
    site.add("/docs/toc.html", '<ul><li>Gates<ul><li><a href="deep/x9.html">sluice_timeout</a></ul></ul>')
    return "", '<a href="../toc.html">Table of Contents</a>'


@pytest.fixture(
    params=[
        sphinx,
        sphinx_with_every_word,
        doxygen,
        index_by_letter,
        mkdocs,
        llms_txt,
        linked_index,
        index_behind_home,
        contents,
    ]
)
def manual(site, request):
    head, link = request.param(site)
    for number in range(30):
        site.add(f"/docs/p{number}.html", page(f"A sluice has a timeout of some kind, says chapter {number}."))
    site.add("/docs/deep/x9.html", page(ANSWER))
    return site.add("/docs/start/intro.html", page("Welcome to the manual.", head, MENU + link))


async def test_each_tool_goes_to_the_page_that_the_index_names(site, manual, web):
    fetched = await web.fetch(manual, context="what does sluice_timeout do?")
    assert ANSWER in render_text(fetched) and not site.hits("/docs/a.html")
    result = await web.crawl(manual, context="sluice_timeout")
    assert ANSWER in result.passages[0].text and result.data["read"] <= 3
    assert not any(request.path.startswith("/docs/p") for request in site.requests)
    mapped = await web.map_site(manual, context="what does sluice_timeout do?")
    assert fenced(render_text(mapped)).startswith(f"{site.origin}/docs/deep/x9.html")
    assert len(mapped.sources[0].lines) == 1


@pytest.mark.parametrize("manual", [sphinx], indirect=True)
async def test_a_crawl_that_stopped_at_the_answer_repeats_and_goes_on(site, manual, web):
    first, second = [await web.crawl(manual, context="sluice_timeout") for _ in range(2)]
    assert first.data["read"] == second.data["read"] == 2
    assert (await web.call("crawl", first.next.arguments)).data["read"] == 20
    assert (await web.crawl(manual, context="sluice_timeout", max_pages=5, restart=True)).data["read"] == 5


@pytest.mark.parametrize("manual", [sphinx], indirect=True)
async def test_keywords_lead_to_the_page_and_a_name_that_is_nowhere_is_named(manual, web):
    asked = {"context": "when is an idle gate closed?", "keywords": "sluice_timeout, idle"}
    assert ANSWER in (await web.crawl(manual, max_pages=2, **asked)).passages[0].text
    for result in (
        await web.crawl(manual, context="sluice_retries"),
        await web.map_site(manual, context="sluice_retries"),
    ):
        assert any(note.startswith("Not ") and "sluice_retries" in note for note in result.notes)


@pytest.mark.parametrize("manual", [sphinx], indirect=True)
async def test_an_index_obeys_robots_txt_and_the_path_patterns(site, manual, web):
    await web.crawl(manual, context="sluice_timeout", exclude_paths=["/docs/deep/"], max_pages=3)
    assert site.hits("/docs/objects.inv") == 1 and not site.hits("/docs/deep/x9.html")
    site.add("/robots.txt", "User-agent: *\nDisallow: /docs/objects.inv", "text/plain")
    async with Websum(web.settings) as other:
        await other.crawl(manual, context="sluice_timeout", max_pages=3)
    assert site.hits("/docs/objects.inv") == 1


def test_identifiers_are_told_from_words():
    question = "Does os.path.join, e.g. with --dry-run or `abs`, call getEnv, len() or std::vec and work_mem."
    assert identifiers(question) == ["os.path.join", "--dry-run", "abs", "getenv", "len", "std.vec", "work_mem"]
