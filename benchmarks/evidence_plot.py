"""Draw the evidence found against the token budget, for the start of the page, the ranker and the semantic tier.

python -m benchmarks.evidence_plot --data FOLDER [--embeddings-model NAME | --rerank-model NAME]

Each question is ranked once and then fitted to every budget, as a whole reply with its fence and remarks.
"""

import argparse
import asyncio
import math
import time
from collections import defaultdict
from contextlib import aclosing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import mean

from benchmarks.corpus import Corpus, key, plain
from tests.vocabulary import install_vocabulary
from websum.convert import convert
from websum.core.budget import Budget
from websum.core.download import Download
from websum.core.render import render_text
from websum.core.result import NextCall, Result, Source
from websum.excerpt.rank import rank, trim
from websum.excerpt.semantic.tier import SemanticTier
from websum.settings import Settings

BUDGETS = (250, 500, 1000, 2000, 4096)
SETS = {"docs": "Documentation", "papers": "Papers", "languages": "German, Chinese, Hindi, Turkish"}
START, RANKER, SEMANTIC = "Start of the page", "Built-in ranker", "With the semantic tier"
STROKES = {
    START: 'stroke="#777" stroke-dasharray="2 3"',
    RANKER: 'stroke="#0072b2"',
    SEMANTIC: 'stroke="#d55e00" stroke-dasharray="7 4"',
}
LEFT, TOP, WIDTH, HEIGHT, GAP = 48, 62, 220, 180, 36


def holds_evidence(row, document, choose, limit):
    budget = Budget(limit)
    source = Source(document.url, document.metadata.title, document.ref)
    note = "Excerpts by the built-in ranker: 1000 of 10000 tokens."
    read_on = NextCall("fetch_url", {"url": document.ref, "start": 100}, "Read on")
    reply = Result(sources=(source,), notes=(note,), next=read_on)
    shown = key(plain(render_text(budget.fit(lambda room: replace(reply, passages=tuple(choose(room, budget.cost)))))))
    return all(any(key(quote) in shown or key(plain(quote)) in shown for quote in need) for need in row["needs"])


def page_start(scope, room, cost):
    return filter(None, [trim(scope, room, cost)])


async def measure(corpus, tier):
    """For each method, the share of questions found at each budget."""

    @cache
    def load(name):
        document = convert(Download(f"https://example.org/{name}", corpus.page(name), "text/html; charset=utf-8"))
        return replace(document, id="3f9a1c2b7d", version=1)

    found = defaultdict(list)
    for row in corpus.rows("questions"):
        document = load(row["page"])
        scope = replace(document.whole(), links="strip")
        ranking = rank([scope], row["question"])
        refined = await tier.refine(ranking, deadline=time.monotonic() + 600)
        for method, choose in {START: partial(page_start, scope), RANKER: ranking.pack, SEMANTIC: refined.pack}.items():
            is_unchanged = method == SEMANTIC and refined is ranking
            hits = found[RANKER][-1] if is_unchanged else [holds_evidence(row, document, choose, n) for n in BUDGETS]
            found[method].append(hits)
    return {method: [mean(column) for column in zip(*rows, strict=True)] for method, rows in found.items()}


def panel(left, title, shares):
    def x(budget):
        return round(left + WIDTH * math.log(budget / BUDGETS[0]) / math.log(BUDGETS[-1] / BUDGETS[0]))

    def y(share):
        return round(TOP + HEIGHT * (1 - share), 1)

    yield f'<text x="{left + WIDTH // 2}" y="{TOP - 12}" font-weight="bold">{title}</text>'
    for share in (0, 0.25, 0.5, 0.75, 1):
        yield f'<path d="M{left} {y(share)}h{WIDTH}" stroke="#e2e2e2"/>'
        if left == LEFT:
            yield f'<text x="{left - 8}" y="{y(share) + 4}" text-anchor="end">{share:.0%}</text>'
    for budget in BUDGETS:
        yield f'<text x="{x(budget)}" y="{TOP + HEIGHT + 18}">{budget}</text>'
    for method, line in shares.items():
        points = " ".join(f"{x(budget)},{y(share)}" for budget, share in zip(BUDGETS, line, strict=True))
        yield f'<polyline points="{points}" fill="none" stroke-width="2.2" {STROKES[method]}/>'


def draw(results):
    width, height = LEFT + len(results) * (WIDTH + GAP) - 12, TOP + HEIGHT + 48
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="12" text-anchor="middle" fill="#222">',
        "<title>Questions whose evidence is in the reply, by token budget</title>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        '<text x="10" y="22" text-anchor="start" font-size="14" font-weight="bold">Evidence found</text>',
        f'<text x="{width // 2}" y="{height - 8}">Token budget of the whole reply</text>',
    ]
    for place, (method, stroke) in enumerate(STROKES.items()):
        left = 280 + 160 * place
        parts.append(f'<path d="M{left} 18h28" stroke-width="2.2" {stroke}/>')
        parts.append(f'<text x="{left + 34}" y="22" text-anchor="start">{method}</text>')
    for place, (name, shares) in enumerate(results.items()):
        parts += panel(LEFT + place * (WIDTH + GAP), SETS[name], shares)
    return "\n".join([*parts, "</svg>\n"])


async def measure_all(arguments):
    results = {}
    embeddings = {"embeddings_model": arguments.embeddings_model, "embeddings_url": arguments.embeddings_url}
    settings = Settings(rerank_model=arguments.rerank_model) if arguments.rerank_model else Settings(**embeddings)
    async with aclosing(SemanticTier(settings)) as tier:
        for name in SETS:
            results[name] = await measure(Corpus(arguments.data / name), tier)
            for method, shares in results[name].items():
                figures = "  ".join(f"{budget}: {share:.3f}" for budget, share in zip(BUDGETS, shares, strict=True))
                print(f"{name:10} {method:23} {figures}", flush=True)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--embeddings-model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--embeddings-url", help="an endpoint that serves that model")
    parser.add_argument("--rerank-model", help="use this cross-encoder instead")
    parser.add_argument("--out", type=Path, default=Path("docs/evidence.svg"))
    arguments = parser.parse_args()
    install_vocabulary()
    arguments.out.write_text(draw(asyncio.run(measure_all(arguments))), encoding="utf-8")


if __name__ == "__main__":
    main()
