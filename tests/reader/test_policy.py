"""Better sources, robots.txt, and doing without a browser."""

import pytest

from tests.reader.web import SHELL, Web, article
from websum.core.document import View
from websum.core.errors import DownloadError, RefusedError

FILE_PAGE = "https://github.com/user-a/tides/blob/main/NOTES.md"
RAW_FILE = "https://raw.githubusercontent.com/user-a/tides/main/NOTES.md"


@pytest.fixture
def web():
    web = Web()
    web.add(FILE_PAGE, article("The page around the file."))
    web.add(RAW_FILE, "# Notes\n\nThe file itself.", content_type="text/plain")
    return web


async def test_a_better_source_keeps_the_asked_url_and_yields_to_a_selector(web, open_reader):
    reader = open_reader(web)
    for _ in range(2):
        part, whole = await reader.read(FILE_PAGE, view=View(selector=".lead")), await reader.read(FILE_PAGE)
        assert "The page around" in part.document.markdown and "The file itself." in whole.document.markdown
        assert whole.document.url == FILE_PAGE
    assert web.asked == [FILE_PAGE, RAW_FILE]


async def test_the_page_itself_serves_when_rewrites_are_off_or_fail(web, open_reader):
    assert "The page around" in (await open_reader(web, rewrites=False, store=False).read(FILE_PAGE)).document.markdown
    del web.routes[RAW_FILE]
    reading = await open_reader(web).read(FILE_PAGE)
    assert "The page around" in reading.document.markdown and reading.attempts == len(web.asked) - 1


async def test_robots_txt_binds_unnamed_pages_and_their_redirects(site, reader, open_reader):
    site.add("/robots.txt", "User-agent: *\nDisallow: /closed", "text/plain")
    closed = site.add("/closed", article("High at noon."))
    detour = site.add("/detour", "", status=302, headers={"Location": "/closed"})
    for reading in (
        reader.read(closed, named=False),
        reader.read(detour, named=False),
        open_reader(robots="all").read(closed),
    ):
        with pytest.raises(RefusedError, match=r"robots\.txt"):
            await reading
    assert site.hits("/closed") == 0
    assert "High at noon." in (await reader.read(closed)).document.markdown


async def test_without_a_browser_a_shell_is_partial_and_a_refusal_stays_an_error(site, reader):
    url = site.add("/app", SHELL)
    for reading in (await reader.read(url), await reader.read(url, max_age=60)):
        assert reading.partial and "JavaScript" in reading.notes[0] and "browser" in reading.notes[0]
    with pytest.raises(DownloadError) as raised:
        await reader.read(site.add("/closed", "No", status=403))
    assert raised.value.http_status == 403


@pytest.mark.parametrize("mode", ["auto", "always"])
async def test_a_failing_browser_costs_no_page(site, open_reader, mode):
    reader = open_reader(browser=mode, browser_cdp_url=site.origin)  # No browser answers there.
    shell = await reader.read(site.add("/app", SHELL))
    assert shell.partial and "the browser failed" in shell.notes[0]
    assert "High at noon." in (await reader.read(site.add("/page", article("High at noon.")))).document.markdown
    with pytest.raises(DownloadError) as raised:
        await reader.read(site.add("/closed", "<script>challenge()</script>", status=403))
    assert raised.value.http_status == 403


async def test_a_pointer_into_a_file_is_no_route(site, open_reader):
    url = site.add("/api-docs", '{"paths": {}, "info": {}}', "application/json")
    reader = open_reader(browser="auto", browser_cdp_url=site.origin)  # It is never asked.
    first, second = await reader.read(f"{url}#/paths"), await reader.read(f"{url}#/info", max_age=60)
    assert (first.fragment, second.fragment, first.document.url) == ("/paths", "/info", url)
    assert second.document is first.document and len(site.requests) == 1
