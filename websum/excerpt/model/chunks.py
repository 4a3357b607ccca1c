"""The parts of the pages that the model has yet to read, handed out likeliest first."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from websum.core.document import Passage
from websum.core.render import GAP, clip
from websum.excerpt.rank import Ranking
from websum.runtime.deadline import checkpoint
from websum.text.links import LinkStyle
from websum.text.tokens import count_tokens

_UNIT_TOKENS = 100  # About the size of the ranker's candidates.
_CHARACTERS_A_TOKEN = 4
_HEADING_TOKENS, _HEADINGS_SHOWN = 16, 3
_RULE = re.compile(r"([-=_*.~─━])\1{3,}")
_PADDING = re.compile(r"(?<=\S)[ \t]{2,}")
_ENCODED = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200,}+=*")


@dataclass(frozen=True, slots=True)
class PromptChunk:
    units: tuple[int, ...]
    passages: tuple[Passage, ...]  # In page order, with neighbours joined.
    text: str  # As the model sees it.
    tokens: int
    characters: int  # Of the pages.


class Unread:
    """`take` counts tokens, so it runs in a thread, one call at a time."""

    def __init__(self, ranking: Ranking, scopes: Sequence[Passage], links: LinkStyle = "strip") -> None:
        documents = {document: n for n, document in enumerate(dict.fromkeys(scope.document for scope in scopes))}
        self._documents, ranked = documents, ranking.passages
        places = sorted(range(len(ranked)), key=lambda rank: (documents[ranked[rank].document], ranked[rank].start))
        self._units = [ranked[rank] for rank in places]  # A unit's number is its place in page order.
        self._likeliest = sorted(range(len(places)), key=places.__getitem__)
        self._left = set(range(len(places)))
        self._links, self._names_pages = links, len(documents) > 1
        self.total_characters = max(self.characters_left(), 1)

    def __bool__(self) -> bool:
        return bool(self._left)

    def characters_left(self) -> int:
        return self._characters(self._left)

    @property
    def tokens_left(self) -> int:
        """A rough figure, which costs no counting."""
        return self.characters_left() // _CHARACTERS_A_TOKEN

    def skip(self, read: Iterable[Passage]) -> None:
        """Leave out what an earlier call has read."""
        for passage in read:
            checkpoint()
            self._left.difference_update(n for n in self._overlapping(passage) if covers(passage, self._units[n]))

    def has_part_of(self, passage: Passage) -> bool:
        return not self._left.isdisjoint(self._overlapping(passage))

    def prefer(self, passages: Iterable[Passage]) -> None:
        """Hand these out next, in their order."""
        first: list[int] = []
        for passage in passages:
            checkpoint()
            first += self._overlapping(passage)
        self._likeliest = list(dict.fromkeys(first + self._likeliest))

    def take(self, tokens: int, stretches: int, lead: str = "") -> PromptChunk:
        """At least one unit, and at most `tokens` beyond that, from about so many places in the pages.

        `lead` goes before them, if it leaves them most of the room.
        """
        if lead and (lead_tokens := count_tokens(lead) + 1) < tokens / 2:
            chunk = self.take(tokens - lead_tokens, stretches)
            return replace(chunk, text=f"{lead}\n{chunk.text}", tokens=chunk.tokens + lead_tokens)
        taken: list[int] = []
        spent = 0
        for number in self._in_stretches(max(tokens // (stretches * _UNIT_TOKENS), 1)):
            checkpoint()
            unit = self._units[number]
            spent += count_tokens(self.shown(unit)) + 1
            if not taken or abs(number - taken[-1]) > 1:
                spent += count_tokens(f"{GAP}\n\n{self._place(unit)}\n\n")
            if taken and spent > tokens:
                break
            taken.append(number)
        while (chunk := self._chunk(taken)).tokens > tokens and len(taken) > 1:
            del taken[max(len(taken) * tokens // chunk.tokens, 1) :]
        self._left.difference_update(taken)
        return chunk

    def give_back(self, chunk: PromptChunk) -> None:
        self._left.update(chunk.units)

    def _overlapping(self, passage: Passage) -> range:
        place = self._documents[passage.document]
        start = bisect_right(self._units, (place, passage.start), key=lambda u: (self._documents[u.document], u.end))
        end = bisect_left(self._units, (place, passage.end), key=lambda u: (self._documents[u.document], u.start))
        return range(start, end)

    def _in_stretches(self, length: int) -> Iterator[int]:
        """Each likely unit and then its neighbours, since scattered scraps are hard to read and need more headings."""
        offered: set[int] = set()
        for best in self._likeliest:
            if best in self._left and best not in offered:
                start = max(best - length // 3, 0)
                for number in (*range(best, start + length), *range(best - 1, start - 1, -1)):
                    if number in self._left and number not in offered:
                        offered.add(number)
                        yield number

    def _chunk(self, numbers: Sequence[int]) -> PromptChunk:
        runs: list[Passage] = []
        for unit in (self._units[number] for number in sorted(numbers)):
            if runs and _touches(runs[-1], unit):
                runs[-1] = replace(runs[-1], end=max(unit.end, runs[-1].end))
            else:
                runs.append(replace(unit, score=None))
        parts: list[str] = []
        place = ""
        for run in runs:
            if parts:
                parts.append(GAP)
            if (here := self._place(run)) != place:
                parts.append(here)
            parts.append(self.shown(run))
            place = here if self._place(replace(run, start=run.end - 1)) == here else ""
        text = "\n\n".join(filter(None, parts))
        return PromptChunk(tuple(numbers), tuple(runs), text, count_tokens(text), self._characters(numbers))

    def shown(self, passage: Passage) -> str:
        text = replace(passage, links=self._links).text
        return _ENCODED.sub("…", _PADDING.sub(" ", _RULE.sub(r"\1\1\1", text)))

    def _place(self, passage: Passage) -> str:
        title = passage.document.metadata.title if self._names_pages else ""
        path = dict.fromkeys(filter(None, (title, *passage.headings[-_HEADINGS_SHOWN:])))
        return "# " + " > ".join(clip(name, _HEADING_TOKENS) for name in path) if path else ""

    def _characters(self, numbers: Iterable[int]) -> int:
        return sum(self._units[number].end - self._units[number].start for number in numbers)


def covers(outer: Passage, inner: Passage) -> bool:
    return outer.document is inner.document and outer.start <= inner.start and inner.end <= outer.end


def _touches(before: Passage, after: Passage) -> bool:
    is_near = before.document is after.document and after.start - before.end < 200
    return is_near and not before.document.markdown[before.end : after.start].strip()
