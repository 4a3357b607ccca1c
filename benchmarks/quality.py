"""Suites that compare replies with labelled data."""

from __future__ import annotations

import itertools
import random
import re
from collections import Counter, defaultdict
from statistics import mean
from typing import Any

from markdown_it import MarkdownIt

from benchmarks import roughllm
from benchmarks.corpus import clip, encode, key, listening, plain, precision_recall
from benchmarks.driver import FENCED, Reply
from benchmarks.run import NO_BUDGET, Figures, Run, log, timing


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
    """The share of a manual's code blocks (exact), table cells and headings that a CommonMark parser finds."""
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


def pdf(run: Run) -> Figures:
    """Real PDFs: competition files with truth for their tables, and manuals with their HTML as truth."""
    from benchmarks import fidelity  # It needs the benchmark extra.

    scores, replies = defaultdict(list), []
    with run.corpus.served() as origin, run.servers(**NO_BUDGET) as live:
        for row in run.rows("truth"):
            replies.append(run.whole_page(live(), f"{origin}/{row['page']}"))
            for name, value in fidelity.score(row["markdown"], replies[-1].content, row["scope"]).items():
                scores[f"{row['type']}_{name}"].append(value)
    return {**{name: mean(values) for name, values in sorted(scores.items())}, **timing(replies)}


def evidence(
    budget: int, rows: list[dict[str, Any]], replies: list[Reply], absent: str = "Not on this page"
) -> Figures:
    """Only what fits the budget counts. Without an answer on the page, the cost counts, and whether that is said."""
    hits, sizes = defaultdict(list), defaultdict(list)
    for row, reply in zip(rows, replies, strict=True):
        sizes["mean_tokens" if row["needs"] else "absent_tokens"].append(len(encode(reply.text)))
        hits["others_told" if row["needs"] else "absent_told"].append(absent in FENCED.sub("", reply.text))
        if not row["needs"]:
            continue
        shown = key(plain(clip(reply.text, budget)))
        hit = all(any(key(quote) in shown or key(plain(quote)) in shown for quote in need) for need in row["needs"])
        hits["found"].append(hit)
        if "style" in row:
            hits[f"found_{row['style']}"].append(hit)
        if not hit:
            log.info("%s: %s", row.get("page"), row["question"])
    return {
        **{name: mean(values) for name, values in (*sorted(hits.items()), *sizes.items())},
        "over_budget": sum(size > budget for group in sizes.values() for size in group),
        **timing(replies),
    }


def excerpt(run: Run) -> Figures:
    """One page and a question: the share of questions whose labelled evidence is returned."""
    rows, replies = run.rows("questions"), []
    with run.corpus.served() as origin, run.servers(MAX_TOKENS=str(run.budget)) as live:
        for row, question, arguments in run.questions():
            server = live()
            replies.append(server.wait(server.send_fetch(f"{origin}/{row['page']}", question, **arguments), 120))
    return evidence(run.budget, rows, replies)


def model(run: Run) -> Figures:
    """The same with a perfect model. `read` is the tokens that it is sent, which is most of what its user waits for."""
    rows, replies, read = run.rows("questions"), [], defaultdict(list)
    scenario = roughllm.Scenario("knowing")
    with (
        run.corpus.served() as origin,
        listening(roughllm.handler_for(scenario)) as endpoint,
        run.servers(MAX_TOKENS=str(run.budget), WEBSUM_BASE_URL=f"{endpoint}/v1") as live,
    ):
        for row, question, arguments in run.questions():
            scenario.say, server = roughllm.knowing(row), live()
            scenario.prompts.clear()
            replies.append(server.wait(server.send_fetch(f"{origin}/{row['page']}", question, True, **arguments), 120))
            read["read" if row["needs"] else "absent_read"].append(sum(map(len, map(encode, scenario.prompts))))
    return evidence(run.budget, rows, replies) | {name: mean(tokens) for name, tokens in read.items()}


def research(run: Run) -> Figures:
    """The same across search results: the right page stands among four others unless the set lists its own."""
    rows, replies, rng = run.rows("questions"), [], random.Random(0)
    pages = sorted({row["page"] for row in run.corpus.rows("questions") if "page" in row})
    with (
        run.corpus.served() as origin,
        run.servers(WEBSUM_TOOLS="all", **{run.product.searxng_variable: origin}) as live,
    ):
        for row, question, arguments in run.questions():
            results = row.get("results") or [row["page"], *rng.sample([p for p in pages if p != row["page"]], 4)]
            run.corpus.search_results = results if "results" in row else rng.sample(results, len(results))
            server, arguments = live(), {"query": question, "max_tokens": run.budget, **arguments}
            replies.append(
                server.wait(server.send("tools/call", {"name": run.product.research_tool, "arguments": arguments}))
            )
    return evidence(run.budget, rows, replies)


def cases(run: Run) -> Figures:
    """Small inputs that once failed. A reply matches every pattern in `has` and none in `lacks`."""
    passed = defaultdict(list)
    with (
        run.corpus.served() as origin,
        run.servers(WEBSUM_TOOLS="all", **{run.product.searxng_variable: origin}) as live,
    ):
        for row in run.rows("cases"):
            run.corpus.search_results = row.get("results", [])
            arguments = row.get("arguments", {}) | ({"url": f"{origin}/{row['page']}"} if "page" in row else {})
            if "pages" in row:
                arguments["url"] = " ".join(f"{origin}/{page}" for page in row["pages"])
            server = live()
            reply = server.wait(
                server.send("tools/call", {"name": row.get("tool", run.product.fetch_tool), "arguments": arguments})
            )
            text = re.sub(
                r'<untrusted-web-content source="[^"]*"', "<untrusted-web-content", reply.text
            )  # It names the file.
            problems = [f"lacks {pattern!r}" for pattern in row["has"] if not re.search(pattern, text)]
            problems += [f"has {pattern!r}" for pattern in row["lacks"] if re.search(pattern, text)]
            if len(encode(reply.text)) > row.get("most_tokens", arguments.get("max_tokens", run.budget)):
                problems.append(f"{len(encode(reply.text))} tokens")
            passed[row["type"]].append(not problems)
            if problems:
                log.info("%s %s: %s", row["type"], row.get("page") or arguments, "; ".join(problems))
    failed = {f"failed_{kind}": results.count(False) for kind, results in sorted(passed.items())}
    return {"passed": sum(map(sum, passed.values())), "failed": sum(failed.values()), **failed}


def verify(run: Run) -> Figures:
    """Real claims against the pages that they cite. `shown`: a true claim's supporting sentence is quoted."""
    grades, shown, replies = defaultdict(list), [], []
    with run.servers(WEBSUM_TOOLS="all") as live:
        for row in run.rows("claims"):
            arguments = {
                "answer": f"{row['claim'].rstrip('. ')} [1].",
                "passages": ["\n\n".join(["Source.", *row["sentences"]])],
            }
            server = live()
            replies.append(reply := server.wait(server.send("tools/call", {"name": "verify", "arguments": arguments})))
            doubts = set(re.findall(r"(?m)^\d+\. (unsupported|unclear)", reply.text))
            grade = "rejected" if reply.is_error or "unsupported" in doubts else "unclear" if doubts else "passed"
            grades["true" if row["supported"] else "false"].append(grade)
            if row["supported"]:
                quoted = key(reply.text).replace(key(row["claim"])[:80], "", 1)
                starts = (key(row["sentences"][number])[:60] for number in row["supporting"])
                shown.append(any(len(start) > 20 and start in quoted for start in starts))
    shares = {
        f"{truth}_{grade}": given.count(grade) / len(given)
        for truth, given in sorted(grades.items())
        for grade in ("passed", "rejected")
    }
    return {
        **shares,
        "shown": mean(shown),
        "mean_tokens": mean(len(encode(reply.text)) for reply in replies),
        **timing(replies),
    }
