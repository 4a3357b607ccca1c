"""The blocks of a Markdown text, found in one pass over its lines.

It follows CommonMark with GitHub's tables, and a property test holds it to markdown-it-py, which is too slow for
every page. It is more lenient in three ways, because real pages are: a fence counts at any indentation, `: ` opens a
definition, and only comments and raw elements such as `<pre>` hide the Markdown inside HTML.
"""

from __future__ import annotations

import re
from typing import Literal, cast

from websum.convert.cutting import add_block
from websum.core.document import Block, BlockKind, Frame

_QUOTE = 0  # Among the open containers; a list item is the width of its indentation.
_MAX_NESTING = 40
_MAY_OPEN_A_BLOCK = frozenset(" \t>#`~-+*_=|:<0123456789")
_ITEM = re.compile(r"(?:[-+*:]|(?P<number>[0-9]{1,9})[.)])(?P<gap> +|$)")
_RULE = re.compile(r"([-*_])(?: *+\1){2,}+ *$")
_HEADING = re.compile(r"#{1,6}(?= |$)")
_UNDERLINE = re.compile(r"(?:=+|-+) *$")
_FENCE = re.compile(r"`{3,}+(?=[^`]*$)|~{3,}")
_DELIMITER_ROW = re.compile(r"(?!-(?: |$))\|? *+:?-++:? *+(?:\| *+:?-++:? *+)*+\|? *$")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_RAW_HTML = re.compile(r"<!--|<(pre|script|style|textarea)(?=[ >]|$)", re.IGNORECASE)
_SPACES = re.compile(" *")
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
        line = text[start:end]
        scanner.read(line.expandtabs(4) if "\t" in line else line, start, end)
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
        self.containers: list[int] = []
        self.item_is_empty = False
        self.in_list = False  # Whether the outermost container is a list item.
        self.leaf: _Leaf = ""
        self.closer = ""  # What ends the open fence or raw HTML.
        # The block being gathered. `kind` is None between blocks.
        self.kind: BlockKind | None = None
        self.start = self.end = self.body_start = 0
        # The open paragraph, which the next line may turn into a heading or a table's header.
        self.paragraph_start = self.last_line_start = 0
        self.last_line = ""

    @property
    def is_at_rest(self) -> bool:
        return not (self.leaf or self.containers)

    def read(self, line: str, start: int, end: int) -> None:
        position, matched = self._continue_containers(line) if self.containers else (0, 0)
        inside = matched == len(self.containers)
        if inside and self.leaf in ("fence", "html"):
            self._read_verbatim(line, position, end)
        elif position >= len(line) or line[position:].isspace():
            self._read_blank(line, matched, start, end)
        else:
            self._read_content(line, position, matched, start, end)

    def finish_block(self, closing_fence: int | None = None) -> None:
        if self.kind:
            start, end, frame = self.start, self.end, None
            if self.leaf in ("fence", "table"):
                body_start = min(self.body_start, end)
                frame = Frame(start, body_start, end if closing_fence is None else max(closing_fence, body_start), end)
            add_block(self.blocks, self.text, self.kind, start, end, 0, frame)
        self.kind, self.leaf = None, ""

    def _continue_containers(self, line: str) -> tuple[int, int]:
        """Where the line's content begins, and how many of the open containers it stays in."""
        position = 0
        for matched, width in enumerate(self.containers):
            content = _skip_spaces(line, position)
            if width == _QUOTE:
                if content - position > 3 or not line.startswith(">", content):
                    return position, matched
                position = content + 1 + line.startswith(" ", content + 1)
            elif content == len(line):
                if self.item_is_empty and matched == len(self.containers) - 1:
                    return position, matched
            elif content - position >= width:
                position += width
            else:
                return position, matched
        return position, len(self.containers)

    def _read_verbatim(self, line: str, position: int, end: int) -> None:
        if line and not line.isspace():
            self.end = end
        if self.leaf == "html":
            if self.closer in line.lower():
                self.leaf = ""
        elif self.closer in line:
            content = _skip_spaces(line, position)
            if content - position < 4 and not line[content:].rstrip(" ").strip(self.closer[0]):
                self.finish_block(closing_fence=self.text.rfind("\n", 0, end))

    def _read_blank(self, line: str, matched: int, start: int, end: int) -> None:
        if self.leaf in ("fence", "table"):
            self.finish_block()
        elif self.leaf != "indented" or matched < len(self.containers):
            self.leaf = ""
        del self.containers[matched:]
        self.item_is_empty = False
        if ">" in line:
            self._gather(start, end)

    def _read_content(self, line: str, position: int, matched: int, start: int, end: int) -> None:
        opened: list[int] = []
        in_paragraph = self.leaf == "paragraph" and matched == len(self.containers)
        content, marker = position, ""
        while line[position : position + 1] in _MAY_OPEN_A_BLOCK:
            content = _skip_spaces(line, position)
            if content - position > 3 or content == len(line) or matched + len(opened) >= _MAX_NESTING:
                break
            if in_paragraph and not opened and self._redefine_paragraph(line, content, end):
                return
            if line[content] == ">":
                width, position = _QUOTE, content + 1 + line.startswith(" ", content + 1)
            elif width := _item_width(line, position, content, in_paragraph and not opened):
                position = min(position + width, len(line))
            else:
                break
            marker = marker or line[content]
            opened.append(width)
            content = position

        indent, first = content - position, line[content : content + 1]
        fence = _FENCE.match(line, content) if first in "`~" else None
        heading = _HEADING.match(line, content) if first == "#" and indent < 4 else None
        raw_html = _RAW_HTML.match(line, content) if first == "<" and indent < 4 else None
        rule = _RULE.match(line, content) if first in "-*_" and indent < 4 else None
        if not (opened or fence or heading or raw_html or rule):
            if self.leaf == "paragraph":  # Even outside its containers: CommonMark's lazy continuation.
                self.end, self.last_line_start, self.last_line = end, start, line[content:]
                return
            if matched == len(self.containers) and self.leaf == ("table" if indent < 4 else "indented"):
                self.end = end
                return

        if not matched:
            was_list, self.in_list = self.in_list and bool(self.containers), marker not in ("", ">")
            if not (was_list and self.in_list) and marker != ":":
                self.finish_block()
        if fence or heading or self.leaf in ("fence", "table", "indented"):
            self.finish_block()
        self.containers[matched:] = opened
        self.item_is_empty = not first and bool(opened)

        if heading:
            add_block(self.blocks, self.text, "heading", start, end, len(heading[0]))
        elif fence:
            if indent > 3:
                self.containers.append(indent)
            self.leaf, self.closer, self.body_start = "fence", fence[0], end + 1
            self.kind, self.start, self.end = "code", start, end
        elif indent > 3 and first:
            self.finish_block()
            self.leaf, self.kind, self.start, self.end = "indented", "code", start, end
        else:
            self._gather(start, end)
            if raw_html:
                self.closer = f"</{raw_html[1].lower()}>" if raw_html[1] else "-->"
                self.leaf = "" if self.closer in line.lower() else "html"
            else:
                self.leaf = "paragraph" if first and not rule else ""
                self.paragraph_start = self.last_line_start = start
                self.last_line = line[content:]

    def _gather(self, start: int, end: int) -> None:
        if not self.kind:
            self.kind, self.start = "list" if self.in_list and self.containers else "paragraph", start
        self.end = end

    def _redefine_paragraph(self, line: str, content: int, end: int) -> bool:
        """Take a delimiter row or an underline, which makes a table or a heading of what came before."""
        if line[content] not in "|:-=":
            return False
        header = self.last_line
        if "|" in header and _DELIMITER_ROW.match(line, content) and _cells(header) == _cells(line[content:]):
            self._finish_before(self.last_line_start)
            self.leaf, self.kind, self.body_start = "table", "table", end + 1
            self.start, self.end = self.last_line_start, end
            return True
        if _UNDERLINE.match(line, content):
            self._finish_before(self.paragraph_start)
            add_block(self.blocks, self.text, "heading", self.paragraph_start, end, 1 if line[content] == "=" else 2)
            return True
        return False

    def _finish_before(self, line_start: int) -> None:
        before = self.text[self.start : line_start].rstrip()
        if before:
            self.end = self.text.index("\n", self.start + len(before))
        else:
            self.kind = None
        self.finish_block()


def _skip_spaces(line: str, position: int) -> int:
    spaces = _SPACES.match(line, position)
    return spaces.end() if spaces else position


def _item_width(line: str, position: int, content: int, in_paragraph: bool) -> int:
    """The indentation of the list item that opens at `content`, or 0 if none does."""
    item = _ITEM.match(line, content)
    if not item or _RULE.match(line, content):
        return 0
    is_empty = item.end() == len(line)
    if in_paragraph and (is_empty or int(item["number"] or 1) != 1):
        return 0
    gap = 1 if is_empty or len(item["gap"]) > 4 else len(item["gap"])
    return item.start("gap") + gap - position


def _cells(row: str) -> int:
    cells = _CELL_BORDER.split(row.strip())
    return len(cells) - (not cells[0]) - (not cells[-1])
