"""The loop of a crawl: take a link, read it through the reader, note its links, and keep the record up to date."""

from __future__ import annotations

import asyncio
import functools
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from websum.core.document import Document
from websum.core.errors import DownloadError, RefusedError, WebsumError
from websum.core.refs import is_ref
from websum.net.secrets import without_credentials
from websum.net.urls import normalize_url, page_key
from websum.reader.reader import Reading
from websum.runtime.deadline import in_thread
from websum.tools.base import Call
from websum.tools.site.crawl import record as records
from websum.tools.site.crawl.arguments import CrawlArguments
from websum.tools.site.crawl.frontier import MAX_WAITING, Frontier
from websum.tools.site.crawl.pacing import CrawlDelays, Turn
from websum.tools.site.crawl.record import CrawledPage, CrawlLink, Failure, Record
from websum.tools.site.crawl.study import Study, study
from websum.tools.site.crawl.traps import Traps
from websum.tools.site.scope import SiteScope, with_login_of
from websum.tools.site.site_index import NAMED, SiteIndex

RANKED_PAGES = 50  # Passages are chosen from so many of the most relevant pages.
_AT_ONCE = 4
_FAILURES_IN_A_ROW = 5
_SAVE_SECONDS = 2
_NAMED_PAGES = 3
_ANSWERS = 0.75  # The share of the question that a page's best passages must cover.


class _OutOfTime(Exception):
    """The site's Crawl-delay reaches past the deadline, so there is no use in waiting."""


class Crawler:
    def __init__(self, call: Call, args: CrawlArguments, deadline: float) -> None:
        self._call, self._args, self._deadline = call, args, deadline
        self._reader, self._store = call.services.reader, call.services.store
        self._reading: dict[asyncio.Task[None], tuple[str, CrawlLink]] = {}
        self._refs: dict[str, str] = {}  # By page key.
        self._fingerprints: set[int] = set()
        self._failures_in_a_row = self._asked_before = 0
        self._saving: asyncio.Task[None] | None = None
        self._locate = functools.lru_cache(maxsize=20_000)(self._key_and_url)  # Menus repeat on every page.
        self.documents: dict[str, Document] = {}  # By ref: the most relevant ones.
        self.too_deep: set[str] = set()  # Keys of pages linked from the last level.
        self.page_notes: Counter[str] = Counter()
        self.delay, self.resumed_at, self.attempts, self.incomplete = 0.0, 0, 0, False
        self.site_is_failing = False
        self.words_seen: set[str] = set()  # Of the context, in any page of this run.
        self.ages: list[float | None] = []

    async def run(self) -> None:
        """Raises only if the start page cannot be read."""
        url = (await self._reader.read(self._args.url)).document.url if is_ref(self._args.url) else self._args.url
        self.url = normalize_url(url).partition("#")[0]
        self._key = records.crawl_key(self.url, self._args, offline=self._call.settings.offline)
        self._start_key = page_key(without_credentials(self.url))
        self._scope = SiteScope(self.url, self._args.include_paths, self._args.exclude_paths)
        try:
            async with asyncio.timeout(self._deadline - time.monotonic()):
                start = None if await self._resume() else await self._begin()
        except (TimeoutError, _OutOfTime):
            message = "The deadline left no time to read the start page."
            raise DownloadError("deadline", message, "Give a longer deadline, or try again later.", True) from None
        try:
            with suppress(TimeoutError, _OutOfTime):
                async with asyncio.timeout(self._deadline - time.monotonic()):
                    if start:
                        await self._take_in(self._start_key, CrawlLink(self.url, 0), start)
                        if await self._read_what_the_index_names(start) and self._args.stops_when_answered:
                            self.record.state = "answered"
                            return
                    await self._follow_links(self._args.max_pages)
        finally:  # Also when the call is cancelled.
            await asyncio.shield(self._stop())

    async def _resume(self) -> bool:
        args = self._args
        found = None if args.restart else await in_thread(records.load, self._store, self._key)
        if not (found and found.can_resume(args.max_pages, args.max_age, stops_when_answered=args.stops_when_answered)):
            return False
        try:
            self._open(found, (await self._reader.read(found.pages[0].ref)).document)
        except WebsumError:
            return False
        again = [failure.lead for failure in found.failures if failure.retryable]
        found.failures = [failure for failure in found.failures if not failure.retryable]
        for lead in again:
            self.frontier.depths.pop(page_key(lead.url), None)
        self.frontier.add((page_key(lead.url), lead) for lead in (*found.waiting, *again))
        self._refs = {page_key(page.url): page.ref for page in found.pages}
        self.resumed_at, self._asked_before = len(found.pages), found.asked
        return True

    async def _begin(self) -> Reading:
        self._call.progress("reading the start page")
        reading = await self._read(self.url, named=True)
        self._open(Record(arguments={}, depths={self._start_key: 0}), reading.document)
        return reading

    def _open(self, record: Record, start_page: Document) -> None:
        given = self._args.model_dump(exclude_defaults=True, exclude={"restart", "url"})
        given |= {} if self._args.stops_when_answered or not self._args.context else {"max_pages": self._args.max_pages}
        record.arguments, record.state = {"url": without_credentials(self.url), **given}, "unfinished"
        self.record, self._start_page = record, start_page
        self._scope.land_on(start_page.url)
        self.frontier, self._traps = Frontier(self._scope, record.depths), Traps(record.traps)

    async def _read_what_the_index_names(self, start: Reading) -> bool:
        """Put the index's best pages first in line. True if it has the names asked for, and their pages answer."""
        args = self._args
        if not (args.context and args.max_depth and args.max_pages > 1):
            return False
        index = SiteIndex(self._call, self.url, self._scope, args.max_age, self._turn)
        leads = await index.best_pages(start, args.context, args.keywords)
        self.attempts += index.attempts
        for url in index.pages_read:  # They have every name, and say nothing about any.
            self.frontier.mark_read(page_key(url), 1)
        self.frontier.add((page_key(url), CrawlLink(url, 1, score)) for url, score in leads.items())
        named = [url for url, score in leads.items() if score >= NAMED][:_NAMED_PAGES]
        unread = sum(page_key(url) not in self._refs for url in named)
        if unread:
            await self._follow_links(min(self.record.asked + unread, args.max_pages))
            self.record.state = "unfinished"
        refs = {self._refs.get(page_key(url)) for url in named}
        return any(page.ref in refs and page.relevance >= _ANSWERS for page in self.record.pages)

    async def _follow_links(self, most_pages: int) -> None:
        record, saved = self.record, 0.0
        while True:
            at_once = 1 if self.delay else _AT_ONCE
            while self.frontier and len(self._reading) < min(at_once, most_pages - record.asked):
                key, lead = self.frontier.take()
                if self._traps.holds(lead.url) and not self._args.follow_traps:
                    self._skip("trap")
                else:
                    self._reading[asyncio.create_task(self._visit(key, lead))] = key, lead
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
            if self._failures_in_a_row >= _FAILURES_IN_A_ROW and self.frontier:
                self.site_is_failing = True
                return

    async def _visit(self, key: str, lead: CrawlLink) -> None:
        try:
            await self._call.services.robots.require(lead.url)  # Before any wait, and for saved copies too.
            reading = await self._read(with_login_of(self.url, lead.url), named=False)
        except WebsumError as error:
            if isinstance(error, RefusedError) and error.code == "robots_disallowed":
                return self._skip("robots")
            if error.code == "not_saved":
                return self._skip("unsaved")
            self.record.failures.append(Failure(lead, error.code, error.retryable))
            self._failures_in_a_row += error.retryable
            self.attempts += isinstance(error, DownloadError)
        else:
            self._failures_in_a_row = 0
            await self._take_in(key, lead, reading)

    async def _read(self, url: str, *, named: bool) -> Reading:
        async with self._turn(url) as turn:
            reading = await self._reader.read(url, max_age=self._args.max_age, named=named)
            turn.asked_the_site = bool(reading.attempts)
        return reading

    @asynccontextmanager
    async def _turn(self, url: str) -> AsyncIterator[Turn]:
        """Entered when the site's Crawl-delay allows a request for `url`."""
        self.delay = delay = await self._call.services.robots.crawl_delay(url)
        turn = Turn()
        if not delay:
            yield turn
            return
        lock, throttle = self._call.services.shared(CrawlDelays).of(url)
        async with lock:
            if not await throttle.take_turn(self._deadline - time.monotonic()):
                raise _OutOfTime
            try:
                yield turn
            finally:
                throttle.pause(delay if turn.asked_the_site else 0)

    async def _take_in(self, key: str, lead: CrawlLink, reading: Reading) -> None:
        document, learnt = reading.document, await self._study(lead.url, reading)
        # Nothing is awaited until the page and its links are noted, so a saved record never has one without the other.
        self.attempts += reading.attempts
        self._traps.observe(lead.url, learnt.words)
        landed = page_key(document.url)
        if landed in self._refs or not self._scope.is_on_site(document.url):
            self.record.repeats += 1
            return
        self._refs[key] = self._refs[landed] = document.ref
        self.frontier.mark_read(landed, lead.depth)
        relevance = 0 if learnt.fingerprint in self._fingerprints else learnt.relevance
        self._fingerprints.add(learnt.fingerprint)
        self.record.pages.append(CrawledPage(document.url, document.metadata.title[:200], document.ref, relevance))
        self.page_notes.update(reading.flaws)
        self.words_seen |= learnt.asked_words
        self.ages.append(reading.age)
        self.incomplete |= reading.partial
        if relevance:
            self.documents[document.ref] = document
            if len(self.documents) > RANKED_PAGES:
                self.documents = {p.ref: self.documents[p.ref] for p in self.best_pages() if p.ref in self.documents}
        await self._add_links(key, learnt)

    async def _add_links(self, key: str, learnt: Study) -> None:
        depth = self.frontier.depths[key] + 1
        if depth > self._args.max_depth:
            self.too_deep.update(learnt.links if len(self.too_deep) < MAX_WAITING else ())
            return
        leads = ((linked, CrawlLink(url, depth, promise)) for linked, (url, promise) in learnt.links.items())
        for nearer in self.frontier.add(leads):  # Its links may have been too deep when it was read.
            with suppress(WebsumError):
                if ref := self._refs.get(nearer):
                    await self._add_links(nearer, await self._study("", await self._reader.read(ref)))

    async def _study(self, url: str, reading: Reading) -> Study:
        links = []
        with suppress(WebsumError):
            links = await self._reader.links(reading) if self._scope.is_on_site(reading.document.url) else []
        return await in_thread(study, url, reading.document, links, self._args, self._locate)

    @property
    def is_stuck(self) -> bool:
        """The deadline passed with no page done since resuming, so the same deadline would pass again."""
        return self.record.state == "unfinished" and self.record.asked == self._asked_before

    def best_pages(self) -> list[CrawledPage]:
        relevant = (page for page in self.record.pages if page.relevance)
        return sorted(relevant, key=lambda page: -page.relevance)[:RANKED_PAGES]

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
        unread = {key: lead for key, lead in self._reading.values() if key not in self._refs and lead not in failed}
        record.waiting, record.updated = [*unread.values(), *self.frontier.leads()], time.time()
        record.traps = sorted(self._traps.closed)
        depths = {} if record.state == "complete" else self.frontier.depths
        record.depths = {key: depth for key, depth in depths.items() if key not in unread}
        changing = {"pages": [*record.pages], "failures": [*record.failures], "skipped": {**record.skipped}}
        write = functools.partial(records.save, self._store, self._key, record.model_copy(update=changing))
        self._saving = asyncio.create_task(in_thread(write, self._start_page))
        await asyncio.shield(self._saving)
