"""Expected failures. Each names its cause and the next step; anything else is a bug."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self


@dataclass(eq=False)
class WebsumError(Exception):
    """A failure with a code for programs, a message that names its cause, and a hint at the next step."""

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
    """A setting is wrong, so nothing starts."""


class UsageError(WebsumError):
    """A call's arguments are wrong."""


class RefusedError(WebsumError):
    """The operator's rules forbid it: the address guard, a domain list, robots.txt or the limit on calls."""


class DownloadError(WebsumError):
    """The site failed or could not be reached."""


class ConversionError(WebsumError):
    """The bytes hold no text that websum can read."""


class ModelError(WebsumError):
    """The model endpoint failed."""


class StoreError(WebsumError):
    """The store cannot do what was asked, or lacks the ref."""


class SearchError(WebsumError):
    """No search provider answered."""


def crash(error: Exception) -> WebsumError:
    """What a caller is told of a bug. Its message is left to the log, since it may hold anything."""
    return WebsumError(
        "internal",
        f"websum failed unexpectedly ({type(error).__name__}).",
        "Try other arguments or another URL. The details are in its log on stderr; please report them.",
    )
