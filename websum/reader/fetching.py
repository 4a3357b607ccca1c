"""How a page's bytes are got: from a better source, from the site, or through a browser."""

from __future__ import annotations

import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from websum.core.document import View
from websum.core.download import Download
from websum.core.errors import DownloadError, WebsumError
from websum.net.secrets import without_credentials
from websum.reader import notes
from websum.reader.freshness import with_caching
from websum.reader.rewrites import RateLimits, has_better_source, read_better_source
from websum.runtime.deadline import in_thread
from websum.settings import Settings
from websum.store import PageKey, SavedSource
from websum.store.masking import OPERATOR, identity_of

if TYPE_CHECKING:
    from websum.net.browser.browser import Browser
    from websum.net.downloader import Downloader
    from websum.net.robots import Robots

_HTML_ONLY = {"Accept": "text/html, application/xhtml+xml, */*;q=0.1"}

log = logging.getLogger(__name__)


class Fetcher:
    def __init__(
        self, settings: Settings, downloader: Downloader, robots: Robots, browser: Browser, *, shared: bool
    ) -> None:
        self._settings, self._downloader, self._robots, self._browser = settings, downloader, robots, browser
        self._shared, self._rate_limits = shared, RateLimits()

    @property
    def remedy(self) -> str:
        return self._browser.remedy

    @property
    def can_escalate(self) -> bool:
        return self._settings.browser == "auto" and self._browser.available

    def renders(self, key: PageKey, is_forced: bool) -> bool:
        is_wanted = is_forced or self._settings.browser == "always"
        return is_wanted and key.variant != "better" and self._browser.available

    async def key(self, url: str, *, may_rewrite: bool) -> PageKey:
        identity = await in_thread(identity_of, url, OPERATOR) if self._downloader.sends_credentials(url) else ""
        is_rewritten = may_rewrite and self._settings.rewrites and has_better_source(url)
        return PageKey(without_credentials(url), identity, "better" if is_rewritten else "")

    async def fetch(
        self, url: str, key: PageKey, saved: SavedSource | None, named: bool, force_browser: bool
    ) -> tuple[Download, str]:
        """The response, and the URL that its document goes by. Status 304 means that `saved` still holds."""
        permit = None if named and self._settings.robots != "all" else self._robots.require
        if permit:
            await permit(url)
        steps: list[Download] = []
        if key.variant == "better" and (better := await self._better_source(url, steps)):
            return better, key.url
        download = await self.render(url) if self.renders(key._replace(variant=""), force_browser) else None
        if download is None:
            get = partial(
                self._downloader.get, url, headers=_HTML_ONLY if key.variant == "html" else None, permit=permit
            )
            can_be_confirmed = saved and saved.has_body and not saved.rendered and (saved.etag or saved.last_modified)
            download = await self._from_site(url, get, saved if can_be_confirmed else None)
        return replace(download, attempts=download.attempts + sum(step.attempts for step in steps)), download.url

    async def render(self, url: str) -> Download | None:
        """None when the browser fails, which leaves the caller with what it had."""
        try:
            return await self._browser.render(url)
        except WebsumError as error:
            log.warning("The browser did not render a page: %s", self._settings.redact(str(error)))
            return None

    async def describe(self, key: PageKey, download: Download, page_url: str) -> SavedSource:
        arguments = key, download, page_url, time.time(), self._withheld(key, download)
        is_small = len(download.body) < 200_000  # Hashing it takes less time than handing it to a thread.
        source = SavedSource.of(*arguments) if is_small else await in_thread(SavedSource.of, *arguments)
        return with_caching(source, download, shared=self._shared)

    def confirmed(self, key: PageKey, saved: SavedSource, answer: Download) -> SavedSource:
        """`saved`, brought up to date by a 304."""
        source = replace(
            saved,
            origin=saved.origin._replace(address=answer.address or saved.origin.address),
            etag=answer.etag or saved.etag,
            last_modified=answer.last_modified or saved.last_modified,
            seen=time.time(),
            withheld=saved.withheld or self._withheld(key, answer),
            fragment=answer.fragment,
        )
        return with_caching(source, answer, shared=self._shared)

    def _withheld(self, key: PageKey, download: Download) -> str:
        if download.no_store:
            return notes.NO_STORE
        is_authenticated = download.authenticated or bool(key.identity)
        return notes.CREDENTIALS if is_authenticated and not self._settings.store_authenticated else ""

    async def _better_source(self, url: str, steps: list[Download]) -> Download | None:
        async def get(source_url: str, **options: Any) -> Download:
            steps.append(Download(source_url, b""))  # A request that fails counts too.
            position = len(steps) - 1
            steps[position] = download = await self._downloader.get(source_url, **options)
            return download

        if not (better := await read_better_source(url, partial(self._rate_limits.get, get))):
            return None
        return replace(
            better,
            etag="",  # They would be sent to the page's own site, which never gave them.
            last_modified="",
            no_store=any(step.no_store for step in steps),
            authenticated=any(step.authenticated for step in steps),
            attempts=sum(step.attempts for step in steps),
            cache_headers=tuple(headers for step in steps for headers in step.cache_headers),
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
            if self.can_escalate and await self._browser.may_help(url, error) and (rendered := await self.render(url)):
                return replace(rendered, attempts=rendered.attempts + 2)  # With the refusal and the probe.
            raise


def after(first: Download, second: Download) -> Download:
    """`second`, which replaces `first`. What kept the first off the disk holds for it too."""
    return replace(
        second,
        no_store=first.no_store or second.no_store,
        authenticated=first.authenticated or second.authenticated,
        attempts=first.attempts + second.attempts,
        fragment=second.fragment or first.fragment,
        cache_headers=first.cache_headers + second.cache_headers,
    )


def is_file(content_type: str) -> bool:
    """Anything but a web page."""
    return bool(content_type) and "html" not in content_type.lower()


def needs_html(view: View) -> bool:
    return bool(view.selector or view.exclude) or view.format == "html"


def lacks_html(view: View, key: PageKey, content_type: str) -> bool:
    """A site that answers with Markdown is asked again for its HTML when the view needs that."""
    return needs_html(view) and not key.variant and "markdown" in content_type.lower()
