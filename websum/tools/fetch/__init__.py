"""`fetch_url`: a page whole when it fits, and otherwise the part that was asked for. `steps.py` has the main path."""

from __future__ import annotations

from websum.core.result import Result
from websum.tools.base import Call, Tool
from websum.tools.fetch.arguments import FetchArguments


async def _run(call: Call, arguments: FetchArguments) -> Result:
    # The server lists this tool at start-up, which should not wait for the reader and the ranker to load.
    from websum.tools.fetch.steps import fetch

    return await fetch(call, arguments)


TOOL = Tool(
    "fetch_url",
    "Fetch a web page, PDF or file as Markdown. A long one is cut to what answers `context`, word for word.",
    FetchArguments,
    _run,
    positional="url",
)
