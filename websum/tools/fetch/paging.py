"""Showing a page that no question chooses from: its blocks in order, its opening, or its outline.

Following the next calls of `show_in_order` gives the whole page, with no gap or overlap.
"""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace
from typing import Any

from websum.core.budget import line_cost, take
from websum.core.document import Passage
from websum.core.errors import WebsumError
from websum.core.refs import block_label
from websum.core.render import clip
from websum.core.reply import Reply
from websum.core.result import NextCall, Result
from websum.excerpt.lookup import opening_block
from websum.tools.fetch.page import Page

_OPENING_TOKENS = 300  # So much of a page is shown when time ran out.
_UNMATCHED_TOKENS = 600  # So much tells what a page is about, when it has nothing on the question.
_HEADING_TOKENS = 24
_TYPICAL_HEADING_TOKENS = 10
_QUESTION_SHARE = 1 / 40  # A question that takes more of the budget is not repeated in the next call.


def show_in_order(page: Page) -> Result:
    first, count = page.first_block(), len(page.document.blocks)
    ending = ": the end." if page.scope.last == count else ": the end of this part."

    def write(reply: Reply) -> None:
        shown = _quote_from(reply, page, first, reply.room)
        reply.truncated = reply.next is not None
        label = block_label(first, shown.last if shown else first)
        reply.note(f"{label} of {count} blocks{'.' if reply.next else ending}")

    return unless_empty(page, page.reply(write))


def show_opening(page: Page, late: WebsumError) -> Result:
    """Show a little of the page's start when time ran out. Its ref lets a new call go on from there."""

    def write(reply: Reply) -> None:
        _quote_from(reply, page, page.scope.first, min(reply.room, _OPENING_TOKENS))
        reply.status = "partial"
        reply.note(f"{late} This is only its opening.", first=True)

    return page.reply(write)


def show_outline(page: Page, *, unmatched: bool = False) -> Result:
    """Show a long page's headings and opening. `unmatched` says that there was a question, and nothing matched it."""
    scope, context = page.scope, page.arguments.context
    first = opening_block(scope) if page.document.blocks else 0
    headings = [number for number in range(scope.first, scope.last + 1) if page.document.blocks[number - 1].level]
    has_outline = len(headings) > 1
    with_opening = not (unmatched and has_outline)
    opening_page = replace(page, scope=replace(scope, links=page.arguments.links or "strip"))

    def write(reply: Reply) -> None:
        reply.room = min(reply.room, _UNMATCHED_TOKENS) if unmatched else reply.room
        has_links = reply.add_lines(page.source, page.link_lines(), share=1 / 2, after_passages=True)
        outline_room = reply.room // 2 if with_opening else reply.room
        lines, is_sample = _outline(page, headings, outline_room) if has_outline else ([], False)
        parts = []
        if len(lines) > 1 or not with_opening:
            reply.add_lines(page.source, lines)
            parts.append("partial outline" if is_sample else "outline")
        _quote_from(reply, opening_page, first, reply.room if with_opening else 0)
        shown = " and ".join(parts + ["opening"] * with_opening)
        if not unmatched:
            advice = "Name a topic in context" if context else "Pass context"
            reply.note(f"The {shown} of {page.tokens} tokens. {advice} to get the passages you need.")
            return
        reply.note(f"Nothing matches the context; this is the {shown}. Try other words, or a block number as start.")
        if page.is_narrowed:
            reply.next = page.widened().next_call("Search the whole page", context=context[:200])
        elif not (page.arguments.keywords or has_links):
            reply.next = ask_again(page, "Add keywords")

    return page.reply(write)


def unless_empty(page: Page, result: Result) -> Result:
    """Return `result`, unless it shows nothing: its next call would then be the same call again."""
    if result.passages:
        return result
    advice = f"max_tokens={page.budget.limit} leaves no room for this part of the page. Raise it."
    return Result("partial", truncated=True, notes=(advice,))


def ask_again(page: Page, purpose: str) -> NextCall:
    """The same call with keywords. A long question is left out, since keywords also work alone."""
    context = page.arguments.context
    is_short = context and line_cost(context) <= page.budget.limit * _QUESTION_SHARE
    asked: dict[str, Any] = {"context": context} if is_short else {}
    return page.next_call(purpose, **asked, keywords="<words the answer would use>")


def read_on(page: Page, first: int, shown: Passage | None) -> NextCall | None:
    """The call for what follows `shown`, or for block `first` if nothing was shown. There is none at the end."""
    if shown is None:
        return page.next_call("Read on", start=first)
    block = page.document.blocks[shown.last - 1]
    if shown.end < min(block.end, page.scope.end):
        return page.next_call("Read on", start=shown.last, offset=shown.end - block.start)
    return page.next_call("Read on", start=shown.last + 1) if shown.last < page.scope.last else None


def _quote_from(reply: Reply, page: Page, first: int, room: int) -> Passage | None:
    """Add the page's text from block `first` on, and the call that reads on."""
    shown = _blocks_from(page, first, room) if room > 0 and page.document.blocks else None
    reply.quote([shown] if shown else [])
    reply.next = read_on(page, first, shown)
    return shown


def _blocks_from(page: Page, first: int, room: int) -> Passage | None:
    """Return as many whole blocks as fit, or else the start of the first."""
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
        return page.trim(through(first), room)
    while first < last < scope.last and blocks[last - 1].kind == "heading":  # A heading belongs with what follows it.
        last -= 1
    return through(last)


def _outline(page: Page, headings: list[int], room: int) -> tuple[list[str], bool]:
    """Return the outline's lines, and whether they are only a sample, as when even the top level does not fit."""
    document = page.document

    def line(number: int) -> str:
        block = document.blocks[number - 1]
        return f"b{number} {'#' * block.level} {clip(document.heading_text(block), _HEADING_TOKENS)}"

    lines: list[str] = []
    for level in sorted({document.blocks[number - 1].level for number in headings}):
        wanted = [number for number in headings if document.blocks[number - 1].level <= level]
        fitting = take(map(line, wanted), room, line_cost)
        if len(fitting) < len(wanted):
            if len(lines) > 2:
                break
            step = -(-len(wanted) // max(len(fitting), room // _TYPICAL_HEADING_TOKENS // 2, 1))
            return take(map(line, wanted[::step]), room, line_cost), True
        lines = fitting
    return lines, False
