"""`research`: search in several ways, read the results, and return numbered quotes with a grade."""

from __future__ import annotations

from websum.core.result import Result
from websum.runtime.deadline import in_thread
from websum.tools.base import Call, Tool
from websum.tools.research.arguments import DEPTHS, Research
from websum.tools.research.evidence.filters import MAX_PAGES
from websum.tools.research.evidence.inquiry import Inquiry
from websum.tools.research.evidence.queries import MAX_SUB_QUERIES, derived_queries, distinct, topics_of
from websum.tools.research.evidence.sessions import cited_reply
from websum.tools.research.index_pages import promising_links
from websum.tools.research.reply import ResearchReply
from websum.tools.research.report import Report

_RETRY_PAGES = 4


async def research(call: Call, args: Research) -> Result:
    budget, depth = call.budget(args.max_tokens), DEPTHS[args.depth]
    own = distinct(args.sub_queries)[:MAX_SUB_QUERIES]
    sub_queries = own or (derived_queries(args.query) if args.depth != "fast" else [])
    inquiry = Inquiry(
        call,
        args,
        question="\n".join(distinct([args.query, args.objective, *own])),
        topics=topics_of(args.query, own),
        max_age=args.max_age,
        deadline=call.deadline(args.deadline, depth.seconds),
    )
    retries = not inquiry.saved and (depth.retries if args.auto_retry is None else args.auto_retry)
    later = (0 if inquiry.saved else depth.linked_pages) + _RETRY_PAGES * retries
    total = min(args.max_pages or depth.pages + later, MAX_PAGES)
    # Some of max_pages is held back for the steps that can only follow the first reading.
    await inquiry.gather([args.query, *(own if inquiry.saved else sub_queries)], total - min(later, total // 2))
    if depth.linked_pages and not inquiry.saved:
        with inquiry.timed("read"):
            links = await promising_links(inquiry)
            await inquiry.pages.add(links, min(depth.linked_pages, total - len(inquiry.pages.read)))
    await inquiry.choose(budget)
    retried = retries and await inquiry.retry_if_weak(budget, min(_RETRY_PAGES, total - len(inquiry.pages.read)))
    if args.depth != "fast":
        await inquiry.let_the_model_choose(budget, inquiry.deadline if args.deadline else call.model_deadline())
    report = None
    if args.depth == "deep":
        topics = own or (inquiry.topics if len(inquiry.topics) > 1 else [args.query, *sub_queries])
        report = await in_thread(Report, inquiry, topics, budget)
    return await cited_reply(
        call, args.session_id, budget, ResearchReply(inquiry, args, budget, report, retried).compose
    )


TOOL = Tool(
    "research",
    "Search the web, read the results, and get word-for-word passages numbered [n], with a grade of the evidence.",
    Research,
    research,
    positional="query",
)
