"""The indexes that manuals publish: Sphinx's inventory, MkDocs's search index, and pages that list links."""

from __future__ import annotations

import html
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urljoin

from websum.core.download import Download
from websum.runtime.deadline import checkpoint
from websum.text.links import inline_links
from websum.text.phrases import PlainText

MAX_INVENTORY_BYTES = 20 << 20  # Unpacked.
_LONGEST_LINE, _ABOUT_CHARACTERS = 20_000, 1000
_ROOT = rb"""([^"'<>\s]{0,300}?)"""
# What in a page shows which generator built it, and where the manual's root is.
_SIGNS = (
    (re.compile(rb"""(?:href|src)=["']?""" + _ROOT + rb"""_static/"""), "objects.inv"),
    (
        re.compile(rb"""src=["']?""" + _ROOT + rb"""(?:search/main|assets/javascripts/bundle)\."""),
        "search/search_index.json",
    ),
)
# Name, domain:role, priority, place and title. A name may hold spaces.
_INVENTORY_LINE = re.compile(r"(?m)^(.{1,300}?) \S{1,40}:(\S{1,40}) -?\d+ (\S{0,500}) (.*)")
_TAG = re.compile(r"<[^<>]*>")


class IndexEntry(NamedTuple):
    url: str  # With the fragment that leads to it.
    name: str = ""
    about: str = ""  # Further words that it is found by.


def index_file_of(page: Download) -> str:
    """The URL of the index that this page's generator writes, or ""."""
    for sign, path in _SIGNS:
        if found := sign.search(page.body):
            with suppress(ValueError):
                return urljoin(page.url, found[1].decode(errors="replace") + path)
    return ""


def entries_in_file(file: Download) -> list[IndexEntry]:
    """Anything that is no index, such as a page served under its name, has none."""
    entries: Iterator[IndexEntry]
    if file.body.startswith(b"# Sphinx inventory version 2"):
        entries = _inventory(file.body)
    elif file.url.partition("?")[0].endswith(".json"):
        entries = _search_index(file.body)
    elif file.body.lstrip().startswith(b"<"):
        return []
    else:
        entries = _listed(file.body.decode("utf-8-sig", errors="replace"))
    return _resolved(entries, file.url)


def entries_in_markdown(markdown: str, url: str) -> list[IndexEntry]:
    return _resolved(_listed(markdown), url)


def _inventory(body: bytes) -> Iterator[IndexEntry]:
    with suppress(zlib.error):
        text = zlib.decompressobj().decompress(body.split(b"\n", 4)[-1], MAX_INVENTORY_BYTES).decode(errors="replace")
        for name, role, place, title in _INVENTORY_LINE.findall(text):
            place = place[:-1] + name if place.endswith("$") else place
            is_titled = role in ("doc", "label") and title != "-"  # Their names are the authors' own shorthand.
            yield IndexEntry(place, title, name) if is_titled else IndexEntry(place, name)


def _search_index(body: bytes) -> Iterator[IndexEntry]:
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        for section in json.loads(body)["docs"]:
            title, text = (html.unescape(_TAG.sub(" ", section.get(part) or "")) for part in ("title", "text"))
            yield IndexEntry("../" + section["location"], title.strip(), text)


def _listed(markdown: str) -> Iterator[IndexEntry]:
    """A link is filed under the words before it on its line, or else its label, and under the items above it."""
    above: list[tuple[int, str]] = []
    for line in markdown.splitlines():
        line = line[:_LONGEST_LINE]
        links = [link for link in inline_links(line) if line[link.start] != "!"]
        indent = len(line) - len(line.lstrip())
        while above and above[-1][0] >= indent and line.strip():
            above.pop()
        term = _words(line[: links[0].start] if links else line)
        labels = [_words(line[link.label_start : link.label_end]) for link in links]
        is_term = any(map(str.isalpha, term))
        remark = _words(line[links[0].end :]) if len(links) == 1 else ""
        for link, label in zip(links, labels, strict=True):
            about = " ".join([*(name for _, name in above[-2:]), label * is_term, remark]).strip()
            yield IndexEntry(link.target, term if is_term else label, about)
        if line.lstrip().startswith(("- ", "* ")):
            above.append((indent, term if is_term or not labels else labels[0]))


def _words(markdown: str) -> str:
    return re.sub(r"^(?:[-+:>|#]+ )+", "", PlainText(markdown[:_ABOUT_CHARACTERS]).text + " ").strip(" ,:;|")


def _resolved(entries: Iterator[IndexEntry], base: str) -> list[IndexEntry]:
    pages: dict[str, str] = {}  # Thousands of entries share a few hundred pages, and joining URLs is slow.
    resolved = []
    for entry in entries:
        checkpoint()
        page, mark, fragment = entry.url.partition("#")
        with suppress(ValueError):
            pages[page] = pages.get(page) or urljoin(base, page or ("./" if base.endswith(".inv") else ""))
            resolved.append(entry._replace(url=pages[page] + (mark + fragment.replace(" ", "%20")) * bool(fragment)))
    return resolved
