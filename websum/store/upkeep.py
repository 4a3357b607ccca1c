"""Listing, comparing, deleting and pruning the versions on disk."""

from __future__ import annotations

import difflib
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from websum.core.document import View
from websum.core.errors import StoreError
from websum.core.refs import Ref
from websum.store import index
from websum.store.pages import VERSIONS, PageDatabase
from websum.store.records import Origin, Row, origin_of

_ROW_BYTES = 1000  # Roughly what the rows around a version's text take.
_MAX_COMPARISONS = 4_000_000  # difflib is quadratic. A larger stretch with no line to anchor on is shown as replaced.


@dataclass(frozen=True, slots=True)
class Version:
    """One saved version of a page, as listings show it."""

    ref: Ref
    origin: Origin
    identity: str
    view: View
    title: str
    saved: float  # When the site first sent this text, in seconds since 1970.
    seen: float  # When the site last sent or confirmed it.
    bytes: int  # Its compressed size, without its source and its share of the index.
    blocks: int

    @property
    def page(self) -> tuple[str, str, View]:
        """What the versions of one view of one URL share, even where an import split them between documents."""
        return self.origin.asked_url, self.identity, self.view

    @property
    def numbers(self) -> tuple[str, int]:
        return self.ref.document, self.ref.version or 0


@dataclass
class Removal:
    """What a deletion removed."""

    removed: list[Version] = field(default_factory=list)
    error: StoreError | None = None  # What stopped it, after those were deleted.


def versions(pages: PageDatabase, target: Ref | str | None = None) -> list[Version]:
    """Return the versions of a ref, of a URL in all its views, or of the whole store, the last seen first."""
    condition, values = "", list[object]()
    if isinstance(target, Ref):
        condition, values = "WHERE d.id = ? AND v.number = coalesce(?, v.number)", [target.document, target.version]
    elif target:  # Listings show the URL after redirects, and people also type the one they asked for.
        condition, values = "WHERE ? IN (d.url, v.url)", [target]
    return list(
        map(version_of, pages.database.rows(f"{VERSIONS} {condition} ORDER BY v.seen DESC, v.id DESC", *values))
    )


def delete(pages: PageDatabase, doomed: Sequence[Version], *, dry_run: bool = False) -> Removal:
    """Remove versions with their sources, memos and words in the index, and give the space back."""
    pages.database.check()  # Writing to a damaged file could cost more than was asked for.
    return Removal(list(doomed)) if dry_run else _delete(pages, doomed, Removal())


def prune(pages: PageDatabase, *, older_than: float | None, max_bytes: int | None, dry_run: bool) -> Removal:
    """Delete the versions last seen over `older_than` seconds ago, and then make the store fit `max_bytes`.

    Cached downloads can be fetched again and old text cannot, so the whole cache goes before the oldest version does.
    """
    removal = delete(pages, _to_prune(pages, older_than, max_bytes if dry_run else None), dry_run=dry_run)
    if max_bytes is None or dry_run or removal.error:
        return removal
    try:
        while pages.sources.free(pages.database.used_bytes() - max_bytes):
            pages.database.shrink()
        # A version's share of the file is an estimate, so it may take another round.
        while not removal.error and (doomed := _to_prune(pages, None, max_bytes)):
            _delete(pages, doomed, removal)
    except StoreError as error:
        removal.error = error
    return removal


def _delete(pages: PageDatabase, doomed: Sequence[Version], removal: Removal) -> Removal:
    try:
        for version in doomed:
            pages.remove(*version.numbers)
            removal.removed.append(version)
        if doomed:
            pages.sources.drop_files()  # They would tell which sites were read.
            pages.index_all()  # Deleting a damaged version begins the index again.
            index.merge(pages.database)
            pages.database.shrink()
    except StoreError as error:
        removal.error = error
    return removal


def _to_prune(pages: PageDatabase, older_than: float | None, max_bytes: int | None) -> list[Version]:
    """Return the versions that are too old, and the oldest of the rest until the store would fit without its cache."""
    oldest_first = versions(pages)[::-1]
    used = pages.database.used_bytes() - pages.database.number("SELECT sum(length(body)) FROM bodies")
    scale = used / max(sum(version.bytes + _ROW_BYTES for version in oldest_first), 1)
    cutoff = float("-inf") if older_than is None else time.time() - older_than
    doomed, left = [], float(used)
    for version in oldest_first:
        if version.seen >= cutoff and (max_bytes is None or left <= max_bytes):
            break
        doomed.append(version)
        left -= (version.bytes + _ROW_BYTES) * scale
    return doomed


def version_of(row: Row) -> Version:
    ref, view = Ref(row["document"], row["number"]), View(row["selector"], row["exclude"], row["format"])
    facts = (row[name] for name in ("title", "saved", "seen", "bytes", "blocks"))
    return Version(ref, origin_of(row), row["identity"], view, *facts)


def unified_diff(old: str, new: str, old_name: str, new_name: str) -> list[str]:
    """Return the lines of a unified diff, in time close to the length of the texts. Equal texts give none."""
    before, after = (text.split("\n") if text else [] for text in (old, new))
    lines = []
    for hunk in _AnchoredMatcher(before, after).get_grouped_opcodes():
        lines.append(f"@@ -{_range(hunk[0][1], hunk[-1][2])} +{_range(hunk[0][3], hunk[-1][4])} @@")
        for change, old_start, old_end, new_start, new_end in hunk:
            lines += [(" " if change == "equal" else "-") + line for line in before[old_start:old_end]]
            lines += ["+" + line for line in after[new_start:new_end] if change != "equal"]
    return [f"--- {old_name}", f"+++ {new_name}", *lines] if lines else []


class _AnchoredMatcher(difflib.SequenceMatcher[str]):
    """Lines that occur once in each text anchor the match (patience diff), and difflib works between them."""

    def __init__(self, before: list[str], after: list[str]) -> None:
        super().__init__(None, before, after)
        self._before, self._after = before, after

    def get_matching_blocks(self) -> list[difflib.Match]:
        blocks: list[difflib.Match] = []
        for old, new, size in self._matches():
            if blocks and (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size) == (old, new):
                blocks[-1] = blocks[-1]._replace(size=blocks[-1].size + size)
            elif size:
                blocks.append(difflib.Match(old, new, size))
        return [*blocks, difflib.Match(len(self._before), len(self._after), 0)]

    def _matches(self) -> Iterator[tuple[int, int, int]]:
        old_start = new_start = 0
        for old_end, new_end in [*_anchors(self._before, self._after), (len(self._before), len(self._after))]:
            between = _matches_between(self._before[old_start:old_end], self._after[new_start:new_end])
            yield from ((old_start + old, new_start + new, size) for old, new, size in between)
            yield old_end, new_end, int(old_end < len(self._before))
            old_start, new_start = old_end + 1, new_end + 1


def _matches_between(before: list[str], after: list[str]) -> list[tuple[int, int, int]]:
    if before == after:
        return [(0, 0, len(before))]
    if len(before) * len(after) > _MAX_COMPARISONS:
        return []
    return list(difflib.SequenceMatcher(None, before, after).get_matching_blocks())


def _anchors(before: list[str], after: list[str]) -> list[tuple[int, int]]:
    """Return the longest run of once-only lines that stand in the same order in both texts."""
    old_counts, new_counts = Counter(before), Counter(after)
    places = {line: new for new, line in enumerate(after) if new_counts[line] == old_counts[line] == 1}
    ends: list[tuple[int, int]] = []  # For each length, the run with the earliest end.
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in ((old, places[line]) for old, line in enumerate(before) if line in places):
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run, last = [], ends[-1] if ends else None
    while last:
        run.append(last)
        last = previous[last]
    return run[::-1]


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"
