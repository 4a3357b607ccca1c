"""The providers that have a JSON API, which are SearXNG, Brave and Tavily.

Each is a function that returns one page of results, counted from 1, and raises a SearchError or RateLimited.
"""

from __future__ import annotations

import asyncio
import functools
import html
import importlib.resources
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from websum.core.errors import DownloadError, SearchError
from websum.net.pacing import RETRIED_API_STATUSES, retry_after
from websum.search.query import Category, Hit, SearchAnswer, SearchQuery, today
from websum.settings import Settings
from websum.text.loose_json import dig, json_or_text, members

if TYPE_CHECKING:
    import httpx

MAX_REPLY_BYTES = 5_000_000


@dataclass(eq=False)
class RateLimited(Exception):
    """A provider was asked too often. WebSearch words the error, as it does while the provider is then left alone."""

    seconds: float | None = None  # The provider names this wait, if any.


def other_keys(provider: str) -> str:
    """Name the settings that would add a provider other than this one."""
    return " or ".join(f"WEBSUM_{name.upper()}_API_KEY" for name in ("brave", "tavily") if name != provider)


def timed_out(provider: str, seconds: float) -> SearchError:
    hint = "Try again in a few minutes, or raise WEBSUM_REQUEST_TIMEOUT."
    return SearchError("search_timeout", f"{provider} did not answer in {seconds:g} s.", hint, True)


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
    body: dict[str, Any]  # It is empty unless a JSON object came.

    def failure(self, detail: object = None) -> SearchError | RateLimited:
        """Return the error for a reply without results that the provider's own rules did not explain."""
        if self.status == 429:
            return RateLimited(retry_after(self.headers))
        what = "without a list of results" if self.status == 200 else f"HTTP {self.status}"
        said = f": {detail.rstrip('.')}" if isinstance(detail, str) and detail else ""
        message = f"{self.provider} answered {what}{said}."
        if self.status in (400, 422):
            hint = "Try a simpler query with fewer filters."
            return SearchError("bad_search_request", message, hint, http_status=self.status)
        hint = "Try again later, or list another provider in WEBSUM_SEARCH_PROVIDERS."
        return SearchError("search_failed", message, hint, self.status in RETRIED_API_STATUSES, self.status)


class JsonApi:
    """Makes the providers' requests, with no address guard: the operator chose them, and they are often local."""

    def __init__(self, settings: Settings, transport: httpx.AsyncBaseTransport | None) -> None:
        self.settings = settings
        self._transport = transport
        self._client: httpx.AsyncClient | None = None

    async def ask(self, provider: str, method: str, url: str, *, follow: bool = False, **request: Any) -> ProviderReply:
        """Make one request. `follow` is only for requests without a key, since a redirect would carry the key along."""
        import httpx

        from websum.net.failures import connection_error
        from websum.net.responses import read_body
        from websum.net.transport import endpoint_client

        headers = {"Accept": "application/json", "User-Agent": self.settings.user_agent}
        self._client = self._client or endpoint_client(self.settings, headers, self._transport)
        seconds = self.settings.request_timeout
        hint = "Check WEBSUM_SEARXNG_URL and that it is running." if provider == "searxng" else "Check the connection."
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
            raise SearchError("search_failed", f"{provider} sent {problem}.", hint) from None
        except httpx.HTTPError as error:
            cause = connection_error(provider, error) if isinstance(error, httpx.TransportError) else None
            if cause and cause.code in ("certificate", "tls", "proxy"):
                raise SearchError("search_unreachable", cause.message, cause.hint, cause.retryable) from None
            message = f"{provider} could not be reached ({type(error).__name__})."
            raise SearchError("search_unreachable", message, hint, True) from None
        body = json_or_text(received)
        return ProviderReply(provider, response.status_code, response.headers, body if isinstance(body, dict) else {})

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _hits(results: object, date_field: str) -> tuple[Hit, ...]:
    """Read the results of SearXNG or Tavily, which differ only in the name of the date."""
    fields = ("url", "title", "content", date_field, "author", "score")
    return tuple(Hit.of(*map(result.get, fields)) for result in members(results, dict))


def categories_of(provider: str, settings: Settings) -> tuple[Category, ...]:
    if provider != "searxng":
        return "general", "news"
    # SearXNG adds a category's engines to those that its URL names, which would widen the operator's choice.
    names_engines = "engines" in dict(parse_qsl(urlsplit(settings.searxng_url or "").query))
    return ("general",) if names_engines else ("general", "news", "science", "code")


# A word such as `!wp`, `!!g`, `:fr` or `<3` would choose an engine, a redirect, a language or a timeout.
_COMMAND = re.compile(r"(?<!\S)(?:[!:]\S*|<\d+)(?!\S)")
_THROTTLED = re.compile(r"too many requests|captcha", re.IGNORECASE)


async def searxng(api: JsonApi, url: str, query: SearchQuery, number: int) -> SearchAnswer:
    """Ask SearXNG's search API: https://docs.searxng.org/dev/search_api.html"""
    # SearXNG skips the engines that have no date filter, which for code and science is nearly all of them.
    window = query.window if query.category in ("general", "news") else None
    # It has no country parameter, so a country counts only as the region of a language.
    language, _, region = query.language.partition("-")
    region = region.upper() if len(region) == 2 else query.country
    parameters = {
        "q": _COMMAND.sub(r'"\g<0>"', query.words()),
        "format": "json",
        "pageno": str(number),
        "categories": {"general": "", "code": "it"}.get(query.category, query.category),
        "time_range": window,
        "language": f"{language}-{region}" if language and region else language,
    }
    parts = urlsplit(url)  # Its query may hold the operator's own parameters, such as `engines` or `tokens`.
    url = parts._replace(
        path=f"{parts.path.rstrip('/').removesuffix('/search')}/search", query="", fragment=""
    ).geturl()
    reply = await api.ask("searxng", "GET", url, follow=True, params=dict(parse_qsl(parts.query)) | _given(parameters))
    if reply.status != 200 or not isinstance(reply.body.get("results"), list):
        raise _searxng_failure(reply)
    hits = _hits(reply.body["results"], "publishedDate")
    # Some engine is nearly always down, so the list matters only when it explains an empty answer.
    silent = [pair for pair in members(reply.body.get("unresponsive_engines"), list) if len(pair) >= 2]
    if hits or number > 1 or not silent:
        suggestions = tuple(members(reply.body.get("suggestions"), str))
        is_undated = query.window and not window and not all(hit.published for hit in hits)
        notes = ("Results without a date may be older than asked.",) if is_undated else ()
        return SearchAnswer(hits, suggestions=suggestions, notes=notes, more=bool(hits))
    reasons = ", ".join(f"{engine}: {reason}"[:60] for engine, reason, *_ in silent[:4])
    message = f"Some of searxng's engines failed ({reasons})."
    if _THROTTLED.search(reasons):  # The limit is an engine's, so SearXNG itself need not be left alone.
        raise SearchError("rate_limited", message, f"Set {other_keys('searxng')}, or try again in a minute.", True, 429)
    return SearchAnswer(notes=(message,), partial=True)


def _searxng_failure(reply: ProviderReply) -> SearchError | RateLimited:
    if reply.status == 403:
        hint = "Add json to search.formats in its settings.yml."
        return SearchError("search_failed", "searxng refused to answer in JSON (HTTP 403).", hint, http_status=403)
    if reply.status == 429 and "retry-after" not in reply.headers:
        # Its limiter takes any client that is no browser for a bot, so waiting would not help.
        hint = "Set server.limiter: false in its settings.yml, or add this machine to pass_ip in its limiter.toml."
        return SearchError("rate_limited", "searxng's limiter refuses websum (HTTP 429).", hint, http_status=429)
    error = reply.failure(reply.body.get("error"))
    if isinstance(error, SearchError) and reply.status in (200, 401, 404):
        error.hint = "Check that WEBSUM_SEARXNG_URL is a SearXNG instance, with user:password@ if it needs a login."
    return error


_BRAVE_PAGE_SIZE = 20  # Web search gives no more. A request costs the same whatever its count.
# Brave spells these languages in its own way, or knows their region. Any other goes by its base language.
_BRAVE_LANGUAGES = {"ja": "jp", "no": "nb", "pt": "pt-pt", "zh": "zh-hans", "en-gb": "en-gb", "pt-br": "pt-br"}
_BRAVE_LANGUAGES |= dict.fromkeys(("zh-tw", "zh-hk", "zh-hant"), "zh-hant")


async def brave(api: JsonApi, key: str, query: SearchQuery, number: int) -> SearchAnswer:
    """Ask Brave's web or news search: https://api-dashboard.search.brave.com/documentation"""
    news, base = query.category == "news", query.base_language
    parameters = {
        "q": query.words(exclude="NOT ", group="{}"),  # Its operators have no `-site:` and no parentheses.
        "count": _BRAVE_PAGE_SIZE,
        "offset": number - 1,  # It counts pages, not results.
        "country": query.country,
        "search_lang": _BRAVE_LANGUAGES.get(query.language) or _BRAVE_LANGUAGES.get(base, base),
        "freshness": f"{query.since}to{today()}" if query.start_date else query.window and f"p{query.window[0]}",
        "text_decorations": None if news else "false",
    }
    url = f"https://api.search.brave.com/res/v1/{'news' if news else 'web'}/search"
    reply = await api.ask("brave", "GET", url, params=_given(parameters), headers={"X-Subscription-Token": key})
    if reply.status != 200 or not reply.body or "error" in reply.body:
        raise _brave_failure(reply)
    hits = tuple(
        Hit.of(row.get("url"), _plain(row.get("title")), _plain(row.get("description")), row.get("page_age"))
        for row in members(reply.body.get("results") if news else dig(reply.body, "web", "results"), dict)
    )
    more = len(hits) == _BRAVE_PAGE_SIZE if news else dig(reply.body, "query", "more_results_available") is True
    return SearchAnswer(hits, more=more)


def _plain(text: object) -> str:
    return html.unescape(re.sub(r"</?strong>", "", text)) if isinstance(text, str) else ""


def _brave_failure(reply: ProviderReply) -> SearchError | RateLimited:
    """Return the error that Brave's status, body and headers amount to."""
    is_invalid = dig(reply.body, "error", "code") == "SUBSCRIPTION_TOKEN_INVALID"  # It comes under status 422.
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
        return RateLimited(max((reset for limit, left, reset in windows if limit and not left), default=resets[0]))
    return reply.failure(dig(reply.body, "error", "detail"))


_TAVILY_MAX_RESULTS = 20
_TAVILY_MAX_INCLUDED_DOMAINS = 300
_TAVILY_MAX_EXCLUDED_DOMAINS = 150
_TAVILY_COUNTRY_NAMES = {"GB": "united kingdom", "KR": "south korea", "MM": "myanmar"}


async def tavily(api: JsonApi, key: str, query: SearchQuery, number: int) -> SearchAnswer:
    """Ask Tavily, which has one page: https://docs.tavily.com/documentation/api-reference/endpoint/search"""
    body = {
        "query": query.words(with_sites=False),
        "max_results": min(query.limit, _TAVILY_MAX_RESULTS),
        "topic": query.category,
        "start_date": query.start_date and str(query.since),
        "time_range": None if query.start_date else query.freshness,  # The two together are refused.
        "include_domains": query.allowed_domains[:_TAVILY_MAX_INCLUDED_DOMAINS],
        "exclude_domains": query.blocked_domains[:_TAVILY_MAX_EXCLUDED_DOMAINS],
        "country": query.category != "news" and query.country and _country_names().get(query.country),
        "language": query.language if query.base_language == "zh" else query.base_language,
    }
    headers = {"Authorization": f"Bearer {key}"}
    reply = await api.ask("tavily", "POST", "https://api.tavily.com/search", json=_given(body), headers=headers)
    if reply.status in (401, 403):
        raise _refused_key("tavily", reply.status)
    if reply.status in (432, 433):  # These are the plan's limit and the pay-as-you-go limit.
        raise _spent_quota("tavily", reply.status)
    if reply.status != 200 or not isinstance(reply.body.get("results"), list):
        raise reply.failure(dig(reply.body, "detail", "error"))
    notes = ("tavily gives 20 results at most.",) if query.limit > _TAVILY_MAX_RESULTS else ()
    return SearchAnswer(_hits(reply.body["results"], "published_date"), notes=notes)


@functools.cache
def _country_names() -> dict[str, str]:
    """Tavily takes English names in lower case, not codes. The time zone database has a table of them."""
    table = (importlib.resources.files("tzdata") / "zoneinfo" / "iso3166.tab").read_text(encoding="utf-8")
    rows = (line.split("\t") for line in table.splitlines() if line and not line.startswith("#"))
    return {code: name.lower().replace("&", "and") for code, name in rows} | _TAVILY_COUNTRY_NAMES
