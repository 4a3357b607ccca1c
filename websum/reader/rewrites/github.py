"""GitHub issues and pull requests through its REST API, which allows 60 requests an hour without a token."""

from __future__ import annotations

import asyncio
from html import escape
from typing import Any

from websum.core.download import Download
from websum.reader.rewrites.api import Get, get_json
from websum.reader.rewrites.threads import ThreadPost, thread_page

_RENDERED = "application/vnd.github.html+json"  # `body_html` has none of the hidden comments of issue templates.
_PAGE_SIZE, _MAX_PAGES = 100, 10
_HUNK_LINES = 4


async def read_issue(get: Get, url: str, repository_api: str, number: str) -> Download:
    issue = await get_json(get, f"{repository_api}/issues/{number}", _RENDERED)
    repository_api = _after_transfer(issue, repository_api)
    number, pull_request = issue["number"], issue.get("pull_request")
    lists = {"Comment": f"issues/{number}/comments"} if issue["comments"] else {}
    if pull_request:
        lists |= {"Review": f"pulls/{number}/reviews", "Code comment": f"pulls/{number}/comments"}
    async with asyncio.TaskGroup() as group:
        found = {role: group.create_task(_all(get, f"{repository_api}/{path}")) for role, path in lists.items()}
    replies = [_post(role, item) for role, items in found.items() for item in items.result() if _says_something(item)]

    state = "merged" if pull_request and pull_request.get("merged_at") else issue["state"]
    reason = (issue.get("state_reason") or "").replace("_", " ")
    labels = ", ".join(label["name"] if isinstance(label, dict) else label for label in issue.get("labels") or ())
    facts = (
        f"{'Pull request' if pull_request else 'Issue'} #{number}",
        f"{state} ({reason})" if reason else state,
        "draft" if issue.get("draft") else "",
        labels and f"Labels: {labels}",
    )
    posts = [_post("Opened", issue), *sorted(replies, key=lambda post: post.date)]
    is_cut_short = any(len(items.result()) >= _PAGE_SIZE * _MAX_PAGES for items in found.values())
    return thread_page(url, issue["title"], facts, posts, is_cut_short=is_cut_short)


def _after_transfer(issue: dict[str, Any], repository_api: str) -> str:
    """An issue that moved to another repository answers with its new place."""
    now = issue.get("repository_url", "")
    return now if now.startswith(repository_api.partition("/repos/")[0] + "/repos/") else repository_api


async def _all(get: Get, url: str) -> list[dict[str, Any]]:
    items: list[dict[str, Any]] = []
    for page in range(1, _MAX_PAGES + 1):
        found = await get_json(get, f"{url}?per_page={_PAGE_SIZE}&page={page}", _RENDERED)
        items += found
        if len(found) < _PAGE_SIZE:
            break
    return items


def _says_something(item: dict[str, Any]) -> bool:
    """Code comments each come with a review that is only their wrapper."""
    return bool(item.get("body_html") or item.get("body")) or item.get("state") in ("APPROVED", "CHANGES_REQUESTED")


def _post(role: str, item: dict[str, Any]) -> ThreadPost:
    body = item.get("body_html") or (f"<pre>{escape(item['body'])}</pre>" if item.get("body") else "")
    if item.get("diff_hunk") and not item.get("in_reply_to_id"):
        hunk = "\n".join(item["diff_hunk"].split("\n")[-_HUNK_LINES:])  # It ends at the line in question.
        body = f'<pre><code class="language-diff">{escape(hunk)}</code></pre>{body}'
    standing = item.get("author_association", "")
    facts = (
        standing.lower() if standing in ("OWNER", "MEMBER", "COLLABORATOR") else "",
        item["state"].lower().replace("_", " ") if role == "Review" else "",
        item.get("path", ""),
    )
    author = (item.get("user") or {}).get("login", "a deleted account")
    date = item.get("created_at") or item.get("submitted_at") or ""
    return ThreadPost(role, author, date, body, item.get("html_url", "").partition("#")[2], facts)
