"""Settings of the whole interpreter, for processes that are websum's own. As a library it leaves them alone."""

from __future__ import annotations

import contextlib
import gc
import sys
from collections.abc import Iterator

_SWITCH_SECONDS = 0.0005  # A small call gives up the interpreter hundreds of times, and waits this long to get it back.
# These two are parameters of mallopt, from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


@contextlib.contextmanager
def starting_up() -> Iterator[None]:
    """Pause garbage collection for imports. What they make lives to the end, so no collection need look at it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(50_000, 20, 20)  # A page is many small tuples, which would be walked again and again.
        gc.enable()


def tune_for_threads() -> None:
    """Tune the interpreter so that a large page neither holds up a small one nor leaves its memory behind."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    if sys.platform == "linux":
        import ctypes

        # Left to itself, glibc raises both thresholds, until the heap of each thread keeps 64 MB that is free.
        with contextlib.suppress(AttributeError):  # Another C library may lack mallopt.
            ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 1 << 20)
            ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2 << 20)
