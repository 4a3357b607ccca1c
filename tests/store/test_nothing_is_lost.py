"""Real processes against one store, and against disks and files that fail."""

import contextlib
import ctypes
import json
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.cli.running import LOOPBACK_WITHOUT_BROWSER, websum
from tests.store.pages import load, noise, save, search
from websum.core.document import View
from websum.core.errors import StoreError
from websum.store import PageKey, upkeep
from websum.store.schema import MIGRATIONS

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and capabilities")


def ready_writers(names, count):
    """Start processes that write once they are sent a line."""
    writers = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.store.writer", name, str(count)],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for name in names
    ]
    for writer in writers:
        assert writer.stdout.readline() == "ready\n"
    return writers


def start_writers(names, count):
    for writer in (writers := ready_writers(names, count)):
        print(file=writer.stdin, flush=True)
    return writers


def assert_whole(store, path, lines):
    for ref, seed in map(str.split, lines):
        assert load(store, ref).markdown == noise(seed)
    assert search(store, noise(seed)[:8])[0].document.ref == ref
    with contextlib.closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
        connection.execute("INSERT INTO chunk_words (chunk_words) VALUES ('integrity-check')")
        assert not connection.execute("SELECT 1 FROM chunks GROUP BY version, first HAVING count(*) > 1").fetchall()


def replies(*commands, before=None):
    """Run commands with --json. With `before`, they share a process of their own, which that function limits."""
    if before is None:
        return [json.loads(websum(*command, "--json").stdout) for command in commands]
    script = f"""if True:
        import contextlib, websum.cli
        for command in {commands!r}:
            with contextlib.suppress(SystemExit):
                websum.cli.cli([*command, "--json"])"""
    command, environment = [sys.executable, "-c", script], os.environ | LOOPBACK_WITHOUT_BROWSER
    environment["PYTHONDONTWRITEBYTECODE"] = "1"  # A limit on file size would cut it short, for every later run.
    done = subprocess.run(command, env=environment, preexec_fn=before, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr
    return list(map(json.loads, done.stdout.splitlines()))


def reply_after_unsaved_fetch(site, cause, command, before=None):
    """Check that a new page is fetched, with a note on why it is not saved. Then return the reply to `command`."""
    reply, second = replies(["fetch", site.add("/new", noise("new", 200), "text/plain")], command, before=before)
    assert reply["status"] == "success" and reply["passages"][0]["text"].strip() == noise("new", 200)
    assert any(note.startswith("Not saved") and cause in note for note in reply["notes"]), reply["notes"]
    return second


@pytest.fixture
def saved(open_store):
    store = open_store()
    pages = [save(store, f"https://example.com/{number}", noise(number)) for number in range(10)]
    store.close()
    return pages[0]


def test_processes_that_create_and_fill_one_store_together_lose_nothing(store, path):
    writers = start_writers("abcd", 24)
    lines = [line for writer in writers for line in writer.communicate(timeout=120)[0].splitlines()]
    assert [writer.returncode for writer in writers] == [0] * 4
    assert len({line.split()[0] for line in lines}) == 96
    assert_whole(store, path, lines)
    assert store.stats()["documents"] == 3


def test_what_another_process_wrote_is_not_taken_for_damage(store, path):
    """From SQLite 3.44 on, the check also reads the full-text index, of which a connection remembers the layout."""
    for writer in ready_writers("abc", 40):
        writer.communicate("\n")
        store.disk.database.check()


def test_killing_writers_leaves_every_ref_they_gave_and_alarms_no_reader(store, path):
    lines = []
    for round_name in "ab":
        writers = start_writers([f"{round_name}{number}" for number in range(3)], 100_000)
        for number, writer in enumerate(writers):
            lines += [writer.stdout.readline() for _ in range(3)]
            time.sleep(0.003 * number)
            writer.kill()
            store.disk.database.check()  # This process reads while the others still write.
            assert store.stats()["problem"] is None
            if number == 1:  # The last writer then dies alone, and leaves its log to whoever opens the store next.
                store.disk.database.close()
        for writer in writers:
            with writer:
                lines += [line for line in writer.stdout if line.endswith("\n")]
    assert_whole(store, path, lines)


def test_a_kill_inside_a_transaction_undoes_it(saved, store, path):
    script = """if True:
        import pathlib, sys
        from websum.store.database import Database
        with Database(pathlib.Path(sys.argv[1])).writing() as connection:
            connection.execute("UPDATE contents SET text = randomblob(1000000)")
            print(flush=True)
            input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as writer:
        writer.stdout.readline()
        writer.kill()
    assert Path(f"{path}-wal").stat().st_size > 1_000_000  # The half-made change did reach the disk.
    assert_whole(store, path, [f"{save(store, 'https://example.com/', noise('after')).ref} after"])
    assert load(store, saved.ref).markdown == saved.markdown


@linux_only
@pytest.mark.parametrize("room", [1000, 34_000])  # Too little to open the store, and too little to save a page.
def test_a_full_disk(site, saved, store, room):
    def limit():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    reply = reply_after_unsaved_fetch(site, "disk", ["fetch", f"{saved.ref}#b1"], limit)
    assert reply["passages"][0]["text"] == saved.span(1, 1).text
    assert store.stats()["versions"] == 10 and store.stats()["problem"] is None


def obey_permissions():
    drop_from_bounding_set, override_permissions = 24, 1  # PR_CAPBSET_DROP and CAP_DAC_OVERRIDE, which root has.
    ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0)


@linux_only
def test_a_read_only_folder(site, saved, path):
    before = path.read_bytes()
    path.parent.chmod(0o500)
    try:
        reply = reply_after_unsaved_fetch(site, "cannot be written", ["fetch", f"{saved.ref}#b1"], obey_permissions)
    finally:
        path.parent.chmod(0o700)
    assert reply["passages"][0]["text"] == saved.span(1, 1).text
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


DAMAGE = {
    "no database": lambda data: b"These are notes, not pages.\n" * 50,
    "one byte": lambda data: b"x",
    "cut short": lambda data: data[: len(data) // 2],
    "a hole": lambda data: data[:-40960] + b"\xff" * 20480 + data[-20480:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_left_untouched(saved, open_store, path, damage):
    path.write_bytes(before := DAMAGE[damage](path.read_bytes()))
    store = open_store()
    page = save(store, "https://example.com/0", "Other text.")
    store.remember("crawl", "key", "1")
    assert load(store, page.ref) is page and page.id != saved.id
    assert "is damaged" in store.stats()["problem"]
    store.close()
    assert path.read_bytes() == before


def test_a_fetch_succeeds_beside_a_damaged_file(site, saved, path):
    path.write_bytes(before := DAMAGE["a hole"](path.read_bytes()))
    reply = reply_after_unsaved_fetch(site, "damaged", ["prune", "--max-size", "1kB"])
    assert reply["error"]["code"] == "store_damaged"
    assert path.read_bytes() == before


def test_changed_bytes_are_never_served_under_a_ref(saved, open_store, path):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE contents SET text = (SELECT text FROM contents WHERE version = 2) WHERE version = 1")
    store = open_store()
    with pytest.raises(StoreError, match=f"{saved.ref} is damaged"):
        load(store, saved.ref)
    assert search(store, noise(0)[:8]) == [] and search(store, noise(1)[:8])
    assert store.is_on_disk(save(store, "https://example.com/later", "The rest of the store is not in doubt."))

    assert store.look_up(PageKey(saved.url), View()).page is None
    assert save(store, saved.url, noise(0)).ref == saved.ref  # The same text mends it.
    assert load(open_store(), saved.ref).markdown == noise(0) and search(store, noise(0)[:8])


def test_moving_a_damaged_file_aside_needs_no_restart(store, path):
    path.parent.mkdir()
    path.write_bytes(DAMAGE["no database"](b""))
    assert not store.is_on_disk(save(store, "https://example.com/", "Before."))
    path.rename(path.with_suffix(".damaged"))
    assert store.is_on_disk(save(store, "https://example.com/", "After."))
    assert store.stats()["problem"] is None


def test_a_store_from_a_newer_version_is_refused(site, saved, open_store, path):
    running = open_store()
    assert upkeep.versions(running.disk)
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    assert not running.is_on_disk(save(running, "https://example.com/", "Text."))
    running.close()
    before = path.read_bytes()
    error = reply_after_unsaved_fetch(site, "newer websum", ["fetch", saved.ref])["error"]
    assert error["code"] == "store_too_new" and "Upgrade" in error["hint"]
    assert path.read_bytes() == before


def test_another_programs_database_is_left_untouched(store, path):
    path.parent.mkdir()
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE recipes (name)")
    before = path.read_bytes()
    assert load(store, save(store, "https://example.com/", "Text.").ref)
    assert "another program" in store.stats()["problem"] and path.read_bytes() == before
