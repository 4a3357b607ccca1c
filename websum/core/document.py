"""A page as Markdown cut into numbered blocks, and passages, which are spans of it and never free strings."""

from __future__ import annotations

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Literal, NamedTuple

from websum.core.refs import Ref
from websum.text.links import LinkStyle, footnote_links, inline_links, strip_links, without_image_addresses

BlockKind = Literal["heading", "paragraph", "list", "table", "code"]
Format = Literal["markdown", "text", "html"]
Syntax = Literal["", "json", "yaml", "source"]  # A file with a syntax has Parts in place of headings.
# A wall is what a site showed in place of the page.
Wall = Literal["bot_check", "captcha", "consent", "sign_in", "not_found", "holding", "menus_only"]

MAX_BLOCK_BYTES = 1200  # UTF-8 bytes track tokens in every script, and need no tokenizer.
_START, _END = attrgetter("start"), attrgetter("end")
_PLAIN_HEADING = re.compile(r"#++ ([^\]#\n]*+)")


class Frame(NamedTuple):
    """Offsets of the whole table or fenced code that a block is, or is a piece of.

    `start:body_start` is the header rows or opening fence, with its newline. `body_end:end` is the closing fence,
    with the newline before it; it is empty for a table.
    """

    start: int
    body_start: int
    body_end: int
    end: int


class Block(NamedTuple):
    """`markdown[start:end]`. Blocks are in order, and only white space lies between them."""

    kind: BlockKind
    start: int  # A block starts with its line, indentation included, unless a long line had to be cut.
    end: int  # It ends before its last newline.
    level: int = 0  # A block that opens a section, as a heading or a Part's first block does, has a level from 1.
    frame: Frame | None = None
    anchors: tuple[str, ...] = ()  # The `#fragment`s that lead here.
    page: int | None = None  # The pages of a PDF count from 1.


class Part(NamedTuple):
    """A section without a heading: a value under its key, or a definition with its comment. It starts a block."""

    name: str
    start: int
    end: int


class Region(NamedTuple):
    """A stretch of a web page that its HTML sets apart, and whose end Markdown has no way to show.

    A `tab` is a panel with its label, an `entry` is a term with its definition, and `outdated` is the banner by which
    docs say that they are not for the current version. It runs from the start of one line to the end of another.
    """

    kind: Literal["tab", "entry", "outdated"]
    label: str  # The tab's label, the term or the banner, as plain text on one line.
    start: int
    end: int


class Manual(NamedTuple):
    """What a page says of the manual that it belongs to. Each field is empty where the page is silent."""

    generator: str = ""  # It is a name such as "sphinx" or "javadoc".
    version: str = ""  # This is the version of the software that the manual describes.
    next_url: str = ""  # The next chapter, which is another text. A `next_page` Lead continues this one.


class Link(NamedTuple):
    """A link's target and label."""

    url: str
    text: str = ""


class Lead(NamedTuple):
    """Another URL that holds this page's content, or the rest of it."""

    kind: Literal["next_page", "markdown", "spec", "redirect", "frame"]
    url: str


@dataclass(frozen=True, slots=True)
class View:
    """Which part of a source is converted, and to what. Each view of a URL is a document of its own."""

    selector: str = ""
    exclude: str = ""
    format: Format = "markdown"


@dataclass(frozen=True, slots=True)
class Metadata:
    """What a page says about itself. A field is empty where it says nothing."""

    title: str = ""
    author: str = ""
    published: str = ""  # The date is in ISO 8601.
    language: str = ""
    canonical_url: str = ""


@dataclass(frozen=True, eq=False)
class Document:
    """One version of a page: its Markdown, the blocks that this is cut into, and what the converter learned of it."""

    url: str
    markdown: str = field(repr=False)
    blocks: tuple[Block, ...] = field(repr=False)
    metadata: Metadata = field(default_factory=Metadata)
    is_markdown: bool = True  # False for text that only passed through, where brackets are not links.
    unrendered: bool = False  # The page seems to need JavaScript for its content.
    wall: Wall | None = None
    leads: tuple[Lead, ...] = ()
    picture: str = ""  # An image has its type and size here.
    scanned_pages: tuple[int, ...] = ()  # A PDF's pages that are pictures of text.
    syntax: Syntax = ""
    parts: tuple[Part, ...] = field(default=(), repr=False)  # In order, each before those that it holds.
    regions: tuple[Region, ...] = field(default=(), repr=False)  # In order, each before those that it holds.
    manual: Manual | None = None
    id: str = ""  # The store gives the id and the version.
    version: int = 0

    @property
    def ref(self) -> str:
        return str(Ref(self.id, self.version)) if self.id else ""

    def whole(self) -> Passage:
        return Passage(self, 0, len(self.markdown))

    def span(self, first: int, last: int) -> Passage:
        """Blocks `first` to `last`, counted from 1 as refs count them."""
        return Passage(self, self.blocks[first - 1].start, self.blocks[last - 1].end)

    def block_text(self, block: Block) -> str:
        return self.markdown[block.start : block.end]

    def section(self, number: int) -> Passage:
        """The Part that block `number` opens, or else from that block to the next heading of its level or above."""
        blocks = self.blocks
        if part := self.part_of(blocks[number - 1]):
            return Passage(self, part.start, part.end)
        level = blocks[number - 1].level or math.inf
        ends = (last for last in range(number, len(blocks)) if 0 < blocks[last].level <= level)
        return self.span(number, next(ends, len(blocks)))

    def part_of(self, block: Block) -> Part | None:
        """The Part that a block opens."""
        return self._parts_by_start.get(block.start)

    def heading_text(self, block: Block) -> str:
        if part := self.part_of(block):
            return part.name
        if not self.is_markdown:  # It may have a line above it, and be padded to the width of a page.
            lines = (line for line in self.block_text(block).split("\n") if any(map(str.isalnum, line)))
            return re.sub(r"^[=#*]+ | =+$", "", " ".join(next(lines, "").split()))
        if plain := _PLAIN_HEADING.fullmatch(self.markdown, block.start, block.end):
            return plain[1].strip()
        first_line = strip_links(self.block_text(block)).strip().partition("\n")[0]
        return re.sub(r"^(?:[> ]|[-*+:] |\d+[.)] )*#+ +| #+$", "", first_line).strip()

    def heading_path(self, first: int, last: int = 0) -> tuple[str, ...]:
        """The headings above block `first`, or the Parts that hold it and block `last`, outermost first."""
        path, reached = [], self.blocks[max(first, last) - 1].start
        number = first if self.part_of(self.blocks[first - 1]) else self.parents[first - 1]
        while number:
            block = self.blocks[number - 1]
            if not (part := self.part_of(block)) or reached < part.end:
                path.append(self.heading_text(block))
            number = self.parents[number - 1]
        return tuple(reversed(path))

    @cached_property
    def parents(self) -> list[int]:
        """Each block's parent: the number of the block that opens the section around it, or 0. It is never its own."""
        parents: list[int] = []
        above: list[tuple[int, int, int]] = []  # Each open section has its level, end and number here.
        for number, block in enumerate(self.blocks, 1):
            while above and (0 < block.level <= above[-1][0] or block.start >= above[-1][1]):
                above.pop()
            parents.append(above[-1][2] if above else 0)
            if block.level:
                part = self.part_of(block)
                above.append((block.level, part.end if part else len(self.markdown), number))
        return parents

    @cached_property
    def _parts_by_start(self) -> dict[int, Part]:
        return {part.start: part for part in self.parts}

    @cached_property
    def outdated_banner(self) -> Region | None:
        return next((region for region in self.regions if region.kind == "outdated"), None)

    @cached_property
    def has_images(self) -> bool:
        return "![image: " in self.markdown

    @cached_property
    def link_numbers(self) -> dict[str, int]:
        """One footnote number per target, the same in every passage of the page."""
        prose = (self.block_text(block) for block in self.blocks if block.kind != "code")
        targets = dict.fromkeys(link.target for text in prose for link in inline_links(text))
        # A Markdown file may have numbered links of its own.
        taken = map(int, re.findall(r"(?m)^ {0,3}\[(\d{1,6})\]:", self.markdown))
        return {target: number for number, target in enumerate(targets, max(taken, default=0) + 1)}


@dataclass(frozen=True, slots=True)
class Passage:
    """`document.markdown[start:end]`, with how it is shown."""

    document: Document = field(repr=False)
    start: int
    end: int
    links: LinkStyle = "inline"
    score: float | None = None
    citation: int | None = None  # The `[n]` of research and answer.
    section: str = ""  # The part of a report that it stands in.
    repeats_header: bool = True  # False where a table's header would leave no room for the row.
    images: bool = False  # Whether the addresses of images are shown, where those of links are.
    path: tuple[str, ...] = ()  # Where it stands, if that is deeper than its blocks tell.

    @property
    def first(self) -> int:
        """The number of its first block."""
        blocks = self.document.blocks
        return min(bisect_right(blocks, self.start, key=_END) + 1, len(blocks))

    @property
    def last(self) -> int:
        return max(bisect_left(self.document.blocks, self.end, key=_START), self.first)

    @property
    def is_whole(self) -> bool:
        return self.start == 0 and self.end == len(self.document.markdown)

    @property
    def ref(self) -> str:
        document = self.document
        if self.is_whole or not document.id:
            return document.ref
        return str(Ref(document.id, document.version, self.first, self.last))

    @property
    def headings(self) -> tuple[str, ...]:
        return () if self.is_whole else self.path or self.document.heading_path(self.first, self.last)

    @property
    def page(self) -> int | None:
        return None if self.is_whole else self.document.blocks[self.first - 1].page

    @property
    def text(self) -> str:
        """The span, with the table header or code fences that it needs in order to stand alone."""
        markdown, blocks = self.document.markdown, self.document.blocks
        if not blocks:
            return markdown[self.start : self.end]
        targets: dict[int, str] = {}
        restyle = self._link_styler(targets)
        opening, closing = blocks[self.first - 1], blocks[self.last - 1]
        start, end, before, after = self.start, self.end, "", ""
        if (frame := opening.frame) and start > frame.start and (self.repeats_header or opening.kind == "code"):
            header = markdown[frame.start : min(frame.body_start, start)]
            before = header if opening.kind == "code" else restyle(header, 0, len(header))
        if (frame := closing.frame) and end < frame.end:
            after = markdown[max(frame.body_end, end) : frame.end]

        def prose(start: int, end: int) -> str:
            # Only whole blocks tell whether a cut fell inside a code span or a link.
            first = min(opening.start, start) if start == self.start else start
            last = max(closing.end, end) if end == self.end else end
            return restyle(markdown[first:last], start - first, end - first)

        pieces = [before]
        for block in blocks[self.first - 1 : self.last] if self._is_restyled else ():
            if block.kind == "code":
                code_start, code_end = max(block.start, start), min(block.end, end)
                pieces += [prose(start, code_start), markdown[code_start:code_end]]
                start = code_end
        pieces += [prose(start, end), after]
        footnotes = "".join(f"\n[{number}]: {target}" for number, target in sorted(targets.items()))
        return "".join(pieces) + (f"\n{footnotes}" if footnotes else "")

    @property
    def _is_restyled(self) -> bool:
        return self.document.is_markdown and (self.links != "inline" or (not self.images and self.document.has_images))

    def _link_styler(self, targets: dict[int, str]) -> Callable[[str, int, int], str]:
        """Return the function that writes a span's links in this passage's style."""
        if not self._is_restyled:
            return lambda text, start, end: text[start:end]
        if self.links == "inline":
            return without_image_addresses
        if self.links == "strip":
            return strip_links
        numbers = self.document.link_numbers

        def number(target: str) -> int:
            if target not in numbers:  # Its link was cut in two by a block's end.
                numbers[target] = max(numbers.values(), default=0) + 1
            targets[numbers[target]] = target
            return numbers[target]

        def with_footnotes(text: str, start: int, end: int) -> str:
            if self.images or not self.document.has_images:
                return footnote_links(text, number, start, end)
            start, end = (len(without_image_addresses(text, 0, offset)) for offset in (start, end))
            return footnote_links(without_image_addresses(text), number, start, end)

        return with_footnotes
