"""This module finds the paragraphs and headings of plain text.

A heading is underlined, marked as in AsciiDoc, numbered as in an RFC, set in the margin, or names a release.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from websum.convert.cutting import add_block, add_pieces
from websum.convert.markdown import with_anchors
from websum.convert.structure import MAX_PARTS
from websum.core.document import Block, Document, Part
from websum.text.versions import release_titles

_PARAGRAPH = re.compile(r"^[^\S\n]*+\S.*+(?:\n[^\S\n]*+\S.*+)*+", re.MULTILINE)
# The first line of a paragraph, with the second if that is also the last.
_OPENING = re.compile(
    r"(?:\A\n?|\n[ \t\f]*+\n)(?P<line>(?P<indent>[ ]{0,3}+)(?=..)\S.{0,120}+)(?:(?P<alone>(?=\n[ \t\f]*+\n))"
    r"|(?P<wrapped>\n {3,}+\S.{0,72}+(?=\n[ \t\f]*+\n))|(?=\n(?P<next>.?)))"
)
_NUMBERED = re.compile(
    r" *(?:(?i:appendix|annex|chapter|section|article)\s(?P<named>[A-Z\d]{1,3}(?:\.\d{1,3})*)\b[.:]?"
    r"|(?P<number>(?:\d{1,3}|[A-Z](?=\.\d))(?:\.\d{1,3}){0,6})\.?(?=\s+[^\W\d_]| +[\"'/(]| +\d\w\w +[A-Z]))"
)
_NOT_A_TITLE = re.compile(r"(?:\. ?){4}|\S {3,}\d+$|\[Page \d+\]|[,;]$")  # The contents, and a page's footer.
_MARKED = re.compile(r"(={1,6}|#{1,6}|\*{1,6}) +\S")
_IN_THE_MARGIN = re.compile(r"[A-Z](?:\S| {1,2}\S){2,70}(?<![.,;:])")
_INDENTED_PARAGRAPH = re.compile(r"\n\n[ \t]")
_LABEL = re.compile(r"\n\.\. _`?([^:`\n]{1,100})`?: *+(?=\n)")
_DEFINITION = re.compile(
    r"\n(?<=\n\n)(?P<indent>[ ]{0,40}+)\.\.[ ](?:\w+:)?(?:auto)?(?:function|(?:class|static)?method|class|exception"
    r"|data|attribute|decorator|macro|type|member|option|envvar|confval|setting|command)::[ ]++"
    r"(?:[\w*]++[ *]++(?=[\w *]++\())*+(?P<name>[\w.:-]++)(?=(?P<rest>.*+(?:\n++(?P=indent)[ ].*+)*+))",
)
_FEW = 3  # Fewer headings of one style are taken for chance.
_MANY_PARAGRAPHS = 100_000  # Past this they are a log's entries or the like, and several share a block.
_UNDERLINE = re.compile(r"""\n(?P<line>(?P<mark>[=~^*#+"'`.:_-])(?P=mark)++) *+(?=\n|\Z)""")
_TITLE = re.compile(r"\S.{0,200}")
_LOOSE_TITLE = re.compile(r"(?:\S| {1,2}\S){1,80}(?<![.,;])")  # No sentence, and no row of a table.


class Heading(NamedTuple):
    """A Heading is the place and level of a title in plain text."""

    start: int
    end: int
    level: int


def prose_document(url: str, text: str, is_org: bool = False) -> Document:
    """Make a Document of plain text. Each kind of heading is looked for only if the surer kinds gave few."""
    headings = _underlined_headings(text)
    starts = [heading.start for heading in headings]
    openings = [
        opening
        for opening in islice(_OPENING.finditer(text), MAX_PARTS)
        if not ((at := bisect_left(starts, opening.end("line"))) and headings[at - 1].end > opening.start("line"))
    ]
    if len(headings) < _FEW:
        headings += _marked(openings, is_org)
    manual = headings + (_numbered_or_in_the_margin(text, openings) if len(headings) < _FEW else [])
    headings = _with_releases(text, headings, openings, len(manual)) or manual
    blocks = prose_blocks(text, sorted({heading.start: heading for heading in reversed(headings)}.values()))
    parts = _definitions(text, blocks)
    labels = {label[1]: label.end() for label in _LABEL.finditer(f"\n{text}" if ".. _" in text else "")}
    return Document(url, text, with_anchors(blocks, labels.items()), is_markdown=False, parts=parts)


def _marked(openings: list[re.Match[str]], is_org: bool) -> list[Heading]:
    """Find the headings of AsciiDoc, wikis, Markdown and Org. A mark that is never doubled is a comment or bullet."""
    marks = [(opening, found[1]) for opening in openings if (found := _MARKED.match(opening["line"]))]
    in_use = "*" if is_org else {mark[0] for _, mark in marks if mark[1:2] in ("=", "#")}
    return [Heading(*opening.span("line"), len(mark)) for opening, mark in marks if mark[0] in in_use]


def _with_releases(text: str, headings: list[Heading], openings: list[re.Match[str]], others: int) -> list[Heading]:
    """Add the lines that name releases to `headings`. Return nothing if they are few among `others`, as in a manual."""
    lines = {
        opening.start("line"): opening["line"]
        for opening in openings
        if not (opening["next"] or "").isalpha() and not _NOT_A_TITLE.search(opening["line"])
    }
    titles = {heading.start: text[heading.start : heading.end].strip("=-~^*#+ \n") for heading in headings}
    if not (releases := release_titles(dict(sorted((lines | titles).items())))):
        return []
    levels = [heading.level for heading in headings if heading.start in releases]
    if levels and 2 * len(levels) > len(releases):
        level = min(levels)
    elif len(releases) < max(others // 6, 2):
        return []
    else:
        level, headings = 1, [h._replace(level=1 if h.start in releases else h.level + 1) for h in headings]
    return headings + [Heading(start, start + len(lines[start]), level) for start in releases if start not in titles]


def _numbered_or_in_the_margin(text: str, openings: list[re.Match[str]]) -> list[Heading]:
    """Where the body is indented, as in an RFC or a man page, the margin tells a heading from a numbered item."""
    in_margin = [opening for opening in openings if not opening["indent"]]
    has_margin = len(_INDENTED_PARAGRAPH.findall(text)) > len(in_margin) and len(in_margin) >= _FEW
    numbered: list[tuple[re.Match[str], Heading]] = []
    unnumbered: list[Heading] = []
    for opening in in_margin if has_margin else openings:
        line, stands_alone = opening["line"].rstrip(), opening["alone"] is not None
        if _NOT_A_TITLE.search(line) or not (stands_alone or opening["next"] in (None, " ", "\t")):
            continue
        if number := _NUMBERED.match(line):
            level = (number["named"] or number["number"]).count(".") + 1
            is_short = len(line.split()) <= (8 if line.endswith((".", ":")) else 14)
            if (stands_alone and is_short) or (has_margin and (opening["next"] is None or level > 1)):
                end = opening.end() if opening["wrapped"] and len(line) > 50 else opening.end("line")
                numbered.append((opening, Heading(opening.start("line"), end, level)))
        elif _IN_THE_MARGIN.fullmatch(line) and (line.isupper() or (has_margin and stands_alone)):
            unnumbered.append(Heading(*opening.span("line"), 1))
    # Numbered lines with nothing between them are the items of a list, unless the second is a level deeper.
    items = {
        heading
        for (opening, first), (following, second) in pairwise(numbered)
        if opening.end() == following.start() and first.level == second.level and not has_margin
        for heading in (first, second)
    }
    sections = [heading for _, heading in numbered if heading not in items]
    sections = sections if len(sections) > 1 else []
    return sections + (unnumbered if len(unnumbered) + len(sections) >= _FEW else [])


def _definitions(text: str, blocks: list[Block]) -> tuple[Part, ...]:
    """Find what reStructuredText defines, as with `.. function:: name`, and give the first block of each a level."""
    found = {d.start() + 1: Part(d["name"], d.start() + 1, d.end("rest")) for d in _DEFINITION.finditer(text)}
    parts: list[Part] = []
    level, open_ends = 0, list[int]()
    for index, block in enumerate(blocks if found else ()):
        if block.level:
            level = block.level
        elif part := found.get(block.start):
            open_ends = [*(end for end in open_ends if end > part.start), part.end]
            blocks[index] = block._replace(level=level + len(open_ends))
            parts.append(part)
    return tuple(parts)


def _underlined_headings(text: str) -> list[Heading]:
    """Find underlined titles. As in reStructuredText, each new style of line is one level deeper."""
    headings: list[Heading] = []
    levels: dict[tuple[str, bool], int] = {}
    for underline in _UNDERLINE.finditer(text):
        line, title_start = underline["line"], text.rfind("\n", 0, underline.start()) + 1
        title, start = text[title_start : underline.start()].rstrip(), title_start
        if is_overlined := text.endswith(f"{line}\n", 0, title_start):
            start = text.rfind("\n", 0, title_start - 1) + 1
        follows_heading = bool(headings) and headings[-1].end + 1 == start
        if headings and start < headings[-1].end:
            start, is_overlined, follows_heading = title_start, False, True
        opens_paragraph = follows_heading or not text[text.rfind("\n", 0, max(start - 1, 0)) + 1 : start].strip()
        is_measured = 0 <= len(line) - len(title) <= (80 if is_overlined else 4) and (len(line) > 2 or title.isalpha())
        is_title = _TITLE.fullmatch(title.lstrip() if is_overlined else title) and any(map(str.isalnum, title))
        if (
            is_title
            and opens_paragraph
            and (is_measured or (line[:3] in ("===", "---", "~~~") and _LOOSE_TITLE.fullmatch(title)))
        ):
            level = levels.setdefault((line[0], is_overlined), min(len(levels) + 1, 6))
            headings.append(Heading(start, underline.end(), level))
    return headings


def prose_blocks(text: str, headings: Sequence[Heading] | None = None) -> list[Block]:
    """Make a block of each paragraph and of each of `headings`, which are by default the underlined titles."""
    blocks: list[Block] = []
    shares_blocks = text.count("\n\n") > _MANY_PARAGRAPHS

    def add_paragraphs(start: int, end: int) -> None:
        if shares_blocks:
            add_pieces(blocks, text, "paragraph", start, end)
            return
        for paragraph in _PARAGRAPH.finditer(text, start, end):
            add_block(blocks, text, "paragraph", *paragraph.span())

    position = 0
    for start, end, level in _underlined_headings(text) if headings is None else headings:
        if start >= position:
            add_paragraphs(position, start)
            add_block(blocks, text, "heading", start, position := end, level)
    add_paragraphs(position, len(text))
    return blocks
