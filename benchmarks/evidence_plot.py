"""Draw how often a reply holds the whole answer, and what it costs, against the token budget, on the `agent` set.

python -m benchmarks.evidence_plot --data FOLDER
"""

import argparse
import math
from pathlib import Path

from benchmarks.corpus import Corpus, tokenizer
from benchmarks.driver import WEBSUM, Product
from benchmarks.quality import excerpt
from benchmarks.run import Run

BUDGETS = (250, 500, 1000, 2000, 4096)
# The keywords that are sent, further arguments, and the line's look.
METHODS = {
    "Question and keywords": ("own", {}, 'stroke="#0072b2"'),
    "Question alone": ("none", {}, 'stroke="#d55e00" stroke-dasharray="7 4"'),
    "Start of the page": ("none", {"start": 1}, 'stroke="#777" stroke-dasharray="2 3"'),
}
# The title, the top of the axis, and how its marks are written.
PANELS = {
    "found": ("Replies that hold the whole answer", 1, ".0%"),
    "mean_tokens": ("Tokens in the mean reply", 4000, ",.0f"),
}
LEFT, TOP, WIDTH, HEIGHT, GAP = 52, 62, 300, 200, 76


def measure(corpus):
    results = {}
    for method, (keywords, arguments, _) in METHODS.items():
        product = Product(WEBSUM, {}, question_arguments=arguments)
        results[method] = [excerpt(Run(product, corpus, budget, 0, "", keywords)) for budget in BUDGETS]
        for budget, figures in zip(BUDGETS, results[method], strict=True):
            shown = " ".join(f"{name}={figures[name]:.4g}" for name in (*PANELS, "over_budget"))
            print(f"{method:22} {budget:5} {shown}", flush=True)
    return results


def panel(left, figure, results):
    title, top, spelling = PANELS[figure]

    def x(budget):
        return round(left + WIDTH * math.log(budget / BUDGETS[0]) / math.log(BUDGETS[-1] / BUDGETS[0]))

    def y(value):
        return round(TOP + HEIGHT * (1 - value / top), 1)

    yield f'<text x="{left + WIDTH // 2}" y="{TOP - 14}" font-weight="bold">{title}</text>'
    for mark in (top * quarter / 4 for quarter in range(5)):
        yield f'<path d="M{left} {y(mark)}h{WIDTH}" stroke="#e2e2e2"/>'
        yield f'<text x="{left - 8}" y="{y(mark) + 4}" text-anchor="end">{mark:{spelling}}</text>'
    for budget in BUDGETS:
        yield f'<text x="{x(budget)}" y="{TOP + HEIGHT + 18}">{budget:,}</text>'
    yield f'<text x="{left + WIDTH // 2}" y="{TOP + HEIGHT + 38}">Token budget</text>'
    for method, line in results.items():
        points = " ".join(f"{x(budget)},{y(figures[figure])}" for budget, figures in zip(BUDGETS, line, strict=True))
        yield f'<polyline points="{points}" fill="none" stroke-width="2.2" {METHODS[method][2]}/>'


def draw(results):
    width, height = LEFT + 2 * WIDTH + GAP + 28, TOP + HEIGHT + 50
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="12" text-anchor="middle" fill="#222">',
        "<title>Complete answers and their size, by token budget</title>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
    ]
    for place, (method, (_, _, stroke)) in enumerate(METHODS.items()):
        left = 120 + 200 * place
        parts.append(f'<path d="M{left} 16h28" stroke-width="2.2" {stroke}/>')
        parts.append(f'<text x="{left + 34}" y="20" text-anchor="start">{method}</text>')
    for place, figure in enumerate(PANELS):
        parts += panel(LEFT + place * (WIDTH + GAP), figure, results)
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("docs/evidence.svg"))
    options = parser.parse_args()
    tokenizer()
    options.out.write_text(draw(measure(Corpus(options.data / "agent"))), encoding="utf-8")
