"""How a page's bytes are got: from a better source, from the site, or through a browser."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from websum.core.download import Download
from websum.core.errors import DownloadError, WebsumError
from websum.reader.rewrites import read_better_source
from websum.reader.sharing import SharedWork
from websum.settings import Settings
from websum.store import PageKey, SavedSource

if TYPE_CHECKING:
    from websum.net.browser.browser import Browser
    from websum.net.downloader import Downloader
    from websum.net.robots import Robots

BROWSER_STATUSES = (403, 429, 503)  # What bot challenges answer with.
_HTML_ONLY = {"Accept": "text/html, application/xhtml+xml, */*;q=0.1"}

log = logging.getLogger(__name__)


class Fetcher:
    """Callers that want the same bytes at the same time share one download, whatever their views."""

    def __init__(self, settings: Settings, downloader: Downloader, robots: Robots, browser: Browser) -> None:
        self._settings, self._downloader, self._robots, self._browser = settings, downloader, robots, browser
        self._shared = SharedWork()

    @property
    def always_renders(self) -> bool:
        return self._settings.browser == "always" and self._browser.available

    @property
    def can_escalate(self) -> bool:
        return self._settings.browser == "auto" and self._browser.available

    async def fetch(self, url: str, key: PageKey, saved: SavedSource | None, *, named: bool) -> tuple[Download, str]:
        """The response, and the URL that its document goes by. Status 304 means that `saved` still holds."""
        saved = saved if saved and not saved.rendered and (saved.etag or saved.last_modified) else None
        obeys_robots = not named or self._settings.robots == "all"
        job = url, key, saved and saved.digest, obeys_robots
        return await self._shared.run(job, lambda: self._fetch(url, key, saved, obeys_robots))

    async def render(self, url: str) -> Download | None:
        """None when the browser fails, which leaves the caller with what it had."""
        try:
            return await self._shared.run(url, lambda: self._browser.render(url))
        except WebsumError as error:
            log.warning("The browser did not render a page: %s", self._settings.redact(str(error)))
            return None

    async def aclose(self) -> None:
        await self._shared.aclose()

    async def _fetch(
        self, url: str, key: PageKey, saved: SavedSource | None, obeys_robots: bool
    ) -> tuple[Download, str]:
        if obeys_robots:
            await self._robots.require(url)
        steps: list[Download] = []
        if key.variant == "better" and (better := await self._better_source(url, steps)):
            return better, key.url
        download = await self.render(url) if self.always_renders else None
        if download is None:
            headers, permit = (
                _HTML_ONLY if key.variant == "html" else None,
                self._robots.require if obeys_robots else None,
            )
            download = await self._from_site(
                url, partial(self._downloader.get, url, headers=headers, permit=permit), saved
            )
        return replace(download, attempts=download.attempts + sum(step.attempts for step in steps)), download.url

    async def _better_source(self, url: str, steps: list[Download]) -> Download | None:
        async def get(source_url: str, **options: Any) -> Download:
            steps.append(Download(source_url, b""))  # A request that fails counts too.
            position = len(steps) - 1
            steps[position] = download = await self._downloader.get(source_url, **options)
            return download

        if not (better := await read_better_source(url, get)):
            return None
        return replace(
            better,
            etag="",  # They would be sent to the page's own site, which never gave them.
            last_modified="",
            no_store=any(step.no_store for step in steps),
            authenticated=any(step.authenticated for step in steps),
            attempts=sum(step.attempts for step in steps),
        )

    async def _from_site(
        self, url: str, get: Callable[..., Awaitable[Download]], saved: SavedSource | None
    ) -> Download:
        try:
            if saved is None:
                return await get()
            download = await get(etag=saved.etag, last_modified=saved.last_modified)
            if download.status == 304 and download.url != saved.origin.served_from:  # It now redirects elsewhere.
                return after(download, await get())
            return download
        except DownloadError as error:
            is_refused = error.http_status in BROWSER_STATUSES and self.can_escalate
            if is_refused and await self._browser.may_get_through(url) and (rendered := await self.render(url)):
                return replace(rendered, attempts=rendered.attempts + 2)  # With the refusal and the probe.
            raise


def after(first: Download, second: Download) -> Download:
    """`second`, which replaces `first`. What kept the first off the disk holds for it too."""
    return replace(
        second,
        no_store=first.no_store or second.no_store,
        authenticated=first.authenticated or second.authenticated,
        attempts=first.attempts + second.attempts,
    )
