"""A worker process: it reads pickled jobs on stdin, runs the named functions of one module, and answers on stdout.

The module's `prepare()`, if it has one, runs first. A job that is a generator is sent piece by piece, so that the
parent never unpickles for long.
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
from types import GeneratorType, ModuleType
from typing import BinaryIO

from websum.runtime.tuning import starting_up

Job = tuple[str, tuple[object, ...], float | None]

_GRACE_SECONDS = 2


def main(module_name: str, most_bytes: int) -> None:
    """Answer jobs until the parent closes the pipe. `most_bytes` limits this process's memory, unless it is 0."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group, and the parent decides.
    requests, answers = _take_over(0, "rb"), _take_over(1, "wb")
    _limit_memory(most_bytes)
    with starting_up():
        module = importlib.import_module(module_name)
        jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
        threading.Thread(target=_listen, args=(requests, jobs), daemon=True).start()
        if prepare := getattr(module, "prepare", None):
            prepare()
    while True:
        _answer(module, jobs.get(), answers)
        gc.collect()  # A page's trees are full of cycles, which the high threshold would let pile up.


def _take_over(descriptor: int, mode: str) -> BinaryIO:
    """Move a pipe away from its standard place, so that a library that prints or reads cannot disturb it."""
    pipe = os.dup(descriptor)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, descriptor)
    os.close(nowhere)
    return os.fdopen(pipe, "rb") if mode == "rb" else os.fdopen(pipe, "wb")


def _limit_memory(most_bytes: int) -> None:
    if sys.platform == "linux" and most_bytes:  # Windows has no such limit, and macOS ignores it.
        import resource

        with contextlib.suppress(ValueError, OSError):  # A lower limit is already in force.
            resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))


def _listen(requests: BinaryIO, jobs: queue.SimpleQueue[Job]) -> None:
    """Queue the parent's jobs. The pipe closes however the parent ends, even by `kill -9`, which ends this process."""
    try:
        while True:
            jobs.put(pickle.load(requests))
    finally:
        os._exit(0)


def _answer(module: ModuleType, job: Job, answers: BinaryIO) -> None:
    """Run one job, and send its pieces, its value or its exception."""
    name, arguments, seconds = job
    if seconds is not None:  # `_listen` cannot run while C code holds the interpreter lock. This watchdog needs none.
        faulthandler.dump_traceback_later(min(seconds + _GRACE_SECONDS, 86_400), exit=True, file=2)
    try:
        value = getattr(module, name)(*arguments)
        if isinstance(value, GeneratorType):
            for piece in value:
                pickle.dump(("piece", piece), answers)
            value = []
        pickle.dump(("returned", value), answers)
    except Exception as error:
        pickle.dump(("raised", (f"{type(error).__name__}: {error}", traceback.format_exc(limit=-20))), answers)
    answers.flush()
    faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
