"""What the rewrites share: asking a public API, and handing its answer on as a Download."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from typing import Any

from websum.core.download import Download
from websum.runtime.deadline import in_thread

Get = Callable[..., Awaitable[Download]]

_SMALL_JSON = 200_000


class NoBetterSource(Exception):
    """The source answered, but not with the content."""


async def get_json(get: Get, url: str, accept: str = "application/json") -> Any:
    body = (await get(url, headers={"Accept": accept})).body
    if len(body) < _SMALL_JSON:
        return json.loads(body)
    # A hook written in Python lets the event loop run during a long parse, which json's own C code never does.
    return await in_thread(json.loads, body, object_hook=lambda fields: fields)


def built(url: str, text: str, content_type: str) -> Download:
    return Download(url.partition("#")[0], text.encode(errors="replace"), f"{content_type}; charset=utf-8")
