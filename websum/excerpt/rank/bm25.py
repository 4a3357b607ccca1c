"""The BM25 formula, and its plain uses: short texts, and how much of a question some passages cover."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

from websum.core.document import Passage
from websum.excerpt.rank.index import TextIndex
from websum.excerpt.rank.question import Term, needed_terms, read_keywords, read_question
from websum.text.words import stem

_K1, _B = 1.5, 0.75
_KEYWORD = 0.7  # What a guess counts for, beside a word of the question.
_KEYWORD_COVERS, _KEYWORDS_COUNTED = 0.15, 3
_RARITY_POWER = 0.85  # One page is a small sample, in which a word is often rare by chance.


def rarity(holding: float, total: int) -> float:
    return math.pow(math.log(1 + (max(total - holding, 0) + 0.5) / (holding + 0.5)), _RARITY_POWER)


def length_factor(length: int, usual: float) -> float:
    """Uses of a word are divided by this, which makes a score a value for each token spent."""
    return 1 - _B + _B * length / (usual or 1)


def saturate(uses: float) -> float:
    return uses * (_K1 + 1) / (uses + _K1)


def rank_texts(texts: Iterable[str], question: str, keywords: str = "") -> list[float]:
    """A score for each short text, such as a URL, link label or headline. 0 is no match."""
    texts, asked = list(texts), read_question(question)
    index = TextIndex(texts, has_links=False)
    usual = index.total_length / len(index.lengths)
    scores = [0.0] * len(texts)
    guesses = [(keyword, _KEYWORD) for keyword in read_keywords(keywords, asked.language)]
    for weights, trust in ((asked.weights, 1), *guesses):
        counts = index.count(weights, asked.language)
        # A keyword counts only in a text that has all of its words.
        is_whole = set.intersection(*(set(counts[term]) for term in needed_terms(weights))) if trust < 1 else None
        for term, found in counts.items():
            weight = trust * weights[term] * rarity(len(found), len(texts))
            for number in found.keys() if is_whole is None else found.keys() & is_whole:
                scores[number] += weight * saturate(found[number] / length_factor(index.lengths[number], usual))
    return scores


def coverage(question: str, passages: Sequence[Passage], keywords: str = "") -> float:
    """The weighted share of the question's terms that the passages or their headings hold, from 0 to 1.

    Keywords that they hold make up for some of the terms that they lack. Others count for nothing.
    """
    asked = read_question(question, passages[0].document.metadata.language if passages else "")
    index = TextIndex(text for passage in passages for text in (passage.text, *passage.headings))

    def share(weights: Mapping[Term, float]) -> float:
        counts = index.count(weights, asked.language)
        held = sum(weight * min(max(counts[term].values(), default=0), 1) for term, weight in weights.items())
        return held / sum(weights.values()) if held else 0.0

    own = {stem(term.text) for term in asked.weights}
    guesses = (dict.fromkeys(needed_terms(keyword), 1) for keyword in read_keywords(keywords, asked.language))
    held = sum(share(guess) == 1 for guess in guesses if not own.issuperset(stem(term.text) for term in guess))
    return 1 - (1 - share(asked.weights)) * (1 - _KEYWORD_COVERS) ** min(held, _KEYWORDS_COUNTED)
