"""The chat model that every call shares. It takes requests in turn, retries them, and learns from refusals."""

from __future__ import annotations

import asyncio
import hashlib
import logging
import math
import re
import time
from collections import Counter
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, Protocol

from websum.core.errors import ModelError
from websum.core.progress import Progress, no_progress
from websum.core.prompt_files import fill
from websum.llm.answer import Answer, Transcript, out_of_time
from websum.llm.capacity import Pace, Speed, Window
from websum.llm.refusal import HUNG_UP, UNANSWERED, Dialect, Refusal, Schema
from websum.llm.server import Listing, ModelServer
from websum.net.pacing import LONGEST_PAUSE, MAX_RETRIES, Retries
from websum.runtime.deadline import in_thread
from websum.settings import Settings
from websum.text.tokens import count_tokens

_MAX_ATTEMPTS = 12  # One prompt gets so many attempts. Each refused field costs one.
_LONG_THOUGHT_TOKENS = 4096  # Thoughts get this much room once they have used up an answer.
_SPEED_MEMO = "model speed"

# Servers parse these in a prompt, so a page that holds one could end the turn or open another. A quoted tag for
# thoughts would also make all that the model wrote before it pass for thoughts.
_CONTROL_TOKEN = re.compile(
    r"""<(?=[|｜][^\s<>]{1,60}>)                                  # ChatML, Llama 3, gpt-oss, DeepSeek, Gemma 4
    | <(?=[^\s<>]{1,60}[|｜]>)
    | <(?=/?(?:s|bos|eos|sop|eop|pad|unk|think(?:ing)?|SYS|tool_call|tool_response|(?:start|end)_of_\w{1,20}
             |seed:\w{1,20}|(?:extra_id|SPECIAL)_\d{1,4})>)
    | \[(?=/?(?:INST|THINK|gMASK|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS)\])""",
    re.VERBOSE,
)
_TAG = re.compile(r"</?([\w-]{1,40})>")
_SURROGATE = re.compile(r"[\ud800-\udfff]")

log = logging.getLogger(__name__)


class Memos(Protocol):
    """The part of the store that keeps the model's speed from run to run."""

    def recall(self, kind: str, key: str) -> str | None: ...
    def remember(self, kind: str, key: str, value: str) -> None: ...


@dataclass(slots=True)
class _Completion:
    """One prompt on its way through the attempts to have it answered."""

    prompt: str
    max_tokens: int
    schema: Schema | None
    deadline: float
    is_aside: bool
    size: int = 0  # The prompt has so many tokens.
    transcript: Transcript | None = None  # It belongs to the request that is under way.


def neutralise(prompt: str) -> str:
    """Break each control token with a space. Its words stay, so a quote of it is still located."""
    return _CONTROL_TOKEN.sub(r"\g<0> ", _SURROGATE.sub("\ufffd", prompt))


def fill_prompt(template: str, **values: str) -> str:
    """Fill `{name}` placeholders, breaking in the values any `<tag>` that the template uses as a delimiter."""
    if names := "|".join(map(re.escape, set(_TAG.findall(template)))):
        delimiter = re.compile(rf"<(?=/?(?:{names})>)", re.IGNORECASE)
        values = {name: delimiter.sub("< ", value) for name, value in values.items()}
    return fill(template, **values)


def too_long(window: int) -> ModelError:
    message = f"The prompt does not fit the model's window of {window} tokens."
    return ModelError("prompt_too_long", message, "Load the model with a larger window, or ask with less text.")


class Model:
    """The model at BASE_URL. Its methods fail only with a ModelError, which never holds the server's own words."""

    def __init__(self, settings: Settings, usage: Counter[str], memos: Memos | None = None) -> None:
        self.settings = settings
        self.server = ModelServer(settings)
        self.pace = Pace()
        self.last_complaint = ""  # These are the server's words without secrets. They never go into a reply.
        self._usage, self._memos = usage, memos
        self._window = Window(settings)
        self._dialect = Dialect(settings)
        self._turns = asyncio.Semaphore(settings.model_parallel)  # Requests go in the order in which they came.
        self._asking = 0  # So many prompts are waiting or under way.
        self._is_failing = False  # The last prompt failed for good.
        self._saving: asyncio.Task[None] | None = None

    async def complete(
        self, prompt: str, *, max_tokens: int, deadline: float, json_schema: Schema | None = None
    ) -> Answer:
        """Return the answer, or raise if the `deadline`, a `time.monotonic()`, or a filter interrupts it."""
        answer = await self.ask(prompt, max_tokens=max_tokens, deadline=deadline, json_schema=json_schema)
        if answer.interruption:
            raise answer.interruption
        return answer

    async def ask(
        self, prompt: str, *, max_tokens: int, deadline: float, json_schema: Schema | None = None, aside: bool = False
    ) -> Answer:
        """Like `complete`, but an answer that the deadline or a filter cuts short is returned.

        After a ModelError with the code `prompt_too_long`, `prompt_room` has shrunk: ask again with less. An `aside`
        is not worth the model's thoughts, and its short deadline says nothing of the model's health.
        """
        asked, patience = _Completion(prompt, max_tokens, json_schema, deadline, aside), deadline - time.monotonic()
        self.pace.require_awake(patience)
        self._asking += 1
        try:
            async with asyncio.timeout(patience):
                asked.prompt = await in_thread(neutralise, prompt)
                asked.size = await in_thread(count_tokens, asked.prompt)
                await self._wait_until_loaded()
                async with self._turns:
                    self.pace.require_awake(patience)
                    return await self._attempt(asked)
        except TimeoutError:
            return self._cut_short(asked)
        finally:
            self._asking -= 1

    async def get_ready(self, deadline: float, progress: Progress = no_progress) -> None:
        """Wait for the model to load, and recall its speed, which another run may have seen more lately."""
        self.pace.require_awake(deadline - time.monotonic())
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                await self._wait_until_loaded(progress)
                if self._memos:
                    saved = Speed.from_text(await in_thread(self._memos.recall, _SPEED_MEMO, self._identity))
                    self.pace.speed = max(self.pace.speed, saved, key=lambda speed: speed.seen_at)
        except TimeoutError:
            raise self.timed_out() from None

    async def window(self) -> int:
        """Return the size of the context window, in the server's tokens."""
        await self.listing()
        return self._window.size

    async def prompt_room(self, answer_tokens: int) -> int:
        """Return the tokens, as tiktoken counts them, that a prompt can safely have."""
        await self._wait_until_loaded()
        return self._window.prompt_room(answer_tokens)

    def affordable(self, deadline: float, overhead: int = 0) -> int:
        """Return the prompt tokens to send next, given the speed seen, the time left and the calls that are ahead.

        `overhead` of them go into every request, whatever else it holds.
        """
        seconds = max(deadline - time.monotonic(), 0)
        return self.pace.affordable(seconds / (1 + self._asking // self.settings.model_parallel), overhead)

    async def listing(self) -> Listing:
        self._window.follow(listing := await self.server.listing())
        return listing

    def failure(self, refusal: Refusal) -> ModelError:
        """Return the error that a caller may see, and keep the server's own words for `websum doctor`."""
        self.last_complaint = refusal.for_operator(self.settings)
        error = refusal.as_error(self._window.listing.offered_instead(self.settings.model_name))
        log.warning("%s", error.message)
        return error.redacted(self.settings.redact)

    def warm(self) -> None:
        self.server.warm()

    async def aclose(self) -> None:
        await self.server.aclose()
        if self._saving:
            await self._saving

    async def _wait_until_loaded(self, progress: Progress = no_progress) -> None:
        try:
            self._window.follow(await self.server.wait_until_loaded(progress))
        except Refusal as refusal:
            await self.listing()
            raise self.failure(refusal) from None

    async def _attempt(self, asked: _Completion) -> Answer:
        """Send the prompt until it is answered, changing the request after each refusal that says how."""
        retries = Retries(0 if self._is_failing else MAX_RETRIES)  # Pauses are not spent twice on a dead server.
        attempts_left, window = _MAX_ATTEMPTS, self._window
        while attempts_left and window.holds(asked.size):
            attempts_left -= 1
            cap, room = window.cap(asked.size, asked.max_tokens), window.usable
            fields = self._dialect.fields(cap, asked.schema, briefly=asked.is_aside)
            try:
                transcript = await self._stream(asked, fields)
            except Refusal as refusal:
                asked.transcript = None
                if refusal.is_loading:  # Only the deadline ends this wait.
                    attempts_left += 1
                    await self.server.pause_while_loading()
                    await self._wait_until_loaded()
                elif refusal.is_overflow:
                    if window.usable >= room:  # Otherwise a request made at the same time has taught this already.
                        window.learn_overflow(refusal, asked.size, cap)
                elif not (attempts_left and self._dialect.adapt(refusal, fields, asked.schema)):
                    await self._pause_or_fail(refusal, retries if attempts_left else Retries(0), asked.deadline)
                continue
            self._account(asked, transcript)
            if window.was_truncated(asked.size, transcript.prompt_tokens):
                break
            if not asked.is_aside and transcript.was_starved and self._curb_thoughts():
                continue
            if not transcript.text and transcript.finish in ("length", "loop"):
                hint = "Lower its reasoning effort in WEBSUM_EXTRA_BODY, or use another model."
                raise ModelError("model_only_reasoned", "The model spent its whole answer on reasoning.", hint)
            return Answer(transcript.text, transcript.finish or "stop")
        window.doubt_if_useless(asked.max_tokens)
        raise too_long(window.size)

    async def _stream(self, asked: _Completion, fields: dict[str, Any]) -> Transcript:
        """Make one request. Leaving it early closes the connection, which is what stops the server."""
        connection = await self.server.connection()
        asked.transcript = transcript = Transcript(asked.max_tokens, expects_json="response_format" in fields)
        async with aclosing(connection.chat(asked.prompt, self.settings.model_name, fields)) as events:
            async for event in events:
                transcript.add(event)
                if reason := transcript.reason_to_stop():
                    transcript.finish = reason
                    break
        if not (transcript.finish or transcript.text):  # Some servers end a whole answer without a finish reason.
            raise Refusal(HUNG_UP)
        return transcript

    async def _pause_or_fail(self, refusal: Refusal, retries: Retries, deadline: float) -> None:
        longest = min((deadline - time.monotonic()) / 2, LONGEST_PAUSE)
        if not (refusal.is_transient and await retries.pause(refusal.retry_after, within=longest)):
            self._is_failing = True
            if refusal.status == UNANSWERED:
                self.pace.rest(math.inf)
            raise self.failure(refusal)

    def _account(self, asked: _Completion, transcript: Transcript) -> None:
        """Count a request's tokens, and learn the model's speed from it."""
        counted, written = transcript.prompt_tokens or asked.size, transcript.written_tokens
        first_word_at = transcript.first_word_at or time.monotonic()
        asked.transcript, self._is_failing = None, False
        self._usage["model_tokens"] += counted + written
        read = min(asked.size, counted) * (counted - transcript.cached_tokens) // max(counted, 1)
        self.pace.answered(read, first_word_at - transcript.sent_at, written, transcript.writing_seconds)
        self._save_speed()

    def _curb_thoughts(self) -> bool:
        """Ask for shorter thoughts and allow longer ones. Return whether that is new."""
        is_new = not self._dialect.thinks_briefly
        self._dialect.thinks_briefly, self._window.thought_tokens = True, _LONG_THOUGHT_TOKENS
        return is_new

    def _cut_short(self, asked: _Completion) -> Answer:
        """Return what the model had written when time ran out, or raise if that is nothing."""
        if (transcript := asked.transcript) and transcript.first_word_at:
            self._account(asked, transcript)
            if transcript.text:
                return Answer(transcript.text, transcript.finish or "time")
            self._curb_thoughts()
        elif transcript and not (asked.is_aside or self.server.is_loading):
            self.pace.fell_silent(asked.size, time.monotonic() - transcript.sent_at)
            self._save_speed()
        raise self.timed_out() from None

    def timed_out(self) -> ModelError:
        """Return the error for a deadline that has passed."""
        if self.server.is_loading:
            return ModelError("model_loading", "The model is still loading.", "Call again shortly.", retryable=True)
        return out_of_time()

    @property
    def _identity(self) -> str:
        """The key of the saved speed. A server with one model answers to any name, so its own name counts too."""
        models = self._window.listing.models
        names = (self.settings.base_url, self.settings.model_name, models if len(models) == 1 else ())
        return hashlib.sha256(repr(names).encode()).hexdigest()  # The URL may hold a secret.

    def _save_speed(self) -> None:
        """Save the speed in the background, since a busy store must not delay a reply."""

        async def save(memos: Memos, saved: Speed | None = None) -> None:
            while saved != self.pace.speed:
                saved = self.pace.speed
                await in_thread(memos.remember, _SPEED_MEMO, self._identity, saved.as_text())

        if self._memos and self.pace.speed.seen_at and (self._saving is None or self._saving.done()):
            self._saving = asyncio.create_task(save(self._memos))
