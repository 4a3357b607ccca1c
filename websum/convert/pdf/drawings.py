"""What a page draws besides text: the rules of its tables, and pictures."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from websum.convert.pdf.layout import Rectangle

_THICKEST_RULE = 3.5
_MAX_STROKES = 20_000  # More is a map or a chart.
_MAX_DEPTH = 8


def read_drawings(page: Any) -> tuple[list[Rectangle], list[Rectangle]]:
    """The level or upright lines, and the pictures, in the page's own coordinates."""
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
    """Paths and images, each with the matrix of the forms around it."""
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
    """Each straight stroke, or each part of a filled path. A cell's shading is too thick to pass for a rule."""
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
