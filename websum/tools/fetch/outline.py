"""What a long page shows when nothing chooses from it: its headings, and its opening."""

from __future__ import annotations

from dataclasses import replace

from websum.core.budget import line_cost, take
from websum.core.render import clip
from websum.core.result import Result
from websum.tools.fetch.page import Page
from websum.tools.fetch.paging import ask_again, blocks_from, read_on

_HEADING_TOKENS = 24
_TYPICAL_LINE_TOKENS = 10
_UNMATCHED_TOKENS = 600  # Enough to tell what the page is about, when it has nothing on the question.


def show_outline(page: Page, *, unmatched: bool) -> Result:
    from websum.excerpt.lookup import opening_block

    scope, context, first = page.scope, page.arguments.context, opening_block(page.scope) if page.document.blocks else 0
    headings = [number for number in range(scope.first, scope.last + 1) if page.document.blocks[number - 1].level]
    has_outline = len(headings) > 1
    with_opening = not (unmatched and has_outline)
    opening_page = replace(page, scope=replace(scope, links=page.arguments.links or "strip"))

    def compose(room: int) -> Result:
        room = min(room, _UNMATCHED_TOKENS) if unmatched else room
        links = take(page.link_lines(), room // 2, line_cost)
        room -= sum(map(line_cost, links))
        lines, is_sample = _outline(page, headings, room // 2 if with_opening else room) if has_outline else ([], False)
        lines = lines if len(lines) > 1 or not with_opening else []
        room -= sum(map(line_cost, lines))
        opening = blocks_from(opening_page, first, room) if with_opening else None
        outline = ["partial outline" if is_sample else "outline"] if lines or not with_opening else []
        shown = " and ".join(outline + ["opening"] * with_opening)
        following = read_on(page, first, opening)
        if unmatched:
            note = f"Nothing matches the context; this is the {shown}. Try other words, or a block number as start."
            if page.is_narrowed:
                following = page.widened().next_call("Search the whole page", context=context[:200])
            elif not (page.arguments.keywords or links):
                following = ask_again(page, "Add keywords")
        else:
            advice = "Name a topic in context" if context else "Pass context"
            note = f"The {shown} of {page.tokens} tokens. {advice} to get the passages you need."
        return page.result([opening] if opening else [], note, following, lines, links)

    return page.budget.fit(compose)


def _outline(page: Page, headings: list[int], room: int) -> tuple[list[str], bool]:
    """The levels that fit whole, and False. Where even the first is too long, a sample from end to end, and True."""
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
            step = -(-len(wanted) // max(len(fitting), room // _TYPICAL_LINE_TOKENS // 2, 1))
            return take(map(line, wanted[::step]), room, line_cost), True
        lines = fitting
    return lines, False
