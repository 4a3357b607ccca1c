"""`crawl`: read and save the pages of one site, and return the passages that answer a question."""

from __future__ import annotations

from websum.core.result import Result
from websum.tools.base import Call, Tool
from websum.tools.site.crawl.arguments import CrawlArguments

_MCP_SECONDS, _OTHER_SECONDS = 60, 24 * 3600
_RANKING_SHARE, _RANKING_SECONDS = 0.15, 4  # Of the deadline, kept for choosing passages.


async def crawl(call: Call, asked: CrawlArguments) -> Result:
    from websum.tools.site.crawl.crawler import Crawler
    from websum.tools.site.crawl.reply import reply

    args, notes = asked.within_limits(over_mcp=call.over_mcp)
    deadline = call.deadline(args.deadline, _MCP_SECONDS if call.over_mcp else _OTHER_SECONDS)
    reserved = min((deadline - call.started) * _RANKING_SHARE, _RANKING_SECONDS) if args.context else 0
    crawler = Crawler(call, args, deadline - reserved)
    await crawler.run()
    return await reply(call, args, crawler, deadline, notes)


TOOL = Tool(
    "crawl",
    "Read and save the pages of one site, following links from `url`. "
    "With `context`, returns the best passages; without, the list of pages.",
    CrawlArguments,
    crawl,
    positional="url",
)
