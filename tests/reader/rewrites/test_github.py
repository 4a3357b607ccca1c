import base64

import pytest

from tests.mcp_client import connect, fenced, text_of
from tests.site import Response
from websum.reader.rewrites import file_list_url
from websum.settings import Settings

PAGE, API = "https://github.com/org/gauge", "https://api.github.com/repos/org/gauge"
RAW = "https://raw.githubusercontent.com/org/gauge"
TOKEN = "ghp_k3Zq8vW2mN5xT7"
ABOUT = {"full_name": "org/gauge", "private": False, "default_branch": "main", "description": "Reads depth."}
SPENT = Response({"message": "API rate limit exceeded"}, status=403)
CHANGE = {"filename": "a.py", "status": "modified", "additions": 1, "deletions": 1, "patch": "-x = 0\n+x = 1"}


def at(day, second=0):
    return f"2026-03-{day:02}T10:00:{second:02}Z"


def post(login, day, html, **fields):
    return {"user": login and {"login": login}, "created_at": at(day), "body_html": html, **fields}


def paged(items):
    return lambda request: items[(int(request.query["page"]) - 1) * 100 :][:100]


def entries(*paths, kind="file"):
    return [{"name": path.rpartition("/")[2], "path": path, "type": kind, "size": 9} for path in paths]


def commit(message):
    return {"sha": "ab12" * 10, "commit": {"message": message, "author": {"name": "user-a", "date": at(4)}}}


def release(tag, html, **fields):
    return {"tag_name": tag, "name": tag, "published_at": at(4), "body_html": html, **fields}


async def test_a_repository_is_its_state_its_files_and_its_readme(web):
    web.add(API, ABOUT | {"archived": True, "pushed_at": at(5), "license": {"spdx_id": "MIT"}})
    web.add(f"{API}/contents", entries(".gitignore", "README.md", "setup.py") + entries("docs", kind="dir"))
    web.add(f"{API}/releases/latest", release("v2.0", ""))
    web.add(f"{RAW}/main/README.md", "## Use\n\nSee [the guide](docs/guide.md).")
    reading = await web.read(f"{PAGE}#readme")
    assert not reading.fragment and reading.document.markdown == (
        "# org/gauge\n\nReads depth.\n\n- Archived: yes, so it is read-only\n- Last push: 2026-03-05\n"
        "- Latest release: v2.0 (2026-03-04)\n- License: MIT\n"
        "- Files on main: `docs/`, `README.md`, `setup.py` and 1 more\n\n## Use\n\nSee [the guide](docs/guide.md)."
    )
    assert (reading.document.url, reading.partial, len(web.asked("api."))) == (PAGE, False, 3)
    assert [link.url for link in await web.reader.links(reading)] == [f"{PAGE}/blob/main/docs/guide.md"]


async def test_an_empty_repository_and_a_readme_behind_a_link(web):
    web.add(API, ABOUT)
    empty = await web.read(PAGE)
    assert (empty.document.markdown, empty.partial) == ("# org/gauge\n\nReads depth.", False)
    web.add(f"{API}/contents", entries("README.md", kind="symlink"))
    web.add(f"{API}/readme", {"name": "README.md", "content": base64.encodebytes(b"## Use").decode()})
    assert (await web.text(f"{PAGE}/tree/v2")).endswith("- Files on v2: `README.md`\n\n## Use")


async def test_with_the_limit_spent_a_repository_is_its_readme(web):
    web.add(API, SPENT)
    web.add(f"{RAW}/HEAD/README.md", "## Use")
    reading = await web.read(PAGE)
    assert (reading.document.markdown, reading.partial) == ("## Use", True)
    assert "README alone" in reading.notes[0] and "WEBSUM_GITHUB_TOKEN" in reading.notes[0]


async def test_a_folder_on_a_branch_with_a_slash(web):
    listing = entries("docs/guide.md", "docs/README.md") + entries("docs/api", kind="dir")
    web.add(f"{API}/contents/docs", lambda request: listing if request.query["ref"] == "stable/4" else [])
    web.add(f"{RAW}/stable/4/docs/README.md", "Start here.")
    assert await web.text(f"{PAGE}/tree/stable/4/docs") == (
        "# org/gauge/docs on stable/4\n\n`api/`, `guide.md`, `README.md`\n\nStart here."
    )


async def test_the_file_list_links_each_text_file_with_docs_first(web):
    paths = ["src/deep/a.py", "b.py", "docs/my guide.rst", "CHANGES", "logo.png", "yarn.lock", "vendor/x/README.md"]
    tree = [{"path": "docs", "type": "tree"}, *({"path": path, "type": "blob"} for path in paths)]
    web.add(f"{API}/git/trees/HEAD", {"tree": tree, "truncated": False})
    web.add(f"{API}/git/trees/v2", {"tree": tree, "truncated": True})
    links = await web.reader.links(await web.read(file_list_url(f"{PAGE}?tab=readme")))
    assert [link.text for link in links] == ["docs/my guide.rst", "CHANGES", "b.py", "src/deep/a.py"]
    folder = await web.read(file_list_url(f"{PAGE}/tree/v2/docs"))
    assert [link.url for link in await web.reader.links(folder)] == [f"{PAGE}/blob/v2/docs/my%20guide.rst"]
    assert folder.partial and len(web.requests) == 2 and file_list_url(f"{PAGE}/issues/7") is None


def pull_request(web, changes=(CHANGE,), events=(), code_comments=()):
    about = {"title": "Fix <Gauge>", "state": "closed", "merged_at": at(9), "merge_commit_sha": "ab12" * 10}
    about |= {"labels": [{"name": "bug"}], "head": {"label": "fork:fix"}, "base": {"ref": "main", "repo": ABOUT}}
    about |= {"changed_files": len(changes), "review_comments": len(code_comments)}
    web.add(f"{API}/pulls/7", post("user-a", 1, "<h2>Cause</h2><p>A leak.</p>", **about))
    web.add(f"{API}/pulls/7/files", paged(list(changes)))
    web.add(f"{API}/issues/7/timeline", paged(list(events)))
    web.add(f"{API}/pulls/7/comments", paged(list(code_comments)))


async def test_a_pull_request_has_every_post_in_order_and_then_its_diff(web):
    comments = [post("user-b", 4, f"<p>Note {n}.</p>", html_url=f"/7#issuecomment-{n}") for n in range(100)]
    review = {"event": "reviewed", "user": {"login": "user-c"}, "submitted_at": at(3), "body_html": ""}
    events = [review | {"state": "commented"}, review | {"state": "approved"}, {"event": "labeled"}]
    events += [review | {"state": "pending", "body_html": "A draft."}]
    events += [comment | {"event": "commented"} for comment in (*comments, post(None, 5, "<p>Last.</p>"))]
    huge = {"filename": "b.csv", "status": "renamed", "previous_filename": "c.csv", "additions": 9000, "deletions": 0}
    pull_request(web, [CHANGE, huge], events, [post("user-c", 2, "<p>Why?</p>", path="a.py", diff_hunk="+x = 1")])
    blocks = await web.blocks(f"{PAGE}/pull/7")
    assert blocks[:11] == [
        "# Fix <Gauge>",
        "Pull request #7 · merged on 2026-03-09 as ab12ab12ab · fork:fix into main · Labels: bug",
        "## Opened by user-a (2026-03-01)",
        "#### Cause",
        "A leak.",
        "## Code comment by user-c (2026-03-02, a.py)",
        "```diff\n+x = 1\n```",
        "Why?",
        "## Review by user-c (2026-03-03, approved)",
        "## Comment by user-b (2026-03-04)",
        "Note 0.",
    ]
    assert blocks[-6:] == [
        "## Comment by a deleted account (2026-03-05)",
        "Last.",
        "## Changed files",
        "- `a.py` (modified, +1 -1)\n- `b.csv` (renamed from c.csv, +9000 -0, diff too large to show)",
        "## Diff of `a.py`",
        "```diff\n-x = 0\n+x = 1\n```",
    ]
    web.add(f"{API}/issues/7", {"number": 7, "pull_request": {"merged_at": at(9)}})
    document = (await web.read(f"{PAGE}/issues/7")).document
    assert "issuecomment-0" in document.blocks[9].anchors
    assert (document.metadata.author, document.metadata.published[:10]) == ("user-a", "2026-03-01")

    web.add(f"{API}/pulls/7/files", SPENT)
    cut_short = await web.read(f"{PAGE}/pull/7")
    assert "Note 99." in cut_short.document.markdown and cut_short.partial
    assert "changed files could not" in cut_short.notes[0] and cut_short.notes[0].count("WEBSUM_GITHUB_TOKEN") == 1


async def test_a_list_whose_length_is_known_costs_no_further_request(web):
    web.add(f"{API}/issues/7", post("user-a", 1, "<p>A leak.</p>", number=7, title="Leak", state="open", comments=100))
    web.add(f"{API}/issues/7/comments", paged([post("user-b", 2, "<p>Me too.</p>")] * 100))
    pull_request(web)
    for path, requests in {"issues/7": 2, "pull/7": 3, "pull/7/files": 2}.items():
        web.requests.clear()
        assert ((await web.read(f"{PAGE}/{path}")).partial, len(web.requests)) == (False, requests)


def mention(number, merged_at, private=False):
    pull = {"number": number, "title": "Fix", "html_url": f"{PAGE}/pull/{number}", "repository": {"private": private}}
    return {"event": "cross-referenced", "source": {"issue": pull | {"pull_request": {"merged_at": merged_at}}}}


@pytest.mark.parametrize(
    ("mentions", "sha", "said"),
    [
        ([mention(8, at(2)), mention(9, at(5)), mention(10, None)], None, "Closed on the merge of pull request [#9]"),
        ([mention(8, at(2))], "ab12" * 10, f"Closed by commit [ab12ab12ab]({PAGE}/commit/{'ab12' * 10})."),
        ([mention(8, at(2))], None, "Mentioned in the merged pull request [#8]"),
        ([mention(9, at(5), private=True)], None, "## Opened by"),
    ],
)
async def test_an_issue_names_what_closed_it(web, mentions, sha, said):
    about = {"number": 7, "title": "Leak", "state": "closed", "state_reason": "completed", "comments": 1}
    web.add(f"{API}/issues/7", post("user-a", 1, "<p>A leak.</p>", **about))
    closing = {"event": "closed", "created_at": at(5, second=2), "commit_id": sha}
    web.add(f"{API}/issues/7/timeline", [post("user-b", 2, "<p>Me too.</p>", event="commented"), *mentions, closing])
    blocks = await web.blocks(f"{PAGE}/issues/7")
    assert (blocks[1], blocks[-1], len(web.requests)) == ("Issue #7 · closed (completed)", "Me too.", 2)
    assert blocks[2].startswith(said)


async def test_a_commit_a_comparison_and_a_history(web):
    web.add(f"{API}/commits/ab12", commit("Mend the leak\n\nIt was <x>.") | {"files": [CHANGE]})
    assert await web.blocks(f"{PAGE}/commit/ab12") == [
        "# Mend the leak",
        f"Commit {'ab12' * 10} · user-a · 2026-03-04",
        "```\nIt was <x>.\n```",
        "## Changed files",
        "- `a.py` (modified, +1 -1)",
        "## Diff of `a.py`",
        "```diff\n-x = 0\n+x = 1\n```",
    ]
    line = "- ab12ab12ab Mend (user-a, 2026-03-04)"
    counts = {"ahead_by": 300, "behind_by": 0, "total_commits": 300}
    web.add(f"{API}/compare/v1...v2", counts | {"commits": [commit("Mend\n\nMore.")], "files": [CHANGE]})
    comparison = await web.read(f"{PAGE}/compare/v1...v2")
    assert line in comparison.document.markdown and "+x = 1" in comparison.document.markdown
    assert comparison.partial and comparison.notes[0] == "Only 1 of 300 commits are listed."
    web.add(f"{API}/commits", [commit("Mend")])
    assert (await web.blocks(f"{PAGE}/commits/main/a.py"))[-1] == line
    assert web.requests[-1].query.items() >= {"sha": "main", "path": "a.py"}.items()


async def test_releases_come_in_pages_and_one_comes_with_its_assets(web):
    releases = [release(f"v1.{n}", "") for n in range(350, 0, -1)]
    releases[0] |= {"draft": True}
    releases[1] |= {"name": "Spring tide", "prerelease": True}
    web.add(f"{API}/releases", paged(releases))
    newest = await web.read(f"{PAGE}/releases")
    assert newest.document.markdown.startswith("# Releases of org/gauge\n\n## v1.349 (2026-03-04, pre-release): Spring")
    assert newest.partial and "?page=31" in newest.notes[0] and len(web.requests) == 3
    assert (await web.blocks(f"{PAGE}/releases?page=31"))[1] == "## v1.50 (2026-03-04)"
    assets = [{"name": "gauge.zip", "browser_download_url": f"{PAGE}/gauge.zip"}]
    web.add(f"{API}/releases/latest", release("v2.0", "<p>New.</p>", assets=assets))
    assert (await web.blocks(f"{PAGE}/releases/latest"))[2:] == [
        "New.",
        "## Assets",
        f"- [gauge.zip]({PAGE}/gauge.zip)",
    ]


async def test_a_question_reaches_the_diff_and_a_range_of_releases(web, make_settings):
    filler = "\n".join(f"+row_{n} = measure({n})" for n in range(40))
    changes = [CHANGE | {"filename": f"table_{n}.py", "patch": filler} for n in range(20)]
    pull_request(web, [*changes, CHANGE | {"filename": "net.py", "patch": "-RETRY_LIMIT = 3\n+RETRY_LIMIT = 5"}])
    notes = "<h2>What's changed</h2><ul>{}</ul>"
    items = (["".join(f"<li>Mend fault {n}-{k} of the gauge.</li>" for k in range(9)), n] for n in range(40, 0, -1))
    web.add(f"{API}/releases", paged([release(f"v2.{n}.0", notes.format(html)) for html, n in items]))
    async with connect(make_settings(max_tokens=1000), web) as client:

        async def ask(path, question):
            return fenced(text_of(await client.call_tool("fetch_url", {"url": f"{PAGE}/{path}", "context": question})))

        assert "+RETRY_LIMIT = 5" in await ask("pull/7", "What did the retry limit become?")
        answer = await ask("releases", "What changed between 2.11.0 and 2.13.0?")
    assert [n for n in range(1, 41) if f"fault {n}-8" in answer] == [12, 13]


async def test_the_token_goes_to_githubs_own_hosts_and_only_private_pages_stay_off_the_disk(web):
    def private(body):
        return lambda request: body if request.headers["Authorization"] == f"Bearer {TOKEN}" else Response(status=404)

    web.configure(github_token=TOKEN, store=True)
    about, secret = dict(ABOUT), {"Cache-Control": "private, max-age=60"}
    web.add(API, private(about), headers=secret)
    web.add(f"{API}/releases", private([release("v1", "<p>Old.</p>")]), headers=secret)
    web.add(f"{API}/releases/latest", private(release("v2", "<p>New.</p>")), headers=secret)
    web.add(f"{RAW}/main/open.py", "x = 1")
    web.add(f"{RAW}/main/closed.py", private("x = 2"))
    assert [(await web.read(f"{PAGE}/{path}")).on_disk for path in ("releases", "blob/main/open.py")] == [True, True]
    about["private"] = True
    for path in ("releases/latest", "blob/main/closed.py"):
        assert not (await web.read(f"{PAGE}/{path}")).on_disk

    web.add(f"{API}/commits/ab12", "", status=302, headers={"Location": "https://other.test/commit"})
    web.add(f"{API}/commits/cd34", {"message": "Bad credentials"}, status=401)
    assert "let WEBSUM_GITHUB_TOKEN read it" in (await web.failure(f"{PAGE}/commit/ab12")).hint
    assert "Renew WEBSUM_GITHUB_TOKEN" in (await web.failure(f"{PAGE}/commit/cd34")).hint
    given = {request.path.split("/")[1] for request in web.requests if request.headers["Authorization"]}
    assert given == {"api.github.com", "raw.githubusercontent.com"} and web.asked("other.test")


async def test_an_issue_that_moved_to_a_private_repository_stays_off_the_disk(web):
    web.configure(github_token=TOKEN, store=True)
    web.add(API, ABOUT)
    web.add(f"{API}-inner", ABOUT | {"full_name": "org/gauge-inner", "private": True})
    for number, home in ((6, API), (7, f"{API}-inner")):
        about = {"number": number, "title": "Leak", "state": "open", "comments": 0, "repository_url": home}
        web.add(f"{API}/issues/{number}", post("user-a", 1, "<p>A leak.</p>", **about))
        assert (await web.read(f"{PAGE}/issues/{number}")).on_disk == (home == API)


async def test_a_repository_that_was_saved_as_its_web_page_is_found_offline(web):
    web.add(PAGE, "<p>The page itself.</p>", "text/html")
    web.configure(store=True, rewrites=False)
    await web.read(PAGE)
    web.configure(store=True, offline=True)
    assert await web.text(PAGE) == "The page itself."


async def test_errors_name_the_setting_and_a_stray_token_is_not_used(web, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    assert Settings.load().github_token is None
    for path in ("", "/blob/main/a.py"):
        error = await web.failure(PAGE + path)
        assert error.http_status == 404 and "set WEBSUM_GITHUB_TOKEN" in error.hint
    web.add(f"{API}/issues/6", {"message": "Repository access blocked"}, status=403)
    web.add(f"{API}/issues/7", SPENT)
    assert (await web.failure(f"{PAGE}/issues/6")).code == "http_403"
    error = await web.failure(f"{PAGE}/issues/7")
    assert error.code == "rate_limited" and "WEBSUM_GITHUB_TOKEN" in error.hint
