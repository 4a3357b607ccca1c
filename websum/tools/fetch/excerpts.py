"""The reply to a question: the page whole, the passages that answer it, or the outline."""

from __future__ import annotations

import time
from dataclasses import replace

from websum.core.budget import Budget
from websum.core.result import Result
from websum.runtime.deadline import in_thread
from websum.tools.base import Call
from websum.tools.fetch.outline import show_outline
from websum.tools.fetch.page import Composer, Page
from websum.tools.fetch.paging import show_in_order
from websum.tools.fetch.wishes import asks_for_links, asks_for_overview


async def choose_excerpts(call: Call, page: Page) -> Composer:
    arguments = page.arguments
    excerpt_links = arguments.links or ("inline" if asks_for_links(arguments.context) else "strip")
    question = "" if asks_for_overview(arguments.context) else arguments.context
    keywords = arguments.keywords if question or not arguments.context else ""
    whole = await in_thread(page.show_whole, excerpt_links)
    if whole and not question:
        return lambda budget: whole
    if not (question or keywords) and page.is_narrowed:
        return lambda budget: show_in_order(page.within(budget))
    if not (question or keywords or call.services.model):
        return lambda budget: show_outline(page.within(budget), unmatched=False)

    # The server lists this tool at start-up, when no ranker is needed yet.
    from websum.excerpt.rank import rank
    from websum.tools.fetch.answer import show_answer
    from websum.tools.fetch.elsewhere import look_elsewhere

    scopes, started = [replace(page.scope, links=excerpt_links)], time.monotonic()
    if whole:
        noted = await look_elsewhere(call, page, await in_thread(rank, scopes, question, keywords))
        shown = (await in_thread(noted.show_whole, excerpt_links) if noted != page else None) or whole
        return lambda budget: shown
    choice = await call.services.excerpter.choose(
        scopes,
        question,
        keywords=keywords,
        budget=page.budget.limit,
        deadline=call.model_deadline(arguments.timeout),
        progress=call.progress,
        pages=call.pages,
    )
    page = page.after_choice(choice.notes, choice.partial, time.monotonic() - started)
    page = await look_elsewhere(call, page, choice.ranking) if question else page

    def show(budget: Budget) -> Result:
        if choice.found:
            return show_answer(page.within(budget), choice)
        return show_outline(page.within(budget), unmatched=bool(question or keywords))

    return show
