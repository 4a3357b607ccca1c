"""This module puts right-to-left text in the order of reading, which it works out from where the glyphs stand."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

_R = r"\u0590-\u05ff\u0608-\u065f\u066d-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"  # Arabic digits run forwards.
_L = rf"[^\W\d_{_R}]"
RIGHT_TO_LEFT = re.compile(f"[{_R}]")
_LEFT_TO_RIGHT = re.compile(_L)
_FORWARD_RUN = re.compile(rf"(\d{{0,20}}{_L}(?:[^{_R}]*(?:{_L}|\d))?|[$€£₪]?\d+(?:[.,:/٫٬-]\d+)*%?)")
_BACKWARD_RUN = re.compile(rf"[{_R}](?:(?:(?!{_L}).)*[{_R}])?")
_PAIRS = {bracket: pair for pair in ("()", "[]", "{}", "«»") for bracket in pair}
_SPACE = 0.15  # A gap of this many ems parts two words.


class Glyph(NamedTuple):
    """A Glyph is a character, or a ligature of several, with its place along the line."""

    text: str
    left: float
    right: float


def is_mostly_right_to_left(text: str, times: int = 1) -> bool:
    return len(RIGHT_TO_LEFT.findall(text)) > times * len(_LEFT_TO_RIGHT.findall(text))


def words_as_seen(words: Sequence[Sequence[Glyph]], size: float) -> Iterator[tuple[int, Glyph]]:
    """Yield a line's words from left to right, each spelled that way, with the index of the word it began in."""
    placed = [(index, glyph) for index, word in enumerate(words) for glyph in _with_ligatures(word)]
    letters = sorted((item for item in placed if not _is_mark(item[1])), key=lambda item: item[1].left + item[1].right)
    for index, mark in (item for item in placed if _is_mark(item[1]) and letters):
        middle = mark.left + mark.right
        near = [at for at, (word, _) in enumerate(letters) if word == index] or range(len(letters))
        at = min(near, key=lambda at: abs(letters[at][1].left + letters[at][1].right - middle))
        word, letter = letters[at]
        text = mark.text + letter.text if RIGHT_TO_LEFT.search(letter.text) else letter.text + mark.text
        letters[at] = word, letter._replace(text=text)
    runs: list[list[tuple[int, Glyph]]] = []
    for index, glyph in letters:
        if runs:  # Letters overhang their spaces, so PDFium's word ends are trusted between them, and only there.
            last_index, last = runs[-1][-1]
            gap, are_letters = glyph.left - last.right, last.text[-1].isalpha() and glyph.text[-1].isalpha()
            space = _SPACE / 3 if index != last_index and _LEFT_TO_RIGHT.match(last.text) else _SPACE
            if (index == last_index and gap < size) if are_letters else gap < space * size:
                runs[-1].append((index, glyph))
                continue
        runs.append([(index, glyph)])
    for run in runs:
        yield run[0][0], Glyph("".join(glyph.text for _, glyph in run), run[0][1].left, run[-1][1].right)


def as_read(seen: str, is_on_right_to_left_page: bool) -> str:
    """Undo the reordering of a line: what runs backwards is turned round, less the numbers and Latin words in it."""
    letters = list(filter(str.isalpha, seen))
    is_at_an_end = RIGHT_TO_LEFT.search("".join(letters[:1] + letters[-1:]))
    if (is_on_right_to_left_page and is_at_an_end) or is_mostly_right_to_left(seen):
        return _turned(seen)
    return _BACKWARD_RUN.sub(lambda run: _turned(run[0]), seen)


def _turned(seen: str) -> str:
    """Reverse a line, but for the numbers and Latin words in it."""
    pieces = _FORWARD_RUN.split(seen)[::-1]
    text = "".join(piece if index % 2 else piece[::-1] for index, piece in enumerate(pieces))
    # Some writers mirror brackets, and PDFium mirrors some again. Their places tell which way they face.
    opened: set[str] = set()

    def facing(bracket: re.Match[str]) -> str:
        at = bracket.start()
        pair, before, after = _PAIRS[bracket[0]], text[max(at - 1, 0) : at], text[at + 1 : at + 2]
        opens = pair not in opened and (after.isalnum() or not before.strip())
        (opened.add if opens else opened.discard)(pair)
        return pair[not opens]

    return re.sub(r"[()\[\]{}«»]", facing, text)


def _with_ligatures(word: Sequence[Glyph]) -> Iterator[Glyph]:
    """Join characters that share a box. PDFium spells such a glyph backwards in a word that it turns round."""
    was_turned = word[0].left >= word[-1].left
    for (left, right), shared in groupby(word, lambda glyph: glyph[1:]):
        text = "".join(glyph.text for glyph in shared)
        if len(text) > 1 and RIGHT_TO_LEFT.search(text):
            text = text if was_turned else text[::-1]
            text = re.sub("^ل([اأإآ])$", r"\1ل", text)  # This ligature has only one spelling.
        if re.search("[\ufb1d-\ufdff\ufe70-\ufefc]", text):  # A letter's shape for its place in the word.
            text = unicodedata.normalize("NFKC", text[::-1])[::-1]
        if text:
            yield Glyph(text, left, right)


def _is_mark(glyph: Glyph) -> bool:
    return all(unicodedata.category(character) == "Mn" for character in glyph.text)
