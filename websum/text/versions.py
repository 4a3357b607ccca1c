"""Version numbers: their order, the range of them that a question asks for, and which titles announce releases."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

# Words that mark a version which comes before the release itself, earliest first.
_EARLY_WORDS = (
    *("dev", "snapshot", "nightly", "experimental", "insiders", "canary", "next", "unstable"),
    *("alpha", "beta", "preview", "pre", "cr", "rc"),
)
_EARLY_LETTERS = {"a": "alpha", "b": "beta", "m": "pre"}  # Only before a number: 1.2a1 is early, and 1.2a is late.
_SAME_WORDS = ("final", "release", "ga", "stable", "lts")  # 4.1.Final is 4.1 itself.
_SUFFIX = rf"""(?x:
      [-.~\ ]? (?:release\ candidate|{"|".join(_EARLY_WORDS)}) (?![a-z]) (?:[-.\ ]?\d{{1,14}}(?![\d/-]))?
    | [-.] (?:{"|".join(_SAME_WORDS)}) \b
    | [-.]? [abm] \d{{1,9}}
    | [-.]? (?:post|patch|hotfix|sp|sr|p) [.]? \d{{1,9}}
    | (?!x) [a-z]{{1,2}} \b
    | \+ [a-z]{{0,8}} \.? \d{{1,9}}
    | [-~] [a-z]{{0,8}} \d [\w.+~-]{{0,30}} (?=\))  # Debian's revision, which its changelogs put in parentheses.
)?"""
_DAY_OR_MONTH = r"(?:0?[1-9]|[12]\d|3[01])"
_DOTTED_DATE = rf"{_DAY_OR_MONTH}\.{_DAY_OR_MONTH}\.(?:19|20)\d\d\b"
VERSION = (
    rf"(?<![\w.])(?!{_DOTTED_DATE})(?:\d:)?(?:v\.?)?"
    rf"(?:\d{{1,9}}(?:\.\d{{1,9}}){{1,4}}|(?:(?<=v)|(?<=version )|(?<=release ))\d{{1,9}}(?!-\d)){_SUFFIX}(?!\w)"
)
_BRANCH = r"(?<![\w.])v?\d{1,9}(?:\.\d{1,9})*\.[x*](?!\w)"
VERSION_OR_BRANCH = re.compile(f"{_BRANCH}|{VERSION}", re.IGNORECASE)
_NUMBERS_AND_SUFFIX = re.compile(r"(?:\d:)?\D*([\d.]*\d)(.*)")


class VersionNumber(NamedTuple):
    """A version that sorts as releases do: 1.2rc1, 1.2, 1.2-1, 1.10."""

    numbers: tuple[int, ...]  # Without trailing zeros, so that 1.2 is 1.2.0.
    stage: int  # Negative before the release itself, and positive for what amends it.
    rest: tuple[tuple[int, str], ...]

    @classmethod
    def parse(cls, written: str) -> VersionNumber:
        """Parse a version. `written` must hold a digit, as any match of VERSION does."""
        pieces = _NUMBERS_AND_SUFFIX.match(written.lower().replace("release candidate", "rc"))
        assert pieces, written
        numbers = [int(number) for number in pieces[1].split(".")]
        while len(numbers) > 1 and not numbers[-1]:
            numbers.pop()
        words = [word for word in re.findall(r"\d+|[a-z]+", pieces[2]) if word not in _SAME_WORDS]
        first = _EARLY_LETTERS.get(words[0], words[0]) if len(words) > 1 else "".join(words)
        stage = _EARLY_WORDS.index(first) - len(_EARLY_WORDS) if first in _EARLY_WORDS else int(bool(words))
        return cls(tuple(numbers), stage, tuple((int(word), "") if word.isdigit() else (0, word) for word in words))

    def is_of_branch(self, branch: str) -> bool:
        """Whether this version begins with the numbers of `branch`, as 4.2.1 does with `4.2` and `4.x`."""
        numbers = [int(number) for number in re.findall(r"\d+", branch)]
        return [*self.numbers, 0, 0, 0][: len(numbers)] == numbers


def is_branch(written: str) -> bool:
    return written.endswith((".x", ".*"))


# Ranges are matched in a question's wording, in which MARK stands for each version.
MARK = "§"
_NAME = r"(?:[\w.@/-]+[ @]){0,2}"  # The project's name may stand before a version, as in `since Express version 4`.
_BETWEEN = re.compile(
    rf"""(?:between|zwischen|entre)\ {_NAME}§\ (?:and|und|et|y|&)\ {_NAME}§
    | §,?\ ?(?:\([^()]*\)\ ?)?(?:and\ |but\ )?(?:up\ )?(?:to|till|until|through|thru|before|bis|à|hasta|vs\.?|versus)
      (?:\ and\ including)?\ {_NAME}§
    | §,?\ ?(?:\([^()]*\)\ ?)?(?:[-=]*>|[-–—→…]|\.{{2,3}})\ ?§
    | (?:since|after|from|on|have|run\w*|use|using)\ [^§]*§[^§]*\b(?:to|until|through|before)\ [^§]{{0,30}}§
    | (?:upgrad|updat|mov|migrat|go)\w*\ to\ [^§]{{0,30}}§[^§]*\b(?:from|on)\ [^§]{{0,30}}§""",
    re.VERBOSE,
)
_SINCE = re.compile(
    rf"""(?:since|after|(?:newer|later)\ than|above|seit|depuis|desde|>\ ?=?)\ ?{_NAME}§
    | §\ (?:onwards?|(?:and|or)\ (?:later|newer|above|up)) | §\+
    | §.*\b(?:(?:to|and)\ (?:the\ )?(?:latest|newest|current|most\ recent|now|today)|since)\b
    | (?:upgrad|updat|migrat)\w*\ from\ {_NAME}§""",
    re.VERBOSE,
)
_BEFORE = re.compile(rf"(?:before|prior to|up to|until|(?:older|earlier) than) {_NAME}§")
_INCLUDES_LOW = re.compile(
    r"inclusive|§,? (?:through|thru|onwards?|(?:and|or) (?:later|newer|above|up))|§\+|>=|starting"
)
_EXCLUDES_HIGH = re.compile(r"(?:before|prior to|than) [^§]*§$")


class VersionRange(NamedTuple):
    """The versions between two bounds. A bound is a version, a branch such as `4.x`, or empty for no bound.

    An upgrade brings what came after its first version, so `low` is left out unless the question includes it.
    """

    low: str = ""
    high: str = ""
    with_low: bool = False
    with_high: bool = True

    def holds(self, written: str) -> bool:
        above_low = not self.low or _is_after(written, self.low, or_at=self.with_low)
        return above_low and (not self.high or not _is_after(written, self.high, or_at=not self.with_high))

    def __str__(self) -> str:
        low = self.low and f"{'from' if self.with_low else 'after'} {self.low}"
        high = self.high and f"{'up to' if self.with_high else 'before'} {self.high}"
        return ", ".join(filter(None, (low, high)))


def range_asked(question: str) -> VersionRange | None:
    """The range in a question such as `upgrading from 2.2 to 3.2`, taking every version in it as the project's own."""
    question = tidy_question(question)
    return range_in(VERSION_OR_BRANCH.sub(MARK, question), VERSION_OR_BRANCH.findall(question))


def tidy_question(question: str) -> str:
    """Lower the question, take out its quotation marks, and spell `1.2..1.3` as `1.2 to 1.3`."""
    question = re.sub(r"[§`\"]|(?<!\.)\*", "", question).lower().replace("’", "'")
    return " ".join(re.sub(r"(?<=\d)\.{2,3}(?=v?\d)|到|至|から", " to ", question).split())


def range_in(wording: str, versions: Sequence[str]) -> VersionRange | None:
    """The range that a tidied question asks for. `wording` has a MARK in place of each of `versions`."""
    if found := _BETWEEN.search(wording):
        low, high = sorted(versions_at(found, versions), key=VersionNumber.parse)
    elif found := _SINCE.search(wording):
        low, high = versions_at(found, versions)[0], ""
    elif found := _BEFORE.search(wording):
        low, high = "", versions_at(found, versions)[0]
    else:
        return None
    return VersionRange(low, high, bool(_INCLUDES_LOW.search(wording)), not _EXCLUDES_HIGH.search(found[0]))


def versions_at(found: re.Match[str], versions: Sequence[str]) -> Sequence[str]:
    """Return those of `versions` whose marks lie inside a match in the wording."""
    return versions[found.string.count(MARK, 0, found.start()) : found.string.count(MARK, 0, found.end())]


def _is_after(written: str, bound: str, *, or_at: bool) -> bool:
    version, limit = VersionNumber.parse(written), VersionNumber.parse(bound.rstrip(".x*"))
    # Debian's 1.2-3 is only a packaging of 1.2, while 1.2+3 and 1.2.post3 are releases after it.
    is_packaging = version.stage > 0 and not limit.stage and re.search(r"\d[-~]\d", written)
    is_at = version == limit or (is_packaging and version.numbers == limit.numbers)
    return or_at if is_at or (is_branch(bound) and version.is_of_branch(bound)) else version > limit


# This pattern is quick to search for, and any text with a version has it.
_SIGN_OF_A_VERSION = re.compile(r"(?i)\d(?:\.\d|(?<=v\d)|(?<=v\.\d)|(?<=version \d)|(?<=release \d))")
_TITLE = re.compile(
    rf"""(?:\d{{4}}\.\d\d?\.\d\d?\W++(?=(?:version\ |v)?\d+\.\d))?  # A date may come first,
    (?:(?:[A-Z]|\d+)(?:\.\d+)*\.\s(?=.*\d\.\d) | \d+(?:\.\d+)+\s(?=(?:version|release)\s))?  # or a section's number.
    (?P<before>.{{0,60}}?)
    (?:(?:between\ (?:\S+\ )?(?-x:{VERSION})\ and | (?:from\ (?:\S+\ )?)?(?-x:{VERSION})\ to)\ (?:\S+\ )??)?
    (?P<version>(?-x:{VERSION}))  # `Between 1.0 and 1.1` is the title of 1.1.
    (?P<after>.*)""",
    re.IGNORECASE | re.VERBOSE,
)
# Some projects count their releases: `kmod 30`, `CHANGES WITH 252:`, `tzdata (248) unstable`.
_COUNTED_TITLE = re.compile(r"(?P<before>(?:[^\W\d][\w-]* ){1,3}\(?)(?P<version>\d{1,3})(?P<after>:?|\) .*urgency.*)\Z")
_DATE_WORDS = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]*day)?"
_WORD = re.compile(rf"\b(?!(?:{_DATE_WORDS})\b)[^\W\d_]{{2,}}")
_ANNOUNCES = re.compile(
    r"(?:(?:\w+ ){0,2}(?:version|release)"
    r"|(?:\w+ ){0,2}(?:changes|news|new|notes|changelog)(?: (?:in|with|for|of)(?: \w+){0,2})?)"
)
# A manual's remark on when something came, such as `New in version 3.4.`, is no title.
_REMARK = re.compile(
    r"^\.\. |\b(?:New|Added|Changed|Deprecated|Removed|Available) (?:in|since)(?: version|:) \S+?(?:\.$|[.:,] \S)"
)
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


def release_titles(titles: Mapping[int, str], *, are_headings: bool = False) -> dict[int, str]:
    """The version that each title announces, by its key. `Figure 2.1` and `Upgrade to Node 8.1` announce none.

    Releases are titled alike, so titles are judged in groups that have the same words before their version. Lines that
    are not headings must also come in the order of their versions, or any column of numbers would pass.
    """
    groups: dict[str, dict[int, re.Match[str]]] = {}
    for key, title in titles.items():
        found = _TITLE.match(title[:200]) if _SIGN_OF_A_VERSION.search(title) else None
        if (found := found or _COUNTED_TITLE.match(title)) and not _REMARK.search(title):
            groups.setdefault(" ".join(_WORD.findall(found["before"].lower())), {})[key] = found
    series = [group for words, group in groups.items() if _is_series(words, list(group.values()), are_headings)]
    largest = max(series, key=len, default={})
    first, last = min(largest, default=0), max(largest, default=0)
    # A long changelog has changed its style over the years.
    eras = [group for group in series if group is largest or max(group) < first or min(group) > last]
    kept = {
        key: found["version"]
        for words, group in groups.items()
        for key, found in group.items()
        if group in eras or (largest and _joins_series(words, found))
    }
    return dict(sorted(kept.items()))


def _is_series(words: str, titles: list[re.Match[str]], are_headings: bool) -> bool:
    """Whether titles that all have `words` before their version are those of releases."""
    is_announced = bool(_ANNOUNCES.fullmatch(words))
    is_wordy = words.count(" ") > 2 and not is_announced
    if "since" in words.split() or is_wordy or len(titles) < (2 if is_announced or not words else 3):
        return False
    versions = [VersionNumber.parse(title["version"]) for title in titles]
    falls = sum(first > second for first, second in pairwise(versions))
    rises = sum(first < second for first, second in pairwise(versions))
    # A date, a `v`, or nothing but the version tells a release's title from a numbered section's.
    marked = sum(
        bool(_YEAR.search(title[0])) or title["version"][0] in "vV" or not (words or _WORD.search(title["after"]))
        for title in titles
    )
    look_like_releases = is_announced or 2 * marked > len(titles)
    if 3 * min(falls, rises) > falls + rises and not are_headings and not _branches_are_in_order(versions):
        return False
    is_newest_first = 2 * falls >= len(titles) and (2 * rises <= falls or _branches_are_in_order(versions))
    return len(set(versions)) > 1 and (look_like_releases or is_newest_first)


def _branches_are_in_order(versions: Sequence[VersionNumber]) -> bool:
    """Whether the versions fall within each branch, as where the releases of two branches are listed by date."""
    branches: dict[tuple[int, ...], list[VersionNumber]] = {}
    for version in versions:
        branches.setdefault(version.numbers[: max(len(version.numbers) - 1, 1)], []).append(version)
    steps = [first > second for branch in branches.values() for first, second in pairwise(branch)]
    return all(steps) and 2 * len(steps) >= len(versions) > 5


def _joins_series(words: str, title: re.Match[str]) -> bool:
    """Whether a title in another style than the page's releases is one too."""
    if "since" in words.split():  # It names the release before.
        return False
    is_dated = bool(_YEAR.search(title["before"] + title["after"]))
    if words and not _ANNOUNCES.fullmatch(words):
        return is_dated and " " not in words
    return is_dated or len(_WORD.findall(title["after"])) < 2
