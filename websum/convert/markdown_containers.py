"""The quotes and list items that a line of Markdown stands in."""

from __future__ import annotations

import re
from typing import NamedTuple

CODE_INDENT = 4  # So many spaces make code of a line, whatever it begins with.
RULE = re.compile(r"(?P<stroke>[-*_])(?: *+(?P=stroke)){2,}+ *$")

_MAX_NESTING = 40
_ITEM = re.compile(r"(?:[-+*:]|(?P<number>[0-9]{1,9})[.)])(?P<gap> +|$)")


class Container(NamedTuple):
    marker: str  # `>`, or the first character of an item's bullet. An indented fence has none.
    indent: int = 0  # Of the lines that continue an item.


class Containers:
    """Those that are open, outermost first."""

    def __init__(self) -> None:
        self._open: list[Container] = []
        self._last_is_empty = False  # An item may begin with one blank line, and no more.
        self.depth = 0
        self.in_list = False

    def replace(self, kept: int, opened: list[Container], last_is_empty: bool = False) -> None:
        self._open[kept:] = opened
        self._last_is_empty = last_is_empty and bool(opened)
        self.depth = len(self._open)
        self.in_list = self.depth > 0 and self._open[0].marker not in ("", ">")

    def continued_by(self, line: str) -> tuple[int, int]:
        """Where the line's content begins, and how many of the containers it stays in."""
        position = 0
        for kept, (marker, indent) in enumerate(self._open):
            content = skip_spaces(line, position)
            if marker == ">":
                if content - position >= CODE_INDENT or not line.startswith(">", content):
                    return position, kept
                position = _after_quote_mark(line, content)
            elif content == len(line):
                if self._last_is_empty and kept == self.depth - 1:
                    return position, kept
            elif content - position >= indent:
                position += indent
            else:
                return position, kept
        return position, self.depth


def opened_by(line: str, position: int, depth: int, in_paragraph: bool) -> tuple[int, list[Container]]:
    """Where the line's content begins after the containers that it opens at `position`, and those."""
    opened: list[Container] = []
    while depth + len(opened) < _MAX_NESTING and (content := skip_spaces(line, position)) - position < CODE_INDENT:
        if line.startswith(">", content):
            opened.append(Container(">"))
            position = _after_quote_mark(line, content)
        elif indent := _item_indent(line, position, content, in_paragraph and not opened):
            opened.append(Container(line[content], indent))
            position = min(position + indent, len(line))
        else:
            break
    return position, opened


def skip_spaces(line: str, position: int) -> int:
    return len(line) - len(line[position:].lstrip(" ")) if line.startswith(" ", position) else position


def _after_quote_mark(line: str, mark: int) -> int:
    return mark + 1 + line.startswith(" ", mark + 1)


def _item_indent(line: str, position: int, content: int, in_paragraph: bool) -> int:
    """The indentation of the list item that opens at `content`, or 0 if none does."""
    item = _ITEM.match(line, content)
    if not item or RULE.match(line, content):
        return 0
    is_empty = item.end() == len(line)
    if in_paragraph and (is_empty or int(item["number"] or 1) != 1):
        return 0
    gap = 1 if is_empty or len(item["gap"]) > CODE_INDENT else len(item["gap"])
    return item.start("gap") + gap - position
