"""This module makes a Document of Markdown: it finds the blocks, the front matter and the anchors of headings.

The scanner reads the lines once. It follows CommonMark with GitHub's tables, and a property test holds it to
markdown-it-py, which is too slow to run on every page. It is more lenient in three ways, because real pages are: a
fence counts at any indentation, `: ` opens a definition, and only comments and raw elements such as `<pre>` hide the
Markdown inside HTML.
"""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, cast

from websum.convert.cutting import add_block, add_pieces
from websum.core.document import Block, BlockKind, Document, Frame, Metadata
from websum.text.dates import iso_date
from websum.text.links import strip_links

_FRONT_MATTER = re.compile(r"(?:---|\+\+\+) *\n(?=[\w\"#-].*[:=]|#)((?:.*\n){1,300}?)(?:---|\+\+\+|\.\.\.) *(?=\n|\Z)")
_FIELD = re.compile(r"^(\w+) *[:=] *(?:[>|][-+]? *\n +|\n *- +(?:name: *)?|\n +name: *)?(\S.*)", re.MULTILINE)
_FIELD_NAMES = {
    "title": ("title",),
    "author": ("author", "authors"),
    "published": ("date", "published", "pubdate", "publishdate"),
    "language": ("lang", "language"),
    "canonical_url": ("canonical_url", "canonical"),
}
MDX_SOURCE = re.compile(
    r"""import (?:[\w*, ]*+(?:\{[^{}]{0,2000}+\} )?(?:(?<=from )|from ))?["']"""
    r"|export (?:default |(?:const|let|var) \w+ ?[=:]|(?:async )?function \w+ ?\(|class \w+|\{)"
)
_MDX_STATEMENT = re.compile(r".*+(?:\n[^\s#].*+|\n\s*?\n(?:[ \t]++\S|[)\]}]).*+|\n[ \t]++\S.*+)*+")
_HEADING_MARKS = re.compile(r"^(?:[\s>]|[-+*] |\d+[.)] )*#+ +| #+ *$")
_OWN_ANCHOR = re.compile(r""" *\{ ?#([\w.:-]+) ?\}|<a (?:name|id)=["']([^"']+)["'] */?>""")
_INLINE_MARKS = re.compile(r"`([^`]*)`|\\([!-/:-@\[-`{-~])|</?[a-zA-Z][^<>]*>|\*+(?=\S)|(?<=\S)\*+")


_CODE_INDENT = 4  # This many spaces make code of a line, whatever it begins with.
_RULE = re.compile(r"(?P<stroke>[-*_])(?: *+(?P=stroke)){2,}+ *$")
_MAX_NESTING = 40  # Marks of quotes and lists that lie deeper are read as text.
_ITEM = re.compile(r"(?:[-+*:]|(?P<number>[0-9]{1,9})[.)])(?P<gap> +|$)")
_MAY_OPEN_A_BLOCK = frozenset(" \t>#`~-+*_=|:<0123456789")
_MARK = re.compile(
    rf"(?P<fence>`{{3,}}+(?=[^`]*$)|~{{3,}})|(?P<heading>#{{1,6}}(?= |$))|(?P<rule>{_RULE.pattern})"
    r"|(?P<html><!--|<(?P<element>(?i:pre|script|style|textarea))(?=[ >]|$))"
)
_UNDERLINE = re.compile(r"(?:=+|-+) *$")
_DELIMITER_ROW = re.compile(r"(?!-(?: |$))\|? *+:?-++:? *+(?:\| *+:?-++:? *+)*+\|? *$")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
# This takes the commonest blocks whole, as the scanner would read them, in under half of its time.
_COMMON_BLOCK = re.compile(
    r"""(?: (?P<heading> (?P<hashes>\#{1,6}) [ ] .*+ ) (?=\n)
      | (?P<code> ```[\w+\#-]*+ \n (?P<body> (?: (?![ \t]*+```) .*+\n )++ ) ``` ) (?=\n)
      | (?P<paragraph> (?:[^\W\d_]|\[) .*+ ) (?=\n\n[^\s:])
      | (?P<list> -[ ](?:[^\W\d_]|\[) .*+ (?:\n-[ ](?:[^\W\d_]|\[) .*+)*+ ) (?=\n\n(?:[^\W\d_]|[\#`\[|]))
    ) \n++""",
    re.VERBOSE,
)

_Leaf = Literal["", "paragraph", "table", "fence", "indented", "html"]


def markdown_document(url: str, markdown: str, metadata: Metadata = Metadata()) -> Document:  # noqa: B008
    """Make a Document of Markdown, leaving its text as it is. `metadata` wins over the front matter."""
    blocks: list[Block] = []
    front_matter = _FRONT_MATTER.match(markdown)
    if front_matter:
        add_block(blocks, markdown, "code", 0, front_matter.end())
        metadata = _with_front_matter(metadata, front_matter[1])
    blocks += _with_mdx_source(markdown, markdown_blocks(markdown, front_matter.end() + 1 if front_matter else 0))

    used: Counter[str] = Counter()
    for index, block in enumerate(blocks):
        if block.level:
            heading = _HEADING_MARKS.sub("", markdown[block.start : block.end].partition("\n")[0])
            own = [braces or element for braces, element in _OWN_ANCHOR.findall(heading)]
            words = _INLINE_MARKS.sub(r"\1\2", strip_links(_OWN_ANCHOR.sub("", heading))).strip()
            slug = _slug(words)
            anchors = (*own, f"{slug}-{used[slug]}" if used[slug] else slug)
            used[slug] += 1
            blocks[index] = block._replace(anchors=tuple(filter(None, dict.fromkeys(anchors))))
            if not metadata.title and block.level == 1:
                metadata = replace(metadata, title=words)
    return Document(url, markdown, tuple(blocks), metadata)


def _with_mdx_source(markdown: str, blocks: list[Block]) -> list[Block]:
    """Mark MDX's imports and exports as code, whatever their blank lines and indentation mean in Markdown."""
    if "import " not in markdown and "export " not in markdown:
        return blocks
    kept: list[Block] = []
    for block in blocks:
        if kept and block.start < kept[-1].end:
            if block.end > kept[-1].end:
                add_pieces(kept, markdown, "paragraph", kept[-1].end, block.end)
        elif block.kind == "paragraph" and (source := MDX_SOURCE.match(markdown, block.start)):
            start, end = block.start, _MDX_STATEMENT.match(markdown, source.start()).end()  # type: ignore[union-attr]
            add_block(kept, markdown, "code", start, end, frame=Frame(start, start, end, end))
        else:
            kept.append(block)
    return kept


def with_anchors(blocks: list[Block], anchors: Iterable[tuple[str, int]]) -> tuple[Block, ...]:
    """Give each anchor to the block at its offset, or to the next one."""
    ends = [block.end for block in blocks]
    names: dict[int, list[str]] = {}
    for name, offset in anchors if blocks else ():
        names.setdefault(min(bisect_right(ends, offset), len(blocks) - 1), []).append(name)
    for index, found in names.items():
        blocks[index] = blocks[index]._replace(anchors=(*blocks[index].anchors, *found))
    return tuple(blocks)


def _slug(heading: str) -> str:
    """Make a heading's anchor as GitHub does: lower case, hyphens for spaces, and no other punctuation."""
    kept = (c for c in heading.lower() if c in " -_" or c.isalnum() or unicodedata.category(c).startswith("M"))
    return "".join(kept).replace(" ", "-")


def _with_front_matter(metadata: Metadata, front_matter: str) -> Metadata:
    """Fill the gaps in `metadata` from YAML or TOML. Only plain values are read, as these fields hold no others."""
    fields = {name.lower(): _unquoted(value.strip()) for name, value in _FIELD.findall(front_matter)}
    found = {
        field: getattr(metadata, field) or next((fields[name] for name in names if name in fields), "")
        for field, names in _FIELD_NAMES.items()
    }
    return Metadata(**found | {"published": metadata.published or iso_date(found["published"])})


def _unquoted(value: str) -> str:
    if value.startswith("[") and value.endswith("]"):
        return ", ".join(item.strip(" \"'") for item in value[1:-1].split(","))
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        return value[1:-1].replace('\\"', '"').replace("''", "'")
    return value


@dataclass(slots=True)
class _SourceLine:
    text: str  # Tabs are expanded to spaces.
    start: int
    end: int


class _Container(NamedTuple):
    """A container is a quote or a list item that is open."""

    marker: str  # `>`, or the first character of an item's bullet. An indented fence has none.
    indent: int = 0  # The lines that continue an item are indented this far.


def markdown_blocks(text: str, start: int = 0) -> list[Block]:
    """Find the headings, paragraphs, lists, tables and code in `text`, from the offset `start`."""
    scanner = _Scanner(text)
    while start < len(text):
        if not (scanner.leaf or scanner.containers) and (common := _COMMON_BLOCK.match(text, start)):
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
    """The scanner reads Markdown line by line and collects its blocks.

    Lines gather into one block until a heading, a fence, a table, or a new top-level paragraph, list or quote. As in
    CommonMark, quotes and list items are "containers", and what holds the text inside them is a "leaf".
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.blocks: list[Block] = []
        self.containers: list[_Container] = []  # The outermost comes first.
        self.last_is_empty = False  # An item may begin with one blank line, and no more.
        self.leaf: _Leaf = ""  # What the innermost container is in the middle of.
        self.closer = ""  # What ends the open fence or raw HTML.
        # The block being gathered. `kind` is None between blocks.
        self.kind: BlockKind | None = None
        self.start = self.end = self.body_start = 0
        # The open paragraph and its last line, which the next may turn into a heading or a table's header.
        self.paragraph_start = 0
        self.last_line = _SourceLine("", 0, 0)

    def read(self, line: _SourceLine) -> None:
        position, kept = self._continued_by(line.text)
        is_inside = kept == len(self.containers)
        if is_inside and self.leaf in ("fence", "html"):
            self._read_verbatim(line, position)
        elif not line.text[position:].strip():
            self._read_blank(line, kept)
        elif not (is_inside and self.leaf == "paragraph" and self._read_underline(line, position)):
            self._read_content(line, position, kept)

    def finish_block(self, closing_fence: int | None = None) -> None:
        """Add the block that is being gathered. `closing_fence` is the offset at which its code ends."""
        if self.kind:
            start, end, frame = self.start, self.end, None
            if self.leaf in ("fence", "table"):
                body_start = min(self.body_start, end)
                frame = Frame(start, body_start, end if closing_fence is None else max(closing_fence, body_start), end)
            add_block(self.blocks, self.text, self.kind, start, end, 0, frame)
        self.kind, self.leaf = None, ""

    def _continued_by(self, line: str) -> tuple[int, int]:
        """Return where a line's content begins, and how many of the containers the line stays in."""
        position = 0
        for kept, (marker, indent) in enumerate(self.containers):
            content = _skip_spaces(line, position)
            if marker == ">":
                if content - position >= _CODE_INDENT or not line.startswith(">", content):
                    return position, kept
                position = _after_quote_mark(line, content)
            elif content == len(line):
                if self.last_is_empty and kept == len(self.containers) - 1:
                    return position, kept
            elif content - position >= indent:
                position += indent
            else:
                return position, kept
        return position, len(self.containers)

    def _set_containers(self, kept: int, opened: list[_Container], last_is_empty: bool = False) -> None:
        """Close all but the first `kept` containers, and open others inside them."""
        self.containers[kept:] = opened
        self.last_is_empty = last_is_empty and bool(opened)

    def _is_in_list(self) -> bool:
        return bool(self.containers) and self.containers[0].marker not in ("", ">")

    def _read_verbatim(self, line: _SourceLine, position: int) -> None:
        """Read a line inside a fence or raw HTML, where only the closing mark means anything."""
        if line.text.strip():
            self.end = line.end
        if self.leaf == "html":
            if self.closer in line.text.lower():
                self.leaf = ""
        elif self.closer in line.text:
            content = _skip_spaces(line.text, position)
            if content - position < _CODE_INDENT and not line.text[content:].rstrip(" ").strip(self.closer[0]):
                self.finish_block(closing_fence=self.text.rfind("\n", 0, line.end))

    def _read_blank(self, line: _SourceLine, kept: int) -> None:
        if self.leaf in ("fence", "table"):
            self.finish_block()
        elif self.leaf != "indented" or kept < len(self.containers):
            self.leaf = ""
        self._set_containers(kept, [])
        if ">" in line.text:
            self._gather(line)

    def _read_content(self, line: _SourceLine, position: int, kept: int) -> None:
        """Read a line that is not blank: first the containers that it opens, then its leaf."""
        opened: list[_Container] = []
        is_inside = kept == len(self.containers)
        if line.text[position] in _MAY_OPEN_A_BLOCK:
            position, opened = _containers_opened(line.text, position, kept, is_inside and self.leaf == "paragraph")
        content = _skip_spaces(line.text, position)
        indent, rest = content - position, _SourceLine(line.text[content:], line.start, line.end) if content else line
        mark = _MARK.match(rest.text) if rest.text[:1] in "`~#-*_<" else None
        if mark and indent >= _CODE_INDENT and not mark["fence"]:
            mark = None
        if opened or mark or not self._continue_leaf(rest, indent, is_inside):
            self._enter(kept, opened, is_empty=not rest.text)
            self._open_leaf(rest, indent, mark)

    def _continue_leaf(self, line: _SourceLine, indent: int, is_inside: bool) -> bool:
        """Add a line to the open paragraph, table or indented code, and return whether it belongs there."""
        if self.leaf == "paragraph":  # Even outside its containers: CommonMark's lazy continuation.
            self.last_line = line
        elif not is_inside or self.leaf != ("table" if indent < _CODE_INDENT else "indented"):
            return False
        self.end = line.end
        return True

    def _enter(self, kept: int, opened: list[_Container], is_empty: bool) -> None:
        """Enter new containers. A top-level paragraph, list or quote starts a block; a list's next item does not."""
        was_in_list = self._is_in_list()
        self._set_containers(kept, opened, is_empty)
        is_definition = bool(opened) and opened[0].marker == ":"
        if not (kept or is_definition or (was_in_list and self._is_in_list())):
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
            if indent >= _CODE_INDENT:
                self._set_containers(len(self.containers), [_Container("", indent)])
        elif indent >= _CODE_INDENT and line.text:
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
            self.kind, self.start = "list" if self._is_in_list() else "paragraph", line.start
        self.end = line.end

    def _read_underline(self, line: _SourceLine, position: int) -> bool:
        """Take a delimiter row or an underline, which turns the text above it into a table or a heading."""
        content = _skip_spaces(line.text, position)
        if content - position >= _CODE_INDENT or line.text[content] not in "|:-=":
            return False
        header, rest = self.last_line, line.text[content:]
        if "|" in header.text and _DELIMITER_ROW.match(rest) and _cell_count(header.text) == _cell_count(rest):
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
        """End the open block above `line_start`, because the lines from there on belong to the next one."""
        before = self.text[self.start : line_start].rstrip()
        if before:
            self.end = self.text.index("\n", self.start + len(before))
        else:
            self.kind = None
        self.finish_block()


def _cell_count(row: str) -> int:
    cells = _CELL_BORDER.split(row.strip())
    return len(cells) - (not cells[0]) - (not cells[-1])


def _containers_opened(line: str, position: int, depth: int, in_paragraph: bool) -> tuple[int, list[_Container]]:
    """Return where a line's content begins, and the containers that it opens from `position` on."""
    opened: list[_Container] = []
    while depth + len(opened) < _MAX_NESTING and (content := _skip_spaces(line, position)) - position < _CODE_INDENT:
        if line.startswith(">", content):
            opened.append(_Container(">"))
            position = _after_quote_mark(line, content)
        elif indent := _item_indent(line, position, content, in_paragraph and not opened):
            opened.append(_Container(line[content], indent))
            position = min(position + indent, len(line))
        else:
            break
    return position, opened


def _skip_spaces(line: str, position: int) -> int:
    return len(line) - len(line[position:].lstrip(" ")) if line.startswith(" ", position) else position


def _after_quote_mark(line: str, mark: int) -> int:
    return mark + 1 + line.startswith(" ", mark + 1)


def _item_indent(line: str, position: int, content: int, in_paragraph: bool) -> int:
    """Return the indentation of the list item that opens at `content`, or 0 if none does."""
    item = _ITEM.match(line, content)
    if not item or _RULE.match(line, content):
        return 0
    is_empty = item.end() == len(line)
    if in_paragraph and (is_empty or int(item["number"] or 1) != 1):
        return 0
    gap = 1 if is_empty or len(item["gap"]) > _CODE_INDENT else len(item["gap"])
    return item.start("gap") + gap - position
