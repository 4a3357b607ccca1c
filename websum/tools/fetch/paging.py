"""Reading a page in order. Following the replies gives all of it, with no gap or overlap."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace
from typing import Any

from websum.core.budget import line_cost
from websum.core.document import Passage
from websum.core.errors import WebsumError
from websum.core.refs import block_label
from websum.core.result import NextCall, Result
from websum.tools.fetch.page import Page

_OPENING_TOKENS = 300
_QUESTION_SHARE = 40


def show_in_order(page: Page) -> Result:
    first, count = page.first_block(), len(page.document.blocks)
    ending = ": the end." if page.scope.last == count else ": the end of this part."

    def compose(room: int) -> Result:
        shown = blocks_from(page, first, room)
        following = read_on(page, first, shown)
        label = block_label(first, shown.last if shown else first)
        note = f"{label} of {count} blocks{'.' if following else ending}"
        return replace(page.result([shown] if shown else [], note, following), truncated=following is not None)

    return with_progress(page, page.budget.fit(compose))


def show_opening(page: Page, late: WebsumError) -> Result:
    """What there is when time ran out: a little of the page's start, and its ref, from which a new call goes on."""

    def compose(room: int) -> Result:
        opening = blocks_from(page, page.scope.first, min(room, _OPENING_TOKENS)) if page.document.blocks else None
        result = page.result([opening] if opening else [], "", read_on(page, page.scope.first, opening))
        return replace(result, status="partial", notes=(f"{late} This is only its opening.", *result.notes))

    return page.budget.fit(compose)


def with_progress(page: Page, result: Result) -> Result:
    """A reply that shows nothing must not send the caller to the same call again."""
    if result.passages:
        return result
    advice = f"max_tokens={page.budget.limit} leaves no room for this part of the page. Raise it."
    return Result("partial", truncated=True, notes=(advice,))


def blocks_from(page: Page, first: int, room: int) -> Passage | None:
    """As many whole blocks as fit, or else the start of the first."""
    blocks, scope, cost = page.document.blocks, page.scope, page.budget.cost
    rest = replace(scope, start=max(scope.start, blocks[first - 1].start))

    def through(number: int) -> Passage:
        return replace(rest, end=min(blocks[number - 1].end, scope.end))

    reach = 1  # Doubling first keeps the work in proportion to the reply, however long the page.
    while first + reach <= scope.last and cost(through(first + reach)) <= room:
        reach *= 2
    candidates = range(first, min(first + reach, scope.last) + 1)
    last = first - 1 + bisect_left(candidates, True, key=lambda number: cost(through(number)) > room)
    if last < first:
        return page.trim(through(first), room) if room else None
    while first < last < scope.last and blocks[last - 1].kind == "heading":  # A heading belongs with what follows it.
        last -= 1
    return through(last)


def ask_again(page: Page, purpose: str) -> NextCall:
    """The same question with keywords. One that would crowd out the page is left out, as keywords also work alone."""
    context = page.arguments.context
    asked: dict[str, Any] = (
        {"context": context} if context and line_cost(context) <= page.budget.limit // _QUESTION_SHARE else {}
    )
    return page.next_call(purpose, **asked, keywords="<words the answer would use>")


def read_on(page: Page, first: int, shown: Passage | None) -> NextCall | None:
    if shown is None:
        return page.next_call("Read on", start=first)
    block = page.document.blocks[shown.last - 1]
    if shown.end < min(block.end, page.scope.end):
        return page.next_call("Read on", start=shown.last, offset=shown.end - block.start)
    return page.next_call("Read on", start=shown.last + 1) if shown.last < page.scope.last else None
