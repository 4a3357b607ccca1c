"""Makes a page's links absolute, lists them, and finds the one that leads to the rest of its text."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, urlsplit

from websum.convert.html.content.choice import generated_content
from websum.convert.html.dom import Dom, Node, ancestors, ids_of, words_of
from websum.convert.html.linked import linked_url
from websum.convert.writing import one_line
from websum.core.document import Lead, Link

MAX_URL_LENGTH = 2000  # A longer link keeps only its label.

_PLAIN_PATH = re.compile(r"/(?!/)(?:[^/]|/(?!\.))*+")
_ORIGIN = re.compile(r"https?://[^/?#]+")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_UNSAFE = re.compile(r"[\x00-\x20\x7f-\xa0<>\"`\\|]")
_SHOWN_SCHEMES = ("http://", "https://", "mailto:", "tel:", "ftp://", "file://")

_MAX_CANDIDATES = 300  # The links that are tried as the next page.
# These two match class names. Each begins with plain letters and looks back, which searches several times faster.
_PAGERS = re.compile(r"ag(?<=[pP]ag)(?:ina|er|ing|e-?(?:[nN]av|[nN]umbers|[lL]inks?|[lL]ist)|es(?<=[._-]pages) )")
_NEXT_CLASS = re.compile(r"ext(?:(?<=[._-]next)|(?<=Next))(?i: |[-_]?(?:page|link|btn|button))")
_SAYS_NEXT_PAGE = re.compile(
    r"(?i)next page|(?:older|more|later|newer) (?:posts|entries|replies|results)|continued? on page"
    r"|nächste seite|page suivante|página siguiente|próxima página|следующая страница|次のページ|下一页"
)
_SAYS_NEXT = re.compile(r"(?i)\W*(?:next|older|more|continue|weiter|suivant|siguiente|далее|次へ)\b|\W*[>›»→]\W*$")
_PAGE_PARAMETER = re.compile(r"(?i)(?:\w*[_-])?(?:page|paged|pg|seite|pagina)(?:_?n(?:o|r|um|umber))?|p")
_POSITION_PARAMETERS = frozenset({"start", "offset", "skip", "from", "after", "before", "cursor", "st"})
# The number of a page at the end of a path. A larger one with no word before it is more likely an id.
_PAGE_IN_PATH = re.compile(r"(?i)(?:[/_,-](?:page|seite|p)[/_-]?(\d{1,5})|[/_,-]([1-9]|[1-4]\d))?(?:\.[a-z]{3,5})?/?$")


class Resolver:
    """A Resolver turns the addresses on one page into URLs that are safe to write in Markdown."""

    def __init__(self, dom: Dom, url: str) -> None:
        self.page = url.partition("#")[0]
        self._base = linked_url(self.page, dom.base) or self.page
        self._origin = origin[0] if (origin := _ORIGIN.match(self._base)) else ""
        self._joined: dict[str, str] = {}

    def absolute(self, href: str) -> str:
        """Return the URL, or "" for what leads nowhere, such as `javascript:`. It is relative if the page has none."""
        href = href.strip()
        if not href.isprintable():
            href = re.sub(r"[\t\r\n]", "", href)
            href = "".join(char if char.isprintable() else quote(char, errors="replace") for char in href)
        if len(href) > MAX_URL_LENGTH:
            return ""
        if self._origin and _PLAIN_PATH.fullmatch(href) and not href.startswith("/."):
            url = self._origin + href  # This saves a twentieth of a whole conversion over urljoin.
        elif href.startswith(("https://", "http://")) and "[" not in href and "]" not in href:
            url = href
        else:
            path, mark, fragment = href.partition("#")
            if path not in self._joined:
                self._joined[path] = linked_url(self._base, path)
            url = self._joined[path] + mark + fragment
            if scheme := _SCHEME.match(url):
                url = scheme[0].lower() + url[scheme.end() :]
                if not url.startswith(_SHOWN_SCHEMES):
                    return ""
            elif path and not self._joined[path]:
                return ""
        return _UNSAFE.sub(lambda char: quote(char[0]), url)

    def elsewhere(self, href: str) -> str:
        """Return the URL, or "" for a link within the page, whose target would cost tokens and add nothing."""
        if href.lstrip().startswith("#") and not href.lstrip().startswith(("#/", "#!")):
            return ""
        url = self.absolute(href)
        page, _, fragment = url.partition("#")
        return "" if page == self.page and not fragment.startswith(("/", "!")) else url


def all_links(dom: Dom, resolver: Resolver) -> list[Link]:
    """List each http(s) link once, with the first label that it has."""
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


class _PagedUrl(NamedTuple):
    """A _PagedUrl is a URL taken apart into the text that it names, and which page of that text it is."""

    host: str
    path: str
    query: frozenset[tuple[str, str]]
    number: int
    position: str  # An offset or a cursor, for a site that does not number its pages.

    @classmethod
    def of(cls, url: str) -> _PagedUrl:
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        ending = _PAGE_IN_PATH.search(parts.path)
        assert ending is not None
        number, position, query = int(ending[1] or ending[2] or 1), "", set()
        for name, value in parse_qsl(parts.query):
            if _PAGE_PARAMETER.fullmatch(name) and value.isdecimal() and len(value) <= (2 if name == "p" else 5):
                number = int(value)
            elif name in _POSITION_PARAMETERS:
                position = value
            elif name not in ("sid", "s"):  # These parameters name a forum's session.
                query.add((name, value))
        return cls(parts.netloc, parts.path[: ending.start()], frozenset(query), number, position)

    def follows(self, other: _PagedUrl) -> bool:
        if self.path != other.path or not (self.query <= other.query or other.query <= self.query):
            return False
        return self.number == other.number + 1 or self.position not in ("", "0", other.position)


def next_page(dom: Dom, resolver: Resolver) -> tuple[Lead, ...]:
    """Find the page on which this one's text goes on. The next chapter or post is another text, and is not that."""
    declared = dom.related("next", "link", "a")
    in_pager = dom.with_class(_PAGERS, "a")
    by_class = dom.with_class(_NEXT_CLASS, "a")[:20]
    here = _PagedUrl.of(resolver.page)
    stem = re.sub(r"[^\w-]", "", here.path.rpartition("/")[2]) or "page-"
    by_address = dom.body.css(f'a[href*="age="],a[href*="/page/"],a[href*="{stem[-40:]}"]:not([href*="#"])')
    marked, paging = ids_of(declared + by_class), ids_of(in_pager)
    for link in (declared + by_class + in_pager + by_address)[:_MAX_CANDIDATES]:
        label = f"{words_of(link)[:100]} {link.attrs.sget('aria-label') or link.attrs.sget('title')}".strip()
        says_next = link.mem_id in marked or _SAYS_NEXT.match(label) or _SAYS_NEXT_PAGE.search(label)
        if not (says_next or label[:1].isdecimal() or label.lower().startswith("page")):
            continue
        url = resolver.elsewhere(link.attrs.sget("href"))
        there = _PagedUrl.of(url)
        if not url.startswith("http") or there.host != here.host or "comment" in url.removeprefix(resolver.page):
            continue
        if there.follows(here) and (says_next or (not there.position and str(there.number) in label.split())):
            return (Lead("next_page", url),)
        # Blogs declare their next post too, but give its title, in the link or in its address.
        names_a_post = label or (there.path.rpartition("/")[2].count("-") > 2 and not there.path.startswith(here.path))
        is_said = _SAYS_NEXT_PAGE.search(label) or (link.tag == "link" and not names_a_post)
        if (is_said or (link.mem_id in paging and _follows_the_current(link))) and not generated_content(dom):
            return (Lead("next_page", url),)
    return ()


def _follows_the_current(link: Node) -> bool:
    """Tell whether a link's number follows that of the current page, which is marked or is no link."""
    if not (label := words_of(link)).isdecimal() or len(label) > 5:
        return False
    for row in ancestors(link, 2):
        for node in row.css("span,strong,b,em,li,[aria-current],.active,.current")[:60]:
            is_current = node.css_first("a") is None or node.css_first("[aria-current],.active,.current")
            is_in_a_link = node.parent is not None and node.parent.tag == "a"
            if words_of(node) == str(int(label) - 1) and is_current and not is_in_a_link:
                return True
    return False
