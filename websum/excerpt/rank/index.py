"""Finding a question's terms in many texts.

The index holds the texts, their tokens and where each stands, in a few flat arrays. Nothing is stemmed ahead of a
question: a term is compared with the few tokens that begin as it does.
"""

from __future__ import annotations

import re
import sys
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from itertools import accumulate, compress
from operator import itemgetter

from websum.excerpt.rank.question import Term
from websum.runtime.deadline import checkpoint
from websum.text.links import TARGET
from websum.text.words import english_stems, fold, identifier_parts, stem, words

Counts = dict[int, float]  # How often a term occurs, by the number of the text. A loose match counts as less than 1.

LINK_END = b"\1"  # Stands in the texts where a link's target was.
_PART_MATCH = 0.6
_LIKE_MATCH = 0.6
_MIN_LIKENESS = 0.5
_GRAM = 4
_LONGEST_COMPOUND = 30
_LONGEST_WORD = 200
_BYTES_A_STEM = 13
_TARGET = re.compile(rf"\]{TARGET}".encode())
_JSON_ESCAPE = re.compile(rb"\\u(?!00[0-9])([0-9a-fA-F]{4})")  # Past ASCII and the controls.
_PUNCTUATION = bytes(byte for byte in range(1, 128) if not (chr(byte).isalnum() or chr(byte) == "_"))
TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))


class TextIndex:
    def __init__(self, texts: Iterable[str], *, has_links: bool = True) -> None:
        joined = b"\0".join(text.encode(errors="replace").replace(b"\0", b" ") for text in texts).replace(b"\\_", b"_")
        joined = _JSON_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)).encode(errors="replace"), joined)
        joined = _TARGET.sub(b"]" + LINK_END, joined) if has_links else joined
        self._lowered = joined.lower()
        self.lengths = array("I")
        # A token is what lies between ASCII spaces and punctuation; it may hold several words, as in "“a—b”".
        places: dict[bytes, array[int]] = defaultdict(partial(array, "I"))
        for number, text in enumerate(joined.translate(TO_SPACES).split(b"\0")):
            checkpoint()
            self.lengths.append(len(text))
            for token in text.split():
                places[token].append(number)
        self.total_length = sum(self.lengths)
        self._text_starts = _starts(self.lengths)
        self._places = array("I", b"".join(places.values()))
        self._place_starts = array("I", accumulate(map(len, places.values()), initial=0))
        self._tokens, self._token_starts = b"\n".join(places), _starts(map(len, places))
        self._folded = "\n" + fold(self._tokens.decode()) + "\n"
        self._folded_starts = _starts(map(len, self._folded[1:].split("\n")))

    @property
    def memory(self) -> int:
        """Bytes, with those that the stems take once they are asked for."""
        return sum(map(sys.getsizeof, vars(self).values())) + _BYTES_A_STEM * len(self._token_starts)

    def texts(self) -> list[bytes]:
        """In lower case."""
        return self._lowered.split(b"\0")

    def text(self, number: int) -> bytes:
        return self._lowered[self._text_starts[number] : self._text_starts[number + 1] - 1]

    def count(self, terms: Iterable[Term], language: str) -> dict[Term, Counts]:
        return {term: self._count(term, language) for term in dict.fromkeys(terms)}

    def has(self, term: Term, language: str) -> bool:
        """Whether any text has a word in some form, or as part of another. A word that is only like it is not it."""
        if any(weight >= _PART_MATCH for _, weight in self._matching_tokens(term, language)):
            return True
        pattern = self._in_two_words(fold(term.text)) if term.kind == "word" else b""
        return bool(pattern and re.search(pattern, self._lowered))

    def with_stem(self, stem: str) -> Sequence[int]:
        """The tokens that are English words with this stem."""
        (hashes, tokens), wanted = self._by_stem, hash(stem)
        return tokens[bisect_left(hashes, wanted) : bisect_right(hashes, wanted)]

    def _count(self, term: Term, language: str) -> Counts:
        checkpoint()
        if term.kind == "literal":
            return self._count_pattern(_literal_pattern(term.text))
        pattern = self._in_two_words(fold(term.text)) if term.kind == "word" else b""
        counts = self._count_pattern(pattern) if pattern else {}
        for token, weight in self._matching_tokens(term, language):
            for number in self._places[self._place_starts[token] : self._place_starts[token + 1]]:
                counts[number] = counts.get(number, 0) + weight
        return counts

    @cached_property
    def _by_stem(self) -> tuple[array[int], array[int]]:
        """The sorted hashes of the plain tokens' stems, and their tokens. A dict would take 15 times the memory."""
        tokens = self._tokens.lower().split(b"\n")
        plain = list(compress(range(len(tokens)), map(bytes.isalpha, tokens)))
        stems = english_stems(b" ".join(map(tokens.__getitem__, plain)).decode().split())
        pairs = sorted(zip(map(hash, stems), plain, strict=True))
        return array("q", map(itemgetter(0), pairs)), array("I", map(itemgetter(1), pairs))

    def _count_pattern(self, pattern: bytes) -> Counts:
        starts = self._text_starts
        return dict(Counter(bisect_right(starts, found.start()) - 1 for found in re.finditer(pattern, self._lowered)))

    def _in_two_words(self, word: str) -> bytes:
        """A pattern for "log-normal" and "log normal", given "lognormal", if the texts have both halves."""
        cuts = range(2, len(word) - 1) if word.isascii() and word.isalnum() and len(word) <= _LONGEST_COMPOUND else ()
        lines = self._folded
        halves = [(word[:at], word[at:]) for at in cuts if f"\n{word[:at]}\n" in lines and f"\n{word[at:]}\n" in lines]
        return "|".join(rf"{one}(?<![a-z]{one})[- ]{other}\b" for one, other in halves).encode()

    def _holding(self, piece: str) -> Iterator[int]:
        """The number of each token that holds `piece`, once for each time that it does."""
        at = self._folded.find(piece) if piece else -1
        while at >= 0:
            yield bisect_right(self._folded_starts, at - 1) - 1
            at = self._folded.find(piece, at + len(piece))

    def _matching_tokens(self, term: Term, language: str) -> Iterator[tuple[int, float]]:
        if term.kind == "characters":
            yield from ((number, 1) for number in self._holding(term.text))
            return
        if term.kind == "stem":
            yield from ((number, 1) for number in self.with_stem(term.text))
            return
        folded, root = fold(term.text), stem(term.text, language)
        # Stemmers rewrite the end of a word ("copy" and "copies" become "copi"), so only its start is looked for.
        shared = next((root[:end] for end in range(len(root), 0, -1) if folded.startswith(root[:end])), folded)
        anchors = {shared[:-1] if 3 < len(shared) <= _GRAM and shared[-1] in "yi" else shared[:_GRAM]}
        if len(shared) >= 2 * _GRAM:
            anchors.add(shared[-_GRAM - 1 :])
        for number in sorted({number for anchor in anchors for number in self._holding(anchor)}):
            checkpoint()
            token = self._tokens[self._token_starts[number] : self._token_starts[number + 1] - 1].decode()
            pieces = [token] if token.isascii() else words(token)
            if weight := sum([_match(word[:_LONGEST_WORD], folded, root, language) for word in pieces]):
                yield number, weight


def _starts(lengths: Iterable[int]) -> array[int]:
    """Where each of some pieces begins, when one character stands between them."""
    return array("I", accumulate(map((1).__add__, lengths), initial=0))


def _literal_pattern(literal: str) -> bytes:
    """`-t` is not in `non-t` or `--tag`. A space stands for any few characters between two words."""
    first, *others = map(re.escape, literal.encode().split())
    # The look behind comes second, so that the search can skip ahead to the first piece.
    start = rb"(?<![a-z0-9-]%b)" % first if literal[0] == "-" else rb"(?<![a-z0-9]%b)" % first * literal[0].isalnum()
    end = rb"s?(?!\w)" if others else rb"(?!\w)"
    return rb"[^a-z0-9\0]{1,4}".join((first + start, *others)) + end * literal[-1].isalnum()


@lru_cache(maxsize=10_000)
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
