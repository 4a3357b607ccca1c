"""Trains the two models of the site search, and prints how they do on sites that they have not seen.

    python -m training.site [--folder FOLDER] [--write]

It learns from `benchmarks/questions/training_sites.jsonl`, and downloads those manuals as `benchmarks.sites` does.
The second model builds on the ranker, so run this after `training.ranker`. Needs SciPy.
"""

from __future__ import annotations

import argparse
import asyncio
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from benchmarks.corpus import key, plain
from benchmarks.manuals import FOLDER
from benchmarks.sites import questions, served
from training.linear import Example, fit, write_weights
from websum import Settings
from websum.core.errors import WebsumError
from websum.excerpt.rank.model import WEIGHTS_FILE, Columns, LinearModel
from websum.services import Services
from websum.tools.base import Call
from websum.tools.site.goals import QuestionGoal
from websum.tools.site.index import SiteIndex
from websum.tools.site.scope import SiteScope
from websum.tools.site.visit import SiteVisit

DECAY = {"unread": 0.03, "read": 0.002}
PAGES_READ = 6  # So many of each question's likeliest pages teach the second model.
WITHOUT_KEYWORDS = 0.5  # What a question counts for when it is asked without them.


class Asking(NamedTuple):
    """A question of one part, and the pages that the site's indexes offer for it."""

    row: dict[str, Any]
    goal: QuestionGoal
    urls: list[str]
    columns: Columns
    is_right: list[bool]

    @property
    def weight(self) -> float:
        return 1 if self.goal.keywords else WITHOUT_KEYWORDS

    def best_first(self, model: LinearModel) -> list[tuple[float, int]]:
        return sorted(((prior, place) for place, prior in enumerate(model.shares(self.columns))), reverse=True)


async def ask_indexes(services: Services, root: str, row: dict[str, Any], keywords: str) -> list[Asking]:
    goal, home = QuestionGoal(row["question"], keywords), root + row.get("home", "")
    index = SiteIndex(SiteVisit(Call(services), home, SiteScope(home, one_edition=True), deadline=math.inf))
    await index.begin(await services.reader.read(home))
    await index.widen_for(goal.clues[0])
    pages, columns = index.candidates(goal.clues[0])
    urls = [page.entry.page for page in pages]
    is_right = [url.removeprefix(root) in row["pages"] for url in urls]
    return [Asking(row, goal, urls, columns, is_right)] if urls and len(goal.parts) == 1 else []


async def read_pages(services: Services, asking: Asking, unread: LinearModel) -> list[Example]:
    """An example for each of the likeliest pages, which is right if it holds the evidence."""
    examples = []
    for prior, place in asking.best_first(unread)[:PAGES_READ]:
        with suppress(WebsumError):
            document = (await services.reader.read(asking.urls[place])).document
            chance, columns = asking.goal.chance_and_columns(document, 0, prior)
            letters = key(plain(document.markdown))
            is_right = any(quote in letters for need in asking.row["needs"] for quote in need)
            examples += [Example.of(asking.row["site"], columns, [is_right], asking.weight)] if chance else []
    return examples


def without_each_site(name: str, examples: Sequence[Example]) -> dict[str, LinearModel]:
    """For each site, the model that has not seen it. Under "" stands the one that has seen all."""
    sites = {"", *(example.page for example in examples)}
    return {site: LinearModel(fit([e for e in examples if e.page != site], DECAY[name])) for site in sites}


async def train(rows: Sequence[dict[str, Any]], roots: dict[Path, str]) -> dict[str, Any]:
    services = Services(Settings(allow_private="127.0.0.1", store=False, browser="never", max_age=10**6))
    askings = []
    for row in rows:
        for keywords in (row["keywords"], ""):
            askings += await ask_indexes(services, roots[row["folder"]], row, keywords)
    choices = [Example.of(a.row["site"], a.columns, [a.is_right], a.weight) for a in askings if any(a.is_right)]
    unread = without_each_site("unread", choices)
    pages = [await read_pages(services, a, unread.get(a.row["site"], unread[""])) for a in askings]
    read = without_each_site("read", [example for examples in pages for example in examples])
    await services.aclose()

    figures = defaultdict(list)
    for asking, examples in zip(askings, pages, strict=True):
        site, kind = asking.row["site"], "with keywords" if asking.goal.keywords else "without"
        if asking.row["needs"] and examples:
            order = [asking.is_right[place] for _, place in asking.best_first(unread.get(site, unread[""]))]
            best = max(examples, key=lambda e: read[site].logits(dict(zip(e.features, e.rows.T, strict=True))))
            figures[f"The right page is among the first three, {kind}"].append(any(order[:3]))
            figures[f"It is first once {PAGES_READ} are read, {kind}"].append(best.target[0])
    print("\n".join(f"{name}: {mean(values):.3f}" for name, values in figures.items()))
    return {"unread": unread[""].weights, "read": read[""].weights}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    parser.add_argument("--write", action="store_true", help="replace the weights that websum uses")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    rows = sorted(questions(options.folder.resolve(), "training_sites"), key=lambda row: row["site"])
    with ExitStack() as servers:
        roots = {folder: servers.enter_context(served(folder, 0))[0] for folder in {row["folder"] for row in rows}}
        weights = asyncio.run(train(rows, roots))
    if options.write:
        write_weights(f"websum/tools/site/{WEIGHTS_FILE}", weights)


if __name__ == "__main__":
    main()
