"""A call ends at its deadline with what it has, and its work stops."""

import asyncio
import threading

from tests.readme import SAMPLE
from websum import Websum, render_text
from websum.runtime.deadline import checkpoint
from websum.tools.fetch import answer


async def test_ranking_that_outlasts_the_deadline_gives_the_opening_and_is_stopped(site, make_settings, monkeypatch):
    stopped = threading.Event()

    def endless(*args, **kwargs):
        try:
            while not stopped.wait(0.01):
                checkpoint()
        finally:
            stopped.set()

    url = site.add("/sample", SAMPLE.read_bytes())
    async with Websum(make_settings()) as web:
        ref = (await web.fetch(url)).sources[0].ref
        monkeypatch.setattr(answer, "rank", endless)
        result = await web.fetch(ref, context="retries", max_tokens=300, timeout=1)
    assert await asyncio.to_thread(stopped.wait, 30)
    text = render_text(result)
    assert result.status == "partial" and "fictional job queue" in text
    assert "timed out after 1 s" in text and result.next.arguments["url"] == ref
