"""When a request is made again, and after how long. Pages, search providers and models all follow this."""

from __future__ import annotations

import asyncio
import random
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

MAX_RETRIES = 2
FIRST_PAUSE = 0.25  # Seconds. Each later pause is twice as long.
LONGEST_PAUSE = 20.0  # Seconds. A server that asks for more is not waited for.
RETRIED_STATUSES = (408, 429, 502, 503, 504, 529)
RETRIED_API_STATUSES = (*RETRIED_STATUSES, 500)  # A page's 500 is a bug that stays. An API's is often a busy moment.

_SECONDS = re.compile(r"[0-9]{1,9}(\.[0-9]+)?")


class Retries:
    """The retries that one request has left."""

    def __init__(self, limit: int = MAX_RETRIES) -> None:
        self._limit, self._made = limit, 0

    async def pause(self, asked: float | None = None, *, within: float = LONGEST_PAUSE) -> bool:
        """Wait before a retry: longer each time, and at least as long as the server `asked`.

        False, at once, if no retry is left or the wait would take more than `within` seconds.
        """
        seconds = max(asked or 0, FIRST_PAUSE * 2**self._made * random.uniform(1, 1.5))
        if self._made >= self._limit or seconds > within:
            return False
        self._made += 1
        await asyncio.sleep(seconds)
        return True


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks for, by RFC 9110, section 10.2.3, or by OpenAI's and Azure's exact header."""
    if _SECONDS.fullmatch(exact := headers.get("retry-after-ms", "").strip()):
        return float(exact) / 1000
    if _SECONDS.fullmatch(value := headers.get("retry-after", "").strip()):
        return float(value)
    try:
        return max(mktime_tz(date) - time.time(), 0) if (date := parsedate_tz(value)) else None
    except (ValueError, OverflowError):
        return None
