"""The values of a JSON or YAML document whose path a question spells out, such as `dependencies of 5.1.0`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from websum.core.document import Passage
from websum.excerpt.lookup.answer import Lookup, divided, lookup_in
from websum.excerpt.lookup.nodes import Node
from websum.runtime.deadline import checkpoint
from websum.text.words import is_stop_word, stem

_TOKEN = re.compile(r"[\w@$][\w@$/.:+-]*(?<![/.:+-])")
_LIKE_A_KEY = re.compile(r"[\d_@$/.:-]|.[A-Z]")
_POINTER = re.compile(r"(?<![\w/])#?(/[^\s,;`'\"]*[^\s,;`'\".?])")
_NAMING_KEYS = ("name", "id", "key", "title", "code", "slug", "version")  # They name a record in an array.
_GENERAL_WORDS = (
    "get show give list extract return value values key field fields full whole entry object section range "
)
_GENERAL = frozenset(map(stem, f"{_GENERAL_WORDS} definition schema property type required set contain every".split()))
_MOST_TOKENS, _MOST_PLACES, _MOST_VALUES = 16, 40, 6
_SMALL, _LARGE = 200, 4000  # Characters: worth showing on a weak match, and too much to show on a partial one.


def look_up_keys(scope: Passage, root: Node, question: str, keywords: Sequence[str]) -> Lookup | None:
    pointed = [node for pointer in _POINTER.findall(question) if (node := root.pointed_at(pointer)) and node.path]
    if pointed:
        return _with_referred(scope, root, pointed, True)
    tokens = _tokens(question, root.document.markdown)
    asked, guessed = {_key(token) for token in tokens}, set(map(_key, keywords))
    telling = {
        _key(token)
        for token in tokens
        if _LIKE_A_KEY.search(token) or re.search(rf"[`\"']{re.escape(token)}", question)
    }
    telling |= {_key(token) for token in tokens if token[0].isupper() and not question.startswith(token)}
    matches: dict[Node, set[str]] = {}
    for token in tokens:
        places = list(_places(scope, root, token))
        if len(places) == 1 and places[0].size < 5 * _SMALL and _key(token) not in _GENERAL:
            telling.add(_key(token))
        for node in places:
            matches |= _with_members(node, asked & {*map(_key, node.path)} | {_key(token)}, asked)
    scores = {
        node: len(found) + len(found & telling) + len(guessed & {*map(_key, node.path)} - found) / 2
        for node, found in matches.items()
        if found & telling or len(found - _GENERAL) > 1 or len(node.path) == 1
    }
    # A value is dropped for one inside it that the question describes better.
    outdone = {node.path[:depth] for node in scores for depth in range(len(node.path))}
    ranked = sorted((n for n in scores if n.path not in outdone), key=lambda n: (-scores[n], len(n.path), n.size))
    if not ranked:
        return None
    chosen, covered = [], set[str]()
    for node in ranked:
        is_equal = scores[node] == scores[ranked[0]] and len(node.path) == len(ranked[0].path)
        if (
            is_equal
            or (matches[node] - covered) & telling
            or (node.size < _SMALL and matches[node] >= telling != set())
        ):
            chosen.append(node)
            covered |= matches[node]
    if len(chosen) > _MOST_VALUES:
        return None
    is_complete = not asked - covered - _GENERAL
    chosen = [node for node in chosen if is_complete or node.size < _LARGE]
    return _with_referred(scope, root, sorted(chosen, key=lambda node: node.size >= _SMALL), is_complete)


def shallowest_key(root: Node, name: str) -> Node | None:
    return min(_places(root.document.whole(), root, name, None), key=lambda node: len(node.path), default=None)


def _with_referred(scope: Passage, root: Node, nodes: list[Node], is_complete: bool) -> Lookup | None:
    passages = [node.passage() for node in nodes]
    passages += [piece for node in root.referred(passages) for piece in node.without_examples()]
    passages = [piece for passage in passages for piece in divided(passage)]
    return lookup_in(scope, passages, passages, is_complete)


def _tokens(question: str, text: str) -> list[str]:
    """`a.b` is one key if the document has it, and otherwise a path. So is `name@1.0`."""
    tokens: list[str] = []
    for token in _TOKEN.findall(question):
        if not re.search(r".[./@:]", token) or _key_pattern(token).search(text) or re.fullmatch(r"v?[\d.]+\w*", token):
            tokens.append(token.removeprefix("v") if re.match(r"v\d+\.", token) and token not in text else token)
        else:
            tokens += re.findall(r"\d+(?:\.\d+)+|[\w$-]+", token)
    return [token for token in dict.fromkeys(tokens) if not is_stop_word(token, "en")][:_MOST_TOKENS]


def _key(name: str) -> str:
    return stem(name) if name.isalpha() else name.lower()


def _key_pattern(token: str) -> re.Pattern[str]:
    return re.compile(rf"{re.escape(token)}(?<![\w.@-].{{{len(token)}}})[\"']? *(?P<colon>:)")


def _places(scope: Passage, root: Node, token: str, most: int | None = _MOST_PLACES) -> Iterator[Node]:
    """The values that have `token` as their key, and the records that it names. None if it is too common to tell."""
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
    """`node`, and what lies up to `depth` levels inside it under a key that the question also names."""
    matches = {node: found}
    for member in islice(node.members(), 2000) if depth and asked - found else ():
        key = _key(member.name)
        if key in asked - found - _GENERAL and member.name not in _NAMING_KEYS:
            matches |= _with_members(member, found | {key}, asked, depth)
        elif depth > 1 and member.size < 20 * _LARGE and node.size < 50 * _LARGE:
            matches |= {
                inner: keys for inner, keys in _with_members(member, found, asked, 1).items() if inner != member
            }
    return matches
