"""What every suite is given: the server to measure, the data and the options."""

from __future__ import annotations

import contextlib
import logging
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median, quantiles
from typing import Any

from benchmarks.corpus import Corpus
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
    keywords: str

    def rows(self, table: str) -> list[dict[str, Any]]:
        rows = [
            row
            for row in self.corpus.rows(table)
            if self.only in f"{row.get('page')} {row.get('type')} {row.get('style')}"
        ]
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

    def questions(self) -> Iterator[tuple[dict[str, Any], str, dict[str, object]]]:
        """Each row, its question and its further arguments. Wrong keywords are those of a question on another page."""
        rows, rng = self.rows("questions"), random.Random(0)
        for row in rows:
            question, arguments = row["question"], dict(self.product.question_arguments)
            if self.keywords != "none":
                donor = row if self.keywords == "own" else rng.choice([r for r in rows if r["page"] != row["page"]])
                if self.product.keywords_argument:
                    arguments[self.product.keywords_argument] = donor["keywords"]
                else:
                    question += " " + donor["keywords"].replace(",", "")
            yield row, question, arguments

    def whole_page(self, server: Server, url: str) -> Reply:
        return server.wait(server.send_fetch(url, **self.product.whole_page_arguments))


def printed(figures: Figures) -> str:
    return " ".join(
        f"{name}={value:.{3 if value < 10 else 0}f}".removesuffix(".000") for name, value in figures.items()
    )


def timing(replies: list[Reply]) -> Figures:
    ms = [reply.seconds * 1000 for reply in replies]
    return {"errors": sum(r.is_error for r in replies), "median_ms": median(ms), "p95_ms": quantiles(ms * 2, n=20)[-1]}
