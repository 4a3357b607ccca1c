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
from websum.tools.research.arguments import MAX_RESULTS, SearchArguments, lowered_note, with_more_tokens
from websum.tools.research.findings import SearchFindings, search_saved
from websum.tools.research.listing import PASSAGES_PER_PAGE, ListedResult, hit_source, list_results, page_entry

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
    budget, deadline = call.budget(args.max_tokens), call.deadline(args.deadline, _SECONDS)
    found = SearchFindings(call, args.search_query(args.limit), args.max_age, deadline, saved=args.saved)
    entries = await (_from_store if found.saved else _from_web)(found, args, budget)
    notes = found.notes()
    if not entries and found.partial:
        notes.append("Try again, with a longer deadline if one was given.")
    elif not entries:
        notes.insert(0, found.nothing_found())
    if args.start_date and (undated := sum(not entry.source.published for entry in entries)):
        notes.append(f"No date is known for {plural(undated, 'result')}, which may be older than start_date.")
    notes += lowered_note("limit", args.limit, MAX_RESULTS)
    provider = "saved" if found.saved else found.answers[0].provider
    base = replace(found.base_result(), data={"provider": provider}, notes=tuple(notes))
    return await list_results(entries, budget, base, with_more_tokens(call, "search", args, budget))


async def _from_web(found: SearchFindings, args: Search, budget: Budget) -> list[ListedResult]:
    """Return the provider's results in its order. One whose page cannot be read keeps its snippet."""
    if args.content != "none":
        found.call.services.converter.warm()
    hits = (await found.search([found.filters])).hits
    pages = await found.read(hits, len(hits)) if args.content != "none" else []
    entries = await in_thread(lambda: {hit: ListedResult(hit_source(hit), hit.score) for hit in hits})
    question, whole = f"{args.query}\n{args.context}".strip(), args.content == "page"
    filled = await asyncio.gather(
        *(page_entry(found, one, question, args.keywords, budget, whole=whole) for one in pages)
    )
    for page, entry in zip(pages, filled, strict=True):
        entries[page.hit] = replace(entry, source=replace(entry.source, lines=entries[page.hit].source.lines))
    return [entry for hit, entry in entries.items() if hit not in found.dropped]


async def _from_store(found: SearchFindings, args: Search, budget: Budget) -> list[ListedResult]:
    """Return the saved pages that match, each with its matching passages in place of a snippet."""

    def entry(document: Document, matches: list[Passage]) -> ListedResult:
        def pack(room: int) -> list[Passage]:
            fitting = take(matches[:PASSAGES_PER_PAGE], room, budget.cost)
            return fitting or list(filter(None, [trim(matches[0], room, budget.cost)]))

        whole = document.whole() if args.content == "page" else None
        return ListedResult(Source.of(document), matches[0].score, pack, whole)

    return [entry(*page) for page in (await search_saved(found.call, found.filters)).items()]


TOOL = Tool("search", "Search the web: titles, URLs, dates and snippets.", Search, search, positional="query")
