"""RSS and Atom: the one parser, and a feed as Markdown with each entry's link, date, author and fullest text."""

from __future__ import annotations

import contextlib
import gc
import html
import io
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urljoin

from websum.convert.markdown import markdown_document
from websum.core.document import Document, Link, Metadata

_ENTITY_DECLARATION = re.compile(r"""<!ENTITY\s(?:[^<>"']|"[^"]*+"|'[^']*+')*+>""")
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:]]>|\Z))|&(?!#?\w{1,32};)", re.DOTALL)
_HEADING_TAG = re.compile(r"(</?h)([1-6])\b", re.IGNORECASE)
_ENTRIES_BETWEEN_COLLECTIONS = 25


@dataclass(frozen=True, slots=True)
class FeedEntry:
    title: str
    link: str
    id: str
    published: datetime | None
    author: str
    publisher: str  # Where a feed gathers the stories of others.
    tags: tuple[str, ...]
    summary_html: str
    fullest_html: str
    files: tuple[Link, ...]  # Each with its media type.


@dataclass(frozen=True, slots=True)
class ParsedFeed:
    metadata: Metadata
    subtitle_html: str
    entries: list[FeedEntry]
    is_whole: bool  # False if it was cut off, or is no feed at all.


def read_feed(text: str, url: str = "") -> ParsedFeed:
    """As much as can be read, however badly it is formed."""
    import feedparser

    # feedparser's own recovery from a bare ampersand would turn S&P into "S&P;".
    text = _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", _ENTITY_DECLARATION.sub("", text)).lstrip()
    parsed = feedparser.parse(
        io.BytesIO(text.encode()),  # A string would be opened as a path or URL.
        response_headers={"content-type": "application/xml; charset=utf-8", "content-location": url},
        sanitize_html=False,  # It would remove the styles by which hidden text is known, and keep that text.
        resolve_relative_uris=False,
    )
    feed, published = parsed.feed, _published(parsed.feed)
    metadata = Metadata(
        without_tags(_html(feed.get("title_detail"))),
        feed.get("author", ""),
        published.isoformat().replace("+00:00", "Z") if published else "",
        feed.get("language", ""),
    )
    is_cut_off = parsed.bozo and not re.search(r"</(?:rss|feed|rdf:RDF)>", text)
    entries = [_entry(item) for item in parsed.entries]
    return ParsedFeed(
        metadata, _html(feed.get("subtitle_detail")), entries, bool(parsed.get("version") and not is_cut_off)
    )


def feed_document(text: str, url: str) -> Document | None:
    """None if it holds neither a title nor an entry."""
    from websum.convert.html import fragment_to_markdown

    feed = read_feed(text, url)
    if not (feed.metadata.title or feed.entries):
        return None
    sections = [fragment_to_markdown(f"<h1>{html.escape(feed.metadata.title)}</h1>{feed.subtitle_html}", url)]
    for number, entry in enumerate(feed.entries, 1):
        link = entry.link if entry.link.startswith(("http://", "https://")) else ""
        # An entry's own headings stand under its title.
        body = _HEADING_TAG.sub(lambda tag: f"{tag[1]}{min(int(tag[2]) + 2, 6)}", entry.fullest_html)
        sections += [_opening(entry, link, url), body and fragment_to_markdown(body, link or url)]
        if number % _ENTRIES_BETWEEN_COLLECTIONS == 0:
            gc.collect(0)  # A parsed fragment holds far more memory than the collector can see.
    return markdown_document(url, "\n\n".join(filter(None, map(str.strip, sections))), feed.metadata)


def without_tags(markup: str) -> str:
    return " ".join(unescaped(re.sub(r"</?[a-z][^<>]*>", "", markup.replace("</p>", " "))).split())


def unescaped(text: str) -> str:
    """Only whole entities: `html.unescape` alone would also read the "&not" in "bonds&notes"."""
    return re.sub(r"&#?\w{1,32};", lambda entity: html.unescape(entity[0]), text)


def _opening(entry: FeedEntry, link: str, feed_url: str) -> str:
    from websum.convert.html.escapes import escape_line_starts, escape_target, escape_text

    day = entry.published.date().isoformat() if entry.published else ""
    facts = [escape_text(" ".join(fact.split())) for fact in (day, entry.author) if fact]
    targets = (Link(link, "link"), *entry.files)
    for target, label in targets:
        with contextlib.suppress(ValueError):
            target = target and urljoin(feed_url, target)
        if target.startswith(("http://", "https://")):
            address = escape_target(re.sub(r"[\s<>\\]", lambda found: quote(found[0]), target))
            facts.append(f"[{escape_text(' '.join(label.split()), in_link=True)}]({address})")
    return f"## {escape_text(entry.title or 'Untitled')}\n\n{escape_line_starts(' · '.join(facts))}"


def _entry(item: Any) -> FeedEntry:
    return FeedEntry(
        title=without_tags(_html(item.get("title_detail"))),
        link=item.get("link", ""),
        id=item.get("id", ""),
        published=_published(item),
        author=item.get("author", ""),
        publisher=item.get("news_source") or item.get("source", {}).get("title", ""),
        tags=tuple(tag["term"] for tag in item.get("tags", ()) if tag.get("term")),
        summary_html=_html(item.get("summary_detail")) or item.get("summary", ""),
        fullest_html=max(map(_html, (*item.get("content", ()), item.get("summary_detail"))), key=len),
        files=tuple(
            Link(file["href"], file.get("type") or "file") for file in item.get("enclosures", ()) if "href" in file
        ),
    )


def _html(detail: Any) -> str:
    if not detail:
        return ""
    if "html" in detail["type"]:
        return str(detail["value"])
    return "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in detail["value"].split("\n\n"))


def _published(item: Any) -> datetime | None:
    fields = dict(item)  # feedparser's own `get` warns when `updated` is missing.
    if moment := fields.get("published_parsed" if "published" in fields else "updated_parsed"):
        year, month, day, hour, minute, second = moment[:6]
        with contextlib.suppress(ValueError):
            return datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    return None
