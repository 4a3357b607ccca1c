"""GitLab's files, projects, issues and merge requests, whose pages load their content by script.

No other software puts `/-/` in its paths, so those pages are known on any host.
"""

from __future__ import annotations

from typing import Any
from urllib.parse import quote, urljoin

from websum.core.download import Download
from websum.reader.rewrites.files import read_file
from websum.reader.rewrites.pages import Post, Readme, code_block, facts_page, readme_named, section, thread_page
from websum.reader.rewrites.session import RewriteSession
from websum.text.loose_json import dig


async def read_blob(session: RewriteSession) -> Download:
    return await read_file(session, session.url.replace("/-/blob/", "/-/raw/", 1))


async def read_project(session: RewriteSession, project: str) -> Download:
    """Read a project's description, state and README."""
    about = await session.get_json(_api(session, project))
    readme = Readme()
    if path := (about.get("readme_url") or "").partition("/-/blob/")[2]:
        with session.optional("The README"):
            file = await read_file(session, urljoin(session.url, f"/{project}/-/raw/{path}"))
            readme = readme_named(path, file.body)
    facts = {
        "Archived": about.get("archived") and "yes",
        "Last activity": about["last_activity_at"][:10],
        "Stars": about.get("star_count"),
        "Default branch": about.get("default_branch"),
    }
    return facts_page(session.url, about["path_with_namespace"], about.get("description"), facts, readme)


async def read_thread(session: RewriteSession, project: str, kind: str, number: str) -> Download:
    """Read an issue with its comments, or a merge request with its diff as well."""
    is_merge = kind.lower() == "merge_requests"
    path = f"{'merge_requests' if is_merge else 'issues'}/{number}"
    about = await session.get_json(f"{_api(session, project)}/{path}")
    page_url, diff = urljoin(session.url, f"/{project}/-/{path}"), ""
    posts = [_post("Opened", about, about.get("description"))]
    if about.get("user_notes_count", True):
        with session.optional("The comments"):
            # The API shows comments only after a login. This is the route that the page itself takes.
            discussions = await session.get_json(f"{page_url}/discussions.json")
            notes = [note for discussion in discussions for note in discussion["notes"] if not note.get("system")]
            posts += [_post("Comment", note, note["note"])._replace(anchor=f"note_{note['id']}") for note in notes]
            if len(notes) < about.get("user_notes_count", 0):
                session.shortfalls.append(f"Only {len(notes)} of {about['user_notes_count']} comments were read.")
    if is_merge:
        with session.optional("The diff"):
            text = (await read_file(session, f"{page_url}.diff")).body.decode(errors="replace")
            diff = section("Diff", code_block(text, "diff"))
    labels = ", ".join(about.get("labels") or ())
    facts = (
        f"Merge request !{number}" if is_merge else f"Issue #{number}",
        about["state"],
        labels and f"Labels: {labels}",
    )
    return thread_page(session.url, about["title"], facts, posts, after=diff)


def _api(session: RewriteSession, project: str) -> str:
    return urljoin(session.url, f"/api/v4/projects/{quote(project, safe='')}")


def _post(role: str, item: dict[str, Any], markdown: str | None) -> Post:
    from markdown_it import MarkdownIt

    html = MarkdownIt().enable(["table", "strikethrough"]).render(markdown or "")
    return Post(role, dig(item, "author", "username") or "a deleted account", item["created_at"], html)
