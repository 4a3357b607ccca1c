"""Better sources for pages that are mostly interface, or that a plain client cannot read: raw files and public APIs.

To add a site, write a function that takes a `RewriteSession` and returns a `Download`, and give it a row in `table.py`.
"""

from __future__ import annotations

import logging
import re
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from websum.core.document import Document
from websum.core.download import Download
from websum.core.errors import DownloadError, WebsumError
from websum.net.secrets import without_credentials
from websum.net.urls import normalize_url
from websum.reader.rewrites.packages import PackageDocs as PackageDocs
from websum.reader.rewrites.packages import declared_docs as declared_docs
from websum.reader.rewrites.packages import package_page
from websum.reader.rewrites.session import Allowances, NoBetterSource, RewriteSession, cause_of
from websum.reader.rewrites.table import GITHUB, OMISSIONS, REWRITES, Omission, Rewrite
from websum.settings import Settings

if TYPE_CHECKING:
    from websum.net.downloader import Downloader

_REMEMBERED_LIMITS = 200  # GitLab may be on any host, so the number of hosts needs a bound.

log = logging.getLogger(__name__)


class Rewrites:
    """Reads pages from their better sources, and remembers each source's rate limit between pages."""

    def __init__(self, settings: Settings, downloader: Downloader) -> None:
        self._settings = settings
        self._downloader = downloader
        self._allowances = Allowances(_REMEMBERED_LIMITS)

    async def read(self, url: str) -> tuple[Download, str]:
        """Return the content of a page that `has_better_source`, and the URL that its document goes by.

        An error whose code starts with `no_such` is final. After any other, the page itself is worth a try, and the
        code `no_better_source` says that the source has nothing to add to that page's own error.
        """
        rewrite, groups = _look_up(url) or (None, {})
        assert rewrite, url
        session = RewriteSession(url.partition("#")[0], self._settings, self._downloader, self._allowances)
        try:
            page = await rewrite.read(session, **groups)
        # All but the first are what an answer of another shape than the documented one raises.
        except (NoBetterSource, ValueError, LookupError, TypeError, AttributeError, RecursionError) as failure:
            log.info("The source of a %s gave no content (%s).", rewrite.name, type(failure).__name__)
            message = "Its better source answered in a form that websum does not know."
            raise DownloadError("no_better_source", message, "Use another source.") from None
        return session.finish(page), without_credentials(session.url)


def page_url(typed: str) -> str:
    """Return the URL that a caller means by `typed`, which may also be a package's name such as `pypi:django`."""
    url = normalize_url(package_page(typed) or typed)
    page, _, fragment = url.partition("#")
    if fragment == "readme" and file_list_url(page):  # npm links to repositories so, and the page is its README.
        return page
    # Older spreadsheet links name their sheet only in the fragment, which is no part of a page's identity.
    if (sheet := re.match(r"gid=\d+", fragment)) and page.startswith("https://docs.google.com/spreadsheets/"):
        return page if sheet[0] in page else f"{page}{'&' if '?' in page else '?'}{sheet[0]}"
    return url


def has_better_source(url: str) -> bool:
    return _look_up(url) is not None


def shortfall_without_source(url: str, error: WebsumError) -> str:
    """Return what to say of a page that serves because its better source failed, or nothing if it lacks nothing."""
    found = _look_up(url)
    return f"{found[0].page_lacks} {cause_of(error)}" if found and found[0].page_lacks else ""


def omission(document: Document) -> Omission | None:
    """Return what the site has left out of a page, if anything."""
    found = next((row for row in OMISSIONS if _match(row.pattern, _place(document.url))), None)
    if not (found and found.anchor):
        return found
    number = next((n for n, block in enumerate(document.blocks, 1) if found.anchor in block.anchors), None)
    if number is None:
        return None
    section = document.section(number)  # A browser may have drawn its table.
    return None if any(block.kind == "table" for block in document.blocks[number : section.last]) else found


def file_list_url(url: str) -> str | None:
    """Return the page that links to each text file of a GitHub repository, or of one of its folders."""
    found = _match(rf"{GITHUB}(?:/tree/(?P<place>.+))?", _place(url))
    return found and f"https://github.com/{found['repository'].removesuffix('.git')}/find/{found['place'] or 'HEAD'}"


def _look_up(url: str) -> tuple[Rewrite, dict[str, str | None]] | None:
    parts = urlsplit(url)
    # Credentials are meant for the page itself, and an encoded `..` could lead to another route of an API.
    if "@" in parts.netloc or ".." in unquote(parts.path).split("/"):
        return None
    place = _place(url)
    return next(((row, found.groupdict()) for row in REWRITES if (found := _match(row.pattern, place))), None)


def _place(url: str) -> str:
    """Return the part of a URL that the tables' patterns match: its host and path."""
    parts = urlsplit(url)
    return parts.netloc.lower().removeprefix("www.") + parts.path.rstrip("/")


def _match(pattern: str, place: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, place, re.IGNORECASE | re.ASCII)
