"""What a model said, gathered from its stream and parted from its thoughts."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass
from typing import Any, Literal

from websum.core.errors import ModelError
from websum.llm.pace import ALLOW_MORE
from websum.text.tokens import count_tokens

Finish = Literal["stop", "length", "loop", "time", "filter"]

# OpenAI's finish reason, Gemini's and Anthropic's. Gemini's RECITATION is what copying word for word invites.
_FILTERED = re.compile(r"filter|recitation|safety|blocklist|prohibited|spii|refusal", re.IGNORECASE)
_THOUGHTS_OPEN = re.compile(r"\s*(?:<think(?:ing)?>|\[THINK\]|<\|channel\|?>(?:analysis|thought))")
# Some chat templates write the opening tag themselves, so the closing one counts alone.
_THOUGHTS_CLOSE = re.compile(r"</think(?:ing)?>|\[/THINK\]|<\|channel\|>final<\|message\|>|<channel\|>")
_CHECK_EVERY = 200  # Characters.
_LOOP_CHARACTERS, _LOOP_TURNS, _LOOP_PROBE = 800, 3, 80
_MOST_THOUGHT_TOKENS = 32_000  # For a server that ignores the cap.


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    finish: Finish

    @property
    def interruption(self) -> ModelError | None:
        """Why the model could not say all that it had to, if that was not its own doing."""
        return {"time": out_of_time(), "filter": filtered()}.get(self.finish)


def out_of_time() -> ModelError:
    return ModelError("model_timeout", "The model ran out of time.", ALLOW_MORE, retryable=True)


def filtered() -> ModelError:
    message = "The model server's content filter stopped the answer."
    return ModelError("model_filtered", message, "Ask in other words, or use another model.")


def dig(value: Any, *path: str | int) -> Any:
    """`value[a][b]…`, or None where a server's JSON has another shape."""
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value


def positive(value: object) -> int:
    """A count from a server's JSON, or 0."""
    return value if type(value) is int and value > 0 else 0


def is_looping(text: str) -> bool:
    """Whether `text` ends in one stretch written over and over."""
    earlier = text.rfind(text[-_LOOP_PROBE:], 0, len(text) - 1)
    if earlier < 0 or len(text) < _LOOP_CHARACTERS:
        return False
    period = len(text) - _LOOP_PROBE - earlier
    tail = text[-max(_LOOP_CHARACTERS, _LOOP_TURNS * period) :]
    return len(tail) >= _LOOP_TURNS * period and tail[period:] == tail[:-period]


class Transcript:
    """One request's reply so far. It outlives the request, so that what was written counts when time runs out."""

    def __init__(self, max_tokens: int) -> None:
        self.sent_at = time.monotonic()
        self.first_word_at: float | None = None
        self.writing_seconds = 0.0  # From the first word to the latest.
        self.finish: Finish | None = None
        self.prompt_tokens = self.cached_tokens = self.completion_tokens = 0  # As the server counts; 0 is unknown.
        self._max_tokens = max_tokens
        self._content = self._reasoning = ""
        self._checked = 0

    @property
    def text(self) -> str:
        said = _THOUGHTS_CLOSE.split(self._content)[-1]
        return "" if _THOUGHTS_OPEN.match(said) else said.strip()

    @property
    def was_starved(self) -> bool:
        """Whether its thoughts took the room that the answer needed."""
        has_thoughts = bool(self._reasoning) or self.text != self._content.strip()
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

    def reason_to_stop(self) -> Finish | None:
        written = len(self._content) + len(self._reasoning)
        if self.finish or written < self._checked + max(_CHECK_EVERY, self._checked // 20):
            return None
        self._checked = written
        if is_looping(self._content or self._reasoning):
            return "loop"
        if count_tokens(self.text) > self._max_tokens or written > 4 * (self._max_tokens + _MOST_THOUGHT_TOKENS):
            return "length"
        return None


def _as_text(content: object) -> str:
    if isinstance(content, list):  # Typed parts, of which only text is the answer.
        return "".join(text for part in content if isinstance(text := dig(part, "text"), str))
    return content if isinstance(content, str) else ""
