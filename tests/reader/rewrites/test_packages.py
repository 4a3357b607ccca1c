import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reader.rewrites.conftest import CHALLENGE
from websum.core.errors import UsageError
from websum.reader.rewrites import PackageDocs, declared_docs, has_better_source, page_url
from websum.reader.rewrites.versions import newest_in

PYPI, NPM = "https://pypi.org/project", "https://www.npmjs.com/package"
REGISTRY = "https://registry.npmjs.org/gauge"


@pytest.mark.parametrize(
    ("url", "spellings"),
    [
        (
            f"{PYPI}/gauge/",
            ["pypi:gauge", " PyPI: gauge\r\n", "\ufeff`pip:gauge[extra]`", "pypi://gauge", "pypi:gauge@latest"],
        ),
        (f"{PYPI}/gauge/4.2/", ["pypi:gauge==4.2", "pypi:gauge == 4.2", "pypi:gauge==4.2; python_version>'3'"]),
        (f"{PYPI}/gauge/4.2.*/", ["pypi:gauge@4.2", "pypi:gauge 4.2", "pypi:gauge==4.2.*", "pypi:gauge/v4.2"]),
        (f"{PYPI}/gauge/%3E%3D4%2C%3C5/", ["pypi:gauge>=4,<5", "<pypi:gauge>=4,<5>"]),
        (f"{NPM}/@org/gauge/v/4", ["npm:@org/gauge@4", "npm:@org/gauge v4"]),
        (f"{NPM}/gauge/v/next#use", ["npm:gauge@next#use"]),
        (f"{NPM}/7zip", ["npm:7zip"]),
        ("https://crates.io/crates/gauge/1.0", ["crate:gauge@1.0", 'cargo:gauge = "1.0"']),
        ("http://npm:4873/gauge", ["npm:4873/gauge"]),
    ],
)
def test_a_name_as_people_type_it_is_a_url(url, spellings):
    assert {page_url(typed) for typed in spellings} == {url}


@pytest.mark.parametrize("typed", ["pypi:", "pypi:two words", "crate:@org/gauge", "npm:gauge@>>4", "pypi:../simple"])
def test_what_is_no_name_gets_examples(typed):
    with pytest.raises(UsageError, match="npm:express@4"):
        page_url(typed)


@given(st.sampled_from(["pypi", "npm", "crate"]), st.text("ab4.@/ <>=^~*x,|-", max_size=12))
def test_any_name_is_a_packages_page_or_an_error(registry, rest):
    try:
        url = page_url(f"{registry}:g{rest}")
    except UsageError:
        return
    assert has_better_source(url)


VERSIONS = [
    "0.2.1",
    "0.2.9",
    "0.3.0",
    "4.2.0",
    "4.2.9",
    "4.2.10",
    "4.10.1",
    "5.0.0",
    "5.1.0-rc.1",
    "6.0.0-a.1",
    "6.0.0-a.2",
]


@pytest.mark.parametrize(
    ("newest", "ranges"),
    [
        (
            "4.10.1",
            ["4", "4.x", "v4.*", "^4.2.0", "~4", "~=4.2", ">=4,<5", ">= 4 < 5", ">=4<5", "<=4", "0.2 || 4", "1 - 4"],
        ),
        ("4.2.10", ["4.2", "~4.2.1", "~=4.2.1", "<4.3", "<=4.2", "4,!=4.10.*"]),
        ("0.2.9", ["^0.2.1", "^0.2"]),
        ("5.0.0", ["*", ">4", "5", "^5.0.0-beta.1"]),
        ("6.0.0-a.2", ["6", ">5.1"]),
        ("6.0.0-a.1", ["=6.0.0-a.1"]),
        (None, ["3", "^0.0.2", ">6", "4.2.3", "next", "", "4 ||"]),
    ],
)
def test_ranges(newest, ranges):
    assert {wanted: newest_in(wanted, VERSIONS) for wanted in ranges} == dict.fromkeys(ranges, newest)


def test_pip_pads_a_bound_with_zeros():
    assert [newest_in(wanted, VERSIONS, pads_with_zeros=True) for wanted in ("<=4.2", ">4,<5")] == ["4.2.0", "4.10.1"]


def python_package(web, **fields):
    def release(version):
        info = {"name": "gauge", "version": version, "summary": "Reads depth.", "description": "## Use\n\nRun it."}
        return {"info": info | fields, "urls": files[version]}

    days = {"1.0": "2025-01-02", "1.0.1": "2025-02-02", "1.0.2": "2025-03-02", "2.0": "2026-03-04"}
    files = {number: [{"upload_time": f"{day}T10:00:00", "yanked": number == "1.0.2"}] for number, day in days.items()}
    web.add("https://pypi.org/pypi/gauge/json", release("2.0") | {"releases": {"0.9": [], **files}})
    for version in files:
        web.add(f"https://pypi.org/pypi/gauge/{version}/json", release(version))


async def test_a_python_package(web):
    python_package(web, license="MIT\n\nPermission…", requires_dist=["float>=2"], project_urls=None, author=None)
    assert await web.text("pypi:gauge") == (
        "# gauge 2.0\n\nReads depth.\n\n- Released: 2026-03-04\n- License: MIT\n- Dependencies: `float>=2`\n"
        "- Recent releases: 2.0 (2026-03-04), 1.0.2 (2025-03-02), 1.0.1 (2025-02-02), 1.0 (2025-01-02)"
        "\n\n## Use\n\nRun it."
    )
    for typed, version in {"pypi:gauge@1.0": "1.0.1", "pypi:gauge==1.0": "1.0", "pypi:gauge>1": "2.0"}.items():
        document = (await web.read(typed)).document
        assert (document.url, document.metadata.title) == (f"{PYPI}/gauge/{version}/", f"gauge {version}")


@pytest.mark.parametrize("declared", ["text/x-rst", "Text/X-RST; charset=UTF-8", "text/plain", "", None])
async def test_a_readme_in_restructured_text_keeps_its_text_and_its_sections(web, declared):
    readme = "Install\n~~~~~~~\n\nRun this::\n\n    # as root\n    pip install gauge"
    readme += "\n\nUsage\n~~~~~\n\nCall ``depth[0](1)``."
    python_package(web, description=readme, description_content_type=declared)
    page = (await web.read(f"{PYPI}/gauge/")).document
    assert page.markdown.endswith(readme) and not page.is_markdown
    assert [page.heading_text(block) for block in page.blocks if block.level] == ["gauge 2.0", "Install", "Usage"]


@pytest.mark.parametrize("readme", ["## Use\n\n- Docs: https://other.test/", "Use\n~~~\n\n- Docs: https://other.test/"])
async def test_the_declared_docs_are_read_from_the_page_and_from_its_ref(web, readme):
    links = {
        "Source Code": "https://github.com/org/gauge",
        "Funding": "https://pay.test/",
        "Docs": "https://d.test/a_b",
    }
    python_package(web, project_urls=links, home_page="https://gauge.test/", description=readme)
    urls = ("https://d.test/a_b", "https://gauge.test/", "https://github.com/org/gauge")
    assert declared_docs((await web.read("pypi:gauge")).document) == PackageDocs(urls, "2.0", False)
    ref = (await web.read("pypi:gauge@1")).document.ref
    assert declared_docs((await web.read(ref)).document) == PackageDocs(urls, "1.0.1", True)


async def test_a_node_package_at_any_version_and_size(web):
    old = {"name": "gauge", "version": "1.0.0", "deprecated": "Use 2", "license": {"type": "MIT"}, "author": "user_a"}
    new = {"name": "gauge", "version": "2.0.0", "dependencies": {"float": "^2"}, "author": {"name": "user_b"}}
    versions = {"1.0.0": old, "2.0.0": new, "2.1.0": new | {"version": "2.1.0"}}
    package = {"dist-tags": {"latest": "2.0.0", "next": "2.1.0"}, "versions": versions, "readme": "Run it. " * 8000}
    web.add(REGISTRY, lambda request: package | ({"readme": ""} if "install" in request.headers["Accept"] else {}))
    web.add(f"{REGISTRY}/latest", new)
    web.add(f"{REGISTRY}/1.0.0", old)
    latest = "# gauge 2.0.0\n\n- Author: user_b\n- Dependencies: `float ^2`"
    assert (await web.text(f"{NPM}/gauge")).startswith(f"{latest}\n\nRun it.")
    assert (await web.text("npm:gauge@^1")).startswith(
        "# gauge 1.0.0\n\n- Deprecated: Use 2\n- Author: user_a\n- License: MIT\n- README: that of the newest release"
    )
    urls = [(await web.read(f"npm:gauge@{wanted}")).document.url for wanted in ("2", "next")]
    assert urls == [f"{NPM}/gauge/v/2.0.0", f"{NPM}/gauge/v/2.1.0"]
    package["readme"] *= 40
    huge = await web.read("npm:gauge")
    assert (huge.document.markdown, huge.partial, "README" in huge.notes[0]) == (latest, True, True)
    assert (await web.text("npm:gauge@1")).startswith("# gauge 1.0.0")


@pytest.mark.parametrize(
    ("readme", "repository"),
    [
        ("", "org/gauge"),
        (" \n", "github:org/gauge"),
        (None, {"url": "git+ssh://git@github.com/org/gauge.git"}),
        ("ERROR: No README data found!", "git@github.com:org/gauge.git"),
    ],
)
async def test_a_node_package_without_a_readme_says_so_and_links_its_repository(web, readme, repository):
    release = {"name": "gauge", "version": "1.0.0", "repository": repository}
    release["homepage"] = "https://github.com/org/gauge#readme"
    web.add(REGISTRY, {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}, "readme": readme})
    page = (await web.read("npm:gauge")).document
    assert page.markdown.endswith("- README: none in the registry; see https://github.com/org/gauge")
    assert declared_docs(page).urls == ("https://github.com/org/gauge",)


async def test_a_crate(web):
    def release(number, day, **fields):
        return {"num": number, "created_at": f"2026-03-0{day}T10:00:00Z", "yanked": False, "license": "MIT", **fields}

    features = {"default": ["std"], "std": [], "tide_tables": []}
    versions = [release("1.2.0", 3, yanked=True), release("1.1.0", 2, features=features), release("0.9.0", 1)]
    crate = {"name": "depth_gauge", "description": "Reads depth.", "documentation": "https://docs.rs/depth_gauge"}
    stored = "https://static.crates.io/readmes/depth_gauge/depth_gauge-1.1.0.html"
    web.add("https://crates.io/api/v1/crates/Depth-Gauge", {"crate": crate, "versions": versions})
    web.add("https://crates.io/api/v1/crates/depth_gauge/1.1.0/readme", "", status=302, headers={"Location": stored})
    web.add(stored, "<h2>Use</h2><pre><code>gauge::read();\n</code></pre>", "text/html")
    reading = await web.read("crate:Depth-Gauge@1")
    assert reading.document.markdown.replace("\\", "").strip() == (
        "# depth_gauge 1.1.0\n\nReads depth.\n\n- Released: 2026-03-02\n- License: MIT\n"
        "- Features: `std`, `tide_tables`\n- Default features: `std`\n"
        "- Recent releases: 1.1.0 (2026-03-02), 0.9.0 (2026-03-01)\n"
        "- API reference: https://docs.rs/depth_gauge/1.1.0/\n\n## Use\n\n```\ngauge::read();\n```"
    )
    assert declared_docs(reading.document) == PackageDocs(("https://docs.rs/depth_gauge/1.1.0/",), "1.1.0", True)


async def test_a_missing_package_or_version_is_said_and_no_page_is_tried(web):
    python_package(web)
    web.add(REGISTRY, {"dist-tags": {"latest": "2.1.0"}, "versions": {"1.0.0": {}, "2.0.0": {}, "2.1.0": {}}})
    web.add("https://registry.npmjs.org/gone", {"name": "gone", "time": {"unpublished": {}}})
    for typed in ("npm:gage", "npm:gone", "pypi:gage==1.0", "crate:gage"):
        error = await web.failure(typed)
        assert (error.code, error.http_status) == ("no_such_package", 404)
    for typed, newest in {"npm:gauge@3": "2.1.0, 1.0.0", "pypi:gauge==1.5": "2.0, 1.0.1"}.items():
        error = await web.failure(typed)
        assert error.code == "no_such_version" and newest in error.hint
    assert not web.asked("www.npmjs.com") + web.asked("pypi.org/project") + web.asked("crates.io/crates")


async def test_a_registrys_outage_is_reported_and_not_the_pages_check_for_bots(web):
    web.add(REGISTRY, "", status=500)
    web.add(f"{NPM}/gauge", CHALLENGE)
    assert (await web.failure("npm:gauge")).message.startswith("registry.npmjs.org answered HTTP 500")
