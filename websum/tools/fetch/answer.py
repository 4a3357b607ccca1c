"""The passages that answer a question, with what is missing from them and the call that is most likely to get it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from websum.core.budget import line_cost, take
from websum.core.document import Passage
from websum.core.refs import block_label
from websum.core.render import clip, one_line
from websum.core.result import NextCall, Result
from websum.excerpt.choice import Choice
from websum.excerpt.rank import Ranking
from websum.excerpt.rank.pointers import next_best, not_shown
from websum.text.links import strip_links
from websum.tools.fetch.page import Page, size_in_tokens
from websum.tools.fetch.paging import ask_again, read_on

_MOST_SECTIONS, _NAME_TOKENS = 4, 10
_LINKS_SHARE = 3  # They may take one part in so many of the room. The next best sections get what passages leave.


def show_answer(page: Page, choice: Choice) -> Result:
    ranking, budget = choice.ranking, page.budget
    for note in (lookup.note for lookup in ranking.lookups if lookup.note):
        page = page.noting(note)

    def compose(room: int) -> Result:
        links = take(page.link_lines(), room // _LINKS_SHARE, line_cost)
        room -= sum(map(line_cost, links))
        passages = choice.pack(room, budget.cost, keep_links=not page.arguments.links) if room else []
        sections = _sections_line(ranking, passages, room - sum(map(budget.cost, passages))) if passages else ()
        note, following = _what_next(page, choice, passages)
        note = f"Excerpts by {choice.chooser}: {page.share(passages)}.{note}"
        return page.result(passages, note, following, see_also=(*sections, *links))

    return budget.fit(compose)


def _sections_line(ranking: Ranking, shown: Sequence[Passage], room: int) -> list[str]:
    best = islice(next_best(ranking, shown), _MOST_SECTIONS)
    names = (f"b{block} {clip(one_line(strip_links(name)), _NAME_TOKENS)}" for block, name in best)
    fitting = take(names, room - line_cost("Next best:"), line_cost)
    return [f"Next best: {'; '.join(fitting)}"] if fitting else []


def _what_next(page: Page, choice: Choice, shown: Sequence[Passage]) -> tuple[str, NextCall | None]:
    ranking = choice.ranking
    if shown and not choice.is_complete and (rest := not_shown(ranking.wholes, shown)):
        return _continuing(page, rest)
    if ranking.is_weak and not (ranking.keywords or ranking.missing.is_decisive or choice.picks):
        return "", ask_again(page, "Weak match; add keywords")
    best = shown[0] if shown else None
    return "", read_on(page, page.scope.first, best) or page.next_call("Read from the start", start=page.scope.first)


def _continuing(page: Page, rest: Sequence[Passage]) -> tuple[str, NextCall]:
    """`rest` is what is not shown of the list or section that was asked for."""
    document = page.document
    tokens = sum(size_in_tokens(document.markdown[piece.start : piece.end]) for piece in rest)
    start, end = min(piece.start for piece in rest), max(piece.end for piece in rest)
    if end - start > 4 * sum(piece.end - piece.start for piece in rest):  # As for an operation and a far-off schema.
        start, end = rest[0].start, rest[0].end
    span = replace(page.scope, start=start, end=end)
    note = f" Not all of the answer fits: {tokens} more tokens, in {block_label(span.first, span.last)}"
    note += "." if all(start <= piece.start < end for piece in rest) else " and elsewhere."
    return note, replace(page, scope=span).next_call("The rest")
