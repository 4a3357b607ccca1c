"""What the store takes and hands back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from websum.core.document import Document, View
from websum.core.download import Download
from websum.store.encoding import digest_of

# "better": what a rewrite led to. "html": the page as HTML, for selectors, where its site prefers to send Markdown.
Variant = Literal["", "better", "html"]


class PageKey(NamedTuple):
    """Names a saved source. With a View, and apart from `variant`, it names a document."""

    url: str  # As it was asked for, without credentials or fragment.
    identity: str = ""  # A one-way hash of the credentials, so that nobody is served what another's key opened.
    variant: Variant = ""


class Origin(NamedTuple):
    """Where a saved copy came from, which is what the address guard and the domain lists judge."""

    asked_url: str
    page_url: str  # The document's own: after redirects, but not the better source's.
    served_from: str
    address: str
    private: bool = False  # The site meant it for one user only.


Permits = Callable[[Origin, str], bool]  # Is given the identity of the page's key too.


@dataclass(frozen=True, slots=True)
class SavedSource:
    """A response without its body."""

    origin: Origin
    digest: bytes
    content_type: str
    etag: str
    last_modified: str
    rendered: bool
    seen: float  # When the site last sent or confirmed it, in seconds since 1970.
    withheld: str = ""  # Why it must stay off the disk.
    fragment: str = ""  # That a redirect led to.
    lifetime: float | None = None  # Seconds from `seen` for which the site lets it serve, if it says.
    must_revalidate: bool = False  # After that, it may not serve even when the site is down.
    has_body: bool = True  # False once the body was dropped to make room.

    @classmethod
    def of(cls, key: PageKey, download: Download, page_url: str, seen: float, withheld: str = "") -> SavedSource:
        base = download.url.partition("?")[0]  # Links resolve against it. A signed redirect's query is new each time.
        digest = digest_of(f"{base} {download.content_type}".encode(errors="replace"), download.body)
        origin = Origin(key.url, page_url, download.url, download.address)
        validators = download.etag, download.last_modified
        return cls(
            origin, digest, download.content_type, *validators, download.rendered, seen, withheld, download.fragment
        )


@dataclass(frozen=True, slots=True)
class SavedPage:
    document: Document
    key: PageKey
    view: View
    origin: Origin
    seen: float
    source_digest: bytes | None = None  # Of the bytes that were last converted to it. None for an earlier version.
    converter: str = ""  # The stamp of the code that converted them.
    on_disk: bool = True
    unsaved: str = ""  # Why it is in memory only, when the store is on.


@dataclass(frozen=True, slots=True)
class Copy:
    """What is saved of one view of a URL. An imported page has no source, and a new view has no page."""

    page: SavedPage | None = None
    source: SavedSource | None = None

    @property
    def newest(self) -> SavedPage | SavedSource | None:
        """The page, unless another view has since brought other bytes that still need converting."""
        page, source = self.page, self.source
        if page and source and page.source_digest != source.digest and source.seen >= page.seen:
            return source
        return page or source


class MatchingChunk(NamedTuple):
    """Blocks `first` to `last` hold words of a query."""

    document: Document
    first: int
    last: int
    score: float
