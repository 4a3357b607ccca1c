"""Reads what a page declares for machines, in JSON-LD, meta tags and microdata.

That is its title, author, date, language and canonical URL, and the facts of a product, which a shop may show to people
only as stars, or not at all.
"""

from __future__ import annotations

import contextlib
import html
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from websum.convert.html.content.units import Declared
from websum.convert.html.dom import Dom, Node, ancestors
from websum.convert.html.links import Resolver
from websum.convert.writing import one_line
from websum.core.document import Metadata
from websum.text.dates import iso_date

MAX_FIELD_LENGTH = 300  # A title or an author is cut to this many characters.

_TITLES = ("citation_title", "og:title", "twitter:title", "dc.title")
_AUTHORS = ("citation_author", "author", "article:author", "dc.creator", "dcterms.creator", "parsely-author", "byl")
_DATES = (
    *("article:published_time", "citation_publication_date", "citation_date", "datepublished", "dc.date.issued"),
    *("dcterms.issued", "dcterms.created", "dc.date", "parsely-pub-date", "pubdate", "publish-date", "date"),
)
_BYLINES = "[itemprop=author] [itemprop=name], a[rel=author], .byline .author, .p-author"
_DATELINES = "[itemprop=datePublished], time[pubdate], time.published, time.entry-date, .dt-published"
_WORKS = re.compile(r"Article|Posting|Report|Recipe|Review|Question|HowTo|Book|VideoObject")
_BEFORE_THE_SITES_NAME = re.compile(r" [-|–—·•»:]+ $")

MAX_VALUE_LENGTH = 80  # A fact about a product that has more characters is left out.

_IDENTIFIERS = ("brand", "sku", "mpn", "gtin", "gtin8", "gtin12", "gtin13", "gtin14", "isbn")
_NESTED = {
    "offers": ("price", "lowPrice", "highPrice", "priceCurrency", "availability"),
    "aggregateRating": ("ratingValue", "bestRating", "reviewCount", "ratingCount"),
}
_MICRODATA = '[itemtype$="schema.org/Product"]'
_SPEAKS_OF_STOCK = re.compile(r"(?i)\bstock\b|sold out|unavailable|available|order")


def read_metadata(dom: Dom, resolver: Resolver) -> Metadata:
    """Take each field from the surest source that has it."""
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
        yield _json_text(work.get("datePublished"))
        yield from tagged(_DATES)
        for node in dom.select(_DATELINES)[:1] or dom.select("article time[datetime]")[:1]:
            yield node.attrs.sget("datetime") or node.attrs.sget("content") or node.text()

    root = dom.tree.root
    languages = [root.attrs.sget("lang"), root.attrs.sget("xml:lang")] if root else []
    languages += [*tagged(("content-language", "og:locale", "dc.language")), _json_text(work.get("inLanguage"))]
    canonical = [*(link.attrs.sget("href") for link in dom.related("canonical", "link")), *tagged(["og:url"])]
    return Metadata(
        title=_title(dom, _first(tagged(_TITLES)), _first(tagged(["og:site_name"]))),
        author=re.sub(r"(?i)^by ", "", _first(name for name in authors() if "://" not in name)),
        published=_first(map(_published, dates())),
        language=_first(map(_language_tag, languages)),
        canonical_url=next((url for url in map(resolver.absolute, filter(None, canonical)) if url[:4] == "http"), ""),
    )


def read_declared(dom: Dom, title: str) -> Declared:
    """Gather what the classifier is told of a page's head."""
    description = _first(text for name in ("description", "og:description") for text in dom.meta.get(name, ()))
    kinds = [*dom.meta.get("og:type", ()), *(str(item.get("@type"))[:100] for item in dom.linked_data[:100])]
    return Declared(title, description, " ".join(kinds))


def as_list(value: object) -> list[Any]:
    """Return a JSON-LD value as a list, since the brackets around one value may be left out."""
    return value if isinstance(value, list) else [value]


def encodable(text: str) -> str:
    """Drop any half of a surrogate pair, which JSON can spell and UTF-8 cannot."""
    return text.encode(errors="ignore").decode()


def _title(dom: Dom, declared: str, site: str) -> str:
    """Choose between the declared title and that in the browser's tab, and take the site's name off its end."""
    in_tab = _first([node.text()] if (node := dom.tree.css_first("title:not(svg title)")) else [])
    # Some sites declare one title, their own name, on every page.
    title = (declared if declared != site else "") or in_tab or declared
    if site and title.endswith(site) and (separator := _BEFORE_THE_SITES_NAME.search(title.removesuffix(site))):
        title = title[: separator.start()]
    return title or _first(node.text() for node in dom.tagged("h1")[:1])


def _names(author: object, items: list[dict[str, Any]]) -> Iterator[str]:
    """Yield the names of the authors in a JSON-LD value, which may refer to other `items` by their ids."""
    for person in author[:20] if isinstance(author, list) else [author]:
        if isinstance(person, dict):
            same = (item for item in items if "@id" in person and item.get("@id") == person["@id"])
            person = person.get("name") or next(same, {}).get("name")
        if name := _json_text(person):
            yield name


def _json_text(value: object) -> str:
    return encodable(html.unescape(value)) if isinstance(value, str) else ""


def _first(candidates: Iterable[str]) -> str:
    return next(filter(None, map(one_line, candidates)), "")[:MAX_FIELD_LENGTH]


def _language_tag(text: str) -> str:
    tag = re.match(r"\s*([A-Za-z]{2,3})((?:[-_][A-Za-z0-9]{2,8}){0,3})\b", text)
    return tag[1].lower() + tag[2].replace("_", "-") if tag else ""


def _published(text: str) -> str:
    """Return a date in ISO 8601, as exact as the page has it: a moment, a day, a month or a year."""
    text = one_line(text)[:100]
    if ":" in text:
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(text).isoformat(timespec="seconds")
    return text if re.fullmatch(r"[12]\d{3}(-\d\d)?", text) else iso_date(text)


def read_product(dom: Dom) -> dict[str, str]:
    """Return a product's facts by schema.org's names, or nothing unless the page is about one product."""
    products = [item for item in dom.linked_data if re.search(r"\bProduct(?:Group)?\b", str(item.get("@type"))[:99])]
    if len({_fact(product.get("name")) for product in products}) == 1:
        facts = {name: products[0].get(name) for name in _IDENTIFIERS}
        for key, names in _NESTED.items():
            parts = as_list(products[0].get(key))
            for name in names:  # Of several offers, only what is true of all is kept.
                values = {_fact(part.get(name)) for part in parts if isinstance(part, dict)}
                facts[name] = values.pop() if len(values) == 1 else None
    elif not products and len(scopes := dom.select(_MICRODATA)) == 1:
        declared = scopes[0].css("meta[itemprop],link[itemprop]")
        names = (*_IDENTIFIERS, *(name for names in _NESTED.values() for name in names))
        own = (node for node in reversed(declared) if node.attrs.get("itemprop") in names and not _in_a_review(node))
        facts = {node.attrs.sget("itemprop"): node.attrs.get("content") or node.attrs.get("href") for node in own}
    else:
        return {}
    return {name: text for name, value in facts.items() if (text := _fact(value))}


def add_product_facts(dom: Dom, facts: dict[str, str]) -> None:
    """Add the facts that the content lacks after it. Where the two may differ, what people see stands alone."""
    shown = dom.body.text(separator=" ")
    lacking = {name: fact for name, fact in facts.items() if not re.search(rf"(?<!\w){re.escape(fact)}(?!\w)", shown)}
    if _SPEAKS_OF_STOCK.search(shown):
        lacking.pop("availability", None)
    prices = [name for name in lacking if name.lower().endswith("price")]
    for name in prices if re.search(r"[$€£¥₹] ?\d|\d ?[€£¥₹]", shown) else ():
        del lacking[name]
    for name, companions in (("priceCurrency", prices), ("bestRating", ["ratingValue"])):
        if not lacking.keys() & companions:
            lacking.pop(name, None)
        elif name in facts:
            lacking[name] = facts[name]
    if lacking:
        listed = "; ".join(f"{name} {value}" for name, value in lacking.items())
        dom.body.insert_child(dom.element("p", f"[product data: {listed}]", "p"), move=True)


def _in_a_review(node: Node) -> bool:
    return any(parent.attrs.sget("itemprop").startswith("review") for parent in ancestors(node, 6))


def _fact(value: object) -> str:
    """Return a JSON-LD value as a short text, or "" if it is none."""
    value = value.get("name") if isinstance(value, dict) else value
    text = str(value) if isinstance(value, int | float) and value else one_line(_json_text(value))
    return re.sub(r"^https?://schema\.org/", "", text) if len(text) <= MAX_VALUE_LENGTH else ""
