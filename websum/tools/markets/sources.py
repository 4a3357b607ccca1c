"""Every market source, declared once. `status` reads this module, so it imports nothing heavy."""

from __future__ import annotations

import difflib
from dataclasses import dataclass
from typing import Any, Literal

from websum.core.errors import RefusedError, SettingsError
from websum.settings import Settings

MINUTE = 60
HOUR = 60 * MINUTE


@dataclass(frozen=True, slots=True)
class MarketSource:
    """One source, with the limits that websum keeps to."""

    name: str  # WEBSUM_MARKET_DISABLED takes this name.
    title: str
    # It publishes public data, offers a feed, is the operator's search provider, or has unclear terms.
    kind: Literal["open", "feed", "search", "gray"]
    requests: int  # At most so many are made in `per_seconds`.
    per_seconds: float
    cache_seconds: float
    needs_contact: bool = False
    retries_500: bool = False  # Its HTTP 500 is often a busy moment.
    saved: bool = False  # Its answer is also kept in the store, as separate CLI runs would exceed its limit.
    # Some never answer a user agent that begins like a browser's. They get the library's name, or websum's alone.
    agent: Literal["default", "library", "websum"] = "default"


# EDGAR allows 10 requests a second, StockTwits 200 an hour and Forex Factory 2 in five minutes.
# The others publish no limit, so theirs are a courtesy.
# Bing and Google offer their feeds to personal feed readers only. Nasdaq's and Yahoo's endpoints are undocumented.
SOURCES = {
    source.name: source
    for source in (
        MarketSource("edgar", "SEC EDGAR", "open", 5, 1, 2 * MINUTE, needs_contact=True, retries_500=True),
        MarketSource("fred", "FRED", "open", 60, MINUTE, 30 * MINUTE, agent="library"),
        MarketSource("cboe", "Cboe", "open", 10, MINUTE, 30 * MINUTE),
        MarketSource("finra", "FINRA", "open", 30, MINUTE, 6 * HOUR),
        MarketSource("federal_reserve", "Federal Reserve", "open", 10, MINUTE, 5 * MINUTE),
        MarketSource("forex_factory", "Forex Factory", "feed", 2, 5 * MINUTE, HOUR, saved=True),
        MarketSource("stocktwits", "StockTwits", "feed", 200, HOUR, 2 * MINUTE),
        MarketSource("yahoo_news", "Yahoo Finance", "feed", 30, MINUTE, 5 * MINUTE),
        MarketSource("seeking_alpha", "Seeking Alpha", "feed", 30, MINUTE, 5 * MINUTE),
        MarketSource("web_search", "Web search", "search", 30, MINUTE, 5 * MINUTE),
        MarketSource("cnbc", "CNBC", "feed", 10, MINUTE, 5 * MINUTE),
        MarketSource("marketwatch", "MarketWatch", "feed", 10, MINUTE, 5 * MINUTE),
        MarketSource("globenewswire", "GlobeNewswire", "feed", 10, MINUTE, 2 * MINUTE, agent="library"),
        MarketSource("bing_news", "Bing News", "gray", 30, MINUTE, 5 * MINUTE),
        MarketSource("google_news", "Google News", "gray", 20, MINUTE, 5 * MINUTE),
        MarketSource("nasdaq", "Nasdaq", "gray", 3, 1, 6 * HOUR, agent="websum"),
        MarketSource("yahoo_quotes", "Yahoo quotes", "gray", 60, MINUTE, MINUTE),
    )
}
_DROPPED_SOURCES = {"pr_newswire"}  # It is no mistake to have turned one of these off.


def disabled_sources(settings: Settings) -> set[str]:
    """Return the names in WEBSUM_MARKET_DISABLED. A misspelt one is an error, since its source would stay on."""
    names = {name.replace("-", "_") for name in settings.market_disabled}
    for unknown in sorted(names - SOURCES.keys() - _DROPPED_SOURCES):
        close = [name for name in SOURCES if unknown in name] or difflib.get_close_matches(unknown, SOURCES, 1)
        hint = f"Did you mean {' or '.join(close)}?" if close else f"Choose from {', '.join(SOURCES)}."
        raise SettingsError("bad_setting", f"WEBSUM_MARKET_DISABLED: there is no source {unknown[:40]!r}.", hint)
    return names


def refusal(source: MarketSource, settings: Settings) -> RefusedError | None:
    """Return why the source must not be called, if so."""
    if source.name in disabled_sources(settings):
        hint = f"The operator can take {source.name} out of WEBSUM_MARKET_DISABLED."
        return RefusedError("source_disabled", f"{source.title} is disabled.", hint)
    if source.kind == "gray" and not settings.market_gray:
        message = f"{source.title} is off, as its terms are unclear."
        return RefusedError("source_gray", message, "The operator can set WEBSUM_MARKET_GRAY=1.")
    if source.needs_contact and not settings.contact_email:
        message = f"{source.title} was not called: it requires a contact address."
        return RefusedError("contact_missing", message, "Set WEBSUM_CONTACT_EMAIL.")
    return None


def source_table(settings: Settings) -> list[dict[str, Any]]:
    """Return one row a source, for `status`."""
    states = {
        "source_disabled": "disabled",
        "source_gray": "needs WEBSUM_MARKET_GRAY",
        "contact_missing": "needs WEBSUM_CONTACT_EMAIL",
    }
    return [
        {
            "name": source.name,
            "class": source.kind,
            "rate_limit": f"{source.requests}/{source.per_seconds:g}s",
            "cache_seconds": source.cache_seconds,
            "state": states[refused.code] if (refused := refusal(source, settings)) else "on",
        }
        for source in SOURCES.values()
    ]
