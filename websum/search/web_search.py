"""Runs one search: it asks the providers in order, each with a bounded number of pages and retries."""

from __future__ import annotations

import time
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from websum.core.errors import RefusedError, SearchError, SettingsError
from websum.net.retries import Retries
from websum.net.throttle import Throttle
from websum.net.urls import host_in, page_key
from websum.runtime.deadline import in_thread
from websum.search.providers import Brave, JsonApi, Searxng, Tavily, rate_limit
from websum.search.query import Hit, Locale, Provider, SearchAnswer, SearchQuery
from websum.settings import Settings
from websum.text.plural import wait_in_words

if TYPE_CHECKING:
    from httpx import AsyncBaseTransport

    from websum.search.keyless import Keyless, KeylessSearch

_SETTING = {"searxng": "searxng_url", "brave": "brave_api_key", "tavily": "tavily_api_key"}
_LONGEST_WAIT = 2.0  # A rate limit that ends sooner is waited out.
_LONGEST_QUEUE = 8.0  # Seconds that a search waits for its turn while searches are being paced.
_LONGEST_REST = 600.0  # Ask again after this, in case the plan was raised.
_PACING_LASTS = 60.0  # Seconds for which searches are paced after a brief rate limit.
_REST_AFTER_TIMEOUT = 120.0  # Seconds for which a provider that hung is not asked, so that it slows one search only.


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
        # Each of these holds, for a provider, until the `time.monotonic()` beside it.
        self._paced: dict[str, tuple[Throttle, float]] = {}
        self._resting: dict[str, tuple[SearchError, float]] = {}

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
        retries = Retries()
        while True:
            await self._take_turn(name)
            try:
                return await provider.page(query, locale, number)
            except SearchError as error:
                self._learn_from(name, error)
                if error.code == "rate_limited":
                    is_retried = error.retry_after is not None and await retries.pause(
                        error.retry_after, within=_LONGEST_WAIT
                    )
                else:  # A timeout has had its share of the caller's time, and ddgs has already tried several engines.
                    is_retried = (
                        error.retryable and error.code != "search_timeout" and name != "ddgs" and await retries.pause()
                    )
                if not is_retried:
                    raise

    async def _take_turn(self, name: str) -> None:
        """Wait for the provider's pace. While it is being left alone, repeat the error that led to that."""
        if (resting := self._resting.get(name)) and time.monotonic() < resting[1]:
            raise replace(resting[0])
        throttle, until = self._paced.get(name, (Throttle(), 0))
        if time.monotonic() < until and not await throttle.take_turn(_LONGEST_QUEUE):
            raise rate_limit(name, throttle.wait())

    def _learn_from(self, name: str, error: SearchError) -> None:
        """Leave a provider alone after a timeout or a long rate limit, and pace its searches after a brief one."""
        if error.code == "search_timeout":
            hint = f"It is not asked again for {wait_in_words(_REST_AFTER_TIMEOUT)}."
            self._resting[name] = replace(error, hint=hint), time.monotonic() + _REST_AFTER_TIMEOUT
        elif error.retry_after and error.retry_after > _LONGEST_WAIT:
            self._resting[name] = error, time.monotonic() + min(error.retry_after, _LONGEST_REST)
        elif error.retry_after:
            throttle, _ = self._paced.get(name, (Throttle(1, error.retry_after), 0))
            throttle.pause(error.retry_after)
            self._paced[name] = throttle, time.monotonic() + _PACING_LASTS

    def _safe(self, text: str) -> str:
        """Mask and shorten a provider's words, since its error can echo the key, at any length."""
        return self._settings.redact(text)[:300]
