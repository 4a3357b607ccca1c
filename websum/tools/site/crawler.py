"""The loop of a crawl: take a link, read it, note its links, and keep the record up to date.

With a question, the site's search chooses the first pages. Any others are read breadth first.
"""

from __future__ import annotations

import asyncio
import functools
import time
from collections import Counter
from contextlib import suppress

from websum.core.document import Document
from websum.core.errors import DownloadError, RefusedError, WebsumError
from websum.net.secrets import without_credentials
from websum.net.urls import page_key
from websum.reader.reader import Reading
from websum.runtime.deadline import in_thread
from websum.tools.base import Call
from websum.tools.site import crawl_record as records
from websum.tools.site.arguments import CrawlArguments
from websum.tools.site.crawl_record import CrawledPage, CrawlLink, Failure, Record
from websum.tools.site.frontier import MAX_WAITING, Frontier, Traps, family_of, vocabulary
from websum.tools.site.goals import QuestionGoal
from websum.tools.site.scope import SiteScope
from websum.tools.site.search import MOST_FAILURES, MOST_PAGES, SiteSearch
from websum.tools.site.visit import SiteVisit

_SAVE_SECONDS = 2  # The record is written at most once in this many seconds.


class Crawler:
    """One run of a crawl, which begins a record or resumes one."""

    def __init__(self, call: Call, args: CrawlArguments, url: str, deadline: float) -> None:
        self._call, self._args, self.url = call, args, url
        self._reader, self._store = call.services.reader, call.services.store
        self._scope = SiteScope(url, args.include_paths, args.exclude_paths, one_edition=bool(args.context))
        self.visit = SiteVisit(call, url, self._scope, deadline=deadline, max_age=args.max_age)
        self.search = SiteSearch(self.visit, QuestionGoal(args.context, args.keywords)) if args.context else None
        self._key = records.crawl_key(url, args, offline=call.settings.offline)
        self._start_key = page_key(without_credentials(url))
        self._reading: dict[asyncio.Task[None], tuple[str, CrawlLink]] = {}
        self._refs: dict[str, str] = {}  # Each page that was read has its ref here, under its key.
        self._failures_in_a_row = self._asked_before = 0
        self._saving: asyncio.Task[None] | None = None
        self._locate = functools.lru_cache(maxsize=20_000)(self._key_and_url)  # Menus repeat on every page.
        self.too_deep: set[str] = set()  # These keys are of the pages that the last level links to.
        self.page_notes: Counter[str] = Counter()
        self.resumed_at = 0  # The number of pages that earlier runs read.
        self.has_partial_page = False
        self.ages: list[float | None] = []

    @property
    def site_is_failing(self) -> bool:
        return self._failures_in_a_row >= MOST_FAILURES and bool(self.frontier)

    async def run(self) -> None:
        """Crawl until a limit or the deadline. It raises only if the start page cannot be read."""
        try:
            async with asyncio.timeout(self.visit.deadline - time.monotonic()):
                start = await self._resume() or await self._begin()
        except TimeoutError:
            message = "The deadline left no time to read the start page."
            raise DownloadError("deadline", message, "Give a longer deadline, or try again later.", True) from None
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(self.visit.deadline - time.monotonic()):
                    if not self.resumed_at:
                        await self._take_in(self._start_key, CrawlLink(self.url, 0), start)
                    if self.search and await self._search_first(self.search, start):
                        self.record.state = "answered"
                    elif not (self.search and self.search.ending == "deadline"):
                        await self._follow_links()
        finally:  # The record is saved even when the call is cancelled.
            await asyncio.shield(self._stop())

    async def _resume(self) -> Reading | None:
        """Take up the record of the same crawl, if there is one to go on with, and return its start page."""
        args = self._args
        found = None if args.restart else await in_thread(records.load, self._store, self._key)
        if not (found and found.can_resume(args.max_pages, args.max_age, stops_when_answered=args.stops_when_answered)):
            return None
        try:
            start = await self._reader.read(found.pages[0].ref)
        except WebsumError:
            return None
        self._open(found, start.document)
        again = [failure.lead for failure in found.failures if failure.retryable]
        found.failures = [failure for failure in found.failures if not failure.retryable]
        for link in again:
            self.frontier.depths.pop(page_key(link.url), None)
        self.frontier.add((page_key(link.url), link) for link in (*found.waiting, *again))
        self._refs = {page_key(page.url): page.ref for page in found.pages}
        self.resumed_at, self._asked_before = len(found.pages), found.asked
        return start

    async def _begin(self) -> Reading:
        self._call.progress("reading the start page")
        reading = await self.visit.read(self.url, named=True)
        self._open(Record(arguments={}, depths={self._start_key: 0}), reading.document)
        return reading

    def _open(self, record: Record, start_page: Document) -> None:
        given = self._args.model_dump(exclude_defaults=True, exclude={"restart", "url"})
        given |= {} if self._args.stops_when_answered or not self._args.context else {"max_pages": self._args.max_pages}
        record.arguments, record.state = {"url": without_credentials(self.url), **given}, "unfinished"
        self.record, self._start_page = record, start_page
        self._scope.land_on(start_page.url)
        self.frontier, self._traps = Frontier(self._scope, record.depths), Traps(record.traps)

    async def _search_first(self, search: SiteSearch, start: Reading) -> bool:
        """Read the pages that are likeliest to answer. True if they do, and the crawl is to stop there."""
        args, record = self._args, self.record
        await search.begin(start)
        for page in sorted(record.pages[1:], key=lambda page: -page.relevance)[:MOST_PAGES]:
            with suppress(WebsumError):  # A page of an earlier run may have been deleted since.
                await search.add(await self._reader.read(page.ref), self.frontier.depths.get(page_key(page.url), 1))
        search.leave_out(self.frontier.depths)
        if not args.max_depth or record.asked >= args.max_pages:
            return False

        async def observe(url: str, depth: int, outcome: Reading | WebsumError) -> None:
            self.frontier.mark_taken(page_key(url), depth)
            await self._record(page_key(url), CrawlLink(url, depth), outcome)
            self._report()

        await search.run(
            start,
            is_thorough=True,
            stops_when_answered=args.stops_when_answered,
            most_pages=args.max_pages - record.asked,
            max_depth=args.max_depth,
            observe=observe,
        )
        return search.ending == "answered"

    async def _follow_links(self) -> None:
        """Read the waiting links, a few at once, until none is left or a limit is reached."""
        record, saved = self.record, 0.0
        while not self.site_is_failing:
            while self.frontier and len(self._reading) < min(self.visit.room, self._args.max_pages - record.asked):
                key, link = self.frontier.take()
                if self._traps.holds(link.url) and not self._args.follow_traps:
                    self._skip("trap")
                else:
                    self._reading[asyncio.create_task(self._visit(key, link))] = key, link
            self._report()
            if not self._reading:
                record.state = "at max_pages" if self.frontier else "complete"
                return
            if time.monotonic() - saved > _SAVE_SECONDS:
                saved = time.monotonic()
                await self._save()
            done, _ = await asyncio.wait(self._reading, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
                del self._reading[task]

    async def _visit(self, key: str, link: CrawlLink) -> None:
        try:
            reading = await self.visit.read(link.url)
        except WebsumError as error:
            return await self._record(key, link, error)
        await self._record(key, link, reading)
        if self.search:
            await self.search.add(reading, link.depth)

    async def _record(self, key: str, link: CrawlLink, outcome: Reading | WebsumError) -> None:
        if isinstance(outcome, Reading):
            self._failures_in_a_row = 0
            await self._take_in(key, link, outcome)
        elif isinstance(outcome, RefusedError) and outcome.code == "robots_disallowed":
            self._skip("robots")
        elif outcome.code == "not_saved":
            self._skip("unsaved")
        else:
            self.record.failures.append(Failure(link, outcome.code, outcome.retryable))
            self._failures_in_a_row += outcome.retryable

    async def _take_in(self, key: str, link: CrawlLink, reading: Reading) -> None:
        """Record a page that was read, and add its links to those that wait."""
        document, linked = reading.document, await self._links_of(reading)
        words = await in_thread(vocabulary, document.markdown) if family_of(link.url) else set()
        # Nothing is awaited until the page and its links are noted, so a saved record never has one without the other.
        self._traps.observe(link.url, words)
        landed = page_key(document.url)
        if landed in self._refs or not self._scope.is_on_site(document.url):
            self.record.repeats += 1
            return
        self._refs[key] = self._refs[landed] = document.ref
        self.frontier.mark_taken(landed, link.depth)
        self.record.pages.append(CrawledPage(document.url, document.metadata.title[:200], document.ref))
        self.page_notes.update(reading.flaws)
        self.ages.append(reading.age)
        self.has_partial_page |= reading.partial
        await self._add_links(key, linked)

    async def _add_links(self, key: str, linked: dict[str, str]) -> None:
        depth = self.frontier.depths[key] + 1
        if depth > self._args.max_depth:
            self.too_deep.update(linked if len(self.too_deep) < MAX_WAITING else ())
            return
        for nearer in self.frontier.add((key, CrawlLink(url, depth)) for key, url in linked.items()):
            with suppress(WebsumError):  # Its links may have been too deep when it was read.
                if ref := self._refs.get(nearer):
                    await self._add_links(nearer, await self._links_of(await self._reader.read(ref)))

    async def _links_of(self, reading: Reading) -> dict[str, str]:
        """The URLs of the site's pages that a page links to, by their keys."""
        links = []
        with suppress(WebsumError):
            links = await self._reader.links(reading) if self._scope.is_on_site(reading.document.url) else []
        places = (self._locate(link.url.partition("#")[0]) for link in links)
        return await in_thread(lambda: {key: url for key, url in places if key})

    @property
    def is_stuck(self) -> bool:
        """The deadline passed with no page done since resuming, so the same deadline would pass again."""
        return self.record.state == "unfinished" and self.record.asked == self._asked_before

    def _key_and_url(self, link: str) -> tuple[str, str]:
        url = self._scope.page_url(link)
        return url and page_key(url), url

    def _skip(self, reason: str) -> None:
        self.record.skipped[reason] = self.record.skipped.get(reason, 0) + 1

    def _report(self) -> None:
        record = self.record
        total = min(record.asked + len(self._reading) + len(self.frontier), self._args.max_pages)
        failed = f" ({len(record.failures)} failed)" if record.failures else ""
        self._call.progress(f"read {record.asked}/{total} pages{failed}", record.asked, total)

    async def _stop(self) -> None:
        for task in self._reading:
            task.cancel()
        await asyncio.gather(*self._reading, return_exceptions=True)
        if self._saving:  # An older record must not be written last.
            await self._saving
        await self._save()
        await in_thread(records.forget_oldest, self._store)

    async def _save(self) -> None:
        """Pages that are being read are saved as waiting."""
        record = self.record
        failed = {failure.lead for failure in record.failures}
        unread = {key: link for key, link in self._reading.values() if key not in self._refs and link not in failed}
        record.waiting, record.updated = [*unread.values(), *self.frontier.links()], time.time()
        chances = {page.document.ref: page.chance for page in self.search.pages} if self.search else {}
        record.pages = [page._replace(relevance=round(chances.get(page.ref, 0), 3)) for page in record.pages]
        record.traps = sorted(self._traps.closed)
        depths = {} if record.state == "complete" else self.frontier.depths
        record.depths = {key: depth for key, depth in depths.items() if key not in unread}
        changing = {"pages": [*record.pages], "failures": [*record.failures], "skipped": {**record.skipped}}
        write = functools.partial(records.save, self._store, self._key, record.model_copy(update=changing))
        self._saving = asyncio.create_task(in_thread(write, self._start_page))
        await asyncio.shield(self._saving)
