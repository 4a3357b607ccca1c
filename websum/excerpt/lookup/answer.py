"""What every kind of lookup returns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from websum.core.document import Passage


@dataclass(frozen=True, slots=True)
class Lookup:
    """The passages that a page's structure gives for a question."""

    passages: tuple[Passage, ...]  # The most needed comes first, and none overlaps another.
    is_complete: bool  # Nothing else on the page needs to be shown.
    note: str = ""


def lookup_in(scope: Passage, passages: Iterable[Passage], *, is_complete: bool, note: str = "") -> Lookup | None:
    """Make a Lookup of those passages that lie in `scope`. Return None if there are none."""
    kept = inside(scope, passages)
    return Lookup(kept, is_complete, note) if kept else None


def inside(scope: Passage, passages: Iterable[Passage]) -> tuple[Passage, ...]:
    """The passages that lie in `scope`, shown in its style, without any that overlap an earlier one."""
    kept: list[Passage] = []
    taken = bytearray(len(scope.document.markdown))
    for passage in passages:
        start, end = passage.start, passage.end
        if scope.start <= start < end <= scope.end and taken.find(1, start, end) < 0:
            taken[start:end] = b"\1" * (end - start)
            kept.append(replace(scope, start=start, end=end, path=passage.path))
    return tuple(kept)
