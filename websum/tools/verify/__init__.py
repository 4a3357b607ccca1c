"""`verify`: grade each sentence of an answer against the passages that it cites. It needs no model."""

from __future__ import annotations

import asyncio
from collections import Counter
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from websum.core.budget import line_cost, take
from websum.core.errors import UsageError
from websum.core.refs import is_ref
from websum.core.render import clip, one_line
from websum.core.result import Result, Source
from websum.tools.arguments import Arguments, MaxTokens, Phrases
from websum.tools.base import Call, Tool
from websum.tools.research.evidence.filters import SessionId
from websum.tools.research.evidence.listing import source_cost
from websum.tools.verify.claims import claims_in
from websum.tools.verify.grading import Grade, Verdict, grade
from websum.tools.verify.sources import Sources

MAX_ANSWER_CHARACTERS, MAX_SENTENCES = 50_000, 500
_GRADES: tuple[Grade, ...] = ("verbatim", "paraphrase", "unsupported")


def _as_texts(value: object) -> object:
    """The passages of a JSON envelope may be passed back as they are."""

    def text(item: object) -> object:
        if not isinstance(item, dict):
            return item
        said = item.get("text") or item.get("ref")
        return f"[{item['citation']}] {said}" if said and item.get("citation") else said

    return [text(item) for item in value] if isinstance(value, list) else value


class VerifyArguments(Arguments):
    synonyms: ClassVar = {"text": "answer", "claim": "answer", "sources": "passages"}

    answer: str = Field(max_length=MAX_ANSWER_CHARACTERS, description="Text that cites [n] or refs.")
    passages: Annotated[Phrases, BeforeValidator(_as_texts)] = Field(
        default_factory=list,
        max_length=500,
        description="Texts or refs for [1], [2]…, unless research gave the numbers.",
    )
    session_id: SessionId = ""
    max_tokens: MaxTokens = None


async def verify(call: Call, args: VerifyArguments) -> Result:
    claims = await asyncio.to_thread(claims_in, args.answer)
    if not 0 < len(claims) <= MAX_SENTENCES:
        raise UsageError("bad_argument", f"The answer has {len(claims)} sentences.", f"Pass 1 to {MAX_SENTENCES}.")
    cited = {label for claim in claims for label in claim.citations}
    sources = Sources(call)
    await sources.add_given(args.passages)
    for ref in sorted(filter(is_ref, cited)):
        await sources.add_saved(ref, ref)
    # Given passages have numbers of their own, which the process's session must not fill in.
    has_session = (args.session_id or not args.passages) and await sources.add_session(args.session_id, cited)
    if not sources.known:
        raise sources.problems[0] if sources.problems else _nothing_to_check(call, args, bool(has_session))
    verdicts = await asyncio.to_thread(lambda: [grade(claim, sources.known) for claim in claims])
    counts = Counter(verdict.grade for verdict in verdicts)
    summary = ", ".join(f"{counts[name]} {name}" for name in _GRADES).capitalize() + "."
    lines = {number: _line(number, verdict) for number, verdict in enumerate(verdicts, 1)}
    worst_first = sorted(lines, key=lambda number: -_GRADES.index(verdicts[number - 1].grade))
    problems = tuple(dict.fromkeys(map(str, sources.problems)))[:2]

    def compose(room: int) -> Result:
        shown = sorted(take(worst_first, room - source_cost(Source("")), lambda number: line_cost(lines[number])))
        is_cut = len(shown) < len(lines)
        cut_note = (f"Showing {len(shown)} of {len(lines)} sentences, the worst; raise max_tokens for all.",)
        return Result(
            "partial" if problems else "success",
            (Source("", lines=tuple(lines[number] for number in shown)),) if shown else (),
            data={
                "counts": {name: counts[name] for name in _GRADES},
                "sentences": [_row(number, verdicts[number - 1]) for number in shown],
            },
            summary=summary,
            truncated=is_cut,
            notes=problems + (cut_note if is_cut else ()),
        )

    return await asyncio.to_thread(call.budget(args.max_tokens).fit, compose)


def _nothing_to_check(call: Call, args: VerifyArguments, has_session: bool) -> UsageError:
    cause, first = "There are no passages to check against.", "Call research or answer first"
    if not call.settings.sessions:
        cause, first = "Sessions are off, so [n] names no passage.", "Give each number's text"
    elif args.session_id and not has_session:
        cause, first = "That session_id is unknown or has expired.", "Call research again"
    elif call.face in ("http", "cli"):
        first = "Pass the session_id that research or answer gave"
    return UsageError("no_passages", cause, f"{first}, or pass passages, or cite refs such as ws:3f9a1c2b7d@2#b7.")


def _line(number: int, verdict: Verdict) -> str:
    claim, is_unsupported = verdict.claim, verdict.grade == "unsupported"
    citations = "".join(f"[{label}]" for label in claim.citations) or "(uncited)"
    remarks = [verdict.reason[:1].upper() + verdict.reason[1:]]
    if verdict.missing_numbers:
        remarks.append(f"Numbers not in the source: {'; '.join(verdict.missing_numbers[:8])}")
    if verdict.new_words:
        remarks.append(f"Words not in the source: {', '.join(verdict.new_words[:8])}")
    if verdict.found_in:
        remarks.append(f"Cite [{verdict.found_in}], which supports it")
    said = "".join(f" {clip(remark, 60)}." for remark in remarks if remark)
    if is_unsupported and verdict.closest and not verdict.found_in:
        said += f' Source: "{clip(verdict.closest, 50)}"'
    return one_line(f'{number}. {verdict.grade} {citations} "{clip(claim.text, 30 if is_unsupported else 12)}"{said}')


def _row(number: int, verdict: Verdict) -> dict[str, Any]:
    return {
        "number": number,
        "text": verdict.claim.text,
        "grade": verdict.grade,
        "citations": [int(label) if label.isdigit() else label for label in verdict.claim.citations],
        "reason": verdict.reason or None,
        "missing_numbers": list(verdict.missing_numbers),
        "new_words": list(verdict.new_words),
        "supported_by": int(verdict.found_in) if verdict.found_in.isdigit() else verdict.found_in or None,
    }


TOOL = Tool(
    "verify",
    "Check a draft against the passages it cites: grades each sentence verbatim, paraphrase or unsupported.",
    VerifyArguments,
    verify,
    positional="answer",
    open_world=False,
)
