"""Rows of facts as a Result within the budget. The text and `data` always hold the same rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from websum.core.budget import Budget, line_cost, take
from websum.core.document import Passage
from websum.core.render import as_json
from websum.core.result import NextCall, Result, Source
from websum.tools.markets.survey import MarketCall
from websum.tools.markets.trading_days import iso_time


@dataclass(frozen=True, slots=True)
class Row:
    line: str
    data: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Section:
    """One fence. Sections with the same `key` share a list in `data`."""

    key: str
    title: str
    url: str = ""  # Empty where the rows come from several sources and name their own.
    rows: Sequence[Row] = ()


@dataclass(slots=True)
class MarketReply:
    summary: str
    sections: list[Section]
    notes: list[str] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)
    more: NextCall | None = None
    limited: bool = False  # The `limit` argument left rows out.
    excerpts: Callable[[int], list[Passage]] | None = None  # Given the room that the rows leave.

    def fit(self, survey: MarketCall, budget: Budget) -> Result:
        # Sections take turns, so that a tight budget keeps the first rows of each.
        numbered = ([(index, row) for row in section.rows] for index, section in enumerate(self.sections))
        turns = [turn for turns in zip_longest(*numbered) for turn in turns if turn]
        costs = [
            line_cost(row.line if budget.structured == "off" else as_json([row.line, row.data])) for _, row in turns
        ]

        def compose(room: int) -> Result:
            fitting = take(costs, room, int)
            shown = turns[: len(fitting)]
            cut = len(shown) < len(turns)
            passages = self.excerpts(room - sum(fitting)) if self.excerpts and not cut else []
            data = {"as_of": iso_time(survey.now), **self.data}
            sources = []
            for index, section in enumerate(self.sections):
                rows = [row for owner, row in shown if owner == index]
                data[section.key] = [*data.get(section.key, ()), *(row.data for row in rows)]
                if rows:
                    sources.append(Source(section.url, section.title, lines=tuple(row.line for row in rows)))
            sources += map(Source.of, dict.fromkeys(passage.document for passage in passages))
            shortfall = f"{len(shown)} of {len(turns)} rows fit; raise max_tokens." if cut else ""
            if self.excerpts and not passages and not cut:
                shortfall = "No excerpt fits; raise max_tokens."
            return Result(
                "partial" if survey.partial or shortfall else "success",
                tuple(sources),
                tuple(passages),
                data,
                self.summary,
                truncated=self.limited or bool(shortfall),
                notes=tuple(filter(None, (survey.problems(), shortfall, *self.notes))),
                next=None if cut else self.more,
            )

        # Everything, if it fits: the search for a room starts with the cost of saying that nothing does.
        whole = compose(budget.limit)
        return whole if not self.excerpts and budget.fits(whole) else budget.fit(compose)


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
