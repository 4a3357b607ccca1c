"""Which pages have a better source, what happens when it fails, and the sources that are one file."""

import pytest

from tests.convert.pdf_builder import build_pdf, text
from tests.mcp_client import connect, fenced, text_of
from websum.convert import convert
from websum.core.download import Download
from websum.reader.rewrites import _look_up, has_better_source, omission, page_url
from websum.reader.rewrites.table import REWRITES

FILE_ID = "1aB-cD_" * 5
GOOGLE = "https://docs.google.com"
API, STACK = "https://api.github.com/repos/org/gauge", "https://api.stackexchange.com/2.3"
SOURCES = {
    "https://github.com/org/gauge/blob/v1/a%20b.py?plain=1#L3": "https://raw.githubusercontent.com/org/gauge/v1/a%20b.py",
    "http://WWW.GitHub.com/org/gauge/pull/7/": f"{API}/pulls/7",
    "https://github.com/org/gauge.git": API,
    "https://github.com/org/gauge/issues/7": f"{API}/issues/7",
    "https://github.com/org/gauge/tree/main/docs": f"{API}/contents/docs",
    "https://github.com/org/gauge/pull/7/commits/abc123": f"{API}/commits/abc123",
    "https://github.com/org/gauge/compare/v1...fork:v2": f"{API}/compare/v1...fork:v2",
    "https://github.com/org/gauge/releases": f"{API}/releases",
    "https://github.com/org/gauge/releases/tag/core/v1": f"{API}/releases/tags/core/v1",
    "https://gitlab.com/org/team/gauge/-/blob/main/a.py": "https://gitlab.com/org/team/gauge/-/raw/main/a.py",
    "https://git.example.com/org/gauge/-/blob/main/a.py": "https://git.example.com/org/gauge/-/raw/main/a.py",
    "https://git.example.com/a/b/-/work_items/3": "https://git.example.com/api/v4/projects/a%2Fb/issues/3",
    "https://gitlab.com/org/team/gauge": "https://gitlab.com/api/v4/projects/org%2Fteam%2Fgauge",
    "https://huggingface.co/org/gauge": "https://huggingface.co/org/gauge/raw/main/README.md",
    "https://huggingface.co/datasets/org/tides": "https://huggingface.co/datasets/org/tides/raw/main/README.md",
    "https://huggingface.co/spaces/org/a/blob/v2/app.py": "https://huggingface.co/spaces/org/a/raw/v2/app.py",
    "https://arxiv.org/abs/2601.01234v2": "https://arxiv.org/html/2601.01234v2",
    "https://arxiv.org/abs/math.CA/0611800v2": "https://arxiv.org/html/math/0611800v2",
    "https://pypi.org/project/gauge/1.0/": "https://pypi.org/pypi/gauge/1.0/json",
    "https://www.npmjs.com/package/@org/gauge/v/1.0.0": "https://registry.npmjs.org/@org%2Fgauge",
    "https://crates.io/crates/gauge": "https://crates.io/api/v1/crates/gauge",
    "https://unix.stackexchange.com/questions/5/why": f"{STACK}/questions/5",
    "https://ru.stackoverflow.com/a/6/99": f"{STACK}/answers/6",
    "https://old.reddit.com/r/tides/comments/ab1/why/": "https://www.reddit.com/comments/ab1/.rss",
    "https://www.reddit.com/r/tides/comments/ab1/comment/c2/": "https://www.reddit.com/comments/ab1/_/c2/.rss",
    "https://redd.it/ab1": "https://www.reddit.com/comments/ab1/.rss",
    "https://www.reddit.com/r/tides/top/?t=week": "https://www.reddit.com/r/tides/top/.rss",
    f"{GOOGLE}/presentation/d/{FILE_ID}/edit": f"{GOOGLE}/presentation/d/{FILE_ID}/export",
    "https://developer.apple.com/documentation/a/b(_:)": "https://developer.apple.com/documentation/a/b(_:).md",
}


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"null", b'{"items": 1, "info": 1}'])
async def test_the_source_is_asked_and_after_an_answer_of_another_shape_the_page(web, body):
    for page, source in SOURCES.items():
        web.requests.clear()
        web.add(source, body, "text/html")
        own = "https://" + page.partition("://")[2].lower().partition("/")[0] + "/" + page.split("/", 3)[3]
        web.add(own.partition("?")[0], "<p>The page itself.</p>", "text/html")
        assert (await web.text(page), web.asked()[0]) == ("The page itself.", source)


@pytest.mark.parametrize(
    "page",
    [
        "https://github.com/org",
        "https://github.com/topics/tides",
        "https://github.com/org/gauge/issues",
        "https://github.com/org/gauge/pull/7.diff",
        "https://github.com/org/gauge/compare/a...b.patch",
        "https://github.com/org/gauge/commits/main.atom",
        "https://github.com/org/gauge/tree/main/%2E%2E/%2e%2e/user",
        "https://github.com.example.com/org/gauge/issues/7",
        "https://user_a:word@github.com/org/gauge/issues/7",
        "https://gitlab.com/org/gauge/-/tags",
        "https://gitlab.com/api/v4/projects/5",
        "https://huggingface.co/docs/transformers",
        "https://huggingface.co/spaces/org/demo",
        "https://huggingface.co/datasets/tides",
        "https://crates.io/crates/gauge/versions",
        "https://stackoverflow.com/questions/tagged/python",
        "https://api.stackexchange.com/questions/5",
        "https://www.reddit.com/comments/ab1/.rss",
        "https://arxiv.org/pdf/2601.01234",
        "https://developer.apple.com/documentation/a.md",
        f"{GOOGLE}/document/d/e/{FILE_ID}/pub",
    ],
)
def test_other_pages_are_left_alone(page):
    assert not has_better_source(page)


def test_each_example_takes_its_own_row():
    assert [_look_up(page_url(row.example))[0] for row in REWRITES] == list(REWRITES)


async def test_fetch_url_reads_the_raw_file_or_else_the_page(web, make_settings):
    web.add("https://raw.githubusercontent.com/org/gauge/main/a.py", "depth = table[0](1)\n")
    web.add("https://raw.githubusercontent.com/org/gauge/main/b.csv", "version https://git-lfs.github.com/")
    web.add("https://github.com/org/gauge/blob/main/b.csv", "<p>The page itself</p>", "text/html")
    async with connect(make_settings(), web) as client:
        urls = (f"https://github.com/org/gauge/blob/main/{name}" for name in ("a.py", "b.csv"))
        replies = [fenced(text_of(await client.call_tool("fetch_url", {"url": url}))) for url in urls]
    assert replies == ["depth = table[0](1)", "The page itself"]


@pytest.mark.parametrize(
    ("page", "source", "status", "said", "setting"),
    [
        ("https://github.com/org/gauge/issues/7", f"{API}/issues/7", 403, "API rate limit exceeded", "GITHUB_TOKEN"),
        ("https://stackoverflow.com/questions/5", f"{STACK}/questions/5", 400, "throttle_violation", "EXCHANGE_KEY"),
        ("https://arxiv.org/abs/2601.01234", "https://arxiv.org/html/2601.01234", 403, "", "rate limit"),
    ],
)
async def test_a_source_at_its_rate_limit_is_left_alone(web, page, source, status, said, setting):
    web.add(source, {"message": said}, status=status)
    web.add(page, "<p>The page itself.</p>", "text/html")
    for max_age in (0, 0, 60):
        reading = await web.reader.read(page, max_age=max_age)
        assert "The page itself." in reading.document.markdown and reading.partial
        assert setting in " ".join(reading.notes)
    assert web.asked() == [source, page, page]


async def test_a_check_for_bots_is_not_taken_for_a_rate_limit(web):
    web.add("https://crates.io/api/v1/crates/gauge", "", status=429, headers={"x-vercel-mitigated": "challenge"})
    error = await web.failure("crate:gauge")
    assert "check for bots" in error.message and not error.retryable


async def test_a_paper_comes_as_html_or_as_pdf_or_else_says_that_it_is_the_abstract(web):
    page = "https://arxiv.org/abs/2601.01234"
    web.add(page, "<p>The abstract.</p>", "text/html")
    web.add("https://arxiv.org/pdf/2601.01234", b"%PDF-" + bytes(1_100_000), "application/pdf")
    abstract = await web.read(page)
    assert abstract.partial and "abstract alone" in abstract.notes[0] and "MAX_PAYLOAD_SIZE" in abstract.notes[0]
    web.add("https://arxiv.org/pdf/2601.01234", build_pdf([text("From the PDF.")]), "application/pdf")
    assert await web.text(page) == "From the PDF." and not (await web.read(page)).partial
    web.add("https://arxiv.org/html/2601.01234", '<div class="ltx_para">From HTML.</div>', "text/html")
    assert await web.text(page) == "From HTML."


async def test_an_exported_document_keeps_its_tab_and_loses_its_embedded_images(web):
    body = "# Plan\n\n![map][image1]\n\n[image1]: <data:image/png;base64,QUJD>\n"
    web.add(f"{GOOGLE}/document/d/{FILE_ID}/export", body, "text/x-markdown")
    assert await web.text(f"{GOOGLE}/document/u/0/d/{FILE_ID}/edit?tab=t.2") == "# Plan\n\n[image: map]"
    assert web.requests[0].query == {"format": "md", "tab": "t.2"}


def test_a_sheet_named_only_in_the_fragment_is_not_lost():
    sheet = f"{GOOGLE}/spreadsheets/d/{FILE_ID}/edit"
    assert page_url(f"{sheet}#gid=4") == page_url(f"{sheet}?gid=4#gid=4") == f"{sheet}?gid=4"
    assert page_url("https://example.com/#gid=4") == "https://example.com/#gid=4"


async def test_apples_markdown_keeps_only_the_availability_of_its_metadata(web):
    page = "https://developer.apple.com/documentation/tides/gauge"
    metadata = '{\n  "availability" : ["iOS: 4.0.0 -", "macOS: 10.15.0 -"],\n  "symbol" : {"kind" : "Class"}\n}'
    web.add(f"{page}.md", f"<!--\n{metadata}\n-->\n\n# Gauge\n\nReads depth.", "text/markdown")
    assert await web.text(page) == "# Gauge\n\nAvailability: iOS: 4.0.0 -, macOS: 10.15.0 -\n\nReads depth."
    assert (await web.read(f"{page}?language=objc")).partial


async def test_microsoft_learn_loses_its_build_settings(web):
    page = "https://learn.microsoft.com/en-us/tides/gauge"
    settings = "layout: Conceptual\ntitle: Gauge\nms.reviewer:\n- user_a\nms.date: 2026-03-04T00:00:00.0000000Z\n"
    web.add(
        page, f"---\n{settings}locale: en-us\ngit_commit_id: 1f\n---\n\n# Gauge\n\n---\nlayout: kept", "text/markdown"
    )
    web.add("https://docs.microsoft.com/tides/gauge", "", status=301, headers={"Location": page})
    document = (await web.read("https://docs.microsoft.com/tides/gauge")).document
    front_matter = "---\ntitle: Gauge\ndate: 2026-03-04T00:00:00.0000000Z\nlang: en-us\n---"
    assert document.markdown == f"{front_matter}\n\n# Gauge\n\n---\nlayout: kept"
    assert (document.url, document.metadata.published[:10]) == (page, "2026-03-04")


async def test_a_gitlab_project_and_merge_request(web):
    api, project = "https://gitlab.com/api/v4/projects/org%2Fgauge", "https://gitlab.com/org/gauge"
    about = {"path_with_namespace": "org/gauge", "last_activity_at": "2026-03-04T10:00:00Z", "description": "Depth."}
    web.add(api, about | {"readme_url": f"{project}/-/blob/main/README.md"})
    web.add(f"{project}/-/raw/main/README.md", "## Use")
    assert await web.text(project) == "# org/gauge\n\nDepth.\n\n- Last activity: 2026-03-04\n\n## Use"

    post = {"author": {"username": "user-a"}, "created_at": "2026-03-04T10:00:00Z"}
    request = {"title": "Fix", "state": "merged", "description": "# Why\n\nA **leak**.", "user_notes_count": 1}
    web.add(f"{api}/merge_requests/3", post | request)
    web.add(f"{project}/-/merge_requests/3.diff", "-x = 0\n+x = 1")
    without_comments = await web.read(f"{project}/-/merge_requests/3")
    assert without_comments.partial and "The comments could not be read" in without_comments.notes[0]
    notes = [post | {"id": 8, "note": "added 1 commit", "system": True}, post | {"id": 9, "note": "Good."}]
    web.add(f"{project}/-/merge_requests/3/discussions.json", [{"notes": notes}])
    assert await web.blocks(f"{project}/-/merge_requests/3") == [
        "# Fix",
        "Merge request !3 · merged",
        "## Opened by user-a (2026-03-04)",
        "### Why",
        "A **leak**.",
        "## Comment by user-a (2026-03-04)",
        "Good.",
        "## Diff",
        "```diff\n-x = 0\n+x = 1\n```",
    ]


async def test_a_sign_in_page_in_place_of_one_part_costs_that_part_alone(web):
    api, project = "https://gitlab.com/api/v4/projects/org%2Fgauge", "https://gitlab.com/org/gauge"
    about = {"path_with_namespace": "org/gauge", "last_activity_at": "2026-03-04T10:00:00Z"}
    web.add(api, about | {"readme_url": f"{project}/-/blob/main/README.md"})
    web.add(f"{api}/issues/3", {"title": "A leak", "state": "opened", "created_at": "2026-03-04T10:00:00Z"})
    for part in ("raw/main/README.md", "issues/3/discussions.json"):
        web.add(f"{project}/-/{part}", "<h1>Sign in</h1>", "text/html")
    for url, title in ((project, "# org/gauge"), (f"{project}/-/issues/3", "# A leak")):
        reading = await web.read(url)
        assert reading.document.markdown.startswith(title) and "Sign in" not in reading.document.markdown
        assert reading.partial and "could not be read" in reading.notes[0]


async def test_what_a_site_leaves_out_is_said(web):
    def note(url, html):
        found = omission(convert(Download(url, f"<h1>Gauge</h1><p>It reads depth.</p>{html}".encode(), "text/html")))
        return found and found.note

    mdn = "https://developer.mozilla.org/en-US/docs/Web/API/Gauge"
    heading = '<h2 id="browser_compatibility">Browser compatibility</h2>'
    table = "<table><tr><th>Browser</th><th>Since</th></tr><tr><td>A</td><td>4</td></tr></table>"
    assert "compatibility" in note(mdn, f"{heading}<p>Enable JavaScript.</p><h2>Specifications</h2>{table}")
    assert not (note(mdn, heading + table) or note(mdn, "") or note("https://example.com/", heading))
    web.add("https://www.youtube.com/watch", "<h1>Tides</h1><p>A talk on tides.</p>", "text/html")
    video = await web.read("https://www.youtube.com/watch?v=abc")
    assert video.partial and "transcript" in " ".join(video.notes)
