"""One response, and what it turns out to be: a check for bots, an app under 404, or an API's reason for an error."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from http import HTTPStatus

import httpx

from websum.core.download import CACHE_HEADERS

REDIRECTS = (301, 302, 303, 307, 308)
BARE_CHARACTERS = 200  # A page with less text is a shell that its scripts have yet to fill.
SAYS_NOT_FOUND = re.compile(
    r"(?i)\b404\b|not (?:be )?found|does(?: not|n.t) exist|(?:no such|can.?n.t find th\w+) page"
)

_HEAD = 1 << 15
# Anubis puts its challenge in this script, and `null` on the page with which it turns a client away.
_ANUBIS = re.compile(rb"""<script\b[^<>]*\bid=["']?anubis_challenge\b[^<>]*>\s*(null)?""")
_ANUBIS_REJECTS = re.compile(rb"<img\b[^<>]*/\.within\.website/x/cmd/anubis/static/img/reject")
_ANUBIS_OWN_PAGE = re.compile(rb"""<script\b[^<>]*\bid=["']?anubis_|<title>\s*Oh noes""")
_UNSEEN = re.compile(r"(?is)<(script|style|noscript|template|svg)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)|<[^<>]*>")
_TEXT_TYPE = re.compile(r"^$|^text/|json|xml|yaml")


@dataclass(frozen=True, slots=True)
class HttpReply:
    status: int
    headers: httpx.Headers
    body: bytes = field(repr=False)
    address: str

    def first(self, name: str) -> str:
        """A header's first value. httpx would join repeated ones with commas."""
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
        """Anubis has turned the client away, which it does under status 200."""
        head = self.body[:_HEAD] if self.may_be_html else b""
        if (script := _ANUBIS.search(head)) and script[1]:
            return True
        return bool(_ANUBIS_REJECTS.search(head) and _ANUBIS_OWN_PAGE.search(head))

    @property
    def is_challenge(self) -> bool:
        """Cloudflare's or Anubis's, which are put to a client that says "Mozilla" and often not to a plain name."""
        if self.status >= 400 and self.headers.get("cf-mitigated") == "challenge":
            return True
        return self.may_be_html and bool(_ANUBIS.search(self.body[:_HEAD])) and not self.is_denial

    @property
    def is_app_under_404(self) -> bool:
        """A static host sends its one app page for every path that it has no file for, and the app then shows it."""
        if self.status != 404 or not self.may_be_html or b"<script" not in self.body.lower():
            return False
        text = " ".join(_UNSEEN.sub(" ", self.body.decode(errors="replace")).split())
        return len(text) < BARE_CHARACTERS and not SAYS_NOT_FOUND.search(text)

    @property
    def explanation(self) -> str:
        """What an API says about its error. A site's error page says nothing that its status does not."""
        content_type = self.first("content-type").lower()
        if not _TEXT_TYPE.search(content_type):
            return ""
        text = self.body.decode("utf-8-sig", "replace").strip()
        if text.startswith(("{", "[")):  # PHP labels JSON as HTML unless it is told otherwise.
            return text
        is_page = "html" in content_type or re.match(r"(?i)<(?:!doctype )?html", text) or "\0" in text
        is_status = text.lower().strip(f"{self.status} .:") in ("", status_phrase(self.status).lower())
        return "" if is_page or is_status else text


def status_phrase(status: int) -> str:
    return next((known.phrase for known in HTTPStatus if known == status), "")
