"""Suites of time and memory under heavy calls."""

from __future__ import annotations

import math
import random
import time
from statistics import median

from benchmarks.driver import Server
from benchmarks.run import Figures, Run, log


def load(run: Run) -> Figures:
    """Start-up, growth from 0.5 MB to 5 MB, and small calls while a large page converts. A failed call takes `inf`."""
    section = (
        '<h2>Station {0}</h2><p>Reading {0} was <a href="/r/{0}">taken</a> with <code>gauge({0})</code> at dawn, '
        "then checked against the weir.</p><ul><li>depth {0}<li>flow {0}</ul><pre>gauge({0})\n.read()</pre>"
    )
    for name, count in (("small", 10), ("large", 2_500), ("huge", 25_000), ("other", 24_000)):
        body = "".join(section.format(number) for number in range(count))
        run.corpus.extra_pages[name] = f"<!DOCTYPE html><title>Log</title><main>{body}</main>".encode()
    starts = []
    for _ in range(5):
        with Server(run.product) as server:
            starts.append((server.start_seconds, server.rss_mb()))
    with run.corpus.served() as origin, Server(run.product) as server:

        def seconds(request: int) -> float:
            reply = server.wait(request)
            if reply.is_error:
                log.info("%s", reply.text[:200])
            return math.inf if reply.is_error else reply.seconds

        first, large, huge = (
            seconds(server.send_fetch(f"{origin}/{name}", "reading at station 7"))
            for name in ("small", "large", "huge")
        )
        busy = server.send_fetch(f"{origin}/other")
        time.sleep(0.3)
        requests = [server.send("ping", {}), *(server.send_fetch(f"{origin}/small?{n}") for n in range(20)), busy]
        pong, *small, _ = map(seconds, requests)
        return {
            "start_s": median(s for s, _ in starts),
            "idle_mb": median(mb for _, mb in starts),
            "first_call_s": first,
            "half_mb_s": large,
            "five_mb_s": huge,
            "growth": huge / large,
            "busy_ping_s": pong,
            "busy_twenty_s": max(small),
            "peak_mb": server.peak_mb,
        }


def bounds(run: Run) -> Figures:
    """Heavy calls within the stated limits: each ends in time, and none holds up a small one. No reply takes `inf`."""
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices("aeioulnrstdm", k=7)) for _ in range(300)]

    def words(count: int) -> str:
        return " ".join(rng.choices(vocabulary, k=count))

    book = "\n\n".join(" ".join(f"{words(8).capitalize()}." for _ in range(5)) for _ in range(2_500))
    draft = " ".join(f"{words(4).capitalize()}, {words(4)}, {words(2)} [1]." for _ in range(500))
    run.corpus.extra_pages |= {
        "small": b"<!DOCTYPE html><title>Log</title><p>The weir was read at dawn.",
        "crumbs.txt": b"a\n\n" * 2_000_000,
        "rows.csv": "".join(f"{words(2)},{number},{words(1)}\n" for number in range(250_000)).encode(),
        "feed.xml": (
            '<?xml version="1.0"?><rss version="2.0"><channel><title>Log</title>'
            + "".join(
                f"<item><title>{words(3)}</title><description>&lt;p&gt;{words(6)}</description></item>"
                for _ in range(2_000)
            )
            + "</channel></rss>"
        ).encode(),
    }
    figures: Figures = {}
    with run.corpus.served() as origin, run.servers(WEBSUM_TOOLS="all") as live:

        def seconds(request: int) -> float:
            reply = server.wait(request, 30)
            return math.inf if server.gone else reply.seconds

        def small() -> float:
            return seconds(server.send_fetch(f"{origin}/small?{rng.random()}"))

        server = live()
        small()
        before = server.rss_mb()
        figures["feed_s"] = seconds(server.send_fetch(f"{origin}/feed.xml"))
        figures["feed_mb"] = server.peak_mb - before
        heavy = [server.send_fetch(f"{origin}/rows.csv?{number}", words(2), timeout=20) for number in range(4)]
        figures["small_while_busy_s"] = max(time.sleep(0.5) or small() for _ in range(16))
        replies = [server.wait(request, 30) for request in heavy]
        figures["busy_errors"] = sum(reply.is_error for reply in replies)
        figures["overrun_s"] = max(reply.seconds for reply in replies) - 20
        for name, timeout in (("rows.csv", 2), ("crumbs.txt", 2), ("crumbs.txt?again", 15)):
            late = seconds(server.send_fetch(f"{origin}/{name}", words(2), timeout=timeout)) - timeout
            figures["overrun_s"] = max(figures["overrun_s"], late, 0)
        time.sleep(45)
        figures |= {"peak_mb": server.peak_mb, "rested_mb": math.inf if server.gone else server.rss_mb()}
        server = live()
        checks = [
            server.send("tools/call", {"name": "verify", "arguments": {"answer": draft, "passages": [book]}})
            for _ in range(8)
        ]
        time.sleep(3)
        for request in checks:
            server.cancel(request)
        time.sleep(1)
        return figures | {"small_after_cancel_s": small()}
