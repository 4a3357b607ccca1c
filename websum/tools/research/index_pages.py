"""Pages that mostly list other pages, and which of their links to follow."""

from __future__ import annotations

from contextlib import suppress
from urllib.parse import unquote, urljoin, urlsplit

from websum.core.document import Document, Link
from websum.excerpt.rank import rank_texts
from websum.net.urls import page_key
from websum.runtime.deadline import in_thread
from websum.search import Hit
from websum.text.links import inline_links
from websum.tools.research.inquiry import Inquiry

_SAMPLE = 500_000
_LEAST_LINKS, _LINK_SHARE = 3, 0.25
_UNMATCHED_PER_PAGE = 3
_NOT_TEXT = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".mp3", ".mp4", ".zip", ".gz", ".exe", ".dmg", ".whl")


async def promising_links(inquiry: Inquiry) -> list[Hit]:
    return await in_thread(_best_links, inquiry)


def _best_links(inquiry: Inquiry) -> list[Hit]:
    lists = [_listed_links(page.document) for page in inquiry.pages.read]
    admits = inquiry.pages.filters.under(inquiry.call.settings).admits
    links = [link for listed in lists for link in listed if admits(link.url)]
    scores = rank_texts((f"{link.text} {unquote(urlsplit(link.url).path)}" for link in links), inquiry.question)
    matching = [link for score, link in sorted(zip(scores, links, strict=True), key=lambda pair: -pair[0]) if score]
    # A list that the search returned is about the question, even when its labels are only names.
    leading = [link for listed in lists for link in listed[:_UNMATCHED_PER_PAGE] if admits(link.url)]
    return [Hit(link.url, link.text) for link in (*matching, *leading)]


def _listed_links(document: Document) -> list[Link]:
    """The links in the main text, if they make up much of it or head most of its items."""
    markdown = document.markdown[:_SAMPLE] if document.is_markdown else ""
    links: dict[str, Link] = {}
    labels = markup = leading = 0
    for link in inline_links(markdown):
        label = markdown[link.label_start : link.label_end]
        markup += link.end - link.start - len(label)
        with suppress(ValueError):
            url = urljoin(document.url, link.target).partition("#")[0]
            is_page = markdown[link.start] != "!" and not urlsplit(url).path.lower().endswith(_NOT_TEXT)
            if is_page and url.startswith(("http://", "https://")) and page_key(url) != page_key(document.url):
                links.setdefault(page_key(url), Link(url, label))
                labels += len(label)
                before = markdown[max(link.start - 12, 0) : link.start].rpartition("\n")[2]
                leading += not before.strip("-*+#|.0123456789 ")
    lines = sum(bool(line.strip()) for line in markdown.splitlines())
    is_list = labels >= _LINK_SHARE * (len(markdown) - markup) or leading >= _LINK_SHARE * lines
    return list(links.values()) if is_list and len(links) >= _LEAST_LINKS else []
