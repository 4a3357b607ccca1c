"""Gathering a site's URLs from its start page, llms.txt and sitemaps, all at once and within a deadline."""

from __future__ import annotations

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import urljoin, urlsplit

from websum.core.document import Link
from websum.core.download import Download
from websum.core.errors import RefusedError, WebsumError
from websum.excerpt.rank import rank_texts
from websum.net.urls import without_credentials
from websum.search import page_key
from websum.tools.base import Call
from websum.tools.site.map.arguments import MAX_URLS, MapArguments
from websum.tools.site.map.sitemaps import parse_sitemap
from websum.tools.site.scope import SiteScope, cause, link_words, with_login_of

MAX_SITEMAPS = 100
MAX_CANDIDATES = 50_000  # The best MAX_URLS are chosen from so many.
_AT_ONCE = 4
_SITEMAP_NAME = re.compile(r"sitemap[^/]*\.(?:xml|txt)$|\.xml\.gz$", re.IGNORECASE)
_ORDER = ("llms.txt", "the start page", "sitemaps")  # What a site chose to point at comes first.


@dataclass(frozen=True, slots=True)
class SiteMap:
    links: list[Link]
    matching: int  # So many, at the front, match the context.
    sources: list[str]
    problems: list[str]
    has_more: bool
    attempts: int


class Survey:
    def __init__(self, call: Call, args: MapArguments, url: str) -> None:
        self._call, self._args, self._url = call, args, url
        self._services = call.services
        self._scope = SiteScope(url, args.include_paths, args.exclude_paths)
        self._lists: dict[tuple[str, str], list[Link]] = {}  # By kind and URL, in the order asked, not answered.
        self._failures: list[WebsumError] = []
        self._start_error: WebsumError | None = None
        self._has_more = self._has_cut_sitemap = False
        self._attempts = self._answered = 0

    async def run(self, deadline: float) -> SiteMap:
        self._services.downloader.check(self._url)
        problems = []
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                if _SITEMAP_NAME.search(urlsplit(self._url).path):
                    await self._read_sitemaps([self._url], [])
                else:
                    await asyncio.gather(self._read_start_page(), self._read_listings(self._url, self._scope.folder))
        except TimeoutError:
            problems.append("The deadline passed, so the map is incomplete. Give a longer deadline.")
        links, matching, sources = await asyncio.to_thread(self._choose)
        if self._start_error and not links:
            raise self._start_error
        if self._start_error:
            problems.append(f"The start page failed ({cause(self._start_error.code)}).")
        if self._failures:
            causes = dict.fromkeys(cause(error.code) for error in self._failures)
            advice = " MAX_PAYLOAD_SIZE raises the size limit." if cause("too_large") in causes else ""
            problems.append(f"{len(self._failures)} of the site's lists failed ({', '.join([*causes][:3])}).{advice}")
        if self._has_cut_sitemap:
            problems.append("A sitemap is too large or broken off, so only its start was read. See MAX_PAYLOAD_SIZE.")
        return SiteMap(links, matching, sources, problems, self._has_more, self._attempts)

    async def _read_start_page(self) -> None:
        try:
            reading = await self._services.reader.read(self._url, max_age=self._args.max_age)
            links = await self._services.reader.links(reading)
        except WebsumError as error:
            self._start_error = error
            return
        landed = reading.document.url
        self._attempts += reading.attempts
        self._scope.land_on(landed)
        await self._keep("the start page", landed, [Link(landed, reading.document.metadata.title), *links])
        await self._read_listings(landed, self._scope.folder)

    async def _read_listings(self, url: str, folder: str) -> None:
        """Documentation that shares a host keeps its own lists in its folder."""
        if self._call.settings.offline:
            return
        places = dict.fromkeys(urljoin(without_credentials(url), path) for path in (folder, "/"))

        async def sitemaps() -> None:
            declared = []
            with suppress(WebsumError):
                declared = await self._services.robots.sitemaps(url)
            guessed = [f"{place}sitemap.xml" for place in places if f"{place}sitemap.xml" not in declared]
            await self._read_sitemaps(guessed + declared, guessed)

        await asyncio.gather(sitemaps(), *(self._read_llms_txt(f"{place}llms.txt") for place in places))

    async def _read_llms_txt(self, url: str) -> None:
        download = await self._get("llms.txt", url, is_guess=True)
        if download and not download.body.lstrip().startswith(b"<"):  # Many sites answer every path with a page.
            with suppress(WebsumError):
                links = await self._services.converter.links(replace(download, content_type="text/markdown"))
                await self._keep("llms.txt", url, links)

    async def _read_sitemaps(self, queue: list[str], guessed: list[str]) -> None:
        while queue := [url for url in dict.fromkeys(queue) if ("sitemaps", url) not in self._lists]:
            room = min(MAX_SITEMAPS - sum(kind == "sitemaps" for kind, _ in self._lists), _AT_ONCE)
            must_choose = self._args.context or self._scope.folder != "/"
            if room <= 0 or sum(map(len, self._lists.values())) >= (MAX_CANDIDATES if must_choose else 2 * MAX_URLS):
                self._has_more = True
                return
            batch, queue = queue[:room], queue[room:]
            for children in await asyncio.gather(*(self._read_sitemap(url, url in guessed) for url in batch)):
                queue += children

    async def _read_sitemap(self, url: str, is_guess: bool) -> list[str]:
        if not (download := await self._get("sitemaps", url, is_guess=is_guess)):
            return []
        limit = int(self._call.settings.max_payload_size * (1 << 20))
        sitemap = await asyncio.to_thread(parse_sitemap, download.body, download.url, limit)
        self._has_cut_sitemap |= sitemap.is_cut
        if url == self._url:
            self._scope.land_on(urljoin(download.url, "/"))
        await self._keep("sitemaps", url, list(map(Link, sitemap.pages)))
        wanted = f"{self._args.context} {self._scope.folder} {' '.join(self._args.include_paths)}".replace("/", " ")
        scores = await asyncio.to_thread(rank_texts, (link_words(Link(child)) for child in sitemap.sitemaps), wanted)
        best_first = sorted(zip(sitemap.sitemaps, scores, strict=True), key=lambda scored: -scored[1])
        return [child for child, _ in best_first[: MAX_SITEMAPS + 1]]

    async def _get(self, kind: str, url: str, *, is_guess: bool) -> Download | None:
        if (kind, url) in self._lists:
            return None
        self._lists[kind, url] = []
        is_named, require = url == self._url, self._services.robots.require
        permit = None if is_named and self._call.settings.robots != "all" else require
        try:
            if permit:
                await permit(url)
            self._attempts += 1
            accept = {"Accept": "application/xml, text/plain, */*;q=0.5"}
            return await self._services.downloader.get(with_login_of(self._url, url), headers=accept, permit=permit)
        except WebsumError as error:
            is_absent = not error.retryable and (error.http_status or isinstance(error, RefusedError))
            if is_named:
                self._start_error = error
            elif not (is_guess and (is_absent or error.code == "too_many_redirects")):
                self._failures.append(error)
            return None
        finally:
            self._answered += 1
            self._call.progress(f"looked at {self._answered} of the site's lists", self._answered)

    async def _keep(self, kind: str, url: str, links: list[Link]) -> None:
        self._lists[kind, url] = await asyncio.to_thread(lambda: [x for x in links if self._scope.allows_path(x.url)])

    def _choose(self) -> tuple[list[Link], int, list[str]]:
        """The best links, each page once; how many of them match the context; and the sources that gave any."""
        listed = [(kind, link) for (kind, _), links in self._lists.items() for link in links]
        listed.sort(key=lambda entry: (self._scope.distance(entry[1].url), _ORDER.index(entry[0])))
        self._has_more |= len(listed) > MAX_CANDIDATES
        del listed[MAX_CANDIDATES:]
        context = self._args.context
        scores = rank_texts((link_words(link) for _, link in listed), context) if context else [0.0] * len(listed)
        chosen: dict[str, Link] = {}
        matching, kinds = 0, set()
        for score, (kind, link) in sorted(zip(scores, listed, strict=True), key=lambda scored: -scored[0]):
            if not (url := self._scope.page_url(link.url)):
                continue
            kinds.add(kind)
            if (key := page_key(url)) in chosen:
                chosen[key] = chosen[key] if chosen[key].text else Link(chosen[key].url, link.text)
            elif len(chosen) < min(self._args.limit, MAX_URLS):
                chosen[key] = Link(url, link.text)
                matching += score > 0
            else:
                self._has_more = True
                break
        return list(chosen.values()), matching, [kind for kind in _ORDER if kind in kinds]
