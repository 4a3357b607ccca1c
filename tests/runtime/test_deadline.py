import asyncio
import subprocess
import sys
import threading

import pytest

from websum.runtime.deadline import checkpoint, in_thread, is_busy, taking_turns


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


async def test_long_work_takes_turns_and_a_caller_that_gives_up_leaves_the_line():
    holding, released, left, ran = threading.Event(), threading.Event(), threading.Event(), []

    def work(name, ended):
        try:
            with taking_turns():
                ran.append(name)
                holding.set()
                assert released.wait(30)
        finally:
            ended.set()

    first = asyncio.create_task(in_thread(work, "first", threading.Event()))
    try:
        await in_thread(holding.wait)
        last = asyncio.create_task(in_thread(work, "last", threading.Event()))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(in_thread(work, "impatient", left), 0.2)
        assert await in_thread(left.wait, 30) and ran == ["first"] and is_busy()
    finally:
        released.set()
    await asyncio.gather(first, last)
    assert ran == ["first", "last"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a safe fork")
def test_a_forked_child_gets_threads_of_its_own():
    script = """if True:
        import asyncio, os, time
        from websum.runtime.deadline import in_thread
        asyncio.run(in_thread(int))
        time.sleep(0.1)  # The thread is idle by now, so the child would count on it.
        if pid := os.fork():
            os.waitpid(pid, 0)
        print(asyncio.run(asyncio.wait_for(in_thread(int, "7"), 20)))"""
    done = subprocess.run([sys.executable, "-W", "ignore", "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("7\n7\n", "")
