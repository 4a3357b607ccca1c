"""Finding a model's quotes in the page, despite changed spacing, markup and small slips.

Quotes and page are compared as sequences of words. A suffix automaton finds the longest stretch that they share, and
the match grows from there, so the time is linear in the page plus the quotes however repetitive both are. A quote may
be abridged to its first and last words with an ellipsis between, and then stands for all that lies between them.
"""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import regex

from websum.text.links import inline_links
from websum.text.scripts import UNSPACED
from websum.text.sentences import CLOSERS, STOPS, UNSPACED_STOPS

# In an unspaced script each letter counts as a word, since a quote may start or end at any of them.
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]]"
_WORD = regex.compile(rf"[[\p{{L}}\p{{N}}]&&[{UNSPACED}]]\p{{M}}*|{_LETTER}[{_LETTER}\p{{M}}]*", regex.V1)
_NOT_QUOTED = re.compile(r"^[ \t>]*+(?:\d{1,3}[.)](?= )|(?:```|~~~)[`~]*+\w*+$)", re.MULTILINE)
# What is not found whole is tried in pieces: paragraphs, then lines, then whatever lies between stops or ellipses.
# Every stop counts, even that of an abbreviation, as quotes that are run together may begin and end anywhere.
_SPLITS = (
    re.compile(r"\n[ \t>]*+\n"),
    re.compile(r"\n|\\n"),
    re.compile(rf"[{STOPS}]{CLOSERS}(?=\s)|[{UNSPACED_STOPS}…]|\.\.\."),
)
_LINES = 1  # The level of `_SPLITS` at which a piece is one line.
_ELLIPSIS = re.compile(r"\[?(?:\.\.\.|…)\]?")
_ELLIPSIS_LINE = re.compile(rf"\n\s*+{_ELLIPSIS.pattern}[ \t]*+\n\s*+")
# The ways to step over a slip, shortest first: so many words of the quote, and so many of the page.
_SKIPS = sorted(((ours, theirs) for ours in range(7) for theirs in range(13) if ours or theirs), key=sum)
_MOST_ALIKE = 12  # Passages with the same first and last words, such as overloads, are all meant, up to so many.
_LEAST_SHARE = 0.7
_LEAST_WITH_SLIPS = 5  # Fewer words must match exactly, and in one place only.
_SURE_RUN = 14  # So many words in a row are a quote, whatever the model wrote around them.


class _SharedRun(NamedTuple):
    """A run of words that a quote and the page share."""

    start: int  # The start and the end count the page's words.
    end: int
    loose_ends: int  # This many words of the quote lie before or after the run.


class FoundQuote(NamedTuple):
    """`texts[text][start:end]`, from the quote's first word to its last."""

    text: int
    start: int
    end: int


class QuoteFinder:
    """Finds where a model's quotes stand in some texts, though they may be abridged or have slips."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._words: list[str] = []
        self._spans: list[tuple[int, int]] = []
        self._starts: list[int] = []  # The number of each text's first word.
        for markdown in texts:
            self._starts.append(len(self._words))
            for word, start, end in _words(markdown):
                self._words.append(word)
                self._spans.append((start, end))
            self._words.append("")  # No quote holds it, so no match runs on into the next text.
            self._spans.append((len(markdown), len(markdown)))
        self._starts.append(len(self._words))
        self._automaton = _SuffixAutomaton(self._words)

    def find(self, quotes: str) -> list[FoundQuote]:
        """Each quote that is there, in the order quoted."""
        matches: list[_SharedRun] = []
        self._search(_ELLIPSIS_LINE.sub(" … ", _NOT_QUOTED.sub("", quotes)), 0, matches)
        return [
            FoundQuote(self._text_at(start), self._spans[start][0], self._spans[end - 1][1])
            for start, end in dict.fromkeys(match[:2] for match in matches)
        ]

    def _search(self, text: str, level: int, matches: list[_SharedRun]) -> None:
        """Add the runs that match the pieces of `text`. A piece that is not found is split finer."""
        is_finest = level == len(_SPLITS) - 1
        for piece in _SPLITS[level].split(text):
            if not (quote := [word for word, _, _ in _words(piece)]):
                continue
            # Of several equal places, the one that follows the last quote is meant.
            following = matches[-1].end if matches else None
            if following is not None and self._words[following : following + len(quote)] == quote:
                matches.append(_SharedRun(following, following + len(quote), 0))
                continue
            if level == _LINES and (stretches := self._abridged_stretches(piece)):
                matches += stretches
            elif (match := self._match(quote)) and (is_finest or self._is_whole(match, piece, quote)):
                matches.append(match)
            elif not is_finest:
                self._search(piece, level + 1, matches)

    def _match(self, quote: list[str]) -> _SharedRun | None:
        """Find the one run of the page that a quote means. A short quote must match exactly, and only once."""
        ours, theirs, length, is_unique = self._automaton.longest_shared(quote)
        if len(quote) < _LEAST_WITH_SLIPS:
            is_telling = len(quote) > 1 or len(quote[0]) >= 8 or not quote[0].isalpha()
            is_found = length == len(quote) and is_unique and is_telling
            return _SharedRun(theirs, theirs + length, 0) if is_found else None
        if length < 2:
            return None
        text = self._text_at(theirs)
        first, start, before = self._grow(quote, ours, theirs, -1, self._starts[text] - 1)
        last, end, after = self._grow(quote, ours + length - 1, theirs + length - 1, 1, self._starts[text + 1])
        matched = before + length + after
        if matched < _LEAST_SHARE * len(quote) and length < _SURE_RUN:
            return None
        return _SharedRun(start, end + 1, first + len(quote) - 1 - last)

    def _is_whole(self, match: _SharedRun, piece: str, quote: list[str]) -> bool:
        """Whether a match accounts for all of a piece. An ellipsis is never stepped over as if it were a slip."""
        return self._words[match.start : match.end] == quote if _ELLIPSIS.search(piece) else not match.loose_ends

    def _abridged_stretches(self, line: str) -> list[_SharedRun]:
        """Each shortest stretch that starts with the words before an ellipsis and ends with those after it."""
        ends = [quote for part in _ELLIPSIS.split(line) if (quote := [word for word, _, _ in _words(part)])]
        if len(ends) < 2 or len(ends[0]) + len(ends[-1]) < _LEAST_WITH_SLIPS:
            return []
        heads, stretches = self._places(ends[0]), dict[_SharedRun, _SharedRun]()
        for tail in self._places(ends[-1]):
            before = bisect_right(heads, tail.start, key=lambda head: head.start)
            if before and self._text_at((head := heads[before - 1]).start) == self._text_at(tail.start):
                stretches.setdefault(head, _SharedRun(head.start, max(head.end, tail.end), 0))
        return list(stretches.values())[:_MOST_ALIKE]

    def _places(self, quote: list[str]) -> list[_SharedRun]:
        """Every place that has these few words exactly, or else the one that has them with slips."""
        starts = (at for at in self._starts_of.get(quote[0], ()) if self._words[at : at + len(quote)] == quote)
        return [_SharedRun(at, at + len(quote), 0) for at in starts] or list(filter(None, [self._match(quote)]))

    @cached_property
    def _starts_of(self) -> dict[str, list[int]]:
        starts: dict[str, list[int]] = {}
        for at, word in enumerate(self._words):
            starts.setdefault(word, []).append(at)
        return starts

    def _grow(self, quote: list[str], ours: int, theirs: int, step: int, wall: int) -> tuple[int, int, int]:
        """From a matching pair of words, go one way. Return the last pair that matches and the words gained."""

        def agree(at_ours: int, at_theirs: int) -> bool:
            is_inside = 0 <= at_ours < len(quote) and (wall - at_theirs) * step > 0
            return is_inside and quote[at_ours] == self._words[at_theirs]

        gained = 0
        while 0 <= ours + step < len(quote):
            if agree(ours + step, theirs + step):
                ours, theirs = ours + step, theirs + step
            else:
                for skip_ours, skip_theirs in _SKIPS:
                    at_ours, at_theirs = ours + step * (1 + skip_ours), theirs + step * (1 + skip_theirs)
                    is_final = not 0 <= at_ours + step < len(quote) and skip_theirs <= 2
                    if agree(at_ours, at_theirs) and (is_final or agree(at_ours + step, at_theirs + step)):
                        ours, theirs = at_ours, at_theirs
                        break
                else:
                    break
            gained += 1
        return ours, theirs, gained

    def _text_at(self, word: int) -> int:
        return bisect_right(self._starts, word) - 1


class _SuffixAutomaton:
    """Recognises every run of words in a text."""

    def __init__(self, words: Sequence[str]) -> None:
        moves: list[dict[str, int]] = [{}]
        links, lengths, ends = [-1], [0], [0]  # `ends` is where a state's runs first end in the text.

        def add_state(length: int, end: int, link: int, state_moves: dict[str, int]) -> int:
            moves.append(state_moves)
            links.append(link)
            lengths.append(length)
            ends.append(end)
            return len(moves) - 1

        last = 0
        for end, word in enumerate(words, 1):
            state, last = last, add_state(end, end, 0, {})
            while state >= 0 and word not in moves[state]:
                moves[state][word] = last
                state = links[state]
            if state < 0:
                continue
            links[last] = reached = moves[state][word]
            if lengths[reached] != lengths[state] + 1:
                clone = add_state(lengths[state] + 1, ends[reached], links[reached], dict(moves[reached]))
                links[reached] = links[last] = clone
                while state >= 0 and moves[state].get(word) == reached:
                    moves[state][word] = clone
                    state = links[state]
        self._moves, self._links, self._lengths, self._ends = moves, links, lengths, ends
        self._repeated = set(links)

    def longest_shared(self, quote: Sequence[str]) -> tuple[int, int, int, bool]:
        """The longest shared run: its start in the quote and in the text, its length, and whether it occurs once."""
        best, state, length = (0, 0, 0, False), 0, 0
        for end, word in enumerate(quote, 1):
            while state and word not in self._moves[state]:
                state = self._links[state]
                length = self._lengths[state]
            if word in self._moves[state]:
                state, length = self._moves[state][word], length + 1
            if length > best[2]:
                best = (end - length, self._ends[state] - length, length, state not in self._repeated)
        return best


def _words(markdown: str) -> Iterator[tuple[str, int, int]]:
    """Each word in a form that ignores case and composition, and its offsets. Link targets are passed over."""
    position = 0
    targets = [(link.label_end, link.end) for link in inline_links(markdown)]
    for start, end in (*targets, (len(markdown), len(markdown))):
        for found in _WORD.finditer(markdown, position, max(start, position)):
            word = found[0]
            plain = word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).casefold()
            yield plain, found.start(), found.end()
        position = max(end, position)
