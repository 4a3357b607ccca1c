"""Which paragraphs are headings, and of what level: by type size, weight, numbering and the PDF's bookmarks."""

from __future__ import annotations

import re

from websum.convert.pdf.layout import Paragraph, PdfPage

_SECTION_NUMBER = re.compile(
    r"(?:(?P<arabic>\d{1,2}|[A-Z](?=\.\d))(?P<deeper>(?:\.\d{1,2})*)\.?|[IVX]{1,5}\.|[A-Z]\.) "
)
_NOT_A_HEADING = re.compile(
    r"(?:\. ?){5}|[,;，]$|[=@]|^(?:fig(?:ure|\.)|table|listing|arXiv:) ?[\dIVX]+\b", re.IGNORECASE
)
_MAX_CHARACTERS, _MAX_LINES = 200, 3


def mark_headings(paragraphs: list[Paragraph], pages: list[PdfPage], body_size: float) -> None:
    bookmarks = {(page.number, _letters(title)) for page in pages for title in page.bookmarks}
    ranks: list[tuple[Paragraph, tuple[float, int]]] = []
    for paragraph in paragraphs:
        if paragraph.kind == "paragraph" and len(paragraph.lines) <= _MAX_LINES:
            text, line = paragraph.text, paragraph.lines[0]
            if _is_heading(paragraph, body_size, is_bookmarked=(line.page, _letters(text)) in bookmarks):
                ranks.append((paragraph, (-round(line.size), _depth(text))))

    # A first page has large type for authors and dates too. What recurs later, or is bold, or is largest, counts.
    title = min((rank for paragraph, rank in ranks if paragraph.lines[0].page == 1), default=None)
    sure = {rank for paragraph, rank in ranks if paragraph.lines[0].page > 1 or paragraph.lines[0].bold}
    above: list[tuple[float, int]] = []
    for paragraph, rank in ranks:
        if rank in sure or rank == title or len(pages) == 1:
            above = [*(outer for outer in above if outer < rank), rank]
            paragraph.kind, paragraph.level = "heading", min(len(above), 6)


def _is_heading(paragraph: Paragraph, body_size: float, is_bookmarked: bool) -> bool:
    text, size = paragraph.text, paragraph.lines[0].size
    if len(text) > _MAX_CHARACTERS or len(_letters(text)) < 2 or _NOT_A_HEADING.search(text):
        return False
    if is_bookmarked or size >= 1.15 * body_size:
        return True
    is_numbered = bool(_SECTION_NUMBER.match(text))
    is_contents_entry = text[-1].isdigit() and len(paragraph.lines[-1].cells()[-1]) == 1 < len(text.split())
    if size < 0.85 * body_size or text.endswith((".", ":", "。")) or text[0].islower() or is_contents_entry:
        return False
    if all(line.bold for line in paragraph.lines):
        return is_numbered or (len(paragraph.lines) == len(paragraph.lines[0].cells()) == 1 and len(text) < 80)
    return is_numbered and text.isupper() and len(_letters(text)) > 4


def _depth(text: str) -> int:
    number = _SECTION_NUMBER.match(text)
    if not number:
        return 1
    if number["arabic"]:
        return 1 + number["deeper"].count(".")
    return 1 if number[0][0] in "IVX" else 2  # Journals number sections I, II and their parts A, B.


def _letters(text: str) -> str:
    number = _SECTION_NUMBER.match(text)
    return "".join(filter(str.isalpha, text[number.end() if number else 0 :])).lower()
