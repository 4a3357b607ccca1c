"""What a model server means by an error, and which request fields it accepts, as its errors teach.

A server's words can echo the key or the page, so they are read here and never passed on to a caller.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from websum.core.errors import ModelError
from websum.llm.answer import filtered
from websum.net.pacing import RETRIED_API_STATUSES
from websum.settings import Settings
from websum.text.loose_json import dig

Schema = dict[str, Any]

DOCTOR = "Run `websum doctor`."
# These stand in place of an HTTP status, where there was no usable reply.
UNREACHABLE = -1
UNANSWERED = -2
HUNG_UP = -3
NOT_CHAT = -4

_OVERFLOW = re.compile(
    r"context[ _](?:size|length|window|limit)|n_ctx|max_model_len|maximum model length|(?:prompt|input) is too long"
)
_WINDOW = re.compile(
    r"(?:n_ctx|max_model_len|maximum model length|context (?:size|length|window|limit))"
    r"(?:\W|\bis\b|\bof\b|\bonly\b){1,12}(\d{3,8})|(?:tokens >|\(tpm\): limit) (\d{3,8})"
)
_PROMPT_SIZE = re.compile(
    r"(?:n_prompt_tokens|n_keep|resulted in|keep the first|prompt is too long)\W{1,4}(\d{2,8})"
    r"|(\d{2,8}) (?:in the messages|input tokens)"
)
_ANSWER_LIMIT = re.compile(r"(?:at most|less than or equal to|maximum value is)\W{1,3}(\d{2,7})")
# Each status has an error code, the end of the sentence "The model server …", and a hint.
_MEANINGS = {
    UNREACHABLE: ("model_unreachable", "could not be reached", "Start it, or correct BASE_URL."),
    UNANSWERED: ("model_unreachable", "accepted no connection in time", "Start it, or correct BASE_URL."),
    HUNG_UP: ("model_failed", "hung up", "See its log."),
    NOT_CHAT: ("model_failed", "sent no chat completion", "Check BASE_URL, which usually ends in /v1."),
    200: ("model_failed", "answered with an error", f"Check BASE_URL and that a model is loaded. {DOCTOR}"),
    400: ("model_failed", "rejected the request (400)", f"Check MODEL_NAME and WEBSUM_EXTRA_BODY. {DOCTOR}"),
    401: ("model_unauthorized", "refused the key (401)", "Set WEBSUM_API_KEY to a valid one."),
    402: ("model_no_quota", "says that the account's credit is used up", "Add credit, or check the plan's limits."),
    403: ("model_unauthorized", "refused access (403)", "Check WEBSUM_API_KEY and MODEL_NAME."),
    404: ("model_not_found", "has no such model or path (404)", f"Check MODEL_NAME and BASE_URL. {DOCTOR}"),
    429: ("model_rate_limited", "is limiting requests (429)", "Try again later."),
}
# llama.cpp's router answers 400 to an unknown name, and Gemini to a wrong key.
_UNKNOWN_MODEL = re.compile(r"\bmodel\b.{0,120}\b(?:not found|does not exist)|(?:invalid|unknown) model\b")
_WRONG_KEY = re.compile(r"api key not valid|api_key_invalid|pass a valid api key")
_MODERATED = re.compile(r"moderation|flagged|guardrail")  # OpenRouter refuses such a prompt with 403.

# Only these fields are dropped when refused. Another may be the operator's demand, such as not to keep the data.
_OPTIONAL_FIELDS = {"temperature", "stream", "stream_options", "max_tokens", "max_completion_tokens"}
_OPTIONAL_FIELDS |= {"reasoning_effort", "chat_template_kwargs"}
_ABOUT_THOUGHTS = re.compile(r"think|reasoning", re.IGNORECASE)


@dataclass(eq=False)
class Refusal(Exception):
    """A request that failed. It stays inside `llm`, and `as_error` turns it into what a caller may see."""

    status: int
    body: object = ""  # This is parsed JSON, or text.
    retry_after: float | None = None

    @classmethod
    def under_200(cls, body: object) -> Refusal:
        """Read an error that came after the status line. OpenRouter and llama.cpp give the real status as its code."""
        code = dig(body, "error", "code")
        if code == "server_error":  # OpenRouter's provider went away in the middle of the answer.
            return cls(HUNG_UP, body)
        return cls(code if isinstance(code, int) and 400 <= code < 600 else 200, body)

    @property
    def words(self) -> str:
        """The error's text, from wherever this kind of server puts it."""
        # Gemini wraps its error in a list.
        error = dig(self.body, "error") or dig(self.body, 0, "error") or dig(self.body, "detail") or self.body
        problems = dig(error, "message", "detail") or error
        if isinstance(problems, list):  # In a validator's list, `input` repeats the whole request.
            error = [(dig(problem, "loc"), dig(problem, "msg")) for problem in problems]
        elif isinstance(error, dict):  # `param` names the field at fault, so it goes first.
            error = {name: error[name] for name in ("param", "message") if error.get(name)} | error
        return (error if isinstance(error, str) else json.dumps(error))[:4000]

    @property
    def blames_request(self) -> bool:
        """Whether another request might pass. llama.cpp answers 500 to a bad grammar, and LM Studio 200 to anything."""
        return self.status in (200, 400, 413, 422, 500, 501)

    @property
    def is_transient(self) -> bool:
        if self.status == 402:  # OpenRouter names a wait if the credit is only held by requests under way.
            return self.retry_after is not None
        return self.status in (HUNG_UP, *RETRIED_API_STATUSES) and not self._is_out_of_quota

    @property
    def is_loading(self) -> bool:
        return self.status == 503 and "loading model" in self.words.lower()

    @property
    def is_overflow(self) -> bool:
        words = self.words.lower()
        if self.status == 429:  # OpenAI's limit of tokens a minute never admits a request that exceeds it alone.
            return "request too large" in words
        return self.status == 413 or (self.blames_request and _OVERFLOW.search(words) is not None)

    @property
    def window(self) -> int:
        """The window that the error names, or 0. The next two are read likewise."""
        return self._number(_WINDOW)

    @property
    def prompt_tokens(self) -> int:
        return self._number(_PROMPT_SIZE)

    @property
    def answer_limit(self) -> int:
        return self._number(_ANSWER_LIMIT)

    def blamed_field(self, sent: Iterable[str]) -> str | None:
        """Return the field that the error names first, as the advice that follows often names another."""
        found = re.search(rf"\b(?:{'|'.join(map(re.escape, sent))})\b", self.words.lower())
        return found[0] if found and self.blames_request else None

    def as_error(self, other_models: str = "") -> ModelError:
        """`other_models` are those that the server lists, if the one asked for is not among them."""
        words = self.words.lower() if self.blames_request else ""
        if "content_filter" in words or (self.status == 403 and _MODERATED.search(self.words.lower())):
            return filtered()
        code, meaning, hint = _MEANINGS.get(self.status, ("model_failed", f"answered {self.status}", DOCTOR))
        if self._is_out_of_quota:
            code, meaning, hint = _MEANINGS[402]
        elif _WRONG_KEY.search(words):
            code, meaning, hint = "model_unauthorized", "refused the key", _MEANINGS[401][2]
        elif other_models and (self.status == 404 or _UNKNOWN_MODEL.search(words)):
            code, meaning, hint = "model_not_found", "has no such model", f"Set MODEL_NAME to one of: {other_models}."
        retryable = self.is_transient or code == "model_unreachable"
        return ModelError(code, f"The model server {meaning}.", hint, retryable, max(self.status, 0) or None)

    def for_operator(self, settings: Settings) -> str:
        """Return the server's words, less any that shows even a part of the key, as a half-masked echo does."""
        key = settings.api_key.get_secret_value()
        parts = {key[at : at + 4] for at in range(len(key) - 3)} if "api_key" in settings.model_fields_set else set()
        said = re.sub(r"(?i)\b(?:bearer|basic) \S+", "***", settings.redact(self.words)).split()
        kept = " ".join("***" if any(part in word for part in parts) else word for word in said)
        return "".join(filter(str.isprintable, kept))[:300]

    @property
    def _is_out_of_quota(self) -> bool:
        """Only OpenAI's code counts, as Gemini uses the same sentence for a limit that clears in a minute."""
        return "insufficient_quota" in self.words

    def _number(self, pattern: re.Pattern[str]) -> int:
        found = pattern.search(re.sub(r"(?<=\d),(?=\d{3})", "", self.words.lower()))
        return int(found[found.lastindex or 0]) if found else 0


class Dialect:
    """The request fields that one server accepts. It starts with OpenAI's, and learns from each refusal."""

    def __init__(self, settings: Settings) -> None:
        self.thinks_briefly = False
        self._settings = settings
        self._refused: set[str] = set()
        # Ollama ignores chat_template_kwargs, and takes any effort but "none" as a wish to think. gpt-oss must think.
        self._is_gpt_oss = "gpt-oss" in settings.model_name.lower()
        self._least_effort = "low" if self._is_gpt_oss else "none"
        self._answer_limit: int | None = None
        # A server may refuse one schema and take the next, so this is learned for the latest schema alone.
        self._schema: Schema | None = None
        self._formats_refused = 0

    def fields(self, cap: int, schema: Schema | None, briefly: bool = False) -> dict[str, Any]:
        """Return the fields for an answer of up to `cap` tokens. `briefly` asks for as few thoughts as possible."""
        briefly |= self.thinks_briefly
        cap_name = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        fields: dict[str, Any] = {
            "temperature": 0,
            "stream": True,
            "stream_options": {"include_usage": True},
            cap_name: min(cap, self._answer_limit or cap),
            "response_format": self._response_format(schema),
            "reasoning_effort": self._least_effort if briefly or self._is_gpt_oss else None,
            "chat_template_kwargs": {"enable_thinking": False} if briefly else None,
        }
        fields |= self._settings.extra_body
        fields = {name: value for name, value in fields.items() if value is not None and name not in self._refused}
        if not fields.get("stream"):
            fields.pop("stream_options", None)
        return fields

    def adapt(self, refusal: Refusal, sent: dict[str, Any], schema: Schema | None) -> bool:
        """Learn from a refusal of `sent`. Return whether the next request will differ."""
        field = refusal.blamed_field(sent) if sent else None
        is_about_thoughts = refusal.blames_request and _ABOUT_THOUGHTS.search(refusal.words)
        if not field and is_about_thoughts and "reasoning_effort" in sent:
            field = "reasoning_effort"  # Ollama and Gemini call it by other names.
        if field in ("max_tokens", "max_completion_tokens") and 0 < refusal.answer_limit < sent[field]:
            self._answer_limit = refusal.answer_limit
        elif field == "reasoning_effort" and sent[field] == self._least_effort == "none":
            self._least_effort = "low"  # Some models cannot do without.
        elif field in _OPTIONAL_FIELDS:
            self._refused.add(field)
        elif schema and "response_format" in sent and refusal.blames_request:
            # A grammar that fails to build is reported in many ways, few of which name the field.
            self._formats_refused = self._formats_refused + 1 if schema == self._schema else 1
            self._schema = schema
        else:
            return False
        return True

    def _response_format(self, schema: Schema | None) -> dict[str, Any] | None:
        """Ask for the schema, after one refusal for any JSON, and after two for nothing."""
        refused = self._formats_refused if schema == self._schema else 0
        if schema is None or refused > 1:
            return None
        if refused:
            return {"type": "json_object"}
        return {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
