"""The real ddgs engines, given result pages of the tests' own in place of a network."""

import json
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
from ddgs.base import BaseSearchEngine
from ddgs.engines.duckduckgo_news import DuckduckgoNews
from ddgs.results import TextResult

from websum.core.errors import SettingsError
from websum.search import SearchQuery, WebSearch
from websum.search.keyless import DdgsClient
from websum.settings import Settings

URL = "https://site.test/Annual%20Report.pdf?tag=c%23&sum=1+2"
COUNTED = f"https://r.search.yahoo.com/_ylt=A/RU={quote(URL, safe='')}/RK=2/RS=x"
PAGES = {
    ("text", "duckduckgo"): f'<div class="body"><h2>Report</h2><a href="{URL}">Sales rose.</a></div>',
    ("text", "yahoo"): f'<div class="relsrch"><div class="Title"><a href="{COUNTED}"><h3>Report</h3></a></div></div>',
    ("news", "duckduckgo"): json.dumps({"results": [{"url": URL, "title": "Report", "excerpt": "Up."}]}),
    ("news", "yahoo"): f'<div id="web"><li><a></a><h4><a href="{COUNTED}">Report</a></h4></li></div>',
    ("news", "bing"): f'<div class="newsitem" url="{URL}" data-title="Report"><span aria-label="WHEN"></span></div>',
}


@pytest.fixture
def answering(monkeypatch):
    """Only one engine has results."""

    def choose(chosen, when=""):
        def request(engine, *arguments, **options):
            return PAGES[chosen].replace("WHEN", when) if (engine.category, engine.name) == chosen else None

        monkeypatch.setattr(BaseSearchEngine, "request", request)
        monkeypatch.setattr(DuckduckgoNews, "_get_vqd", lambda engine, query: "1")
        monkeypatch.setattr("websum.search.keyless.TEXT_ENGINES", ("duckduckgo", "yahoo"))

    return choose


async def search(category, settings=None, **filters):
    query = SearchQuery("report", 1, category="news" if category == "news" else "general", **filters)
    return (await WebSearch(settings or Settings()).search(query)).hits


@pytest.mark.parametrize("engine", PAGES)
async def test_an_engines_url_is_kept(answering, engine):
    answering(engine)
    assert [(hit.url, hit.title) for hit in await search(engine[0])] == [(URL, "Report")]
    assert TextResult(href=URL).href != URL, "ddgs no longer spoils URLs, or it has been changed for everyone"


async def test_hours_on_bing_are_not_days(answering):
    answering(("news", "bing"), "5 hours ago")
    (hit,) = await search("news", freshness="day")
    assert timedelta(hours=5) <= datetime.now(UTC) - hit.published_at < timedelta(hours=6)
    answering(("news", "bing"), "vor 5 Stunden")
    assert [hit.published for hit in await search("news", freshness="day")] == [""]


async def test_ddgs_has_the_same_proxy_and_certificates(answering, monkeypatch, tmp_path):
    answering(("text", "duckduckgo"))
    monkeypatch.setenv("all_proxy", "socks5://user_a:p%40ss@127.0.0.1:1080")
    assert DdgsClient(Settings())._proxy == "socks5://user_a:p%40ss@127.0.0.1:1080"
    (tmp_path / "junk.pem").write_text("not a certificate")
    with pytest.raises(SettingsError, match="WEBSUM_CA_BUNDLE"):
        await search("text", Settings(ca_bundle=tmp_path / "junk.pem"))
