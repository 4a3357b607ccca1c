"""The blocks of a Markdown text, found in one pass over its lines.

It follows CommonMark with GitHub's tables, and a property test holds it to markdown-it-py, which is too slow for
every page. It is more lenient in three ways, because real pages are: a fence counts at any indentation, `: ` opens a
definition, and only comments and raw elements such as `<pre>` hide the Markdown inside HTML.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal, cast

from websum.convert.cutting import add_block
from websum.convert.markdown_containers import CODE_INDENT, RULE, Container, Containers, opened_by, skip_spaces
from websum.core.document import Block, BlockKind, Frame

_MAY_OPEN_A_BLOCK = frozenset(" \t>#`~-+*_=|:<0123456789")
_MARK = re.compile(
    rf"(?P<fence>`{{3,}}+(?=[^`]*$)|~{{3,}})|(?P<heading>#{{1,6}}(?= |$))|(?P<rule>{RULE.pattern})"
    r"|(?P<html><!--|<(?P<element>(?i:pre|script|style|textarea))(?=[ >]|$))"
)
_UNDERLINE = re.compile(r"(?:=+|-+) *$")
_DELIMITER_ROW = re.compile(r"(?!-(?: |$))\|? *+:?-++:? *+(?:\| *+:?-++:? *+)*+\|? *$")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
# Most blocks of most pages, each taken in one step. What this matches, the scanner would read the same way.
_COMMON_BLOCK = re.compile(
    r"""(?: (?P<heading> (?P<hashes>\#{1,6}) [ ] .*+ ) (?=\n)
      | (?P<code> ```[\w+\#-]*+ \n (?P<body> (?: (?![ \t]*+```) .*+\n )++ ) ``` ) (?=\n)
      | (?P<paragraph> (?:[^\W\d_]|\[) .*+ ) (?=\n\n[^\s:])
      | (?P<list> -[ ](?:[^\W\d_]|\[) .*+ (?:\n-[ ](?:[^\W\d_]|\[) .*+)*+ ) (?=\n\n(?:[^\W\d_]|[\#`\[|]))
    ) \n++""",
    re.VERBOSE,
)

_Leaf = Literal["", "paragraph", "table", "fence", "indented", "html"]


@dataclass(slots=True)
class _SourceLine:
    text: str  # With its tabs as spaces.
    start: int
    end: int


def markdown_blocks(text: str, start: int = 0) -> list[Block]:
    scanner = _Scanner(text)
    while start < len(text):
        if scanner.is_at_rest and (common := _COMMON_BLOCK.match(text, start)):
            scanner.finish_block()
            _add_common_block(scanner.blocks, text, common)
            start = common.end()
            continue
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        scanner.read(_SourceLine(text[start:end].expandtabs(4), start, end))
        start = end + 1
    scanner.finish_block()
    return scanner.blocks


def _add_common_block(blocks: list[Block], text: str, common: re.Match[str]) -> None:
    kind = cast(BlockKind, common.lastgroup)
    (start, end), frame = common.span(kind), None
    if kind == "code":
        frame = Frame(start, common.start("body"), common.end("body") - 1, end)
    add_block(blocks, text, kind, start, end, len(common["hashes"] or ""), frame)


class _Scanner:
    """Lines gather into one block until a heading, fence or table, or a new top-level paragraph, list or quote."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.blocks: list[Block] = []
        self.containers = Containers()
        self.leaf: _Leaf = ""  # What the innermost container is in the middle of.
        self.closer = ""  # What ends the open fence or raw HTML.
        # The block being gathered. `kind` is None between blocks.
        self.kind: BlockKind | None = None
        self.start = self.end = self.body_start = 0
        # The open paragraph and its last line, which the next may turn into a heading or a table's header.
        self.paragraph_start = 0
        self.last_line = _SourceLine("", 0, 0)

    @property
    def is_at_rest(self) -> bool:
        return not (self.leaf or self.containers.depth)

    def read(self, line: _SourceLine) -> None:
        position, kept = self.containers.continued_by(line.text)
        is_inside = kept == self.containers.depth
        if is_inside and self.leaf in ("fence", "html"):
            self._read_verbatim(line, position)
        elif not line.text[position:].strip():
            self._read_blank(line, kept)
        elif not (is_inside and self.leaf == "paragraph" and self._redefine_paragraph(line, position)):
            self._read_content(line, position, kept)

    def finish_block(self, closing_fence: int | None = None) -> None:
        if self.kind:
            start, end, frame = self.start, self.end, None
            if self.leaf in ("fence", "table"):
                body_start = min(self.body_start, end)
                frame = Frame(start, body_start, end if closing_fence is None else max(closing_fence, body_start), end)
            add_block(self.blocks, self.text, self.kind, start, end, 0, frame)
        self.kind, self.leaf = None, ""

    def _read_verbatim(self, line: _SourceLine, position: int) -> None:
        if line.text.strip():
            self.end = line.end
        if self.leaf == "html":
            if self.closer in line.text.lower():
                self.leaf = ""
        elif self.closer in line.text:
            content = skip_spaces(line.text, position)
            if content - position < CODE_INDENT and not line.text[content:].rstrip(" ").strip(self.closer[0]):
                self.finish_block(closing_fence=self.text.rfind("\n", 0, line.end))

    def _read_blank(self, line: _SourceLine, kept: int) -> None:
        if self.leaf in ("fence", "table"):
            self.finish_block()
        elif self.leaf != "indented" or kept < self.containers.depth:
            self.leaf = ""
        self.containers.replace(kept, [])
        if ">" in line.text:
            self._gather(line)

    def _read_content(self, line: _SourceLine, position: int, kept: int) -> None:
        opened: list[Container] = []
        is_inside = kept == self.containers.depth
        if line.text[position] in _MAY_OPEN_A_BLOCK:
            position, opened = opened_by(line.text, position, kept, is_inside and self.leaf == "paragraph")
        content = skip_spaces(line.text, position)
        indent, rest = content - position, _SourceLine(line.text[content:], line.start, line.end) if content else line
        mark = _MARK.match(rest.text) if rest.text[:1] in "`~#-*_<" else None
        if mark and indent >= CODE_INDENT and not mark["fence"]:
            mark = None
        if opened or mark or not self._continue_leaf(rest, indent, is_inside):
            self._enter(kept, opened, is_empty=not rest.text)
            self._open_leaf(rest, indent, mark)

    def _continue_leaf(self, line: _SourceLine, indent: int, is_inside: bool) -> bool:
        if self.leaf == "paragraph":  # Even outside its containers: CommonMark's lazy continuation.
            self.last_line = line
        elif not is_inside or self.leaf != ("table" if indent < CODE_INDENT else "indented"):
            return False
        self.end = line.end
        return True

    def _enter(self, kept: int, opened: list[Container], is_empty: bool) -> None:
        """A new top-level paragraph, list or quote starts a block. A list's next item, or a definition, does not."""
        was_in_list = self.containers.in_list
        self.containers.replace(kept, opened, is_empty)
        is_definition = bool(opened) and opened[0].marker == ":"
        if not (kept or is_definition or (was_in_list and self.containers.in_list)):
            self.finish_block()

    def _open_leaf(self, line: _SourceLine, indent: int, mark: re.Match[str] | None) -> None:
        if self.leaf in ("fence", "table", "indented"):
            self.finish_block()
        if mark and mark["heading"]:
            self.finish_block()
            add_block(self.blocks, self.text, "heading", line.start, line.end, len(mark[0]))
        elif mark and mark["fence"]:
            self._open_code(line, "fence")
            self.closer, self.body_start = mark[0], line.end + 1
            if indent >= CODE_INDENT:
                self.containers.replace(self.containers.depth, [Container("", indent)])
        elif indent >= CODE_INDENT and line.text:
            self._open_code(line, "indented")
        elif mark and mark["html"]:
            self._gather(line)
            self.closer = f"</{mark['element'].lower()}>" if mark["element"] else "-->"
            self.leaf = "" if self.closer in line.text.lower() else "html"
        else:
            self._gather(line)
            self.leaf = "paragraph" if line.text and not mark else ""
            self.paragraph_start, self.last_line = line.start, line

    def _open_code(self, line: _SourceLine, leaf: _Leaf) -> None:
        self.finish_block()
        self.leaf, self.kind, self.start, self.end = leaf, "code", line.start, line.end

    def _gather(self, line: _SourceLine) -> None:
        if not self.kind:
            self.kind, self.start = "list" if self.containers.in_list else "paragraph", line.start
        self.end = line.end

    def _redefine_paragraph(self, line: _SourceLine, position: int) -> bool:
        """Take a delimiter row or an underline, which makes a table or a heading of what came before."""
        content = skip_spaces(line.text, position)
        if content - position >= CODE_INDENT or line.text[content] not in "|:-=":
            return False
        header, rest = self.last_line, line.text[content:]
        if "|" in header.text and _DELIMITER_ROW.match(rest) and _cells(header.text) == _cells(rest):
            self._finish_before(header.start)
            self.leaf, self.kind, self.body_start = "table", "table", line.end + 1
            self.start, self.end = header.start, line.end
            return True
        if _UNDERLINE.match(rest):
            self._finish_before(self.paragraph_start)
            add_block(self.blocks, self.text, "heading", self.paragraph_start, line.end, 1 if rest[0] == "=" else 2)
            return True
        return False

    def _finish_before(self, line_start: int) -> None:
        before = self.text[self.start : line_start].rstrip()
        if before:
            self.end = self.text.index("\n", self.start + len(before))
        else:
            self.kind = None
        self.finish_block()


def _cells(row: str) -> int:
    cells = _CELL_BORDER.split(row.strip())
    return len(cells) - (not cells[0]) - (not cells[-1])
