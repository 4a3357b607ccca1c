import contextlib
import os
import stat
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.store.pages import load, noise, save, search
from websum.convert import markdown_document
from websum.core.document import Block, Metadata, View
from websum.core.download import Download
from websum.core.errors import StoreError
from websum.settings import Settings
from websum.store import PageKey, SavedSource, Store, upkeep
from websum.store.encoding import pack, unpack
from websum.store.pages import RecentDocuments, held_bytes
from websum.store.store import PRUNE_HINT_BYTES

URL = "https://example.com/"
MARKDOWN = st.lists(st.text(st.characters()) | st.sampled_from(["# A", "```", "| a |\n|---|\n| b |", "", "- c"])).map(
    "\n".join
)


@given(MARKDOWN, st.text(st.characters()))
def test_any_document_comes_back_exactly(text, title):
    document = markdown_document(URL, text, Metadata(title))
    assert vars(unpack(pack(document), "", 0)) == vars(document)


@given(MARKDOWN, st.text(st.characters()))
def test_any_document_can_be_saved_indexed_and_removed(text, title):
    with contextlib.closing(Store(Settings(store=False))) as store:
        page = save(store, URL, f"Anchorage.\n\n{text}", title=title)
        assert search(store, "anchorage")[0].document is page
        store._memory.remove(page.id, page.version)
        with store._memory.database.writing() as connection:
            connection.execute("CREATE VIRTUAL TABLE temp.held USING fts5vocab(main, chunk_words, row)")
            assert connection.execute("SELECT term FROM held").fetchall() == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no mode bits")
def test_only_its_owner_can_read_the_store(store, path):
    save(store, URL, "Text.")
    modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in (path.parent, *path.parent.iterdir())}
    assert modes == {"data": 0o700, path.name: 0o600, f"{path.name}-wal": 0o600, f"{path.name}-shm": 0o600}


def test_reading_creates_nothing(store, path):
    assert (search(store, "tide"), store.recall("choice", "key"), store.entries("crawl")) == ([], None, [])
    assert store.stats() == {
        "path": str(path),
        "bytes": 0,
        "documents": 0,
        "versions": 0,
        "problem": None,
        "hint": None,
    }
    assert not path.parent.exists()


def test_a_converter_that_cuts_other_blocks_adds_a_version(store, open_store):
    text = "One.\n\nTwo."
    old = save(store, URL, text)
    new = save(store, URL, text, document=replace(old, blocks=(Block("paragraph", 0, len(text)),)))
    assert (new.id, new.version) == (old.id, 2)
    assert load(open_store(), old.ref).span(1, 1).text == "One."


def test_a_deleted_ref_never_returns_other_text(store, open_store):
    first, second = save(store, URL, "First."), save(store, URL, "Second.")
    other = open_store()
    upkeep.delete(other.disk, upkeep.versions(other.disk)[:1])
    assert load(store, f"ws:{first.id}").markdown == "First."
    assert save(store, URL, "Third.").version == 3
    with pytest.raises(StoreError, match="another version"):
        load(store, second.ref)
    upkeep.delete(other.disk, upkeep.versions(other.disk))
    assert save(store, URL, "Fourth.").id != first.id
    with pytest.raises(StoreError, match="was deleted"):
        load(store, first.ref)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not remove an open file")
def test_a_store_removed_under_a_running_process_starts_anew(store, open_store, path):
    old = save(store, URL, "First.")
    for file in list(path.parent.iterdir()):
        file.unlink()
    new = save(store, URL, "Second.")
    assert new.id != old.id and load(open_store(), new.ref).markdown == "Second."


def test_threads_agree_on_one_version_for_one_text(store):
    with ThreadPoolExecutor(8) as threads:
        pages = list(threads.map(lambda number: save(store, URL, f"Text {number % 4}."), range(40)))
    assert len({page.ref for page in pages}) == len({(page.ref, page.markdown) for page in pages}) == 4


def test_memos_follow_their_document(store, open_store):
    kept, private = save(store, URL, "Kept."), save(store, f"{URL}private", "Private.", withheld="it is private")
    store.remember("choice", "kept", "1", kept)
    store.remember("choice", "private", "2", private)
    store.remember("crawl", "state", "3")
    store.remember("crawl", "state", "4")
    other = open_store()
    assert dict(store.entries("choice")) == {"kept": "1", "private": "2"}
    assert (other.entries("choice"), other.recall("crawl", "state")) == ([("kept", "1")], "4")
    upkeep.delete(other.disk, upkeep.versions(other.disk))
    store.remember("choice", "late", "5", kept)
    store.forget("crawl", "state")
    assert (store.entries("choice"), other.entries("crawl")) == ([("private", "2")], [])


def test_memos_go_to_memory_when_the_disk_fails(open_store, tmp_path):
    (tmp_path / "file").write_text("Not a folder.")
    store = open_store(data_dir=tmp_path / "file" / "data")
    assert "cannot be written to" in store.stats()["problem"]
    store.remember("crawl", "state", "1")
    assert store.recall("crawl", "state") == "1"


def test_a_sites_files_are_a_cache_that_goes_before_any_page(open_store):
    def save_file(store, name, withheld=""):
        key, body = PageKey(f"{URL}{name}", variant="file"), noise(name, 40_000).encode()
        store.save_file(key, SavedSource.of(key, Download(key.url, body), key.url, time.time(), withheld), body)
        return key

    store = open_store()
    page, on_disk, in_memory = (
        save(store, URL, "Text."),
        save_file(store, "a.css"),
        save_file(store, "b.css", "private"),
    )
    assert store.source(in_memory).withheld == "private" and not open_store().source(in_memory)
    bound = store.disk.database.used_bytes() - 100_000
    for dry_run in (True, False):
        assert upkeep.prune(store.disk, older_than=None, max_bytes=bound, dry_run=dry_run).removed == []
        assert bool(store.source(on_disk)) == dry_run
    assert load(open_store(), page.ref) and store.disk.database.used_bytes() <= bound
    with contextlib.closing(Store(Settings(store=False), memory_bytes=500_000)) as small:
        page = save(small, URL, "Text.")
        for name in "abcde":
            save_file(small, name)
            assert small.stats()["bytes"] <= 500_000 and load(small, page.ref)


def test_memory_is_bounded_and_drops_the_oldest():
    with contextlib.closing(Store(Settings(store=False), memory_bytes=500_000)) as store:
        pages = []
        for number in range(60):
            pages.append(save(store, f"{URL}{number}", noise(number)))
            store.remember("crawl", str(number), noise(number))
            assert store.stats()["bytes"] <= 500_000
        assert load(store, pages[-1].ref) is pages[-1] and store.recall("crawl", "59")
        with pytest.raises(StoreError, match="dropped from memory"):
            load(store, pages[0].ref)
        assert load(store, save(store, URL, noise("larger than the bound", 100_000)).ref)


def test_recent_documents_are_bounded():
    pages = [replace(markdown_document(URL, "Text."), id="a", version=number) for number in range(3)]
    recent = RecentDocuments(max_bytes=held_bytes(pages[0]) * 5 // 2)
    recent.keep(pages[0])
    recent.keep(pages[1])
    assert recent.keep(replace(pages[0])) is pages[0]
    recent.keep(pages[2])
    assert [recent.get(f"ws:a@{number}") for number in range(3)] == [pages[0], None, pages[2]]


def test_a_document_that_fills_most_of_the_cache_goes_once_it_is_idle():
    large = replace(markdown_document(URL, "b " * 50_000), id="b", version=1)
    recent = RecentDocuments(max_bytes=held_bytes(large) * 3 // 2, idle_seconds=0.2)
    held = weakref.ref(recent.keep(large))
    del large
    until = time.monotonic() + 20
    while held() and time.monotonic() < until:
        time.sleep(0.01)
    assert held() is None


def test_a_large_store_suggests_pruning(store, path):
    save(store, URL, "Text.")
    store.close()
    assert store.size_hint() is None
    os.truncate(path, PRUNE_HINT_BYTES + 4096)  # Sparse, so it takes no room.
    assert "1.0 GB" in store.size_hint() and "websum prune" in store.size_hint()
    path.unlink()


def test_an_old_page_with_a_rare_word_or_a_fitting_heading_beats_thousands_of_newer_ones(store):
    rare = save(store, f"{URL}rare", "The harbour has one lighthouse.")
    headed = save(store, f"{URL}headed", "# Harbour\n\nHow the harbour was built.")
    save(store, URL, "\n\n".join(f"## Note {number}\n\nThe harbour {'is quiet. ' * 60}" for number in range(2500)))
    assert search(store, "the quiet harbour lighthouse")[0].document is rare
    assert search(store, "harbour")[0].document is headed
    assert len(search(store, "the quiet")) == 10


def sources_held(store, count):
    keys = [PageKey(f"{URL}{number}") for number in range(count)]
    return [store.body(key, store.look_up(key, View()).source) is not None for key in keys]


def test_sources_are_bounded_oldest_first_and_text_is_never_dropped(open_store):
    store = open_store(max_sources_size=0.035)
    pages = [save(store, f"{URL}{number}", noise(number), age=100 - number) for number in range(4)]
    save(store, f"{URL}1", noise(1))  # The site confirms it, so it is the newest.
    pages.append(save(store, f"{URL}4", noise(4)))
    pages.append(save(store, f"{URL}5", noise(5, 20_000)))  # Larger than the bound on its own.
    assert sources_held(store, 6) == [False, True, False, True, True, False]
    other = open_store()
    assert all(load(other, page.ref).markdown == page.markdown for page in pages)
    save(store, f"{URL}0", noise(0))
    assert sources_held(store, 5) == [True, True, False, False, True]


def test_a_store_far_past_the_bound_comes_down_to_it_and_shrinks(open_store, path, monkeypatch):
    monkeypatch.setattr("websum.store.sources._DROPPED_AT_ONCE", 20_000)
    monkeypatch.setattr("websum.store.store._SPARE_PAGES", 0)
    earlier = open_store()
    for number in range(12):
        save(earlier, f"{URL}{number}", noise(number), document=markdown_document(URL, "Short."))
    earlier.close()
    size, store = path.stat().st_size, open_store(max_sources_size=0)
    store._tidy(lambda: True)
    assert not any(sources_held(store, 12))
    store.close()
    assert path.stat().st_size < size - 80_000
