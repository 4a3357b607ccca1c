"""A local file as a Download, under the same size limit. No MCP call reaches this module."""

from __future__ import annotations

from pathlib import Path
from typing import BinaryIO

from websum.core.download import Download
from websum.core.errors import DownloadError
from websum.settings import Settings


def read_file(path: Path, settings: Settings) -> Download:
    try:
        path = path.expanduser()
        with path.open("rb") as stream:
            return read_stream(stream, path.absolute().as_uri(), settings)
    except (OSError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        hint = "Check the path, or start a web address with https://."
        raise DownloadError("unreadable_file", f"The file {path} cannot be read: {reason}.", hint) from None


def read_stream(stream: BinaryIO, url: str, settings: Settings) -> Download:
    limit = int(settings.max_payload_size * 2**20)
    body = stream.read(limit + 1)
    if len(body) > limit:
        message = f"The input is larger than the limit of {settings.max_payload_size:g} MB."
        raise DownloadError("too_large", message, "Raise MAX_PAYLOAD_SIZE.")
    return Download(url, body, attempts=0)
