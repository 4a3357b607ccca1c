"""Feeds pages to the model in chunks that fit its window and the time left."""

from __future__ import annotations

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

from websum.core.document import Passage
from websum.core.errors import ModelError
from websum.core.progress import Progress
from websum.excerpt.model.chunks import PromptChunk, Unread
from websum.llm import Answer, Model
from websum.llm.answer import out_of_time
from websum.llm.model import too_long
from websum.runtime.deadline import in_thread
from websum.text.tokens import count_tokens

_MARGIN_SECONDS = 1.0
_LEAST_CHUNK = 200
FIRST_CHUNK = 1500
_LEAST_USEFUL = 600  # Tokens of a page. With fewer, a model sees no more than the ranker shows.
_MOST_REFITS = 6
_JOINT_TOKENS = 8  # A prompt can count a few tokens more than its parts do.
MOST_SENT = 131_072  # By one call, prompts included, unless WEBSUM_MODEL_INPUT_TOKENS sets another limit.


def with_margin(deadline: float) -> float:
    """When work must stop for the reply to be packed and sent by `deadline`."""
    return deadline - min(_MARGIN_SECONDS, max(deadline - time.monotonic(), 0) / 8)


class ChunkLoop(ABC):
    """One call's reading. A subclass says what to ask about a chunk, and what to make of the answer."""

    stretches = 12  # The places in the pages that one chunk draws on.

    def __init__(
        self, model: Model, unread: Unread, answer_tokens: int, deadline: float, progress: Progress, pages: int = 1
    ) -> None:
        """The input limit is shared evenly by the `pages` that one call reads apart from each other."""
        self.error: ModelError | None = None  # What ended the reading early.
        self.tokens_spent = 0  # Of the input limit.
        self._limit = (model.settings.model_input_tokens or MOST_SENT) // pages
        self._first_chunk, self._tokens_taken = FIRST_CHUNK, 0
        self._model, self._unread, self._answer_tokens = model, unread, answer_tokens
        self._deadline, self._progress = deadline, progress
        self._largest_chunk = float("inf")
        self._requests = self._refits = self._characters_read = 0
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
        """Called once before the first chunk is taken, if the model is ready and fast enough."""

    def lead(self) -> str:
        """What the model should know of its earlier answers when it reads the next chunk."""
        return ""

    @property
    def share_read(self) -> float:
        if not (self._unread or self.error):
            return 1.0
        return min(self._characters_read / self._unread.total_characters, 0.99)

    @property
    def is_at_limit(self) -> bool:
        least = _LEAST_CHUNK / 4 if self.tokens_spent else 1
        return bool(self._unread) and self._tokens_allowed < least

    def describe_share(self, scopes: Sequence[Passage]) -> str:
        """Such as "40% of the page", for a note."""
        if len({scope.document for scope in scopes}) > 1:
            subject = "the pages"
        else:
            subject = "the page" if all(scope.is_whole for scope in scopes) else "that part"
        return f"all of {subject}" if self.share_read == 1 else f"{max(self.share_read, 0.01):.0%} of {subject}"

    async def run(self) -> None:
        self._characters_read = self._unread.total_characters - self._unread.characters_left()
        if self._is_over:
            return
        try:
            await self._model.get_ready(self._deadline, self._progress)
            self._model.pace.require_time(self._least_request, self._deadline - time.monotonic())
            await self.prepare()
        except ModelError as error:
            self.error = error
        await self._read_next()  # Alone, since it shows the speed and often the real window.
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
        model, overhead = self._model, self._overhead
        model.pace.require_awake(self._deadline - time.monotonic())
        try:
            async with asyncio.timeout(self._deadline - time.monotonic()):
                room = await model.prompt_room(self._answer_tokens) - overhead
        except TimeoutError:
            raise model.timed_out() from None
        if room < _LEAST_CHUNK / 2:
            raise too_long(await model.window())
        in_time = model.affordable(self._deadline, overhead) - overhead
        if in_time < _LEAST_CHUNK and self._requests:
            raise out_of_time()
        # Each chunk doubles what was read, so that an early answer is cheap and a whole page takes few requests.
        growing = max(self._first_chunk, 2 * overhead, self._tokens_taken)
        return int(min(room, max(in_time, _LEAST_CHUNK), growing, self._tokens_allowed, self._largest_chunk))

    async def _read(self, chunk: PromptChunk) -> None:
        self._requests += 1
        share = self._characters_read / self._unread.total_characters
        self._progress(f"the model has read {share:.0%}", round(100 * share), 100)
        try:
            answer = await self.ask(chunk)
        except ModelError as error:
            await self._give_back(chunk)
            self._refits += 1
            if error.code != "prompt_too_long" or self._refits > _MOST_REFITS:
                raise
            return
        if await self.absorb(chunk, answer):
            self._characters_read += 0 if answer.finish == "filter" else chunk.characters
        else:
            self._largest_chunk = chunk.tokens // 2
            await self._give_back(chunk)
            self.tokens_spent += chunk.tokens + self._charged_overhead  # Unlike a refusal, this was paid for.
        if answer.interruption:
            raise answer.interruption

    async def _give_back(self, chunk: PromptChunk) -> None:
        async with self._taking:
            self._unread.give_back(chunk)
            self._count(chunk, -1)

    def _count(self, chunk: PromptChunk, sign: int) -> None:
        self._tokens_taken += sign * chunk.tokens
        self.tokens_spent += sign * (chunk.tokens + self._charged_overhead)

    @cached_property
    def _overhead(self) -> int:
        return count_tokens(self.prompt(""))

    @property
    def _charged_overhead(self) -> int:
        """The operator's own limit is on page text, and may be smaller than a prompt."""
        return 0 if self._model.settings.model_input_tokens else self._overhead + _JOINT_TOKENS

    @property
    def _least_request(self) -> int:
        return self._overhead + min(_LEAST_USEFUL, self._tokens_allowed, self._unread.tokens_left)

    @property
    def _is_over(self) -> bool:
        return bool(self.error) or self.has_enough or self.is_at_limit or not self._unread

    @property
    def _tokens_allowed(self) -> int:
        return self._limit - self.tokens_spent - self._charged_overhead
