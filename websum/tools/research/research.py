"""`research`: search in several ways, read the results, and return numbered quotes with a grade."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import Field

from websum.core.budget import Budget, in_turns
from websum.core.document import Passage
from websum.core.download import Download
from websum.core.render import clip, one_line
from websum.core.reply import Reply
from websum.core.result import NextCall, Result, Source
from websum.excerpt.model.quotes import overlaps
from websum.runtime.deadline import in_thread, timed
from websum.search import Hit
from websum.settings import Lowered
from websum.text.plural import plural
from websum.text.words import terms
from websum.tools import enabled_tools
from websum.tools.arguments import Deadline, MaxAge, MaxTokens, Phrases, Question
from websum.tools.base import Call, Tool
from websum.tools.research.arguments import (
    MAX_PAGES,
    SearchArguments,
    SessionId,
    lowered_note,
    same_call,
    with_more_tokens,
)
from websum.tools.research.findings import ResultPage
from websum.tools.research.grade import Grade
from websum.tools.research.inquiry import Inquiry
from websum.tools.research.queries import (
    MAX_SUB_QUERIES,
    derived_queries,
    distinct,
    retry_queries,
    search_words,
    topics_of,
)
from websum.tools.research.report import Report
from websum.tools.research.sessions import SMALL_BUDGET, Session, cited_reply
from websum.tools.site.formats import PAGE, read_index
from websum.tools.site.goals import QuestionGoal, is_list_of_links
from websum.tools.site.scope import SiteScope
from websum.tools.site.search import SiteSearch
from websum.tools.site.visit import SiteVisit

_MAX_TOP_K = 200
_RETRY_PAGES = 4  # So many pages are read when weak evidence leads to another search.
_UNMATCHED_PER_LIST = 3  # The first links of a list are followed even if their labels do not match.
_TOKENS_PER_PASSAGE = 350  # Without it, a small top_k would only make the passages longer.
_RELEVANT = 0.1  # A passage that is not shown counts as left out if it has this share of the best probability.
_EXTRAS_SHARE = {"concise": 0.05, "detailed": 0.25}  # The lines after the passages get this share of the room.
_SOURCE_LIST_SHARE = 0.1  # A report's list of sources gets this share besides.
_FOLLOW_UPS = {"concise": 2, "detailed": 5}  # So many further queries are suggested.
_LEAST_BUDGET_FOR_TOPICS = 400  # Below it, the grade is not broken down by topic.
_LONGEST_CONTEXT = 200  # A next call may repeat so many characters of the question.


class Depth(NamedTuple):
    """How much a `depth` reads, and for how long."""

    pages: int
    seconds: float
    retries: bool = False  # It searches once more if the evidence is weak.
    linked_pages: int = 0  # So many are read from the sites of results that only list other pages.


DEPTHS = {
    "fast": Depth(3, 15),
    "balanced": Depth(8, 30),
    "thorough": Depth(14, 60, retries=True),
    "deep": Depth(14, 120, retries=True, linked_pages=8),
}


class ResearchArguments(SearchArguments):
    synonyms: ClassVar = SearchArguments.synonyms | {"context": "objective", "limit": "top_k", "queries": "sub_queries"}
    unlisted: ClassVar = frozenset({"max_age"})

    objective: Question = Field("", description="What you need it for; steers the choice of passages.")
    sub_queries: Phrases = Field(default_factory=list, description="Up to 5 more searches.")
    depth: Annotated[Literal["fast", "balanced", "thorough", "deep"], Lowered] = Field(
        "balanced", description="deep follows index pages and returns a report."
    )
    top_k: int | None = Field(None, ge=1, le=_MAX_TOP_K, description="Passages at most.")
    max_pages: int | None = Field(None, ge=1, description="Pages to read, up to 30.")
    auto_retry: bool | None = Field(None, description="Search once more if the evidence is weak.")
    response_format: Annotated[Literal["concise", "detailed"] | None, Lowered] = Field(
        None, description="detailed adds the searches made and what became of each result."
    )
    session_id: SessionId = ""
    max_tokens: MaxTokens = None
    max_age: MaxAge = None
    deadline: Deadline = None


async def research(call: Call, args: ResearchArguments) -> Result:
    budget, depth = call.budget(args.max_tokens), DEPTHS[args.depth]
    own = distinct(args.sub_queries)[:MAX_SUB_QUERIES]
    sub_queries = own or (derived_queries(args.query) if args.depth != "fast" else [])
    question = "\n".join(distinct([args.query, args.objective, *own]))
    inquiry = Inquiry(call, args, question, topics_of(args.query, own), call.deadline(args.deadline, depth.seconds))
    retries = not inquiry.saved and (depth.retries if args.auto_retry is None else args.auto_retry)
    later_pages = (0 if inquiry.saved else depth.linked_pages) + _RETRY_PAGES * retries
    total = min(args.max_pages or depth.pages + later_pages, MAX_PAGES)
    # Some of max_pages is held back for the steps that can only follow the first reading.
    await inquiry.gather([args.query, *(own if inquiry.saved else sub_queries)], total - min(later_pages, total // 2))
    if depth.linked_pages and not inquiry.saved:
        with timed(inquiry.timings, "read"):
            links = await _pages_behind_lists(inquiry, depth.linked_pages)
            await inquiry.read(links, min(depth.linked_pages, total - len(inquiry.pages)))
    await inquiry.choose(budget)
    retried = retries and await inquiry.retry_if_weak(budget, min(_RETRY_PAGES, total - len(inquiry.pages)))
    if args.depth != "fast":
        await inquiry.let_the_model_choose(budget)
    report = None
    if args.depth == "deep":
        topics = own or (inquiry.topics if len(inquiry.topics) > 1 else [args.query, *sub_queries])
        report = await in_thread(Report, inquiry, topics, budget)
    write = ResearchReply(inquiry, args, budget, report, retried).write
    return await cited_reply(call, args.session_id, budget, write, inquiry.base_result())


async def _pages_behind_lists(inquiry: Inquiry, count: int) -> list[Hit]:
    """For each result that only lists other pages, return those that a search of its site would read first."""

    async def behind(page: ResultPage) -> list[Hit]:
        if not await in_thread(is_list_of_links, page.document):
            return []
        scope = SiteScope(page.document.url, one_edition=True, any_host=True)
        visit = SiteVisit(call, page.hit.address, scope, deadline=until, max_age=inquiry.max_age, most_requests=count)
        search = SiteSearch(visit, QuestionGoal(inquiry.question, inquiry.args.keywords))
        likely = [found.entry.page for found in await search.likely_pages(page.reading, count)]
        # A list that the search returned is about the question, even when its labels are only names.
        text = Download(page.document.url, page.document.markdown.encode(), "text/markdown")
        listed = (scope.page_url(entry.page) for entry in (await in_thread(read_index, PAGE, text)).entries)
        return [Hit(url) for url in (*likely, *islice(filter(None, listed), _UNMATCHED_PER_LIST))]

    call, until = inquiry.call, (time.monotonic() + inquiry.until) / 2  # The other half is for reading them.
    each_list = await asyncio.gather(*map(behind, inquiry.pages))
    admits = inquiry.filters.under(call.settings).admits
    return [hit for hit in in_turns(each_list) if admits(hit.url)]


@dataclass(frozen=True)
class ResearchReply:
    """Writes the passages, their grade, what was left out, and what to ask next."""

    inquiry: Inquiry
    args: ResearchArguments
    budget: Budget
    report: Report | None
    retried: bool

    @property
    def detail(self) -> str:
        return self.args.response_format or self.inquiry.call.settings.response_format

    def write(self, reply: Reply, session: Session) -> None:
        inquiry, top_k, room = self.inquiry, self.args.top_k, reply.room
        extras_room = int(room * (_EXTRAS_SHARE[self.detail] + _SOURCE_LIST_SHARE * bool(self.report)))
        passage_room = min(room - min(extras_room, self._extras_wanted()), (top_k or room) * _TOKENS_PER_PASSAGE)
        passages = session.numbered((self.report or inquiry).pack(passage_room, self.budget, top_k))
        inquiry.quote(reply, passages)
        grade, left_out = inquiry.grade(passages), self._left_out(passages)
        follow_ups = self._follow_ups(grade, left_out)
        if not inquiry.found:
            inquiry.add_unread_results(reply)
        reply.room = extras_room if passages else reply.room
        reply.add_lines(Source(""), self._extra_lines(passages, follow_ups))
        reply.summary = grade.sentence(by_topic=self.budget.limit >= _LEAST_BUDGET_FOR_TOPICS)
        reply.truncated, reply.data = bool(left_out), grade.data()
        if self.budget.structured == "off" or self.detail == "detailed":  # Otherwise it would be paid for in passages.
            reply.data |= {
                "queries": inquiry.asked,
                "follow_ups": follow_ups,
                "failed": [{"url": hit.url, "code": code} for hit, code in inquiry.failed.items()],
                "left_out": {"passages": len(left_out), "results": len(inquiry.unread) + len(inquiry.late)},
            }
        if self.budget.limit >= SMALL_BUDGET:
            reply.note(*self._notes(left_out))
            reply.next = self._next(passages, left_out)

    def _left_out(self, shown: Sequence[Passage]) -> list[Passage]:
        """Return the passages that match well and are not shown, the best first."""
        choice = self.inquiry.choice
        ranked = choice.ranking.passages if choice and choice.found else []
        least = _RELEVANT * (ranked[0].score or 0) if ranked else 0
        relevant = takewhile(lambda passage: (passage.score or 0) > least, ranked)
        # The packer skips copies of what it has taken, and a copy is no loss.
        texts = "\0".join(passage.document.markdown[passage.start : passage.end] for passage in shown)
        unseen = (passage for passage in relevant if not any(overlaps(passage, other) for other in shown))
        return [passage for passage in unseen if passage.document.markdown[passage.start : passage.end] not in texts]

    def _notes(self, left_out: list[Passage]) -> list[str]:
        inquiry, notes = self.inquiry, list(lowered_note("max_pages", self.args.max_pages, MAX_PAGES))
        if len(distinct(self.args.sub_queries)) > MAX_SUB_QUERIES:
            notes.append(f"Only the first {MAX_SUB_QUERIES} sub_queries were used.")
        if self.retried:
            notes.append("The evidence was weak at first, so websum searched once more.")
        if inquiry.choice:
            counts = ((len(left_out), "matching passage"), (len(inquiry.unread), "unread result"))
            missing = " and ".join(plural(count, noun) for count, noun in counts if count)
            read = f"Chosen from {plural(len(inquiry.pages), 'page')} by {inquiry.choice.chooser}"
            notes.append(f"{read}; left out {missing}." if missing else f"{read}.")
        return notes

    def _next(self, shown: Sequence[Passage], left_out: list[Passage]) -> NextCall | None:
        """Return the call that is most likely to get what this reply lacks."""
        inquiry, args, call = self.inquiry, self.args, self.inquiry.call
        if inquiry.late:
            seconds = max(round(3 * (inquiry.deadline - call.started)), 10)
            return same_call("research", args, "The rest", deadline=seconds)
        if left_out and len(shown) == args.top_k:
            return same_call("research", args, "More", top_k=min(2 * len(shown), _MAX_TOP_K))
        if left_out and (not call.over_mcp or "fetch_url" in enabled_tools(call.settings.tools)):
            best, is_short = left_out[0], len(args.query + args.keywords) <= _LONGEST_CONTEXT
            keywords = {"keywords": args.keywords} if args.keywords else {}
            asking = {"url": best.document.ref, "context": args.query, **keywords}
            return NextCall("fetch_url", asking if is_short else {"url": best.ref})
        if left_out and (more := with_more_tokens(call, "research", args, self.budget)):
            return more
        if inquiry.unread and (read := len(inquiry.pages)) < MAX_PAGES:
            pages = min(read + len(inquiry.unread), 2 * read + 2, MAX_PAGES)
            return same_call("research", args, "More", max_pages=pages)
        return None

    def _follow_ups(self, grade: Grade, left_out: list[Passage]) -> list[str]:
        """Return other words for what is not covered, then the provider's ideas, then the headings left out."""
        inquiry = self.inquiry
        subject, asked = search_words(self.args.query).split()[:3], set(terms(inquiry.question))
        rest = left_out[:20] if self.detail == "detailed" else []  # The reply's last line already leads to these.
        headings = (passage.headings[-1] for passage in rest if passage.headings)
        plain = (search_words(re.sub(r"\(.*|[`*\\]", "", heading)) for heading in headings)
        nearby = (" ".join(distinct([*subject, *words.split()[:4]])) for words in plain if set(terms(words)) - asked)
        suggested = (suggestion for found in inquiry.answers for suggestion in found.suggestions[:5])
        ideas = [*retry_queries(grade.weak_topics, inquiry.asked), *suggested, *nearby]
        known = {query.casefold() for query in inquiry.asked}
        fresh = [clip(one_line(idea), 20) for idea in distinct(ideas) if idea.casefold() not in known]
        return fresh[: _FOLLOW_UPS[self.detail]]

    def _extras_wanted(self) -> int:
        """Estimate what the lines after the passages take, so that a large budget does not hold back more."""
        inquiry = self.inquiry
        listed = len(inquiry.pages) if self.report else 0
        if self.detail == "detailed":
            listed += len(inquiry.asked) + len(inquiry.pages) + len(inquiry.failed) + min(len(inquiry.unread), 10)
        return 20 * (_FOLLOW_UPS[self.detail] + 1) + 25 * listed  # These are the usual tokens of each kind of line.

    def _extra_lines(self, passages: Sequence[Passage], follow_ups: list[str]) -> list[str]:
        """Titles, URLs and suggestions are text from the web, so they get a fence too."""
        lines = self._source_list(passages) if self.report and passages else []
        lines += [f"Follow-up query: {query}" for query in follow_ups]
        return lines + (self._search_log(passages) if self.detail == "detailed" else [])

    def _source_list(self, passages: Sequence[Passage]) -> list[str]:
        lines, sources = ["## Sources"], {page.document: page.source for page in self.inquiry.pages}
        for document in dict.fromkeys(passage.document for passage in passages):
            numbers = sorted(passage.citation or 0 for passage in passages if passage.document is document)
            source = sources[document]
            lines.append(one_line(f"[{', '.join(map(str, numbers))}] {clip(source.title, 16)} {source.url}"))
        return lines

    def _search_log(self, passages: Sequence[Passage]) -> list[str]:
        """Return what was searched for, and what became of each result."""
        inquiry, quoted = self.inquiry, {passage.document for passage in passages}
        unquoted = (page.document for page in inquiry.pages if page.document not in quoted)
        lines = [
            *(f"Searched: {clip(query, 30)}" for query in inquiry.asked),
            *(f"Failed ({code}): {hit.url}" for hit, code in inquiry.failed.items()),
            *(f"Cut off: {hit.url}" for hit in inquiry.late),
            *(f"Read, not quoted: {document.ref} {document.url}" for document in unquoted),
            *(f"Not read: {hit.url} {clip(hit.title, 12)}" for hit in inquiry.unread[:10]),
        ]
        return [one_line(line) for line in lines]


TOOL = Tool(
    "research",
    "Search the web, read the results, and get word-for-word passages numbered [n], with a grade of the evidence.",
    ResearchArguments,
    research,
    positional="query",
)
