import contextlib
import json
import sys

import pytest
from click.testing import CliRunner

from tests.store.pages import load, noise, save, search
from websum.cli import cli
from websum.core.document import View
from websum.store import PageKey, Store

URL, DAY = "https://example.com/tides", 86400


@pytest.fixture
def store(make_settings):
    with contextlib.closing(Store(make_settings())) as store:
        yield store


@pytest.fixture
def pages(store):
    return [
        save(store, URL, "# Tides\n\nHigh at noon.", age=40 * DAY, title="Tides"),
        save(store, URL, "# Tides\n\nHigh at \x1b[31mone.", age=20 * DAY, title="Tides \x1b]0;owned\x07\nagain"),
        save(store, URL, "High.", age=10 * DAY, view=View(selector="p")),
        save(store, "https://example.org/", "Moorings.", title="Moorings"),
    ]


def run(*arguments, code=0, **options):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == code, result.output
    assert "\x1b" not in result.output and "\x07" not in result.output
    return result


def data(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)["data"]


def refs(rows):
    return [row["ref"] for row in rows]


def test_list(pages):
    assert [line.split()[0] for line in run("list", color=True).stdout.splitlines()] == [p.ref for p in pages[:0:-1]]
    assert [page["versions"] for page in data("list")["pages"]] == [1, 1, 2]
    assert refs(data("list", " MOORINGS")["pages"]) == refs(data("list", "--limit", 1)["pages"]) == [pages[3].ref]
    assert data("list", "-w", "other")["pages"] == []


def test_versions(pages):
    assert refs(data("versions", "EXAMPLE.com/tides#top")["versions"]) == [page.ref for page in pages[2::-1]]
    assert refs(data("versions", f"{pages[0].ref}#b1")["versions"]) == [pages[1].ref, pages[0].ref]
    missing = run("versions", "https://user_a:hunter2@example.net/", code=1).stderr
    assert "websum list" in missing and "hunter2" not in missing


def test_diff(pages):
    old, new = pages[0].ref, pages[1].ref
    expected = f"--- {old}\n+++ {new}\n@@ -1,3 +1,3 @@\n # Tides\n \n-High at noon.\n+High at [31mone.\n"
    for arguments in ([URL], [old], [new], [old, new]):
        assert run("diff", *arguments, color=True).stdout == expected
    assert data("diff", new, old)["diff"].endswith("+High at noon.")
    assert data("diff", old, old)["added"] == 0
    assert "only version" in run("diff", "example.org", code=1).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_export_and_import_as_editors_and_shells_save_the_file(pages, tmp_path, encoding):
    lines, file = run("export").stdout, tmp_path / "pages.jsonl"
    file.write_bytes(lines.replace("\n", " \r\n\r\n").encode(encoding))
    assert data("import", file, "-w", "copy") == {"imported": 4, "unchanged": 0, "rejected": []}
    assert run("export", "-w", "copy").stdout == lines


def test_export_to_a_file(pages, tmp_path):
    file = tmp_path / "pages.jsonl"
    assert data("export", "example.org", pages[0].ref, "-o", file)["exported"] == 2
    assert {json.loads(line)["ref"] for line in file.read_text().splitlines()} == {pages[0].ref, pages[3].ref}
    assert sys.platform == "win32" or file.stat().st_mode & 0o777 == 0o600
    assert "cannot be written" in run("export", "-o", tmp_path / "missing" / "pages.jsonl", code=1).stderr


def test_an_empty_workspace_does_not_replace_an_earlier_export(pages, tmp_path):
    file = tmp_path / "pages.jsonl"
    assert data("export", "-w", "mistyped", "-o", file)["exported"] == 0
    run("export", "-o", file)
    assert "was left as it is" in run("export", "-w", "mistyped", "-o", file, code=2).stderr
    assert len(file.read_text().splitlines()) == 4


def test_import_names_bad_lines(pages, tmp_path):
    lines = run("export").stdout
    partial = run("import", "-w", "copy", input=f"{lines}{lines[:50]}\n[]\n", code=3).stderr
    assert "Line 5: not JSON" in partial and "Line 6: not a line" in partial and "Imported 4 versions" in partial
    assert "No line could be imported" in run("import", input=b"\x00\xff", code=1).stderr
    assert "cannot be read" in run("import", tmp_path / "missing.jsonl", code=1).stderr


def test_delete(pages, store):
    assert len(data("delete", URL, "--dry-run")["deleted"]) == 3
    run("delete", f"{pages[0].ref}#b1", code=2)
    run("delete", URL, "example.net", code=1)
    assert store.stats()["versions"] == 4
    assert refs(data("delete", pages[1].ref)["deleted"]) == [pages[1].ref]
    assert load(store, f"ws:{pages[0].id}").ref == pages[0].ref
    run("delete", URL)
    assert refs(data("list")["pages"]) == [pages[3].ref]


def test_a_local_file_is_named_as_it_was_fetched(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = save(store, (tmp_path / "my notes.txt").as_uri(), "Moorings.")
    assert refs(data("versions", "my notes.txt")["versions"]) == [page.ref]
    assert refs(data("delete", "./my notes.txt")["deleted"]) == [page.ref]


def test_a_deleted_page_leaves_no_trace_in_the_files(store, tmp_path):
    save(store, "https://example.com/confidential", "Qzxwvkj.", title="Confidential")
    save(store, URL, noise(1))
    assert search(store, "qzxwvkj")

    def traces():
        held = b"".join(file.read_bytes() for file in (tmp_path / "data").iterdir()).lower()
        return [word for word in (b"confidential", b"zxwvkj") if word in held]

    store.close()
    assert len(traces()) == 2
    run("delete", "example.com/confidential")
    assert traces() == []


def test_prune_by_age(pages):
    run("prune", code=2)
    planned = data("prune", "--older-than", "15d", "--dry-run")["deleted"]
    assert refs(planned) == [pages[0].ref, pages[1].ref]
    assert data("prune", "--older-than", "15 days")["deleted"] == planned
    assert refs(data("list")["pages"]) == [pages[3].ref, pages[2].ref]


def test_prune_by_size_takes_the_oldest_and_shrinks_the_file(store, tmp_path):
    saved = [save(store, f"{URL}/{number}", noise(number), age=100 - number).ref for number in range(40)]
    search(store, "indexing")
    store.close()
    planned = refs(data("prune", "--max-size", "1MB", "--dry-run")["deleted"])
    deleted = refs(data("prune", "--max-size", "1MB")["deleted"])
    assert deleted == saved[: len(deleted)] and planned == deleted[: len(planned)] and len(deleted) <= len(planned) + 3
    assert 800_000 < (tmp_path / "data" / "default.sqlite3").stat().st_size <= 1_000_000


def test_prune_by_size_drops_cached_downloads_before_any_text(store):
    saved = [save(store, f"{URL}/{number}", noise(number), age=100 - number).ref for number in range(40)]
    search(store, "indexing")
    bound = store.disk.database.used_bytes() - 200_000
    assert not data("prune", "--max-size", f"{bound}B", "--dry-run")["deleted"]
    assert not data("prune", "--max-size", f"{bound}B")["deleted"]
    assert store.disk.database.used_bytes() <= bound and all(load(store, ref) for ref in saved)
    assert [store.source(PageKey(f"{URL}/{number}")).has_body for number in (0, 39)] == [False, True]


def test_the_store_being_off_is_said():
    assert "WEBSUM_STORE" in run("list", env={"WEBSUM_STORE": "off"}, code=1).stderr
