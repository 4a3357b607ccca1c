"""Inline links in Markdown: finding them, and showing them in the style a caller asked for."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

LinkStyle = Literal["inline", "strip", "footnote"]

# A target follows a link's closing bracket. It never crosses a NUL, so texts joined by one can be searched together.
TARGET = (
    r"\((?P<target><[^<>\n\0]*+>|(?:\\[^\n\0]|[^()\s\\\0]++|\([^()\s\0]*+\))*+)"
    r'(?:[ ]++"(?:\\[^\n\0]|[^"\\\n\0]){0,600}+")?\)'
)
_WRAP = r"\n(?![ \t>]*+(?:[\r\n|]|[-*+][ ]|\#{1,6}[ ]|\d{1,9}[.)][ ]|```|~~~))"  # The paragraph goes on after it.
# Bounded and possessive, so that a page of stray brackets or backticks is still read in linear time.
_MARKS = re.compile(
    rf"""\\.
    | (?P<ticks>`++) (?P<code> (?:[^`\n]++|{_WRAP}|(?!(?P=ticks)(?!`))`++){{1,200}}+ (?P=ticks) )?
    | (?P<open>!?\[)
    | (?P<close>\]) (?:{TARGET})?""",
    re.VERBOSE,
)
# Code such as `handlers[name](event)` is often left unmarked. It hangs on a name, and leads to no address.
_CALL = re.compile(r"(?<=[A-Za-z0-9\]])\[[^\]]{0,80}+\]\([^/:#)]{0,200}+\)")
_IMAGE = "![image: "  # A converted page begins an image in this way.
_BLANK_IMAGE = re.compile(r"!\[image: \]|\[!\[image: \]\([^()]*+\)\]")  # Alone, or as a link's whole label.


class InlineLink(NamedTuple):
    """`markdown[start:end]` is the link, and `markdown[label_start:label_end]` what a reader sees."""

    start: int
    label_start: int
    label_end: int
    end: int
    target: str


def inline_links(markdown: str, holding: str = "](") -> Iterator[InlineLink]:
    """Links and images outside code spans, in the order they close, from the paragraphs that hold a string."""
    end = 0
    while (found := markdown.find(holding, end)) >= 0:
        start, gap = max(markdown.rfind("\n\n", end, found), end), markdown.find("\n\n", found)
        end = len(markdown) if gap < 0 else gap
        yield from _paragraphs_links(markdown, start, end)


def _paragraphs_links(markdown: str, start: int, end: int) -> Iterator[InlineLink]:
    openers: list[re.Match[str]] = []
    for mark in _MARKS.finditer(markdown, start, end):
        if mark["open"]:
            openers.append(mark)
        elif mark["close"] and openers:
            opener = openers.pop()
            if mark["target"] is not None and not _CALL.match(markdown, opener.start(), mark.end()):
                yield InlineLink(opener.start(), opener.end(), mark.start(), mark.end(), mark["target"].strip("<>"))


def code_spans(markdown: str) -> list[tuple[int, int]]:
    """The start and end of each code span, with its backticks."""
    return [mark.span() for mark in _MARKS.finditer(markdown) if mark["code"]] if "`" in markdown else []


def strip_links(markdown: str, start: int = 0, end: int | None = None) -> str:
    """Keep each link's label and drop its target."""
    return restyle_links(markdown, lambda target: ("", ""), start, end)


def footnote_links(markdown: str, number: Callable[[str], int], start: int = 0, end: int | None = None) -> str:
    """Turn `[label](target)` into `[label][n]`."""
    return restyle_links(markdown, lambda target: ("[", f"][{number(target)}]"), start, end)


def without_image_addresses(markdown: str, start: int = 0, end: int | None = None) -> str:
    """Turn a converted page's `![image: alt](address)` into `[image: alt]`. One with no alt text goes altogether."""
    return restyle_links(markdown, None, start, end) if _IMAGE in markdown else markdown[start:end]


def restyle_links(
    markdown: str, brackets: Callable[[str], tuple[str, str]] | None, start: int = 0, end: int | None = None
) -> str:
    """Return `markdown[start:end]` with `brackets(target)` around each label.

    The text around it tells code from links.
    """
    end = len(markdown) if end is None else end
    if "](" not in markdown:
        return markdown[start:end]
    candidates = inline_links(markdown) if brackets else inline_links(markdown, _IMAGE)
    links = (link for link in candidates if link.start < end and start < link.end)
    pieces, position = [], start
    for first, last, replacement in sorted(edit for link in links for edit in _edits(markdown, link, brackets)):
        if first < end and position < last:
            pieces += [markdown[position:first], replacement]
            position = last
    return "".join(pieces) + markdown[position:end]


def _edits(
    markdown: str, link: InlineLink, brackets: Callable[[str], tuple[str, str]] | None
) -> list[tuple[int, int, str]]:
    """The spans of a link to replace, and with what. Only a footnote keeps the address of a converted image."""
    if markdown.startswith(_IMAGE, link.start):
        opening, closing = brackets(link.target) if brackets else ("", "")
        opening, closing = opening or "[", closing or "]"
    elif markdown[link.start] == "!":
        opening, closing = "[image: ", "]"
    else:
        opening, closing = brackets(link.target) if brackets else ("", "")
    if closing in ("", "]") and _BLANK_IMAGE.match(markdown, link.start, link.end):
        is_line = markdown[link.start - 1 : link.start] in ("", "\n") and markdown.startswith("\n\n", link.end)
        return [(link.start, link.end + 2 * is_line, "")]
    if brackets or markdown.startswith(_IMAGE, link.start):
        return [(link.start, link.label_start, opening), (link.label_end, link.end, closing)]
    return []
