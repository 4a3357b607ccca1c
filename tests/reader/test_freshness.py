"""When a saved copy serves: the site's caching headers, a shared server, and a newer converter."""

import shutil
import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.mcp_client import connect, text_of
from tests.reader.test_walls import WALLS
from tests.reader.web import Web, article
from tests.site import Response
from websum.convert import markdown_document
from websum.core.document import View
from websum.core.download import CACHE_HEADERS, Download
from websum.core.errors import DownloadError, StoreError
from websum.reader import freshness
from websum.services import Services
from websum.store import PageKey, SavedSource, Store

URL = "https://example.com/job"


def terms(*responses, shared=False):
    download = Download(URL, b"", cache_headers=responses)
    source = freshness.with_caching(SavedSource.of(PageKey(URL), download, URL, 0), download, shared=shared)
    return source.lifetime, source.must_revalidate, source.origin.private


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, (None, False, False)),
        ({"cache-control": "public"}, (None, False, False)),
        ({"cache-control": 'Private, MAX-AGE="60"'}, (60, False, True)),
        ({"cache-control": "max-age=60, must-revalidate", "age": "45"}, (15, True, False)),
        ({"cache-control": "max-age=60", "age": "90"}, (0, False, False)),
        ({"cache-control": "max-age=60, max-age=5"}, (5, False, False)),
        ({"cache-control": "max-age=soon"}, (0, False, False)),
        ({"cache-control": "max-age=60", "expires": "0", "pragma": "no-cache"}, (60, False, False)),
        ({"cache-control": "max-age=60, no-cache"}, (0, True, False)),
        ({"cache-control": 'no-cache="Set-Cookie, private", max-age=60'}, (60, False, False)),
        ({"cache-control": "s-maxage=0, proxy-revalidate"}, (None, False, False)),
        ({"pragma": "no-cache"}, (0, True, False)),
        ({"vary": "*"}, (0, True, False)),
        ({"expires": "-1"}, (0, False, False)),
        ({"expires": "Thu, 01 Jan 1970 00:00:00 GMT"}, (0, False, False)),
    ],
)
def test_what_a_site_allows(headers, expected):
    assert terms(headers) == expected


def test_dates_redirects_and_the_directives_for_a_shared_cache():
    dated = {"date": formatdate(time.time() - 100, usegmt=True), "expires": formatdate(time.time() + 200, usegmt=True)}
    assert terms(dated)[0] == pytest.approx(200, abs=30)
    assert terms({"cache-control": "no-cache"}, {"cache-control": "max-age=600"}) == (0, True, False)
    assert terms({"cache-control": "s-maxage=0, proxy-revalidate"}, shared=True) == (0, True, False)


@given(
    st.dictionaries(
        st.sampled_from(CACHE_HEADERS), st.lists(st.sampled_from([*'=", -é7', "max-age", "9" * 30])).map("".join)
    )
)
def test_no_header_gives_a_lifetime_below_zero(headers):
    assert (terms(headers)[0] or 0) >= 0


@pytest.mark.parametrize("directive", ["no-cache", "max-age=0", "no-store"])
async def test_a_status_page_is_asked_each_time(open_reader, directive):
    reader = open_reader(web := Web())
    for state in ("running", "failed"):
        web.add(URL, article(f"The job is {state}."), **{"cache-control": directive})
        reading = await reader.read(URL, max_age=600)
        assert state in reading.document.markdown and reading.age is None


async def test_a_304_restates_the_terms_or_leaves_them(site, reader):
    restated = {}

    def answer(request):
        if request.headers.get("If-None-Match"):
            return Response(status=304, headers=restated)
        return Response(article("Running."), headers={"ETag": '"a"', "Cache-Control": "no-cache"})

    url = site.add("/job", answer)
    for _ in range(3):
        await reader.read(url, max_age=600)
    restated["Cache-Control"] = "max-age=600"
    confirmed, reused = await reader.read(url, max_age=600), await reader.read(url, max_age=600)
    assert site.hits("/job") == 4 and confirmed.notes == () and reused.notes[0].startswith("Saved copy, ")


@pytest.mark.parametrize(
    ("directive", "serves"), [("max-age=0", True), ("no-cache", False), ("max-age=0, must-revalidate", False)]
)
async def test_a_copy_that_must_be_revalidated_is_only_named_when_the_site_is_down(open_reader, directive, serves):
    reader = open_reader(web := Web())
    saved = await reader.read(web.add(URL, article("Running."), **{"cache-control": directive}))
    web.add(URL, status=500)
    if serves:
        assert (await reader.read(URL)).partial
    else:
        with pytest.raises(DownloadError, match=saved.document.ref):
            await reader.read(URL)
    assert (await reader.read(URL, offline=True)).document is saved.document


async def test_a_shared_server_neither_finds_nor_reuses_a_private_page(make_settings, open_reader):
    web = Web()
    web.add(URL, article("Slack water at three."), **{"cache-control": "private, max-age=600"})
    public = web.add("https://example.com/tides", article("Slack water at four."))
    server = Services(make_settings(), web, local_pages=False, shared=True)
    for url in (URL, URL, public, public):
        await server.reader.read(url)
    assert [passage.document.url for passage in await server.reader.search_saved("slack", 5)] == [public]
    await server.aclose()
    own = open_reader(web)
    assert len(await own.search_saved("slack", 5)) == 2 and (await own.read(URL)).age is not None
    assert web.asked == [URL, URL, public]


async def test_a_fresh_copy_states_its_age_and_starts_no_worker(make_settings):
    (web := Web()).add(URL, article("High at noon."))
    async with connect(make_settings(), web) as client:
        first, second = [text_of(await client.call_tool("fetch_url", {"url": URL})) for _ in range(2)]
    assert "aved copy" not in first and "\nSaved copy, " in second
    services = Services(make_settings(), web)
    await services.reader.read(URL)
    assert not services.converter.worker_pids and web.asked == [URL]
    await services.aclose()


def saved_by_an_earlier_converter(settings, url, html, text, age=0):
    store, download = Store(settings), Download(url, html.encode(), "text/html", etag='"a"')
    source = SavedSource.of(PageKey(url), download, url, time.time() - age)
    page = store.save(PageKey(url), View(), markdown_document(url, text), source, download.body, "earlier")
    store.close()
    return page.document


@pytest.mark.parametrize(
    ("options", "status"), [({}, 500), ({"offline": True}, 500), ({"max_age": 0}, 304), ({"max_age": 0}, 200)]
)
async def test_unchanged_bytes_get_todays_conversion_as_a_new_version(make_settings, open_reader, options, status):
    old = saved_by_an_earlier_converter(make_settings(), URL, article("High at noon."), "Garbled.")
    (web := Web()).add(URL, article("High at noon.") if status == 200 else "", status)
    reader = open_reader(web)
    new, again = await reader.read(URL, **options), await reader.read(URL, **options)
    assert "High at noon." in new.document.markdown and new.document.ref == f"ws:{old.id}@2" and not new.partial
    assert again.document is new.document and "convert" not in again.timings
    assert (await reader.read(old.ref)).document.markdown == "Garbled."


async def test_a_wall_that_an_earlier_converter_took_for_the_page_is_named(make_settings, open_reader):
    saved_by_an_earlier_converter(make_settings(), URL, WALLS["bot_check"], "Checking your browser.")
    reader = open_reader(web := Web())
    with pytest.raises(DownloadError, match="bot check"):
        await reader.read(URL, offline=True)
    assert "High at noon." in (await reader.read(web.add(URL, article("High at noon.")))).document.markdown


async def test_a_page_that_now_needs_scripts_for_a_part_still_replaces_its_copy(open_reader):
    reader, box = open_reader(web := Web()), '<div id="price">Loading…</div></main><script>fill("price")</script>'
    await reader.read(web.add(URL, article("The job is running, as it has been since the early morning.")))
    web.add(URL, article("The job has failed, after it ran since the early morning.").replace("</main>", box))
    reading = await reader.read(URL, max_age=0)
    assert "has failed" in reading.document.markdown and reading.document.unrendered


async def test_an_old_ref_states_its_age(make_settings, reader):
    old = saved_by_an_earlier_converter(make_settings(), URL, article("Running."), "Running.", age=3 * 86400)
    assert (await reader.read(old.ref)).notes == ("Saved copy, 3 days old.",)


async def test_without_its_source_a_page_is_downloaded_again_when_that_is_needed(make_settings, open_reader):
    saved_by_an_earlier_converter(make_settings(max_sources_size=0), URL, article("High at noon."), "Garbled.")
    (web := Web()).add(URL, article("High at noon."))
    reader = open_reader(web, max_sources_size=0)
    assert (await reader.read(URL, offline=True)).document.markdown == "Garbled."
    reading = await reader.read(URL)
    assert "High at noon." in reading.document.markdown and (await reader.read(URL)).attempts == 0
    assert (await reader.read(URL, view=View(selector=".lead"))).attempts == 1
    assert (await reader.source(reading)).body == article("High at noon.").encode()
    web.add(URL, article("High at one."))
    with pytest.raises(StoreError, match="no longer saved"):
        await reader.source(reading)


def test_only_a_change_to_the_converter_or_what_it_imports_makes_a_new_one(tmp_path, monkeypatch):
    shutil.copytree(freshness._PACKAGE, tmp_path / "websum", ignore=shutil.ignore_patterns("__pycache__"))
    stamp = freshness.converter_stamp()
    monkeypatch.setattr(freshness, "_PACKAGE", tmp_path / "websum")
    assert freshness.converter_stamp.__wrapped__() == stamp
    for changed, matters in (
        ("client.py", False),
        ("reader/reader.py", False),
        ("text/tokens.py", False),
        ("convert/new_weights.json", True),
        ("text/links.py", True),
        ("core/refs.py", True),  # Only core/document.py imports it.
    ):
        with (tmp_path / "websum" / changed).open("a") as file:
            file.write("# Changed.")
        before, stamp = stamp, freshness.converter_stamp.__wrapped__()
        assert (stamp != before) == matters, changed


@pytest.mark.parametrize("library", ["markdown_it_py", "beautifulsoup4", "selectolax", "python_calamine", "pypdfium2"])
def test_so_does_another_version_of_a_library_that_it_uses(tmp_path, monkeypatch, library):
    stamp = freshness.converter_stamp()
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "openai-99.dist-info").mkdir()
    assert freshness.converter_stamp.__wrapped__() == stamp
    (tmp_path / f"{library}-99.dist-info").mkdir()
    assert freshness.converter_stamp.__wrapped__() != stamp
