"""`answer`: the few best quotes for a question, and on request an answer that the model writes from them.

Each sentence of a written answer is checked against the quotes that it cites.
"""

from __future__ import annotations

import asyncio
import re
import time
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from websum.core.budget import Budget, line_cost, take
from websum.core.document import Passage
from websum.core.errors import ModelError
from websum.core.prompt_files import load_prompt
from websum.core.render import clip, one_line
from websum.core.reply import Reply, source_cost
from websum.core.result import Result, Source
from websum.runtime.deadline import in_thread, timed
from websum.text.plural import plural
from websum.text.tokens import count_tokens
from websum.tools.arguments import Deadline, MaxAge, MaxTokens, Question
from websum.tools.base import Call, Tool
from websum.tools.research.arguments import MAX_PAGES, SearchArguments, SessionId
from websum.tools.research.inquiry import Inquiry
from websum.tools.research.queries import topics_of
from websum.tools.research.sessions import SMALL_BUDGET, Session, cited_cost, cited_reply
from websum.tools.verify.claims import claims_in
from websum.tools.verify.evidence import Evidence
from websum.tools.verify.grading import Verdict, grade

if TYPE_CHECKING:
    from websum.llm.answer import Answer

_SECONDS = 30
_PAGES = 5
_FURTHER_SEARCHES = 2  # The model may ask for so many more searches.
_FURTHER_PAGES = 3  # So many pages are read from each further search.
_TOKENS_PER_QUOTE = 180  # Without it, a few quotes would grow to fill the budget.
LABEL = "Generated answer, written by a model from the quotes and not itself a quote:"
_ANSWER_TOKENS = 1200  # Reasoning models spend part of it on thoughts.
_EVIDENCE_TOKENS = 2500  # The model is given at most this much to write from.
_LEAST_EVIDENCE = 600  # It is given this many tokens even if it is slow, or the budget is small.
_MARKS = {"unclear": " (UNCHECKED)", "unsupported": " (UNSUPPORTED)"}
_BEST_QUOTES = 3  # So many quotes are shown anyway when no sentence holds up.
# The lines in which the model says what it lacks, and what to search for.
_REMARK = re.compile(
    r"(?:^(?:[^\w\n]|_)*|(?<=[.\]] ))(MISSING|SEARCH|(?<!.)Missing|(?<!.)Search)[*_]*:[*_]*(.*)$", re.MULTILINE
)
_NOTHING = re.compile(r"\W*(?:none|nothing|n/?a|no)?\W*", re.IGNORECASE)


class AnswerArguments(SearchArguments):
    synonyms: ClassVar = SearchArguments.synonyms | {"limit": "top_k"}
    unlisted: ClassVar = frozenset({"context", "max_age", "max_pages", "category", "start_date", "deadline"})

    context: Question = Field("", description="What you need it for; steers the choice of quotes.")
    write: bool = Field(False, description="Also have the model write an answer from the quotes.")
    top_k: int = Field(3, ge=1, le=20, description="Quotes at most.")
    max_pages: int = Field(_PAGES, ge=1, le=MAX_PAGES, description="Pages to read from the first search.")
    session_id: SessionId = ""
    max_tokens: MaxTokens = None
    max_age: MaxAge = None
    deadline: Deadline = None


async def answer(call: Call, args: AnswerArguments) -> Result:
    budget, deadline = call.budget(args.max_tokens), call.deadline(args.deadline, _SECONDS)
    question = f"{args.query}\n{args.context}".strip()
    inquiry = Inquiry(call, args, question, topics_of(args.query, ()), deadline)
    await inquiry.gather([args.query], args.max_pages)
    await inquiry.choose(budget)
    draft, problem = None, ""
    if not args.write:
        await inquiry.let_the_model_choose(replace(budget, limit=min(budget.limit, args.top_k * _TOKENS_PER_QUOTE)))
    elif call.services.model:
        draft, problem = await _draft_and_search_on(inquiry, budget, call.model_deadline(args.deadline))
    else:
        problem = "No answer was written: that needs a model (set BASE_URL)."

    def write(reply: Reply, session: Session) -> None:
        if draft and draft.verdicts:
            draft.write(reply, session, inquiry)
        else:
            if draft:
                draft.write_what_is_missing(reply)
            _write_quotes(reply, session, inquiry, args.top_k)
        if problem:
            reply.status = "partial"
            reply.note(problem, first=True)

    return await cited_reply(call, args.session_id, budget, write, inquiry.base_result())


def _write_quotes(reply: Reply, session: Session, inquiry: Inquiry, top_k: int) -> None:
    """Add the best quotes and their grade, for a reply without a written answer."""
    best = inquiry.pack(min(reply.room, top_k * _TOKENS_PER_QUOTE), reply.budget, top_k, each_source=False)
    inquiry.quote(reply, session.numbered(best))
    evidence = inquiry.grade(best)
    reply.data |= evidence.data()
    reply.summary = reply.summary or evidence.sentence(by_topic=False)
    if not inquiry.found:
        inquiry.add_unread_results(reply)
    elif evidence.level != "strong" and reply.budget.limit >= SMALL_BUDGET:
        reply.note("These quotes may not answer it. Ask in other words.")


async def _draft_and_search_on(inquiry: Inquiry, budget: Budget, deadline: float) -> tuple[Draft | None, str]:
    """Return the last draft, and what went wrong. A failing model costs neither the quotes nor an earlier draft."""
    inquiry.deadline = deadline  # Further searches may take as long as the model may.
    draft, searches_left = None, _FURTHER_SEARCHES
    if not inquiry.found:
        searches_left -= await inquiry.retry_if_weak(budget, _FURTHER_PAGES)
    while inquiry.found:
        try:
            draft = await _draft(inquiry, budget, deadline)
        except ModelError as error:
            what = "The answer was not rewritten after searching again" if draft else "No answer was written"
            return draft, f"{what}: {inquiry.call.settings.redact(str(error))}"
        is_new = draft.search and draft.search.casefold() not in map(str.casefold, inquiry.asked)
        if not (is_new and searches_left and inquiry.has_time and await inquiry.gather([draft.search], _FURTHER_PAGES)):
            break
        searches_left -= 1
        inquiry.question += f"\n{draft.search}"
        await inquiry.choose(budget)
    return draft, ""


@dataclass(frozen=True, slots=True)
class Draft:
    """What the model wrote: its sentences with their verdicts, what it lacks, and what it would search for."""

    evidence: dict[str, Passage]  # The keys are the numbers that the model saw, not yet the session's.
    verdicts: list[Verdict]
    missing: str
    search: str
    is_cut: bool  # The model ran into its limit, or into a loop.

    def write(self, reply: Reply, session: Session, inquiry: Inquiry) -> None:
        """Add the sentences, and then their quotes. A quote that does not fit is cited by its ref."""
        # A sentence must fit even with refs for citations. The quotes get the room that numbers would leave.
        by_ref = {label: passage.ref for label, passage in self.evidence.items()}
        room = reply.room - source_cost(Source("", lines=(LABEL, *self._missing_line())))
        kept = take(self.verdicts, room, lambda verdict: line_cost(self._line(verdict, by_ref)))
        short = dict.fromkeys(by_ref, str(session.next_number))
        room -= sum(line_cost(self._line(verdict, short)) for verdict in kept)
        cited = dict.fromkeys(label for verdict in kept for label in self._labels(verdict))
        grades = [verdict.grade for verdict in kept if verdict.claim.has_words]
        unchecked = grades.count("unclear")
        supported = len(grades) - unchecked - grades.count("unsupported")
        if not supported + unchecked:  # A model that wrote nonsense must not cost the caller the best quotes.
            cited = dict.fromkeys([*list(self.evidence)[:_BEST_QUOTES], *cited])
        shown = take(cited, room, lambda label: cited_cost(reply.budget, self.evidence[label]))
        passages = session.numbered([self.evidence[label] for label in shown])
        names = by_ref | {label: str(passage.citation) for label, passage in zip(shown, passages, strict=True)}
        lines = self._lines(kept, names)
        if kept:
            reply.add_source(Source("", lines=(LABEL, *lines, *self._missing_line())))
        inquiry.quote(reply, passages)
        reply.data = {"answer": "\n".join(lines), "generated": True, "missing": self.missing or None, "grades": grades}
        reply.summary = f"Generated answer: the quotes support {supported} of {plural(len(grades), 'sentence')}."
        reply.summary += f" Compare the {unchecked} unchecked with the quotes." * bool(unchecked)
        if len(kept) < len(self.verdicts):
            reply.cut_short("The answer was cut to fit. Raise max_tokens.")
        elif self.is_cut:
            reply.cut_short("The model stopped before the end of its answer. Ask a narrower question.")

    def write_what_is_missing(self, reply: Reply) -> None:
        """Say that the model found no answer in the quotes."""
        said = Source("", lines=("Generated by a model, not a quote:", *self._missing_line()))
        if source_cost(said) <= reply.room:
            reply.add_source(said)
        reply.data = {"answer": None, "generated": True, "missing": self.missing}
        reply.summary = "The model found no answer in the pages. The closest quotes follow."

    def _missing_line(self) -> list[str]:
        return [f"Missing: {self.missing}"] if self.missing else []

    def _labels(self, verdict: Verdict) -> list[str]:
        """Return the quotes to cite for a sentence: the model's, or else the closest.

        A number that the model made up is dropped, since in the session it could name some other passage.
        """
        closest = [one.label for one in verdict.closest if verdict.grade != "unsupported"]
        return [label for label in verdict.claim.citations or closest[:1] if label in self.evidence]

    def _line(self, verdict: Verdict, names: dict[str, str]) -> str:
        mark = _MARKS.get(verdict.grade, "") if verdict.claim.has_words else ""
        citations = "" if verdict.claim.is_code else "".join(f"[{names[label]}]" for label in self._labels(verdict))
        return f"{verdict.claim.text} {citations}".rstrip() + mark

    def _lines(self, verdicts: list[Verdict], names: dict[str, str]) -> list[str]:
        lines = []
        for is_code, run in groupby(verdicts, key=lambda verdict: verdict.claim.is_code):
            fence = ["```"] if is_code else []
            lines += [*fence, *(self._line(verdict, names) for verdict in run), *fence]
        return lines


async def _draft(inquiry: Inquiry, budget: Budget, deadline: float) -> Draft:
    """Have the model write, and check each sentence. Raises ModelError."""
    inquiry.call.progress("writing the answer")
    with timed(inquiry.timings, "write"):
        try:
            evidence, said = await _ask(inquiry, budget, deadline)
        except ModelError as error:
            if error.code != "prompt_too_long":
                raise
            evidence, said = await _ask(inquiry, budget, deadline)  # The refusal has told the model's real window.
    text, is_cut = said.text, said.finish != "stop"
    remarks = {name.upper(): one_line(rest) for name, rest in _REMARK.findall(text) if not _NOTHING.fullmatch(rest)}
    known = {label: Evidence.of(label, passage) for label, passage in evidence.items()}
    verdicts = await in_thread(lambda: [grade(claim, known) for claim in claims_in(_REMARK.sub("", text))])
    if not (verdicts or remarks):
        raise ModelError("empty_answer", "The model's answer was empty.", "Try again, or use another model.")
    missing = remarks.get("MISSING") or ("" if verdicts else "the answer to the question.")
    return Draft(evidence, verdicts, clip(missing, 60), remarks.get("SEARCH", "").strip("\"'`")[:200], is_cut)


async def _ask(inquiry: Inquiry, budget: Budget, deadline: float) -> tuple[dict[str, Passage], Answer]:
    """Return the quotes that the model was given, by their numbers, and its reply."""
    from websum.llm import fill_prompt

    model, template, question = inquiry.call.services.model, load_prompt("answer"), inquiry.args.query
    assert model
    try:
        async with asyncio.timeout(deadline - time.monotonic()):
            answer_tokens = min(_ANSWER_TOKENS, await model.window() // 4)
            room = await model.prompt_room(answer_tokens) - count_tokens(template + question)
    except TimeoutError:
        raise model.timed_out() from None
    wanted = inquiry.call.settings.model_input_tokens or min(max(budget.limit, _LEAST_EVIDENCE), _EVIDENCE_TOKENS)
    wanted = min(wanted, max(model.affordable(deadline), _LEAST_EVIDENCE))
    # A fifth of the room is left for the names of the pages and sections.
    passages = await in_thread(inquiry.pack, min(room * 4 // 5, wanted), Budget(wanted))
    if not passages:
        raise ModelError("window_too_small", "No quote fits the model's window.", "Raise MAX_CONTEXT_LENGTH.")
    evidence = {str(number): passage for number, passage in enumerate(passages, 1)}
    quotes = "\n\n".join(f"[{label}] {_place(passage)}\n{passage.text}" for label, passage in evidence.items())
    prompt = fill_prompt(template, question=question, evidence=quotes)
    return evidence, await model.complete(prompt, max_tokens=answer_tokens, deadline=deadline)


def _place(passage: Passage) -> str:
    """Return the page and section that a quote is from."""
    names = dict.fromkeys(filter(None, (passage.document.metadata.title, *passage.headings[-1:])))
    return " > ".join(clip(one_line(name), 12) for name in names)


TOOL = Tool(
    "answer",
    "Answer a question from the web with the few best quotes, numbered [n].",
    AnswerArguments,
    answer,
    positional="query",
)
