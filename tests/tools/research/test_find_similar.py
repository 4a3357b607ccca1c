from tests.tools.research.searchable_web import FERRY, TIDES, filler, outside_fences

GAUGES = "Tide gauges in the harbour record spring tides and neap tides."


async def test_finds_the_most_alike_pages_on_other_sites(web):
    original = web.page("tides", TIDES, GAUGES, host="localhost")
    web.page("sibling", TIDES, "More on the same site.", host="localhost")
    web.page("bread", *filler(5))
    web.page("ferry", FERRY, "The harbour is calm at low tide.")
    web.page("gauges", GAUGES, "The spring tide peaks near 4 metres.")
    async with web.client() as call:
        reply = await call("find_similar", url=original)
        assert FERRY not in await call("find_similar", url=original, limit=1)
    assert reply.index(GAUGES) < reply.index("The harbour is calm")
    assert "localhost" not in reply and "rye" not in reply and web.site.hits("/sibling") == 0
    assert all("tide" in query.lower() and query.endswith("-site:localhost") for query in web.queries)
    assert outside_fences(reply).strip() == ""
    async with web.client(offline=True) as call:
        assert GAUGES in await call("find_similar", url=original)


async def test_nothing_similar_says_what_to_try_and_a_missing_page_is_an_error(web):
    async with web.client() as call:
        assert "context" in await call("find_similar", url=web.page("tides", TIDES))
        assert "404" in await call("find_similar", url=f"{web.site.origin}/gone", fails=True)
