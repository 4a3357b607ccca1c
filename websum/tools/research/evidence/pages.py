"""Reading many pages at once under a deadline, where no one page can sink the call."""

from __future__ import annotations

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from websum.core.document import Document, Passage
from websum.core.errors import WebsumError
from websum.core.result import Source
from websum.net.urls import page_key
from websum.reader.notes import saved_copies
from websum.search import Hit, SearchQuery
from websum.text.plural import plural
from websum.tools.base import Call

if TYPE_CHECKING:
    from websum.reader.reader import Reading

_RANKING_SHARE, _RANKING_SECONDS = 0.15, 3.0

log = logging.getLogger(__name__)


def reading_deadline(call: Call, deadline: float) -> float:
    """When to stop searching and reading, so that there is time left to rank what came."""
    return deadline - min((deadline - call.started) * _RANKING_SHARE, _RANKING_SECONDS)


@dataclass(frozen=True, slots=True)
class ResultPage:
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
    """What one call has read so far."""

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
