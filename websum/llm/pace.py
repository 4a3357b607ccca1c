"""How fast the model is, how much to give it next, and whether it is worth waiting for at all."""

from __future__ import annotations

import json
import math
import time
from dataclasses import astuple, dataclass, replace

from websum.core.errors import ModelError

_FIRST_TOKENS_PER_SECOND, _FIRST_TOKENS = 60, 2000
_LARGEST = 16_000  # Small models overlook more in a longer prompt.
_TURN_SECONDS = 10  # Other calls wait this long for their turn.
_SHORTEST_REST, _LONGEST_REST = 30.0, 600.0
_LEAST_MEASURED = 300  # The time of a shorter prompt is mostly latency.
_LEAST_WRITTEN, _SHORT_ANSWER = 8, 60
# Seconds for which a model that seemed too slow is not tried again. Silence may only mean that it was busy.
_MEASURED_HOLDS, _GUESSED_HOLDS = 6 * 3600, 600
OVERDUE_SECONDS = 1.0
ALLOW_MORE = "Allow it more with SUMMARIZER_TIMEOUT."


@dataclass(frozen=True, slots=True)
class Speed:
    """Tokens a second, where 0 is unknown. This is what is kept from run to run."""

    reading: float = 0  # Latency included.
    writing: float = 0
    guessed_reading: float = 0  # From a request that was still being read when time ran out.
    seen_at: float = 0  # The `time.time()` at which the reading speed was.

    def as_text(self) -> str:
        return json.dumps(astuple(self))

    @classmethod
    def from_text(cls, text: str | None) -> Speed:
        return cls(*json.loads(text or "[]"))


class Pace:
    def __init__(self) -> None:
        self.speed = Speed()
        self._writing_seconds = 0.0
        self._silent_for = 0.0
        self._rest = 0.0
        self._rest_ends = 0.0

    def affordable(self, seconds: float, overhead: int) -> int:
        """The prompt tokens to send next, with `seconds` left for reading them and for answering."""
        worthwhile, reading = max(_FIRST_TOKENS, 3 * overhead), self.speed.reading
        if not reading:
            guess = min(_FIRST_TOKENS_PER_SECOND, 0.7 * self.speed.guessed_reading or math.inf)
            return int(min(seconds * guess, worthwhile))
        turn = max(min(reading * max(_TURN_SECONDS, 3 * self._writing_seconds), _LARGEST), worthwhile)
        in_time = reading * (seconds - min(self._writing_seconds or self._short_answer_seconds, seconds / 2)) * 0.7
        return int(min(turn, in_time))

    def seconds_for(self, prompt_tokens: int) -> float:
        """What a request with a short answer will take, or 0 if there is no recent sign of that."""
        speed = self.speed
        holds = _MEASURED_HOLDS if speed.reading else _GUESSED_HOLDS
        if not 0 <= time.time() - speed.seen_at < holds:
            return 0
        return prompt_tokens / (speed.reading or speed.guessed_reading) + self._short_answer_seconds

    def require_time(self, prompt_tokens: int, seconds: float) -> None:
        if (needed := self.seconds_for(prompt_tokens)) > max(seconds, 0):
            message = (
                f"The model was not asked: it needs about {math.ceil(needed)} s, and {int(max(seconds, 0))} s are left."
            )
            raise ModelError("model_too_slow", message, ALLOW_MORE)

    def answered(self, prompt_tokens: int, reading_seconds: float, written_tokens: int, writing_seconds: float) -> None:
        self._rest = self._rest_ends = 0.0
        self._writing_seconds = (self._writing_seconds + writing_seconds) / (2 if self._writing_seconds else 1)
        if prompt_tokens >= _LEAST_MEASURED:
            self._saw_reading(prompt_tokens / max(reading_seconds, 0.001))
        if written_tokens >= _LEAST_WRITTEN and writing_seconds > 0:
            self.speed = replace(self.speed, writing=written_tokens / writing_seconds)

    def fell_silent(self, prompt_tokens: int, seconds: float) -> None:
        """Time ran out before the first word. That is a stall only if the word was long overdue."""
        ceiling, reading = prompt_tokens / max(seconds, 0.001), self.speed.reading
        is_overdue = seconds > OVERDUE_SECONDS + (3 * prompt_tokens / reading if reading else 0)
        if is_overdue:
            self.rest(seconds)
        if prompt_tokens < _LEAST_MEASURED:
            return
        if ceiling < reading:
            self._saw_reading(ceiling / 2)
        elif is_overdue:
            self.speed = replace(self.speed, guessed_reading=ceiling / 2, seen_at=time.time())

    def rest(self, silent_for: float) -> None:
        self._silent_for = silent_for
        self._rest = min(max(2 * self._rest, _SHORTEST_REST), _LONGEST_REST)
        self._rest_ends = time.monotonic() + self._rest

    def require_awake(self, seconds: float) -> None:
        """Refuse during a rest, unless this caller can wait much longer than the one that gave up."""
        left = self._rest_ends - time.monotonic()
        if left > 0 and (seconds < 2 * self._silent_for or self._silent_for > _SHORTEST_REST):
            message = f"The model did not answer last time, so it is not asked for another {math.ceil(left)} s."
            hint = "Run `websum doctor`, or allow it more with SUMMARIZER_TIMEOUT."
            raise ModelError("model_resting", message, hint, retryable=True)

    @property
    def _short_answer_seconds(self) -> float:
        return _SHORT_ANSWER / self.speed.writing if self.speed.writing else 0

    def _saw_reading(self, speed: float) -> None:
        known = self.speed.reading if time.time() - self.speed.seen_at < _MEASURED_HOLDS else 0
        self.speed = Speed(math.sqrt(speed * (known or speed)), self.speed.writing, seen_at=time.time())
