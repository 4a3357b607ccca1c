"""What stays off the disk, and the guard on what is already there."""

import json
import time

import httpx
import pytest

from tests.reader.web import Web, article, disk_bytes
from tests.site import Response
from websum.convert import markdown_document
from websum.core.document import View
from websum.core.download import Download
from websum.core.errors import DownloadError, RefusedError, StoreError
from websum.store import PageKey, SavedSource, Store

SECRET = "s3cr3t-t0ken"


def private_page(site, how):
    url = site.add(
        "/page", article("High at noon."), headers={"Cache-Control": "no-store"} if how == "no-store" else {}
    )
    settings = {"host_headers": {"127.0.0.1": {"X-Key": SECRET}}} if how == "header" else {}
    urls = {"userinfo": url.replace("//", f"//user_a:{SECRET}@"), "query": f"{url}?api_key={SECRET}"}
    return urls.get(how, url), settings


@pytest.mark.parametrize("how", ["no-store", "userinfo", "query", "header"])
async def test_private_pages_stay_in_memory_with_working_refs(site, open_reader, tmp_path, how):
    url, settings = private_page(site, how)
    reader = open_reader(**settings)
    first, reused, revalidated = await reader.read(url), await reader.read(url, max_age=60), await reader.read(url)
    part = await reader.read(url, view=View(selector=".lead"), max_age=60)
    for reading in (first, reused, revalidated, part):
        assert reading.notes[0].startswith("Not saved, as ") and not reading.partial and not reading.on_disk
        assert SECRET not in repr(reading)
    assert (await reader.read(first.document.ref)).document is first.document
    assert site.hits("/page") == (4 if how == "no-store" else 2)
    assert not (tmp_path / "data").exists()
    with pytest.raises(StoreError):
        await open_reader(**settings).read(first.document.ref)


@pytest.mark.parametrize("how", ["userinfo", "query", "header"])
async def test_a_setting_saves_such_pages_but_never_the_credentials(site, open_reader, tmp_path, how):
    url, settings = private_page(site, how)
    saved = await open_reader(store_authenticated=True, **settings).read(url)
    assert (await open_reader(offline=True, **settings).read(url)).document.ref == saved.document.ref
    held = disk_bytes(tmp_path / "data")
    assert b"/page" in held and SECRET.encode() not in held and b"user_a" not in held


async def test_nobody_is_served_what_other_credentials_opened(site, reader):
    url = site.add("/page", lambda request: Response(article(f"For {request.query.get('token', 'anyone')[:6]}.")))
    for query, name in (("?token=user_a-1", "user_a"), ("?token=user_b-2", "user_b"), ("?token=***", "***")):
        text = (await reader.read(url + query, max_age=60)).document.markdown
        assert f"For {name}." in text.replace("\\", "")


async def test_a_page_that_turns_no_store_leaves_its_saved_ref_alone(site, reader, open_reader):
    saved = await reader.read(site.add("/page", article("High at noon.")))
    url = site.add("/page", article("High at one."), headers={"Cache-Control": "private, no-store"})
    private = await reader.read(url)
    assert private.document.id != saved.document.id
    assert (await reader.read(url, offline=True)).document is private.document
    assert "High at noon." in (await open_reader().read(url, offline=True)).document.markdown


@pytest.mark.parametrize(
    "rule",
    [{"blocked_domains": "example.com"}, {"blocked_domains": "example.org"}, {"allowed_domains": "example.com"}],
)
async def test_domain_lists_apply_to_copies_refs_and_search(open_reader, rule):
    web = Web()
    url = web.add("https://example.com/old", status=301, location=web.add("https://example.org/new", article("Noon.")))
    ref, reader = (await open_reader(web).read(url)).document.ref, open_reader(web, **rule)
    assert await open_reader(web).search_saved("noon", 5)
    for target, offline in ((url, False), (url, True), (ref, False)):
        with pytest.raises(RefusedError):
            await reader.read(target, offline=offline)
    assert await reader.search_saved("noon", 5) == []


async def test_the_guard_judges_the_address_that_a_copy_came_from(make_settings, open_reader):
    url, store = "https://wiki.example.com/", Store(make_settings())
    source = SavedSource.of(PageKey(url), Download(url, b"Noon.", address="10.1.2.3"), url, time.time())
    ref = store.save(PageKey(url), View(), markdown_document(url, "Noon."), source, b"Noon.").document.ref
    store.close()
    for target in (url, ref):
        assert await open_reader(Web(), offline=True, allow_private="10.0.0.0/8").read(target)
        with pytest.raises(RefusedError, match=r"10\.1\.2\.3"):
            await open_reader(Web(), offline=True).read(target)


GITHUB_FILE = "https://github.com/org/gauge/blob/main/tides.txt"
TOKEN = {"github_token": SECRET}


def github(is_private):
    """GitHub with one file. A private repository answers only to the token."""

    def answer(request):
        if is_private[0] and "authorization" not in request.headers:
            return httpx.Response(404, stream=httpx.ByteStream(b""))
        is_api = request.url.host == "api.github.com"
        body = json.dumps({"private": is_private[0]}) if is_api else "High at noon."
        return httpx.Response(200, headers={"content-type": "text/plain"}, stream=httpx.ByteStream(body.encode()))

    return httpx.MockTransport(answer)


def redirect_to_intranet():
    web = Web()
    web.add("https://example.com/go", status=302, location=web.add("https://example.org/", article("High at noon.")))
    return web


@pytest.mark.parametrize(
    ("url", "transport", "credentials"),
    [
        (GITHUB_FILE, github([True]), TOKEN),
        ("https://example.com/go", redirect_to_intranet(), {"host_headers": {"example.org": {"X-Key": SECRET}}}),
    ],
)
async def test_a_page_is_found_by_url_only_while_what_opened_it_is_set(open_reader, url, transport, credentials):
    reader = open_reader(transport, store_authenticated=True, **credentials)
    saved, reused = await reader.read(url), await reader.read(url)
    assert saved.on_disk and (reused.document.ref, reused.attempts) == (saved.document.ref, 0)
    assert (await open_reader(offline=True, **credentials).read(url)).document.ref == saved.document.ref

    with pytest.raises(StoreError, match="is not saved"):
        await open_reader(offline=True).read(url)
    with pytest.raises(DownloadError) as caught:
        await open_reader(Web()).read(url)
    assert "ws:" not in str(caught.value)
    assert "High at noon." in (await open_reader().read(saved.document.ref)).document.markdown


async def test_a_repository_that_is_made_public_is_found_without_the_token(open_reader):
    is_private = [True]
    reader = open_reader(github(is_private), store_authenticated=True, **TOKEN)
    await reader.read(GITHUB_FILE)
    is_private[0] = False
    public = await reader.read(GITHUB_FILE, max_age=0)
    for credentials in (TOKEN, {}):
        assert (await open_reader(offline=True, **credentials).read(GITHUB_FILE)).document.ref == public.document.ref


async def test_a_sites_file_is_reused_only_while_what_opened_it_is_set(open_reader):
    url, headers = "https://example.com/go", {"example.org": {"X-Key": SECRET}}
    await open_reader(redirect_to_intranet(), store_authenticated=True, host_headers=headers).site_file(url, named=True)
    assert b"High at noon." in (await open_reader(offline=True, host_headers=headers).site_file(url)).body
    with pytest.raises(StoreError, match="is not saved"):
        await open_reader(offline=True).site_file(url)
