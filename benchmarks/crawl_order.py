"""How often a crawl from the Python manual's front page reaches the page that answers, with and without `context`.

    python -m benchmarks.crawl_order /usr/share/doc/python3-doc/html

The questions and their pages are model-labelled.
"""

import argparse
import asyncio
import tempfile
from pathlib import Path

import httpx

from websum import Websum
from websum.settings import Settings

QUESTIONS = {
    "how do I pretty-print JSON with sorted keys": "library/json",
    "run a shell command and capture its output": "library/subprocess",
    "create a temporary directory that is removed afterwards": "library/tempfile",
    "cancel an asyncio task after a timeout": "library/asyncio-task",
    "rotate log files by size": "library/logging.handlers",
    "what does the match statement do": "tutorial/controlflow reference/compound_stmts",
    "memoize a function with an LRU cache": "library/functools",
    "generate a secure random token": "library/secrets",
    "copy a directory tree recursively": "library/shutil",
    "reference counting in C extensions": "c-api/refcounting extending/extending c-api/intro",
    "why is 0.1 + 0.2 not exact in floating point": "tutorial/floatingpoint faq/design",
    "convert between time zones": "library/zoneinfo library/datetime",
    "regular expression lookahead": "library/re howto/regex",
    "replace an object with a mock in a test": "library/unittest.mock library/unittest.mock-examples",
    "which environment variable sets the module search path": "using/cmdline library/sys_path_init",
    "send an email with an attachment": "library/email.examples library/smtplib",
    "how descriptors work": "howto/descriptor reference/datamodel",
    "priority queue": "library/heapq library/queue",
    "share memory between processes": "library/multiprocessing.shared_memory library/multiprocessing",
    "measure how long a small piece of code takes": "library/timeit",
}


async def main(manual, pages):
    def serve(request):
        path = manual / (request.url.path.strip("/") or "index.html")
        return httpx.Response(200, content=path.read_bytes()) if path.is_file() else httpx.Response(404)

    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data_dir=folder, browser="never", max_age=86400)
        async with Websum(settings, transport=httpx.MockTransport(serve)) as web:

            async def read(context):
                result = await web.call("crawl", {"url": "manual.example", "context": context, "max_pages": pages})
                return {httpx.URL(page["url"]).path[1:].removesuffix(".html") for page in result.data["pages"]}

            in_order = await read("")
            blind = sum(not in_order.isdisjoint(wanted.split()) for wanted in QUESTIONS.values())
            missed = [asked for asked, wanted in QUESTIONS.items() if (await read(asked)).isdisjoint(wanted.split())]
    print(
        f"Of {len(QUESTIONS)}, within {pages} pages: breadth first {blind}, with context {len(QUESTIONS) - len(missed)}"
    )
    print(*(f"missed: {asked}" for asked in missed), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manual", type=Path)
    parser.add_argument("--pages", type=int, default=20)
    asyncio.run(main(**vars(parser.parse_args())))
