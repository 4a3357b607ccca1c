"""Token counts: tiktoken's once its vocabulary is loaded, and until then an estimate that errs high."""

from __future__ import annotations

import hashlib
import logging
import os
import tempfile
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tiktoken import Encoding

ENCODING = "o200k_base"
# tiktoken names its cached copy after the address it downloads from.
VOCABULARY_URL = f"https://openaipublic.blob.core.windows.net/encodings/{ENCODING}.tiktoken"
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

    def start(self) -> None:
        if self._started.acquire(blocking=False):
            self.worth_waiting_until = time.monotonic() + (
                _LOCAL_WAIT if vocabulary_path().is_file() else _DOWNLOAD_WAIT
            )
            threading.Thread(target=self._load, name="websum-vocabulary", daemon=True).start()

    def _load(self) -> None:
        try:
            import tiktoken

            self.encoding = tiktoken.get_encoding(ENCODING)
        except Exception as error:
            log.info("Token counts are estimates: the vocabulary did not load (%s).", type(error).__name__)
        finally:
            self.settled.set()


_vocabulary = _Vocabulary()


def vocabulary_path() -> Path:
    folder = os.environ.get("TIKTOKEN_CACHE_DIR") or os.environ.get("DATA_GYM_CACHE_DIR")
    name = hashlib.sha1(VOCABULARY_URL.encode(), usedforsecurity=False).hexdigest()
    return Path(folder or Path(tempfile.gettempdir(), "data-gym-cache"), name)


def start_loading() -> None:
    _vocabulary.start()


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
        end = start + _SLICE
        if end < len(text):  # A cut before a space falls between tokens.
            end = max(text.rfind(" ", end - 200, end), end - 200)
        piece = text[start:end]
        total += len(encoding.encode_ordinary(piece)) if encoding else _estimate(piece)
        start = end
    return total


def _estimate(text: str) -> int:
    from websum.text.token_estimate import estimate_tokens  # Its patterns are slow to compile, and seldom needed.

    return estimate_tokens(text)
