"""One request to a provider's JSON API, and the failures that all of them share."""

from __future__ import annotations

import asyncio
import json
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from websum.core.errors import DownloadError, SearchError
from websum.net.retries import RETRIED_API_STATUSES, retry_after
from websum.settings import Settings

if TYPE_CHECKING:
    import httpx

MAX_REPLY_BYTES = 5_000_000


@dataclass(eq=False)
class RateLimitError(SearchError):
    retry_after: float | None = None  # Seconds, when the provider says.


def rate_limit(provider: str, retry_after: float | None, cause: str = "") -> RateLimitError:
    when = "a minute or so" if retry_after is None else _duration(retry_after)
    keys = " or ".join(f"WEBSUM_{name.upper()}_API_KEY" for name in ("brave", "tavily") if name != provider)
    message = f"{provider} hit a rate limit{f' ({cause})' if cause else ''}."
    return RateLimitError("rate_limited", message, f"Retry in {when}, or set {keys}.", True, 429, retry_after)


def spent_quota(provider: str, status: int) -> SearchError:
    hint = "Raise the plan's limit, or list another provider in WEBSUM_SEARCH_PROVIDERS."
    return SearchError("quota_exceeded", f"The {provider} plan's quota is used up.", hint, http_status=status)


def refused_key(provider: str, status: int) -> SearchError:
    hint = f"Check WEBSUM_{provider.upper()}_API_KEY."
    return SearchError("bad_key", f"{provider} refused the API key.", hint, http_status=status)


@dataclass(frozen=True, slots=True)
class ProviderReply:
    provider: str
    status: int
    headers: httpx.Headers
    body: dict[str, Any]  # Empty unless a JSON object came.

    def failure(self, detail: object = None) -> SearchError:
        """For a reply without results that the provider's own rules did not explain."""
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
    """Providers are the operator's own choice and often local, so this client has no address guard."""

    def __init__(self, settings: Settings, transport: httpx.AsyncBaseTransport | None) -> None:
        self._settings = settings
        self._transport = transport
        self._client: httpx.AsyncClient | None = None

    async def ask(self, provider: str, method: str, url: str, *, follow: bool = False, **request: Any) -> ProviderReply:
        """`follow` is for requests without a key, since a redirect would carry the key along."""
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
            raise SearchError("search_failed", f"{provider} sent {problem}.", _check(provider)) from None
        except httpx.HTTPError as error:
            cause = connection_error(provider, error) if isinstance(error, httpx.TransportError) else None
            if cause and cause.code in ("certificate", "tls", "proxy"):
                raise SearchError("search_unreachable", cause.message, cause.hint, cause.retryable) from None
            message = f"{provider} could not be reached ({type(error).__name__})."
            raise SearchError("search_unreachable", message, _check(provider), True) from None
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
    hint = "Try again, or raise WEBSUM_REQUEST_TIMEOUT."
    return SearchError("search_timeout", f"{provider} did not answer in {seconds:g} s.", hint, True)


def field(value: object, *path: str) -> Any:
    """`value[a][b]`, or None where the JSON has another shape."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def items(value: object, kind: type) -> list[Any]:
    return [item for item in value if isinstance(item, kind)] if isinstance(value, list) else []


def _check(provider: str) -> str:
    return "Check WEBSUM_SEARXNG_URL and that it is running." if provider == "searxng" else "Check the connection."


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds > 2 * size:
            return f"{math.ceil(seconds / size)} {unit}"
    return f"{max(math.ceil(seconds), 1)} s"
