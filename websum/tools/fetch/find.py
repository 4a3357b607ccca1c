"""`find`: the blocks that hold some text."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from websum.core.budget import line_cost
from websum.core.document import View
from websum.core.errors import WebsumError
from websum.core.reply import Reply
from websum.core.result import Result
from websum.excerpt.lookup.exact_text import Matcher, matchers
from websum.runtime.deadline import in_thread
from websum.text.links import LinkStyle
from websum.tools.base import Call
from websum.tools.fetch.page import Composer, Page, open_page
from websum.tools.fetch.paging import read_on, unless_empty


async def find_matches(call: Call, page: Page) -> Composer | None:
    """In the page's main content, or else in what was dropped from it, such as comments and menus."""
    if matches := await in_thread(_find, page):
        return matches
    arguments, document = page.arguments, page.document
    is_whole_page = not (page.is_narrowed or arguments.start or arguments.selector or arguments.exclude)
    if not (is_whole_page and document.is_markdown and arguments.format == "markdown"):
        return None
    try:
        everything = await call.services.reader.read(document.ref, view=View(selector="body"))
    except WebsumError:  # It is not HTML, or its source is gone.
        return None
    reading = replace(page.reading, document=everything.document, on_disk=everything.on_disk)
    wider = await in_thread(
        open_page, replace(reading, fragment=""), arguments.model_copy(update={"selector": "body"}), page.budget
    )
    note = "Found outside the main content, as in a menu or a comment."
    return await in_thread(_find, replace(wider, ref_lasts=page.ref_lasts).with_note(note))


def _find(page: Page) -> Composer | None:
    for matcher in matchers(page.document, page.arguments.find) if page.document.blocks else ():
        spans, count = matcher.blocks(page.first_block(), page.scope.last)
        if spans:
            return page.shown_by(partial(_show_matches, matcher=matcher, spans=spans, count=count))
    return None


def show_no_match(page: Page) -> Composer:
    wanted, blocks = page.arguments.find, page.document.blocks
    is_part = bool(blocks) and (page.is_narrowed or page.first_block() > 1)
    if is_part and any(matcher.blocks(1, len(blocks))[1] for matcher in matchers(page.document, wanted)):
        note, following = "No match for find in this part.", page.widened().next_call("Elsewhere", find=wanted)
    else:
        note, following = "No match for find.", page.next_call("Search by meaning", context=wanted[:200])
    result = page.base_result()
    return lambda budget: budget.enforce(replace(result, notes=(note, *result.notes), next=following, truncated=False))


def _show_matches(page: Page, matcher: Matcher, spans: list[tuple[int, int]], count: int) -> Result:
    links: LinkStyle = page.arguments.links or ("inline" if matcher.in_targets else "strip")
    counted = f"{count} {'near ' * matcher.loose}{'match' if count == 1 else 'matches'}"
    first_match = matcher.from_match(replace(page.document.span(*spans[0]), links=links))
    can_repeat = line_cost(matcher.wanted) < page.budget.limit // 4  # A long text would crowd out its own match.

    def write(reply: Reply) -> None:
        shown = reply.quote_leading(replace(page.document.span(*span), links=links) for span in spans)
        if cut := None if shown else page.trim(first_match, reply.room):
            reply.quote(shown := [cut])
        rest = spans[len(shown) :]
        if rest and can_repeat:
            reply.next = page.next_call("More matches", find=matcher.wanted, start=rest[0][0])
        elif rest:
            reply.next = page.next_call("Next match", start=rest[0][0])
        elif cut and cut.end < first_match.end:
            reply.next = read_on(page, cut.first, cut)
        reply.truncated = bool(rest or cut)
        reply.note(f"{counted}; {'part of ' * bool(cut)}{len(shown)} of {len(spans)} blocks shown.")

    return unless_empty(page, page.reply(write))
