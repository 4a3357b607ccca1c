"""The checks of `websum doctor --live`, which read one real page on each route that websum knows to a site."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

from websum.core.errors import WebsumError
from websum.llm.diagnosis import Finding
from websum.reader.rewrites import Rewrites, page_url
from websum.reader.rewrites.table import REWRITES
from websum.services import Services
from websum.text.plural import plural
from websum.tools import enabled_tools, load_tool
from websum.tools.base import Call

# Sites that are read from their own pages, but that websum treats in a way of their own.
_OWN_PAGES = {
    "Wikipedia": "https://en.wikipedia.org/wiki/Tide",
    "Hacker News": "https://news.ycombinator.com/item?id=8863",
}
# Between them, these calls ask every market source that is turned on.
_MARKET_CALLS: dict[str, dict[str, object]] = {
    "market_news": {"symbols": "AAPL", "include_market": True},
    "market_filings": {"symbol": "AAPL"},
    "market_calendar": {"days": 3},
    "market_sentiment": {"symbol": "AAPL"},
    "market_pulse": {},
}
_REPORT_IT = "If it lasts, the site may have changed: update websum, or report this line."


async def try_real_sites(services: Services) -> AsyncIterator[Finding]:
    """Try each route in turn. A better source is asked directly, since falling back on the page would hide a fault."""
    if services.settings.offline:
        yield Finding("sites", "warn", "Not tried, as websum is offline.", "Unset WEBSUM_OFFLINE.")
        return
    rewrites = Rewrites(services.settings, services.downloader)
    checks: dict[str, Callable[[], Awaitable[tuple[str, str]]]] = {}
    for row in REWRITES if services.settings.rewrites else ():
        checks[row.name] = partial(_try_rewrite, services, rewrites, row.example)
    for name, url in _OWN_PAGES.items():
        checks[name] = partial(_try_page, services, url)
    for name in _MARKET_CALLS:
        if name in enabled_tools(services.settings.tools):
            checks[name] = partial(_try_market_tool, services, name)
    for name, check in checks.items():
        try:
            outcome, shortfall = await check()
        except WebsumError as error:
            masked = error.redacted(services.settings.redact)
            yield Finding(name, "fail", masked.message, masked.hint)
        else:
            yield Finding(name, "warn", shortfall, _REPORT_IT) if shortfall else Finding(name, "ok", outcome)


# Each of these returns what was read, and what that lacks.


async def _try_rewrite(services: Services, rewrites: Rewrites, example: str) -> tuple[str, str]:
    download, _ = await rewrites.read(page_url(example))
    document = await services.converter.convert(download)
    return f"{example} gave {plural(len(document.markdown), 'character')}.", download.shortfall


async def _try_page(services: Services, url: str) -> tuple[str, str]:
    reading = await services.reader.read(url, max_age=0)
    shortfall = " ".join(reading.notes) if reading.partial else ""
    return f"{url} gave {plural(len(reading.document.markdown), 'character')}.", shortfall


async def _try_market_tool(services: Services, name: str) -> tuple[str, str]:
    tool = load_tool(name)
    result = await tool.run(Call(services), tool.arguments.parse(_MARKET_CALLS[name] | {"max_tokens": 10_000}))
    return result.summary, result.notes[0] if result.status == "partial" else ""
