"""This module writes a Jupyter notebook (nbformat 3 or 4) as Markdown: prose, fenced code, and each cell's output."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from websum.convert.html import fragment_to_markdown
from websum.convert.markdown import markdown_blocks, markdown_document
from websum.convert.writing import fenced, visible, without_terminal_codes
from websum.core.document import Document, Metadata

_EMBEDDED_IMAGE = re.compile(r"!\[([^\[\]]*)\]\((?:data|attachment):[^()]*\)|<img\b[^<>]*\bsrc=.data:[^<>]*>")
_VERSION_3_TYPES = {"text": "text/plain", "html": "text/html", "latex": "text/latex", "png": "image/png"}


def notebook_document(text: str, url: str) -> Document | None:
    """Convert a notebook, or return None if the text is not one after all."""
    try:
        notebook = json.loads(text)
        about = notebook.get("metadata") or {}
        sheets = [notebook] if notebook["nbformat"] > 3 else notebook["worksheets"]  # Other JSON has "cells" too.
        language = about.get("language_info", {}).get("name") or about.get("kernelspec", {}).get("language", "")
        parts = [part for sheet in sheets for cell in sheet["cells"] for part in _cell(cell, language, url)]
        authors = (author["name"] if isinstance(author, dict) else author for author in about.get("authors", ()))
        metadata = Metadata(_cleaned(about.get("title", "")), _cleaned(", ".join(authors)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return markdown_document(url, _cleaned("\n\n".join(part for part in parts if part.strip())), metadata)


def _cell(cell: dict[str, Any], language: str, url: str) -> Iterator[str]:
    source, kind = _joined(cell.get("source", cell.get("input", ""))), cell["cell_type"]
    if kind == "markdown":
        yield _closed(_EMBEDDED_IMAGE.sub(lambda image: f"[image: {image[1] or 'figure'}]", source))
    elif kind == "heading":
        yield f"{'#' * min(cell.get('level', 1), 6)} {source}"
    elif source.strip():
        name = re.match(r"[\w+#-]*", cell.get("language", language) if kind == "code" else "")
        yield fenced(source, name[0].lower() if name else "")
    for output in cell.get("outputs", ()):
        yield _output(output, url)


def _output(output: dict[str, Any], url: str) -> str:
    """Write one output of a cell in the most readable of the forms that it was saved in."""
    if "ename" in output:
        return _printed("\n".join(output.get("traceback") or [f"{output['ename']}: {output.get('evalue', '')}"]))
    data = output.get("data") or {name: output[key] for key, name in _VERSION_3_TYPES.items() if key in output}
    if "text/markdown" in data:
        return _closed(_joined(data["text/markdown"]))
    if "text/html" in data and (markdown := fragment_to_markdown(_joined(data["text/html"]), url).strip()):
        return markdown
    if "text/latex" in data:
        return _closed(_joined(data["text/latex"]))
    if any(name.startswith("image/") for name in data):
        return "[image: output]"
    return _printed(_joined(data.get("text/plain", "")))


def _printed(text: str) -> str:
    # A progress bar redraws its line after a carriage return, and only the last drawing stays.
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in without_terminal_codes(text).split("\n"))
    shown = "\n".join(lines).strip("\n")
    return fenced(shown, "output") if shown.strip() else ""


def _closed(markdown: str) -> str:
    """Close a fence that the cell left open, which would swallow the cells after it."""
    if "```" not in markdown and "~~~" not in markdown:
        return markdown
    frame = markdown_blocks(f"{markdown}\n\nend")[-1].frame
    opening = re.search(r"`{3,}|~{3,}", markdown[frame.start :]) if frame else None
    return f"{markdown}\n{opening[0]}" if opening else markdown


def _joined(lines: str | list[str]) -> str:
    return "".join(lines).replace("\r\n", "\n").strip("\n")


def _cleaned(text: str) -> str:
    """Remove what JSON's escapes can hide: half of a surrogate pair, and characters that a reader cannot see."""
    return visible(text.encode(errors="replace").decode(), code=True)
