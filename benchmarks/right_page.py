"""Whether `crawl` and `map_site` reach the page of a named function or setting, on two of Debian's manuals.

    python -m benchmarks.right_page /usr/share/doc/python3/html /usr/share/doc/postgresql-doc-15/html

The names are drawn at random from each manual's printed index, which also says which pages are right. Every request
counts as a download, robots.txt and failed guesses included.
"""

import argparse
import asyncio
import random
import re
import tempfile
from collections import defaultdict
from pathlib import Path

import httpx

from tests.vocabulary import install_vocabulary
from websum import Settings, Websum

MOST_DOWNLOADS = 5


def python_names(manual):
    index = (manual / "genindex-all.html").read_text(encoding="utf-8")
    for page, name in re.findall(r'<a href="([^"#]+)#([\w.]+)">[^<]*\(in module [\w.]+\)', index):
        yield name, page


def postgresql_names(manual):
    index = (manual / "bookindex.html").read_text(encoding="utf-8")
    for name, links in re.findall(r"<dt[^>]*>([a-z]+_[a-z_\d]+)(?: configuration parameter)?, (.*?)</dt>", index):
        yield from ((name, page) for page in re.findall(r'href="([^"#]+)', links))


async def measure(manual, names, count):
    pages, asked = defaultdict(set), []
    for name, page in names:
        pages[name].add(page)

    def serve(request):
        asked.append(request.url.path.strip("/") or "index.html")
        path = manual / asked[-1]
        return httpx.Response(200, content=path.read_bytes()) if path.is_file() else httpx.Response(404)

    crawled = quoted = mapped = 0
    for name in random.Random(0).sample(sorted(pages), count):
        with tempfile.TemporaryDirectory() as folder:
            async with Websum(Settings(data_dir=folder, browser="never"), transport=httpx.MockTransport(serve)) as web:
                asked.clear()
                result = await web.crawl("manual.example", context=name)
                is_reached = not pages[name].isdisjoint(asked[:MOST_DOWNLOADS])
                is_quoted = any(name.rpartition(".")[2] in passage.text for passage in result.passages)
                first = (await web.map_site("manual.example", context=name)).data["urls"][0]
                is_first = httpx.URL(first).path[1:] in pages[name]
        crawled, quoted, mapped = crawled + is_reached, quoted + is_quoted, mapped + is_first
        if not (is_reached and is_quoted and is_first):
            print(f"missed {name}: reached={is_reached} quoted={is_quoted} first={first}")
    print(f"{manual}: of {count}, crawl_within_five={crawled} crawl_quotes_it={quoted} first_in_map={mapped}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path)
    parser.add_argument("postgresql", type=Path)
    parser.add_argument("--names", type=int, default=30)
    options = parser.parse_args()
    install_vocabulary()
    for manual, names in ((options.python, python_names), (options.postgresql, postgresql_names)):
        asyncio.run(measure(manual, names(manual), options.names))
