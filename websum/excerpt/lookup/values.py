"""The values of a JSON or YAML document, and those whose path a question spells out, as in `dependencies of 5.1.0`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from urllib.parse import unquote

from websum.convert.structure import MAX_DEPTH
from websum.convert.structure.data import Value, ValueTree
from websum.core.document import Document, Passage
from websum.excerpt.lookup.answer import Lookup, lookup_in
from websum.runtime.deadline import checkpoint
from websum.text.words import is_stop_word, stem

REFERENCE = re.compile(
    r"""\$ref["']?\s*:\s*(?:>-?\s+)?["']?#(?P<pointer>(?:\\?/[^\s"',]*)?)|(?<=[:,-] )\*(?P<alias>[\w-]+)"""
)
_EXAMPLES = re.compile(r"examples?|x-.*[sS]amples?|x-examples?|x-readme")
_LONG_EXAMPLE = 300  # An example with fewer characters costs less than a second label would.
_MOST_REFERRED = 40  # So many `$ref`s are followed for one answer.
_PIECE_CHARACTERS = 800  # A large value is offered in pieces of about this size.

_TOKEN = re.compile(r"[\w@$][\w@$/.:+-]*(?<![/.:+-])")
_LIKE_A_KEY = re.compile(r"[\d_@$/.:-]|.[A-Z]")
_POINTER = re.compile(r"(?<![\w/])#?(/[^\s,;`'\"]*[^\s,;`'\".?])")
_NAMING_KEYS = ("name", "id", "key", "title", "code", "slug", "version")  # They name a record in an array.
_GENERAL_WORDS = (
    "get show give list extract return value values key field fields full whole entry object section range "
)
_GENERAL = frozenset(map(stem, f"{_GENERAL_WORDS} definition schema property type required set contain every".split()))
_MOST_WORDS = 16  # At most this many words of a question are tried as keys.
_MOST_PLACES = 40  # A key that stands in more places tells nothing.
_MOST_VALUES = 6  # With more equally good values, ranking does better.
_SMALL = 200  # A value with fewer characters is worth showing even on a weak match.
_LARGE = 4000  # A value with more characters is shown only if it matches the whole question.


@dataclass(frozen=True, slots=True)
class Node:
    """A value together with its path from the top of the document."""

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
        """The member at the end of a path of keys and indexes, if there is one."""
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
        """Follow a JSON pointer (RFC 6901) from the top. A key's own slashes may be left unescaped."""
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
        """Yield what a `$ref` or YAML alias in `passages` leads to, and so on from there, the nearest first."""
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


def in_pieces(value: Passage) -> list[Passage]:
    """Divide a large value into runs of its blocks, so that a reply too small for it still holds whole parts of it."""
    pieces, rest = [], value
    for block, following in pairwise(value.document.blocks[value.first - 1 : value.last]):
        if min(block.end - rest.start, value.end - following.start) > _PIECE_CHARACTERS:
            pieces.append(replace(rest, end=block.end))
            rest = replace(rest, start=following.start, path=())
    return [*pieces, rest]


def look_up_keys(scope: Passage, root: Node, question: str, keywords: Sequence[str]) -> Lookup | None:
    """Find the values whose paths have the most of the question's words. A JSON pointer in it settles the matter."""
    pointed = [node for pointer in _POINTER.findall(question) if (node := root.pointed_at(pointer)) and node.path]
    if pointed:
        return _with_referred(scope, root, pointed, True)
    tokens = _candidate_keys(question, root.document.markdown)
    asked, guessed = set(map(_comparable, tokens)), set(map(_comparable, keywords))
    sure_keys = {_comparable(token) for token in tokens if _is_written_as_a_key(token, question)}
    matches: dict[Node, set[str]] = {}
    for token in tokens:
        places = list(_places(scope, root, token))
        if len(places) == 1 and places[0].size < 5 * _SMALL and _comparable(token) not in _GENERAL:
            sure_keys.add(_comparable(token))
        for node in places:
            matches |= _with_members(node, asked & {*map(_comparable, node.path)} | {_comparable(token)}, asked)
    scores = {
        node: len(found) + len(found & sure_keys) + len(guessed & {*map(_comparable, node.path)} - found) / 2
        for node, found in matches.items()
        if found & sure_keys or len(found - _GENERAL) > 1 or len(node.path) == 1
    }
    # A value is dropped for one inside it that the question describes better.
    holders = {node.path[:depth] for node in scores for depth in range(len(node.path))}
    ranked = sorted((n for n in scores if n.path not in holders), key=lambda n: (-scores[n], len(n.path), n.size))
    if not ranked:
        return None
    chosen, covered = [], set[str]()
    for node in ranked:
        is_equal = scores[node] == scores[ranked[0]] and len(node.path) == len(ranked[0].path)
        if (
            is_equal
            or (matches[node] - covered) & sure_keys
            or (node.size < _SMALL and matches[node] >= sure_keys != set())
        ):
            chosen.append(node)
            covered |= matches[node]
    if len(chosen) > _MOST_VALUES:
        return None
    is_complete = not asked - covered - _GENERAL
    chosen = [node for node in chosen if is_complete or node.size < _LARGE]
    return _with_referred(scope, root, sorted(chosen, key=lambda node: node.size >= _SMALL), is_complete)


def shallowest_key(root: Node, name: str) -> Node | None:
    """The value with the key `name` that lies nearest to the top."""
    return min(_places(root.document.whole(), root, name, None), key=lambda node: len(node.path), default=None)


def _with_referred(scope: Passage, root: Node, nodes: list[Node], is_complete: bool) -> Lookup | None:
    """Make a Lookup of `nodes` and of what their `$ref`s lead to."""
    passages = [node.passage() for node in nodes]
    passages += [piece for node in root.referred(passages) for piece in node.without_examples()]
    passages = [piece for passage in passages for piece in in_pieces(passage)]
    return lookup_in(scope, passages, is_complete=is_complete)


def _candidate_keys(question: str, text: str) -> list[str]:
    """The question's words. `a.b` and `name@1.0` are one key if the document has it, and otherwise a path."""
    tokens: list[str] = []
    for token in _TOKEN.findall(question):
        if not re.search(r".[./@:]", token) or _key_pattern(token).search(text) or re.fullmatch(r"v?[\d.]+\w*", token):
            tokens.append(token.removeprefix("v") if re.match(r"v\d+\.", token) and token not in text else token)
        else:
            tokens += re.findall(r"\d+(?:\.\d+)+|[\w$-]+", token)
    return [token for token in dict.fromkeys(tokens) if not is_stop_word(token, "en")][:_MOST_WORDS]


def _is_written_as_a_key(word: str, question: str) -> bool:
    """Whether a word looks like code, stands in quotation marks, or has a capital in the middle of the question."""
    is_quoted = re.search(rf"[`\"']{re.escape(word)}", question)
    return bool(_LIKE_A_KEY.search(word) or is_quoted or (word[0].isupper() and not question.startswith(word)))


def _comparable(name: str) -> str:
    return stem(name) if name.isalpha() else name.lower()


def _key_pattern(token: str) -> re.Pattern[str]:
    return re.compile(rf"{re.escape(token)}(?<![\w.@-].{{{len(token)}}})[\"']? *(?P<colon>:)")


def _places(scope: Passage, root: Node, token: str, most: int | None = _MOST_PLACES) -> Iterator[Node]:
    """Yield the values that have `token` as their key and the records that it names, unless it is very common."""
    checkpoint()
    text = root.document.markdown
    as_value = re.compile(rf"{re.escape(token)}(?<=[\"' ].{{{len(token)}}})(?:[\"',]|$)(?! *:)", re.MULTILINE)
    for pattern in (_key_pattern(token), as_value):
        found = list(islice(pattern.finditer(text, scope.start, scope.end), _MOST_PLACES + 1))
        if most and len(found) > most:
            yield from filter(None, [root.at(token)])
            continue
        for node in (root.holding(place.start()) for place in found):
            if pattern is not as_value:
                if node.path and (node.path[-1] == token or node.path[-1].endswith(f"/{token}")):
                    yield node
            elif (
                len(node.path) > 1
                and node.path[-1] in _NAMING_KEYS
                and node.path[-2].isdigit()
                and node.scalar() == token
            ):
                yield from filter(None, [root.at(*node.path[:-1])])


def _with_members(node: Node, found: set[str], asked: set[str], depth: int = 2) -> dict[Node, set[str]]:
    """Return `node`, and what lies up to `depth` levels inside it under a key that the question also names."""
    matches = {node: found}
    for member in islice(node.members(), 2000) if depth and asked - found else ():
        key = _comparable(member.name)
        if key in asked - found - _GENERAL and member.name not in _NAMING_KEYS:
            matches |= _with_members(member, found | {key}, asked, depth)
        elif depth > 1 and member.size < 20 * _LARGE and node.size < 50 * _LARGE:
            matches |= {
                inner: keys for inner, keys in _with_members(member, found, asked, 1).items() if inner != member
            }
    return matches
