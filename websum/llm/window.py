"""How much fits in one request. Sizes are in tiktoken's tokens unless they are called the server's."""

from __future__ import annotations

import time

from websum.llm.listing import Listing
from websum.llm.refusal import Refusal
from websum.settings import Settings
from websum.text.tokens import wait_until_exact

_USUAL_RATIO = 1.2  # Other tokenizers count about a tenth more on English documentation.
_RATIO_MARGIN = 1.08
_TEMPLATE_TOKENS = 96  # The chat template's own.
_LEAST_ANSWER = 64
_KEPT_TOKENS = 6
_USELESS_ROOM = 500
_LEARNED_SECONDS, _DOUBTED_SECONDS = 600, 30


class Window:
    def __init__(self, settings: Settings) -> None:
        self.listing = Listing()
        self.thought_tokens = 1024  # Allowed on top of each answer, as thoughts count against the cap.
        self._settings = settings
        self._learned = 0
        self._learned_expires = 0.0
        self._sharers = 1
        self._largest_intact = 0
        self._seen_ratio = 1.0  # The server's tokens for each of tiktoken's.
        self._ratio = _USUAL_RATIO  # The same with a margin.

    @property
    def size(self) -> int:
        """In the server's tokens."""
        return min(filter(None, (self._settings.max_context_length, self.listing.window, self._learned)))

    @property
    def usable(self) -> int:
        """What one request may take of it."""
        return min(self.size, (self.listing.window or self.size) // self._sharers) - _TEMPLATE_TOKENS

    def follow(self, listing: Listing) -> None:
        """Now and then start again from what the server says, since it may have been restarted with another window."""
        if listing.window != self.listing.window or time.monotonic() > self._learned_expires:
            self._learned, self._largest_intact, self._sharers = 0, 0, 1
            self._seen_ratio, self._ratio = 1.0, _USUAL_RATIO
            self._learned_expires = time.monotonic() + _LEARNED_SECONDS
        self.listing = listing

    def doubt_if_useless(self, answer_tokens: int) -> None:
        """A sick server is more likely than so small a window."""
        if self.prompt_room(answer_tokens) < _USELESS_ROOM:
            self._learned_expires = min(self._learned_expires, time.monotonic() + _DOUBTED_SECONDS)

    def prompt_room(self, answer_tokens: int) -> int:
        reserved = min(answer_tokens * self._ratio + self.thought_tokens, self.usable / 3)
        return max(int((self.usable - reserved) / self._ratio), 0)

    def holds(self, prompt: int) -> bool:
        return prompt * self._ratio + _LEAST_ANSWER <= self.usable

    def cap(self, prompt: int, answer_tokens: int) -> int:
        """The server's tokens that the reply may take."""
        return int(min(answer_tokens * self._ratio + self.thought_tokens, self.usable - prompt * self._ratio))

    def learn_overflow(self, refusal: Refusal, prompt: int, cap: int) -> None:
        """Each call leaves less room than was just refused, so that retries end."""
        if self.listing.is_llama_cpp and not refusal.window and self._sharers < self._settings.model_parallel:
            # It reports each slot's window, but slots with a unified cache share it, which only this refusal shows.
            self._sharers = self._settings.model_parallel
            return
        before = self.size, self._ratio
        if refusal.prompt_tokens:
            self._learn_ratio(prompt, refusal.prompt_tokens)
        if refusal.window:
            self._learned = refusal.window
        if self.size >= before[0] and self._ratio <= before[1]:
            if refusal.window:
                self._ratio = before[1] * 1.5
            else:
                self._learned = int((prompt * self._ratio + cap) * 0.6)

    def was_truncated(self, prompt: int, counted: int) -> bool:
        """Whether a server that `counted` so many prompt tokens dropped some in silence. It learns either way.

        Ollama keeps one window of the prompt, or half a window and two tokens. A false alarm only makes requests
        smaller for a few minutes.
        """
        if not counted:
            return False
        window, expected = self.listing.window, prompt * self._seen_ratio
        is_round = counted > 1000 and abs(counted - 1024 * round(counted / 1024)) <= _KEPT_TOKENS
        # While counts are estimates that err high, a low count from the server proves nothing.
        is_far_short = not window and 500 <= counted < prompt * 0.6 and wait_until_exact(0)
        is_usual_window = not window and counted >= 2048 and 1 in (counted.bit_count(), (counted - 2).bit_count())
        is_half = abs(counted - window // 2) <= _KEPT_TOKENS
        if window and (counted >= window - _KEPT_TOKENS or (is_half and counted < expected * 0.93)):
            self._ratio *= 1.5  # The window is right, so the tokenizer counts far more than was thought.
        elif is_far_short or is_usual_window or (is_round and counted < expected * 0.93):
            self._ratio *= 1.5 if self._learned else 1
            self._learned = max(counted, self._largest_intact)
        else:
            self._largest_intact = max(self._largest_intact, counted)
            self._learn_ratio(prompt, counted)
            return False
        return True

    def _learn_ratio(self, prompt: int, counted: int) -> None:
        if prompt >= 300:  # In a shorter one the template weighs too much.
            self._seen_ratio = counted / prompt
            self._ratio = max(_USUAL_RATIO, self._seen_ratio * _RATIO_MARGIN)
