"""This module reads what a page has besides its text: rules, pictures, links, form values and notes."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from websum.convert.pdf.layout import PROSE_EMS, Rectangle, TextLine, Word
from websum.convert.writing import one_line

_THICKEST_RULE = 3.5  # A rule is at most this many points thick.
_MAX_STROKES = 20_000  # More is a map or a chart.
_MAX_DEPTH = 8  # Drawings that are nested deeper are not read.

MAX_ANNOTATIONS = 2000  # No more of a page's annotations are read.

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_PASSWORD = 1 << 13  # A text field's flag.
_FOLLOWABLE = re.compile(r"(?:https?://|mailto:)\S{1,2000}", re.IGNORECASE)


def read_drawings(page: Any) -> tuple[list[Rectangle], list[Rectangle]]:
    """Return a page's level or upright lines, and its pictures, in the page's own coordinates."""
    rules: list[Rectangle] = []
    pictures: list[Rectangle] = []
    strokes = 0
    for drawn, kind, outer in _objects(page.raw, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject, None, 0):
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            pictures.append(_bounds(drawn, outer))
        elif strokes <= _MAX_STROKES:
            strokes += (count := raw.FPDFPath_CountSegments(drawn))
            if _is_thin(box := _bounds(drawn, outer)):
                rules.append(box)
            elif strokes <= _MAX_STROKES:
                rules += filter(_is_thin, _edges(drawn, count, outer))
    return rules if strokes <= _MAX_STROKES else [], pictures


def _objects(holder: Any, count: Any, get: Any, outer: Any, depth: int) -> Iterator[tuple[Any, int, Any]]:
    """Yield paths and images, each with the matrix of the forms around it."""
    for index in range(count(holder)):
        drawn = get(holder, index)
        kind = raw.FPDFPageObj_GetType(drawn)
        if kind in (raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE):
            yield drawn, kind, outer
        elif kind == raw.FPDF_PAGEOBJ_FORM and depth < _MAX_DEPTH:
            inner = _matrix(drawn, outer)
            yield from _objects(drawn, raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject, inner, depth + 1)


def _matrix(drawn: Any, outer: Any) -> Any:
    raw.FPDFPageObj_GetMatrix(drawn, own := raw.FS_MATRIX())
    matrix = pdfium.PdfMatrix.from_raw(own)
    return matrix.multiply(outer) if outer else matrix


def _bounds(drawn: Any, outer: Any) -> Rectangle:
    sides = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(drawn, *sides)
    values = [side.value for side in sides]
    return Rectangle(*(outer.on_rect(*values) if outer else values))


def _edges(path: Any, count: int, outer: Any) -> Iterator[Rectangle]:
    """Yield the box of each straight stroke, or of each part of a filled path. Shading is too thick to be a rule."""
    raw.FPDFPath_GetDrawMode(path, ctypes.c_int(), is_stroked := ctypes.c_int())
    matrix, x, y = _matrix(path, outer), ctypes.c_float(), ctypes.c_float()
    parts: list[list[tuple[float, float]]] = []
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        point, kind = matrix.on_point(x.value, y.value), raw.FPDFPathSegment_GetType(segment)
        if not parts or kind == raw.FPDF_SEGMENT_MOVETO or (is_stroked.value and kind != raw.FPDF_SEGMENT_LINETO):
            parts.append([point])
        elif is_stroked.value:
            parts.append([parts[-1][-1], point])
        else:
            parts[-1].append(point)
    for part in parts:
        xs, ys = zip(*part, strict=True)
        yield Rectangle(min(xs), min(ys), max(xs), max(ys))


def _is_thin(box: Rectangle) -> bool:
    width, height = box.right - box.left, box.high - box.low
    return min(width, height) <= _THICKEST_RULE < max(width, height)


def read_annotations(document: Any, page: Any) -> tuple[list[tuple[Rectangle, str]], list[tuple[Rectangle, str]]]:
    """Return a page's links with their URLs, and its form values and notes, in the page's own coordinates."""
    links: list[tuple[Rectangle, str]] = []
    entries: list[tuple[Rectangle, str]] = []
    for index in range(min(raw.FPDFPage_GetAnnotCount(page.raw), MAX_ANNOTATIONS)):
        annotation = raw.FPDFPage_GetAnnot(page.raw, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            text = ""
        elif kind == raw.FPDF_ANNOT_LINK:
            text = _url(document, annotation)
        elif kind == raw.FPDF_ANNOT_WIDGET:
            text = _value(document.formenv, annotation)
        elif kind in (raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_TEXT):
            text = _text(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
            text = f"[note: {text}]" if text and kind == raw.FPDF_ANNOT_TEXT else text
        else:
            text = ""
        if text:
            (links if kind == raw.FPDF_ANNOT_LINK else entries).extend((box, text) for box in _boxes(annotation, kind))
        raw.FPDFPage_CloseAnnot(annotation)
    return links, entries


def with_links(line: TextLine, links: list[tuple[Rectangle, str]]) -> TextLine:
    """Give each word of a line the URL of the link that lies over it."""
    level = [(box, url) for box, url in links if box.low <= line.middle <= box.high]
    if not level:
        return line

    def url_of(word: Word) -> str:
        """Return the URL of the link that covers most of the word, or lies mostly within it."""
        shared, box, url = max((min(box.right, word.right) - max(box.left, word.left), box, url) for box, url in level)
        return url if shared > 0.5 * min(word.right - word.left, box.right - box.left) else ""

    return TextLine([word._replace(link=url_of(word)) for word in line.words], line.page)


def add_entry(lines: list[TextLine], box: Rectangle, text: str, page: int, is_mirrored: bool) -> None:
    """Put a form value or a note in the line that it stands level with, or else under the line above."""
    level = [index for index, line in enumerate(lines) if box.low - 1 <= line.middle <= box.high + 1]
    covered = (word.text for index in level for word in lines[index].words if box.left <= word.left < box.right)
    if " ".join(covered) == text:  # The page itself shows it too.
        return
    if level:
        index = min(level, key=lambda at: max(lines[at].left - box.right + 3, box.left - lines[at].right, 0))
    else:
        above = [at for at, line in enumerate(lines) if line.baseline < box.high and line.left < box.right]
        index = max(above, key=lambda at: lines[at].baseline, default=-1)
    size = min(lines[index].size, 12) if lines else 10
    baseline = lines[index].baseline if level else min(box.low + size, box.high)
    right = min(box.right, box.left + 0.5 * size * (len(text) + 1))
    word = Word(text, box.left + 1, right, baseline, size, False, False, is_mirrored=is_mirrored, is_typed=True)
    if level:  # A row's label and its options are often drawn apart.
        row = [at for at in level if at == index or lines[at].right - lines[at].left < PROSE_EMS * size]
        words = [word, *(word for at in reversed(row) for word in lines.pop(at).words)]
        lines.insert(row[0], TextLine(sorted(words, key=lambda word: word.left), page))
    else:
        lines.insert(index + 1, TextLine([word], page))


def _boxes(annotation: Any, kind: int) -> Iterator[Rectangle]:
    count = raw.FPDFAnnot_CountAttachmentPoints(annotation) if kind == raw.FPDF_ANNOT_LINK else 0
    for index in range(min(count, 20)):  # A link that runs over several lines.
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad := raw.FS_QUADPOINTSF())
        xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
        yield Rectangle(min(xs), min(ys), max(xs), max(ys))
    if not count and raw.FPDFAnnot_GetRect(annotation, rect := raw.FS_RECTF()):
        yield Rectangle(rect.left, rect.bottom, rect.right, rect.top)


def _url(document: Any, annotation: Any) -> str:
    action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
    buffer = ctypes.create_string_buffer(2048)
    if action:
        raw.FPDFAction_GetURIPath(document.raw, action, buffer, len(buffer))
    url = quote(buffer.value.strip(), safe="%/:?#@!$&'*+,;=~")
    return url if _FOLLOWABLE.fullmatch(url) else ""


def _value(form: Any, widget: Any) -> str:
    """Return what a form field shows. A password stays unread."""
    kind = raw.FPDFAnnot_GetFormFieldType(form.raw, widget) if form else -1
    if kind < 0:  # Merging files often loses the list of fields, and keeps the fields.
        value = _text(raw.FPDFAnnot_GetStringValue, widget, b"V")
        if state := _text(raw.FPDFAnnot_GetStringValue, widget, b"AS"):
            return "☐" if state == "Off" else "☒"
        raw.FPDFAnnot_GetNumberValue(widget, b"Ff", flags := ctypes.c_float())
        return "" if int(flags.value) & _PASSWORD else value
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return "☒" if raw.FPDFAnnot_IsChecked(form.raw, widget) else "☐"
    if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):  # The value may be a code for the label.
        options = range(min(raw.FPDFAnnot_GetOptionCount(form.raw, widget), 1000))
        if chosen := [index for index in options if raw.FPDFAnnot_IsOptionSelected(form.raw, widget, index)]:
            return ", ".join(_text(raw.FPDFAnnot_GetOptionLabel, form.raw, widget, index) for index in chosen)
    elif kind != raw.FPDF_FORMFIELD_TEXTFIELD or raw.FPDFAnnot_GetFormFieldFlags(form.raw, widget) & _PASSWORD:
        return ""
    return _text(raw.FPDFAnnot_GetFormFieldValue, form.raw, widget)


def _text(get: Any, *arguments: object) -> str:
    """Call one of PDFium's functions that write UTF-16 into a buffer."""
    buffer = ctypes.create_string_buffer(size := max(get(*arguments, None, 0), 2))
    get(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return one_line(buffer.raw.decode("utf-16-le", "replace"))
