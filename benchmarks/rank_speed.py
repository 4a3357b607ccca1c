"""CPU time and memory of ranking a page, beside converting it. Exits 1 if ranking is the slower at any size.

python -m benchmarks.rank_speed --data FOLDER
"""

import argparse
import gc
import sys
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.corpus import Corpus
from tests.vocabulary import install_vocabulary
from websum.convert import convert
from websum.core.budget import Budget
from websum.core.download import Download
from websum.excerpt.rank import rank

BUDGET = Budget(1000)
SECTION = (
    '<h2>Station {0}</h2><p>Reading {0} was <a href="/r/{0}">taken</a> with <code>gauge({0})</code> at dawn, '
    "then checked against the weir.</p><ul><li>depth {0}<li>flow {0}</ul><pre>gauge({0})\n.read()</pre>"
)


def cpu_seconds(work):
    gc.collect()
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def excerpt(document, question):
    return rank([replace(document.whole(), links="strip")], question).pack(BUDGET.limit, BUDGET.cost)


def measure(html, question):
    """Seconds to convert, to rank and pack a first question, and to do so again with the index kept."""
    converting, document = cpu_seconds(lambda: convert(Download("https://example.org/", html, "text/html")))
    first, _ = cpu_seconds(lambda: excerpt(document, question))
    again, _ = cpu_seconds(lambda: excerpt(document, question))
    return converting, first, again


def peak_megabytes(html, question):
    document = convert(Download("https://example.org/", html, "text/html"))
    tracemalloc.start()
    excerpt(document, question)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6, kept / 1e6


def log_page(sections):
    return f"<!DOCTYPE html><title>Log</title><main>{''.join(map(SECTION.format, range(sections)))}</main>".encode()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    install_vocabulary()
    measure(log_page(10), "warm up")

    groups = {}
    for name in ("docs", "papers", "languages"):
        corpus = Corpus(data / name)
        questions = {row["page"]: row["question"] for row in corpus.rows("questions")}
        groups[name] = [(corpus.page(page), question) for page, question in questions.items()]
    for sections in (250, 2_500, 25_000):
        groups[f"log, {4 * sections:,} blocks"] = [(log_page(sections), "reading at station 7")]

    print(f"{'pages':22}{'median KB':>10}{'convert ms':>12}{'rank ms':>10}{'again ms':>10}{'slower on':>11}")
    is_slower = False
    for name, pages in groups.items():
        times = [measure(*page) for page in pages]
        converting, first, again = (1000 * median(column) for column in zip(*times, strict=True))
        slower = f"{sum(ranked > converted for converted, ranked, _ in times)}/{len(pages)}"
        size = median(len(html) for html, _ in pages) / 1000
        print(f"{name:22}{size:10.0f}{converting:12.1f}{first:10.1f}{again:10.1f}{slower:>11}")
        is_slower = is_slower or first >= converting
    print("The largest: {:.0f} MB at the peak of ranking, {:.0f} MB kept.".format(*peak_megabytes(*pages[0])))
    sys.exit(is_slower)


if __name__ == "__main__":
    main()
