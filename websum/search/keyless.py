"""Search without a key, through the ddgs library, which reads public search engines' result pages.

Importing ddgs is slow, so this module is imported on first use.

Two faults of the library are mended here. It unquotes every result's URL, which turns `Annual%20Report.pdf` into
`Annual+Report.pdf` and `c%23` into `c#`. And it reads any number in a date from Bing News as days, "5 hours ago"
included. The mending is done in subclasses, since the program around websum may use ddgs too.
"""

from __future__ import annotations

import asyncio
import functools
import json
import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import httpx
from ddgs.ddgs import DDGS
from ddgs.engines import ENGINES
from ddgs.engines.yahoo_news import extract_date
from ddgs.exceptions import RatelimitException, TimeoutException
from ddgs.results import BaseResult, NewsResult, TextResult

from websum.core.errors import SearchError, SettingsError
from websum.net.transport import Proxies, tls_context
from websum.search.providers import RateLimited, timed_out
from websum.search.query import Hit, SearchAnswer, SearchQuery
from websum.settings import Settings

# The engines are named because "auto" asks two encyclopedias first, and stops once it has enough results. Releases of
# ddgs add and drop engines, so only those that the installed one has are kept.
_WANTED_ENGINES = ("duckduckgo", "brave", "startpage", "yahoo", "bing", "mojeek")
TEXT_ENGINES = tuple(name for name in _WANTED_ENGINES if name in ENGINES["text"])
NEWS_ENGINES = tuple(name for name in _WANTED_ENGINES if name in ENGINES["news"])
_ENGINES_WITHOUT_DATE_FILTER = ("mojeek",)
_REGION_SPELLINGS = {"GB": "uk"}
_SEARCHES_AT_ONCE = 3  # Each asks several engines, and bursts are what gets an address blocked.
_EMPTY = (
    "ddgs cannot tell no results from a rate limit: if this query should have some, "
    "retry in a minute or set WEBSUM_BRAVE_API_KEY or WEBSUM_TAVILY_API_KEY."
)


@functools.cache
def _threads(pid: int) -> ThreadPoolExecutor:
    """Return this process's threads for the library, which blocks. A forked child has none of its parent's."""
    return ThreadPoolExecutor(_SEARCHES_AT_ONCE, "websum-ddgs")


async def ddgs(settings: Settings, query: SearchQuery, number: int) -> SearchAnswer:
    """Return one page of results, as the functions of `providers` do."""
    seconds = 2 * settings.request_timeout  # It asks its engines in rounds.
    try:
        searching = _threads(os.getpid()).submit(_search, settings, query, number)
        rows = await asyncio.wait_for(asyncio.wrap_future(searching), seconds)
    except SettingsError:
        raise
    except (TimeoutError, TimeoutException):
        raise timed_out("ddgs", seconds) from None
    except RatelimitException:
        raise RateLimited from None
    except Exception as error:  # The library passes on whatever an engine's parser raised.
        if "No results found" not in str(error):
            hint = "Check the connection, or set WEBSUM_SEARXNG_URL, WEBSUM_BRAVE_API_KEY or WEBSUM_TAVILY_API_KEY."
            raise SearchError("search_unreachable", "ddgs reached no search engine.", hint, True) from None
        rows = []  # An engine's 202, 403 or 429 also comes to this.
    hits = tuple(
        Hit.of(row.get("href") or row.get("url"), row.get("title"), row.get("body"), row.get("date")) for row in rows
    )
    return SearchAnswer(hits, notes=() if hits or number > 1 else (_EMPTY,), more=bool(hits))


def _search(settings: Settings, query: SearchQuery, number: int) -> list[dict[str, Any]]:
    client = DdgsClient(settings)
    search, engines = (client.news, NEWS_ENGINES) if query.category == "news" else (client.text, TEXT_ENGINES)
    country = _REGION_SPELLINGS.get(query.country, query.country.lower())
    return search(
        query.words(),
        region=f"{country or 'us'}-{query.base_language or 'en'}",
        timelimit=query.window and query.window[0],
        max_results=max(query.limit, 10),
        page=number,
        backend=",".join(name for name in engines if not (query.window and name in _ENGINES_WITHOUT_DATE_FILTER)),
    )


class _KeepsUrl(BaseResult):
    """A result whose URL is stored as the engine gave it."""

    def __setattr__(self, name: str, value: str) -> None:
        (object if name in ("href", "url") else BaseResult).__setattr__(self, name, value)


@dataclass
class _TextResult(_KeepsUrl, TextResult):
    pass


@dataclass
class _NewsResult(_KeepsUrl, NewsResult):
    pass


def _mended(engine: Any) -> Any:
    """Return a subclass of one of the library's engines, without the two faults."""

    class MendedEngine(engine):  # type: ignore[misc]
        result_type = _NewsResult if engine.category == "news" else _TextResult

        def extract_results(self, html_text: str) -> Any:
            results = super().extract_results(html_text)
            if (self.category, self.name) == ("news", "duckduckgo"):  # It pays no heed to `result_type`.
                for result, sent in zip(results, json.loads(html_text).get("results", []), strict=True):
                    vars(result)["url"] = sent.get("url")
            return results

        def post_extract_results(self, results: Any) -> Any:
            if (self.category, self.name) != ("news", "bing"):
                return super().post_extract_results(results)
            for result in results:
                result.date = extract_date(result.date)  # Yahoo's reads the unit, and leaves alone what has none.
            return results

    return MendedEngine


class DdgsClient(DDGS):
    """The library's client with the mended engines, and with websum's proxy and certificates."""

    def __init__(self, settings: Settings) -> None:
        if bundle := settings.ca_bundle:
            tls_context(settings)  # It names the fault in a bad bundle, which ddgs would not.
        verify = str(bundle) if bundle and bundle.is_file() else True
        super().__init__(
            os.environ.get("DDGS_PROXY") or _proxy(), math.ceil(settings.request_timeout / 2), verify=verify
        )

    def _get_engines(self, category: str, backend: str) -> list[Any]:
        engines = (ENGINES[category][name] for name in backend.split(","))
        return [_mended(engine)(self._proxy, self._timeout, verify=self._verify) for engine in engines]


def _proxy() -> str | None:
    """Return the URL of the proxy that websum's own requests would take, with its login."""
    if not (proxy := Proxies().choose(httpx.URL("https://duckduckgo.com/"))):
        return None
    return str(proxy.url.copy_with(username=proxy.auth[0], password=proxy.auth[1]) if proxy.auth else proxy.url)
