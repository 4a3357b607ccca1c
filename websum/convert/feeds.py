"""RSS and Atom as Markdown: a section for each entry, with its link, date, author and fullest text."""

from __future__ import annotations

import html
import io
import re
import time
from typing import Any

import feedparser

from websum.convert.html import fragment_to_markdown
from websum.convert.markdown import markdown_document
from websum.core.document import Document, Metadata

_ENTITY_DECLARATION = re.compile(r"""<!ENTITY\s(?:[^<>"']|"[^"]*+"|'[^']*+')*+>""")
_HEADING_TAG = re.compile(r"(</?h)([1-6])\b", re.IGNORECASE)


def feed_document(text: str, url: str) -> Document | None:
    """None if it holds neither a title nor an entry."""
    parsed = feedparser.parse(
        io.BytesIO(_ENTITY_DECLARATION.sub("", text).lstrip().encode()),  # A string would be opened as a path or URL.
        response_headers={"content-type": "application/xml; charset=utf-8", "content-location": url},
        sanitize_html=False,  # It would remove the styles by which hidden text is known, and keep that text.
        resolve_relative_uris=False,
    )
    feed = parsed.feed
    title = _plain(feed.get("title_detail"))
    if not (title or parsed.entries):
        return None
    sections = [fragment_to_markdown(f"<h1>{html.escape(title)}</h1>{_html(feed.get('subtitle_detail'))}", url)]
    sections += [_entry(entry, url) for entry in parsed.entries]
    metadata = Metadata(title, feed.get("author", ""), _date(feed), feed.get("language", ""))
    return markdown_document(url, "\n\n".join(filter(None, map(str.strip, sections))), metadata)


def _entry(entry: Any, feed_url: str) -> str:
    link = entry.get("link", "")
    link = link if link.startswith(("http://", "https://")) else ""
    title = html.escape(_plain(entry.get("title_detail")) or "Untitled")
    facts = [html.escape(fact) for fact in (_date(entry)[:10], entry.get("author", "")) if fact]
    files = (file for file in entry.get("enclosures", ()) if "href" in file)
    targets = [(link, "link"), *((file["href"], file.get("type") or "file") for file in files)]
    facts += [f'<a href="{html.escape(target)}">{html.escape(label)}</a>' for target, label in targets if target]
    opening = f"<h2>{title}</h2><p>{' · '.join(facts)}</p>"
    body = max(map(_html, (*entry.get("content", ()), entry.get("summary_detail"))), key=len)
    body = _HEADING_TAG.sub(lambda tag: f"{tag[1]}{min(int(tag[2]) + 2, 6)}", body)  # They stand under the entry's.
    return f"{fragment_to_markdown(opening, feed_url).strip()}\n\n{fragment_to_markdown(body, link or feed_url)}"


def _html(detail: Any) -> str:
    if not detail:
        return ""
    if "html" in detail["type"]:
        return str(detail["value"])
    return "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in detail["value"].split("\n\n"))


def _plain(detail: Any) -> str:
    value = detail["value"] if detail else ""
    if detail and "html" in detail["type"]:
        value = html.unescape(re.sub(r"</?[a-z][^<>]*>", "", value))
    return " ".join(value.split())


def _date(item: Any) -> str:
    # feedparser's own `get` warns when `updated` is missing.
    moment = dict(item).get("published_parsed") or dict(item).get("updated_parsed")
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", moment) if moment else ""
