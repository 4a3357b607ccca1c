"""The upkeep commands on a store that is damaged: one version of it, any page of its file, or its end."""

import contextlib
import json
import sqlite3

import pytest

from tests.cli.test_upkeep import data, run
from tests.store.pages import load, noise, save, search
from websum.core.errors import StoreError
from websum.store import Store, exchange
from websum.store.exchange import Damage
from websum.store.pages import PageDatabase

PAGE_BYTES = 4096


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data" / "default.sqlite3"


@pytest.fixture
def texts(make_settings):
    """By ref, oldest first."""
    with contextlib.closing(Store(make_settings())) as store:
        pages = [save(store, f"https://example.com/{n}", noise(n, 600), age=100 - n) for n in range(8)]
        search(store, "indexing")
    return {page.ref: page.markdown for page in pages}


@pytest.fixture
def damaged_ref(texts, path):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE contents SET text = substr(text, 1, 100) WHERE version = 4")
    return list(texts)[3]


def texts_in(lines):
    return {record["ref"]: record["text"] for record in map(json.loads, lines.splitlines())}


def test_export_rescues_the_rest_and_names_a_damaged_version(texts, damaged_ref, tmp_path):
    del texts[damaged_ref]
    printed, written = run("export", code=3), run("export", "-o", tmp_path / "pages.jsonl", code=3)
    assert texts_in(printed.stdout) == texts_in((tmp_path / "pages.jsonl").read_text()) == texts
    assert damaged_ref in printed.stderr and damaged_ref in written.stderr and "Exported 7" in written.stderr
    assert len(texts_in(run("export", damaged_ref, "example.com/0", code=3).stdout)) == 1
    assert run("check", code=3).stdout.split() == [damaged_ref]


def test_a_damaged_version_is_deleted_with_its_words(texts, damaged_ref, make_settings, path):
    run("delete", damaged_ref)
    assert data("check") == {"intact": 7, "damaged": [], "file_damaged": False}
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE VIRTUAL TABLE temp.held USING fts5vocab(main, chunk_words, row)")
        words = {term for (term,) in connection.execute("SELECT term FROM held")}
    assert len(words) > 4000 and not words & set(texts.pop(damaged_ref).split())
    with contextlib.closing(Store(make_settings())) as store:
        assert all(search(store, text[:8])[0].document.ref == ref for ref, text in texts.items())


def test_prune_goes_past_a_damaged_version(texts, damaged_ref):
    assert [row["ref"] for row in data("prune", "--older-than", "1s")["deleted"]] == list(texts)


def test_prune_says_what_it_deleted_before_it_was_stopped(texts, monkeypatch):
    remove = PageDatabase.remove

    def remove_until_the_third(pages, document_id, version):
        if document_id in list(texts)[2]:
            raise StoreError("store_busy", "The store is locked.", "Try again.")
        remove(pages, document_id, version)

    monkeypatch.setattr(PageDatabase, "remove", remove_until_the_third)
    stopped = run("prune", "--older-than", "1s", code=3)
    assert [line.split()[0] for line in stopped.stdout.splitlines()] == list(texts)[:2]
    assert "Deleted 2 versions" in stopped.stderr and "locked" in stopped.stderr and len(data("list")["pages"]) == 6


def test_an_export_mends_a_damaged_version(texts, path, make_settings):
    backup = run("export").stdout
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("DELETE FROM contents WHERE version = 1")
    assert data("import", input=backup) == {"imported": 1, "unchanged": 7, "rejected": []}
    with contextlib.closing(Store(make_settings())) as store:
        assert {ref: load(store, ref).markdown for ref in texts} == texts


@pytest.mark.parametrize("lost_bytes", [1, 1000, PAGE_BYTES, 3 * PAGE_BYTES])
def test_a_file_that_was_cut_short_gives_its_pages_back(texts, path, lost_bytes, monkeypatch):
    monkeypatch.setattr("websum.store.database._CHECKED_BYTES", 0)  # As for a large store.
    path.write_bytes(before := path.read_bytes()[:-lost_bytes])
    assert "websum export" in run("prune", "--older-than", "1s", code=1).stderr
    rescued = run("export", code=3)
    assert texts_in(rescued.stdout) == texts and "is damaged" in rescued.stderr
    assert data("import", "-w", "new", input=rescued.stdout)["imported"] == 8 and path.read_bytes() == before


def test_whichever_page_of_the_file_is_lost_each_version_is_rescued_or_named(texts, path, make_settings):
    whole, total = path.read_bytes(), 0
    for start in range(PAGE_BYTES, len(whole), PAGE_BYTES):
        path.write_bytes(whole[:start] + bytes(PAGE_BYTES) + whole[start + PAGE_BYTES :])
        damage = Damage()
        with contextlib.closing(Store(make_settings())) as store:
            rescued = {r["ref"]: r["text"] for r in exchange.export_records(store.disk, None, damage)}
        assert rescued.items() <= texts.items()
        assert {*rescued, *damage.lost} == set(texts) or not rescued, start
        assert damage.in_file or damage.lost or rescued == texts
        total += len(rescued)
    assert total > 0.85 * len(texts) * len(whole) / PAGE_BYTES


def test_a_file_that_is_no_database_leaves_an_earlier_export_alone(texts, path, tmp_path):
    run("export", "-o", file := tmp_path / "pages.jsonl")
    path.write_bytes(b"These are notes, not pages.\n" * 50)
    assert "Nothing could be exported" in run("export", "-o", file, code=1).stderr
    assert texts_in(file.read_text()) == texts
