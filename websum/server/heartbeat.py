"""Progress notifications: on news, and at intervals without, since each one resets a client's timeout."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator

from mcp.server.session import ServerSession

from websum.core.progress import Progress

_SHORTEST_GAP, _LONGEST_GAP = 0.25, 3.0


@contextlib.asynccontextmanager
async def heartbeat(session: ServerSession) -> AsyncIterator[Progress]:
    latest, changed = "working", asyncio.Event()

    def report(message: str, done: int = 0, total: int = 0) -> None:
        nonlocal latest
        latest = message
        changed.set()

    async def beat() -> None:
        # MCP wants a value that always grows, so this counts beats, and the message carries the work's own numbers.
        for count in itertools.count(1):
            await asyncio.sleep(_SHORTEST_GAP)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_GAP):
                    await changed.wait()
            changed.clear()
            await session.report_progress(count, message=latest)

    beating = asyncio.create_task(beat())
    try:
        yield report
    finally:
        beating.cancel()
