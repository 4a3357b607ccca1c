"""`map_site`: the URLs of a site, from what the site says about itself, without reading its pages."""

from __future__ import annotations

import asyncio
import functools
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from websum.core.budget import line_cost
from websum.core.document import Link
from websum.core.errors import UsageError, WebsumError
from websum.core.render import one_line
from websum.core.reply import Reply, build_reply
from websum.core.result import NextCall, Result, Source
from websum.excerpt.question import parse_question
from websum.net.secrets import without_credentials
from websum.net.urls import page_key
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import checkpoint, in_thread
from websum.services import Services
from websum.text.plural import plural
from websum.tools.base import Call, Tool
from websum.tools.site.arguments import MAX_URLS, MapArguments
from websum.tools.site.formats import LLMS_TXT, OWN_INDEX, PAGE, SITEMAP, IndexEntry
from websum.tools.site.index import SiteIndex
from websum.tools.site.ordering import clues_for, rivals
from websum.tools.site.scope import SiteScope
from websum.tools.site.visit import SiteVisit, all_at_once, cause, url_named_by

MAX_CANDIDATES = 50_000  # The best MAX_URLS are chosen from so many.
_DEFAULT_SECONDS = 45
_KEPT_MAPS = 8
_KEPT_SECONDS = 900
_LABEL_CHARACTERS = 80
_BEST_SHOWN = 20  # A call with a context and no limit shows this many URLs.
_AROUND_THE_LIST = 500  # The fence and the notes take fewer tokens than this.
_SITEMAP_NAME = re.compile(r"sitemap[^/]*\.(?:xml|txt)$|\.xml\.gz$", re.IGNORECASE)
_SOURCES = (LLMS_TXT.name, PAGE.name, OWN_INDEX, SITEMAP.name)  # What a site chose to point at comes first.


@dataclass(frozen=True, slots=True)
class SiteMap:
    """A site's URLs in the order to list them, and how they were found."""

    url: str
    links: list[Link]
    matching: int  # This many of the first links match the context.
    sources: list[str]
    problems: list[str]
    has_more: bool
    attempts: int
    unlisted: list[str]  # The context's names that no URL or entry has.


class RecentMaps:
    """The last few maps, so that reading on from a position costs no request and sees the same list."""

    def __init__(self, services: Services) -> None:
        self._maps: BoundedCache[str, tuple[float, SiteMap]] = BoundedCache(_KEPT_MAPS)

    async def get(self, call: Call, args: MapArguments) -> SiteMap:
        key = args.model_dump_json(exclude={"start", "max_tokens", "deadline"})
        kept = self._maps.get(key)
        if not kept or args.start <= 1 or time.monotonic() - kept[0] > _KEPT_SECONDS:
            site = await Mapper(call, args, await url_named_by(call, args.url)).run()
            kept = self._maps.put(key, (time.monotonic(), site))
        return kept[1]


async def map_site(call: Call, args: MapArguments) -> Result:
    return await in_thread(_reply, call, args, await call.services.state_of(RecentMaps).get(call, args))


class Mapper:
    """Reads a site's start page and all of its indexes within a deadline, and orders their URLs."""

    def __init__(self, call: Call, args: MapArguments, url: str) -> None:
        self._args, self._url = args, url
        scope = SiteScope(url, args.include_paths, args.exclude_paths, one_edition=bool(args.context))
        deadline = call.deadline(args.deadline, _DEFAULT_SECONDS)
        self._visit = SiteVisit(call, url, scope, deadline=deadline, max_age=args.max_age)
        self._index, self._clues = SiteIndex(self._visit), clues_for(args.context, args.keywords)
        self._start: list[IndexEntry] = []
        self._start_error: WebsumError | None = None

    async def run(self) -> SiteMap:
        """Make the map. It raises only if neither the start page nor any list can be read."""
        self._visit.call.services.downloader.check(self._url)
        index, problems = self._index, []
        try:
            async with asyncio.timeout(self._visit.deadline - time.monotonic()):
                await self._read()
        except TimeoutError:
            problems.append("The deadline passed, so the map is incomplete. Give a longer deadline.")
        matching = await self._matching()
        links, sources, is_cut = await in_thread(self._all_links, matching)
        if self._start_error and not links:
            raise self._start_error
        if self._start_error:
            problems.append(f"The start page failed ({cause(self._start_error.code)}).")
        if index.failures:
            causes = dict.fromkeys(cause(error.code) for error in index.failures)
            advice = " MAX_PAYLOAD_SIZE raises the size limit." if cause("too_large") in causes else ""
            problems.append(f"{len(index.failures)} of the site's lists failed ({', '.join([*causes][:3])}).{advice}")
        if any(listed.file.is_cut for listed in index.indexes):
            problems.append("One of the site's lists is too large or broken off, so only its start was read.")
        names = parse_question(self._args.context).names
        unlisted = await in_thread(lambda: [name for name in names if not index.order.has(name)])
        has_more = is_cut or index.has_more_sitemaps
        return SiteMap(self._url, links, len(matching), sources, problems, has_more, self._visit.requests, unlisted)

    async def _read(self) -> None:
        must_choose = self._args.context or self._visit.scope.folder != "/"
        most_entries = MAX_CANDIDATES if must_choose else 2 * MAX_URLS
        read_all = functools.partial(self._index.read_all, self._clues, most_entries=most_entries)
        if _SITEMAP_NAME.search(urlsplit(self._url).path):
            await self._index.read_named_sitemap(self._url)
        else:  # The lists do not wait for the start page, which may be slow or missing.
            self._index.expect_lists(self._url)
            await all_at_once([self._read_start_page(), read_all()])
        await read_all()

    async def _read_start_page(self) -> None:
        try:
            start = await self._visit.read(self._url, named=True)
        except WebsumError as error:
            self._start_error = error
            return
        self._visit.scope.land_on(start.document.url)
        self._start = [IndexEntry(start.document.url, name=start.document.metadata.title)]
        await self._index.begin(start)

    async def _matching(self) -> list[Link]:
        """The pages that match the context, best first, each with the fragment of its best entry."""
        args = self._args
        likely = await self._index.likely_pages(self._clues, min(args.limit, MAX_URLS))
        return [Link(page.entry.url, page.entry.name) for page in rivals(likely)]

    def _all_links(self, matching: list[Link]) -> tuple[list[Link], list[str], bool]:
        """Each page once, the matching ones first; the sources that gave any; and whether the limit left some out."""
        listed = [(PAGE.name, entry) for entry in self._start]
        for index in self._index.indexes:
            is_whole_page = index.kind.name != OWN_INDEX  # An index of names has thousands of entries for few pages.
            listed += [(index.kind.name, e) for e in index.file.entries if is_whole_page or not e.fragment]
        distance, page_url = functools.cache(self._visit.scope.distance), functools.cache(self._index.page_url)
        listed.sort(key=lambda entry: (distance(entry[1].page), _SOURCES.index(entry[0])))
        chosen, sources, is_cut = {page_key(link.url): link for link in matching}, set(), False
        for source, entry in listed:
            checkpoint()
            if not (url := page_url(entry.page)):
                continue
            sources.add(source)
            if known := chosen.get(key := page_key(url)):
                chosen[key] = Link(known.url, known.text or entry.name)
            elif is_cut := len(chosen) >= min(self._args.limit, MAX_URLS):
                break
            else:
                chosen[key] = Link(url, entry.name)
        sources |= {index.kind.name for index in self._index.indexes if matching and index.kind.name == OWN_INDEX}
        return list(chosen.values()), [source for source in _SOURCES if source in sources], is_cut


def _reply(call: Call, args: MapArguments, site: SiteMap) -> Result:
    """List as many URLs from `start` on as fit, with the call for the rest."""
    budget, skipped, total = call.budget(args.max_tokens), max(args.start - 1, 0), len(site.links)
    if skipped and skipped >= total:
        raise UsageError("bad_argument", f"start is {args.start}, but the map has {total} URLs.", "Leave out start.")
    rest, shown_url = site.links[skipped:], without_credentials(site.url)
    again = {"url": shown_url, **args.model_dump(exclude_defaults=True, exclude={"url"})}
    if call.interface == "cli" and not args.max_tokens:  # A terminal has room for all the rest.
        needed = sum(line_cost(_line(link)) for link in rest) + _AROUND_THE_LIST
        again |= {"max_tokens": needed} if needed > budget.limit else {}

    # With a context the budget is a ceiling: the matches come first, and the rest only when it is asked for.
    is_brief = args.context and not skipped and "limit" not in args.model_fields_set
    wanted = rest[: min(site.matching or _BEST_SHOWN, _BEST_SHOWN)] if is_brief else rest

    def write(reply: Reply) -> None:
        end = skipped + reply.add_lines(Source(shown_url), map(_line, wanted))
        reply.summary, reply.truncated = _summary(site, args.context, skipped, end), end < total or site.has_more
        if skipped == end < total:
            reply.cut_short("The next URL does not fit. Raise max_tokens.")
        elif end < total and shown_url != site.url:  # The next call would have to repeat the secret.
            reply.cut_short(f"For more, call again with start={end + 1}.")
        elif end < total:
            reply.next = NextCall("map_site", again | {"start": end + 1})

    # Where a model reads the envelope it must fit too, and the fence's lines already hold the URLs.
    urls = {"urls": [link.url for link in rest]} if budget.structured == "off" else {}
    base = Result(
        "partial" if site.problems else "success",
        data={"total": total, **urls},
        notes=tuple(_notes(args, site, offline=call.settings.offline)),
        attempts=site.attempts,
    )
    return build_reply(budget, write, base)


def _line(link: Link) -> str:
    """The URL, and its label where that says more."""
    label, url = one_line(link.text)[:_LABEL_CHARACTERS], unquote(link.url).lower()
    return link.url if all(word in url for word in re.findall(r"\w+", label.lower())) else f"{link.url} {label}"


def _summary(site: SiteMap, context: str, skipped: int, end: int) -> str:
    """Say how many URLs were found and where, how many match, and which of them are shown."""
    total = len(site.links)
    if not total:
        return "No URLs found."
    said = f"{plural(total, 'URL')} from {' and '.join(site.sources)}."
    if context and site.matching:
        said += " The first matches" if site.matching == 1 else f" The first {site.matching} match"
        said += " the context."
    elif context:
        said += " None matches the context."
    if skipped or end < total:
        shown = f"{skipped + 1}-{end}" if end > skipped + 1 else end
        said += f" Shown: {shown}." if end > skipped else " None is shown."
    return said


def _notes(args: MapArguments, site: SiteMap, *, offline: bool) -> Iterator[str]:
    """Yield what the map lacks, and how to get more."""
    if site.unlisted:
        yield f"Not in any of these URLs or labels: {', '.join(site.unlisted[:5])}. crawl reads the pages' text."
    yield from site.problems
    if offline:
        yield "websum is offline, so no sitemap or llms.txt was read."
    if site.has_more:
        raising = "raise limit, or " if args.limit < MAX_URLS else ""
        yield f"The site has more: {raising}narrow the map with context or include_paths."
    elif not site.links and (args.include_paths or args.exclude_paths):
        yield "No URL fits the path patterns. Try without them."
    elif site.sources == [PAGE.name] and not (site.problems or offline or args.start > 1):
        yield "No sitemap or llms.txt lists its pages. To see more, map a section's own page, or crawl."


TOOL = Tool(
    "map_site",
    "List the URLs of a site from its index, sitemaps and start page. With `context`, finds the right page.",
    MapArguments,
    map_site,
    positional="url",
)
