"""Version numbers, and which of a page's titles are those of releases."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

_EARLY = ("dev", "canary", "next", "alpha", "a", "beta", "b", "preview", "pre", "m", "rc")  # Earliest first.
_SUFFIX = (
    r"(?:[-.~ ]?(?:dev|canary|next|alpha|beta|preview|pre|rc|release candidate)"
    r"(?![a-z])(?:[-. ]?\d{1,9}(?![\d/-]))?"
    r"|[-.]?(?:a|b|m)\d{1,9}|\.?(?:post|p)\d{1,9}|(?!x)[a-z]{1,2}\b|[-+~](?:[a-z]{0,8}\d[\w.+~-]{0,30})(?=\)))?"
)
VERSION = (
    r"(?<![\w.])(?!\d\d\.\d\d\.\d{4}\b)(?:\d:)?(?:v\.?)?"
    rf"(?:\d{{1,9}}(?:\.\d{{1,9}}){{1,4}}|(?:(?<=v)|(?<=version )|(?<=release ))\d{{1,9}}(?!-\d)){_SUFFIX}(?!\w)"
)
_SIGN_OF_A_VERSION = re.compile(r"(?i)\d(?:\.\d|(?<=v\d)|(?<=v\.\d)|(?<=version \d)|(?<=release \d))")  # Quick to find.
_PIECES = re.compile(r"(?:\d:)?\D*([\d.]*\d)(.*)")
_TITLE = re.compile(
    # A section's number or a date may come first, and `between 1.0 and 1.1` is the title of 1.1.
    r"(?:\d{4}\.\d\d\.\d\d\W++(?=(?:version |v)?\d+\.\d))?"
    rf"(?:(?:[A-Z]|\d+)(?:\.\d+)*\.\s(?=.*\d\.\d)|\d+(?:\.\d+)+\s(?=(?:version|release)\s))?(?P<before>.{{0,60}}?)"
    rf"(?:(?:between (?:\S+ )?{VERSION} and|(?:from (?:\S+ )?)?{VERSION} to) (?:\S+ )??)?"
    rf"(?P<version>{VERSION})(?P<after>.*)",
    re.IGNORECASE,
)
# Some projects count their releases: `kmod 30`, `CHANGES WITH 252:`, `tzdata (248) unstable`.
_COUNTED_TITLE = re.compile(r"(?P<before>(?:[^\W\d][\w-]* ){1,3}\(?)(?P<version>\d{1,3})(?P<after>:?|\) .*urgency.*)\Z")
_DATE_WORDS = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]*day)?"
_WORD = re.compile(rf"\b(?!(?:{_DATE_WORDS})\b)[^\W\d_]{{2,}}")
_ANNOUNCES = re.compile(
    r"(?:(?:\w+ ){0,2}(?:version|release)"
    r"|(?:\w+ ){0,2}(?:changes|news|new|notes|changelog)(?: (?:in|with|for|of)(?: \w+){0,2})?)"
)
# How a manual says when something came.
_REMARK = re.compile(
    r"^\.\. |\b(?:New|Added|Changed|Deprecated|Removed|Available) (?:in|since)(?: version|:) \S+?(?:\.$|[.:,] \S)"
)
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


class VersionNumber(NamedTuple):
    """Ordered as releases are: 1.2rc1, 1.2, 1.2-1, 1.10."""

    numbers: tuple[int, ...]  # Without trailing zeros, so that 1.2 is 1.2.0.
    stage: int  # Negative before the release itself, and positive for what amends it.
    rest: tuple[tuple[int, str], ...]

    @classmethod
    def parse(cls, written: str) -> VersionNumber:
        pieces = _PIECES.match(written.lower().replace("release candidate", "rc"))
        assert pieces, written
        numbers = [int(number) for number in pieces[1].split(".")]
        while len(numbers) > 1 and not numbers[-1]:
            numbers.pop()
        words = re.findall(r"\d+|[a-z]+", pieces[2])
        is_early = bool(words) and words[0] in _EARLY and (len(words[0]) > 1 or len(words) > 1)
        stage = _EARLY.index(words[0]) - len(_EARLY) if is_early else int(bool(words))
        return cls(tuple(numbers), stage, tuple((int(word), "") if word.isdigit() else (0, word) for word in words))


def release_titles(titles: Mapping[int, str]) -> dict[int, str]:
    """The version that each title announces, by its key. `Figure 2.1` and `Upgrade to Node 8.1` announce none.

    Releases are titled alike, so titles are judged in groups that have the same words before their version.
    """
    groups: dict[str, dict[int, re.Match[str]]] = {}
    for key, title in titles.items():
        found = _TITLE.match(title[:200]) if _SIGN_OF_A_VERSION.search(title) else None
        if (found := found or _COUNTED_TITLE.match(title)) and not _REMARK.search(title):
            groups.setdefault(" ".join(_WORD.findall(found["before"].lower())), {})[key] = found
    series = {words: group for words, group in groups.items() if _is_series(words, list(group.values()))}
    largest = max(series.values(), key=len, default={})
    first, last = min(largest, default=0), max(largest, default=0)
    # A long changelog has changed its style over the years.
    eras = [group for group in series.values() if group is largest or max(group) < first or min(group) > last]
    kept = {
        key: found["version"]
        for words, group in groups.items()
        for key, found in group.items()
        if group in eras or (largest and _joins_series(words, found))
    }
    return dict(sorted(kept.items()))


def _is_series(words: str, titles: list[re.Match[str]]) -> bool:
    is_announced = bool(_ANNOUNCES.fullmatch(words))
    if (
        "since" in words.split()
        or len(titles) < (2 if is_announced or not words else 3)
        or (words.count(" ") > 2 and not is_announced)
    ):
        return False
    versions = [VersionNumber.parse(title["version"]) for title in titles]
    falls = sum(newer > older for newer, older in pairwise(versions))
    rises = sum(older < newer for older, newer in pairwise(versions))
    if 3 * min(falls, rises) > falls + rises:  # Releases come in order, but for a branch now and then.
        return False
    marked = sum(
        bool(_YEAR.search(title[0])) or title["version"][0] in "vV" or not (words or _WORD.search(title["after"]))
        for title in titles
    )
    return len(set(versions)) > 1 and (is_announced or 2 * falls >= len(titles) or 2 * marked > len(titles))


def _joins_series(words: str, title: re.Match[str]) -> bool:
    if "since" in words.split():  # It names the release before.
        return False
    is_dated = bool(_YEAR.search(title["before"] + title["after"]))
    if words and not _ANNOUNCES.fullmatch(words):
        return is_dated and " " not in words
    return is_dated or len(_WORD.findall(title["after"])) < 2
