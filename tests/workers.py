"""Conversion workers that serve one test after another, since starting one is most of a small test's time."""

import threading

from websum.runtime.process import WorkerEndedError, WorkerProcess

_spare = []


class LentWorker:
    """A real worker process. Where the converter would kill an idle one, it is kept for the next converter instead."""

    def __init__(self, *arguments, **options):
        self._process = _spare.pop() if _spare else WorkerProcess(*arguments, **options)
        self._in_use = threading.Lock()
        self._was_given_back = False

    def __getattr__(self, name):
        return getattr(self._process, name)

    def run(self, *arguments, **options):
        if not self._in_use.acquire(blocking=False):
            raise WorkerEndedError("it was given back")
        try:
            return self._process.run(*arguments, **options)
        finally:
            self._in_use.release()

    def kill(self):
        if self._process.alive and self._in_use.acquire(blocking=False):
            self._was_given_back = True
            _spare.append(self._process)
        elif not self._was_given_back:
            self._process.kill()

    def reap(self):
        if not self._was_given_back:
            self._process.reap()


def stop_spare_workers():
    while _spare:
        worker = _spare.pop()
        worker.kill()
        worker.reap()
