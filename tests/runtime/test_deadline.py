import asyncio
import threading

import pytest

from websum.runtime.deadline import checkpoint, in_thread


async def test_a_timeout_stops_the_thread_and_leaves_its_neighbour_running():
    began, ended, released = threading.Event(), threading.Event(), threading.Event()

    def endless():
        began.set()
        try:
            while not released.wait(0.001):
                checkpoint()
        finally:
            ended.set()

    def patient():
        assert ended.wait(30)
        checkpoint()
        return "done"

    neighbour = asyncio.create_task(in_thread(patient))
    try:
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(None) as limit:
                work = asyncio.create_task(in_thread(endless))
                await in_thread(began.wait)
                limit.reschedule(0)
                await work
        assert await neighbour == "done"
    finally:
        released.set()
