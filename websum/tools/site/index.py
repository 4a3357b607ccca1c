"""What a site publishes about its pages, gathered only as far as a question needs it."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from urllib.parse import urljoin, urlsplit

from websum.core.download import Download
from websum.core.errors import RefusedError, WebsumError
from websum.excerpt.rank import rank_texts
from websum.excerpt.rank.model import Columns
from websum.net.secrets import without_credentials
from websum.net.urls import host_in, owner_domain, page_key
from websum.reader.reader import Reading
from websum.reader.rewrites import file_list_url
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import checkpoint, in_thread
from websum.services import Services
from websum.tools.site.formats import (
    FAQ,
    GATEWAY,
    LINKED_INDEX,
    LLMS_TXT,
    PAGE,
    SITEMAP,
    IndexKind,
    IndexLink,
    read_index,
)
from websum.tools.site.ordering import IndexClues, LikelyPage, PageOrder, SearchableIndex, site_model, url_words
from websum.tools.site.scope import safe_url
from websum.tools.site.visit import SiteVisit, all_at_once

MAX_SITEMAPS = 100
_MOST_FILES = {LINKED_INDEX: 5, GATEWAY: 2, FAQ: 1, SITEMAP: 6}  # One question reads so many files of a kind.
_MOST_OF_OTHER_KINDS = 8
_MOST_LETTERS = 3  # An index that is split by letter is read for at most this many letters.
_KEPT_BYTES = 64 << 20
_MOST_ABSENT = 2000
_FULL_INDEX_ENTRIES = 500  # A site with an index this large has little to add in its sitemap.
_MOST_COMPARED = 60  # So many pages, the best by their words, are also judged by what their URLs say.

# These pages mention everything and explain little: source listings, cross-references and one-page manuals.
_LISTS_EVERYTHING = re.compile(
    r"/(?:_modules|_sources|class-use|src|src-html)/|(?:_source|-members|package-use|package-tree|/(?:all|print|search"
    r"|genindex[\w-]*|py-modindex|index-all|allclasses[\w-]*|overview-tree|serialized-form|constant-values))"
    r"(?:\.html|/)?$|/llms-full\.txt$|\.(?:py|[jt]sx?|go|rs|java|[ch]|cpp|rb)$"
)
RELEASE_NOTES = re.compile(r"release|change-?log|changes|what-?s-?new|/news\b|history|upgrad|migrat|new_features", re.I)


class KeptIndexes:
    """Indexes as they were laid out for searching, and the places where a site turned out to have none."""

    def __init__(self, services: Services) -> None:
        self._kept: BoundedCache[tuple[IndexKind, str, int], SearchableIndex] = BoundedCache(
            _KEPT_BYTES, lambda index: index.memory + 2000
        )
        # Each missing URL has the time of its 404 here.
        self.absent: BoundedCache[str, float] = BoundedCache(_MOST_ABSENT)

    def of(self, kind: IndexKind, file: Download) -> SearchableIndex:
        key = kind, file.url, hash(file.body)
        return self._kept.get(key) or self._kept.put(key, SearchableIndex(kind, file.url, read_index(kind, file)))


class SiteIndex:
    """The indexes of one site that a call has read, and those that it may still read.

    A site need not have any, so one that cannot be read gives no entries and no error.
    """

    def __init__(self, visit: SiteVisit, *, follows_docs_host: bool = False) -> None:
        """With `follows_docs_host`, a link such as "Docs" may lead to another host of the same owner."""
        self._visit, self._follows_docs_host = visit, follows_docs_host
        self._kept = visit.call.services.state_of(KeptIndexes)
        self._waiting: dict[str, IndexLink] = {}
        self._asked: dict[str, IndexLink] = {}
        self._guessed: set[str] = set()
        self._limits = dict(_MOST_FILES)
        self._is_closed = False  # One list is the whole site, as a repository's files are.
        self._is_for_map = False
        self.order = PageOrder()
        # The indexes that are pages have a depth, which is 0 for the start.
        self.depths: dict[SearchableIndex, int] = {}
        self.failures: list[WebsumError] = []

    @property
    def indexes(self) -> list[SearchableIndex]:
        return self.order.indexes

    @property
    def has_all_text(self) -> bool:
        return any(index.kind.has_all_text for index in self.indexes)

    @property
    def entry_count(self) -> int:
        return sum(len(index.file.entries) for index in self.indexes)

    @property
    def has_more_sitemaps(self) -> bool:
        return any(link.kind is SITEMAP for link in self._waiting.values())

    async def begin(self, start: Reading) -> None:
        """Take in the start page's links, and note where the site's indexes may be."""
        if files_url := file_list_url(start.document.url):
            self._is_closed = True  # The rest of the host is other people's repositories.
            with suppress(WebsumError):
                await self.add_page(await self._visit.read(files_url, named=True))
            return
        await self.add_page(start)
        self.expect_lists(start.document.url)

    async def add_page(self, page: Reading, depth: int = 0) -> None:
        """Take in a page's links. Only the start page is trusted to show where the site's indexes are."""
        if self._is_closed and depth:
            return
        index = await in_thread(self._kept.of, PAGE, await _source_of(self._visit, page))
        self.indexes.append(index)
        self.depths[index] = depth
        if not (depth or self._is_closed):
            self._expect(index.file.further, page.document.url)

    def expect_lists(self, url: str) -> None:
        """Note the places where llms.txt and a sitemap would be: in the manual's folder, and at the host's root."""
        for folder in (self._visit.scope.root, "/"):
            for kind, name in ((LLMS_TXT, "llms.txt"), (SITEMAP, "sitemap.xml")):
                place = urljoin(without_credentials(url), folder + name)
                self._guessed.add(place)
                self._expect([IndexLink(kind, place)], url)

    async def widen_for(self, clues: IndexClues, *, with_sitemaps: bool = True) -> None:
        """Read indexes until one has a name that is sought, or no further one is worth its request."""
        while turn := self._next_turn(clues):
            kind = turn[0].kind
            published = [len(index.file.entries) for index in self.indexes if index.kind is not PAGE]
            is_large = max(published, default=0) >= _FULL_INDEX_ENTRIES
            if kind.turn and published and any(p.is_named for p in await self.likely_pages(clues, 3)):
                return
            if (is_large and kind.turn > LINKED_INDEX.turn) or (kind is SITEMAP and not with_sitemaps):
                return
            await self._read(turn, clues)

    async def widen(self, clues: IndexClues) -> None:
        """Read the next few indexes, after the pages so far have not answered."""
        await self._read(self._next_turn(clues), clues)

    async def read_all(self, clues: IndexClues, *, most_entries: int) -> None:
        """Read all that a map can use. Without clues, that is only files which list pages and no more."""
        self._is_for_map, self._limits[SITEMAP] = True, MAX_SITEMAPS
        if not clues.weights:
            self._limits |= {LINKED_INDEX: 0, GATEWAY: 0, FAQ: 0}
        while self.entry_count < most_entries and (turn := self._next_turn(clues)):
            await self._read(turn, clues)

    async def read_named_sitemap(self, url: str) -> None:
        self._asked[url] = IndexLink(SITEMAP, url)
        file = await self._visit.read_file(url, named=True)
        self._visit.scope.land_on(urljoin(file.url, "/"))
        await self._take_in(SITEMAP, file)

    async def likely_pages(self, clues: IndexClues, count: int = _MOST_COMPARED) -> list[LikelyPage]:
        """The site's best pages for `clues`, each with its prior. Their URLs can be asked for."""
        pages, columns = await in_thread(self.candidates, clues, max(count, _MOST_COMPARED))
        priors = site_model().unread.shares(columns)
        likely = [page._replace(prior=prior) for page, prior in zip(pages, priors, strict=True)]
        return sorted(likely, key=lambda page: -page.prior)[:count]

    def candidates(self, clues: IndexClues, count: int = _MOST_COMPARED) -> tuple[list[LikelyPage], Columns]:
        """The pages of the site whose words match best, and their features."""
        matching, columns = self.order.columns(clues)
        logits, chosen, scope = site_model().unread.logits(columns), dict[str, tuple[int, str]](), self._visit.scope
        for row in sorted(range(len(matching)), key=lambda row: -logits[row]):
            checkpoint()
            if len(chosen) == count:
                break
            if url := self.page_url(matching[row].entry.page):
                chosen.setdefault(page_key(url), (row, url))
        lists = {page_key(index.url) for index in self.indexes if index.kind is LINKED_INDEX and index.only_points_away}
        pages = [matching[row]._replace(entry=matching[row].entry._replace(page=url)) for row, url in chosen.values()]
        paths = [urlsplit(page.entry.page).path for page in pages]
        return pages, {name: [column[row] for row, _ in chosen.values()] for name, column in columns.items()} | {
            "is_list_or_side_edition": [
                key in lists or bool(_LISTS_EVERYTHING.search(path)) or scope.is_side_edition(url)
                for (key, (_, url)), path in zip(chosen.items(), paths, strict=True)
            ],
            "is_old_news": [not clues.is_about_change and bool(RELEASE_NOTES.search(path)) for path in paths],
            "folders_up": [scope.distance(page.entry.page) for page in pages],
        }

    def listed_pages(self) -> list[str]:
        """Every URL in the indexes, in their order. It may be of another site."""
        return list(dict.fromkeys(url for index in self.indexes for url in index.sizes))

    @property
    def page_count(self) -> int:
        return sum(map(self._visit.scope.is_on_site, self.listed_pages()))

    def first_pages(self, count: int, without: set[str]) -> list[str]:
        """The pages that the site lists first, less those whose keys are given. Those in the start's folder lead."""
        urls = (url for url in map(self.page_url, self.listed_pages()) if url and page_key(url) not in without)
        first = {page_key(url): url for url in islice(urls, _MOST_COMPARED) if not _LISTS_EVERYTHING.search(url)}
        return sorted(first.values(), key=self._visit.scope.distance)[:count]

    def depth_of(self, url: str) -> int:
        """How many links lie between the start and a page. An index's entry counts as one."""
        return 1 + min((self.depths.get(index, 0) for index in self.indexes if url in index.sizes), default=0)

    def page_url(self, link: str) -> str:
        return safe_url(link) if self._is_closed else self._visit.scope.page_url(link)

    def _expect(self, links: Iterable[IndexLink], found_on: str) -> None:
        """Note further indexes, if they are the site's own. The protocol lets a sitemap lie on another host."""
        scope = self._visit.scope
        for link in links:
            is_own = scope.is_on_site(link.url) and (not link.kind.label or scope.is_same_edition(link.url))
            leads_to_docs = link.kind is GATEWAY and self._follows_docs_host and self._is_docs_host(link.url, found_on)
            url = link.url if link.kind is SITEMAP else safe_url(link.url) if is_own or leads_to_docs else ""
            if url and url not in self._asked and page_key(url) != page_key(found_on):
                self._waiting.setdefault(url, link._replace(url=url))

    def _is_docs_host(self, url: str, found_on: str) -> bool:
        is_kin = owner_domain(url) == owner_domain(found_on) or host_in(url).endswith(".readthedocs.io")
        return is_kin and not self._visit.scope.is_on_site(url) and not self._visit.scope.version

    def _next_turn(self, clues: IndexClues) -> list[IndexLink]:
        """The indexes to read next, all of one turn."""
        asked = Counter(link.kind for link in self._asked.values() if not link.letter)
        names = sorted(clues.names, key=lambda name: -clues.names[name])
        letters = [*dict.fromkeys(name.rpartition(".")[2][:1] for name in names)][:_MOST_LETTERS]
        ready = []
        for link in sorted(self._waiting.values(), key=lambda link: link.kind.turn):
            if self.has_all_text and not (self._is_for_map and link.kind in (LLMS_TXT, SITEMAP)):
                continue
            if (
                link.letter in letters
                if link.letter
                else asked[link.kind] < self._limits.get(link.kind, _MOST_OF_OTHER_KINDS)
            ):
                asked[link.kind] += not link.letter
                ready.append(link)
        return [link for link in ready if link.kind.turn == ready[0].kind.turn][: self._visit.room]

    async def _read(self, links: Sequence[IndexLink], clues: IndexClues) -> None:
        for link in links:
            self._asked[link.url] = self._waiting.pop(link.url)
        if any(link.kind is SITEMAP and link.url in self._guessed for link in links):
            with suppress(WebsumError):
                declared = await self._visit.call.services.robots.sitemaps(links[0].url)
                self._guessed -= set(declared)
                self._expect((IndexLink(SITEMAP, url) for url in declared), "")
        await all_at_once(self._read_one(link, clues) for link in links)

    async def _read_one(self, link: IndexLink, clues: IndexClues) -> None:
        if file := await self._download(link):
            await self._take_in(link.kind, file, link.letter, clues)

    async def _download(self, link: IndexLink) -> Download | None:
        """Download an index, or return None. One that was lately found missing is not asked for again."""
        visit, missed = self._visit, self._kept.absent.get(link.url)
        max_age = visit.call.settings.max_age if visit.max_age is None else visit.max_age
        if missed and time.monotonic() - missed < max_age and not self._is_for_map:
            return None
        try:
            return await visit.read_file(link.url)
        except WebsumError as error:
            is_absent = not error.retryable and (error.http_status or isinstance(error, RefusedError))
            is_promised = link.kind is SITEMAP and link.url not in self._guessed
            if error.http_status == 404 and not is_promised:
                self._kept.absent.put(link.url, time.monotonic())
            if is_promised or not (is_absent or error.code in ("too_many_redirects", "not_saved")):
                self.failures.append(error)
            return None
        finally:
            visit.call.progress(f"looked at {len(self._asked)} of the site's lists", len(self._asked))

    async def _take_in(
        self, kind: IndexKind, file: Download, letter: str = "", clues: IndexClues | None = None
    ) -> None:
        """Add an index that was downloaded, and note the further ones that it names."""
        index = await in_thread(self._kept.of, kind, file)
        if kind is GATEWAY and not self._visit.scope.is_on_site(file.url) and self._follows_docs_host:
            self._visit.scope.land_on(file.url)
            self.expect_lists(file.url)
        if index.file.entries:
            self.indexes.append(index)
            # Files arrive in any order, and the same call should give the same reply.
            asked = [*self._asked]
            self.indexes.sort(key=lambda known: asked.index(known.url) if known.url in self._asked else -1)
        further = index.file.further
        if kind is SITEMAP:  # Of the sitemaps that it lists, those named for the question or the folder come first.
            words = (term.text for term in (clues.weights if clues else ()))
            wanted = " ".join([*words, self._visit.scope.folder.replace("/", " ")])
            scores = await in_thread(rank_texts, [url_words(link.url) for link in further], wanted)
            further = [link for link, _ in sorted(zip(further, scores, strict=True), key=lambda pair: -pair[1])]
        elif letter or len(index.file.entries) >= _FULL_INDEX_ENTRIES:  # "CREATE INDEX" is one of its entries.
            further = [link for link in further if link.letter and not letter]
        self._expect(further[: 2 * MAX_SITEMAPS], file.url)


async def _source_of(visit: SiteVisit, page: Reading) -> Download:
    """The markup that a page was made from, which has its menus. Of any other page, its Markdown."""
    document = page.document
    with suppress(WebsumError):
        source = await visit.call.services.reader.source(page)
        if "html" in source.content_type or source.body.lstrip()[:15].lower().startswith((b"<!doctype", b"<html")):
            return Download(document.url, source.body, source.content_type or "text/html")
    return Download(document.url, document.markdown.encode() if document.is_markdown else b"", "text/markdown")
