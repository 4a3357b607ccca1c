"""Discussions that a plain client cannot read on their own pages: Stack Exchange and Reddit."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from html import unescape
from typing import Any
from urllib.parse import urlsplit

from websum.core.download import Download
from websum.core.errors import DownloadError
from websum.reader.rewrites.pages import Post, thread_page
from websum.reader.rewrites.session import NoBetterSource, RewriteSession
from websum.runtime.deadline import in_thread
from websum.text.loose_json import dig

_STACK_EXCHANGE_API = "api.stackexchange.com"
_PAGE_SIZE = 100  # It is also the most ids that one request takes.
_MAX_PAGES = 5
_MAX_REDDIT_COMMENTS = 500  # Reddit gives no more in one answer.


async def read_question(session: RewriteSession, site: str, post_id: str, is_answer: str | None) -> Download:
    """Read a Stack Exchange question with its answers and comments, in three requests for most."""
    fragment = post_id if is_answer else ""  # The site itself redirects an answer's short link there.
    if is_answer:
        post_id = (await _one_post(session, site, "answer", post_id))["question_id"]
    question = await _one_post(session, site, "question", post_id)
    answers = []
    if question.get("answer_count"):
        answers = await _items(session, site, "questions/{}/answers", [post_id], "&sort=votes&order=desc")

    ids = [question["question_id"], *(answer["answer_id"] for answer in answers)]
    comments: dict[int, list[Post]] = defaultdict(list)
    with session.optional("Some comments"):
        for start in range(0, len(ids), _PAGE_SIZE):
            batch = ids[start : start + _PAGE_SIZE]
            for comment in await _items(session, site, "posts/{}/comments", batch, "&sort=creation&order=asc"):
                comments[comment["post_id"]].append(_post("Comment", comment))

    posts = [_post("Question", question)._replace(replies=tuple(comments[ids[0]]))]
    for answer in answers:
        post = _post("Accepted answer" if answer.get("is_accepted") else "Answer", answer)
        posts.append(post._replace(anchor=str(answer["answer_id"]), replies=tuple(comments[answer["answer_id"]])))
    facts = (
        f"Tags: {unescape(', '.join(question['tags']))}" if question.get("tags") else "",
        f"Answers: {question.get('answer_count', 0)}",
        f"Closed: {unescape(question['closed_reason'])}" if question.get("closed_reason") else "",
    )
    return replace(thread_page(session.url, unescape(question["title"]), facts, posts), fragment=fragment)


async def _one_post(session: RewriteSession, site: str, kind: str, post_id: str) -> dict[str, Any]:
    if found := await _items(session, site, f"{kind}s/{{}}", [post_id]):  # A deleted post is an empty list, not a 404.
        return found[0]
    message = f"{site} has no {kind} {post_id}: it was deleted, or never existed."
    raise DownloadError("http_404", message, "Check the URL, or search for its title.", http_status=404)


async def _items(
    session: RewriteSession, site: str, method: str, ids: list[Any], order: str = ""
) -> list[dict[str, Any]]:
    """Return all that a method of the API lists. The pages that were read before a failure are kept."""
    url = f"https://{_STACK_EXCHANGE_API}/2.3/{method.format(';'.join(map(str, ids)))}"
    url += f"?site={site}&filter=withbody{order}&pagesize={_PAGE_SIZE}"
    answer = await _ask(session, method, f"{url}&page=1")
    items = list(answer["items"])
    with session.optional("Some posts"):
        for page in range(2, _MAX_PAGES + 1):
            if answer.get("has_more"):
                answer = await _ask(session, method, f"{url}&page={page}")
                items += answer["items"]
        if answer.get("has_more"):
            session.shortfalls.append(f"Only the first {len(items)} {method.rpartition('/')[2]} were read.")
    return items


async def _ask(session: RewriteSession, method: str, url: str) -> Any:
    """Ask the API.

    An answer with `backoff` forbids its method for so many seconds, and callers that go on are blocked.
    """
    backoff = session.allowance(_STACK_EXCHANGE_API, method)
    secret = session.settings.stack_exchange_key
    try:
        async with backoff.turn():
            answer = await session.get_json(url, key=secret.get_secret_value() if secret else "")
    except DownloadError as error:
        if secret and error.http_status == 400 and "key" in error.body:
            hint = "Check WEBSUM_STACK_EXCHANGE_KEY, or unset it."
            raise DownloadError("bad_key", "Stack Exchange refused the key.", hint) from None
        raise
    if answer.get("backoff"):
        backoff.note_limit(answer["backoff"])
    return answer


def _post(role: str, item: dict[str, Any]) -> Post:
    author = unescape(dig(item, "owner", "display_name") or "a deleted account")  # Strings come HTML-escaped.
    date = datetime.fromtimestamp(item["creation_date"], UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    score = item.get("score", 0)
    return Post(role, author, date, item["body"], facts=(f"score {score}",) if score or role != "Comment" else ())


async def read_reddit_thread(session: RewriteSession, post_id: str, comment_id: str | None = None) -> Download:
    """Read a thread from its Atom feed, whose first entry is the post. Reddit offers nothing else without a login."""
    from websum.convert.feeds import read_feed

    path = f"{post_id}/_/{comment_id}" if comment_id else post_id  # A comment's feed holds it and its replies.
    feed = await _reddit_feed(session, f"comments/{path}/.rss?limit={_MAX_REDDIT_COMMENTS}")
    entries = (await in_thread(read_feed, feed.body.decode(errors="replace"))).entries
    posts = [
        Post(
            "Comment" if position else "Post",
            entry.author.removeprefix("/u/") or "a deleted account",
            entry.published.isoformat() if entry.published else "",
            entry.fullest_html,
        )
        for position, entry in enumerate(entries)
    ]
    return thread_page(session.url, entries[0].title, (f"r/{tag}" for tag in entries[0].tags[:1]), posts)


async def read_subreddit(session: RewriteSession, listing: str) -> Download:
    query = urlsplit(session.url).query  # A query such as `t=week` holds for the feed too.
    return await _reddit_feed(session, f"{listing}/.rss{query and '?'}{query}")


async def _reddit_feed(session: RewriteSession, path: str) -> Download:
    feed = await session.get(f"https://www.reddit.com/{path}", "application/atom+xml")
    if b"<feed" not in feed.body[:1000]:  # Reddit sends its check for bots under status 200.
        raise NoBetterSource
    return feed
