"""Title, author, date, language and canonical URL, from JSON-LD, meta tags and microdata."""

from __future__ import annotations

import contextlib
import html
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from websum.convert.html.characters import one_line
from websum.convert.html.content.layout import Declared
from websum.convert.html.dom import Dom, Node, Rules
from websum.convert.html.urls import Resolver
from websum.core.document import Metadata
from websum.text.dates import iso_date

MAX_FIELD_LENGTH = 300

_TITLES = ("citation_title", "og:title", "twitter:title", "dc.title")
_AUTHORS = ("citation_author", "author", "article:author", "dc.creator", "dcterms.creator", "parsely-author", "byl")
_DATES = (
    *("article:published_time", "citation_publication_date", "citation_date", "datepublished", "dc.date.issued"),
    *("dcterms.issued", "dcterms.created", "dc.date", "parsely-pub-date", "pubdate", "publish-date", "date"),
)
_BYLINES = Rules("[itemprop=author] [itemprop=name], a[rel=author], .byline .author, .p-author")
_DATELINES = Rules("[itemprop=datePublished], time[pubdate], time.published, time.entry-date, .dt-published")
_WORKS = re.compile(r"Article|Posting|Report|Recipe|Review|Question|HowTo|Book|VideoObject")
_TITLE_SEPARATOR = r"\s+[-|–—·•»:]+\s+"


def read_metadata(dom: Dom, resolver: Resolver) -> Metadata:
    meta = dom.meta
    works = sorted(dom.linked_data, key=lambda item: not _WORKS.search(str(item.get("@type"))))
    work = next((item for item in works if re.search(rf"{_WORKS.pattern}|Page", str(item.get("@type")))), {})

    def tagged(names: Iterable[str]) -> Iterator[str]:
        return (meta[name][0] for name in names if name in meta)

    def authors() -> Iterator[str]:
        yield ", ".join(dict.fromkeys(_names(work.get("author"), works)))
        yield from ("; ".join(dict.fromkeys(meta[name])) for name in _AUTHORS if name in meta)
        yield from (node.attrs.sget("content") or node.text() for node in dom.select(_BYLINES)[:1])

    def dates() -> Iterator[str]:
        yield json_text(work.get("datePublished"))
        yield from tagged(_DATES)
        for node in dom.select(_DATELINES)[:1] or dom.body.css("article time[datetime]")[:1]:
            yield node.attrs.sget("datetime") or node.attrs.sget("content") or node.text()

    root = dom.tree.root
    languages = [root.attrs.sget("lang"), root.attrs.sget("xml:lang")] if root else []
    languages += [*tagged(("content-language", "og:locale", "dc.language")), json_text(work.get("inLanguage"))]
    canonical = [link.attrs.sget("href") for link in dom.tree.tags("link") if _is_canonical(link)] + [
        *tagged(["og:url"])
    ]
    return Metadata(
        title=_title(dom, _first([*tagged(_TITLES)]), _first(tagged(["og:site_name"]))),
        author=re.sub(r"(?i)^by ", "", _first(name for name in authors() if "://" not in name)),
        published=_first(map(_published, dates())),
        language=_first(map(_language_tag, languages)),
        canonical_url=next((url for url in map(resolver.absolute, filter(None, canonical)) if url[:4] == "http"), ""),
    )


def read_declared(dom: Dom, title: str) -> Declared:
    description = _first(text for name in ("description", "og:description") for text in dom.meta.get(name, ()))
    kinds = [*dom.meta.get("og:type", ()), *(str(item.get("@type"))[:100] for item in dom.linked_data[:100])]
    return Declared(title, description, " ".join(kinds))


def as_list(value: object) -> list[Any]:
    """JSON-LD leaves out the brackets around one value."""
    return value if isinstance(value, list) else [value]


def _title(dom: Dom, declared: str, site: str) -> str:
    in_tab = _first([node.text()] if (node := dom.tree.css_first("title:not(svg title)")) else [])
    # Some sites declare one title, their own name, on every page.
    title = (declared if declared != site else "") or in_tab or declared
    if site:
        title = re.sub(rf"{_TITLE_SEPARATOR}{re.escape(site)}$", "", title)
    return title or _first(node.text() for node in dom.tree.tags("h1")[:1])


def _is_canonical(link: Node) -> bool:
    return "canonical" in link.attrs.sget("rel").lower().split()


def _names(author: object, items: list[dict[str, Any]]) -> Iterator[str]:
    for person in author[:20] if isinstance(author, list) else [author]:
        if isinstance(person, dict):
            same = (item for item in items if "@id" in person and item.get("@id") == person["@id"])
            person = person.get("name") or next(same, {}).get("name")
        if name := json_text(person):
            yield name


def json_text(value: object) -> str:
    # JSON can spell half of a surrogate pair, which UTF-8 cannot.
    return html.unescape(value).encode(errors="ignore").decode() if isinstance(value, str) else ""


def _first(candidates: Iterable[str]) -> str:
    return next(filter(None, map(one_line, candidates)), "")[:MAX_FIELD_LENGTH]


def _language_tag(text: str) -> str:
    tag = re.match(r"\s*([A-Za-z]{2,3})((?:[-_][A-Za-z0-9]{2,8}){0,3})\b", text)
    return tag[1].lower() + tag[2].replace("_", "-") if tag else ""


def _published(text: str) -> str:
    """As exact as the page is: a moment, a day, a month or a year."""
    text = one_line(text)[:100]
    if ":" in text:
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(text).isoformat(timespec="seconds")
    return text if re.fullmatch(r"[12]\d{3}(-\d\d)?", text) else iso_date(text)
