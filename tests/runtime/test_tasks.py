import asyncio

from websum.runtime.tasks import SharedWork


async def test_closing_lets_an_abandoned_job_finish_its_clean_up():
    work, steps, is_started, is_cleaning = SharedWork(), [], asyncio.Event(), asyncio.Event()

    async def job():
        try:
            is_started.set()
            await asyncio.Event().wait()
        finally:
            is_cleaning.set()
            await asyncio.sleep(0.01)
            steps.append("noted")

    caller = asyncio.create_task(work.run("key", job))
    await is_started.wait()
    caller.cancel()
    await is_cleaning.wait()
    await work.aclose()
    assert steps == ["noted"]
