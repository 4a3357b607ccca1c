"""Several URLs for one question, in one budget. What a short reply leaves goes to the longer ones."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from websum.core.budget import Budget
from websum.core.errors import UsageError, WebsumError
from websum.core.result import Result
from websum.runtime.deadline import in_thread
from websum.settings import MIN_TOKENS
from websum.tools.base import Call
from websum.tools.fetch.arguments import FetchArguments
from websum.tools.fetch.page import Composer

Prepare = Callable[[Call, FetchArguments, Budget], Awaitable[Composer]]

_LABEL_TOKENS = 12  # For the "URL 2" on a page's notes.
_FULL = 0.7  # A reply that took this much of its share may have wanted more.


async def fetch_several(call: Call, each: Sequence[FetchArguments], budget: Budget, prepare: Prepare) -> Result:
    if budget.limit < (least := MIN_TOKENS * len(each)):
        message = f"max_tokens={budget.limit} is too little for {len(each)} URLs."
        raise UsageError("bad_argument", message, f"Raise it to {least} or more, or pass fewer.")
    share = replace(budget, limit=budget.limit // len(each) - _LABEL_TOKENS)

    async def prepared(arguments: FetchArguments) -> Composer:
        try:
            return await prepare(replace(call, pages=len(each)), arguments, share)
        except WebsumError as error:
            failure = Result.failure(error.redacted(call.settings.redact))
            return lambda budget: budget.enforce(failure)

    composers = await asyncio.gather(*map(prepared, each))
    return await in_thread(_share_out, composers, share, budget)


def _share_out(composers: Sequence[Composer], share: Budget, budget: Budget) -> Result:
    replies = [compose(share) for compose in composers]
    sizes = [share.limit + share.excess(reply) for reply in replies]
    hungry = [n for n, reply in enumerate(replies) if reply.truncated and sizes[n] > _FULL * share.limit]
    for place, number in enumerate(hungry):
        spare = -budget.excess(_joined(replies)) // (len(hungry) - place) - _LABEL_TOKENS
        if spare > 0:
            fuller = replies.copy()
            fuller[number] = composers[number](replace(share, limit=sizes[number] + spare))
            replies = fuller if budget.fits(_joined(fuller)) else replies
    return _joined(replies)


def _joined(replies: Sequence[Result]) -> Result:
    notes, calls = [], []
    for number, reply in enumerate(replies, 1):
        said = [f"Error: {reply.error}"] if reply.error else reply.notes
        notes += [f"{note} (URL {number})" for note in said]  # At the end, as callers look for how a line begins.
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
