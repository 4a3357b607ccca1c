"""SearXNG's search API: https://docs.searxng.org/dev/search_api.html"""

from __future__ import annotations

import re
from urllib.parse import parse_qsl, urlsplit

from websum.core.errors import SearchError
from websum.search.json_api import JsonApi, items, rate_limit
from websum.search.query import Category, Hit, Locale, SearchAnswer, SearchQuery

# A word such as `!wp`, `!!g`, `:fr` or `<3` would choose an engine, a redirect, a language or a timeout.
_COMMAND = re.compile(r"(?<!\S)(?:[!:]\S*|<\d+)(?!\S)")
_THROTTLED = re.compile(r"too many requests|captcha", re.IGNORECASE)


class Searxng:
    categories: tuple[Category, ...] = ("general", "news", "science", "code")

    def __init__(self, api: JsonApi, url: str) -> None:
        self._api = api
        parts = urlsplit(url)
        path = parts.path.rstrip("/").removesuffix("/search")
        self._url = parts._replace(path=f"{path}/search", query="", fragment="").geturl()
        self._own_parameters = dict(parse_qsl(parts.query))  # Such as `engines` or `tokens`.

    async def page(self, query: SearchQuery, locale: Locale, number: int) -> SearchAnswer:
        parameters = {
            "q": _COMMAND.sub(r'"\g<0>"', query.words()),
            "format": "json",
            "pageno": str(number),
            "categories": {"general": "", "code": "it"}.get(query.category, query.category),
            "time_range": query.window,
            "language": _language(locale),
        }
        sent = self._own_parameters | {name: value for name, value in parameters.items() if value}
        reply = await self._api.ask("searxng", "GET", self._url, follow=True, params=sent)
        if reply.status == 403:
            hint = "Add json to search.formats in its settings.yml."
            raise SearchError("search_failed", "searxng refused to answer in JSON (HTTP 403).", hint, http_status=403)
        if reply.status == 429 and "retry-after" not in reply.headers:
            # Its limiter takes any client that is no browser for a bot, so waiting would not help.
            hint = "Set server.limiter: false in its settings.yml, or add this machine to pass_ip in its limiter.toml."
            raise SearchError("rate_limited", "searxng's limiter refuses websum (HTTP 429).", hint, http_status=429)
        if reply.status in (401, 404) or (reply.status == 200 and not isinstance(reply.body.get("results"), list)):
            hint = "Check that WEBSUM_SEARXNG_URL is a SearXNG instance, with user:password@ if it needs a login."
            raise SearchError("search_failed", reply.failure().message, hint, http_status=reply.status)
        if reply.status != 200:
            raise reply.failure(reply.body.get("error"))
        hits = tuple(
            Hit.of(*map(result.get, ("url", "title", "content", "publishedDate", "author", "score")))
            for result in items(reply.body["results"], dict)
        )
        # Some engine is nearly always down, so the list matters only when it explains an empty answer.
        silent = [pair for pair in items(reply.body.get("unresponsive_engines"), list) if len(pair) >= 2]
        if hits or number > 1 or not silent:
            suggestions = tuple(items(reply.body.get("suggestions"), str))
            return SearchAnswer(hits, suggestions=suggestions, more=bool(hits))
        reasons = ", ".join(f"{engine}: {reason}"[:60] for engine, reason, *_ in silent[:4])
        if _THROTTLED.search(reasons):
            raise rate_limit("searxng", None, reasons)
        return SearchAnswer(notes=(f"Some of searxng's engines failed ({reasons}).",), partial=True)


def _language(locale: Locale) -> str:
    """SearXNG has no country parameter: a country counts only as the region of a language."""
    language, _, region = locale.language.partition("-")
    region = region.upper() if len(region) == 2 else locale.country
    return f"{language}-{region}" if language and region else language
