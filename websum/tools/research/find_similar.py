"""`find_similar`: pages like a given one, on other sites."""

from __future__ import annotations

import asyncio
import math
import re
import time
from collections import Counter
from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from websum.core.document import Document
from websum.core.errors import ConversionError
from websum.core.result import Result
from websum.net.urls import owner_domain
from websum.runtime.deadline import in_thread
from websum.search import SearchQuery
from websum.text.links import strip_links
from websum.text.words import terms, words
from websum.tools.arguments import Arguments, Deadline, Keywords, MaxAge, MaxTokens, Question, Url
from websum.tools.base import Call, Tool
from websum.tools.research.arguments import MAX_RESULTS, AllowedDomains, BlockedDomains, lowered_note, with_more_tokens
from websum.tools.research.findings import ResultPage, SearchFindings
from websum.tools.research.listing import ListedResult, hit_source, list_results, page_entry
from websum.tools.research.queries import distinct, search_words

_SECONDS = 30
_SAMPLE = 30_000  # So many characters from a page's start say what it is about.
_KEYWORDS = 6  # So many of a page's words are searched for.
_SPARE_PAGES = 2  # So many pages are read beyond the limit, since some turn out to be unlike the original.
_KEYWORD_LENGTHS = range(3, 26)
_LEAST_SIMILARITY = 0.05  # Two pages are alike from this cosine of their word counts.
_NONE_FOUND = "No similar page was found on another site. Say in context what matters, or search for the subject."
_TITLE_SEPARATOR = re.compile(r" [|·•–—-] | :: ")


class FindSimilarArguments(Arguments):
    synonyms: ClassVar = {"count": "limit", "num_results": "limit", "query": "context", "timeout": "deadline"}
    unlisted: ClassVar = frozenset({"keywords", "max_age", "deadline"})

    url: Url = Field(description="A URL or a saved ref.")
    context: Question = Field("", description="The aspect that matters.")
    keywords: Keywords = Field("", description="Words that the passages should have, comma-separated.")
    limit: int = Field(5, ge=1, description="Pages, up to 25.")
    allowed_domains: AllowedDomains = Field(default_factory=list)
    blocked_domains: BlockedDomains = Field(default_factory=list)
    max_tokens: MaxTokens = None
    max_age: MaxAge = None
    deadline: Deadline = None


async def find_similar(call: Call, args: FindSimilarArguments) -> Result:
    budget, deadline = call.budget(args.max_tokens), call.deadline(args.deadline, _SECONDS)
    found = SearchFindings(call, SearchQuery("", allowed_domains=tuple(args.allowed_domains)), args.max_age, deadline)
    call.progress("reading the page")
    try:
        async with asyncio.timeout(found.until - time.monotonic()):
            original = (await call.services.reader.read(args.url, max_age=args.max_age)).document
    except TimeoutError:
        return Result("partial", notes=("The deadline passed while the page was read. Call again with a longer one.",))
    queries = await in_thread(_queries, original, args.context)
    if not queries:
        raise ConversionError("empty", "The page has no words to search for.", "Search for its subject instead.")
    blocked, limit = (*filter(None, [owner_domain(original.url)]), *args.blocked_domains), min(args.limit, MAX_RESULTS)
    found.filters = replace(found.filters, blocked_domains=blocked)
    alike = await in_thread(_most_alike, original, await found.gather(queries, limit + _SPARE_PAGES))
    question = args.context or " ".join(queries)
    entries = await asyncio.gather(*(page_entry(found, one, question, args.keywords, budget) for one in alike[:limit]))
    if not entries:  # What could not be read is still a lead.
        entries = [ListedResult(hit_source(hit)) for hit in (*found.late, *found.failed)][:limit]
    notes = (*found.notes(), *lowered_note("limit", args.limit, MAX_RESULTS), *([] if entries else [_NONE_FOUND]))
    base = replace(found.base_result(), data={"queries": queries} if budget.structured == "off" else {}, notes=notes)
    more = with_more_tokens(call, "find_similar", args, budget, url=original.ref)
    return await list_results(entries, budget, base, more)


def _queries(document: Document, context: str) -> list[str]:
    """Return the title without the site's name, and the words that the page uses most."""
    headings = [document.heading_text(block) for block in document.blocks[:200] if block.level]
    title = _TITLE_SEPARATOR.split(document.metadata.title or next(iter(headings), ""))[0]
    prose = _prose(document)
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for text, weight in ((title, 3), (" ".join(headings), 1), (prose, 1)):
        for word, count in Counter(words(text)).items():
            if len(word) in _KEYWORD_LENGTHS and word[0].isalpha() and (stems := terms(word.lower())):
                counts[stems[0]] += weight * count
                spellings.setdefault(stems[0], word)
    # With no corpus to say which words are common, length stands in for rarity.
    best = sorted(counts, key=lambda stem: -counts[stem] * min(len(spellings[stem]), 8))[:_KEYWORDS]
    subjects = (title.replace('"', ""), " ".join(spellings[stem] for stem in best))
    return distinct(
        [f"{subject} {context and search_words(context)}".strip() for subject in subjects if terms(subject)]
    )


def _most_alike(original: Document, pages: list[ResultPage]) -> list[ResultPage]:
    """Order pages by the cosine of their word counts with the original's, which becomes their score."""
    own, alike = _profile(original), []
    for page in pages:
        score = sum(own.get(term, 0) * weight for term, weight in _profile(page.document).items())
        if score >= _LEAST_SIMILARITY and page.document.ref != original.ref:
            alike.append(replace(page, hit=replace(page.hit, score=score)))
    return sorted(alike, key=lambda page: -(page.hit.score or 0))


def _profile(document: Document) -> dict[str, float]:
    """Return a page's word counts as a vector of length 1."""
    weights = {term: 1 + math.log(count) for term, count in Counter(terms(_prose(document))).items()}
    length = math.hypot(*weights.values())
    return {term: weight / length for term, weight in weights.items()}


def _prose(document: Document) -> str:
    return strip_links(document.markdown[:_SAMPLE])


TOOL = Tool(
    "find_similar",
    "Find pages like a URL on other sites, each with its most relevant passages.",
    FindSimilarArguments,
    find_similar,
    positional="url",
)
