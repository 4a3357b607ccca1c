"""The files of a site that are used but never converted, such as its stylesheets and its search index."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from websum.core.download import Download
from websum.core.errors import RefusedError, WebsumError
from websum.reader import notes
from websum.reader.fetcher import Fetcher, Target
from websum.reader.freshness import is_fresh
from websum.reader.reading import ReadRequest
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import in_thread
from websum.runtime.tasks import Tasks
from websum.settings import Settings
from websum.store import Copy, PageKey, SavedSource, Store

_WAIT_SECONDS = 1.5  # Pages wait this long for a linked file. One that takes longer serves the site's later pages.
_MAX_LINKED_BYTES = 1_500_000  # A larger stylesheet or script is left out.
_REMEMBERED_LINKED_FILES = 48


@dataclass(frozen=True, slots=True)
class _LinkedFile:
    """The reading of one linked file, which all the pages that link to it share."""

    started: float
    text: asyncio.Task[str]  # It is empty if the file could not be had.


class SiteFiles:
    """Reads such files, and keeps them in the store's cache of downloads under the rules that pages follow."""

    def __init__(self, settings: Settings, fetcher: Fetcher, store: Store, *, shared: bool) -> None:
        self._settings, self._fetcher, self._store, self._shared = settings, fetcher, store, shared
        self._linked: BoundedCache[str, _LinkedFile] = BoundedCache(_REMEMBERED_LINKED_FILES)
        self._running = Tasks()

    async def read(self, url: str, max_age: float | None, *, named: bool) -> Download:
        """Return a file's saved copy if that is fresh, and otherwise ask the site."""
        key, source, saved = await self._look_up(url)
        if self._settings.offline and not saved:
            raise notes.not_saved(key.url, is_offline=True)
        if saved and (
            self._settings.offline or is_fresh(Copy(None, source), max_age, self._settings, shared=self._shared)
        ):
            return saved
        fetched = await self._fetcher.fetch(Target(url, key, named), source)
        download = fetched.download
        if saved and download.status == 304:
            download = replace(saved, attempts=download.attempts)
        await in_thread(self._store.save_file, fetched.key, fetched.source, download.body)
        return download

    async def linked(self, urls: list[str], request: ReadRequest, *, is_page_saved: bool) -> dict[str, str]:
        """Return the text of the files that a page links to, by URL. Those that fail or are late are left out.

        A saved page gets the saved files, however old they are, so that it converts as it did before.
        """
        texts = dict.fromkeys(urls, "")
        for url in urls if is_page_saved else ():
            with suppress(WebsumError):  # The page may have given a malformed URL.
                *_, saved = await self._look_up(url)
                texts[url] = _text_of(saved)
        if not request.offline and (files := {url: self._start(url, request) for url in urls if not texts[url]}):
            deadline = max(file.started for file in files.values()) + _WAIT_SECONDS
            done, _ = await asyncio.wait([file.text for file in files.values()], timeout=deadline - time.monotonic())
            texts |= {url: file.text.result() for url, file in files.items() if file.text in done}
        return {url: text for url, text in texts.items() if text}

    async def aclose(self) -> None:
        await self._running.aclose()

    def _start(self, url: str, request: ReadRequest) -> _LinkedFile:
        """Start reading a linked file, unless that was done for a recent page. A failure is not tried again either."""
        max_age = self._settings.max_age if request.max_age is None else request.max_age
        if (file := self._linked.get(url)) and (time.monotonic() - file.started < max_age or not file.text.done()):
            return file
        return self._linked.put(
            url, _LinkedFile(time.monotonic(), self._running.start(self._read_linked(url, request)))
        )

    async def _read_linked(self, url: str, request: ReadRequest) -> str:
        try:
            download = await self.read(url, request.max_age, named=request.target.named)
        except WebsumError:
            request.cost.attempts += 1
            return ""
        request.cost.attempts += download.attempts
        return _text_of(download)

    async def _look_up(self, url: str) -> tuple[PageKey, SavedSource | None, Download | None]:
        """Return a file's key, and its newest saved copy if there is one that today's rules allow."""
        keys = self._fetcher.keys_to_look_under((await self._fetcher.target_for(url)).key._replace(variant="file"))
        copies = {key: Copy(source=await in_thread(self._store.source, key)) for key in keys}
        key = max(keys, key=lambda key: copies[key].seen)
        if source := copies[key].source:
            with suppress(RefusedError):
                self._fetcher.check_origin(source.origin)
                if download := await in_thread(self._store.download, key, source):
                    return key, source, download
        return key, None, None


def _text_of(file: Download | None) -> str:
    """Return a linked file's text. Many sites answer for a missing one with a web page, which counts as none."""
    if file is None or len(file.body) > _MAX_LINKED_BYTES or file.body.lstrip().startswith(b"<"):
        return ""
    return file.body.decode("utf-8-sig", "replace")
