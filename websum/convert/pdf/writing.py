"""A PDF's paragraphs written out as a Document whose blocks know their page."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from websum.convert.cutting import add_block
from websum.convert.fences import fenced
from websum.convert.pdf.headings import mark_headings
from websum.convert.pdf.hyphens import Joiner
from websum.convert.pdf.layout import BULLET, Line, Page, Paragraph, Word
from websum.convert.pdf.margins import remove_line_numbers, remove_running_lines
from websum.convert.pdf.order import in_reading_order
from websum.convert.pdf.paragraphs import gather, line_spacings, rejoin
from websum.convert.pdf.reading import read_pdf
from websum.core.document import Block, Document, Frame
from websum.core.download import Download
from websum.core.errors import ConversionError

_SCANNED_PAGE = "[image: a page without text]"
_LEADERS = re.compile(r"(?: ?[.·]){5,} ?")
_UNMAPPED = re.compile(r"[\ue000-\uf8ff\ufffd]")
_NO_REAL_TITLE = re.compile(r"^(?:untitled|microsoft \w+ - |about:blank)|\.(?:docx?|dvi|tex|pdf|indd|qxd)$|^$", re.I)


def pdf_document(download: Download, *, with_marks: bool = True) -> Document:
    pages, metadata = read_pdf(download.body)
    paragraphs = _paragraphs(pages)
    joiner = Joiner([line for page in pages for line in page.lines])
    pieces: list[str] = []
    blocks: list[Block] = []
    offset, anchored = 0, 0
    for paragraph in paragraphs:
        text, page_starts = _written(paragraph, joiner, with_marks)
        frame = _frame(paragraph, text) if with_marks else None
        for (start, page), (end, _) in pairwise([*page_starts, (len(text), 0)]):
            cut: list[Block] = []
            add_block(cut, text, paragraph.kind, start, end, paragraph.level, frame)
            for block in cut:
                moved = block.frame and Frame(*(position + offset for position in block.frame))
                anchors = tuple(f"page={number}" for number in range(anchored + 1, page + 1))  # Blank pages lead on.
                blocks.append(
                    Block(block.kind, block.start + offset, block.end + offset, block.level, moved, anchors, page)
                )
                anchored = max(anchored, page)
        pieces.append(text)
        offset += len(text) + 2
    if _NO_REAL_TITLE.search(metadata.title):
        titles = (p for p in paragraphs if p.level == 1 and p.lines[0].page == 1)
        metadata = replace(metadata, title=next((_written(title, joiner, False)[0] for title in titles), ""))
    scanned = tuple(paragraph.lines[0].page for paragraph in paragraphs if paragraph.text == _SCANNED_PAGE)
    # Nothing is escaped, and a PDF's brackets are never Markdown links.
    return Document(
        download.url, "\n\n".join(pieces), tuple(blocks), metadata, is_markdown=False, scanned_pages=scanned
    )


def _paragraphs(pages: list[Page]) -> list[Paragraph]:
    unmapped = sum(len(_UNMAPPED.findall(line.text)) for page in pages for line in page.lines)
    as_drawn = [page.lines for page in pages]
    remove_running_lines(pages, _body_size(pages))
    if not any(page.lines or page.has_image for page in pages):  # All of its text stands at the edges.
        for page, lines in zip(pages, as_drawn, strict=True):
            page.lines = lines
    characters = sum(len(line.text) for page in pages for line in page.lines)
    if unmapped > characters / 2 or not (characters or any(page.has_image for page in pages)):
        raise ConversionError(
            "pdf_no_text",
            "This PDF has no readable text: it is blank, or its letters are drawings.",
            "Look for an HTML version. A model that sees images can pass format=image with #page=N in the URL.",
        )

    for page in pages:
        remove_line_numbers(page)
        page.lines = in_reading_order(page.lines)
    spacings = line_spacings([line for page in pages for line in page.lines])
    upright = [gather(page.lines, spacings) for page in pages]
    mark_headings([paragraph for found in upright for paragraph in found], pages, _body_size(pages))
    paragraphs: list[Paragraph] = []
    for page, found in zip(pages, upright, strict=True):
        if page.has_image and not found:
            found = [Paragraph("paragraph", [Line([Word(_SCANNED_PAGE, 0, 0, 0, 0, False, False)], page.number)])]
        paragraphs += [*found, *gather(page.sideways, spacings)]
    return rejoin(paragraphs)


def _body_size(pages: list[Page]) -> float:
    sizes: Counter[float] = Counter()
    for page in pages:
        for line in page.lines:
            sizes[line.size] += 1 if line.monospaced else len(line.text)
    return max(sizes, key=sizes.__getitem__, default=10.0)


def _written(paragraph: Paragraph, joiner: Joiner, with_marks: bool) -> tuple[str, list[tuple[int, int]]]:
    """Its text, and the offset at which each of its pages begins."""
    first = paragraph.lines[0]
    page_starts = [(0, first.page)]
    if paragraph.kind == "code":
        code = "\n".join(_code_lines(paragraph.lines))
        return fenced(code) if with_marks else code, page_starts
    if paragraph.kind == "table":
        return _table(paragraph, with_marks), page_starts
    pieces = [_LEADERS.sub(" … ", first.text)]
    if with_marks and paragraph.level:
        pieces[0] = f"{'#' * paragraph.level} {pieces[0]}"
    elif paragraph.kind == "list":
        pieces[0] = BULLET.sub("- ", pieces[0], count=1)
    for before, line in pairwise(paragraph.lines):
        text = _LEADERS.sub(" … ", line.text)
        is_break = line in paragraph.line_breaks and not paragraph.level
        dropped, between = (0, "\n") if is_break else joiner.seam(before.text, line.text)
        pieces[-1] = pieces[-1][: len(pieces[-1]) - dropped] + between
        # A word that the page break parted stays whole, on the page where it began.
        rest = 0 if between or line.text[0] >= "\u0e00" else text.find(" ") + 1
        if line.page != page_starts[-1][1] and (rest or between or line.text[0] >= "\u0e00"):
            page_starts.append((sum(map(len, pieces)) + rest, line.page))
        pieces.append(text)
    return "".join(pieces), page_starts


def _code_lines(lines: list[Line]) -> Iterator[str]:
    """A PDF holds positions, not spaces, so indentation and blank lines are measured."""
    margin = min(line.left for line in lines)
    widths = sorted((word.right - word.left) / len(word.text) for line in lines for word in line.words)
    width = max(widths[len(widths) // 2], 1.0)
    distances = [line.baseline - before.baseline for before, line in pairwise(lines)]
    spacing = min([*distances, 1.5 * lines[0].size])
    for line, distance in zip(lines, [0, *distances], strict=True):
        if distance > 1.6 * max(spacing, line.size):
            yield ""
        pieces: list[str] = []
        position = margin
        for word in line.words:
            spaces = min(round((word.left - position) / width), 200)
            pieces.append(" " * max(spaces, 1 if pieces else 0) + word.text)
            position = word.right
        yield "".join(pieces)


def _table(table: Paragraph, with_marks: bool) -> str:
    rows = []
    for line in table.lines:
        cells: list[list[str]] = [[] for _ in range(len(table.columns) + 1)]
        for word in line.words:
            cells[bisect_left(table.columns, word.left)].append(word.text)
        rows.append([" ".join(words) for words in cells])
    if not with_marks:
        return "\n".join("\t".join(row) for row in rows)
    header, *body = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)
    return "\n".join((header, "|---" * len(rows[0]) + "|", *body))


def _frame(paragraph: Paragraph, text: str) -> Frame | None:
    if paragraph.kind == "code":
        return Frame(0, text.index("\n") + 1, text.rindex("\n"), len(text))
    if paragraph.kind == "table":
        return Frame(0, text.index("\n", text.index("\n") + 1) + 1, len(text), len(text))
    return None
