"""What the wording of `context` says about the kind of reply that is wanted."""

from __future__ import annotations

import re

_LINKS = re.compile(
    r"""\b(?: links? | hyperlinks? | urls? | hrefs? | enlaces? | liens? | ссылк\w+ )\b(?!\ (?:syntax|format|scheme))
    | \b(?:image|picture|photo|diagram|figure)s?\ (?:address|src|source) | 链接 | リンク
    | \baddress(?:es)?\ of\ (?:\w+\ ){0,3}(?:image|picture|photo|diagram|figure)""",
    re.IGNORECASE | re.VERBOSE,
)
_THE_PAGE_ITSELF = re.compile(
    r"""\b(?: summar(?:y|i[sz]e) | overview | tl;?dr | everything | outline | table\ of\ contents
    | (?:this|the|full|entire|whole)\ (?:web\ ?)?(?:page|site|article|document|paper|post|pdf|file|url)
    | (?:main|key)\ (?:points?|ideas?|topics?|takeaways?|findings|content)
    | (?:page|full|entire|whole|all)\ (?:the\ )?(?:contents?|text) )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_ASKING = (
    "brief briefly concise content contents describe details explain extract fetch get give information list please "
    "provide read return say short show tell"
)


def asks_for_links(context: str) -> bool:
    return bool(_LINKS.search(context))


def asks_for_overview(context: str) -> bool:
    """As in "summarize this page", whose words say nothing about where to look in it."""
    from websum.text.words import terms

    rest, mentions = _THE_PAGE_ITSELF.subn(" ", context)
    return bool(mentions) and set(terms(rest)) <= set(terms(_ASKING))
