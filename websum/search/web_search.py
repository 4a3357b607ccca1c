"""Runs one search: it asks the providers in order, each with a bounded number of pages and retries."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from websum.core.errors import RefusedError, SearchError, SettingsError
from websum.net.allowance import BRIEF_LIMIT, Allowance
from websum.net.retries import Retries
from websum.net.throttle import Throttle
from websum.net.urls import host_in, page_key
from websum.runtime.deadline import in_thread
from websum.search.providers import Brave, JsonApi, Searxng, Tavily, other_keys
from websum.search.query import Hit, Locale, Provider, SearchAnswer, SearchQuery
from websum.settings import Settings

if TYPE_CHECKING:
    from httpx import AsyncBaseTransport

    from websum.search.keyless import Keyless, KeylessSearch

_SETTING = {"searxng": "searxng_url", "brave": "brave_api_key", "tavily": "tavily_api_key"}
_LONGEST_QUEUE = 8.0  # Seconds that a search waits for its turn while searches are being spaced out.
_REST_AFTER_HANG = 120.0  # Seconds. It is short, since there is often no other provider.


def provider_names(settings: Settings) -> tuple[str, ...]:
    """The providers in the order they are tried. Configuring one turns ddgs off, to keep private queries private."""
    configured = tuple(name for name, setting in _SETTING.items() if getattr(settings, setting))
    return tuple(dict.fromkeys(settings.search_providers)) or configured or ("ddgs",)


class WebSearch:
    """Searches the web through the operator's providers, and remembers their rate limits between searches."""

    def __init__(
        self, settings: Settings, transport: AsyncBaseTransport | None = None, keyless: KeylessSearch | None = None
    ) -> None:
        """`transport` and `keyless` are the seams for tests: ddgs has an HTTP client of its own."""
        self.providers = provider_names(settings)
        self._settings = settings
        self._api = JsonApi(settings, transport)
        self._keyless_search = keyless
        self._keyless: Keyless | None = None
        self._refuses_locale: set[str] = set()
        self._allowances = {
            name: Allowance(name, Throttle(), _LONGEST_QUEUE, _REST_AFTER_HANG, f"Set {other_keys(name)}", SearchError)
            for name in self.providers
        }

    async def search(self, query: SearchQuery) -> SearchAnswer:
        """The first provider's results that has any. Raises SearchError when none answers at all."""
        if self._settings.offline:
            raise RefusedError("offline", "websum is offline.", "Search the saved pages, or unset WEBSUM_OFFLINE.")
        query = query.under(self._settings)
        providers = {name: await self._provider(name) for name in self.providers}
        failures: list[SearchError] = []
        answer = None
        for name, provider in providers.items():
            try:
                answer = await self._collect(name, provider, query)
            except SearchError as error:
                failures.append(replace(error, message=self._safe(error.message)))
            if answer and answer.hits:
                return replace(answer, notes=(*(failure.message for failure in failures), *answer.notes))
        if answer:
            return replace(answer, notes=(*map(str, failures), *answer.notes), partial=answer.partial or bool(failures))
        raise replace(
            next((failure for failure in failures if failure.code == "rate_limited"), failures[0]),
            message=" ".join(failure.message for failure in failures),
        )

    async def aclose(self) -> None:
        if self._keyless:
            self._keyless.close()
        await self._api.aclose()

    async def _provider(self, name: str) -> Provider:
        if name == "ddgs":
            module = await in_thread(import_module, "websum.search.keyless")  # The import is slow.
            self._keyless = self._keyless or module.Keyless(self._settings, self._keyless_search)
            return self._keyless
        if not (value := getattr(self._settings, _SETTING[name])):
            variable = f"WEBSUM_{_SETTING[name].upper()}"
            message = f"WEBSUM_SEARCH_PROVIDERS lists {name}, but {variable} is not set."
            raise SettingsError("bad_setting", message, "Set it, or take the provider off the list.")
        if name == "searxng":
            return Searxng(self._api, value)
        return (Brave if name == "brave" else Tavily)(self._api, value.get_secret_value())

    async def _collect(self, name: str, provider: Provider, query: SearchQuery) -> SearchAnswer:
        """Ask one provider for pages of results until enough pass the filters, or a page brings nothing new."""
        seen: dict[str, Hit] = {}
        hits: list[Hit] = []
        pages: list[SearchAnswer] = []
        for number in range(1, query.max_requests + 1):
            try:
                pages.append(await self._page(name, provider, query, number))
            except SearchError as error:
                if not hits:
                    raise
                pages.append(SearchAnswer(notes=(f"Later results are missing: {error}",), partial=True))
            known = len(seen)
            for hit in pages[-1].hits:
                if host_in(hit.url):
                    seen.setdefault(page_key(hit.url), hit)
            hits = [hit for hit in seen.values() if query.admits(hit.url, hit.published)]
            if len(hits) >= query.limit or len(seen) == known or not pages[-1].more:
                break
        notes = list(dict.fromkeys(note for page in pages for note in page.notes))
        if query.category not in provider.categories:
            notes.append(f"{name} has no {query.category} category, so it made a general search.")
        if name in self._refuses_locale:
            notes.append(f"{name} refused the operator's country or language, so it searched without them.")
        if seen and not hits:
            notes.append(f"The domain and date filters removed all {len(seen)} results.")
        partial = any(page.partial for page in pages)
        return SearchAnswer(
            tuple(hits[: query.limit]), name, pages[0].suggestions, tuple(map(self._safe, notes)), partial
        )

    async def _page(self, name: str, provider: Provider, query: SearchQuery, number: int) -> SearchAnswer:
        """One page of results, without the operator's locale if the provider refuses that."""
        locale = Locale() if name in self._refuses_locale else Locale.of(self._settings)
        try:
            return await self._with_retries(name, provider, query, locale, number)
        except SearchError as error:
            if error.code != "bad_search_request" or locale == Locale():
                raise
        # Each provider takes only some countries and languages, and the lists change.
        page = await self._with_retries(name, provider, query, Locale(), number)
        self._refuses_locale.add(name)
        return page

    async def _with_retries(
        self, name: str, provider: Provider, query: SearchQuery, locale: Locale, number: int
    ) -> SearchAnswer:
        allowance, retries = self._allowances[name], Retries()
        while True:
            async with allowance.turn():
                try:
                    return await provider.page(query, locale, number)
                except SearchError as error:
                    if error.retry_after:
                        allowance.note_limit(error.retry_after)
                    if not await _wait_to_retry(name, error, retries):
                        raise

    def _safe(self, text: str) -> str:
        """Mask and shorten a provider's words, since its error can echo the key, at any length."""
        return self._settings.redact(text)[:300]


async def _wait_to_retry(name: str, error: SearchError, retries: Retries) -> bool:
    """Wait before a provider is asked again. False, at once, if that is not worth it."""
    if error.code == "rate_limited":
        return error.retry_after is not None and await retries.pause(error.retry_after, within=BRIEF_LIMIT)
    # A timeout has had its share of the caller's time, and ddgs has already tried several engines.
    return error.retryable and error.code != "search_timeout" and name != "ddgs" and await retries.pause()
