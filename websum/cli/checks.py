"""The checks of `websum doctor`. Each tries the real thing, and says how to mend what it finds."""

from __future__ import annotations

import asyncio
import difflib
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import aclosing
from functools import partial

from websum.convert import markdown_document
from websum.core.errors import WebsumError
from websum.core.prompt_files import load_prompt
from websum.excerpt.model.prompt import excerpt_prompt
from websum.excerpt.rank import rank
from websum.llm.diagnosis import SAMPLE_QUESTION, Finding, diagnose_model
from websum.reader.rewrites import Rewrites, page_url
from websum.reader.rewrites.table import REWRITES
from websum.runtime.deadline import in_thread
from websum.search import SearchQuery, WebSearch
from websum.server.startup import SEARCHING_TOOLS, check_exposure, check_tools, listed_origins, own_instructions
from websum.services import Services
from websum.settings import Settings, variable_names
from websum.text import tokens
from websum.text.plural import plural
from websum.tools import enabled_tools, load_tool
from websum.tools.base import Call
from websum.tools.markets.sources import disabled_sources

_VOCABULARY_SECONDS = 20  # The tokenizer may take this long to download its vocabulary.
_SEMANTIC_SECONDS = 300  # A reranker or embedding model may take this long to download and load.
_SCRIPTED_PAGE = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nConnection: close\r\n\r\n"
    b"<body><script>document.body.append('sum=' + (40 + 2))</script>"
)
# `--live` also reads these sites, which have no rewrite but do have markup of their own.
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


async def examine(settings: Settings, *, live: bool = False) -> AsyncIterator[Finding]:
    """Run every check in turn. One that raises a WebsumError is reported as failed, and the rest still run."""
    checks = {
        "settings": _settings,
        "store": _store,
        "tokenizer": _tokenizer,
        "model": _model,
        "semantic tier": _semantic,
        "search": _search,
        "browser": _browser,
    }
    if live:
        checks["sites"] = try_real_sites
    async with aclosing(Services(settings)) as services:
        for name, check in checks.items():
            try:
                async for finding in check(services):
                    yield finding
            except WebsumError as error:
                yield Finding(name, "fail", settings.redact(error.message), settings.redact(error.hint))


async def _settings(services: Services) -> AsyncIterator[Finding]:
    settings = services.settings
    check_tools(settings)
    own_instructions(settings)
    disabled_sources(settings)
    yield Finding(
        "settings", "ok", f"MAX_TOKENS is {settings.max_tokens}; tools: {', '.join(enabled_tools(settings.tools))}."
    )
    for detail, fix in _likely_mistakes(settings):
        yield Finding("settings", "warn", detail, fix)
    known = [variable_names(name)[0] for name in Settings.model_fields]
    for variable in sorted(os.environ):
        if variable.upper().startswith("WEBSUM_") and not variable.startswith("WEBSUM_TEST_") and variable not in known:
            close = difflib.get_close_matches(variable.upper(), known, 1, 0.8)
            fix = f"Did you mean {close[0]}?" if close else "Unset it."
            yield Finding("settings", "warn", f"{variable} is not a setting.", fix)


def _likely_mistakes(settings: Settings) -> Iterator[tuple[str, str]]:
    """Yield the settings that let a stdio server start but probably do not do what was meant, each with its fix."""
    tools, ceiling = enabled_tools(settings.tools), settings.max_tokens_ceiling
    yield from settings.ignored
    if not settings.base_url and settings.source_of("model_name") and not settings.source_of("base_url"):
        fix = "Set WEBSUM_BASE_URL. The npm websum-mcp assumed http://localhost:8080/v1."
        yield "MODEL_NAME is set, but no BASE_URL, so no model is used.", fix
    for check in (check_exposure, listed_origins):
        try:
            check(settings)
        except WebsumError as error:
            yield f"`serve --http` would not start: {error.message}", error.hint
    if "extract" in tools and not settings.base_url:
        yield "extract is on, but it needs a model.", "Set WEBSUM_BASE_URL, or take it out of WEBSUM_TOOLS."
    if "market_filings" in tools and not settings.contact_email:
        yield "market_filings is on, but the SEC requires a contact address.", "Set WEBSUM_CONTACT_EMAIL."
    if ceiling and ceiling < settings.max_tokens:
        detail = f"A call without max_tokens gets {settings.max_tokens} tokens, above the ceiling of {ceiling}."
        yield detail, f"Set MAX_TOKENS to {ceiling} or less."


async def _store(services: Services) -> AsyncIterator[Finding]:
    if not services.settings.store:
        yield Finding("store", "ok", "It is off: pages stay in memory.")
        return
    store = services.store
    await in_thread(store.remember, "doctor", "probe", "1")  # Only a write shows a full or read-only disk.
    stats = await in_thread(store.stats)
    await in_thread(store.forget, "doctor", "probe")
    if stats["problem"]:
        yield Finding("store", "fail", stats["problem"], "Mend that, or point WEBSUM_DATA_DIR at another folder.")
    else:
        detail = f"{plural(stats['documents'], 'document')}, {stats['bytes'] / 1e6:.1f} MB, in {stats['path']}."
        yield Finding("store", "warn" if stats["hint"] else "ok", detail, stats["hint"] or "")


async def _tokenizer(services: Services) -> AsyncIterator[Finding]:
    tokens.start_loading(services.download_file)
    if await in_thread(tokens.wait_until_exact, _VOCABULARY_SECONDS):
        yield Finding("tokenizer", "ok", f"{tokens.ENCODING} is loaded, so counts are exact.")
    else:
        detail = "Its vocabulary cannot be loaded. Counts are estimates that err high, so replies hold less."
        yield Finding("tokenizer", "warn", detail, f"Save {tokens.VOCABULARY_URL} as {tokens.vocabulary_path()}")


async def _model(services: Services) -> AsyncIterator[Finding]:
    if services.model is None:
        yield Finding("model", "ok", "BASE_URL is not set, so the built-in ranker chooses.")
        return
    for finding in await diagnose_model(services.model, template=excerpt_prompt(services.settings)):
        yield finding


async def _semantic(services: Services) -> AsyncIterator[Finding]:
    if services.semantic:
        sample = markdown_document("sample:", load_prompt("doctor_sample"))
        ranking = rank([sample.whole()], SAMPLE_QUESTION)
        await services.semantic.refine(ranking, deadline=time.monotonic() + _SEMANTIC_SECONDS)
        yield Finding("semantic tier", "ok", "It ranked a sample.")


async def _search(services: Services) -> AsyncIterator[Finding]:
    settings = services.settings
    if settings.offline:
        yield Finding("search", "ok", "Not tried, as websum is offline.")
        return
    try:
        # No page is read, and the domain lists would remove the results that show the provider to work.
        unfiltered = settings.model_copy(update={"allowed_domains": (), "blocked_domains": ()})
        async with aclosing(WebSearch(unfiltered)) as providers:
            answer = await providers.search(SearchQuery("model context protocol", limit=3))
    except WebsumError as error:
        is_needed = SEARCHING_TOOLS & set(enabled_tools(settings.tools))
        detail, fix = settings.redact(error.message), settings.redact(error.hint)
        yield Finding("search", "fail" if is_needed else "warn", detail, fix)
        return
    detail = " ".join((f"{answer.provider} gave {len(answer.hits)} of 3 results.", *answer.notes))
    fix = "Try again later, or set WEBSUM_SEARXNG_URL, WEBSUM_BRAVE_API_KEY or WEBSUM_TAVILY_API_KEY."
    yield Finding("search", "ok", detail) if answer.hits else Finding("search", "warn", detail, fix)


async def _browser(services: Services) -> AsyncIterator[Finding]:
    settings = services.settings
    if settings.browser == "never":
        yield Finding("browser", "ok", "It is off.")
    elif remedy := services.browser.remedy:
        detail = "There is none, so pages that need JavaScript come back partial."
        yield Finding("browser", "fail" if settings.browser == "always" else "warn", detail, f"To have one, {remedy}")
    elif b"sum=42" in await _rendered_sample(settings):
        yield Finding("browser", "ok", "It ran a page's script.")
    else:
        yield Finding(
            "browser", "fail", "It loaded a page but ran no script.", "Point WEBSUM_BROWSER_PATH at Chromium."
        )


async def _rendered_sample(settings: Settings) -> bytes:
    """Serve a scripted page on loopback, and return what the browser makes of it."""

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.read(65536)
        writer.write(_SCRIPTED_PAGE)
        writer.close()

    opened = {"allow_private": ("127.0.0.1",), "allowed_domains": (), "blocked_domains": (), "offline": False}
    async with (
        await asyncio.start_server(serve, "127.0.0.1", 0) as server,
        aclosing(Services(settings.model_copy(update=opened))) as own,
    ):
        return (await own.browser.render(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/")).body


async def try_real_sites(services: Services) -> AsyncIterator[Finding]:
    """Read one real page on each route that websum knows to a site, for `--live`.

    A better source is asked directly, since falling back on the page would hide a fault.
    """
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
