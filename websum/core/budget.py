"""The second promise: a reply is measured as the caller will get it, and composed again until it fits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Literal, TypeVar

from websum.core.document import Passage
from websum.core.render import GAP, as_json, clip, passage_json, passage_label, render_json, render_text
from websum.core.result import NextCall, Result, Source
from websum.runtime.deadline import checkpoint
from websum.text.tokens import count_tokens

Item = TypeVar("Item")
_GAP_TOKENS = len(GAP)
_WORTH_SPENDING = 15  # With more tokens left over, the reply is composed once more to use them.
_LEAST_BODY = 15  # Fewer tokens of a site's error text say nothing, so it is dropped.


@dataclass(frozen=True, slots=True)
class Budget:
    """A call's token limit, and the forms in which its reply must fit."""

    limit: int
    structured: Literal["off", "slim", "full"] = "off"  # Some clients show the envelope instead, so it must fit too.
    deep_links: bool = False
    reword_call: Callable[[NextCall], NextCall] | None = None  # Words the next call as this caller must make it.
    # A reply is composed more than once, mostly from the same passages.
    _costs: dict[Passage, int] = field(default_factory=dict, init=False, repr=False, compare=False)
    _text_costs: dict[Passage, int] = field(default_factory=dict, init=False, repr=False, compare=False)
    _counts: dict[str, int] = field(default_factory=dict, init=False, repr=False, compare=False)
    _rendered: list[tuple[Result, str]] = field(default_factory=list, init=False, repr=False, compare=False)

    def cost(self, passage: Passage) -> int:
        """The tokens that a passage adds to a reply, with its label. Counting stops above the limit."""
        if passage not in self._costs:
            checkpoint()
            if self.structured == "off":
                tokens = count_tokens(passage_label(passage, with_link=self.deep_links)) + self.text_cost(passage)
            else:
                shown = as_json(passage_json(passage, slim=self.structured == "slim", with_link=self.deep_links))
                tokens = count_tokens(shown, self.limit)
            self._costs[passage] = tokens + _GAP_TOKENS
        return self._costs[passage]

    def text_cost(self, passage: Passage) -> int:
        """The tokens of a passage's text alone. Counting stops above the limit."""
        if passage not in self._text_costs:
            self._text_costs[passage] = count_tokens(passage.text, self.limit)
        return self._text_costs[passage]

    def excess(self, result: Result) -> int:
        """Tokens over the limit; 0 or less when the reply fits."""
        return max(map(self._count, self._renderings(result))) - self._text_limit(result)

    def fits(self, result: Result) -> bool:
        # No token is shorter than a byte, which spares counting most replies.
        limit = self._text_limit(result)
        return all(len(form.encode()) <= limit or self._count(form) <= limit for form in self._renderings(result))

    def fit(self, compose: Callable[[int], Result]) -> Result:
        """Return `compose(room)` for about the largest room that fits.

        `compose` spends up to `room` tokens on passages and lines, and must accept a room of 0. It is called a few
        times, so ranking happens before, and it must have no side effects.
        """

        empty = compose(0)

        def reply(room: int, terse: bool) -> Result:
            result = self._as_delivered(compose(room) if room else empty)
            return self._terse(result) if terse else result

        def largest(terse: bool) -> Result:
            """Compose the reply with ever less room until it fits."""
            room, attempt = -self.excess(reply(0, terse)), 0
            while room > 0:
                result = reply(room, terse)
                if (excess := self.excess(result)) <= 0:
                    # Costs err high, as a reply drops repeated headings, so a little that is left over can be spent.
                    if not attempt and _WORTH_SPENDING < -excess < self.limit // 4:
                        fuller = reply(min(room - excess, self.limit), terse)
                        return fuller if self.excess(fuller) <= 0 else result
                    return result
                # Each retry cuts at least twice as much as the last, but never over half, so few are needed.
                room -= min(max(excess, 2**attempt), max(room // 2, 1))
                attempt += 1
            return self.enforce(reply(0, terse))

        # Where websum's own words would crowd out the page, they give way.
        if -self.excess(reply(0, terse=False)) < self.limit // 4:
            return largest(terse=True)
        result = largest(terse=False)
        if not _quotes(result) and _quotes(shorter := largest(terse=True)):
            return shorter
        return result

    def enforce(self, result: Result) -> Result:
        """The last line of defence, for errors and for a reply that is too large even when empty."""
        result = self._as_delivered(result)
        if self.fits(result):
            return result
        result = self._terse(result)
        if self.excess(result) > 0 and not result.error:
            advice = "The reply does not fit the token limit. Raise max_tokens, or ask for less."
            result = Result("partial", truncated=True, notes=(advice,))
        share = self.limit
        while self.excess(result) > 0 and result.error and share > 1:
            share = share * 3 // 4
            error = result.error
            if error.body:  # The site's words give way before websum's.
                error = replace(error, body=clip(error.body, share) if share > _LEAST_BODY else "")
                share = share if error.body else self.limit
            else:
                error = replace(error, message=clip(error.message, share), hint=clip(error.hint, share))
            result = Result.failure(error)
        return result

    def _text_limit(self, result: Result) -> int:
        return self.limit - (result.image.tokens if result.image else 0)

    def _count(self, form: str) -> int:
        if form not in self._counts:
            self._counts[form] = count_tokens(form, 2 * self.limit)
        return self._counts[form]

    def _as_delivered(self, result: Result) -> Result:
        """The reply with its next calls and links as this caller gets them."""
        if self.reword_call and result.next:
            result = replace(
                result, next=self.reword_call(result.next), further=tuple(map(self.reword_call, result.further))
            )
        return replace(result, deep_links=self.deep_links)

    def _renderings(self, result: Result) -> list[str]:
        """Each text that the caller may be shown."""
        result = self._as_delivered(result)
        untimed = replace(result, timings={})
        # The reply that was found to fit is checked once more as it leaves.
        text = next((text for known, text in self._rendered if known == untimed), None) or render_text(result)
        self._rendered[:] = [*self._rendered[-1:], (untimed, text)]
        if self.structured == "off":
            return [text]
        # The client adds the total time after the reply is composed.
        timed = replace(result, timings={"total": 100.111} | result.timings)
        return [text, render_json(timed, slim=self.structured == "slim")]

    def _terse(self, result: Result) -> Result:
        """The reply with only its refs, its first note and its next call around the page's text."""
        sources = tuple(
            Source("" if s.ref else s.url, ref=s.ref, lines=s.lines, outdated=s.outdated and "yes")
            for s in result.sources
        )
        notes = tuple(clip(note, self.limit // 6) for note in result.notes[:1])
        return replace(result, sources=sources, notes=notes, further=(), timings={})


def _quotes(result: Result) -> bool:
    return bool(result.passages) or any(source.lines for source in result.sources)


def take(items: Iterable[Item], room: int, cost: Callable[[Item], int]) -> list[Item]:
    """The leading items that fit in `room` together."""
    taken = []
    for item in items:
        room -= cost(item)
        if room < 0:
            break
        taken.append(item)
    return taken


def in_turns(lists: Iterable[Iterable[Item]]) -> Iterator[Item]:
    """The first item of each list, then the second of each, and so on, so that all have a share of any room."""
    return (item for turn in zip_longest(*lists) for item in turn if item is not None)


def line_cost(line: str) -> int:
    """The tokens that a line adds to a reply."""
    return count_tokens(line) + 1
