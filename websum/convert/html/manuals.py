"""Reads what a page of documentation says of its manual: the generator, the version, and whether it is out of date."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from websum.convert.html.dom import Dom, Node, enclosing, size_of
from websum.convert.html.known_markup import generator_of
from websum.convert.html.links import Resolver
from websum.convert.writing import one_line
from websum.core.document import Manual

MAX_BANNER = 600  # A banner has at most this many characters.
_MAX_CANDIDATES = 100  # The elements that are read as possible banners.

_VERSION_TAGS = ("docsearch:version", "docusaurus_version", "readthedocs-version-slug", "version")
_VERSION = r"\d{1,4}(?:\.(?:\d{1,4}|x)){0,3}(?:[-.]?(?:a|b|rc|alpha|beta|dev|nightly)\.?\d{0,4})?"
_A_VERSION = re.compile(rf"(?<![\w.])v?({_VERSION})(?![\w])")
# Titles read "Django 3.2.25 documentation", "Commons Lang 3.12.0 API", "Node.js v18.20.4" or "Server Version 2.4".
_VERSION_IN_TITLE = re.compile(
    rf"(?i)\w v?({_VERSION}) (?:documentation|docs|manual|api|reference)\W*$"
    rf"|(?:\bversion |\bv)(?=\d+\.)({_VERSION})\W*$"
)

# Each word lacks its first letter, which may be in either case. That searches several times faster than ignoring case.
_BANNER_NAMES = re.compile(r"anner|lert|arning|otice|utdated|ersion|nnounce|eprecat|dmonition|allout")
_BANNER_ROLES = "[role=alert], [role=note], [role=status]"
# A banner speaks of the page itself. "Deprecated since an older version" speaks of a function.
_SAYS_OUTDATED = re.compile(
    r"(?i)(?:you(?:.re| are) (?:\w+ )?(?:viewing|reading|looking|browsing)|\bthis is\b"
    r"|\bth(?:is|ese) (?:\w+ )?(?:documentation|docs?|document|pages?|manual|guide|version|site)\b).{0,100}?"
    r"(?:(?:(?<=is )|(?<=ing )|(?<![.!?] )\b(?:for|of|at|to|covers|describes|documents) )(?:an? |the )?"
    r"(?:old(?:er)?|outdated|previous|earlier|unsupported|unreleased|development|archived|legacy|unmaintained)"
    r" (?:\w+ ){0,2}(?:version|release|documentation|docs)"
    r"|no longer (?:\w+ ){0,2}(?:maintained|updated)|not (?:for )?the (?:latest|current) (?:\w+ )?(?:version|release)"
    r"|\b(?:is|are) (?:outdated|out.of.date|archived|unmaintained))"
)
_ABOUT_THE_DOCS = re.compile(r"(?i)\bdoc(?:s|ument|umentation)?\b|\b(?:pages?|manual|guide|site|version|release)\b")


def read_manual(html: str, dom: Dom, resolver: Resolver) -> Manual | None:
    """Return None for a page that shows no sign of being part of a manual."""
    generator = generator_of(html)
    versions = filter(None, map(_A_VERSION.search, _version_texts(dom, generator)))
    following = dom.marked("next_chapter") + dom.related("next", "link", "a") + dom.select("a[accesskey=n i]")
    urls = (resolver.elsewhere(link.attrs.sget("href")) for link in following)
    manual = Manual(generator, next((found[1] for found in versions), ""), next(filter(None, urls), ""))
    return manual if any(manual) else None


def _version_texts(dom: Dom, generator: str) -> Iterator[str]:
    """Yield the texts that may name the version, the surest first."""
    for name in _VERSION_TAGS if generator else _VERSION_TAGS[:-1]:  # Elsewhere, "version" is that of the site's code.
        yield from dom.meta.get(name, ())
    yield from (node.text()[:100] for node in dom.marked("version"))
    for title in dom.tagged("title")[:1]:
        if found := _VERSION_IN_TITLE.search(one_line(title.text())[-300:]):
            yield found[1] or found[2]


def find_banner(dom: Dom) -> Node | None:
    """Find the notice that these docs are for an old or an unreleased version. What is hidden must have gone by now."""
    for node in dom.marked("outdated"):
        if node.tag != "body" and 0 < size_of(node) <= MAX_BANNER:
            return node
    boxes = [dom.body, *filter(_is_in_the_page, dom.tagged("main", "article")[:4]), *dom.select("[role=main]")[:1]]
    openers = [child for box in boxes for child in islice(box.iter(), 3)]
    named = [node for name, node in dom.ids.items() if _BANNER_NAMES.search(name) and _is_in_the_page(node)]
    for node in (dom.select(_BANNER_ROLES) + dom.with_class(_BANNER_NAMES) + named)[:_MAX_CANDIDATES] + openers:
        if node.tag in ("div", "aside", "section", "p", "blockquote") and not node.css_first("h1,pre,nav,li"):
            text = one_line(node.text(separator=" ")[: 4 * MAX_BANNER])
            if len(text) <= MAX_BANNER and _ABOUT_THE_DOCS.search(text) and _SAYS_OUTDATED.search(text):
                return node
    return None


def _is_in_the_page(node: Node) -> bool:
    """Tell whether an element has survived cleaning. `dom.ids` also holds those that were removed."""
    return enclosing(node, {"body"}, 30) is not None
