"""GitHub issues and pull requests through its REST API, which allows 60 requests an hour without a token."""

from __future__ import annotations

from html import escape
from typing import Any

from websum.core.download import Download
from websum.core.errors import DownloadError
from websum.reader.rewrites.api import Get, NoBetterSource, get_json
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
    replies, is_cut_short = [], False
    for role, path in lists.items():  # One at a time, as GitHub asks.
        items, is_whole = await _all(get, f"{repository_api}/{path}", issue["comments"] if role == "Comment" else None)
        replies += [_post(role, item) for item in items if _says_something(item)]
        is_cut_short |= not is_whole
    if is_cut_short and not replies:
        raise NoBetterSource  # The web page shows more than this.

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
    return thread_page(url, issue["title"], facts, posts, is_cut_short=is_cut_short)


def _after_transfer(issue: dict[str, Any], repository_api: str) -> str:
    """An issue that moved to another repository answers with its new place."""
    now = issue.get("repository_url", "")
    return now if now.startswith(repository_api.partition("/repos/")[0] + "/repos/") else repository_api


async def _all(get: Get, url: str, count: int | None) -> tuple[list[dict[str, Any]], bool]:
    """The items of a list, and whether those are all. What was read before a rate limit is kept."""
    items: list[dict[str, Any]] = []
    for page in range(1, _MAX_PAGES + 1):
        try:
            found = await get_json(get, f"{url}?per_page={_PAGE_SIZE}&page={page}", _RENDERED)
        except (DownloadError, NoBetterSource):
            break
        items += found
        if len(found) < _PAGE_SIZE or len(items) == count:
            return items, True
    return items, False


def _says_something(item: dict[str, Any]) -> bool:
    """Code comments each come with a review that is only their wrapper."""
    if item.get("state") == "PENDING":  # A draft, which only the token's owner sees.
        return False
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
