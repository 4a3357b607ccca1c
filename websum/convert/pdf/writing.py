"""A PDF's paragraphs written out as a Document whose blocks know their page."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from websum.convert.cutting import add_block, check_block_count
from websum.convert.fences import fenced
from websum.convert.pdf.bidi import RIGHT_TO_LEFT
from websum.convert.pdf.grids import find_grids
from websum.convert.pdf.headings import mark_headings
from websum.convert.pdf.hyphens import Joiner
from websum.convert.pdf.layout import BULLET, LEADERS, Paragraph, PdfPage, Table, TextLine, Word
from websum.convert.pdf.links import linked_texts
from websum.convert.pdf.margins import remove_line_numbers, remove_running_lines
from websum.convert.pdf.order import in_reading_order
from websum.convert.pdf.paragraphs import gather, line_spacings, rejoin
from websum.convert.pdf.reading import read_pdf
from websum.convert.pdf.tables import find_tables
from websum.core.document import Block, Document, Frame
from websum.core.download import Download
from websum.core.errors import ConversionError

PageStarts = list[tuple[int, int]]  # The offset in a text at which each of its pages begins, and that page.

_BARE_PICTURE, _STAMPED_SCAN = "[image: a page without text]", "[image: a scanned page]"
_UNMAPPED = re.compile(r"[\ue000-\uf8ff\ufffd]")
_NO_REAL_TITLE = re.compile(
    r"^(?:untitled|\(anonymous\)|microsoft \w+ - |about:blank)|\.(?:docx?|html?|dvi|tex|pdf|indd|qxd)$|^$", re.I
)


def pdf_document(download: Download, *, with_marks: bool = True) -> Document:
    pages, metadata = read_pdf(download.body)
    lines = [line for page in pages for line in page.lines]
    joiner, has_links = Joiner(lines), with_marks and any(word.link for line in lines for word in line.words)
    paragraphs = _paragraphs(pages)
    check_block_count(len(paragraphs))
    pieces: list[str] = []
    blocks: list[Block] = []
    offset, anchored = 0, 0
    for paragraph in paragraphs:
        text, page_starts = _written(paragraph, joiner, with_marks, has_links)
        frame = _frame(paragraph, text) if with_marks else None
        for (start, page), (end, _) in pairwise([*page_starts, (len(text), 0)]):
            cut: list[Block] = []
            end -= paragraph.kind == "table" and end < len(text)  # The line feed between two pages' rows.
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
        metadata = replace(metadata, title=next((_written(title, joiner, False, False)[0] for title in titles), ""))
    scanned = tuple(
        paragraph.lines[0].page for paragraph in paragraphs if paragraph.text in (_BARE_PICTURE, _STAMPED_SCAN)
    )
    # Without links of its own nothing is escaped, and its brackets are never taken for Markdown's.
    return Document(
        download.url, "\n\n".join(pieces), tuple(blocks), metadata, is_markdown=has_links, scanned_pages=scanned
    )


def _paragraphs(pages: list[PdfPage]) -> list[Paragraph]:
    unmapped = sum(len(_UNMAPPED.findall(line.text)) for page in pages for line in page.lines)
    body_size = _body_size(pages)
    for page in pages:  # Before running lines go, as a table's header recurs at the top of its pages too.
        find_grids(page)
        remove_line_numbers(page)
        find_tables(page)
    as_drawn = [page.lines for page in pages]
    remove_running_lines(pages, body_size)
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
        page.lines = in_reading_order(page.lines)
    spacings = line_spacings([line for page in pages for line in page.lines])
    upright = [gather(page.lines, spacings) for page in pages]
    mark_headings([paragraph for found in upright for paragraph in found], pages, _body_size(pages))
    paragraphs: list[Paragraph] = []
    for page, found in zip(pages, upright, strict=True):
        if page.is_scan or (page.has_image and not found):
            placeholder = Word(_STAMPED_SCAN if found else _BARE_PICTURE, 0, 0, 0, 0, False, False)
            found = [Paragraph("paragraph", [TextLine([placeholder], page.number)]), *found]
        turned = PdfPage(page.number, page.height, page.sideways, [])
        find_tables(turned)
        paragraphs += [*found, *gather(turned.lines, spacings)]
    return rejoin(paragraphs)


def _body_size(pages: list[PdfPage]) -> float:
    sizes: Counter[float] = Counter()
    for page in pages:
        for line in page.lines:
            sizes[line.size] += 1 if line.monospaced else len(line.text)
    return max(sizes, key=sizes.__getitem__, default=10.0)


def _written(paragraph: Paragraph, joiner: Joiner, with_marks: bool, has_links: bool) -> tuple[str, PageStarts]:
    first = paragraph.lines[0]
    page_starts = [(0, first.page)]
    if paragraph.kind == "code":
        code = "\n".join(_code_lines(paragraph.lines))
        return fenced(code) if with_marks else code, page_starts
    if isinstance(first, Table):
        return _table(first, joiner, with_marks, has_links)
    texts = linked_texts(paragraph.lines) if has_links else [line.text for line in paragraph.lines]
    pieces = [LEADERS.sub(" … ", texts[0])]
    if with_marks and paragraph.level:
        pieces[0] = f"{'#' * paragraph.level} {pieces[0]}"
    elif paragraph.kind == "list":
        pieces[0] = BULLET.sub("- ", pieces[0], count=1)
    for (before, line), text in zip(pairwise(paragraph.lines), texts[1:], strict=True):
        text = LEADERS.sub(" … ", text)
        is_break = line in paragraph.line_breaks and not paragraph.level
        dropped, between = (0, "\n") if is_break else joiner.seam(before.text, line.text)
        pieces[-1] = pieces[-1][: len(pieces[-1]) - dropped] + between
        # A word that the page break parted stays whole, on the page where it began.
        rest = 0 if between or line.text[0] >= "\u0e00" else text.find(" ") + 1
        if line.page != page_starts[-1][1] and (rest or between or line.text[0] >= "\u0e00"):
            page_starts.append((sum(map(len, pieces)) + rest, line.page))
        pieces.append(text)
    return "".join(pieces), page_starts


def _table(table: Table, joiner: Joiner, with_marks: bool, has_links: bool) -> tuple[str, PageStarts]:
    lines: list[str] = []
    page_starts: PageStarts = []
    for row in table.rows:
        if not page_starts or page_starts[-1][1] != row.page:
            page_starts.append((sum(map(len, lines)) + len(lines), row.page))
        paragraphs = (Paragraph("paragraph", cell) for cell in row.cells)
        cells = [_written(cell, joiner, False, has_links)[0] if cell.lines else "" for cell in paragraphs]
        if not with_marks:
            lines.append("\t".join(cells))
            continue
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
        if len(lines) == 1:
            lines.append("|---" * len(cells) + "|")
    return "\n".join(lines), page_starts


def _code_lines(lines: list[TextLine]) -> Iterator[str]:
    """A PDF holds positions, not spaces, so indentation and blank lines are measured."""
    margin = min(line.left for line in lines)
    widths = sorted((word.right - word.left) / len(word.text) for line in lines for word in line.words)
    width = max(widths[len(widths) // 2], 1.0)
    distances = [line.baseline - before.baseline for before, line in pairwise(lines)]
    spacing = min([*distances, 1.5 * lines[0].size])
    for line, distance in zip(lines, [0, *distances], strict=True):
        if distance > 1.6 * max(spacing, line.size):
            yield ""
        if line.words[0].is_mirrored or RIGHT_TO_LEFT.search(line.text):
            yield line.text
            continue
        pieces: list[str] = []
        position = margin
        for word in line.words:
            spaces = min(round((word.left - position) / width), 200)
            pieces.append(" " * max(spaces, 1 if pieces else 0) + word.text)
            position = word.right
        yield "".join(pieces)


def _frame(paragraph: Paragraph, text: str) -> Frame | None:
    if paragraph.kind == "code":
        return Frame(0, text.index("\n") + 1, text.rindex("\n"), len(text))
    if paragraph.kind == "table":
        return Frame(0, text.index("\n", text.index("\n") + 1) + 1, len(text), len(text))
    return None
