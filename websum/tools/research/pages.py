"""The pages behind search results: reading many at once under a deadline, and listing them in a reply."""

from __future__ import annotations

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from websum.core.budget import Budget, take
from websum.core.document import Document, Passage
from websum.core.errors import WebsumError
from websum.core.render import clip
from websum.core.reply import Reply, build_reply, source_cost
from websum.core.result import NextCall, Result, Source
from websum.net.urls import page_key
from websum.reader.notes import saved_copies
from websum.runtime.deadline import in_thread
from websum.search import Hit, SearchQuery
from websum.text.plural import plural
from websum.tools.base import Call

if TYPE_CHECKING:
    from websum.reader.reader import Reading

_RANKING_SHARE = 0.15  # Of a call's time, kept for choosing passages.
_MOST_RANKING_SECONDS = 3.0
PASSAGES_PER_PAGE = 3  # In a list of results.
_TOKENS_PER_PAGE = 450  # Likewise.
_LEAST_CONTENT = 80  # Tokens for each result's passages. Fewer results with something in them beat more with nothing.
_SNIPPET_TOKENS = 70
OFFLINE_NOTE = "websum is offline, so only saved pages were searched."

log = logging.getLogger(__name__)


def reading_deadline(call: Call, deadline: float) -> float:
    """When to stop searching and reading, so that there is time left to rank what came."""
    return deadline - min((deadline - call.started) * _RANKING_SHARE, _MOST_RANKING_SECONDS)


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
        return replace(self.document.whole(), links="strip")

    @property
    def source(self) -> Source:
        own, hit = Source.of(self.document), self.hit
        return replace(
            own, title=own.title or hit.title, published=own.published or hit.published, author=own.author or hit.author
        )


@dataclass(eq=False)
class Pages:
    """The results that one call has read, and those that failed. No one page can sink the call."""

    call: Call
    filters: SearchQuery
    max_age: float | None
    until: float
    read: list[ResultPage] = field(default_factory=list)
    failed: dict[Hit, str] = field(default_factory=dict)  # With the error's code.
    late: list[Hit] = field(default_factory=list)
    dropped: set[Hit] = field(default_factory=set)  # Copies of another page, and what the filters turn out to exclude.
    _tried: set[str] = field(default_factory=set)

    def untried(self, hits: Iterable[Hit]) -> list[Hit]:
        return list({key: hit for hit in hits if (key := page_key(hit.url)) not in self._tried}.values())

    async def add(self, hits: Iterable[Hit], wanted: int) -> list[ResultPage]:
        """Read the first `wanted`. The next in line stands in for one that fails, `wanted` times at most."""
        queue = self.untried(hits)[: 2 * wanted]
        order, before = {hit: position for position, hit in enumerate(queue)}, len(self.read)
        total = before + min(wanted, len(queue))
        running: dict[asyncio.Task[Reading], Hit] = {}
        try:
            while (running or queue) and (left := self.until - time.monotonic()) > 0:
                while queue and len(self.read) + len(running) < total:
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
                self.call.progress(f"read {len(self.read)}/{total} pages{failures}", len(self.read), total)
        finally:
            for task in running:
                task.cancel()
        self.late += [*running.values(), *queue[: total - len(self.read) - len(running)]]
        self.read[before:] = sorted(self.read[before:], key=lambda page: order[page.hit])
        return self.read[before:]

    def add_saved(self, documents: Iterable[Document]) -> list[ResultPage]:
        from websum.reader.reader import Reading

        known = {page.document.ref for page in self.read}
        added = [
            ResultPage(Hit(document.url), Reading(document)) for document in documents if document.ref not in known
        ]
        self.read += added
        return added

    @property
    def partial(self) -> bool:
        return bool(self.failed or self.late) or any(page.reading.partial for page in self.read)

    @property
    def attempts(self) -> int:
        return sum(page.reading.attempts for page in self.read) + len(self.failed)

    def notes(self) -> list[str]:
        """Causes are given by their codes, since an error's message can hold a URL from the web."""
        notes = [f"The deadline cut off {plural(len(self.late), 'page')}."] if self.late else []
        if self.failed:
            causes = Counter(self.failed.values()).most_common(4)
            listed = ", ".join(code if count == 1 else f"{code} ×{count}" for code, count in causes)
            notes.append(f"{plural(len(self.failed), 'page')} failed ({listed}).")
        if not self.read and "private_address" in self.failed.values():
            notes.append("The operator can allow private hosts with WEBSUM_ALLOW_PRIVATE.")
        if flawed := sum(page.reading.partial for page in self.read):
            notes.append(
                f"{plural(flawed, 'page')} may be out of date or incomplete: the site is down, or needs a browser."
            )
        return [*notes, *saved_copies(page.reading.age for page in self.read)]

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
        elif not is_admitted or any(_is_same(document, page.document) for page in self.read):
            self.dropped.add(hit)
        else:
            self._tried.add(page_key(document.url))
            self.read.append(ResultPage(hit, reading))


def _is_same(one: Document, other: Document) -> bool:
    return one.markdown == other.markdown or page_key(one.url) == page_key(other.url)


@dataclass(frozen=True, slots=True)
class ListedResult:
    """One result in a list: its snippet, its relevant passages or all of its text."""

    source: Source  # Its lines are the snippet, shown when no passage is.
    score: float | None = None
    pack: Callable[[int], Sequence[Passage]] | None = None  # Its relevant passages within so many tokens.
    whole: Passage | None = None  # Shown in their place if it fits.


def hit_source(hit: Hit) -> Source:
    """The fence of a result that was not read, with its snippet."""
    lines = (clip(hit.snippet, _SNIPPET_TOKENS),) if hit.snippet else ()
    return Source(hit.url, hit.title, author=hit.author, published=hit.published, lines=lines)


async def page_entry(
    call: Call, page: ResultPage, question: str, keywords: str, budget: Budget, deadline: float, *, whole: bool
) -> ListedResult:
    """Rank a page's passages for the list. With `whole`, it is shown in full where that fits."""
    choice = await call.services.excerpter.choose(
        [page.scope], question, keywords=keywords, budget=budget.limit, deadline=deadline, use_model=False
    )

    def pack(room: int) -> list[Passage]:
        if whole:
            return choice.pack(room, budget.cost, brief=False)
        return choice.pack(min(room, _TOKENS_PER_PAGE), budget.cost, limit=PASSAGES_PER_PAGE)

    return ListedResult(
        page.source, page.hit.score, pack if choice.found else None, page.document.whole() if whole else None
    )


async def list_results(entries: Sequence[ListedResult], budget: Budget, base: Result, more: NextCall | None) -> Result:
    """List as many results as fit. `base` holds the status and the notes, and `more` is the call for the rest."""

    def least_cost(entry: ListedResult) -> int:
        return (
            source_cost(replace(entry.source, lines=())) + _LEAST_CONTENT if entry.pack else source_cost(entry.source)
        )

    def write(reply: Reply) -> None:
        shown = take(entries, reply.room, least_cost) or list(entries[: reply.room > 0])
        fences = sum(least_cost(entry) - (_LEAST_CONTENT if entry.pack else 0) for entry in shown)
        cut = 0
        for entry, content in zip(shown, _share(shown, reply.room - fences, budget), strict=True):
            reply.add_source(replace(entry.source, lines=()) if content else entry.source)
            reply.quote(content)
            cut += entry.whole is not None and entry.whole not in content
        reply.data["results"] = [_row(entry) for entry in shown]
        reply.truncated = len(shown) < len(entries) or bool(cut)
        if len(shown) < len(entries):
            reply.note(f"Showing {len(shown)} of {len(entries)} results.")
            reply.next = more
        if cut:
            reply.note(f"{plural(cut, 'page')} did not fit whole; fetch a ref for the rest.")

    return await in_thread(build_reply, budget, write, base)


def _share(entries: Sequence[ListedResult], room: int, budget: Budget) -> list[Sequence[Passage]]:
    """Share the room equally. Short pages go first, so that what they leave is there for the long ones."""
    contents: list[Sequence[Passage]] = [() for _ in entries]
    waiting = [at for at, entry in enumerate(entries) if entry.pack or entry.whole]
    waiting.sort(key=lambda at: whole.end if (whole := entries[at].whole) else 0)
    for served, at in enumerate(waiting):
        entry, share = entries[at], max(room, 0) // (len(waiting) - served)
        if entry.whole and budget.cost(entry.whole) <= share:
            contents[at] = [entry.whole]
        elif entry.pack:
            contents[at] = entry.pack(share)
        room -= sum(map(budget.cost, contents[at]))
    return contents


def _row(entry: ListedResult) -> dict[str, Any]:
    """A result as programs get it."""
    source = entry.source
    return {
        "url": source.url,
        "title": source.title or None,
        "snippet": " ".join(source.lines) or None,
        "published": source.published or None,
        "author": source.author or None,
        "score": None if entry.score is None else round(entry.score, 3),
        "ref": source.ref or None,
    }
