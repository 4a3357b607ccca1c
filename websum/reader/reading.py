"""What a read is asked, and what it gives back: a Document with all that is to be said of it."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass, field, replace

from websum.core.document import Document, Lead, Metadata, View
from websum.core.errors import WebsumError
from websum.core.refs import Ref
from websum.net.secrets import Echoes
from websum.reader import notes
from websum.reader.fetcher import Target, is_file
from websum.reader.rewrites import omission
from websum.store import Copy, SavedPage, SavedSource
from websum.text.plural import age_in_words

LOCAL_SCHEMES = ("file:", "stdin:")
BLOCKED_PAGE_SUFFIX = "wall"  # Added to a key's identity, it keeps bot checks and the like out of URL lookups.
_BROWSER_FAILED = "the browser failed; try again, or run `websum doctor`."


@dataclass(slots=True)
class Cost:
    """The requests that a read has made so far, and the seconds that each of its stages took."""

    attempts: int = 0
    timings: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ReadRequest:
    """One read of one view of a page. Simultaneous callers with equal requests share the read."""

    target: Target
    view: View
    max_age: float | None = None
    offline: bool = False
    show_wall: bool = True
    copy: Copy = field(default_factory=Copy, compare=False)  # The store held this when the read began.
    cost: Cost = field(default_factory=Cost, compare=False)

    @property
    def is_local(self) -> bool:
        return self.target.url.startswith(LOCAL_SCHEMES)

    @property
    def has_rendered_copy(self) -> bool:
        """Whether the saved copy has been through a browser."""
        return self.copy.source is not None and self.copy.source.rendered


@dataclass(frozen=True, slots=True)
class Reading:
    """A page as a tool gets it, with the notes that the reply has to pass on."""

    document: Document
    ref: Ref | None = None  # The ref that was asked for, with its blocks.
    fragment: str = ""  # The URL or its redirect gave this fragment. It is still percent-encoded.
    notes: tuple[str, ...] = ()
    partial: bool = False  # It lacks content, or stands in for a page that could not be had.
    attempts: int = 0  # This many requests were made.
    timings: dict[str, float] = field(default_factory=dict)
    on_disk: bool = True  # False when its ref ends with this process.
    age: float | None = None  # The seconds since the site last confirmed the copy, unless it did for this read.
    flaws: tuple[str, ...] = ()  # The notes without a fresh copy's age and the next page, for a reply on many pages.
    content_type: str = ""  # The type of its source, where that is known.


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
    """Put a page together with its notes. `remedy` says how to get a browser, and is empty when there is one.

    With `failure`, the page is a saved copy that stands in for the download which failed.
    """
    document, age = page.document, max(time.time() - page.seen, 0)
    lacks = _what_it_lacks(request, document, source, remedy)
    flaws: list[str] = []  # Every reply passes these on.
    asides: list[str] = []  # A reply on many pages leaves these out.
    if left_out := omission(document):
        (lacks if left_out.is_partial else asides).append(left_out.note)
    if failure:
        flaws.append(notes.stands_in(failure, age))
    elif is_reused:
        asides.append(
            f"Offline: saved copy, {age_in_words(age)} old." if request.offline and not is_ref else notes.reused(age)
        )
    if page.unsaved and not is_ref and not page.key.identity.endswith(BLOCKED_PAGE_SUFFIX):
        flaws.append(f"Not saved, as {page.unsaved}; the ref ends with this process.")
    flaws += lacks
    asides += notes.leads([lead for lead in document.leads if lead.kind == "next_page"][:1])
    return Reading(
        document,
        fragment=source.fragment if source else "",
        notes=(*flaws, *asides),
        partial=bool(failure or lacks),
        attempts=request.cost.attempts,
        timings=dict(request.cost.timings),
        on_disk=page.on_disk,
        age=age if is_reused else None,
        flaws=tuple(flaws),
        content_type=source.content_type if source else "",
    )


def _what_it_lacks(request: ReadRequest, document: Document, source: SavedSource | None, remedy: str) -> list[str]:
    """Return a note for each way in which the document falls short of the page."""
    was_rendered, said = source is not None and source.rendered, []
    to_render = remedy or ("fetch it online." if request.offline else _BROWSER_FAILED)
    if document.unrendered and not is_blocked(document):
        if not was_rendered:  # Otherwise the shortfall says what became of it.
            said.append(f"The page needs JavaScript: {to_render}")
    elif document.wall:
        said.append(notes.wall(document, remedy, was_rendered=was_rendered))
    elif request.target.render and not was_rendered and not (source and is_file(source.content_type)):
        said.append(f"Not rendered: {to_render}")
    if source and source.shortfall:
        said.append(source.shortfall)
    if request.offline and request.copy.gone:
        said.append(f"The page is gone: the site has since answered with {request.copy.gone}.")
    return said + notes.leads(content_leads(document))


def without_echoes(document: Document, echoes: Echoes) -> Document:
    """Mask the secrets that show only once a file is unpacked or decoded, or that an earlier websum saved.

    The blocks stay where they are. A document without secrets comes back as the same object.
    """
    text = echoes.mask(document.markdown, keep_length=True)
    metadata = Metadata(**{name: echoes.mask(value) for name, value in asdict(document.metadata).items()})
    if (text, metadata) == (document.markdown, document.metadata):
        return document
    parts = tuple(part._replace(name=echoes.mask(part.name)) for part in document.parts)
    regions = tuple(region._replace(label=echoes.mask(region.label)) for region in document.regions)
    return replace(document, markdown=text, metadata=metadata, parts=parts, regions=regions)


def content_leads(document: Document) -> list[Lead]:
    """Return the URLs that may hold the content of a page which has none of its own, best first."""
    return [lead for lead in document.leads if lead.kind != "next_page"]


def lacks_content(document: Document) -> bool:
    return bool(document.wall or document.unrendered or content_leads(document))


def is_blocked(document: Document) -> bool:
    """Whether the site showed a wall in place of the page. Mere menus are none: their links may be what is wanted."""
    return document.wall not in (None, "menus_only")
