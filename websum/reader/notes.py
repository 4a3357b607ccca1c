"""What the reader says beside a page. Notes are short, as a page that fits has at most 100 tokens around it."""

from __future__ import annotations

from websum.core.errors import WebsumError

NO_STORE = "the site says no-store"
CREDENTIALS = "it took credentials"
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def age(seconds: float) -> str:
    unit, length = next(((unit, length) for unit, length in _UNITS if seconds >= 2 * length), ("second", 1))
    count = max(int(seconds // length), 0)
    return f"{count} {unit}{'' if count == 1 else 's'}"


def offline(seconds: float) -> str:
    return f"Offline: saved copy, {age(seconds)} old."


def site_down(error: WebsumError, seconds: float) -> str:
    cause = f"HTTP {error.http_status}" if error.http_status else error.code.replace("_", " ")
    return f"Download failed ({cause}): saved copy, {age(seconds)} old."


def unsaved(reason: str) -> str:
    return f"Not saved, as {reason}; the ref ends with this process."


def unrendered(remedy: str, *, is_offline: bool) -> str:
    """`remedy` is how to get a browser, and empty when there is one."""
    remedy = remedy or ("fetch it online." if is_offline else "the browser failed; try again, or run `websum doctor`.")
    return f"The page needs JavaScript: {remedy}"
