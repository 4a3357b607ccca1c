"""`verify`: grade each sentence of an answer against the passages that it cites. It needs no model.

`claims` cuts the answer into sentences, `evidence` finds where each one came from, and `grading` grades it by the
`differences` between the two.
"""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Annotated, Any, ClassVar, get_args

from pydantic import BeforeValidator, Field

from websum.core.budget import Budget, line_cost, take
from websum.core.document import Document, Passage
from websum.core.errors import UsageError, WebsumError
from websum.core.refs import is_ref, parse_ref
from websum.core.render import clip, one_line
from websum.core.reply import Reply, build_reply, source_cost
from websum.core.result import Result, Source
from websum.runtime.deadline import checkpoint, in_thread
from websum.tools.arguments import Arguments, MaxTokens, Phrases
from websum.tools.base import Call, Tool
from websum.tools.research.arguments import SessionId
from websum.tools.research.sessions import Sessions
from websum.tools.verify.claims import claims_in
from websum.tools.verify.evidence import MAX_QUOTES, Evidence, Statement
from websum.tools.verify.grading import Grade, Verdict, grade

MAX_ANSWER_CHARACTERS = 50_000
MAX_SENTENCES = 500
MAX_EVIDENCE_CHARACTERS = 1_000_000
_RECENT_CITATIONS = 60  # So many of a session's quotes are searched for a sentence that cites none, or the wrong one.
_MAX_LISTED_WORDS = 12  # So many of the words or numbers that the source lacks are listed.
_MAX_QUOTE_CHARACTERS = 400
_GRADES: tuple[Grade, ...] = get_args(Grade)  # They run from best to worst.
# Without a scheme, only a host with a path or a port is taken for a URL, since "Node.js" is a text.
_URL = re.compile(r"(?i)https?://\S+|(?:localhost|[\w-]+(?:\.[\w-]+)+)(?::\d+|/)\S*")
_OWN_NUMBER = re.compile(r"\[(\d{1,6})\]:?\s*(?:b\d+(?:-\d+)?\b)?")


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
        description="Texts, refs or fetched URLs for [1], [2]…, unless research gave the numbers.",
    )
    session_id: SessionId = ""
    max_tokens: MaxTokens = None


async def verify(call: Call, args: VerifyArguments) -> Result:
    claims = [claim for claim in await in_thread(claims_in, args.answer) if claim.has_words]
    if not 0 < len(claims) <= MAX_SENTENCES:
        raise UsageError("bad_argument", f"The answer has {len(claims)} sentences.", f"Pass 1 to {MAX_SENTENCES}.")
    cited = {label for claim in claims for label in claim.citations}
    sources = _Sources(call)
    await sources.add_given(args.passages)
    for ref in sorted(filter(is_ref, cited)):
        await sources.add_saved(ref, ref)
    # Given passages have numbers of their own, which the process's session must not fill in.
    has_session = (args.session_id or not args.passages) and await sources.add_session(args.session_id, cited)
    if not sources.known:
        raise sources.problems[0] if sources.problems else _nothing_to_check(call, args, bool(has_session))
    verdicts = await in_thread(lambda: [grade(claim, sources.known) for claim in claims])
    problems = tuple(dict.fromkeys(map(str, sources.problems)))[:2]
    return await in_thread(_reply, dict(enumerate(verdicts, 1)), problems, call.budget(args.max_tokens))


@dataclass(eq=False)
class _Sources:
    """The texts behind a draft's citations: given passages, refs, and the numbered quotes of a session."""

    call: Call
    known: dict[str, Evidence] = field(default_factory=dict)
    problems: list[WebsumError] = field(default_factory=list)
    _characters: int = 0
    _documents: dict[str, Document] = field(default_factory=dict)

    async def add_given(self, passages: Sequence[str]) -> None:
        """Add the caller's passages. The first is [1], unless it starts with a number of its own."""
        for position, passage in enumerate(passages, 1):
            own = _OWN_NUMBER.match(passage)
            label, text = (str(int(own[1])), passage[own.end() :].strip()) if own else (str(position), passage)
            if label in self.known:
                raise UsageError(
                    "bad_argument", f"Two passages are numbered [{label}].", "Number all of them, or none."
                )
            if is_ref(text) or _URL.fullmatch(text):
                await self.add_saved(label, text)
            else:
                self._count_characters(len(text))
                self.known[label] = Evidence(label, text)

    async def add_saved(self, label: str, target: str) -> None:
        """Add a saved page or some of its blocks. Nothing is downloaded."""
        try:
            ref = parse_ref(target) if is_ref(target) else None
            document = await self._load(target.partition("#")[0])
            if ref and ref.first and ref.first > len(document.blocks):
                raise UsageError("bad_ref", f"{document.ref} has no block {ref.first}.", "Copy the ref from a reply.")
        except WebsumError as error:
            self.problems.append(error)
            return
        first = ref and ref.first
        last = min((ref and ref.last) or first or 0, len(document.blocks))
        self._add_passage(label, document.span(first, last) if first else document.whole())

    async def add_session(self, session_id: str, cited: set[str]) -> bool:
        """Add the session's cited and recent quotes. Return whether there is such a session."""
        session = await self.call.services.state_of(Sessions).find(self.call, session_id)
        shown = list(session.numbers.items()) if session else []
        for age, (place, number) in enumerate(reversed(shown)):
            if str(number) in self.known or not (str(number) in cited or age < _RECENT_CITATIONS):
                continue
            try:
                passage = Passage(await self._load(place.ref), place.start, place.end)
            except WebsumError as error:
                self.problems += [error] if str(number) in cited else []
            else:
                self._add_passage(str(number), passage)
        return session is not None

    async def _load(self, target: str) -> Document:
        if target not in self._documents:
            self._documents[target] = (await self.call.services.reader.read(target, offline=True)).document
        return self._documents[target]

    def _add_passage(self, label: str, passage: Passage) -> None:
        self._count_characters(passage.end - passage.start)
        self.known[label] = Evidence.of(label, passage)

    def _count_characters(self, characters: int) -> None:
        self._characters += characters
        if self._characters > MAX_EVIDENCE_CHARACTERS:
            message = f"The cited texts have over {MAX_EVIDENCE_CHARACTERS:,} characters."
            raise UsageError("too_large", message, "Cite blocks, such as ws:3f9a1c2b7d@2#b7-9, not whole pages.")


def _nothing_to_check(call: Call, args: VerifyArguments, has_session: bool) -> UsageError:
    cause, first = "There are no passages to check against.", "Call research or answer first"
    if not call.settings.sessions:
        cause, first = "Sessions are off, so [n] names no passage.", "Give each number's text"
    elif args.session_id and not has_session:
        cause, first = "That session_id is unknown or has expired.", "Call research again"
    elif call.interface in ("http", "cli"):
        first = "Pass the session_id that research or answer gave"
    return UsageError("no_passages", cause, f"{first}, or pass passages, or cite refs such as ws:3f9a1c2b7d@2#b7.")


def _reply(verdicts: dict[int, Verdict], problems: tuple[str, ...], budget: Budget) -> Result:
    """Show as many of the numbered sentences as fit, the worst first. The room that is left gives them their quotes."""
    counts = Counter(verdict.grade for verdict in verdicts.values())
    summary = ", ".join(f"{counts[name]} {name}" for name in _GRADES if counts[name] or name != "unclear") + "."
    summary += " Judge the unclear from the quotes." * bool(counts["unclear"])
    worst_first = sorted(verdicts, key=lambda number: -_GRADES.index(verdicts[number].grade))

    @functools.cache
    def line(number: int, quotes: int) -> str:
        checkpoint()
        return _line(number, verdicts[number], quotes)

    def write(reply: Reply) -> None:
        room = reply.room - source_cost(Source(""))
        numbers = take(worst_first, room, lambda number: line_cost(line(number, 0)))
        if len(numbers) < len(verdicts):  # Then the quotes of a doubtful sentence matter more than a supported one.
            numbers = [number for number in numbers if not verdicts[number].is_supported]
            reply.cut_short(
                f"Showing {len(numbers)} of {len(verdicts)} sentences, the worst; raise max_tokens for all."
            )
        room -= sum(line_cost(line(number, 0)) for number in numbers)
        quotes = dict.fromkeys(sorted(numbers), 0)
        for wanted, number in product((1, MAX_QUOTES), numbers):
            if (more := line_cost(line(number, wanted)) - line_cost(line(number, quotes[number]))) <= room:
                quotes[number], room = wanted, room - more
        if not reply.truncated and any(line(number, quotes[number]) != line(number, MAX_QUOTES) for number in numbers):
            reply.cut_short("Raise max_tokens for all the quotes.")
        reply.add_lines(Source(""), (line(number, count) for number, count in quotes.items()))
        reply.data["sentences"] = [_row(number, verdicts[number], count) for number, count in quotes.items()]

    data = {"counts": {name: counts[name] for name in _GRADES}}
    base = Result("partial" if problems else "success", data=data, summary=summary, notes=problems)
    return build_reply(budget, write, base)


def _line(number: int, verdict: Verdict, quotes: int) -> str:
    """Write one sentence's grade and remarks, and under them so many quotes."""
    claim = verdict.claim
    citations = "".join(f"[{label}]" for label in claim.citations) or "(uncited)"
    remarks = [verdict.reason[:1].upper() + verdict.reason[1:]]
    lists = (
        ("Numbers not in the source", "; ", verdict.missing_numbers),
        ("Not in the quotes", ", ", verdict.new_words),
    )
    for title, separator, items in lists:
        if items and not verdict.reason.endswith(f" has {' '.join(items)}"):  # Unless the reason has said it all.
            remarks.append(
                f"{title}: {separator.join(items[:_MAX_LISTED_WORDS])}{'…' * (len(items) > _MAX_LISTED_WORDS)}"
            )
    if verdict.found_in:
        remarks.append(f"Cite [{verdict.found_in}], which supports it")
    said = "".join(f" {clip(remark, 60)}." for remark in remarks if remark)
    start = clip(claim.text, 24 if quotes == MAX_QUOTES and not verdict.is_supported else 12)
    lines = [one_line(f'{number}. {verdict.grade} {citations} "{start}"{said}')]
    lines += [f"  {_quote_line(one, verdict, text)}" for one, text in _quotes(verdict, quotes)]
    return "\n".join(lines)


def _quotes(verdict: Verdict, quotes: int) -> list[tuple[Statement, str]]:
    characters = _MAX_QUOTE_CHARACTERS if quotes == MAX_QUOTES else _MAX_QUOTE_CHARACTERS // 2
    closest = verdict.closest[:quotes] if verdict.grade != "verbatim" else ()
    return [(statement, statement.part_with(verdict.keys, characters)) for statement in closest]


def _quote_line(statement: Statement, verdict: Verdict, text: str) -> str:
    """Write a quote, with the heading that has words of the claim, or with the header that a row needs."""
    helping = [one for one in statement.headings if (one.wording.keys & verdict.keys) - statement.wording.keys]
    above = statement.header or (helping[-1].text if helping else "")
    under = f' under "{clip(above, 30)}"' if above else ""
    return one_line(f'[{statement.label}] "{text}"{under}')


def _row(number: int, verdict: Verdict, quotes: int) -> dict[str, Any]:
    """Return one sentence's verdict for the JSON envelope."""
    return {
        "number": number,
        "text": verdict.claim.text,
        "grade": verdict.grade,
        "citations": list(map(_citation, verdict.claim.citations)),
        "reason": verdict.reason or None,
        "missing_numbers": list(verdict.missing_numbers),
        "new_words": list(verdict.new_words),
        "quotes": [{"citation": _citation(one.label), "text": text} for one, text in _quotes(verdict, quotes)],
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
