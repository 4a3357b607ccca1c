"""Excerpts of the top stories, through the same reader and excerpter as any page."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from websum.core.budget import Budget
from websum.core.document import Passage
from websum.core.errors import WebsumError
from websum.runtime.deadline import in_thread
from websum.tools.markets.formats.feeds import Headline
from websum.tools.markets.stories import is_opaque
from websum.tools.markets.survey import MarketCall

if TYPE_CHECKING:
    from websum.excerpt.choice import Choice

_SECONDS = 60


async def read_stories(
    survey: MarketCall, stories: list[Headline], query: str, keywords: str, budget: Budget, tokens_each: int
) -> Callable[[int], list[Passage]] | None:
    """A function from room to passages, or None when no story could be read. Stories count from 1, as shown."""
    from websum.excerpt.rank import trim

    call = survey.call
    deadline = call.deadline(survey.seconds, _SECONDS)

    async def read(number: int, entry: Headline) -> tuple[Passage, Choice | None] | None:
        if is_opaque(entry.url):
            survey.gap(f"Story {number} was not read: Google News gives no direct link.")
            return None
        call.progress(f"Reading story {number}", number - 1, len(stories))
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                reading = await call.services.reader.read(entry.url, named=False)
        except TimeoutError:
            survey.gap(f"Story {number} was not read (timeout).")
            return None
        except WebsumError as error:
            reason = f"HTTP {error.http_status}" if error.http_status else error.code.replace("_", " ")
            survey.gap(f"Story {number} was not read ({reason}).")
            return None
        if not reading.document.blocks:
            survey.gap(f"Story {number} was not read (it has no text).")
            return None
        page = replace(reading.document.whole(), links="strip")
        choice = None
        if await in_thread(budget.cost, page) > tokens_each:
            question = f"{entry.title} {query}".strip()
            excerpter = call.services.excerpter
            choice = await excerpter.choose(
                [page], question, keywords=keywords, budget=tokens_each, deadline=deadline, progress=call.progress
            )
        for step in (reading, choice):
            if step and step.partial:
                survey.gap(f"Story {number}: {' '.join(step.notes)}")
        return page, choice

    readings = await asyncio.gather(*(read(number, entry) for number, entry in enumerate(stories, 1)))
    pages = {found[0].document.ref: found for found in readings if found}  # Two links can lead to one page.

    def excerpts(room: int) -> list[Passage]:
        share = min(room // len(pages), tokens_each)
        passages: list[Passage] = []
        for page, choice in pages.values():
            chosen = choice.pack(share, budget.cost) if choice and choice.found else []
            passages += chosen or filter(None, [trim(page, share, budget.cost)])
        return passages

    return excerpts if pages else None
