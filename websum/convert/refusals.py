"""These are the errors that several formats share. Each says why a file was not read, and what to try instead."""

from __future__ import annotations

from websum.core.download import Download
from websum.core.errors import ConversionError

TEXT_FACTOR = 2  # The text of an Office file or a book may be this many times the limit on a download.


def empty(download: Download) -> ConversionError:
    cause = "The site answered 204 No Content" if download.status == 204 else "The source is empty"
    hint = "Check the address, or try another source."
    return ConversionError("empty", f"{cause}, so there is no text to read.", hint)


def not_text(what: str) -> ConversionError:
    hint = "Look for an HTML, PDF or text version, or download it with another tool."
    return ConversionError("unsupported_type", f"This is {what}, which websum cannot read as text.", hint)


def damaged(what: str = "file", code: str = "file_damaged") -> ConversionError:
    """Return the error for a file whose structure is broken, or which lacks a part that it must have."""
    return ConversionError(code, f"This {what} is damaged or incomplete.", "Look for another copy or another format.")


def locked(what: str = "file", code: str = "file_locked") -> ConversionError:
    hint = "Look for an unlocked copy or another format."
    return ConversionError(code, f"This {what} is locked with a password or DRM.", hint)


def unreadable(what: str) -> ConversionError:
    """Return the error for a file that a library refused, which may be no fault of the file's."""
    hint = "Look for another copy or a PDF version, or save it again from the program that made it."
    return ConversionError("convert_failed", f"This is {what}, but websum could not read it.", hint)


def too_large(limit: str, can_be_raised: bool = True) -> ConversionError:
    hint = f"Look for a smaller version of it{', or raise MAX_PAYLOAD_SIZE' if can_be_raised else ''}."
    return ConversionError("too_large", f"Unpacked, this file is above the limit of {limit}.", hint)


def too_much_text(most_bytes: int) -> ConversionError:
    return too_large(f"{TEXT_FACTOR * most_bytes / 2**20:.4g} MB of text")
