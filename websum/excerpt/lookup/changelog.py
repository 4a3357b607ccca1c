"""Where the releases of a changelog are, whether headings, lines or records mark them."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from websum.convert.structure.versions import VERSION, VersionNumber, release_titles
from websum.core.document import Document, Passage
from websum.excerpt.lookup.nodes import Node
from websum.runtime.deadline import checkpoint
from websum.text.links import strip_links

_MOST_TITLES = 20_000
_MOST_UNHEADED = 2_000_000  # Characters searched for releases that have no headings.
_VERSION_TO_LINE_END = re.compile(r"[.v](?:(?<=\d\.)|(?<=\bv))\d.*")
_LATEST_COLUMN = 80
_DIGIT = re.compile(r"\d")
_PENDING = re.compile(r"(?i:unreleased|not (?:yet )?released|in development|upcoming)|\bTB[AD]\b|20\d\d-(?:xx|XX|\?\?)")
_LINK = re.compile(r"\[[^\[\]\n]*+\]\([^()\s]*+(?: \"[^\"\n]*+\")?\)")
_VERSION_KEYS = ("version", "tag_name", "tag", "release", "name")
_VERSION = re.compile(VERSION, re.IGNORECASE)


class ListedRelease(NamedTuple):
    written: str
    version: VersionNumber
    start: int
    title_end: int
    end: int

    def is_final(self, document: Document) -> bool:
        return self.version.stage >= 0 and not _PENDING.search(document.markdown, self.start, self.title_end + 40)

    def title(self, document: Document) -> Passage:
        return Passage(document, self.start, self.title_end)


class Changelog(NamedTuple):
    releases: list[ListedRelease]  # In the page's order.
    is_certain: bool  # It is not just a page on which some lines begin with a version.


_changelogs: WeakKeyDictionary[Document, Changelog] = WeakKeyDictionary()


def changelog_of(document: Document) -> Changelog:
    if document not in _changelogs:
        _changelogs[document] = _find_changelog(document)
    return _changelogs[document]


def release_title(passage: Passage) -> Passage | None:
    """The title of the release that a passage stands in."""
    releases, is_certain = changelog_of(passage.document)
    index = bisect_right(releases, passage.start, key=lambda release: release.start) - 1
    is_inside = is_certain and index >= 0 and passage.start < releases[index].end
    return releases[index].title(passage.document) if is_inside else None


def _find_changelog(document: Document) -> Changelog:
    if document.syntax:
        return Changelog([] if document.syntax == "source" else _in_data(document), True)
    if headed := list(_in_text(document, _headings(document))):
        return Changelog(headed, True)
    releases = list(_in_text(document, _lines(document)))
    texts = [document.markdown[release.start : release.end] for release in releases]
    if 2 * sum(not any(map(str.isalpha, _LINK.sub("", text))) for text in texts) > len(texts):
        return Changelog([], False)  # An index, whose links matter more than its text.
    return Changelog(releases, len(releases) > 2 and 2 * sum(map(len, texts)) > len(document.markdown))


def _headings(document: Document) -> dict[int, tuple[str, int]]:
    numbered = (b for b in document.blocks if b.level and _DIGIT.search(document.markdown, b.start, b.end))
    blocks = islice(numbered, _MOST_TITLES)
    return {block.start: (document.heading_text(block), block.end) for block in blocks}


def _lines(document: Document) -> dict[int, tuple[str, int]]:
    """Releases may also be set in bold, as a list's terms or items, or as a table's rows."""
    text, titles = document.markdown, {}
    for version in _VERSION_TO_LINE_END.finditer(text, 0, _MOST_UNHEADED):
        start, end = text.rfind("\n", 0, version.start()) + 1, version.end()
        if text[start] not in " \t" and version.start() - (version[0][0] == ".") - start <= _LATEST_COLUMN:
            titles[start] = strip_links(text[start : min(end, start + 400)]).replace("*", " "), end
            if len(titles) == _MOST_TITLES:
                break
    return titles


def _in_text(document: Document, titles: dict[int, tuple[str, int]]) -> Iterator[ListedRelease]:
    """A release ends at the next, or at a heading above its own level. Its subheadings may be of the same level."""
    checkpoint()
    written = release_titles({start: title for start, (title, _) in titles.items()})
    headings = [block for block in document.blocks if block.level] if written else []
    # A page may give a release's title twice, as a heading and as a link.
    starts = [next(same) for _, same in groupby(written, lambda start: written[start].lstrip("vV"))]
    for start, limit in zip(starts, [*starts[1:], len(document.markdown)], strict=False):
        first = bisect_left(headings, start, key=lambda block: block.start)
        following = headings[first : bisect_left(headings, limit, key=lambda block: block.start)]
        if following and following[0].start == start:
            level = following.pop(0).level
            is_bare = following and not document.markdown[titles[start][1] : following[0].start].strip()
            level = min(level, following[0].level) if is_bare else level
            following = [block for block in following if block.level < level]
        end = following[0].start if following else limit
        end = start + len(document.markdown[start:end].rstrip())
        yield ListedRelease(written[start], VersionNumber.parse(written[start]), start, min(titles[start][1], end), end)


def _in_data(document: Document) -> list[ListedRelease]:
    """The members of the top value or of one just under it, if their keys or a field of theirs are versions."""
    root = Node.root(document)
    for holder in (root, *islice(root.members(), 50)):
        found: list[ListedRelease] = []
        for member in islice(holder.members(), _MOST_TITLES):
            name = member.name
            fields = (member.scalar(key) for key in _VERSION_KEYS if name.isdigit())
            if version := next(filter(None, map(_VERSION.fullmatch, (name, *fields))), None):
                start, end = member.value.start, member.value.end
                found.append(
                    ListedRelease(version[0], VersionNumber.parse(version[0]), start, min(start + 80, end), end)
                )
            elif not found and (name.isdigit() or member.value.start - holder.value.start > 10_000):
                break
        if len(found) > 1:
            return sorted(found, key=lambda release: release.start)
    return []
