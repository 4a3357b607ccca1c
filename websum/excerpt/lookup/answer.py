"""What a look-up gives."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

from websum.core.document import Passage

_PIECE = 800  # Characters.


@dataclass(frozen=True, slots=True)
class Lookup:
    passages: tuple[Passage, ...]  # The most needed first. None overlaps another.
    within: tuple[Passage, ...]  # The whole units that they come from, for a reply that cannot hold them all.
    is_complete: bool  # Nothing else on the page needs to be shown.
    note: str = ""


def lookup_in(
    scope: Passage, passages: Iterable[Passage], within: Iterable[Passage], is_complete: bool, note: str = ""
) -> Lookup | None:
    """Of what lies in `scope`, and shown in its style."""
    kept = inside(scope, passages)
    return Lookup(kept, inside(scope, within), is_complete, note) if kept else None


def divided(value: Passage) -> list[Passage]:
    """A large value as runs of its blocks, so that a reply too small for it still holds whole parts of it."""
    pieces, rest = [], value
    for block, following in pairwise(value.document.blocks[value.first - 1 : value.last]):
        if block.end - rest.start > _PIECE and value.end - following.start > _PIECE:
            pieces.append(replace(rest, end=block.end))
            rest = replace(rest, start=following.start, path=())
    return [*pieces, rest]


def inside(scope: Passage, passages: Iterable[Passage]) -> tuple[Passage, ...]:
    """Those that lie in `scope`, in its style, less any that overlap an earlier one."""
    kept: list[Passage] = []
    taken = bytearray(len(scope.document.markdown))
    for passage in passages:
        start, end = passage.start, passage.end
        if scope.start <= start < end <= scope.end and taken.find(1, start, end) < 0:
            taken[start:end] = b"\1" * (end - start)
            kept.append(replace(scope, start=start, end=end, path=passage.path))
    return tuple(kept)
