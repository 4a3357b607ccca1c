"""A discussion as one HTML page: every post under a heading that names its author."""

from __future__ import annotations

import re
from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from websum.core.download import Download
from websum.reader.rewrites.api import built

THREAD_TYPE = "text/html; content=all"  # Tells the converter that there is no chrome to remove.
_HEADING_TAG = re.compile(r"(</?h)([1-6])\b", re.IGNORECASE)


class ThreadPost(NamedTuple):
    role: str  # "Answer", "Comment", "Review"...
    author: str
    date: str  # ISO 8601.
    html: str
    anchor: str = ""  # The `#fragment` that the site itself gives it.
    facts: tuple[str, ...] = ()
    replies: tuple[ThreadPost, ...] = ()


def thread_page(url: str, title: str, facts: Iterable[str], posts: list[ThreadPost], *, is_cut_short: bool) -> Download:
    head = (
        f'<title>{escape(title)}</title><meta name="author" content="{escape(posts[0].author)}">'
        f'<meta property="article:published_time" content="{escape(posts[0].date)}">'
    )
    body = [f"<h1>{escape(title)}</h1><p>{escape(' · '.join(filter(None, facts)))}</p>"]
    if is_cut_short:
        body.append("<p>[This thread is longer than the part that was read.]</p>")
    for post in posts:
        anchor = f' id="{escape(post.anchor)}"' if post.anchor else ""
        body.append(f"<h2{anchor}>{escape(post.role)} by {_byline(post)}</h2><div>{_demoted(post.html)}</div>")
        if post.replies:
            replies = "".join(f"<li>{_byline(reply)}: {reply.html}</li>" for reply in post.replies)
            body.append(f"<p>Comments:</p><ul>{replies}</ul>")
    return built(url, f"<!DOCTYPE html><html><head>{head}</head><body>{''.join(body)}", THREAD_TYPE)


def _byline(post: ThreadPost) -> str:
    details = ", ".join(filter(None, (post.date[:10], *post.facts)))
    return escape(f"{post.author} ({details})" if details else post.author)


def _demoted(html: str) -> str:
    """A post's own headings stand under its author's, and cannot pass for another post."""
    return _HEADING_TAG.sub(lambda tag: f"{tag[1]}{min(int(tag[2]) + 2, 6)}", html)
