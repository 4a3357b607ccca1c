"""How a model reads pages: in chunks that fit its window and the time left, the likeliest parts first.

`Unread` hands out the chunks, and `ChunkLoop` sends them. Picking passages and `extract` are its two subclasses.
"""

from __future__ import annotations

import asyncio
import re
import time
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from websum.core.document import Passage
from websum.core.errors import ModelError
from websum.core.progress import Progress
from websum.core.render import GAP, clip
from websum.excerpt.rank import Ranking
from websum.llm import Answer, Model
from websum.llm.answer import out_of_time
from websum.llm.model import too_long
from websum.runtime.deadline import checkpoint, in_thread
from websum.text.links import LinkStyle
from websum.text.tokens import count_tokens

FIRST_CHUNK_TOKENS = 1500
# One call sends at most this much, prompts included, unless WEBSUM_MODEL_INPUT_TOKENS sets another limit.
MAX_SENT_TOKENS = 131_072
_LEAST_CHUNK_TOKENS = 200
_LEAST_USEFUL_TOKENS = 600  # A model that has time for less of a page sees no more than the ranker shows.
_MAX_REFITS = 6  # Chunks are made smaller at most this often for a server that calls them too long.
_JOINT_TOKENS = 8  # A prompt can count a few tokens more than its parts do.
_PACKING_SECONDS = 1.0  # Reading stops this long before the deadline.
_UNIT_TOKENS = 100  # The usual size of one of the ranker's units.
_CHARACTERS_A_TOKEN = 4
_HEADINGS_SHOWN = 3  # Above each stretch of a chunk.
_HEADING_TOKENS = 16
_BLANK = re.compile(r"\s*+")
# Rules, padding and encoded data cost many tokens and tell the model nothing.
_RULE = re.compile(r"([-=_*.~─━])\1{3,}")
_PADDING = re.compile(r"(?<=\S)[ \t]{2,}")
_ENCODED = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200,}+=*")


@dataclass(frozen=True, slots=True)
class PromptChunk:
    """The page text of one request."""

    units: tuple[int, ...]  # These are the units' numbers in `Unread`.
    passages: tuple[Passage, ...]  # The passages are in page order, with neighbours joined.
    text: str  # The model sees this text.
    tokens: int
    characters: int  # The passages take this many characters in their pages.


class Unread:
    """The ranker's units that the model has yet to read. Its methods take time, so run them in a thread, one by one."""

    def __init__(self, ranking: Ranking, scopes: Sequence[Passage], links: LinkStyle = "strip") -> None:
        documents = {document: n for n, document in enumerate(dict.fromkeys(scope.document for scope in scopes))}
        self._documents, ranked = documents, ranking.passages
        places = sorted(range(len(ranked)), key=lambda rank: (documents[ranked[rank].document], ranked[rank].start))
        self._units = [ranked[rank] for rank in places]  # A unit's number is its place in page order.
        self._likeliest = sorted(range(len(places)), key=places.__getitem__)
        self._left = set(range(len(places)))
        self._links, self._names_pages = links, len(documents) > 1
        self.total_characters = max(self.characters_left(), 1)

    def __bool__(self) -> bool:
        return bool(self._left)

    def characters_left(self) -> int:
        return self._characters(self._left)

    @property
    def tokens_left(self) -> int:
        """An estimate of the unread tokens, which costs no counting."""
        return self.characters_left() // _CHARACTERS_A_TOKEN

    def skip(self, read: Iterable[Passage]) -> None:
        """Leave out what an earlier call has read."""
        for passage in read:
            checkpoint()
            self._left.difference_update(self._overlapping(passage))

    def has_part_of(self, passage: Passage) -> bool:
        return not self._left.isdisjoint(self._overlapping(passage))

    def prefer(self, passages: Iterable[Passage]) -> None:
        """Hand these out next, in their order."""
        first: list[int] = []
        for passage in passages:
            checkpoint()
            first += self._overlapping(passage)
        self._likeliest = list(dict.fromkeys(first + self._likeliest))

    def take(self, tokens: int, stretches: int, lead: str = "") -> PromptChunk:
        """Hand out the likeliest units that fit in `tokens`, but at least one, from about `stretches` places.

        The text `lead` goes before them, if it leaves them most of the room.
        """
        if lead and (lead_tokens := count_tokens(lead) + 1) < tokens / 2:
            chunk = self.take(tokens - lead_tokens, stretches)
            return replace(chunk, text=f"{lead}\n{chunk.text}", tokens=chunk.tokens + lead_tokens)
        taken: list[int] = []
        spent = 0
        for number in self._in_stretches(max(tokens // (stretches * _UNIT_TOKENS), 1)):
            checkpoint()
            unit = self._units[number]
            spent += count_tokens(self.shown(unit)) + 1
            if not taken or abs(number - taken[-1]) > 1:
                spent += count_tokens(f"{GAP}\n\n{self._headings(unit)}\n\n")
            if taken and spent > tokens:
                break
            taken.append(number)
        while (chunk := self._chunk(taken)).tokens > tokens and len(taken) > 1:
            del taken[max(len(taken) * tokens // chunk.tokens, 1) :]
        self._left.difference_update(taken)
        return chunk

    def give_back(self, chunk: PromptChunk) -> None:
        self._left.update(chunk.units)

    def _overlapping(self, passage: Passage) -> range:
        place = self._documents[passage.document]
        start = bisect_right(self._units, (place, passage.start), key=lambda u: (self._documents[u.document], u.end))
        end = bisect_left(self._units, (place, passage.end), key=lambda u: (self._documents[u.document], u.start))
        return range(start, end)

    def _in_stretches(self, length: int) -> Iterator[int]:
        """Yield each likely unit and then its neighbours, since scraps are hard to read and need more headings."""
        offered: set[int] = set()
        for best in self._likeliest:
            if best in self._left and best not in offered:
                start = max(best - length // 3, 0)
                for number in (*range(best, start + length), *range(best - 1, start - 1, -1)):
                    if number in self._left and number not in offered:
                        offered.add(number)
                        yield number

    def _chunk(self, numbers: Sequence[int]) -> PromptChunk:
        """Write units out in page order, with a gap mark and the headings wherever the text jumps."""
        runs: list[Passage] = []
        for unit in (self._units[number] for number in sorted(numbers)):
            if runs and _touches(runs[-1], unit):
                runs[-1] = replace(runs[-1], end=unit.end)
            else:
                runs.append(replace(unit, score=None))
        parts: list[str] = []
        place = ""
        for run in runs:
            if parts:
                parts.append(GAP)
            if (here := self._headings(run)) != place:
                parts.append(here)
            parts.append(self.shown(run))
            place = here if self._headings(replace(run, start=run.end - 1)) == here else ""
        text = "\n\n".join(filter(None, parts))
        return PromptChunk(tuple(numbers), tuple(runs), text, count_tokens(text), self._characters(numbers))

    def shown(self, passage: Passage) -> str:
        """Return a passage as the model sees it."""
        text = replace(passage, links=self._links).text
        return _ENCODED.sub("…", _PADDING.sub(" ", _RULE.sub(r"\1\1\1", text)))

    def _headings(self, passage: Passage) -> str:
        title = passage.document.metadata.title if self._names_pages else ""
        path = dict.fromkeys(filter(None, (title, *passage.headings[-_HEADINGS_SHOWN:])))
        return "# " + " > ".join(clip(name, _HEADING_TOKENS) for name in path) if path else ""

    def _characters(self, numbers: Iterable[int]) -> int:
        return sum(self._units[number].end - self._units[number].start for number in numbers)


def _touches(before: Passage, after: Passage) -> bool:
    return before.document is after.document and bool(
        _BLANK.fullmatch(after.document.markdown, before.end, after.start)
    )


def with_margin(deadline: float) -> float:
    """Return when work must stop for the reply to be packed and sent by `deadline`."""
    return deadline - min(_PACKING_SECONDS, max(deadline - time.monotonic(), 0) / 8)


class ChunkLoop(ABC):
    """One call's reading. A subclass says what to ask about a chunk, and what to make of the answer."""

    stretches = 12  # The places in the pages that one chunk draws on.

    def __init__(
        self, model: Model, unread: Unread, answer_tokens: int, deadline: float, progress: Progress, pages: int = 1
    ) -> None:
        """The input limit is shared evenly by the `pages` that one call reads apart from each other."""
        self.error: ModelError | None = None  # This error ended the reading early.
        self._tokens_spent = 0  # These tokens count against the limit.
        self._limit = (model.settings.model_input_tokens or MAX_SENT_TOKENS) // pages
        self._tokens_taken = 0  # Only the page's text is counted here.
        self._model, self._unread, self._answer_tokens = model, unread, answer_tokens
        self._deadline, self._progress = deadline, progress
        self._largest_chunk = float("inf")
        self._refits = self._characters_read = 0
        self._has_asked = False
        self._taking = asyncio.Lock()

    @abstractmethod
    def prompt(self, document: str) -> str: ...

    @abstractmethod
    async def ask(self, chunk: PromptChunk) -> Answer: ...

    @abstractmethod
    async def absorb(self, chunk: PromptChunk, answer: Answer) -> bool:
        """Use the answer, or return False to have the chunk read again in smaller ones."""

    @property
    @abstractmethod
    def has_enough(self) -> bool: ...

    async def prepare(self) -> None:  # noqa: B027
        """Do what is needed before the first chunk is taken. The model is then ready, and fast enough."""

    def lead(self) -> str:
        """Return what the model should know of its earlier answers when it reads the next chunk."""
        return ""

    @property
    def share_read(self) -> float:
        if not (self._unread or self.error):
            return 1.0
        return min(self._characters_read / self._unread.total_characters, 0.99)

    @property
    def is_at_limit(self) -> bool:
        least = _LEAST_CHUNK_TOKENS / 4 if self._tokens_spent else 1
        return bool(self._unread) and self._tokens_allowed < least

    def describe_limit(self) -> str:
        """Name the limit that `is_at_limit` is about."""
        if self._model.settings.model_input_tokens:
            return "as much as WEBSUM_MODEL_INPUT_TOKENS allows"
        return f"as one call sends it at most {MAX_SENT_TOKENS:,} tokens"

    def describe_share(self, scopes: Sequence[Passage]) -> str:
        """Say how much was read, such as "40% of the page"."""
        if len({scope.document for scope in scopes}) > 1:
            subject = "the pages"
        else:
            subject = "the page" if all(scope.is_whole for scope in scopes) else "that part"
        return f"all of {subject}" if self.share_read == 1 else f"{max(self.share_read, 0.01):.0%} of {subject}"

    async def run(self) -> None:
        """Read until there is enough, or nothing is left. A model's failure ends it too, and is left in `error`."""
        self._characters_read = self._unread.total_characters - self._unread.characters_left()
        if self._is_over:
            return
        try:
            await self._model.get_ready(self._deadline, self._progress)
            self._model.pace.require_time(self._least_request, self._deadline - time.monotonic())
            await self.prepare()
        except ModelError as error:
            self.error = error
        await self._read_next()  # The first request goes alone, since it shows the speed and often the real window.
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(self._model.settings.model_parallel):
                    workers.create_task(self._read_on())
        except ExceptionGroup as failures:  # Callers tell an expected failure by its type.
            raise failures.exceptions[0] from None

    async def _read_on(self) -> None:
        while await self._read_next():
            pass

    async def _read_next(self) -> bool:
        """Have one more chunk read, unless the reading is over. Return whether it may go on."""
        try:
            async with self._taking:
                if self._is_over:
                    return False
                chunk = await in_thread(self._unread.take, await self._chunk_size(), self.stretches, self.lead())
                self._count(chunk, 1)
            await self._read(chunk)
        except ModelError as error:
            self.error = self.error or error
        return not self.error

    async def _chunk_size(self) -> int:
        """Return how many tokens of the page the next request may hold, by the model's window and its speed."""
        model, overhead = self._model, self._overhead
        model.pace.require_awake(self._deadline - time.monotonic())
        try:
            async with asyncio.timeout(self._deadline - time.monotonic()):
                room = await model.prompt_room(self._answer_tokens) - overhead
        except TimeoutError:
            raise model.timed_out() from None
        if room < _LEAST_CHUNK_TOKENS / 2:
            raise too_long(await model.window())
        in_time = model.affordable(self._deadline, overhead) - overhead
        if in_time < _LEAST_CHUNK_TOKENS and self._has_asked:
            raise out_of_time()
        # Each chunk doubles what was read, so that an early answer is cheap and a whole page takes few requests.
        growing = max(FIRST_CHUNK_TOKENS, 2 * overhead, self._tokens_taken)
        return int(min(room, max(in_time, _LEAST_CHUNK_TOKENS), growing, self._tokens_allowed, self._largest_chunk))

    async def _read(self, chunk: PromptChunk) -> None:
        """Ask the model about one chunk. One that proves too long for it is given back, to be cut smaller."""
        self._has_asked = True
        share = self._characters_read / self._unread.total_characters
        self._progress(f"the model has read {share:.0%}", round(100 * share), 100)
        try:
            answer = await self.ask(chunk)
        except ModelError as error:
            await self._give_back(chunk)
            self._refits += 1
            if error.code != "prompt_too_long" or self._refits > _MAX_REFITS:
                raise
            return
        if await self.absorb(chunk, answer):
            self._characters_read += 0 if answer.finish == "filter" else chunk.characters
        else:
            self._largest_chunk = chunk.tokens // 2
            await self._give_back(chunk)
            self._tokens_spent += chunk.tokens + self._charged_overhead  # Unlike a refusal, this was paid for.
        if answer.interruption:
            raise answer.interruption

    async def _give_back(self, chunk: PromptChunk) -> None:
        async with self._taking:
            self._unread.give_back(chunk)
            self._count(chunk, -1)

    def _count(self, chunk: PromptChunk, sign: int) -> None:
        self._tokens_taken += sign * chunk.tokens
        self._tokens_spent += sign * (chunk.tokens + self._charged_overhead)

    @cached_property
    def _overhead(self) -> int:
        return count_tokens(self.prompt(""))

    @property
    def _charged_overhead(self) -> int:
        """What a request costs beside its chunk. The operator's own limit counts page text alone."""
        return 0 if self._model.settings.model_input_tokens else self._overhead + _JOINT_TOKENS

    @property
    def _least_request(self) -> int:
        return self._overhead + min(_LEAST_USEFUL_TOKENS, self._tokens_allowed, self._unread.tokens_left)

    @property
    def _is_over(self) -> bool:
        return bool(self.error) or self.has_enough or self.is_at_limit or not self._unread

    @property
    def _tokens_allowed(self) -> int:
        return self._limit - self._tokens_spent - self._charged_overhead
