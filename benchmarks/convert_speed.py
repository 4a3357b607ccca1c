"""CPU time of HTML to Markdown beside trafilatura's Markdown output, page by page in one run.

python -m benchmarks.convert_speed --data DIR [--every N]
"""

import argparse
import time
import tracemalloc
from pathlib import Path
from statistics import mean, median

import trafilatura

from benchmarks.corpus import Corpus
from websum.convert.html import convert_html
from websum.core.document import View

URL = "https://example.com/section/page"
CONVERTERS = {
    "websum": lambda html: convert_html(html, URL, View()),
    "trafilatura": lambda html: trafilatura.extract(html, URL, output_format="markdown"),
    "trafilatura, with links": lambda html: trafilatura.extract(
        html, URL, output_format="markdown", include_links=True, with_metadata=True
    ),
}
SECTION = (
    '<h2>Station {0}</h2><p>Reading {0} was <a href="/r/{0}">taken</a> with <code>gauge({0})</code> at dawn, '
    "then checked against the weir.</p><ul><li>depth {0}<li>flow {0}</ul><pre>gauge({0})\n.read()</pre>"
)


def cpu_ms(convert, html):
    started = time.process_time()
    convert(html)
    return (time.process_time() - started) * 1000


def compare(name, pages):
    for convert in CONVERTERS.values():
        convert(pages[0])  # Both load data on first use.
    times = [[cpu_ms(convert, html) for convert in CONVERTERS.values()] for html in pages]
    for converter, ms in zip(CONVERTERS, zip(*times, strict=True), strict=True):
        print(f"{name}, {len(pages)} pages, {converter}: median {median(ms):.1f} ms, mean {mean(ms):.1f} ms")


def growth():
    for sections in (2_500, 25_000):
        html = "<title>Log</title><main>" + "".join(map(SECTION.format, range(sections)))
        ms = cpu_ms(CONVERTERS["websum"], html)
        tracemalloc.start()
        CONVERTERS["websum"](html)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"dense page of {len(html) / 1e6:.1f} MB, websum: {ms:.0f} ms, {peak / 1e6:.0f} MB allocated at the peak")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--every", type=int, default=1, help="take every Nth web page")
    arguments = parser.parse_args()
    for name, step in (("web", arguments.every), ("docs", 1)):
        corpus = Corpus(arguments.data / name)
        compare(name, [corpus.page(row["page"]).decode(errors="replace") for row in corpus.rows("truth")[::step]])
    growth()


if __name__ == "__main__":
    main()
