"""Names the files that a page links to and that its conversion needs: stylesheets, and an API viewer's start-up script.

The server calls this before the page goes to a worker, so it reads the bytes with patterns and loads no parser.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from urllib.parse import urldefrag, urljoin, urlsplit

from websum.convert.html.known_markup import generator_of
from websum.core.download import Download

MAX_LINKED_FILES = 6
MAX_START_UP_SCRIPTS = 2
_SEARCHED_BYTES = 300_000  # Links to stylesheets stand in the head, though often after inline styles and scripts.
_MAX_TAG_LENGTH = 3000  # `_TAG` passes over a tag with more characters.
_VIEWER_PAGE_BYTES = 30_000  # A page that only starts an API viewer is smaller than this.

# This pattern passes over comments and <noscript>, and finds the name and the attributes of the tags that matter here.
_TAG = re.compile(r"(?is)<(?:!--.*?(?:-->|\Z)|noscript\b.*?(?:</noscript|\Z)|(link|script|base)\s([^<>]{1,3000})>)")
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*(?:=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+)))?""")
_FONTS_OR_ICONS = re.compile(r"(?i)font|icon")
_API_VIEWER = re.compile(r"(?i)swagger-?ui|\bredoc\b|rapi-?doc|api-reference")
_LIBRARY = re.compile(r"(?i)bundle|standalone|preset|jquery|\.min\.js|/(?:swagger-ui|rapidoc-min|api-reference)\.js")


def linked_files(download: Download) -> list[str]:
    """Return the absolute URLs, all on the page's own site, whose texts belong in `Download.linked`."""
    if "html" not in (download.content_type.lower() or "html"):
        return []
    last_sheet = download.body[:_SEARCHED_BYTES].lower().rfind(b"stylesheet")
    page = download.body[: max(last_sheet + _MAX_TAG_LENGTH, _VIEWER_PAGE_BYTES)].decode(errors="replace")
    if not page.lstrip("\ufeff \t\r\n").startswith("<"):
        return []
    tags = _TAG.findall(page)
    base = next((tag["href"] for tag in _attributes(tags, "base") if "href" in tag), "")

    def on_the_site(addresses: list[str]) -> list[str]:
        urls = (linked_url(linked_url(download.url, base), address) for address in addresses if address)
        return [url for url in dict.fromkeys(urls) if _is_on_the_site(url, download.url)]

    if len(download.body) < _VIEWER_PAGE_BYTES and _API_VIEWER.search(page):
        scripts = on_the_site([tag.get("src", "") for tag in _attributes(tags, "script")])
        if own := [url for url in scripts if not _LIBRARY.search(url)]:
            return own[-MAX_START_UP_SCRIPTS:]  # A viewer is started after its library has loaded.
    sheets = on_the_site([tag.get("href", "") for tag in _attributes(tags, "link") if _styles_the_screen(tag)])
    sheets = [url for url in sheets if not _FONTS_OR_ICONS.search(url.rpartition("/")[2])]
    return sheets[:MAX_LINKED_FILES] if sheets and not generator_of(page) else []


def linked_url(base: str, address: str) -> str:
    """Return the URL under which a linked file stands in `Download.linked`, or "" for a malformed address."""
    try:
        return urldefrag(urljoin(base, address.strip())).url
    except ValueError:
        return ""


def _attributes(tags: list[tuple[str, str]], wanted: str) -> Iterator[dict[str, str]]:
    """Yield the attributes of each tag named `wanted`."""
    for name, inside in tags:
        if name.lower() == wanted:
            pairs = _ATTRIBUTE.findall(inside)
            yield {key.lower(): html.unescape("".join(value)) for key, *value in reversed(pairs)}


def _styles_the_screen(link: dict[str, str]) -> bool:
    relations = link.get("rel", "").lower().split()
    is_for_print = link.get("media", "").strip().lower() == "print" and "onload" not in link
    return "stylesheet" in relations and "alternate" not in relations and "disabled" not in link and not is_for_print


def _is_on_the_site(url: str, page_url: str) -> bool:
    """Tell whether `url` is on the page's host or a subdomain of it, such as `static.`, leaving `www.` aside."""
    try:
        linked, page = urlsplit(url), urlsplit(page_url)
        site, host = (page.hostname or "").removeprefix("www."), linked.hostname or ""
        is_web = linked.scheme in ("http", "https") and linked.port == page.port and not linked.username
    except ValueError:
        return False
    return is_web and bool(site) and (host == site or host.endswith(f".{site}"))
