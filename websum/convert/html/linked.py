"""Names the files that a page links to and that its conversion needs: stylesheets, and an API viewer's start-up script.

The server calls this before the page goes to a worker, so it reads the bytes with patterns and loads no parser.
"""

from __future__ import annotations

import contextlib
import html
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from urllib.parse import urljoin, urlsplit

from websum.convert.html.known_markup import GENERATOR_SHOWS_WITHIN, generator_of
from websum.core.download import Download

MAX_LINKED_FILES = 6
MAX_START_UP_SCRIPTS = 2
_SEARCHED_BYTES = 300_000  # Links to stylesheets stand in the head, though often after inline styles and scripts.
_MAX_TAG_LENGTH = 3000  # `_TAG` passes over a tag with more characters.
_VIEWER_PAGE_BYTES = 30_000  # A page that only starts an API viewer is smaller than this.

_OPENS_WITH_A_TAG = re.compile(rb"[\xef\xbb\xbf\s]*+<")
# This pattern passes over comments and <noscript>, and finds the name and the attributes of the tags that matter here.
_TAG = re.compile(rb"(?s)<(?:!--.*?(?:-->|\Z)|noscript\b.*?(?:</noscript|\Z)|(link|script|base)\s([^<>]{1,3000})>)")
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*(?:=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+)))?""")
_FONTS_OR_ICONS = re.compile(r"(?i)font|icon")
_API_VIEWER = re.compile(rb"swagger-?ui|redoc(?<!\wredoc)\b|rapi-?doc|api-reference")
_LIBRARY = re.compile(r"(?i)bundle|standalone|preset|jquery|\.min\.js|/(?:swagger-ui|rapidoc-min|api-reference)\.js")


def linked_files(download: Download) -> list[str]:
    """Return the absolute URLs, all on the page's own site, whose texts belong in `Download.linked`."""
    body = download.body
    if "html" not in (download.content_type.lower() or "html") or not _OPENS_WITH_A_TAG.match(body):
        return []
    lowered = body[:_SEARCHED_BYTES].lower()  # Searching this is quicker than a search that ignores case.
    is_a_viewer = len(body) < _VIEWER_PAGE_BYTES and _API_VIEWER.search(lowered)
    tags = list(_TAG.finditer(lowered, 0, len(body) if is_a_viewer else lowered.rfind(b"stylesheet") + _MAX_TAG_LENGTH))

    def elements(name: bytes, holding: bytes) -> Iterator[dict[str, str]]:
        return (_attributes(body[slice(*tag.span(2))]) for tag in tags if tag[1] == name and holding in tag[2])

    base = linked_url(download.url, next((tag["href"] for tag in elements(b"base", b"href") if "href" in tag), ""))
    if is_a_viewer:
        scripts = _on_the_site((tag.get("src") for tag in elements(b"script", b"src")), base, download.url)
        if own := [url for url in scripts if not _LIBRARY.search(url)]:
            return own[-MAX_START_UP_SCRIPTS:]  # A viewer is started after its library has loaded.
    sheets = (tag.get("href") for tag in elements(b"link", b"stylesheet") if _styles_the_page(tag))
    urls = list(islice(_on_the_site(sheets, base, download.url), MAX_LINKED_FILES))
    return [] if not urls or generator_of(lowered[:GENERATOR_SHOWS_WITHIN].decode("ascii", "ignore")) else urls


def linked_url(base: str, address: str) -> str:
    """Return the absolute URL without its fragment, as `Download.linked` has it, or "" for a malformed address."""
    try:
        urlsplit(address)  # Without a base, urljoin would let it pass.
        return urljoin(base, address.strip()).partition("#")[0]
    except ValueError:
        return ""


def _attributes(inside: bytes) -> dict[str, str]:
    """Read what stands in a tag after its name. Of two attributes with one name, the first counts."""
    pairs = _ATTRIBUTE.findall(inside.decode(errors="replace"))
    return {key.lower(): html.unescape("".join(value)) for key, *value in reversed(pairs)}


def _styles_the_page(link: dict[str, str]) -> bool:
    """Tell whether a <link> is to a stylesheet that applies on a screen, and is for more than fonts or icons."""
    relations = link.get("rel", "").lower().split()
    is_for_print = link.get("media", "").strip().lower() == "print" and "onload" not in link
    applies = "stylesheet" in relations and "alternate" not in relations and "disabled" not in link and not is_for_print
    return applies and not _FONTS_OR_ICONS.search(link.get("href", "").rpartition("/")[2])


def _on_the_site(addresses: Iterable[str | None], base: str, page_url: str) -> Iterator[str]:
    """Yield each URL once, if it is on the page's host or a subdomain such as `static.`, leaving `www.` aside."""
    seen = set()
    for address in filter(None, addresses):
        with contextlib.suppress(ValueError):
            linked, page = urlsplit(url := linked_url(base, address)), urlsplit(page_url)
            site = (page.hostname or "").removeprefix("www.")
            is_web = linked.scheme in ("http", "https") and linked.port == page.port and not linked.username
            if is_web and site and f".{linked.hostname or ''}".endswith(f".{site}") and url not in seen:
                seen.add(url)
                yield url
