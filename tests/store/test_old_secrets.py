"""Stores of formats 1 and 2, and their exports, that hold made-up secrets which that websum did not recognise."""

import contextlib
import gzip
import io
import json
import re
import sqlite3
from pathlib import Path

import pytest

from tests.store.pages import load, search
from websum.core.document import View
from websum.core.render import as_json
from websum.store import PageKey, exchange, identity_of, upkeep
from websum.store.encoding import decompress

FOLDER = Path(__file__).parent / "formats"
EXPORT = (FOLDER / "1-secrets.jsonl").read_text(encoding="utf-8")
RECORDS = list(map(json.loads, EXPORT.splitlines()))
SECRET = re.compile(rb"(?:[A-Z][a-z]\d){8}")


@pytest.fixture
def old_file(path):
    path.parent.mkdir()
    path.write_bytes(gzip.decompress((FOLDER / "1-secrets.sqlite3.gz").read_bytes()))
    assert len(secrets_in(path)) == 5
    return path


def secrets_in(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        layouts = [decompress(layout) for (layout,) in connection.execute("SELECT layout FROM contents")]
    return set(SECRET.findall(b"".join([*layouts, *(file.read_bytes() for file in path.parent.iterdir())])))


def assert_whole_and_masked(store):
    for record in RECORDS:
        assert load(store, record["ref"]).markdown == record["text"]
    shown = [
        *(store.load(version.ref) for version in upkeep.versions(store.disk)),
        *upkeep.versions(store.disk),
        *search(store, "tides"),
        *map(as_json, exchange.export_records(store.disk)),
    ]
    assert len(shown) == 20 or len(shown) == 19  # Unmigrated, the two keys' pages look like one to a search.
    assert not SECRET.search(repr(shown).encode()) and "?key=TIDE-12" in repr(shown)


def test_they_leave_the_file_and_each_key_still_finds_its_own_page(old_file, store):
    assert_whole_and_masked(store)
    assert not secrets_in(old_file)
    for record in (record for record in RECORDS if "rlkey" in record["url"]):
        key = PageKey("https://example.com/file?rlkey=***", identity_of(record["url"]))
        copy = store.look_up(key, View())
        assert copy.page.document.ref == record["ref"] and store.body(key, copy.source) == record["text"].encode()
    assert exchange.import_lines(store.disk, io.StringIO(EXPORT)) == exchange.ImportReport(unchanged=5)


def test_an_old_export_does_not_bring_them_back(store, path):
    assert exchange.import_lines(store.disk, io.StringIO(EXPORT)) == exchange.ImportReport(imported=5)
    assert_whole_and_masked(store)
    assert not secrets_in(path)


def test_a_store_that_cannot_be_migrated_is_read_as_it_is_and_shows_none(old_file, store):
    store.disk.database.found_damage()
    store.disk.database._file = old_file.stat().st_dev, old_file.stat().st_ino
    before = old_file.read_bytes()
    assert_whole_and_masked(store)
    assert store.look_up(PageKey("https://example.com/page"), View()).source.has_body
    assert old_file.read_bytes() == before


def test_those_that_format_2_missed_leave_too_without_merging_pages(store, path):
    path.parent.mkdir()
    path.write_bytes(gzip.decompress((FOLDER / "2-secrets.sqlite3.gz").read_bytes()))
    export = (FOLDER / "2-secrets.jsonl").read_text(encoding="utf-8")
    assert len(secrets_in(path)) == 3
    for record in map(json.loads, export.splitlines()):
        key = PageKey(SECRET.sub(b"***", record["url"].encode()).decode(), identity_of(record["url"]))
        page = store.look_up(key, View()).page.document
        assert (page.ref, page.markdown, page.leads[0].url) == (record["ref"], record["text"], f"{key.url}&page=2")
    assert not secrets_in(path)
    assert exchange.import_lines(store.disk, io.StringIO(export)) == exchange.ImportReport(unchanged=3)
