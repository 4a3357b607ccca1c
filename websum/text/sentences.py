"""Where sentences end, in any script."""

from __future__ import annotations

import re
from collections.abc import Iterator

STOPS = ".!?…؟۔।॥։።\u037e"  # Each needs a space after it. The last is the Greek question mark.
UNSPACED_STOPS = "。！？｡។៕။།"
CLOSERS = r"""["'”’“»«)\]*_」』）]{0,4}+"""  # These marks may follow a stop and still belong to its sentence.
_END = re.compile(
    rf"""[{STOPS}{UNSPACED_STOPS}\n] (?:
        (?<=\n) (?=[ \t>]*+(?:\n|[-*+|#][ ]|\d{{1,9}}[.)][ ]|\#\#|```))   # A blank line, or a line that opens a block.
      | (?<=[{UNSPACED_STOPS}]) [{UNSPACED_STOPS}]*+ [」』”’）)]*+
      | (?<!\n) {CLOSERS} (?:\[\d{{1,3}}\]){{0,8}}+ (?=\s)
    )""",
    re.VERBOSE,
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:[^\W\d]|al|approx|bzw|ca|cf|Dr|Eq|Fig|Inc|Jr|Mio|Mrd|Mrs?|Ms|No|Nr|Prof|Sec|St|vs)|^[ >]*\d{1,3})\.\Z",
    re.MULTILINE,
)
_VISIBLE = re.compile(r"\S")


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence, list item, table row and heading, without the space around it."""
    spans, start = [], 0
    for end in (*sentence_ends(text, 0, len(text)), len(text)):
        piece = text[start:end]
        if stripped := piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            spans.append((first, first + len(stripped)))
        start = end
    return spans


def sentence_ends(text: str, start: int, end: int) -> Iterator[int]:
    """Find the offsets between `start` and `end` at which one sentence has ended and another follows."""
    following = None
    for mark in _END.finditer(text, start, end):
        at = mark.start()
        if following and at < following.start():
            continue
        if not (following := _VISIBLE.search(text, mark.end(), end)):
            return
        if text[at] == "\n":
            yield at
        elif "\n\n" in text[at : following.start()] or not (
            following[0].islower() or (text[at] == "." and _ABBREVIATION.search(text, max(at - 8, 0), at + 1))
        ):
            yield mark.end()
        else:
            following = None
