"""Reads as much CSS as it takes to tell what a reader sees: what is hidden, struck out, raised or set apart.

It works out no cascade. A rule counts only if it is simple, always applies, and no other could undo it.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from selectolax.lexbor import LexborNode as Node

# "size" and "colour" hide only an element's own text, as its children can set their own.
Hiding = Literal["all", "size", "colour", ""]

MAX_RULES = 300  # The selectors of one kind that are tried on a page, each on every element.
_REMEMBERED_SHEETS = 12  # A site's linked stylesheets are parsed once, and not for each of its pages.

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_MAY_HIDE = re.compile(r"display|visibility|opacity|font|color|clip|height|width|scale|:\s*-\d")
# A name takes no symbol such as "²" or "①", which Python counts as a letter and the parser of selectors refuses.
_ONE_ELEMENT = r"(?=[a-z.#])(?:[a-z][a-z0-9]*+)?+(?:[.#]-?[A-Za-z_](?:[^\Wª-¾\u2190-\u2bff]|-)*+)*+"
_SIMPLE_SELECTOR = re.compile(rf"{_ONE_ELEMENT}(?:(?:[ \t\r\n]*+>|[ \t\r\n])[ \t\r\n]*+{_ONE_ELEMENT}){{0,3}}")
_NAMES = re.compile(r"[.#][\w-]+")
_NUMBER = re.compile(r"(-?(?:\d+\.?\d*|\.\d+))([a-z%]*)")
_PIXELS = {"": 1, "px": 1, "em": 16, "rem": 16, "pt": 1.33, "%": 0.16, "cm": 38, "in": 96}
_PIXELS_OF_OTHER_UNITS = 10  # Units such as vw, ch and lh are about this large.
_COLOURS = {"white": "#ffffff", "black": "#000000", "rgb(255,255,255)": "#ffffff", "rgb(0,0,0)": "#000000"}
_CLEAR = re.compile(r"transparent|(?:rgb|hsl)a\(.*,0(?:\.0*)?\)|#[0-9a-f]{6}00")
_EMPTY_CLIP = re.compile(r"rect\((?:[01](?:px)?,?){4}\)|inset\((?:50|100)%\)|circle\(0(?:px|%)?\)")
_OFFSETS = ("left", "top", "right", "margin-left", "margin-top", "text-indent")
_ANIMATED = ("transform", "transition", "animation", "animation-name", "will-change", "filter")
_SHOWS = re.compile(r"display\s*:(?!\s*none)|visibility\s*:\s*visible|opacity\s*:\s*1|max-height\s*:(?!\s*0)|animation")
_HIDES = re.compile(r":\s*(?:none|hidden|transparent|0|1px|-\d{3})|background")
# These declarations give a child its own size or colour. A size in em or % is a share of its parent's, and does not.
_OVERRIDES: dict[Hiding, re.Pattern[str]] = {
    "size": re.compile(r"font(?:-size)?\s*:[^;/]*(?:\d(?:px|pt|rem|vw)|var\(|initial|small\b|medium|large)"),
    "colour": re.compile(r"color(?<!-color)\s*:(?!\s*(?:inherit|currentcolor|unset))"),
}
_WHILE_FOCUSED = re.compile(r"focus|:active")  # What shows only then is a skip link, and no content.
# A script fades an element in by its inline style, which a page that a browser has drawn still has.
_NOT_FADED_IN = ":not([style*=opacity]):not([style*=visibility])"
# A script takes these classes off the page as it starts, so a rule that needs one does not apply for long.
_UNTIL_SCRIPTS_RUN = re.compile(r"(?i)no[-_]?(?:js|script)|load|pending|(?:not|un)[-_]?(?:ready|resolved)|async-hide")

STRUCK = re.compile(r"text-decoration(?:-line)?\s*:[^;]*line-through")
RAISED = re.compile(r"vertical-align\s*:\s*super|top(?<![\w-]top)\s*:\s*-0?\.[3-6]\d*em")
_NOT_STRUCK = re.compile(r"text-decoration(?:-line)?\s*:\s*none")

_DISPLAY = re.compile(r"display\s*:\s*(block|(?:inline-)?(?:flex|grid)|table|list-item)")
_SPREADS_ITS_CHILDREN = ("flex", "grid", "inline-flex", "inline-grid")
_SIDE_GAP = re.compile(r"(?:margin|padding)-(?:left|right|inline)[\w-]*\s*:\s*(?!0(?![.\d])|-)")
# These utility classes are known by name, as their rules may be in a stylesheet that is not at hand.
_DISPLAY_CLASSES = {
    **{f".{prefix}{name}": name for prefix in ("", "d-") for name in ("block", *_SPREADS_ITS_CHILDREN)},
    **dict.fromkeys((".classifier", ".badge", ".pill", ".chip"), "block"),
}
_COUNTING = re.compile(r"list-style(?:-type)?\s*:[^;]*?((?:lower|upper)-(?:alpha|latin|roman))")
_COUNTING_CLASS = re.compile(r"(?:lower|upper)-?(?:alpha|latin|roman)")
_LIST_TYPES = {"a": "loweralpha", "A": "upperalpha", "i": "lowerroman", "I": "upperroman"}


class _Rule(NamedTuple):
    selectors: str
    declarations: str  # The declarations are in lower case.
    is_conditional: bool  # The rule stands within a condition such as `@media`.


class _Stylesheet:
    """A _Stylesheet is one stylesheet. What it is asked is worked out once, and holds for every page that uses it."""

    def __init__(self, css: str) -> None:
        self._rules = list(_rules(css))
        self.setting, self.values = functools.cache(self._find_setting), functools.cache(self._find_values)

    def _find_setting(self, declaration: re.Pattern[str]) -> list[tuple[str, frozenset[str], str]]:
        """List the selectors that always set `declaration`, with their classes and ids and all that they declare."""
        return [
            (selector.strip(), frozenset(_NAMES.findall(selector)), rule.declarations)
            for rule in self._rules
            if not rule.is_conditional and declaration.search(rule.declarations)
            for selector in (_outermost(rule.selectors) if "(" in rule.selectors else rule.selectors.split(","))
        ]

    @functools.cached_property
    def _showable(self) -> frozenset[str]:
        """Return the classes and ids that some rule shows, such as on a wider screen or once a panel is open."""
        shows = (rule for rule in self._rules if _SHOWS.search(rule.declarations))
        rules = (rule for rule in shows if rule.is_conditional or not hiding(rule.declarations))
        return frozenset(name for rule in rules for part in rule.selectors.split(",") for name in _subject(part))

    def shows(self, selector: str, declarations: str) -> bool:
        """Tell whether any rule may show what a hiding one selects, or take back the `declarations` that hide it."""
        names, subject = set(_NAMES.findall(selector)), _subject(selector)
        if not self._showable.isdisjoint(subject):
            return True
        related = [rule for rule in self._rules if subject[0] in rule.selectors][:MAX_RULES]
        undoing = (rule.selectors for rule in related if not hiding(f"{declarations};{rule.declarations}"))
        others = (other for other in ",".join(undoing).split(",") if not _WHILE_FOCUSED.search(other))
        return any(subject[0] in _subject(other) and names.issubset(_NAMES.findall(other)) for other in others)

    def _find_values(self, declaration: re.Pattern[str]) -> dict[str, str]:
        """Map each class or id that is always given `declaration` to what the pattern's first group finds."""
        rules = self.setting(declaration)
        return {name: declaration.findall(body)[0] for selector, _, body in rules for name in _subject(selector)[-1:]}


_linked_sheet = functools.lru_cache(maxsize=_REMEMBERED_SHEETS)(_Stylesheet)


class Styles:
    """Styles are the rules of a page's <style> elements, and of the stylesheets that it links to."""

    def __init__(self, own: str, linked: Sequence[str] = ()) -> None:
        """`linked` has the text of each linked stylesheet, which is empty where it is not at hand."""
        self._own = _Stylesheet(own)
        self._linked = [_linked_sheet(css) for css in linked if css]
        self._sheets = [*self._linked, self._own]
        self.may_set_a_background = bool(linked) or "background" in own

    def hiding_selectors(self, names: set[str], *, linked: bool = False) -> dict[Hiding, list[str]]:
        """Return the selectors that always hide, from the page's own rules or else from the `linked` ones.

        `names` holds the page's classes and ids. An element that any other rule can show again is not hidden.
        """
        rules = _applying(self._linked if linked else [self._own], _HIDES, names)
        found: dict[Hiding, list[str]] = {}
        for selector, body in [rule for rule in rules if hiding(rule[1])][:MAX_RULES]:
            is_showable = any(sheet.shows(selector, body) for sheet in self._sheets)
            if not is_showable and not _UNTIL_SCRIPTS_RUN.search(selector.rpartition(" ")[0]):
                exceptions = "" if hiding(f"{body};opacity:1;visibility:visible") else _NOT_FADED_IN
                found.setdefault(hiding(body), []).append(selector + exceptions)
        return found

    def striking_selectors(self, names: set[str]) -> tuple[list[str], list[str]]:
        """Return the selectors that strike text out, and the more specific ones that may take the line away again."""
        striking = self.selectors_setting(STRUCK, names)
        subjects = {name for selector in striking for name in _subject(selector)}
        undoing = self.selectors_setting(_NOT_STRUCK, names) if striking else []
        return striking, [other for other in undoing if " " in other and subjects.issuperset(_subject(other))]

    def overriding_selectors(self, how: Hiding, names: set[str]) -> list[str]:
        """Return the selectors that give an element a size or a colour of its own, though it has no class."""
        rules = (rule for sheet in self._sheets for rule in sheet.setting(_OVERRIDES[how]))
        possible = (selector for selector, needs, _ in rules if needs <= names and _SIMPLE_SELECTOR.fullmatch(selector))
        return [selector for selector in possible if "." not in selector.rpartition(" ")[2]][:MAX_RULES]

    def selectors_setting(self, declaration: re.Pattern[str], names: set[str]) -> list[str]:
        """Return the simple selectors that always set `declaration`, and need only classes and ids in `names`."""
        return [selector for selector, _ in _applying(self._sheets, declaration, names)][:MAX_RULES]

    def stands_apart(self, node: Node) -> bool:
        """Tell whether a reader sees a gap at the edges of an inline element."""
        if self._display(node) not in ("", "inline-flex", "inline-grid") or _SIDE_GAP.search(node.attrs.sget("style")):
            return True
        # Words that are animated letter by letter are laid out in this way too.
        is_an_item = node.parent is not None and self._display(node.parent) in _SPREADS_ITS_CHILDREN
        return is_an_item and len(node.text()) > 1

    def counting(self, ordered_list: Node) -> str:
        """Return how a list counts, such as "lower-alpha", or "" for numbers."""
        attributes = ordered_list.attrs
        if found := _COUNTING.search(attributes.sget("style").lower()):
            return found[1]
        if found := _COUNTING_CLASS.search(f"{attributes.sget('class')} {_LIST_TYPES.get(attributes.sget('type'))}"):
            return found[0]
        is_named = "class" in attributes or "id" in attributes
        return _look_up(ordered_list, [sheet.values(_COUNTING) for sheet in self._sheets]) if is_named else ""

    def _display(self, node: Node) -> str:
        attributes = node.attributes
        if found := _DISPLAY.search((attributes.get("style") or "").lower()):
            return found[1]
        # Linked sheets are left out. A large one often styles the same class elsewhere, which would split words.
        return _look_up(node, [_DISPLAY_CLASSES, self._own.values(_DISPLAY)]) if "class" in attributes else ""


@functools.lru_cache(maxsize=2048)
def hiding(declarations: str) -> Hiding:
    """Tell what a block of declarations hides."""
    declarations = declarations.lower()
    if not _MAY_HIDE.search(declarations):
        return ""
    pairs = (part.partition(":") for part in _COMMENT.sub("", declarations).split(";"))
    style = {name.strip(): "".join(value.split()).removesuffix("!important") for name, _, value in pairs}
    get = style.get
    if get("display") == "none" or get("visibility") in ("hidden", "collapse") or get("content-visibility") == "hidden":
        return "all"
    # Pages fade their sections in as the reader scrolls, and those start out clear.
    if _at_most(get("opacity"), 0.02) and not any(name in style for name in _ANIMATED):
        return "all"
    if _EMPTY_CLIP.fullmatch(get("clip") or get("clip-path") or "") or get("transform") == "scale(0)":
        return "all"
    if any(_at_most(get(name), -900) for name in _OFFSETS):
        return "all"
    boxed_in = get("overflow") in ("hidden", "clip") and not any(name.startswith("padding") for name in style)
    if boxed_in and any(_at_most(get(name), 1) for name in ("height", "max-height", "width", "max-width")):
        return "all"
    if _at_most(get("font-size"), 2) or get("font", "").startswith("0/"):
        return "size"
    colour = _colour(get("color", ""))
    if _CLEAR.fullmatch(colour):
        return "" if any("background" in name or "stroke" in name for name in style) else "colour"
    same = colour.startswith(("#", "rgb")) and colour == _colour(get("background-color") or get("background", ""))
    return "colour" if same else ""


def copy_looks(original: Node, stand_in: Node) -> None:
    """Give a stand-in the attributes by which its original is styled, so that it is hidden if that is."""
    for name in ("id", "class", "style", "hidden", "aria-hidden"):
        if name in original.attrs:
            stand_in.attrs[name] = original.attrs.sget(name)


def is_a_dot(frame: Node) -> bool:
    """Tell whether a frame is too small to be seen, as a tracker's is."""
    return any(frame.attrs.sget(side).removesuffix("px") in ("0", "1") for side in ("width", "height"))


def _applying(sheets: list[_Stylesheet], declaration: re.Pattern[str], names: set[str]) -> Iterator[tuple[str, str]]:
    """Yield each simple selector that sets `declaration` and needs only classes and ids in `names`, with its body."""
    for sheet in sheets:
        for selector, needs, declarations in sheet.setting(declaration):
            if needs and needs <= names and _SIMPLE_SELECTOR.fullmatch(selector):
                yield selector, declarations


def _rules(css: str) -> Iterator[_Rule]:
    """Yield a stylesheet's rules. `conditions` has an entry for each block, such as `@media`, that is open."""
    conditions: list[bool] = []
    for piece in _COMMENT.sub("", css).split("}"):
        *heads, declarations = piece.split("{")
        if not heads:
            del conditions[-1:]
            continue
        conditions += [not re.fullmatch(r"@layer[^;]*|@media\s+(screen|all)", head.strip()) for head in heads[:-1]]
        yield _Rule(heads[-1].rpartition(";")[2], declarations.lower(), any(conditions[-8:]))


def _outermost(selectors: str) -> list[str]:
    """Split a rule's selectors. What follows a comma within `:is(…)` or `:not(…)` is no selector of its own."""
    parts = selectors.split(",")
    depths = accumulate((part.count("(") - part.count(")") for part in parts), initial=0)
    return [part for part, depth in zip(parts, depths, strict=False) if not depth]


def _subject(selector: str) -> list[str]:
    """Return the classes and ids of the element that a selector styles, or failing those its tag."""
    last = (selector.replace(">", " ").split() or [""])[-1]
    if "::" in last or ":before" in last or ":after" in last:
        return []
    return _NAMES.findall(last) or [last.partition(":")[0]]


def _look_up(node: Node, tables: list[dict[str, str]]) -> str:
    """Return the value for an element's id, or else for one of its classes. A later table wins."""
    names = (f"#{node.id}", *(f".{name}" for name in node.attrs.sget("class").split()))
    return next((values[name] for name in names for values in reversed(tables) if name in values), "")


def _at_most(value: str | None, limit: float) -> bool:
    """Tell whether a CSS length is at most `limit` pixels."""
    number = _NUMBER.fullmatch(value) if value else None
    return number is not None and float(number[1]) * _PIXELS.get(number[2], _PIXELS_OF_OTHER_UNITS) <= limit


def _colour(value: str) -> str:
    if len(value) == 4 and value[0] == "#":
        return "#" + "".join(digit * 2 for digit in value[1:])
    return _COLOURS.get(value, value)
