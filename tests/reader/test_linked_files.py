"""The stylesheets and start-up scripts that a page's conversion needs."""

import threading

import pytest

from tests.reader.test_reuse import arrived
from tests.reader.web import Web, article
from tests.site import Response
from websum.core.document import View

CSS = ".was { display: none }"
PRICES = "The tide table costs <span class=was>90 euros</span> 70 euros."


def styled(href="/site.css", head=""):
    return article(PRICES).replace("<body>", f'{head}<link rel="stylesheet" href="{href}"><body>')


async def text(reader, url, **options):
    return (await reader.read(url, **options)).document.markdown


async def test_a_stylesheet_is_read_once_for_all_of_a_sites_pages(site, reader):
    site.add("/site.css", CSS, "text/css", headers={"Cache-Control": "no-cache"})
    first, second = [await reader.read(site.add(path, styled())) for path in ("/a", "/b")]
    for reading in (first, second):
        assert "70 euros" in reading.document.markdown and "90 euros" not in reading.document.markdown
    assert (first.attempts, second.attempts, len(site.requests)) == (2, 1, 3)


async def test_another_process_uses_the_saved_one_and_converts_the_same_offline(open_reader):
    (web := Web()).add("https://example.com/site.css", CSS, content_type="text/css")
    first = await open_reader(web).read(web.add("https://example.com/a", styled()))
    assert "90 euros" not in await text(open_reader(web), web.add("https://example.com/b", styled()))
    web.add("https://example.com/site.css", "p { color: blue }", content_type="text/css")
    for reader in (open_reader(web, offline=True), open_reader(web, max_age=0)):
        part = await text(reader, first.document.ref, view=View(selector="main", exclude=f"#n{id(reader)}"))
        assert "70 euros" in part and "90 euros" not in part
    assert len(web.asked) == 3


@pytest.mark.parametrize(
    "answer", [Response("", status=404), Response(f"<html><style>{CSS}</style>"), Response(CSS + " " * 2_000_000)]
)
async def test_one_that_cannot_be_used_costs_no_page_and_is_not_asked_for_again(site, reader, answer):
    site.add("/site.css", lambda request: answer)
    for path in ("/a", "/b"):
        reading = await reader.read(site.add(path, styled()))
        assert "90 euros" in reading.document.markdown and not reading.partial
    assert site.hits("/site.css") == 1


async def test_a_slow_one_is_not_waited_for_but_serves_later_pages(site, reader, monkeypatch):
    monkeypatch.setattr("websum.reader.site_files._WAIT_SECONDS", 0.05)
    release = threading.Event()
    site.add("/site.css", lambda request: release.wait(30) and Response(CSS, "text/css"))
    assert "90 euros" in await text(reader, site.add("/a", styled()))
    await arrived(site, 2)
    release.set()
    monkeypatch.setattr("websum.reader.site_files._WAIT_SECONDS", 30)
    assert "90 euros" not in await text(reader, site.add("/b", styled())) and site.hits("/site.css") == 1


async def test_it_is_held_to_the_domain_lists_and_skipped_on_a_known_generator(open_reader):
    reader = open_reader(web := Web(), blocked_domains="static.example.com,example.org")
    web.add("https://example.com/site.css", status=302, location="https://example.org/site.css")
    pages = styled("//static.example.com/site.css"), styled("/a.css", '<meta name="generator" content="mkdocs-1.6">')
    for number, page in enumerate((*pages, styled())):
        assert "90 euros" in await text(reader, web.add(f"https://example.com/{number}", page))
    assert [url for url in web.asked if url.endswith(".css")] == ["https://example.com/site.css"]


async def test_the_description_that_a_viewers_script_names_is_read(site, reader):
    site.add("/api.json", '{"openapi": "3.1.0", "paths": {"/gauges": {}}}', "application/json")
    site.add("/swagger-initializer.js", 'SwaggerUIBundle({url: "/api.json", dom_id: "#swagger-ui"})', "text/javascript")
    scripts = '<script src="/swagger-ui-bundle.js"></script><script src="/swagger-initializer.js"></script>'
    assert "/gauges" in await text(reader, site.add("/", f'<title>API</title><div id="swagger-ui"></div>{scripts}'))
