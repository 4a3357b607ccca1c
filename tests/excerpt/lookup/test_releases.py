import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.convert.structure.reading import read
from websum.core.document import Passage
from websum.excerpt.lookup import companions, look_up
from websum.text.versions import VersionNumber, range_asked

VERSIONS = ["2.1.0", "2.0.1", "2.0.0", "2.0.0-rc.1", "1.10.0", "1.9.1", "1.9.0", "1.3.0"]
STYLES = {
    "keep.md": "## [{v}](https://example.com/v0.1...v{v}) - 2020-01-01\n\n### Node 18.2 support\n\n- <x{v}>\n\n",
    "flat.md": "### {v} (2020-01-01)\n\n### Fixes\n\n- <x{v}>\n\n",
    "bold.md": "**v{v}**\n\n- <x{v}>\n\n",
    "list.md": "- {v}\n  - <x{v}>\n",
    "a.rst": "Version {v}\n-------------------\n\nFixes\n~~~~~\n\n- <x{v}>\n\n",
    "CHANGES": "Changes with mill {v}                 19 Oct 2022\n\n    *) <x{v}>\n\n\n",
    "changelog": "mill ({v}) unstable; urgency=low\n\n  * <x{v}>\n\n -- Packager  Mon, 1 Jan 2020\n\n",
    "Changes": "{v}  2020-01-01\n    - <x{v}>\n",
    "a.html": "<h2>E.1. Release {v}</h2><h3>Changes</h3><ul><li><code>&lt;x{v}&gt;</code></ul>",
    "table.html": "<tr><td>{v}<td><code>&lt;x{v}&gt;</code>",
}


def changelog(name="keep.md", versions=VERSIONS):
    text = "".join(STYLES[name].format(v=version) for version in versions)
    if name.endswith("html"):
        opening = "<table><tr><th>Version<th>Changes" * name.startswith("table")
        return read(name, f"<main><h1>Mill</h1>{opening}{text}</main>", "text/html")
    return read(name, text)


def released(document, question):
    found = look_up(document.whole(), question)
    return found and [
        v for p in sorted(found.passages, key=lambda p: p.start) for v in re.findall(r"<x(\d.*?)>", p.text)
    ]


@pytest.mark.parametrize("name", STYLES)
def test_every_style_of_changelog_gives_exactly_the_releases_asked_for(name):
    document = changelog(name)
    assert released(document, "What changed between 1.9.0 and 2.0.0?") == VERSIONS[2:6]
    assert released(document, "the latest version") == ["2.1.0"]
    for passage, version in zip(look_up(document.whole(), "since 2.0").passages, VERSIONS[:2], strict=True):
        assert version in passage.text.partition("<x")[0]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("since 2.0", "2.1.0 2.0.1"),
        ("What is new since mill v2.0.1?", "2.1.0"),
        ("changes from 1.3.0 to 1.9", "1.9.1 1.9.0"),
        ("1.9.0 -> 1.10.0", "1.10.0 1.9.1"),
        ("1.9.0..1.10.0", "1.10.0 1.9.1"),
        ("between 1.10.0 and 1.9.0", "1.10.0 1.9.1"),
        ("1.9.0 through 1.10.0", "1.10.0 1.9.1 1.9.0"),
        ("after 1.3.0 up to and including 1.9.0", "1.9.0"),
        ("after 1.3.0 but before 1.9.1", "1.9.0"),
        ("We run 2.0.0 and want to move to 2.0.1. What breaks?", "2.0.1"),
        ("Upgrading to 2.0.1 from 2.0.0", "2.0.1"),
        ("We are on 2.0.1. What do we gain by going to the latest?", "2.1.0"),
        ("2.0.1 and later", "2.1.0 2.0.1"),
        ("everything before 1.9.0", "1.3.0"),
        ("the last two releases", "2.1.0 2.0.1"),
        ("the latest 1.x release", "1.10.0"),
        ("What changed in 2.0.0-rc.1?", "2.0.0-rc.1"),
        ("release notes of 1.3 and 2.0.1", "2.0.1 1.3.0"),
        ("all fixes in 1.9.x", "1.9.1 1.9.0"),
        ("Does it support TLS 1.3?", ""),
        ("changes after Python 1.8 was dropped", ""),
        ("Which release after 1.3.0 fixed the wheel?", ""),
        ("What is the current version limit?", ""),
        ("the last version that ran on Windows", ""),
    ],
)
def test_ways_to_ask(question, expected):
    assert (released(changelog(), question) or []) == expected.split()


def test_the_latest_is_found_in_a_log_that_grows_downward_and_beside_a_prerelease():
    assert released(changelog(versions=VERSIONS[::-1]), "newest release") == ["2.1.0"]
    assert released(changelog(versions=VERSIONS[3:]), "newest release") == ["2.0.0-rc.1", "1.10.0"]


def test_a_release_in_the_making_is_not_the_only_latest():
    document = read("a.md", "## 1.2\n\nUnreleased\n\n<x1.2>\n\n## 1.1\n\n<x1.1>\n\n## 1.0\n\n<x1.0>")
    assert released(document, "latest release") == ["1.2", "1.1"]


def test_a_title_that_is_given_twice_is_one_release():
    document = read("a.md", "".join(f"## v{v}\n\n## {v}\n\n<x{v}>\n\n" for v in VERSIONS))
    assert released(document, "latest release") == ["2.1.0"]


def test_an_empty_range_says_what_is_listed():
    note = look_up(changelog().whole(), "since 3.0").note
    assert note == "No release after 3.0 is listed: they run from 1.3.0 to 2.1.0."


def test_the_version_that_added_something_is_the_oldest_to_mention_it():
    notes = {
        "1.4": "Fix gRPC.",
        "1.3": "Speed up gRPC.",
        "1.2": "Oil.\n- New ngx_grpc_module.\n- Sweep.",
        "1.1": "Oil.",
    }
    document = read("a.md", "".join(f"## {version}\n\n- {note}\n\n" for version, note in notes.items()))
    found = look_up(document.whole(), "What is the minimum version for gRPC?")
    assert [passage.text for passage in found.passages[:2]] == ["- New ngx_grpc_module.", "## 1.2"]


def test_counted_releases():
    document = read("NEWS", "".join(f"CHANGES WITH {n}:\n\n    * <x{n}>\n\n" for n in range(255, 248, -1)))
    assert released(document, "between 251 and 253") == ["253", "252"]


def test_releases_in_json():
    document = read("releases.json", json.dumps([{"tag_name": f"v{v}", "body": f"<x{v}>"} for v in VERSIONS]))
    assert released(document, "since 2.0.0") == ["2.1.0", "2.0.1"]


@pytest.mark.parametrize("title", ["1.{n} Wheels", "Figure 1.{n}"])
def test_a_numbered_manual_is_no_changelog(title):
    document = read("a.md", "".join(f"## {title.format(n=n)}\n\nText.\n\n" for n in range(1, 9)))
    assert look_up(document.whole(), "What is the latest version?") is None


def test_an_index_of_release_notes_is_no_changelog():
    document = read("a.md", "".join(f"- [Release {v}](https://example.com/{v})\n" for v in VERSIONS))
    assert look_up(document.whole(), "What changed in the latest release?") is None


def test_remarks_on_when_a_feature_came_are_no_releases():
    document = read("a.md", "".join(f"Option {n}.\n\nNew in version 3.{n}.\n\n" for n in range(9)))
    assert look_up(document.whole(), "What is new since 3.4?") is None


def test_a_hit_brings_the_title_of_its_release_unless_its_label_has_it():
    for name, titles in (("flat.md", ["### 1.9.1 (2020-01-01)"]), ("bold.md", ["**v1.9.1**"]), ("keep.md", [])):
        document = changelog(name)
        start = document.markdown.index("- <x1.9.1>")
        assert [title.text for title in companions(Passage(document, start, start + 9))] == titles


def test_versions_are_ordered_as_releases_are():
    ordered = ["1.2.dev1", "1.2a1", "1.2.0-beta.2", "1.2.0-beta.10", "1.2rc1", "v1.2", "1.2a", "1.2p1", "1.2.1", "1.10"]
    assert sorted(set(ordered), key=VersionNumber.parse) == ordered


def headed(*titles):
    """A changelog in which the text of each release is its title's last word."""
    return read("CHANGES.md", "".join(f"## {title}\n\n- <x{title.split()[-1]}>\n\n" for title in titles))


@pytest.mark.parametrize(
    ("titles", "question", "expected"),
    [
        ("6.0.11|Security fixes of 6.0.10|6.0.9|6.0.8", "between 6.0.9 and 6.0.10", "6.0.10"),
        ("The big rewrite, 7.0.0|6.0.10|6.0.9|6.0.8", "since 6.0.10", "7.0.0"),
        ("3.1.0|Works with Node 18.2|3.0.0|2.9.0", "since 3.1.0", ""),
        ("9.5.2023 - 0.4.0|30.4.2023 - 0.3.0|1.10.2022 - 0.2.0", "since 0.2.0", "0.4.0 0.3.0"),
        ("2023.5.9 - 0.4.0|2023.4.30 - 0.3.0|2022.10.1 - 0.2.0", "since 0.3.0", "0.4.0"),
        ("2.0.0+3|2.0.0+2|2.0.0|1.0.0", "since 2.0.0+2", "2.0.0+3"),
        ("5.3.2.RELEASE|5.3.1.RELEASE|5.3.0.RELEASE|5.3.0.RC1", "after 5.3.0", "5.3.2.RELEASE 5.3.1.RELEASE"),
        ("4.0.0-nightly.20240301|4.0-SNAPSHOT|3.2.0|3.1.0", "the latest stable release", "3.2.0"),
        ("4.0.0-beta.2|4.0.0-beta.1", "the latest stable release", ""),
        ("1.2|1.1|1.0|" + "|".join(f"0.{n}" for n in range(9, 0, -1)) + "|2004.2|2004.1", "latest version", "1.2"),
        ("|".join(f"1.0.{n}" for n in range(30, 15, -1)) + "|2.0.0|1.0.15", "latest version", "2.0.0"),
    ],
)
def test_titles_and_versions_of_other_kinds(titles, question, expected):
    assert (released(headed(*titles.split("|")), question) or []) == expected.split()


@given(st.permutations([f"{major}.{minor}.0" for major in (1, 2) for minor in (0, 2, 9, 10)]))
def test_the_order_of_releases_on_the_page_does_not_matter(versions):
    document = headed(*versions)
    assert set(released(document, "between 1.9.0 and 2.2.0")) == {"1.10.0", "2.0.0", "2.2.0"}
    assert released(document, "the latest version") == ["2.10.0"]


def test_a_version_that_is_only_mentioned_leaves_the_question_to_ranking():
    document = read("a.md", "Out now: **mill 1.3**, with oil.\n\n## 1.2\n\nWax.\n\n## 1.1\n\nSoap.\n\n## 1.0\n\nTar.")
    assert look_up(document.whole(), "What changed since 1.2?") is None


@pytest.mark.parametrize("style", ["{day} 1.{n}", "{day}, build {n}"])
@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What changed since 2025-02-10?", "4 3 2"),
        ("changes after 10 February 2025", "4 3"),
        ("since march 2025", "4 3"),
        ("What changed between Jan 1, 2025 and 2025-03-01?", "2"),
        ("changes in 2024", "1"),
        ("the latest changes", "4"),
        ("since 02/03/2025", ""),
    ],
)
def test_releases_by_date(style, question, expected):
    days = {4: "2025-06-01", 3: "2025-03-20", 2: "2025-02-10", 1: "2024-12-24"}
    document = headed(*(style.format(day=day, n=n) for n, day in days.items()))
    assert [last[-1] for last in released(document, question) or []] == expected.split()


def test_a_range_is_read_from_a_question_alone():
    wanted = range_asked("Upgrading from 2.2 to 3.2")
    assert [v for v in ("0.96", "2.2", "2.2.1", "3.0", "3.2", "3.2.1") if wanted.holds(v)] == ["2.2.1", "3.0", "3.2"]
    assert range_asked("How do I install 3.2?") is None
