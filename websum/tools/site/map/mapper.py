"""Gathering a site's URLs from its start page, index, llms.txt and sitemaps, all at once and within a deadline."""

from __future__ import annotations

import asyncio
import functools
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import starmap
from urllib.parse import urljoin, urlsplit

from websum.core.document import Link
from websum.core.download import Download
from websum.core.errors import RefusedError, WebsumError
from websum.excerpt.question import parse_question
from websum.excerpt.rank import rank_texts
from websum.excerpt.rank.missing import not_in
from websum.net.urls import page_key
from websum.reader.reader import Reading
from websum.runtime.deadline import checkpoint, in_thread
from websum.tools.base import Call
from websum.tools.site.index_formats import IndexEntry, entries_in_file
from websum.tools.site.map.arguments import MAX_URLS, MapArguments
from websum.tools.site.map.sitemaps import parse_sitemap
from websum.tools.site.scope import SiteScope, cause, link_words
from websum.tools.site.site_index import SiteIndex, download_list, list_places, score_entries

MAX_SITEMAPS = 100
MAX_CANDIDATES = 50_000  # The best MAX_URLS are chosen from so many.
_AT_ONCE = 4
_SHARE_OF_BEST = 0.35  # A URL that scores less has only some common word of the context.
_SITEMAP_NAME = re.compile(r"sitemap[^/]*\.(?:xml|txt)$|\.xml\.gz$", re.IGNORECASE)
_ORDER = ("llms.txt", "the start page", "its index", "sitemaps")  # What a site chose to point at comes first.


@dataclass(frozen=True, slots=True)
class SiteMap:
    links: list[Link]
    matching: int  # So many, at the front, match the context.
    sources: list[str]
    problems: list[str]
    has_more: bool
    attempts: int
    unlisted: list[str]  # The context's names that no URL or entry has.


class Mapper:
    def __init__(self, call: Call, args: MapArguments, url: str) -> None:
        self._call, self._args, self._url = call, args, url
        self._services = call.services
        self._scope = SiteScope(url, args.include_paths, args.exclude_paths)
        self._lists: dict[tuple[str, str], list[IndexEntry]] = {}  # By kind and URL, in the order asked, not answered.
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
        links, matching, sources = await in_thread(self._choose)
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
        return SiteMap(
            links, matching, sources, problems, self._has_more, self._attempts, await in_thread(self._unlisted)
        )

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
        await self._keep(
            "the start page", landed, [IndexEntry(landed, reading.document.metadata.title), *starmap(IndexEntry, links)]
        )
        await asyncio.gather(self._read_listings(landed, self._scope.folder), self._read_index(reading))

    async def _read_index(self, start: Reading) -> None:
        """Without a context, only for its list of pages, and only if that takes no page to be read."""
        index = SiteIndex(self._call, self._url, self._scope, self._args.max_age)
        if self._args.context:
            entries = await index.own(start)
        else:
            entries = [entry for entry in await index.generated(start) if "#" not in entry.url]
        self._attempts += index.attempts
        await self._keep("its index", start.document.url, entries)

    async def _read_listings(self, url: str, folder: str) -> None:
        if self._call.settings.offline:
            return
        places = list_places(url, folder)

        async def sitemaps() -> None:
            declared = []
            with suppress(WebsumError):
                declared = await self._services.robots.sitemaps(url)
            guessed = [f"{place}sitemap.xml" for place in places if f"{place}sitemap.xml" not in declared]
            await self._read_sitemaps(guessed + declared, guessed)

        await asyncio.gather(sitemaps(), *(self._read_llms_txt(f"{place}llms.txt") for place in places))

    async def _read_llms_txt(self, url: str) -> None:
        if download := await self._get("llms.txt", url, is_guess=True):
            await self._keep("llms.txt", url, await in_thread(entries_in_file, download))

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
        sitemap = await in_thread(parse_sitemap, download.body, download.url, limit)
        self._has_cut_sitemap |= sitemap.is_cut
        if url == self._url:
            self._scope.land_on(urljoin(download.url, "/"))
        await self._keep("sitemaps", url, list(map(IndexEntry, sitemap.pages)))
        wanted = f"{self._args.context} {self._scope.folder} {' '.join(self._args.include_paths)}".replace("/", " ")
        scores = await in_thread(rank_texts, (link_words(Link(child)) for child in sitemap.sitemaps), wanted)
        best_first = sorted(zip(sitemap.sitemaps, scores, strict=True), key=lambda scored: -scored[1])
        return [child for child, _ in best_first[: MAX_SITEMAPS + 1]]

    async def _get(self, kind: str, url: str, *, is_guess: bool) -> Download | None:
        if (kind, url) in self._lists:
            return None
        self._lists[kind, url] = []
        self._attempts += 1
        try:
            return await download_list(self._call, self._url, url)
        except WebsumError as error:
            self._attempts -= isinstance(error, RefusedError)
            is_absent = not error.retryable and (error.http_status or isinstance(error, RefusedError))
            if url == self._url:
                self._start_error = error
            elif not (is_guess and (is_absent or error.code == "too_many_redirects")):
                self._failures.append(error)
            return None
        finally:
            self._answered += 1
            self._call.progress(f"looked at {self._answered} of the site's lists", self._answered)

    async def _keep(self, kind: str, url: str, links: list[IndexEntry]) -> None:
        self._lists[kind, url] = await in_thread(lambda: [x for x in links if self._scope.allows_path(x.url)])

    def _unlisted(self) -> list[str]:
        texts = ("\n".join(map(" ".join, entries)) for entries in self._lists.values())
        return not_in(parse_question(self._args.context).names, texts)

    def _choose(self) -> tuple[list[Link], int, list[str]]:
        """The best links, each page once; how many of them match the context; and the sources that gave any."""
        listed = [(kind, link) for (kind, _), links in self._lists.items() for link in links]
        listed.sort(key=lambda entry: (self._scope.distance(entry[1].url), _ORDER.index(entry[0])))
        indexed = [entry for entry in listed[MAX_CANDIDATES:] if entry[0] == "its index"]
        self._has_more |= len(listed) > MAX_CANDIDATES + len(indexed)
        listed[MAX_CANDIDATES:] = indexed
        context, entries = self._args.context, [entry for _, entry in listed]
        scores = score_entries(entries, context, self._args.keywords) if context else [0.0] * len(listed)
        least = max(scores, default=0) * _SHARE_OF_BEST
        chosen: dict[str, Link] = {}
        matching, kinds, page_url = 0, set(), functools.cache(self._scope.page_url)
        for score, (kind, link) in sorted(zip(scores, listed, strict=True), key=lambda scored: -scored[0]):
            checkpoint()
            page, _, fragment = link.url.partition("#")
            if not (url := page_url(page)) or (kind == "its index" and fragment and not score):
                continue
            kinds.add(kind)
            if (key := page_key(url)) in chosen:
                chosen[key] = chosen[key] if chosen[key].text else Link(chosen[key].url, link.name)
            elif len(chosen) < min(self._args.limit, MAX_URLS):
                is_match = score > least
                chosen[key] = Link(f"{url}#{fragment}" if is_match and fragment else url, link.name)
                matching += is_match
            else:
                self._has_more = True
                break
        return list(chosen.values()), matching, [kind for kind in _ORDER if kind in kinds]
