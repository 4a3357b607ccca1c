"""`extract`: the model fills a JSON Schema from a page, and only the values that the page bears out are kept.

`schema` turns the caller's schema into a form, `extraction` has the model fill it, `grounding` looks each value up in
the page, and `facts` holds the values with their refs.
"""

from __future__ import annotations

import importlib
import json
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from websum.core.errors import ModelError
from websum.core.result import Result
from websum.runtime.deadline import in_thread
from websum.tools.arguments import Arguments, Deadline, Keywords, MaxAge, MaxTokens, Question, Url
from websum.tools.base import Call, Tool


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


async def extract(call: Call, arguments: ExtractArguments) -> Result:
    if (model := call.services.model) is None:
        raise ModelError(
            "no_model",
            "extract needs a model, and BASE_URL is not set.",
            "Set BASE_URL to an OpenAI-compatible endpoint, or use fetch_url with a context, which needs none.",
        )
    # Listing the tool should not cost the import of jsonschema and the ranker.
    await in_thread(importlib.import_module, "websum.tools.extract.extraction")
    from websum.tools.extract.extraction import run_extraction

    return await run_extraction(call, arguments, model)


TOOL = Tool(
    "extract",
    "Fill a JSON Schema from a web page. Each value comes with the ref that supports it; what the page lacks is null.",
    ExtractArguments,
    extract,
    positional="url",
)
