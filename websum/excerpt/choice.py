"""What was chosen for a question, by whom, and how it is packed into a reply."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from websum.core.document import Passage
from websum.excerpt.entries import Entry
from websum.excerpt.rank import Ranking

# The ranker's part in a reply:
#   "fills": its passages take the room that the picks leave, which without a model is all of it.
#   "leads": its passages go before the picks of a model that copied without choosing, or keeps choosing badly.
#   "adds": after the picks, it adds only the entries that it is sure of.
#   "none": a working model has read its best passages and rejected them.
RankerPart = Literal["fills", "leads", "adds", "none"]


@dataclass(frozen=True)
class Choice:
    """What the ranker and any model chose for a question, ready to be packed into any room."""

    ranking: Ranking
    chooser: str  # A note names who chose, such as "the model".
    notes: tuple[str, ...] = ()
    partial: bool = False  # A configured model or tier failed, or ran out of time.
    picks: tuple[Passage, ...] = ()  # The sentences, rows and lines that the model quoted, in its order.
    is_complete: bool = False  # The model read everything, or found the whole answer.
    entries: tuple[Entry, ...] = ()  # The entry that each pick lies in.
    ranker_part: RankerPart = "fills"
    sure_passages: tuple[Passage, ...] = ()  # The ranker adds these passages to the model's.
    can_read_on: bool = False  # The model gave up early, and the same call again has it read the rest.

    @property
    def found(self) -> bool:
        return bool(self.picks) or (self.ranking.matched and self.ranker_part != "none")

    def pack(self, room: int, cost: Callable[[Passage], int], **options: Any) -> list[Passage]:
        """Return the passages that fit in `room`. The options are those of `Ranking.pack`."""
        first = options.pop("first", ())
        if self.ranker_part == "leads":
            first = self.ranking.pack(room, cost, first=first, **options)
        if self.ranker_part != "fills" and not (self.picks and options.get("each_source")):
            options["fill"] = False
        return self.ranking.pack(room, cost, first=[*first, *self._most_needed_first], **options)

    @cached_property
    def _most_needed_first(self) -> list[Passage]:
        """The picks, and then what completes them. Nothing that is added to a pick can push another pick out."""
        qualifiers = (qualifier for entry in self.entries for qualifier in entry.qualifiers)
        entries = (entry.passage for entry in self.entries)
        return list(dict.fromkeys((*self.picks, *qualifiers, *entries, *self.sure_passages)))
