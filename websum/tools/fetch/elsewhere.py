"""What a page lacks, and the links that may have it. Both look past its main content, at menus and comments."""

from __future__ import annotations

import asyncio
import sys
import weakref
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from websum.convert.sniff import sniff
from websum.core.document import Document, Link, View
from websum.core.download import Download
from websum.core.errors import WebsumError
from websum.excerpt.rank.missing import not_in
from websum.excerpt.rank.pointers import better_links, links_can_be_better
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import in_thread
from websum.tools.base import Call
from websum.tools.fetch.page import Page

if TYPE_CHECKING:
    from websum.excerpt.rank import Ranking

_MOST_SECONDS = 10.0  # Or half of what the call has left. The passages are ready, and must not be lost to this.
_MOST_LINKS, _LONGEST_URL = 3, 300
_texts: BoundedCache[tuple[weakref.ref[Document], str], str] = BoundedCache(12_000_000, sys.getsizeof)


async def look_elsewhere(call: Call, page: Page, ranking: Ranking) -> Page:
    """The page, with a note on the question's words that it lacks, and the links that match better than it does."""
    document = page.document
    is_incomplete = document.wall or document.unrendered or document.scanned_pages or document.picture
    if ranking.missing.words and not (is_incomplete or page.reading.partial):
        page = await _noting_missing(call, page, list(ranking.missing.words))
    if links_can_be_better(ranking) and not page.is_narrowed and (listed := await _from_html(call, page, _all_links)):
        links = [Link(*line.split("\t")) for line in listed.split("\n")]
        page = replace(page, links=tuple((await in_thread(better_links, ranking, links, document.url))[:_MOST_LINKS]))
    return page


async def _noting_missing(call: Call, page: Page, missing: list[str]) -> Page:
    everything = await _from_html(call, page, _all_text)
    if everything is None:
        return page.noting(f"Not in the page's main content: {', '.join(missing)}.")
    nowhere = await in_thread(not_in, missing, [everything])
    if nowhere:
        page = page.noting(f"Not on this page: {', '.join(nowhere)}.")
    if dropped := [word for word in missing if word not in nowhere]:
        page = page.noting(f"Only outside the main content, where find also looks: {', '.join(dropped)}.")
    return page


async def _from_html(call: Call, page: Page, read: Callable[[Call, Download], Awaitable[str]]) -> str | None:
    """What `read` makes of the page's source. It is empty for any other format, and None if that cannot be told."""
    document, left = page.document, call.seconds_left(page.arguments.timeout)
    if document.syntax or (document.blocks and document.blocks[0].page):
        return ""
    key = weakref.ref(document), read.__name__
    if (text := _texts.get(key)) is not None:
        return text
    try:
        async with asyncio.timeout(_MOST_SECONDS if left is None else min(left / 2, _MOST_SECONDS)):
            source = await call.services.reader.source(page.reading)
            return _texts.put(key, await read(call, source) if await in_thread(sniff, source) == "html" else "")
    except (WebsumError, TimeoutError):
        return None


async def _all_text(call: Call, source: Download) -> str:
    return (await call.services.converter.convert(source, View(selector="body", format="text"))).markdown


async def _all_links(call: Call, source: Download) -> str:
    """A line each: the URL, a tab and the label."""
    links = await call.services.converter.links(source)
    usable = (link for link in links if len(link.url) <= _LONGEST_URL and link.url.isprintable())
    return "\n".join(f"{link.url}\t{' '.join(link.text.split())}" for link in usable)
