"""Adds backslashes to text, only where a Markdown parser would otherwise change or lose it."""

from __future__ import annotations

import re
from typing import Any

from websum.convert.html.lines import Element, Text

_EMPHASIS = ("strong", "em", "del")
_ANY = re.compile(r"[\\`*_<&~\]]")
_INLINE = re.compile(
    r"""\\(?=[!-/:-@\[-`{-~]|$) | `
    | (?<![ ])\* | \*(?![ ])
    | <(?=[A-Za-z/!?]|[^\s<>@]{1,64}@|$)
    | &(?=\#?\w{1,32};)
    | ~(?=~|$) | (?<=~)~
    | \](?=\()""",
    re.VERBOSE,
)
_OPENING_UNDERSCORES = re.compile(r"(?<!\w)_++(?![ ])")
_OUTER_UNDERSCORES = re.compile(r"(?<!\w)_++(?![ ])|(?<![ _])_++(?!\w)")
# A line that starts like a list item is left to read as one. What follows the marker is checked all the same.
_LINE_START = re.compile(
    r"^((?:(?:[-+]|\d{1,9}[.)]) +){0,9}?)(?=#{1,6}(?: |$)|>|[:| ]*+[-=_][-=_:| ]*+$|\[(?:\\.|[^\[\]\\]){1,999}+\]:)",
    re.MULTILINE,
)
_PAIRED_BRACKETS = re.compile(r"[^\[\]]*+(?:\[[^\[\]]*+\][^\[\]]*+)*+")


def escape_text(text: str, *, in_link: bool = False) -> str:
    """Escape the marks within a line. In a link's label, brackets that do not pair up are escaped too."""
    if _ANY.search(text):
        text = _INLINE.sub(r"\\\g<0>", text)
        if "_" in text and _OPENING_UNDERSCORES.search(text):
            text = _OUTER_UNDERSCORES.sub(lambda run: r"\_" * len(run[0]), text)
    if in_link and ("\\]" in text or not _PAIRED_BRACKETS.fullmatch(text)):
        text = re.sub(r"(\\.)|[\[\]]", lambda found: found[1] or "\\" + found[0], text)
    return text


def escape_line_starts(paragraph: str) -> str:
    """Escape what would turn a line of a paragraph into a heading, a quotation, a rule or a definition."""
    if "\n" not in paragraph and paragraph[:1].isalpha():
        return paragraph
    return _LINE_START.sub(r"\1\\", paragraph)


def escape_target(url: str) -> str:
    """Encode the parentheses of a URL, if they would end its link early."""
    if "(" in url or ")" in url:
        balanced = re.fullmatch(r"[^()]*+(?:\([^()]*+\)[^()]*+)*+", url)
        return url if balanced else url.replace("(", "%28").replace(")", "%29")
    return url


def write_link(label: str, target: str) -> str:
    """Write a link. An address that is its own label is written once."""
    return label if target in (label, f"{label}/", f"mailto:{label}") else f"[{label}]({escape_target(target)})"


def escape_edges(node: Text, text: str) -> str:
    """Escape a "!" that would make the next link an image, and a "(" that would make a link after a "]"."""
    if text[-1] == "!" and isinstance(after := touching(node, "next_sibling"), Element):
        text = text[:-1] + "\\!" if after.name in ("a", "img", "verbatim") else text
    if text[0] == "(" and (before := touching(node, "previous_sibling")) is not None:
        closes_bracket = before.endswith("]") if isinstance(before, Text) else before.name in ("img", "verbatim")
        text = "\\" + text if closes_bracket else text
    return text


def can_emphasise(element: Element, text: str) -> bool:
    """Tell whether emphasis marks would parse. Between punctuation and a letter, or against others, they do not."""
    before, after = _neighbour(element, "previous_sibling"), touching(element, "next_sibling")
    if isinstance(before, Element) and before.name in _EMPHASIS:
        return False
    if isinstance(before, Text) and before[-1].isalnum() and not text[0].isalnum():
        return False
    if isinstance(after, Text) and after[0].isalnum() and not text[-1].isalnum():
        return False
    return any(map(str.isalnum, text))


def _neighbour(node: Any, side: str) -> Element | Text | None:
    """Marks that open or close together form one run, so look past the emphasis around `node`."""
    while getattr(node, side) is None and node.parent is not None and node.parent.name in _EMPHASIS:
        node = node.parent
    neighbour: Element | Text | None = getattr(node, side)
    return neighbour


def touching(node: Element | Text, side: str) -> Element | Text | None:
    """Return what `node` would touch if the emphasis between them were written without marks."""
    other = _neighbour(node, side)
    while isinstance(other, Element) and other.name in _EMPHASIS:
        other = other.contents[0 if side == "next_sibling" else -1]
    return other
