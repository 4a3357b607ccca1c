"""A crawl as the store keeps it, so that it can be listed and resumed."""

from __future__ import annotations

import hashlib
import json
import time
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from websum.core.document import Document
from websum.core.result import NextCall
from websum.tools.site.arguments import DEFAULT_PAGES, CrawlArguments

if TYPE_CHECKING:
    from websum.store import Store

KIND = "crawl"
MAX_RECORDS = 50
RESUME_SECONDS = 7 * 24 * 3600
DEFINING_ARGUMENTS = ("context", "max_depth", "include_paths", "exclude_paths", "follow_traps")


class CrawlLink(NamedTuple):
    """A URL to read, and how many links lie between it and the start."""

    url: str
    depth: int
    promise: float = 0.0  # No longer used, but saved records have it.


class CrawledPage(NamedTuple):
    """A page that a crawl has read and saved."""

    url: str
    title: str
    ref: str
    relevance: float = 0.0  # The probability that it answers some part of the context.


class Failure(NamedTuple):
    """A link that could not be read, with the code of its error."""

    lead: CrawlLink
    code: str
    retryable: bool


class Record(BaseModel):
    """What a crawl has read, and what it has still to read."""

    arguments: dict[str, Any]  # These arguments repeat the crawl. Their URL has no credentials.
    state: Literal["unfinished", "at max_pages", "answered", "complete"] = "unfinished"
    updated: float = 0
    pages: list[CrawledPage] = []
    failures: list[Failure] = []
    repeats: int = 0  # This many requests led off the site, or to a page that was already read.
    skipped: dict[str, int] = {}  # Links that were not asked for, by reason.
    waiting: list[CrawlLink] = []
    depths: dict[str, int] = {}  # Each page that was asked for has its depth here, under its key.
    traps: list[str] = []

    @property
    def asked(self) -> int:
        """What counts towards `max_pages`."""
        return len(self.pages) + len(self.failures) + self.repeats

    def can_resume(self, max_pages: int, max_age: float | None, *, stops_when_answered: bool) -> bool:
        age = time.time() - self.updated
        if not self.pages or age > RESUME_SECONDS:
            return False
        if self.state == "at max_pages" or (self.state == "answered" and not stops_when_answered):
            return self.asked < max_pages and (max_age is None or age < max_age)
        return self.state == "unfinished" and self.asked <= max_pages  # Even with max_age=0, or it might never end.

    def next_call(self, most_pages: int) -> NextCall | None:
        if self.state == "unfinished":
            return NextCall("crawl", self.arguments, "Resume")
        if self.state == "answered":
            return NextCall("crawl", self.arguments | {"max_pages": DEFAULT_PAGES}, "Read other pages too")
        if self.state == "at max_pages" and self.asked < most_pages:
            return NextCall("crawl", self.arguments | {"max_pages": min(2 * self.asked, most_pages)})
        return None


def crawl_key(url: str, arguments: CrawlArguments, *, offline: bool) -> str:
    """An offline crawl has a record of its own, since it passes over links that the other is still to follow."""
    defining = [url, *(getattr(arguments, name) for name in DEFINING_ARGUMENTS), *["offline"] * offline]
    defining += filter(None, [arguments.keywords])  # Without any, the key is that of older records.
    return hashlib.sha256(json.dumps(defining).encode()).hexdigest()[:20]


def load(store: Store, key: str) -> Record | None:
    return _parse(store.recall(KIND, key) or "")


def save(store: Store, key: str, record: Record, start_page: Document) -> None:
    """Save a crawl's record. It stays off the disk if its start page does, and is deleted with that page."""
    store.remember(KIND, key, json.dumps(record.model_dump()), start_page)


def records(store: Store) -> list[Record]:
    """The newest first."""
    return sorted(filter(None, (_parse(value) for _, value in store.entries(KIND))), key=lambda found: -found.updated)


def forget_oldest(store: Store) -> None:
    for key, _ in store.entries(KIND)[:-MAX_RECORDS]:
        store.forget(KIND, key)


def _parse(value: str) -> Record | None:
    try:
        return Record.model_validate_json(value)
    except ValidationError:
        return None
