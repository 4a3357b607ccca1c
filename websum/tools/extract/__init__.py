"""`extract`: fills a JSON Schema from a page through the model, keeping only the values that the page bears out."""

from __future__ import annotations

import importlib

from websum.core.errors import ModelError
from websum.core.result import Result
from websum.runtime.deadline import in_thread
from websum.tools.base import Call, Tool
from websum.tools.extract.arguments import ExtractArguments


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
