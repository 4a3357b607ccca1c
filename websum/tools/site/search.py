"""The one search of a site: read its likeliest pages, a few at once, until every part of the question is answered."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Literal
from urllib.parse import urlsplit

from websum.core.document import Document
from websum.core.errors import WebsumError
from websum.excerpt.rank import rank
from websum.net.urls import page_key
from websum.reader.reader import Reading
from websum.runtime.deadline import in_thread
from websum.text.versions import VersionNumber, VersionRange
from websum.tools.site.goals import Goal, QuestionGoal, names_not_in
from websum.tools.site.index import ASKS_ABOUT_CHANGE, RELEASE_NOTES, SiteIndex
from websum.tools.site.ordering import LikelyPage, clues_for
from websum.tools.site.visit import SiteVisit, all_at_once

# After each round of reading, a page with this chance to answer ends the search. The longer it has looked, the less
# likely a better page is. After the last round it gives up.
_GOOD_ENOUGH = (0.9, 0.7, 0.45, 0.3)
_FIRST_PAGES = 3  # Read in the first round, for each part.
_RIVAL = 0.5  # A page is read beside the likeliest if it has this share of its score.
_PROMISES = 30  # The likeliest pages whose scores are remembered.
_START_PROMISE = 0.5  # The caller chose the start, which no index need list.
_PROMISE_SHARE = 0.7  # Of a page's worth. The ranker judges a page alone, and the indexes judge it among the others.
_LEAST_CHANCE = 0.1  # Added to each chance, so that the indexes decide among pages that all seem not to answer.
_SHORTLIST = 3  # Pages to quote from, for each part.
_CLOSE = 0.5  # Each has at least this share of the best one's worth.
LIKELY = 0.5  # From this chance on, a page probably answers, even if it puts some word another way.
MOST_FAILURES = 5  # Of the kind that may pass, such as timeouts. The site is then left alone.
MOST_PAGES = 50  # That one search reads, and keeps to quote from.
_MOST_RELEASES = 8  # Pages of release notes for one upgrade.
_LEADS = 3
_VERSION_IN_NAME = re.compile(r"(?<![\d.])\d{1,3}(?:[._-]\d{1,3}){0,2}(?![\d])")

Ending = Literal["answered", "exhausted", "gave_up", "limit", "deadline", "failing"]


@dataclass(frozen=True, eq=False)
class SearchedPage:
    """A page that a search has read and judged."""

    reading: Reading
    depth: int  # Links from the start.
    chances: Sequence[float]  # That it meets each part of the goal.
    promise: Sequence[float]  # For each part, its score in the indexes as a share of the best page's.

    @property
    def document(self) -> Document:
        return self.reading.document

    def worth(self, part: int) -> float:
        return (self.chances[part] + _LEAST_CHANCE) * (1 - _PROMISE_SHARE + _PROMISE_SHARE * self.promise[part])


# It is told of each page that a search asks for: its URL, its depth, and the page or why there is none.
Observer = Callable[[str, int, Reading | WebsumError], Awaitable[None]]


class SiteSearch:
    """Searches from a start page. Whenever it ends, by a limit or by its deadline, what it has read stands."""

    def __init__(self, visit: SiteVisit, goal: Goal, *, follows_docs_host: bool = False) -> None:
        self.visit, self.goal = visit, goal
        self.index = SiteIndex(visit, follows_docs_host=follows_docs_host)
        self.pages: list[SearchedPage] = []
        self.pages_read = 0  # A long crawl reads more than it keeps.
        self.failures: list[WebsumError] = []
        self.releases: list[str] = []  # The keys of the pages of release notes, if an upgrade is asked about.
        self.ending: Ending = "exhausted"
        self._asked: set[str] = set()  # Page keys.
        self._promise: list[dict[str, float]] = [{} for _ in goal.clues]  # For each part, by page key.
        self._observe: Observer | None = None
        self._max_depth = 0.0
        self._pages_left = 0

    async def run(
        self,
        start: Reading,
        *,
        is_thorough: bool = False,
        stops_when_answered: bool = True,
        most_pages: int = MOST_PAGES,
        max_depth: float = float("inf"),
        observe: Observer | None = None,
    ) -> None:
        """A search that `is_thorough` does not give up before its limits."""
        self._observe, self._max_depth, self._pages_left = observe, max_depth, min(most_pages, MOST_PAGES)
        try:
            async with asyncio.timeout(self.visit.deadline - time.monotonic()):
                await self.begin(start)
                await self._widen()
                self.ending = await self._read_in_rounds(is_thorough, stops_when_answered)
        except TimeoutError:
            self.ending = "deadline"

    async def begin(self, start: Reading) -> None:
        """Judge the start page and take in its links, unless that is done."""
        if not self.pages:
            self._asked |= {page_key(start.document.url), page_key(self.visit.start_url)}
            await all_at_once([self.add(start, 0), self.index.begin(start)])

    async def has_entry_for(self, start: Reading, names: Sequence[str]) -> bool:
        """Whether the site's links or indexes have one of the names. No page is read, and no sitemap."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self.visit.deadline - time.monotonic()):
                await self.begin(start)
                await self.index.widen_for(clues_for(" ".join(names)), with_sitemaps=False)
                return await in_thread(lambda: any(self.index.order.has(name, "en") for name in names))
        return False

    async def likely_pages(self, start: Reading, count: int) -> list[LikelyPage]:
        """The pages that the search would read first, without reading any."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self.visit.deadline - time.monotonic()):
                await self.begin(start)
                await self._widen()
        likely = await self._unread(0, count)
        return [page for page in likely if page.score >= _RIVAL * likely[0].score]

    async def _widen(self) -> None:
        for clues in self.goal.clues:
            await self.index.widen_for(clues)

    async def _read_in_rounds(self, is_thorough: bool, stops: bool) -> Ending:
        """Read a few pages at a time, for the parts that are still open, and return why that ended."""
        if await self._read_release_notes() and stops:
            return "answered"
        parts, linked = range(len(self.goal.clues)), 1
        for rounds in range(MOST_PAGES):
            bar = _GOOD_ENOUGH[0 if is_thorough else min(max(rounds - 1, 0), len(_GOOD_ENOUGH) - 1)]
            open_parts = [part for part in parts if not rounds or self.chance(part) < _GOOD_ENOUGH[0]]
            if rounds and (open_parts or not stops):  # The pages that were read may link to a better one.
                for page in self.pages[linked:]:
                    if page.depth < self._max_depth:
                        await self.index.add_page(page.reading, page.depth)
                linked = len(self.pages)
                open_parts = [p for p in open_parts if self.chance(p) < bar or await self._best_is_unread(p)]
            if not open_parts and stops:
                return "answered"
            if sum(error.retryable for error in self.failures) >= MOST_FAILURES:
                return "failing"
            if not is_thorough and rounds and (rounds >= len(_GOOD_ENOUGH) or await in_thread(self._is_known_absent)):
                return "gave_up"
            if not self._room:
                return "limit"
            if rounds:
                await self.index.widen(self.goal.clues[open_parts[0] if open_parts else 0])
            room = self._room if rounds else min(self._room, _FIRST_PAGES * len(self.goal.clues))
            urls = await self._next_pages(open_parts or parts, room)
            if not urls:
                return "exhausted" if room > 0 else "limit"
            await self._read(urls)
        return "limit"

    async def _best_is_unread(self, part: int) -> bool:
        best = await self.index.likely_pages(self.goal.clues[part], 1, question=self.goal.text)
        return any(page_key(page.entry.page) not in self._asked for page in best)

    @property
    def _room(self) -> int:
        """How many more pages may be asked for now."""
        return min(self.visit.room, self._pages_left)

    def chance(self, part: int) -> float:
        """That the pages so far meet one part of the goal."""
        return max((page.chances[part] for page in self.pages), default=0)

    async def _next_pages(self, parts: Sequence[int], count: int) -> list[str]:
        """The parts take turns at their likeliest pages. Where none matches, the site's first pages may lead on."""
        each_part = []
        for part in parts:
            likely = await self.index.likely_pages(self.goal.clues[part], _PROMISES, question=self.goal.text)
            self._promise[part] = {page_key(page.entry.page): page.score / likely[0].score for page in likely}
            unread = await self._unread(part, count)
            each_part.append([page.entry.page for page in unread if page.score >= _RIVAL * unread[0].score])
        urls = list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*each_part)))))[:count]
        return urls or await in_thread(self.index.first_pages, count, self._asked)

    async def _unread(self, part: int, count: int) -> list[LikelyPage]:
        return await self.index.likely_pages(self.goal.clues[part], count, without=self._asked, question=self.goal.text)

    async def _read(self, urls: Sequence[str]) -> None:
        """Read pages at once. Each is judged as it arrives, so the deadline costs only those that are late."""
        self._asked.update(map(page_key, urls))
        self._pages_left -= len(urls)
        await all_at_once(map(self._read_page, urls))

    async def _read_page(self, url: str) -> None:
        depth = self.index.depth_of(url)
        outcome: Reading | WebsumError
        try:
            outcome = await self.visit.read(url)
        except WebsumError as error:
            self.failures.append(outcome := error)
        if self._observe:
            await self._observe(url, depth, outcome)
        else:
            self.visit.call.progress(f"searched {len(self.pages)} pages of the site", len(self.pages))
        if isinstance(outcome, Reading):
            await self.add(outcome, depth, url)

    async def add(self, reading: Reading, depth: int, asked_url: str = "") -> None:
        """Judge a page. A redirect may have led off the site, and two URLs may serve one text."""
        document, key = reading.document, page_key(asked_url or reading.document.url)
        if self.pages and not self.index.page_url(document.url):
            return
        self._asked.add(page_key(document.url))
        chances = await in_thread(self.goal.chances, document)
        if any(page.document.markdown == document.markdown for page in self.pages):
            return
        promise = [by_key.get(key, 0 if self.pages else _START_PROMISE) for by_key in self._promise]
        self.pages.append(SearchedPage(reading, depth, chances, promise))
        self.pages_read += 1
        if len(self.pages) > MOST_PAGES + 1:  # Only a long crawl gets here.
            self.pages.remove(min(self.pages[1:], key=lambda page: max(page.chances)))

    def leave_out(self, keys: Iterable[str]) -> None:
        """Never ask for the pages with these keys."""
        self._asked.update(keys)

    async def _read_release_notes(self) -> bool:
        """Read the page of each release in the range that is asked about. False if the site has no such pages."""
        wanted = self.goal.releases if isinstance(self.goal, QuestionGoal) else None
        urls: list[str] = await in_thread(self._release_pages, wanted) if wanted else []
        self.releases = list(map(page_key, urls))
        while urls and self._room:
            now, urls = urls[: self._room], urls[self._room :]
            await self._read(now)
        return any(page_key(page.document.url) in self.releases for page in self.pages)

    def _release_pages(self, wanted: VersionRange) -> list[str]:
        """The pages that are named for a version in the range, oldest first. Patch releases count only alone."""
        pages: dict[str, str] = {}
        for link in self.index.listed_pages():
            folder, _, name = link.rstrip("/").rpartition("/")
            found = _VERSION_IN_NAME.search(name) if RELEASE_NOTES.search(f"{folder[-20:]}/{name}") else None
            version = re.sub("[_-]", ".", found[0]) if found else ""
            if version and wanted.holds(version) and (url := self.index.page_url(link)):
                pages.setdefault(version, url)
        features = [version for version in pages if not any(VersionNumber.parse(version).numbers[2:])]
        return [pages[version] for version in sorted(features or pages, key=VersionNumber.parse)[-_MOST_RELEASES:]]

    def _is_known_absent(self) -> bool:
        """Whether an index with every word of the site lacks a name that the question is about."""
        return self.index.has_all_text and bool(self.lacking())

    def lacking(self) -> list[str]:
        """The names that the question is about which no page that was read has, nor any index."""
        if not isinstance(self.goal, QuestionGoal) or self.releases or self.pages_read > len(self.pages):
            return []
        goal, order, documents = self.goal, self.index.order, [page.document for page in self.pages]
        names = [name for part in goal.parts for name in part.names if not order.has_name(name)]
        for document in documents:
            names = names_not_in(document, names)
        lacking = [found[0] for name in names if (found := re.search(re.escape(name), goal.text, re.IGNORECASE))]
        stressed = {*goal.question.names, *goal.question.keywords}
        for number, part in enumerate(goal.parts):
            if self.chance(number) < LIKELY and not lacking:
                words = rank([document.whole() for document in documents], part.text, part.keywords).missing.words
                lacking += [word for word in words if word in stressed and not order.has(word, goal.question.language)]
        return list(dict.fromkeys(lacking))

    def shortlist(self, parts: Iterable[int] | None = None) -> list[SearchedPage]:
        """The pages to quote from: for each part, the likeliest to meet it and those that come close."""
        if notes := [page for page in self.pages if page_key(page.document.url) in self.releases]:
            return sorted(notes, key=lambda page: self.releases.index(page_key(page.document.url)))
        each_part = []
        current = [page for page in self.pages if not RELEASE_NOTES.search(urlsplit(page.document.url).path)]
        for part in range(len(self.goal.clues)) if parts is None else parts:
            # Old release notes add nothing to a sure answer, unless the question is about a change.
            is_sure = any(page.chances[part] >= _GOOD_ENOUGH[0] for page in current)
            pages = current if is_sure and not ASKS_ABOUT_CHANGE.search(self.goal.text) else self.pages
            pages = sorted(pages, key=lambda page: (-page.worth(part), page.document.url))[:_SHORTLIST]
            each_part.append([page for page in pages if page.worth(part) > _CLOSE * pages[0].worth(part)])
        return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*each_part)))))

    async def leads(self) -> list[LikelyPage]:
        """The likeliest pages that were not read."""
        weakest = min(range(len(self.goal.clues)), key=self.chance)
        return await self._unread(weakest, _LEADS)
