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
from websum.tools.fetch.paging import read_on, show_in_order
from websum.tools.fetch.wishes import asks_for_links, asks_for_overview


async def choose_excerpts(call: Call, page: Page) -> Composer:
    arguments, context = page.arguments, page.arguments.context
    excerpt_links = arguments.links or ("inline" if asks_for_links(context) else "strip")
    if whole := await in_thread(page.show_whole, excerpt_links):
        return lambda budget: whole
    wants_overview = asks_for_overview(context)
    if page.is_narrowed and (wants_overview or not context):
        return lambda budget: show_in_order(page.within(budget))
    if wants_overview and not call.services.model:
        return lambda budget: show_outline(page.within(budget), unmatched=False)

    started = time.monotonic()
    choice = await call.services.excerpter.choose(
        [replace(page.scope, links=excerpt_links)],
        context,
        keywords=arguments.keywords,
        budget=page.budget.limit,
        deadline=call.model_deadline(arguments.timeout),
        progress=call.progress,
    )
    page = page.after_choice(choice.notes, choice.partial, time.monotonic() - started)
    if not choice.found:
        return lambda budget: show_outline(page.within(budget), unmatched=bool(context) and not wants_overview)

    def show(budget: Budget) -> Result:
        def compose(room: int) -> Result:
            passages = choice.pack(room, budget.cost)
            following = read_on(page, page.scope.first, passages[0] if passages else None)
            following = following or page.next_call("Read from the start", start=page.scope.first)
            return page.result(passages, f"Excerpts by {choice.chooser}: {page.share(passages)}.", following)

        return budget.fit(compose)

    return show
