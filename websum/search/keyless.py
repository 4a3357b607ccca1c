"""Search without a key, through the ddgs library, which reads public search engines' result pages."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from websum.core.errors import SearchError, SettingsError
from websum.search.json_api import rate_limit, timed_out
from websum.search.query import Category, Hit, Locale, SearchAnswer, SearchQuery
from websum.settings import Settings

# Takes "text" or "news", the query, and the options of `DDGS.text`. It blocks.
KeylessSearch = Callable[..., list[dict[str, Any]]]

# Named, because "auto" asks two encyclopedias first and stops once it has enough results.
TEXT_ENGINES = ("duckduckgo", "brave", "startpage", "yahoo", "mojeek")
NEWS_ENGINES = ("duckduckgo", "yahoo", "bing")
_IGNORE_THE_PERIOD = ("mojeek",)
_REGION_SPELLINGS = {"GB": "uk"}
_SEARCHES_AT_ONCE = 3  # Each asks several engines, and bursts are what gets an address blocked.
_EMPTY = (
    "ddgs cannot tell no results from a rate limit: if this query should have some, "
    "retry in a minute or set WEBSUM_BRAVE_API_KEY or WEBSUM_TAVILY_API_KEY."
)


class Keyless:
    categories: tuple[Category, ...] = ("general", "news")

    def __init__(self, settings: Settings, search: KeylessSearch | None = None) -> None:
        self._settings = settings
        self._search = search or self._through_ddgs
        self._threads = ThreadPoolExecutor(_SEARCHES_AT_ONCE, "websum-ddgs")

    async def page(self, query: SearchQuery, locale: Locale, number: int) -> SearchAnswer:
        news = query.category == "news"
        engines = NEWS_ENGINES if news else TEXT_ENGINES
        country = _REGION_SPELLINGS.get(locale.country, locale.country.lower())
        search = functools.partial(
            self._search,
            "news" if news else "text",
            query.words(),
            region=f"{country or 'us'}-{locale.base_language or 'en'}",
            timelimit=query.window and query.window[0],
            max_results=max(query.limit, 10),
            page=number,
            backend=",".join(name for name in engines if not (query.window and name in _IGNORE_THE_PERIOD)),
        )
        seconds = 2 * self._settings.request_timeout  # It asks its engines in rounds.
        try:
            rows = await asyncio.wait_for(asyncio.get_running_loop().run_in_executor(self._threads, search), seconds)
        except SettingsError:
            raise
        except Exception as error:  # The library passes on whatever an engine's parser raised.
            kind = type(error).__name__
            if kind in ("TimeoutError", "TimeoutException"):
                raise timed_out("ddgs", seconds) from None
            if kind == "RatelimitException":
                raise rate_limit("ddgs", None) from None
            if "No results found" not in str(error):
                hint = "Check the connection, or set WEBSUM_SEARXNG_URL, WEBSUM_BRAVE_API_KEY or WEBSUM_TAVILY_API_KEY."
                raise SearchError("search_unreachable", "ddgs reached no search engine.", hint, True) from None
            rows = []  # Also what an engine's 202, 403 or 429 comes to.
        hits = tuple(
            Hit.of(row.get("href") or row.get("url"), row.get("title"), row.get("body"), row.get("date"))
            for row in rows
        )
        return SearchAnswer(hits, notes=() if hits or number > 1 else (_EMPTY,), more=bool(hits))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _through_ddgs(self, kind: str, text: str, **options: Any) -> list[dict[str, Any]]:
        from websum.search.ddgs_client import DdgsClient

        client = DdgsClient(self._settings)
        return client.news(text, **options) if kind == "news" else client.text(text, **options)
