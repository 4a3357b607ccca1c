"""50 concurrent HTTP clients make 2,000 calls on loopback. Memory is read after each thousand."""

import asyncio
import itertools
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

from mcp import Client

from benchmarks.driver import family
from benchmarks.roughllm import NEEDLE, NEEDLE_TOPIC, page
from tests.http_server import serving_http
from tests.mcp_client import text_of
from tests.site import Site
from tests.vocabulary import install_vocabulary

CLIENTS, CALLS_EACH = 50, 20


def megabytes(pid):
    statuses = (Path(f"/proc/{member}/status").read_text() for member in family(pid))
    return [int(status.split("VmRSS:")[1].split()[0]) // 1024 for status in statuses]


async def one_client(url, mode, pages, seconds):
    errors = 0
    async with Client(url, mode=mode) as client:
        for _ in range(CALLS_EACH):
            started = time.monotonic()
            arguments = {"url": next(pages), "context": NEEDLE_TOPIC, "max_tokens": 1000}
            errors += NEEDLE not in text_of(await client.call_tool("fetch_url", arguments))
            seconds.append(time.monotonic() - started)
    return errors


async def main():
    install_vocabulary()
    with Site() as site, tempfile.TemporaryDirectory() as data, serving_http(WEBSUM_DATA_DIR=data) as (process, url):
        address = site.add("/page", page(20, 15))
        pages = (f"{address}?{number}" for number in itertools.count())  # Each is new, so each is converted and saved.
        for thousand in (1, 2):
            seconds, started = [], time.monotonic()
            modes = itertools.islice(itertools.cycle(["auto", "legacy"]), CLIENTS)
            errors = sum(await asyncio.gather(*(one_client(url, mode, pages, seconds) for mode in modes)))
            sizes = megabytes(process.pid)
            print(
                f"thousand={thousand} errors={errors} calls_per_s={len(seconds) / (time.monotonic() - started):.0f} "
                f"median_s={median(seconds):.2f} p95_s={quantiles(seconds, n=20)[-1]:.2f} "
                f"rss_mb={sum(sizes)} by_process={sizes}"
            )


if __name__ == "__main__":
    asyncio.run(main())
