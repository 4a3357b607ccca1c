import asyncio

import httpx
import pytest

from tests.net.servers import failure
from tests.site import Response
from websum.core.errors import RefusedError
from websum.net.robots import MAX_BYTES, MAX_SITES, Robots

RULES = """\ufeffUser-agent: WebSum\r
Disallow: /private\r
Allow: /private/open\r
Disallow: /*.csv$\r
Crawl-delay: 1.5\r
\r
User-agent: *\r
User-agent: Mozilla\r
Disallow: /\r
Sitemap: /maps/one.xml\r
Sitemap: ftp://example.com/two.xml\r
"""


@pytest.fixture
def robots(make_settings, downloader):
    return lambda transport=None, **changes: Robots(make_settings(**changes), downloader(transport, **changes))


async def allows(robots, url):
    try:
        await robots.require(url)
    except RefusedError:
        return False
    return True


async def test_the_group_for_websum_and_its_longest_rule_decide(site, robots):
    site.add("/robots.txt", RULES, "text/plain")
    paths, shared = ["/", "/private/open/a", "/a.csv?x", "/private/a", "/%70rivate", "/a.csv"], robots()
    verdicts = await asyncio.gather(*(allows(shared, site.origin + path) for path in paths))
    assert verdicts == [True, True, True, False, False, False]
    assert await shared.crawl_delay(site.origin) == 1.5
    assert await shared.sitemaps(site.origin + "/deep/page") == [site.origin + "/maps/one.xml"]
    assert site.hits("/robots.txt") == 1


async def test_a_group_for_the_operators_own_agent(site, robots):
    site.add("/robots.txt", "User-agent: SurveyBot\nDisallow: /", "text/plain")
    assert await allows(robots(), site.origin)
    assert not await allows(robots(user_agent="Mozilla/5.0 (compatible; SurveyBot/2)"), site.origin)


@pytest.mark.parametrize(("status", "allowed"), [(404, True), (403, True), (302, True), (429, False), (500, False)])
async def test_a_missing_file_allows_all_and_a_failing_one_nothing(site, robots, status, allowed):
    site.add("/robots.txt", "", status=status, headers={"Location": "/robots.txt", "Retry-After": "60"})
    assert await allows(robots(), site.origin + "/page") == allowed


async def test_a_site_that_is_down_is_reported_as_such(site, robots):
    site.add("/robots.txt", "", delay=1)
    assert (await failure(robots(request_timeout=0.1).require(site.origin))).code == "timeout"


async def test_only_whole_lines_within_the_size_bound_count(site, robots):
    start = "User-agent: *\nDisallow: /early\n"
    site.add("/robots.txt", start.ljust(MAX_BYTES - len("\nDisallow: /"), "#") + "\nDisallow: /late\n", "text/plain")
    assert [await allows(robots(), site.origin + path) for path in ("/early", "/other")] == [False, True]


async def test_a_redirect_can_be_made_to_obey(site, robots, downloader):
    site.add("/robots.txt", RULES, "text/plain")
    url = site.add("/open", lambda request: Response(status=302, headers={"Location": "/private"}))
    assert (await failure(downloader().get(url, permit=robots().require))).code == "robots_disallowed"
    assert site.hits("/private") == 0


async def test_the_cache_drops_the_site_used_longest_ago(robots):
    asked = []
    shared = robots(httpx.MockTransport(lambda request: asked.append(request.url.host) or httpx.Response(404)))
    for number in [*range(MAX_SITES), 0, MAX_SITES, 0, 1]:
        await shared.require(f"https://site{number}.example/")
    assert (asked.count("site0.example"), asked.count("site1.example")) == (1, 2)
