"""`answer`: the few best quotes for a question, and on request an answer that the model writes from them."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from websum.core.budget import Budget, take
from websum.core.errors import ModelError
from websum.core.result import Result
from websum.tools.arguments import Deadline, MaxAge, MaxTokens, Question
from websum.tools.base import Call, Tool
from websum.tools.research.answer.writing import Draft, write_answer
from websum.tools.research.evidence.filters import MAX_PAGES, SearchArguments, SessionId
from websum.tools.research.evidence.inquiry import Inquiry
from websum.tools.research.evidence.listing import source_cost
from websum.tools.research.evidence.pages import reading_deadline
from websum.tools.research.evidence.queries import topics_of
from websum.tools.research.evidence.sessions import Session, cited_reply

_SECONDS, _PAGES, _FURTHER_PAGES = 30, 5, 3
_FURTHER_SEARCHES = 2
_TOKENS_PER_QUOTE = 180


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
    model_deadline = deadline if args.deadline else call.model_deadline()
    question = f"{args.query}\n{args.context}".strip()
    inquiry = Inquiry(call, args, question, topics_of(args.query, ()), max_age=args.max_age, deadline=deadline)
    await inquiry.gather([args.query], args.max_pages)
    await inquiry.choose(budget)
    draft, problem = None, ""
    if not args.write:
        await inquiry.let_the_model_choose(
            replace(budget, limit=min(budget.limit, args.top_k * _TOKENS_PER_QUOTE)), model_deadline
        )
    elif call.services.model:
        draft, problem = await _write(inquiry, budget, model_deadline)
    else:
        problem = "No answer was written: that needs a model (set BASE_URL)."

    def compose(room: int, session: Session) -> Result:
        result = draft.compose(room, session, inquiry, budget) if draft and draft.verdicts else quotes(room, session)
        if draft and not draft.verdicts:
            result = draft.with_missing(result, room)
        return replace(result, status="partial", notes=(problem, *result.notes)) if problem else result

    def quotes(room: int, session: Session) -> Result:
        best = inquiry.pack(min(room, args.top_k * _TOKENS_PER_QUOTE), budget, args.top_k, each_source=False)
        result, grade = inquiry.result(session.numbered(best)), inquiry.grade(best)
        if not (inquiry.choice and inquiry.choice.found):
            result = replace(result, sources=tuple(take(inquiry.leads(), room, source_cost)))
        elif grade.level != "strong":
            result = replace(result, notes=(*result.notes, "These quotes may not answer it. Ask in other words."))
        return replace(result, data=grade.data(), summary=grade.sentence(by_topic=False))

    return await cited_reply(call, args.session_id, budget, compose)


async def _write(inquiry: Inquiry, budget: Budget, deadline: float) -> tuple[Draft | None, str]:
    """The last draft, and what went wrong. A failing model costs neither the quotes nor an earlier draft."""
    inquiry.pages.until = reading_deadline(inquiry.call, deadline)
    draft, searches_left = None, _FURTHER_SEARCHES
    if not (inquiry.choice and inquiry.choice.found):
        searches_left -= await inquiry.retry_if_weak(budget, _FURTHER_PAGES)
    while inquiry.choice and inquiry.choice.found:
        try:
            draft = await write_answer(inquiry, budget, deadline)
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


TOOL = Tool(
    "answer",
    "Answer a question from the web with the few best quotes, numbered [n].",
    AnswerArguments,
    answer,
    positional="query",
)
