"""`fetch_url`: a page whole when it fits, and otherwise the part that was asked for."""

from __future__ import annotations

import asyncio
import math
import re
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from websum.core.document import View
from websum.core.errors import DownloadError
from websum.core.refs import is_ref
from websum.core.result import Result
from websum.tools.base import Call, Tool
from websum.tools.fetch.arguments import FetchArguments
from websum.tools.fetch.find import show_matches, show_no_match
from websum.tools.fetch.outline import show_outline
from websum.tools.fetch.page import Page, open_page
from websum.tools.fetch.paging import read_on, show_in_order
from websum.tools.fetch.wishes import asks_for_links, asks_for_overview

if TYPE_CHECKING:
    from websum.reader.reader import Reading


async def fetch(call: Call, arguments: FetchArguments) -> Result:
    if not (is_ref(arguments.url) or call.settings.offline):
        call.services.converter.warm()  # The first worker starts while the reader's libraries load.
    call.progress("reading the page")
    reading = await _read_in_time(call, arguments)
    page = await asyncio.to_thread(open_page, reading, arguments, call.budget(arguments.max_tokens))
    result = await _reply(call, replace(page, ref_lasts=reading.on_disk or call.face != "cli"))
    if result.truncated:
        call.services.usage["page_tokens_saved"] += max(page.tokens - page.shown_tokens(result.passages), 0)
    return result


async def _read_in_time(call: Call, arguments: FetchArguments) -> Reading:
    """Waiting for a turn, the download, a browser and the conversion each have a limit, and together take long."""
    settings = call.settings
    waits_longer = settings.summarizer_timeout or settings.request_timeout > (call.patience or 0)
    deadline = (replace(call, patience=None) if waits_longer else call).deadline(arguments.timeout, math.inf)
    try:
        async with asyncio.timeout(deadline - time.monotonic() if deadline < math.inf else None):
            return await _read(call, arguments)
    except TimeoutError:
        allowed = round(deadline - call.started, 3)
        is_capped = settings.deadline_ceiling and allowed >= settings.deadline_ceiling
        hint = "Try again, or use another source." if is_capped else f"Call again with a timeout above {allowed:g}."
        raise DownloadError("timeout", f"Reading the page timed out after {allowed:g} s.", hint, True) from None


async def _read(call: Call, arguments: FetchArguments) -> Reading:
    reader, view = call.services.reader, View(arguments.selector, arguments.exclude, arguments.format)
    if call.local:
        url, _, fragment = call.local.url.partition("#")
        return replace(await reader.read_bytes(replace(call.local, url=url), view), fragment=fragment)
    ref, _, fragment = arguments.url.partition("#")
    if is_ref(ref) and fragment and not re.match(r"[bB]?\d", fragment):  # A ref takes a URL's fragments too.
        return replace(await reader.read(ref, view=view), fragment=fragment)
    return await reader.read(arguments.url, view=view, max_age=arguments.max_age)


async def _reply(call: Call, page: Page) -> Result:
    arguments, context = page.arguments, page.arguments.context
    if arguments.find:
        if matches := await asyncio.to_thread(show_matches, page):
            return matches
        if not context or page.reads_in_order:
            return await asyncio.to_thread(show_no_match, page)
        page = page.noting("No match for find.")
    if page.reads_in_order:
        is_surprise = context and arguments.start == 1
        page = page.noting("Leave out start to search by context.") if is_surprise else page
        return await asyncio.to_thread(show_in_order, page)
    excerpt_links = arguments.links or ("inline" if asks_for_links(context) else "strip")
    if whole := await asyncio.to_thread(page.show_whole, excerpt_links):
        return whole
    wants_overview = asks_for_overview(context)
    if page.is_narrowed and (wants_overview or not context):
        return await asyncio.to_thread(show_in_order, page)
    if wants_overview and not call.services.model:
        return await asyncio.to_thread(show_outline, page, unmatched=False)

    started = time.monotonic()
    choice = await call.services.excerpter.choose(
        [replace(page.scope, links=excerpt_links)],
        context,
        budget=page.budget.limit,
        deadline=call.model_deadline(arguments.timeout),
        progress=call.progress,
    )
    page = page.after_choice(choice.notes, choice.partial, time.monotonic() - started)
    if not choice.found:
        return await asyncio.to_thread(show_outline, page, unmatched=bool(context) and not wants_overview)

    def compose(room: int) -> Result:
        passages = choice.pack(room, page.budget.cost)
        following = read_on(page, page.scope.first, passages[0] if passages else None)
        following = following or page.next_call("Read from the start", start=page.scope.first)
        return page.result(passages, f"Excerpts by {choice.chooser}: {page.share(passages)}.", following)

    return await asyncio.to_thread(page.budget.fit, compose)


TOOL = Tool(
    "fetch_url",
    "Fetch a web page or PDF as Markdown. A long page is cut to the passages that answer `context`, word for word.",
    FetchArguments,
    fetch,
    positional="url",
)
