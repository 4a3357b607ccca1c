"""The request fields that a server accepts, learned from its refusals."""

from __future__ import annotations

import re
from typing import Any

from websum.llm.refusal import Refusal
from websum.settings import Settings

Schema = dict[str, Any]

# Only these are dropped when refused. Another of the operator's fields may be a promise, such as not to keep the data.
_OPTIONAL = {"temperature", "stream", "stream_options", "max_tokens", "max_completion_tokens"}
_OPTIONAL |= {"reasoning_effort", "chat_template_kwargs"}
_ABOUT_THOUGHTS = re.compile(r"think|reasoning", re.IGNORECASE)


class Dialect:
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
        if (
            not field
            and "reasoning_effort" in sent
            and refusal.blames_request
            and _ABOUT_THOUGHTS.search(refusal.words)
        ):
            field = "reasoning_effort"  # Ollama and Gemini call it by other names.
        if field in ("max_tokens", "max_completion_tokens") and 0 < refusal.answer_limit < sent[field]:
            self._answer_limit = refusal.answer_limit
        elif field == "reasoning_effort" and sent[field] == self._least_effort == "none":
            self._least_effort = "low"  # Some models cannot do without.
        elif field in _OPTIONAL:
            self._refused.add(field)
        elif schema and "response_format" in sent and refusal.blames_request:
            # A grammar that fails to build is reported in many ways, few of which name the field.
            self._formats_refused = self._formats_refused + 1 if schema == self._schema else 1
            self._schema = schema
        else:
            return False
        return True

    def _response_format(self, schema: Schema | None) -> dict[str, Any] | None:
        refused = self._formats_refused if schema == self._schema else 0
        if schema is None or refused > 1:
            return None
        if refused:
            return {"type": "json_object"}
        return {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
