"""The store beside a plain SQLite FTS5 table of the same chunks: refs, search, and what saving adds to a fetch.

python -m benchmarks.store_speed --data DIR [--keep DIR] [--only size|saving]
"""

import argparse
import asyncio
import contextlib
import random
import re
import sqlite3
import tempfile
import time
from pathlib import Path
from statistics import mean, median

from benchmarks.corpus import Corpus, key, plain
from tests.site import Site
from tests.vocabulary import install_vocabulary
from websum.client import Websum
from websum.convert import convert, markdown_document
from websum.core.document import Metadata, View
from websum.core.download import Download
from websum.core.errors import WebsumError
from websum.services import Services
from websum.settings import Settings
from websum.store import PageKey, SavedSource, Store, upkeep
from websum.store.index import next_chunks

SETS = ("docs", "papers", "languages")
COMMON = ["the", "of the and", "use", "new time", "how to use the new", "more information about this", "is it a", "的"]
FILLER_PAGES, QUESTIONS_PER_SET, RESULTS = 400, 60, 10


def converted(corpus, names):
    for name in names:
        with contextlib.suppress(WebsumError):
            yield convert(Download(f"https://example.com/{name}", corpus.page(name), "text/html; charset=utf-8"))


def page_names(corpus):
    return sorted(path.name.removesuffix(".html.gz") for path in (corpus.folder / "pages").iterdir())


def questions(data):
    rows = {name: Corpus(data / name).rows("questions") for name in SETS}
    return {name: random.Random(0).sample(rows[name], QUESTIONS_PER_SET) for name in SETS}


def pages(data):
    """The pages that the questions are about, which are thus the oldest, then mixtures of web pages without end."""
    for name, rows in questions(data).items():
        yield from converted(Corpus(data / name), sorted({row["page"] for row in rows}))
    web, chance = Corpus(data / "web"), random.Random(0)
    real = [page for page in converted(web, page_names(web)[:FILLER_PAGES]) if len(page.blocks) > 8]
    while True:
        sources = chance.sample(real, 4)
        starts = [chance.randrange(1, len(page.blocks) - 6) for page in sources]
        runs = [
            page.span(first, min(first + 30, len(page.blocks))) for page, first in zip(sources, starts, strict=True)
        ]
        url, title = f"https://example.org/{chance.getrandbits(64):x}", sources[0].metadata.title
        yield markdown_document(url, "\n\n".join(run.text for run in runs), Metadata(title))


def build(data, folder, sizes):
    stores = {size: Store(Settings(data_dir=folder, workspace=str(size))) for size in sizes}
    peers = {size: sqlite3.connect(folder / f"peer-{size}.db") for size in sizes}
    for peer in peers.values():
        peer.execute("CREATE VIRTUAL TABLE chunks USING fts5 (text, tokenize = porter)")
    for number, page in zip(range(max(sizes)), pages(data), strict=False):
        download, page_key = Download(page.url, page.markdown.encode(), "text/markdown"), PageKey(page.url)
        source = SavedSource.of(page_key, download, page.url, time.time())
        chunks = [(page.span(first, last).text,) for first, last, _ in next_chunks(page, 0, len(page.blocks))]
        for size in (size for size in sizes if number < size):
            stores[size].save(page_key, View(), page, source, download.body)
            peers[size].executemany("INSERT INTO chunks VALUES (?)", chunks)
    for size in sizes:
        stores[size].search("indexed", 1, lambda origin, identity: True)
        stores[size].close()
        peers[size].commit()
        peers[size].close()


def peer_search(peer, query):
    expression = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
    return [text for (text,) in peer.execute("SELECT text FROM chunks(?) ORDER BY rank LIMIT ?", (expression, RESULTS))]


def holds_evidence(row, texts):
    shown = key(plain(" ".join(texts)))
    return any(key(quote) in shown or key(plain(quote)) in shown for need in row["needs"] for quote in need)


async def timed(seconds, work):
    """CPU time, threads included, since nothing here waits and the machine may be busy."""
    started = time.process_time()
    outcome = await work
    seconds.append(time.process_time() - started)
    return outcome


def show(name, seconds):
    ordered = sorted(seconds)
    figures = median(ordered), ordered[len(ordered) * 95 // 100], ordered[-1]
    print(f"  {name:<34} median {figures[0] * 1e3:7.2f} ms   p95 {figures[1] * 1e3:7.2f}   max {figures[2] * 1e3:7.2f}")


async def measure_size(data, folder, size):
    services = Services(Settings(data_dir=folder, workspace=str(size), browser="never"))
    reader, peer = services.reader, sqlite3.connect(folder / f"peer-{size}.db")
    versions = upkeep.versions(services.store.disk)
    print(f"{len(versions):,} pages, {services.store.stats()['bytes'] / 1e6:.0f} MB")
    ours, theirs = [], []
    for version in random.Random(0).sample(versions, 300):  # Each once, so that none comes from memory.
        await timed(ours, reader.read(f"{version.ref}#b1"))
    show("ref", ours)
    rows = random.Random(0).sample(range(1, size), 300)
    show(
        "  one plain row", [cpu_seconds(peer.execute, "SELECT text FROM chunks WHERE rowid = ?", [n])[0] for n in rows]
    )

    await reader.search_saved("imports", RESULTS)
    ours = []
    for query in COMMON:
        await timed(ours, reader.search_saved(query, RESULTS))
        theirs.append(cpu_seconds(peer_search, peer, query)[0])
    show("search, common words", ours)
    show("  plain FTS5", theirs)
    ours, theirs, found = [], [], {}
    for name, rows in questions(data).items():
        hits = []
        for row in rows:
            passages = await timed(ours, reader.search_saved(row["question"], RESULTS))
            seconds, chunks = cpu_seconds(peer_search, peer, row["question"])
            theirs.append(seconds)
            spans = [passage.text for passage in passages]
            hits.append([holds_evidence(row, texts) for texts in (spans, spans[:1], chunks, chunks[:1])])
        found[name] = [mean(column) for column in zip(*hits, strict=True)]
    show("search, questions", ours)
    show("  plain FTS5", theirs)
    for name, shares in found.items():
        print("  evidence in top 10 (top 1), {:<10} {:.2f} ({:.2f})   plain FTS5 {:.2f} ({:.2f})".format(name, *shares))
    peer.close()
    await services.aclose()


def cpu_seconds(work, *arguments):
    started = time.process_time()
    outcome = work(*arguments)
    return time.process_time() - started, outcome


async def measure_saving(data, folder):
    """The share that saving adds to a whole first fetch, as the call times it, then with the later indexing too."""
    web = Corpus(data / "web")
    sentence = "<p>Paragraph {0} says a few words on item {0}.</p>"
    kinds = {
        "2 kB pages": [f"<h1>Page {n}</h1>" + "".join(sentence.format(n + i) for i in range(40)) for n in range(100)],
        "web pages": [web.page(name) for name in page_names(web)[:100]],
        "5 MB, 100,000 blocks": ["".join(sentence.format(n) for n in range(100_000))],
    }
    settings = Settings(data_dir=folder, allow_private="127.0.0.1", browser="never", max_age=900, convert_timeout=600)
    print("saving, as a share of the rest of a first fetch")
    with Site() as site:
        async with Websum(settings) as client:
            await client.call("fetch_url", {"url": site.add("/warm", sentence * 9)})
            for kind, (name, bodies) in enumerate(kinds.items()):
                saving, rest, indexing, again = [], [], [], []
                for number, body in enumerate(bodies):
                    url = site.add(f"/{kind}/{number}", body)
                    first = await client.call("fetch_url", {"url": url, "context": "item", "follow": False})
                    if first.error:
                        continue
                    saving.append(first.timings["save"] + first.timings["load"])
                    rest.append(first.timings["total"] - saving[-1])
                    again.append(await client.call("fetch_url", {"url": url, "context": "words", "follow": False}))
                    indexing.append(indexing_seconds(first.passages[0].document) if first.passages else 0)
                downloads = sum(bool(re.fullmatch(rf"/{kind}/\d+", r.path)) for r in site.requests) - len(bodies)
                cold = Services(settings)
                await timed(loading := [], cold.reader.read(f"{first.sources[0].ref}#b1"))
                await cold.aclose()
                conversions = sum("convert" in result.timings for result in again)
                print(
                    f"  {name:<22} {median(saving) * 1e3:7.2f} ms on {median(rest) * 1e3:8.1f} ms:"
                    f" {median(saving) / median(rest):4.0%}, with indexing"
                    f" {(median(saving) + median(indexing)) / median(rest):4.0%};"
                    f" second questions: {downloads} downloads, {conversions} conversions;"
                    f" a new reader's first ref: {loading[0] * 1e3:.0f} ms"
                )


def indexing_seconds(document):
    with contextlib.closing(Store(Settings(store=False))) as store:
        page_key = PageKey(document.url)
        store.save(page_key, View(), document, SavedSource.of(page_key, Download(document.url, b""), "", 0), b"")
        started = time.thread_time()
        store.search("", 1, lambda origin, identity: True)
        return time.thread_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    parser.add_argument("--keep", type=Path, help="build the stores here, or use those already there")
    parser.add_argument("--only", choices=("size", "saving"))
    options, sizes = parser.parse_args(), (1_000, 10_000)
    install_vocabulary()
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "saving":
            folder = options.keep or Path(scratch, "sizes")
            if not folder.exists():
                folder.mkdir(parents=True)
                build(options.data, folder, sizes)
            for size in sizes:
                asyncio.run(measure_size(options.data, folder, size))
        if options.only != "size":
            asyncio.run(measure_saving(options.data, Path(scratch)))


if __name__ == "__main__":
    main()
