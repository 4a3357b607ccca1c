"""The page that one call is about: the part of it in scope, and what every reply on it shares."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

from websum.core.budget import Budget
from websum.core.document import Document, Link, Passage
from websum.core.download import ROUTE
from websum.core.errors import UsageError
from websum.core.refs import block_label
from websum.core.render import clip
from websum.core.reply import Reply, build_reply
from websum.core.result import NextCall, Result, Source
from websum.excerpt.lookup.fragments import Place, blocks_of, name_in, place_of
from websum.excerpt.question import parse_question
from websum.excerpt.rank import trim
from websum.net.urls import without_credentials
from websum.reader.reader import Reading
from websum.text.links import TARGET, LinkStyle
from websum.text.tokens import count_tokens
from websum.tools.fetch.arguments import FetchArguments

_MOST_TOKENS_PER_SHOWN_TOKEN = 8  # Beyond this, dropping link targets will not make a page fit.
_MOST_CHARACTERS_COUNTED = 400_000  # The tokens of a longer page are estimated from samples.
_SAMPLES = 100
_SAMPLE_CHARACTERS = 2_000
_TARGETS = re.compile(rf"\]{TARGET}")
_DROPPED_TOKENS = 50  # A reply drops white space and control characters, which may take this many.
_LINK_LABEL_TOKENS = 20
_page_tokens: WeakKeyDictionary[Document, int] = WeakKeyDictionary()

# A function that makes a page's reply for a budget. When several pages share a budget, it is called again with more.
Composer = Callable[[Budget], Result]


@dataclass(frozen=True, slots=True)
class Page:
    """A page that was read, with the call's arguments and the notes gathered so far."""

    reading: Reading
    arguments: FetchArguments
    budget: Budget
    tokens: int  # The size of the whole page.
    scope: Passage  # The whole page, or the part that a fragment or a ref selects.
    notes: tuple[str, ...] = ()
    ref_stays_valid: bool = True  # False when the next call will come from a process that does not have this page.
    resumes: bool = False  # The scope begins inside a block, where the last reply ended.
    links: tuple[Link, ...] = ()  # The page's links that match the question better than its text does.

    @property
    def document(self) -> Document:
        return self.reading.document

    @property
    def is_narrowed(self) -> bool:
        return not self.scope.is_whole

    @property
    def reads_in_order(self) -> bool:
        start = self.arguments.start
        # A model that fills in every argument sends start=0 beside its context.
        asked = bool(start) or (start == 0 and not self.arguments.context)
        return bool(self.document.blocks) and (asked or self.resumes)

    def narrowed(self, place: Place, *notes: str) -> Page:
        """Narrow the scope to `place`, unless `start` names a block outside it. `start=1` means its beginning."""
        start, span = self.arguments.start or 0, place.span
        if start > 1 and not span.first <= start <= span.last:
            return self
        return replace(
            self,
            scope=replace(span, links=self.scope.links, images=self.scope.images),
            notes=notes,
            resumes=place.offset is not None,
        )

    def widened(self) -> Page:
        return replace(self, scope=replace(self.scope, start=0, end=len(self.document.markdown), path=()))

    def with_note(self, note: str) -> Page:
        return replace(self, notes=(*self.notes, note))

    def first_block(self) -> int:
        """Where `start` says to begin, within the scope."""
        start, last = self.arguments.start or 0, self.scope.last
        if start > last:
            raise UsageError(
                "bad_start",
                f"start={start} is past the end: the last block is {last}.",
                f"Use a start from {self.scope.first} to {last}, or leave it out.",
            )
        return max(start, self.scope.first)

    def show_whole(self, excerpt_links: LinkStyle) -> Result | None:
        """The whole scope, if it fits with its link targets or, where they were not asked for, without."""
        if not self.is_narrowed and self.tokens > self.budget.limit * _MOST_TOKENS_PER_SHOWN_TOKEN:
            return None
        styles = {self.scope.links: ""}
        styles.setdefault(excerpt_links, 'Link targets were dropped to fit; links="inline" keeps them.')
        for links, note in styles.items():
            shown = replace(self.scope, links=links)
            if self.is_narrowed or _least_tokens(shown, self.tokens) <= self.budget.limit:
                result = self.base_result(note)
                source = replace(result.sources[0], see_also=tuple(self.link_lines()))
                result = replace(result, sources=(source,), passages=(shown,), truncated=False)
                if self.budget.fits(result):
                    return result
        return None

    def link_lines(self) -> list[str]:
        return [f"Link: {clip(link.text, _LINK_LABEL_TOKENS)} <{link.url}>".replace("  ", " ") for link in self.links]

    def after_choice(self, notes: Sequence[str], partial: bool, seconds: float) -> Page:
        reading = self.reading
        reading = replace(reading, partial=reading.partial or partial, timings=reading.timings | {"choose": seconds})
        return replace(self, reading=reading, notes=(*self.notes, *notes))

    @property
    def source(self) -> Source:
        return Source.of(self.document, tokens=self.tokens)

    def base_result(self, note: str = "") -> Result:
        """What every reply about this page holds: its fence, its status and the notes so far."""
        reading = self.reading
        return Result(
            "partial" if reading.partial else "success",
            (self.source,),
            truncated=True,
            notes=tuple(filter(None, (*reading.notes, *self.notes, note))),
            attempts=reading.attempts,
            timings=reading.timings,
        )

    def reply(self, write: Callable[[Reply], None]) -> Result:
        return build_reply(self.budget, write, self.base_result())

    def shown_by(self, show: Callable[[Page], Result]) -> Composer:
        """Put off `show` until the page's share of the budget is known."""
        return lambda budget: show(replace(self, budget=budget))

    def next_call(self, purpose: str, *, offset: int | None = None, **arguments: Any) -> NextCall:
        """A call on this version of the page, with the caller's own options."""
        document, scope, part = self.document, self.scope, ""
        if offset is not None:
            part = f"#b{arguments.pop('start')}+{offset}"
        elif scope.last < len(document.blocks) or (scope.first > 1 and "start" not in arguments):
            part = f"#{block_label(scope.first, scope.last)}"
        target, asked = document.ref, {"max_tokens", "links"}
        if not self.ref_stays_valid:
            target, asked = "-" if document.url == "stdin:" else document.url, asked | {"selector", "exclude", "format"}
            purpose += ", with your credentials in the URL" * _had_credentials(self.arguments.url)
        options = self.arguments.model_dump(include=asked, exclude_defaults=True)
        return NextCall("fetch_url", {"url": target + part, **arguments, **options}, purpose)

    def trim(self, passage: Passage, room: int) -> Passage | None:
        return trim(passage, room, self.budget.cost)

    def describe_share(self, passages: Sequence[Passage]) -> str:
        return f"{sum(map(self.budget.text_cost, passages))} of {self.tokens} tokens"


def open_page(reading: Reading, arguments: FetchArguments, budget: Budget) -> Page:
    """Count the page, and narrow its scope to the blocks of a ref or the target of a fragment."""
    document = reading.document
    if document not in _page_tokens:
        _page_tokens[document] = size_in_tokens(document.markdown)
    images = bool(arguments.links) or parse_question(arguments.context).wants_links
    scope = replace(document.whole(), links=arguments.links or "inline", images=images)
    page = Page(reading, arguments, budget, _page_tokens[document], scope)
    if (ref := reading.ref) and ref.first:
        if not (span := blocks_of(ref, document)):
            message = f"{document.ref} has no block {ref.first}: it has {len(document.blocks)}."
            raise UsageError("bad_ref", message, "Copy the ref from the reply again.")
        return page.narrowed(Place(span, offset=ref.offset))
    return _at_fragment(page, reading.fragment) if reading.fragment else page


def _least_tokens(whole: Passage, tokens: int) -> int:
    """A bound on what a page of so many tokens takes in a reply, which spares rendering one that cannot fit."""
    markdown = whole.document.markdown
    may_drop = whole.document.is_markdown and (whole.links != "inline" or whole.document.has_images)
    # No token is shorter than a byte, and a link's brackets go with its target.
    return (
        tokens
        - sum(len(target[0].encode()) + 2 for target in _TARGETS.finditer(markdown) if may_drop)
        - _DROPPED_TOKENS
    )


def size_in_tokens(text: str) -> int:
    """Count the tokens of `text`, or estimate them to the nearest thousand if it is very long."""
    if len(text) <= _MOST_CHARACTERS_COUNTED:
        return count_tokens(text)
    starts = range(0, len(text) - _SAMPLE_CHARACTERS, len(text) // _SAMPLES)
    sampled = sum(count_tokens(text[start : start + _SAMPLE_CHARACTERS]) for start in starts)
    return round(sampled * len(text) // (len(starts) * _SAMPLE_CHARACTERS), -3)


def _at_fragment(page: Page, fragment: str) -> Page:
    """Narrow the page to where a `#fragment` leads. One that leads to no one place is a name to look up."""
    document = page.document
    has_own_lines = not document.is_markdown and page.arguments.format == "markdown"
    place = place_of(document, fragment, has_own_lines=has_own_lines)
    if not place and document.is_markdown and ROUTE.match(fragment):
        return page.with_note("The #/route is not followed without a browser: this is the site's page without it.")
    if not place:
        return _asking_for(page, name_in(document, fragment))
    if not place.is_unmarked and page.show_whole(page.scope.links):
        return page
    if place.offset is not None:
        return page.narrowed(place)
    blocks = f"{block_label(place.span.first, place.span.last)} of {len(document.blocks)} blocks"
    return page.narrowed(place, f"The #fragment selects {blocks}{place.lines and ', '}{place.lines}.")


def _asking_for(page: Page, name: str) -> Page:
    """Make `name` the question, or one of its keywords if the caller has a question of their own."""
    arguments = page.arguments
    if not name or arguments.find or page.reads_in_order:
        part = "value" if page.document.syntax in ("json", "yaml") else "section"
        return page.with_note(f"The #fragment names no {part}, so the whole page was used.")
    asked = (
        {"keywords": ", ".join(filter(None, (name, arguments.keywords)))} if arguments.context else {"context": name}
    )
    page = replace(page, arguments=arguments.model_copy(update=asked))
    return page.with_note("The #fragment names no single section, so it was looked up as a name.")


def _had_credentials(target: str) -> bool:
    url = target if "://" in target else f"https://{target}"
    return without_credentials(url) != url
