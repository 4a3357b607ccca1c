"""Writes ticks and crosses that are drawn as icons, since a table or list without them says something else.

An icon is known by its label, by its name, or failing those by the shape that its SVG draws.
"""

from __future__ import annotations

import functools
import math
import re
from itertools import chain, pairwise

from websum.convert.html.characters import one_line
from websum.convert.html.dom import Dom, Node, ancestors, empty

Point = tuple[float, float]

MAX_ICON_LABEL = 60  # Characters.
_MAX_PATH = 2000  # Characters. A tick or a cross takes far fewer to draw.

_ICONS_IN_CELLS = (
    "td svg, td i, td span[class], td [role=img], td img:not([alt]), td img[alt=''], td input[type=checkbox], "
    "[role=cell] svg, [role=cell] i, [role=gridcell] svg, [role=gridcell] i"
)
_UNSEEN_LABEL = re.compile(r"sr-only|visually-?hidden|screen-?reader|material-(?:icons|symbols)")
_ICON_MEANINGS = {
    "✗": re.compile(r"(?<![a-z])(?:x|xmark|times|cross|close|clear|cancel|no|false|unchecked)(?![a-z]|-?\d|-auto)"),
    "✓": re.compile(r"(?<![a-z])(?:check|checkmark|checked|tick|done|yes|true|ok)(?![a-z])"),
    "–": re.compile(r"(?<![a-z])(?:minus|dash)(?![a-z])"),
}
_ICONS_IN_LINES = "li svg, li i:empty, td svg, td i:empty"

# Each shape as its strokes, from the top left (0, 0) to the bottom right (1, 1) of the box around it.
_SHAPES = {
    "✓": (((0.0, 0.55), (0.35, 0.95)), ((0.35, 0.95), (1.0, 0.0))),
    "✗": (((0.0, 0.0), (1.0, 1.0)), ((1.0, 0.0), (0.0, 1.0))),
}
_JOINTS = {"✓": (0.35, 0.95), "✗": (0.5, 0.5)}  # Where the two strokes of each shape meet.
_STROKE_WIDTH = 0.21  # How far from a stroke an outline may run, as a share of that box.
_COMMAND = re.compile(r"([MLHVCSQTAZ])([^MLHVCSQTAZ]*)", re.IGNORECASE)
_NUMBER = r"[\s,]*+([-+]?(?:\d{1,9}\.?\d*+|\.\d++))"
_FLAG = r"[\s,]*+[01]"
# The arguments of each command of an SVG path. The last of them are the point where it ends.
_ARGUMENTS = {
    **{name: re.compile(_NUMBER * count) for name, count in zip("HVMLTSQC", (1, 1, 2, 2, 2, 4, 4, 6), strict=True)},
    "A": re.compile(_NUMBER * 3 + _FLAG * 2 + _NUMBER * 2),
}


def name_icons(dom: Dom) -> None:
    _name_icon_cells(dom)
    _name_icons_in_lines(dom)
    for icon in dom.marked("icon"):
        if mark := _meaning(icon):
            icon.replace_with(mark)


def _name_icon_cells(dom: Dom) -> None:
    """Make a cell that holds only an icon say so. Icons that are not known are numbered, so that they differ."""
    seen = set()
    unknown: dict[str, int] = {}
    for icon in dom.select(_ICONS_IN_CELLS):
        if icon.tag == "span" and icon.first_child is not None and "material" not in icon.attrs.sget("class"):
            continue
        cell = next((up for up in ancestors(icon, 5) if up.tag == "td" or "cell" in up.attrs.sget("role")), None)
        if cell is None or cell.mem_id in seen:
            continue
        seen.add(cell.mem_id)
        text = one_line(cell.text())
        if len(text) > MAX_ICON_LABEL or cell.css_first("a,button,td td td,img[alt]:not([alt=''])"):
            continue
        label = _cell_label(cell, text)
        if not label and not text and icon.tag == "svg":
            label = f"[icon {unknown.setdefault(icon.inner_html or '', len(unknown) + 1)}]"
        if label:
            empty(cell)
            cell.insert_child(label)


def _name_icons_in_lines(dom: Dom) -> None:
    """Write the icons beside the text of a list or table that has both ticks and crosses. Ticks alone are bullets."""
    groups: dict[int, list[tuple[Node, str]]] = {}
    for icon in dom.select(_ICONS_IN_LINES):
        holder = next((up for up in ancestors(icon, 8) if up.tag in ("ul", "ol", "table", "a", "button")), None)
        if holder is not None and holder.tag not in ("a", "button") and (mark := _meaning(icon)) in _SHAPES:
            groups.setdefault(holder.mem_id, []).append((icon, mark))
    for icons in groups.values():
        for icon, mark in icons if len({mark for _, mark in icons}) > 1 else ():
            icon.replace_with(f" {mark} ")


def _cell_label(cell: Node, text: str) -> str:
    """Return what the icon in a cell says, or "" if it is not known or the cell has other text."""
    parts = [node for node in cell.traverse() if node.is_element_node]
    spoken = [node for node in parts if node.tag == "title" or _UNSEEN_LABEL.search(node.attrs.sget("class"))]
    if text and not any(one_line(node.text()) == text for node in spoken):
        return ""
    is_ligature = any("material" in node.attrs.sget("class") for node in spoken)
    labels = (one_line(node.attrs.sget(name)) for name in ("aria-label", "title") for node in reversed(parts))
    if label := ("" if is_ligature else text) or next(filter(None, labels), ""):
        return label if len(label) <= MAX_ICON_LABEL else ""
    if box := cell.css_first("input[type=checkbox]"):
        return "✓" if "checked" in box.attrs else "✗" if "disabled" in box.attrs else ""
    return _meaning(cell, text) or text


def _meaning(icon: Node, ligature: str = "") -> str:
    """Return "✓", "✗" or "–" by the names or the shape of an icon or the cell around it, or else ""."""
    parts = [node for node in icon.traverse() if node.is_element_node and node.tag != "td"]
    attributes = ("class", "href", "xlink:href", "data-icon", "src")
    names = " ".join(node.attrs.sget(name).rpartition("/")[2] for node in parts for name in attributes)
    if mark := next((mark for mark, name in _ICON_MEANINGS.items() if name.search(f"{ligature} {names}".lower())), ""):
        return mark
    path = "".join(map(_as_path, parts))
    return _shape(path) if 0 < len(path) <= _MAX_PATH else ""


def _as_path(node: Node) -> str:
    """Return what an SVG element draws as path data, which starts from the origin."""
    get = node.attrs.sget
    if node.tag == "line":
        return f"M{get('x1')} {get('y1')} {get('x2')} {get('y2')}"
    if node.tag in ("polyline", "polygon"):
        return f"M{get('points')}"
    return f"M0 0{get('d')}" if node.tag == "path" else ""


@functools.lru_cache(maxsize=256)
def _shape(path: str) -> str:
    """Tell a tick or a cross by its outline, alone or within the circles and squares that frame it."""
    figures = sorted((figure for figure in _figures(path) if len(figure) > 1), key=_extent)
    for count in range(len(figures), max(len(figures) - 4, 0), -1):
        frames, drawn = figures[count:], figures[:count]
        points = [point for figure in drawn for point in figure]
        if all(_extent(frame) > 1.25 * _extent(points) for frame in frames) and (mark := _matching_shape(drawn)):
            return mark
    return ""


def _figures(path: str) -> list[list[Point]]:
    """Return the corners of each figure that a path draws. A curve counts as a line to its end."""
    figures: list[list[Point]] = []
    x = y = 0.0
    for letter, arguments in _COMMAND.findall(path):
        command = letter.upper()
        if command == "Z":
            for figure in figures[-1:]:
                x, y = figure[0]
                figure.append((x, y))
            continue
        for step, found in enumerate(_ARGUMENTS[command].finditer(arguments)):
            numbers = [float(number) for number in found.groups()]
            from_x, from_y = (x, y) if letter.islower() else (0, 0)
            x = x if command == "V" else from_x + numbers[-1 if command == "H" else -2]
            y = y if command == "H" else from_y + numbers[-1]
            if not figures or (command == "M" and not step):
                figures.append([])
            figures[-1].append((x, y))
    return figures


def _extent(points: list[Point]) -> float:
    xs, ys = [x for x, _ in points], [y for _, y in points]
    return max(max(xs) - min(xs), max(ys) - min(ys))


def _matching_shape(figures: list[list[Point]]) -> str:
    """Return the shape whose strokes the outline follows, and reaches the ends of, or "".

    Every figure has to reach the place where the strokes meet. The rings of a percent sign lie on a cross, but do not.
    """
    outlines = [[point for edge in pairwise(figure) for point in _along(*edge)] for figure in figures]
    xs, ys = zip(*chain(*outlines), strict=True)
    left, top, width, height = min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
    if not (width > height / 2 and height > width / 2):
        return ""
    outlines = [[((x - left) / width, (y - top) / height) for x, y in outline] for outline in outlines]
    points = list(chain(*outlines))
    for mark, strokes in _SHAPES.items():
        shape = [point for stroke in strokes for point in _along(*stroke, steps=10)]
        is_joined = all(_is_near([_JOINTS[mark]], outline) for outline in outlines)
        if is_joined and _is_near(points, shape) and _is_near(shape, points):
            return mark
    return ""


def _along(start: Point, end: Point, steps: int = 6) -> list[Point]:
    shares = (step / steps for step in range(steps + 1))
    return [(start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share) for share in shares]


def _is_near(points: list[Point], others: list[Point]) -> bool:
    return all(any(math.dist(point, other) < _STROKE_WIDTH for other in others) for point in points)
