"""The BM25 formula, and its plain uses: short texts, and how much of a question some passages cover."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from websum.core.document import Passage
from websum.excerpt.rank.index import TextIndex
from websum.excerpt.rank.question import read_question

_K1, _B = 1.5, 0.75
_RARITY_POWER = 0.85  # One page is a small sample, in which a word is often rare by chance.


def rarity(holding: float, total: int) -> float:
    return math.pow(math.log(1 + (max(total - holding, 0) + 0.5) / (holding + 0.5)), _RARITY_POWER)


def length_factor(length: int, usual: float) -> float:
    """Uses of a word are divided by this, which makes a score a value for each token spent."""
    return 1 - _B + _B * length / (usual or 1)


def saturate(uses: float) -> float:
    return uses * (_K1 + 1) / (uses + _K1)


def rank_texts(texts: Iterable[str], question: str) -> list[float]:
    """A score for each short text, such as a URL, link label or headline. 0 is no match."""
    texts, asked = list(texts), read_question(question)
    index = TextIndex(texts, has_links=False)
    usual = sum(index.lengths) / len(index.lengths)
    scores = [0.0] * len(texts)
    for term, counts in index.count(asked.weights, asked.language).items():
        weight = asked.weights[term] * rarity(len(counts), len(texts))
        for number, count in counts.items():
            scores[number] += weight * saturate(count / length_factor(index.lengths[number], usual))
    return scores


def coverage(question: str, passages: Sequence[Passage]) -> float:
    """The weighted share of the question's terms that the passages or their headings hold, from 0 to 1."""
    asked = read_question(question, passages[0].document.metadata.language if passages else "")
    index = TextIndex(text for passage in passages for text in (passage.text, *passage.headings))
    counts = index.count(asked.weights, asked.language)
    held = sum(weight * min(max(counts[term].values(), default=0), 1) for term, weight in asked.weights.items())
    return held / sum(asked.weights.values()) if held else 0.0
