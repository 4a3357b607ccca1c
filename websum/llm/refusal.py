"""What a model server meant by an error.

Its words can echo the key or the page, so they are read here and never passed on to a caller.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from websum.core.errors import ModelError
from websum.llm.answer import dig, filtered
from websum.net.retries import RETRIED_API_STATUSES
from websum.settings import Settings

DOCTOR = "Run `websum doctor`."
UNREACHABLE, UNANSWERED, HUNG_UP, NOT_CHAT = -1, -2, -3, -4  # In place of an HTTP status.

_OVERFLOW = re.compile(
    r"context[ _](?:size|length|window|limit)|n_ctx|max_model_len|maximum model length|(?:prompt|input) is too long"
)
_WINDOW = re.compile(
    r"(?:n_ctx|max_model_len|maximum model length|context (?:size|length|window|limit))"
    r"(?:\W|\bis\b|\bof\b|\bonly\b){1,12}(\d{3,8})|tokens > (\d{3,8})"
)
_PROMPT_SIZE = re.compile(
    r"(?:n_prompt_tokens|n_keep|resulted in|keep the first|prompt is too long)\W{1,4}(\d{2,8})"
    r"|(\d{2,8}) (?:in the messages|input tokens)"
)
_ANSWER_LIMIT = re.compile(r"(?:at most|less than or equal to|maximum value is)\W{1,3}(\d{2,7})")
_MEANINGS = {
    UNREACHABLE: ("model_unreachable", "could not be reached", "Start it, or correct BASE_URL."),
    UNANSWERED: ("model_unreachable", "accepted no connection in time", "Start it, or correct BASE_URL."),
    HUNG_UP: ("model_failed", "hung up", "See its log."),
    NOT_CHAT: ("model_failed", "sent no chat completion", "Check BASE_URL, which usually ends in /v1."),
    200: ("model_failed", "answered with an error", f"Check BASE_URL and that a model is loaded. {DOCTOR}"),
    400: ("model_failed", "rejected the request (400)", f"Check MODEL_NAME and WEBSUM_EXTRA_BODY. {DOCTOR}"),
    401: ("model_unauthorized", "refused the key (401)", "Set WEBSUM_API_KEY to a valid one."),
    403: ("model_unauthorized", "refused access (403)", "Check WEBSUM_API_KEY and MODEL_NAME."),
    404: ("model_not_found", "has no such model or path (404)", f"Check MODEL_NAME and BASE_URL. {DOCTOR}"),
    429: ("model_rate_limited", "is limiting requests (429)", "Try again later."),
}
_NO_QUOTA = ("model_no_quota", "says that the account's quota is used up", "Add credit, or check the plan's limits.")
# llama.cpp's router answers 400 to an unknown name, and Gemini to a wrong key.
_UNKNOWN_MODEL = re.compile(r"\bmodel\b.{0,120}\b(?:not found|does not exist)|(?:invalid|unknown) model\b")
_WRONG_KEY = re.compile(r"api key not valid|api_key_invalid|pass a valid api key")


@dataclass(eq=False)
class Refusal(Exception):
    status: int
    body: object = ""  # Parsed JSON, or text.
    retry_after: float | None = None

    @property
    def words(self) -> str:
        # Gemini wraps its error in a list.
        error = dig(self.body, "error") or dig(self.body, 0, "error") or dig(self.body, "detail") or self.body
        problems = dig(error, "message", "detail") or error
        if isinstance(problems, list):  # A validator's list, whose `input` repeats the whole request.
            error = [(dig(problem, "loc"), dig(problem, "msg")) for problem in problems]
        elif isinstance(error, dict):  # `param` names the field at fault, so it goes first.
            error = {name: error[name] for name in ("param", "message") if error.get(name)} | error
        return (error if isinstance(error, str) else json.dumps(error))[:4000]

    @property
    def blames_request(self) -> bool:
        # llama.cpp answers 500 when a template or grammar fails, and LM Studio 200 to anything.
        return self.status in (200, 400, 413, 422, 500, 501)

    @property
    def is_transient(self) -> bool:
        return self.status in (HUNG_UP, *RETRIED_API_STATUSES) and not self._is_out_of_quota

    @property
    def is_loading(self) -> bool:
        return self.status == 503 and "loading model" in self.words.lower()

    @property
    def is_overflow(self) -> bool:
        return self.status == 413 or (self.blames_request and _OVERFLOW.search(self.words.lower()) is not None)

    @property
    def window(self) -> int:
        return self._number(_WINDOW)

    @property
    def prompt_tokens(self) -> int:
        return self._number(_PROMPT_SIZE)

    @property
    def answer_limit(self) -> int:
        return self._number(_ANSWER_LIMIT)

    def blamed_field(self, sent: Iterable[str]) -> str | None:
        """The field that it names first, as the advice that follows often names another."""
        found = re.search(rf"\b(?:{'|'.join(map(re.escape, sent))})\b", self.words.lower())
        return found[0] if found and self.blames_request else None

    def as_error(self, other_models: str = "") -> ModelError:
        """`other_models` are those that the server lists, if the one asked for is not among them."""
        words = self.words.lower() if self.blames_request else ""
        if "content_filter" in words:  # Azure's, on the prompt.
            return filtered()
        code, meaning, hint = _MEANINGS.get(self.status, ("model_failed", f"answered {self.status}", DOCTOR))
        if self._is_out_of_quota:
            code, meaning, hint = _NO_QUOTA
        elif _WRONG_KEY.search(words):
            code, meaning, hint = "model_unauthorized", "refused the key", _MEANINGS[401][2]
        elif other_models and (self.status == 404 or _UNKNOWN_MODEL.search(words)):
            code, meaning, hint = "model_not_found", "has no such model", f"Set MODEL_NAME to one of: {other_models}."
        retryable = self.is_transient or code == "model_unreachable"
        return ModelError(code, f"The model server {meaning}.", hint, retryable, max(self.status, 0) or None)

    def for_operator(self, settings: Settings) -> str:
        """Its own words, less any word that shows even a part of the key, as a half-masked echo does."""
        key = settings.api_key.get_secret_value()
        parts = {key[at : at + 4] for at in range(len(key) - 3)} if "api_key" in settings.model_fields_set else set()
        said = re.sub(r"(?i)\b(?:bearer|basic) \S+", "***", settings.redact(self.words)).split()
        kept = " ".join("***" if any(part in word for part in parts) else word for word in said)
        return "".join(filter(str.isprintable, kept))[:300]

    @property
    def _is_out_of_quota(self) -> bool:
        """By OpenAI's code alone: Gemini uses the same sentence for a limit that clears in a minute."""
        return "insufficient_quota" in self.words

    def _number(self, pattern: re.Pattern[str]) -> int:
        found = pattern.search(re.sub(r"(?<=\d),(?=\d{3})", "", self.words.lower()))
        return int(found[found.lastindex or 0]) if found else 0
