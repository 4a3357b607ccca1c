"""Expected failures. Each names its cause and the next step; anything else is a bug.

WebsumError
├── SettingsError     a setting is wrong, so nothing starts
├── UsageError        a call's arguments are wrong
├── RefusedError      the operator's rules forbid it: address guard, domain lists, robots.txt, call limit
├── DownloadError     the site failed or could not be reached
├── ConversionError   the bytes hold no text that websum can read
├── ModelError        the model endpoint failed
├── StoreError        the store cannot do it, or lacks the ref
└── SearchError       no search provider answered
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self


@dataclass(eq=False)
class WebsumError(Exception):
    code: str
    message: str
    hint: str
    retryable: bool = False
    http_status: int | None = None
    _: KW_ONLY
    url: str = ""  # With `body`, as it may be shown.
    body: str = ""  # The site said this about the failure. It is shown inside a fence.
    retry_after: float | None = None  # The site asks to be left alone for this many seconds.

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()

    def redacted(self, redact: Callable[[str], str]) -> Self:
        return replace(self, message=redact(self.message), hint=redact(self.hint), body=redact(self.body))

    def __reduce__(self) -> tuple[object, ...]:  # Errors cross from conversion workers.
        return type(self), (self.code, self.message, self.hint), vars(self)


class SettingsError(WebsumError):
    pass


class UsageError(WebsumError):
    pass


class RefusedError(WebsumError):
    pass


class DownloadError(WebsumError):
    pass


class ConversionError(WebsumError):
    pass


class ModelError(WebsumError):
    pass


class StoreError(WebsumError):
    pass


class SearchError(WebsumError):
    pass


def crash(error: Exception) -> WebsumError:
    """What a caller is told of a bug. Its message is left to the log, since it may hold anything."""
    return WebsumError(
        "internal",
        f"websum failed unexpectedly ({type(error).__name__}).",
        "Try other arguments or another URL. The details are in its log on stderr; please report them.",
    )
