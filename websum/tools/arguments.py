"""A tool's arguments, declared once: the MCP schema, the CLI options and the reference page follow from them."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from websum.core.errors import UsageError
from websum.settings import MIN_TOKENS, Count, Domain, Listed

MAX_QUESTION_CHARACTERS = 8000
_SCHEMA_KEYS = ("type", "enum", "items", "description")  # Local models turn schemas into grammars, so keep them flat.


def _one_or_many(value: object) -> object:
    """Read a string as a list of one item, unless it is a list written as JSON."""
    if not isinstance(value, str):
        return value
    return json.loads(value) if value.lstrip().startswith('["') else [value]


def joined(separator: str, value: object) -> object:
    """Return a list as one text. Models also send a list where a string is asked for, or write it as JSON."""
    if isinstance(value, str) and value.lstrip().startswith('["'):
        with contextlib.suppress(ValueError):
            value = json.loads(value)
    return separator.join(str(item) for item in value if item is not None) if isinstance(value, list | tuple) else value


Question = Annotated[str, Field(max_length=MAX_QUESTION_CHARACTERS)]
Keywords = Annotated[
    Question,
    BeforeValidator(partial(joined, ", "), json_schema_input_type=str | list[str]),
    Field(description="Your guesses at the exact words and names in the answer, comma-separated."),
]
Url = Annotated[str, Field(max_length=16_000)]
Words = Annotated[list[str], Listed]  # Also "a, b".
Phrases = Annotated[list[str], BeforeValidator(_one_or_many)]  # A lone string is one item, commas and all.
Domains = Annotated[list[Domain], Listed]
MaxTokens = Annotated[Count | None, Field(ge=MIN_TOKENS, description="Token limit for this reply.")]
MaxAge = Annotated[float | None, Field(ge=0, description="Seconds a saved copy may be old; 0 downloads again.")]
Deadline = Annotated[
    float | None, Field(gt=0, allow_inf_nan=False, description="Seconds to wait; then what is ready is returned.")
]


class Arguments(BaseModel):
    """The base of each tool's arguments. It takes what models send: nulls, empty strings and numbers as strings."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True, defer_build=True
    )

    synonyms: ClassVar[Mapping[str, str]] = {}  # Other names that are accepted for an argument.
    unlisted: ClassVar[frozenset[str]] = frozenset()  # Left out of the MCP schema, to save tokens.

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        """Give each argument its own name, and leave out those that say nothing."""
        tidy: dict[str, Any] = {}
        for spelled, value in given.items():
            name = spelled.strip().lower().replace("-", "_")
            if value is None or (isinstance(value, str) and not value.strip()):
                continue
            if value in (0, "0") and cls._must_be_positive(name):  # How a model says "no preference".
                continue
            if name in cls.synonyms:
                tidy.setdefault(cls.synonyms[name], value)
            else:
                tidy[name] = value
        return tidy

    @classmethod
    def _must_be_positive(cls, name: str) -> bool:
        field = cls.model_fields.get(cls.synonyms.get(name, name))
        limits = field.metadata if field else ()
        return any(getattr(limit, "gt", -1) >= 0 or getattr(limit, "ge", 0) > 0 for limit in limits)

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Check a call's arguments. A UsageError names the first that is wrong."""
        try:
            return cls.model_validate(dict(given))
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            name = ".".join(map(str, problem["loc"]))[:40]
            reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
            if problem["type"] == "extra_forbidden":
                listed = ", ".join(cls.flat_schema()["properties"])
                raise UsageError("bad_argument", f"There is no argument {name!r}.", f"Use: {listed}.") from None
            message = f"{name}: {reason}." if name else f"{reason}."
            raise UsageError("bad_argument", message, "Correct it and call again.") from None

    @classmethod
    def flat_schema(cls, *, with_unlisted: bool = False) -> dict[str, Any]:
        """Return the JSON Schema that clients see, which has no unions, defaults or limits."""
        schema = cls.model_json_schema()
        properties = {
            name: _flatten(entry)
            for name, entry in schema["properties"].items()
            if with_unlisted or name not in cls.unlisted
        }
        required = {"required": schema["required"]} if "required" in schema else {}
        return {"type": "object", "properties": properties, **required}


class _Budgeted(Arguments):
    model_config = ConfigDict(extra="ignore")

    max_tokens: MaxTokens = None


def asked_tokens(given: Mapping[str, Any]) -> int | None:
    """Return `max_tokens` alone, whatever is wrong with the other arguments."""
    with contextlib.suppress(UsageError):
        return _Budgeted.parse(given).max_tokens
    return None


def _flatten(entry: dict[str, Any]) -> dict[str, Any]:
    merged = next((option for option in entry.get("anyOf", ()) if option.get("type") != "null"), {}) | entry
    return {key: _flatten(merged[key]) if key == "items" else merged[key] for key in _SCHEMA_KEYS if key in merged}
