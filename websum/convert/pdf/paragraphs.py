"""This module puts a page's lines in reading order, and gathers them into paragraphs, lists, code and headings."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from websum.convert.pdf.layout import (
    BULLET,
    CAPTION,
    FIRST_CJK,
    FOOTNOTE,
    LEADERS,
    NUMBERED,
    PROSE_EMS,
    Bookmark,
    Paragraph,
    PdfPage,
    Table,
    TextLine,
    split_between,
)
from websum.convert.pdf.tables import join_if_continued

_MAX_STACKS = 300  # More is a chart or a map, which has no reading order.

_ENDS_A_SENTENCE = re.compile(r"""[.!?:。！？：।]["'”’)\]）」]*(?:\d{0,2}|\^\S+|\[\^\S+)$""")
_LONE_WORD = re.compile(r"[\w.]+")
_NEIGHBOURS = 5  # This many lines on either side of a line show where its right margin is.
_MAX_INTERRUPTIONS = 12  # At most this many notes and captions stand between the halves of a paragraph.

_SECTION_NUMBER = re.compile(
    r"(?:(?P<arabic>\d{1,2}|[A-Z](?=\.\d))(?P<deeper>(?:\.\d{1,2})*)\.?|[IVX]{1,5}\.|[A-Z]\.) "
)
_NOT_A_HEADING = re.compile(
    r"(?:\. ?){5}|[,;，]$|[=@]|^(?:fig(?:ure|\.)|table|listing|arXiv:) ?[\dIVX]+\b", re.IGNORECASE
)
_MAX_HEADING_CHARACTERS = 200  # A paragraph with more characters, or more lines than the next, is no heading.
_MAX_HEADING_LINES = 3
_NOT_IN_OUTLINE = 99  # A heading that the outline lacks ranks below those of its size that the outline has.


class _Stack(NamedTuple):
    """A _Stack is lines that were drawn one after the other, each just below the last."""

    lines: list[TextLine]
    left: float
    right: float


def in_reading_order(page: PdfPage) -> list[TextLine]:
    """Order a page's lines. Most programs draw them in the order of reading, so only clear departures are repaired."""
    running = sorted((line for line in page.lines if line.is_running), key=lambda line: line.baseline)
    headers = [line for line in running if line.baseline < page.height / 2]
    text = _top_down(_by_columns([line for line in page.lines if not line.is_running]))
    return headers + text + running[len(headers) :]


def _by_columns(lines: list[TextLine]) -> list[TextLine]:
    """Repair columns that were drawn line by line across the page, or from right to left."""
    prose = [
        (cell[0].left, cell[-1].right, line.baseline, cell[0].text)
        for line in lines
        if not (line.monospaced or isinstance(line, Table))
        for cell in line.cells
        if cell[-1].right - cell[0].left > PROSE_EMS * line.size
    ]
    gutters = _gutters([(left, right) for left, right, _, _ in prose])
    if not gutters:
        return lines
    placed = [(bisect_left(gutters, x), text) for x, right, _, text in prose if not _crosses(gutters, x, right)]
    visits = [column for column, _ in groupby(column for column, _ in placed)]
    flows = sum(not text[0].isupper() for _, text in placed) > 0.4 * len(placed)  # Cells of a table start afresh.
    is_interleaved = len(visits) > 0.5 * len(placed) and flows
    is_backwards = len(visits) == len(gutters) + 1 and visits != sorted(visits)
    if not (is_interleaved or is_backwards):
        return lines

    pieces = [piece for line in lines for piece in _split_at(gutters, line)]
    spanning = sorted(piece.baseline for piece in pieces if _crosses(gutters, piece.left, piece.right))

    def place(piece: TextLine) -> tuple[int, int, float]:
        column = -1 if _crosses(gutters, piece.left, piece.right) else bisect_left(gutters, piece.left)
        return bisect_right(spanning, piece.baseline), column, piece.baseline

    return sorted(pieces, key=place)


def _gutters(spans: list[tuple[float, float]]) -> list[float]:
    """Return the middles of the gaps between columns of about equal width."""
    if not spans:
        return []
    widest = 0.55 * (max(right for _, right in spans) - min(left for left, _ in spans))
    edges = sorted(edge for left, right in spans if right - left < widest for edge in ((left, 1), (right, -1)))
    columns: list[tuple[float, float]] = []
    depth, opened = 0, 0.0
    for x, step in edges:
        depth += step
        if (depth, step) == (3, 1):
            opened = x
        elif (depth, step) == (2, -1):
            columns.append((opened, x))
    widths = [right - left for left, right in columns]
    if len(columns) < 2 or min(widths) < 0.7 * max(widths):
        return []
    return [(before[1] + after[0]) / 2 for before, after in pairwise(columns)]


def _crosses(gutters: list[float], left: float, right: float) -> bool:
    return bisect_left(gutters, left) != bisect_left(gutters, right)


def _split_at(gutters: list[float], line: TextLine) -> list[TextLine]:
    """Split a line into its part in each column, unless its text runs across a gutter."""
    if isinstance(line, Table) or any(_crosses(gutters, cell[0].left, cell[-1].right) for cell in line.cells):
        return [line]
    columns = groupby(line.words, lambda word: bisect_left(gutters, word.left))
    return [TextLine(list(words), line.page) for _, words in columns]


def _top_down(lines: list[TextLine]) -> list[TextLine]:
    """Move what was drawn late before whatever stands under it. Browsers draw positioned boxes last."""
    runs = split_between(lines, lambda before, line: not _is_just_below(before, line))
    if len(runs) > _MAX_STACKS:
        return lines
    ordered: list[_Stack] = []
    for run in runs:
        stack = _Stack(run, min(line.left for line in run), max(line.right for line in run))
        under = (index for index, other in enumerate(ordered) if _is_above(stack, other))
        ordered.insert(next(under, len(ordered)), stack)
    return [line for stack in ordered for line in stack.lines]


def _is_just_below(before: TextLine, line: TextLine) -> bool:
    return -line.size < line.baseline - before.baseline < 1.7 * line.size and line.overlaps(before)


def _is_above(stack: _Stack, other: _Stack) -> bool:
    """Return whether a stack ends above another, and the two share most of the narrower one's width."""
    shared = min(stack.right, other.right) - max(stack.left, other.left)
    narrower = min(stack.right - stack.left, other.right - other.left)
    return shared > 0.5 * narrower and stack.lines[-1].baseline < other.lines[0].baseline - other.lines[0].size


def line_spacings(lines: list[TextLine]) -> dict[float, float]:
    """Return, for each type size, the usual distance from one line of a paragraph to the next."""
    distances: dict[float, Counter[float]] = defaultdict(Counter)
    for before, line in pairwise(lines):
        distance = line.baseline - before.baseline
        is_mid_sentence = len(before.text) > 30 and not _ENDS_A_SENTENCE.search(before.text)
        if before.size == line.size and line.size * 0.9 < distance < line.size * 2.6 and is_mid_sentence:
            distances[line.size][round(distance * 2) / 2] += 1
    return {size: counts.most_common(1)[0][0] for size, counts in distances.items() if counts.total() > 1}


def gather_paragraphs(lines: list[TextLine], spacings: dict[float, float]) -> list[Paragraph]:
    """Gather the lines of one page into paragraphs."""
    paragraphs: list[Paragraph] = []
    for index, line in enumerate(lines):
        last = paragraphs[-1] if paragraphs else None
        if isinstance(line, Table):
            paragraphs.append(Paragraph("table", [line]))
        elif not (last and _add_if_it_belongs(last, lines, index, spacings.get(line.size, 1.3 * line.size))):
            is_item = BULLET.match(line.text) and len(line.text) > 2
            paragraphs.append(Paragraph("code" if line.monospaced else "list" if is_item else "paragraph", [line]))
    for paragraph in paragraphs:  # A running header or a lone word in monospaced type is no listing.
        if paragraph.kind == "code" and (paragraph.lines[0].is_running or _LONE_WORD.fullmatch(paragraph.text)):
            paragraph.kind = "paragraph"
    return paragraphs


def rejoin(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """Join the halves of a table or paragraph that a break parted, past any footnotes and captions."""
    joined: list[Paragraph] = []
    running: list[Paragraph] = []  # Headers and footers wait until what they interrupt has ended.
    for paragraph in paragraphs:
        before, first = joined[-1].lines[0] if joined else None, paragraph.lines[0]
        if first.is_running:
            running.append(paragraph)
            continue
        if isinstance(before, Table) and isinstance(first, Table) and join_if_continued(before, first):
            continue
        distance = _distance_to_first_half(joined, paragraph) if paragraph.kind == "paragraph" else 0
        if not distance:
            joined += [*running, paragraph]
            running = []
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
    return joined + running


def _add_if_it_belongs(paragraph: Paragraph, lines: list[TextLine], index: int, spacing: float) -> bool:
    """Add line `index` to the paragraph before it if it belongs there, and return whether it did."""
    before, line = lines[index - 1], lines[index]
    em, distance = line.size, line.baseline - before.baseline
    if before.is_running != line.is_running or FOOTNOTE.match(line.text):
        return False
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
    """Return whether the line before `index` ended only because the next word did not fit."""
    before, word = lines[index - 1], lines[index].words[0]
    near = lines[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS]
    margin = max(line.right for line in near if line is before or (line.overlaps(before) and not line.monospaced))
    needed = word.right - word.left if word.text[0] < FIRST_CJK else 2 * word.size
    if before.text.endswith("-") and before.text[-2:-1].isalpha():
        return True
    if abs(before.right - lines[index].right) < 0.5 and before.right - before.left > 15 * before.size:
        return True  # Justified, whatever wider text stands near.
    return before.right + needed + before.size > margin and before.right - before.left > 8 * before.size


def _distance_to_first_half(paragraphs: list[Paragraph], second_half: Paragraph) -> int:
    """Return how far from the end of `paragraphs` the first half stands, or 0 if there is none."""
    line = second_half.lines[0]
    if line.bold or NUMBERED.match(line.text) or FOOTNOTE.match(line.text) or CAPTION.match(line.text):
        return 0
    for between, paragraph in enumerate(reversed(paragraphs[-_MAX_INTERRUPTIONS:])):
        before = paragraph.lines[-1]
        if paragraph.kind == "heading" or line.page - before.page > 1:
            break
        is_aside = before.size < 0.95 * line.size or paragraph.kind == "table" or CAPTION.match(paragraph.text)
        if is_aside or before.is_running:
            continue
        is_parted = before.page < line.page or (line.left > before.right and line.baseline < before.baseline)
        is_open = not (_ENDS_A_SENTENCE.search(before.text) or LEADERS.search(before.text))
        is_full = before.right - before.left > max(12 * before.size, 0.85 * (line.right - line.left))
        is_alike = paragraph.kind != "code" and before.size < 1.05 * line.size
        follows = line.text[0].islower() or (not between and len(paragraph.lines) > 1 and len(second_half.lines) > 1)
        return between + 1 if is_parted and is_open and is_full and is_alike and follows else 0
    return 0


def mark_headings(paragraphs: list[Paragraph], pages: list[PdfPage], body_size: float) -> None:
    """Make headings of the paragraphs that the outline names, or that look like one, and give each its level."""
    candidates: dict[int, list[Paragraph]] = defaultdict(list)
    for paragraph in paragraphs:
        first = paragraph.lines[0]
        is_short = len(paragraph.lines) <= _MAX_HEADING_LINES
        if paragraph.kind in ("paragraph", "code") and is_short and not first.is_running:
            candidates[first.page].append(paragraph)
    ranks: list[tuple[Paragraph, tuple[int, int, int]]] = []
    for number, found in candidates.items():
        outline = _outline_depths(found, pages[number - 1].bookmarks)
        for index, paragraph in enumerate(found):
            if index in outline or (paragraph.kind == "paragraph" and _is_heading(paragraph, body_size)):
                size = paragraph.lines[0].size  # Where type is no larger than the text's, the outline gives the rank.
                depth = outline.get(index, _NOT_IN_OUTLINE) if size < 1.15 * body_size else _NOT_IN_OUTLINE
                ranks.append((paragraph, (-round(size), _depth(paragraph.text), depth)))

    # A first page has large type for authors and dates too. What recurs later, or is bold, or is largest, counts.
    title = min((rank for paragraph, rank in ranks if paragraph.lines[0].page == 1), default=None)
    sure = {rank for paragraph, rank in ranks if paragraph.lines[0].page > 1 or paragraph.lines[0].bold}
    above: list[tuple[int, int, int]] = []
    for paragraph, rank in ranks:
        if rank in sure or rank == title or rank[2] != _NOT_IN_OUTLINE or len(pages) == 1:
            above = [*(outer for outer in above if outer < rank), rank]
            paragraph.kind, paragraph.level = "heading", min(len(above), 6)


def _outline_depths(paragraphs: list[Paragraph], bookmarks: list[Bookmark]) -> dict[int, int]:
    """Find the paragraph of a page that each bookmark names. Return the bookmark's depth by the paragraph's index."""
    depths: dict[int, int] = {}
    names = [_names(paragraph) for paragraph in paragraphs] if bookmarks else []
    for bookmark in bookmarks:
        name = _letters(bookmark.title)
        matches = [index for index, own in enumerate(names) if name in own and index not in depths]
        if name and matches:  # A name may also stand alone in the text, but there it is in smaller or plainer type.
            depths[max(matches, key=lambda index: _prominence(paragraphs[index]))] = bookmark.depth
    return depths


def _names(paragraph: Paragraph) -> tuple[str, ...]:
    """Return what an outline may call a heading. In a reference manual, that is the name before its summary."""
    if len(paragraph.text) > _MAX_HEADING_CHARACTERS or LEADERS.search(paragraph.text):
        return ()
    first = paragraph.lines[0]
    if paragraph.kind == "code":  # An example may begin with the name, too.
        return (_letters(first.text),) if len(paragraph.text.split()) == 1 and "=" not in first.text else ()
    name = list(takewhile(lambda word: word.monospaced, first.words))
    if not name or (len(name) < len(first.words) and first.words[len(name)].text[0].islower()):
        name = first.cells[0]
    return _letters(paragraph.text), _letters(" ".join(word.text for word in name))


def _prominence(paragraph: Paragraph) -> tuple[bool, int, bool, bool]:
    first = paragraph.lines[0]
    return paragraph.kind != "code", round(first.size), first.bold, len(first.cells) > 1


def _is_heading(paragraph: Paragraph, body_size: float) -> bool:
    """Return whether a paragraph looks like a heading by its size, its weight or its number."""
    text, size = paragraph.text, paragraph.lines[0].size
    if len(text) > _MAX_HEADING_CHARACTERS or len(_letters(text)) < 2 or _NOT_A_HEADING.search(text):
        return False
    if size >= 1.15 * body_size:
        return True
    is_numbered = bool(_SECTION_NUMBER.match(text))
    is_contents_entry = text[-1].isdigit() and len(paragraph.lines[-1].cells[-1]) == 1 < len(text.split())
    if size < 0.85 * body_size or text.endswith((".", ":", "。")) or text[0].islower() or is_contents_entry:
        return False
    if all(line.bold for line in paragraph.lines):
        return is_numbered or (len(paragraph.lines) == len(paragraph.lines[0].cells) == 1 and len(text) < 80)
    return is_numbered and text.isupper() and len(_letters(text)) > 4


def _depth(text: str) -> int:
    """Return the depth that a heading's number gives it, such as 3 for "2.4.1"."""
    number = _SECTION_NUMBER.match(text)
    if not number:
        return 1
    if number["arabic"]:
        return 1 + number["deeper"].count(".")
    return 1 if number[0][0] in "IVX" else 2  # Journals number sections I, II and their parts A, B.


def _letters(text: str) -> str:
    """Return a heading's letters without its number, by which it is matched to a bookmark."""
    number = _SECTION_NUMBER.match(text)
    return "".join(filter(str.isalpha, text[number.end() if number else 0 :])).lower()
