"""This module writes a PDF's paragraphs as Markdown, in blocks that know their page."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from websum.convert.cutting import add_block, check_block_count
from websum.convert.pdf.bidi import RIGHT_TO_LEFT
from websum.convert.pdf.grids import find_grids
from websum.convert.pdf.layout import BULLET, LEADERS, Paragraph, PdfPage, Table, TextLine, Word
from websum.convert.pdf.margins import remove_line_numbers, remove_running_lines
from websum.convert.pdf.paragraphs import gather_paragraphs, in_reading_order, line_spacings, mark_headings, rejoin
from websum.convert.pdf.reading import read_pdf
from websum.convert.pdf.rows import header_length
from websum.convert.pdf.tables import find_tables
from websum.convert.writing import fenced
from websum.core.document import Block, Document, Frame
from websum.core.download import Download
from websum.core.errors import ConversionError
from websum.text.scripts import is_unspaced

PageStarts = list[tuple[int, int]]  # The offset in a text at which each of its pages begins, and that page.

_BARE_PICTURE = "[image: a page without text]"
_STAMPED_SCAN = "[image: a scanned page]"
_TICKS = "□✓"  # These bullets stay, since they may say whether an item was chosen.
_UNMAPPED = re.compile(r"[\ue000-\uf8ff\ufffd]")

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN = re.compile(r"([^\W\d_]+)-$")
_PUNCTUATION = ".,;:!?()[]\"'‘’“”"
_INSIDE_A_NAME = re.compile(r"\w[/_.=@]\w|^--?\w|^\.{0,2}/\w")
_OPEN_ADDRESS = re.compile(r"(?:https?:|www\.)(?:\S*[/=_&?#%-])?$")
_AFTER_AN_ADDRESS = re.compile(r"\(|(?:and|or|for|to|is|in|on|as|if|with|which|that)$")  # With these, prose goes on.
_PREFIXES = ("under", "over", "inter", "with", "there", "where", "some", "every", "through", "counter", "super")
_CONJUNCTIONS = ("and", "or", "und", "oder", "en", "og", "och")

_OPENING = re.compile(r"""[("'“‘]*""")
_CLOSING_MARKS = ".,;:!?)\"'”’-"


def pdf_document(download: Download, *, with_marks: bool = True) -> Document:
    """Convert a PDF. `with_marks=False` gives plain text, with no marks for headings, code, tables or links."""
    pages, metadata = read_pdf(download.body)
    lines = [line for page in pages for line in page.lines]
    joiner, has_links = _Joiner(lines), with_marks and any(word.link for line in lines for word in line.words)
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
                anchored = max(anchored, page)  # A running footer may follow a paragraph that ends on the next page.
                blocks.append(
                    Block(block.kind, block.start + offset, block.end + offset, block.level, moved, anchors, anchored)
                )
        pieces.append(text)
        offset += len(text) + 2
    if not metadata.title:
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
    """Take the pages through each step, from lines to paragraphs in the order of reading."""
    unmapped = sum(len(_UNMAPPED.findall(line.text)) for page in pages for line in page.lines)
    body_size = _body_size(pages)
    typed = Counter(line.monospaced for page in pages for line in page.lines)
    is_typewritten = typed[True] > 0.85 * typed.total()
    for page in pages:  # Before running lines go, as a table's header recurs at the top of its pages too.
        find_grids(page)
        remove_line_numbers(page)
        find_tables(page, is_typewritten)
    remove_running_lines(pages, body_size)
    characters = sum(len(line.text) for page in pages for line in page.lines)
    if unmapped > characters / 2 or not (characters or any(page.has_image for page in pages)):
        raise ConversionError(
            "pdf_no_text",
            "This PDF has no readable text: it is blank, or its letters are drawings.",
            "Look for an HTML version. A model that sees images can pass format=image with #page=N in the URL.",
        )

    for page in pages:
        page.lines = in_reading_order(page)
    spacings = line_spacings([line for page in pages for line in page.lines])
    upright = [gather_paragraphs(page.lines, spacings) for page in pages]
    mark_headings([paragraph for found in upright for paragraph in found], pages, _body_size(pages))
    paragraphs: list[Paragraph] = []
    for page, found in zip(pages, upright, strict=True):
        if page.is_scan or (page.has_image and not found):
            placeholder = Word(_STAMPED_SCAN if found else _BARE_PICTURE, 0, 0, 0, 0, False, False)
            found = [Paragraph("paragraph", [TextLine([placeholder], page.number)]), *found]
        turned = PdfPage(page.number, page.height, page.sideways, [])
        find_tables(turned)
        paragraphs += [*found, *gather_paragraphs(turned.lines, spacings)]
    return rejoin(paragraphs)


def _body_size(pages: list[PdfPage]) -> float:
    """Return the size of type in which most of the prose is set."""
    sizes: Counter[float] = Counter()
    for page in pages:
        for line in page.lines:
            sizes[line.size] += 1 if line.monospaced else len(line.text)
    return max(sizes, key=sizes.__getitem__, default=10.0)


def _written(paragraph: Paragraph, joiner: _Joiner, with_marks: bool, has_links: bool) -> tuple[str, PageStarts]:
    """Write one paragraph, and tell where in it each page begins."""
    first = paragraph.lines[0]
    page_starts = [(0, first.page)]
    if paragraph.kind == "code":
        code = "\n".join(_code_lines(paragraph.lines))
        return fenced(code) if with_marks else code, page_starts
    if isinstance(first, Table):
        return _table(first, joiner, with_marks, has_links)
    texts = _linked_texts(paragraph.lines) if has_links else [line.text for line in paragraph.lines]
    pieces = [LEADERS.sub(" … ", texts[0])]
    if with_marks and paragraph.level:
        pieces[0] = f"{'#' * paragraph.level} {pieces[0]}"
    elif paragraph.kind == "list":
        pieces[0] = f"- {pieces[0]}" if first.text[0] in _TICKS else BULLET.sub("- ", pieces[0], count=1)
    for (before, line), text in zip(pairwise(paragraph.lines), texts[1:], strict=True):
        text = LEADERS.sub(" … ", text)
        is_break = line in paragraph.line_breaks and not paragraph.level
        dropped, between = (0, "\n") if is_break else joiner.seam(before, line)
        pieces[-1] = pieces[-1][: len(pieces[-1]) - dropped] + between
        # A word that the page break parted stays whole, on the page where it began.
        is_mid_word = not (between or is_unspaced(line.text))
        rest = text.find(" ") + 1 if is_mid_word else 0
        if line.page != page_starts[-1][1] and (rest or not is_mid_word):
            page_starts.append((sum(map(len, pieces)) + rest, line.page))
        pieces.append(text)
    return "".join(pieces), page_starts


def _table(table: Table, joiner: _Joiner, with_marks: bool, has_links: bool) -> tuple[str, PageStarts]:
    """Write a table, and tell where in it the rows of each page begin."""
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
    """Yield the lines of a listing. A PDF holds positions, so indentation and blank lines are measured."""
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
    """Return the fence or the header rows that each piece of a long listing or table is shown with."""
    if paragraph.kind == "code":
        return Frame(0, text.index("\n") + 1, text.rindex("\n"), len(text))
    if isinstance(table := paragraph.lines[0], Table):
        body = text.split("\n", header_length(table.rows) + 1)[-1]
        return Frame(0, len(text) - len(body), len(text), len(text))
    return None


class _Joiner:
    """A _Joiner decides how two lines of a paragraph meet, by how the rest of the document spells the same words."""

    def __init__(self, lines: list[TextLine]) -> None:
        whole_words = []
        is_rest = False
        for line in lines:
            words = _WORD.findall(line.text.lower())
            is_broken = line.text.endswith("-")
            whole_words += words[is_rest : len(words) - is_broken]
            is_rest = is_broken
        self._seen = Counter(whole_words)
        self._names = {word.strip(_PUNCTUATION) for word in {word.text for line in lines for word in line.words}}

    def seam(self, above: TextLine, below: TextLine) -> tuple[int, str]:
        """Return how many characters to drop from the end of the line above, and what to put between the two."""
        end, start = above.text[-200:].rpartition(" ")[2], below.text.partition(" ")[0]
        is_code = above.words[-1].monospaced and below.words[0].monospaced
        if _OPEN_ADDRESS.search(end) and not (start[0].isupper() or _AFTER_AN_ADDRESS.match(start)):
            return 0, ""
        broken, rest = _BROKEN.search(end), _WORD.match(start)
        if broken and rest:
            whole = (end[:-1] + start).strip(_PUNCTUATION)
            if (end + start).strip(_PUNCTUATION) in self._names and whole not in self._names:
                return 0, ""
            head, tail = broken[1].lower(), rest[0].lower().partition("-")[0]
            is_compound = is_code and (self._seen[head] or self._seen[tail])
            if is_compound or _INSIDE_A_NAME.search(whole):  # A name keeps its hyphen, unless it is known without.
                return int(whole in self._names or (not is_code and self._seen[head + tail] > 0)), ""
            if tail in _CONJUNCTIONS and not self._seen[head + tail]:  # The hyphen of "pre- and post-war" stays.
                return 0, " "
            is_new_word = start[0].isupper() and not broken[1].isupper()
            return int(self._is_one_word(head, tail, is_new_word)), ""
        is_dash = len(end) > 1 and end.endswith(("-", "–", "—"))
        has_no_spaces = is_unspaced(end[-1:], or_korean=False) and is_unspaced(start, or_korean=False)
        return 0, "" if is_dash or has_no_spaces or self._is_one_name(end, start, is_code) else " "

    def _is_one_name(self, end: str, start: str, is_code: bool) -> bool:
        """Return whether a path or another name was broken, without a hyphen, beside one of its marks."""
        if not (end.endswith(tuple("/_.\\=:")) or start.startswith(tuple("/_."))):
            return False
        whole = (end + start).strip(_PUNCTUATION)
        if whole in self._names and whole not in (end.strip(_PUNCTUATION), start.strip(_PUNCTUATION)):
            return True
        if not start[0].isalnum() or not end.strip("/_"):
            return False
        if is_code:
            return end.endswith(("/", "_")) or (end.endswith((".", "::")) and start[0].islower())
        return end.endswith(("/", "_")) and (end[:-1].isalpha() or bool(_INSIDE_A_NAME.search(start)))

    def _is_one_word(self, head: str, tail: str, is_new_word: bool) -> bool:
        """Return whether the hyphen between `head` and `tail` is only the typesetter's."""
        joined, hyphenated = self._seen[head + tail], self._seen[f"{head}-{tail}"]
        if joined or hyphenated:
            return joined >= hyphenated
        head_is_word = len(head) > 3 and self._seen[head] and head not in _PREFIXES
        tail_is_word = len(tail) > 6 or (len(tail) > 3 and self._seen[tail])
        return not (is_new_word or (head_is_word and tail_is_word) or len(head) == 1)


def _linked_texts(lines: list[TextLine]) -> list[str]:
    """Return the text of each line, with its links in Markdown. A link may close on the next line."""
    texts = [[word.text.replace("](", r"]\(") for word in line.words] for line in lines]
    places = [(row, at) for row, line in enumerate(lines) for at in range(len(line.words))]
    turned = {row: list[str]() for row, line in enumerate(lines) if line.text != " ".join(w.text for w in line.words)}
    for (url, _), found in groupby(places, lambda p: (lines[p[0]].words[p[1]].link, lines[p[0]].page)):
        run = list(found)
        label = "".join(texts[row][at] for row, at in run)
        if not url or _bare(url) in _bare(label) or not label.strip(_CLOSING_MARKS):  # The label shows its own address.
            continue
        if any(row in turned for row, _ in run):  # The link's words are not in the order of reading.
            turned.setdefault(run[-1][0], []).append(f" <{url}>")
            continue
        if not re.fullmatch(r"[^\[\]`\\]*+(?:\[[^\[\]`\\]*+\][^\[\]`\\]*+)*+", label):
            for row, at in run:
                texts[row][at] = re.sub(r"[\[\]`\\]", r"\\\g<0>", lines[row].words[at].text)
        row, at = run[-1]
        kept = texts[row][at].rstrip(_CLOSING_MARKS.replace(")", "") if "(" in label[1:] else _CLOSING_MARKS)
        texts[row][at] = f"{kept}]({url}){texts[row][at][len(kept) :]}"
        row, at = run[0]
        texts[row][at] = _OPENING.sub(r"\g<0>[", texts[row][at], count=1)
    return [
        lines[row].text.replace("](", r"]\(") + "".join(turned[row]) if row in turned else " ".join(words)
        for row, words in enumerate(texts)
    ]


def _bare(address: str) -> str:
    return re.sub(r"^(?:https?://|mailto:)(?:www\.)?|[/-]", "", address.lower())
