"""The entry that a span lies in, and what qualifies it.

An entry is an option, a function, a list, a table, a piece of code or a short section. `entry_around` is the one way
to grow a hit, whether the ranker, a model, `find` or a fragment made it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice, takewhile

from websum.core.document import Block, Document, Passage
from websum.excerpt.units import Layout, Unit, introduces, layout_of, size_of, term_span
from websum.text.links import TARGET, inline_links, strip_links
from websum.text.sentences import sentence_spans
from websum.text.tokens import count_tokens

Span = tuple[int, int]

ENTRY_SIZE = 1600  # An entry of more characters (about 400 tokens) is shown by the part of it that was hit.
_CODE_SIZE_FACTOR = 3  # Code may be this many times as long, since a piece of it does not run.
_MOST_PER_SHOWN = 4  # Link targets make a text at most this many times as long, so a longer span need not be measured.
_LONGEST_QUALIFIER = 600  # A text that qualifies an entry is added only if it has at most this many characters.
_LONGEST_WHOLE_LEAD_IN = 200  # A lead-in with more characters is shown by its last sentence alone.
_LONGEST_RUN = 200  # Units of one list or one piece of code that are followed in each direction.
_WARNING_REACH = 12  # Units after a hit, within its entry, that are searched for a warning.
_NOTICE_REACH = 3  # Units at the start of a parent that are searched for a notice of deprecation.
_MOST_FOOTNOTES = 3
_LABEL_TOKENS = 16  # A label cuts a longer title short, so that one is shown in full.

_MARKUP = r"[\W_]{0,12}"
_DEPRECATIONS = rf"""(?:(?:warning|note|stability:\ 0){_MARKUP})?
    (?: deprecat | obsol[eè]t | removed\ in | veraltet | 已弃用 | 非推奨
      | this\ (?:\w+\ ){{1,2}} (?:is|was|has\ been)\ (?:deprecated|obsolete|removed) )"""
_WARNINGS = r"(?:warning|caution|danger|important|achtung|warnung|attention|advertencia|внимание)\b | 警告 | 注意"
# These qualify only what stands right before them.
_RESERVATIONS = r"(?:note|never|do\ not|don['’]t|however|but|unless|except|beware|be\ careful|be\ aware|hinweis)\b"
_DEPRECATED = re.compile(rf"(?ix){_MARKUP} {_DEPRECATIONS}")
_WARNING = re.compile(rf"(?ix){_MARKUP} (?:{_DEPRECATIONS} | {_WARNINGS})")
_WARNING_OR_RESERVATION = re.compile(rf"(?ix){_MARKUP} (?:{_DEPRECATIONS} | {_WARNINGS} | {_RESERVATIONS})")
_FOOTNOTE_MARK = re.compile(r"\[\^[^\]\s]{1,40}\](?!:)")
_WORDLESS_LINES = re.compile(r"(?:\n[^\w\n]*+(?=\n|\Z))*+")
_INDENT = re.compile(r" *")
_TARGETS = re.compile(rf"\]{TARGET}")


@dataclass(frozen=True, slots=True)
class Entry:
    """A span grown to whole bounds. The headings of each passage end in its owner: a function, an option, a tab."""

    passage: Passage
    qualifiers: tuple[Passage, ...]  # These change its sense. The most needed comes first, and none overlaps it.

    @property
    def passages(self) -> tuple[Passage, ...]:
        return self.passage, *self.qualifiers


def entry_around(span: Passage, longest: int | None = ENTRY_SIZE, within: Passage | None = None) -> Entry:
    """The largest whole thing around `span` that has at most `longest` characters, up to the entry that it lies in.

    That is at least whole sentences, rows or lines, so that a word left out cannot change their sense. With `longest`
    None it is the whole entry, however long. Nothing outside `within`, by default the page, is added.
    """
    document, within = span.document, within or span.document.whole()
    layout = layout_of(within)
    if not layout.units:
        return Entry(span, ())
    page = _EntryFinder(document, layout)
    hit = layout.units_in(span.start, span.end)
    start, end = page.whole_sentences(span, hit)
    for units in page.extents(hit):
        low, high = layout.bounds(units)
        is_code = document.syntax or all(layout.units[number].kind == "code" for number in units)
        if longest is None or page.is_within(low, high, longest * (_CODE_SIZE_FACTOR if is_code else 1)):
            start, end = min(start, low), max(end, high)

    def passage(start: int, end: int) -> Passage:
        return with_owner(replace(span, start=max(start, within.start), end=min(end, within.end)), within)

    taken = [(start, end)]
    for low, high in page.qualifiers(start, end):
        is_new = all(high <= other_start or other_end <= low for other_start, other_end in taken)
        if is_new and within.start <= low < high <= within.end and page.is_within(low, high, _LONGEST_QUALIFIER):
            taken.append((low, high))
    return Entry(passage(start, end), tuple(passage(*bounds) for bounds in taken[1:]))


def with_owner(passage: Passage, within: Passage) -> Passage:
    """The passage under the sections, entries and tabs that it stands in. Tabs come last, so that a label has them."""
    layout = layout_of(within)
    if passage.document.syntax or not layout.units:  # Data and code have their own paths.
        return passage
    owners = layout.owners(layout.units_in(passage.start, passage.end).start)[::-1]
    owners = [group for group in owners if layout.units[group.units.start].start < passage.start]
    titles = [_plain(group.name) if group.kind == "entry" else group.name for group in owners if group.kind != "tab"]
    tabs = ", ".join(group.name for group in owners if group.kind == "tab")
    return replace(passage, path=tuple(filter(None, (*titles, tabs))))


def entries_named(document: Document, name: str, within: Passage | None = None) -> list[Passage]:
    """Every entry whose term, heading or signature defines `name`, such as `fs.readFile` or `--force`."""
    within, name = within or document.whole(), name.strip().removesuffix("()")
    layout, last_step = layout_of(within), re.split(r"[.:-]", name)[-1].lower()
    owners = [group for group in layout.groups if group.is_owner and last_step in group.name.replace("\\", "").lower()]

    def is_like(defined: str) -> bool:
        return defined.lower() == name.lower() or defined.lower().endswith((f".{name.lower()}", f"::{name.lower()}"))

    # A name in another case or without its module counts only if none is exact, and "rmtree example" only after that.
    for is_same, most_words in ((name.__eq__, 1), (is_like, 1), (is_like, 2)) if last_step else ():
        found: list[Passage] = []
        for group in owners:
            start, end = layout.bounds(group.units)
            if any(map(is_same, defined_names(group.name, most_words))) and (not found or found[-1].end < end):
                found.append(with_owner(replace(within, start=start, end=end), within))
        if found:
            return found
    return []


_DEFINED = re.compile(r"(?:--?(?:\[no-\])?|[\\$@.])?\w[\w.:-]*")


def defined_names(title: str, most_words: int = 1) -> list[str]:
    """The names that a heading, term or signature defines. With `most_words` 2, "PRAGMA encoding" defines both."""
    title = _plain(title)
    if call := re.search(r"([\w.:]+)(?:<[^()]*>)?\(", title):
        return [call[1]]
    # A title defines both names in "-f, --force", and the first word in "timeout = N" or "timeout (default: 5s)".
    heads = (_DEFINED.findall(re.split(r" [(\[<=]|=", piece)[0]) for piece in re.split(r", |; | \| ", title))
    defined = [word.rstrip(".:") for words in heads if len(words) <= most_words for word in words]
    return list(dict.fromkeys(word.replace("[no-]", prefix) for word in defined for prefix in ("", "no-")))


@lru_cache
def _is_long(title: str) -> bool:
    return count_tokens(_plain(title)) > _LABEL_TOKENS


@lru_cache
def _plain(term: str) -> str:
    """A term on one line, without its markup."""
    return " ".join(re.sub(r"\*\*|`|\\(?=[_*<\[\]])", "", strip_links(term)).split()).rstrip(":")


@dataclass(frozen=True, slots=True)
class _EntryFinder:
    """Finds the bounds of entries in one page, and the texts that qualify them."""

    document: Document
    layout: Layout

    def is_within(self, start: int, end: int, longest: int) -> bool:
        """Whether a span has at most so many characters once its link targets, which may be most of it, are gone."""
        return (
            end - start <= _MOST_PER_SHOWN * longest
            and size_of(_TARGETS.sub("", self.document.markdown[start:end])) <= longest
        )

    # Bounds

    def whole_sentences(self, span: Passage, hit: range) -> Span:
        if (span.start, span.end) == self.layout.bounds(hit):
            return span.start, span.end
        return self._widened(span, span.first)[0], self._widened(span, span.last)[1]

    def extents(self, hit: range) -> Iterator[range]:
        """Runs of whole units around a hit, from the smallest to its entry."""
        units = self.layout.units
        yield hit
        run = range(self._run(hit.start).start, self._run(hit[-1]).stop)
        yield run
        if run.stop < len(units) and introduces(self.document, units[run[-1]]) and not units[run.stop].is_titled:
            yield range(run.start, run.stop + 1)
            yield range(run.start, self._run(run.stop).stop)
        owners = (group for group in self.layout.owners(hit.start) if hit[-1] in group.units)
        for owner in islice(owners, 1):
            titled = (number for number in range(hit.stop, owner.units.stop) if units[number].is_titled)
            yield range(owner.units.start, next(titled, owner.units.stop))  # Up to the first entry inside it.
            yield owner.units

    def _run(self, number: int) -> range:
        """The paragraph, list, table or code that a unit is a piece of."""
        units, blocks = self.layout.units, self.document.blocks

        def continues(before: Unit, after: Unit) -> bool:
            if (
                after.is_titled
                or before.kind != after.kind
                or (before.block != after.block and blocks[after.block - 1].level)
            ):
                return False
            if after.kind == "paragraph":
                return self.document.markdown.count("\n", before.end, after.start) < 2
            return blocks[before.block - 1].frame == blocks[after.block - 1].frame

        first = last = number
        while first > max(number - _LONGEST_RUN, 0) and continues(units[first - 1], units[first]):
            first -= 1
        while last + 1 < min(number + _LONGEST_RUN, len(units)) and continues(units[last], units[last + 1]):
            last += 1
        return range(first, last + 1)

    def _widened(self, span: Passage, number: int) -> Span:
        """The whole sentences, rows or lines that a span touches in one block."""
        block, markdown = self.document.blocks[number - 1], self.document.markdown
        start, end = max(span.start, block.start), min(span.end, block.end)
        if block.kind == "heading" or (block.kind == "code" and 2 * (end - start) > block.end - block.start):
            return block.start, block.end
        low, high = self._with_other_halves(number)
        if block.kind == "paragraph" and markdown.startswith(">", block.start):
            start, end = block.start, block.end  # Its label, such as "Warning" or "Deprecated", is part of its sense.
        if block.kind in ("table", "code"):
            start = max(markdown.rfind("\n", low, start) + 1, low)
            end = high if (line_end := markdown.find("\n", end, high)) < 0 else line_end
            # These are lines such as the braces that end a function.
            closers = _WORDLESS_LINES.match(markdown, end, high)
            return start, closers.end() if closers and block.kind == "code" else end
        if touched := [(first, last) for first, last in self._sentences(low, high) if first < end and last > start]:
            start, end = min(start, touched[0][0]), max(end, touched[-1][1])
        line_start = max(markdown.rfind("\n", low, start) + 1, low)
        return start if markdown[line_start:start].strip() else line_start, end

    def _with_other_halves(self, number: int) -> Span:
        """A block, and a neighbour where one long line or paragraph was cut in two."""
        blocks = self.document.blocks
        before, block, after = blocks[max(number - 2, 0)], blocks[number - 1], blocks[min(number, len(blocks) - 1)]

        def runs_on(first: Block, second: Block) -> bool:
            breaks = self.document.markdown.count("\n", first.end, second.start)
            return first.kind == second.kind and breaks <= (first.kind in ("paragraph", "list"))

        return before.start if runs_on(before, block) else block.start, after.end if runs_on(
            block, after
        ) else block.end

    def _sentences(self, start: int, end: int) -> Iterator[Span]:
        """The sentences between two offsets. A full stop inside a link ends none."""
        text = self.document.markdown[start:end]
        links = list(inline_links(text))
        opened = None
        for low, high in sentence_spans(text):
            opened = low if opened is None else opened
            if not any(link.start < high < link.end for link in links):
                yield start + opened, start + high
                opened = None

    # Qualifiers

    def qualifiers(self, start: int, end: int) -> Iterator[Span]:
        """What a span needs beside it in order not to mislead. Some of it may lie inside the span."""
        shown = self.layout.units_in(start, end)
        return chain(
            self._notices_of_parents(shown.start),
            self._warnings_after(shown[-1]),
            self._lead_in(shown.start),
            self._parent_item(shown.start, start),
            self._footnotes(start, end),
            self._long_titles(shown.start),
        )

    def _notices_of_parents(self, number: int) -> Iterator[Span]:
        """A "Deprecated" at the start of anything that holds the unit."""
        for owner in self.layout.owners(number):
            if self.layout.owner(owner.units.start) is owner:  # Otherwise it has no text of its own.
                for unit in self._up_to_a_title(owner.units[:_NOTICE_REACH]):
                    yield from self._paragraphs_like(unit, _DEPRECATED)

    def _warnings_after(self, number: int) -> Iterator[Span]:
        """A reservation right after the unit, and a warning or a notice of deprecation further on in its entry."""
        owner = self.layout.owner(number)
        stop = min(number + 1 + _WARNING_REACH, owner.units.stop if owner else len(self.layout.units))
        for distance, unit in enumerate(self._up_to_a_title(range(number, stop))):
            yield from self._paragraphs_like(unit, _WARNING if distance > 1 else _WARNING_OR_RESERVATION)

    def _up_to_a_title(self, numbers: range) -> Iterator[Unit]:
        """The first of these units, and those after it that start no other entry."""
        first, *others = self.layout.units[numbers.start : numbers.stop]
        return chain([first], takewhile(lambda unit: not unit.is_titled, others))

    def _paragraphs_like(self, unit: Unit, opening: re.Pattern[str]) -> Iterator[Span]:
        """The paragraphs that start in a unit and open in this way."""
        blocks, number = self.document.blocks, unit.block - 1
        while unit.kind == "paragraph" and number < len(blocks) and (block := blocks[number]).start < unit.end:
            if unit.start <= block.start and opening.match(self.document.markdown, block.start, block.end):
                yield block.start, block.end if self.is_within(block.start, block.end, _LONGEST_QUALIFIER) else unit.end
            number += 1

    def _lead_in(self, number: int) -> Iterator[Span]:
        """The sentence that leads into code, a list or a table, such as "Never do these:".

        A paragraph that goes on from code, as "where x is…" does, needs that code and what leads into it.
        """
        units = self.layout.units
        first = self._run(number).start
        goes_on = first and units[first].kind == "paragraph" and self.document.markdown[units[first].start].islower()
        if goes_on and units[first - 1].kind == "code":
            yield self.layout.bounds(code := self._run(first - 1))
            first = code.start
        if not first or units[first].kind == "paragraph" or units[first].is_titled or self.document.syntax:
            return
        before = units[first - 1]
        if before.kind == "paragraph" and (units[first].kind == "code" or introduces(self.document, before)):
            if before.end - before.body <= _LONGEST_WHOLE_LEAD_IN and units[first].kind == "code":
                yield before.start, before.end
            else:
                yield from list(self._sentences(before.body, before.end))[-1:]

    def _parent_item(self, number: int, start: int) -> Iterator[Span]:
        """The first line of the item that a nested item stands in."""
        markdown, unit = self.document.markdown, self.layout.units[number]
        line_start = markdown.rfind("\n", 0, start) + 1 if unit.kind == "list" else 0
        if unit.kind != "list" or not (indent := self._indent(line_start)):
            return
        floor, end = self.layout.units[self._run(number).start].body, line_start - 1
        while end > floor:
            line_start = max(markdown.rfind("\n", floor, end) + 1, floor)
            if markdown[line_start:end].strip() and self._indent(line_start) < indent:
                yield line_start, end
                return
            end = line_start - 1

    def _indent(self, line_start: int) -> int:
        spaces = _INDENT.match(self.document.markdown, line_start)
        return len(spaces[0]) if spaces else 0

    def _footnotes(self, start: int, end: int) -> Iterator[Span]:
        markdown = self.document.markdown
        marks = _FOOTNOTE_MARK.findall(markdown, start, end) if self.document.is_markdown else []
        for mark in islice(dict.fromkeys(marks), _MOST_FOOTNOTES):
            if (at := markdown.find(f"\n{mark}:", start) + 1) > 0:
                block = self.document.blocks[Passage(self.document, at, at + 1).first - 1]
                following = markdown.find("\n[^", at, block.end)
                yield at, following if following > 0 else block.end

    def _long_titles(self, number: int) -> Iterator[Span]:
        """The title of the unit's owner, such as a signature or a release with its date, if a label would cut it."""
        owner = self.layout.owner(number)
        if not owner or not (self.document.syntax == "source" or _is_long(owner.name)):
            return
        opening = self.layout.units[owner.units.start]
        if not opening.is_titled:  # Source code, and plain text, have their titles in their first blocks.
            block = self.document.blocks[opening.block - 1]
            yield block.start, block.end
        elif term := term_span(self.document, opening) if owner.kind == "entry" else None:
            yield term
        else:
            yield opening.start, opening.start + len(self.document.markdown[opening.start : opening.body].rstrip())
