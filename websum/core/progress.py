"""How slow work tells a waiting caller what it is doing."""

from __future__ import annotations

from typing import Protocol


class Progress(Protocol):
    """A function that passes news of slow work on to its caller."""

    def __call__(self, message: str, done: int = 0, total: int = 0) -> None:
        """Report without blocking, on the event loop. A total of 0 is unknown."""


def no_progress(message: str, done: int = 0, total: int = 0) -> None:
    pass
