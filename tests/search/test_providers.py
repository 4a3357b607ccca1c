"""Each provider's requests and replies, through the transport seam. No real provider is called."""

import asyncio
import inspect
import json
import time
from datetime import timedelta

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.core.errors import RefusedError, SearchError, SettingsError
from websum.search import SearchQuery, WebSearch, keyless, provider_names
from websum.search.query import today
from websum.settings import Settings

SEARXNG = {"searxng_url": "http://searx.test"}
BRAVE = {"brave_api_key": "brave-secret"}
TAVILY = {"tavily_api_key": "tavily-secret"}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("websum.net.pacing.FIRST_PAUSE", 0.001)


@pytest.fixture(autouse=True)
def ddgs_answers(monkeypatch):
    """Puts a function in place of the library's search. Until a test gives one, asking ddgs fails the test."""

    def use(search):
        monkeypatch.setattr(keyless.DdgsClient, "_search_sync", lambda client, *given, **more: search(*given, **more))

    use(lambda *arguments, **options: pytest.fail("ddgs was asked"))
    return use


def results(*numbers, host="site.test"):
    return [{"url": f"https://{host}/{number}", "title": f"Title {number}"} for number in numbers]


def ok(*numbers):
    """A reply that every provider reads."""
    return httpx.Response(200, json={"results": results(*numbers), "web": {"results": results(*numbers)}})


class Scripted:
    """Answers in turn, and repeats the last."""

    def __init__(self, *replies, **settings):
        self.replies, self.requests = replies, []
        self.web = WebSearch(Settings(**settings), httpx.MockTransport(self._answer))

    def _answer(self, request):
        self.requests.append(request)
        reply = self.replies[min(len(self.requests), len(self.replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        return reply(request) if callable(reply) else reply

    def sent(self, index=0):
        request = self.requests[index]
        return json.loads(request.content) if request.method == "POST" else dict(request.url.params)

    async def search(self, text="tides", limit=2, **filters):
        return await self.web.search(SearchQuery(text, limit, **filters))

    async def failure(self):
        with pytest.raises(SearchError) as caught:
            await self.search()
        return caught.value


def test_configuring_a_provider_turns_ddgs_off():
    assert provider_names(Settings()) == ("ddgs",)
    assert provider_names(Settings(**TAVILY, **SEARXNG)) == ("searxng", "tavily")
    assert provider_names(Settings(**SEARXNG, search_providers="DDGS, searxng")) == ("ddgs", "searxng")


async def test_a_failing_private_searxng_leaks_no_query():
    scripted = Scripted(httpx.ConnectError("refused"), **SEARXNG)
    assert "WEBSUM_SEARXNG_URL" in (await scripted.failure()).hint
    assert [request.url.host for request in scripted.requests] == ["searx.test"] * 3


async def test_falls_back_in_order_and_says_why():
    scripted = Scripted(
        httpx.Response(401), ok(), ok(1, 2), search_providers="tavily,searxng,brave", **SEARXNG, **BRAVE, **TAVILY
    )
    answer = await scripted.search()
    assert [request.url.host for request in scripted.requests] == [
        "api.tavily.com",
        "searx.test",
        "api.search.brave.com",
    ]
    assert (answer.provider, answer.notes, answer.partial) == ("brave", ("tavily refused the API key.",), False)


async def test_a_listed_provider_needs_its_setting():
    with pytest.raises(SettingsError, match="WEBSUM_BRAVE_API_KEY"):
        await Scripted(search_providers="brave").search()


async def test_offline_sends_nothing():
    scripted = Scripted(offline=True)
    with pytest.raises(RefusedError):
        await scripted.search()
    assert scripted.requests == []


@pytest.mark.parametrize("url", ["http://searx.test/in", "searx.test/in/", "http://searx.test/in/search"])
async def test_searxng_request(url):
    scripted = Scripted(ok(1, 2), searxng_url=url, user_location="at", search_language="DE")
    await scripted.search("css !important :has", freshness="week", category="news", allowed_domains=("site.test",))
    assert scripted.requests[0].url.path == "/in/search"
    assert scripted.sent() == {
        "q": 'css "!important" ":has" site:site.test',
        "format": "json",
        "pageno": "1",
        "categories": "news",
        "time_range": "week",
        "language": "de-AT",
    }


async def test_a_dated_search_for_code_keeps_searxngs_engines_and_filters_here():
    rows = [results(1)[0] | {"publishedDate": "2001-01-01T00:00:00"}, *results(2)]
    scripted = Scripted(httpx.Response(200, json={"results": rows}), **SEARXNG)
    answer = await scripted.search(freshness="week", category="code")
    assert (scripted.sent()["categories"], "time_range" in scripted.sent()) == ("it", False)
    assert ([hit.title for hit in answer.hits], len(answer.notes)) == (["Title 2"], 1)


async def test_a_category_does_not_widen_the_operators_engines():
    scripted = Scripted(ok(1, 2), searxng_url="http://searx.test/?engines=wiki")
    assert "no news category" in (await scripted.search(category="news")).notes[0]
    assert (scripted.sent()["engines"], "categories" in scripted.sent()) == ("wiki", False)


async def test_searxng_pages_until_it_has_enough_or_nothing_new():
    enough, repeating = Scripted(ok(1, 2), ok(2, 3, 4), **SEARXNG), Scripted(ok(1, 2), **SEARXNG)
    assert [hit.title for hit in (await enough.search(limit=3)).hits] == ["Title 1", "Title 2", "Title 3"]
    assert enough.sent(1)["pageno"] == "2"
    assert (len((await repeating.search(limit=25)).hits), len(repeating.requests)) == (2, 2)


async def test_a_failing_later_page_keeps_the_first():
    answer = await Scripted(ok(1), httpx.Response(429), **SEARXNG).search()
    assert (len(answer.hits), answer.partial) == (1, True)


async def test_searxng_explains_an_empty_answer():
    def silent(reason):
        return Scripted(
            httpx.Response(200, json={"results": [], "unresponsive_engines": [["bing", reason]]}), **SEARXNG
        )

    assert "bing: timeout" in (await silent("timeout").search()).notes[0]
    assert (await silent("Suspended: too many requests").failure()).code == "rate_limited"


async def test_brave_request_and_paging():
    first = {"query": {"more_results_available": True}, "web": {"results": results(*range(20))}}
    first["web"]["results"][0] |= {"description": "A <strong>Vec</strong>&lt;T&gt;", "page_age": f"{today()}T08:00:00"}
    scripted = Scripted(
        httpx.Response(200, json=first), ok(*range(20, 40)), **BRAVE, user_location="JP", search_language="ja"
    )
    since = today() - timedelta(40)
    answer = await scripted.search("word " * 200, 25, start_date=since, blocked_domains=("spam.test",))
    assert (len(answer.hits), answer.hits[0].snippet, answer.hits[0].published) == (25, "A Vec<T>", str(today()))
    assert scripted.requests[0].headers["X-Subscription-Token"] == "brave-secret"
    assert scripted.sent(1) == {
        "q": "word " * 48 + "NOT site:spam.test",
        "count": "20",
        "offset": "1",
        "country": "JP",
        "search_lang": "jp",
        "freshness": f"{since}to{today()}",
        "text_decorations": "false",
    }


async def test_brave_news_and_an_answer_without_a_web_section():
    scripted = Scripted(
        httpx.Response(200, json={"results": results(1)}), httpx.Response(200, json={"type": "search"}), **BRAVE
    )
    assert len((await scripted.search(category="news", freshness="day")).hits) == 1
    assert (scripted.requests[0].url.path, scripted.sent()["freshness"]) == ("/res/v1/news/search", "pd")
    assert "no science category" in (await scripted.search(category="science")).notes[0]


async def test_a_refused_country_is_dropped_once_and_for_all():
    scripted = Scripted(httpx.Response(422, json={"error": {"code": "VALIDATION"}}), ok(1), **BRAVE, user_location="IS")
    assert "country" in (await scripted.search()).notes[0]
    await scripted.search()
    assert [scripted.sent(index).get("country") for index in range(3)] == ["IS", None, None]


async def test_tavily_request():
    dated = results(1)[0] | {"published_date": today().strftime("Mon, %d %b %Y 10:00:00 GMT"), "score": 0.9}
    scripted = Scripted(httpx.Response(200, json={"results": [dated]}), **TAVILY, user_location="de")
    answer = await scripted.search(
        limit=25, freshness="week", start_date=today() - timedelta(90), allowed_domains=("site.test",)
    )
    assert (answer.hits[0].published, answer.hits[0].score, len(scripted.requests)) == (str(today()), 0.9, 1)
    assert scripted.requests[0].headers["Authorization"] == "Bearer tavily-secret"
    assert scripted.sent() == {
        "query": "tides",
        "max_results": 20,
        "topic": "general",
        "start_date": str(today() - timedelta(7)),
        "include_domains": ["site.test"],
        "country": "germany",
    }
    await scripted.search(category="news", freshness="day")
    assert scripted.sent(1) == {"query": "tides", "max_results": 2, "topic": "news", "time_range": "day"}


@pytest.mark.parametrize(
    ("provider", "reply", "code", "said", "requests"),
    [
        (SEARXNG, httpx.Response(403), "search_failed", "search.formats", 1),
        (SEARXNG, httpx.Response(200, text="<html>"), "search_failed", "WEBSUM_SEARXNG_URL", 1),
        (SEARXNG, httpx.Response(200, content=b" " * 6_000_000), "search_failed", "5 MB", 1),
        (SEARXNG, httpx.Response(429), "rate_limited", "server.limiter: false", 1),
        (
            SEARXNG,
            httpx.Response(429, headers={"Retry-After": "60"}),
            "rate_limited",
            "BRAVE_API_KEY or WEBSUM_TAVILY",
            1,
        ),
        (BRAVE, httpx.Response(422, json={"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}), "bad_key", "BRAVE", 1),
        (BRAVE, httpx.Response(302, headers={"Location": "https://other.test"}), "search_failed", "302", 1),
        (BRAVE, httpx.Response(503), "search_failed", "503", 3),
        (TAVILY, httpx.Response(432), "quota_exceeded", "quota", 1),
        (
            TAVILY,
            httpx.Response(400, json={"detail": {"error": "Bad tavily-secret"}}),
            "bad_search_request",
            "Bad ***",
            1,
        ),
        (TAVILY, httpx.Response(429, headers={"Retry-After": "60"}), "rate_limited", "try again in 60 s", 1),
        (TAVILY, httpx.Response(429, headers={"Retry-After": "0"}), "rate_limited", "WEBSUM_BRAVE_API_KEY", 3),
    ],
)
async def test_failures_name_their_cause_after_bounded_retries(provider, reply, code, said, requests):
    scripted = Scripted(reply, **provider)
    error = await scripted.failure()
    assert (error.code, len(scripted.requests)) == (code, requests)
    assert said in str(error)


def brave_limit(remaining, limit="1, 2000"):
    headers = {"X-RateLimit-Limit": limit, "X-RateLimit-Remaining": remaining, "X-RateLimit-Reset": "1, 864000"}
    return httpx.Response(429, headers=headers)


@pytest.mark.parametrize(("reply", "wait"), [(brave_limit("1, 0"), "10 days"), (httpx.Response(429), "60 s")])
async def test_a_spent_limit_is_not_asked_again_and_is_told_in_the_same_words(reply, wait):
    scripted = Scripted(reply, **BRAVE)
    first, later = await scripted.failure(), await scripted.failure()
    assert (first.message, len(scripted.requests)) == (later.message, 1)
    assert first.hint == f"Set WEBSUM_TAVILY_API_KEY, or try again in {wait}." and later.hint[:40] == first.hint[:40]


async def test_searches_at_once_take_turns_after_a_limit_per_second():
    served = []

    def one_a_second(request):
        if served and time.monotonic() - served[-1] < 0.5:
            return brave_limit("0, 0", limit="1, 0")
        served.append(time.monotonic())
        return ok(1)

    scripted = Scripted(one_a_second, **BRAVE)
    assert all(answer.hits for answer in await asyncio.gather(*(scripted.search() for _ in range(3))))


async def test_a_silent_provider_times_out_once():
    scripted = Scripted(lambda request: asyncio.Event().wait(), **SEARXNG, request_timeout=0.05)
    assert ((await scripted.failure()).code, len(scripted.requests)) == ("search_timeout", 1)
    assert "not asked again" in (await scripted.failure()).hint and len(scripted.requests) == 1


@pytest.mark.parametrize(("hang_seconds", "code"), [(0, "left_alone"), (600, "quota_exceeded")])
async def test_a_provider_rests_if_its_caller_gave_up_late(monkeypatch, hang_seconds, code):
    monkeypatch.setattr("websum.net.pacing.HANG_SECONDS", hang_seconds)
    asked = asyncio.Event()

    async def hang(request):
        asked.set()
        await asyncio.Event().wait()

    scripted = Scripted(hang, httpx.Response(432), **TAVILY)
    searching = asyncio.create_task(scripted.search())
    await asked.wait()
    searching.cancel()
    await asyncio.gather(searching, return_exceptions=True)
    assert (await scripted.failure()).code == code


async def test_results_are_held_to_the_filters():
    rows = [
        *results(1, host="docs.site.test"),
        *results(2, host="ads.site.test"),
        *results(3, host="notsite.test"),
        *results("1/?utm_source=feed#top", host="www.docs.site.test"),
        results(4)[0] | {"publishedDate": "2001-01-01T00:00:00"},
        {"url": "javascript:alert(1)"},
    ]
    scripted = Scripted(
        httpx.Response(200, json={"results": rows}),
        **SEARXNG,
        allowed_domains="site.test",
        blocked_domains="ads.site.test",
    )
    assert [hit.url for hit in (await scripted.search(limit=9, freshness="year")).hits] == ["https://docs.site.test/1"]
    with pytest.raises(RefusedError, match="operator"):
        await scripted.search(allowed_domains=("notsite.test",))


async def test_tavily_is_told_the_language():
    scripted = Scripted(ok(1), **TAVILY, search_language="pt_BR")
    await scripted.search()
    assert scripted.sent()["language"] == "pt"


async def test_a_result_is_shown_without_its_secrets_and_read_with_them():
    rows = [{"url": "https://site.test/a;jsessionid=1F?rlkey=k3Zq8v&utm_source=x"}]
    (hit,) = (await Scripted(httpx.Response(200, json={"results": rows}), **SEARXNG).search(limit=1)).hits
    assert (hit.url, hit.address) == ("https://site.test/a?rlkey=***", "https://site.test/a?rlkey=k3Zq8v")
    assert "k3Zq8v" not in repr(hit)


async def test_ddgs_is_asked_for_what_the_library_has(ddgs_answers):
    from ddgs.ddgs import DDGS
    from ddgs.engines import ENGINES

    calls = []

    def ddgs(kind, text, **options):
        calls.append((kind, text, options))
        return [{"href" if kind == "text" else "url": "https://site.test/1", "title": "Tides", "body": "Twice a day"}]

    ddgs_answers(ddgs)
    scripted = Scripted(user_location="GB", search_language="en-gb")
    for category in ("general", "news"):
        assert (await scripted.search(limit=1, category=category, freshness="month")).hits[0].snippet == "Twice a day"
    for kind, _, options in calls:
        assert (options["region"], options["timelimit"]) == ("uk-en", "m")
        assert options.keys() <= inspect.signature(DDGS._search_sync).parameters.keys()
        assert set(options["backend"].split(",")) <= ENGINES[kind].keys() - {"mojeek"}
    assert set(keyless.TEXT_ENGINES) <= ENGINES["text"].keys()


async def test_ddgs_failures(ddgs_answers):
    from ddgs.exceptions import DDGSException, RatelimitException, TimeoutException

    def raising(error):
        def ddgs(*arguments, **options):
            raise error

        ddgs_answers(ddgs)
        return Scripted()

    empty = await raising(DDGSException("No results found.")).search()
    assert (empty.hits, "rate limit" in empty.notes[0]) == ((), True)
    errors = RatelimitException(), TimeoutException(), DDGSException("ConnectError")
    assert [(await raising(e).failure()).code for e in errors] == [
        "rate_limited",
        "search_timeout",
        "search_unreachable",
    ]


names = st.sampled_from(["results", "web", "url", "title", "content", "publishedDate", "score", "unresponsive_engines"])
leaves = (
    st.none() | st.integers() | st.text(max_size=8) | st.sampled_from(["https://site.test/1", "http://[", "http://a:b"])
)
documents = st.recursive(leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=4))
rows = st.lists(st.dictionaries(names, documents, max_size=6), max_size=3)


@given(st.sampled_from([SEARXNG, BRAVE, TAVILY]), documents | rows.map(lambda r: {"results": r, "web": {"results": r}}))
def test_any_json_gives_hits_or_a_search_error(provider, body):
    try:
        answer = asyncio.run(Scripted(httpx.Response(200, content=json.dumps(body)), **provider).search())
    except SearchError as error:
        assert error.hint
    else:
        assert all(hit.url == "https://site.test/1" for hit in answer.hits)
