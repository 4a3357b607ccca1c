import pytest

from tests.mcp_client import connect, fenced, text_of
from tests.reader.web import article
from websum.core.document import View
from websum.core.download import Download
from websum.core.errors import RefusedError, StoreError, UsageError
from websum.core.refs import parse_ref
from websum.services import Services


async def test_a_ref_gives_its_own_version_with_no_network(site, reader, open_reader):
    old = (await reader.read(site.add("/page", article("High at noon.")))).document
    await reader.read(site.add("/page", article("High at one.")))
    reading = await open_reader().read(f" <{old.ref.upper()}#b2> ")
    assert (reading.document.markdown, reading.document.blocks) == (old.markdown, old.blocks)
    assert (reading.ref, reading.notes, site.hits("/page")) == (parse_ref(f"{old.ref}#b2"), (), 2)


async def test_a_ref_takes_a_selector_while_its_source_is_saved(site, reader):
    old, lead = (await reader.read(site.add("/page", article("High at noon.")))).document, View(selector=".lead")
    part = (await reader.read(old.ref, view=lead)).document
    assert part.markdown.strip() == "High at noon."
    assert (await reader.read(f"{part.ref}#b1", view=lead)).document is part
    with pytest.raises(UsageError, match="block numbers"):
        await reader.read(f"{old.ref}#b2", view=lead)
    await reader.read(site.add("/page", article("High at one.")))
    with pytest.raises(StoreError, match="source"):
        await reader.read(old.ref, view=lead)


async def test_workspaces_share_nothing(site, reader, open_reader):
    url = site.add("/page", article("High at noon."))
    ref, other = (await reader.read(url)).document.ref, open_reader(workspace="other")
    assert (await other.read(url)).document.ref != ref
    with pytest.raises(StoreError, match="another workspace"):
        await other.read(ref)


async def test_with_the_store_off_refs_work_and_nothing_is_written(site, open_reader, tmp_path):
    reader = open_reader(store=False)
    reading = await reader.read(site.add("/page", article("High at noon.")))
    assert reading.notes == () and not reading.on_disk
    assert (await reader.read(reading.document.ref)).document is reading.document
    assert "High at noon." in (await reader.search_saved("noon", 5))[0].text
    assert not (tmp_path / "data").exists()


async def test_local_bytes_get_a_ref(reader, open_reader):
    download = Download("stdin:", b"# Notes\n\nSlack water at three.", "text/markdown")
    first, again = await reader.read_local(download), await reader.read_local(download)
    assert again.document is first.document and "convert" not in again.timings
    assert "Slack water" in (await open_reader().read(first.document.ref)).document.markdown
    assert await reader.search_saved("slack", 5)
    assert not await open_reader(allowed_domains="example.com").search_saved("slack", 5)


async def test_a_server_neither_reads_nor_finds_local_pages(reader, make_settings):
    local = await reader.read_local(Download("file:///notes.md", b"Slack water at three.", "text/markdown"))
    parts = Services(make_settings(), local_pages=False)
    server = parts.reader
    with pytest.raises(RefusedError, match="local file"):
        await server.read(local.document.ref)
    assert await server.search_saved("slack", 5) == []
    await parts.aclose()


async def test_a_server_does_not_find_what_a_callers_login_opened(site, make_settings):
    url = site.add("/page", article("Slack water at three."))
    for settings, target, is_found in (
        (make_settings(), url.replace("://", "://user_a:secret@"), False),
        (make_settings(host_headers={"127.0.0.1": {"X-Key": "secret"}}), url, True),
    ):
        parts = Services(settings, local_pages=False)
        await parts.reader.read(target)
        assert bool(await parts.reader.search_saved("slack", 5)) == is_found
        await parts.aclose()


async def test_links_come_from_the_source_or_else_the_text(site, reader):
    old = await reader.read(site.add("/page", article("See <a href='/chart'>the chart</a>.")))
    assert {link.url for link in await reader.links(old)} == {f"{site.origin}/home", f"{site.origin}/chart"}
    await reader.read(site.add("/page", article("See <a href='/table'>the table</a>.")))
    urls = [link.url for link in await reader.links(old)]
    assert f"{site.origin}/chart" in urls and f"{site.origin}/table" not in urls


async def test_a_citation_from_one_server_is_checked_offline_in_another(site, make_settings):
    url = site.add("/page", article("High at noon."))
    async with connect(make_settings()) as client:
        ref = text_of(await client.call_tool("fetch_url", {"url": url})).split('ref="')[1].split('"')[0]
    async with connect(make_settings(offline=True)) as client:
        cited = fenced(text_of(await client.call_tool("fetch_url", {"url": f"{ref}#b2"})))
    assert cited.endswith("High at noon.") and site.hits("/page") == 1
