"""Sections by their numbers, as in `section 7.4.1`, `§ 7.4.1` and `Appendix A`."""

from __future__ import annotations

import re

from websum.core.document import Document, Passage
from websum.excerpt.lookup.answer import Lookup, lookup_in

_WORDS = r"(?i:section|appendix|chapter|annex|article)"
_NUMBER = r"(?:\d{1,3}|[A-Z])(?:\.\d+)*"
_IN_A_FRAGMENT = re.compile(rf"(?:(?:rfc\.)?{_WORDS}[-. _]?|§ ?|(?=\d+\.\d))({_NUMBER})\.?", re.IGNORECASE)
_IN_A_QUESTION = re.compile(rf"(?:\b{_WORDS}s? |§ ?)({_NUMBER}(?:(?:, | and ){_NUMBER})*)(?![\w(])")
_SHORT = 8000  # In a section with more characters, a question that asks for more than its text is left to ranking.
_FEW_WORDS = 7


def look_up_sections(scope: Passage, question: str) -> Lookup | None:
    """Find the sections whose numbers a question gives."""
    numbers = [number for listed in _IN_A_QUESTION.findall(question) for number in re.split(", | and ", listed)]
    sections = [section for number in numbers[:8] if (section := _numbered(scope.document, number))]
    is_all = len(question.split()) <= _FEW_WORDS
    shown = [section for section in sections if is_all or section.end - section.start < _SHORT]
    return lookup_in(scope, shown, is_complete=is_all and len(sections) == len(numbers))


def section_named(document: Document, name: str) -> Passage | None:
    """The section of a fragment such as `#section-7.4.1` or `#appendix-A`, where the page has no such anchor."""
    asked = _IN_A_FRAGMENT.fullmatch(name)
    if not asked or any(name in block.anchors for block in document.blocks):
        return None
    return _numbered(document, asked[1].upper())


def _numbered(document: Document, number: str) -> Passage | None:
    # `A Note on Style` is not appendix A.
    word = rf"(?:{_WORDS}\s|§\s?)" + ("" if number.isalpha() else "?")
    titled = re.compile(rf"{word}{re.escape(number)}\\?[.:)]?(?:\s|$)")
    found = (
        n for n, block in enumerate(document.blocks, 1) if block.level and titled.match(document.heading_text(block))
    )
    # The table of contents may repeat a title.
    return max(map(document.section, found), key=lambda section: section.end - section.start, default=None)
