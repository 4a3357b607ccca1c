"""Runs one search: it asks the providers in order, each with a bounded number of pages and retries."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from websum.core.errors import RefusedError, SearchError, SettingsError
from websum.net.pacing import BRIEF_LIMIT, Allowance, Retries, Throttle
from websum.net.urls import host_in, page_key
from websum.runtime.deadline import in_thread
from websum.search.providers import JsonApi, RateLimited, brave, categories_of, other_keys, searxng, tavily
from websum.search.query import Hit, SearchAnswer, SearchQuery
from websum.settings import Settings

if TYPE_CHECKING:
    from httpx import AsyncBaseTransport

_SETTING = {"searxng": "searxng_url", "brave": "brave_api_key", "tavily": "tavily_api_key"}
_LONGEST_QUEUE = 8.0  # A search waits so many seconds for its turn while searches are being spaced out.
_REST_AFTER_HANG = 120.0  # A provider that hung is left alone for only so many seconds, as there is often no other.


def provider_names(settings: Settings) -> tuple[str, ...]:
    """Return the providers in the order to try. Configuring one turns ddgs off, to keep queries private."""
    configured = tuple(name for name, setting in _SETTING.items() if getattr(settings, setting))
    return tuple(dict.fromkeys(settings.search_providers)) or configured or ("ddgs",)


def check_providers(settings: Settings) -> None:
    """Raise a SettingsError if a listed provider lacks its URL or key."""
    for name in settings.search_providers:
        if name in _SETTING and not getattr(settings, _SETTING[name]):
            message = f"WEBSUM_SEARCH_PROVIDERS lists {name}, but WEBSUM_{_SETTING[name].upper()} is not set."
            raise SettingsError("bad_setting", message, "Set it, or take the provider off the list.")


class WebSearch:
    """Searches the web through the operator's providers, and remembers their rate limits between searches."""

    def __init__(self, settings: Settings, transport: AsyncBaseTransport | None = None) -> None:
        self.providers = provider_names(settings)
        self._settings = settings
        self._api = JsonApi(settings, transport)
        self._refuses_locale: set[str] = set()
        self._allowances = {
            name: Allowance(name, Throttle(), _LONGEST_QUEUE, _REST_AFTER_HANG, f"Set {other_keys(name)}", SearchError)
            for name in self.providers
        }

    async def search(self, query: SearchQuery) -> SearchAnswer:
        """Return the results of the first provider that has any. Raise a SearchError when none answers at all."""
        if self._settings.offline:
            raise RefusedError("offline", "websum is offline.", "Search the saved pages, or unset WEBSUM_OFFLINE.")
        query = query.under(self._settings)
        check_providers(self._settings)
        failures: list[SearchError] = []
        answer = None
        for name in self.providers:
            try:
                answer = await self._collect(name, query)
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
        await self._api.aclose()

    async def _collect(self, name: str, query: SearchQuery) -> SearchAnswer:
        """Ask one provider for pages of results until enough pass the filters, or a page brings nothing new."""
        asked = query if query.category in categories_of(name, self._settings) else replace(query, category="general")
        seen: dict[str, Hit] = {}
        hits: list[Hit] = []
        pages: list[SearchAnswer] = []
        for number in range(1, query.max_requests + 1):
            try:
                pages.append(await self._page(name, asked, number))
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
        if asked.category != query.category:
            notes.append(f"{name} has no {query.category} category, so it made a general search.")
        if name in self._refuses_locale:
            notes.append(f"{name} refused the operator's country or language, so it searched without them.")
        if seen and not hits:
            notes.append(f"The domain and date filters removed all {len(seen)} results.")
        partial = any(page.partial for page in pages)
        return SearchAnswer(
            tuple(hits[: query.limit]), name, pages[0].suggestions, tuple(map(self._safe, notes)), partial
        )

    async def _page(self, name: str, query: SearchQuery, number: int) -> SearchAnswer:
        """Return one page of results, without the operator's locale if the provider refuses that."""
        without_locale = replace(query, country="", language="")
        if name not in self._refuses_locale and query != without_locale:
            try:
                return await self._with_retries(name, query, number)
            except SearchError as error:  # Each provider takes only some countries and languages, and the lists change.
                if error.code != "bad_search_request":
                    raise
        page = await self._with_retries(name, without_locale, number)
        if query != without_locale:
            self._refuses_locale.add(name)
        return page

    async def _with_retries(self, name: str, query: SearchQuery, number: int) -> SearchAnswer:
        """Ask for one page within the provider's rate limit, and again after a brief limit or a passing fault."""
        allowance, retries = self._allowances[name], Retries()
        while True:
            async with allowance.turn():
                try:
                    return await self._ask(name, query, number)
                except RateLimited as limit:
                    if limit.seconds != 0:
                        allowance.note_limit(limit.seconds)
                    if limit.seconds is None or not await retries.pause(limit.seconds, within=BRIEF_LIMIT):
                        raise allowance.limit_error() from None
                except SearchError as error:
                    # A timeout has had its share of the caller's time, and ddgs has already tried several engines.
                    is_worth_it = error.retryable and error.code not in ("search_timeout", "rate_limited")
                    if not (is_worth_it and name != "ddgs" and await retries.pause()):
                        raise

    async def _ask(self, name: str, query: SearchQuery, number: int) -> SearchAnswer:
        if name == "ddgs":
            await in_thread(import_module, "websum.search.keyless")  # The import is slow.
            from websum.search.keyless import ddgs

            return await ddgs(self._settings, query, number)
        setting = getattr(self._settings, _SETTING[name])
        if name == "searxng":
            return await searxng(self._api, setting, query, number)
        return await (brave if name == "brave" else tavily)(self._api, setting.get_secret_value(), query, number)

    def _safe(self, text: str) -> str:
        """Mask and shorten a provider's words, since its error can echo the key, at any length."""
        return self._settings.redact(text)[:300]
