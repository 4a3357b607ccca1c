from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from websum.tools.arguments import Arguments, Deadline, Keywords, MaxAge, MaxTokens, Question, Url


def _from_json(value: object) -> object:
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value.lstrip("\ufeff"), strict=False)
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON ({error.msg.lower()} at line {error.lineno}, column {error.colno})") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None


class ExtractArguments(Arguments):
    synonyms: ClassVar[Mapping[str, str]] = {"prompt": "context", "query": "context", "json_schema": "schema"}

    url: Url = Field(description="URL, or a ws: ref from a reply. #fragment selects a section.")
    # pydantic keeps the name `schema` for itself.
    json_schema: Annotated[dict[str, Any], BeforeValidator(_from_json)] = Field(
        alias="schema", description="JSON Schema of the data wanted."
    )
    context: Question = Field("", description="Which thing or items on the page are meant.")
    keywords: Keywords = Field("", description="Your guesses at the exact words near the values, comma-separated.")
    selector: Question = Field("", description="CSS selector to keep.")
    max_tokens: MaxTokens = None
    max_age: MaxAge = None
    deadline: Deadline = None
