"""The records that the store takes and hands back, and how the secrets in their URLs are kept out of it."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from websum.core.document import Document, View
from websum.core.download import Download
from websum.core.errors import StoreError
from websum.net.secrets import without_credentials
from websum.store.encoding import digest_of

# One URL can have several saved sources:
#   ""        what the site sends
#   "better"  what a rewrite led to, such as the raw file behind a GitHub page
#   "html"    the page as HTML, for selectors, where its site prefers to send Markdown
#   "file"    a file that is never converted, such as a stylesheet or a search index
Variant = Literal["", "better", "html", "file"]
Row = sqlite3.Row | dict[str, Any]

OPERATOR = "0"  # The identity of pages whose own host gets WEBSUM_HOST_HEADERS, which are the same for every caller.


class PageKey(NamedTuple):
    """The name of a saved source. Its URL and identity, together with a View, name a document."""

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


Permits = Callable[[Origin, str], bool]  # Whether a search may show a page, given its origin and identity.


@dataclass(frozen=True, slots=True)
class SavedSource:
    """What is saved of a download, apart from its body."""

    origin: Origin
    digest: bytes
    content_type: str
    etag: str
    last_modified: str
    rendered: bool
    seen: float  # When the site last sent or confirmed it, in seconds since 1970.
    withheld: str = ""  # Why it must stay off the disk.
    fragment: str = ""  # The fragment that a redirect led to.
    lifetime: float | None = None  # Seconds from `seen` for which the site lets it serve, if it says.
    must_revalidate: bool = False  # After that, it may not serve even when the site is down.
    has_body: bool = True  # False once the body was dropped to make room.
    shortfall: str = ""  # What it lacks of what was asked for, as a sentence.

    @classmethod
    def of(cls, key: PageKey, download: Download, page_url: str, seen: float, withheld: str = "") -> SavedSource:
        """Describe a download. `page_url` is the URL that its document goes by."""
        base = download.url.partition("?")[0]  # Links resolve against it. A signed redirect's query is new each time.
        digest = digest_of(f"{base} {download.content_type}".encode(errors="replace"), download.body)
        origin = Origin(key.url, page_url, download.url, download.address)
        return cls(
            origin,
            digest,
            download.content_type,
            download.etag,
            download.last_modified,
            download.rendered,
            seen,
            withheld,
            download.fragment,
            shortfall=download.shortfall,
        )


@dataclass(frozen=True, slots=True)
class SavedPage:
    """One saved version of a page, and where and when it came from."""

    document: Document
    key: PageKey
    view: View
    origin: Origin
    seen: float
    source_digest: bytes | None = None  # The digest of the bytes that it was made from, if it is the current version.
    converter: str = ""  # The stamp of the code that converted them.
    on_disk: bool = True
    unsaved: str = ""  # Why it is in memory only, when the store is on.


@dataclass(frozen=True, slots=True)
class Copy:
    """What is saved of one view of a URL. An imported page has no source, and a new view has no page."""

    page: SavedPage | None = None
    source: SavedSource | None = None
    gone: str = ""  # What the site has answered since in place of the page, such as "HTTP 404".
    problem: StoreError | None = None  # Why the disk could not be read.

    @property
    def newest(self) -> SavedPage | SavedSource | None:
        """The page, unless another view has since brought other bytes that still need converting."""
        page, source = self.page, self.source
        if page and source and page.source_digest != source.digest and source.seen >= page.seen:
            return source
        return page or source

    @property
    def seen(self) -> float:
        """When the site last sent or confirmed it. An empty Copy is older than any other."""
        return self.newest.seen if self.newest else float("-inf")


class MatchingChunk(NamedTuple):
    """Blocks `first` to `last` hold words of a query."""

    document: Document
    first: int
    last: int
    score: float


def origin_of(version: Row) -> Origin:
    """Read the origin from a version's row. An unmigrated store may lack `private`, and masks fewer secrets."""
    urls = (without_credentials(version[name]) for name in ("asked_url", "url", "served_from"))
    return Origin._make((*urls, version["address"], bool(dict(version).get("private"))))


def with_masked_urls(document: Document) -> Document:
    """Mask the secrets in the URLs that describe a document. Its text stays as it is."""
    manual = document.manual
    return replace(
        document,
        url=without_credentials(document.url),
        metadata=replace(document.metadata, canonical_url=without_credentials(document.metadata.canonical_url)),
        leads=tuple(lead._replace(url=without_credentials(lead.url)) for lead in document.leads),
        manual=manual and manual._replace(next_url=without_credentials(manual.next_url)),
    )


def identity_of(url: str, known: str = "", shown: str = "") -> str:
    """Return a hash that tells apart URLs which look the same once masked.

    `known` is an identity that the URL has already, and `shown` its masked form if more was masked than usual.
    The hash is short and slow to compute, so that a store which holds it does not give the password away.
    """
    if (shown := shown or without_credentials(url)) == url or known not in ("", OPERATOR):
        return known
    return hashlib.scrypt(url.encode(), salt=shown.encode(), n=2**13, r=8, p=1, dklen=8).hex()
