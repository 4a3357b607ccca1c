"""The one search of a site: read its likeliest pages, a few at once, until every part of the question is answered."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from websum.core.budget import in_turns
from websum.core.document import Document
from websum.core.errors import WebsumError
from websum.excerpt.rank import rank
from websum.net.urls import page_key
from websum.reader.reader import Reading
from websum.runtime.deadline import in_thread
from websum.text.versions import VersionNumber, VersionRange
from websum.tools.site.goals import Goal, PageVerdict, QuestionGoal, is_list_of_links, names_not_in
from websum.tools.site.index import RELEASE_NOTES, SiteIndex
from websum.tools.site.ordering import LikelyPage, clues_for, rivals
from websum.tools.site.visit import AT_ONCE, SiteVisit, all_at_once

# The search ends once the chance of a better page among the next few is below this. The longer it has looked, the less
# the indexes are to be believed. After the last of these rounds it gives up.
_WORTH_READING_ON = (0.03, 0.06, 0.12)
# Until a page has this chance to answer, a thorough search goes on whatever the indexes promise.
_SURE = 0.9
_GREAT_DOUBT = 0.7  # Any search goes on while it has more doubt than this.
_FIRST_PAGES = 3  # So many pages are read in the first round, for each part.
_START_PRIOR = 0.1  # The caller chose the start, which no index need list.
_SHORTLIST = 4  # So many pages are quoted from, for each part.
_CLOSE = PageVerdict(chance=0.2, worth=0.1)  # Each of them has at least these shares of the best one's verdict.
LIKELY = 0.5  # From this chance on, a page probably answers, even if it puts some word another way.
MOST_FAILURES = 5  # A site is left alone after this many failures of the kind that may pass, such as timeouts.
MOST_PAGES = 50  # One search reads at most this many pages, and keeps them to quote from.
_MOST_RELEASES = 8  # At most this many pages of release notes are read for one upgrade.
_LEADS = 3
_VERSION_IN_NAME = re.compile(r"(?<![\d.])\d{1,3}(?:[._-]\d{1,3}){0,2}(?![\d])")

Ending = Literal["answered", "exhausted", "gave_up", "limit", "deadline", "failing"]


@dataclass(frozen=True, eq=False)
class SearchedPage:
    """A page that a search has read and judged."""

    reading: Reading
    depth: int  # This many links lie between the start and the page.
    verdicts: Sequence[PageVerdict]  # There is a verdict for each part of the goal.

    @property
    def document(self) -> Document:
        return self.reading.document

    @property
    def chance(self) -> float:
        """The page's best chance of meeting a part of the goal."""
        return max(verdict.chance for verdict in self.verdicts)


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
        self._asked: set[str] = set()  # The keys of the pages that were asked for are kept here.
        # Each part has its likely pages here by their keys, best first.
        self._likely: list[dict[str, LikelyPage]] = [{} for _ in goal.clues]
        self._ordered_by: dict[int, tuple[int, int]] = {}  # An order holds until an index is added or it is used up.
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
        return rivals(await self._unread(0))[:count]

    async def _widen(self) -> None:
        for clues in self.goal.clues:
            await self.index.widen_for(clues)

    async def _read_in_rounds(self, is_thorough: bool, stops: bool) -> Ending:
        """Read a few pages at a time, for the parts that are still open, and return why that ended."""
        if await self._read_release_notes() and stops:
            return "answered"
        parts, linked, rounds = range(len(self.goal.clues)), 1, 0
        open_parts = list(parts)
        while self._room:
            room = self._room if rounds else min(self._room, _FIRST_PAGES * len(parts))
            each_part = [rivals(await self._unread(part)) for part in open_parts or parts]
            urls = [*dict.fromkeys(page.entry.page for page in in_turns(each_part))][:room]
            # Where no page matches, the site's first pages may lead on.
            if not (urls or (urls := await in_thread(self.index.first_pages, room, self._asked))):
                return "exhausted"
            await self._read(urls)
            new_pages, linked = self.pages[linked:], len(self.pages)
            # Menus, such as the frames of an old manual, are only the way to the pages, and use up no round.
            rounds += not await in_thread(_are_menus, new_pages)
            if stops and not any(self._doubt(part) > _WORTH_READING_ON[0] for part in parts):
                return "answered"
            for page in new_pages:  # They may link to a better one.
                if page.depth < self._max_depth:
                    await self.index.add_page(page.reading, page.depth)
            open_parts = [part for part in parts if await self._is_open(part, rounds, is_thorough)]
            if not open_parts and stops:
                return "answered"
            if sum(error.retryable for error in self.failures) >= MOST_FAILURES:
                return "failing"
            if not is_thorough and (rounds > len(_WORTH_READING_ON) or await in_thread(self._is_known_absent)):
                return "gave_up"
            await self.index.widen(self.goal.clues[open_parts[0] if open_parts else 0])
        return "limit"

    async def _is_open(self, part: int, rounds: int, is_thorough: bool) -> bool:
        """Whether more pages are worth reading for one part of the goal."""
        if self.chance(part) < (_SURE if is_thorough or self._doubt(part) > _GREAT_DOUBT else LIKELY):
            return True
        promised = sum(page.prior for page in (await self._unread(part))[:AT_ONCE])
        return self._doubt(part) * promised > _WORTH_READING_ON[min(max(rounds, 1), len(_WORTH_READING_ON)) - 1]

    def _doubt(self, part: int) -> float:
        return 1 - max(page.verdicts[part].worth for page in self.pages)

    @property
    def _room(self) -> int:
        """How many more pages may be asked for now."""
        return min(self.visit.room, self._pages_left)

    def chance(self, part: int) -> float:
        """Return the best chance that a page read so far meets one part of the goal."""
        return max((page.verdicts[part].chance for page in self.pages), default=0)

    async def _unread(self, part: int) -> list[LikelyPage]:
        """The likeliest pages that have not been asked for, by all the indexes so far."""
        if self._ordered_by.get(part) != (state := (len(self.index.indexes), len(self._asked) // MOST_PAGES)):
            likely = await self.index.likely_pages(self.goal.clues[part], len(self._asked) + MOST_PAGES)
            self._likely[part], self._ordered_by[part] = {page_key(page.entry.page): page for page in likely}, state
        return [page for key, page in self._likely[part].items() if key not in self._asked]

    async def _read(self, urls: Sequence[str]) -> None:
        """Read pages at once. Each is judged as it arrives, so the deadline costs only those that are late."""
        self._asked.update(map(page_key, urls))
        self._pages_left -= len(urls)
        await all_at_once(map(self._read_page, urls))

    async def _read_page(self, url: str) -> None:
        """Read and judge one page. A failure is only recorded."""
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
        priors = [pages[key].prior if key in pages else _START_PRIOR * (not self.pages) for pages in self._likely]
        verdicts = await in_thread(lambda: [self.goal.judge(document, *pair) for pair in enumerate(priors)])
        if any(page.document.markdown == document.markdown for page in self.pages):
            return
        self.pages.append(SearchedPage(reading, depth, verdicts))
        self.pages_read += 1
        if len(self.pages) > MOST_PAGES + 1:  # Only a long crawl gets here.
            self.pages.remove(min(self.pages[1:], key=lambda page: page.chance))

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

    def shortlist(self, parts: Iterable[int] | None = None) -> dict[SearchedPage, float]:
        """The pages to quote from, best first, each with its odds of being the one that meets some part of the goal."""
        if notes := [page for page in self.pages if page_key(page.document.url) in self.releases]:
            return dict.fromkeys(sorted(notes, key=lambda page: self.releases.index(page_key(page.document.url))), 1)
        each_part = []
        for part in range(len(self.goal.clues)) if parts is None else parts:
            ranked = sorted(self.pages, key=lambda page: (-page.verdicts[part].worth, page.document.url))[:_SHORTLIST]
            best, verdicts = ranked[0].verdicts[part], [(page, page.verdicts[part]) for page in ranked]
            each_part.append(
                [
                    (page, verdict.worth / best.worth)
                    for page, verdict in verdicts
                    if verdict.worth > _CLOSE.worth * best.worth and verdict.chance >= _CLOSE.chance * best.chance
                ]
            )
        odds: dict[SearchedPage, float] = {}
        for page, share in in_turns(each_part):
            odds[page] = max(odds.get(page, 0), share)
        return odds

    async def leads(self) -> list[LikelyPage]:
        """The likeliest pages that were not read."""
        return (await self._unread(min(range(len(self.goal.clues)), key=self.chance)))[:_LEADS]


def _are_menus(pages: Sequence[SearchedPage]) -> bool:
    return bool(pages) and all(is_list_of_links(page.document) for page in pages)
