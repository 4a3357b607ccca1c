"""The bytes of a page, as the network hands them to the converter and the store."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from websum.core.errors import DownloadError

ROUTE = re.compile(r"!?/[^?]|![^/]")  # A fragment such as `#/guide`. Only a site's scripts know where it leads.
CACHE_HEADERS = ("cache-control", "expires", "date", "age", "pragma", "vary")


@dataclass(frozen=True, slots=True)
class Download:
    """A response's body, and what must be known of it to convert, save and reuse it."""

    url: str  # This is the URL after redirects, without credentials.
    body: bytes = field(repr=False)  # The body is decompressed.
    content_type: str = ""  # This is the whole header, charset included.
    status: int = 200  # 304 answers a conditional request, with no body.
    etag: str = ""
    last_modified: str = ""
    no_store: bool = False
    authenticated: bool = False  # Credentials or the operator's per-host headers were sent.
    address: str = ""  # The IP address that served it, so that the guard can judge a saved copy offline.
    rendered: bool = False  # A browser ran its scripts.
    attempts: int = 1
    fragment: str = ""  # A redirect led to this fragment. It is still percent-encoded.
    # The texts of a page's `linked_files` are here, by URL.
    linked: dict[str, str] = field(default_factory=dict, repr=False)
    shortfall: str = ""  # This sentence says what it lacks of what was asked for. It makes the reply partial.
    cache_headers: tuple[dict[str, str], ...] = ()  # The CACHE_HEADERS of each response on the way, the page's last.


def read_local_file(path: Path, megabytes: float) -> Download:
    """Read a file of at most `megabytes`. Only the command line and `Websum.fetch_file` do this, never an MCP call."""
    try:
        path = path.expanduser()
        with path.open("rb") as stream:
            return read_stream(stream, path.absolute().as_uri(), megabytes)
    except (OSError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        hint = "Check the path, or start a web address with https://."
        raise DownloadError("unreadable_file", f"The file {path} cannot be read: {reason}.", hint) from None


def read_stream(stream: BinaryIO, url: str, megabytes: float) -> Download:
    limit = int(megabytes * 2**20)
    if len(body := stream.read(limit + 1)) > limit:
        message = f"The input is larger than the limit of {megabytes:g} MB."
        raise DownloadError("too_large", message, "Raise MAX_PAYLOAD_SIZE.")
    return Download(url, body, attempts=0)
