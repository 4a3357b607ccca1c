"""The `find` argument: the entries or blocks that hold an exact text, or any of several."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from websum.core.budget import in_turns, line_cost
from websum.core.document import Passage, View
from websum.core.errors import WebsumError
from websum.core.render import clip
from websum.core.reply import Reply
from websum.core.result import Result
from websum.excerpt.entries import entry_around, with_owner
from websum.excerpt.lookup.answer import inside
from websum.excerpt.lookup.exact_text import TextMatches, find_texts
from websum.runtime.deadline import in_thread
from websum.text.links import LinkStyle
from websum.tools.base import Call
from websum.tools.fetch.page import Composer, Page, open_page
from websum.tools.fetch.paging import read_on, unless_empty

Found = dict[str, TextMatches | None]  # Each text that was asked for.

_TEXT_TOKENS = 12  # A note repeats so much of a text.
_MOST_ENTRIES = 3  # So many matches are shown with their whole entries. More are shown as blocks alone.


async def find_matches(call: Call, page: Page) -> Composer | None:
    """Show the matches, or return None if there are none.

    If the main content lacks a text, the parts that were dropped from it, such as comments and menus, are searched too.
    """
    found = await in_thread(_find, page)
    if not all(found.values()) and (wider := await _with_dropped_parts(call, page)):
        found_wider = await in_thread(_find, wider)
        if sum(map(bool, found_wider.values())) > sum(map(bool, found.values())):
            page, found = wider.with_note("Found outside the main content, as in a menu or a comment."), found_wider
    return page.shown_by(partial(_show_matches, found=found)) if any(found.values()) else None


def show_no_match(page: Page) -> Composer:
    wanted, blocks = page.arguments.find, page.document.blocks
    is_part = bool(blocks) and (page.is_narrowed or page.first_block() > 1)
    if is_part and any(find_texts(page.document, wanted, 1, len(blocks)).values()):
        note, following = "No match for find in this part.", page.widened().next_call("Elsewhere", find=wanted)
    else:
        note, following = "No match for find.", page.next_call("Search by meaning", context=wanted[:200])
    result = page.base_result()
    return lambda budget: budget.enforce(replace(result, notes=(note, *result.notes), next=following, truncated=False))


def _find(page: Page) -> Found:
    if not page.document.blocks:
        return {page.arguments.find: None}
    return find_texts(page.document, page.arguments.find, page.first_block(), page.scope.last)


async def _with_dropped_parts(call: Call, page: Page) -> Page | None:
    """The page with all of its body, unless the caller chose a part of it or it is not HTML."""
    arguments, document = page.arguments, page.document
    is_whole_page = not (page.is_narrowed or arguments.start or arguments.selector or arguments.exclude)
    if not (is_whole_page and document.is_markdown and arguments.format == "markdown"):
        return None
    try:
        everything = await call.services.reader.read(document.ref, view=View(selector="body"))
    except WebsumError:  # It is not HTML, or its source is gone.
        return None
    reading = replace(page.reading, document=everything.document, on_disk=everything.on_disk, fragment="")
    wider = await in_thread(open_page, reading, arguments.model_copy(update={"selector": "body"}), page.budget)
    return replace(wider, ref_stays_valid=page.ref_stays_valid)


def _show_matches(page: Page, found: Found) -> Result:
    """Write the reply with the matches: a few as whole entries, and many as blocks."""
    matched = {text: matches for text, matches in found.items() if matches}
    in_targets = any(matches.matcher.in_targets for matches in matched.values())
    links: LinkStyle = page.arguments.links or ("inline" if in_targets else "strip")
    places = _places_in_turn(page, list(matched.values()), links)
    are_few = len(places) <= _MOST_ENTRIES and not page.arguments.start  # With start, they are the last of many.
    entries = _as_entries(places, replace(page.scope, links=links)) if are_few else ()
    first_match = next(iter(matched.values())).matcher.from_match(places[0])
    can_repeat = line_cost(page.arguments.find) < page.budget.limit // 4  # A long text would crowd out its own match.

    def write(reply: Reply) -> None:
        if entries and sum(map(page.budget.cost, entries)) <= reply.room:
            reply.quote(entries)
            shown = places
        else:
            shown = reply.quote_leading(with_owner(place, page.scope) for place in places)
        if cut := None if shown else page.trim(first_match, reply.room):
            reply.quote(shown := [cut])
        reply.passages.sort(key=lambda passage: passage.start)
        following = min((place.first for place in places[len(shown) :]), default=0)
        if following and can_repeat:
            reply.next = page.next_call("More matches", find=page.arguments.find, start=following)
        elif following:
            reply.next = page.next_call("Next match", start=following)
        elif cut and cut.end < first_match.end:
            reply.next = read_on(page, cut.first, cut)
        reply.truncated = bool(following or cut)
        if lacking := [quoted(text) for text in found if text not in matched]:
            where = "from here on" if page.first_block() > 1 or page.is_narrowed else "on this page"
            reply.note(f"Not found {where}: {', '.join(lacking)}.", first=True)
        counts = ", ".join(_count(m) + f" of {quoted(text)}" * (len(found) > 1) for text, m in matched.items())
        reply.note(f"{counts}; {'part of ' * bool(cut)}{len(shown)} of {len(places)} blocks shown.")

    return unless_empty(page, page.reply(write))


def _places_in_turn(page: Page, each_text: list[TextMatches], links: LinkStyle) -> list[Passage]:
    """The blocks to show, without repeats. At first the texts take turns, so that a common one cannot hide a rare one.

    A call with `start` goes in the page's order, so that following the next calls always comes to an end.
    """
    in_turn = list(in_turns(matches.spans for matches in each_text))
    places, taken = [], set[int]()
    for first, last in sorted(in_turn) if page.arguments.start else in_turn:
        if fresh := sorted(set(range(first, last + 1)) - taken):
            taken.update(fresh)
            places.append(replace(page.document.span(fresh[0], fresh[-1]), links=links))
    return places


def _as_entries(places: list[Passage], scope: Passage) -> tuple[Passage, ...]:
    """The places grown to whole entries, with what qualifies them. It is empty if that would lose a match."""
    grown = [entry_around(place, within=scope) for place in places]
    kept = inside(scope, [*(entry.passage for entry in grown), *(q for entry in grown for q in entry.qualifiers)])
    return kept if all(any(k.start <= p.start and p.end <= k.end for k in kept) for p in places) else ()


def _count(matches: TextMatches) -> str:
    return f"{matches.total} {'near ' * matches.matcher.loose}{'match' if matches.total == 1 else 'matches'}"


def quoted(text: str) -> str:
    return f'"{clip(text, _TEXT_TOKENS)}"'
