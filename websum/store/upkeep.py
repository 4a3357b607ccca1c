"""Listing, deleting and pruning what is on disk."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from websum.core.document import View
from websum.core.errors import StoreError
from websum.core.refs import Ref
from websum.store import rows
from websum.store.pages import PageDatabase
from websum.store.records import Origin

_ROW_BYTES = 1000  # Roughly what the rows around a version's text take.


@dataclass(frozen=True, slots=True)
class Version:
    ref: Ref
    origin: Origin
    identity: str
    view: View
    title: str
    saved: float  # When the site first sent this text, in seconds since 1970.
    seen: float  # When it last did.
    bytes: int  # Compressed, without its source and its share of the index.
    blocks: int

    @property
    def page(self) -> tuple[str, str, View]:
        """Equal for the versions of one view of one URL, even where an import split them between documents."""
        return self.origin.asked_url, self.identity, self.view

    @property
    def numbers(self) -> tuple[str, int]:
        return self.ref.document, self.ref.version or 0


@dataclass
class Removal:
    removed: list[Version] = field(default_factory=list)
    error: StoreError | None = None  # What stopped it, after those were deleted.


def versions(pages: PageDatabase, target: Ref | str | None = None) -> list[Version]:
    """Those of a ref, of a URL in all its views, or of the whole store. The one seen last comes first."""
    condition, values = "", {}
    if isinstance(target, Ref):
        condition = "WHERE d.id = :id AND v.number = coalesce(:number, v.number)"
        values = {"id": target.document, "number": target.version}
    elif target:  # Listings show the URL after redirects, and people also type the one they asked for.
        condition, values = "WHERE d.url = :url OR v.url = :url", {"url": target}
    with pages.database.reading() as connection:
        found = connection.execute(f"{rows.VERSIONS} {condition} ORDER BY v.seen DESC, v.id DESC", values)
        return [version_of(row) for row in found]


def delete(pages: PageDatabase, doomed: Sequence[Version], *, dry_run: bool = False) -> Removal:
    """Remove them, with their sources, remembered choices and words in the index, and give the space back."""
    pages.database.check()  # Writing to a damaged file could cost more than was asked for.
    return Removal(list(doomed)) if dry_run else _delete(pages, doomed, Removal())


def prune(pages: PageDatabase, *, older_than: float | None, max_bytes: int | None, dry_run: bool) -> Removal:
    """Delete the versions last seen over `older_than` seconds ago, then the oldest until the store fits `max_bytes`."""
    removal = delete(pages, _plan(pages, older_than, max_bytes), dry_run=dry_run)
    try:  # A version's share of the file is an estimate, so it may take another round.
        while not (dry_run or removal.error) and (doomed := _plan(pages, older_than, max_bytes)):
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
            pages.index_all()  # Deleting a damaged version begins the index again.
            pages.merge_index()
            pages.database.shrink()
    except StoreError as error:
        removal.error = error
    return removal


def _plan(pages: PageDatabase, older_than: float | None, max_bytes: int | None) -> list[Version]:
    oldest_first = versions(pages)[::-1]
    with pages.database.reading() as connection:
        sources = dict(
            connection.execute("SELECT url, sum(length(body)) FROM sources JOIN bodies ON source = id GROUP BY url")
        )
    used = pages.database.used_bytes()
    last_of_url = {version.origin.asked_url: version for version in oldest_first}
    scale = (used - sum(sources.values())) / max(sum(version.bytes + _ROW_BYTES for version in oldest_first), 1)
    cutoff = float("-inf") if older_than is None else time.time() - older_than
    doomed, left = [], float(used)
    for version in oldest_first:
        if version.seen >= cutoff and (max_bytes is None or left <= max_bytes):
            break
        doomed.append(version)
        url = version.origin.asked_url
        left -= (version.bytes + _ROW_BYTES) * scale + (sources.get(url, 0) if last_of_url[url] is version else 0)
    return doomed


def version_of(row: rows.Row) -> Version:
    ref, view = Ref(row["document"], row["number"]), View(row["selector"], row["exclude"], row["format"])
    facts = (row[name] for name in ("title", "saved", "seen", "bytes", "blocks"))
    return Version(ref, rows.origin_of(row), row["identity"], view, *facts)
