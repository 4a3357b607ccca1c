"""The services are played by a mock transport, with answers in the shapes that their documentation gives."""

import contextlib

import httpx
import pytest

from tests.convert.pdf_builder import build_pdf, text
from tests.mcp_client import connect, fenced, text_of
from websum.convert import convert
from websum.net.downloader import Downloader
from websum.reader.rewrites import has_better_source, read_better_source, with_sheet_in_query
from websum.reader.rewrites.api import NoBetterSource
from websum.reader.rewrites.stack_exchange import read_question

FILE_ID = "1aB-cD_" * 5
GOOGLE = "https://docs.google.com"
ISSUES, STACK = "https://api.github.com/repos/org/gauge", "https://api.stackexchange.com/2.3"


class Web:
    def __init__(self, settings):
        self.routes, self.requests = {}, []
        self.transport = httpx.MockTransport(self.answer)
        self.downloader = Downloader(settings, self.transport)

    def answer(self, request):
        self.requests.append(request)
        found = self.routes.get(str(request.url).partition("?")[0], httpx.Response(404))
        found = found(request) if callable(found) else found
        return found if isinstance(found, httpx.Response) else httpx.Response(200, json=found)

    async def read(self, url):
        download = await read_better_source(url, self.downloader.get)
        return download and convert(download)


@pytest.fixture
async def web(make_settings):
    running = Web(make_settings(max_payload_size=1))
    async with contextlib.aclosing(running.downloader):
        yield running


def served(body, content_type="text/plain"):
    return lambda request: httpx.Response(200, content=body, headers={"Content-Type": content_type})


@pytest.mark.parametrize(
    ("page", "source"),
    [
        (
            "https://github.com/org/gauge/blob/v1/a%20b.py?plain=1#L3",
            "https://raw.githubusercontent.com/org/gauge/v1/a%20b.py",
        ),
        ("http://WWW.GitHub.com/org/gauge/pull/7/", f"{ISSUES}/issues/7"),
        ("https://gitlab.com/org/team/gauge/-/blob/main/a.py", "https://gitlab.com/org/team/gauge/-/raw/main/a.py"),
        ("https://git.example.com/org/gauge/-/blob/main/a.py", "https://git.example.com/org/gauge/-/raw/main/a.py"),
        ("https://arxiv.org/abs/2601.01234v2", "https://arxiv.org/html/2601.01234v2"),
        ("https://arxiv.org/abs/hep-th/9901001", "https://arxiv.org/html/hep-th/9901001"),
        ("https://arxiv.org/abs/math.CA/0611800v2", "https://arxiv.org/html/math/0611800v2"),
        ("https://pypi.org/project/gauge/1.0/", "https://pypi.org/pypi/gauge/1.0/json"),
        ("https://www.npmjs.com/package/@org/gauge/v/1.0.0", "https://registry.npmjs.org/@org%2Fgauge"),
        ("https://unix.stackexchange.com/questions/5/why", f"{STACK}/questions/5?site=unix.stackexchange.com&"),
        ("https://ru.stackoverflow.com/a/6/99", f"{STACK}/answers/6?site=ru.stackoverflow.com&"),
        (f"{GOOGLE}/document/u/0/d/{FILE_ID}/edit?tab=t.2", f"{GOOGLE}/document/d/{FILE_ID}/export?format=md&tab=t.2"),
        (f"{GOOGLE}/spreadsheets/d/{FILE_ID}/edit?gid=4", f"{GOOGLE}/spreadsheets/d/{FILE_ID}/export?format=csv&gid=4"),
        (f"{GOOGLE}/presentation/d/{FILE_ID}/edit", f"{GOOGLE}/presentation/d/{FILE_ID}/export?format=txt"),
    ],
)
async def test_the_source_is_asked_and_its_failure_is_no_error(web, page, source):
    assert has_better_source(page)
    assert await web.read(page) is None
    assert str(web.requests[0].url).startswith(source)


@pytest.mark.parametrize(
    "page",
    [
        "https://github.com/org/gauge/tree/main/docs",
        "https://github.com/org/gauge/pull/7/files",
        "https://github.com.example.com/org/gauge/issues/7",
        "https://user_a:word@github.com/org/gauge/issues/7",
        "https://stackoverflow.com/questions/tagged/python",
        "https://api.stackexchange.com/questions/5",
        "https://arxiv.org/pdf/2601.01234",
        f"{GOOGLE}/document/d/e/{FILE_ID}/pub",
    ],
)
async def test_other_pages_are_left_alone(web, page):
    assert (has_better_source(page), await web.read(page), web.requests) == (False, None, [])


@pytest.mark.parametrize("body", [b"", b"<html>Sign in</html>", b"null", b"[]", b"{}", b'{"items": [], "info": 1}'])
async def test_an_answer_of_another_shape_falls_back(web, body):
    pages = {
        "https://github.com/org/gauge/issues/7": f"{ISSUES}/issues/7",
        "https://stackoverflow.com/q/5": f"{STACK}/questions/5",
        "https://pypi.org/project/gauge": "https://pypi.org/pypi/gauge/json",
        "https://npmjs.com/package/gauge": "https://registry.npmjs.org/gauge",
        f"{GOOGLE}/document/d/{FILE_ID}": f"{GOOGLE}/document/d/{FILE_ID}/export",
    }
    web.routes = dict.fromkeys(pages.values(), served(body, "text/html"))
    assert [await web.read(page) for page in pages] == [None] * len(pages)


async def test_fetch_url_reads_the_raw_file_or_else_the_page(web, make_settings):
    web.routes["https://raw.githubusercontent.com/org/gauge/main/a.py"] = served(b"depth = table[0](1)\n")
    web.routes["https://raw.githubusercontent.com/org/gauge/main/b.csv"] = served(
        b"version https://git-lfs.github.com/"
    )
    web.routes["https://github.com/org/gauge/blob/main/b.csv"] = served(b"<p>The page itself</p>", "text/html")
    async with connect(make_settings(), web.transport) as client:
        urls = (f"https://github.com/org/gauge/blob/main/{name}" for name in ("a.py", "b.csv"))
        replies = [fenced(text_of(await client.call_tool("fetch_url", {"url": url}))) for url in urls]
    assert replies == ["depth = table[0](1)", "The page itself"]


async def test_a_paper_comes_as_html_or_else_as_pdf(web):
    web.routes["https://arxiv.org/pdf/2601.01234"] = served(build_pdf([text("From the PDF.")]), "application/pdf")
    assert (await web.read("https://arxiv.org/abs/2601.01234")).markdown == "From the PDF."
    web.routes["https://arxiv.org/html/2601.01234"] = served(b'<div class="ltx_para">From HTML.</div>', "text/html")
    assert (await web.read("https://arxiv.org/abs/2601.01234")).markdown.strip() == "From HTML."


async def test_an_exported_document_loses_its_embedded_images(web):
    body = b"# Plan\n\n![map][image1]\n\n[image1]: <data:image/png;base64,QUJD>\n"
    web.routes[f"{GOOGLE}/document/d/{FILE_ID}/export"] = served(body, "text/x-markdown")
    assert (await web.read(f"{GOOGLE}/document/d/{FILE_ID}/edit")).markdown.strip() == "# Plan\n\n[image: map]"


def test_a_sheet_named_only_in_the_fragment_is_not_lost():
    sheet = f"{GOOGLE}/spreadsheets/d/{FILE_ID}/edit"
    assert with_sheet_in_query(f"{sheet}#gid=4") == with_sheet_in_query(f"{sheet}?gid=4#gid=4") == f"{sheet}?gid=4"
    assert with_sheet_in_query("https://example.com/#gid=4") == "https://example.com/#gid=4"


async def test_a_python_package(web):
    uploaded = [{"upload_time": "2026-03-04T10:00:00"}]
    info = {
        "name": "gauge",
        "version": "1.1",
        "summary": "Reads depth.",
        "description": "## Use\n\nRun it.",
        "author": None,
    }
    info |= {"license": "MIT\n\nPermission…", "requires_dist": ["float>=2"], "project_urls": None, "yanked": False}
    releases = {"0.9": [], "1.0": [{"upload_time": "2025-01-02T10:00:00"}], "1.1": uploaded}
    web.routes["https://pypi.org/pypi/gauge/json"] = {"info": info, "urls": uploaded, "releases": releases}
    assert (await web.read("https://pypi.org/project/gauge/")).markdown == (
        "# gauge 1.1\n\nReads depth.\n\n- Released: 2026-03-04\n- License: MIT\n- Dependencies: `float>=2`\n"
        "- Recent releases: 1.1 (2026-03-04), 1.0 (2025-01-02)\n\n## Use\n\nRun it."
    )


async def test_a_node_package_at_any_version_and_size(web):
    old = {"name": "gauge", "version": "1.0.0", "deprecated": "Use 2", "license": {"type": "MIT"}, "author": "user_a"}
    new = {"name": "gauge", "version": "2.0.0", "dependencies": {"float": "^2"}, "author": {"name": "user_b"}}
    package = {
        "dist-tags": {"latest": "2.0.0"},
        "versions": {"1.0.0": old, "2.0.0": new},
        "readme": "Run it. " * 8000,
    }
    web.routes = {"https://registry.npmjs.org/gauge": package, "https://registry.npmjs.org/gauge/latest": new}
    latest = "# gauge 2.0.0\n\n- Author: user_b\n- Dependencies: `float ^2`"
    assert (await web.read("https://www.npmjs.com/package/gauge")).markdown.startswith(f"{latest}\n\nRun it.")
    assert (await web.read("https://www.npmjs.com/package/gauge/v/1.0.0")).markdown.startswith(
        "# gauge 1.0.0\n\n- Deprecated: Use 2\n- Author: user_a\n- License: MIT\n- README: that of the newest release"
    )
    package["readme"] *= 40
    assert (await web.read("https://www.npmjs.com/package/gauge")).markdown.startswith(f"{latest}\n- README: not read")


@pytest.mark.parametrize("readme", ["", " \n", None, "ERROR: No README data found!"])
@pytest.mark.parametrize(
    "repository",
    [
        "org/gauge",
        "github:org/gauge",
        {"url": "git+ssh://git@github.com/org/gauge.git"},
        "git@github.com:org/gauge.git",
    ],
)
async def test_a_node_package_without_a_readme_says_so_and_links_its_repository(web, readme, repository):
    release = {"name": "gauge", "version": "1.0.0", "repository": repository}
    package = {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}, "readme": readme}
    web.routes["https://registry.npmjs.org/gauge"] = package
    page = await web.read("https://www.npmjs.com/package/gauge")
    assert page.markdown.endswith("- README: none in the registry; see https://github.com/org/gauge")


@pytest.mark.parametrize("declared", ["text/x-rst", "Text/X-RST; charset=UTF-8", "text/plain", "", None])
async def test_a_readme_in_restructured_text_keeps_its_text_and_its_sections(web, declared):
    readme = "Install\n~~~~~~~\n\nRun this::\n\n    # as root\n    pip install gauge"
    readme += "\n\nUsage\n~~~~~\n\nCall ``depth[0](1)``."
    info = {"name": "gauge", "version": "1.1", "description": readme, "description_content_type": declared}
    web.routes["https://pypi.org/pypi/gauge/json"] = {"info": info}
    page = await web.read("https://pypi.org/project/gauge/")
    assert page.markdown.endswith(readme) and not page.is_markdown
    assert [page.heading_text(block) for block in page.blocks if block.level] == ["gauge 1.1", "Install", "Usage"]


def github_post(login, day, html, **fields):
    return {
        "user": login and {"login": login},
        "created_at": f"2026-03-{day:02}T10:00:00Z",
        "body_html": html,
        **fields,
    }


def paged(items):
    return lambda request: items[(int(request.url.params["page"]) - 1) * 100 :][:100]


async def test_a_pull_request_has_every_post_in_order_under_its_author(web):
    about = {"number": 7, "title": "Fix <Gauge>", "state": "closed", "comments": 101, "labels": [{"name": "bug"}]}
    about["pull_request"] = {"merged_at": "2026-03-09T10:00:00Z"}
    comments = [github_post("user-b", 4, f"<p>Note {n}.</p>", html_url=f"/7#issuecomment-{n}") for n in range(100)]
    review = {"user": {"login": "user-c"}, "submitted_at": "2026-03-03T10:00:00Z", "body_html": ""}
    web.routes = {
        f"{ISSUES}/issues/7": github_post("user-a", 1, "<h2>Cause</h2><p>A leak.</p>", **about),
        f"{ISSUES}/issues/7/comments": paged([*comments, github_post(None, 5, "<p>Last.</p>")]),
        f"{ISSUES}/pulls/7/reviews": [review | {"state": "COMMENTED"}, review | {"state": "APPROVED"}],
        f"{ISSUES}/pulls/7/comments": [github_post("user-c", 2, "<p>Why?</p>", path="a.py", diff_hunk="+x = 1")],
    }
    document = await web.read("https://github.com/org/gauge/pull/7")
    blocks = [document.block_text(block).replace("\\", "") for block in document.blocks]
    assert blocks[:11] == [
        "# Fix <Gauge>",
        "Pull request #7 · merged · Labels: bug",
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
    assert blocks[-3:] == ["Note 99.", "## Comment by a deleted account (2026-03-05)", "Last."]
    assert "issuecomment-0" in document.blocks[9].anchors
    assert (document.metadata.author, document.metadata.published[:10]) == ("user-a", "2026-03-01")

    web.routes[f"{ISSUES}/pulls/7/reviews"] = httpx.Response(403, json={"message": "API rate limit exceeded"})
    cut_short = (await web.read("https://github.com/org/gauge/pull/7")).markdown
    assert "Note 99." in cut_short and "longer than the part that was read" in cut_short


async def test_a_full_last_page_of_comments_costs_no_further_request(web):
    about = {"number": 7, "title": "Leak", "state": "open", "comments": 100}
    web.routes[f"{ISSUES}/issues/7"] = github_post("user-a", 1, "<p>A leak.</p>", **about)
    web.routes[f"{ISSUES}/issues/7/comments"] = paged([github_post("user-b", 2, "<p>Me too.</p>")] * 100)
    assert "longer than" not in (await web.read("https://github.com/org/gauge/issues/7")).markdown
    assert len(web.requests) == 2


@pytest.mark.parametrize(
    ("page", "source", "status", "says_so"),
    [
        ("https://github.com/org/gauge/issues/7", f"{ISSUES}/issues/7", 403, True),
        ("https://stackoverflow.com/questions/5", f"{STACK}/questions/5", 400, True),
        ("https://arxiv.org/abs/2601.01234", "https://arxiv.org/html/2601.01234", 403, False),
    ],
)
async def test_a_source_at_its_rate_limit_is_left_alone(web, open_reader, page, source, status, says_so):
    web.routes[source] = lambda request: httpx.Response(status, json={"error_name": "throttle_violation"})
    web.routes[page] = served(b"<p>The page itself.</p>", "text/html")
    reader = open_reader(web.transport)
    for max_age in (0, 0, 60):
        reading = await reader.read(page, max_age=max_age)
        assert "The page itself." in reading.document.markdown and reading.partial == says_so
    assert [str(request.url).partition("?")[0] for request in web.requests] == [source, page, page]


def stack_post(name, body, **fields):
    return {"owner": {"display_name": name}, "creation_date": 1772618400, "score": 3, "body": body, **fields}


QUESTION = stack_post(
    "user-a", "<p>How deep?</p>", question_id=5, title="Depth &amp; flow", answer_count=2, tags=["c++"]
)


async def test_a_question_has_its_answers_and_comments(web):
    answers = [stack_post("user-b", "<pre><code>a &lt; b\n</code></pre>", answer_id=6, is_accepted=True)]
    answers.append(stack_post("user&#39;c", "<p>Guess.</p>", answer_id=8))
    web.routes = {
        f"{STACK}/answers/8": {"items": [{"question_id": 5}]},
        f"{STACK}/questions/5": {"items": [QUESTION]},
        f"{STACK}/questions/5/answers": lambda request: {
            "items": [answers[int(request.url.params["page"]) - 1]],
            "has_more": request.url.params["page"] == "1",
        },
        f"{STACK}/posts/5;6;8/comments": {"items": [stack_post("user-d", "Use <code>x</code>.", post_id=6, score=0)]},
    }
    document = await web.read("https://stackoverflow.com/a/8")
    assert [document.block_text(block) for block in document.blocks] == [
        "# Depth & flow",
        "Tags: c++ · Answers: 2",
        "## Question by user-a (2026-03-04, score 3)",
        "How deep?",
        "## Accepted answer by user-b (2026-03-04, score 3)",
        "```\na < b\n```",
        "Comments:",
        "- user-d (2026-03-04): Use `x`.",
        "## Answer by user'c (2026-03-04, score 3)",
        "Guess.",
    ]
    assert "8" in document.blocks[8].anchors
    assert (await read_better_source("https://stackoverflow.com/a/8", web.downloader.get)).fragment == "8"

    del web.routes[f"{STACK}/posts/5;6;8/comments"]
    without_comments = (await web.read("https://stackoverflow.com/q/5")).markdown
    assert "Guess." in without_comments and "longer than the part that was read" in without_comments


async def test_a_backoff_is_obeyed_and_the_gap_is_marked(web, tmp_path):
    api = f"https://api.example.com/{tmp_path.name}"
    web.routes = {
        f"{api}/questions/5": {"items": [QUESTION]},
        f"{api}/questions/5/answers": {"items": [stack_post("b", "x", answer_id=6)], "has_more": True, "backoff": 600},
        f"{api}/posts/5;6/comments": {"items": []},
    }
    arguments = (web.downloader.get, "https://stackoverflow.com/q/5", api, "stackoverflow.com", "5", False)
    assert "longer than the part that was read" in convert(await read_question(*arguments)).markdown
    with pytest.raises(NoBetterSource):
        await read_question(*arguments)
    assert sum(request.url.path.endswith("/answers") for request in web.requests) == 1
