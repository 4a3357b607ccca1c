"""How much fits in one request. Sizes are in tiktoken's tokens unless they are called the server's."""

from __future__ import annotations

from websum.llm.listing import Listing
from websum.llm.refusal import Refusal
from websum.settings import Settings
from websum.text.tokens import wait_until_exact

_USUAL_RATIO = 1.2  # Other tokenizers count about a tenth more on English documentation.
_RATIO_MARGIN = 1.08
_TEMPLATE_TOKENS = 96  # The chat template's own.
_LEAST_ANSWER = 64
_KEPT_TOKENS = 6


class Window:
    def __init__(self, settings: Settings) -> None:
        self.listing = Listing()
        self.thought_tokens = 1024  # Allowed on top of each answer, as thoughts count against the cap.
        self._settings = settings
        self._learned = 0
        self._largest_intact = 0
        self._seen_ratio = 1.0  # The server's tokens for each of tiktoken's.
        self._ratio = _USUAL_RATIO  # The same with a margin.

    @property
    def size(self) -> int:
        """In the server's tokens."""
        return min(filter(None, (self._settings.max_context_length, self.listing.window, self._learned)))

    def reset(self, listing: Listing) -> None:
        """Start again from what the server says, since it may have been restarted with another window."""
        self.listing, self._learned, self._largest_intact = listing, 0, 0
        self._seen_ratio, self._ratio = 1.0, _USUAL_RATIO

    def prompt_room(self, answer_tokens: int) -> int:
        reserved = min(answer_tokens * self._ratio + self.thought_tokens, self._usable / 3)
        return max(int((self._usable - reserved) / self._ratio), 0)

    def holds(self, prompt: int) -> bool:
        return prompt * self._ratio + _LEAST_ANSWER <= self._usable

    def cap(self, prompt: int, answer_tokens: int) -> int:
        """The server's tokens that the reply may take."""
        return int(min(answer_tokens * self._ratio + self.thought_tokens, self._usable - prompt * self._ratio))

    def learn_overflow(self, refusal: Refusal, prompt: int, cap: int) -> None:
        """Each call leaves less room than was just refused, so that retries end."""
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
        smaller until the next `reset`.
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

    @property
    def _usable(self) -> int:
        sharers = self._settings.model_parallel if self.listing.shared else 1
        return min(self.size, self.listing.window // sharers or self.size) - _TEMPLATE_TOKENS

    def _learn_ratio(self, prompt: int, counted: int) -> None:
        if prompt >= 300:  # In a shorter one the template weighs too much.
            self._seen_ratio = counted / prompt
            self._ratio = max(_USUAL_RATIO, self._seen_ratio * _RATIO_MARGIN)
