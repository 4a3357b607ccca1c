"""One question's searches and pages, and the passages chosen from them."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from websum.core.budget import Budget, take
from websum.core.document import Passage
from websum.core.errors import SearchError
from websum.core.reply import Reply, source_cost
from websum.core.result import Result, Source
from websum.runtime.deadline import in_thread
from websum.search import Hit, SearchQuery
from websum.tools.base import Call
from websum.tools.research.arguments import MAX_RESULTS, SearchArguments
from websum.tools.research.grade import Grade
from websum.tools.research.pages import OFFLINE_NOTE, Pages, ResultPage, hit_source, reading_deadline
from websum.tools.research.searches import SearchOutcome, distinct, retry_queries, search_saved, search_web
from websum.tools.research.sessions import SMALL_BUDGET

if TYPE_CHECKING:
    from websum.excerpt.choice import Choice

_SHORTLIST_BUDGETS = 2  # A model reads so many replies' worth of the best passages,
_LEAST_SHORTLIST_TOKENS = 3000  # and at least this much.
_GRADED_TOKENS = 2000  # Of the best passages, when the evidence is graded before a reply is made.
_MOST_LEADS = 5
# The excerpter's notes speak of "the pages", since it does not know that it was given a shortlist.
_WHAT_THE_MODEL_READ = re.compile(r"(?<= of )(?:the pages?|that part)\b")


def nothing_found(args: SearchArguments, *, saved: bool) -> str:
    """The note for a search without results, which names the filters that may be the cause."""
    if saved:
        return "No saved page matches. Try other words, or fetch or crawl the pages first."
    narrowing = ("freshness", "start_date", "allowed_domains", "blocked_domains")
    used = [name for name in narrowing if getattr(args, name)] + ["category"] * (args.category != "general")
    return f"No results. Try fewer or more common words{''.join(f', or no {name}' for name in used)}."


class Inquiry:
    """The state of one `research` or `answer` call: what it has searched for, read and chosen."""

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
        """Have the model choose from a shortlist. All the pages would take a local model minutes."""
        if self.call.services.model and self.choice and self.choice.found:
            room = max(_SHORTLIST_BUDGETS * budget.limit, _LEAST_SHORTLIST_TOKENS)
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
        """Grade what is shown, or else the best that was read."""
        return Grade.of(self.topics, shown or self.pack(_GRADED_TOKENS, Budget(_GRADED_TOKENS)), self.args.keywords)

    @property
    def has_time(self) -> bool:
        return time.monotonic() < self.pages.until

    @property
    def unread(self) -> list[Hit]:
        return self.pages.untried(hit for found in self.searches for hit in found.hits)

    @property
    def found(self) -> bool:
        """Whether any passage of the pages matches the question."""
        return bool(self.choice and self.choice.found)

    def base_result(self) -> Result:
        failed = self.pages.partial or any(part.partial for part in (*self.searches, self.choice) if part)
        return Result("partial" if failed else "success", attempts=self.pages.attempts, timings=dict(self.timings))

    def quote(self, reply: Reply, passages: Sequence[Passage]) -> None:
        """Add the passages in their pages' fences, and notes on all that went wrong on the way."""
        is_small = reply.budget.limit < SMALL_BUDGET
        sources = {page.document: page.source for page in self.pages.read}
        for passage in passages:
            reply.add_source(Source("", ref=passage.document.ref) if is_small else sources[passage.document])
        reply.quote(passages)
        notes = self._notes()
        if self.found and not passages:
            reply.status, notes = "partial", ["No quote fits. Raise max_tokens.", *notes]
        reply.note(*notes[: reply.status == "partial" or not passages] if is_small else notes)

    def add_leads(self, reply: Reply) -> None:
        """List the results that were not read, with their snippets, in a reply that has no passage to show."""
        ruled_out = {page.hit for page in self.pages.read} | self.pages.dropped
        hits = {hit.url: hit for found in self.searches for hit in found.hits if hit not in ruled_out}
        for source in take(map(hit_source, list(hits.values())[:_MOST_LEADS]), reply.room, source_cost):
            reply.add_source(source)

    def _notes(self) -> list[str]:
        notes = [*self.pages.notes(), *(note for found in self.searches for note in found.notes)]
        notes += [_WHAT_THE_MODEL_READ.sub("a shortlist", note) for note in self.choice.notes] if self.choice else ()
        if not (self.pages.read or self.pages.partial or any(found.partial for found in self.searches)):
            notes.insert(0, nothing_found(self.args, saved=self.saved))
        elif self.pages.read and not self.found:
            notes.append("No passage matches. Try the words that a page on this would use.")
        elif not self.pages.read and not self.has_time:
            notes.append("Call again with a longer deadline.")
        if self.saved and not self.args.saved:
            notes.append(OFFLINE_NOTE)
        return list(dict.fromkeys(notes))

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
