"""`websum doctor --live`, with the local server in the place of every site."""

from contextlib import aclosing

from tests.reader.conftest import InProcessConverter
from websum.cli.checks import try_real_sites
from websum.reader.rewrites.table import REWRITES
from websum.services import Services


async def findings(web, settings):
    async with aclosing(Services(settings, web)) as services:
        services.converter = InProcessConverter()
        return {finding.name: finding async for finding in try_real_sites(services)}


async def test_each_route_is_tried_and_no_page_hides_a_failing_source(web, make_settings):
    web.add("https://raw.githubusercontent.com/octocat/Hello-World/master/README", "Hello.")
    web.add("https://api.github.com/repos/octocat/Hello-World/git/trees/HEAD", {"tree": [], "truncated": True})
    web.add("https://arxiv.org/abs/1706.03762", "<p>The abstract.</p>", "text/html")
    web.add("https://en.wikipedia.org/wiki/Tide", "<p>Tides rise.</p>", "text/html")
    found = await findings(web, make_settings(tools="fetch_url,market_pulse"))
    assert list(found) == [*(row.name for row in REWRITES), "Wikipedia", "Hacker News", "market_pulse"]
    working = {name: finding.status for name, finding in found.items() if finding.status != "fail"}
    assert working == {"GitHub file": "ok", "GitHub file list": "warn", "Wikipedia": "ok"}
    assert all(finding.fix for finding in found.values() if finding.status != "ok")


async def test_offline_nothing_is_tried(web, make_settings):
    assert (list(await findings(web, make_settings(offline=True))), web.requests) == (["sites"], [])
