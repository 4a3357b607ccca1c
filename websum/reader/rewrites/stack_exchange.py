"""Stack Exchange questions through its API, which allows 300 requests a day without a key."""

from __future__ import annotations

import time
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from html import unescape
from typing import Any

from websum.core.download import Download
from websum.core.errors import DownloadError
from websum.reader.rewrites.api import Get, NoBetterSource, get_json
from websum.reader.rewrites.threads import ThreadPost, thread_page

_PAGE_SIZE, _MAX_PAGES = 100, 5  # The page size is also the most ids that one request takes.

# An answer with `backoff` forbids its method for so many seconds, and callers that go on are blocked for longer.
_quiet_until: dict[tuple[str, str], float] = {}


class _StackExchangeApi:
    def __init__(self, get: Get, api: str, host: str) -> None:
        self._get, self._api, self._host = get, api, host
        self.is_cut_short = False

    async def items(
        self, method: str, ids: list[Any], order: str = "", *, is_needed: bool = True
    ) -> list[dict[str, Any]]:
        """What was read before a rate limit is kept."""
        items: list[dict[str, Any]] = []
        url = f"{self._api}/{method.format(';'.join(map(str, ids)))}?site={self._host}&filter=withbody{order}"
        for page in range(1, _MAX_PAGES + 1):
            try:
                if time.monotonic() < _quiet_until.get((self._api, method), 0):
                    raise NoBetterSource
                answer = await get_json(self._get, f"{url}&pagesize={_PAGE_SIZE}&page={page}")
            except (DownloadError, NoBetterSource):
                if is_needed and not items:
                    raise
                break
            items += answer["items"]
            if "backoff" in answer:
                _quiet_until[self._api, method] = time.monotonic() + answer["backoff"]
            if not answer.get("has_more"):
                return items
        self.is_cut_short = True
        return items


async def read_question(get: Get, url: str, api: str, host: str, post_id: str, is_answer: bool) -> Download:
    site = _StackExchangeApi(get, api, host)
    fragment = post_id if is_answer else ""  # Where the site itself redirects an answer's short link.
    if is_answer:
        post_id = (await site.items("answers/{}", [post_id]))[0]["question_id"]
    question = (await site.items("questions/{}", [post_id]))[0]  # A deleted question is an empty list, not a 404.
    answers = []
    if question.get("answer_count"):
        answers = await site.items("questions/{}/answers", [post_id], "&sort=votes&order=desc")

    ids = [question["question_id"], *(answer["answer_id"] for answer in answers)]
    comments: dict[int, list[ThreadPost]] = defaultdict(list)
    for start in range(0, len(ids), _PAGE_SIZE):
        batch = ids[start : start + _PAGE_SIZE]
        for comment in await site.items("posts/{}/comments", batch, "&sort=creation&order=asc", is_needed=False):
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
    page = thread_page(url, unescape(question["title"]), facts, posts, is_cut_short=site.is_cut_short)
    return replace(page, fragment=fragment)


def _post(role: str, item: dict[str, Any]) -> ThreadPost:
    author = unescape(item.get("owner", {}).get("display_name", "a deleted account"))  # Strings come HTML-escaped.
    date = datetime.fromtimestamp(item["creation_date"], UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    score = item.get("score", 0)
    return ThreadPost(role, author, date, item["body"], facts=(f"score {score}",) if score or role != "Comment" else ())
