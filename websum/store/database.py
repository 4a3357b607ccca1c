"""One SQLite database: opening and migrating it, transactions, naming its failures, and leaving a bad file alone."""

from __future__ import annotations

import errno
import os
import re
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from websum.core.errors import StoreError
from websum.store.schema import APPLICATION_ID, MIGRATIONS

BUSY_SECONDS = 5.0  # How long to wait for another process's lock.
_CHECKED_BYTES = 8_000_000  # A file up to this size is checked whole on opening. A larger one would delay each start.
_LOG_BYTES = 8_000_000  # The write-ahead log is cut back to this size.

_ELSEWHERE = "or choose another store with WEBSUM_DATA_DIR or WEBSUM_WORKSPACE."
_BY_EXPORT = "with `websum export -o pages.jsonl`, move the store aside, and import that file."
# Each way in which a store fails, with what is said of the store and the next step.
_FAILURES = {
    "store_damaged": ("is damaged", f"Rescue what is intact {_BY_EXPORT}"),
    "store_altered": ("has other tables than websum expects", f"Carry its pages over {_BY_EXPORT}"),
    "store_foreign": ("is another program's database", f"It was left untouched. Move it aside, {_ELSEWHERE}"),
    "store_too_new": ("was written by a newer websum", f"It was left untouched. Upgrade websum, {_ELSEWHERE}"),
    "store_full": ("has no room on its disk", f"Free some space, {_ELSEWHERE}"),
    "store_read_only": ("cannot be written to", f"Check the permissions of its folder, {_ELSEWHERE}"),
    "store_busy": ("is locked by another process", "Try again when that has finished."),
    "store_io": ("is on a full or failing disk", f"Free some space, {_ELSEWHERE}"),
    "store_unusable": ("cannot be used by this SQLite", "Use a Python whose SQLite is 3.35 or newer, with FTS5."),
}
_SQLITE_CODES = {
    sqlite3.SQLITE_FULL: "store_full",
    sqlite3.SQLITE_READONLY: "store_read_only",
    sqlite3.SQLITE_CANTOPEN: "store_read_only",
    sqlite3.SQLITE_PERM: "store_read_only",
    sqlite3.SQLITE_BUSY: "store_busy",
    sqlite3.SQLITE_LOCKED: "store_busy",
    sqlite3.SQLITE_PROTOCOL: "store_busy",
    sqlite3.SQLITE_IOERR: "store_io",
    sqlite3.SQLITE_NOMEM: "store_io",
}


class Database:
    """One SQLite file, or a database in memory when `path` is None.

    A statement joins the transaction that its thread has open, and otherwise has one of its own. Threads may share a
    Database. Every failure of SQLite or of the disk comes out as a StoreError.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path and path.absolute()
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._file: tuple[int, int] | None = None  # Device and inode of what the connection has open.
        self._damaged = False
        self._in_transaction: sqlite3.Connection | None = None  # Only the thread that holds the lock sees it set.

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._lock, self._joined() or self.reading() as connection:
            return _execute(connection, query, values).fetchall()

    def row(self, query: str, *values: object) -> sqlite3.Row | None:
        return next(iter(self.rows(query, *values)), None)

    def number(self, query: str, *values: object) -> int:
        """Return the first value of the first row, or 0."""
        return int(row[0] or 0) if (row := self.row(query, *values)) else 0

    def run(self, statement: str, *values: object) -> sqlite3.Cursor:
        """Run a statement that writes."""
        with self._lock, self._joined() or self.writing() as connection:
            return _execute(connection, statement, values)

    def put(self, table: str, **columns: object) -> None:
        """Add a row. If one with the same unique key is there, set these columns of that one."""
        names, marks = ", ".join(columns), ", ".join("?" * len(columns))
        renewed = ", ".join(f"{name} = excluded.{name}" for name in columns)
        self.run(
            f"INSERT INTO {table} ({names}) VALUES ({marks}) ON CONFLICT DO UPDATE SET {renewed}", *columns.values()
        )

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Open a transaction on one consistent snapshot. A missing store reads as empty, and is not created."""
        with self._lock, self._as_store_errors():
            try:
                with self._as_store_errors():
                    connection = self._open(create=False)
            except StoreError as error:
                connection = self._open_read_only(error)
            try:
                with self._transaction(connection, "BEGIN"):
                    yield connection
            finally:
                if connection is not self._connection:
                    connection.close()

    @contextmanager
    def writing(self, *, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """Open a write transaction. With `durable` the commit waits for the disk, and so survives a power cut."""
        with self._lock, self._as_store_errors():
            connection = self._open(create=True)
            if durable:
                connection.execute("PRAGMA synchronous = FULL")
            try:
                with self._transaction(connection, "BEGIN IMMEDIATE"):
                    yield connection
            finally:
                if durable:
                    connection.execute("PRAGMA synchronous = NORMAL")

    def shrink(self) -> None:
        """Hand freed pages back to the disk, a little at a time, so that other writers get their turns."""
        while self.shrink_some(spare=0):
            time.sleep(0.01)
        with self._lock, self._as_store_errors():
            self._open(create=True).execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def shrink_some(self, spare: int) -> bool:
        """Hand back some of the free pages, if there are more than `spare`. Return whether any went."""
        if (free := self.number("PRAGMA freelist_count")) <= spare:
            return False
        with self._lock, self._as_store_errors():
            self._open(create=True).executescript("PRAGMA incremental_vacuum(2000)")
            return self.number("PRAGMA freelist_count") < free

    def used_bytes(self) -> int:
        with self.reading():
            pages = self.number("PRAGMA page_count") - self.number("PRAGMA freelist_count")
            return pages * self.number("PRAGMA page_size")

    def file_bytes(self) -> int:
        return _size(self.path) + _size(Path(f"{self.path}-wal")) if self.path else 0

    def problem(self) -> StoreError | None:
        """Return what would keep a page from being saved, as far as that shows without writing."""
        if self.path is None:
            return None
        try:
            with self._lock, self._as_store_errors():
                if _file_id(self.path):
                    self._open(create=False)
        except StoreError as error:
            return error
        folder = next((folder for folder in self.path.parents if _file_id(folder)), self.path.parent)
        needed = [folder, self.path] if _file_id(self.path) else [folder]
        writable = folder.is_dir() and all(os.access(path, os.W_OK) for path in needed)
        return None if writable else _failure("store_read_only", self.path)

    def check(self) -> None:
        """Read the whole file, and raise if it is damaged."""
        with self.reading():
            is_whole = not self._damaged and self._is_whole()
        if not is_whole:
            raise self.found_damage()

    def found_damage(self) -> StoreError:
        """Stop writing to this file. What can still be read from it is still served."""
        with self._lock:
            self._damaged = self.path is not None
            if self._damaged and self._connection:
                self._close_untouched(self._connection)
                self._connection = None
        return _failure("store_damaged", self.path)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _joined(self) -> AbstractContextManager[sqlite3.Connection] | None:
        return nullcontext(self._in_transaction) if self._in_transaction else None

    def _is_whole(self) -> bool:
        # SQLite checks a full-text index by the layout that this connection last saw, and so takes another process's
        # writes for damage. A search in the same transaction makes it look again.
        for (table,) in self.rows("SELECT name FROM sqlite_master WHERE sql LIKE '%USING fts5%'"):
            self.rows(f'SELECT rowid FROM "{table}" WHERE "{table}" MATCH ? LIMIT 1', "x")
        return bool(self.rows("PRAGMA quick_check(1)")[0][0] == "ok")

    def _open(self, *, create: bool) -> sqlite3.Connection:
        """Return the connection, opening and migrating the file first if need be."""
        if self.path is None:
            self._connection = self._connection or _empty_store()
            return self._connection
        if (file := _file_id(self.path)) != self._file:  # Moved aside or replaced while this process ran.
            self.close()
            self._file, self._damaged = file, False
        if self._damaged:
            raise _failure("store_damaged", self.path)
        if self._connection:
            return self._connection
        if file is None:
            if not create:
                return _empty_store()
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):  # SQLite gives its side files the same mode.
                self.path.touch(mode=0o600, exist_ok=False)
            self._file = _file_id(self.path)
        connection = _connect(f"{self.path.as_uri()}?mode=rw")
        try:
            self._prepare(connection)
        except BaseException:
            self._close_untouched(connection)
            raise
        self._connection = connection
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        """Refuse a foreign or damaged file, then configure the connection and bring the format up to date."""
        assert self.path
        with self._transaction(connection, "BEGIN"):
            version = self.number("PRAGMA user_version")
            is_blank = version == 0 and not self.number("SELECT count(*) FROM sqlite_master")
            if not is_blank and self.number("PRAGMA application_id") != APPLICATION_ID:
                raise _failure("store_foreign", self.path)
            # SQLite pads a last page that was cut short with zeros, and reads a file of one byte as an empty database.
            is_cut = _size(self.path) % self.number("PRAGMA page_size")
            if is_cut and not _size(Path(f"{self.path}-wal")):  # A log may still hold the whole page.
                raise self.found_damage()
            if _size(self.path) <= _CHECKED_BYTES and not self._is_whole():
                raise self.found_damage()
        if is_blank:
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        _use_write_ahead_log(connection)
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
        if version < len(MIGRATIONS):
            with self._transaction(connection, "BEGIN IMMEDIATE"):
                _migrate(connection)
            if not is_blank:  # The file holds what a migration overwrote until the log is copied into it.
                connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def _open_read_only(self, cause: StoreError) -> sqlite3.Connection:
        """Open a file that cannot be written to or migrated, or raise `cause` if it cannot even be read."""
        if self.path is None or cause.code in ("store_foreign", "store_too_new", "store_unusable"):
            raise cause
        # Even a reader of a WAL database creates side files. With no log to replay, `immutable` does without them.
        options = "mode=ro" if _size(Path(f"{self.path}-wal")) else "immutable=1"
        with suppress(sqlite3.Error):
            connection = _connect(f"{self.path.as_uri()}?{options}")
            with suppress(sqlite3.Error):
                connection.execute("PRAGMA writable_schema = ON")  # Or a file that was cut short is refused whole.
                if connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID:
                    return connection
            connection.close()
        raise cause

    def _close_untouched(self, connection: sqlite3.Connection) -> None:
        """Close without changing the file. SQLite would copy the log into it, unless a reader closes last."""
        assert self.path
        last = None
        if _size(Path(f"{self.path}-wal")):
            with suppress(sqlite3.Error):
                last = _connect(f"{self.path.as_uri()}?mode=ro")
                last.execute("PRAGMA user_version")
        connection.close()
        if last:
            last.close()

    @contextmanager
    def _transaction(self, connection: sqlite3.Connection, begin: str) -> Iterator[None]:
        connection.execute(begin)
        self._in_transaction = connection
        try:
            # Each time, because a newer websum may migrate the store while this one runs.
            if self.number("PRAGMA user_version") > len(MIGRATIONS):
                raise _failure("store_too_new", self.path)
            yield
            connection.rollback() if begin == "BEGIN" else connection.commit()  # After damage, only the first works.
        except BaseException:
            with suppress(sqlite3.Error):
                connection.rollback()
            raise
        finally:
            self._in_transaction = None

    @contextmanager
    def _as_store_errors(self) -> Iterator[None]:
        """Turn the errors of SQLite and of the disk into StoreErrors."""
        try:
            yield
        except sqlite3.ProgrammingError:
            raise  # A bug, which must not pass for a bad disk.
        except (sqlite3.Error, OSError) as error:
            code = _failure_code(error)
            if code == "store_altered" and self._damaged:  # The damage took the table's definition.
                code = "store_damaged"
            raise (self.found_damage() if code == "store_damaged" else _failure(code, self.path)) from error


def _execute(connection: sqlite3.Connection, statement: str, values: tuple[object, ...]) -> sqlite3.Cursor:
    """Run a statement. Undecodable headers and arguments leave lone surrogates, which SQLite takes only escaped."""
    escaped = [
        value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value for value in values
    ]
    return connection.execute(statement, escaped)


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA temp_store = MEMORY")
    return connection


def _empty_store() -> sqlite3.Connection:
    connection = _connect(":memory:")
    _migrate(connection)
    return connection


def _migrate(connection: sqlite3.Connection) -> None:
    for migration in MIGRATIONS[connection.execute("PRAGMA user_version").fetchone()[0] :]:
        for step in migration:
            connection.execute(step) if isinstance(step, str) else step(connection)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """Switch to WAL mode, retrying while other processes hold the lock, for which SQLite does not wait itself."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if _failure_code(error) != "store_busy" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _file_id(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _failure(code: str, path: Path | None) -> StoreError:
    state, hint = _FAILURES[code]
    return StoreError(code, f"The store {path or 'in memory'} {state}.", hint, retryable=code == "store_busy")


def short_cause(error: StoreError) -> str:
    """Return a failure's cause without the store's path, for a note beside a page."""
    return f"the store {_FAILURES[error.code][0]}"


def _failure_code(error: sqlite3.Error | OSError) -> str:
    if isinstance(error, OSError):
        return "store_full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "store_read_only"
    if "no such module" in str(error) or "syntax error" in str(error):
        return "store_unusable"
    if re.search(r"no such (?:table|column)|has no column", str(error)):  # Another program or build changed them.
        return "store_altered"
    # The low byte is the primary code. A broken constraint or undecodable text is damage too.
    return _SQLITE_CODES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "store_damaged")
