"""Tavily's search: https://docs.tavily.com/documentation/api-reference/endpoint/search"""

from __future__ import annotations

import functools
import importlib.resources

from websum.search.json_api import JsonApi, field, items, refused_key, spent_quota
from websum.search.query import Category, Hit, Locale, SearchAnswer, SearchQuery

_MAX_RESULTS, _MAX_INCLUDED, _MAX_EXCLUDED = 20, 300, 150
_OWN_SPELLINGS = {"GB": "united kingdom", "KR": "south korea", "MM": "myanmar"}


class Tavily:
    categories: tuple[Category, ...] = ("general", "news")

    def __init__(self, api: JsonApi, key: str) -> None:
        self._api = api
        self._key = key

    async def page(self, query: SearchQuery, locale: Locale, number: int) -> SearchAnswer:
        """Tavily has one page."""
        news = query.category == "news"
        body = {
            "query": query.words(with_sites=False),
            "max_results": min(query.limit, _MAX_RESULTS),
            "topic": "news" if news else "general",
            "start_date": query.start_date and str(query.since),
            "time_range": None if query.start_date else query.freshness,  # The two together are refused.
            "include_domains": query.allowed_domains[:_MAX_INCLUDED],
            "exclude_domains": query.blocked_domains[:_MAX_EXCLUDED],
            "country": None if news or not locale.country else _country_names().get(locale.country),
            "language": locale.language if locale.base_language == "zh" else locale.base_language,
        }
        reply = await self._api.ask(
            "tavily",
            "POST",
            "https://api.tavily.com/search",
            json={name: value for name, value in body.items() if value},
            headers={"Authorization": f"Bearer {self._key}"},
        )
        if reply.status in (401, 403):
            raise refused_key("tavily", reply.status)
        if reply.status in (432, 433):  # The plan's limit, and the pay-as-you-go limit.
            raise spent_quota("tavily", reply.status)
        if reply.status != 200 or not isinstance(reply.body.get("results"), list):
            raise reply.failure(field(reply.body, "detail", "error"))
        hits = tuple(
            Hit.of(*map(result.get, ("url", "title", "content", "published_date", "author", "score")))
            for result in items(reply.body["results"], dict)
        )
        return SearchAnswer(hits, notes=("tavily gives 20 results at most.",) if query.limit > _MAX_RESULTS else ())


@functools.cache
def _country_names() -> dict[str, str]:
    """Tavily takes English names in lower case, not codes. The time zone database has a table of them."""
    table = (importlib.resources.files("tzdata") / "zoneinfo" / "iso3166.tab").read_text(encoding="utf-8")
    rows = (line.split("\t") for line in table.splitlines() if line and not line.startswith("#"))
    return {code: name.lower().replace("&", "and") for code, name in rows} | _OWN_SPELLINGS
