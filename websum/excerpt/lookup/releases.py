"""The releases of a changelog that a question names: a range, all since one, the latest, or some by number."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

from websum.convert.structure.versions import VERSION, VersionNumber, release_titles
from websum.core.document import Document, Passage
from websum.excerpt.lookup.answer import Lookup, lookup_in
from websum.excerpt.lookup.nodes import Node
from websum.runtime.deadline import checkpoint
from websum.text.links import strip_links
from websum.text.plural import plural
from websum.text.words import terms

_MOST_TITLES = 20_000
_MOST_UNHEADED = 2_000_000  # Characters searched for releases that have no headings.
_RECENT = 10  # Several branches may be listed by date, so the latest is the highest of so many.
_LINE_WITH_VERSION = re.compile(r"^(?![ \t]).{0,80}?(?:\d\.\d|\bv\d).*", re.MULTILINE)
_DIGIT = re.compile(r"\d")
_VERSION_KEYS = ("version", "tag_name", "tag", "release", "name")

_ASKED = re.compile(rf"(?<![\w.])v?\d{{1,9}}(?:\.\d{{1,9}})*\.[x*](?!\w)|{VERSION}", re.IGNORECASE)
_ASKED_OR_COUNTED = re.compile(rf"{_ASKED.pattern}|(?<!last )(?<!latest )\b\d{{1,3}}\b", re.IGNORECASE)
_NAMED = r"(?:[\w.@/-]+[ @]){0,2}"  # As in `since Express version 4`.
_MARK = "§"  # Stands for each version in the question.
_RANGE = re.compile(
    rf"(?:between|zwischen|entre) {_NAMED}§ (?:and|und|et|y|&) {_NAMED}§"
    rf"|§,? ?(?:\([^()]*\) ?)?(?:(?:and |but )?(?:up )?(?:to|till|until|through|thru|before|bis|à|vs\.?|versus)"
    rf"(?: and including)? {_NAMED}|(?:[-=]*>|[-–—→…]|\.{{2,3}}) ?)§"
    r"|(?:since|after|from|on|have|run\w*|use|using) [^§]*§[^§]*\b(?:to|until|through|before) [^§]{0,30}§"
    r"|(?:upgrad|updat|mov|migrat|go)\w* to [^§]{0,30}§[^§]*\b(?:from|on) [^§]{0,30}§"
)
_SINCE = re.compile(
    rf"(?:since|after|(?:newer|later) than|above|seit|depuis|desde|> ?=?) ?{_NAMED}§"
    r"|§ (?:onwards?|(?:and|or) (?:later|newer|above|up))|§\+"
    r"|§.*\b(?:(?:to|and) (?:the )?(?:latest|newest|current|most recent|now|today)|since)\b"
    rf"|(?:upgrad|updat|migrat)\w* from {_NAMED}§"
)
_BEFORE = re.compile(rf"(?:before|prior to|up to|until|(?:older|earlier) than) {_NAMED}§")
_WITH_THE_FIRST = re.compile(
    r"inclusive|§,? (?:through|thru|onwards?|(?:and|or) (?:later|newer|above|up))|§\+|>=|starting"
)
_COUNTS = {"two": 2, "three": 3, "few": 3, "four": 4, "five": 5, "six": 6, "ten": 10}
_LATEST = re.compile(
    rf"\b(?:latest|newest|(?:most )?recent|last|current|neueste\w*|dernière|última) "
    rf"(?:(?P<count>\d+|{'|'.join(_COUNTS)}) )?"
    r"(?:[\w.§-]+ ){0,2}?(?:(?:version|release|versión)(?P<several>s)?|change(?:s|log)?|entry|update)\b"
    r"(?! (?:that|which|to|with|where|without|in which|\w+ing)\b)"
    r"|\b(?:version|release) is (?:the )?(?:latest|newest|most recent|current)|^what(?:'s| is) new\W*$"
)
_LEADS_TO_A_RELEASE = frozenset(
    "in of for version versions release releases does did was is to about and or the on changelog notes changes show "  # noqa: SIM905
    "summarize summarise describe list".split()
)
_SEEKS_A_RELEASE = re.compile(
    r"\b(?:which|what) (?:\w+ )?(?:version|release)\b|\bwhen (?:was|did)\b(?!.*§ (?:release|publish|come))"
)
_GENERAL_TERMS = "change version release new between since after latest list upgrade everything summarize note"


class ListedRelease(NamedTuple):
    written: str
    version: VersionNumber
    start: int
    title_end: int
    end: int


_releases: WeakKeyDictionary[Document, tuple[list[ListedRelease], bool]] = WeakKeyDictionary()


def look_up_releases(scope: Passage, question: str) -> Lookup | None:
    question = re.sub(r"[§`\"]|(?<!\.)\*", "", question).lower().replace("’", "'")
    question = re.sub(r"(?<=\d)\.{2,3}(?=v?\d)", " to ", question)
    if not (re.search(r"\d", question) or _LATEST.search(question)):
        return None
    document = scope.document
    releases, are_headed = releases_of(document)
    releases = [release for release in releases if scope.start <= release.start and release.end <= scope.end]
    if not releases:
        return None
    versions = _ASKED if "." in releases[0].written else _ASKED_OR_COUNTED
    asked, wording = versions.findall(question), " ".join(versions.sub(_MARK, question).split())
    chosen, what, is_range = _choose(releases, asked, wording, _own_words(document, releases[0]))
    if not chosen and is_range:
        ordered = sorted(releases, key=lambda release: release.version)
        note = f"No release {what} is listed: they run from {ordered[0].written} to {ordered[-1].written}."
        return lookup_in(scope, [_title(document, ordered[-1])], (), are_headed, note)
    if document.syntax and not is_range and asked:
        return None  # There a version is a key like any other.
    passages = [Passage(document, release.start, release.end) for release in _by_topic(document, chosen, wording)]
    is_complete = is_range or (are_headed and not _SEEKS_A_RELEASE.search(wording) if asked else are_headed)
    return lookup_in(scope, passages, passages, is_complete, what and f"{plural(len(chosen), 'release')} {what}.")


def release_title(passage: Passage) -> Passage | None:
    """The title of the release that a passage stands in."""
    releases = releases_of(passage.document)[0]
    index = bisect_right(releases, passage.start, key=lambda release: release.start) - 1
    return _title(passage.document, releases[index]) if index >= 0 and passage.start < releases[index].end else None


def release_named(document: Document, name: str) -> Passage | None:
    found = _named(releases_of(document)[0], name) if re.fullmatch(VERSION, name, re.IGNORECASE) else []
    return Passage(document, found[0].start, found[0].end) if found else None


def releases_of(document: Document) -> tuple[list[ListedRelease], bool]:
    """In the page's order, and whether headings mark them, which leaves no doubt that it is a changelog."""
    if document not in _releases:
        if document.syntax:
            _releases[document] = [] if document.syntax == "source" else _in_data(document), False
        elif headed := list(_in_text(document, _headings(document))):
            _releases[document] = headed, True
        else:
            _releases[document] = list(_in_text(document, _lines(document))), False
    return _releases[document]


def _choose(
    releases: list[ListedRelease], asked: list[str], wording: str, own: set[str]
) -> tuple[list[ListedRelease], str, bool]:
    """The releases, how to describe them, and whether they are a range."""
    with_first = bool(_WITH_THE_FIRST.search(wording))

    def marked(found: re.Match[str]) -> list[str]:
        return asked[wording.count(_MARK, 0, found.start()) : wording.count(_MARK, 0, found.end())]

    if found := _RANGE.search(wording):
        low, high = sorted(marked(found), key=VersionNumber.parse)
        with_last = not re.search(r"before [^§]*§$", found[0])
        chosen = [r for r in releases if _is_after(r, low, with_first) and not _is_after(r, high, not with_last, True)]
        return chosen, f"{'from' if with_first else 'after'} {low}, {'up to' if with_last else 'before'} {high}", True
    if found := _SINCE.search(wording):
        low = marked(found)[0]
        return (
            [r for r in releases if _is_after(r, low, with_first)],
            f"{'from' if with_first else 'after'} {low}",
            True,
        )
    if latest := _LATEST.search(wording):
        branch = [r for r in releases if all(_is_of_branch(r, version) for version in marked(latest))]
        count = latest["count"] or ("few" if latest["several"] else "1")
        return _latest(branch, _COUNTS.get(count) or int(count[:4])), "", False
    if found := _BEFORE.search(wording):
        high, with_last = marked(found)[0], found[0].startswith(("up to", "until"))
        chosen = [r for r in releases if not _is_after(r, high, not with_last, True)]
        return chosen, f"{'up to' if with_last else 'before'} {high}", True
    # `TLS 1.3` is not this project's 1.3.
    before = (re.findall(r"[\w-]+|^", lead)[-1] for lead in wording.split(_MARK))
    named = [version for version, word in zip(asked, before, strict=False) if word in {"", *_LEADS_TO_A_RELEASE, *own}]
    return [release for version in named for release in _named(releases, version)], "", False


def _is_of_branch(release: ListedRelease, written: str) -> bool:
    numbers = [int(number) for number in re.findall(r"\d+", written)]
    return [*release.version.numbers, 0, 0, 0][: len(numbers)] == numbers


def _is_after(release: ListedRelease, written: str, or_at: bool, is_upper: bool = False) -> bool:
    """`4.x` stands for a whole branch, and so does `4.2` as the upper end of a range."""
    if (written[-1] in "xX*" or (is_upper and re.fullmatch(r"\D*\d+(\.\d+)?", written))) and _is_of_branch(
        release, written
    ):
        return or_at
    version = VersionNumber.parse(written.rstrip(".xX*"))
    if not version.stage and release.version.stage > 0 and release.version.numbers == version.numbers:
        return or_at or (not is_upper and release.written[-1].isalpha())  # 1.2-3 is a build of 1.2, and 1.2a is newer.
    return release.version > version or (or_at and release.version == version)


def _named(releases: list[ListedRelease], written: str) -> list[ListedRelease]:
    version = None if written[-1] in "xX*" else VersionNumber.parse(written)
    exact = [release for release in releases if release.version == version]
    return exact or [
        release for release in releases if not (version and version.stage) and _is_of_branch(release, written)
    ]


def _latest(releases: list[ListedRelease], count: int) -> list[ListedRelease]:
    """A pre-release counts only beside the latest release proper."""
    rises = sum(first.version < second.version for first, second in pairwise(releases))
    recent = (releases[::-1] if 2 * rises > len(releases) else releases)[: max(_RECENT, count * 2)]
    recent.sort(key=lambda release: release.version, reverse=True)
    proper = [release for release in recent if release.version.stage >= 0][:count]
    return (proper + [release for release in recent[:1] if release not in proper]) if proper else recent[:count]


def _by_topic(document: Document, releases: list[ListedRelease], wording: str) -> list[ListedRelease]:
    """If they do not all fit, those that speak of what else the question names should come first."""
    topic = set(terms(wording)) - set(terms(_GENERAL_TERMS))
    texts = {release: document.markdown[release.start : release.end].lower() for release in releases}
    weights = {term: 1 / count for term in topic if (count := sum(term in text for text in texts.values()))}
    return sorted(releases, key=lambda release: -sum(w for term, w in weights.items() if term in texts[release]))


def _own_words(document: Document, release: ListedRelease) -> set[str]:
    """Those among which the project's name will be."""
    names = f"{document.url} {document.metadata.title} {document.markdown[release.start : release.title_end][:200]}"
    return {word for name in re.findall(r"[\w-]+", names.lower()) for word in (name, *name.split("-"))}


def _title(document: Document, release: ListedRelease) -> Passage:
    return Passage(document, release.start, release.title_end)


def _headings(document: Document) -> dict[int, tuple[str, int]]:
    numbered = (b for b in document.blocks if b.level and _DIGIT.search(document.markdown, b.start, b.end))
    blocks = islice(numbered, _MOST_TITLES)
    return {block.start: (document.heading_text(block), block.end) for block in blocks}


def _lines(document: Document) -> dict[int, tuple[str, int]]:
    """Releases may also be set in bold, as a list's terms or items, or as a table's rows."""
    lines = islice(_LINE_WITH_VERSION.finditer(document.markdown, 0, _MOST_UNHEADED), _MOST_TITLES)
    return {line.start(): (strip_links(line[0][:400]).replace("*", " "), line.end()) for line in lines}


def _in_text(document: Document, titles: dict[int, tuple[str, int]]) -> Iterator[ListedRelease]:
    """A release ends at the next, or at a heading above its own level. Its subheadings may be of the same level."""
    checkpoint()
    written = release_titles({start: title for start, (title, _) in titles.items()})
    headings = [block for block in document.blocks if block.level] if written else []
    starts = list(written)
    for start, limit in zip(starts, [*starts[1:], len(document.markdown)], strict=False):
        first = bisect_left(headings, start, key=lambda block: block.start)
        following = headings[first : bisect_left(headings, limit, key=lambda block: block.start)]
        if following and following[0].start == start:
            level = following.pop(0).level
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
            if version := next(filter(None, map(_ASKED.fullmatch, (name, *fields))), None):
                start, end = member.value.start, member.value.end
                found.append(
                    ListedRelease(version[0], VersionNumber.parse(version[0]), start, min(start + 80, end), end)
                )
            elif not found and (name.isdigit() or member.value.start - holder.value.start > 10_000):
                break
        if len(found) > 1:
            return sorted(found, key=lambda release: release.start)
    return []
