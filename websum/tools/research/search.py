"""`search`: titles, URLs, dates and snippets from the web or the saved pages, and on request their text."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field

from websum.core.budget import Budget, take
from websum.core.document import Document, Passage
from websum.core.result import Result, Source
from websum.excerpt.rank import trim
from websum.runtime.deadline import in_thread
from websum.settings import lowered
from websum.text.plural import plural
from websum.tools.arguments import Deadline, MaxAge, MaxTokens, Question
from websum.tools.base import Call, Tool
from websum.tools.research.arguments import MAX_RESULTS, SearchArguments, lowered_note, same_call
from websum.tools.research.inquiry import nothing_found
from websum.tools.research.pages import (
    OFFLINE_NOTE,
    PASSAGES_PER_PAGE,
    ListedResult,
    Pages,
    hit_source,
    list_results,
    page_entry,
    reading_deadline,
)
from websum.tools.research.searches import search_saved, search_web

_SECONDS = 30
_CONTENT_SPELLINGS = {"true": "passages", "false": "none", "snippets": "none", "pages": "page", "full": "page"}


def _as_content(value: object) -> object:
    return _CONTENT_SPELLINGS.get(str(value).strip().lower(), lowered(value))


class Search(SearchArguments):
    synonyms: ClassVar = SearchArguments.synonyms | dict.fromkeys(("count", "max_results", "num_results"), "limit")
    unlisted: ClassVar = frozenset({"context", "keywords", "max_age", "deadline"})

    limit: int = Field(8, ge=1, description="Results, up to 25.")
    content: Annotated[Literal["none", "passages", "page"], BeforeValidator(_as_content)] = Field(
        "none", description="Also read each result: its relevant passages, or all of it."
    )
    context: Question = Field("", description="What you need; steers the passages of `content`.")
    max_tokens: MaxTokens = None
    max_age: MaxAge = None
    deadline: Deadline = None


async def search(call: Call, args: Search) -> Result:
    budget, is_saved = call.budget(args.max_tokens), args.saved or call.settings.offline
    entries, base = await (_from_store if is_saved else _from_web)(call, args, budget)
    if not entries and base.status == "success":
        base = replace(base, notes=(nothing_found(args, saved=is_saved), *base.notes))
    base = replace(base, notes=(*base.notes, *lowered_note("limit", args.limit, MAX_RESULTS)))
    larger = call.budget(2 * budget.limit).limit
    following = same_call("search", args, "More", max_tokens=larger) if larger > budget.limit else None
    return await list_results(entries, budget, base, following)


async def _from_web(call: Call, args: Search, budget: Budget) -> tuple[list[ListedResult], Result]:
    query, deadline = args.search_query(args.limit), call.deadline(args.deadline, _SECONDS)
    pages = Pages(call, query, args.max_age, reading_deadline(call, deadline))
    if args.content != "none":
        call.services.converter.warm()
    found = await search_web(call, [query], pages.until)
    read = await pages.add(found.hits, len(found.hits)) if args.content != "none" else []
    entries = await in_thread(lambda: {hit: ListedResult(hit_source(hit), hit.score) for hit in found.hits})
    question, whole = f"{args.query}\n{args.context}".strip(), args.content == "page"
    filled = await asyncio.gather(
        *(page_entry(call, page, question, args.keywords, budget, deadline, whole=whole) for page in read)
    )
    for page, entry in zip(read, filled, strict=True):
        entries[page.hit] = replace(entry, source=replace(entry.source, lines=entries[page.hit].source.lines))
    kept = [entry for hit, entry in entries.items() if hit not in pages.dropped]
    notes = [*pages.notes(), *found.notes]
    if args.start_date and (undated := sum(not entry.source.published for entry in kept)):
        notes.append(f"No date is known for {plural(undated, 'result')}, which may be older than start_date.")
    if not kept and found.partial:
        notes.append("Try again, with a longer deadline if one was given.")
    status: Literal["partial", "success"] = "partial" if found.partial or pages.partial else "success"
    return kept, Result(status, data={"provider": found.provider}, notes=tuple(notes), attempts=pages.attempts)


async def _from_store(call: Call, args: Search, budget: Budget) -> tuple[list[ListedResult], Result]:
    def entry(document: Document, found: list[Passage]) -> ListedResult:
        def pack(room: int) -> list[Passage]:
            fitting = take(found[:PASSAGES_PER_PAGE], room, budget.cost)
            return fitting or list(filter(None, [trim(found[0], room, budget.cost)]))

        return ListedResult(
            Source.of(document), found[0].score, pack, document.whole() if args.content == "page" else None
        )

    pages = await search_saved(call, args.search_query(args.limit))
    notes = () if args.saved else (OFFLINE_NOTE,)
    return [entry(*page) for page in pages.items()], Result(data={"provider": "saved"}, notes=notes)


TOOL = Tool("search", "Search the web: titles, URLs, dates and snippets.", Search, search, positional="query")
