"""Brave's web and news search: https://api-dashboard.search.brave.com/documentation"""

from __future__ import annotations

import html
import re

from websum.core.errors import SearchError
from websum.search.json_api import JsonApi, ProviderReply, field, items, rate_limit, refused_key, spent_quota
from websum.search.query import Category, Hit, Locale, SearchAnswer, SearchQuery, today

_PAGE_SIZE = 20  # The most that web search gives. A request costs the same whatever its count.
_LANGUAGES = {"ja": "jp", "no": "nb", "pt": "pt-pt", "zh": "zh-hans", "zh-tw": "zh-hant", "zh-hk": "zh-hant"}
_REGIONAL = ("en-gb", "pt-br", "zh-hant")


class Brave:
    categories: tuple[Category, ...] = ("general", "news")

    def __init__(self, api: JsonApi, key: str) -> None:
        self._api = api
        self._key = key

    async def page(self, query: SearchQuery, locale: Locale, number: int) -> SearchAnswer:
        news = query.category == "news"
        parameters = {
            "q": query.words(),
            "count": _PAGE_SIZE,
            "offset": number - 1,  # In pages, not results.
            "country": locale.country,
            "search_lang": _language(locale),
            "freshness": f"{query.since}to{today()}" if query.start_date else query.window and f"p{query.window[0]}",
            "text_decorations": None if news else "false",
        }
        reply = await self._api.ask(
            "brave",
            "GET",
            f"https://api.search.brave.com/res/v1/{'news' if news else 'web'}/search",
            params={name: value for name, value in parameters.items() if value},
            headers={"X-Subscription-Token": self._key},
        )
        if reply.status != 200 or not reply.body or "error" in reply.body:
            raise _failure(reply)
        results = items(reply.body.get("results") if news else field(reply.body, "web", "results"), dict)
        hits = tuple(
            Hit.of(
                result.get("url"),
                _plain(result.get("title")),
                _plain(result.get("description")),
                result.get("page_age"),
            )
            for result in results
        )
        more = len(hits) == _PAGE_SIZE if news else field(reply.body, "query", "more_results_available") is True
        return SearchAnswer(hits, more=more)


def _language(locale: Locale) -> str:
    if locale.language in _REGIONAL:
        return locale.language
    return _LANGUAGES.get(locale.language) or _LANGUAGES.get(locale.base_language, locale.base_language)


def _plain(text: object) -> str:
    return html.unescape(re.sub(r"</?strong>", "", text)) if isinstance(text, str) else ""


def _failure(reply: ProviderReply) -> SearchError:
    if (
        reply.status in (401, 403) or field(reply.body, "error", "code") == "SUBSCRIPTION_TOKEN_INVALID"
    ):  # That is a 422.
        return refused_key("brave", reply.status)
    if reply.status == 402:
        return spent_quota("brave", reply.status)
    # Each header has one number per window, the second's and the month's. A limit of 0 is no limit.
    limits, remaining, resets = (
        [int(number) for number in re.findall(r"\d{1,9}", reply.headers.get(f"x-ratelimit-{name}", ""))]
        for name in ("limit", "remaining", "reset")
    )
    if reply.status == 429 and resets:
        windows = zip(limits or [1] * len(resets), remaining, resets, strict=False)
        return rate_limit(
            "brave", max((reset for limit, left, reset in windows if limit and not left), default=resets[0])
        )
    return reply.failure(field(reply.body, "error", "detail"))
