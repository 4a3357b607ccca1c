"""The reply to a question: the page whole or the passages that answer, what the page lacks, and where else to look."""

from __future__ import annotations

import asyncio
import sys
import time
import weakref
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from websum.convert.sniff import sniff
from websum.core.budget import line_cost, take
from websum.core.document import Document, Link, Passage, View
from websum.core.download import Download
from websum.core.errors import WebsumError
from websum.core.refs import block_label
from websum.core.render import NOT_ON_PAGE, clip, one_line
from websum.core.reply import Reply
from websum.core.result import NextCall, Result
from websum.excerpt.choice import Choice
from websum.excerpt.question import parse_question
from websum.excerpt.rank import Ranking, not_in, rank
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import in_thread
from websum.text.links import strip_links
from websum.tools.base import Call
from websum.tools.fetch.page import Composer, Page, size_in_tokens
from websum.tools.fetch.paging import ask_again, read_on, show_in_order, show_outline
from websum.tools.fetch.rest_of_site import answer_from_rest_of_site

_SECTION_NAME_TOKENS = 10
_LINKS_SHARE = 1 / 3  # Links that match better than the page may take this share of the room.
# This share of the room is kept for pointing to keywords. Without any, `Next best` gets what the passages leave.
_KEYWORDS_SHARE = 1 / 25
_MOST_LINKS = 3
_LONGEST_URL = 300
_MOST_SECONDS_ON_SOURCE = 10.0  # The passages are ready by then, and must not be lost to a slow look at the HTML.
_source_texts: BoundedCache[tuple[weakref.ref[Document], str], str] = BoundedCache(12_000_000, sys.getsizeof)


async def answer_question(call: Call, page: Page) -> Composer:
    """Show the page whole if it fits, and otherwise the passages that answer, or else its outline.

    If the page does not answer and its site does, the passages come from there.
    """
    arguments = page.arguments
    asked = parse_question(arguments.context)
    excerpt_links = arguments.links or ("inline" if asked.wants_links else "strip")
    question = "" if asked.wants_overview else arguments.context
    keywords = arguments.keywords if question or not arguments.context else ""
    whole = await in_thread(page.show_whole, excerpt_links)
    if whole and not question:
        return lambda budget: whole
    if not (question or keywords) and page.is_narrowed:
        return page.shown_by(show_in_order)
    if not (question or keywords or call.services.model):
        return page.shown_by(show_outline)

    started = time.monotonic()
    ranking = await in_thread(rank, [replace(page.scope, links=excerpt_links)], question, keywords)
    if question and (from_other_pages := await answer_from_rest_of_site(call, page, ranking)):
        return from_other_pages
    if whole:
        noted = await _look_past_main_content(call, page, ranking)
        shown = (await in_thread(noted.show_whole, excerpt_links) if noted != page else None) or whole
        return lambda budget: shown
    choice = await call.services.excerpter.improve(
        ranking,
        budget=page.budget.limit,
        deadline=call.model_deadline(arguments.timeout),
        progress=call.progress,
        pages=call.pages,
    )
    page = page.after_choice(choice.notes, choice.partial, time.monotonic() - started)
    page = await _look_past_main_content(call, page, choice.ranking) if question else page
    if choice.found:
        return page.shown_by(partial(_show_passages, choice=choice))
    if choice.ranking.matched:
        return page.shown_by(partial(_show_rejection, choice=choice))
    return page.shown_by(partial(show_outline, unmatched=bool(question or keywords)))


def _show_passages(page: Page, choice: Choice) -> Result:
    """Write the reply with the chosen passages, the next best sections and the next call."""

    def write(reply: Reply) -> None:
        reply.note(*(lookup.note for lookup in choice.ranking.lookups))
        reply.add_lines(page.source, page.link_lines(), share=_LINKS_SHARE, after_passages=True)
        room = reply.room - int(reply.room * _KEYWORDS_SHARE) * bool(page.arguments.keywords and not choice.picks)
        passages = choice.pack(room, page.budget.cost, keep_links=not page.arguments.links) if room else []
        reply.quote(sorted(passages, key=lambda passage: passage.start))
        names = _next_best_names(choice.ranking, passages) if passages and choice.ranker_part != "adds" else ()
        if sections := take(names, reply.room - line_cost("Next best:"), line_cost):
            reply.add_lines(page.source, [f"Next best: {'; '.join(sections)}"], after_passages=True)
        note, reply.next = _what_next(page, choice, passages)
        reply.note(f"Excerpts by {choice.chooser}: {page.describe_share(passages)}.{note}")

    return page.reply(write)


def _show_rejection(page: Page, choice: Choice) -> Result:
    """The model has read the best matches and found no answer in them, so they are named and not quoted."""

    def write(reply: Reply) -> None:
        lines = [*page.link_lines(), *(f"Closest: {name}" for name in _next_best_names(choice.ranking, ()))]
        reply.add_lines(page.source, lines)
        reply.offer(_what_next(page, choice, ())[1])

    return page.reply(write)


def _next_best_names(ranking: Ranking, shown: Sequence[Passage]) -> Iterator[str]:
    for block, name in ranking.next_best(shown):
        yield f"b{block} {clip(one_line(strip_links(name)), _SECTION_NAME_TOKENS)}"


def _what_next(page: Page, choice: Choice, shown: Sequence[Passage]) -> tuple[str, NextCall | None]:
    """Return a remark on what the passages lack, and the call that is most likely to get it."""
    ranking = choice.ranking
    if shown and not choice.is_complete and (rest := ranking.left_out(shown)):
        return _call_for_rest(page, rest, "Not all of the answer fits" if ranking.wholes else "More rows match as well")
    if choice.can_read_on and page.ref_stays_valid and (choice.picks or not shown):
        asked = page.arguments.model_dump(include={"context", "keywords"}, exclude_defaults=True)
        return "", page.next_call("Have the model read the rest", **asked)
    if ranking.is_weak and not (ranking.question.keywords or ranking.missing.is_decisive or choice.picks):
        return "", ask_again(page, "Weak match; add keywords")
    best = shown[0] if shown else None
    return "", read_on(page, page.scope.first, best) or page.next_call("Read from the start", start=page.scope.first)


def _call_for_rest(page: Page, rest: Sequence[Passage], remark: str) -> tuple[str, NextCall]:
    """Return a note on the `rest` of a list, a section or the matching rows, and the call that shows it."""
    document = page.document
    tokens = sum(size_in_tokens(document.markdown[piece.start : piece.end]) for piece in rest)
    start, end = min(piece.start for piece in rest), max(piece.end for piece in rest)
    if end - start > 4 * sum(piece.end - piece.start for piece in rest):  # The pieces lie far apart.
        start, end = rest[0].start, rest[0].end
    span = replace(page.scope, start=start, end=end)
    note = f" {remark}: {tokens} more tokens, in {block_label(span.first, span.last)}"
    note += "." if all(start <= piece.start < end for piece in rest) else " and elsewhere."
    return note, replace(page, scope=span).next_call("The rest")


async def _look_past_main_content(call: Call, page: Page, ranking: Ranking) -> Page:
    """Note the question's words that the page lacks, even in its menus, and add links that match better than it."""
    document = page.document
    is_incomplete = document.wall or document.unrendered or document.scanned_pages or document.picture
    if ranking.missing.words and not (is_incomplete or page.reading.partial):
        page = await _note_missing_words(call, page, list(ranking.missing.words))
    if ranking.links_can_be_better and not page.is_narrowed and (listed := await _from_html(call, page, _all_links)):
        links = [Link(*line.split("\t")) for line in listed.split("\n")]
        page = replace(page, links=tuple((await in_thread(ranking.better_links, links, document.url))[:_MOST_LINKS]))
    return page


async def _note_missing_words(call: Call, page: Page, missing: list[str]) -> Page:
    everything = await _from_html(call, page, _all_text)
    if everything is None:
        return page.with_note(f"Not in the page's main content: {', '.join(missing)}.")
    nowhere = await in_thread(not_in, missing, [everything])
    if nowhere:
        page = page.with_note(f"{NOT_ON_PAGE} {', '.join(nowhere)}.")
    if dropped := [word for word in missing if word not in nowhere]:
        page = page.with_note(f"Only outside the main content, where find also looks: {', '.join(dropped)}.")
    return page


async def _from_html(call: Call, page: Page, read: Callable[[Call, Download], Awaitable[str]]) -> str | None:
    """What `read` makes of the page's source. It is empty for any other format, and None if that cannot be told."""
    document, left = page.document, call.seconds_left(page.arguments.timeout)
    if document.syntax or (document.blocks and document.blocks[0].page):
        return ""
    key = weakref.ref(document), read.__name__
    if (text := _source_texts.get(key)) is not None:
        return text
    try:
        async with asyncio.timeout(_MOST_SECONDS_ON_SOURCE if left is None else min(left / 2, _MOST_SECONDS_ON_SOURCE)):
            source = await call.services.reader.source(page.reading)
            return _source_texts.put(key, await read(call, source) if await in_thread(sniff, source) == "html" else "")
    except (WebsumError, TimeoutError):
        return None


async def _all_text(call: Call, source: Download) -> str:
    return (await call.services.converter.convert(source, View(selector="body", format="text"))).markdown


async def _all_links(call: Call, source: Download) -> str:
    """Return a line for each link: its URL, a tab and its label."""
    links = await call.services.converter.links(source)
    usable = (link for link in links if len(link.url) <= _LONGEST_URL and link.url.isprintable())
    return "\n".join(f"{link.url}\t{' '.join(link.text.split())}" for link in usable)
