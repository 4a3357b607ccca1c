"""Decides what pictures and embedded pages leave in the text: a title, an address, or the words drawn in them.

A tick or a cross that is drawn as an icon is written too, since a table or list without it says something else. An icon
is known by its label, by its name, or failing those by the shape that its SVG draws.
"""

from __future__ import annotations

import functools
import math
import re
from itertools import chain, pairwise

from websum.convert.html.dom import Dom, Node, ancestors, empty, enclosing, ids_of, remove
from websum.convert.html.styles import copy_looks, is_a_dot
from websum.convert.writing import one_line

_SMALL_PICTURE = 150  # A picture with a side of fewer pixels is an ornament.
_MIN_CHART_LABEL = 30  # A drawing whose label has more characters is a chart, and no icon.

_GIST = re.compile(r"((?:https?:)?//gist\.github\.com/[\w./-]+)\.js(?:\?.*)?")
_NOT_CONTENT = re.compile(
    r"(?i)^about:|^javascript:|^blob:|captcha|tagmanager|doubleclick|syndication|adsystem|\bads?\b|analytics"
    r"|tracking|\bpixel|\bsync\b|consent|/plugins/(?:like|share|page|comments)|_button\b|newsletter|subscribe"
)
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "src", "data-srcset", "srcset", "data")
_DECORATION = re.compile(r"(?i)icon|logo|avatar|spacer|sprite|badge|emoji|pixel|placeholder|blank|spinner|loading")

_UNDRAWN = "defs,symbol,clipPath,mask,pattern,title,desc,metadata"
_HIDDEN_IN_A_DRAWING = '[display="none"],[visibility="hidden"],[opacity="0"],[font-size="0"]'

Point = tuple[float, float]

MAX_ICON_LABEL = 60  # An icon's label has at most this many characters.
_MAX_PATH = 2000  # A tick or a cross takes far fewer characters to draw.

_ICONS_IN_CELLS = (
    "td svg, td i, td span[class], td [role=img], td img:not([alt]), td img[alt=''], td input[type=checkbox], "
    "[role=cell] svg, [role=cell] i, [role=gridcell] svg, [role=gridcell] i"
)
_UNSEEN_LABEL = re.compile(r"sr-only|visually-?hidden|screen-?reader|material-(?:icons|symbols)")
# These classes lay an element out, and their "x", "no" or "clear" names no icon.
_LAYOUT_CLASS = re.compile(
    r"(?:overflow|translate|scale|inset|space|gap|border|divide)-x|clear-(?:both|left|right|fix)"
    r"|no-(?:wrap|shrink|print|underline|border|padding|margin|gutters|select|repeat|lazy)"
)
_ICON_MEANINGS = {
    "✗": re.compile(r"(?<![a-z])(?:x|xmark|times|cross|close|clear|cancel|no|false|unchecked)(?![a-z]|-?\d|-auto)"),
    "✓": re.compile(r"(?<![a-z])(?:check|checkmark|checked|tick|done|yes|true|ok)(?![a-z])"),
    "–": re.compile(r"(?<![a-z])(?:minus|dash)(?![a-z])"),
}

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


def source_of(node: Node) -> str:
    """Return the address of an image or frame. A page that loads lazily has only a placeholder in `src`."""
    attributes = node.attributes
    for name in _LAZY_SOURCES:
        if (value := (attributes.get(name) or "").strip()) and not value.startswith(("data:", "about:")):
            return value.split()[0].rstrip(",") if name.endswith("set") else value
    inner = node.css_first("source[src]") if node.first_child is not None else None
    return inner.attrs.sget("src") if inner else ""


def is_decoration(image: Node) -> bool:
    """Tell by its size or its name whether an image without alt text is only an ornament."""
    sizes = (image.attrs.sget(side).removesuffix("px") for side in ("width", "height"))
    if any(size.isdecimal() and len(size) < 9 and int(size) < _SMALL_PICTURE for size in sizes):
        return True
    return bool(_DECORATION.search(f"{image.attrs.sget('class')} {source_of(image).rpartition('/')[2][:200]}"))


def mark_frames(dom: Dom) -> None:
    """Replace whatever shows another address within the page by an empty <iframe> with that address."""
    players = [node for node in dom.tagged("video", "audio") if "controls" in node.attrs]
    gists = [script for script in dom.tagged("script") if _GIST.fullmatch(script.attrs.sget("src").strip())]
    for node in dom.tagged("iframe", "object", "embed") + players + gists:
        source, attributes = source_of(node), node.attributes
        if gist := _GIST.fullmatch(source):
            source = gist[1]
        names = f"{source.partition('?')[0]} {attributes.get('class')} {attributes.get('id')} {attributes.get('title')}"
        if not source or is_a_dot(node) or _NOT_CONTENT.search(names[:1000]):
            remove([node])
            continue
        frame = dom.element("iframe", "", "frame")
        copy_looks(node, frame)
        frame.attrs["src"], frame.attrs["title"] = source, attributes.get("title") or ""
        dom.labels[frame.mem_id] = "gist" if gist else node.tag if node.tag in ("video", "audio") else "frame"
        dom.stand_ins[node.mem_id] = frame
        node.replace_with(frame, move=True)


def describe_drawings(dom: Dom) -> None:
    """Remove the drawings that have no words in them. A chart leaves an image with its title."""
    worded = ids_of(up for node in dom.tagged("text", "foreignObject") for up in ancestors(node, 30) if up.tag == "svg")
    for drawing in dom.tagged("svg", "canvas"):
        if drawing.mem_id in worded:
            continue
        is_described = drawing.attrs.get("role") == "img" and len(drawing.attrs.sget("aria-label")) > _MIN_CHART_LABEL
        if (is_described or _is_large(drawing)) and (title := _title_of(drawing)):
            _put_title_before(dom, drawing, title)
        remove([drawing])


def _put_title_before(dom: Dom, drawing: Node, title: str) -> None:
    image = dom.element("img", "", "img")
    copy_looks(drawing, image)
    image.attrs["alt"] = title
    drawing.insert_before(image, move=True)


def _title_of(drawing: Node) -> str:
    if enclosing(drawing, {"a", "button", "svg"}, 3):
        return ""
    texts = [one_line(child.text()) for child in drawing.iter() if child.tag in ("title", "desc")]
    texts = [text for text in texts if text and not text.startswith("Created with")]  # An editor signs its work so.
    return one_line(drawing.attrs.sget("aria-label")) or ". ".join(texts)


def _is_large(drawing: Node) -> bool:
    """Tell a chart from an icon or a logo, which is small or square, or says what it is in its class."""
    if drawing.tag == "canvas":
        return True
    sides = [drawing.attrs.sget(side) for side in ("width", "height")]
    if not all(side.isdecimal() for side in sides):
        sides = drawing.attrs.sget("viewBox").split()[2:]
    sizes = [int(side) for side in sides if side.isdecimal() and len(side) < 9]
    is_wide = len(sizes) == 2 and min(sizes) >= _SMALL_PICTURE and sizes[0] > 1.2 * sizes[1]
    return is_wide and not _DECORATION.search(f"{drawing.attrs.sget('class')} {_title_of(drawing)}")


def write_drawn_text(dom: Dom) -> None:
    """Replace each diagram by its labels, in the order they are drawn. What is hidden must have gone by now."""
    for drawing in dom.tagged("svg"):
        title = _title_of(drawing)
        remove(drawing.css(f"{_UNDRAWN},{_HIDDEN_IN_A_DRAWING}"))
        texts = (one_line(node.text(separator=" ")) for node in drawing.css("text,foreignObject") if _is_drawn(node))
        if labels := list(filter(None, texts)):
            if title and title not in labels:
                _put_title_before(dom, drawing, title)
            words = dom.element("p" if labels[1:] else "span", " · ".join(labels), "p" if labels[1:] else "label")
            dom.stand_ins[drawing.mem_id] = words
            drawing.replace_with(words, move=True)


def _is_drawn(node: Node) -> bool:
    """Tell whether a label is painted. A <switch> offers one label in several forms, and the first is drawn."""
    parent = node.parent
    if parent is not None and parent.tag == "switch":
        return next(parent.iter()).mem_id == node.mem_id
    return node.attrs.get("fill") not in ("none", "transparent")


def name_icons(dom: Dom) -> None:
    """Replace the icons that carry meaning by a mark or by their label."""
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
    for icon in dom.tagged("svg") + [icon for icon in dom.tagged("i") if icon.first_child is None]:
        holder = enclosing(icon, {"ul", "ol", "table", "a", "button"}, 8)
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
    names = _LAYOUT_CLASS.sub("", f"{ligature} {names}".lower())
    if mark := next((mark for mark, name in _ICON_MEANINGS.items() if name.search(names)), ""):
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
