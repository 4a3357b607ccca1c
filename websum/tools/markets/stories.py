"""Makes one story of a headline's copies in several feeds, and tags the kinds of event that it speaks of."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import zip_longest

from websum.net.urls import page_key
from websum.text.words import words as words_in
from websum.tools.markets.feeds import Headline

_SAME_NEWS_CYCLE = timedelta(hours=18)  # Daily columns reuse their headline.
# Words that one outlet's copy of a headline has and another's lacks.
_FILLER = frozenset(
    "a an the its s inc corp corporation co ltd plc nasdaq nyse update updated exclusive breaking "  # noqa: SIM905
    "stock shares".split()
)
_SITE_SUFFIX = re.compile(r" \| [\w .]{0,30}News$| By (?:Reuters|\w+\.com)$")
_FIGURE = re.compile(r"((?<!\w)[+-]?\d[\d.,]*\d|[+-]\d\b)")  # A figure stays whole: +1.5 and -1.5 differ.
_SHORTEST_CUT_TITLE = 6  # A cut headline needs more words than this to be matched by its start.


@dataclass(slots=True)
class Story:
    """The copies of one piece of news."""

    copies: list[Headline] = field(default_factory=list)

    @property
    def shown_copy(self) -> Headline:
        """The copy to show: with a direct link, an exact time and a whole headline, and then the earliest."""
        return min(self.copies, key=lambda copy: (copy.is_opaque, copy.rough_time, copy.is_cut, copy.published))

    @property
    def timed_copy(self) -> Headline:
        """The copy whose time is shown: the earliest of those with an exact time."""
        return min(self.copies, key=lambda copy: (copy.rough_time, copy.published))

    @property
    def published(self) -> datetime:
        return self.timed_copy.published

    @property
    def symbols(self) -> list[str]:
        return sorted({symbol for copy in self.copies for symbol in copy.symbols})

    @property
    def feeds(self) -> list[str]:
        return list(dict.fromkeys(copy.feed for copy in self.copies))

    @property
    def general(self) -> bool:
        return all(copy.general for copy in self.copies)


def merge_copies(copies: Iterable[Headline]) -> list[Story]:
    """Return the stories, newest first. Copies share a URL, or the same words in the same order at about the same time.

    In doubt they stay apart, since a repeat costs less than a loss.
    """
    stories: list[Story] = []
    by_url: dict[str, Story] = {}
    by_words: dict[tuple[str, ...], list[Story]] = {}
    for copy in sorted(copies, key=lambda copy: (copy.is_cut, copy.published)):
        address, words = page_key(copy.url), _words(copy)
        if copy.is_cut and len(words) > _SHORTEST_CUT_TITLE:  # Its last word may be cut too.
            alike = [
                story for whole, group in by_words.items() if whole[: len(words) - 1] == words[:-1] for story in group
            ]
        else:
            alike = by_words.get(words, []) if words else []
        recent = (story for story in alike if abs(story.published - copy.published) < _SAME_NEWS_CYCLE)
        story = by_url.get(address) or next(recent, None)
        if story is None:
            stories.append(story := Story())
        story.copies.append(copy)
        by_url.setdefault(address, story)
        by_words.setdefault(words, []).append(story)
    return sorted(stories, key=lambda story: story.published, reverse=True)


def newest_by_turns(stories: Sequence[Story], symbols: Sequence[str], limit: int) -> list[Story]:
    """Return the newest `limit` stories, with symbols taking turns so that a busy one does not hide a quiet one."""
    queues = [[index for index, story in enumerate(stories) if symbol in story.symbols] for symbol in symbols]
    turns = [index for turn in zip_longest(*queues) for index in sorted(i for i in turn if i is not None)]
    chosen = list(dict.fromkeys([*turns, *range(len(stories))]))[:limit]
    return [stories[index] for index in sorted(chosen)]


def _words(copy: Headline) -> tuple[str, ...]:
    """Return the words by which two outlets' copies of a headline are compared."""
    title = re.sub(r" \(\w+: ?[A-Z.-]{1,7}\)", "", copy.title)
    title = _SITE_SUFFIX.sub("", title)
    for symbol in copy.symbols:
        title = title.replace(f" ({symbol})", "")
    pieces = _FIGURE.split(title.casefold())
    found = (word for at, piece in enumerate(pieces) for word in ([piece] if at % 2 else words_in(piece)))
    return tuple(word for word in found if word not in _FILLER)


# Tags for kinds of event

_FORECAST = r"(?:guidance|outlook|forecasts?)"
_RATING = r"(?:strong buy|buy|sell|hold|neutral|(?:over|under|equal[- ]?)weight|(?:out|under|market )perform)"
_RULES = {
    "earnings": (
        r"earnings|EPS|(?:quarter(?:ly)?|annual|year|Q[1-4]|FY ?\d*|financial)(?: \w+){0,3} results",
        r"(?:Q[1-4]|quarter(?:ly)?)(?: \d{4})? (?:net )?(?:profits?|loss|revenues?|sales|income|beat|miss)",
        r"(?:beats?|miss(?:es)?|tops?)(?: [\w-]+){0,3} (?:estimates|expectations)|revenue (?:beats?|miss(?:es)?)",
    ),
    "guidance": (
        r"profit warning|(?<!FDA )(?<!SEC )(?<!IRS )(?<!draft )guidance",
        r"guides (?:Q[1-4]|FY\d*|above|below|higher|lower)",
        rf"(?:rais|cut|lower|lift|boost|slash|trim|reaffirm|reiterat|withdraw|narrow)\w*(?: [\w-]+){{0,3}} {_FORECAST}",
        rf"(?:Q[1-4]|FY ?\d*|full[- ]year|annual|sales|revenue|profit|weak|strong|upbeat) {_FORECAST}",
    ),
    "merger": (
        r"mergers?|merges?|acquisition(?! corp)s?|acquires?|acquired by|takeover|buyout|tender offer|M&A",
        r"(?:agrees?|deal|talks|bid|offers?) to buy|(?:go(?:es|ing)?|taken?)[- ]private|spin[- ]?offs?|divest\w+",
        r"(?<!stock )(?<!stocks )to buy(?: [\w&.'-]+){1,4} (?:for|in) (?:about |nearly )?\$[\d.,]+ ?[BM](?:illion)?",
    ),
    "offering": (
        r"(?:public|stock|share|equity|secondary|direct|notes?|debt|bond|rights|follow-on|proposed) offerings?",
        r"(?:pric(?:es|ing)|upsize[sd])(?: \S+){0,5} offering|offering of (?:\S+ ){0,3}(?:stock|shares|notes)",
        r"private placement|IPO|at-the-market|convertible (?:senior )?(?:notes?|bonds?)|share sale|mixed shelf",
    ),
    "analyst": (
        r"price targets?|target price|downgrade[sd]?|(?:initiates?|resumes?) coverage",
        rf"upgrade[sd]?(?: [\w&.'-]+){{0,4}} (?:to {_RATING}|at|by)|(?:analysts?|rating|stock|after|on) upgrade[sd]?",
        rf"{_RATING} rating|(?:raised|cut|initiated|rated)(?: to| at| with)? {_RATING}",
    ),
    "legal": (
        r"lawsuits?|sues?|sued|class[- ]action|litigation|settlement|verdict|jury|court|indict\w+|fraud",
        r"settles?(?: [\w-]+){0,3} (?:suit|case|claims?|charges)|patent (?:infringement|dispute)|chapter 11|bankruptcy",
    ),
    "regulatory": (
        r"(?-i:SEC|FDA|FTC|DOJ|FCC|FAA|CFTC|CFPB|NHTSA|EPA|EMA|FINRA)|regulators?|regulatory|antitrust|probe[sd]?",
        r"recalls?|fined|export (?:controls?|curbs?|ban)|sanctions?|delist\w*|European Commission|Justice Department",
    ),
}
_PATTERNS = {tag: re.compile(rf"\b(?:{'|'.join(rules)})\b", re.IGNORECASE) for tag, rules in _RULES.items()}


def event_tags(headline: str) -> list[str]:
    """Return the kinds of event that a headline speaks of. The rules are English words, so a tag is only a hint."""
    return [tag for tag, pattern in _PATTERNS.items() if pattern.search(headline)]
