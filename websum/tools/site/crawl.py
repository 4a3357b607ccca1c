"""`crawl`: read and save the pages of one site, and return the passages that answer a question or the list of pages."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from websum.core.budget import Budget
from websum.core.render import clip, one_line
from websum.core.reply import Reply, build_reply
from websum.core.result import NextCall, Result, Source
from websum.net.secrets import without_credentials
from websum.reader.notes import saved_copies
from websum.runtime.deadline import in_thread
from websum.text.plural import plural
from websum.tools.base import Call, Tool
from websum.tools.site.arguments import MCP_LIMITS, OTHER_LIMITS, CrawlArguments
from websum.tools.site.crawl_record import Record
from websum.tools.site.crawler import Crawler
from websum.tools.site.findings import SiteFindings, findings_of
from websum.tools.site.visit import cause, url_named_by

_MCP_SECONDS = 60
_OTHER_SECONDS = 24 * 3600
_RANKING_SHARE = 0.15  # This share of the deadline is kept for choosing passages.
_MOST_RANKING_SECONDS = 4
_TITLE_TOKENS = 14
_SKIPPED = {
    "robots": "that robots.txt forbids",
    "trap": "into calendar or query-string traps",
    "unsaved": "to pages that are not saved",
}


async def crawl(call: Call, asked: CrawlArguments) -> Result:
    """Run one call of `crawl`."""
    args, notes = asked.within_limits(over_mcp=call.over_mcp)
    deadline = call.deadline(args.deadline, _MCP_SECONDS if call.over_mcp else _OTHER_SECONDS)
    reserved = min((deadline - call.started) * _RANKING_SHARE, _MOST_RANKING_SECONDS) if args.context else 0
    crawler = Crawler(call, args, await url_named_by(call, args.url), deadline - reserved)
    await crawler.run()
    record, budget = crawler.record, call.budget(args.max_tokens)
    findings = await findings_of(crawler.search, budget, deadline) if crawler.search else None
    base = Result(
        "partial" if record.state == "unfinished" or record.failures or crawler.has_partial_page else "success",
        summary=_summary(crawler),
        data=_data(record, with_lists=budget.structured == "off"),  # The envelope must fit where a model reads it.
        truncated=record.state != "complete",
        notes=(*_notes(args, crawler), *notes),
        attempts=crawler.visit.requests,
    )
    return await in_thread(_reply, crawler, findings, budget, base, _next_call(call, args, crawler))


def _reply(
    crawler: Crawler, findings: SiteFindings | None, budget: Budget, base: Result, more: NextCall | None
) -> Result:
    """Write the reply: the passages that answer if there are any, and otherwise the list of pages."""
    # What an earlier call listed comes last, or a reply that is cut would show the same pages each time.
    pages = crawler.record.pages[crawler.resumed_at :] + crawler.record.pages[: crawler.resumed_at]

    def write(reply: Reply) -> None:
        reply.offer(more)
        if findings:
            findings.write(reply)
        if findings and findings.choice:
            reply.truncated = True
            reply.note(f"Passages chosen by {findings.choice.chooser}." * bool(reply.passages))
            return
        lines = (f"{page.url} {one_line(clip(page.title, _TITLE_TOKENS))}".strip() for page in pages)
        if (listed := reply.add_lines(Source(crawler.record.arguments["url"]), lines)) < len(pages):
            reply.truncated = True
            reply.note(f"Listed: {listed} of {len(pages)}. Raise max_tokens for the rest.")

    return build_reply(budget, write, base)


def _next_call(call: Call, args: CrawlArguments, crawler: Crawler) -> NextCall | None:
    if without_credentials(crawler.url) != crawler.url:  # The call would have to repeat the secret.
        return None
    following = crawler.record.next_call((MCP_LIMITS if call.over_mcp else OTHER_LIMITS)["max_pages"])
    if following and crawler.is_stuck and args.deadline:
        return replace(following, arguments=following.arguments | {"deadline": 2 * args.deadline})
    return following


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
        slowed = f" The site asks for {crawler.visit.delay:g} s between pages." if crawler.visit.delay else ""
        yield f"Stopped by the deadline; the same call resumes the crawl.{slowed}"
    elif record.state == "answered":
        yield "Stopped at the pages that answer."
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


TOOL = Tool(
    "crawl",
    "Read and save the pages of one site, following links from `url`. "
    "With `context`, returns the best passages; without, the list of pages.",
    CrawlArguments,
    crawl,
    positional="url",
)
