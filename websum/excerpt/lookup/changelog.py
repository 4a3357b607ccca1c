"""Where the releases of a changelog are, whether headings, lines, dates or records mark them."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from itertools import groupby, islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from websum.core.document import Block, Document, Passage
from websum.excerpt.lookup.values import Node
from websum.runtime.deadline import checkpoint
from websum.text.dates import dates_in
from websum.text.links import strip_links
from websum.text.versions import VERSION, VersionNumber, release_titles

_MOST_TITLES = 20_000
_MOST_UNHEADED_CHARACTERS = 2_000_000  # So much of a page is searched for releases that have no headings.
_LAST_VERSION_COLUMN = 80  # A version further along a line is part of a sentence.
_TITLE_REACH = 40  # A release's date, or a word such as "unreleased", stands within so many characters of its title.
_FEWEST_DATED_HEADINGS = 3
_VERSION = re.compile(VERSION, re.IGNORECASE)
_VERSION_TO_LINE_END = re.compile(r"[.v](?:(?<=\d\.)|(?<=\bv))\d.*")
_DIGIT = re.compile(r"\d")
_PENDING = re.compile(r"(?i:unreleased|not (?:yet )?released|in development|upcoming)|\bTB[AD]\b|20\d\d-(?:xx|XX|\?\?)")
_PRERELEASE_LABEL = re.compile(r"\b(?:pre-?release|nightly|yanked)\b", re.IGNORECASE)
_NAMES_A_CHANGELOG = re.compile(r"change|release|news|history|updates|what.s new", re.IGNORECASE)
_VERSION_KEYS = ("version", "tag_name", "tag", "release", "name")


class Title(NamedTuple):
    """A heading or line that may name a release."""

    text: str
    end: int
    level: int = 0


class ListedRelease(NamedTuple):
    """A release's version as the page writes it, and its offsets in the page."""

    written: str
    version: VersionNumber
    start: int
    title_end: int
    end: int

    def is_stable(self, document: Document) -> bool:
        text = document.markdown
        is_pending = _PENDING.search(text, self.start, min(self.title_end + _TITLE_REACH, self.end))
        return self.version.stage >= 0 and not (
            is_pending or _PRERELEASE_LABEL.search(text, self.start, self.title_end)
        )

    def title(self, document: Document) -> Passage:
        return Passage(document, self.start, self.title_end)

    def passage(self, document: Document) -> Passage:
        return Passage(document, self.start, self.end)


class Changelog(NamedTuple):
    """The releases that a page lists."""

    releases: list[ListedRelease]  # The releases are in the page's order.
    is_certain: bool  # It is False for a page on which some lines merely begin with a version.


_changelogs: WeakKeyDictionary[Document, Changelog] = WeakKeyDictionary()


def changelog_of(document: Document) -> Changelog:
    if document not in _changelogs:
        _changelogs[document] = _find_changelog(document)
    return _changelogs[document]


def dated_changelog_of(document: Document) -> Changelog:
    """The releases with their dates in place of versions: 15 March 2025 is 2025.3.15.

    It is empty unless nearly all releases have a date. A changelog may also have dates alone as its headings.
    """
    releases, is_certain = changelog_of(document)
    if releases:
        near = ((r, document.markdown[r.start : min(r.title_end + _TITLE_REACH, r.end)]) for r in releases)
        dated = [r._replace(written=day, version=VersionNumber.parse(day)) for r, text in near if (day := _day(text))]
        released = sum(release.is_stable(document) for release in releases)
        return Changelog(dated if len(dated) >= 0.9 * released else [], is_certain and len(dated) >= released)
    headings = _numbered_headings(document)
    days = {start: day for start, title in headings.items() if (day := _day(title.text))}
    names = f"{document.url} {document.metadata.title} {document.markdown[:200]}"
    if len(days) < _FEWEST_DATED_HEADINGS or not _NAMES_A_CHANGELOG.search(names):
        return Changelog([], False)
    return Changelog(list(_with_bounds(document, headings, days)), True)


def release_title(passage: Passage) -> Passage | None:
    """The title of the release that a passage stands in."""
    releases, is_certain = changelog_of(passage.document)
    index = bisect_right(releases, passage.start, key=lambda release: release.start) - 1
    is_inside = is_certain and index >= 0 and passage.start < releases[index].end
    return releases[index].title(passage.document) if is_inside else None


def _find_changelog(document: Document) -> Changelog:
    """Look for releases in a file's data, then in a page's headings, and last in its lines."""
    checkpoint()
    if document.syntax:
        return Changelog([] if document.syntax == "source" else _releases_in_data(document), True)
    headings = _numbered_headings(document)
    if versions := release_titles({start: title.text for start, title in headings.items()}, are_headings=True):
        return Changelog(list(_with_bounds(document, headings, _with_odd_titles(headings, versions))), True)
    lines = _lines_with_versions(document)
    releases = list(_with_bounds(document, lines, release_titles({start: line.text for start, line in lines.items()})))
    texts = [document.markdown[release.start : release.end] for release in releases]
    if 2 * sum(map(_is_only_links, texts)) > len(texts):
        return Changelog([], False)  # It is an index of release notes.
    return Changelog(releases, len(releases) > 2 and 2 * sum(map(len, texts)) > len(document.markdown))


def _is_only_links(text: str) -> bool:
    return not any(map(str.isalpha, re.sub(r"\[[^\[\]\n]*+\]\([^()\s]*+(?: \"[^\"\n]*+\")?\)", "", text)))


def _day(text: str) -> str:
    """The first date in `text`, as 2025.3.15 or 2025.3. It is empty if there is none, or it can be read two ways."""
    written = next((written for written in dates_in(text[:300]) if written.year), None)
    return "" if not written or written.is_ambiguous else ".".join(str(part) for part in written[:3] if part)


def _numbered_headings(document: Document) -> dict[int, Title]:
    numbered = (b for b in document.blocks if b.level and _DIGIT.search(document.markdown, b.start, b.end))
    return {b.start: Title(document.heading_text(b), b.end, b.level) for b in islice(numbered, _MOST_TITLES)}


def _lines_with_versions(document: Document) -> dict[int, Title]:
    """Releases may also be set in bold, as a list's terms or items, or as a table's rows."""
    text, titles = document.markdown, {}
    for version in _VERSION_TO_LINE_END.finditer(text, 0, _MOST_UNHEADED_CHARACTERS):
        start, end = text.rfind("\n", 0, version.start()) + 1, version.end()
        if text[start] not in " \t" and version.start() - (version[0][0] == ".") - start <= _LAST_VERSION_COLUMN:
            titles[start] = Title(strip_links(text[start : min(end, start + 400)]).replace("*", " "), end)
            if len(titles) == _MOST_TITLES:
                break
    return titles


def _with_odd_titles(headings: Mapping[int, Title], versions: Mapping[int, str]) -> dict[int, str]:
    """Add headings such as `Hotfix 1.7.0`: worded otherwise, but at a release's level and with a like version.

    A version is like its neighbours' if its first number is theirs or the next, so `Node 18.2 support` stays out.
    """
    starts, listed = list(versions), {VersionNumber.parse(written) for written in versions.values()}
    joined = dict(versions)
    for start, title in headings.items():
        at = bisect_left(starts, start)
        neighbours = [near for near in starts[max(at - 1, 0) : at + 1] if headings[near].level == title.level]
        if start in versions or "since" in title.text.lower() or not (found := _VERSION.search(title.text)):
            continue
        version = VersionNumber.parse(found[0])
        majors = {VersionNumber.parse(versions[near]).numbers[0] + step for near in neighbours for step in (0, 1)}
        if version not in listed and version.numbers[0] in majors:
            joined[start] = found[0]
    return dict(sorted(joined.items()))


def _with_bounds(
    document: Document, titles: Mapping[int, Title], written: Mapping[int, str]
) -> Iterator[ListedRelease]:
    """Give each release its end: the next release, or a heading above its own level."""
    text = document.markdown
    headings = [block for block in document.blocks if block.level] if written else []

    def headings_between(start: int, end: int) -> list[Block]:
        first, last = (bisect_left(headings, offset, key=lambda block: block.start) for offset in (start, end))
        return headings[first:last]

    # A page may give a release's title twice, as a heading and as a link.
    starts = [next(same) for _, same in groupby(written, lambda start: written[start].lstrip("vV"))]
    for start, limit in zip(starts, [*starts[1:], len(text)], strict=False):
        following = headings_between(start, limit)
        if following and following[0].start == start:
            level = following.pop(0).level
            # Some generators put a release's own subheadings at a higher level than its title.
            if following and not text[titles[start].end : following[0].start].strip():
                level = min(level, following[0].level)
            following = [block for block in following if block.level < level]
        end = start + len(text[start : following[0].start if following else limit].rstrip())
        yield ListedRelease(
            written[start], VersionNumber.parse(written[start]), start, min(titles[start].end, end), end
        )


def _releases_in_data(document: Document) -> list[ListedRelease]:
    """The members of the top value or of one just under it, if their keys or a field of theirs are versions."""
    root = Node.root(document)
    for holder in (root, *islice(root.members(), 50)):
        found: list[ListedRelease] = []
        for member in islice(holder.members(), _MOST_TITLES):
            name, start, end = member.name, member.value.start, member.value.end
            fields = (member.scalar(key) for key in _VERSION_KEYS if name.isdigit())
            if version := next(filter(None, map(_VERSION.fullmatch, (name, *fields))), None):
                number = VersionNumber.parse(version[0])
                found.append(ListedRelease(version[0], number, start, min(start + 80, end), end))
            elif not found and (name.isdigit() or start - holder.value.start > 10_000):
                break
        if len(found) > 1:
            return sorted(found, key=lambda release: release.start)
    return []
