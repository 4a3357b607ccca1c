"""The Fetcher, which gets a page's bytes: from a better source, from its site, or through a browser."""

from __future__ import annotations

import hashlib
import logging
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from websum.core.download import Download
from websum.core.errors import DownloadError, RefusedError, WebsumError
from websum.net.addresses import as_address, is_loopback, is_public_name, is_within
from websum.net.secrets import Echoes, without_credentials
from websum.net.urls import host_in
from websum.reader import notes
from websum.reader.freshness import with_caching
from websum.reader.rewrites import Rewrites, has_better_source, shortfall_without_source
from websum.runtime.deadline import in_thread
from websum.runtime.tasks import SharedWork
from websum.settings import Settings
from websum.store import OPERATOR, Origin, PageKey, SavedSource, identity_of

if TYPE_CHECKING:
    from websum.net.browser.browser import Browser
    from websum.net.downloader import Downloader
    from websum.net.robots import Robots

_ACCEPT_HTML = "text/html, application/xhtml+xml, */*;q=0.1"
_ARCHIVE = "https://web.archive.org/web/"  # Followed by a URL, it leads to the newest copy of that.
_ARCHIVED_URL_CHARACTERS = 300  # A longer URL would take too much of a reply.

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Target:
    """A URL to get, and how. Callers with equal targets share one download."""

    url: str  # The URL still has its credentials.
    key: PageKey
    named: bool = True  # The caller gave this URL. One that websum chose obeys robots.txt.
    render: bool = False  # The caller asked for a browser.
    as_html: bool = False  # Markdown will not do, as for a selector.


@dataclass(frozen=True, slots=True)
class Fetched:
    """A download, with the key and the description under which it is saved."""

    key: PageKey
    download: Download
    source: SavedSource
    rewrite_error: WebsumError | None = None  # Why the page's better source failed, if this is the page itself.

    def without_body(self) -> Fetched:
        """Return it with nothing to save. The digest is reversed, so that a later download is not taken for it."""
        source = replace(self.source, digest=self.source.digest[::-1])
        return Fetched(self.key, replace(self.download, body=b""), source)


class Fetcher:
    """Makes every request of the Reader. It knows nothing of conversion, and reads nothing from the store."""

    def __init__(
        self, settings: Settings, downloader: Downloader, robots: Robots, browser: Browser, *, shared: bool
    ) -> None:
        self._settings, self._downloader, self._robots, self._browser = settings, downloader, robots, browser
        self._shared = shared
        self._echoes = Echoes(settings)
        self._rewrites = Rewrites(settings, downloader)
        self._downloads = SharedWork()
        self.settings_identity = _identity_of_settings(settings)

    @property
    def renders_when_needed(self) -> bool:
        """Whether a page that turns out to need a browser gets one."""
        return self._settings.browser == "auto" and self._browser.available

    def renders_at_once(self, target: Target) -> bool:
        """Whether the page goes to the browser without a plain download first."""
        is_wanted = target.render or self._settings.browser == "always"
        return is_wanted and target.key.variant != "file" and self._browser.available

    def check_origin(self, origin: Origin) -> None:
        """Refuse a saved copy if today's domain lists or address guard would refuse its download."""
        for url in {origin.asked_url, origin.page_url} - {origin.served_from}:
            self._downloader.check(url)
        self._downloader.check(origin.served_from, origin.address)

    def archive_url(self, target: Target) -> str:
        """Return where the Internet Archive keeps a page, or nothing if asking there would give something away."""
        url, host, exempt = target.url, host_in(target.url), self._settings.allow_private
        # Any name may lead into a private range that the operator has opened, and a failure does not tell which did.
        starts = [entry.partition("/")[0] for entry in exempt]
        has_private_range = any(as_address(start) and not is_loopback(start) for start in starts)
        is_private = has_private_range or is_within(host, exempt) or as_address(host) or not is_public_name(host)
        is_of_no_use = not target.named or is_within(host, ["archive.org"]) or len(url) > _ARCHIVED_URL_CHARACTERS
        if is_private or target.key.identity or without_credentials(url) != url or is_of_no_use:
            return ""
        try:
            self._downloader.check(_ARCHIVE)
        except RefusedError:
            return ""
        return _ARCHIVE + url

    async def target_for(self, url: str, *, named: bool = True, render: bool = False, as_html: bool = False) -> Target:
        """Work out the key under which `url` is saved."""
        shown, identity = self._echoes.mask(without_credentials(url)), ""
        if shown != without_credentials(url) or self._downloader.sends_credentials(url):
            identity = await in_thread(identity_of, url, OPERATOR, shown)
        is_rewritten = self._settings.rewrites and not (render or as_html) and has_better_source(url)
        key = PageKey(shown, identity, "better" if is_rewritten else "")
        return Target(url, key, named, render, as_html)

    def keys_to_look_under(self, key: PageKey) -> list[PageKey]:
        """Return the keys that a copy of the page may have. The first is for a copy that took no more than its URL.

        Only a download shows that a URL takes the operator's credentials, as a private repository does, or a redirect
        to a host that has headers. Its copy has `settings_identity`, so no URL finds it once they are removed.
        """
        if not self.settings_identity or key.identity not in ("", self.settings_identity):
            return [key]
        return [key._replace(identity=""), key._replace(identity=self.settings_identity)]

    async def fetch(self, target: Target, saved: SavedSource | None = None) -> Fetched:
        """Download a page. If the site says that `saved` still holds, the download has status 304 and no body."""
        return await self._downloads.run((target, saved), lambda: self._fetch(target, saved))

    async def render(self, url: str) -> Download | None:
        """Return a page after its scripts have run, or None if the browser fails."""
        try:
            return await self._downloads.run(url, lambda: self._browser.render(url))
        except WebsumError as error:
            log.warning("The browser did not render a page: %s", self._settings.redact(str(error)))
            return None

    async def describe(self, key: PageKey, download: Download, page_url: str) -> Fetched:
        """Describe a download for the store. `page_url` is the URL that its document goes by."""
        key = self.keys_to_look_under(key)[-1 if download.authenticated else 0]
        withheld = self._why_withheld(key, download)
        source = await in_thread(SavedSource.of, key, download, page_url, time.time(), withheld)
        return Fetched(key, download, with_caching(source, download, shared=self._shared))

    async def in_place_of(self, first: Fetched, download: Download, page_url: str) -> Fetched:
        """Describe a download that holds the content which `first` lacked, and so is saved under its key."""
        fetched = await self.describe(first.key, _as_one_download(first.download, download), page_url)
        return replace(fetched, rewrite_error=first.rewrite_error)

    async def aclose(self) -> None:
        await self._downloads.aclose()

    async def _fetch(self, target: Target, saved: SavedSource | None) -> Fetched:
        """Try the page's better source if it has one, and otherwise its site."""
        if permit := self._robots_check(target):
            await permit(target.url)
        if target.key.variant != "better":
            return await self._describe_page(target, saved, await self._from_site(target, saved))
        try:
            download, page_url = await self._rewrites.read(target.url)
        except WebsumError as error:
            if error.code.startswith("no_such"):  # The source knows that there is no such thing.
                raise
            return await self._without_better_source(target, saved, error)
        return await self.describe(target.key, download, self._echoes.mask(page_url))

    async def _without_better_source(self, target: Target, saved: SavedSource | None, error: WebsumError) -> Fetched:
        """Try the page itself. If it fails too, the source's `error` is the one that tells the cause."""
        cause = None if error.code == "no_better_source" else error
        try:
            download = await self._from_site(target, saved)
        except WebsumError as page_error:
            raise cause or page_error from None
        shortfall = shortfall_without_source(target.url, error)
        download = replace(download, attempts=download.attempts + 1, shortfall=shortfall)
        return replace(await self._describe_page(target, saved, download), rewrite_error=cause)

    async def _describe_page(self, target: Target, saved: SavedSource | None, download: Download) -> Fetched:
        """Describe what the site itself sent, which may be a 304 for `saved`."""
        key = target.key
        if saved and download.status == 304:
            return Fetched(key, download, self._renewed(key, saved, download))
        if "#" in target.url and is_file(download.content_type):
            # The fragment was taken for an app's route, but a file has none, so one copy serves for every fragment.
            key = (await self.target_for(target.url.partition("#")[0])).key
            return await self.describe(key, download, download.url.partition("#")[0])
        return await self.describe(key, download, download.url)

    async def _from_site(self, target: Target, saved: SavedSource | None) -> Download:
        """Get the page itself, with a browser if that was asked for or the site refuses a plain download."""
        if self.renders_at_once(target) and (rendered := await self.render(target.url)):
            return rendered
        try:
            return await self._get_if_changed(target, saved)
        except DownloadError as error:
            may_render = self.renders_when_needed and target.key.variant != "file"
            may_help = may_render and await self._browser.may_help(target.url, error)
            if may_help and (rendered := await self.render(target.url)):
                return replace(rendered, attempts=rendered.attempts + 2)  # The refusal and the probe count too.
            raise

    async def _get_if_changed(self, target: Target, saved: SavedSource | None) -> Download:
        """Make a plain download, which is conditional if `saved` could serve after a 304."""
        # Left to itself, the downloader prefers Markdown.
        accept = "*/*" if target.key.variant == "file" else _ACCEPT_HTML if target.as_html else ""
        headers = {"Accept": accept} if accept else None
        get = partial(self._downloader.get, target.url, headers=headers, permit=self._robots_check(target))
        if saved is None or saved.rendered or not saved.has_body:
            return await get()
        download = await get(etag=saved.etag, last_modified=saved.last_modified)
        if download.status == 304 and download.url != saved.origin.served_from:  # It now redirects to another page.
            return _as_one_download(download, await get())
        return download

    def _robots_check(self, target: Target) -> Callable[[str], Coroutine[Any, Any, None]] | None:
        """Return the check against robots.txt, if the target has to obey it."""
        return None if target.named and self._settings.robots != "all" else self._robots.require

    def _renewed(self, key: PageKey, saved: SavedSource, answer: Download) -> SavedSource:
        """Bring `saved` up to date with a 304."""
        source = replace(
            saved,
            origin=saved.origin._replace(address=answer.address or saved.origin.address),
            etag=answer.etag or saved.etag,
            last_modified=answer.last_modified or saved.last_modified,
            seen=time.time(),
            withheld=saved.withheld or self._why_withheld(key, answer),
            fragment=answer.fragment,
            shortfall=answer.shortfall,
        )
        return with_caching(source, answer, shared=self._shared)

    def _why_withheld(self, key: PageKey, download: Download) -> str:
        """Return why a download must stay off the disk, or nothing if it may be saved."""
        if download.no_store:
            return notes.NO_STORE
        is_authenticated = download.authenticated or bool(key.identity)
        return notes.CREDENTIALS if is_authenticated and not self._settings.store_authenticated else ""


def is_file(content_type: str) -> bool:
    """Whether a download is anything but a web page."""
    return bool(content_type) and "html" not in content_type.lower()


def _identity_of_settings(settings: Settings) -> str:
    """Return a hash of which credentials the operator has set, or nothing if none. Renewing one does not change it."""
    names = sorted(settings.host_headers) + (["github_token"] if settings.github_token else [])
    return hashlib.sha256(" ".join(names).encode()).hexdigest()[:16] if names else ""


def _as_one_download(first: Download, second: Download) -> Download:
    """Return `second` as the outcome of both requests. What keeps the first off the disk holds for it too."""
    return replace(
        second,
        no_store=first.no_store or second.no_store,
        authenticated=first.authenticated or second.authenticated,
        attempts=first.attempts + second.attempts,
        fragment=second.fragment or first.fragment,
        shortfall=second.shortfall or first.shortfall,
        cache_headers=first.cache_headers + second.cache_headers,
    )
