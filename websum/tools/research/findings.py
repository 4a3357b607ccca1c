"""What one call finds: its searches, on the web or in the saved pages, and the pages that it reads from them."""

from __future__ import annotations

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from websum.core.document import Document, Passage
from websum.core.errors import SearchError, WebsumError
from websum.core.result import Result, Source
from websum.net.urls import page_key
from websum.reader.notes import saved_copies
from websum.runtime.deadline import timed
from websum.search import Hit, SearchAnswer, SearchQuery
from websum.text.plural import plural
from websum.tools.base import Call
from websum.tools.research.arguments import MAX_RESULTS
from websum.tools.research.queries import distinct

if TYPE_CHECKING:
    from websum.reader.reader import Reading

_RANKING_SHARE = 0.15  # This share of a call's time is kept for choosing passages.
_MOST_RANKING_SECONDS = 3.0
_SLOW_SEARCH_SHARE = 0.3  # Once one search has results, the others get this share of the time that is left.
_RANK_DAMPING = 5  # This is added to each position when lists are merged, so that no first place outvotes all else.
_MAIN_QUERY_WEIGHT = 2  # Its results count so many times as much as a sub-query's.
_SAVED_PASSAGES_PER_PAGE = 4  # So many are asked for at first, for each saved page that is wanted.
_MOST_SAVED_PASSAGES = 200  # So many are looked through when filters or one long page may crowd out the rest.

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ResultPage:
    """A search result that was read."""

    hit: Hit
    reading: Reading

    @property
    def document(self) -> Document:
        return self.reading.document

    @property
    def scope(self) -> Passage:
        """The whole page, as it is ranked and quoted."""
        return replace(self.document.whole(), links="strip")

    @property
    def source(self) -> Source:
        """The page's fence. The search result fills in what the page does not say of itself."""
        own, hit = Source.of(self.document), self.hit
        return replace(
            own, title=own.title or hit.title, published=own.published or hit.published, author=own.author or hit.author
        )


class SearchFindings:
    """The searches and the pages of one call. No one search or page can sink it."""

    def __init__(
        self, call: Call, filters: SearchQuery, max_age: float | None, deadline: float, *, saved: bool = False
    ) -> None:
        """Every search takes its filters from `filters`. With `saved`, or offline, the saved pages are searched."""
        self.call, self.filters, self.max_age, self.deadline = call, filters, max_age, deadline
        self.saved = saved or call.settings.offline
        self.asked: list[str] = []
        self.answers: list[SearchAnswer] = []  # Each round of searches gives one.
        self.pages: list[ResultPage] = []
        self.failed: dict[Hit, str] = {}  # Each page that failed has its error's code.
        self.late: list[Hit] = []  # The deadline passed before these were read.
        self.dropped: set[Hit] = set()  # These are copies of another page, or the filters turned out to exclude them.
        self.timings: dict[str, float] = {}
        self._is_saved_unasked = self.saved and not saved
        self._tried: set[str] = set()  # These are the page keys of what was asked for, and of where it led.

    @property
    def until(self) -> float:
        """When searching and reading stop, so that there is time left to rank what came."""
        return self.deadline - min((self.deadline - self.call.started) * _RANKING_SHARE, _MOST_RANKING_SECONDS)

    @property
    def has_time(self) -> bool:
        return time.monotonic() < self.until

    @property
    def hits(self) -> list[Hit]:
        return [hit for answer in self.answers for hit in answer.hits]

    @property
    def unread(self) -> list[Hit]:
        """The results whose turn never came. Those that the deadline cut off are in `late`."""
        return self._untried(self.hits)

    @property
    def partial(self) -> bool:
        is_flawed = any(answer.partial for answer in self.answers) or any(page.reading.partial for page in self.pages)
        return is_flawed or bool(self.failed or self.late)

    async def gather(self, queries: Sequence[str], wanted: int) -> list[ResultPage]:
        """Search, and read up to `wanted` pages that are new to this call. The first query is the main one."""
        from websum.reader.reader import Reading

        # Long queries that differ only in their last word are the same search once they are cut.
        texts, before = distinct([SearchQuery(text).words() for text in queries]), len(self.pages)
        self.asked += texts
        if self.saved:
            text = " ".join(queries)
            with timed(self.timings, "search"):
                found = await search_saved(self.call, replace(self.filters, text=text, limit=wanted + before))
            known = {page.document.ref for page in self.pages}
            self.pages += [ResultPage(Hit(one.url), Reading(one)) for one in found if one.ref not in known]
            return self.pages[before:]
        self.call.services.converter.warm()
        # Each page may need a stand-in, and a further search may bring the known pages again.
        limit = min(max(2 * wanted + before, 10), MAX_RESULTS)
        with timed(self.timings, "search"):
            answer = await self.search([replace(self.filters, text=one, limit=limit, max_requests=1) for one in texts])
        with timed(self.timings, "read"):
            return await self.read([*answer.hits, *self.unread], wanted)

    async def search(self, queries: Sequence[SearchQuery]) -> SearchAnswer:
        """Search the web. This raises only when every search of the call's first round fails."""
        self.call.progress("searching" if len(queries) == 1 else f"running {len(queries)} searches")
        try:
            self.answers.append(await _search_together(self.call, queries, self.until))
        except SearchError as error:
            if not self.answers:
                raise
            self.answers.append(SearchAnswer(notes=(f"A further search failed: {error}",), partial=True))
        return self.answers[-1]

    async def read(self, hits: Iterable[Hit], wanted: int) -> list[ResultPage]:
        """Read the first `wanted`. The next in line stands in for one that fails, `wanted` times at most."""
        queue = self._untried(hits)[: 2 * wanted]
        order, before = {hit: position for position, hit in enumerate(queue)}, len(self.pages)
        total = before + min(wanted, len(queue))
        running: dict[asyncio.Task[Reading], Hit] = {}
        try:
            while (running or queue) and (left := self.until - time.monotonic()) > 0:
                while queue and len(self.pages) + len(running) < total:
                    hit = queue.pop(0)
                    self._tried.add(page_key(hit.url))
                    reading = self.call.services.reader.read(hit.address, max_age=self.max_age, named=False)
                    running[asyncio.create_task(reading)] = hit
                if not running:
                    break
                done, _ = await asyncio.wait(running, timeout=left, return_when=asyncio.FIRST_COMPLETED)
                for task in sorted(done, key=lambda task: order[running[task]]):
                    self._take(running.pop(task), task)
                failures = f" ({len(self.failed)} failed)" if self.failed else ""
                self.call.progress(f"read {len(self.pages)}/{total} pages{failures}", len(self.pages), total)
        finally:
            for task in running:
                task.cancel()
        self.late += [*running.values(), *queue[: total - len(self.pages) - len(running)]]
        self._tried.update(page_key(hit.url) for hit in self.late)
        self.pages[before:] = sorted(self.pages[before:], key=lambda page: order[page.hit])
        return self.pages[before:]

    def base_result(self) -> Result:
        attempts = sum(page.reading.attempts for page in self.pages) + len(self.failed)
        return Result("partial" if self.partial else "success", attempts=attempts)

    def notes(self) -> list[str]:
        """Say what went wrong. Causes go by their codes, since an error's message can hold a URL from the web."""
        notes = [f"The deadline cut off {plural(len(self.late), 'page')}."] if self.late else []
        if self.failed:
            causes = Counter(self.failed.values()).most_common(4)
            listed = ", ".join(code if count == 1 else f"{code} ×{count}" for code, count in causes)
            notes.append(f"{plural(len(self.failed), 'page')} failed ({listed}).")
        if not self.pages and "private_address" in self.failed.values():
            notes.append("The operator can allow private hosts with WEBSUM_ALLOW_PRIVATE.")
        if flawed := sum(page.reading.partial for page in self.pages):
            notes.append(
                f"{plural(flawed, 'page')} may be out of date or incomplete: the site is down, or needs a browser."
            )
        notes += saved_copies(page.reading.age for page in self.pages)
        notes += dict.fromkeys(note for answer in self.answers for note in answer.notes)
        if self._is_saved_unasked:
            notes.append("websum is offline, so only saved pages were searched.")
        return notes

    def nothing_found(self) -> str:
        """Return the note for a search without results, which names the filters that may be the cause."""
        if self.saved:
            return "No saved page matches. Try other words, or fetch or crawl the pages first."
        narrowing = ("freshness", "start_date", "allowed_domains", "blocked_domains")
        used = [name for name in narrowing if getattr(self.filters, name)]
        used += ["category"] if self.filters.category != "general" else []
        return f"No results. Try fewer or more common words{''.join(f', or no {name}' for name in used)}."

    def _untried(self, hits: Iterable[Hit]) -> list[Hit]:
        return list({key: hit for hit in hits if (key := page_key(hit.url)) not in self._tried}.values())

    def _take(self, hit: Hit, task: asyncio.Task[Reading]) -> None:
        """File a finished read as read, failed or dropped."""
        try:
            reading = task.result()
        except WebsumError as error:
            self.failed[hit] = error.code
            return
        except Exception:
            log.exception("Reading a search result crashed")
            self.failed[hit] = "internal_error"
            return
        document = reading.document
        # A page that was published long ago may well be fresh, so only a start date is held against it.
        is_admitted = replace(self.filters, freshness=None).admits(document.url, document.metadata.published)
        if not document.blocks:
            self.failed[hit] = "needs_browser" if document.unrendered else "empty"
        elif not is_admitted or any(_is_same(document, page.document) for page in self.pages):
            self.dropped.add(hit)
        else:
            self._tried.add(page_key(document.url))
            self.pages.append(ResultPage(hit, reading))


def _is_same(one: Document, other: Document) -> bool:
    return one.markdown == other.markdown or page_key(one.url) == page_key(other.url)


async def search_saved(call: Call, query: SearchQuery) -> dict[Document, list[Passage]]:
    """Return up to `query.limit` saved pages, best first, each with its matching passages."""
    # A few passages are usually enough, unless the filters or one long page crowd out the other pages.
    for wanted in (query.limit * _SAVED_PASSAGES_PER_PAGE, _MOST_SAVED_PASSAGES):
        passages = await call.services.reader.search_saved(query.text, wanted)
        pages: dict[str, list[Passage]] = {}
        for passage in passages:
            if query.admits(passage.document.url, passage.document.metadata.published):
                pages.setdefault(passage.document.ref, []).append(passage)
        if len(pages) >= query.limit or len(passages) < wanted:
            break
    return {found[0].document: found for found in list(pages.values())[: query.limit]}


async def _search_together(call: Call, queries: Sequence[SearchQuery], until: float) -> SearchAnswer:
    """Run the searches at once and merge their answers. This raises only when every one fails."""
    tasks = [asyncio.create_task(call.services.search.search(query)) for query in queries]
    try:
        await _wait_for_searches(tasks, until)
    finally:
        late = sum(task.cancel() for task in tasks)
    outcomes = [task.exception() or task.result() for task in tasks if task.done()]
    answers = [outcome for outcome in outcomes if isinstance(outcome, SearchAnswer)]
    errors = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    for error in errors:
        if not (isinstance(error, SearchError) and (answers or late)):
            raise error
    with_hits = [answer for answer in answers if answer.hits]
    notes = [note for answer in with_hits or answers for note in answer.notes]
    if errors:
        notes.append(f"{len(errors)} of {len(tasks)} searches failed: {errors[0]}")
    if late:
        which = "the search" if len(tasks) == 1 else f"{late} of {len(tasks)} searches"
        notes.insert(0, f"The deadline cut off {which}.")
    return SearchAnswer(
        tuple(_merged(with_hits)),
        ", ".join(dict.fromkeys(answer.provider for answer in with_hits or answers)),
        tuple(dict.fromkeys(suggestion for answer in answers for suggestion in answer.suggestions)),
        tuple(notes),
        bool(errors or late) or any(answer.partial for answer in with_hits or answers),
    )


async def _wait_for_searches(tasks: list[asyncio.Task[SearchAnswer]], until: float) -> None:
    """Once there is something to read, the slower searches get only a share of the time."""
    pending, is_shortened = set(tasks), False
    while pending and (left := until - time.monotonic()) > 0:
        done, pending = await asyncio.wait(pending, timeout=left, return_when=asyncio.FIRST_COMPLETED)
        if not is_shortened and any(not task.exception() and task.result().hits for task in done):
            until, is_shortened = until - (1 - _SLOW_SEARCH_SHARE) * (until - time.monotonic()), True


def _merged(answers: list[SearchAnswer]) -> list[Hit]:
    """Merge by reciprocal rank fusion, after each search's best result, so that no sub-query goes unread."""
    hits: dict[str, Hit] = {}
    votes: Counter[str] = Counter()
    for number, answer in enumerate(answers):
        for position, hit in enumerate(answer.hits):
            hits.setdefault(key := page_key(hit.url), hit)
            votes[key] += round(10**6 * (1 if number else _MAIN_QUERY_WEIGHT) / (_RANK_DAMPING + position))
    leaders = {page_key(answer.hits[0].url) for answer in answers}
    return [hits[key] for key in sorted(hits, key=lambda key: (key not in leaders, -votes[key]))]
