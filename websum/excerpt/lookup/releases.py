"""The releases of a changelog that a question names: a range, all since one, the latest, or some by number."""

from __future__ import annotations

import re
from itertools import pairwise

from websum.convert.structure.versions import VERSION, VersionNumber
from websum.core.document import Document, Passage
from websum.excerpt.lookup.answer import Lookup, lookup_in
from websum.excerpt.lookup.changelog import ListedRelease, changelog_of
from websum.text.plural import plural
from websum.text.words import is_stop_word, terms

_RECENT = 10  # Several branches may be listed by date, so the latest is the highest of so many.
_ASKED = re.compile(rf"(?<![\w.])v?\d{{1,9}}(?:\.\d{{1,9}})*\.[x*](?!\w)|{VERSION}", re.IGNORECASE)
_ASKED_OR_COUNTED = re.compile(rf"{_ASKED.pattern}|(?<!last )(?<!latest )\b\d{{1,3}}\b", re.IGNORECASE)
_NAMED = r"(?:[\w.@/-]+[ @]){0,2}"  # As in `since Express version 4`.
_MARK = "§"  # Stands for each version in the question.
_RANGE = re.compile(
    rf"(?:between|zwischen|entre) {_NAMED}§ (?:and|und|et|y|&) {_NAMED}§"
    rf"|§,? ?(?:\([^()]*\) ?)?(?:(?:and |but )?(?:up )?(?:to|till|until|through|thru|before|bis|à|hasta|vs\.?|versus)"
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
    rf"\b(?:latest|newest|(?:most )?recent|last|current(?= (?:version|release)(?:\W*$|,| and | of | is ))"
    r"|neueste\w*|dernière|última) "
    rf"(?:(?P<count>\d+|{'|'.join(_COUNTS)}) )?"
    r"(?:[\w.§-]+ ){0,2}?(?:(?:version|release|versión)(?P<several>s)?|change(?:s|log)?|entry|update)\b"
    r"(?! (?:that|which|to|with|where|without|in which|\w+ing)\b)"
    r"|\b(?:version|release) is (?:the )?(?:latest|newest|most recent|current)|^what(?:'s| is) new\W*$"
)
_LEADS_TO_A_RELEASE = frozenset(
    "in of for version versions release releases does did was is to about and or the on changelog notes changes show "  # noqa: SIM905
    "summarize summarise describe list since after before between through thru till until including than vs versus "
    "latest newest last recent run running use using upgrade tag "
    "seit zwischen und bis depuis entre et à desde y hasta".split()
)
_SEEKS_A_RELEASE = re.compile(
    r"\b(?:which|what) (?:\w+ )?(?:version|release)\b|\bas of §|\bwhen (?:was|did)\b(?!.*§ (?:release|publish|come))"
)
_GENERAL_TERMS = "change version release new between since after latest list upgrade everything summarize note"


def look_up_releases(scope: Passage, question: str) -> Lookup | None:
    question = re.sub(r"[§`\"]|(?<!\.)\*", "", question).lower().replace("’", "'")
    question = re.sub(r"(?<=\d)\.{2,3}(?=v?\d)| ?(?:到|至|から) ?", " to ", question)
    if not (re.search(r"\d", question) or _LATEST.search(question)):
        return None
    document = scope.document
    changelog = changelog_of(document)
    releases = [release for release in changelog.releases if scope.start <= release.start and release.end <= scope.end]
    if not releases:
        return None
    asked, wording = _versions_asked(question, releases, _own_words(document, releases[0]))
    seeks_release = bool(_SEEKS_A_RELEASE.search(wording))
    if span := _range(releases, asked, wording):
        return None if seeks_release else _range_answer(scope, releases, *span, wording, changelog.is_certain)
    if latest := _LATEST.search(wording):
        branch = [r for r in releases if all(_is_of_branch(r, version) for version in _marked(latest, asked))]
        count = latest["count"] or ("few" if latest["several"] else "1")
        chosen, seeks_release = _latest(document, branch, _COUNTS.get(count) or int(count[:4])), False
    else:  # In data, one version is a key like any other.
        chosen = [release for version in asked if not document.syntax for release in _named(releases, version)]
    passages = _by_topic(document, chosen, wording)
    return lookup_in(scope, passages, passages, changelog.is_certain and not (seeks_release or document.syntax))


def release_named(document: Document, name: str) -> Passage | None:
    found = _named(changelog_of(document).releases, name) if re.fullmatch(VERSION, name, re.IGNORECASE) else []
    return Passage(document, found[0].start, found[0].end) if found else None


def _versions_asked(question: str, releases: list[ListedRelease], own_words: set[str]) -> tuple[list[str], str]:
    """The versions, and the question with a mark for each. `TLS 1.3` is not this project's 1.3."""
    asked: list[str] = []

    def mark(version: re.Match[str]) -> str:
        *_, lead, word = ["", "", *re.findall(r"[\w-]+|[^\w\s]", question[: version.start()].rstrip("@"))]
        is_plain = not word.isalpha() or word in own_words or word in _LEADS_TO_A_RELEASE or is_stop_word(word, "en")
        # The page may never name its own project, but a bound that it lists is its own.
        is_bound = lead in ("since", "after", "between", "from", "and", "to") and _named(releases, version[0])
        if not (is_plain or is_bound):
            return version[0]
        asked.append(version[0])
        return _MARK

    wording = (_ASKED if "." in releases[0].written else _ASKED_OR_COUNTED).sub(mark, question)
    return asked, " ".join(wording.split())


def _marked(found: re.Match[str], asked: list[str]) -> list[str]:
    return asked[found.string.count(_MARK, 0, found.start()) : found.string.count(_MARK, 0, found.end())]


def _range(releases: list[ListedRelease], asked: list[str], wording: str) -> tuple[list[ListedRelease], str] | None:
    """The releases of the range that is asked for, and its description."""
    low = high = ""
    if found := _RANGE.search(wording):
        low, high = sorted(_marked(found, asked), key=VersionNumber.parse)
    elif found := _SINCE.search(wording):
        low = _marked(found, asked)[0]
    elif found := _BEFORE.search(wording):
        high = _marked(found, asked)[0]
    else:
        return None
    with_first = bool(_WITH_THE_FIRST.search(wording))
    with_last = not re.search(r"(?:before|prior to|than) [^§]*§$", found[0])
    bounds = []
    if low:
        bounds.append(f"{'from' if with_first else 'after'} {low}")
    if high:
        bounds.append(f"{'up to' if with_last else 'before'} {high}")
        if re.fullmatch(r"\D*\d+(\.\d+)?", high) and all(r.written.lstrip("vV") != high.lstrip("v") for r in releases):
            high += ".x"  # Where the page writes 4.2.0, `up to 4.2` means the whole branch.
    chosen = [r for r in releases if not low or _is_after(r, low, with_first)]
    return [r for r in chosen if not high or not _is_after(r, high, not with_last)], ", ".join(bounds)


def _range_answer(
    scope: Passage, releases: list[ListedRelease], chosen: list[ListedRelease], what: str, wording: str, is_sure: bool
) -> Lookup | None:
    document = scope.document
    if not chosen:
        oldest, *_, newest = sorted(releases * 2, key=lambda release: release.version)
        note = f"No release {what} is listed: they run from {oldest.written} to {newest.written}."
        return lookup_in(scope, [newest.title(document)], (), True, note) if is_sure else None
    passages = _by_topic(document, chosen, wording)
    return lookup_in(scope, passages, passages, is_sure, f"The page lists {plural(len(chosen), 'release')} {what}.")


def _is_of_branch(release: ListedRelease, written: str) -> bool:
    numbers = [int(number) for number in re.findall(r"\d+", written)]
    return [*release.version.numbers, 0, 0, 0][: len(numbers)] == numbers


def _is_after(release: ListedRelease, written: str, or_at: bool) -> bool:
    """`4.x` stands for a whole branch, and 1.2-3 is only a build of 1.2."""
    version = VersionNumber.parse(written.rstrip(".x*"))
    is_build = release.version.stage > 0 and not version.stage and re.search(r"[-+~]", release.written)
    if (
        release.version == version
        or (written.endswith((".x", ".*")) and _is_of_branch(release, written))
        or (is_build and release.version.numbers == version.numbers)
    ):
        return or_at
    return release.version > version


def _named(releases: list[ListedRelease], written: str) -> list[ListedRelease]:
    version = None if written.endswith((".x", ".*")) else VersionNumber.parse(written)
    exact = [release for release in releases if release.version == version]
    return exact or [
        release for release in releases if not (version and version.stage) and _is_of_branch(release, written)
    ]


def _latest(document: Document, releases: list[ListedRelease], count: int) -> list[ListedRelease]:
    """A pre-release or one still in the making counts only beside the latest release proper."""
    rises = sum(first.version < second.version for first, second in pairwise(releases))
    recent = (releases[::-1] if 2 * rises > len(releases) else releases)[: max(_RECENT, count * 2)]
    recent.sort(key=lambda release: release.version, reverse=True)
    proper = [release for release in recent if release.is_final(document)][:count]
    return (proper + [release for release in recent[:1] if release not in proper]) if proper else recent[:count]


def _by_topic(document: Document, releases: list[ListedRelease], wording: str) -> list[Passage]:
    """If they do not all fit, those that speak of what else the question names should come first."""
    topic = set(terms(wording)) - set(terms(_GENERAL_TERMS))
    texts = {release: document.markdown[release.start : release.end].lower() for release in releases}
    weights = {term: 1 / count for term in topic if (count := sum(term in text for text in texts.values()))}
    ordered = sorted(texts, key=lambda release: -sum(w for term, w in weights.items() if term in texts[release]))
    return [Passage(document, release.start, release.end) for release in ordered]


def _own_words(document: Document, release: ListedRelease) -> set[str]:
    """Those among which the project's name will be."""
    names = f"{document.url} {document.metadata.title} {document.markdown[release.start : release.title_end][:200]}"
    return {word for name in re.findall(r"[\w-]+", names.lower()) for word in (name, *name.split("-"))}
