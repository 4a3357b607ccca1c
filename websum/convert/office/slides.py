"""This module writes a presentation as HTML: a section for each slide, with its text, tables, charts and notes."""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

from lxml import etree

from websum.convert.feeds import without_tags
from websum.convert.office.drawings import drawing_html, line_html, paragraph_html, table_html
from websum.convert.office.package import Package, Relations, Xml, attribute, element, integer, name_of, text_of
from websum.convert.refusals import damaged
from websum.convert.writing import MONOSPACED_FONT
from websum.core.document import Metadata

_TITLES = ("title", "ctrTitle")  # These and the next two are roles of placeholders.
_BULLETED = ("body", "obj")
# A numbering scheme such as "alphaLcParenR" begins with how it counts, which HTML calls the list's type.
_LIST_TYPES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_IN_THE_MARGINS = ("sldNum", "ftr", "dt", "hdr")
_SAME_ROW = 180_000  # Half a centimetre, in Office's units.
_FILE_NAME = re.compile(r"\S+\.\w{3,4}")
_ON = ("1", "true")

Place = tuple[int, int]  # A Place is the band of the slide in which a shape's top lies, and its left edge.


def slides_html(package: Package) -> tuple[str, Metadata]:
    """Write the slides in their order. A footer is written once, and again whenever it changes."""
    main = package.main_part("ppt/presentation.xml")
    relations, entries = package.relations(main), package.xml(main).iterfind("{*}sldIdLst/{*}sldId")
    # An entry has two ids, and the one in a namespace names its part.
    ids = (str(value) for entry in entries for key, value in entry.items() if str(key).endswith("}id"))
    places_in = cache(partial(_places_in, package))
    metadata, sections, last_footer = package.metadata(), [], ""
    for number, path in enumerate(dict.fromkeys(relations.get(name, ("", ""))[1] for name in ids), 1):
        slide = _Slide(package, path, places_in)
        title, footer = line_html(slide.title), line_html(_placeholder(slide.root, "ftr"))
        label = f"Slide {number}{' (hidden)' if slide.root.get('show') in ('0', 'false') else ''}"
        sections += [f'<h2 id="page={number}">{label}{title and ": "}{title}</h2>', *slide.shapes(slide.root)]
        if footer not in ("", last_footer):
            sections.append(f"<p>{(last_footer := footer)}</p>")
        sections += _notes(package, path)
        if number == 1 and not metadata.title:
            metadata = replace(metadata, title=without_tags(title.replace("<sup>", "^")))
    return "".join(sections), metadata


class _Slide:
    """A _Slide writes the shapes of one slide. `places_in` tells where a layout puts its placeholders."""

    def __init__(self, package: Package, path: str, places_in: Callable[[str], dict[str, Place]]) -> None:
        if path not in package.parts:
            raise damaged()
        self._package, self._relations, self.root = package, package.relations(path), package.xml(path)
        # A shape with a formula stands once for new programs, and once as a picture for old ones.
        etree.strip_elements(self.root, "{*}Fallback")
        etree.strip_tags(self.root, "{*}AlternateContent", "{*}Choice", "{*}cSld", "{*}spTree")
        self.title = _placeholder(self.root, *_TITLES)
        self._places = places_in(next(iter(package.related(path, "slideLayout")), ""))

    def shapes(self, group: Xml) -> Iterator[str]:
        """Write shapes from the top down, since they are stored in the order in which they were added."""
        shapes = group.iterchildren("{*}sp", "{*}grpSp", "{*}graphicFrame", "{*}cxnSp", "{*}pic")
        for shape in sorted(shapes, key=lambda shape: _place(shape) or self._places.get(_index(shape), (0, 0))):
            about, content = shape.find("*/{*}cNvPr"), shape.find("{*}graphic/{*}graphicData/*")
            if shape is self.title or _role(shape) in _IN_THE_MARGINS or attribute(about, "hidden") in _ON:
                continue
            if name_of(shape) == "grpSp":
                yield from self.shapes(shape)
            elif name_of(shape) == "sp":
                yield _paragraphs(shape, self._relations, is_bulleted=_role(shape) in _BULLETED)
            elif content is not None and name_of(content) == "tbl":
                yield table_html([list(self._cells(row)) for row in content.iterfind("{*}tr")])
            elif content is not None and (drawing := drawing_html(content, self._package, self._relations)):
                yield drawing
            elif (description := attribute(about, "descr")) and not _FILE_NAME.fullmatch(description):
                yield f'<p><img alt="{html.escape(description)}"></p>'

    def _cells(self, row: Xml) -> Iterator[str]:
        """Write the cells of a row, but for those that a merged cell covers."""
        for cell in row.iterfind("{*}tc"):
            if cell.get("hMerge") not in _ON and cell.get("vMerge") not in _ON:
                columns, rows = (integer(cell.get(name, "")) or 1 for name in ("gridSpan", "rowSpan"))
                yield f'<td colspan="{columns}" rowspan="{rows}">{_paragraphs(cell, self._relations)}'


def _role(shape: Xml) -> str:
    """Return what a placeholder is for, or "" for any other shape."""
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return "" if placeholder is None else placeholder.get("type", "obj")


def _index(shape: Xml) -> str:
    """Return the number by which a placeholder is matched to one of its layout."""
    return attribute(shape.find("*/{*}nvPr/{*}ph"), "idx")


def _placeholder(root: Xml, *roles: str) -> Xml | None:
    return next((shape for shape in root.iter("{*}sp") if _role(shape) in roles), None)


def _place(shape: Xml | None) -> Place | None:
    """Return where a shape stands, unless it leaves that to its layout."""
    if shape is None or (corner := shape.find(".//{*}xfrm/{*}off")) is None:
        return None
    left, top = (integer(text) or -integer(text[1:]) for text in (corner.get("x", ""), corner.get("y", "")))
    return round(top / _SAME_ROW), left


def _places_in(package: Package, layout: str) -> dict[str, Place]:
    """Return where a layout puts each placeholder, by index. It may leave that to its master's body in turn."""
    master = package.xml(next(iter(package.related(layout, "slideMaster")), ""))
    body = _place(_placeholder(master, "body")) or (0, 0)
    return {_index(shape): _place(shape) or body for shape in package.xml(layout).iter("{*}sp") if _index(shape)}


def _paragraphs(holder: Xml, relations: Relations, is_bulleted: bool = False) -> str:
    """Write the text of a shape or a cell as paragraphs and nested lists."""
    if listing := _listing(holder):
        return element("pre", listing)
    pieces, open_lists = [], list[str]()
    for paragraph in holder.iterfind("{*}txBody/{*}p"):
        if not (text := paragraph_html(paragraph, relations)).strip():
            continue
        marks = {name_of(mark): mark for mark in paragraph.iterfind("{*}pPr/*")}
        is_item = "buNone" not in marks and (is_bulleted or bool(marks.keys() & {"buChar", "buAutoNum", "buBlip"}))
        depth = min(integer(attribute(paragraph.find("{*}pPr"), "lvl")), len(open_lists)) + 1 if is_item else 0
        tag = "ol" if "buAutoNum" in marks else "ul"
        while len(open_lists) > depth or (0 < len(open_lists) == depth and open_lists[-1] != tag):
            pieces.append(f"</{open_lists.pop()}>")
        if len(open_lists) < depth:
            scheme, start = (attribute(marks.get("buAutoNum"), name) for name in ("type", "startAt"))
            pieces.append(f'<{tag} type="{_LIST_TYPES.get(scheme[:7], "1")}" start="{integer(start) or 1}">')
            open_lists.append(tag)
        pieces.append(f"<li>{text}" if is_item else f"<p>{text}</p>")
    return "".join(pieces) + "".join(f"</{tag}>" for tag in reversed(open_lists))


def _listing(shape: Xml) -> str:
    """Return the lines of a shape whose text is several lines of monospaced type, with their indentation."""
    runs = [run for run in shape.iterfind("{*}txBody/{*}p/{*}r") if (run.findtext("{*}t") or "").strip()]
    if not all(MONOSPACED_FONT.search(attribute(run.find("{*}rPr/{*}latin"), "typeface")) for run in runs):
        return ""
    lines = (
        "    " * integer(attribute(paragraph.find("{*}pPr"), "lvl")[:1])
        + "".join("\n" if name_of(run) == "br" else run.findtext("{*}t") or "" for run in paragraph)
        for paragraph in shape.iterfind("{*}txBody/{*}p")
    )
    text = "\n".join(lines).strip("\n")
    return text if "\n" in text.strip() else ""


def _notes(package: Package, slide: str) -> Iterator[str]:
    """Write the speaker's notes and the comments on a slide."""
    for path in package.related(slide, "notesSlide"):
        if line_html(notes := _placeholder(package.xml(path), "body")) and notes is not None:
            yield "<p>Notes:</p>" + _paragraphs(notes, package.relations(path))
    for path in package.related(slide, "comments"):
        for comment in package.xml(path).iter("{*}text", "{*}txBody"):
            yield f"<p>Comment: {line_html(comment) or html.escape(text_of(comment))}</p>"
