"""Each suite drives a server through MCP and returns its figures. Misses are printed on the way with --verbose."""

from __future__ import annotations

import contextlib
import itertools
import logging
import math
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import mean, median, quantiles
from typing import Any

from markdown_it import MarkdownIt

from benchmarks import roughllm, roughweb
from benchmarks.corpus import Corpus, clip, encode, key, listening, plain, precision_recall
from benchmarks.driver import Product, Reply, Server

Figures = dict[str, float]
NO_BUDGET = {"MAX_TOKENS": "5000000"}
log = logging.getLogger("score")


@dataclass(frozen=True)
class Run:
    product: Product
    corpus: Corpus
    budget: int
    limit: int
    only: str

    def rows(self, table: str) -> list[dict[str, Any]]:
        rows = [row for row in self.corpus.rows(table) if self.only in f"{row.get('page')} {row.get('type')}"]
        return random.Random(0).sample(rows, self.limit) if 0 < self.limit < len(rows) else rows

    @contextlib.contextmanager
    def servers(self, **env: str) -> Iterator[Callable[[], Server]]:
        """Yield a function that returns a live server, started anew if the last one died."""
        with contextlib.ExitStack() as stack:
            started: list[Server] = []

            def live() -> Server:
                if not started or started[-1].gone:
                    started.append(stack.enter_context(Server(self.product, **env)))
                return started[-1]

            yield live

    def whole_page(self, server: Server, url: str) -> Reply:
        return server.wait(server.send_fetch(url, **self.product.whole_page_arguments))


def timing(replies: list[Reply]) -> Figures:
    ms = [reply.seconds * 1000 for reply in replies]
    return {"errors": sum(r.is_error for r in replies), "median_ms": median(ms), "p95_ms": quantiles(ms * 2, n=20)[-1]}


def rough_problems(
    server: Server, site: roughweb.RoughWeb, case: roughweb.Case, seconds: float, budget: int
) -> list[str]:
    server.peak_mb = before = server.rss_mb()
    reply = server.wait(server.send_fetch(site.origin + case.path), seconds)
    if server.gone:
        return [server.gone]
    outside = re.sub(r"(?s)\A(.*)</untrusted-web-content>", r"\1", reply.text)  # The server's own closing tag.
    problems = roughweb.judge(case, outside, reply.is_error, growth_mb=server.peak_mb - before, strict=True)
    if reply.text.count("</untrusted-web-content>") > reply.text.count("<untrusted-web-content"):
        problems.append("the page closed the fence")
    if len(encode(reply.text)) > budget:
        problems.append("over budget")
    return problems


def llm_problems(product: Product, scenario: roughllm.Scenario, seconds: float) -> list[str]:
    with listening(roughllm.handler_for(scenario)) as origin:
        env = {"BASE_URL": f"{origin}/v1", "API_KEY": roughllm.API_KEY, **scenario.env}
        with Server(product, **env) as server:
            for _ in range(scenario.calls):
                request = server.send_fetch(f"{origin}/page", scenario.context, scenario.progress)
                reply = server.wait(request, seconds)
            if scenario.progress and server.progress_notifications < 2:
                scenario.problems.append("kept the client waiting without progress")
        scenario.finished.set()
    return scenario.judge(reply.text, reply.is_error)


def rough(run: Run) -> Figures:
    """Awkward sites: charsets, types, redirects, faults and HTML shapes."""
    cases, passed, peak = [case for case in roughweb.CASES if run.only in case.path], 0, 0.0
    roughweb.gzip_of_one_gigabyte()
    with roughweb.RoughWeb() as site, run.servers() as live:
        for case in cases:
            server = live()
            problems = rough_problems(server, site, case, case.seconds, run.budget)
            passed, peak = passed + (not problems), max(peak, server.peak_mb)
            if problems:
                log.info("%s: %s", case.path, "; ".join(problems))
    return {"passed": passed, "failed": len(cases) - passed, "peak_mb": peak}


def llm(run: Run) -> Figures:
    """Awkward model endpoints."""
    scenarios, passed = [s for s in roughllm.scenarios() if run.only in s.name], 0
    for scenario in scenarios:
        problems = llm_problems(run.product, scenario, scenario.seconds)
        passed += not problems
        if problems:
            log.info("%s: %s", scenario.name, "; ".join(problems))
    return {"passed": passed, "failed": len(scenarios) - passed}


def extract(run: Run) -> Figures:
    """Main content: mean word F1 against the labelled text, by page type."""
    scores, recalls, replies = defaultdict(list), [], []
    with run.corpus.served() as origin, run.servers(**NO_BUDGET) as live:
        for row in run.rows("truth"):
            replies.append(run.whole_page(live(), f"{origin}/{row['page']}"))
            precision, recall = precision_recall(plain(replies[-1].content), row["text"])
            f1 = 2 * precision * recall / (precision + recall) if recall else 0
            scores["f1"].append(f1)
            scores[f"f1_{row['type']}"].append(f1)
            recalls.append(recall)
            if f1 < 0.7:
                log.info("%s %s: precision %.2f, recall %.2f", row["page"], row["type"], precision, recall)
    return {
        **{name: mean(values) for name, values in sorted(scores.items())},
        "recall": mean(recalls),
        "half_lost": mean(recall < 0.5 for recall in recalls),
        "mean_tokens": mean(len(encode(reply.text)) for reply in replies),
        **timing(replies),
    }


def structure(run: Run) -> Figures:
    """Documentation: the share of code blocks (exact), table cells and headings that CommonMark finds, per page."""
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")
    kept, replies = defaultdict(list), []
    with run.corpus.served() as origin, run.servers(**NO_BUDGET) as live:
        for row in run.rows("truth"):
            replies.append(run.whole_page(live(), f"{origin}/{row['page']}"))
            tokens = parser.parse(replies[-1].content)
            inline = [
                (
                    opener.type,
                    key(
                        "".join(c.content for c in token.children or [] if not re.match(r"</?(br|su[bp])\b", c.content))
                    ),
                )
                for opener, token in itertools.pairwise(tokens)
            ]
            # A table cell cannot hold a fence, so a block inside one is scored with its cell.
            blocks = [code for code in row["code"] if not any(" ".join(code.split()) in cell for cell in row["cells"])]
            for name, truth, found in (
                ("code", blocks, [token.content.strip("\n") for token in tokens if token.type == "fence"]),
                (
                    "cells",
                    list(map(key, row["cells"])),
                    [text for kind, text in inline if kind in ("td_open", "th_open")],
                ),
                (
                    "headings",
                    list(map(key, row["headings"])),
                    [text for kind, text in inline if kind == "heading_open"],
                ),
            ):
                needed = Counter(filter(None, truth))
                missing = needed - Counter(found)
                if needed:
                    kept[name].append(1 - missing.total() / needed.total())
                if missing:
                    log.info(
                        "%s: %d %s missing, first %r", row["page"], missing.total(), name, next(iter(missing))[:70]
                    )
    return {**{name: mean(shares) for name, shares in sorted(kept.items())}, **timing(replies)}


def evidence(run: Run, rows: list[dict[str, Any]], replies: list[Reply]) -> Figures:
    """Only what fits the budget counts."""
    hits = defaultdict(list)
    for row, reply in zip(rows, replies, strict=True):
        shown = key(plain(clip(reply.text, run.budget)))
        hit = all(any(key(quote) in shown or key(plain(quote)) in shown for quote in need) for need in row["needs"])
        hits["found"].append(hit)
        if "style" in row:
            hits[f"found_{row['style']}"].append(hit)
        if not hit:
            log.info("%s: %s", row.get("page"), row["question"])
    sizes = [len(encode(reply.text)) for reply in replies]
    return {
        **{name: mean(values) for name, values in sorted(hits.items())},
        "mean_tokens": mean(sizes),
        "over_budget": sum(size > run.budget for size in sizes),
        **timing(replies),
    }


def excerpt(run: Run) -> Figures:
    """One page and a question: the share of questions whose labelled evidence is returned."""
    rows, replies = run.rows("questions"), []
    with run.corpus.served() as origin, run.servers(MAX_TOKENS=str(run.budget)) as live:
        for row in rows:
            server = live()
            request = server.send_fetch(f"{origin}/{row['page']}", row["question"], **run.product.question_arguments)
            replies.append(server.wait(request, 120))
    return evidence(run, rows, replies)


def research(run: Run) -> Figures:
    """The same across search results: the right page stands among four others unless the set lists its own."""
    rows, replies, rng = run.rows("questions"), [], random.Random(0)
    pages = sorted({row["page"] for row in run.corpus.rows("questions") if "page" in row})
    with (
        run.corpus.served() as origin,
        run.servers(WEBSUM_TOOLS="all", **{run.product.searxng_variable: origin}) as live,
    ):
        for row in rows:
            results = row.get("results") or [row["page"], *rng.sample([p for p in pages if p != row["page"]], 4)]
            run.corpus.search_results = results if "results" in row else rng.sample(results, len(results))
            server, arguments = (
                live(),
                {"query": row["question"], "max_tokens": run.budget, **run.product.question_arguments},
            )
            replies.append(
                server.wait(server.send("tools/call", {"name": run.product.research_tool, "arguments": arguments}))
            )
    return evidence(run, rows, replies)


def load(run: Run) -> Figures:
    """Start-up, growth from 0.5 MB to 5 MB, and small calls while a 5 MB page converts. A failure takes `inf`."""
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


SUITES: dict[str, tuple[Callable[[Run], Figures], str]] = {
    "rough": (rough, "docs"),
    "llm": (llm, "docs"),
    "load": (load, "docs"),
    "extract": (extract, "web"),
    "structure": (structure, "docs"),
    "excerpt": (excerpt, "docs"),
    "research": (research, "docs"),
}
