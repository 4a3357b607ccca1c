"""What the rewrites share: asking a public API, and handing its answer on as a Download."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from typing import Any

from websum.core.download import Download
from websum.core.errors import DownloadError
from websum.net.throttle import Throttle
from websum.net.urls import host_in
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import in_thread

Get = Callable[..., Awaitable[Download]]

_SMALL_JSON = 200_000
# Besides 429. Elsewhere, a 403 is about one private file.
_LIMIT_STATUSES = {"api.github.com": 403, "arxiv.org": 403, "api.stackexchange.com": 400}
_FIRST_PAUSE, _LONGEST_PAUSE = 60, 3600
_REQUESTS_A_SECOND = 25  # Stack Exchange bans an address that makes over 30.


class NoBetterSource(Exception):
    """The source answered, but not with the content."""


class RateLimits:
    """A source that says it was asked too often is left alone, since GitHub and arXiv ban those who go on."""

    def __init__(self) -> None:
        self._throttles: BoundedCache[str, Throttle] = BoundedCache(200)
        self._pauses: BoundedCache[str, float] = BoundedCache(200)  # The last one of each host that still refuses.

    async def get(self, get: Get, url: str, **options: Any) -> Download:
        host = host_in(url)
        throttle = self._throttles.setdefault(host, Throttle(_REQUESTS_A_SECOND, 1))
        if not await throttle.take_turn(within=3):
            raise NoBetterSource
        try:
            download = await get(url, **options)
        except DownloadError as error:
            is_limit = error.http_status in (429, _LIMIT_STATUSES.get(host, 429)) and "bad_parameter" not in error.body
            if is_limit and throttle.wait() <= 1:  # Once for a burst.
                pause = self._pauses.put(host, min(2 * (self._pauses.get(host) or _FIRST_PAUSE / 2), _LONGEST_PAUSE))
                throttle.pause(min(error.retry_after or pause, _LONGEST_PAUSE))
            raise
        self._pauses.discard(host)
        return download


async def get_json(get: Get, url: str, accept: str = "application/json") -> Any:
    body = (await get(url, headers={"Accept": accept})).body
    if len(body) < _SMALL_JSON:
        return json.loads(body)
    # A hook written in Python lets the event loop run during a long parse, which json's own C code never does.
    return await in_thread(json.loads, body, object_hook=lambda fields: fields)


def built(url: str, text: str, content_type: str) -> Download:
    return Download(url.partition("#")[0], text.encode(errors="replace"), f"{content_type}; charset=utf-8")
