"""Whether a saved copy still serves: what the site allows (RFC 9111), and whether today's converter made it."""

from __future__ import annotations

import functools
import hashlib
import re
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from urllib.parse import urlsplit

from websum.core.download import Download
from websum.net.addresses import is_loopback
from websum.settings import Settings
from websum.store import Copy, Origin, SavedSource

_PACKAGE = Path(__file__).parents[1]
_DIRECTIVE = re.compile(r'([\w-]++)(?:\s*+=\s*+(?:"([^"]*+)"?|([^\s,;]*+)))?')


def with_caching(source: SavedSource, download: Download, *, shared: bool) -> SavedSource:
    """`source` under the strictest terms of the responses that led to it. Section 4.3.4: a 304 may restate none."""
    lifetimes, must_revalidate, private = [0.0] * download.no_store, download.no_store, download.no_store
    if download.status == 304 and not (download.cache_headers and "cache-control" in download.cache_headers[-1]):
        lifetimes += [] if source.lifetime is None else [source.lifetime]
        must_revalidate, private = must_revalidate or source.must_revalidate, private or source.origin.private
    for headers in download.cache_headers:
        directives = _directives(headers.get("cache-control") or headers.get("pragma", ""))
        # `no-cache="Set-Cookie"` is about that header alone, and no header is ever reused.
        is_uncached = ("no-cache", "") in directives or "*" in headers.get("vary", "")
        names = {name for name, _ in directives}
        lifetimes += [0] if is_uncached or "no-store" in names else _lifetimes(headers, directives, shared)
        must_revalidate |= is_uncached or "must-revalidate" in names or (shared and "proxy-revalidate" in names)
        private |= "private" in names
    origin = source.origin._replace(private=private)
    return replace(source, origin=origin, lifetime=min(lifetimes, default=None), must_revalidate=must_revalidate)


def is_fresh(copy: Copy, max_age: float | None, settings: Settings, *, shared: bool) -> bool:
    """The caller's `max_age` and the site's own limit both hold."""
    if not (newest := copy.newest) or (shared and newest.origin.private):
        return False
    if max_age is None:
        is_edited = _is_on_loopback(newest.origin) and "max_age" not in settings.model_fields_set
        max_age = 0 if is_edited else settings.max_age
    if copy.source and copy.source.lifetime is not None:
        max_age = min(max_age, copy.source.lifetime)
    return 0 <= time.time() - newest.seen < max_age  # Below 0, the clock was set back.


def may_stand_in(copy: Copy, *, shared: bool) -> bool:
    """Whether it may serve when the site does not answer (section 4.2.4)."""
    if not (newest := copy.newest) or (shared and newest.origin.private):
        return False
    source = copy.source
    return not (source and source.must_revalidate and time.time() - source.seen >= (source.lifetime or 0))


@functools.cache
def converter_stamp() -> str:
    """Changes with websum's code, the converter's data and the libraries, so nobody has to remember to raise it."""
    from importlib import metadata

    digest = hashlib.sha256(str(sys.version_info[:2]).encode())
    data = (path for path in (_PACKAGE / "convert").rglob("*.*") if "__pycache__" not in path.parts)
    for path in sorted({*_PACKAGE.rglob("*.py"), *data}):
        with suppress(OSError):
            digest.update(path.read_bytes())
    with suppress(metadata.PackageNotFoundError):
        required = {_library(requirement) for requirement in metadata.requires("websum-mcp") or ()}
        # A folder's name holds the version, and is much quicker to read than its metadata.
        installed = (found.name for folder in sys.path for found in Path(folder).glob("*.dist-info"))
        digest.update(" ".join(sorted(name for name in installed if _library(name.split("-")[0]) in required)).encode())
    return digest.hexdigest()[:16]


def _library(requirement: str) -> str:
    return re.sub(r"[-.]", "_", re.split(r"[^\w.-]", requirement)[0]).lower()


def _directives(header: str) -> list[tuple[str, str]]:
    return [(name, quoted or plain) for name, quoted, plain in _DIRECTIVE.findall(header.lower())]


def _lifetimes(headers: Mapping[str, str], directives: list[tuple[str, str]], shared: bool) -> list[float]:
    """Seconds that are left (sections 4.2.1 and 4.2.3). What does not parse has expired."""
    now = time.time()
    sent = _moment(headers.get("date", "")) or now
    stated: list[float] = [_seconds(value) for name, value in directives if name in ("max-age", shared and "s-maxage")]
    if not stated and "expires" in headers:
        stated = [_moment(headers["expires"]) - sent]
    age = max(_seconds(headers.get("age", "").partition(",")[0]), now - sent)
    return [max(seconds - age, 0) for seconds in stated]


def _seconds(value: str) -> int:
    return int(value.strip()[:12]) if re.fullmatch(r"\s*[0-9]+\s*", value) else 0


def _moment(date: str) -> float:
    with suppress(ValueError, OverflowError):
        return float(mktime_tz(parts)) if (parts := parsedate_tz(date)) else 0
    return 0


def _is_on_loopback(origin: Origin) -> bool:
    host = (urlsplit(origin.served_from).hostname or "").rstrip(".")
    return is_loopback(origin.address or host)
