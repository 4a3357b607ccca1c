"""The providers that have a JSON API, which are SearXNG, Brave and Tavily, and the failures that they share."""

from __future__ import annotations

import asyncio
import functools
import html
import importlib.resources
import json
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from websum.core.errors import DownloadError, SearchError
from websum.net.retries import RETRIED_API_STATUSES, retry_after
from websum.search.query import Category, Hit, Locale, SearchAnswer, SearchQuery, today
from websum.settings import Settings
from websum.text.plural import wait_in_words

if TYPE_CHECKING:
    import httpx

MAX_REPLY_BYTES = 5_000_000


def other_keys(provider: str) -> str:
    """The settings that would add a provider other than this one."""
    return " or ".join(f"WEBSUM_{name.upper()}_API_KEY" for name in ("brave", "tavily") if name != provider)


def rate_limit(provider: str, retry_after: float | None, cause: str = "") -> SearchError:
    """The error for a provider's rate limit, with when to retry and what else to set up."""
    when = "a minute or so" if retry_after is None else wait_in_words(retry_after)
    hint = f"Retry in {when}, or set {other_keys(provider)}."
    message = f"{provider} hit a rate limit{f' ({cause})' if cause else ''}."
    return SearchError("rate_limited", message, hint, True, 429, retry_after=retry_after)


def _spent_quota(provider: str, status: int) -> SearchError:
    hint = "Raise the plan's limit, or list another provider in WEBSUM_SEARCH_PROVIDERS."
    return SearchError("quota_exceeded", f"The {provider} plan's quota is used up.", hint, http_status=status)


def _refused_key(provider: str, status: int) -> SearchError:
    hint = f"Check WEBSUM_{provider.upper()}_API_KEY."
    return SearchError("bad_key", f"{provider} refused the API key.", hint, http_status=status)


@dataclass(frozen=True, slots=True)
class ProviderReply:
    """What a provider's API answered."""

    provider: str
    status: int
    headers: httpx.Headers
    body: dict[str, Any]  # Empty unless a JSON object came.

    def failure(self, detail: object = None) -> SearchError:
        """The error for a reply without results that the provider's own rules did not explain."""
        if self.status == 429:
            return rate_limit(self.provider, retry_after(self.headers))
        what = "without a list of results" if self.status == 200 else f"HTTP {self.status}"
        said = f": {detail.rstrip('.')}" if isinstance(detail, str) and detail else ""
        code = "bad_search_request" if self.status in (400, 422) else "search_failed"
        hint = "Try again later, or list another provider in WEBSUM_SEARCH_PROVIDERS."
        if code == "bad_search_request":
            hint = "Try a simpler query with fewer filters."
        retryable = self.status in RETRIED_API_STATUSES
        return SearchError(code, f"{self.provider} answered {what}{said}.", hint, retryable, self.status)


class JsonApi:
    """Makes the providers' requests, with no address guard: the operator chose them, and they are often local."""

    def __init__(self, settings: Settings, transport: httpx.AsyncBaseTransport | None) -> None:
        self._settings = settings
        self._transport = transport
        self._client: httpx.AsyncClient | None = None

    async def ask(self, provider: str, method: str, url: str, *, follow: bool = False, **request: Any) -> ProviderReply:
        """Make one request. `follow` is only for requests without a key, since a redirect would carry the key along."""
        import httpx

        from websum.net.failures import connection_error
        from websum.net.responses import read_body
        from websum.net.transport import endpoint_client

        headers = {"Accept": "application/json", "User-Agent": self._settings.user_agent}
        self._client = self._client or endpoint_client(self._settings, headers, self._transport)
        seconds = self._settings.request_timeout
        try:
            async with (
                asyncio.timeout(seconds),
                self._client.stream(method, url, follow_redirects=follow, **request) as response,
            ):
                received = await read_body(response, MAX_REPLY_BYTES)
        except TimeoutError:
            raise timed_out(provider, seconds) from None
        except DownloadError as error:
            problem = "over 5 MB" if error.code == "too_large" else "a reply that cannot be decompressed"
            raise SearchError("search_failed", f"{provider} sent {problem}.", _connection_hint(provider)) from None
        except httpx.HTTPError as error:
            cause = connection_error(provider, error) if isinstance(error, httpx.TransportError) else None
            if cause and cause.code in ("certificate", "tls", "proxy"):
                raise SearchError("search_unreachable", cause.message, cause.hint, cause.retryable) from None
            message = f"{provider} could not be reached ({type(error).__name__})."
            raise SearchError("search_unreachable", message, _connection_hint(provider), True) from None
        try:
            body = json.loads(received)
        except (ValueError, RecursionError):
            body = {}
        body = body if isinstance(body, dict) else {}
        return ProviderReply(provider, response.status_code, response.headers, body)

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()


def timed_out(provider: str, seconds: float) -> SearchError:
    hint = "Try again in a few minutes, or raise WEBSUM_REQUEST_TIMEOUT."
    return SearchError("search_timeout", f"{provider} did not answer in {seconds:g} s.", hint, True)


def _field(value: object, *path: str) -> Any:
    """`value[a][b]`, or None where the JSON has another shape."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _items(value: object, kind: type) -> list[Any]:
    """The members of a JSON list that are of this kind. Any other value has none."""
    return [item for item in value if isinstance(item, kind)] if isinstance(value, list) else []


def _connection_hint(provider: str) -> str:
    return "Check WEBSUM_SEARXNG_URL and that it is running." if provider == "searxng" else "Check the connection."


# A word such as `!wp`, `!!g`, `:fr` or `<3` would choose an engine, a redirect, a language or a timeout.
_COMMAND = re.compile(r"(?<!\S)(?:[!:]\S*|<\d+)(?!\S)")
_THROTTLED = re.compile(r"too many requests|captcha", re.IGNORECASE)


class Searxng:
    """SearXNG's search API: https://docs.searxng.org/dev/search_api.html"""

    def __init__(self, api: JsonApi, url: str) -> None:
        self._api = api
        parts = urlsplit(url)
        path = parts.path.rstrip("/").removesuffix("/search")
        self._url = parts._replace(path=f"{path}/search", query="", fragment="").geturl()
        self._own_parameters = dict(parse_qsl(parts.query))  # Such as `engines` or `tokens`.
        # SearXNG adds a category's engines to those that are named, which would widen the operator's choice.
        has_engines = "engines" in self._own_parameters
        self.categories: tuple[Category, ...] = ("general",) if has_engines else ("general", "news", "science", "code")

    async def page(self, query: SearchQuery, locale: Locale, number: int) -> SearchAnswer:
        category = query.category if query.category in self.categories else "general"
        # SearXNG skips the engines that have no date filter, which for code and science is nearly all of them.
        window = query.window if category in ("general", "news") else None
        parameters = {
            "q": _COMMAND.sub(r'"\g<0>"', query.words()),
            "format": "json",
            "pageno": str(number),
            "categories": {"general": "", "code": "it"}.get(category, category),
            "time_range": window,
            "language": _searxng_language(locale),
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
            for result in _items(reply.body["results"], dict)
        )
        # Some engine is nearly always down, so the list matters only when it explains an empty answer.
        silent = [pair for pair in _items(reply.body.get("unresponsive_engines"), list) if len(pair) >= 2]
        if hits or number > 1 or not silent:
            suggestions = tuple(_items(reply.body.get("suggestions"), str))
            is_undated = query.window and not window and not all(hit.published for hit in hits)
            notes = ("Results without a date may be older than asked.",) if is_undated else ()
            return SearchAnswer(hits, suggestions=suggestions, notes=notes, more=bool(hits))
        reasons = ", ".join(f"{engine}: {reason}"[:60] for engine, reason, *_ in silent[:4])
        if _THROTTLED.search(reasons):
            raise rate_limit("searxng", None, reasons)
        return SearchAnswer(notes=(f"Some of searxng's engines failed ({reasons}).",), partial=True)


def _searxng_language(locale: Locale) -> str:
    """SearXNG has no country parameter: a country counts only as the region of a language."""
    language, _, region = locale.language.partition("-")
    region = region.upper() if len(region) == 2 else locale.country
    return f"{language}-{region}" if language and region else language


_BRAVE_PAGE_SIZE = 20  # The most that web search gives. A request costs the same whatever its count.
_BRAVE_LANGUAGES = {"ja": "jp", "no": "nb", "pt": "pt-pt", "zh": "zh-hans", "zh-tw": "zh-hant", "zh-hk": "zh-hant"}
_BRAVE_REGIONAL_LANGUAGES = ("en-gb", "pt-br", "zh-hant")


class Brave:
    """Brave's web and news search: https://api-dashboard.search.brave.com/documentation"""

    categories: tuple[Category, ...] = ("general", "news")

    def __init__(self, api: JsonApi, key: str) -> None:
        self._api = api
        self._key = key

    async def page(self, query: SearchQuery, locale: Locale, number: int) -> SearchAnswer:
        news = query.category == "news"
        parameters = {
            "q": query.words(exclude="NOT ", group="{}"),  # Its operators have no `-site:` and no parentheses.
            "count": _BRAVE_PAGE_SIZE,
            "offset": number - 1,  # In pages, not results.
            "country": locale.country,
            "search_lang": _brave_language(locale),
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
            raise _brave_failure(reply)
        results = _items(reply.body.get("results") if news else _field(reply.body, "web", "results"), dict)
        hits = tuple(
            Hit.of(
                result.get("url"),
                _without_emphasis(result.get("title")),
                _without_emphasis(result.get("description")),
                result.get("page_age"),
            )
            for result in results
        )
        more = len(hits) == _BRAVE_PAGE_SIZE if news else _field(reply.body, "query", "more_results_available") is True
        return SearchAnswer(hits, more=more)


def _brave_language(locale: Locale) -> str:
    if locale.language in _BRAVE_REGIONAL_LANGUAGES:
        return locale.language
    return _BRAVE_LANGUAGES.get(locale.language) or _BRAVE_LANGUAGES.get(locale.base_language, locale.base_language)


def _without_emphasis(text: object) -> str:
    return html.unescape(re.sub(r"</?strong>", "", text)) if isinstance(text, str) else ""


def _brave_failure(reply: ProviderReply) -> SearchError:
    """The error that Brave's status, body and headers amount to."""
    is_invalid = _field(reply.body, "error", "code") == "SUBSCRIPTION_TOKEN_INVALID"  # It comes under status 422.
    if is_invalid or reply.status in (401, 403):
        return _refused_key("brave", reply.status)
    if reply.status == 402:
        return _spent_quota("brave", reply.status)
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
    return reply.failure(_field(reply.body, "error", "detail"))


_TAVILY_MAX_RESULTS = 20
_TAVILY_MAX_INCLUDED_DOMAINS = 300
_TAVILY_MAX_EXCLUDED_DOMAINS = 150
_TAVILY_COUNTRY_NAMES = {"GB": "united kingdom", "KR": "south korea", "MM": "myanmar"}


class Tavily:
    """Tavily's search: https://docs.tavily.com/documentation/api-reference/endpoint/search"""

    categories: tuple[Category, ...] = ("general", "news")

    def __init__(self, api: JsonApi, key: str) -> None:
        self._api = api
        self._key = key

    async def page(self, query: SearchQuery, locale: Locale, number: int) -> SearchAnswer:
        """Tavily has one page."""
        news = query.category == "news"
        body = {
            "query": query.words(with_sites=False),
            "max_results": min(query.limit, _TAVILY_MAX_RESULTS),
            "topic": "news" if news else "general",
            "start_date": query.start_date and str(query.since),
            "time_range": None if query.start_date else query.freshness,  # The two together are refused.
            "include_domains": query.allowed_domains[:_TAVILY_MAX_INCLUDED_DOMAINS],
            "exclude_domains": query.blocked_domains[:_TAVILY_MAX_EXCLUDED_DOMAINS],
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
            raise _refused_key("tavily", reply.status)
        if reply.status in (432, 433):  # The plan's limit, and the pay-as-you-go limit.
            raise _spent_quota("tavily", reply.status)
        if reply.status != 200 or not isinstance(reply.body.get("results"), list):
            raise reply.failure(_field(reply.body, "detail", "error"))
        hits = tuple(
            Hit.of(*map(result.get, ("url", "title", "content", "published_date", "author", "score")))
            for result in _items(reply.body["results"], dict)
        )
        return SearchAnswer(
            hits, notes=("tavily gives 20 results at most.",) if query.limit > _TAVILY_MAX_RESULTS else ()
        )


@functools.cache
def _country_names() -> dict[str, str]:
    """Tavily takes English names in lower case, not codes. The time zone database has a table of them."""
    table = (importlib.resources.files("tzdata") / "zoneinfo" / "iso3166.tab").read_text(encoding="utf-8")
    rows = (line.split("\t") for line in table.splitlines() if line and not line.startswith("#"))
    return {code: name.lower().replace("&", "and") for code, name in rows} | _TAVILY_COUNTRY_NAMES
