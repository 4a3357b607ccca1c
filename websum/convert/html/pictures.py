"""What pictures and embedded pages leave in the text: a label, an address, or the words drawn in them."""

from __future__ import annotations

import re

from websum.convert.html.characters import one_line
from websum.convert.html.dom import Dom, Node, Rules, ancestors, empty, remove

MAX_ICON_LABEL = 60
_SMALL_PICTURE = 150  # Pixels.

_EMBEDS = Rules('iframe, object[data], embed[src], video[controls], audio[controls], script[src*="gist.git"]')
_GIST = re.compile(r"((?:https?:)?//gist\.github\.com/[\w./-]+)\.js(?:\?.*)?")
_NOT_CONTENT = re.compile(
    r"(?i)^about:|^javascript:|^data:|^blob:|captcha|tagmanager|doubleclick|syndication|adsystem|\bads?\b|analytics"
    r"|tracking|\bpixel|\bsync\b|consent|/plugins/(?:like|share|page|comments)|_button\b|newsletter|subscribe|\.sw?[fv]g?$"
)
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "src", "data-srcset", "srcset", "data")
_DECORATION = re.compile(r"(?i)icon|logo|avatar|spacer|sprite|badge|emoji|pixel|placeholder|blank|spinner|loading")

_ICONS_IN_CELLS = Rules(
    "td svg, td i, td span[class], td [role=img], td img:not([alt]), td img[alt=''], td input[type=checkbox]",
    "[role=cell] svg, [role=cell] i, [role=gridcell] svg, [role=gridcell] i",
)
_UNSEEN_LABEL = re.compile(r"sr-only|visually-?hidden|screen-?reader|material-(?:icons|symbols)")
_ICON_MEANINGS = {
    "✗": re.compile(r"(?<![a-z])(?:x|xmark|times|cross|close|clear|cancel|no|false|unchecked)(?![a-z]|-?\d|-auto)"),
    "✓": re.compile(r"(?<![a-z])(?:check|checkmark|checked|tick|done|yes|true|ok)(?![a-z])"),
    "–": re.compile(r"(?<![a-z])(?:minus|dash)(?![a-z])"),
}
_DRAWN_TEXT = Rules("svg text, svg foreignObject")
_UNDRAWN = "defs,symbol,clipPath,mask,pattern,title,desc,metadata," + ",".join(
    f'[{attribute}="{value}"]'
    for attribute, value in (("display", "none"), ("visibility", "hidden"), ("opacity", 0), ("font-size", 0))
)


def source_of(node: Node) -> str:
    """Pages that load lazily keep the real address in another attribute, with a placeholder in `src`."""
    attributes = node.attributes
    for name in _LAZY_SOURCES:
        if (value := (attributes.get(name) or "").strip()) and not value.startswith(("data:", "about:")):
            return value.split()[0].rstrip(",") if name.endswith("set") else value
    inner = node.css_first("source[src]") if node.first_child is not None else None
    return inner.attrs.sget("src") if inner else ""


def is_decoration(image: Node) -> bool:
    """For an image without alt text."""
    sizes = (image.attrs.sget(side).removesuffix("px") for side in ("width", "height"))
    if any(size.isdecimal() and len(size) < 9 and int(size) < _SMALL_PICTURE for size in sizes):
        return True
    return bool(_DECORATION.search(f"{image.attrs.sget('class')} {source_of(image).rpartition('/')[2][:200]}"))


def mark_frames(dom: Dom) -> None:
    """Whatever shows another address within the page becomes an empty <iframe> with that address."""
    for node in dom.select(_EMBEDS):
        source, attributes = source_of(node), node.attributes
        if gist := _GIST.fullmatch(source):
            source = gist[1]
        is_a_dot = any((attributes.get(side) or "").removesuffix("px") in ("0", "1") for side in ("width", "height"))
        names = f"{source.partition('?')[0]} {attributes.get('class')} {attributes.get('id')} {attributes.get('title')}"
        if not source or is_a_dot or (node.tag == "script" and not gist) or _NOT_CONTENT.search(names[:1000]):
            remove([node])
            continue
        frame = dom.element("iframe", "", "frame")
        for name in {"id", "class", "style", "hidden", "aria-hidden", "title"} & attributes.keys():
            frame.attrs[name] = attributes[name] or ""
        frame.attrs["src"] = source
        dom.labels[frame.mem_id] = "gist" if gist else node.tag if node.tag in ("video", "audio") else "frame"
        dom.stand_ins[node.mem_id] = frame
        node.replace_with(frame, move=True)


def name_icon_cells(dom: Dom) -> None:
    """A cell that holds only a tick or a cross says so, since an empty one would mean something else."""
    seen = set()
    for icon in dom.select(_ICONS_IN_CELLS):
        if icon.tag == "span" and icon.first_child is not None and "material" not in icon.attrs.sget("class"):
            continue
        cell = next((up for up in ancestors(icon, 5) if up.tag == "td" or "cell" in up.attrs.sget("role")), None)
        if cell is None or cell.mem_id in seen:
            continue
        seen.add(cell.mem_id)
        if len(text := one_line(cell.text())) <= MAX_ICON_LABEL and (label := _icon_label(cell, text)):
            empty(cell)
            cell.insert_child(label)


def _icon_label(cell: Node, text: str) -> str:
    if cell.css_first("a,button,td td td,img[alt]:not([alt=''])"):
        return ""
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
    attributes = ("class", "href", "xlink:href", "data-icon", "src")
    names = " ".join(node.attrs.sget(name).rpartition("/")[2] for node in parts[1:] for name in attributes)
    return next((mark for mark, name in _ICON_MEANINGS.items() if name.search(f"{text} {names}".lower())), text)


def remove_wordless_drawings(dom: Dom) -> None:
    worded = {up.mem_id for node in dom.select(_DRAWN_TEXT) for up in ancestors(node, 30) if up.tag == "svg"}
    for drawing in dom.select(Rules("svg")):
        if drawing.mem_id in worded:
            continue
        if drawing.attrs.get("role") == "img" and len(label := drawing.attrs.sget("aria-label")) > MAX_ICON_LABEL / 2:
            image = dom.element("img", "", "img")
            image.attrs["alt"] = label
            drawing.insert_child(image, move=True)
        else:
            drawing.decompose(recursive=False)


def write_drawn_text(dom: Dom) -> None:
    """A diagram's labels, in the order they are drawn. Called once what is hidden has gone."""
    for drawing in dom.select(Rules("svg")):
        remove(drawing.css(_UNDRAWN))
        texts = (one_line(node.text(separator=" ")) for node in drawing.css("text,foreignObject") if _is_drawn(node))
        if labels := list(filter(None, texts)):
            words = dom.element("p" if labels[1:] else "span", " · ".join(labels), "p" if labels[1:] else "label")
            dom.stand_ins[drawing.mem_id] = words
            drawing.replace_with(words, move=True)


def _is_drawn(node: Node) -> bool:
    """A <switch> offers the same label in several forms, and the first is drawn."""
    parent = node.parent
    if parent is not None and parent.tag == "switch":
        return next(parent.iter()).mem_id == node.mem_id
    return node.attrs.get("fill") not in ("none", "transparent")
