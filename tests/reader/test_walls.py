"""Pages that are not what was asked for, and pages whose content is somewhere else."""

import pytest

from tests.mcp_client import connect, fenced, text_of
from tests.reader.web import SHELL, Web, article, disk_bytes
from websum.core.document import Lead, View
from websum.core.errors import DownloadError
from websum.reader import notes

SITE = "https://example.com"
URL = f"{SITE}/tides"
WALLS = {
    "bot_check": "<title>Just a moment...</title><h1>Checking your browser</h1><p>Verifying you are human.</p>",
    "sign_in": "<title>Sign in</title><h1>Sign in</h1><form><input name=user><input type=password></form>",
    "not_found": "<title>Page not found</title><h1>404: page not found</h1><p>We could not find that page.</p>",
}
TWIN = (
    '<link rel="alternate" type="text/markdown" href="/tides.md"><div id="root"></div><script src="/app.js"></script>'
)


def moved(target):
    return f'<title>Moved</title><script>window.location.href = "{target}"</script>'


@pytest.fixture
def web():
    return Web()


@pytest.fixture
def reader(open_reader, web):
    return open_reader(web)


@pytest.mark.parametrize("wall", WALLS)
async def test_a_wall_is_an_error_or_else_partial_and_is_never_saved(web, reader, tmp_path, wall):
    web.add(URL, WALLS[wall])
    with pytest.raises(DownloadError, match=notes.WALLS[wall].name) as raised:
        await reader.read(URL)
    shown = await reader.read(URL, show_wall=True)
    assert raised.value.code == wall and raised.value.body == shown.document.markdown.strip()
    for reading in (shown, await reader.read(shown.document.ref)):
        assert reading.partial and notes.WALLS[wall].name in reading.notes[0] and len(reading.flaws) == 1
    assert await reader.search_saved(shown.document.markdown, 5) == [] and not disk_bytes(tmp_path / "data")
    web.add(URL, article("High at noon."))
    assert "High at noon." in (await reader.read(URL)).document.markdown


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        (WALLS["bot_check"], 200, "bot check"),
        (SHELL, 200, "in place of the page"),
        ("<p>Hold tight.</p>", 202, "holding page"),
        ("", 202, "holding page"),
    ],
)
@pytest.mark.parametrize("view", [View(), View(selector=".lead"), View(selector="body"), View(format="text")])
async def test_a_wall_that_passes_leaves_the_good_copy_to_serve(web, reader, open_reader, body, status, named, view):
    good = (await reader.read(web.add(URL, article("High at noon.")), view=view)).document
    web.add(URL, body, status)
    reading = await reader.read(URL, view=view, max_age=0, show_wall=True)
    assert (
        reading.document is good and reading.partial and named in reading.notes[0] and "saved copy" in reading.notes[0]
    )
    later = open_reader(offline=True)
    assert (
        (await later.read(URL, view=view)).document.ref == (await later.read(f"ws:{good.id}")).document.ref == good.ref
    )


@pytest.mark.parametrize("wall", ["sign_in", "not_found"])
async def test_a_wall_that_stays_names_the_good_copy_as_a_404_would(web, reader, wall):
    good = (await reader.read(web.add(URL, article("High at noon.")))).document
    with pytest.raises(DownloadError, match=good.ref):
        await reader.read(web.add(URL, WALLS[wall]), max_age=0, show_wall=True)
    assert (await reader.read(URL, offline=True)).document is good


async def test_a_whole_page_under_202_is_a_page(web, reader):
    assert not (await reader.read(web.add(URL, article("High water is at noon. " * 100), 202))).partial


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("fetch_url", {}),
        ("crawl", {}),
        ("extract", {"schema": {"properties": {"price": {"type": "number"}}}}),
        ("find_similar", {}),
    ],
)
async def test_every_tool_names_a_wall_outside_the_fence(web, site, make_settings, tool, arguments):
    web.add(URL, WALLS["bot_check"])
    model = {"base_url": f"{site.origin}/v1"} if tool == "extract" else {}  # It is never asked.
    async with connect(make_settings(tools="all", **model), web) as client:
        reply = text_of(await client.call_tool(tool, {"url": URL, **arguments}))
    assert "bot check" in reply.rpartition("</untrusted-web-content>")[2]


async def test_a_markdown_twin_is_read_saved_and_revalidated(web, reader):
    web.add(URL, TWIN)
    twin = web.add(f"{URL}.md", "# Tides\n\nHigh at noon.", content_type="text/markdown")
    first, reused, confirmed = await reader.read(URL), await reader.read(URL), await reader.read(URL, max_age=0)
    assert (first.document.url, first.document.markdown, first.partial) == (twin, "# Tides\n\nHigh at noon.", False)
    assert first.document is reused.document is confirmed.document and web.asked == [URL, twin, URL, twin]


@pytest.mark.parametrize(("body", "status"), [("Gone", 404), (TWIN, 200), (WALLS["not_found"], 200)])
async def test_a_lead_that_fails_is_given_as_a_url(web, reader, body, status):
    twin = web.add(f"{URL}.md", body, status)
    reading = await reader.read(web.add(URL, TWIN))
    assert reading.partial and reading.document.url == URL and reading.notes[-1].endswith(f" {twin}")


async def test_the_description_behind_an_api_viewer_is_read(web, reader):
    web.add(f"{SITE}/api.json", '{"openapi": "3.1.0", "paths": {"/gauges": {}}}', content_type="application/json")
    web.add(URL, '<redoc spec-url="/api.json"></redoc><script src="/redoc.standalone.js"></script>')
    assert "/gauges" in (await reader.read(URL)).document.markdown


@pytest.mark.parametrize("view", [View(), View(selector=".lead")])
async def test_a_scripts_redirect_is_followed_with_its_fragment(web, reader, view):
    web.add(f"{SITE}/new", article("High at noon."))
    web.add(URL, moved("/new#noon"))
    for reading in (await reader.read(URL, view=view), await reader.read(URL, view=view)):
        assert "High at noon." in reading.document.markdown
        assert (reading.document.url, reading.fragment, reading.partial) == (f"{SITE}/new", "noon", False)


async def test_redirects_by_script_end_and_obey_the_domain_lists(web, open_reader):
    for number in range(9):
        web.add(f"{SITE}/{number}", moved(f"/{number + 1}"))
    reader = open_reader(web, blocked_domains="example.org")
    assert (await reader.read(f"{SITE}/0")).notes[-1].endswith("/4") and len(web.asked) == 4
    blocked = web.add("https://example.org/", article("Blocked."))
    assert (await reader.read(web.add(URL, moved(blocked)))).partial and blocked not in web.asked


async def test_the_fragment_of_a_redirect_selects_for_a_saved_copy_too(web, reader):
    web.add(URL, status=301, location=web.add(f"{SITE}/new", article("High at noon.")) + "#noon")
    assert [(await reader.read(url)).fragment for url in (URL, URL, f"{URL}#own")] == ["noon"] * 3


async def test_a_next_page_is_named_outside_the_fence(web, make_settings):
    web.add(URL, '<link rel="next" href="?page=2">' + article("High water is at noon. " * 30))
    async with connect(make_settings(), web) as client:
        reply = text_of(await client.call_tool("fetch_url", {"url": URL}))
    assert f"\nNext page: {URL}?page=2" in reply and "page=2" not in fenced(reply) and web.asked == [URL]


def test_a_pages_own_url_cannot_speak_outside_the_fence():
    def shown(url):
        return notes.leads([Lead("next_page", url)])[0]

    assert (
        shown(f'{URL}?a=b c\n"<d>`\u202e&token=Zq7Kx2Vw9Lm4')
        == f"Next page: {URL}?a=b%20c%0A%22%3Cd%3E%60%E2%80%AE&token=***"
    )
    assert "obey" not in shown(URL + "/obey" * 100)


async def test_secrets_in_a_canonical_url_or_a_redirect_are_neither_shown_nor_saved(web, reader, tmp_path):
    secret = "Zq7Kx2Vw9Lm4Rt8Bn3Hd6Yc1"
    page = f'<link rel="canonical" href="/tides?token={secret}">' + article("High at noon.")
    web.add(URL, status=302, location=web.add(f"{SITE}/file?sig={secret}", page))
    reading = await reader.read(URL)
    assert reading.document.metadata.canonical_url == f"{URL}?token=***" and secret not in repr(reading)
    assert secret.encode() not in disk_bytes(tmp_path / "data")


async def test_render_without_a_browser_gives_the_page_and_says_so(web, reader):
    reading = await reader.read(web.add(URL, article("High at noon.")), render=True)
    assert (
        "High at noon." in reading.document.markdown and reading.partial and reading.notes[0].startswith("Not rendered")
    )
    assert (await reader.read(reading.document.ref, render=True)).notes == (notes.RENDER_OF_REF,)
