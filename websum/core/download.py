"""The bytes of a page, as the network hands them to the converter and the store."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

ROUTE = re.compile(r"!?/[^?]|![^/]")  # A fragment such as `#/guide`. Only a site's scripts know where it leads.
CACHE_HEADERS = ("cache-control", "expires", "date", "age", "pragma", "vary")


@dataclass(frozen=True, slots=True)
class Download:
    """A response's body, and what must be known of it to convert, save and reuse it."""

    url: str  # After redirects, without credentials.
    body: bytes = field(repr=False)  # Decompressed.
    content_type: str = ""  # The whole header, charset included.
    status: int = 200  # 304 answers a conditional request, with no body.
    etag: str = ""
    last_modified: str = ""
    no_store: bool = False
    authenticated: bool = False  # Credentials or the operator's per-host headers were sent.
    address: str = ""  # The IP address that served it, so that the guard can judge a saved copy offline.
    rendered: bool = False  # A browser ran its scripts.
    attempts: int = 1
    fragment: str = ""  # That a redirect led to, still percent-encoded.
    linked: dict[str, str] = field(default_factory=dict, repr=False)  # By URL, the text of a page's `linked_files`.
    shortfall: str = ""  # What it lacks of what was asked for, as a sentence. It makes the reply partial.
    cache_headers: tuple[dict[str, str], ...] = ()  # The CACHE_HEADERS of each response on the way, the page's last.
