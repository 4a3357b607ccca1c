"""Text that passes through unchanged, with the structure that it has of its own."""

from __future__ import annotations

import re
from urllib.parse import unquote, urlsplit

from websum.convert.plain import code_blocks, csv_blocks
from websum.core.document import Document

_INTERPRETER = re.compile(r"#! ?\S*/(?:env +(?:-\S+ +)*)?([a-z]+)")
_YAML = re.compile(r"(?:#.*+\n|\n|---\n)*+(?:%YAML |(?:openapi|swagger|asyncapi|apiVersion): )")


def plain_document(url: str, text: str, kind: str, content_type: str = "") -> Document:
    """`kind` is what the download was sniffed as. Each finder is imported on first use, as its patterns are large."""
    from websum.convert.structure.languages import LANGUAGES

    names = _type_names(url, text, content_type) if kind in ("code", "prose") else []
    if kind == "json" or {"yaml", "yml"} & {*names}:
        from websum.convert.structure.data import data_document

        return data_document(url, text, "json" if kind == "json" else "yaml")
    if language := next(filter(None, map(LANGUAGES.get, names)), None):
        from websum.convert.structure.source import source_document

        return source_document(url, text, language)
    if kind == "prose":
        from websum.convert.structure.prose import prose_document

        return prose_document(url, text, is_org="org" in names)
    blocks = csv_blocks(text) if kind == "csv" else code_blocks(text)
    return Document(url, text, tuple(blocks), is_markdown=False)


def _type_names(url: str, text: str, content_type: str) -> list[str]:
    """What the file's ending, its media type and its first line call it."""
    name = unquote(urlsplit(url).path).rpartition("/")[2].lower().removesuffix(".gz")
    subtype = re.split(r"[/+]|\bx-", content_type.partition(";")[0].strip().lower())[-1]
    interpreter = _INTERPRETER.match(text, 0, 200)
    opening = interpreter[1] if interpreter else "yaml" if _YAML.match(text) else ""
    return [name.rpartition(".")[2] if "." in name else "", subtype, opening]
