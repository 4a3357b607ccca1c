"""Lines gathered into paragraphs, list items, code and tables."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from itertools import pairwise

from websum.convert.pdf.layout import BULLET, LEADERS, NUMBERED, Paragraph, Table, TextLine
from websum.convert.pdf.tables import continues

_ENDS_A_SENTENCE = re.compile(r"""[.!?:。！？：।]["'”’)\]）」]*\d{0,2}$""")
_CAPTION = re.compile(r"(?:fig(?:ure|\.)|table|listing|algorithm) ?[\dIVX]+\b", re.IGNORECASE)
_NEIGHBOURS = 5
_MAX_INTERRUPTIONS = 12


def line_spacings(lines: list[TextLine]) -> dict[float, float]:
    """For each type size, the usual distance from one line of a paragraph to the next."""
    distances: dict[float, Counter[float]] = defaultdict(Counter)
    for before, line in pairwise(lines):
        distance = line.baseline - before.baseline
        is_mid_sentence = len(before.text) > 30 and not _ENDS_A_SENTENCE.search(before.text)
        if before.size == line.size and line.size * 0.9 < distance < line.size * 2.6 and is_mid_sentence:
            distances[line.size][round(distance * 2) / 2] += 1
    return {size: counts.most_common(1)[0][0] for size, counts in distances.items() if counts.total() > 1}


def gather(lines: list[TextLine], spacings: dict[float, float]) -> list[Paragraph]:
    """The paragraphs of one page."""
    paragraphs: list[Paragraph] = []
    for index, line in enumerate(lines):
        last = paragraphs[-1] if paragraphs else None
        if isinstance(line, Table):
            paragraphs.append(Paragraph("table", [line]))
        elif not (last and _takes(last, lines, index, spacings.get(line.size, 1.3 * line.size))):
            is_item = BULLET.match(line.text) and len(line.text) > 2
            paragraphs.append(Paragraph("code" if line.monospaced else "list" if is_item else "paragraph", [line]))
    return paragraphs


def rejoin(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """Join the halves of a table or paragraph that a break parted, past any footnotes and captions."""
    joined: list[Paragraph] = []
    for paragraph in paragraphs:
        before, first = joined[-1].lines[0] if joined else None, paragraph.lines[0]
        if isinstance(before, Table) and isinstance(first, Table) and continues(before, first):
            continue
        distance = _distance_to_first_half(joined, paragraph) if paragraph.kind == "paragraph" else 0
        if not distance:
            joined.append(paragraph)
            continue
        first_half, *asides = joined[-distance:]
        # What stood on the earlier page goes before the paragraph, so that pages stay in order.
        earlier = [aside for aside in asides if aside.lines[0].page < paragraph.lines[0].page]
        if earlier and first_half.lines[0].page < earlier[0].lines[0].page:
            joined.append(paragraph)
            continue
        first_half.lines += paragraph.lines
        first_half.line_breaks |= paragraph.line_breaks
        joined[-distance:] = [*earlier, first_half, *asides[len(earlier) :]]
    return joined


def _takes(paragraph: Paragraph, lines: list[TextLine], index: int, spacing: float) -> bool:
    """Add line `index` to the paragraph before it, if it belongs there."""
    before, line = lines[index - 1], lines[index]
    em, distance = line.size, line.baseline - before.baseline
    if paragraph.kind == "code" and line.monospaced and 0 < distance < 3 * em:
        paragraph.lines.append(line)
        return True
    if paragraph.kind == "table" or not (-0.7 * em < distance < 1.15 * spacing + 0.5):
        return False
    if not (line.overlaps(before) or abs(line.left - paragraph.lines[0].left) < 3 * em):
        return False
    if abs(before.size - em) > (0.2 if line.monospaced or before.monospaced else 0.07) * em:
        return False

    ended, wrapped = bool(_ENDS_A_SENTENCE.search(before.text)), _was_wrapped(lines, index)
    runs_on = not ended and line.text[0].islower()
    if paragraph.kind == "code":
        if not (wrapped and len(before.words) > 8):
            return False
    elif line.monospaced and (not wrapped or before.text.endswith(":")):
        return False
    if before.bold != line.bold and (not wrapped or (ended and line.bold)):
        return False
    if BULLET.match(line.text) and (line.text[0] not in "-–*" or ended or not wrapped):
        return False
    if NUMBERED.match(line.text) and (ended or not wrapped or line.left < before.left - em / 2):
        return False
    if len(paragraph.lines) > 1 and abs(line.left - before.left) > 0.7 * em and ended:
        return False  # An indented first line, or the next entry under a hanging indent.
    if not (wrapped or (before.bold and line.bold and not line.text[0].isdigit())):
        if ended:
            return False
        if not (runs_on and before.right - before.left > 15 * em):
            paragraph.line_breaks.add(line)
    if LEADERS.search(before.text):
        paragraph.line_breaks.add(line)
    if paragraph.kind == "code":
        paragraph.kind = "paragraph"
    paragraph.lines.append(line)
    return True


def _was_wrapped(lines: list[TextLine], index: int) -> bool:
    """Whether the line before `index` ended only because the next word did not fit."""
    before, word = lines[index - 1], lines[index].words[0]
    near = lines[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS]
    margin = max(line.right for line in near if line is before or (line.overlaps(before) and not line.monospaced))
    needed = word.right - word.left if word.text[0] < "\u2e80" else 2 * word.size  # CJK text wraps anywhere.
    if before.text.endswith("-") and before.text[-2:-1].isalpha():
        return True
    if abs(before.right - lines[index].right) < 0.5 and before.right - before.left > 15 * before.size:
        return True  # Justified, whatever wider text stands near.
    return before.right + needed + before.size > margin and before.right - before.left > 8 * before.size


def _distance_to_first_half(paragraphs: list[Paragraph], second_half: Paragraph) -> int:
    """How far from the end of `paragraphs` it stands, or 0 if there is none."""
    line = second_half.lines[0]
    if line.bold or NUMBERED.match(line.text) or _CAPTION.match(line.text):
        return 0
    for between, paragraph in enumerate(reversed(paragraphs[-_MAX_INTERRUPTIONS:])):
        before = paragraph.lines[-1]
        if paragraph.kind == "heading" or line.page - before.page > 1:
            break
        is_aside = before.size < 0.95 * line.size or paragraph.kind == "table" or _CAPTION.match(paragraph.text)
        if is_aside:
            continue
        is_parted = before.page < line.page or (line.left > before.right and line.baseline < before.baseline)
        is_open = not (_ENDS_A_SENTENCE.search(before.text) or LEADERS.search(before.text))
        is_full = before.right - before.left > max(12 * before.size, 0.85 * (line.right - line.left))
        is_alike = paragraph.kind != "code" and before.size < 1.05 * line.size
        follows = line.text[0].islower() or (not between and len(paragraph.lines) > 1 and len(second_half.lines) > 1)
        return between + 1 if is_parted and is_open and is_full and is_alike and follows else 0
    return 0
