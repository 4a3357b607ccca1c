"""Finding a question's terms in many texts.

Building postings for every word would cost more than converting the page. The index holds only the texts and their
vocabulary: a term is compared with the vocabulary, and one pass then finds the words that it matched.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate

from websum.excerpt.rank.question import Term
from websum.text.links import TARGET
from websum.text.words import english_stems, fold, identifier_parts, stem, words

Counts = dict[int, float]  # How often a term occurs, by the number of the text. A loose match counts as less than 1.

LINK_END = b"\1"  # Stands in the texts where a link's target was.
_PART_MATCH = 0.6
_LIKE_MATCH = 0.6
_MIN_LIKENESS = 0.5
_GRAM = 4
_LONGEST_COMPOUND = 30
_TARGET = re.compile(rf"\]{TARGET}".encode())
_JSON_ESCAPE = re.compile(rb"\\u(?!00[0-9])([0-9a-fA-F]{4})")  # Past ASCII and the controls.
_PUNCTUATION = bytes(byte for byte in range(1, 128) if not (chr(byte).isalnum() or chr(byte) == "_"))
TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))


class TextIndex:
    def __init__(self, texts: Iterable[str], *, has_links: bool = True) -> None:
        joined = b"\0".join(text.encode(errors="replace").replace(b"\0", b" ") for text in texts).replace(b"\\_", b"_")
        joined = _JSON_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)).encode(errors="replace"), joined)
        self._joined = _TARGET.sub(b"]" + LINK_END, joined) if has_links else joined
        self.lengths: list[int] = []
        vocabulary: set[bytes] = set()
        for text in self._spaced():
            self.lengths.append(len(text))
            vocabulary.update(text.split())
        # A token is what lies between ASCII spaces and punctuation; it may hold several words, as in "“a—b”".
        self._tokens = list(vocabulary)
        self._folded = fold(b"\n".join(self._tokens).decode())
        self._starts = list(accumulate((len(line) + 1 for line in self._folded.split("\n")), initial=0))

    def texts(self) -> list[bytes]:
        return self._joined.split(b"\0")

    def count(self, terms: Iterable[Term], language: str) -> dict[Term, Counts]:
        counts: dict[Term, Counts] = {term: {} for term in terms}
        matches: dict[bytes, list[tuple[Counts, float]]] = {}
        for term, found in counts.items():
            if term.kind == "literal":
                literal = term.text.encode()
                found.update(self._count_pattern(re.escape(literal) + (rb"(?!\w)" if literal[-1:].isalnum() else b"")))
                continue
            if term.kind == "word" and (pattern := self._in_two_words(fold(term.text))):
                found.update(self._count_pattern(pattern))
            for token, weight in self._matching_tokens(term, language):
                matches.setdefault(token, []).append((found, weight))
        for number, text in enumerate(self._spaced() if matches else ()):
            for token in filter(matches.__contains__, text.split()):
                for found, weight in matches[token]:
                    found[number] = found.get(number, 0) + weight
        return counts

    @cached_property
    def _by_stem(self) -> dict[str, list[bytes]]:
        plain = list(filter(bytes.isalpha, self._tokens))
        by_stem: dict[str, list[bytes]] = {}
        for token, root in zip(plain, english_stems(b" ".join(plain).lower().decode().split()), strict=True):
            by_stem.setdefault(root, []).append(token)
        return by_stem

    def _spaced(self) -> list[bytes]:
        return self._joined.translate(TO_SPACES).split(b"\0")

    def _count_pattern(self, pattern: bytes) -> Counts:
        counts: Counts = {}
        lowered = self._joined.lower()
        number = counted_to = 0
        for found in re.finditer(pattern, lowered):
            number += lowered.count(b"\0", counted_to, found.start())
            counted_to = found.start()
            counts[number] = counts.get(number, 0) + 1
        return counts

    def _in_two_words(self, word: str) -> bytes:
        """A pattern for "log-normal" and "log normal", given "lognormal", if the texts have both halves."""
        cuts = range(2, len(word) - 1) if word.isascii() and word.isalnum() and len(word) <= _LONGEST_COMPOUND else ()
        lines = f"\n{self._folded}\n"
        halves = [(word[:at], word[at:]) for at in cuts if f"\n{word[:at]}\n" in lines and f"\n{word[at:]}\n" in lines]
        return "|".join(rf"{one}(?<![a-z]{one})[- ]{other}\b" for one, other in halves).encode()

    def _holding(self, piece: str) -> Iterator[int]:
        """The number of each token that holds `piece`, once for each time that it does."""
        at = self._folded.find(piece)
        while at >= 0:
            yield bisect_right(self._starts, at) - 1
            at = self._folded.find(piece, at + len(piece))

    def _matching_tokens(self, term: Term, language: str) -> Iterator[tuple[bytes, float]]:
        if term.kind == "characters":
            yield from ((self._tokens[number], 1) for number in self._holding(term.text))
            return
        if term.kind == "stem":
            yield from ((token, 1) for token in self._by_stem.get(term.text, ()))
            return
        folded, root = fold(term.text), stem(term.text, language)
        # Stemmers rewrite the end of a word ("copy" and "copies" become "copi"), so only its start is looked for.
        shared = next((root[:end] for end in range(len(root), 0, -1) if folded.startswith(root[:end])), folded)
        anchors = {shared[:-1] if 3 < len(shared) <= _GRAM and shared[-1] in "yi" else shared[:_GRAM]}
        if len(shared) >= 2 * _GRAM:
            anchors.add(shared[-_GRAM - 1 :])
        for number in sorted({number for anchor in anchors for number in self._holding(anchor)}):
            token = self._tokens[number]
            pieces = [token.decode()] if token.isascii() else words(token.decode())
            if weight := sum(_match(word, folded, root, language) for word in pieces):
                yield token, weight


def _match(word: str, folded: str, root: str, language: str) -> float:
    """How well a word of the page stands for a word of the question, from 0 to 1."""
    spelling = fold(word)
    if spelling == folded or stem(word, language) == root:
        return 1
    if any(stem(part, language) == root for part in identifier_parts(word)):
        return _PART_MATCH
    if len(folded) < _GRAM or folded.isdigit():
        return 0
    # Other forms that the stemmer misses, compounds and slips of the finger share most runs of four letters.
    ours, theirs = f" {folded}", f" {spelling}"
    grams = [ours[at : at + _GRAM] for at in range(len(ours) - _GRAM + 1)]
    shared = sum(gram in theirs for gram in grams)
    likeness = shared / len(grams) if shared > 1 else 0
    return _LIKE_MATCH * likeness if likeness >= _MIN_LIKENESS else 0
