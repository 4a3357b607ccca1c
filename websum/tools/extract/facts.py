"""Extracted data as a tree whose leaves carry their refs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from websum.core.budget import in_turns


@dataclass(frozen=True, slots=True, eq=False)
class Fact:
    """One value that the page bears out, with the ref and the offset of the place that does."""

    value: str | float | bool
    ref: str
    position: int


Tree: TypeAlias = "Fact | list[Tree] | dict[str, Tree] | None"


class PageMap(dict[str, Tree]):
    """An object whose keys come from the page, not from the schema. Like a list, it can be shown in part."""


def values(tree: Tree) -> Any:
    """Return the tree as plain JSON."""
    if isinstance(tree, dict):
        return {name: values(child) for name, child in tree.items()}
    if isinstance(tree, list):
        return [values(child) for child in tree]
    return tree and tree.value


def leaves(tree: Tree, pointer: str = "") -> Iterator[tuple[str, Fact | None]]:
    """Yield each leaf with its JSON Pointer (RFC 6901)."""
    if isinstance(tree, dict | list):
        for step, child in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from leaves(child, f"{pointer}/{str(step).replace('~', '~0').replace('/', '~1')}")
    else:
        yield pointer, tree


def facts(tree: Tree) -> list[Fact]:
    return [fact for _, fact in leaves(tree) if fact]


def refs(tree: Tree) -> dict[str, str]:
    """Return each fact's ref, by its JSON Pointer."""
    return {pointer: fact.ref for pointer, fact in leaves(tree) if fact}


def keep(tree: Tree, kept: set[Fact]) -> Tree:
    """Return the tree with null for every fact that is not `kept`, and without the items that this empties."""
    if isinstance(tree, PageMap):
        return PageMap((name, item) for name, child in tree.items() if facts(item := keep(child, kept)))
    if isinstance(tree, dict):
        return {name: keep(child, kept) for name, child in tree.items()}
    if isinstance(tree, list):
        return [item for child in tree if facts(item := keep(child, kept))]
    return tree if tree in kept else None


def most_needed_first(tree: Tree) -> list[list[Fact]]:
    """Return the facts in groups that are shown together: single values, short before long, and then list items."""
    singles: list[Fact] = []
    lists: list[list[list[Fact]]] = []

    def sort_out(tree: Tree) -> None:
        if isinstance(tree, list | PageMap):
            lists.append([facts(item) for item in (tree if isinstance(tree, list) else tree.values())])
        elif isinstance(tree, dict):
            for child in tree.values():
                sort_out(child)
        elif tree:
            singles.append(tree)

    sort_out(tree)
    items = filter(None, in_turns(lists))
    return [*([fact] for fact in sorted(singles, key=lambda fact: len(str(fact.value)))), *items]


def merge(earlier: Tree, later: Tree) -> Tree:
    """Join the answers for two chunks. The earlier chunk was the likelier, so its single values win."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return type(later)((name, merge(earlier.get(name), later.get(name))) for name in earlier | later)
    if not (isinstance(earlier, list) and isinstance(later, list)):
        return later if earlier is None else earlier
    items = list(earlier)
    by_name: dict[object, list[int]] = {}
    for number, item in enumerate(items):
        by_name.setdefault(facts(item)[0].value, []).append(number)
    for item in later:
        twin = next((n for n in by_name.get(facts(item)[0].value, ()) if _is_same_thing(items[n], item)), None)
        if twin is None:
            items.append(item)
        else:
            items[twin] = merge(items[twin], item)
    return sorted(items, key=lambda item: facts(item)[0].position)


def _is_same_thing(one: Tree, other: Tree) -> bool:
    """Tell whether two items share a name, and no value contradicts. Equal numbers alone are no sign of that."""
    if isinstance(one, dict) and isinstance(other, dict):
        pairs = [(a, b) for name, a in one.items() if isinstance(a, Fact) and isinstance(b := other.get(name), Fact)]
        return all(a.value == b.value for a, b in pairs) and any(isinstance(a.value, str) for a, _ in pairs)
    return isinstance(one, Fact) and isinstance(other, Fact) and isinstance(one.value, str) and one.value == other.value
