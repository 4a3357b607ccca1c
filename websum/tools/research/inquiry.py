"""The passages that `research` and `answer` choose for one question from what they find."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from websum.core.budget import Budget, take
from websum.core.document import Passage
from websum.core.reply import Reply, source_cost
from websum.core.result import Result, Source
from websum.runtime.deadline import in_thread, timed
from websum.tools.base import Call
from websum.tools.research.arguments import SearchArguments
from websum.tools.research.findings import SearchFindings
from websum.tools.research.grade import Grade
from websum.tools.research.listing import hit_source
from websum.tools.research.queries import retry_queries
from websum.tools.research.sessions import SMALL_BUDGET, cited_cost

if TYPE_CHECKING:
    from websum.excerpt.choice import Choice

_SHORTLIST_BUDGETS = 2  # A model reads so many replies' worth of the best passages.
_LEAST_SHORTLIST_TOKENS = 3000  # It reads at least so many tokens of them.
_GRADED_TOKENS = 2000  # So much of the best passages is graded before a reply is made.
_MOST_UNREAD_LISTED = 5  # A reply without passages lists so many results instead.
# The excerpter's notes speak of "the pages", since it does not know that it was given a shortlist.
_WHAT_THE_MODEL_READ = re.compile(r"(?<= of )(?:the pages?|that part)\b")


class Inquiry(SearchFindings):
    """The findings of one `research` or `answer` call, and the passages that it has chosen from them."""

    def __init__(self, call: Call, args: SearchArguments, question: str, topics: list[str], deadline: float) -> None:
        """`topics` are what the evidence has to cover."""
        super().__init__(call, args.search_query(), args.max_age, deadline, saved=args.saved)
        self.args, self.question, self.topics = args, question, topics
        self.choice: Choice | None = None

    async def choose(self, budget: Budget) -> None:
        """Rank everything read so far, without the model."""
        if self.pages:
            self.choice = await self._choose([page.scope for page in self.pages], budget, self.deadline, False)

    async def let_the_model_choose(self, budget: Budget) -> None:
        """Have the model choose from a shortlist. All the pages would take a local model minutes."""
        if self.call.services.model and self.choice and self.choice.found:
            room = max(_SHORTLIST_BUDGETS * budget.limit, _LEAST_SHORTLIST_TOKENS)
            shortlist = await in_thread(self.shortlist, room)
            chosen = await self._choose(shortlist, budget, self.call.model_deadline(self.args.deadline), True)
            self.choice = chosen if chosen.found else replace(self.choice, notes=chosen.notes, partial=chosen.partial)

    async def retry_if_weak(self, budget: Budget, wanted: int) -> bool:
        """Search once more, in other words, for what the pages do not cover. Return whether it searched."""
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
        """Return the best passages that fit in `room`. The options are those of `Ranking.pack`."""
        if not (self.choice and self.choice.found):
            return []
        cost = functools.partial(cited_cost, budget)
        return self.choice.pack(room, cost, each_source=each_source, limit=limit, brief=brief)

    def shortlist(self, room: int) -> list[Passage]:
        """Return the best passages in reading order, to choose from again."""
        order = {page.document: position for position, page in enumerate(self.pages)}
        best = self.pack(room, Budget(room), brief=False)
        return sorted(best, key=lambda passage: (order[passage.document], passage.start))

    def grade(self, shown: Sequence[Passage] = ()) -> Grade:
        """Grade what is shown, or else the best that was read."""
        return Grade.of(self.topics, shown or self.pack(_GRADED_TOKENS, Budget(_GRADED_TOKENS)), self.args.keywords)

    @property
    def found(self) -> bool:
        """Whether any passage of the pages matches the question."""
        return bool(self.choice and self.choice.found)

    @property
    def partial(self) -> bool:
        return super().partial or bool(self.choice and self.choice.partial)

    def base_result(self) -> Result:
        return replace(super().base_result(), timings=dict(self.timings))

    def quote(self, reply: Reply, passages: Sequence[Passage]) -> None:
        """Add the passages in their pages' fences, and notes on all that went wrong on the way."""
        is_small = reply.budget.limit < SMALL_BUDGET
        sources = {page.document: page.source for page in self.pages}
        for passage in passages:
            reply.add_source(Source("", ref=passage.document.ref) if is_small else sources[passage.document])
        reply.quote(passages)
        notes = self.notes()
        if self.found and not passages:
            reply.status, notes = "partial", ["No quote fits. Raise max_tokens.", *notes]
        if is_small:  # One note stays, and only if something is amiss.
            notes = notes[:1] if reply.status == "partial" or not passages else []
        reply.note(*notes)

    def add_unread_results(self, reply: Reply) -> None:
        """List the results that were not read, with their snippets, in a reply that has no passage to show."""
        ruled_out = {page.hit for page in self.pages} | self.dropped
        hits = {hit.url: hit for hit in self.hits if hit not in ruled_out}
        for source in take(map(hit_source, list(hits.values())[:_MOST_UNREAD_LISTED]), reply.room, source_cost):
            reply.add_source(source)

    def notes(self) -> list[str]:
        notes = super().notes()
        notes += [_WHAT_THE_MODEL_READ.sub("a shortlist", note) for note in self.choice.notes] if self.choice else ()
        if not (self.pages or self.partial):
            notes.insert(0, self.nothing_found())
        elif self.pages and not self.found:
            notes.append("No passage matches. Try the words that a page on this would use.")
        elif not (self.pages or self.has_time):
            notes.append("Call again with a longer deadline.")
        return list(dict.fromkeys(notes))

    async def _choose(self, scopes: list[Passage], budget: Budget, deadline: float, use_model: bool) -> Choice:
        with timed(self.timings, "choose"):
            return await self.call.services.excerpter.choose(
                scopes,
                self.question,
                keywords=self.args.keywords,
                budget=budget.limit,
                deadline=deadline,
                progress=self.call.progress,
                use_model=use_model,
            )
