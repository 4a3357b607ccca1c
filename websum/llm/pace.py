"""How fast the model is, how much to give it next, and whether it is worth waiting for at all."""

from __future__ import annotations

import math
import time

from websum.core.errors import ModelError
from websum.llm.refusal import DOCTOR

_FIRST_TOKENS_PER_SECOND, _FIRST_TOKENS = 60, 2000
_LARGEST = 16_000  # Small models overlook more in a longer prompt.
_TURN_SECONDS = 10  # Other calls wait this long for their turn.
_SHORTEST_REST, _LONGEST_REST = 30.0, 600.0


class Pace:
    def __init__(self) -> None:
        self.reading_speed: float | None = None  # Prompt tokens a second, latency included.
        self.writing_speed: float | None = None
        self._writing_seconds = 0.0
        self._speed_ceiling = math.inf  # From a request that was still being read when time ran out.
        self._silent_for = 0.0
        self._rest = 0.0
        self._rest_ends = 0.0

    def affordable(self, seconds: float, overhead: int) -> int:
        """The prompt tokens to send next, with `seconds` left for reading them and for answering."""
        worthwhile = max(_FIRST_TOKENS, 3 * overhead)
        if self.reading_speed is None:
            return int(min(seconds * min(_FIRST_TOKENS_PER_SECOND, self._speed_ceiling / 2), worthwhile))
        turn = max(min(self.reading_speed * max(_TURN_SECONDS, 3 * self._writing_seconds), _LARGEST), worthwhile)
        in_time = self.reading_speed * (seconds - min(self._writing_seconds, seconds / 2)) * 0.7
        return int(min(turn, in_time))

    def answered(self, prompt_tokens: int, reading_seconds: float, written_tokens: int, writing_seconds: float) -> None:
        self._rest = self._rest_ends = 0.0
        self._writing_seconds = (self._writing_seconds + writing_seconds) / (2 if self._writing_seconds else 1)
        if prompt_tokens >= 100:
            speed = prompt_tokens / max(reading_seconds, 0.001)
            self.reading_speed = math.sqrt(speed * (self.reading_speed or speed))
        if written_tokens > 1 and writing_seconds > 0:
            self.writing_speed = written_tokens / writing_seconds

    def fell_silent(self, prompt_tokens: int, seconds: float) -> None:
        """Time ran out before the first word. That is a stall only if the word was long overdue."""
        ceiling = prompt_tokens / max(seconds, 0.001)
        overdue = seconds > 1 + (3 * prompt_tokens / self.reading_speed if self.reading_speed else 0)
        if overdue:
            self.reading_speed, self._speed_ceiling = None, ceiling
            self.rest(seconds)
        elif self.reading_speed:
            self.reading_speed = min(self.reading_speed, ceiling)

    def rest(self, silent_for: float) -> None:
        self._silent_for = silent_for
        self._rest = min(max(2 * self._rest, _SHORTEST_REST), _LONGEST_REST)
        self._rest_ends = time.monotonic() + self._rest

    def require_awake(self, seconds: float) -> None:
        """Refuse during a rest, unless this caller can wait much longer than the one that gave up."""
        left = self._rest_ends - time.monotonic()
        if left > 0 and (seconds < 2 * self._silent_for or self._silent_for > _SHORTEST_REST):
            message = f"The model did not answer last time, so it is not asked for another {math.ceil(left)} s."
            raise ModelError("model_resting", message, DOCTOR, retryable=True)
