"""What was extracted, as a Result within the budget."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

from websum.core.budget import Budget
from websum.core.render import as_json
from websum.core.result import Result
from websum.tools.extract.facts import Fact, Tree, facts, keep, refs, values
from websum.tools.extract.schema import Schema


def fit_lists(tree: Any, schema: Schema) -> list[str]:
    """Drop repeated and surplus items where the schema forbids them. Return the keywords that are still broken."""
    for keyword in ("uniqueItems", "maxItems"):
        errors = [error for error in schema.violations(values(tree)) if error.validator == keyword]
        for error in sorted(errors, key=lambda error: -len(error.absolute_path)):  # Inner lists first.
            items = tree
            for step in error.absolute_path:
                items = items[step]
            if keyword == "maxItems":
                del items[error.validator_value :]
            else:
                first = {as_json(values(item)): item for item in reversed(items)}
                items[:] = [item for item in items if first[as_json(values(item))] is item]
    return sorted({str(error.validator) for error in schema.violations(values(tree))})


def within_budget(base: Result, tree: Tree, budget: Budget) -> Result:
    """`base` with as much of the data as fits. Single values are kept ahead of list items, and short ahead of long."""
    singles: list[Fact] = []
    lists: list[list[list[Fact]]] = []
    _sort_out(tree, singles, lists)
    groups = [[fact] for fact in sorted(singles, key=lambda fact: len(str(fact.value)))]
    groups += filter(None, chain.from_iterable(zip_longest(*lists)))
    total = sum(map(len, groups))

    def showing(count: int) -> Result:
        kept = set(chain.from_iterable(groups[:count]))
        shown = keep(tree, kept)
        lines = (as_json(values(shown)), *_ref_lines(shown))
        data = {"value": values(shown), "refs": refs(shown)}
        result = replace(base, sources=(replace(base.sources[0], lines=lines),), data=data)
        if len(kept) == total:
            return result
        note = f"Only {len(kept)} of {total} values fit. Raise max_tokens."
        return replace(result, status="partial", truncated=True, notes=(note, *base.notes))

    if budget.fits(whole := showing(len(groups))):
        return whole
    fitting = bisect_right(range(len(groups)), False, key=lambda count: not budget.fits(showing(count)))
    return showing(max(fitting - 1, 0))


def _sort_out(tree: Tree, singles: list[Fact], lists: list[list[list[Fact]]]) -> None:
    if isinstance(tree, list):
        lists.append([facts(item) for item in tree])
    elif isinstance(tree, dict):
        for child in tree.values():
            _sort_out(child, singles, lists)
    elif tree:
        singles.append(tree)


def _ref_lines(tree: Tree) -> Iterator[str]:
    """Each ref with the pointers that it supports. A list or an object from one block is named as a whole."""
    supported: dict[str, list[str]] = {}
    by_pointer = refs(tree)
    under: dict[str, set[str]] = {}
    for pointer, ref in by_pointer.items():
        for prefix in _prefixes(pointer):
            under.setdefault(prefix, set()).add(ref)
    for pointer, ref in by_pointer.items():
        widest = next((prefix for prefix in _prefixes(pointer) if len(under[prefix]) == 1), "")
        supported.setdefault(ref, []).append(widest)
    for ref, pointers in supported.items():
        yield f"{ref} {' '.join(dict.fromkeys(pointers))}".strip()


def _prefixes(pointer: str) -> list[str]:
    steps = pointer.split("/")
    return ["/".join(steps[:count]) for count in range(2, len(steps) + 1)]
