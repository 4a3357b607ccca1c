"""`verify`: grade each sentence of an answer against the passages that it cites. It needs no model."""

from __future__ import annotations

import functools
from collections import Counter
from itertools import product
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from websum.core.budget import line_cost, take
from websum.core.errors import UsageError
from websum.core.refs import is_ref
from websum.core.render import clip, one_line
from websum.core.result import Result, Source
from websum.runtime.deadline import checkpoint, in_thread
from websum.tools.arguments import Arguments, MaxTokens, Phrases
from websum.tools.base import Call, Tool
from websum.tools.research.evidence.filters import SessionId
from websum.tools.research.evidence.listing import source_cost
from websum.tools.verify.claims import claims_in
from websum.tools.verify.evidence import Statement
from websum.tools.verify.grading import Grade, Verdict, grade
from websum.tools.verify.sources import Sources

MAX_ANSWER_CHARACTERS, MAX_SENTENCES = 50_000, 500
_GRADES: tuple[Grade, ...] = ("verbatim", "paraphrase", "unclear", "unsupported")
_LISTED, _QUOTE_CHARACTERS = 12, 400
_BARE, _BRIEF, _FULL = 0, 1, 3  # The quotes shown with a sentence.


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
    claims = await in_thread(claims_in, args.answer)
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
    verdicts = await in_thread(lambda: [grade(claim, sources.known) for claim in claims])
    counts = Counter(verdict.grade for verdict in verdicts)
    summary = ", ".join(f"{counts[name]} {name}" for name in _GRADES if counts[name] or name != "unclear") + "."
    summary += " Judge the unclear from the quotes." * bool(counts["unclear"])
    worst_first = sorted(range(1, len(claims) + 1), key=lambda number: -_GRADES.index(verdicts[number - 1].grade))
    problems = tuple(dict.fromkeys(map(str, sources.problems)))[:2]

    @functools.cache
    def line(number: int, detail: int) -> str:
        checkpoint()
        return _line(number, verdicts[number - 1], detail)

    def compose(room: int) -> Result:
        """As many sentences as fit, the worst first. What room is left gives the worst their quotes."""
        room -= source_cost(Source(""))
        details = dict.fromkeys(take(worst_first, room, lambda number: line_cost(line(number, _BARE))), _BARE)
        if len(details) < len(claims):  # Then the quotes of a doubtful sentence matter more than a supported one.
            details = {number: _BARE for number in details if not verdicts[number - 1].is_supported}
        room -= sum(line_cost(line(number, _BARE)) for number in details)
        for detail, number in product((_BRIEF, _FULL), details):
            if (more := line_cost(line(number, detail)) - line_cost(line(number, details[number]))) <= room:
                details[number], room = detail, room - more
        shown, notes = sorted(details), problems
        if len(shown) < len(claims):
            notes += (f"Showing {len(shown)} of {len(claims)} sentences, the worst; raise max_tokens for all.",)
        elif any(line(number, detail) != line(number, _FULL) for number, detail in details.items()):
            notes += ("Raise max_tokens for all the quotes.",)
        return Result(
            "partial" if problems else "success",
            (Source("", lines=tuple(line(number, details[number]) for number in shown)),) if shown else (),
            data={
                "counts": {name: counts[name] for name in _GRADES},
                "sentences": [_row(number, verdicts[number - 1], details[number]) for number in shown],
            },
            summary=summary,
            truncated=notes != problems,
            notes=notes,
        )

    return await in_thread(call.budget(args.max_tokens).fit, compose)


def _nothing_to_check(call: Call, args: VerifyArguments, has_session: bool) -> UsageError:
    cause, first = "There are no passages to check against.", "Call research or answer first"
    if not call.settings.sessions:
        cause, first = "Sessions are off, so [n] names no passage.", "Give each number's text"
    elif args.session_id and not has_session:
        cause, first = "That session_id is unknown or has expired.", "Call research again"
    elif call.face in ("http", "cli"):
        first = "Pass the session_id that research or answer gave"
    return UsageError("no_passages", cause, f"{first}, or pass passages, or cite refs such as ws:3f9a1c2b7d@2#b7.")


def _line(number: int, verdict: Verdict, detail: int) -> str:
    claim = verdict.claim
    citations = "".join(f"[{label}]" for label in claim.citations) or "(uncited)"
    remarks = [verdict.reason[:1].upper() + verdict.reason[1:]]
    lists = (
        ("Numbers not in the source", "; ", verdict.missing_numbers),
        ("Not in the quotes", ", ", verdict.new_words),
    )
    for title, separator, items in lists:
        if items and not verdict.reason.endswith(f" has {' '.join(items)}"):  # Unless the reason has said it all.
            remarks.append(f"{title}: {separator.join(items[:_LISTED])}{'…' * (len(items) > _LISTED)}")
    if verdict.found_in:
        remarks.append(f"Cite [{verdict.found_in}], which supports it")
    said = "".join(f" {clip(remark, 60)}." for remark in remarks if remark)
    start = clip(claim.text, 24 if detail == _FULL and not verdict.is_supported else 12)
    lines = [one_line(f'{number}. {verdict.grade} {citations} "{start}"{said}')]
    lines += [f"  {_quote(one, verdict, text)}" for one, text in _quoted(verdict, detail)]
    return "\n".join(lines)


def _quoted(verdict: Verdict, detail: int) -> list[tuple[Statement, str]]:
    characters = _QUOTE_CHARACTERS if detail == _FULL else _QUOTE_CHARACTERS // 2
    closest = verdict.closest[:detail] if verdict.grade != "verbatim" else ()
    return [(statement, statement.part_with(verdict.keys, characters)) for statement in closest]


def _quote(statement: Statement, verdict: Verdict, text: str) -> str:
    """With the heading that has words of the claim, or the header that a row needs."""
    helping = [one for one in statement.headings if (one.wording.keys & verdict.keys) - statement.wording.keys]
    above = statement.header or (helping[-1].text if helping else "")
    under = f' under "{clip(above, 30)}"' if above else ""
    return one_line(f'[{statement.label}] "{text}"{under}')


def _row(number: int, verdict: Verdict, detail: int) -> dict[str, Any]:
    return {
        "number": number,
        "text": verdict.claim.text,
        "grade": verdict.grade,
        "citations": list(map(_citation, verdict.claim.citations)),
        "reason": verdict.reason or None,
        "missing_numbers": list(verdict.missing_numbers),
        "new_words": list(verdict.new_words),
        "quotes": [{"citation": _citation(one.label), "text": text} for one, text in _quoted(verdict, detail)],
        "supported_by": _citation(verdict.found_in) or None,
    }


def _citation(label: str) -> int | str:
    return int(label) if label.isdigit() else label


TOOL = Tool(
    "verify",
    "Check a draft against the passages it cites: grades each sentence verbatim, paraphrase, unclear or unsupported.",
    VerifyArguments,
    verify,
    positional="answer",
    open_world=False,
)
