"""Markdown as a Document: its blocks, its front matter and the anchors of its headings."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from websum.convert.cutting import add_block, add_pieces
from websum.convert.markdown_blocks import markdown_blocks
from websum.core.document import Block, Document, Frame, Metadata
from websum.text.dates import iso_date
from websum.text.links import strip_links

_FRONT_MATTER = re.compile(r"(?:---|\+\+\+) *\n(?=[\w\"#-].*[:=]|#)((?:.*\n){1,300}?)(?:---|\+\+\+|\.\.\.) *(?=\n|\Z)")
_FIELD = re.compile(r"^(\w+) *[:=] *(?:[>|][-+]? *\n +|\n *- +(?:name: *)?|\n +name: *)?(\S.*)", re.MULTILINE)
_FIELD_NAMES = {
    "title": ("title",),
    "author": ("author", "authors"),
    "published": ("date", "published", "pubdate", "publishdate"),
    "language": ("lang", "language"),
    "canonical_url": ("canonical_url", "canonical"),
}
MDX_SOURCE = re.compile(
    r"""import (?:[\w*, ]*+(?:\{[^{}]{0,2000}+\} )?(?:(?<=from )|from ))?["']"""
    r"|export (?:default |(?:const|let|var) \w+ ?[=:]|(?:async )?function \w+ ?\(|class \w+|\{)"
)
_MDX_STATEMENT = re.compile(r".*+(?:\n[^\s#].*+|\n\s*?\n(?:[ \t]++\S|[)\]}]).*+|\n[ \t]++\S.*+)*+")
_HEADING_MARKS = re.compile(r"^(?:[\s>]|[-+*] |\d+[.)] )*#+ +| #+ *$")
_OWN_ANCHOR = re.compile(r""" *\{ ?#([\w.:-]+) ?\}|<a (?:name|id)=["']([^"']+)["'] */?>""")
_INLINE_MARKS = re.compile(r"`([^`]*)`|\\([!-/:-@\[-`{-~])|</?[a-zA-Z][^<>]*>|\*+(?=\S)|(?<=\S)\*+")


def markdown_document(url: str, markdown: str, metadata: Metadata = Metadata()) -> Document:  # noqa: B008
    """A Document of Markdown as it was written. `metadata` wins over the front matter."""
    blocks: list[Block] = []
    front_matter = _FRONT_MATTER.match(markdown)
    if front_matter:
        add_block(blocks, markdown, "code", 0, front_matter.end())
        metadata = _with_front_matter(metadata, front_matter[1])
    blocks += _with_mdx_source(markdown, markdown_blocks(markdown, front_matter.end() + 1 if front_matter else 0))

    used: Counter[str] = Counter()
    for index, block in enumerate(blocks):
        if block.level:
            heading = _HEADING_MARKS.sub("", markdown[block.start : block.end].partition("\n")[0])
            own = [braces or element for braces, element in _OWN_ANCHOR.findall(heading)]
            words = _INLINE_MARKS.sub(r"\1\2", strip_links(_OWN_ANCHOR.sub("", heading))).strip()
            slug = _slug(words)
            anchors = (*own, f"{slug}-{used[slug]}" if used[slug] else slug)
            used[slug] += 1
            blocks[index] = block._replace(anchors=tuple(filter(None, dict.fromkeys(anchors))))
            if not metadata.title and block.level == 1:
                metadata = replace(metadata, title=words)
    return Document(url, markdown, tuple(blocks), metadata)


def _with_mdx_source(markdown: str, blocks: list[Block]) -> list[Block]:
    """MDX's imports and exports are code, whatever their blank lines and indentation would be in Markdown."""
    if "import " not in markdown and "export " not in markdown:
        return blocks
    kept: list[Block] = []
    for block in blocks:
        if kept and block.start < kept[-1].end:
            if block.end > kept[-1].end:
                add_pieces(kept, markdown, "paragraph", kept[-1].end, block.end)
        elif block.kind == "paragraph" and (source := MDX_SOURCE.match(markdown, block.start)):
            start, end = block.start, _MDX_STATEMENT.match(markdown, source.start()).end()  # type: ignore[union-attr]
            add_block(kept, markdown, "code", start, end, frame=Frame(start, start, end, end))
        else:
            kept.append(block)
    return kept


def with_anchors(blocks: list[Block], anchors: Mapping[str, int]) -> tuple[Block, ...]:
    """Give each anchor to the block at its offset, or to the next one."""
    ends = [block.end for block in blocks]
    names: dict[int, list[str]] = {}
    for name, offset in anchors.items() if blocks else ():
        names.setdefault(min(bisect_right(ends, offset), len(blocks) - 1), []).append(name)
    for index, found in names.items():
        blocks[index] = blocks[index]._replace(anchors=(*blocks[index].anchors, *found))
    return tuple(blocks)


def _slug(heading: str) -> str:
    """As GitHub makes them: lower case, hyphens for spaces, and no other punctuation."""
    kept = (c for c in heading.lower() if c in " -_" or c.isalnum() or unicodedata.category(c).startswith("M"))
    return "".join(kept).replace(" ", "-")


def _with_front_matter(metadata: Metadata, front_matter: str) -> Metadata:
    """Read the plain values of YAML or TOML, which is all that these fields ever hold."""
    fields = {name.lower(): _unquoted(value.strip()) for name, value in _FIELD.findall(front_matter)}
    found = {
        field: getattr(metadata, field) or next((fields[name] for name in names if name in fields), "")
        for field, names in _FIELD_NAMES.items()
    }
    return Metadata(**found | {"published": metadata.published or iso_date(found["published"])})


def _unquoted(value: str) -> str:
    if value.startswith("[") and value.endswith("]"):
        return ", ".join(item.strip(" \"'") for item in value[1:-1].split(","))
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        return value[1:-1].replace('\\"', '"').replace("''", "'")
    return value
