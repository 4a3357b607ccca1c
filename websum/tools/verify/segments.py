"""Markdown as the pieces that no sentence runs across, for a draft and its sources alike."""

from __future__ import annotations

import re
from typing import NamedTuple

from websum.runtime.deadline import checkpoint

_FENCE = re.compile(r"\s*+(?::\s++)?(?:```|~~~)")
_TABLE_RULE = re.compile(r"\s*+\|?(?:\s*+:?-++:?\s*+\|)++\s*+(?::?-++:?\s*+)?$")
_MARKER = re.compile(r"(?:\s*+>)*+\s*+(?:(#{1,6}|[-*+:•]|\d{1,3}[.)])\s+)?")
_DEFINITION_LEVEL = 7


class Segment(NamedTuple):
    kind: str  # paragraph, item, heading, definition, row or code.
    lines: list[str]  # Without their markers.
    level: int = 0  # Of a heading or definition.
    header: str = ""  # The first row of the table that a later row is in.


def segments(markdown: str) -> list[Segment]:
    found: list[Segment] = []
    is_open, in_code, header = False, False, ""
    for line in markdown.lstrip("\ufeff").splitlines():
        checkpoint()
        start = _MARKER.match(line)
        marker, bare = (start[1] or "", line[start.end() :].strip()) if start else ("", line)
        is_row, was_open, is_open = line.lstrip().startswith("|"), is_open, False
        header = header if is_row else ""
        if _FENCE.match(line):
            in_code = not in_code
        elif in_code:
            found.append(Segment("code", [line.rstrip()]))
        elif not bare or _TABLE_RULE.match(line):
            continue
        elif is_row:
            found.append(Segment("row", [bare], header=header))
            header = header or bare
        elif is_open := was_open and not marker:
            found[-1].lines.append(bare)
        else:
            kind = {"#": "heading", ":": "definition", "": "paragraph"}.get(marker[:1], "item")
            found.append(Segment(kind, [bare], {"heading": len(marker), "definition": _DEFINITION_LEVEL}.get(kind, 0)))
            is_open = kind != "heading"
    return found
