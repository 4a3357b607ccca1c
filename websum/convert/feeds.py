"""This module parses RSS and Atom, and writes a feed as Markdown with each entry's link, date, author and text."""

from __future__ import annotations

import contextlib
import gc
import html
import io
import re
import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urljoin

from websum.convert.markdown import markdown_document
from websum.convert.writing import escape_line_starts, escape_target, escape_text, one_line
from websum.core.document import Document, Link, Metadata

_ENTITY_DECLARATION = re.compile(r"""<!ENTITY\s(?:[^<>"']|"[^"]*+"|'[^']*+')*+>""")
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:]]>|\Z))|&(?!#?\w{1,32};)", re.DOTALL)
_TAG = re.compile(r"</?(?:(?P<parting>(?i:p|br|div|li|t[dhr]|h[1-6])\b)|[a-z])[^<>]*>")  # Some tags part words.
_HEADING_TAG = re.compile(r"(</?h)([1-6])\b", re.IGNORECASE)
_CHARACTER_NUMBERS = re.compile(r"(?:&(?:amp;)?#(?:\d{5,}|[xX][\da-fA-F]{4,});)+")
_CAPTION_TAG = re.compile(r"<(/?)media:description\b[^<>]*?(?=/?>)")  # feedparser would take it for the entry's text.
_WEB_ID = re.compile(r"<(?:guid|id)\b[^<>]*>\s*(?:<!\[CDATA\[\s*)?(https?://[^<\]\s]+)")
_ENTRIES_BETWEEN_COLLECTIONS = 25


@dataclass(frozen=True, slots=True)
class FeedEntry:
    """A FeedEntry is one story of a feed."""

    title: str
    link: str
    id: str
    published: datetime | None
    author: str
    publisher: str  # A feed that gathers the stories of others names them here.
    tags: tuple[str, ...]
    summary_html: str
    fullest_html: str
    files: tuple[Link, ...]  # Each is labelled with its media type.
    base: str = ""  # The feed's `xml:base` says that the links in the text are relative to this.


@dataclass(frozen=True, slots=True)
class ParsedFeed:
    """A ParsedFeed is what a feed says of itself, and its entries."""

    metadata: Metadata
    subtitle_html: str
    entries: list[FeedEntry]
    is_whole: bool  # This is false if it was cut off, or is no feed at all.


def read_feed(text: str, url: str = "") -> ParsedFeed:
    """Read as much of a feed as can be read, however badly it is formed."""
    import feedparser

    # feedparser's own recovery from a bare ampersand would turn S&P into "S&P;".
    text = _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", _ENTITY_DECLARATION.sub("", text)).lstrip()
    text = _CAPTION_TAG.sub(r"<\1media:caption", _CHARACTER_NUMBERS.sub(_whole_characters, text))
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
    web_ids = {unescaped(found) for found in _WEB_ID.findall(text)}
    entries = [_entry(item, url, web_ids) for item in parsed.entries]
    is_whole = bool(parsed.get("version") and not is_cut_off)
    return ParsedFeed(metadata, _html(feed.get("subtitle_detail")), entries, is_whole)


def feed_document(text: str, url: str) -> Document | None:
    """Convert a feed, or return None if it holds neither a title nor an entry."""
    from websum.convert.html import fragment_to_markdown

    feed = read_feed(text, url)
    if not (feed.metadata.title or feed.entries):
        return None
    sections = [fragment_to_markdown(f"<h1>{html.escape(feed.metadata.title)}</h1>{feed.subtitle_html}", url)]
    for number, entry in enumerate(feed.entries, 1):
        link = entry.link if entry.link.startswith(("http://", "https://")) else ""
        # An entry's own headings stand under its title.
        body = _HEADING_TAG.sub(lambda tag: f"{tag[1]}{min(int(tag[2]) + 2, 6)}", entry.fullest_html)
        sections += [_opening(entry, link, url), body and fragment_to_markdown(body, entry.base or link or url)]
        if number % _ENTRIES_BETWEEN_COLLECTIONS == 0:
            gc.collect(0)  # A parsed fragment holds far more memory than the collector can see.
    return markdown_document(url, "\n\n".join(filter(None, map(str.strip, sections))), feed.metadata)


def without_tags(markup: str) -> str:
    """Return the text of a little HTML, on one line."""
    return one_line(unescaped(_TAG.sub(lambda tag: " " if tag["parting"] else "", markup)))


def unescaped(text: str) -> str:
    """Replace only whole entities, since `html.unescape` alone would also read the "&not" in "bonds&notes"."""
    return re.sub(r"&#?\w{1,32};", lambda entity: html.unescape(entity[0]), text)


def _opening(entry: FeedEntry, link: str, feed_url: str) -> str:
    """Write an entry's heading, and under it its date, author and links."""
    day = entry.published.date().isoformat() if entry.published else ""
    facts = [escape_text(one_line(fact)) for fact in (day, entry.author) if fact]
    targets = (Link(link, "link"), *entry.files)
    for target, label in targets:
        with contextlib.suppress(ValueError):
            target = target and urljoin(feed_url, target)
        if target.startswith(("http://", "https://")):
            address = escape_target(re.sub(r"[\s<>\\]", lambda found: quote(found[0]), target))
            facts.append(f"[{escape_text(one_line(label), in_link=True)}]({address})")
    return f"## {escape_text(entry.title or 'Untitled')}\n\n{escape_line_starts(' · '.join(facts))}"


def _whole_characters(references: re.Match[str]) -> str:
    """Rewrite references to the two halves of an emoji, or to no character at all, on which feedparser would fail."""
    numbers = re.findall(r"#([xX]?)0*(\w{1,8})", references[0])
    codes = [int(digits, 16 if is_hex else 10) for is_hex, digits in numbers]
    halves = "".join(chr(code) if code <= sys.maxunicode else "\ufffd" for code in codes)
    whole = halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    opening = references[0].partition("#")[0]
    return "".join(f"{opening}#{ord(character)};" for character in whole)


def _entry(item: Any, feed_url: str, web_ids: set[str]) -> FeedEntry:
    """Read one of feedparser's entries. `web_ids` holds the ids that the feed itself wrote as web addresses."""
    fullest = max((*item.get("content", ()), item.get("summary_detail")), key=lambda detail: len(_html(detail)))
    base = fullest.get("base", "") if fullest else ""
    # feedparser makes a link of any id, even of "12345", by resolving it against the feed's address.
    is_made_up = item.get("guidislink") and item.get("link") == item.get("id") and item.get("id") not in web_ids
    own_links = (link.get("href", "") for link in item.get("links", ()) if link.get("rel") == "alternate")
    caption = item.get("media_caption")
    return FeedEntry(
        title=without_tags(_html(item.get("title_detail"))),
        link=next(own_links, "") if is_made_up else item.get("link", ""),
        id=item.get("id", ""),
        published=_published(item),
        author=item.get("author", ""),
        publisher=item.get("news_source") or item.get("source", {}).get("title", ""),
        tags=tuple(tag["term"] for tag in item.get("tags", ()) if tag.get("term")),
        summary_html=_html(item.get("summary_detail")) or item.get("summary", ""),
        fullest_html=_html(fullest) or (_paragraphs(caption) if isinstance(caption, str) else ""),
        base="" if base == feed_url else base,
        files=tuple(
            Link(file["href"], file.get("type") or "file") for file in item.get("enclosures", ()) if "href" in file
        ),
    )


def _html(detail: Any) -> str:
    """Return one of feedparser's texts as HTML, whether the feed gave it as HTML or as plain text."""
    if not detail:
        return ""
    return str(detail["value"]) if "html" in detail["type"] else _paragraphs(detail["value"])


def _paragraphs(text: str) -> str:
    return "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in text.split("\n\n"))


def _published(item: Any) -> datetime | None:
    fields = dict(item)  # feedparser's own `get` warns when `updated` is missing.
    if moment := fields.get("published_parsed" if "published" in fields else "updated_parsed"):
        year, month, day, hour, minute, second = moment[:6]
        with contextlib.suppress(ValueError):
            return datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    return None
