"""Looking a question up in a site's own index, which knows the right page where its links do not."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from websum.core.document import Link, View
from websum.core.download import Download
from websum.core.errors import WebsumError
from websum.excerpt.rank import rank_texts
from websum.net.secrets import without_credentials
from websum.runtime.deadline import in_thread
from websum.tools.base import Call
from websum.tools.site.index_formats import IndexEntry, entries_in_file, entries_in_markdown, index_file_of
from websum.tools.site.scope import SiteScope, link_words, with_login_of

if TYPE_CHECKING:
    from websum.reader.reader import Reading

# Added to the score of an entry that has the very name asked for, or one that ends in it, as `os.path.join` does.
NAMED, _WHOLE_NAME, _GUESSED_NAME = 1000, 2000, 20
_MOST_PAGES, _MOST_LEADS = 3, 20
_IDENTIFIER = re.compile(
    r"`([^`]+)`|(?<![\w.-])(--\w[\w-]*|\w+(?=\(\))|\w*(?:[a-z][A-Z]|_|\w\w(?:\.|::)[^\W\d]\w)[\w.:]*)"
)
# The labels of links to follow, the likeliest first. The last leads to a page that may link to the others.
_LISTING_LABELS = tuple(
    re.compile(label, re.IGNORECASE)
    for label in (
        r"(?:(?:general|alphabetical|keyword|subject|a[-–]z) )?index|a[-–]z|all (?:items|pages|symbols)"
        r"|stichwortverzeichnis|índice|indice|索引",
        r"(?:(?:complete |full )?table of )?contents|site ?map|inhaltsverzeichnis|table des matières|目录|目次",
        r"home",
    )
)


class SiteIndex:
    """A site need not have any of these, so one that cannot be read gives no entries and no error."""

    def __init__(
        self,
        call: Call,
        start_url: str,
        scope: SiteScope,
        max_age: float | None,
        turn: Callable[[str], AbstractAsyncContextManager[object]] = nullcontext,
    ) -> None:
        """Each request is made within `turn(url)`."""
        self._call, self._start_url, self._scope, self._max_age, self._turn = call, start_url, scope, max_age, turn
        self.pages_read: list[str] = []
        self.attempts = 0

    async def best_pages(self, start: Reading, context: str, keywords: str) -> dict[str, float]:
        """URLs and their scores, best first. Looking ends with the first index that has a name asked for."""
        entries: list[IndexEntry] = []
        best: dict[str, float] = {}
        for source in (self.own, self.llms_txt):
            if max(best.values(), default=0) < NAMED and (more := await source(start)):
                entries += more
                best = await in_thread(self._best_pages, entries, context, keywords)
        return best

    async def own(self, start: Reading) -> list[IndexEntry]:
        return await self.generated(start) or await self._linked(start)

    async def generated(self, start: Reading) -> list[IndexEntry]:
        """The file that Sphinx or MkDocs wrote, if one of them built the start page."""
        with suppress(WebsumError):
            url = await in_thread(index_file_of, await self._call.services.reader.source(start))
            if url and self._scope.is_on_site(url):
                return await self._file(url)
        return []

    async def llms_txt(self, start: Reading) -> list[IndexEntry]:
        for place in list_places(start.document.url, self._scope.folder):
            if entries := await self._file(f"{place}llms.txt"):
                return entries
        return []

    async def _linked(self, start: Reading) -> list[IndexEntry]:
        """The index that the start page or the site's home links to, or else its contents."""
        reader, found = self._call.services.reader, []
        with suppress(WebsumError):
            links = await reader.links(start)
            while len(self.pages_read) < _MOST_PAGES and (best := self._best_listing(links, start.document.url)):
                kind, url = best
                self.pages_read.append(url)
                async with self._turn(url):
                    listing = await reader.read(
                        with_login_of(self._start_url, url), view=View("body"), max_age=self._max_age, named=False
                    )
                self.attempts += listing.attempts
                entries = await in_thread(entries_in_markdown, listing.document.markdown, listing.document.url)
                found += entries
                if kind == 0 and len(entries) > len(links):  # "Index" is also what some sites call their home.
                    break
                links = await reader.links(listing)
        return found

    def _best_pages(self, entries: Sequence[IndexEntry], context: str, keywords: str) -> dict[str, float]:
        best: dict[str, float] = {}
        scored = zip(score_entries(entries, context, keywords), entries, strict=True)
        for score, entry in sorted(scored, key=lambda pair: -pair[0]):
            if not score or len(best) == _MOST_LEADS:
                break
            if url := self._scope.page_url(entry.url):
                best.setdefault(url, round(score, 3))
        return best

    def _best_listing(self, links: Sequence[Link], start: str) -> tuple[int, str] | None:
        for kind, label in enumerate(_LISTING_LABELS[: 2 if self.pages_read else 3]):
            urls = (self._scope.page_url(link.url) for link in links if label.fullmatch(link.text.strip()))
            if url := next((url for url in urls if url not in ("", start, *self.pages_read)), ""):
                return kind, url
        return None

    async def _file(self, url: str) -> list[IndexEntry]:
        with suppress(WebsumError):
            if not self._call.settings.offline:
                async with self._turn(url):
                    self.attempts += 1
                    file = await download_list(self._call, self._start_url, url)
                return await in_thread(entries_in_file, file)
        return []


def list_places(url: str, folder: str) -> list[str]:
    """Where a site keeps its lists. Documentation that shares a host has its own, in its folder."""
    return list(dict.fromkeys(urljoin(without_credentials(url), path) for path in (folder, "/")))


async def download_list(call: Call, start_url: str, url: str) -> Download:
    """robots.txt has a say unless the caller named it."""
    permit = None if url == start_url and call.settings.robots != "all" else call.services.robots.require
    if permit:
        await permit(url)
    accept = {"Accept": "application/xml, text/plain, */*;q=0.5"}
    return await call.services.downloader.get(with_login_of(start_url, url), headers=accept, permit=permit)


def score_entries(entries: Sequence[IndexEntry], context: str, keywords: str) -> list[float]:
    """0 is no match, and `NAMED` or more is an entry for a name in `context`."""
    texts = (f"{link_words(Link(entry.url, entry.name))} {entry.about}" for entry in entries)
    scores = rank_texts(texts, context, keywords)
    asked, guessed = {_bare(context), *identifiers(context)}, set(identifiers(keywords))
    for number, entry in enumerate(entries):
        name = _bare(entry.name)
        head = _bare(name.partition(" ")[0])  # As in "work_mem configuration parameter".
        ends = {head.split(".", dots)[-1] for dots in range(head.count(".") + 1)}
        if name in asked:
            scores[number] += _WHOLE_NAME
        elif ends & asked and (head == name or identifiers(head) or "(" in entry.name):
            scores[number] += NAMED
        elif ends & guessed:
            scores[number] += _GUESSED_NAME
    return scores


def identifiers(text: str) -> list[str]:
    return [_bare(quoted or plain) for quoted, plain in _IDENTIFIER.findall(text)]


def _bare(name: str) -> str:
    return name.strip("`\"' ").rstrip("?.,:").removesuffix("()").replace("::", ".").casefold()
