"""One call of `extract`, from the page to the reply."""

from __future__ import annotations

import time
from dataclasses import replace

from websum.core.document import View
from websum.core.errors import ModelError
from websum.core.reply import Reply
from websum.core.result import Result
from websum.excerpt.model.chunk_loop import with_margin
from websum.excerpt.model.chunks import Unread
from websum.excerpt.rank import Ranking, rank, trim
from websum.llm import Model
from websum.runtime.deadline import in_thread
from websum.text.links import LinkStyle
from websum.tools.base import Call
from websum.tools.extract.arguments import ExtractArguments
from websum.tools.extract.filling import Filling, Form, no_json
from websum.tools.extract.reply import fit_lists, within_budget
from websum.tools.extract.schema import Schema
from websum.tools.extract.shape import Shape, shape_of
from websum.tools.fetch.arguments import FetchArguments
from websum.tools.fetch.page import Page, open_page

_QUESTION_CHARACTERS = 2000


async def run_extraction(call: Call, arguments: ExtractArguments, model: Model) -> Result:
    schema = await in_thread(Schema, arguments.json_schema)
    shape, budget = await in_thread(shape_of, schema), call.budget(arguments.max_tokens)
    call.progress("reading the page")
    reading = await call.services.reader.read(arguments.url, view=View(arguments.selector), max_age=arguments.max_age)
    page = await in_thread(open_page, reading, FetchArguments.parse({"url": arguments.url}), budget)

    started = time.monotonic()
    links: LinkStyle = "inline" if shape.wants_links else "strip"
    scope = replace(page.scope, links=links)
    ranking = await in_thread(rank, [scope], _question(shape, arguments.context), arguments.keywords)
    unread = await in_thread(Unread, ranking, [scope], links)
    form = Form(schema, shape, scope, arguments.context, budget.limit)
    filling = Filling(model, form, unread, with_margin(call.model_deadline(arguments.deadline)), call.progress)
    await filling.run()
    page = page.after_choice((), False, time.monotonic() - started)
    if not filling.answers and (filling.error or filling.unreadable):
        return await in_thread(_passages_instead, page, ranking, filling.error or no_json())
    return await in_thread(_reply, page, filling)


def _question(shape: Shape, context: str) -> str:
    return " ".join(dict.fromkeys((context, *(part.words for part in shape.walk())))).strip()[:_QUESTION_CHARACTERS]


def _reply(page: Page, filling: Filling) -> Result:
    broken = fit_lists(filling.tree, filling.form.schema)
    share = filling.describe_share([page.scope])
    if filling.share_read < 1 and filling.has_enough and not filling.form.shape.has_lists:
        share += ", which had every value"
    has_more = filling.share_read < 1 and filling.form.shape.has_lists
    problems = {
        str(filling.error): filling.error,
        "Some of its answers were not JSON.": filling.unreadable,
        "Its answer was cut off, so values may be missing.": filling.was_cut,
        f"What the page has does not meet the schema's {', '.join(broken)}.": broken,
    }
    remarks = {
        f"Values dropped as not on the page: {filling.unsupported}.": filling.unsupported,
        f"Values dropped as against the schema: {filling.invalid}.": filling.invalid,
    }
    notes = [f"Filled by the model from {share}.", *(note for note, holds in (problems | remarks).items() if holds)]
    is_partial = any(problems.values()) or (has_more and not filling.is_at_limit)
    base = page.after_choice(notes, is_partial, page.reading.timings["choose"]).base_result()
    return within_budget(replace(base, truncated=has_more or filling.was_cut), filling.tree, page.budget)


def _passages_instead(page: Page, ranking: Ranking, error: ModelError) -> Result:
    """A failing model costs no page: the caller gets the passages in which to look."""
    page = page.after_choice([f"Nothing was extracted. {error}"], True, page.reading.timings["choose"])
    cost = page.budget.cost

    def write(reply: Reply) -> None:
        if cost(page.scope) <= reply.room or not ranking.matched:
            reply.quote(filter(None, [trim(page.scope, reply.room, cost)]))
        else:
            reply.quote(sorted(ranking.pack(reply.room, cost), key=lambda passage: passage.start))
        reply.note("The page's own text is shown instead.")
        reply.next, reply.data = page.next_call("Read it all", start=1), {"value": None, "refs": {}}

    return page.reply(write)
