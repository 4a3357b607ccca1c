"""One question's searches and pages, and the passages chosen from them."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from websum.core.budget import Budget
from websum.core.document import Passage
from websum.core.errors import SearchError
from websum.core.render import clip
from websum.core.result import Result, Source
from websum.runtime.deadline import in_thread
from websum.search import Hit, SearchQuery
from websum.tools.base import Call
from websum.tools.research.evidence.filters import MAX_RESULTS, SearchArguments
from websum.tools.research.evidence.grade import Grade
from websum.tools.research.evidence.pages import Pages, ResultPage, reading_deadline
from websum.tools.research.evidence.queries import distinct, retry_queries
from websum.tools.research.evidence.searches import SearchOutcome, search_saved, search_web

if TYPE_CHECKING:
    from websum.excerpt.choice import Choice

_SHORTLIST_BUDGETS, _SHORTLIST_LEAST = 2, 3000  # What a model reads of all the pages, in replies and in tokens.
_GRADED_TOKENS = 2000
_ALL_THAT_IT_SAW = re.compile(r"(?<= of )(?:the pages?|that part)\b")  # The excerpter does not know of the rest.
SNIPPET_TOKENS = 70


def nothing_found(args: SearchArguments, *, saved: bool) -> str:
    if saved:
        return "No saved page matches. Try other words, or fetch or crawl the pages first."
    narrowing = ("freshness", "start_date", "allowed_domains", "blocked_domains")
    used = [name for name in narrowing if getattr(args, name)] + ["category"] * (args.category != "general")
    return f"No results. Try fewer or more common words{''.join(f', or no {name}' for name in used)}."


def hit_source(hit: Hit) -> Source:
    lines = (clip(hit.snippet, SNIPPET_TOKENS),) if hit.snippet else ()
    return Source(hit.url, hit.title, author=hit.author, published=hit.published, lines=lines)


class Inquiry:
    def __init__(
        self,
        call: Call,
        args: SearchArguments,
        question: str,
        topics: list[str],
        *,
        max_age: float | None,
        deadline: float,
    ) -> None:
        self.call, self.args, self.question, self.topics, self.deadline = call, args, question, topics, deadline
        self.saved = args.saved or call.settings.offline
        self.pages = Pages(call, args.search_query(0), max_age, reading_deadline(call, deadline))
        self.asked: list[str] = []
        self.searches: list[SearchOutcome] = []
        self.choice: Choice | None = None
        self.timings: defaultdict[str, float] = defaultdict(float)

    async def gather(self, queries: Sequence[str], wanted: int) -> list[ResultPage]:
        """Search, and read up to `wanted` pages that are new to this call."""
        limit = min(max(2 * wanted + len(self.pages.read), 10), MAX_RESULTS)
        # Long queries that differ only in their last word are the same search once they are cut.
        texts = distinct([SearchQuery(text).words() for text in queries])
        searches = [replace(self.pages.filters, text=text, limit=limit, max_requests=1) for text in texts]
        is_first, self.asked = not self.asked, self.asked + texts
        if self.saved:
            with self.timed("search"):
                together = replace(self.pages.filters, text=" ".join(queries), limit=wanted + len(self.pages.read))
                return self.pages.add_saved(await search_saved(self.call, together))
        self.call.services.converter.warm()
        with self.timed("search"):
            try:
                self.searches.append(await search_web(self.call, searches, self.pages.until))
            except SearchError as error:
                if is_first:
                    raise
                self.searches.append(SearchOutcome(notes=[f"A further search failed: {error}"], partial=True))
        with self.timed("read"):
            return await self.pages.add([*self.searches[-1].hits, *self.unread], wanted)

    async def choose(self, budget: Budget) -> None:
        """Rank everything read so far, without the model."""
        if self.pages.read:
            self.choice = await self._choose([page.scope for page in self.pages.read], budget, self.deadline, False)

    async def let_the_model_choose(self, budget: Budget, deadline: float) -> None:
        """It reads a shortlist: all the pages would take a local model minutes."""
        if self.call.services.model and self.choice and self.choice.found:
            room = max(_SHORTLIST_BUDGETS * budget.limit, _SHORTLIST_LEAST)
            shortlist = await in_thread(self.shortlist, room)
            chosen = await self._choose(shortlist, budget, deadline, True)
            self.choice = chosen if chosen.found else replace(self.choice, notes=chosen.notes, partial=chosen.partial)

    async def retry_if_weak(self, budget: Budget, wanted: int) -> bool:
        """Search once more, in other words, for what the pages do not cover."""
        if self.saved or wanted <= 0 or not self.has_time:
            return False
        grade = await in_thread(self.grade)
        if not (queries := retry_queries(grade.weak_topics, self.asked)):
            return False
        if await self.gather(queries, wanted):
            await self.choose(budget)
        return True

    def pack(
        self, room: int, budget: Budget, limit: int | None = None, *, each_source: bool = True, brief: bool = True
    ) -> list[Passage]:
        if not (self.choice and self.choice.found):
            return []
        cost = budget.cost
        return self.choice.pack(
            room, lambda p: cost(replace(p, citation=1)), each_source=each_source, limit=limit, brief=brief
        )

    def shortlist(self, room: int) -> list[Passage]:
        """The best passages in reading order, to choose from again."""
        order = {page.document: position for position, page in enumerate(self.pages.read)}
        return sorted(
            self.pack(room, Budget(room), brief=False), key=lambda passage: (order[passage.document], passage.start)
        )

    def grade(self, shown: Sequence[Passage] = ()) -> Grade:
        """Of what is shown, or else of the best that was read."""
        return Grade.of(self.topics, shown or self.pack(_GRADED_TOKENS, Budget(_GRADED_TOKENS)), self.args.keywords)

    @property
    def has_time(self) -> bool:
        return time.monotonic() < self.pages.until

    @property
    def unread(self) -> list[Hit]:
        return self.pages.untried(hit for found in self.searches for hit in found.hits)

    def result(self, passages: Sequence[Passage]) -> Result:
        """The passages with their sources, and all that went wrong on the way."""
        sources = {page.document: page.source for page in self.pages.read}
        notes = [*self.pages.notes(), *(note for found in self.searches for note in found.notes)]
        notes += [_ALL_THAT_IT_SAW.sub("a shortlist", note) for note in self.choice.notes] if self.choice else ()
        failed = self.pages.partial or any(part.partial for part in (*self.searches, self.choice) if part)
        if not (self.pages.read or self.pages.partial or any(found.partial for found in self.searches)):
            notes.insert(0, nothing_found(self.args, saved=self.saved))
        elif self.pages.read and not (self.choice and self.choice.found):
            notes.append("No passage matches. Try the words that a page on this would use.")
        elif not self.pages.read and not self.has_time:
            notes.append("Call again with a longer deadline.")
        if is_crowded_out := bool(self.choice and self.choice.found and not passages):
            notes.insert(0, "No quote fits. Raise max_tokens.")
        if self.saved and not self.args.saved:
            notes.append("websum is offline, so only saved pages were searched.")
        return Result(
            "partial" if failed or is_crowded_out else "success",
            tuple(sources[document] for document in dict.fromkeys(passage.document for passage in passages)),
            tuple(passages),
            notes=tuple(dict.fromkeys(notes)),
            attempts=self.pages.attempts,
            timings=dict(self.timings),
        )

    def leads(self) -> list[Source]:
        """The results that were not read, with their snippets, for a reply that has no passage to show."""
        ruled_out = {page.hit for page in self.pages.read} | self.pages.dropped
        hits = {hit.url: hit for found in self.searches for hit in found.hits if hit not in ruled_out}
        return [hit_source(hit) for hit in list(hits.values())[:5]]

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self.timings[stage] += time.monotonic() - started

    async def _choose(self, scopes: list[Passage], budget: Budget, deadline: float, use_model: bool) -> Choice:
        with self.timed("choose"):
            return await self.call.services.excerpter.choose(
                scopes,
                self.question,
                keywords=self.args.keywords,
                budget=budget.limit,
                deadline=deadline,
                progress=self.call.progress,
                use_model=use_model,
            )
