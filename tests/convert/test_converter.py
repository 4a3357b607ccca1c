import asyncio
import contextlib
import gzip
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.convert.pdf_builder import IMAGE, build_pdf
from websum.convert import convert
from websum.convert.converter import Converter
from websum.core.document import Link, View
from websum.core.download import Download
from websum.core.errors import ConversionError

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and sends POSIX signals")

PAGE = Download("https://example.com/", b'<main><h1>Weir</h1><p>See <a href="/a">the log</a>.</p></main>', "text/html")


def text(size):
    return Download("https://example.com/a.md", b"## Station\n\n```\ngauge()\n```\n\n" * (size // 29), "text/markdown")


@pytest.fixture
async def converter():
    async with contextlib.aclosing(Converter(60, 100)) as running:
        yield running


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def stuck_call(converter, download=PAGE):
    """A conversion that never ends, because its worker is suspended."""
    converter.warm()
    (pid,) = converter.worker_pids
    os.kill(pid, signal.SIGSTOP)
    call = asyncio.create_task(converter.convert(download))
    await asyncio.sleep(0.02)
    return call, pid


async def test_one_worker_serves_call_after_call_and_outlives_their_errors(converter):
    converter.warm()
    pids = converter.worker_pids
    for download in (PAGE, text(50_000)):
        document, expected = await converter.convert(download), convert(download)
        assert (document.markdown, document.blocks) == (expected.markdown, expected.blocks)
    assert document.blocks[-1].frame.end == len(document.markdown.rstrip())
    with pytest.raises(ConversionError, match="work on HTML"):
        await converter.convert(text(100), View(selector="p"))
    with pytest.raises(ConversionError, match="above the limit"):  # The limit on downloads bounds what is unpacked.
        await converter.convert(Download(PAGE.url, gzip.compress(b"word " * 21)))
    assert await converter.links(PAGE) == [Link("https://example.com/a", "the log")]
    _, media_type, width, height = await converter.image(Download(PAGE.url, build_pdf([IMAGE]), ""), 1, 10_000)
    assert media_type == "image/png" and 9_000 < width * height <= 10_000
    assert converter.worker_pids == pids and len(pids) == 1


@needs_proc
async def test_a_runaway_conversion_is_killed_at_the_deadline():
    async with contextlib.aclosing(Converter(0.2)) as converter:
        call, pid = await stuck_call(converter)
        with pytest.raises(ConversionError) as raised:
            await call
        assert raised.value.code == "convert_timeout"
        await until(lambda: not is_running(pid))


@needs_proc
async def test_small_pages_pass_a_large_one_and_cancelling_it_stops_it(converter):
    call, pid = await stuck_call(converter, text(900_000))
    documents = await asyncio.gather(*(converter.convert(PAGE) for _ in range(20)))
    assert all(document.markdown.startswith("# Weir") for document in documents) and not call.done()
    call.cancel()
    await until(lambda: not is_running(pid))
    assert pid not in converter.worker_pids


@needs_proc
async def test_a_crash_costs_only_its_own_call(converter):
    call, pid = await stuck_call(converter)
    os.kill(pid, signal.SIGKILL)
    with pytest.raises(ConversionError, match="crashed"):
        await call
    converter.warm()
    (idle,) = converter.worker_pids
    os.kill(idle, signal.SIGKILL)
    await asyncio.to_thread(os.waitid, os.P_PID, idle, os.WEXITED | os.WNOWAIT)
    assert (await converter.convert(PAGE)).blocks


async def test_a_queue_that_moves_but_stays_long_gets_another_worker(converter):
    await converter.convert(PAGE)
    page = text(20_000)

    async def client():
        while len(converter.worker_pids) < 2:
            await converter.convert(page)

    async with asyncio.timeout(30):
        await asyncio.gather(*(client() for _ in range(200)))
    assert len(converter.worker_pids) >= 2


@needs_proc
async def test_extra_workers_retire_and_one_that_holds_much_memory_is_replaced(monkeypatch):
    async with contextlib.aclosing(Converter(60, idle_seconds=0.05)) as converter:
        call, pid = await stuck_call(converter)
        await converter.convert(PAGE)
        os.kill(pid, signal.SIGCONT)
        await call
        await until(lambda: len(converter.worker_pids) == 1)
        await asyncio.sleep(0.15)
        # A worker's memory is measured, or guessed from the size of its page on a system that does not tell.
        for name, value, size in (("_MAX_IDLE_BYTES", 10 << 20, 5), ("_resident_bytes", lambda worker: 0, 1_250_000)):
            converter.warm()
            (last,) = converter.worker_pids
            monkeypatch.setattr(f"websum.convert.converter.{name}", value)
            await converter.convert(Download("https://example.com/", b"word " * (size // 5), "text/plain"))
            await until(lambda pid=last: not is_running(pid))


@needs_proc
async def test_closing_ends_running_and_waiting_calls(converter):
    call, pid = await stuck_call(converter)
    waiting = asyncio.create_task(converter.convert(PAGE))
    await converter.aclose()
    outcomes = await asyncio.gather(call, waiting, return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [ConversionError] * 2
    assert not is_running(pid) and not converter.worker_pids


SCRIPT = """
import asyncio, sys
from websum.convert.converter import Converter
from websum.core.download import Download

sys.path.insert(0, "")
async def main():
    converter = Converter(60)
    document = await converter.convert(Download("https://example.com/", b"<p>Weir</p>", "text/html"))
    print(document.markdown.strip(), *converter.worker_pids, flush=True)
    await asyncio.sleep(60)
asyncio.run(main())
"""


@needs_proc
async def test_a_worker_is_kept_apart_from_its_parent_and_dies_with_it(tmp_path):
    (tmp_path / "unguarded.py").write_text(SCRIPT)
    (tmp_path / "selectolax.py").write_text("raise SystemExit('imported from the working directory')")
    parent = await asyncio.create_subprocess_exec(
        sys.executable, "unguarded.py", cwd=tmp_path, env=os.environ | {"API_KEY": "hush"}, stdout=subprocess.PIPE
    )
    try:
        markdown, pid = (await parent.stdout.readline()).decode().split()
        assert markdown == "Weir"
        assert b"hush" not in await asyncio.to_thread(Path(f"/proc/{pid}/environ").read_bytes)
    finally:
        parent.kill()
    assert await parent.stdout.read() == b""
    await parent.wait()
    await until(lambda: not is_running(pid))


def test_a_worker_imports_little():
    listed = "import sys, websum.runtime.worker, websum.convert.formats, websum.convert.html.page; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", listed], capture_output=True, text=True, check=True).stdout.split()
    assert not {"asyncio", "numpy", "pydantic", "httpx", "mcp", "feedparser", "markdown_it"} & set(modules)
    assert not {"pypdfium2", "PIL", "mammoth", "pptx", "python_calamine"} & set(modules)


@needs_proc
async def test_a_spare_worker_starts_beside_a_huge_page(converter):
    converter.warm()
    (pid,) = converter.worker_pids
    os.kill(pid, signal.SIGSTOP)
    call = asyncio.create_task(converter.convert(replace(PAGE, body=PAGE.body * 20_000)))
    await until(lambda: len(converter.worker_pids) == 2)
    pids = converter.worker_pids
    assert (await converter.convert(PAGE)).blocks and converter.worker_pids == pids
    call.cancel()
