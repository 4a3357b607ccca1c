"""`find`: the blocks that hold some text."""

from __future__ import annotations

from dataclasses import replace

from websum.core.budget import take
from websum.core.result import Result
from websum.text.links import LinkStyle
from websum.tools.fetch.matching import Matcher, matchers
from websum.tools.fetch.page import Page
from websum.tools.fetch.paging import read_on, with_progress


def show_matches(page: Page) -> Result | None:
    """None when nothing matches."""
    for matcher in matchers(page.document, page.arguments.find) if page.document.blocks else ():
        spans, count = matcher.blocks(page.first_block(), page.scope.last)
        if spans:
            return _matches(page, matcher, spans, count)
    return None


def show_no_match(page: Page) -> Result:
    wanted, blocks = page.arguments.find, page.document.blocks
    is_part = bool(blocks) and (page.is_narrowed or page.first_block() > 1)
    if is_part and any(matcher.blocks(1, len(blocks))[1] for matcher in matchers(page.document, wanted)):
        note, following = "No match for find in this part.", page.widened().next_call("Elsewhere", find=wanted)
    else:
        note, following = "No match for find.", page.next_call("Search by meaning", context=wanted[:200])
    result = page.result([], "", following)
    return page.budget.enforce(replace(result, notes=(note, *result.notes), truncated=False))  # The first is kept.


def _matches(page: Page, matcher: Matcher, spans: list[tuple[int, int]], count: int) -> Result:
    links: LinkStyle = page.arguments.links or ("inline" if matcher.in_targets else "strip")
    counted = f"{count} {'near ' * matcher.loose}{'match' if count == 1 else 'matches'}"
    first_match = matcher.from_match(replace(page.document.span(*spans[0]), links=links))

    def compose(room: int) -> Result:
        shown = take((replace(page.document.span(*span), links=links) for span in spans), room, page.budget.cost)
        cut = None if shown else page.trim(first_match, room)
        shown = [cut] if cut else shown
        following = None
        if rest := spans[len(shown) :]:
            following = page.next_call("More matches", find=matcher.wanted, start=rest[0][0])
        elif cut and cut.end < first_match.end:
            following = read_on(page, cut.first, cut)
        note = f"{counted}; {'part of ' * bool(cut)}{len(shown)} of {len(spans)} blocks shown."
        return replace(page.result(shown, note, following), truncated=bool(rest or cut))

    return with_progress(page, page.budget.fit(compose))
