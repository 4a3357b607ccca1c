"""Whether a saved copy still serves: what the site allows (RFC 9111), and whether today's converter made it."""

from __future__ import annotations

import functools
import hashlib
import re
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from websum.core.download import Download
from websum.net.addresses import is_loopback
from websum.net.pacing import http_date
from websum.settings import Settings
from websum.store import Copy, Origin, SavedPage, SavedSource

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"\n *(?:from|import) ([\w.]+)")
# The libraries that are not named after their module.
_LIBRARIES = {"bs4": "beautifulsoup4", "markdown_it": "markdown_it_py", "pil": "pillow"}
_DIRECTIVE = re.compile(r'([\w-]++)(?:\s*+=\s*+(?:"([^"]*+)"?|([^\s,;]*+)))?')


def with_caching(source: SavedSource, download: Download, *, shared: bool) -> SavedSource:
    """Give `source` the strictest caching terms of the responses that led to it."""
    lifetimes, must_revalidate, private = [0.0] * download.no_store, download.no_store, download.no_store
    # Section 4.3.4: a 304 that restates no terms leaves the saved ones in force.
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
    """Whether a copy may serve without asking the site. The caller's `max_age` and the site's own limit both hold."""
    if not (newest := copy.newest) or copy.gone or (shared and newest.origin.private):
        return False
    if max_age is None:
        # A page on this machine is probably being edited.
        is_edited = _is_on_loopback(newest.origin) and "max_age" not in settings.model_fields_set
        max_age = 0 if is_edited else settings.max_age
    if copy.source and copy.source.lifetime is not None:
        max_age = min(max_age, copy.source.lifetime)
    return 0 <= time.time() - newest.seen < max_age  # Below 0, the clock was set back.


def may_stand_in(copy: Copy, *, shared: bool) -> bool:
    """Whether a copy may serve when the site does not answer (section 4.2.4)."""
    if not (newest := copy.newest) or copy.gone or (shared and newest.origin.private):
        return False
    source = copy.source
    return not (source and source.must_revalidate and time.time() - source.seen >= (source.lifetime or 0))


def is_converted(page: SavedPage | None, source: SavedSource) -> bool:
    """Whether `page` is what today's converter makes of the bytes of `source`."""
    return page is not None and page.source_digest == source.digest and page.converter == converter_stamp()


@functools.cache
def converter_stamp() -> str:
    """Return a digest of the converter: its code and data, the modules that they import, and their libraries.

    A saved page with another stamp is converted again, so nobody has to remember to raise a version number.
    """
    digest, modules = hashlib.sha256(str(sys.version_info[:2]).encode()), set[str]()
    waiting = [path for path in (_PACKAGE / "convert").rglob("*.*") if "__pycache__" not in path.parts]
    contents: dict[Path, bytes] = {}
    while waiting:
        if (path := waiting.pop()) in contents or not path.is_file():
            continue
        contents[path] = path.read_bytes()
        for module in _IMPORT.findall(contents[path]) if path.suffix == ".py" else ():
            package, *inner = module.decode().split(".")
            if package == "websum":
                place = _PACKAGE.joinpath(*inner)
                waiting += place.glob("*.py") if place.is_dir() else [place.with_suffix(".py")]
            else:
                modules.add(package.lower())
    for path in sorted(contents):
        digest.update(contents[path])
    digest.update(" ".join(_installed_versions(modules)).encode())
    return digest.hexdigest()[:16]


def _installed_versions(modules: set[str]) -> list[str]:
    """Return the names of the `.dist-info` folders, which hold the versions and are quicker to read than metadata."""
    folders = (found.name for folder in sys.path for found in Path(folder).glob("*.dist-info"))
    libraries = {_LIBRARIES.get(module, module) for module in modules}
    return sorted(name for name in folders if name.partition("-")[0].lower() in libraries)


def _directives(header: str) -> list[tuple[str, str]]:
    return [(name, quoted or plain) for name, quoted, plain in _DIRECTIVE.findall(header.lower())]


def _lifetimes(headers: Mapping[str, str], directives: list[tuple[str, str]], shared: bool) -> list[float]:
    """Return the seconds left of each lifetime that is stated (4.2.1, 4.2.3). One that does not parse has expired."""
    now = time.time()
    sent = http_date(headers.get("date", "")) or now
    stated: list[float] = [_seconds(value) for name, value in directives if name in ("max-age", shared and "s-maxage")]
    if not stated and "expires" in headers:
        stated = [(http_date(headers["expires"]) or 0) - sent]
    age = max(_seconds(headers.get("age", "").partition(",")[0]), now - sent)
    return [max(seconds - age, 0) for seconds in stated]


def _seconds(value: str) -> int:
    return int(value.strip()[:12]) if re.fullmatch(r"\s*[0-9]+\s*", value) else 0


def _is_on_loopback(origin: Origin) -> bool:
    host = (urlsplit(origin.served_from).hostname or "").rstrip(".")
    return is_loopback(origin.address or host)
