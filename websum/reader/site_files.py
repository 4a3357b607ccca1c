"""The files of a site that are used but never converted, such as its search index."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from websum.core.download import Download
from websum.core.errors import RefusedError
from websum.reader import notes
from websum.reader.fetcher import Fetcher, Target
from websum.reader.freshness import is_fresh
from websum.runtime.deadline import in_thread
from websum.settings import Settings
from websum.store import Copy, PageKey, SavedSource, Store


class SiteFiles:
    """Reads such files, and keeps them in the store's cache of downloads under the rules that pages follow."""

    def __init__(self, settings: Settings, fetcher: Fetcher, store: Store, *, shared: bool) -> None:
        self._settings, self._fetcher, self._store, self._shared = settings, fetcher, store, shared

    async def read(self, url: str, max_age: float | None, *, named: bool) -> Download:
        """Return a file's saved copy if that is fresh, and otherwise ask the site."""
        key = (await self._fetcher.target(url)).key._replace(variant="file")
        source, saved = await in_thread(self._saved, key)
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
        await in_thread(self._store.save_file, key, fetched.source, download.body)
        return download

    def _saved(self, key: PageKey) -> tuple[SavedSource, Download] | tuple[None, None]:
        """Return the saved copy of a file, if there is one that today's rules allow."""
        if source := self._store.source(key):
            with suppress(RefusedError):
                self._fetcher.check_origin(source.origin)
                if download := self._store.download(key, source):
                    return source, download
        return None, None
