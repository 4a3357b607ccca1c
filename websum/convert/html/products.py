"""What a shop declares about a product for machines, and shows to people only as stars, or not at all."""

from __future__ import annotations

import re
from html import escape

from websum.convert.html.characters import one_line
from websum.convert.html.dom import Dom, Node, Rules, ancestors
from websum.convert.html.metadata import as_list, json_text

MAX_VALUE_LENGTH = 80

_IDENTIFIERS = ("brand", "sku", "mpn", "gtin", "gtin8", "gtin12", "gtin13", "gtin14", "isbn")
_NESTED = {
    "offers": ("price", "lowPrice", "highPrice", "priceCurrency", "availability"),
    "aggregateRating": ("ratingValue", "bestRating", "reviewCount", "ratingCount"),
}
_MICRODATA = Rules('[itemtype$="schema.org/Product"]')
_SPEAKS_OF_STOCK = re.compile(r"(?i)\bstock\b|sold out|unavailable|available|order")


def read_product(dom: Dom) -> dict[str, str]:
    """By schema.org's names. Empty unless the page is about one product."""
    products = [item for item in dom.linked_data if re.search(r"\bProduct(?:Group)?\b", str(item.get("@type"))[:99])]
    if len({_text(product.get("name")) for product in products}) == 1:
        facts = {name: products[0].get(name) for name in _IDENTIFIERS}
        for key, names in _NESTED.items():
            parts = as_list(products[0].get(key))
            for name in names:  # Of several offers, only what is true of all.
                values = {_text(part.get(name)) for part in parts if isinstance(part, dict)}
                facts[name] = values.pop() if len(values) == 1 else None
    elif not products and len(scopes := dom.select(_MICRODATA)) == 1:
        declared = scopes[0].css("meta[itemprop],link[itemprop]")
        names = (*_IDENTIFIERS, *(name for names in _NESTED.values() for name in names))
        own = (node for node in reversed(declared) if node.attrs.get("itemprop") in names and not _in_a_review(node))
        facts = {node.attrs.sget("itemprop"): node.attrs.get("content") or node.attrs.get("href") for node in own}
    else:
        return {}
    return {name: text for name, value in facts.items() if (text := _text(value))}


def add_product_facts(dom: Dom, facts: dict[str, str]) -> None:
    """After the content, those that it lacks. Where the two may differ, what people are shown stands alone."""
    shown = dom.body.text(separator=" ")
    lacking = {
        name: value for name, value in facts.items() if not re.search(rf"(?<!\w){re.escape(value)}(?!\w)", shown)
    }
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
        line = dom.tree.create_node("p")
        line.inner_html = escape(f"[product data: {'; '.join(f'{name} {value}' for name, value in lacking.items())}]")
        dom.body.insert_child(line, move=True)


def _in_a_review(node: Node) -> bool:
    return any(parent.attrs.sget("itemprop").startswith("review") for parent in ancestors(node, 6))


def _text(value: object) -> str:
    value = value.get("name") if isinstance(value, dict) else value
    text = str(value) if isinstance(value, int | float) and value else one_line(json_text(value))
    return re.sub(r"^https?://schema\.org/", "", text) if len(text) <= MAX_VALUE_LENGTH else ""
