"""The caller's `selector` and `exclude`."""

from __future__ import annotations

from selectolax.lexbor import SelectolaxError

from websum.convert.html.dom import BLOCKS, Dom, Node, ancestors, remove
from websum.core.errors import UsageError

MAX_SELECTOR_LENGTH = 2000


def matches(dom: Dom, selector: str, argument: str) -> list[Node]:
    selector = selector.strip().strip(",")
    if not selector:
        return []
    try:
        if len(selector) <= MAX_SELECTOR_LENGTH:
            return dom.tree.css(selector)
        problem = f"is longer than {MAX_SELECTOR_LENGTH} characters"
    except SelectolaxError:
        problem = "is not a valid CSS selector"
    raise UsageError(
        "bad_selector",
        f"The `{argument}` argument, {selector[:100]!r}, {problem}.",
        "Write it like `article`, `#content` or `div.post, table`. XPath is not supported.",
    )


def nothing_selected(selector: str, *, matched: bool) -> UsageError:
    problem = "only elements that are empty, hidden or excluded" if matched else "nothing on the page"
    return UsageError(
        "selector_unmatched",
        f"The selector {selector.strip()[:100]!r} matches {problem}.",
        'Leave `selector` out to get the main content, or use format "html" to see its elements, ids and classes.',
    )


def isolate(dom: Dom, chosen: list[Node]) -> None:
    """Remove all but `chosen`. What encloses them stays, so that a chosen row is still a row of a table."""
    kept = {node.mem_id for node in chosen}
    around: dict[int, Node] = {}
    for node in chosen:
        for parent in ancestors(node):
            if parent.mem_id in around:
                break
            around[parent.mem_id] = parent
    pending = [] if any(node.tag in ("html", "body") for node in chosen) else [dom.body]
    while pending:
        for child in list(pending.pop().iter(include_text=True)):
            if child.mem_id in kept:
                if child.tag not in BLOCKS:
                    child.insert_after(dom.tree.create_node("div"), move=True)  # Each match gets a line of its own.
            elif child.mem_id in around:
                pending.append(child)
            else:
                remove([child])
