"""As much CSS as it takes to tell that text cannot be seen."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

# "text" hides only an element's own text, as its children can set their own size and colour.
Hiding = Literal["all", "text", ""]

MAX_RULES = 300  # Each is tried on every element.

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_MAY_HIDE = re.compile(r"display|visibility|opacity|font|color|clip|height|width|scale|:\s*-\d")
_SIMPLE_SELECTOR = re.compile(r"(?:(?:[a-z][a-z0-9]*+|(?=[.#]))(?:[.#]-?[A-Za-z_][\w-]*+)*+(?:\s*+>\s*+|\s++|$)){1,4}")
_NAMES = re.compile(r"[.#][\w-]+")
_NUMBER = re.compile(r"(-?(?:\d+\.?\d*|\.\d+))([a-z%]*)")
_PIXELS = {"em": 16, "rem": 16, "pt": 1.33, "vw": 10, "vh": 10, "%": 0.16}
_COLOURS = {"white": "#ffffff", "black": "#000000", "rgb(255,255,255)": "#ffffff", "rgb(0,0,0)": "#000000"}
_CLEAR = re.compile(r"transparent|(?:rgb|hsl)a\(.*,0(?:\.0*)?\)|#[0-9a-f]{6}00")
_EMPTY_CLIP = re.compile(r"rect\((?:[01](?:px)?,?){4}\)|inset\((?:50|100)%\)|circle\(0(?:px|%)?\)")
_OFFSETS = ("left", "top", "right", "margin-left", "margin-top", "text-indent")
_ANIMATED = ("transform", "transition", "animation", "animation-name", "will-change", "filter")
_SHOWS = re.compile(r"display\s*:(?!\s*none)|visibility\s*:\s*visible|opacity\s*:\s*1|max-height\s*:(?!\s*0)|animation")
_HIDES = re.compile(r":\s*(?:none|hidden|transparent|0|1px|-\d{3})|background")


def hiding(declarations: str) -> Hiding:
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
        return "text"
    colour = _colour(get("color", ""))
    if _CLEAR.fullmatch(colour):
        return "" if any("background" in name or "stroke" in name for name in style) else "text"
    same = colour.startswith(("#", "rgb")) and colour == _colour(get("background-color") or get("background", ""))
    return "text" if same else ""


def hiding_selectors(stylesheet: str, names: set[str]) -> dict[Hiding, list[str]]:
    """Simple selectors that always hide, among those whose classes and ids are all in `names`.

    An element that any other rule can show again, on a wider screen or once opened, is not hidden.
    """
    hidden: dict[str, Hiding] = {}
    shown: set[str] = set()
    for selectors, declarations, conditional in _rules(stylesheet):
        if not conditional and _HIDES.search(declarations):
            possible = [part.strip() for part in selectors.split(",") if names.issuperset(_needs(part) or ["none"])]
            if possible and (how := hiding(declarations)):
                hidden.update((selector, how) for selector in possible if _SIMPLE_SELECTOR.fullmatch(selector))
                continue
        if _SHOWS.search(declarations):
            shown.add(selectors)
    found: dict[Hiding, list[str]] = {}
    if hidden:
        showable = {name for selectors in shown for part in selectors.split(",") for name in _subject(part)}
        for selector, how in list(hidden.items())[:MAX_RULES]:
            if showable.isdisjoint(_subject(selector)):
                found.setdefault(how, []).append(selector)
    return found


def declared(stylesheet: str, declaration: re.Pattern[str]) -> dict[str, str]:
    """For each class or id that a rule with `declaration` always styles, what the pattern's first group finds."""
    found: dict[str, str] = {}
    for selectors, declarations, conditional in _rules(stylesheet):
        if not conditional and (value := declaration.search(declarations)):
            found.update((name, value[1]) for part in selectors.split(",") for name in _subject(part)[-1:])
    return found


def _rules(stylesheet: str) -> Iterator[tuple[str, str, bool]]:
    """Each rule's selectors and declarations, and whether it stands within a condition such as `@media`."""
    conditions: list[bool] = []
    for piece in _COMMENT.sub("", stylesheet).split("}"):
        *heads, declarations = piece.split("{")
        if not heads:
            del conditions[-1:]
            continue
        conditions += [not re.fullmatch(r"@layer[^;]*|@media\s+(screen|all)", head.strip()) for head in heads[:-1]]
        yield heads[-1].rpartition(";")[2], declarations.lower(), any(conditions[-8:])


def _needs(selector: str) -> list[str]:
    return _NAMES.findall(selector)


def _subject(selector: str) -> list[str]:
    """The classes and ids of the element that a selector styles, or failing those its tag."""
    last = (selector.replace(">", " ").split() or [""])[-1]
    return [] if "::" in last or ":before" in last or ":after" in last else _needs(last) or [last.partition(":")[0]]


def _at_most(value: str | None, limit: float) -> bool:
    number = _NUMBER.fullmatch(value) if value else None
    return number is not None and float(number[1]) * _PIXELS.get(number[2], 1) <= limit


def _colour(value: str) -> str:
    if len(value) == 4 and value[0] == "#":
        return "#" + "".join(digit * 2 for digit in value[1:])
    return _COLOURS.get(value, value)
