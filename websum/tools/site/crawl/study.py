"""What a crawl learns from one page: its links, how promising each is, and how well the page itself answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from websum.core.document import Document, Link
from websum.excerpt.question import parse_question
from websum.excerpt.rank import coverage, rank, rank_texts
from websum.excerpt.rank.missing import not_in
from websum.text.links import strip_links
from websum.text.words import words
from websum.tools.site.crawl.arguments import CrawlArguments
from websum.tools.site.crawl.traps import family_of, vocabulary
from websum.tools.site.scope import link_words

_BEST_PASSAGES = 3


@dataclass(frozen=True, slots=True)
class Study:
    links: dict[str, tuple[str, float]]  # By page key: the URL and its promise.
    relevance: float
    fingerprint: int  # Equal for the same text under two URLs.
    asked_words: set[str]  # Those of the context that it has.
    words: set[int]  # Only for a page that may be part of a trap.


def study(
    asked_url: str,
    document: Document,
    links: Sequence[Link],
    asked: CrawlArguments,
    locate: Callable[[str], tuple[str, str]],
) -> Study:
    """`locate` gives a link's page key and URL, both empty for one that is not to be followed."""
    context, keywords = asked.context, asked.keywords
    located = [(link, *place) for link in links if (place := locate(link.url.partition("#")[0]))[0]]
    scores = (
        rank_texts((link_words(link) for link, _, _ in located), context, keywords) if context else [0.0] * len(located)
    )
    best = (
        [p for p in rank([document.whole()], context, keywords).passages[:_BEST_PASSAGES] if p.score] if context else []
    )
    relevance = coverage(context, best, keywords) if best else 0.0
    found: dict[str, tuple[str, float]] = {}
    for (_, key, url), score in zip(located, scores, strict=True):
        if key not in found or score > found[key][1]:
            found[key] = url, round(score, 3)
    sought = {*words(context), *parse_question(context).names}
    asked_words = sought - set(not_in(sought, [document.markdown]))
    trap_words = vocabulary(document.markdown) if family_of(asked_url) else set()
    return Study(found, round(relevance, 3), hash(strip_links(document.markdown)), asked_words, trap_words)
