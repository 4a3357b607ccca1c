"""The releases of a changelog that a question names: a range, the latest, some by number, or the first to have a thing.

A lookup that is unsure returns nothing, so that ranking answers and no note claims anything.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from websum.core.document import Document, Passage
from websum.excerpt.lookup.answer import Lookup, lookup_in
from websum.excerpt.lookup.changelog import Changelog, ListedRelease, changelog_of, dated_changelog_of
from websum.text.dates import dates_in
from websum.text.plural import plural
from websum.text.versions import (
    MARK,
    VERSION,
    VERSION_OR_BRANCH,
    VersionNumber,
    VersionRange,
    is_branch,
    range_in,
    tidy_question,
    versions_at,
)
from websum.text.words import is_stop_word, terms

_NEWEST_LISTED = 10  # So many releases at a changelog's newest end show how it numbers them today.
_FIRST_MENTIONS = 2  # The oldest mention of a thing may be a passing one, so the next is shown too.
_VERSION_OR_COUNT = re.compile(rf"{VERSION_OR_BRANCH.pattern}|(?<!last )(?<!latest )\b\d{{1,3}}\b", re.IGNORECASE)
_COUNTS = {"two": 2, "three": 3, "few": 3, "four": 4, "five": 5, "six": 6, "ten": 10}
_LATEST = re.compile(
    rf"""\b(?: latest | newest | (?:most\ )?recent | last | neueste\w* | dernière | última
           | current(?=\ (?:stable\ )?(?:version|release)(?:\W*$|,|\ and\ |\ of\ |\ is\ )) )
      \ (?:(?P<count>\d+|{"|".join(_COUNTS)})\ )? (?:[\w.§-]+\ ){{0,2}}?
      (?: (?:version|release|versión)(?P<several>s)? | change(?:s|log)? | entry | update )\b
      (?!\ (?:that|which|to|with|where|without|in\ which|\w+ing)\b)  # `The last version that…` is a search.
    | \b(?:version|release)\ is\ (?:the\ )?(?:latest|newest|most\ recent|current)
    | ^what(?:'s|\ is)\ new\W*$""",
    re.VERBOSE,
)
# After one of these words a version is the project's own. After any other, as in `TLS 1.3`, it is something else's.
_WORDS_BEFORE_OWN_VERSION = frozenset(
    "in of for version versions release releases does did was is to about and or the on changelog notes changes show "  # noqa: SIM905
    "summarize summarise describe list since after before between through thru till until including than vs versus "
    "latest newest last recent run running use using upgrade tag "
    "seit zwischen und bis depuis entre et à desde y hasta".split()
)
_ASKS_WHICH_RELEASE = re.compile(
    r"\b(?:which|what) (?:\w+ )?(?:version|release)\b|\bas of §|\bwhen (?:was|did)\b(?!.*§ (?:release|publish|come))"
)
_ASKS_WHEN_ADDED = re.compile(
    r"\b(?:(?:which|what) (?:\S+ ){0,2}(?:version|release)|when)\b.*\b(?:add|introduc|first|start|gain|arriv|appear)"
    r"|\b(?:minimum|earliest|first|oldest|lowest) (?:\S+ )?(?:version|release)|\bsince (?:which|what|when)\b",
    re.IGNORECASE,
)
_GENERAL_WORDS = "change version release new between since after latest list upgrade everything summarize note"
_CODE_NAME = re.compile(r"`([^`]+?)(?:\(\))?`|(?<!^)\b(\w+(?:[._/=]\w+)+|\w+[A-Z]\w*)")
_ITEM_START = re.compile(r"\n(?=\s*?\n|[ \t]*(?:[-+*]|\*\)|\d+[.)]) )")
_YEAR_AS_BOUND = re.compile(r"(?:(?<=since )|(?<=after )|(?<=before )|(?<=in ))(?:19|20)\d\d(?![\w-]|\.\d)")


def look_up_releases(scope: Passage, question: str) -> Lookup | None:
    question = tidy_question(question)
    if not (re.search(r"\d", question) or _LATEST.search(question)):
        return None
    if VERSION_OR_BRANCH.search(question):
        return _by_version(scope, question)
    # Without a version, the question may name a date, the latest release, or one that is only counted.
    has_date = bool(dates_in(question.title()) or _YEAR_AS_BOUND.search(question))
    return (None if has_date else _by_version(scope, question)) or _by_date(scope, question)


def look_up_first_mention(scope: Passage, question: str) -> Lookup | None:
    """For `Which version added X?`, find the oldest release that mentions X, which ranking cannot tell from others."""
    names = [quoted or bare for quoted, bare in _CODE_NAME.findall(question)][:4]
    if not (names and _ASKS_WHEN_ADDED.search(question)):
        return None
    document, text = scope.document, scope.document.markdown
    releases, is_certain = changelog_of(document)
    patterns = [re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.IGNORECASE) for name in names]
    passages: list[Passage] = []
    for release in sorted(releases if is_certain else (), key=lambda release: release.version):
        mentions = [pattern.search(text, release.title_end, release.end) for pattern in patterns]
        if all(mentions) and (mention := mentions[0]):
            cuts = [cut.start() for cut in _ITEM_START.finditer(text, release.title_end, release.end)]
            start = max((cut for cut in cuts if cut < mention.start()), default=release.title_end)
            end = min((cut for cut in cuts if cut >= mention.end()), default=release.end)
            passages += [Passage(document, end - len(text[start:end].lstrip("\n")), end), release.title(document)]
            if len(passages) == 2 * _FIRST_MENTIONS:
                break
    return lookup_in(scope, passages, is_complete=False)


def release_named(document: Document, name: str) -> Passage | None:
    found = _named(changelog_of(document).releases, name) if re.fullmatch(VERSION, name, re.IGNORECASE) else []
    return found[0].passage(document) if found else None


def _by_version(scope: Passage, question: str) -> Lookup | None:
    """Find the releases that a question names: a range of them, the latest, or single versions."""
    document = scope.document
    releases, is_certain = changelog = _in_scope(scope, changelog_of(document))
    if not releases:
        return None
    asked, wording = _mark_own_versions(question, document, releases)
    asks_which = bool(_ASKS_WHICH_RELEASE.search(wording))
    if wanted := range_in(wording, asked):
        return None if asks_which else _releases_in_range(scope, changelog, wanted, wording)
    if latest := _LATEST.search(wording):
        branch = [r for r in releases if all(map(r.version.is_of_branch, versions_at(latest, asked)))]
        chosen, asks_which = _latest(document, branch, latest), False
    else:  # In data, one version is a key like any other.
        chosen = [release for version in asked if not document.syntax for release in _named(releases, version)]
    is_complete = is_certain and not (asks_which or document.syntax)
    return lookup_in(scope, _most_relevant_first(document, chosen, wording), is_complete=is_complete)


def _by_date(scope: Passage, question: str) -> Lookup | None:
    """Answer `since March 2025` and the like. A day is compared as the version 2025.3.15, and a month as 2025.3.x."""
    dates = dates_in(question.title())
    latest = _LATEST.search(question)
    if any(date.is_ambiguous or not date.year for date in dates) or _ASKS_WHICH_RELEASE.search(question):
        return None
    spans = {(d.start, d.end): f"{d.year}.{d.month}.{d.day or 'x'}" for d in dates}
    spans = spans or {year.span(): f"{year[0]}.x" for year in _YEAR_AS_BOUND.finditer(question)}
    if not (spans or latest):
        return None
    wording, document = question, scope.document
    for start, end in reversed(spans):
        wording = wording[:start] + MARK + wording[end:]
    releases, is_certain = _in_scope(scope, dated_changelog_of(document))
    days = list(spans.values())
    if wanted := range_in(wording, days):
        # `Since March` includes March, while `after March` does not.
        wanted = wanted._replace(with_low="after" not in wording)
        chosen = [release for release in releases if wanted.holds(release.written)]
    elif latest and not days:
        chosen = _latest(document, releases, latest)
    else:
        chosen = [release for day in days for release in _named(releases, day)]
    return lookup_in(scope, _most_relevant_first(document, chosen, wording), is_complete=is_certain)


def _in_scope(scope: Passage, changelog: Changelog) -> Changelog:
    return changelog._replace(releases=[r for r in changelog.releases if scope.start <= r.start and r.end <= scope.end])


def _mark_own_versions(question: str, document: Document, releases: list[ListedRelease]) -> tuple[list[str], str]:
    """Return the project's own versions in a question, and the question with a mark in place of each."""
    first = releases[0]
    names = f"{document.url} {document.metadata.title} {document.markdown[first.start : first.title_end][:200]}"
    project_words = {word for name in re.findall(r"[\w-]+", names.lower()) for word in (name, *name.split("-"))}
    asked: list[str] = []

    def mark(version: re.Match[str]) -> str:
        *_, lead, word = ["", "", *re.findall(r"[\w-]+|[^\w\s]", question[: version.start()].rstrip("@"))]
        is_own = not word.isalpha() or word in project_words | _WORDS_BEFORE_OWN_VERSION or is_stop_word(word, "en")
        # The page may never name its own project, but a bound that it lists is its own.
        is_bound = lead in ("since", "after", "between", "from", "and", "to") and _named(releases, version[0])
        if not (is_own or is_bound):
            return version[0]
        asked.append(version[0])
        return MARK

    return asked, (VERSION_OR_BRANCH if "." in first.written else _VERSION_OR_COUNT).sub(mark, question)


def _releases_in_range(scope: Passage, changelog: Changelog, wanted: VersionRange, wording: str) -> Lookup | None:
    """Return the releases in a range, or say that the page has none if that is certain."""
    document, (releases, is_certain), described = scope.document, changelog, str(wanted)
    is_listed = any(release.written.lstrip("vV") == wanted.high.lstrip("v") for release in releases)
    if re.fullmatch(r"\D*\d+(\.\d+)?", wanted.high) and not is_listed:
        wanted = wanted._replace(high=f"{wanted.high}.x")  # Where the page writes 4.2.0, `up to 4.2` means the branch.
    if chosen := [release for release in releases if wanted.holds(release.written)]:
        note = f"The page lists {plural(len(chosen), 'release')} {described}." if is_certain else ""
        return lookup_in(scope, _most_relevant_first(document, chosen, wording), is_complete=is_certain, note=note)
    oldest, newest = (pick(releases, key=lambda release: release.version) for pick in (min, max))
    # A version in that range may have a title that was not recognised, so any mention of one leaves it to ranking.
    mentioned = VERSION_OR_BRANCH.findall(document.markdown, scope.start, scope.end)
    majors = range(oldest.version.numbers[0] - 1, newest.version.numbers[0] + 2)
    if not is_certain or any(VersionNumber.parse(v).numbers[0] in majors and wanted.holds(v) for v in set(mentioned)):
        return None
    note = f"No release {described} is listed: they run from {oldest.written} to {newest.written}."
    return lookup_in(scope, [newest.title(document)], is_complete=True, note=note)


def _named(releases: Sequence[ListedRelease], written: str) -> list[ListedRelease]:
    """The release with that version, or else those of the branch that it names."""
    version = None if is_branch(written) else VersionNumber.parse(written)
    exact = [release for release in releases if release.version == version]
    if exact or (version and version.stage):
        return exact
    return [release for release in releases if release.version.is_of_branch(written)]


def _latest(document: Document, releases: Sequence[ListedRelease], asked: re.Match[str]) -> list[ListedRelease]:
    """The highest stable versions. A higher pre-release is shown beside them, unless a stable one was asked for."""
    if not releases:
        return []
    written_count = asked["count"] or ("few" if asked["several"] else "1")
    count = _COUNTS.get(written_count) or int(written_count[:4])
    # A project that has changed its numbering, as from 2004.1 to 1.0, has far higher numbers among its old releases.
    rises = sum(first.version < second.version for first, second in pairwise(releases))
    newest_listed = releases[-_NEWEST_LISTED:] if 2 * rises > len(releases) else releases[:_NEWEST_LISTED]
    highest_major = 2 * max(release.version.numbers[0] for release in newest_listed) + 10
    current = [release for release in releases if release.version.numbers[0] <= highest_major]
    current.sort(key=lambda release: release.version, reverse=True)
    stable = [release for release in current if release.is_stable(document)][:count]
    if "stable" in asked.string:
        return stable
    return stable + [release for release in current[:1] if release not in stable] if stable else current[:count]


def _most_relevant_first(document: Document, releases: Sequence[ListedRelease], wording: str) -> list[Passage]:
    """Put first the releases that mention the question's other words, in case they do not all fit."""
    topic = set(terms(wording)) - set(terms(_GENERAL_WORDS))
    texts = {release: document.markdown[release.start : release.end].lower() for release in releases}
    weights = {term: 1 / count for term in topic if (count := sum(term in text for text in texts.values()))}
    ordered = sorted(texts, key=lambda release: -sum(w for term, w in weights.items() if term in texts[release]))
    return [release.passage(document) for release in ordered]
