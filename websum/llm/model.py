"""One model, shared by every call: takes turns, retries, and learns from what the server refuses."""

from __future__ import annotations

import asyncio
import logging
import math
import time
from collections import Counter
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

from websum.core.errors import ModelError
from websum.llm.answer import Answer, Transcript, dig
from websum.llm.dialect import Dialect, Schema
from websum.llm.listing import Listing, read_listing
from websum.llm.pace import Pace
from websum.llm.prompt_text import neutralise
from websum.llm.refusal import HUNG_UP, UNANSWERED, Refusal
from websum.llm.window import Window
from websum.settings import Settings
from websum.text.tokens import count_tokens

if TYPE_CHECKING:
    from websum.llm.connection import Connection

_LISTING_SECONDS, _MISSING_LISTING_SECONDS = 600, 30
_MOST_ATTEMPTS = 12
_USELESS_ROOM = 500
_BACKOFF = (0.25, 1.0)
_LONGEST_RETRY_AFTER = 20
_LONG_THOUGHT_TOKENS = 4096

log = logging.getLogger(__name__)


def out_of_time() -> ModelError:
    return ModelError(
        "model_timeout", "The model ran out of time.", "Allow it more with SUMMARIZER_TIMEOUT.", retryable=True
    )


def too_long(window: int) -> ModelError:
    message = f"The prompt does not fit the model's window of {window} tokens."
    return ModelError("prompt_too_long", message, "Load the model with a larger window, or ask with less text.")


def _connect(settings: Settings) -> Connection:
    from websum.llm.connection import Connection

    return Connection(settings)


class Model:
    def __init__(self, settings: Settings, usage: Counter[str]) -> None:
        self.settings = settings
        self.pace = Pace()
        self.last_complaint = ""  # The server's own words without secrets: for the operator, never for a reply.
        self._usage = usage
        self._window = Window(settings)
        self._dialect = Dialect(settings)
        self._turns = asyncio.Semaphore(settings.model_parallel)  # First come, first served.
        self._asking = 0
        self._is_failing = False
        self._connecting: asyncio.Task[Connection] | None = None
        self._listing: asyncio.Task[None] | None = None
        self._listing_expires = 0.0

    async def complete(
        self, prompt: str, *, max_tokens: int, deadline: float, json_schema: Schema | None = None
    ) -> str:
        """The answer without the model's thoughts. `deadline` is a `time.monotonic()`."""
        answer = await self.ask(prompt, max_tokens=max_tokens, deadline=deadline, json_schema=json_schema)
        if answer.finish == "time":
            raise out_of_time()
        return answer.text

    async def ask(self, prompt: str, *, max_tokens: int, deadline: float, json_schema: Schema | None = None) -> Answer:
        """Like `complete`, but an answer that the deadline cuts short is returned.

        After a ModelError with the code `prompt_too_long`, `prompt_room` has shrunk: ask again with less.
        """
        transcripts: list[Transcript] = []
        size, patience = 0, deadline - time.monotonic()
        self.pace.require_awake(patience)
        self._asking += 1
        try:
            async with asyncio.timeout(patience):
                prompt = await asyncio.to_thread(neutralise, prompt)
                size = await asyncio.to_thread(count_tokens, prompt)
                await self.listing()
                async with self._turns:
                    self.pace.require_awake(patience)
                    return await self._attempt(prompt, size, max_tokens, json_schema, deadline, transcripts)
        except TimeoutError:
            return self._cut_short(transcripts[-1] if transcripts else None, size)
        finally:
            self._asking -= 1

    async def window(self) -> int:
        await self.listing()
        return self._window.size

    async def prompt_room(self, answer_tokens: int) -> int:
        """The tokens, as tiktoken counts them, that a prompt can safely have."""
        await self.listing()
        return self._window.prompt_room(answer_tokens)

    def affordable(self, deadline: float, overhead: int = 0) -> int:
        """The prompt tokens to send next, given the speed seen, the time left and the calls that are ahead.

        `overhead` of them go into every request, whatever else it holds.
        """
        seconds = max(deadline - time.monotonic(), 0)
        return self.pace.affordable(seconds / (1 + self._asking // self.settings.model_parallel), overhead)

    async def listed_models(self) -> list[str]:
        listing = await self.listing()
        if listing.refusal:
            raise self._failure(listing.refusal)
        return list(listing.models)

    async def listing(self) -> Listing:
        if self._listing is None or (self._listing.done() and time.monotonic() > self._listing_expires):
            self._listing = asyncio.create_task(self._read_listing())
        await asyncio.shield(self._listing)  # Other calls may be waiting for it too.
        return self._window.listing

    def warm(self) -> None:
        """Start importing `openai` in a thread, so that the first call's time goes to the model. Nothing is sent."""
        if self._connecting is None:
            self._connecting = asyncio.create_task(asyncio.to_thread(_connect, self.settings))

    async def aclose(self) -> None:
        if self._listing:
            self._listing.cancel()
        tasks: list[asyncio.Task[Any]] = [task for task in (self._listing, self._connecting) if task]
        for outcome in await asyncio.gather(*tasks, return_exceptions=True):
            if outcome and not isinstance(outcome, BaseException):
                await outcome.aclose()

    async def _connection(self) -> Connection:
        self.warm()
        assert self._connecting
        return await asyncio.shield(self._connecting)

    async def _read_listing(self) -> None:
        listing = await read_listing(await self._connection(), self.settings.model_name)
        self._window.reset(listing)
        is_down = listing.refusal and (listing.refusal.status < 0 or listing.refusal.is_transient)
        self._listing_expires = time.monotonic() + (_MISSING_LISTING_SECONDS if is_down else _LISTING_SECONDS)

    async def _attempt(
        self, prompt: str, size: int, max_tokens: int, schema: Schema | None, deadline: float, made: list[Transcript]
    ) -> Answer:
        backoff = iter(() if self._is_failing else _BACKOFF)  # Pauses are not spent twice on a server that is down.
        for attempts_left in reversed(range(_MOST_ATTEMPTS)):
            if not self._window.holds(size):
                break
            cap = self._window.cap(size, max_tokens)
            fields = self._dialect.fields(cap, schema)
            made.append(transcript := Transcript(max_tokens))
            try:
                await self._stream(prompt, fields, transcript)
            except Refusal as refusal:
                made.clear()
                if refusal.is_overflow:
                    self._window.learn_overflow(refusal, size, cap)
                elif not (attempts_left and self._dialect.adapt(refusal, fields, schema)):
                    await self._pause_or_fail(refusal, next(backoff, None) if attempts_left else None, deadline)
                continue
            self._account(transcript, size)
            made.clear()
            if await self._was_truncated(transcript, size):
                break
            if self._was_starved(transcript, max_tokens) and self._curb_thoughts():
                continue
            if not transcript.text and transcript.finish != "stop":
                hint = "Lower its reasoning effort in WEBSUM_EXTRA_BODY, or use another model."
                raise ModelError("model_only_reasoned", "The model spent its whole answer on reasoning.", hint)
            return Answer(transcript.text, transcript.finish or "stop")
        if self._window.prompt_room(max_tokens) < _USELESS_ROOM:  # More likely a sick server than so small a window.
            self._listing_expires = min(self._listing_expires, time.monotonic() + _MISSING_LISTING_SECONDS)
        raise too_long(self._window.size)

    async def _stream(self, prompt: str, fields: dict[str, Any], transcript: Transcript) -> None:
        """Leaving early closes the connection, which is what stops the server."""
        connection = await self._connection()
        async with aclosing(connection.chat(prompt, self.settings.model_name, fields)) as events:
            async for event in events:
                transcript.add(event)
                if dig(event, "done"):
                    transcript.finish = transcript.finish or "stop"
                if reason := transcript.reason_to_stop():
                    transcript.finish = reason
                    return
        if not transcript.finish:
            raise Refusal(HUNG_UP)

    async def _pause_or_fail(self, refusal: Refusal, backoff: float | None, deadline: float) -> None:
        pause = refusal.retry_after or backoff or 0
        longest = min((deadline - time.monotonic()) / 2, _LONGEST_RETRY_AFTER)
        if backoff is None or not refusal.is_transient or pause > longest:
            self._is_failing = True
            if refusal.status == UNANSWERED:
                self.pace.rest(math.inf)
            raise self._failure(refusal)
        await asyncio.sleep(pause)

    def _failure(self, refusal: Refusal) -> ModelError:
        self.last_complaint = refusal.for_operator(self.settings)
        error = refusal.as_error()
        log.warning("%s", error.message)
        return error

    def _account(self, transcript: Transcript, size: int) -> None:
        now, counted, written = time.monotonic(), transcript.prompt_tokens or size, transcript.written_tokens
        first_word_at = transcript.first_word_at or now
        self._is_failing = False
        self._usage["model_tokens"] += counted + written
        read = min(size, counted) * (counted - transcript.cached_tokens) // max(counted, 1)
        self.pace.answered(read, first_word_at - transcript.sent_at, written, now - first_word_at)

    async def _was_truncated(self, transcript: Transcript, size: int) -> bool:
        listing = self._window.listing
        if listing.loads_on_demand and not listing.window:  # The model is loaded now, so its window can be read.
            connection = await self._connection()
            listing = await read_listing(connection, self.settings.model_name)
            self._window.listing = Listing(listing.models, listing.window)
            if not self._window.holds(size):
                return True
        return self._window.was_truncated(size, transcript.prompt_tokens)

    def _was_starved(self, transcript: Transcript, max_tokens: int) -> bool:
        if transcript.finish == "stop":
            return False
        return not transcript.text or (transcript.has_thoughts and count_tokens(transcript.text) < max_tokens // 2)

    def _curb_thoughts(self) -> bool:
        """Ask for shorter thoughts and allow longer ones. Return whether that is new."""
        is_new = not self._dialect.thinks_briefly
        self._dialect.thinks_briefly, self._window.thought_tokens = True, _LONG_THOUGHT_TOKENS
        return is_new

    def _cut_short(self, transcript: Transcript | None, size: int) -> Answer:
        if transcript and transcript.first_word_at:
            self._account(transcript, size)
            if transcript.text:
                return Answer(transcript.text, transcript.finish or "time")
            self._curb_thoughts()
        elif transcript:
            self.pace.fell_silent(size, time.monotonic() - transcript.sent_at)
        raise out_of_time() from None
