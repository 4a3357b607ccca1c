"""A draft cut into claims: its sentences, each with the citations that it carries."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

from websum.convert import markdown_document
from websum.core.refs import REF_PATTERN
from websum.runtime.deadline import checkpoint
from websum.text.links import strip_links
from websum.text.sentences import sentence_spans

# Without its named groups, the pattern of a ref can stand several times in one verbose pattern.
_REF = re.sub(r"\?P<\w+>", "?:", REF_PATTERN.pattern).replace("#", "[#]")
_ITEM = rf"(?:{_REF}|[1-9]\d{{0,5}}(?:[-–][1-9]\d{{0,5}})?)"
_CITATION = re.compile(
    rf"""(?P<code>`(?!ws:)[^`\n]*`)
    | [ ]?(?: [\[【［]\^?[ ]?(?P<listed>{_ITEM}(?:[ ]?[,;，][ ]?{_ITEM})*)[ ]?[\]】］](?:\([^()\s]*\))?
            | [(`<]?(?P<ref>{_REF})[)`>]? )""",
    re.VERBOSE | re.IGNORECASE,
)
_BIBLIOGRAPHY = re.compile(
    r"\W*(?:sources?|references?|citations?)\W*$|\s*(?:[-*] )?\[\^?\d+\]:?\s.*(?:https?://|ws:)", re.IGNORECASE
)
# A line goes on with a wrapped sentence only after a word or a comma, or if it starts in lower case.
_HARD_BREAK = re.compile(r"(?<![^\W_]|,)\n(?![a-z])")
_LONGEST_RANGE = 20  # A citation such as [2-5] may name so many passages.
_LINE_MARKUP = re.compile(r"^[ \t>]++", re.MULTILINE)
_BULLET = re.compile(r"^([-*+:•]|\d{1,3}[.)])[ \t]+", re.MULTILINE)


class Stretch(NamedTuple):
    """A piece of Markdown that no sentence runs out of, without its markers."""

    kind: Literal["prose", "item", "heading", "row", "code"]
    text: str
    headings: tuple[str, ...] = ()  # It stands under these. The last may be the term that it defines.
    header: str = ""  # A later row of a table has the table's first row here.


@dataclass(frozen=True, slots=True)
class Claim:
    """A sentence or a line of code from a draft."""

    text: str  # Its citations are taken out.
    citations: tuple[str, ...] = ()  # Each is a ref, or a number as text.
    is_code: bool = False

    @property
    def has_words(self) -> bool:
        """A line of code such as `}` has none. It claims nothing, but the code needs it."""
        return any(map(str.isalnum, self.text))


def stretches_in(markdown: str) -> Iterator[Stretch]:
    """Cut a draft or a source into its blocks, and those into items, table rows and lines of code."""
    document = markdown_document("", "\n".join(markdown.lstrip("\ufeff").splitlines()))
    term = ""  # A definition may follow the last prose, which is kept here.
    for number, block in enumerate(document.blocks, 1):
        checkpoint()
        headings, frame = document.heading_path(number), block.frame
        if block.kind == "heading":
            yield Stretch("heading", document.heading_text(block), headings)
        elif frame:
            header = document.markdown[frame.start : frame.body_start].partition("\n")[0].strip(" >")
            lines = document.markdown[max(block.start, frame.body_start) : min(block.end, frame.body_end)].split("\n")
            if block.kind == "code":
                yield from (Stretch("code", line, headings) for line in lines)
                continue
            if block.start == frame.start:
                yield Stretch("row", header, headings)
            yield from (Stretch("row", line.strip(" >"), headings, header) for line in lines)
        else:  # Indented text counts as prose, since a draft is more often indented as a whole than as code.
            pieces = ["", *_BULLET.split(_LINE_MARKUP.sub("", document.block_text(block)))]
            for bullet, piece in zip(pieces[::2], pieces[1::2], strict=True):
                first, *rest = piece.strip().split("\n\n")
                above = (*headings, term) if bullet == ":" else headings
                yield Stretch("item" if bullet not in ("", ":") else "prose", first, above)
                yield from (Stretch("prose", text, above) for text in rest)
                term = term if bullet or not first else piece.strip().rpartition("\n")[2]


def claims_in(answer: str) -> list[Claim]:
    """Return the draft's sentences. Headings and a closing list of sources claim nothing, and are left out."""
    claims: list[Claim] = []
    for is_code, paragraph in _claiming_paragraphs(answer):
        if is_code:
            claims.append(Claim(paragraph, claims[-1].citations if claims else (), is_code=True))
            continue
        text, marks = _without_citations(paragraph)
        spans = [span for span in _sentence_spans(text, marks) if any(map(str.isalnum, text[span[0] : span[1]]))]
        if not spans and claims:  # Citations on a line of their own belong to what stands above.
            claims[-1] = replace(claims[-1], citations=(*claims[-1].citations, *(label for _, label in marks)))
        starts = [start for start, _ in spans]
        cited: list[list[str]] = [[] for _ in spans]
        for offset, label in marks if spans else ():
            cited[max(bisect_left(starts, offset) - 1, 0)].append(label)
        for (start, end), labels in zip(spans, cited, strict=True):
            claims.append(Claim(strip_links(text[start:end]).strip(), tuple(dict.fromkeys(labels))))
    for at in reversed(range(1, len(claims))):  # Citations below code hold for all its lines, not only the last.
        if claims[at].is_code and claims[at - 1].is_code:
            claims[at - 1] = replace(claims[at - 1], citations=claims[at].citations)
    return claims


def _sentence_spans(text: str, marks: list[tuple[int, str]]) -> Iterator[tuple[int, int]]:
    """A full stop beside a citation ends its sentence, even after "4 m" or before a name in lower case."""
    stops = (at + 1 if text[at : at + 2] == ". " else at for at, _ in marks)
    cuts = sorted({0, len(text), *(at for at in stops if text[max(at - 1, 0) : at + 1] == ". ")})
    for start, end in pairwise(cuts):
        yield from ((start + first, start + last) for first, last in sentence_spans(text[start:end]))


def _claiming_paragraphs(answer: str) -> Iterator[tuple[bool, str]]:
    """Yield whether it is code, and the text, for each line of code and each paragraph that may claim something."""
    for kind, written, _, _ in stretches_in(answer):
        text = "\n".join(line for line in written.split("\n") if not _BIBLIOGRAPHY.match(line))
        if kind == "code" and written.strip():
            yield True, written
        elif any(map(str.isalnum, text)) and (kind != "heading" or _CITATION.search(text)):
            yield from ((False, part.replace("\n", " ")) for part in _HARD_BREAK.split(text))


def _without_citations(paragraph: str) -> tuple[str, list[tuple[int, str]]]:
    """Return the text alone, and each label that it cited with its offset in that text."""
    text, marks, position = "", list[tuple[int, str]](), 0
    for found in _CITATION.finditer(paragraph):
        if not found["code"]:
            text += paragraph[position : found.start()]
            position = found.end()
            items = re.findall(_ITEM, found["listed"] or found["ref"], re.IGNORECASE)
            marks += [(len(text), label) for item in items for label in _labels(item)]
    return text + paragraph[position:], marks


def _labels(item: str) -> list[str]:
    """Return the labels that one citation names, which for a range such as 2-4 are several."""
    if not (bounds := re.fullmatch(r"(\d+)[-–](\d+)", item)):
        return [item.lower()]
    first, last = map(int, bounds.groups())
    return [str(number) for number in range(first, last + 1)] if 0 <= last - first < _LONGEST_RANGE else [item]
