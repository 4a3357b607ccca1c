"""Decides what pictures and embedded pages leave in the text: a title, an address, or the words drawn in them."""

from __future__ import annotations

import re

from websum.convert.html.characters import one_line
from websum.convert.html.dom import Dom, Node, ancestors, remove
from websum.convert.html.styles import copy_looks

_SMALL_PICTURE = 150  # Pixels. A picture with a shorter side is an ornament.
_MAX_ICON_LABEL = 30  # Characters. An icon's label is shorter than a chart's.

_EMBEDS = 'iframe, object[data], embed[src], video[controls], audio[controls], script[src*="gist.git"]'
_GIST = re.compile(r"((?:https?:)?//gist\.github\.com/[\w./-]+)\.js(?:\?.*)?")
_NOT_CONTENT = re.compile(
    r"(?i)^about:|^javascript:|^data:|^blob:|captcha|tagmanager|doubleclick|syndication|adsystem|\bads?\b|analytics"
    r"|tracking|\bpixel|\bsync\b|consent|/plugins/(?:like|share|page|comments)|_button\b|newsletter|subscribe|\.sw?[fv]g?$"
)
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "src", "data-srcset", "srcset", "data")
_DECORATION = re.compile(r"(?i)icon|logo|avatar|spacer|sprite|badge|emoji|pixel|placeholder|blank|spinner|loading")

_DRAWN_TEXT = "svg text, svg foreignObject"
_UNDRAWN = "defs,symbol,clipPath,mask,pattern,title,desc,metadata," + ",".join(
    f'[{attribute}="{value}"]'
    for attribute, value in (("display", "none"), ("visibility", "hidden"), ("opacity", 0), ("font-size", 0))
)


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
        copy_looks(node, frame)
        frame.attrs["src"], frame.attrs["title"] = source, attributes.get("title") or ""
        dom.labels[frame.mem_id] = "gist" if gist else node.tag if node.tag in ("video", "audio") else "frame"
        dom.stand_ins[node.mem_id] = frame
        node.replace_with(frame, move=True)


def describe_drawings(dom: Dom) -> None:
    """Remove the drawings that have no words in them. A chart leaves an image with its title."""
    worded = {up.mem_id for node in dom.select(_DRAWN_TEXT) for up in ancestors(node, 30) if up.tag == "svg"}
    for drawing in dom.select("svg, canvas"):
        if drawing.mem_id not in worded:
            is_described = (
                drawing.attrs.get("role") == "img" and len(drawing.attrs.sget("aria-label")) > _MAX_ICON_LABEL
            )
            if (title := _title_of(drawing)) and (is_described or _is_large(drawing)):
                _put_title_before(dom, drawing, title)
            drawing.decompose(recursive=False)


def _put_title_before(dom: Dom, drawing: Node, title: str) -> None:
    image = dom.element("img", "", "img")
    copy_looks(drawing, image)
    image.attrs["alt"] = title
    drawing.insert_before(image, move=True)


def _title_of(drawing: Node) -> str:
    if drawing.css_first("svg > title,svg > desc") is None and "aria-label" not in drawing.attrs:
        return ""
    if any(parent.tag in ("a", "button", "svg") for parent in ancestors(drawing, 3)):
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
    is_named = _DECORATION.search(f"{drawing.attrs.sget('class')} {_title_of(drawing)}")
    return len(sizes) == 2 and min(sizes) >= _SMALL_PICTURE and sizes[0] > 1.2 * sizes[1] and not is_named


def write_drawn_text(dom: Dom) -> None:
    """Replace each diagram by its labels, in the order they are drawn. What is hidden must have gone by now."""
    for drawing in dom.select("svg"):
        title = _title_of(drawing)
        remove(drawing.css(_UNDRAWN))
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
