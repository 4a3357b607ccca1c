"""The loop of a crawl: take a link, read it through the reader, note its links, and keep the record up to date."""

from __future__ import annotations

import asyncio
import functools
import time
from collections import Counter
from contextlib import suppress

from websum.core.document import Document
from websum.core.errors import DownloadError, RefusedError, WebsumError
from websum.core.refs import is_ref
from websum.net.urls import normalize_url, without_credentials
from websum.reader.reader import Reading
from websum.search import page_key
from websum.tools.base import Call
from websum.tools.site.crawl import record as records
from websum.tools.site.crawl.arguments import CrawlArguments
from websum.tools.site.crawl.frontier import MAX_WAITING, Frontier
from websum.tools.site.crawl.pacing import Paces
from websum.tools.site.crawl.record import Failure, Lead, Page, Record
from websum.tools.site.crawl.study import Study, study
from websum.tools.site.crawl.traps import Traps
from websum.tools.site.scope import SiteScope, with_login_of

RANKED_PAGES = 50  # Passages are chosen from so many of the most relevant pages.
_AT_ONCE = 4
_FAILURES_IN_A_ROW = 5
_SAVE_SECONDS = 2


class _OutOfTime(Exception):
    """The site's Crawl-delay reaches past the deadline, so there is no use in waiting."""


class Crawler:
    def __init__(self, call: Call, args: CrawlArguments, deadline: float) -> None:
        self._call, self._args, self._deadline = call, args, deadline
        self._reader, self._store = call.services.reader, call.services.store
        self._reading: dict[asyncio.Task[None], tuple[str, Lead]] = {}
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
                        await self._take_in(self._start_key, Lead(self.url, 0), start)
                    await self._follow_links()
        finally:  # Also when the call is cancelled.
            await asyncio.shield(self._stop())

    async def _resume(self) -> bool:
        found = None if self._args.restart else await asyncio.to_thread(records.load, self._store, self._key)
        if not (found and found.can_resume(self._args.max_pages, self._args.max_age)):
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
        record.arguments, record.state = {"url": without_credentials(self.url), **given}, "unfinished"
        self.record, self._start_page = record, start_page
        self._scope.land_on(start_page.url)
        self.frontier, self._traps = Frontier(self._scope, record.depths), Traps(record.traps)

    async def _follow_links(self) -> None:
        record, saved = self.record, 0.0
        while True:
            at_once = 1 if self.delay else _AT_ONCE
            while self.frontier and len(self._reading) < min(at_once, self._args.max_pages - record.asked):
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

    async def _visit(self, key: str, lead: Lead) -> None:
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
        """Read `url` when the site's Crawl-delay allows it."""
        self.delay = delay = await self._call.services.robots.crawl_delay(url)
        if not delay:
            return await self._reader.read(url, max_age=self._args.max_age, named=named)
        pace, reading = self._call.services.shared(Paces).of(url), None
        async with pace.lock:
            if pace.next_request > self._deadline:
                raise _OutOfTime
            await asyncio.sleep(pace.wait())
            try:
                reading = await self._reader.read(url, max_age=self._args.max_age, named=named)
                return reading
            finally:
                if reading is None or reading.attempts:  # A saved copy costs the site nothing.
                    pace.next_request = time.monotonic() + delay

    async def _take_in(self, key: str, lead: Lead, reading: Reading) -> None:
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
        self.record.pages.append(Page(document.url, document.metadata.title[:200], document.ref, relevance))
        self.page_notes.update(reading.notes)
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
        leads = ((linked, Lead(url, depth, promise)) for linked, (url, promise) in learnt.links.items())
        for nearer in self.frontier.add(leads):  # Its links may have been too deep when it was read.
            with suppress(WebsumError):
                if ref := self._refs.get(nearer):
                    await self._add_links(nearer, await self._study("", await self._reader.read(ref)))

    async def _study(self, url: str, reading: Reading) -> Study:
        links = []
        with suppress(WebsumError):
            links = await self._reader.links(reading) if self._scope.is_on_site(reading.document.url) else []
        return await asyncio.to_thread(study, url, reading.document, links, self._args.context, self._locate)

    @property
    def is_stuck(self) -> bool:
        """The deadline passed with no page done since resuming, so the same deadline would pass again."""
        return self.record.state == "unfinished" and self.record.asked == self._asked_before

    def best_pages(self) -> list[Page]:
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
        await asyncio.to_thread(records.forget_oldest, self._store)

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
        self._saving = asyncio.create_task(asyncio.to_thread(write, self._start_page))
        await asyncio.shield(self._saving)
