"""A small store of each format version, beside its export. They are made once and never again.

After adding a migration, add its pair with: python -m tests.store.test_formats
"""

import contextlib
import gzip
import io
import json
import sqlite3
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from tests.store.pages import load, save, search
from websum.convert import markdown_document
from websum.core.document import Metadata, View
from websum.core.render import as_json
from websum.settings import Settings
from websum.store import PageKey, Store, exchange, upkeep
from websum.store.schema import MIGRATIONS

FOLDER, URL = Path(__file__).parent / "formats", "https://example.com/tides"
PAGE = """# Tides

High water is at noon, says [the chart](https://example.com/chart).

| Port | Height |
|---|---|
| Åland | 0.3 m |

```python
height = 0.3
```

## Größe, 潮汐 and น้ำขึ้น

- ज्वार, Приливы, παλίρροια, القَمَر, ｶﾚﾝﾀﾞｰ, 조수"""
every_format = pytest.mark.parametrize("number", range(1, len(MIGRATIONS) + 1))


def make_pair():
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Settings(data_dir=folder))
        save(store, URL, "# Tides\n\nA first draft.", age=60)
        page = markdown_document(URL, PAGE, Metadata("Tides", "user_a", "2026-01-05", "en", URL))
        page = replace(page, blocks=tuple(block._replace(page=2, anchors=("top",)) for block in page.blocks))
        store.remember("choice", "key", "[2]", save(store, URL, PAGE, document=page))
        save(store, URL, "A withdrawn version.")
        upkeep.delete(store.disk, upkeep.versions(store.disk)[:1])
        save(store, URL, PAGE, document=page)
        save(store, URL, PAGE, view=View(selector="p"), document=markdown_document(URL, "High water."))
        search(store, "indexing")
        lines = [as_json(record) + "\n" for record in exchange.export_records(store.disk, upkeep.versions(store.disk))]
        store.close()
        with (FOLDER / f"{len(MIGRATIONS)}.sqlite3.gz").open("xb") as file:
            file.write(gzip.compress(Path(folder, "default.sqlite3").read_bytes(), mtime=0))
        (FOLDER / f"{len(MIGRATIONS)}.jsonl").write_text("".join(lines), encoding="utf-8")


@pytest.fixture
def old_store(number, store, path):
    path.parent.mkdir()
    path.write_bytes(gzip.decompress((FOLDER / f"{number}.sqlite3.gz").read_bytes()))
    return store


@pytest.fixture
def export(number):
    return (FOLDER / f"{number}.jsonl").read_text(encoding="utf-8")


def query(path, *statements):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return [connection.execute(statement).fetchall() for statement in statements][-1]


@every_format
def test_every_ref_returns_what_it_did(old_store, open_store, export):
    importer = open_store(workspace="imported")
    assert exchange.import_lines(importer.disk, io.StringIO(export)) == exchange.ImportReport(imported=3)
    for record in map(json.loads, export.splitlines()):
        for page in (load(old_store, record["ref"]), load(importer, record["ref"])):
            assert (page.markdown, page.metadata.title) == (record["text"], record["metadata"]["title"])
            assert [block.start for block in page.blocks] == record["blocks"]["start"]


@every_format
def test_it_is_searched_reused_and_added_to(old_store):
    copy = old_store.look_up(PageKey(URL), View())
    page = copy.page.document
    assert page.span(3, 3).text == "| Port | Height |\n|---|---|\n| Åland | 0.3 m |"
    assert (page.blocks[0].anchors, page.blocks[0].page, page.metadata.author) == (("top",), 2, "user_a")
    assert old_store.body(PageKey(URL), copy.source) == PAGE.encode()
    assert old_store.recall("choice", "key") == "[2]"
    for word in ("heights", "aland", "grösse", "潮汐", "น้ำ", "ज्वार", "приливы", "القمر", "カレンダー", "조수"):
        assert search(old_store, word)[0].document is page
    assert save(old_store, URL, PAGE, document=replace(page, id="", version=0)).ref == page.ref
    assert save(old_store, URL, "Later.").ref == f"ws:{page.id}@4"  # The third was deleted.


@every_format
def test_todays_words_still_empty_its_index(old_store, path):
    upkeep.delete(old_store.disk, upkeep.versions(old_store.disk))
    vocabulary = "CREATE VIRTUAL TABLE temp.held USING fts5vocab(main, chunk_words, row)"
    assert query(path, vocabulary, "SELECT term FROM held") == []


@every_format
def test_it_migrates_to_the_schema_of_a_new_store(old_store, open_store, path):
    for store in (old_store, open_store(workspace="new")):
        save(store, URL, "Later.")
    schema = "SELECT name, sql FROM sqlite_master WHERE name NOT LIKE 'chunk_words_%' ORDER BY name"
    assert query(path, schema) == query(path.with_stem("new"), schema)


@pytest.mark.parametrize("number", [len(MIGRATIONS)])
def test_a_whole_file_that_lacks_a_column_is_not_called_damaged(old_store, path):
    query(path, "ALTER TABLE sources DROP COLUMN withheld")
    assert not old_store.is_on_disk(save(old_store, URL, "Later."))
    problem = old_store.stats()["problem"]
    assert "other tables" in problem and "websum export" in problem and "damaged" not in problem
    damage = exchange.Damage()
    assert len(list(exchange.export_records(old_store.disk, None, damage))) == 3 and damage == exchange.Damage()


@every_format
def test_one_that_cannot_be_migrated_is_not_called_damaged_by_a_trial_prune(old_store, monkeypatch):
    def refuse(connection):
        raise PermissionError

    monkeypatch.setattr("websum.store.database._use_write_ahead_log", refuse)
    assert len(upkeep.prune(old_store.disk, older_than=None, max_bytes=1, dry_run=True).removed) == 3


if __name__ == "__main__":
    make_pair()
