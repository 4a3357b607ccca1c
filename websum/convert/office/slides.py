"""This module writes a presentation as HTML: a section for each slide, with its text, tables, charts and notes."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import pptx
from lxml import etree
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from websum.convert.office.drawings import MONOSPACED, chart_html, diagram_html, formula, table_html
from websum.convert.office.package import Package, Xml, attribute, element, integer, name_of, parse, text_of
from websum.convert.refusals import damaged, unreadable
from websum.core.document import Metadata

_ON_EVERY_SLIDE = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE, PP_PLACEHOLDER.HEADER)
_BULLETED = (PP_PLACEHOLDER.BODY, PP_PLACEHOLDER.OBJECT)
_SAME_ROW = 180_000  # Half a centimetre, in Office's units.
_FILE_NAME = re.compile(r"\S+\.\w{3,4}")


def slides_html(package: Package) -> tuple[str, Metadata]:
    # python-pptx refuses a slide show or a template, which differ only in this label.
    if not (types := package.parts.get("[Content_Types].xml")):
        raise damaged()
    package.parts["[Content_Types].xml"] = re.sub(rb"ml\.(?:slideshow|template)\.main", b"ml.presentation.main", types)
    try:
        slides = list(pptx.Presentation(package.repacked()).slides)
    except etree.XMLSyntaxError as error:
        raise damaged() from error
    except (KeyError, ValueError, AttributeError) as error:  # python-pptx raises these for parts that it does not know.
        raise unreadable("a presentation") from error
    sections, titles = [], []
    for number, slide in enumerate(slides, 1):
        for choice in list(slide.element.iterfind(".//{*}spTree/{*}AlternateContent/{*}Choice")):
            choice.getparent().getparent().extend(choice)  # Shapes with formulas, which python-pptx would pass over.
        title = slide.shapes.title
        titles.append(" ".join(title.text_frame.text.split()) if title is not None and title.has_text_frame else "")
        label = f"Slide {number}{' (hidden)' if slide.element.get('show') in ('0', 'false') else ''}"
        heading = html.escape(f"{label}: {titles[-1]}" if titles[-1] else label)
        sections.append(f'<h2 id="page={number}">{heading}</h2>')
        sections += _shapes((shape for shape in slide.shapes if shape != title), slide.part)
        sections += _notes(slide)
    metadata = package.metadata()
    return "".join(sections), replace(metadata, title=metadata.title or next(iter(titles), ""))


def _shapes(shapes: Iterable[Any], part: Any) -> Iterator[str]:
    """Write shapes from the top down, since they are stored in the order in which they were added."""
    for shape in sorted(shapes, key=lambda shape: (round((shape.top or 0) / _SAME_ROW), shape.left or 0)):
        role = shape.placeholder_format.type if shape.is_placeholder else None
        about = shape.element.find("*/{*}cNvPr")
        if role in _ON_EVERY_SLIDE or attribute(about, "hidden") in ("1", "true"):
            continue
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes, part)
        elif shape.has_text_frame:
            yield _paragraphs(shape.element, part, is_bulleted=role in _BULLETED)
        elif getattr(shape, "has_table", False):
            rows = shape.table.rows
            yield table_html([[_cell(cell, part) for cell in row.cells if not cell.is_spanned] for row in rows])
        elif getattr(shape, "has_chart", False):
            yield chart_html(parse(shape.chart.part.blob))
        elif diagram := attribute(shape.element.find(".//{*}relIds"), "dm"):
            yield diagram_html(parse(part.related_part(diagram).blob))
        elif (description := attribute(about, "descr")) and not _FILE_NAME.fullmatch(description):
            yield f'<p><img alt="{html.escape(description)}"></p>'


def _paragraphs(holder: Xml, part: Any, is_bulleted: bool = False) -> str:
    """Write the text of a shape or a cell as paragraphs and nested lists."""
    if listing := _listing(holder):
        return element("pre", listing)
    pieces, open_lists = [], list[str]()
    for paragraph in holder.iterfind("{*}txBody/{*}p"):
        if not (text := "".join(_run(run, part) for run in paragraph)).strip():
            continue
        marks = {name_of(mark): mark for mark in paragraph.iterfind("{*}pPr/*")}
        is_item = "buNone" not in marks and (is_bulleted or bool(marks.keys() & {"buChar", "buAutoNum", "buBlip"}))
        depth = min(integer(attribute(paragraph.find("{*}pPr"), "lvl")), len(open_lists)) + 1 if is_item else 0
        tag = "ol" if "buAutoNum" in marks else "ul"
        while len(open_lists) > depth or (0 < len(open_lists) == depth and open_lists[-1] != tag):
            pieces.append(f"</{open_lists.pop()}>")
        if len(open_lists) < depth:
            pieces.append(f'<{tag} start="{integer(attribute(marks.get("buAutoNum"), "startAt")) or 1}">')
            open_lists.append(tag)
        pieces.append(f"<li>{text}" if is_item else f"<p>{text}</p>")
    return "".join(pieces) + "".join(f"</{tag}>" for tag in reversed(open_lists))


def _listing(shape: Xml) -> str:
    """Return the lines of a shape whose text is several lines of monospaced type, with their indentation."""
    runs = [run for run in shape.iterfind("{*}txBody/{*}p/{*}r") if (run.findtext("{*}t") or "").strip()]
    if not all(MONOSPACED.search(attribute(run.find("{*}rPr/{*}latin"), "typeface")) for run in runs):
        return ""
    lines = (
        "    " * integer(attribute(paragraph.find("{*}pPr"), "lvl")[:1])
        + "".join("\n" if name_of(run) == "br" else run.findtext("{*}t") or "" for run in paragraph)
        for paragraph in shape.iterfind("{*}txBody/{*}p")
    )
    text = "\n".join(lines).strip("\n")
    return text if "\n" in text.strip() else ""


def _run(run: Xml, part: Any) -> str:
    if name_of(run) == "br":
        return "<br>"
    if (maths := run.find(".//{*}oMath")) is not None:
        return f'<math alttext="{html.escape(formula(maths))}"></math>'
    text = html.escape(run.findtext("{*}t") or "")
    properties = run.find("{*}rPr")
    if (raised := attribute(properties, "baseline")) not in ("", "0"):
        text = f"<sub>{text}</sub>" if raised.startswith("-") else f"<sup>{text}</sup>"
    if attribute(properties, "strike") not in ("", "noStrike"):
        text = f"<s>{text}</s>"
    link = part.rels.get(attribute(run.find("{*}rPr/{*}hlinkClick"), "id"))
    return f'<a href="{html.escape(link.target_ref)}">{text}</a>' if link and link.is_external else text


def _cell(cell: Any, part: Any) -> str:
    return f'<td colspan="{cell.span_width}" rowspan="{cell.span_height}">{_paragraphs(cell._tc, part)}'


def _notes(slide: Any) -> Iterator[str]:
    """Write the speaker's notes and the comments on a slide."""
    notes = slide.notes_slide.notes_placeholder if slide.has_notes_slide else None
    if notes is not None and notes.text_frame.text.strip():
        yield "<p>Notes:</p>" + _paragraphs(notes.element, slide.notes_slide.part)
    for link in slide.part.rels.values():
        if link.reltype.endswith("/comments") and not link.is_external:
            for comment in parse(link.target_part.blob).iter("{*}text", "{*}txBody"):
                yield element("p", f"Comment: {text_of(comment)}")
