"""A conversion worker: `python -m websum.convert.worker` reads pickled jobs on stdin and answers on stdout.

A job is `(download, view, seconds)`, where no view asks for the links. The answer is `(outcome, value, count)`,
and a Document's `count` blocks follow it in small batches, so that the parent never unpickles for long.
"""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import importlib
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from dataclasses import replace
from typing import BinaryIO

from websum.convert.formats import convert, links
from websum.core.document import View
from websum.core.download import Download
from websum.core.errors import WebsumError

Job = tuple[Download, View | None, float]

_BATCH = 500
_MEMORY_LIMIT = 4 << 30
_GRACE_SECONDS = 2
# Beautiful Soup loads these if it can, which is a third of a worker's start. selectolax parses and selects instead.
_UNUSED_BY_SOUP = ("soupsieve", "charset_normalizer", "chardet", "html5lib", "lxml")


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group, and the parent decides.
    requests, answers = _take_over(0, "rb"), _take_over(1, "wb")
    _limit_memory()
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, jobs), daemon=True).start()
    gc.disable()  # A conversion allocates much and frees little until it ends.
    _load_html_converter()
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    gc.enable()
    while True:
        _answer(jobs.get(), answers)
        gc.collect()  # A page's trees are full of cycles, which the high threshold would let pile up.


def _take_over(descriptor: int, mode: str) -> BinaryIO:
    """Move a pipe away from its standard place, so that a library that prints or reads cannot disturb it."""
    pipe = os.dup(descriptor)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, descriptor)
    os.close(nowhere)
    return os.fdopen(pipe, "rb") if mode == "rb" else os.fdopen(pipe, "wb")


def _load_html_converter() -> None:
    """Most jobs are HTML, and the first is still downloading."""
    sys.modules.update(dict.fromkeys(_UNUSED_BY_SOUP))  # type: ignore[arg-type]  # None makes an import fail at once.
    with contextlib.suppress(ImportError):  # It is raised again, and reported, by the first job that needs it.
        importlib.import_module("websum.convert.html")
    for name in _UNUSED_BY_SOUP:
        del sys.modules[name]


def _limit_memory() -> None:
    if sys.platform == "linux":  # Windows has no such limit, and macOS ignores it.
        import resource

        with contextlib.suppress(ValueError, OSError):  # A lower limit is already in force.
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_LIMIT, _MEMORY_LIMIT))


def _listen(requests: BinaryIO, jobs: queue.SimpleQueue[Job]) -> None:
    """The pipe closes however the parent ends, even by `kill -9`, and this process ends with it."""
    try:
        while True:
            jobs.put(pickle.load(requests))
    finally:
        os._exit(0)


def _answer(job: Job, answers: BinaryIO) -> None:
    download, view, seconds = job
    # `_listen` cannot run while C code holds the interpreter lock. This watchdog needs no lock.
    faulthandler.dump_traceback_later(min(seconds + _GRACE_SECONDS, 86_400), exit=True, file=2)
    try:
        if view is None:
            pickle.dump(("done", links(download), 0), answers)
        else:
            document = convert(download, view)
            pickle.dump(("done", replace(document, blocks=()), len(document.blocks)), answers)
            for start in range(0, len(document.blocks), _BATCH):
                pickle.dump(list(map(tuple, document.blocks[start : start + _BATCH])), answers)
    except WebsumError as error:
        pickle.dump(("refused", error, 0), answers)
    except Exception:
        pickle.dump(("crashed", traceback.format_exc(limit=-20), 0), answers)
    answers.flush()
    faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()
