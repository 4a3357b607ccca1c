"""A model's answer, gathered from its stream and separated from its thoughts."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass
from typing import Any, Literal

from websum.core.errors import ModelError
from websum.text.loose_json import dig
from websum.text.tokens import count_tokens

Finish = Literal["stop", "length", "loop", "time", "filter"]

ALLOW_MORE_TIME = "Allow it more with SUMMARIZER_TIMEOUT."

# These are the finish reasons of OpenAI, Gemini and Anthropic. Copying word for word invites Gemini's RECITATION.
_FILTERED = re.compile(r"filter|recitation|safety|blocklist|prohibited|spii|refusal", re.IGNORECASE)
_THOUGHTS_OPEN = re.compile(r"\s*(?:<think(?:ing)?>|\[THINK\]|<\|channel\|?>(?:analysis|thought))")
# Some chat templates write the opening tag themselves, so the closing one counts alone.
_THOUGHTS_CLOSE = re.compile(r"</think(?:ing)?>|\[/THINK\]|<\|channel\|>final<\|message\|>|<channel\|>")
_CHECK_EVERY_CHARACTERS = 200  # A stream is checked this often for a loop or for running over its cap.
_LEAST_LOOP_CHARACTERS = 800  # A shorter repetition may be the page's own.
_LEAST_LOOP_TURNS = 3
_LOOP_PROBE_CHARACTERS = 80  # This much of the end is looked for earlier in the text, which gives the loop's length.
_MAX_THOUGHT_TOKENS = 32_000  # This stops a server that ignores the cap.


@dataclass(frozen=True, slots=True)
class Answer:
    """What a model said, without its thoughts, and why it stopped."""

    text: str
    finish: Finish

    @property
    def interruption(self) -> ModelError | None:
        """The error that cut the answer short, if the deadline or a content filter did."""
        return {"time": out_of_time(), "filter": filtered()}.get(self.finish)


def out_of_time() -> ModelError:
    return ModelError("model_timeout", "The model ran out of time.", ALLOW_MORE_TIME, retryable=True)


def filtered() -> ModelError:
    message = "The model server's content filter stopped the answer."
    return ModelError("model_filtered", message, "Ask in other words, or use another model.")


def positive(value: object) -> int:
    """Return a count from a server's JSON, or 0 if it is anything else."""
    return value if type(value) is int and value > 0 else 0


def is_looping(text: str) -> bool:
    """Tell whether `text` ends in one stretch written over and over."""
    earlier = text.rfind(text[-_LOOP_PROBE_CHARACTERS:], 0, len(text) - 1)
    if earlier < 0 or len(text) < _LEAST_LOOP_CHARACTERS:
        return False
    period = len(text) - _LOOP_PROBE_CHARACTERS - earlier
    tail = text[-max(_LEAST_LOOP_CHARACTERS, _LEAST_LOOP_TURNS * period) :]
    return len(tail) >= _LEAST_LOOP_TURNS * period and tail[period:] == tail[:-period]


class Transcript:
    """One request's reply so far. It outlives the request, so that what was written counts when time runs out."""

    def __init__(self, max_tokens: int, expects_json: bool = False) -> None:
        self.sent_at = time.monotonic()
        self.first_word_at: float | None = None
        self.writing_seconds = 0.0  # This runs from the first word to the latest.
        self.finish: Finish | None = None
        # The server counts these, and 0 is unknown.
        self.prompt_tokens = self.cached_tokens = self.completion_tokens = 0
        self._max_tokens, self._expects_json = max_tokens, expects_json
        self._thought_tokens = 0  # The server counts these. OpenAI shows its thoughts in no other way.
        self._content = self._reasoning = ""
        self._checked = 0

    @property
    def text(self) -> str:
        if self._expects_json and not self._content.strip() and self._reasoning.lstrip().startswith("{"):
            return self._reasoning.strip()  # LM Studio applies the schema to Qwen 3.5's thoughts, and stops there.
        said = _THOUGHTS_CLOSE.split(self._content)[-1]
        return "" if _THOUGHTS_OPEN.match(said) else said.strip()

    @property
    def was_starved(self) -> bool:
        """Whether the model's thoughts took the room that the answer needed."""
        has_thoughts = bool(self._reasoning or self._thought_tokens) or self.text != self._content.strip()
        is_short = not self.text or (has_thoughts and count_tokens(self.text) < self._max_tokens // 2)
        return self.finish in ("length", "loop") and is_short

    @property
    def written_tokens(self) -> int:
        return self.completion_tokens or count_tokens(self._reasoning + self._content)

    def add(self, event: Any) -> None:
        """Take in a streamed chunk, or the whole reply of a server that does not stream."""
        choice = dig(event, "choices", 0)
        message = dig(choice, "delta") or dig(choice, "message")
        content = _as_text(dig(message, "content"))
        reasoning = _as_text(dig(message, "reasoning_content") or dig(message, "reasoning"))
        self._content += content
        self._reasoning += reasoning
        reason = dig(choice, "finish_reason")
        if dig(message, "refusal") or _FILTERED.search(str(reason)):
            self.finish = "filter"
        elif (reason or dig(choice, "message")) and self.finish != "filter":
            self.finish = "length" if reason == "length" else "stop"
        if content or reasoning or self.finish:
            self.first_word_at = self.first_word_at or time.monotonic()
            self.writing_seconds = time.monotonic() - self.first_word_at
        if usage := dig(event, "usage"):
            self.prompt_tokens = positive(dig(usage, "prompt_tokens"))
            self.cached_tokens = positive(dig(usage, "prompt_tokens_details", "cached_tokens"))
            self.completion_tokens = positive(dig(usage, "completion_tokens"))
            self._thought_tokens = positive(dig(usage, "completion_tokens_details", "reasoning_tokens"))

    def reason_to_stop(self) -> Finish | None:
        """Tell whether to hang up on a model that repeats itself, or on a server that ignores the cap."""
        written = len(self._content) + len(self._reasoning)
        if self.finish or written < self._checked + max(_CHECK_EVERY_CHARACTERS, self._checked // 20):
            return None
        self._checked = written
        if is_looping(self._content or self._reasoning):
            return "loop"
        if count_tokens(self.text) > self._max_tokens or written > 4 * (self._max_tokens + _MAX_THOUGHT_TOKENS):
            return "length"
        return None


def _as_text(content: object) -> str:
    if isinstance(content, list):  # Of a list of typed parts, only the text is the answer.
        return "".join(text for part in content if isinstance(text := dig(part, "text"), str))
    return content if isinstance(content, str) else ""
