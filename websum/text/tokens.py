"""Token counts: tiktoken's once its vocabulary is loaded, and until then an estimate that errs high."""

from __future__ import annotations

import contextlib
import hashlib
import logging
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from websum.runtime.deadline import checkpoint

if TYPE_CHECKING:
    from tiktoken import Encoding

ENCODING = "o200k_base"
# tiktoken names its cached copy after the address it downloads from.
VOCABULARY_URL = f"https://openaipublic.blob.core.windows.net/encodings/{ENCODING}.tiktoken"
_FILE_NAME = hashlib.sha1(VOCABULARY_URL.encode(), usedforsecurity=False).hexdigest()
_FOLDER_VARIABLE = "TIKTOKEN_CACHE_DIR"
_SLICE = 20_000  # tiktoken panics on a million spaces, and is slow on very long words.
_LOCAL_WAIT, _DOWNLOAD_WAIT = 10.0, 1.0

log = logging.getLogger(__name__)


class _Vocabulary:
    """Loads in a daemon thread, because tiktoken downloads with no timeout."""

    def __init__(self) -> None:
        self.encoding: Encoding | None = None
        self.settled = threading.Event()
        self.worth_waiting_until = 0.0
        self._started = threading.Lock()

    def start(self, download: Callable[[str], bytes] | None = None) -> None:
        if self._started.acquire(blocking=False):
            is_local = any(map(os.path.isfile, (vocabulary_path(), _temporary_copy())))
            self.worth_waiting_until = time.monotonic() + (_LOCAL_WAIT if is_local else _DOWNLOAD_WAIT)
            download = None if is_local else download
            threading.Thread(target=self._load, args=[download], name="websum-vocabulary", daemon=True).start()

    def _load(self, download: Callable[[str], bytes] | None) -> None:
        """Load the vocabulary. If that fails, counts stay estimates."""
        try:
            import tiktoken

            with _kept_in(path := vocabulary_path()):
                if download:
                    with contextlib.suppress(Exception):  # tiktoken then tries for itself. It also checks the hash.
                        path.parent.mkdir(parents=True, exist_ok=True)
                        (partial := path.with_suffix(f".{os.getpid()}")).write_bytes(download(VOCABULARY_URL))
                        partial.replace(path)
                self.encoding = tiktoken.get_encoding(ENCODING)
        except Exception as error:
            log.info("Token counts are estimates: the vocabulary did not load (%s).", type(error).__name__)
        finally:
            self.settled.set()


_vocabulary = _Vocabulary()


def vocabulary_path() -> Path:
    """Return the vocabulary's path: in the user's cache folder, unless a variable of tiktoken's names another."""
    from platformdirs import user_cache_path

    return Path(_chosen_folder() or user_cache_path("websum", appauthor=False), _FILE_NAME)


def _chosen_folder() -> str | None:
    return os.environ.get(_FOLDER_VARIABLE) or os.environ.get("DATA_GYM_CACHE_DIR")


def _temporary_copy() -> Path:
    """Where tiktoken puts it when left to itself."""
    return Path(tempfile.gettempdir(), "data-gym-cache", _FILE_NAME)


@contextlib.contextmanager
def _kept_in(path: Path) -> Iterator[None]:
    """tiktoken takes its folder only from the environment, which is put back for a program that uses it too."""
    if _chosen_folder():
        yield
        return
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():  # tiktoken checks the copy against its hash.
            shutil.copyfile(_temporary_copy(), partial := path.with_suffix(f".{os.getpid()}"))
            partial.replace(path)
    if os.access(path, os.R_OK) or os.access(path.parent, os.W_OK):  # A read-only home leaves the temporary folder.
        os.environ[_FOLDER_VARIABLE] = str(path.parent)
    try:
        yield
    finally:
        os.environ.pop(_FOLDER_VARIABLE, None)


def start_loading(download: Callable[[str], bytes] | None = None) -> None:
    """Load the vocabulary in the background. If it is not on this machine, `download` is given its URL."""
    _vocabulary.start(download)


def wait_until_exact(seconds: float | None = None) -> bool:
    """Block while the vocabulary is about to arrive, or for `seconds`. Return whether counts are exact."""
    _vocabulary.start()
    _vocabulary.settled.wait(max(_vocabulary.worth_waiting_until - time.monotonic(), 0) if seconds is None else seconds)
    return _vocabulary.encoding is not None


def count_tokens(text: str, stop_above: int | None = None) -> int:
    """Count `text`. With `stop_above`, a long text is counted only until the total is known to exceed it."""
    if _vocabulary.encoding is None:
        wait_until_exact()
    encoding, total, start = _vocabulary.encoding, 0, 0
    while start < len(text) and (stop_above is None or total <= stop_above):
        checkpoint()
        end = start + (_SLICE if stop_above is None else min(_SLICE, 1000 + 6 * (stop_above - total)))
        if end < len(text):  # A cut before a space falls between tokens.
            end = max(text.rfind(" ", end - 200, end), end - 200)
        piece = text[start:end]
        total += len(encoding.encode_ordinary(piece)) if encoding else _estimate(piece)
        start = end
    return total


def _estimate(text: str) -> int:
    from websum.text.token_estimate import estimate_tokens  # Its patterns are slow to compile, and seldom needed.

    return estimate_tokens(text)
