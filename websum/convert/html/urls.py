"""A page's links as absolute URLs."""

from __future__ import annotations

import re
from urllib.parse import quote, urljoin, urlsplit

from websum.convert.html.characters import one_line
from websum.convert.html.dom import Dom, Node
from websum.core.document import Link

MAX_URL_LENGTH = 2000

_PLAIN_PATH = re.compile(r"/(?!/)(?:[^/]|/(?!\.))*+")
_ORIGIN = re.compile(r"https?://[^/?#]+")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_UNSAFE = re.compile(r"[\x00-\x20\x7f-\xa0<>\"`\\|]")
_SHOWN_SCHEMES = ("http://", "https://", "mailto:", "tel:", "ftp://", "file://")


class Resolver:
    def __init__(self, dom: Dom, url: str) -> None:
        self.page = url.partition("#")[0]
        base = dom.tree.css_first("base[href]")
        self._base = (_join(self.page, base.attrs.sget("href").strip()) if base else "") or self.page
        self._origin = origin[0] if (origin := _ORIGIN.match(self._base)) else ""
        self._joined: dict[str, str] = {}

    def absolute(self, href: str) -> str:
        """Empty for what leads nowhere, such as `javascript:` and `data:`. Relative only if the page has no URL."""
        href = href.strip()
        if not href.isprintable():
            href = re.sub(r"[\t\r\n]", "", href)
            href = "".join(char if char.isprintable() else quote(char, errors="replace") for char in href)
        if len(href) > MAX_URL_LENGTH:
            return ""
        if self._origin and _PLAIN_PATH.fullmatch(href) and not href.startswith("/."):
            url = self._origin + href  # urljoin would be a tenth of a whole conversion.
        elif href.startswith(("https://", "http://")) and "[" not in href and "]" not in href:
            url = href
        else:
            path, mark, fragment = href.partition("#")
            if path not in self._joined:
                self._joined[path] = _join(self._base, path)
            url = self._joined[path] + mark + fragment
            if scheme := _SCHEME.match(url):
                url = scheme[0].lower() + url[scheme.end() :]
                if not url.startswith(_SHOWN_SCHEMES):
                    return ""
            elif path and not self._joined[path]:
                return ""
        return _UNSAFE.sub(lambda char: quote(char[0]), url)

    def elsewhere(self, href: str) -> str:
        """As `absolute`, but empty for a link within the page, whose target would cost tokens and add nothing."""
        if href.lstrip().startswith("#") and not href.lstrip().startswith(("#/", "#!")):
            return ""
        url = self.absolute(href)
        page, _, fragment = url.partition("#")
        return "" if page == self.page and not fragment.startswith(("/", "!")) else url


def all_links(dom: Dom, resolver: Resolver) -> list[Link]:
    labels: dict[str, str] = {}
    for node in dom.tree.css("a[href],area[href],frame[src]"):
        url = resolver.absolute(node.attrs.sget("href") or node.attrs.sget("src"))
        if url.startswith(("http://", "https://")) and not labels.get(url):
            labels[url] = _label(node)
    return [Link(url, label) for url, label in labels.items()]


def _label(link: Node) -> str:
    if text := one_line(link.text(separator=" ")):
        return text[:300]
    image = link.css_first("[alt]")
    alt = image.attrs.sget("alt") if image else ""
    return one_line(alt or link.attrs.sget("aria-label") or link.attrs.sget("title"))[:300]


def _join(base: str, href: str) -> str:
    try:
        urlsplit(href)
        return urljoin(base, href)
    except ValueError:  # Such as an unclosed IPv6 bracket.
        return ""
