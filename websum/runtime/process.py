"""One worker process as its parent sees it. Plain pipes and blocking calls work under every event loop and system."""

from __future__ import annotations

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# All that Python needs in order to start. Keys and tokens stay away from a process that parses strangers' files.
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


class WorkerEndedError(Exception):
    """The process crashed, ran out of memory or was killed."""


class JobError(Exception):
    """A job raised. The process goes on."""

    def __init__(self, summary: str, trace: str) -> None:
        super().__init__(summary)
        self.trace = trace


class WorkerProcess:
    """A process that runs the functions of the module `jobs`, one at a time. Starting it can raise OSError."""

    def __init__(self, jobs: str, *, environment: Mapping[str, str] | None = None, most_bytes: int = 0) -> None:
        if environment is None:
            environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "websum.runtime.worker", jobs, str(most_bytes)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**environment, "PYTHONPATH": os.pathsep.join(_import_path())},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: str, *arguments: object, seconds: float | None = None) -> Any:
        """Block until the job returns. A generator's pieces come as a list. After `seconds` the process ends itself."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        pieces = []
        try:
            pickle.dump((job, arguments, seconds), requests)
            requests.flush()
            while (answer := pickle.load(answers))[0] == "piece":
                pieces.append(answer[1])
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            self.kill()
            self.reap()
            raise WorkerEndedError("its process ended") from error
        outcome, value = answer
        if outcome == "raised":
            raise JobError(*value)
        return pieces or value

    def kill(self) -> None:
        self._process.kill()

    def reap(self) -> None:
        """Block until the killed process is gone, and close its pipes."""
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()


def _import_path() -> list[str]:
    """Return the worker's `sys.path`.

    It lacks the working directory, which may be a stranger's, unless websum is there.
    """
    home = Path(__file__).resolve().parents[2]
    try:
        working = Path.cwd().resolve()
    except OSError:  # It was deleted.
        working = None
    folders = (Path(entry).resolve() for entry in sys.path if Path(entry).is_absolute())
    return list(dict.fromkeys(map(str, (*(f for f in folders if f != working or f == home), home))))
