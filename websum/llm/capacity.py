"""How much a model can take: what fits in its window, and what it can read in the time that is left.

Sizes are in tiktoken's tokens, unless they are called the server's.
"""

from __future__ import annotations

import json
import math
import time
from dataclasses import astuple, dataclass, replace

from websum.core.errors import ModelError
from websum.llm.answer import ALLOW_MORE_TIME
from websum.llm.refusal import Refusal
from websum.llm.server import Listing
from websum.settings import Settings
from websum.text.tokens import wait_until_exact

# The server is taken to count so many tokens for each of ours, as other tokenizers count a tenth more on English.
_USUAL_RATIO = 1.2
_RATIO_MARGIN = 1.08  # A measured ratio is raised by this factor.
_RATIO_STEP = 1.5  # The ratio is raised by this factor when it proves too low by an unknown amount.
_TEMPLATE_TOKENS = 96  # The chat template adds up to so many tokens to a prompt.
_LEAST_ANSWER_TOKENS = 64  # A prompt that leaves less of the window is too long.
_TRUNCATION_SLACK = 6  # A server that cuts a prompt keeps a round number of tokens, give or take so many.
_SHORT_COUNT_SHARE = 0.93  # A server that counts less than this share of the expected tokens may have cut some.
_USELESS_ROOM = 500  # No real model has so little room for a prompt.
_LEARNED_WINDOW_HOLDS_SECONDS = 600  # What refusals have shown is believed for so long.
_USELESS_WINDOW_HOLDS_SECONDS = 30

OVERDUE_SECONDS = 1.0  # A first word that is this late, beyond three times its usual wait, counts as a stall.
_ASSUMED_READING_SPEED = 60  # A CPU reads so many tokens a second. It is assumed until the speed is seen.
_PLANNED_SHARE = 0.7  # Only this share of a model's speed is counted on.
_WORTHWHILE_PROMPT_TOKENS = 2000  # In a smaller prompt, the instructions take too large a share.
_MAX_PROMPT_TOKENS = 16_000  # Small models overlook more in a longer prompt.
_TURN_SECONDS = 10  # Other calls wait about this long for their turn.
_SHORTEST_REST_SECONDS = 30.0  # A silent model is left alone this long, and twice as long each further time.
_LONGEST_REST_SECONDS = 600.0
_LEAST_MEASURED_PROMPT = 300  # The time and the token count of a shorter prompt are mostly overhead.
_LEAST_MEASURED_ANSWER = 8  # An answer of fewer tokens shows no writing speed.
_SHORT_ANSWER_TOKENS = 60  # A request's time is estimated for an answer of this length.
_MEASURED_SPEED_HOLDS_SECONDS = 6 * 3600  # For so long, a model that was too slow is not tried again.
_GUESSED_SPEED_HOLDS_SECONDS = 600  # Silence may only have meant that the model was busy.


class Window:
    """The model's context window: the least of what is configured, what is listed, and what refusals have shown."""

    def __init__(self, settings: Settings) -> None:
        self.listing = Listing()
        self.thought_tokens = 1024  # These are allowed on top of each answer, as thoughts count against the cap.
        self._settings = settings
        self._learned = 0  # Refusals or cut prompts have shown this window. 0 is unknown.
        self._learned_expires = 0.0
        self._slots_sharing = 1  # So many of llama.cpp's slots share the window.
        self._largest_intact = 0  # The server has read a prompt of so many of its tokens whole.
        self._seen_ratio = 1.0  # The server counted so many tokens for each of tiktoken's.
        self._ratio = _USUAL_RATIO  # This is the same ratio with a margin.

    @property
    def size(self) -> int:
        """The whole window, in the server's tokens."""
        return min(filter(None, (self._settings.max_context_length, self.listing.window, self._learned)))

    @property
    def usable(self) -> int:
        """What one request may take of the window."""
        return min(self.size, (self.listing.window or self.size) // self._slots_sharing) - _TEMPLATE_TOKENS

    def follow(self, listing: Listing) -> None:
        """Now and then start again from what the server says, since it may have been restarted with another window."""
        if listing.window != self.listing.window or time.monotonic() > self._learned_expires:
            self._learned, self._largest_intact, self._slots_sharing = 0, 0, 1
            self._seen_ratio, self._ratio = 1.0, _USUAL_RATIO
            self._learned_expires = time.monotonic() + _LEARNED_WINDOW_HOLDS_SECONDS
        self.listing = listing

    def doubt_if_useless(self, answer_tokens: int) -> None:
        """Soon forget a learned window that is uselessly small, as a sick server is the likelier cause."""
        if self.prompt_room(answer_tokens) < _USELESS_ROOM:
            self._learned_expires = min(self._learned_expires, time.monotonic() + _USELESS_WINDOW_HOLDS_SECONDS)

    def prompt_room(self, answer_tokens: int) -> int:
        """Return the tokens that a prompt may have. The answer and thoughts get a third of the window at most."""
        reserved = min(answer_tokens * self._ratio + self.thought_tokens, self.usable / 3)
        return max(int((self.usable - reserved) / self._ratio), 0)

    def holds(self, prompt: int) -> bool:
        return prompt * self._ratio + _LEAST_ANSWER_TOKENS <= self.usable

    def cap(self, prompt: int, answer_tokens: int) -> int:
        """Return the server's tokens that the reply may take."""
        return int(min(answer_tokens * self._ratio + self.thought_tokens, self.usable - prompt * self._ratio))

    def learn_overflow(self, refusal: Refusal, prompt: int, cap: int) -> None:
        """Learn from a prompt that was too long. This always leaves less room than before, so that retries end."""
        if self.listing.is_llama_cpp and not refusal.window and self._slots_sharing < self._settings.model_parallel:
            # It reports each slot's window, but slots with a unified cache share it, which only this refusal shows.
            self._slots_sharing = self._settings.model_parallel
            return
        before = self.size, self._ratio
        if refusal.prompt_tokens:
            self._learn_ratio(prompt, refusal.prompt_tokens)
        if refusal.window:
            self._learned = refusal.window
        if self.size >= before[0] and self._ratio <= before[1]:
            if refusal.window:
                self._ratio = before[1] * _RATIO_STEP
            else:  # The refusal names no size, so the window is guessed to be well below this request.
                self._learned = int((prompt * self._ratio + cap) * 0.6)

    def was_truncated(self, prompt: int, counted: int) -> bool:
        """Tell whether a server that `counted` so many prompt tokens dropped some in silence, and learn either way.

        Ollama keeps one window of the prompt, or half a window and two tokens. A false alarm only makes requests
        smaller for a few minutes.
        """
        if not counted:
            return False
        window = self.listing.window
        is_round = counted > 1000 and abs(counted - 1024 * round(counted / 1024)) <= _TRUNCATION_SLACK
        # While counts are estimates that err high, a low count from the server proves nothing.
        is_far_short = not window and 500 <= counted < prompt * 0.6 and wait_until_exact(0)
        is_usual_window = not window and counted >= 2048 and 1 in (counted.bit_count(), (counted - 2).bit_count())
        is_short = counted < prompt * self._seen_ratio * _SHORT_COUNT_SHARE
        is_half = abs(counted - window // 2) <= _TRUNCATION_SLACK
        if window and (counted >= window - _TRUNCATION_SLACK or (is_half and is_short)):
            self._ratio *= _RATIO_STEP  # The window is right, so the tokenizer counts far more than was thought.
        elif is_far_short or is_usual_window or (is_round and is_short):
            self._ratio *= _RATIO_STEP if self._learned else 1
            self._learned = max(counted, self._largest_intact)
        else:
            self._largest_intact = max(self._largest_intact, counted)
            self._learn_ratio(prompt, counted)
            return False
        return True

    def _learn_ratio(self, prompt: int, counted: int) -> None:
        if prompt >= _LEAST_MEASURED_PROMPT:
            self._seen_ratio = counted / prompt
            self._ratio = max(_USUAL_RATIO, self._seen_ratio * _RATIO_MARGIN)


@dataclass(frozen=True, slots=True)
class Speed:
    """A model's speed in tokens a second, where 0 is unknown. The store keeps it from run to run."""

    reading: float = 0  # This includes the latency.
    writing: float = 0
    guessed_reading: float = 0  # It comes from a request that was still being read when time ran out.
    seen_at: float = 0  # The reading speed was seen at this `time.time()`.

    def as_text(self) -> str:
        return json.dumps(astuple(self))

    @classmethod
    def from_text(cls, text: str | None) -> Speed:
        return cls(*json.loads(text or "[]"))


class Pace:
    """How fast the model is, how much to give it next, and whether it is worth waiting for at all."""

    def __init__(self) -> None:
        self.speed = Speed()
        self._writing_seconds = 0.0
        self._silent_for = 0.0  # The model last gave no word for so many seconds.
        self._rest = 0.0  # It was then left alone for so many.
        self._rest_ends = 0.0

    def affordable(self, seconds: float, overhead: int) -> int:
        """Return the prompt tokens to send next, with `seconds` left for reading them and for answering."""
        worthwhile, reading = max(_WORTHWHILE_PROMPT_TOKENS, 3 * overhead), self.speed.reading
        if not reading:
            guess = min(_ASSUMED_READING_SPEED, _PLANNED_SHARE * self.speed.guessed_reading or math.inf)
            return int(min(seconds * guess, worthwhile))
        turn = max(min(reading * max(_TURN_SECONDS, 3 * self._writing_seconds), _MAX_PROMPT_TOKENS), worthwhile)
        for_reading = seconds - min(self._writing_seconds or self._short_answer_seconds, seconds / 2)
        return int(min(turn, reading * for_reading * _PLANNED_SHARE))

    def seconds_for(self, prompt_tokens: int) -> float:
        """Return the time that a request with a short answer will take, or 0 if there is no recent sign of that."""
        speed = self.speed
        holds = _MEASURED_SPEED_HOLDS_SECONDS if speed.reading else _GUESSED_SPEED_HOLDS_SECONDS
        if not 0 <= time.time() - speed.seen_at < holds:
            return 0
        return prompt_tokens / (speed.reading or speed.guessed_reading) + self._short_answer_seconds

    def require_time(self, prompt_tokens: int, seconds: float) -> None:
        """Refuse a request that the model is known to be too slow for."""
        if (needed := self.seconds_for(prompt_tokens)) > (left := max(seconds, 0)):
            message = f"The model was not asked: it needs about {math.ceil(needed)} s, and {int(left)} s are left."
            raise ModelError("model_too_slow", message, ALLOW_MORE_TIME)

    def answered(self, prompt_tokens: int, reading_seconds: float, written_tokens: int, writing_seconds: float) -> None:
        """Learn the speed from a request that was answered, and end any rest."""
        self._rest = self._rest_ends = 0.0
        self._writing_seconds = (self._writing_seconds + writing_seconds) / (2 if self._writing_seconds else 1)
        if prompt_tokens >= _LEAST_MEASURED_PROMPT:
            self._saw_reading(prompt_tokens / max(reading_seconds, 0.001))
        if written_tokens >= _LEAST_MEASURED_ANSWER and writing_seconds > 0:
            self.speed = replace(self.speed, writing=written_tokens / writing_seconds)

    def fell_silent(self, prompt_tokens: int, seconds: float) -> None:
        """Learn from a request whose time ran out before its first word. It stalled only if that was long overdue."""
        ceiling, reading = prompt_tokens / max(seconds, 0.001), self.speed.reading
        is_overdue = seconds > OVERDUE_SECONDS + (3 * prompt_tokens / reading if reading else 0)
        if is_overdue:
            self.rest(seconds)
        if prompt_tokens < _LEAST_MEASURED_PROMPT:
            return
        if ceiling < reading:
            self._saw_reading(ceiling / 2)
        elif is_overdue:
            self.speed = replace(self.speed, guessed_reading=ceiling / 2, seen_at=time.time())

    def rest(self, silent_for: float) -> None:
        """Leave a silent model alone for a while."""
        self._silent_for = silent_for
        self._rest = min(max(2 * self._rest, _SHORTEST_REST_SECONDS), _LONGEST_REST_SECONDS)
        self._rest_ends = time.monotonic() + self._rest

    def require_awake(self, seconds: float) -> None:
        """Refuse during a rest, unless this caller can wait much longer than the one that gave up."""
        left = self._rest_ends - time.monotonic()
        if left > 0 and (seconds < 2 * self._silent_for or self._silent_for > _SHORTEST_REST_SECONDS):
            message = f"The model did not answer last time, so it is not asked for another {math.ceil(left)} s."
            hint = "Run `websum doctor`, or allow it more with SUMMARIZER_TIMEOUT."
            raise ModelError("model_resting", message, hint, retryable=True)

    @property
    def _short_answer_seconds(self) -> float:
        return _SHORT_ANSWER_TOKENS / self.speed.writing if self.speed.writing else 0

    def _saw_reading(self, speed: float) -> None:
        """Take the geometric mean of this speed and the known one, unless that is out of date."""
        known = self.speed.reading if time.time() - self.speed.seen_at < _MEASURED_SPEED_HOLDS_SECONDS else 0
        self.speed = Speed(math.sqrt(speed * (known or speed)), self.speed.writing, seen_at=time.time())
