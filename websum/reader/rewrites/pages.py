"""Builds the pages that rewrites hand on: a discussion, or a list of facts above a README."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from html import escape
from typing import NamedTuple

from websum.core.download import Download

MARKDOWN = "text/markdown"
PLAIN_TEXT = "text/x-rst"  # The converter finds the underlined headings of reStructuredText, and keeps its marks.
HTML = "text/html; content=all"  # The parameter tells the converter that there is no navigation to remove.

_MAX_FACT_CHARACTERS = 2000
_HEADING_TAG = re.compile(r"(</?h)([1-6])\b", re.IGNORECASE)


class Post(NamedTuple):
    """One contribution to a discussion."""

    role: str  # A role is a word such as "Answer", "Comment" or "Review".
    author: str
    date: str  # The date is in ISO 8601.
    html: str
    anchor: str = ""  # The `#fragment` that the site itself gives it.
    facts: tuple[str, ...] = ()
    replies: tuple[Post, ...] = ()


class Readme(NamedTuple):
    """A README's text, with the type of its markup."""

    text: str = ""
    content_type: str = MARKDOWN


def as_download(url: str, text: str, content_type: str) -> Download:
    """Return text that a rewrite put together, as if it had been downloaded from `url`."""
    return Download(url, text.encode(errors="replace"), f"{content_type}; charset=utf-8")


def html_page(url: str, title: str, facts: Iterable[str], body: str, author: str = "", date: str = "") -> Download:
    """Build a page of `body` under its title and one line of facts. Only `body` is HTML."""
    head = (
        f'<title>{escape(title)}</title><meta name="author" content="{escape(author)}">'
        f'<meta property="article:published_time" content="{escape(date)}">'
    )
    opening = f"<h1>{escape(title)}</h1><p>{escape(' · '.join(filter(None, facts)))}</p>"
    return as_download(url, f"<!DOCTYPE html><html><head>{head}</head><body>{opening}{body}", HTML)


def thread_page(
    url: str, title: str, facts: Iterable[str], posts: list[Post], *, before: str = "", after: str = ""
) -> Download:
    """Build a discussion, with every post under a heading that names its author. HTML may stand before and after it."""
    body = [before]
    for post in posts:
        body.append(section(f"{post.role} by {_byline(post)}", post.html, post.anchor))
        if post.replies:
            body += "<p>Comments:</p>", bullets(f"{escape(_byline(reply))}: {reply.html}" for reply in post.replies)
    return html_page(url, title, facts, "".join((*body, after)), posts[0].author, posts[0].date)


def section(heading: str, html: str, anchor: str = "") -> str:
    """Return someone's HTML under a heading. Its own headings move down, so that none can pass for another section."""
    lowered = _HEADING_TAG.sub(lambda tag: f"{tag[1]}{min(int(tag[2]) + 2, 6)}", html)
    attribute = f' id="{escape(anchor)}"' if anchor else ""
    return f"<h2{attribute}>{escape(heading)}</h2><div>{lowered}</div>"


def bullets(items: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{item}</li>' for item in items)}</ul>"


def link(url: str, text: str) -> str:
    return f'<a href="{escape(url)}">{escape(text)}</a>'


def code_block(text: str, language: str = "") -> str:
    attribute = f' class="language-{language}"' if language else ""
    return f"<pre><code{attribute}>{escape(text)}</code></pre>"


def facts_page(url: str, title: str, summary: str | None, facts: Mapping[str, object], readme: Readme) -> Download:
    """Build a project's facts above its README. It is written in the README's own markup, which so stays as it was."""
    title, summary = _one_line(title), _one_line(summary or "")
    lines = [f"{_one_line(name)}: {_one_line(value)}" for name, value in facts.items() if value]
    if readme.content_type == HTML:
        items = (re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(line)) for line in lines)
        return html_page(url, title, [summary], bullets(items) + readme.text)
    heading = f"# {title}" if readme.content_type == MARKDOWN else f"{title}\n{'=' * len(title)}"
    parts = (heading, summary, "\n".join(f"- {line}" for line in lines), readme.text)
    return as_download(url, "\n\n".join(filter(None, parts)), readme.content_type)


def readme_named(name: str, body: bytes) -> Readme:
    """Return a repository's README, whose file name tells its markup."""
    is_markdown = name.lower().endswith((".md", ".markdown", ".mdx"))
    return Readme(body.decode("utf-8-sig", "replace"), MARKDOWN if is_markdown else PLAIN_TEXT)


def code_list(items: Iterable[str]) -> str:
    return ", ".join(f"`{item}`" for item in items)


def _byline(post: Post) -> str:
    details = ", ".join(filter(None, (post.date[:10], *post.facts)))
    return f"{post.author} ({details})" if details else post.author


def _one_line(value: object) -> str:
    text = " ".join(str(value).split())
    return text if len(text) <= _MAX_FACT_CHARACTERS else f"{text[:_MAX_FACT_CHARACTERS]}…"
