"""`fetch_url`: a page whole when it fits, and otherwise the part that was asked for."""

from __future__ import annotations

import asyncio
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from websum.core.refs import is_ref
from websum.core.result import Result
from websum.runtime.deadline import in_thread
from websum.tools.base import Call, Tool
from websum.tools.fetch.arguments import FetchArguments
from websum.tools.fetch.excerpts import choose_excerpts
from websum.tools.fetch.find import find_matches, show_no_match
from websum.tools.fetch.page import Composer, Page, open_page
from websum.tools.fetch.paging import show_in_order, show_opening
from websum.tools.fetch.pictures import noting_pictures, show_image
from websum.tools.fetch.several import fetch_several

if TYPE_CHECKING:
    from websum.core.budget import Budget
    from websum.reader.reader import Reading

_GRACE_SECONDS = 0.4  # The model and the ranker watch the deadline themselves, and come back with what they have.


async def fetch(call: Call, arguments: FetchArguments) -> Result:
    budget = call.budget(arguments.max_tokens)
    call.progress("reading the page")
    each = [arguments.model_copy(update={"url": target}) for target in arguments.targets]
    if len(each) == 1:
        result = await in_thread(await _prepare(call, each[0], budget), budget)
    else:
        result = await fetch_several(call, each, budget, _prepare)
    if result.truncated:
        shown = sum(budget.cost(passage) for passage in result.passages)
        call.services.usage["page_tokens_saved"] += max(sum(s.tokens or 0 for s in result.sources) - shown, 0)
    return result


async def _prepare(call: Call, arguments: FetchArguments, budget: Budget) -> Composer:
    """Read one page and decide what to show of it. Only fitting that to a budget is left."""
    try:
        async with asyncio.timeout(call.seconds_left(arguments.timeout)):
            reading = await _read(call, arguments)
    except TimeoutError:
        raise call.out_of_time(arguments.timeout, "Reading the page", "timeout") from None
    page = await in_thread(open_page, reading, arguments, budget)
    page = replace(page, ref_lasts=reading.on_disk or call.face != "cli")
    if arguments.format == "image":
        image = await show_image(call, page)
        return lambda budget: image
    page, left = noting_pictures(page), call.seconds_left(arguments.timeout)
    try:
        async with asyncio.timeout(None if left is None else left + _GRACE_SECONDS):
            return await _choose(call, page)
    except TimeoutError:
        late = call.out_of_time(arguments.timeout, "Searching the page", "timeout")
        return lambda budget: show_opening(page.within(budget), late)


async def _read(call: Call, arguments: FetchArguments) -> Reading:
    reader, view = call.services.reader, arguments.view
    url, _, fragment = arguments.url.partition("#")
    if file := next((file for file in call.files if file.url.partition("#")[0] == url), None):
        return replace(await reader.read_bytes(replace(file, url=url), view), fragment=fragment)
    if is_ref(url) and fragment and not re.match(r"[bB]?\d+(?:[-–+][bB]?\d+)?\W*$", fragment):  # As for a URL.
        return replace(await reader.read(url, view=view), fragment=fragment)
    return await reader.read(
        arguments.url, view=view, max_age=arguments.max_age, render=arguments.render, show_wall=True
    )


async def _choose(call: Call, page: Page) -> Composer:
    arguments = page.arguments
    if arguments.find:
        if matches := await find_matches(call, page):
            return matches
        if not arguments.context or page.reads_in_order:
            return await in_thread(show_no_match, page)
        page = page.noting("No match for find.")
    if page.reads_in_order:
        if arguments.context and arguments.start == 1:
            page = page.noting("Leave out start to search by context.")
        return lambda budget: show_in_order(page.within(budget))
    return await choose_excerpts(call, page)


TOOL = Tool(
    "fetch_url",
    "Fetch a web page, PDF or file as Markdown. A long one is cut to what answers `context`, word for word.",
    FetchArguments,
    fetch,
    positional="url",
)
