"""One HTTP response: reading its body within the size limit, and telling what it turns out to be.

It may be a check for bots, an app under status 404, or an API's reason for an error.
"""

from __future__ import annotations

import asyncio
import contextlib
import html
import re
from dataclasses import dataclass, field
from http import HTTPStatus

import httpx

from websum.core.download import CACHE_HEADERS
from websum.core.errors import DownloadError
from websum.net.compression import CODINGS, unpack
from websum.runtime.deadline import in_thread

REDIRECTS = (301, 302, 303, 307, 308)
BARE_CHARACTERS = 200  # A page with less text is a shell that its scripts have yet to fill.
SAYS_NOT_FOUND = re.compile(
    r"(?i)\b404\b|not (?:be )?found|does(?: not|n.t) exist|(?:no such|can.?n.t find th\w+) page"
)

_HEAD = 1 << 15  # The bytes of a body that are searched for a check for bots.
# Anubis puts its challenge in this script, and `null` on the page with which it turns a client away.
_ANUBIS = re.compile(rb"""<script\b[^<>]*\bid=["']?anubis_challenge\b[^<>]*>\s*(null)?""")
_ANUBIS_REJECTS = re.compile(rb"<img\b[^<>]*/\.within\.website/x/cmd/anubis/static/img/reject")
_ANUBIS_OWN_PAGE = re.compile(rb"""<script\b[^<>]*\bid=["']?anubis_|<title>\s*Oh noes""")
_UNSEEN = re.compile(r"(?is)<(script|style|noscript|template|svg)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)|<[^<>]*>")
# Cloudflare, Vercel and AWS WAF each name their check for bots in a header.
_CHALLENGE_HEADERS = ("cf-mitigated", "x-vercel-mitigated", "x-amzn-waf-action")
_EXPLAINED_STATUSES = (403, 451)  # A page under one of these often says why, or what to do.
_AROUND_MESSAGE = re.compile(r"(?is)<(title|nav|footer|address)\b.*?(?:</\1>|\Z)|<hr>\s*<center>[^<]*")
_INLINE_TAG = re.compile(r"(?i)</?(?:a|b|i|em|strong|code|span)\b[^<>]*>")
_MESSAGE_CHARACTERS = 600  # An error shows at most this much of the text of a page that explains a refusal.
_TEXT_TYPE = re.compile(r"^$|^text/|json|xml|yaml")

MEGABYTE = 1 << 20
ACCEPT_ENCODING = "gzip, deflate, br, zstd"
_MAX_CODINGS = 4  # A body may be compressed this many times over.
_NOT_OFFERED = ("compress", "x-compress", "dcb", "dcz")


@dataclass(frozen=True, slots=True)
class HttpResponse:
    """A response whose body has been read. `address` is the IP address that sent it, where that is known."""

    status: int
    headers: httpx.Headers
    body: bytes = field(repr=False)
    address: str

    def first(self, name: str) -> str:
        """Return a header's first value. httpx would join repeated ones with commas."""
        return next(iter(self.headers.get_list(name)), "")

    @property
    def no_store(self) -> bool:
        return "no-store" in self.headers.get("cache-control", "").lower()

    @property
    def cache_headers(self) -> dict[str, str]:
        return {name: self.headers[name] for name in CACHE_HEADERS if name in self.headers}

    @property
    def may_be_html(self) -> bool:
        return "html" in self.headers.get("content-type", "html").lower()

    @property
    def is_denial(self) -> bool:
        """Whether Anubis has turned the client away, which it does under status 200."""
        head = self.body[:_HEAD] if self.may_be_html else b""
        if (script := _ANUBIS.search(head)) and script[1]:
            return True
        return bool(_ANUBIS_REJECTS.search(head) and _ANUBIS_OWN_PAGE.search(head))

    @property
    def is_challenge(self) -> bool:
        """Whether it is a check for bots. Waiting does not help, but a client without "Mozilla" is often spared."""
        if self.status != 200 and any(self.first(name) in ("challenge", "captcha") for name in _CHALLENGE_HEADERS):
            return True
        if self.status >= 400 and b"<title>Vercel Security Checkpoint" in self.body[:_HEAD]:
            return True
        return self.may_be_html and bool(_ANUBIS.search(self.body[:_HEAD])) and not self.is_denial

    @property
    def is_app_under_404(self) -> bool:
        """Whether it is an app's shell, which a static host sends for every path that it has no file for."""
        if self.status != 404 or not self.may_be_html or b"<script" not in self.body.lower():
            return False
        text = " ".join(_UNSEEN.sub(" ", self.body.decode(errors="replace")).split())
        return len(text) < BARE_CHARACTERS and not SAYS_NOT_FOUND.search(text)

    @property
    def explanation(self) -> str:
        """What an API says about its error, or a page about a refusal. Other error pages add nothing to the status."""
        content_type = self.first("content-type").lower()
        if not _TEXT_TYPE.search(content_type):
            return ""
        text = self.body.decode("utf-8-sig", "replace").strip()
        if text.startswith(("{", "[")):  # PHP labels JSON as HTML unless it is told otherwise.
            return text
        if "html" in content_type or re.match(r"(?i)<(?:!doctype )?html", text):
            text = _message_in(text) if self.status in _EXPLAINED_STATUSES and not self.is_challenge else ""
        is_status = text.lower().strip(f"{self.status} .:") in ("", status_phrase(self.status).lower())
        return "" if "\0" in text or is_status else text


def _message_in(page: str) -> str:
    """Return the start of an error page's text, without its menus and the server's signature."""
    start = main.start() if (main := re.search(r"(?i)<(?:main|h1)\b", page)) else 0
    text = _UNSEEN.sub(" ", _INLINE_TAG.sub("", _AROUND_MESSAGE.sub(" ", page[start:])))
    text = " ".join(html.unescape(text).split())
    return text if len(text) <= _MESSAGE_CHARACTERS else f"{text[:_MESSAGE_CHARACTERS].rpartition(' ')[0]} …"


def status_phrase(status: int) -> str:
    return next((known.phrase for known in HTTPStatus if known == status), "")


async def read_body(response: httpx.Response, limit: int) -> bytes:
    """Read the decompressed body, of at most `limit` bytes."""
    if response.is_stream_consumed:  # A transport built it in memory, and httpx has decoded it.
        if len(response.content) > limit:
            raise too_large(limit, len(response.content))
        return response.content
    declared = response.headers.get("content-length", "")
    if declared.isascii() and declared.isdigit() and float(declared) > limit:
        raise too_large(limit, float(declared))
    raw = bytearray()
    async for chunk in response.aiter_raw():
        raw += chunk
        if len(raw) > limit:
            raise too_large(limit)
    return await _decoded(bytes(raw), response.headers, limit)


async def read_start(response: httpx.Response, size: int, seconds: float) -> bytes:
    """Read as much of a body as comes within these bounds. It never fails, since the status has already said enough."""
    if response.is_stream_consumed:
        return response.content[:size]
    raw = bytearray()
    with contextlib.suppress(TimeoutError, httpx.TransportError):
        async with asyncio.timeout(seconds):
            async for chunk in response.aiter_raw():
                raw += chunk
                if len(raw) > size:
                    break
    try:
        return (await _decoded(bytes(raw), response.headers, 16 * size))[:size]
    except DownloadError:
        return b""


def too_large(limit: int, size: float = 0) -> DownloadError:
    """Return the error for a page over `limit` bytes. `size` is its size, if that is known."""
    allowed, measured = f"{limit / MEGABYTE:.4g} MB", f"{size / MEGABYTE:.3g} MB"
    differs_visibly = size > limit * 1.01  # Closer than that, the two would read alike.
    message = f"The page is {f'{measured}, ' if differs_visibly else ''}larger than the limit of {allowed}."
    return DownloadError("too_large", message, "Look for a smaller version of it, or raise MAX_PAYLOAD_SIZE.")


async def _decoded(body: bytes, headers: httpx.Headers, limit: int) -> bytes:
    """Undo each coding that Content-Encoding names, last first."""
    # Other labels, such as "utf-8" or "none", are slips that browsers pass over.
    labels = (label.lower() for label in headers.get_list("content-encoding", split_commas=True))
    codings = [label for label in labels if label in CODINGS or label in _NOT_OFFERED] if body else []
    if len(codings) > _MAX_CODINGS or set(codings) & set(_NOT_OFFERED):
        raise _undecodable(f"is compressed in a way that websum did not ask for ({', '.join(codings[:5])})")
    for coding in reversed(codings):
        body, problem = await in_thread(unpack, body, limit, coding)
        if problem == "too_large":
            raise too_large(limit)
        if problem:
            raise _undecodable("is labelled as compressed, but its data is damaged or incomplete")
    return body


def _undecodable(problem: str) -> DownloadError:
    return DownloadError("bad_encoding", f"The response {problem}.", "The fault is the site's. Try another source.")
