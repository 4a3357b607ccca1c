"""The part of a unit that matches best, for when all of it does not fit."""

from __future__ import annotations

import re
from dataclasses import replace

from websum.core.document import Passage
from websum.excerpt.rank.bm25 import rank_texts
from websum.text.sentences import sentence_spans

_LINE = re.compile(r".+")
_PIECE = re.compile(r"[^\s,，]{1,40}[,，]?")
_WINDOW = 8  # Pieces.


def best_line(passage: Passage, question: str) -> Passage | None:
    """A sentence, a table row or a line of code."""
    markdown = passage.document.markdown
    if frame := passage.document.blocks[passage.last - 1].frame:
        spans = [line.span() for line in _LINE.finditer(markdown, max(frame.body_start, passage.start), passage.end)]
    else:
        offset = passage.start
        spans = [(offset + start, offset + end) for start, end in sentence_spans(markdown[offset : passage.end])]
    return _best(passage, spans, question)


def best_words(passage: Passage, question: str) -> Passage | None:
    """A few words of a line that is itself too long, such as minified JSON."""
    pieces = list(_PIECE.finditer(passage.document.markdown, passage.start, passage.end))
    windows = (pieces[at : at + _WINDOW] for at in range(0, len(pieces), _WINDOW // 2))
    return _best(passage, [(window[0].start(), window[-1].end()) for window in windows], question)


def _best(passage: Passage, spans: list[tuple[int, int]], question: str) -> Passage | None:
    scores = rank_texts((passage.document.markdown[start:end] for start, end in spans), question)
    if not any(scores):
        return None
    start, end = spans[scores.index(max(scores))]
    return replace(passage, start=start, end=end)
