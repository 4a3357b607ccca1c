"""The one table of rewrites: which pages have a better source, and where it is."""

from __future__ import annotations

import logging
import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple
from urllib.parse import urlsplit

from websum.core.download import Download
from websum.core.errors import WebsumError
from websum.reader.rewrites.api import Get, NoBetterSource
from websum.reader.rewrites.files import read_export, read_paper, read_raw_file
from websum.reader.rewrites.github import read_issue
from websum.reader.rewrites.packages import read_node_package, read_python_package
from websum.reader.rewrites.stack_exchange import read_question
from websum.reader.rewrites.threads import THREAD_TYPE

log = logging.getLogger(__name__)


class _Rewrite(NamedTuple):
    pattern: str  # For the whole of host and path, without "www." or a final slash.
    read: Callable[[Get, str, re.Match[str]], Awaitable[Download]]
    is_thread: bool = False


_STACK_EXCHANGE = (
    r"(?:[a-z]+\.){0,2}(?:(?:stackoverflow|serverfault|superuser|askubuntu|stackapps)\.com|mathoverflow\.net)"
    r"|(?!(?:api|chat|data|area51)\.)(?:[a-z0-9]+\.){1,2}stackexchange\.com"
)
_GOOGLE_FILE = r"(?:/u/\d+)?/d/(?P<id>[\w-]{20,})(?:/(?:edit|view|preview|htmlview|mobilebasic))?"

_TABLE = (
    _Rewrite(
        r"github\.com/(?P<repository>[\w.-]+/[\w.-]+)/blob/(?P<file>[^/]+/.+)",
        lambda get, url, page: read_raw_file(
            get, page.expand(r"https://raw.githubusercontent.com/\g<repository>/\g<file>")
        ),
    ),
    _Rewrite(
        r"github\.com/(?P<repository>[\w.-]+/[\w.-]+)/(?:issues|pull)/(?P<number>\d+)",
        lambda get, url, page: read_issue(
            get, url, f"https://api.github.com/repos/{page['repository']}", page["number"]
        ),
        is_thread=True,
    ),
    _Rewrite(  # No other software has `/-/blob/`, so this holds for GitLab on any host.
        r"[^/]+/[^/]+/.+?/-/blob/[^/]+/.+",
        lambda get, url, page: read_raw_file(get, url.replace("/-/blob/", "/-/raw/", 1)),
    ),
    _Rewrite(
        r"arxiv\.org/(?:abs|html)/(?P<id>(?:\d{4}\.\d{4,5}|[a-z.-]+/\d{7})(?:v\d+)?)",
        lambda get, url, page: read_paper(get, page["id"]),
    ),
    _Rewrite(
        r"pypi\.org/project/(?P<release>[\w.-]+(?:/[\w.!+-]+)?)",
        lambda get, url, page: read_python_package(get, url, f"https://pypi.org/pypi/{page['release']}/json"),
    ),
    _Rewrite(
        r"npmjs\.com/package/(?P<name>(?:(?:@|%40)[\w.-]+(?:/|%2f))?[\w.-]+)(?:/v/(?P<version>[\w.+-]+))?",
        lambda get, url, page: read_node_package(
            get,
            url,
            f"https://registry.npmjs.org/{page['name'].replace('%40', '@').replace('/', '%2F')}",
            page["version"],
        ),
    ),
    _Rewrite(
        rf"(?P<host>{_STACK_EXCHANGE})/(?:questions|q|(?P<answer>a))/(?P<id>\d+)(?:/.*)?",
        lambda get, url, page: read_question(
            get, url, "https://api.stackexchange.com/2.3", page["host"], page["id"], bool(page["answer"])
        ),
        is_thread=True,
    ),
    _Rewrite(
        rf"docs\.google\.com/(?P<kind>document){_GOOGLE_FILE}",
        lambda get, url, page: read_export(get, url, _export_url(url, page, "?format=md"), "text/markdown"),
    ),
    _Rewrite(
        rf"docs\.google\.com/(?P<kind>spreadsheets){_GOOGLE_FILE}",
        lambda get, url, page: read_export(get, url, _export_url(url, page, "?format=csv"), "text/csv"),
    ),
    _Rewrite(
        rf"docs\.google\.com/(?P<kind>presentation){_GOOGLE_FILE}",
        lambda get, url, page: read_export(get, url, _export_url(url, page, "?format=txt"), "text/plain"),
    ),
)


def with_sheet_in_query(url: str) -> str:
    """Older spreadsheet links name their sheet only in the fragment, which is no part of a page's identity."""
    page, _, fragment = url.partition("#")
    sheet = re.match(r"gid=\d+", fragment)
    if sheet and page.startswith("https://docs.google.com/spreadsheets/"):
        return f"{page}{'&' if '?' in page else '?'}{sheet[0]}" if sheet[0] not in page else page
    return url


def has_better_source(url: str) -> bool:
    return _look_up(url) is not None


def may_lack_posts(url: str, content_type: str) -> bool:
    """Whether a thread came as its web page, which shows only some of a long one, since its API failed."""
    return bool((found := _look_up(url)) and found[0].is_thread and not content_type.startswith(THREAD_TYPE))


async def read_better_source(url: str, get: Get) -> Download | None:
    """The page's content from a better source, or None if there is none or it failed. `get` is `Downloader.get`."""
    if not (found := _look_up(url)):
        return None
    rewrite, page = found
    try:
        return await rewrite.read(get, url, page)
    # All but the first two are what an answer of another shape than the documented one raises.
    except (WebsumError, NoBetterSource, ValueError, LookupError, TypeError, AttributeError, RecursionError) as failed:
        log.info("The better source failed (%s), so the page itself is read.", type(failed).__name__)
    return None


def _look_up(url: str) -> tuple[_Rewrite, re.Match[str]] | None:
    parts = urlsplit(url)
    if "@" in parts.netloc:  # Credentials are meant for the page itself.
        return None
    place = parts.netloc.lower().removeprefix("www.") + parts.path.rstrip("/")
    matches = ((rewrite, re.fullmatch(rewrite.pattern, place, re.IGNORECASE | re.ASCII)) for rewrite in _TABLE)
    return next(((rewrite, page) for rewrite, page in matches if page), None)


def _export_url(url: str, page: re.Match[str], query: str) -> str:
    """A document's tab, a spreadsheet's sheet and a link's access key are passed on."""
    kept = dict(re.findall(r"[?&](tab|gid|resourcekey)=([\w.-]+)", url))
    options = "".join(f"&{name}={value}" for name, value in kept.items())
    return f"https://docs.google.com/{page['kind'].lower()}/d/{page['id']}/export{query}{options}"
