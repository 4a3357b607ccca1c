"""Research over eight pages on two loopback hosts, each taking a second to answer. Linux only, for 127.0.0.2.

The floor is a bare concurrent download of the same pages. The first call of each server also pays for imports, the
converter's start, the store's creation and robots.txt.
"""

import argparse
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks.driver import WEBSUM, Product, Server
from tests.site import Response, Site
from tests.vocabulary import install_vocabulary

PAGES, SECONDS_PER_PAGE = 8, 1.0


def page(name):
    sections = "".join(
        f"<h2>Season {number}</h2><p>Crews of {name} pruned row {number} of the orchard, mended its fence, "
        f"and <a href='/log/{number}'>logged</a> the rainfall before the first frost of the year.</p>"
        for number in range(100)
    )
    return (
        f"<!DOCTYPE html><title>{name}</title><main>{sections}<p>The tide gauge of {name} is made of brass.</p></main>"
    )


def publish(hosts, engine, batch):
    names = [f"station{batch}x{number}" for number in range(PAGES)]
    urls = [hosts[at % 2].add(f"/{name}", page(name), delay=SECONDS_PER_PAGE) for at, name in enumerate(names)]
    engine.add("/search", lambda request: Response({"results": [{"url": url} for url in urls]}))
    return urls


def research(server):
    reply = server.wait(server.send("tools/call", {"name": "research", "arguments": {"query": "tide gauge"}}))
    if f"from {PAGES} pages" not in reply.text or "made of brass" not in reply.text:
        raise SystemExit(f"Not all pages were read:\n{reply.text}")
    return reply.seconds


def download(urls):
    opener, started = urllib.request.build_opener(urllib.request.ProxyHandler({})), time.monotonic()
    with ThreadPoolExecutor(PAGES) as pool:
        list(pool.map(lambda url: opener.open(url).read(), urls))
    return time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    install_vocabulary()
    seconds = {"floor_s": [], "first_call_s": [], "later_call_s": []}
    with Site() as engine, Site() as one, Site("127.0.0.2") as other:
        for host in (one, other):
            host.add("/robots.txt", "User-agent: *\nDisallow: /private", "text/plain")
        settings = {"WEBSUM_TOOLS": "all", "WEBSUM_SEARXNG_URL": engine.origin, "WEBSUM_ALLOW_PRIVATE": "127.0.0.0/30"}
        for run in range(runs):
            with Server(Product(WEBSUM, settings)) as server:
                for name in ("first_call_s", "later_call_s"):
                    urls = publish((one, other), engine, f"{run}{name[0]}")
                    seconds[name].append(research(server))
            seconds["floor_s"].append(download(urls))
        robots = one.hits("/robots.txt") + other.hits("/robots.txt")
    print(
        *(f"{name}={median(times):.2f}" for name, times in seconds.items()),
        f"robots_requests_per_server={robots / runs:g}",
    )


if __name__ == "__main__":
    main()
