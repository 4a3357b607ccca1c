import asyncio
import threading

import pytest

from tests.reader.web import Web, article, validated
from tests.site import Response, Site
from websum.core.document import View
from websum.core.errors import DownloadError, RefusedError, StoreError
from websum.reader import notes
from websum.text.plural import age_in_words


async def test_a_second_read_downloads_nothing_and_gives_the_same_object(open_reader):
    web = Web()
    url, reader = web.add("https://example.com/tides", article("High at noon.")), open_reader(web)
    first, second = await reader.read(url), await reader.read(" EXAMPLE.com/tides#part%201 ")
    assert second.document is first.document
    assert (first.attempts, second.attempts, second.fragment) == (1, 0, "part%201")
    assert first.notes == () and second.notes == (notes.reused(second.age),) and not second.partial
    assert (await open_reader(web).read(url)).document.ref == first.document.ref
    assert web.asked == [url]
    await reader.read(url, max_age=0)
    assert web.asked == [url, url]


@pytest.mark.parametrize("validator", [("ETag", '"one"'), ("Last-Modified", "Mon, 05 Jan 2026 10:00:00 GMT")])
async def test_loopback_is_revalidated_unless_max_age_is_given(site, reader, open_reader, validator):
    url = site.add("/page", validated("High at noon.", *validator))
    first, second, third = [await reader.read(url) for _ in range(3)]
    assert validator[1] in site.requests[1].headers.values() and validator[1] in site.requests[2].headers.values()
    assert first.document is second.document is third.document
    assert "convert" in first.timings and "convert" not in second.timings
    await reader.read(url, max_age=60)
    await open_reader(max_age=60).read(url)
    assert site.hits("/page") == 3


async def test_versions_follow_the_text_and_not_the_bytes(site, reader):
    async def read(page):
        return await reader.read(site.add("/page", page))

    first, same = await read(article("High at noon.")), await read(article("High at noon."))
    restyled = await read(article("High at noon.") + "<!-- built again -->")
    changed, reverted = await read(article("High at one.")), await read(article("High at noon."))
    assert "convert" not in same.timings
    assert [r.document.version for r in (first, same, restyled, changed, reverted)] == [1, 1, 1, 2, 1]
    assert "High at one." in (await reader.read(changed.document.ref)).document.markdown
    assert (await reader.read(f"ws:{first.document.id}")).document.version == 1


async def test_a_redirect_signed_anew_adds_no_version(site, reader):
    site.add("/file", article("High at noon."))
    url = site.add("/get", lambda _: Response(status=302, headers={"Location": f"/file?expires={len(site.requests)}"}))
    first, second = await reader.read(url), await reader.read(url)
    assert second.document is first.document and "convert" not in second.timings


async def test_a_304_from_another_page_is_not_believed(site, reader):
    site.add("/a", validated("First page."))
    site.add("/b", validated("Second page."))
    await reader.read(site.add("/latest", "", status=302, headers={"Location": "/a"}))
    moved = await reader.read(site.add("/latest", "", status=302, headers={"Location": "/b"}))
    assert "Second page." in moved.document.markdown


async def test_views_are_documents_of_their_own_from_one_source(site, reader, open_reader):
    url, lead = site.add("/page", article("High at noon.")), View(selector=".lead")
    whole = await reader.read(url)
    part = await open_reader(offline=True).read(url, view=lead)
    assert (part.document.markdown.strip(), site.hits("/page")) == ("High at noon.", 1)
    assert part.document.id != whole.document.id

    await reader.read(site.add("/page", article("High at one.")))
    newer = await reader.read(url, view=lead, max_age=60)
    assert (newer.document.markdown.strip(), newer.document.version, site.hits("/page")) == ("High at one.", 2, 2)


async def test_a_selector_asks_for_html_where_the_site_prefers_markdown(site, reader):
    def negotiate(request):
        is_markdown = "markdown" in request.headers["Accept"]
        return Response("# As Markdown", "text/markdown") if is_markdown else Response(article("As HTML."))

    url = site.add("/page", negotiate)
    for _ in range(2):
        assert "As Markdown" in (await reader.read(url, max_age=60)).document.markdown
        assert "As HTML." in (await reader.read(url, view=View(selector=".lead"), max_age=60)).document.markdown
    assert site.hits("/page") == 2
    other = site.add("/other", negotiate)
    for selector in (".lead", "main"):
        assert "As HTML." in (await reader.read(other, view=View(selector=selector), max_age=60)).document.markdown
    assert site.hits("/other") == 1


def held(release, text):
    def answer(request):
        release.wait(30)
        return Response(article(text))

    return answer


async def arrived(site, count):
    while len(site.requests) < count:  # noqa: ASYNC110
        await asyncio.sleep(0.01)


async def test_simultaneous_reads_share_a_download_that_outlives_a_cancelled_caller(site, reader):
    url = site.add("/page", held(release := threading.Event(), "High at noon."))
    views = [View(), View(), View(), View(format="text")]
    first, *others = [asyncio.create_task(reader.read(url, view=view)) for view in views]
    await arrived(site, 1)
    await asyncio.sleep(0.3)
    first.cancel()
    release.set()
    readings = await asyncio.gather(*others)
    assert all("High at noon." in reading.document.markdown for reading in readings)
    assert readings[0].document is readings[1].document
    assert first.cancelled() and site.hits("/page") == 1


async def test_the_last_caller_to_leave_stops_the_work(site, reader):
    url = site.add("/page", held(release := threading.Event(), "High at noon."))
    before = asyncio.all_tasks()
    callers = [asyncio.create_task(reader.read(url)) for _ in range(2)]
    await arrived(site, 1)
    work = asyncio.all_tasks() - before
    for caller in callers:
        caller.cancel()
    _, running = await asyncio.wait(work, timeout=5)
    release.set()
    assert not running and all(task.cancelled() for task in work)
    assert "High at noon." in (await reader.read(url)).document.markdown


async def test_the_saved_copy_serves_with_its_age_when_the_site_is_down(reader):
    with Site() as site:
        url = site.add("/page", article("High at noon."), headers={"Connection": "close"})
        saved = await reader.read(url)
        site.add("/page", "Broken", status=500, headers={"Connection": "close"})
        failing = await reader.read(url)
    gone, unnamed = await reader.read(url), await reader.read(url, named=False)
    assert failing.notes[0].startswith("Download failed (HTTP 500): saved copy, ")
    for reading in (failing, gone, unnamed):
        assert reading.document is saved.document and reading.partial and reading.notes[0].endswith(" old.")


async def test_a_missing_page_is_an_error_that_names_the_saved_copy(site, reader):
    saved = await reader.read(site.add("/page", article("High at noon.")))
    with pytest.raises(DownloadError, match=saved.document.ref) as raised:
        await reader.read(site.add("/page", "Gone", status=404))
    assert raised.value.http_status == 404


@pytest.mark.parametrize(
    ("body", "status"),
    [("", 404), ("", 410), ("", 401), ("<title>Page not found</title><h1>404: page not found</h1>", 200)],
)
async def test_a_page_known_to_be_gone_is_not_served_again_until_it_is_back(open_reader, body, status):
    url, reader = (web := Web()).add("https://example.com/tides", article("High at noon.")), open_reader(web)
    views = View(), View(selector=".lead")
    whole, part = [(await reader.read(url, view=view)).document for view in views]
    with pytest.raises(DownloadError, match=whole.ref):
        await reader.read(web.add(url, body, status), max_age=0)
    later = open_reader(web)
    for view, saved in zip(views, (whole, part), strict=True):
        with pytest.raises(DownloadError, match=saved.ref):
            await later.read(url, view=view)
    with pytest.raises(DownloadError, match=whole.ref):
        await later.read(web.add(url, status=500))
    offline, by_ref = await later.read(url, offline=True), await later.read(whole.ref)
    assert offline.partial and offline.notes[0].startswith("The page is gone") and not by_ref.partial
    web.add(url, article("High at noon."))
    back, reused = await later.read(url), await later.read(url)
    assert (back.document.ref, back.notes, reused.attempts, reused.partial) == (whole.ref, (), 0, False)


async def test_a_sites_file_is_kept_revalidated_and_obeys_robots_txt(site, reader, open_reader):
    site.add("/robots.txt", "User-agent: *\nDisallow: /closed", "text/plain")
    url = site.add("/index.js", validated("Words."))
    first, confirmed = await reader.site_file(url), await reader.site_file(url)
    reused, offline = await open_reader().site_file(url, max_age=60), await open_reader(offline=True).site_file(url)
    assert first.body == confirmed.body == reused.body == offline.body == article("Words.").encode()
    assert [file.attempts for file in (first, confirmed, reused, offline)] == [1, 1, 0, 0]
    assert site.requests[-1].headers["If-None-Match"] and await reader.search_saved("words", 5) == []
    for refused in (
        reader.site_file(site.add("/closed", "No.")),
        open_reader(allow_private="", offline=True).site_file(url),
    ):
        with pytest.raises((RefusedError, StoreError)):
            await refused


async def test_offline_serves_what_is_saved_and_asks_nothing(site, reader, open_reader):
    url = site.add("/page", article("High at noon."))
    await reader.read(url)
    for reading in (await reader.read(url, offline=True), await open_reader(offline=True).read(url, named=False)):
        assert reading.notes[0].startswith("Offline: saved copy, ") and not reading.partial
    with pytest.raises(StoreError, match="is not saved"):
        await reader.read(site.add("/other", article("Low.")), offline=True)
    assert len(site.requests) == 1


@pytest.mark.parametrize(
    ("seconds", "said"),
    [(-5, "0 seconds"), (1, "1 second"), (119, "119 seconds"), (900, "15 minutes"), (7300, "2 hours"), (7e5, "8 days")],
)
def test_ages(seconds, said):
    assert age_in_words(seconds) == said


def test_the_ages_of_many_copies_take_one_note():
    assert notes.saved_copies([None]) == []
    assert notes.saved_copies([None, 5]) == ["1 saved copy, 5 seconds old."]
    assert notes.saved_copies([300, None, 0]) == ["2 saved copies, up to 5 minutes old."]
