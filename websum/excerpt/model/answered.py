"""A model may say that its excerpts answer the question. This is what must hold before it is believed."""

from __future__ import annotations

import re
from collections.abc import Sequence

from websum.core.document import Passage
from websum.excerpt.rank import Ranking

MARKER = "ANSWERED"
# On a line of its own or after a sentence, with whatever markup a model puts around it.
_MARKED = re.compile(rf"(?:^|(?<=[.!?。\"”]) )[^\w\n]{{0,8}}{MARKER}[^\w\n]{{0,8}}$", re.MULTILINE)


def without_marker(said: str, shown: str) -> tuple[str, bool]:
    """The quotes, and whether the marker ends them. One that the page itself has may only have been copied."""
    last = max(_MARKED.finditer(said), key=re.Match.start, default=None)
    if last is None or said[last.end() :].strip("`\n ") or _MARKED.search(shown):
        return said, False
    return said[: last.start()].strip(), True


def has_open_part(ranking: Ranking, picks: Sequence[Passage]) -> bool:
    """Each part of the question needs a pick. One that no part's words explain may answer any one part."""
    parts = [ranking.hits(part)[:5] for part in range(len(ranking.verdicts) - 1)]
    unanswered = sum(not any(_overlaps(pick, units) for pick in picks) for units in parts)
    return unanswered > sum(not any(_overlaps(pick, units) for units in parts) for pick in picks)


def wanted_whole(ranking: Ranking, picks: Sequence[Passage]) -> list[Passage]:
    """What must be read to its end, since a model that sees half a list cannot know that there is more."""
    wholes = ranking.wholes
    if ranking.question.shape in ("every", "list"):
        lists = (whole.passage for whole in ranking.whole_hits)
        wholes += [whole for whole in lists if _overlaps(whole, picks)]
    if ranking.question.shape == "every":  # The model may have found another list than the ranker.
        wholes += [_section_of(pick) for pick in picks if not _overlaps(pick, wholes)]
    return list(dict.fromkeys(wholes))


def _section_of(pick: Passage) -> Passage:
    document = pick.document
    number = pick.first if document.blocks[pick.first - 1].level else document.parents[pick.first - 1]
    return document.section(number) if number else document.whole()


def _overlaps(pick: Passage, units: Sequence[Passage]) -> bool:
    return any(unit.document is pick.document and unit.start < pick.end and pick.start < unit.end for unit in units)
