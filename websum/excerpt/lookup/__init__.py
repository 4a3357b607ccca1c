"""Questions that a page's structure answers exactly: releases, an API's operation, a value or a definition."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from websum.convert.markdown import MDX_SOURCE
from websum.core.document import Passage
from websum.excerpt.lookup.answer import Lookup, inside
from websum.excerpt.lookup.changelog import release_title
from websum.excerpt.lookup.definitions import look_up_definitions
from websum.excerpt.lookup.openapi import is_api, look_up_operation
from websum.excerpt.lookup.releases import look_up_first_mention, look_up_releases
from websum.excerpt.lookup.sections import look_up_sections
from websum.excerpt.lookup.values import REFERENCE, Node, look_up_keys

__all__ = ["Lookup", "companions", "look_up", "opening_block"]

_QUESTION_LENGTH = 1000
_LONGEST_REFERRED = 4000  # A hit brings a value that it refers to, if that has fewer characters than this.
_LABEL_LENGTH = 30  # A longer title may be clipped in a label.
_LICENCE = re.compile(r"\s*(?:#|//|/\*|--)(?s:.*?)(?i:copyright|licen[sc]e)")


def look_up(scope: Passage, question: str, keywords: Sequence[str] = ()) -> Lookup | None:
    """Return None unless the page's structure knows what the question names. Keywords only break ties."""
    document, question = scope.document, question.strip()[:_QUESTION_LENGTH]
    if not question or not document.blocks:
        return None
    if document.syntax == "source":
        return look_up_definitions(scope, question)
    if not document.syntax:
        found = look_up_sections(scope, question) or look_up_releases(scope, question)
        found = found or look_up_first_mention(scope, question)
        return found or (look_up_definitions(scope, question) if document.parts else None)
    root = Node.root(document)
    if not is_api(root):
        return look_up_releases(scope, question) or look_up_keys(scope, root, question, keywords)
    operation = look_up_operation(scope, root, question, keywords)
    if operation and operation.is_complete:
        return operation
    value = look_up_keys(scope, root, question, keywords)
    return value if value and (value.is_complete or not operation) else operation


def companions(passage: Passage) -> list[Passage]:
    """What a ranked passage needs beside it: its release's title, or the values that it refers to."""
    document = passage.document
    if not document.blocks or document.syntax == "source":
        return []
    if document.syntax in ("json", "yaml"):
        has_references = REFERENCE.search(document.markdown, passage.start, passage.end)
        nodes = Node.root(document).referred([passage]) if has_references else ()
        wanted = [node.passage() for node, _ in zip(nodes, range(2), strict=False) if node.size < _LONGEST_REFERRED]
    else:
        title = release_title(passage)
        shown = passage.headings[-2:]
        name = document.heading_text(document.blocks[title.first - 1]) if title else ""
        is_shown = name in shown and len(name) <= _LABEL_LENGTH
        wanted = [title] if title and not is_shown else []
    return list(inside(replace(passage, start=0, end=len(document.markdown)), [passage, *wanted])[1:])


def opening_block(scope: Passage) -> int:
    """The first block worth showing: after the source at the top of an MDX page, or a source file's licence."""
    document, opening = scope.document, scope.first
    for number in range(scope.first, min(scope.last, scope.first + 2000)):
        block = document.blocks[number - 1]
        start = block.frame.start if block.frame else block.start
        if document.syntax == "source":
            return number + bool(not block.level and not start and _LICENCE.match(document.markdown, 0, block.end))
        if block.kind == "code" and document.is_markdown and MDX_SOURCE.match(document.markdown, start):
            opening = number + 1
        elif number > opening + 3:  # Front matter, a title and a summary may come before it.
            break
    return opening
