"""This module writes raised and lowered text so that it keeps its meaning on one line.

A raised mark that a note on the same page begins with is a footnote, `[^7]`. Anything else that is raised gets a
caret, so that ten to the sixth reads `10^6` and not 106.
"""

from __future__ import annotations

import re
from collections import defaultdict

from websum.convert.pdf.bidi import RIGHT_TO_LEFT
from websum.convert.pdf.layout import TextStyle, Word

# These three are in ems of the text beside which a word is raised or lowered.
_MIN_RISE = 0.18
_MIN_DROP = 0.08
_MAX_GAP = 0.18
_MAX_SIZE = 0.9  # Raised type is at most this share of that text's size.
_NOTE_MARK = re.compile(r"\d{1,3}|[a-z]")
_READS_WELL_UNRAISED = re.compile(r"st|nd|rd|th|TM|SM|[ºª]|\W+")
_PLAIN_EXPONENT = re.compile(r"[-−+]?\w+|\([^()]*\)|\[[^\[\]]*\]")
_ENDS_LIKE_PROSE = re.compile(r"(?:[^\W\d_]{3}\)?|[.,;:!?”’\"])$")


def shift(word: Word | TextStyle, beside: Word | TextStyle) -> int:
    """Return 1 if `word` is raised beside another word, -1 if it is lowered, and otherwise 0."""
    rise = (beside.baseline - word.baseline) / beside.size
    if word.size > _MAX_SIZE * beside.size:
        return 0
    return 1 if _MIN_RISE < rise < 0.8 else -1 if _MIN_DROP < -rise < 0.6 else 0


def with_raised_text(rows: list[list[Word]]) -> list[list[Word]]:
    """Join each raised or lowered word of a page to the word that it belongs to."""
    mixed = {number for number, row in enumerate(rows) if len({word.size for word in row}) > 1}
    mixed -= {number for number in mixed if any(RIGHT_TO_LEFT.search(word.text) for word in rows[number])}
    rows = [_with_whole_exponents(row) if number in mixed else row for number, row in enumerate(rows)]
    footnotes = _footnote_marks(rows, mixed)
    return [
        _joined(row, footnotes[number]) if number in mixed or number in footnotes else row
        for number, row in enumerate(rows)
    ]


def _touches(before: Word, word: Word) -> bool:
    return before.left <= word.left < before.right + _MAX_GAP * max(before.size, word.size)


def _with_whole_exponents(row: list[Word]) -> list[Word]:
    """Join the pieces of a raised expression such as "n + 1", or of a list of marks such as "3, 4"."""
    words = row[:1]
    for word in row[1:]:
        if len(words) > 1 and shift(word, words[-2]) > 0 and shift(last := words[-1], words[-2]) > 0:
            gap = (word.left - last.right) / word.size
            if _touches(words[-2], last) and -0.3 < gap < 0.5:
                is_new_word = gap > 0.15 and last.text[-1].isalnum() and word.text[0].isalnum()
                between = "^" if shift(word, last) > 0 else " " if is_new_word else ""
                words[-1] = last._replace(text=last.text + between + word.text, right=word.right)
                continue
        words.append(word)
    return words


def _footnote_marks(rows: list[list[Word]], mixed: set[int]) -> dict[int, set[int]]:
    """Find the marks that refer to notes, and those that the notes begin with. Return their indexes by row.

    `mixed` holds the rows that have type of more than one size, as only those can have raised marks.
    """
    raised: dict[str, list[tuple[int, int]]] = defaultdict(list)  # Each mark has the rows and words where it stands.
    found: dict[int, set[int]] = defaultdict(set)
    for number, row in enumerate(rows):
        opening = row[0].text.removesuffix(".")
        if opening in raised and len(row) > 1 and not row[1].text[0].isdigit():
            bases = {(at, index): rows[at][index - 1] for at, index in raised[opening]}
            is_small_print = opening.isdecimal() and all(row[1].size < 0.95 * base.size for base in bases.values())
            if shift(row[0], row[1]) > 0 or (is_small_print and len(row) > 2):
                # Where x² shares its page with note 2, the mark after a whole word is the note's.
                after_prose = [place for place, base in bases.items() if _ENDS_LIKE_PROSE.search(base.text)]
                for at, index in ((number, 0), *(after_prose or bases)):
                    found[at].add(index)
                del raised[opening]
        for index, word in enumerate(row[1:] if number in mixed else (), 1):
            if word.size < row[index - 1].size and shift(word, row[index - 1]) > 0:
                for mark in filter(_NOTE_MARK.fullmatch, word.text.split(",")):
                    raised[mark].append((number, index))
    return found


def _joined(row: list[Word], footnotes: set[int]) -> list[Word]:
    """Write one line. `footnotes` holds the indexes of its words that are footnote marks."""
    words: list[Word] = []
    is_open = False  # The last word ends in raised or lowered text, so the next may be the rest of it.
    for index, word in enumerate(row):
        before, after = words[-1] if words else None, row[index + 1] if index + 1 < len(row) else None
        if not index and index in footnotes and after:
            label = f"[^{word.text.removesuffix('.')}]:"
            words.append(after._replace(text=label, left=word.left, right=word.right, monospaced=False))
            continue
        is_attached = before is not None and _touches(before, word)
        base = before if is_attached or index in footnotes else after if after and _touches(word, after) else None
        direction = shift(word, base) if base else 0
        text = word.text
        if index in footnotes:
            text = "".join(f"[^{mark}]" for mark in text.split(","))
        elif direction > 0:
            runs_on = after is not None and _touches(word, after) and after.text[0].isalnum()
            text = _as_exponent(text, runs_on)
        elif direction < 0 and before and is_attached and (is_open or (before.text[-1] + text[0]).isdigit()):
            text = f"_{text}"
        if before and is_attached and (direction or is_open):
            words[-1] = before._replace(text=before.text + text, right=max(before.right, word.right))
        elif direction and base:
            words.append(base._replace(text=text, left=word.left, right=word.right))
        else:
            words.append(word)
        is_open = bool(direction)
    return words


def _as_exponent(text: str, runs_on: bool) -> str:
    """Mark raised text. It gets brackets if its end would be unclear, as when a letter or digit `runs_on` after it."""
    if _READS_WELL_UNRAISED.fullmatch(text) or (text == "A" and runs_on):  # The "A" is that of LaTeX's logo.
        return text
    body = text.rstrip(".,;")
    return f"^{text}" if _PLAIN_EXPONENT.fullmatch(body) and not runs_on else f"^({body}){text[len(body) :]}"
