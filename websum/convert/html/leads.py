"""Other URLs that hold a page's content, or the rest of it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from websum.convert.html.content.landmarks import generated_content
from websum.convert.html.dom import Dom, Node, ancestors, words_of
from websum.convert.html.shown import Shown
from websum.convert.html.urls import Resolver
from websum.core.document import Lead

MAX_LEADS = 5
_MAX_CANDIDATES = 300
_A_NOTICE, _A_TITLE = 400, 60  # Bytes of text.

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

_ADDRESS = r"""["'`]([^"'`\s]{1,2000})["'`]"""
_REDIRECT = re.compile(
    rf"""\blocation(?:\.href)?\s*(?:=(?!=)|\.(?:replace|assign)\s*\()\s*(?:{_ADDRESS}|([\w$]+))"""
    r"(?=\s*(?:[;)}\n]|$|\+\s*\(?(?:\w+\.)?(?:location\.)?(?:hash|search|anchor)))"
)
_CONDITIONAL = re.compile(r"\bif\s*\(|click|submit|change|\?|&&|function\s+\w")
_SAYS_MOVED = re.compile(r"(?i)redirect|moved|forward|taken to|weitergeleitet|redirig|リダイレクト|跳转")
_TWINS = 'link[rel~=alternate i][type="text/markdown" i],link[rel~=alternate i][type="text/x-markdown" i]'
_SPEC_ATTRIBUTES = {
    "[spec-url]": "spec-url",
    "[apidescriptionurl]": "apidescriptionurl",
    "#api-reference[data-url]": "data-url",
    "#swagger-ui[data-url]": "data-url",
    "link[rel=service-desc]": "href",
}
_API_VIEWER = re.compile(r"SwaggerUI|swaggerUi|Redoc\.init|createApiReference")
_SPEC_IN_SCRIPT = re.compile(rf"""(?:Redoc\.init\(|\b(?:url|[sS]pec_?[uU]rl|swaggerUrl)["']?\s*[:=])\s*{_ADDRESS}""")


class _PagedUrl(NamedTuple):
    """A URL as a text, and a page of it."""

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
            elif name not in ("sid", "s"):  # A forum's session.
                query.add((name, value))
        return cls(parts.netloc, parts.path[: ending.start()], frozenset(query), number, position)

    def follows(self, other: _PagedUrl) -> bool:
        if self.path != other.path or not (self.query <= other.query or other.query <= self.query):
            return False
        return self.number == other.number + 1 or self.position not in ("", "0", other.position)


def stand_in_leads(source: Dom, shown: Shown, resolver: Resolver, *, unrendered: bool) -> tuple[Lead, ...]:
    """Where the content is, for a page that has none of its own. `source` is the page as it was sent."""
    size = len(shown.text.encode())
    leads: list[Lead] = []
    if size <= _A_NOTICE:
        says_moved = bool(_SAYS_MOVED.search(shown.text))
        leads += [Lead("redirect", url) for url in _redirects(source) if says_moved or size <= _A_TITLE][:1]
    if unrendered or shown.unlinked <= _A_TITLE:
        leads += [Lead("markdown", link.attrs.sget("href")) for link in source.tree.css(_TWINS)]
    if unrendered or shown.unlinked <= _A_NOTICE:
        leads += [Lead("spec", url) for url in _specs(source)]
    if shown.unlinked <= _A_TITLE and not unrendered:
        leads += [Lead("frame", url) for url in shown.frames]
    absolute = (Lead(lead.kind, resolver.elsewhere(lead.url)) for lead in leads if lead.url)
    return tuple(dict.fromkeys(lead for lead in absolute if lead.url.startswith(("http://", "https://"))))[:MAX_LEADS]


def _redirects(source: Dom) -> Iterator[str]:
    for code in (source.body.attrs.sget("onload"), *(script.text() for script in source.scripts)):
        if len(code) < 5000 and (found := _REDIRECT.search(code)):
            if _CONDITIONAL.search(re.sub(_ADDRESS, "", code[: found.start()])):
                continue
            variable = re.search(rf"\b{re.escape(found[2])}\s*=\s*{_ADDRESS}\s*[;,\n]", code) if found[2] else None
            yield (found[1] or (variable[1] if variable else "")).replace("\\/", "/")


def _specs(source: Dom) -> Iterator[str]:
    for selector, attribute in _SPEC_ATTRIBUTES.items():
        yield from (node.attrs.sget(attribute) for node in source.tree.css(selector))
    for code in (script.text() for script in source.scripts):
        if len(code) < 50_000 and _API_VIEWER.search(code):
            yield from (url.replace("\\/", "/") for url in _SPEC_IN_SCRIPT.findall(code) if "${" not in url)


def next_page(dom: Dom, resolver: Resolver) -> tuple[Lead, ...]:
    """The page on which this one's text goes on. The next chapter or post is another text, and is not that."""
    declared = dom.tree.css("[rel~=next i]")
    in_pager = dom.with_class(_PAGERS, "a")
    by_class = dom.with_class(_NEXT_CLASS, "a")[:20]
    here = _PagedUrl.of(resolver.page)
    stem = re.sub(r"[^\w-]", "", here.path.rpartition("/")[2]) or "page-"
    by_address = dom.body.css(f'a[href*="age="],a[href*="/page/"],a[href*="{stem[-40:]}"]:not([href*="#"])')
    marked = {node.mem_id for node in declared + by_class}
    paging = {node.mem_id for node in in_pager}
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
    """In a row of page numbers, the current one is not a link, or is marked."""
    if not (label := words_of(link)).isdecimal() or len(label) > 5:
        return False
    for row in ancestors(link, 2):
        for node in row.css("span,strong,b,em,li,[aria-current],.active,.current")[:60]:
            is_current = node.css_first("a") is None or node.css_first("[aria-current],.active,.current")
            if (
                words_of(node) == str(int(label) - 1)
                and is_current
                and not any(up.tag == "a" for up in ancestors(node, 1))
            ):
                return True
    return False
