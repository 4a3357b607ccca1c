"""The main path of `fetch_url`: read each URL, decide what to show of it, and fit that to the budget."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from websum.core.budget import Budget
from websum.core.errors import DownloadError, UsageError, WebsumError
from websum.core.refs import is_ref
from websum.core.result import Result
from websum.reader.reader import Reading
from websum.runtime.deadline import in_thread
from websum.settings import MIN_TOKENS
from websum.tools.base import Call
from websum.tools.fetch.answer import answer_question
from websum.tools.fetch.arguments import FetchArguments
from websum.tools.fetch.find import find_matches, show_no_match
from websum.tools.fetch.page import Composer, Page, open_page
from websum.tools.fetch.paging import show_in_order, show_opening
from websum.tools.fetch.pictures import note_pictures, show_image
from websum.tools.fetch.rest_of_site import (
    find_on_rest_of_site,
    recover_from_wrong_url,
    with_next_chapter,
)

_GRACE_SECONDS = 0.4  # The model and the ranker watch the deadline themselves, and come back with what they have.
_URL_NUMBER_TOKENS = 12  # With several URLs, each page's notes end in a number such as "(URL 2)".
_FULL_SHARE = 0.7  # A reply that took this much of its share of the budget may have wanted more.
_BLOCK_NUMBERS = re.compile(r"[bB]?\d+(?:[-–+][bB]?\d+)?\W*$")


async def fetch(call: Call, arguments: FetchArguments) -> Result:
    """Run one call of `fetch_url`."""
    budget = call.budget(arguments.max_tokens)
    call.progress("reading the page")
    each = [arguments.model_copy(update={"url": target}) for target in arguments.targets]
    if len(each) == 1:
        compose = await _prepare(call, each[0], budget)
        result = await in_thread(compose, budget)
    else:
        result = await _fetch_several(call, each, budget)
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
    except WebsumError as error:
        if recovered := await recover_from_wrong_url(call, arguments, error, budget):
            return recovered
        raise
    if reading.document.wall == "not_found":
        missing = DownloadError("not_found", 'The site answered with a "not found" page.', "")
        if recovered := await recover_from_wrong_url(call, arguments, missing, budget):
            return recovered
    page = await in_thread(open_page, reading, arguments, budget)
    page = replace(page, ref_stays_valid=reading.on_disk or call.interface != "cli")
    if arguments.format == "image":
        image = await show_image(call, page)
        return lambda budget: image
    page, seconds = note_pictures(page), call.seconds_left(arguments.timeout)
    try:
        async with asyncio.timeout(None if seconds is None else seconds + _GRACE_SECONDS):
            return with_next_chapter(await _choose_what_to_show(call, page), page)
    except TimeoutError:
        late = call.out_of_time(arguments.timeout, "Searching the page", "timeout")
        return page.shown_by(partial(show_opening, late=late))


async def _read(call: Call, arguments: FetchArguments) -> Reading:
    """Read a file that came with the call, a ref or a URL."""
    reader, view = call.services.reader, arguments.view
    url, _, fragment = arguments.url.partition("#")
    if file := next((file for file in call.files if file.url.partition("#")[0] == url), None):
        return replace(await reader.read_local(replace(file, url=url), view), fragment=fragment)
    if is_ref(url) and fragment and not _BLOCK_NUMBERS.match(fragment):  # A ref takes the same fragments as a URL.
        return replace(await reader.read(url, view=view), fragment=fragment)
    return await reader.read(
        arguments.url, view=view, max_age=arguments.max_age, render=arguments.render, show_wall=True
    )


async def _choose_what_to_show(call: Call, page: Page) -> Composer:
    """Choose the kind of reply. `find` comes first, then `start`, then the question."""
    arguments = page.arguments
    if arguments.find:
        if matches := await find_on_rest_of_site(call, page) or await find_matches(call, page):
            return matches
        if not arguments.context or page.reads_in_order:
            return await in_thread(show_no_match, page)
        page = page.with_note("No match for find.")
    if page.reads_in_order:
        if arguments.context and arguments.start == 1:
            page = page.with_note("Leave out start to search by context.")
        return page.shown_by(show_in_order)
    return await answer_question(call, page)


async def _fetch_several(call: Call, each: Sequence[FetchArguments], budget: Budget) -> Result:
    """Read the URLs at once, each with an equal share of the budget. One that fails does not cost the others."""
    if budget.limit < (least := MIN_TOKENS * len(each)):
        message = f"max_tokens={budget.limit} is too little for {len(each)} URLs."
        raise UsageError("bad_argument", message, f"Raise it to {least} or more, or pass fewer.")
    share = replace(budget, limit=budget.limit // len(each) - _URL_NUMBER_TOKENS)

    async def prepare(arguments: FetchArguments) -> Composer:
        try:
            return await _prepare(replace(call, pages=len(each)), arguments, share)
        except WebsumError as error:
            failure = Result.failure(error.redacted(call.settings.redact))
            return lambda budget: budget.enforce(failure)

    composers = await asyncio.gather(*map(prepare, each))
    return await in_thread(_share_out, composers, share, budget)


def _share_out(composers: Sequence[Composer], share: Budget, budget: Budget) -> Result:
    """Give the tokens that short replies leave to those that were cut."""
    replies = [compose(share) for compose in composers]
    sizes = [share.limit + share.excess(reply) for reply in replies]
    cut = [n for n, reply in enumerate(replies) if reply.truncated and sizes[n] > _FULL_SHARE * share.limit]
    for place, number in enumerate(cut):
        spare = -budget.excess(_joined(replies)) // (len(cut) - place) - _URL_NUMBER_TOKENS
        if spare > 0:
            fuller = replies.copy()
            fuller[number] = composers[number](replace(share, limit=sizes[number] + spare))
            replies = fuller if budget.fits(_joined(fuller)) else replies
    return _joined(replies)


def _joined(replies: Sequence[Result]) -> Result:
    """Join the replies for several URLs into one, which is an error only if all of them are."""
    notes, calls = [], []
    for number, reply in enumerate(replies, 1):
        said = [f"Error: {reply.error}"] if reply.error else reply.notes
        notes += [f"{note} (URL {number})" for note in said]  # The number is last: callers match a line's start.
        calls += [replace(reply.next, purpose=f"{reply.next.purpose} (URL {number})")] if reply.next else []
    statuses = {reply.status for reply in replies}
    error = None
    if statuses == {"error"} and (first := replies[0].error):
        error = replace(first, message=f"None of the {len(replies)} URLs was read.", hint="Each reason follows.")
    stages = {stage for reply in replies for stage in reply.timings}
    return Result(
        statuses.pop() if len(statuses) == 1 else "partial",
        # Two fragments of one page share its fence.
        tuple({source.ref or source: source for reply in replies for source in reply.sources}.values()),
        tuple(dict.fromkeys(passage for reply in replies for passage in reply.passages)),
        truncated=any(reply.truncated for reply in replies),
        notes=tuple(notes),
        next=calls[0] if calls else None,
        further=tuple(calls[1:]),
        attempts=sum(reply.attempts for reply in replies),
        timings={stage: max(reply.timings.get(stage, 0) for reply in replies) for stage in stages},
        error=error,
    )
