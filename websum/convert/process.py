"""One worker process as its parent sees it. Plain pipes and blocking calls work under every event loop and system."""

from __future__ import annotations

import contextlib
import logging
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from websum.core.document import Block, View
from websum.core.download import Download
from websum.core.errors import ConversionError

# All that Python needs in order to start. Keys and tokens stay away from the process that parses strangers' files.
_INHERITED = (
    "SYSTEMROOT",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "LANG",
    "LC_ALL",
    "PYTHONHOME",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONPYCACHEPREFIX",
)

log = logging.getLogger(__name__)


class WorkerProcess:
    def __init__(self) -> None:
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "websum.convert.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environment | {"PYTHONPATH": os.pathsep.join(_import_path())},
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise ConversionError(
                "convert_failed",
                f"The process that converts pages could not start ({error.strerror}).",
                "Free some memory or processes on this machine, then try again.",
                retryable=True,
            ) from error

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def exchange(self, download: Download, view: View | None, seconds: float) -> Any:
        """Block until the worker answers with a Document or links, or dies."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        try:
            pickle.dump((download, view, seconds), requests)
            requests.flush()
            outcome, value, count = pickle.load(answers)
            blocks: list[Block] = []
            while len(blocks) < count:
                blocks += map(Block._make, pickle.load(answers))
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            self.kill()
            self.reap()
            raise _failed("The process that was converting this page crashed or ran out of memory.") from error
        if outcome == "refused":
            raise value
        if outcome == "crashed":
            log.error("A conversion failed.\n%s", value)
            raise _failed("websum failed to convert this page, and logged why.")
        return replace(value, blocks=tuple(blocks)) if blocks else value

    def kill(self) -> None:
        self._process.kill()

    def reap(self) -> None:
        """Block until the killed process is gone, and close its pipes."""
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()


def _import_path() -> list[str]:
    """The parent's, less the working directory, which may be a stranger's checkout, unless websum itself is there."""
    home = Path(__file__).resolve().parents[2]
    try:
        working = Path.cwd().resolve()
    except OSError:  # It was deleted.
        working = None
    folders = (Path(entry).resolve() for entry in sys.path if Path(entry).is_absolute())
    return list(dict.fromkeys(map(str, (*(f for f in folders if f != working or f == home), home))))


def _failed(message: str) -> ConversionError:
    return ConversionError("convert_failed", message, "Try once more, then look for another source.")
