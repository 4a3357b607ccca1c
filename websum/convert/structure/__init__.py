"""Text files, which pass through unchanged. `data`, `source` and `prose` find the structure that each kind has."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from websum.convert.cutting import add_block
from websum.convert.plain import code_blocks, csv_blocks
from websum.core.document import Block, Document, Part

MAX_DEPTH = 24  # What lies deeper is cut by size alone.
MAX_PARTS = 100_000  # What comes after so many Parts is cut by size alone too.

_FILLED = re.compile(r"\S")
_INTERPRETER = re.compile(r"#! ?\S*/(?:env +(?:-\S+ +)*)?([a-z]+)")
_YAML = re.compile(r"(?:#.*+\n|\n|---\n)*+(?:%YAML |(?:openapi|swagger|asyncapi|apiVersion): )")


def plain_document(url: str, text: str, kind: str, content_type: str = "") -> Document:
    """Make a Document of a text of the sniffed `kind`. The finders load on first use, as their patterns are large."""
    names = _type_names(url, text, content_type) if kind in ("code", "prose") else []
    if kind == "json" or {"yaml", "yml"} & {*names}:
        from websum.convert.structure.data import data_document

        return data_document(url, text, "json" if kind == "json" else "yaml")
    if names:
        from websum.convert.structure.source import LANGUAGES, source_document

        if language := next(filter(None, map(LANGUAGES.get, names)), None):
            return source_document(url, text, language)
    if kind == "prose":
        from websum.convert.structure.prose import prose_document

        return prose_document(url, text, is_org="org" in names)
    blocks = csv_blocks(text) if kind == "csv" else code_blocks(text)
    return Document(url, text, tuple(blocks), is_markdown=False)


def _type_names(url: str, text: str, content_type: str) -> list[str]:
    """What the file's ending, its media type and its first line call it."""
    name = unquote(urlsplit(url).path).rpartition("/")[2].lower().removesuffix(".gz")
    subtype = re.split(r"[/+]|\bx-", content_type.partition(";")[0].strip().lower())[-1]
    interpreter = _INTERPRETER.match(text, 0, 200)
    opening = interpreter[1] if interpreter else "yaml" if _YAML.match(text) else ""
    return [name.rpartition(".")[2] if "." in name else "", subtype, opening]


def blocks_around(text: str, parts: Sequence[Part], cuts: Iterable[int]) -> list[Block]:
    """Cut a text into blocks, of which one begins with each Part and one at each of `cuts`."""
    levels: dict[int, int] = {}
    open_ends: list[int] = []
    for part in parts:
        while open_ends and open_ends[-1] <= part.start:
            open_ends.pop()
        open_ends.append(part.end)
        levels[part.start] = len(open_ends)
    blocks: list[Block] = []
    for start, end in pairwise(sorted({0, *levels, *cuts, len(text)})):
        if filled := _FILLED.search(text, start, end):
            first_line = max(start, text.rfind("\n", start, filled.start()) + 1)
            add_block(blocks, text, "code", first_line, start + len(text[start:end].rstrip()), levels.get(start, 0))
    return blocks


def part_start(text: str, start: int) -> int:
    """`start`, or the end of an indentation so absurd that no block would begin with it."""
    filled = _FILLED.search(text, start)
    return filled.start() if filled and filled.start() - start > 200 else start
