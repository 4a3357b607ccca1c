"""A PowerPoint presentation as HTML: a section for each slide, with its text, tables, charts' data and notes."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from websum.convert.office.package import Package, Xml, attribute, element, formula, name_of, text_of
from websum.core.document import Metadata

_ON_EVERY_SLIDE = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE, PP_PLACEHOLDER.HEADER)
_BULLETED = (PP_PLACEHOLDER.BODY, PP_PLACEHOLDER.OBJECT)
_SAME_ROW = 180_000  # Half a centimetre, in Office's units.
_FILE_NAME = re.compile(r"\S+\.\w{3,4}")


def slides_html(package: Package) -> tuple[str, Metadata]:
    # python-pptx refuses a slide show or a template, which differ only in this label.
    types = package.parts["[Content_Types].xml"]
    package.parts["[Content_Types].xml"] = re.sub(rb"ml\.(?:slideshow|template)\.main", b"ml.presentation.main", types)
    sections, titles = [], []
    for number, slide in enumerate(pptx.Presentation(package.repacked()).slides, 1):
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
    """From the top down, since they are stored in the order that they were added."""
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
            yield _table([[_cell(cell, part) for cell in row.cells if not cell.is_spanned] for row in shape.table.rows])
        elif getattr(shape, "has_chart", False):
            yield _chart(shape.chart.element)
        elif diagram := attribute(shape.element.find(".//{*}relIds"), "dm"):
            texts = map(text_of, pptx.oxml.parse_xml(part.related_part(diagram).blob).iterfind(".//{*}pt/{*}t"))
            yield f"<ul>{''.join(element('li', text) for text in texts if text)}</ul>"
        elif (description := attribute(about, "descr")) and not _FILE_NAME.fullmatch(description):
            yield f'<p><img alt="{html.escape(description)}"></p>'


def _paragraphs(holder: Xml, part: Any, is_bulleted: bool = False) -> str:
    pieces, open_lists = [], list[str]()
    for paragraph in holder.iterfind("{*}txBody/{*}p"):
        if not (text := "".join(_run(run, part) for run in paragraph)).strip():
            continue
        marks = {name_of(mark): mark for mark in paragraph.iterfind("{*}pPr/*")}
        is_item = "buNone" not in marks and (is_bulleted or bool(marks.keys() & {"buChar", "buAutoNum", "buBlip"}))
        depth = min(int(attribute(paragraph.find("{*}pPr"), "lvl") or 0), len(open_lists)) + 1 if is_item else 0
        tag = "ol" if "buAutoNum" in marks else "ul"
        while len(open_lists) > depth or (0 < len(open_lists) == depth and open_lists[-1] != tag):
            pieces.append(f"</{open_lists.pop()}>")
        if len(open_lists) < depth:
            pieces.append(f'<{tag} start="{int(attribute(marks.get("buAutoNum"), "startAt") or 1)}">')
            open_lists.append(tag)
        pieces.append(f"<li>{text}" if is_item else f"<p>{text}</p>")
    return "".join(pieces) + "".join(f"</{tag}>" for tag in reversed(open_lists))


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


def _table(rows: list[list[str]]) -> str:
    header, *body = ("<tr>" + "".join(row) for row in rows or [[]])
    return f"<table><thead>{header.replace('<td', '<th')}</thead>{''.join(body)}</table>"


def _chart(chart: Xml) -> str:
    """The values that it plots, which every kind of chart keeps in the same way."""

    def points(series: Xml, *names: str) -> dict[int, str]:
        found = (point for holder in series if name_of(holder) in names for point in holder.iter("{*}pt"))
        return {int(point.get("idx", "0")): text_of(point) for point in reversed(list(found))}

    columns: list[list[str]] = []
    labels = None
    for series in chart.iter("{*}ser"):
        categories, values = points(series, "cat", "xVal"), points(series, "val", "yVal")
        places = sorted(categories.keys() | values.keys())
        if labels != (labels := ["", *(categories.get(place, "") for place in places)]):
            columns.append(labels)
        columns.append([series.findtext("{*}tx//{*}v") or "", *(values.get(place, "") for place in places)])
    title = "".join(text.text or "" for text in chart.iterfind("{*}chart/{*}title//{*}t"))
    rows = [[element("td", text) for text in row] for row in zip_longest(*columns, fillvalue="")]
    return element("p", f"Chart: {title}" if title else "Chart:") + _table(rows)


def _notes(slide: Any) -> Iterator[str]:
    notes = slide.notes_slide.notes_placeholder if slide.has_notes_slide else None
    if notes is not None and notes.text_frame.text.strip():
        yield "<p>Notes:</p>" + _paragraphs(notes.element, slide.notes_slide.part)
    for link in slide.part.rels.values():
        if link.reltype.endswith("/comments") and not link.is_external:
            for comment in pptx.oxml.parse_xml(link.target_part.blob).iter("{*}text", "{*}txBody"):
                yield element("p", f"Comment: {text_of(comment)}")
