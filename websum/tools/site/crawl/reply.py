"""A finished or interrupted crawl as a Result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from websum.core.budget import Budget, line_cost, take
from websum.core.errors import WebsumError
from websum.core.render import clip, one_line
from websum.core.result import NextCall, Result, Source
from websum.excerpt.question import parse_question
from websum.net.secrets import without_credentials
from websum.reader.notes import saved_copies
from websum.runtime.deadline import in_thread
from websum.text.plural import plural
from websum.text.tokens import count_tokens
from websum.tools.base import Call
from websum.tools.site.crawl.arguments import MCP_LIMITS, OTHER_LIMITS, CrawlArguments
from websum.tools.site.crawl.crawler import Crawler
from websum.tools.site.crawl.record import Record
from websum.tools.site.scope import cause

if TYPE_CHECKING:
    from websum.excerpt.choice import Choice

_SKIPPED = {
    "robots": "that robots.txt forbids",
    "trap": "into calendar or query-string traps",
    "unsaved": "to pages that are not saved",
}
_TITLE_TOKENS = 14


async def reply(call: Call, args: CrawlArguments, crawler: Crawler, deadline: float, notes: tuple[str, ...]) -> Result:
    record, budget = crawler.record, call.budget(args.max_tokens)
    choice = await _choose(call, args, crawler, budget.limit, deadline) if args.context else None
    has_secret = without_credentials(crawler.url) != crawler.url  # The next call would have to repeat it.
    base = Result(
        "partial" if record.state == "unfinished" or record.failures or crawler.incomplete else "success",
        summary=_summary(crawler),
        data=_data(record, with_lists=budget.structured == "off"),  # The envelope must fit where a model reads it.
        truncated=record.state != "complete",
        notes=(*_notes(args, crawler), *notes),
        next=None if has_secret else _next_call(call, args, crawler),
        attempts=crawler.attempts,
    )
    if missing := await in_thread(_not_found, args, crawler, choice):
        base = replace(base, notes=(f"Not in the pages that were read: {', '.join(missing)}.", *base.notes))
    elif choice and choice.found and choice.ranking.is_weak and not args.keywords:
        base = replace(base, notes=("Weak match; add keywords, or try another start URL.", *base.notes))
    if choice and choice.found:
        base = replace(base, status="partial" if choice.partial else base.status, notes=base.notes + choice.notes)

        def with_passages(room: int) -> Result:
            passages = choice.pack(room, budget.cost)
            quoted = dict.fromkeys(passage.document for passage in passages)
            said = f"Passages chosen by {choice.chooser}." if passages else "No passage fits; raise max_tokens."
            sources = tuple(map(Source.of, quoted))
            return replace(base, sources=sources, passages=tuple(passages), truncated=True, notes=(*base.notes, said))

        return await in_thread(_fit, budget, with_passages)
    if args.context:
        base = replace(base, notes=(*base.notes, "No page matches the context. Try other words, or another start URL."))

    # What an earlier call listed comes last, or a reply that is cut would show the same pages each time.
    pages = record.pages[crawler.resumed_at :] + record.pages[: crawler.resumed_at]

    def with_list(room: int) -> Result:
        every = (f"{page.url} {one_line(clip(page.title, _TITLE_TOKENS))}".strip() for page in pages)
        lines = take(every, room, line_cost)
        listed = replace(base, sources=(Source(record.arguments["url"], lines=tuple(lines)),) if lines else ())
        if len(lines) == len(record.pages):
            return listed
        said = f"Listed: {len(lines)} of {len(pages)}. Raise max_tokens for the rest."
        return replace(listed, truncated=True, notes=(*base.notes, said))

    return await in_thread(_fit, budget, with_list)


def _not_found(args: CrawlArguments, crawler: Crawler, choice: Choice | None) -> list[str]:
    """Only the relevant pages are ranked, so a word must be missing from each of the others too."""
    missing = choice.ranking.missing.words if choice else parse_question(args.context).names
    return [word for word in missing if not crawler.resumed_at and word not in crawler.words_seen]


def _fit(budget: Budget, compose: Callable[[int], Result]) -> Result:
    """The next call repeats the URL and the context. Where it leaves no room for one whole block, it goes."""
    result = budget.fit(compose)
    cut = [passage.end < passage.document.blocks[passage.first - 1].end for passage in result.passages]
    is_crowded = not result.sources or (cut == [True] and count_tokens(str(result.next)) > budget.limit // 4)
    return budget.fit(lambda room: replace(compose(room), next=None)) if is_crowded else result


def _next_call(call: Call, args: CrawlArguments, crawler: Crawler) -> NextCall | None:
    following = crawler.record.next_call((MCP_LIMITS if call.over_mcp else OTHER_LIMITS)["max_pages"])
    if following and crawler.is_stuck and args.deadline:
        return replace(following, arguments=following.arguments | {"deadline": 2 * args.deadline})
    return following


async def _choose(call: Call, args: CrawlArguments, crawler: Crawler, limit: int, deadline: float) -> Choice | None:
    scopes = []
    for page in crawler.best_pages():
        with suppress(WebsumError):  # A page of an earlier run may have been deleted since.
            document = crawler.documents.get(page.ref) or (await call.services.reader.read(page.ref)).document
            scopes.append(replace(document.whole(), links="strip"))
    if not scopes:
        return None
    return await call.services.excerpter.choose(
        scopes, args.context, keywords=args.keywords, budget=limit, deadline=deadline, use_model=False
    )


def _summary(crawler: Crawler) -> str:
    record = crawler.record
    earlier = f", {crawler.resumed_at} of them before resuming" if crawler.resumed_at else ""
    waiting = f"; {len(record.waiting)} more found" if record.waiting else ""
    return f"Read {plural(len(record.pages), 'page')}{earlier}{waiting}."


def _notes(args: CrawlArguments, crawler: Crawler) -> Iterator[str]:
    """The weightiest first: a small budget keeps only that."""
    record = crawler.record
    if crawler.site_is_failing:
        yield "Stopped, since the site keeps failing. The same call resumes the crawl; wait a while first."
    elif record.state == "unfinished":
        slowed = f" The site asks for {crawler.delay:g} s between pages." if crawler.delay else ""
        yield f"Stopped by the deadline; the same call resumes the crawl.{slowed}"
    elif record.state == "answered":
        yield "Stopped at the pages that the site's index names."
    if record.failures:
        causes = Counter(failure.code for failure in record.failures).most_common(3)
        listed = ", ".join(cause(code) for code, _ in causes)
        yield f"{plural(len(record.failures), 'page')} failed ({listed})."
    if record.skipped:
        reasons = (f"{plural(count, 'link')} {_SKIPPED[reason]}" for reason, count in record.skipped.items())
        yield f"Skipped {' and '.join(reasons)}."
    if record.state == "at max_pages" and args.max_pages == MCP_LIMITS["max_pages"]:
        yield "To reach other pages, narrow include_paths or start elsewhere."
    if record.state == "complete" and args.max_depth and (deeper := crawler.too_deep - crawler.frontier.depths.keys()):
        yield f"Beyond max_depth: {plural(len(deeper), 'more page')}."
    if record.state == "complete" and record.asked == 1 and args.max_depth and not record.skipped:
        patterns = " that the path patterns allow" if args.include_paths or args.exclude_paths else ""
        yield f"The start page links to no other page of the site{patterns}. Try another start URL."
    if crawler.frontier.overflowed:
        yield "The site has more links than a crawl keeps. Crawl it in parts, with include_paths."
    for note, count in crawler.page_notes.most_common(2):
        yield f"{plural(count, 'page')}: {note}"
    yield from saved_copies(crawler.ages)


def _data(record: Record, *, with_lists: bool) -> dict[str, Any]:
    counts = {"state": record.state, "read": len(record.pages), "waiting": len(record.waiting)}
    if not with_lists:
        return counts
    return counts | {
        "pages": [{"url": page.url, "title": page.title, "ref": page.ref} for page in record.pages],
        "failed": [{"url": failure.lead.url, "code": failure.code} for failure in record.failures],
        "skipped": record.skipped,
    }
