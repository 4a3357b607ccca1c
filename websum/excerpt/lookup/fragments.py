"""The part of a page that a `#fragment` leads to: a section, value or definition, text, lines, a page, or blocks."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote

from websum.core.document import Document, Passage
from websum.core.refs import REF_PATTERN, Ref, parse_ref
from websum.excerpt.entries import entries_named, entry_around
from websum.excerpt.lookup.definitions import definitions_named
from websum.excerpt.lookup.exact_text import matchers
from websum.excerpt.lookup.openapi import is_api, operations
from websum.excerpt.lookup.releases import release_named
from websum.excerpt.lookup.sections import section_named
from websum.excerpt.lookup.values import Node, shallowest_key

PDF_PAGE = re.compile(r"(?:^|&)page=0*(\d{1,9})(?:&|$)", re.IGNORECASE)  # RFC 8118, beside zoom= and others.
_LINES = re.compile(r"L(\d{1,9})(?:C\d+)?(?:-L?(\d{1,9})(?:C\d+)?)?")  # GitHub and GitLab name lines in this way.
_OWN_NUMBER = re.compile(r"^\d+(?:\.\d+)*\.? ")
_NAME = re.compile(r"(?=.*[^\W\d_])[\w$@-][\w$@.:() -]{0,120}")
_BLOCKS = re.compile(r"b\d+(?:[-–+]b?\d+)?", re.IGNORECASE)
_DIRECTIVES = ":~:"
_LEAD_IN = 200  # An anchor within this many characters above a heading leads to that heading's section.


class Place(NamedTuple):
    """Where a fragment leads."""

    span: Passage
    is_unmarked: bool = False  # It has no heading, so a reply with the whole page would not show where it is.
    lines: str = ""  # After `#L40`, this names the lines that the blocks span.
    offset: int | None = None  # After `#b7+300`, this is the place inside the first block.


def place_of(document: Document, fragment: str, *, has_own_lines: bool) -> Place | None:
    """Try each kind of fragment in turn. `has_own_lines` says that the document's lines are those of its source."""
    if not document.blocks:
        return None
    name, _, directives = fragment.partition(_DIRECTIVES)
    name = unquote(name).strip()
    if first := _block_quoted(document, directives):
        return Place(_entry_from(document, first, lead_in=0))
    if (page := PDF_PAGE.search(name)) and document.blocks[0].page:
        return _pdf_page(document, f"page={page[1]}")
    if has_own_lines and (lines := _LINES.fullmatch(name)):
        return _lines(document, *sorted((int(lines[1]), int(lines[2] or lines[1]))))
    if len(definitions := definitions_named(document, name.removesuffix("()")) if _has_code(document) else []) > 1:
        return None  # They are not one place, so the caller looks the name up and gets them all.
    if span := next(iter(definitions), None) or _value_named(document, name) or section_named(document, name):
        return Place(span, is_unmarked=True)
    if document.syntax and name.startswith("/"):  # A pointer is exact: a like key elsewhere is another value.
        return None
    if first := _block_named(document, name):
        return Place(_entry_from(document, first))
    if (ref := _as_ref(document, name)) and (span := blocks_of(ref, document)):
        return Place(span, is_unmarked=True, offset=ref.offset)
    span = release_named(document, name) or _rfc_page(document, name)
    if not span and _NAME.fullmatch(name) and len(entries := entries_named(document, name)) == 1:
        span = entries[0]
    return Place(span, is_unmarked=True) if span else None


def name_in(document: Document, fragment: str) -> str:
    """The name or words in a fragment that is no anchor. It is empty for a position, such as `#page=9` or `#L40`."""
    name = unquote(fragment.partition(_DIRECTIVES)[0]).strip().removeprefix("user-content-")
    if not _NAME.fullmatch(name) or _LINES.fullmatch(name) or _BLOCKS.fullmatch(name):
        return ""
    is_written_so = re.search(re.escape(name), document.markdown, re.IGNORECASE)
    return name if is_written_so or name.startswith("-") else name.replace("-", " ")


def blocks_of(ref: Ref, document: Document) -> Passage | None:
    """The blocks that a ref names, or None if the page has fewer."""
    first, count = ref.first or 1, len(document.blocks)
    if first > count:
        return None
    span = document.span(first, min(ref.last or count, count))
    return replace(span, start=min(span.start + (ref.offset or 0), document.blocks[first - 1].end - 1))


def _has_code(document: Document) -> bool:
    return document.syntax == "source" or (not document.syntax and bool(document.parts))


def _value_named(document: Document, name: str) -> Passage | None:
    """The value in JSON or YAML that a pointer, a dotted path, an operationId or a lone key names."""
    if document.syntax not in ("json", "yaml") or not name:
        return None
    root, path = Node.root(document), name.removeprefix("$").lstrip("./")
    node = root.pointed_at(name if name[0] == "/" else f"/{name}") or root.at(*re.findall(r"[^.\[\]]+", path))
    if not node and is_api(root):  # Swagger UI and Redoc end their links in an operationId.
        node = next((op for op in operations(root) if op.scalar("operationId") == name.rpartition("/")[2] != ""), None)
    node = node or (shallowest_key(root, name) if name[0] != "/" else None)
    return node.passage() if node else None


def _as_ref(document: Document, name: str) -> Ref | None:
    found = REF_PATTERN.fullmatch(f"{document.ref}#{name}")
    is_in_order = found and 0 < int(found["first"]) <= int(found["last"] or found["first"])
    return parse_ref(found[0]) if found and is_in_order else None


def _entry_from(document: Document, first: int, lead_in: int = _LEAD_IN) -> Passage:
    """From block `first` to the end of the section, option or function that it opens or stands in."""
    blocks, block = document.blocks, document.span(first, first)
    if blocks[first - 1].level:
        return document.section(first)
    heading = next((number for number in range(first + 1, len(blocks) + 1) if blocks[number - 1].level), 0)
    if heading and blocks[heading - 1].start - block.start < lead_in and not _is_term(block):
        return replace(block, end=document.section(heading).end)  # An element with an id may begin above its heading.
    end = entry_around(block, longest=None).passage.end
    return replace(block, end=min(end, blocks[heading - 2].end) if heading else end)


def _is_term(block: Passage) -> bool:
    return any(region.kind == "entry" and region.start == block.start for region in block.document.regions)


def _rfc_page(document: Document, name: str) -> Passage | None:
    asked = re.fullmatch(r"page-(\d{1,5})", name)
    if not asked or (end := document.markdown.find(footer := f"[Page {asked[1]}]")) < 0:
        return None
    page = Passage(document, document.markdown.rfind("\f", 0, end) + 1, end + len(footer))
    return document.span(page.first, page.last)


def _pdf_page(document: Document, anchor: str) -> Place | None:
    blocks = document.blocks
    first = next((number for number, block in enumerate(blocks, 1) if anchor in block.anchors), None)
    if first is None:
        return None
    last = bisect_right(blocks, blocks[first - 1].page or 0, key=lambda block: block.page or 0)
    return Place(document.span(first, last), is_unmarked=True)


def _lines(document: Document, first_line: int, last_line: int) -> Place | None:
    """The blocks that hold the lines, and which lines those blocks are."""
    text, blocks = document.markdown, document.blocks
    starts = [0, *(newline.end() for newline in re.finditer("\n", text)), len(text) + 1]
    if not 0 < first_line < len(starts) or starts[first_line - 1] >= blocks[-1].end:
        return None
    first = bisect_right(blocks, starts[first_line - 1], key=lambda block: block.end) + 1
    last = bisect_left(blocks, starts[min(last_line, len(starts) - 1)], key=lambda block: block.start)
    span = document.span(first, max(first, last))
    return Place(span, True, f"lines {bisect_right(starts, span.start)}-{bisect_right(starts, span.end - 1)}")


def _block_quoted(document: Document, directives: str) -> int | None:
    """Where a text fragment, `text=[prefix-,]start[,end][,-suffix]`, begins. websum's own deep links are such."""
    if not (directive := re.search(r"(?:^|&)text=(?:([^&,]*)-,)?([^&,]+)", directives)):
        return None
    prefix, start = unquote(directive[1] or ""), unquote(directive[2])
    for wanted in dict.fromkeys((f"{prefix} {start}".strip(), start)):
        for matcher in matchers(document, wanted)[:2]:
            if spans := matcher.blocks(1, len(document.blocks))[0]:
                return spans[0][0]
    return None


def _block_named(document: Document, name: str) -> int | None:
    """The block with that anchor, or else the first whose anchor or heading has the same letters."""
    numbered = list(enumerate(document.blocks, 1))
    exact = next((number for number, block in numbered if name in block.anchors), None)
    if exact or not (wanted := _letters(name)):
        return exact
    for number, block in numbered:
        titles: tuple[str, ...] = (document.heading_text(block),) if block.level else ()
        titles += tuple(_OWN_NUMBER.sub("", title) for title in titles)
        if any(_letters(candidate) == wanted for candidate in (*block.anchors, *titles)):
            return number
    return None


def _letters(text: str) -> str:
    # GitHub prefixes the ids in a README, and its script takes the prefix off again.
    return re.sub(r"[\W_]+", "", text.casefold().removeprefix("user-content-"))
