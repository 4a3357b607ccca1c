"""One story from several feeds becomes one. When in doubt they stay apart: a repeat costs less than a loss."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import zip_longest

from websum.net.urls import page_key
from websum.text.words import words as words_in
from websum.tools.markets.formats.feeds import Headline

_SAME_NEWS_CYCLE = timedelta(hours=18)  # Daily columns reuse their headline.
# Words that one outlet's copy of a headline has and another's lacks.
_FILLER = frozenset(
    "a an the its s inc corp corporation co ltd plc nasdaq nyse update updated exclusive breaking "  # noqa: SIM905
    "stock shares".split()
)
_SITE_SUFFIX = re.compile(r" \| [\w .]{0,30}News$| By (?:Reuters|\w+\.com)$")
_FIGURE = re.compile(r"((?<!\w)[+-]?\d[\d.,]*\d|[+-]\d\b)")  # Kept whole: +1.5 and -1.5 are different news.
_SHORTEST_CUT_TITLE = 6


@dataclass(frozen=True, slots=True)
class Sighting:
    entry: Headline
    feed: str  # The source's title.
    symbols: tuple[str, ...] = ()
    general: bool = False  # Market news that was not found by a symbol or the query.
    rough_time: bool = False


@dataclass(slots=True)
class Story:
    sightings: list[Sighting] = field(default_factory=list)

    @property
    def lead(self) -> Sighting:
        """The copy to show: with a direct link, an exact time and a whole headline, and then the earliest."""
        return min(
            self.sightings,
            key=lambda seen: (is_opaque(seen.entry.url), seen.rough_time, _is_cut(seen.entry), seen.entry.published),
        )

    @property
    def dated(self) -> Sighting:
        return min(self.sightings, key=lambda seen: (seen.rough_time, seen.entry.published))

    @property
    def published(self) -> datetime:
        return self.dated.entry.published

    @property
    def symbols(self) -> list[str]:
        return sorted({symbol for seen in self.sightings for symbol in seen.symbols})

    @property
    def feeds(self) -> list[str]:
        return list(dict.fromkeys(seen.feed for seen in self.sightings))

    @property
    def general(self) -> bool:
        return all(seen.general for seen in self.sightings)


def is_opaque(url: str) -> bool:
    """Google News links are hundreds of characters long, and lead to the story only through its scripts."""
    return url.startswith("https://news.google.com/")


def merge(sightings: Iterable[Sighting]) -> list[Story]:
    """Stories, newest first. Copies share a URL, or the same words in the same order at about the same time."""
    stories: list[Story] = []
    by_url: dict[str, Story] = {}
    by_words: dict[tuple[str, ...], list[Story]] = {}
    for seen in sorted(sightings, key=lambda seen: (_is_cut(seen.entry), seen.entry.published)):
        address, words = page_key(seen.entry.url), _words(seen)
        if _is_cut(seen.entry) and len(words) > _SHORTEST_CUT_TITLE:  # Its last word may be cut too.
            alike = [
                story for whole, told in by_words.items() if whole[: len(words) - 1] == words[:-1] for story in told
            ]
        else:
            alike = by_words.get(words, []) if words else []
        recent = (story for story in alike if abs(story.published - seen.entry.published) < _SAME_NEWS_CYCLE)
        story = by_url.get(address) or next(recent, None)
        if story is None:
            stories.append(story := Story())
        story.sightings.append(seen)
        by_url.setdefault(address, story)
        by_words.setdefault(words, []).append(story)
    return sorted(stories, key=lambda story: story.published, reverse=True)


def share_out(stories: Sequence[Story], symbols: Sequence[str], limit: int) -> list[Story]:
    """The newest `limit` stories, with symbols taking turns so that a busy one does not hide a quiet one."""
    queues = [[index for index, story in enumerate(stories) if symbol in story.symbols] for symbol in symbols]
    turns = [index for turn in zip_longest(*queues) for index in sorted(i for i in turn if i is not None)]
    chosen = list(dict.fromkeys([*turns, *range(len(stories))]))[:limit]
    return [stories[index] for index in sorted(chosen)]


def _is_cut(entry: Headline) -> bool:
    return entry.title.endswith(("...", "…"))


def _words(seen: Sighting) -> tuple[str, ...]:
    title = re.sub(r" \(\w+: ?[A-Z.-]{1,7}\)", "", seen.entry.title)
    title = _SITE_SUFFIX.sub("", title)
    for symbol in seen.symbols:
        title = title.replace(f" ({symbol})", "")
    pieces = _FIGURE.split(title.casefold())
    found = (word for at, piece in enumerate(pieces) for word in ([piece] if at % 2 else words_in(piece)))
    return tuple(word for word in found if word not in _FILLER)
