"""A value of a JSON or YAML document together with its path: what pointers, keys and `$ref` lead to."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from websum.convert.structure.layout import MAX_DEPTH
from websum.convert.structure.values import Value, ValueTree
from websum.core.document import Document, Passage

REFERENCE = re.compile(
    r"""\$ref["']?\s*:\s*(?:>-?\s+)?["']?#(?P<pointer>(?:\\?/[^\s"',]*)?)|(?<=[:,-] )\*(?P<alias>[\w-]+)"""
)
_EXAMPLES = re.compile(r"examples?|x-.*[sS]amples?|x-examples?|x-readme")
_LONG_EXAMPLE = 300  # Characters. A shorter one costs less than a second label would.
_MOST_REFERRED = 40


@dataclass(frozen=True, slots=True)
class Node:
    document: Document = field(repr=False)
    tree: ValueTree = field(repr=False)
    value: Value
    path: tuple[str, ...] = ()

    @classmethod
    def root(cls, document: Document) -> Node:
        tree = ValueTree(document.markdown, document.syntax == "yaml", document.parts)
        return cls(document, tree, tree.root)

    @property
    def name(self) -> str:
        return self.value.name

    @property
    def size(self) -> int:
        return self.value.end - self.value.start

    def passage(self) -> Passage:
        return Passage(self.document, self.value.start, self.value.end, path=self.path)

    def members(self) -> Iterator[Node]:
        return map(self._member, self.tree.members(self.value))

    def at(self, *path: str) -> Node | None:
        node = self
        for name in path:
            if (value := self.tree.member(node.value, name)) is None:
                return None
            node = node._member(value)
        return node

    def scalar(self, *path: str) -> str:
        node = self.at(*path)
        return self.tree.scalar(node.value) if node else ""

    def pointed_at(self, pointer: str) -> Node | None:
        """RFC 6901, from the top of the document. A key's own slashes may also be left as they are."""
        steps = [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]
        node = Node(self.document, self.tree, self.tree.root)
        while steps:
            names = ("/".join(steps[:count]) for count in (1, *range(min(len(steps), MAX_DEPTH), 1, -1)))
            name = next((name for name in names if node.at(name)), None)
            if name is None and not any(steps):
                break
            if name is None or not (member := node.at(name)):
                return None
            node, steps = member, steps[1 if name == steps[0] else name.count("/") + 1 :]
        return node

    def holding(self, offset: int) -> Node:
        """The innermost value that `offset` lies in."""
        node = self
        while len(node.path) < MAX_DEPTH and (value := self.tree.member_at(node.value, offset)):
            node = node._member(value)
        return node

    def without_examples(self) -> list[Passage]:
        """The value in pieces, around its long examples."""
        pieces, start, path = [], self.value.start, self.path
        for example in self._examples():
            pieces.append(self._piece(start, example.value.start, path))
            start = example.value.end
            path = ()
        pieces.append(self._piece(start, self.value.end, path))
        return [piece for piece in pieces if any(map(str.isalnum, piece.text))]

    def referred(self, passages: Iterable[Passage]) -> Iterator[Node]:
        """What `$ref` or a YAML alias leads to from `passages`, and from there on, the nearest first."""
        queue, seen = list(passages), set[str]()
        for passage in queue:
            for reference in REFERENCE.finditer(self.document.markdown, passage.start, passage.end):
                if reference[0] not in seen and len(seen) < _MOST_REFERRED:
                    seen.add(reference[0])
                    if (node := self._target(reference)) and node.path:
                        queue += node.without_examples()
                        yield node

    def _target(self, reference: re.Match[str]) -> Node | None:
        if not reference["alias"]:
            pointer = unquote(reference["pointer"].replace("\\/", "/"))
            return self.pointed_at(pointer) or self.pointed_at(pointer.rstrip("}]"))
        anchors = re.compile(rf"&{reference['alias']}(?![\w-])").finditer(reference.string, 0, reference.start())
        offset = max((anchor.start() for anchor in anchors), default=0)
        return self.holding(offset) if offset and self.document.syntax == "yaml" else None

    def _member(self, value: Value) -> Node:
        return Node(self.document, self.tree, value, (*self.path, value.name))

    def _examples(self) -> Iterator[Node]:
        for member in self.members() if len(self.path) < MAX_DEPTH else ():
            if member.size > _LONG_EXAMPLE:
                is_example = _EXAMPLES.fullmatch(member.name) and self.path[-1:] != ("properties",)
                yield from (member,) if is_example else member._examples()

    def _piece(self, start: int, end: int, path: tuple[str, ...]) -> Passage:
        text = self.document.markdown[start:end]
        if not path:  # It begins after an example, with the brackets that closed around that.
            first = len(text) - len(text.lstrip(" \t\n,]}"))
            path = self.holding(start + first).path[:-1]
            start += text.rfind("\n", 0, first) + 1 or first
        return Passage(self.document, start, start + len(self.document.markdown[start:end].rstrip()), path=path)
