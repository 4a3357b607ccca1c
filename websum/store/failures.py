"""The ways a store fails, each with its cause and the next step."""

from __future__ import annotations

import errno
import sqlite3
from pathlib import Path

from websum.core.errors import StoreError
from websum.core.refs import Ref

_ELSEWHERE = "or choose another store with WEBSUM_DATA_DIR or WEBSUM_WORKSPACE."
# code: what is said of the store, and the next step
_FAILURES = {
    "store_damaged": (
        "is damaged",
        "Rescue what is intact with `websum export -o pages.jsonl`, move the store aside, and import that file.",
    ),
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


class DamagedVersionError(StoreError):
    """One version's bytes are not those that were saved. The rest of the store is not in doubt."""


def damaged_version(ref: Ref) -> DamagedVersionError:
    hint = f"Fetch the page by its URL again, or remove this version with `websum delete {ref}`."
    return DamagedVersionError("version_damaged", f"The saved text of {ref} is damaged.", hint)


def failure(code: str, path: Path | None) -> StoreError:
    state, hint = _FAILURES[code]
    return StoreError(code, f"The store {path or 'in memory'} {state}.", hint, retryable=code == "store_busy")


def short_cause(error: StoreError) -> str:
    """The cause without the path, for a note beside a page."""
    return f"the store {_FAILURES[error.code][0]}"


def code_of(error: sqlite3.Error | OSError) -> str:
    if isinstance(error, OSError):
        return "store_full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "store_read_only"
    if "no such module" in str(error) or "syntax error" in str(error):
        return "store_unusable"
    # The low byte is the primary code. A missing table, a broken constraint or undecodable text is damage too.
    return _SQLITE_CODES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "store_damaged")
