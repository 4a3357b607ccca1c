"""This module cuts JSON and YAML into blocks of whole values. A large value is a Part, and small ones share a block.

The values are found in the file's own text and nothing is loaded, so passages are exact and a broken file still reads.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from websum.convert.cutting import fits
from websum.convert.structure import MAX_DEPTH, MAX_PARTS, blocks_around, first_filled_line, part_start
from websum.core.document import MAX_BLOCK_BYTES, Document, Part, Syntax
from websum.runtime.deadline import checkpoint

_SHARED_BLOCK = 480  # Small values share a block of so many characters. One of over half as many stands alone.
_WHOLE_BYTES = MAX_BLOCK_BYTES - 100  # The brackets that close after a value join its block.
_NAME_LENGTH = 200  # A longer key is cut to this many characters in the name of its Part.
_MAX_BRACKETS_OPEN = 1000  # Past this, the rest of the text is one value.

_STRING = r'"[^"\\]*+(?:\\(?s:.)[^"\\]*+)*+"?'
_SINGLE_QUOTED = r"(?<!\w)'(?:[^'\\\n]|\\.|'')*+'?"
_COMMENT = r"(?<![\w:/])(?://.*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?)"
_NO_BRACKETS = rf"""[^"'/\[\]{{}}]++|{_STRING}|{_SINGLE_QUOTED}|{_COMMENT}|['/]"""


def _balanced(flat: str, depth: int) -> str:
    """Return a pattern for `flat` text, or brackets around such text that nest at most `depth` deep."""
    return rf"{flat}|[\[{{](?:{_balanced(flat, depth - 1)})*+[\]}}]" if depth else flat


_SHALLOW = re.compile(rf"[\[{{](?:{_balanced(_NO_BRACKETS, 3)})*+([\]}}])?")
_TO_BRACKET = re.compile(rf"(?:{_balanced(_NO_BRACKETS, 3)})*+")
_FLOW_MEMBER = re.compile(
    rf"""[\s,]*+ (?P<start>) (?:(?:{_COMMENT}|\#[ ].*+)\s*+)*+
    (?: (?P<key> {_STRING} | {_SINGLE_QUOTED} | [\w$/.-]++(?!:/) ) \s*+ : \s*+ )?
    (?P<body> [\[{{] | {_STRING} | {_SINGLE_QUOTED} | [^,\]}}\s]++ (?:[ ]++(?!/[/*])[^,\]}}\s]++)*+ )""",
    re.VERBOSE,
)
_ITEM = re.compile(rf"""(?:[^"'/,\[\]{{}}]++|{_STRING}|[\[{{](?:{_balanced(_NO_BRACKETS, 3)})*+[\]}}])++,""")
_ITEMS = re.compile(rf"(?:{_ITEM.pattern}){{2,}}+")
_ONE_VALUE_A_LINE = re.compile(r"\s*+[\[{].*[\]}][ ]*+\n\s*+[\[{]")
_BEFORE_JSON = re.compile(rf"(?:\s++|{_COMMENT})*+")

_BEFORE_YAML = re.compile(r"(?:\s++|#.*+|[&!]\S*+|^(?:---(?!\S)|%.*+))*+", re.MULTILINE)
_YAML_KEY = re.compile(
    r"""(?P<dash>-)(?!\S)|(?P<key>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\n]|'')*+'|[^\s"'\[{|>](?:[^:\n]|:\S)*+) *:(?!\S)"""
)
_YAML_DOCUMENT = re.compile(r"\n(?=---(?!\S))")


def data_document(url: str, text: str, syntax: Syntax) -> Document:
    """Make a Document of JSON or YAML, dividing each value that is too large for one block into its members."""
    tree = ValueTree(text, syntax == "yaml")
    parts: list[Part] = []
    cuts: list[int] = []

    def divide(value: Value, depth: int) -> None:
        shared_from = value.start
        for member in tree.scan(value):
            start = part_start(text, member.start)
            if member.items == 1 and member.end - start > _SHARED_BLOCK // 2 and len(parts) < MAX_PARTS:
                if not parts or parts[-1].start < start:
                    parts.append(Part(member.name[:_NAME_LENGTH], start, member.end))
                if depth < MAX_DEPTH and not fits(text, member.start, member.end, _WHOLE_BYTES):
                    divide(member, depth + 1)
                shared_from = -_SHARED_BLOCK
            elif member.end - shared_from > _SHARED_BLOCK:
                cuts.append(shared_from := start)

    divide(tree.root, 1)
    blocks = tuple(blocks_around(text, parts, cuts))
    return Document(url, text, blocks, is_markdown=False, syntax=syntax, parts=tuple(parts))


class Value(NamedTuple):
    """A Value is a member of an object or array. An array's members are named by their index."""

    name: str
    start: int  # A value starts with its key, its indentation and the comment above it.
    body: int
    end: int
    items: int = 1  # A run of an array's items counts them, and has the name of the first.


class ValueTree:
    """A ValueTree finds the values of a text on demand. `parts` spare a second pass over a text that was read."""

    def __init__(self, text: str, is_yaml: bool, parts: Iterable[Part] = ()) -> None:
        self.text, self._is_yaml = text, is_yaml
        self.root = Value("", 0, 0, len(text.rstrip()))
        self._member_ends = {part.start: part.end for part in parts}
        self._bracket_ends: dict[int, int] = {}
        self._by_name: dict[Value, dict[str, Value]] = {}
        self._scanned: dict[Value, list[Value]] = {}

    def scan(self, value: Value) -> Iterator[Value]:
        """Yield the members of `value`. Small items of an array come several at a time, which makes this quick."""
        text = self.text
        if value is self.root:
            if not self._is_yaml and _ONE_VALUE_A_LINE.match(text):
                return self._flow_members(0, value.end)
            if self._is_yaml and len(documents := list(self._yaml_documents())) > 1:
                return iter(documents)
        body = _skip(_BEFORE_YAML if self._is_yaml else _BEFORE_JSON, text, value.body, value.end)
        if text.startswith(("[", "{"), body, value.end):
            return self._flow_members(body + 1, value.end, in_runs=text[body] == "[")
        return self._indented_members(value.body, body, value.end) if self._is_yaml else iter(())

    def members(self, value: Value) -> Iterator[Value]:
        return (member for found in self._listed(value) for member in self._each(found))

    def member(self, value: Value, name: str) -> Value | None:
        listed = self._listed(value)
        if value not in self._by_name:
            self._by_name[value] = {member.name: member for member in listed if member.items == 1}
        if member := self._by_name[value].get(name):
            return member
        runs = (run for run in listed if run.items > 1 and int(run.name) <= int(name) < int(run.name) + run.items)
        run = next(runs, None) if name.isdecimal() and len(name) < 10 else None
        return run and next((item for item in self._each(run) if item.name == name), None)

    def member_at(self, value: Value, offset: int) -> Value | None:
        """Return the member of `value` that `offset` lies in."""
        listed = self._listed(value)
        index = bisect_right(listed, offset, key=lambda member: member.start) - 1
        candidates = self._each(listed[index]) if index >= 0 else ()
        return next((member for member in candidates if member.start <= offset < member.end), None)

    def scalar(self, value: Value) -> str:
        return _unquoted(self.text[value.body : value.end].strip())

    def _listed(self, value: Value) -> list[Value]:
        if value not in self._scanned:
            self._scanned[value] = list(self.scan(value))
        return self._scanned[value]

    def _each(self, run: Value) -> Iterable[Value]:
        """Return the single items of a run."""
        return (run,) if run.items == 1 else self._flow_members(run.start, run.end, index=int(run.name))

    def _flow_members(self, position: int, end: int, *, index: int = 0, in_runs: bool = False) -> Iterator[Value]:
        """Yield the members between brackets, as JSON and YAML's flow style write them."""
        text = self.text
        while member := _FLOW_MEMBER.match(text, position, end):
            checkpoint()
            start, body = _with_indentation(text, member.start("start"), position), member.start("body")
            if in_runs and not member["key"] and (run := _ITEMS.match(text, start, min(start + _SHARED_BLOCK, end))):
                position, count = run.end() - 1, len(_ITEM.findall(text, start, run.end()))
                yield Value(str(index), start, body, position, count)
                index += count
                continue
            position = member.end()
            if text[body] in "[{":
                position = min(self._member_ends.get(start) or self._bracket_end(body), end)
            yield Value(_unquoted(member["key"]) if member["key"] else str(index), start, body, position)
            index += 1

    def _bracket_end(self, opening: int) -> int:
        """One pass finds the ends of all the deep values inside, so that no level reads them again."""
        text, ends = self.text, self._bracket_ends
        if opening in ends:
            return ends[opening]
        shallow = _SHALLOW.match(text, opening)
        assert shallow
        if shallow[1]:
            return shallow.end()
        opened, position = [opening], shallow.end()
        while position < len(text) and len(opened) < _MAX_BRACKETS_OPEN:
            if text[position] in "[{":
                opened.append(position)
            else:
                ends[opened.pop()] = position + 1
                if not opened:
                    return position + 1
            position = _skip(_TO_BRACKET, text, position + 1, len(text))
        ends.update(dict.fromkeys(opened, self.root.end))
        return self.root.end

    def _yaml_documents(self) -> Iterator[Value]:
        text, start, index = self.text, 0, 0
        for end in (*(border.start() for border in _YAML_DOCUMENT.finditer(text)), self.root.end):
            if _skip(_BEFORE_YAML, text, start, end) < end:
                start = first_filled_line(text, start, end)
                yield Value(str(index), start, start, start + len(text[start:end].rstrip()))
                index += 1
            start = end + 1

    def _indented_members(self, floor: int, position: int, end: int) -> Iterator[Value]:
        """A member runs on while lines are indented further. A list may stand at the indentation of its key."""
        text, index = self.text, 0
        if not (first := _YAML_KEY.match(text, position, end)):
            return
        column = position - text.rfind("\n", 0, position) - 1
        if text[floor - 1 : floor] == ":" and "\n" not in text[floor:position]:  # As in `summary: Note: some text`.
            return
        deeper = rf"[ ]{{{column}}}(?:[ \t]++\S|[\]}}]" + ("" if first["dash"] else r"|-(?!\S)") + ")"
        rest = re.compile(rf".*+(?:(?:\n[ \t]*+(?:#.*+)?(?=\n))*+\n{deeper}.*+|\n+[ ]{{{column + 1},}}#.*+)*+")
        while position < end:
            checkpoint()
            member_end = _skip(rest, text, position, end)
            if key := _YAML_KEY.match(text, position, member_end):
                name = _unquoted(key["key"].rstrip()) if key["key"] else str(index)
                yield Value(name, _with_comment(text, position, floor), key.end(), member_end)
                index += 1
            floor, position = member_end, _skip(_BEFORE_YAML, text, member_end, end)


def _skip(pattern: re.Pattern[str], text: str, start: int, end: int) -> int:
    found = pattern.match(text, start, end)
    return found.end() if found else start


def _with_indentation(text: str, position: int, floor: int) -> int:
    """Move `position` back to the start of its line if only spaces lie between, but never before `floor`."""
    line = text.rfind("\n", floor, position) + 1
    return line if line and not text[line:position].strip() else position


def _with_comment(text: str, position: int, floor: int) -> int:
    """Move `position` back over its indentation and the YAML comments above it, but never before `floor`."""
    start = _with_indentation(text, position, floor)
    while text[start - 1 : start] == "\n" and (above := text.rfind("\n", floor, start - 1) + 1):
        if not text[above:start].lstrip().startswith("#"):
            break
        start = above
    return start


def _unquoted(scalar: str) -> str:
    if len(scalar) < 2 or scalar[0] != scalar[-1] or scalar[0] not in "\"'":
        return scalar
    if scalar[0] == "'":
        return scalar[1:-1].replace("''", "'")
    try:
        return str(json.loads(scalar)).encode(errors="replace").decode() if "\\" in scalar else scalar[1:-1]
    except ValueError:
        return scalar[1:-1]
