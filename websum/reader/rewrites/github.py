"""GitHub, through its REST API and its raw host.

The API allows 60 requests an hour without a token, so each function here makes as few as it can, one at a time as
GitHub asks. Files come from the raw host, which does not count against that limit.
"""

from __future__ import annotations

import base64
import itertools
import re
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import datetime
from html import escape
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from websum.core.download import Download
from websum.core.errors import DownloadError
from websum.reader.rewrites import files
from websum.reader.rewrites.pages import (
    Post,
    Readme,
    bullets,
    code_block,
    code_list,
    facts_page,
    html_page,
    link,
    readme_named,
    section,
    thread_page,
)
from websum.reader.rewrites.session import NoBetterSource, RewriteSession, cause_of, unless_missing
from websum.text.loose_json import dig
from websum.text.plural import plural

Json = dict[str, Any]

_API = "https://api.github.com/repos"
_RENDERED = "application/vnd.github.html+json"  # `body_html` has none of the hidden comments of issue templates.
_PAGE_SIZE = 100
_MAX_POSTS = 1000  # At most this many posts of each kind are read in one thread.
_MAX_CHANGED_FILES = 300  # The API gives no more of a commit or a comparison in one answer.
_MAX_RELEASES = 300
_RELEASES_ON_A_WEB_PAGE = 10  # The site's `?page=` counts in pages of this many releases.
_MAX_FOLDER_ENTRIES = 1000  # The API lists no more of one folder.
_MAX_ROOT_ENTRIES = 40  # A repository's own page names no more.
_MAX_SOURCE_FILES = 3000  # The list of all files is filled up to this many, after every doc.
_MAX_ASSETS = 50
_HUNK_LINES = 4  # A code comment is shown with this many lines of the diff that it is about.
_CLOSING_SECONDS = 60  # GitHub closes an issue within this time of the merge that fixes it.
_README = re.compile(r"readme(?:\.(?:md|markdown|mdx|rst|txt|adoc))?", re.IGNORECASE)
_DOC_FILE = re.compile(r"(?i)\.(?:mdx?|markdown|rst|adoc|txt)$|(?:^|/)(?:readme|change(?:s|log)|history|news)[^/.]*$")
_UNREADABLE_FILE = re.compile(
    r"(?i)(?:^|/)(?:node_modules|vendor|third_party)/|[.-]lock(?:\.\w+)?$|\.min\.\w+$"
    r"|\.(?:png|jpe?g|gif|webp|ico|svg|mp[34]|wav|woff2?|[ot]tf|eot|zip|gz|jar|bin|exe|dll|so|wasm|map|snap|[mp]o)$"
)


class _Repository:
    """Asks about one repository, with the operator's token if there is one."""

    def __init__(self, session: RewriteSession, name: str) -> None:
        self.session = session
        self.name = name
        self._judged_name = ""  # The name of the repository whose visibility is known.
        secret = session.settings.github_token
        self._token = secret.get_secret_value() if secret else ""

    async def ask(self, path: str, accept: str = _RENDERED) -> Any:
        """Return the API's answer at `path` under the repository, and note whether it is private."""
        answer = await self.request(path, accept)
        await self.note_visibility()
        return answer

    async def request(self, path: str, accept: str = _RENDERED) -> Any:
        """Return the API's answer alone. It is for answers that hold the facts for `take_facts` themselves."""
        try:
            return await self.session.get_json(f"{_API}/{self.name}{path}", accept, token=self._token)
        except DownloadError as error:
            raise self._explained(error) from None

    def take_facts(self, about: Json) -> None:
        """Note the repository's visibility, and its present name, since an old one would redirect each request."""
        self.name = self._judged_name = about.get("full_name", self.name)
        self.session.is_private |= about["private"]

    async def ask_list(self, path: str, what: str, most: int, count: int | None = None, page: int = 1) -> list[Json]:
        """Return up to `most` items of a list, from its `page` on. Those that were read before a failure are kept.

        A known `count` saves the request that would find the list at its end.
        """
        url = f"{path}?per_page={_PAGE_SIZE}&page="
        items: list[Json] = [] if count == 0 else await self.ask(f"{url}{page}")
        with self.session.optional(f"Some {what}"):
            for pages_read in itertools.count(1):
                if len(items) < pages_read * _PAGE_SIZE or len(items) == count:
                    break
                if len(items) >= most:
                    self.session.shortfalls.append(f"Only the first {most:,} {what} were read.")
                    break
                items += await self.ask(f"{url}{page + pages_read}")
        return items

    async def note_visibility(self) -> None:
        """Find out whether the token is what opens this repository, so that a private page is not saved as public.

        Only the repository's own facts say so, and without a token nothing private can be read.
        """
        if self._token and self._judged_name != self.name:
            self.take_facts(await self.request(""))

    async def raw_file(self, path: str) -> Download:
        """Return the file at `REF/PATH`. It is asked for without the token first, which shows whether it is public."""
        url = f"https://raw.githubusercontent.com/{self.name}/{path}"
        try:
            if not self.session.is_private:
                try:
                    return await files.read_file(self.session, url)
                except DownloadError as error:
                    if not (self._token and error.http_status in (404, 429)):
                        raise
                await self.note_visibility()
            return await files.read_file(self.session, url, self._token)
        except DownloadError as error:
            raise self._explained(error) from None

    def _explained(self, error: DownloadError) -> DownloadError:
        if error.http_status == 401 and self._token:
            return DownloadError("bad_key", "GitHub refused the token.", "Renew WEBSUM_GITHUB_TOKEN, or unset it.")
        if error.http_status != 404:
            return error
        remedy = "let WEBSUM_GITHUB_TOKEN read it" if self._token else "set WEBSUM_GITHUB_TOKEN"
        message = "GitHub has no such page, or it is private."
        return DownloadError(
            "http_404", message, f"Check the URL. For a private repository, {remedy}.", http_status=404
        )


# Repositories, folders and files


async def read_blob(session: RewriteSession, repository: str, file: str) -> Download:
    return await _Repository(session, repository).raw_file(file)


async def read_repository(session: RewriteSession, repository: str, ref: str | None) -> Download:
    """Read a repository's description, state, files and README, in three API requests."""
    github = _Repository(session, repository.removesuffix(".git"))
    try:
        about = await github.request("")
    except DownloadError as error:
        if error.code == "rate_limited":
            with suppress(DownloadError):
                readme_file = await github.raw_file(f"{ref or 'HEAD'}/README.md")
                session.shortfalls.append(f"This is the README alone. {cause_of(error)}")
                return readme_file
        raise
    github.take_facts(about)
    entries, release, readme = [], None, Readme()
    with nullcontext() if ref else unless_missing():  # Without a ref, a 404 means that the repository is empty.
        entries = await github.ask(f"/contents?ref={ref}" if ref else "/contents")
    ref = ref or quote(about["default_branch"])
    with session.optional("The README"), unless_missing():
        readme = await _readme_among(github, entries, ref) or await _readme_by_api(github, ref)
    with session.optional("The latest release"), unless_missing():
        release = await github.ask("/releases/latest")
    licence = dig(about, "license", "spdx_id")
    facts = {
        "Archived": about.get("archived") and "yes, so it is read-only",
        "Last push": (about.get("pushed_at") or "")[:10],
        "Latest release": release and f"{release['tag_name']} ({release['published_at'][:10]})",
        "Stars": about.get("stargazers_count"),
        "License": licence != "NOASSERTION" and licence,
        "Fork of": dig(about, "parent", "full_name"),
        "Homepage": about.get("homepage"),
        f"Files on {ref}": _root_files(entries),
    }
    page = facts_page(session.url, github.name, about.get("description"), facts, readme)
    return replace(page, url=f"https://github.com/{github.name}/blob/{ref}/")  # The README's links start from there.


async def read_folder(session: RewriteSession, repository: str, place: str) -> Download:
    """Read a folder's entries and README, in one API request."""
    github = _Repository(session, repository)
    ref, folder, entries = await _ask_at_ref(place, lambda ref, folder: github.ask(f"/contents/{folder}?ref={ref}"))
    if isinstance(entries, dict):  # It is a file, to which the site would redirect.
        return await github.raw_file(place)
    if len(entries) >= _MAX_FOLDER_ENTRIES:
        session.shortfalls.append(f"Only the folder's first {_MAX_FOLDER_ENTRIES:,} entries are listed.")
    readme = None
    with session.optional("The README"):
        readme = await _readme_among(github, entries, ref)
    text, content_type = readme or Readme()
    listing = code_list(_entry_names(entries))
    page = facts_page(
        session.url, f"{repository}/{folder} on {ref}", "", {}, Readme(f"{listing}\n\n{text}", content_type)
    )
    return replace(page, url=f"https://github.com/{repository}/blob/{place}/")


async def read_file_list(session: RewriteSession, repository: str, place: str) -> Download:
    """Build a page that links to each text file under `place`, docs first, in one API request.

    A site search takes it as its index.
    """
    github = _Repository(session, repository)
    ref, folder, tree = await _ask_at_ref(place, lambda ref, _: github.ask(f"/git/trees/{ref}?recursive=1"))
    paths = [
        entry["path"]
        for entry in tree["tree"]
        if entry["type"] == "blob" and not _UNREADABLE_FILE.search(entry["path"])
    ]
    paths = [path for path in paths if not folder or quote(path).startswith(f"{folder}/")]
    docs = [path for path in paths if _DOC_FILE.search(path)]
    source = sorted(set(paths) - set(docs), key=lambda path: (path.count("/"), path))
    listed = docs + source[: max(_MAX_SOURCE_FILES - len(docs), 0)]
    if tree.get("truncated") or len(listed) < len(paths):
        session.shortfalls.append(f"The repository has more files than these {len(listed):,}.")
    links = (link(f"https://github.com/{repository}/blob/{ref}/{quote(path)}", path) for path in listed)
    return html_page(session.url, f"Files of {repository}", (), bullets(links))


async def _ask_at_ref(place: str, ask: Callable[[str, str], Awaitable[Any]]) -> tuple[str, str, Any]:
    """Split `REF/PATH`, and ask about it. A branch such as `stable/4.2` has a slash, which only a 404 reveals."""
    ref, _, path = place.partition("/")
    with unless_missing() if path else nullcontext():
        return ref, path, await ask(ref, path)
    rest_of_ref, _, path = path.partition("/")
    ref = f"{ref}/{rest_of_ref}"
    return ref, path, await ask(ref, path)


async def _readme_among(github: _Repository, entries: list[Json], ref: str) -> Readme | None:
    """Return a folder's README from the raw host if it has one. That host cannot follow a symbolic link."""
    for entry in sorted(entries, key=lambda entry: not entry["name"].lower().endswith(".md")):
        if entry["type"] == "file" and entry["size"] and _README.fullmatch(entry["name"]):
            return readme_named(entry["name"], (await github.raw_file(f"{ref}/{quote(entry['path'])}")).body)
    return None


async def _readme_by_api(github: _Repository, ref: str) -> Readme:
    """Read the README through the API, which follows a symbolic link, and looks in `.github` and `docs` too."""
    found = await github.ask(f"/readme?ref={ref}", "application/vnd.github+json")
    return readme_named(found["name"], base64.b64decode(found["content"]))


def _entry_names(entries: list[Json]) -> list[str]:
    """Folders come first, each with a final slash."""
    names = (entry["name"] + "/" * (entry["type"] == "dir") for entry in entries)
    return sorted(names, key=lambda name: not name.endswith("/"))


def _root_files(entries: list[Json]) -> str:
    shown = [name for name in _entry_names(entries) if not name.startswith(".")][:_MAX_ROOT_ENTRIES]
    return code_list(shown) + (f" and {len(entries) - len(shown)} more" if len(entries) > len(shown) else "")


# Issues and pull requests


async def read_issue(session: RewriteSession, repository: str, number: str) -> Download:
    """Read an issue with its comments and what closed it, in two API requests for most."""
    github = _Repository(session, repository)
    issue = await github.ask(f"/issues/{number}")
    if (moved_to := issue.get("repository_url", "")).startswith(f"{_API}/"):  # An issue can be transferred.
        github.name = moved_to.removeprefix(f"{_API}/")
        await github.note_visibility()
    number = str(issue["number"])
    if issue.get("pull_request"):
        return await read_pull_request(session, github.name, number)
    if issue["state"] == "closed" and issue.get("state_reason") in (None, "completed"):
        events = await github.ask_list(f"/issues/{number}/timeline", "comments and events", _MAX_POSTS)
        comments = [event for event in events if event.get("event") == "commented"]
    else:  # No fix closed it, and the comments alone take fewer requests.
        events = []
        comments = await github.ask_list(f"/issues/{number}/comments", "comments", _MAX_POSTS, issue["comments"])
    reason = (issue.get("state_reason") or "").replace("_", " ")
    facts = (f"Issue #{number}", f"{issue['state']} ({reason})" if reason else issue["state"], _labels(issue))
    posts = [_post("Opened", issue), *(_post("Comment", comment) for comment in comments)]
    return thread_page(session.url, issue["title"], facts, posts, before=_what_closed(github, events))


async def read_pull_request(
    session: RewriteSession, repository: str, number: str, files_tab: str | None = None
) -> Download:
    """Read a pull request with its discussion and its diff, in three or four API requests. Its files tab takes two."""
    github = _Repository(session, repository)
    pull = await github.request(f"/pulls/{number}")
    github.take_facts(pull["base"]["repo"])
    changed, replies = [], []
    if not files_tab:  # The timeline holds both comments and reviews.
        events = await github.ask_list(f"/issues/{number}/timeline", "comments and events", _MAX_POSTS)
        replies += [_post("Comment", event) for event in events if event.get("event") == "commented"]
        replies += [_post("Review", event) for event in events if _is_review(event)]
    with session.optional("The changed files"):
        changed = await github.ask_list(f"/pulls/{number}/files", "files", _MAX_CHANGED_FILES, pull["changed_files"])
    if not files_tab:
        with session.optional("The comments on code"):
            found = await github.ask_list(f"/pulls/{number}/comments", "comments", _MAX_POSTS, pull["review_comments"])
            replies += [_post("Code comment", comment) for comment in found]
    state = pull["state"]
    if pull.get("merged_at"):
        state = f"merged on {pull['merged_at'][:10]} as {(pull.get('merge_commit_sha') or '')[:10]}"
    facts = (
        f"Pull request #{number}",
        state,
        "draft" if pull.get("draft") else "",
        f"{pull['head']['label']} into {pull['base']['ref']}",
        _labels(pull),
    )
    posts = [_post("Opened", pull), *sorted(replies, key=lambda post: post.date)]
    return thread_page(session.url, pull["title"], facts, posts, after=_changes(changed))


def _what_closed(github: _Repository, events: list[Json]) -> str:
    """Return a paragraph that names the fix. GitHub gives a commit that closed an issue, but never a pull request.

    So the pull request is the one that mentions the issue and was merged just before it closed.
    """
    closing = next((event for event in reversed(events) if event.get("event") == "closed"), None)
    if not closing:
        return ""
    mentions = [event["source"]["issue"] for event in events if event.get("event") == "cross-referenced"]
    # With a token, the timeline of a public issue also holds mentions in private repositories.
    mentions = [
        found for found in mentions if github.session.is_private or not found.get("repository", {}).get("private")
    ]
    merged = [found for found in mentions if dig(found, "pull_request", "merged_at")]
    closed_at = datetime.fromisoformat(closing["created_at"])
    for pull in merged:
        merged_at = datetime.fromisoformat(pull["pull_request"]["merged_at"])
        if abs(closed_at - merged_at).total_seconds() <= _CLOSING_SECONDS:
            return f"<p>Closed on the merge of {_pull_link(pull)}.</p>"
    if sha := closing.get("commit_id"):
        place = re.search(r"/repos/(.+)/commits/", closing.get("commit_url") or "")
        commit_url = f"https://github.com/{place[1] if place else github.name}/commit/{sha}"
        return f"<p>Closed by commit {link(commit_url, sha[:10])}.</p>"
    return f"<p>Mentioned in the merged {', '.join(map(_pull_link, merged[-3:]))}.</p>" if merged else ""


def _pull_link(pull: Json) -> str:
    return f"pull request {link(pull['html_url'], '#' + str(pull['number']))} ({escape(pull['title'])})"


def _is_review(event: Json) -> bool:
    """Code comments each come with a review that is only their wrapper, and a pending review is a private draft."""
    state = event["state"].lower() if event.get("event") == "reviewed" else "pending"
    return state != "pending" and (state in ("approved", "changes_requested") or bool(_body(event)))


def _post(role: str, item: Json) -> Post:
    """Turn an issue, a comment or a review from the API into a Post."""
    body = _body(item)
    if item.get("diff_hunk") and not item.get("in_reply_to_id"):
        hunk = "\n".join(item["diff_hunk"].split("\n")[-_HUNK_LINES:])  # It ends at the line in question.
        body = code_block(hunk, "diff") + body
    standing = item.get("author_association", "")
    facts = (
        standing.lower() if standing in ("OWNER", "MEMBER", "COLLABORATOR") else "",
        item["state"].lower().replace("_", " ") if role == "Review" else "",
        item.get("path", ""),
    )
    author = dig(item, "user", "login") or "a deleted account"
    date = item.get("created_at") or item.get("submitted_at") or ""
    return Post(role, author, date, body, item.get("html_url", "").partition("#")[2], facts)


def _body(item: Json) -> str:
    return item.get("body_html") or (code_block(item["body"]) if item.get("body") else "")


def _labels(item: Json) -> str:
    names = ", ".join(label["name"] if isinstance(label, dict) else label for label in item.get("labels") or ())
    return names and f"Labels: {names}"


# Commits and comparisons


async def read_commit(session: RewriteSession, repository: str, sha: str) -> Download:
    github = _Repository(session, repository)
    found = await github.ask(f"/commits/{sha}")
    subject, _, message = found["commit"]["message"].partition("\n")
    author, date = found["commit"]["author"]["name"], found["commit"]["author"]["date"]
    body = (code_block(message.strip()) if message.strip() else "") + _changes_in_answer(session, found)
    return html_page(session.url, subject, (f"Commit {found['sha']}", author, date[:10]), body, author, date)


async def read_history(session: RewriteSession, repository: str, place: str | None) -> Download:
    """Read the newest commits of a branch, or of one file on it."""
    if urlsplit(session.url).query:  # The site's filters and cursors are not the API's.
        raise NoBetterSource
    github = _Repository(session, repository)
    _, path, commits = await _ask_at_ref(
        place or "HEAD", lambda ref, path: github.ask(f"/commits?sha={ref}&path={path}&per_page={_PAGE_SIZE}")
    )
    facts = (path, f"The newest {plural(len(commits), 'commit')}")
    return html_page(session.url, f"Commits of {repository}", facts, _commit_list(commits))


async def read_comparison(session: RewriteSession, repository: str, span: str) -> Download:
    github = _Repository(session, repository)
    found = await github.ask(f"/compare/{span}")
    commits = found["commits"]
    if len(commits) < found["total_commits"]:
        session.shortfalls.append(f"Only {len(commits)} of {found['total_commits']:,} commits are listed.")
    facts = (f"{plural(found['ahead_by'], 'commit')} ahead", f"{found['behind_by']} behind")
    body = section("Commits", _commit_list(commits)) + _changes_in_answer(session, found)
    return html_page(session.url, f"{repository}: {span}", facts, body)


def _commit_list(commits: list[Json]) -> str:
    lines = []
    for found in commits:
        subject, author = found["commit"]["message"].partition("\n")[0], found["commit"]["author"]
        lines.append(escape(f"{found['sha'][:10]} {subject} ({author['name']}, {author['date'][:10]})"))
    return bullets(lines)


def _changes_in_answer(session: RewriteSession, found: Json) -> str:
    """Return the changed files of a commit or a comparison, which come in the same answer."""
    changed = found.get("files") or []
    if len(changed) >= _MAX_CHANGED_FILES:
        session.shortfalls.append(f"Only the first {_MAX_CHANGED_FILES} changed files were read.")
    return _changes(changed)


def _changes(changed: list[Json]) -> str:
    """Return a list of the changed files, and each one's diff under its own heading, where a question finds it."""
    lines, diffs = [], []
    for file in changed:
        name = f"<code>{escape(file['filename'])}</code>"
        status = f"renamed from {file['previous_filename']}" if file.get("previous_filename") else file["status"]
        missing = ", diff too large to show" if file["additions"] + file["deletions"] and not file.get("patch") else ""
        lines.append(f"{name} ({escape(status)}, +{file['additions']} -{file['deletions']}{missing})")
        if file.get("patch"):
            diffs.append(f"<h2>Diff of {name}</h2>{code_block(file['patch'], 'diff')}")
    return section("Changed files", bullets(lines)) + "".join(diffs) if changed else ""


# Releases


async def read_releases(session: RewriteSession, repository: str) -> Download:
    """Read the releases as a changelog, newest first, in one API request for each hundred."""
    query = parse_qs(urlsplit(session.url).query)
    if "q" in query:  # The API has no search for releases.
        raise NoBetterSource
    github = _Repository(session, repository)
    skipped = (max(int(query.get("page", ["1"])[0]), 1) - 1) * _RELEASES_ON_A_WEB_PAGE
    first_page = skipped // _PAGE_SIZE + 1
    found = await github.ask_list("/releases", "releases", _MAX_RELEASES, page=first_page)
    if len(found) >= _MAX_RELEASES:
        next_page = ((first_page - 1) * _PAGE_SIZE + len(found)) // _RELEASES_ON_A_WEB_PAGE + 1
        session.shortfalls.append(f"Add ?page={next_page} to the URL for older ones.")
    releases = [release for release in found[skipped % _PAGE_SIZE :] if not release.get("draft")]
    body = "".join(section(_release_title(release), _body(release)) for release in releases)
    return html_page(session.url, f"Releases of {repository}", () if releases else ("None is published.",), body)


async def read_release(session: RewriteSession, repository: str, tag: str | None) -> Download:
    """Read one release with its files: that of `tag`, or else the latest."""
    github = _Repository(session, repository)
    release = await github.ask(f"/releases/tags/{tag}" if tag else "/releases/latest")
    body = section(_release_title(release), _body(release))
    if assets := release.get("assets"):
        names = [link(asset["browser_download_url"], asset["name"]) for asset in assets[:_MAX_ASSETS]]
        more = [f"and {len(assets) - len(names)} more"] if len(assets) > len(names) else []
        body += section("Assets", bullets(names + more))
    return html_page(session.url, f"Release of {repository}", (), body, date=release["published_at"])


def _release_title(release: Json) -> str:
    """Return a release's heading. The tag comes first, since that is where a changelog has its version."""
    tag, name = release["tag_name"], release.get("name") or ""
    details = release["published_at"][:10] + (", pre-release" if release.get("prerelease") else "")
    return f"{tag} ({details})" + (f": {name}" if name.lstrip("v") not in tag else "")
