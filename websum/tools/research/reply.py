"""A research reply: the passages, their grade, what was left out, and what to ask next."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from websum.core.budget import Budget, line_cost, take
from websum.core.document import Passage
from websum.core.render import clip, one_line
from websum.core.result import NextCall, Result, Source
from websum.text.plural import plural
from websum.text.words import terms
from websum.tools import enabled_tools
from websum.tools.research.arguments import Research
from websum.tools.research.evidence.filters import MAX_PAGES, again, lowered_note
from websum.tools.research.evidence.grade import Grade
from websum.tools.research.evidence.inquiry import Inquiry
from websum.tools.research.evidence.listing import source_cost
from websum.tools.research.evidence.queries import MAX_SUB_QUERIES, distinct, retry_queries, search_words
from websum.tools.research.evidence.sessions import Session
from websum.tools.research.report import Report

_TOKENS_PER_PASSAGE = 350  # Without it, a small top_k would only make the passages longer.
_RELEVANT = 0.35  # Of the best passage's score.
_EXTRAS_SHARE = {"concise": 0.05, "detailed": 0.25}
_FOLLOW_UPS = {"concise": 2, "detailed": 5}
_SMALL_BUDGET = 400
_LONGEST_CONTEXT = 200


@dataclass(frozen=True)
class ResearchReply:
    inquiry: Inquiry
    args: Research
    budget: Budget
    report: Report | None
    retried: bool

    @property
    def detail(self) -> str:
        return self.args.response_format or self.inquiry.call.settings.response_format

    def compose(self, room: int, session: Session) -> Result:
        inquiry, top_k = self.inquiry, self.args.top_k
        extras_room = int(room * (_EXTRAS_SHARE[self.detail] + (0.1 if self.report else 0)))
        passage_room = min(room - min(extras_room, self._extras_wanted()), (top_k or room) * _TOKENS_PER_PASSAGE)
        if self.report:
            passages = session.numbered(self.report.pack(passage_room, self.budget, top_k))
        else:
            passages = session.numbered(inquiry.pack(passage_room, self.budget, top_k))
        result, grade, left_out = inquiry.result(passages), inquiry.grade(passages), self._left_out(passages)
        follow_ups = self._follow_ups(grade, left_out)
        extras = self._extras(passages, follow_ups, extras_room if passages else room)
        data = grade.data()
        if self.budget.structured == "off" or self.detail == "detailed":  # Otherwise it would be paid for in passages.
            data |= {
                "queries": inquiry.asked,
                "follow_ups": follow_ups,
                "failed": [{"url": hit.url, "code": code} for hit, code in inquiry.pages.failed.items()],
                "left_out": {"passages": len(left_out), "results": len(inquiry.unread) + len(inquiry.pages.late)},
            }
        return replace(
            result,
            sources=(*result.sources, *extras),
            data=data,
            summary=grade.sentence(by_topic=self.budget.limit >= _SMALL_BUDGET),
            truncated=bool(left_out),
            notes=(*result.notes, *self._notes(left_out)),
            next=self._next(passages, left_out),
        )

    def _left_out(self, shown: Sequence[Passage]) -> list[Passage]:
        choice = self.inquiry.choice
        ranked = choice.ranking.passages if choice and choice.found else []
        least = _RELEVANT * (ranked[0].score or 0) if ranked else 0
        relevant = takewhile(lambda passage: (passage.score or 0) > least, ranked)
        # The packer skips copies of what it has taken, and a copy is no loss.
        texts = "\0".join(passage.document.markdown[passage.start : passage.end] for passage in shown)
        return [
            passage
            for passage in relevant
            if not any(
                p.document is passage.document and p.start < passage.end and passage.start < p.end for p in shown
            )
            and passage.document.markdown[passage.start : passage.end] not in texts
        ]

    def _notes(self, left_out: list[Passage]) -> list[str]:
        inquiry, notes = self.inquiry, list(lowered_note("max_pages", self.args.max_pages, MAX_PAGES))
        if len(distinct(self.args.sub_queries)) > MAX_SUB_QUERIES:
            notes.append(f"Only the first {MAX_SUB_QUERIES} sub_queries were used.")
        if self.retried:
            notes.append("The evidence was weak at first, so websum searched once more.")
        if inquiry.choice:
            counts = ((len(left_out), "matching passage"), (len(inquiry.unread), "unread result"))
            missing = " and ".join(plural(count, noun) for count, noun in counts if count)
            read = f"Chosen from {plural(len(inquiry.pages.read), 'page')} by {inquiry.choice.chooser}"
            notes.append(f"{read}; left out {missing}." if missing else f"{read}.")
        return notes

    def _next(self, shown: Sequence[Passage], left_out: list[Passage]) -> NextCall | None:
        inquiry, args, call = self.inquiry, self.args, self.inquiry.call
        if inquiry.pages.late:
            return again("research", args, "The rest", deadline=max(round(3 * (inquiry.deadline - call.started)), 10))
        if left_out and len(shown) == args.top_k:
            return again("research", args, "More", top_k=min(2 * len(shown), 200))
        if left_out and (not call.over_mcp or "fetch_url" in enabled_tools(call.settings.tools)):
            best, is_short = left_out[0], len(args.query + args.keywords) <= _LONGEST_CONTEXT
            asking = {"url": best.document.ref, "context": args.query} | args.model_dump(
                include={"keywords"}, exclude_defaults=True
            )
            return NextCall("fetch_url", asking if is_short else {"url": best.ref})
        if left_out and (larger := call.budget(2 * self.budget.limit).limit) > self.budget.limit:
            return again("research", args, "More", max_tokens=larger)
        if inquiry.unread and (read := len(inquiry.pages.read)) < MAX_PAGES:
            return again("research", args, "More", max_pages=min(read + len(inquiry.unread), 2 * read + 2, MAX_PAGES))
        return None

    def _follow_ups(self, grade: Grade, left_out: list[Passage]) -> list[str]:
        """Other words for what is not covered, then the provider's ideas, then the headings of what was left out."""
        inquiry = self.inquiry
        subject, asked = search_words(self.args.query).split()[:3], set(terms(inquiry.question))
        rest = left_out[:20] if self.detail == "detailed" else []  # The reply's last line already leads to these.
        headings = (passage.headings[-1] for passage in rest if passage.headings)
        plain = (search_words(re.sub(r"\(.*|[`*\\]", "", heading)) for heading in headings)
        nearby = (" ".join(distinct([*subject, *words.split()[:4]])) for words in plain if set(terms(words)) - asked)
        suggested = (suggestion for found in inquiry.searches for suggestion in found.suggestions[:5])
        ideas = [*retry_queries(grade.weak_topics, inquiry.asked), *suggested, *nearby]
        known = {query.casefold() for query in inquiry.asked}
        fresh = [clip(one_line(idea), 20) for idea in distinct(ideas) if idea.casefold() not in known]
        return fresh[: _FOLLOW_UPS[self.detail]]

    def _extras_wanted(self) -> int:
        """About what the lines after the passages take, so that a large budget does not hold back more."""
        pages = self.inquiry.pages
        listed = len(pages.read) if self.report else 0
        if self.detail == "detailed":
            listed += len(self.inquiry.asked) + len(pages.read) + len(pages.failed) + min(len(self.inquiry.unread), 10)
        return 20 * (_FOLLOW_UPS[self.detail] + 1) + 25 * listed

    def _extras(self, passages: Sequence[Passage], follow_ups: list[str], room: int) -> list[Source]:
        """Titles, URLs and suggestions are text from the web, so they get a fence too."""
        lines = self._source_list(passages) if self.report and passages else []
        lines += [f"Follow-up query: {query}" for query in follow_ups]
        if self.detail == "detailed":
            lines += self._trail(passages)
        lines = take(lines, room - source_cost(Source("")), line_cost)
        extras = [Source("", lines=tuple(lines))] if lines else []
        has_evidence = passages or (self.inquiry.choice and self.inquiry.choice.found)
        leads = [] if has_evidence else take(self.inquiry.leads(), room - sum(map(source_cost, extras)), source_cost)
        return [*leads, *extras]

    def _source_list(self, passages: Sequence[Passage]) -> list[str]:
        lines = ["## Sources"]
        for source in self.inquiry.result(passages).sources:
            numbers = sorted(passage.citation or 0 for passage in passages if passage.document.ref == source.ref)
            lines.append(one_line(f"[{', '.join(map(str, numbers))}] {clip(source.title, 16)} {source.url}"))
        return lines

    def _trail(self, passages: Sequence[Passage]) -> list[str]:
        inquiry, quoted = self.inquiry, {passage.document for passage in passages}
        unquoted = (page.document for page in inquiry.pages.read if page.document not in quoted)
        lines = [
            *(f"Searched: {clip(query, 30)}" for query in inquiry.asked),
            *(f"Failed ({code}): {hit.url}" for hit, code in inquiry.pages.failed.items()),
            *(f"Cut off: {hit.url}" for hit in inquiry.pages.late),
            *(f"Read, not quoted: {document.ref} {document.url}" for document in unquoted),
            *(f"Not read: {hit.url} {clip(hit.title, 12)}" for hit in inquiry.unread[:10]),
        ]
        return [one_line(line) for line in lines]
