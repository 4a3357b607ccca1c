"""What a read is asked, what it has in hand on the way, and what it gives back."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from websum.core.document import Document, Lead, View
from websum.core.download import Download
from websum.core.errors import WebsumError
from websum.core.refs import Ref
from websum.reader import notes
from websum.reader.fetching import is_file
from websum.reader.rewrites import may_lack_posts
from websum.store import PageKey, SavedPage, SavedSource

LOCAL = ("file:", "stdin:")
SET_ASIDE = "wall"  # Ends the identity of a page that no URL is to find.


@dataclass(slots=True)
class ReadRequest:
    """One read of one view of a page, and what it has cost so far."""

    url: str  # With its credentials.
    key: PageKey
    view: View
    max_age: float | None = None
    named: bool = True
    offline: bool = False
    render: bool = False
    show_wall: bool = True
    attempts: int = 0
    timings: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def asked(self) -> tuple[object, ...]:
        return self.url, self.view, self.max_age, self.named, self.offline, self.render, self.show_wall

    @property
    def is_local(self) -> bool:
        return self.url.startswith(LOCAL)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.timings[stage] += time.perf_counter() - started


@dataclass(frozen=True, slots=True)
class Conversion:
    download: Download
    source: SavedSource
    document: Document
    error: WebsumError | None = None  # Why the view could not be made. `document` is then the whole page.


@dataclass(frozen=True, slots=True)
class Reading:
    document: Document
    ref: Ref | None = None  # The one that was asked for.
    fragment: str = ""  # As in the URL or its redirect, still percent-encoded.
    notes: tuple[str, ...] = ()
    partial: bool = False
    attempts: int = 0
    timings: dict[str, float] = field(default_factory=dict)
    on_disk: bool = True  # False when its ref ends with this process.
    age: float | None = None  # Seconds, for a copy that the site did not confirm for this read.
    flaws: tuple[str, ...] = ()  # The notes without a fresh copy's age and the next page, for a reply on many pages.


def reading_of(
    request: ReadRequest,
    page: SavedPage,
    source: SavedSource | None,
    remedy: str,
    *,
    is_reused: bool = False,
    is_ref: bool = False,
    failure: WebsumError | None = None,
) -> Reading:
    """A page with all that is to be said of it. `remedy` is how to get a browser, and empty when there is one."""
    document, age = page.document, max(time.time() - page.seen, 0)
    lacks = _what_it_lacks(request, document, source, remedy)
    flaws, asides = [], []
    if failure:
        flaws.append(notes.stands_in(failure, age))
    elif is_reused:
        asides.append(notes.offline(age) if request.offline and not is_ref else notes.reused(age))
    if page.unsaved and not is_ref and not page.key.identity.endswith(SET_ASIDE):
        flaws.append(notes.unsaved(page.unsaved))
    flaws += lacks
    asides += notes.leads([lead for lead in document.leads if lead.kind == "next_page"][:1])
    return Reading(
        document,
        fragment=source.fragment if source else "",
        notes=(*flaws, *asides),
        partial=bool(failure or lacks),
        attempts=request.attempts,
        timings=dict(request.timings),
        on_disk=page.on_disk,
        age=age if is_reused else None,
        flaws=tuple(flaws),
    )


def _what_it_lacks(request: ReadRequest, document: Document, source: SavedSource | None, remedy: str) -> list[str]:
    was_rendered, said = source is not None and source.rendered, []
    if document.unrendered and not is_barrier(document):
        said.append(notes.unrendered(remedy, is_offline=request.offline))
    elif document.wall:
        said.append(notes.wall(document, remedy, was_rendered=was_rendered))
    elif request.render and not was_rendered and not (source and is_file(source.content_type)):
        said.append(notes.not_rendered(remedy, is_offline=request.offline))
    if source and request.key.variant == "better" and may_lack_posts(request.url, source.content_type):
        said.append(notes.WITHOUT_API)
    return said + notes.leads(content_leads(document))


def content_leads(document: Document) -> list[Lead]:
    """Where the content of a page that has none of its own is, best first."""
    return [lead for lead in document.leads if lead.kind != "next_page"]


def lacks_content(document: Document) -> bool:
    return bool(document.wall or document.unrendered or content_leads(document))


def is_barrier(document: Document) -> bool:
    """A page of menus is no barrier, since its links may be just what the caller wants."""
    return document.wall not in (None, "menus_only")
