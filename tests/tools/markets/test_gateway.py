import asyncio
from contextlib import aclosing
from dataclasses import replace

import pytest

from tests.site import Response
from tests.tools.markets.world import WEDNESDAY
from websum.core.errors import DownloadError
from websum.core.render import render_text
from websum.services import Services
from websum.tools import load_tool
from websum.tools.base import Call
from websum.tools.markets import calendar, pulse
from websum.tools.markets.gateway import MAX_CACHED_BYTES, OLDEST_FALLBACK, PAUSE_AFTER_TIMEOUT, Gateway
from websum.tools.markets.parsing import Parsed
from websum.tools.markets.sources import SOURCES

URL, SOURCE = "https://source.example/data", replace(SOURCES["cboe"], requests=1000)


class Clock:
    now = WEDNESDAY.timestamp()

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def services(wednesday, clock):
    class Clocked(Services):
        def state_of(self, factory):
            return super().state_of(with_clock if factory is Gateway else factory)

    def with_clock(services):
        return Gateway(services, clock)

    wednesday.serve(URL, "one")
    services = Clocked(wednesday.settings(), wednesday.transport)
    yield services
    await services.aclose()


@pytest.fixture
def get(services):
    return lambda url=URL, source=SOURCE: services.state_of(Gateway).get(source, url, Parsed, 60)


async def test_an_answer_is_shared_and_serves_for_its_lifetime(wednesday, get, clock):
    await asyncio.gather(get(), get(), get())
    wednesday.serve(URL, "two")
    clock.now += 59
    assert (await get()).parsed.value == b"one"
    clock.now += 2
    assert (await get()).parsed.value == b"two"
    assert len(wednesday.requests(URL)) == 2


async def test_a_caller_that_leaves_does_not_cancel_the_others(wednesday, get):
    wednesday.serve(URL, "slow", delay=0.1)
    leaving, staying = asyncio.create_task(get()), asyncio.create_task(get())
    await asyncio.sleep(0)
    leaving.cancel()
    assert (await staying).parsed.value == b"slow"


async def test_an_expired_answer_stands_in_and_says_so(wednesday, services, clock):
    tool = load_tool("market_pulse")
    await tool.run(Call(services), tool.arguments(), WEDNESDAY)
    wednesday.fail(pulse.VIX_URL)
    clock.now += 3600
    result = await tool.run(Call(services), tool.arguments(), WEDNESDAY)
    assert result.status == "partial"
    assert "VIX close 17.25" in render_text(result)
    assert result.notes == ("Failed: Cboe (HTTP 500, so its answer of Wed Oct 14 11:00 ET is used).",)

    clock.now += OLDEST_FALLBACK
    assert "17.25" not in render_text(await tool.run(Call(services), tool.arguments(), WEDNESDAY))


async def test_the_cache_drops_the_least_recently_used(wednesday, get):
    wednesday.serve(URL, b"x" * (MAX_CACHED_BYTES // 3))
    for page in "abcadab":
        await get(f"{URL}?page={page}")
    assert "".join(request.query["page"] for request in wednesday.requests(URL)) == "abcdb"


async def test_past_the_rate_limit_the_source_is_not_called(wednesday, get):
    strict = replace(SOURCE, requests=2)
    await get(f"{URL}?1", strict), await get(f"{URL}?2", strict)
    with pytest.raises(DownloadError, match=r"Try again in \d+ s"):
        await get(f"{URL}?3", strict)
    assert len(wednesday.requests(URL)) == 2


async def test_a_429_pauses_the_source(wednesday, get):
    wednesday.serve(URL, Response(status=429, headers={"Retry-After": 300}))
    with pytest.raises(DownloadError, match="429"):
        await get()
    with pytest.raises(DownloadError, match="rate limit"):
        await get(f"{URL}?other")
    assert len(wednesday.requests(URL)) == 1


async def test_a_source_that_hangs_is_left_alone_by_later_runs_too(wednesday, services, clock):
    wednesday.serve(URL, "", delay=1)
    hasty = Services(wednesday.settings(request_timeout=0.1), wednesday.transport)
    with pytest.raises(DownloadError, match="timed out"):
        await Gateway(hasty, clock).get(SOURCE, URL, Parsed, 60)
    await hasty.aclose()
    wednesday.serve(URL, "awake")
    gateway = services.state_of(Gateway)
    with pytest.raises(DownloadError, match="Try again in 10 minutes"):
        await gateway.get(SOURCE, URL, Parsed, 60)
    clock.now += PAUSE_AFTER_TIMEOUT
    assert (await gateway.get(SOURCE, URL, Parsed, 60)).parsed.value == b"awake"


async def test_a_source_that_hangs_past_the_deadline_is_left_alone_before_it_times_out(wednesday, monkeypatch):
    monkeypatch.setattr("websum.net.pacing.HANG_SECONDS", 0)
    asked, loop = asyncio.Event(), asyncio.get_running_loop()
    wednesday.serve(URL, lambda query: loop.call_soon_threadsafe(asked.set) and "", delay=5)
    async with aclosing(Services(wednesday.settings(request_timeout=60), wednesday.transport)) as services:
        asking = asyncio.create_task(services.state_of(Gateway).get(SOURCE, URL, Parsed, 60))
        await asked.wait()
        asking.cancel()
        await asyncio.gather(asking, return_exceptions=True)
    async with aclosing(Services(wednesday.settings(), wednesday.transport)) as services:
        with pytest.raises(DownloadError, match="not asked again"):
            await services.state_of(Gateway).get(SOURCE, URL, Parsed, 60)


async def test_edgars_passing_500_is_tried_again(wednesday, get):
    answers = iter([Response(status=500), "found"])
    wednesday.serve(URL, lambda query: next(answers))
    assert (await get(source=SOURCES["edgar"])).parsed.value == b"found"


async def test_forex_factory_is_asked_once_across_runs(wednesday):
    for offline in (False, False, True):
        _, result = await wednesday.ask_at(WEDNESDAY, "calendar", {"include_fed": False}, offline=offline)
        assert (result.status, len(result.data["releases"])) == ("success", 1)
    assert len(wednesday.requests(calendar.RELEASES_URL)) == 1


@pytest.mark.parametrize(
    ("settings", "said"), [({"offline": True}, "WEBSUM_OFFLINE"), ({"allowed_domains": "example.org"}, "Cboe")]
)
async def test_the_operators_rules_hold(wednesday, settings, said):
    with pytest.raises(DownloadError, match=said):
        await wednesday.ask_at(WEDNESDAY, "pulse", **settings)
    assert not wednesday.asked()


@pytest.mark.parametrize(
    ("name", "settings", "agent"),
    [
        ("fred", {}, "python-httpx/"),
        ("globenewswire", {}, "python-httpx/"),
        ("nasdaq", {}, "websum/"),
        ("fred", {"user_agent": "mine/1"}, "mine/1"),
    ],
)
async def test_some_sources_get_a_plain_user_agent_unless_one_is_set(wednesday, name, settings, agent):
    wednesday.serve(URL, "one")
    async with aclosing(Services(wednesday.settings(**settings), wednesday.transport)) as services:
        await Gateway(services).get(SOURCES[name], URL, Parsed, 60)
    assert wednesday.requests(URL)[0].headers["User-Agent"].startswith(agent)
