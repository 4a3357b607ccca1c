"""JSON and YAML as blocks of whole values. A large value is a Part, and small neighbours share a block."""

from __future__ import annotations

from websum.convert.structure.layout import MAX_DEPTH, MAX_PARTS, blocks_around, part_start
from websum.convert.structure.values import RUN_LENGTH, Value, ValueTree
from websum.core.document import MAX_BLOCK_BYTES, Document, Part, Syntax

_SHARED_BLOCK = RUN_LENGTH  # Characters. A value of over half as many stands alone.
_WHOLE_BYTES = MAX_BLOCK_BYTES - 100  # The brackets that close after a value join its block.
_NAME_LENGTH = 200


def data_document(url: str, text: str, syntax: Syntax) -> Document:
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
                if depth < MAX_DEPTH and _is_too_large(text, member):
                    divide(member, depth + 1)
                shared_from = -_SHARED_BLOCK
            elif member.end - shared_from > _SHARED_BLOCK:
                cuts.append(shared_from := start)

    divide(tree.root, 1)
    blocks = tuple(blocks_around(text, parts, cuts))
    return Document(url, text, blocks, is_markdown=False, syntax=syntax, parts=tuple(parts))


def _is_too_large(text: str, value: Value) -> bool:
    size = value.end - value.start
    return size > _WHOLE_BYTES or len(text[value.start : value.end].encode(errors="replace")) > _WHOLE_BYTES
