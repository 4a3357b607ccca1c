"""What was chosen, by whom, and how it is packed into a reply."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from websum.core.document import Passage
from websum.excerpt.model.chunks import covers
from websum.excerpt.rank import Ranking

Cost = Callable[[Passage], int]

_RANKER_SHARE = 4  # The ranker keeps one part in so many, so that a weak model cannot lose what it would have found.
_LEAST_RANKER_ROOM = 150
_ROUNDS = 4


@dataclass(frozen=True, slots=True)
class Choice:
    ranking: Ranking
    chooser: str
    notes: tuple[str, ...] = ()
    partial: bool = False  # A configured model or tier failed, or ran out of time.
    picks: tuple[Passage, ...] = ()  # The model's, in its order.
    is_complete: bool = False  # The model read everything, or found the whole answer.
    suggested: Ranking | None = None  # By the keywords of a model that then picked nothing.

    @property
    def found(self) -> bool:
        return bool(self.picks) or self.ranking.matched or bool(self.suggested and self.suggested.matched)

    def pack(self, room: int, cost: Cost, **options: Any) -> list[Passage]:
        """Takes the options of `Ranking.pack`. Room that a model leaves in a complete answer stays unspent."""
        style = {name: options[name] for name in ("brief", "keep_links") if name in options}
        if not self.picks:
            held = self.ranking.pack(room, cost, **options)
            if not self.suggested:
                return held
            # They may be junk, so they get only room that the question's own words leave.
            added = self.suggested.pack(min(room - sum(map(cost, held)), _share_of(room)), cost, **style)
            options |= {"first": self._add(held, added, room, cost), "fill": False}
            return self.ranking.pack(room, cost, **options)
        rankers = self.ranking.pack(_share_of(room), cost, **style) if self.ranking.matched else []
        held = self.ranking.pack(room, cost, first=[*options.pop("first", ()), self.picks[0]], fill=False)
        held = self._add(held, self.picks, room - sum(map(cost, rankers)), cost)
        held = self._add(held, [*rankers, *self.picks], room, cost)
        # Models tire of copying, so a list that was asked for whole is completed.
        options.setdefault("fill", bool(not self.is_complete or self.ranking.wholes or options.get("each_source")))
        return self.ranking.pack(room, cost, first=held, **options)

    def _add(self, held: list[Passage], wanted: Sequence[Passage], room: int, cost: Cost) -> list[Passage]:
        """Add those that fit whole, since half a sentence can mislead. Neighbours join, which frees room for more."""
        for _ in range(_ROUNDS):
            left, added = room - sum(map(cost, held)), []
            for passage in wanted:
                if not any(covers(other, passage) for other in held) and (price := cost(passage)) <= left:
                    added.append(passage)
                    left -= price
            if not added:
                break
            held = self.ranking.pack(room, cost, first=[*held, *added], fill=False)
        return held


def _share_of(room: int) -> int:
    return max(room // _RANKER_SHARE, min(_LEAST_RANKER_ROOM, room // 2))
