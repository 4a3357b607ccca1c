"""What a site's robots.txt allows, by RFC 9309."""

from __future__ import annotations

import asyncio
import contextlib
import re
import time
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import httpx

from websum.core.errors import DownloadError, RefusedError, WebsumError
from websum.net.downloader import Downloader
from websum.net.urls import as_requested, host_of, parse_url
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import in_thread
from websum.settings import Settings

if TYPE_CHECKING:
    from protego import Protego

MAX_BYTES = 512 * 1024  # Section 2.5 asks for at least 500 KiB.
MAX_SITES = 512  # The rules of this many sites are kept in memory.
_MAX_CACHED_BYTES = 4 << 20  # The rules in memory take at most this much together.
_KEEP_SECONDS = 3600  # A site's rules are downloaded again after this long.
_KEEP_FAILURE_SECONDS = 30  # A failed download of a site's rules is tried again after this long.
_AS_GOOD_AS_ABSENT = ("too_many_redirects", "bad_redirect", "too_large", "bad_encoding")


@dataclass
class _SiteRules:
    """One site's rules, or why they could not be had. With neither, everything is allowed."""

    rules: Protego | None = None
    failure: WebsumError | None = None
    size: int = 0
    expires: float = 0
    loading: asyncio.Lock = field(default_factory=asyncio.Lock)


class Robots:
    """Downloads each site's robots.txt once, and answers questions about it."""

    def __init__(self, settings: Settings, downloader: Downloader) -> None:
        self._downloader = downloader
        # A group may name websum or the operator's own product. Nearly every agent starts with "Mozilla".
        self._agent = "websum " + re.sub(r"(?i)mozilla/\S*|compatible", "", settings.user_agent)
        # Even a site without rules takes a share of the room, which bounds their number.
        least = _MAX_CACHED_BYTES // MAX_SITES
        self._sites: BoundedCache[str, _SiteRules] = BoundedCache(_MAX_CACHED_BYTES, lambda site: max(site.size, least))

    async def require(self, url: str) -> None:
        """Raise RefusedError unless robots.txt allows `url`, or DownloadError if its site cannot be reached."""
        parsed = as_requested(parse_url(url))
        site = await self._site(parsed)
        if site.failure:
            raise replace(site.failure)
        if site.rules and not site.rules.can_fetch(str(parsed), self._agent):
            message = f"The robots.txt of {host_of(parsed)} does not allow this page to be read."
            raise RefusedError("robots_disallowed", message, "Use another page or source.")

    async def crawl_delay(self, url: str) -> float:
        """Return the seconds to leave between requests to the site of `url`."""
        rules = (await self._site(parse_url(url))).rules
        return (rules and rules.crawl_delay(self._agent)) or 0.0

    async def sitemaps(self, url: str) -> list[str]:
        """Return the sitemaps that the site of `url` lists in its robots.txt."""
        parsed = as_requested(parse_url(url))
        rules, found = (await self._site(parsed)).rules, []
        for listed in rules.sitemaps if rules else ():
            with contextlib.suppress(WebsumError):
                found.append(str(parse_url(listed, parsed.copy_with(raw_path=b"/"))))
        return list(dict.fromkeys(found))

    async def _site(self, url: httpx.URL) -> _SiteRules:
        location = f"{url.scheme}://{url.netloc.decode()}/robots.txt"
        self._downloader.check(location)
        site = self._sites.setdefault(location, _SiteRules())
        async with site.loading:
            if site.expires <= time.monotonic():
                await self._load(site, location)
                self._sites.put(location, site)  # Its size is known now.
        return site

    async def _load(self, site: _SiteRules, location: str) -> None:
        """Download a site's robots.txt, and record its rules or why they could not be had."""
        keep = _KEEP_SECONDS
        try:
            body = (await self._downloader.get(location, headers={"Accept": "text/plain, */*;q=0.5"})).body
        except RefusedError:  # It redirects to where websum may not go. If the whole site is refused, so is the page.
            site.rules, site.failure, keep = None, None, _KEEP_FAILURE_SECONDS
        except DownloadError as error:
            status = error.http_status
            if error.code in _AS_GOOD_AS_ABSENT or (status and status < 500 and status != 429):  # Section 2.3.1.3
                site.rules = site.failure = None
            else:  # Section 2.3.1.4: nothing is allowed, unless an earlier copy says otherwise.
                site.failure, keep = None if site.rules else _unreachable(error), _KEEP_FAILURE_SECONDS
        else:
            site.rules, site.failure = await in_thread(_parse, body), None
            site.size = min(len(body), MAX_BYTES)
        site.expires = time.monotonic() + keep


def _parse(body: bytes) -> Protego:
    from protego import Protego

    if len(body) > MAX_BYTES:  # Half a line would be a wider rule than the whole.
        body = body[:MAX_BYTES].rpartition(b"\n")[0]
    return Protego.parse(body.decode("utf-8-sig", "replace"))


def _unreachable(error: DownloadError) -> WebsumError:
    if not error.http_status:
        return replace(error)
    message = f"The site's robots.txt cannot be read, which forbids its pages for now: {error.message}"
    return RefusedError("robots_unreachable", message, "Try again later, or use another source.", retryable=True)
