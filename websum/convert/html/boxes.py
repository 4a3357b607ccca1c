"""What styles change in the flow of text: which inline elements stand apart, and how a list counts."""

from __future__ import annotations

import re
from functools import cached_property

from websum.convert.html.dom import Dom, Node
from websum.convert.html.styles import declared

_DISPLAY = re.compile(r"display\s*:\s*(block|(?:inline-)?(?:flex|grid)|table|list-item)")
_SPREADS_ITS_CHILDREN = ("flex", "grid", "inline-flex", "inline-grid")
_SIDE_GAP = re.compile(r"(?:margin|padding)-(?:left|right|inline)[\w-]*\s*:\s*(?!0(?![.\d])|-)")
# Utility classes, whose rules are in a stylesheet that is not downloaded.
_DISPLAY_CLASSES = {
    **{f".{prefix}{name}": name for prefix in ("", "d-") for name in ("block", *_SPREADS_ITS_CHILDREN)},
    **dict.fromkeys((".classifier", ".badge", ".pill", ".chip"), "block"),
}
_COUNTING = re.compile(r"list-style(?:-type)?\s*:[^;]*?((?:lower|upper)-(?:alpha|latin|roman))")
_COUNTING_CLASS = re.compile(r"(?:lower|upper)-?(?:alpha|latin|roman)")
_TYPES = {"a": "loweralpha", "A": "upperalpha", "i": "lowerroman", "I": "upperroman"}
_NUMERALS = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"), (40, "xl")),
    *((10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)


class Boxes:
    def __init__(self, dom: Dom) -> None:
        self._stylesheet = dom.stylesheet

    def stands_apart(self, node: Node) -> bool:
        """Whether a reader sees a gap at the edges of an inline element."""
        if self._display(node) not in ("", "inline-flex", "inline-grid") or _SIDE_GAP.search(node.attrs.sget("style")):
            return True
        # Words that are animated letter by letter are laid out in this way too.
        is_an_item = node.parent is not None and self._display(node.parent) in _SPREADS_ITS_CHILDREN
        return is_an_item and len(node.text()) > 1

    def counting(self, ordered_list: Node) -> str:
        """Such as "lower-alpha". Empty for numbers."""
        attributes = ordered_list.attrs
        if found := _COUNTING.search(attributes.sget("style").lower()):
            return found[1]
        if found := _COUNTING_CLASS.search(f"{attributes.sget('class')} {_TYPES.get(attributes.sget('type'))}"):
            return found[0]
        return _look_up(ordered_list, self._countings) if "class" in attributes or "id" in attributes else ""

    def _display(self, node: Node) -> str:
        attributes = node.attributes
        if found := _DISPLAY.search((attributes.get("style") or "").lower()):
            return found[1]
        return _look_up(node, self._displays) if "class" in attributes else ""

    @cached_property
    def _displays(self) -> dict[str, str]:
        return _DISPLAY_CLASSES | declared(self._stylesheet, _DISPLAY)

    @cached_property
    def _countings(self) -> dict[str, str]:
        return declared(self._stylesheet, _COUNTING) if _COUNTING.search(self._stylesheet) else {}


def item_marker(number: int, counting: str) -> str:
    """Markdown counts only in numbers, so a letter follows a bullet. Other text may refer to "clause (b)"."""
    if not counting or not 0 < number < 4000:
        return f"{number}."
    letters = ""
    for value, numeral in _NUMERALS if counting.endswith("roman") else ():
        times, number = divmod(number, value)
        letters += numeral * times
    while number:
        number, letter = divmod(number - 1, 26)
        letters = chr(ord("a") + letter) + letters
    return f"- {letters.upper() if counting.startswith('upper') else letters}."


def _look_up(node: Node, values: dict[str, str]) -> str:
    names = (f"#{node.id}", *(f".{name}" for name in node.attrs.sget("class").split()))
    return next((values[name] for name in names if name in values), "")
