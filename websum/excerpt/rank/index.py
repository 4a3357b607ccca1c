"""Finding a question's terms in many texts, and what a match is worth: BM25, and English words of like meaning."""

from __future__ import annotations

import gzip
import html
import math
import re
import sys
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from importlib.resources import files
from itertools import accumulate, compress
from operator import itemgetter

from websum.core.document import Passage
from websum.excerpt.question import Term, Weights, needed_terms, parse_question
from websum.excerpt.units import Layout, ScopeCache, layout_of
from websum.runtime.deadline import checkpoint
from websum.text.links import TARGET
from websum.text.words import english_stems, fold, identifier_parts, stem, words

# It says how often a term occurs in each text, by number. A loose match counts as less than 1.
Counts = dict[int, float]

_LOOSE_MATCH = 0.6  # What a part of an identifier counts for, and at most a word that is spelled alike.
_LEAST_LIKENESS = 0.5  # The share of its runs of letters that a word spelled alike has.
_GRAM = 4  # Such a run has this many letters.
_LONGEST_COMPOUND = 30  # A word of up to this many characters is also looked for as two.
_LONGEST_WORD = 200  # Only this many characters of a word are compared.
_BYTES_A_STEM = 13
_LINK_END = b"\1"  # Stands in the texts where a link's target was.
_TARGET = re.compile(rf"\]{TARGET}".encode())
_JSON_ESCAPE = re.compile(rb"\\u(?!00[0-9])([0-9a-fA-F]{4})")  # It matches escapes beyond ASCII and the controls.
_XML_ESCAPE = re.compile(rb"&#(?:[1-9]\d{2,5}|x[1-9a-fA-F][0-9a-fA-F]{1,4});")
_PUNCTUATION = bytes(byte for byte in range(1, 128) if not (chr(byte).isalnum() or chr(byte) == "_"))
TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))


class TextIndex:
    """The words of some texts, which are numbered from 0. A term is found in any spelling, case or inflection.

    The index holds the texts, their tokens and where each stands, in a few flat arrays. Nothing is stemmed ahead of a
    question: a term is compared with the few tokens that begin as it does.
    """

    def __init__(self, texts: Iterable[str], *, has_links: bool = True) -> None:
        joined = b"\0".join(text.encode(errors="replace").replace(b"\0", b" ") for text in texts).replace(b"\\_", b"_")
        joined = _JSON_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)).encode(errors="replace"), joined)
        joined = _XML_ESCAPE.sub(lambda escape: html.unescape(escape[0].decode()).encode(), joined)
        joined = _TARGET.sub(b"]" + _LINK_END, joined) if has_links else joined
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

    def text(self, number: int) -> bytes:
        """One text in lower case, without link targets."""
        return self._lowered[self._text_starts[number] : self._text_starts[number + 1] - 1]

    def count(self, terms: Iterable[Term], language: str) -> dict[Term, Counts]:
        return {term: self._count(term, language) for term in dict.fromkeys(terms)}

    def has(self, term: Term, language: str) -> bool:
        """Whether any text has a word in some form, or as part of another. A word that is only like it is not it."""
        if any(weight >= _LOOSE_MATCH for _, weight in self._matching_tokens(term, language)):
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
        """Yield the number of each token that matches a term, with what the match counts for."""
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
    """Return the pattern for a literal.

    `-t` is not in `non-t` or `--tag`, and a space stands for any few characters.
    """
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
        return _LOOSE_MATCH
    if len(folded) < _GRAM or folded.isdigit():
        return 0
    # Other forms that the stemmer misses, compounds and slips of the finger share most runs of four letters.
    ours, theirs = f" {folded}", f" {spelling}"
    grams = [ours[at : at + _GRAM] for at in range(len(ours) - _GRAM + 1)]
    shared = sum(gram in theirs for gram in grams)
    likeness = shared / len(grams) if shared > 1 else 0
    return _LOOSE_MATCH * likeness if likeness >= _LEAST_LIKENESS else 0


_LINK_LABEL = re.compile(rb"\[[^\[\]]*+\]" + _LINK_END)
_OPENING_LINK = re.compile(rb"^[ >]*(?:[-*+|:] |\d+[.)] )?[*`]*\[", re.MULTILINE)
_LEADER = re.compile(rb"\. ?\. ?\. ?\. *\d+ *$", re.MULTILINE)  # The dots before a page number.
_ALL_BUT_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalpha() and byte != ord("\n"))
_MOST_LINKS_A_ROW = 2.5  # A table with more links in its mean row is data, and no list of contents.
_MOSTLY = 0.6  # The share of a signpost that is links or the page's own headings.


class PageIndex:
    """The words of one scope: those in the bodies of its units, and those in the names of its groups."""

    def __init__(self, scope: Passage, layout: Layout) -> None:
        markdown, has_links = scope.document.markdown, scope.document.is_markdown
        self.layout = layout
        self.bodies = TextIndex((markdown[unit.body : unit.end] for unit in layout.units), has_links=has_links)
        self.names = TextIndex((group.name for group in layout.groups), has_links=has_links)
        self._lengths_before = array("I", accumulate(self.bodies.lengths, initial=0))

    @property
    def memory(self) -> int:
        return self.bodies.memory + self.names.memory + sys.getsizeof(self._lengths_before)

    def has_stem(self, stem: str) -> bool:
        return bool(self.bodies.with_stem(stem) or self.names.with_stem(stem))

    def length(self, units: range) -> int:
        """The length in bytes, without link targets."""
        return self._lengths_before[units.stop] - self._lengths_before[units.start]

    def opening(self, units: range, length: int) -> range:
        """The first of these units, and those after it that fit in `length` bytes."""
        stop = bisect_right(self._lengths_before, self._lengths_before[units.start] + length) - 1
        return units[: max(stop - units.start, 1)]

    def is_signpost(self, number: int) -> bool:
        """Whether a unit only names subjects that are treated elsewhere, as contents and lists of links do."""
        kind, text = self.layout.units[number].kind, self.bodies.text(number)
        if kind in ("heading", "code"):
            return kind == "heading"  # It has no text below it.
        if kind == "table" and text.count(_LINK_END) > _MOST_LINKS_A_ROW * (text.count(b"\n") + 1):
            return False  # It is data whose values are links, as in an encyclopedia.
        if text.count(_LINK_END) > 1 and 2 * len(_OPENING_LINK.findall(text)) > text.count(b"\n") - 2 * (
            kind == "table"
        ):
            labelled = sum(map(len, _LINK_LABEL.findall(text)))
            if labelled > _MOSTLY * len(text.replace(b"  ", b"")):
                return True
        if kind == "list":  # Links within a page are often lost, and the headings' words remain.
            lines = text.translate(None, _ALL_BUT_LETTERS).split()
            if len(lines) > 1 and sum(map(self._headings.__contains__, lines)) > _MOSTLY * len(lines):
                return True
        return (b"...." in text or b". . . ." in text) and len(_LEADER.findall(text)) > 1

    @cached_property
    def _headings(self) -> set[bytes]:
        sections = (number for number, group in enumerate(self.layout.groups) if group.kind == "section")
        return {self.names.text(number).translate(None, _ALL_BUT_LETTERS) for number in sections}


_indexes: ScopeCache[PageIndex] = ScopeCache(lambda index: index.memory + index.layout.memory)


def page_index(scope: Passage) -> PageIndex:
    layout = layout_of(scope)
    return _indexes.get(scope, lambda: PageIndex(scope, layout))


# The scores below are BM25's, with its usual constants.

_K1 = 1.5
_B = 0.75
_RARITY_POWER = 0.85  # One page is a small sample, in which a word is often rare by chance.
_KEYWORD_WEIGHT = 0.7  # In a short text a keyword weighs this much, where a word of the question weighs 1.


def rarity(holding: float, total: int) -> float:
    """What a term is worth if so many of `total` texts hold it."""
    return math.pow(math.log(1 + (max(total - holding, 0) + 0.5) / (holding + 0.5)), _RARITY_POWER)


def length_factor(length: int, usual: float) -> float:
    """Uses of a word are divided by this, which makes a score a value for each token spent."""
    return 1 - _B + _B * length / (usual or 1)


def saturate(uses: float) -> float:
    """Each further use of a word counts for less."""
    return uses * (_K1 + 1) / (uses + _K1)


def rank_texts(texts: Iterable[str], question: str, keywords: str = "") -> list[float]:
    """A score for each short text, such as a URL, link label or headline. 0 is no match."""
    texts, asked = list(texts), parse_question(question, keywords)
    index = TextIndex(texts, has_links=False)
    usual = index.total_length / len(index.lengths)
    scores = [0.0] * len(texts)
    for weights, trust in ((asked.weights, 1), *((keyword, _KEYWORD_WEIGHT) for keyword in asked.keyword_weights)):
        counts = index.count(weights, asked.language)
        # A keyword counts only in a text that has all of its words.
        is_whole = set.intersection(*(set(counts[term]) for term in needed_terms(weights))) if trust < 1 else None
        for term, found in counts.items():
            weight = trust * weights[term] * rarity(len(found), len(texts))
            for number in found.keys() if is_whole is None else found.keys() & is_whole:
                scores[number] += weight * saturate(found[number] / length_factor(index.lengths[number], usual))
    return scores


def shares_held(texts: Sequence[str], weights: Weights, language: str = "en") -> list[float]:
    """Return the weighted share of the terms that each text holds."""
    shares, total = [0.0] * len(texts), sum(weights.values())
    for term, counts in TextIndex(texts, has_links=False).count(weights, language).items():
        for number, count in counts.items():
            shares[number] += weights[term] * min(count, 1) / total
    return shares


# Related words. `training/related_words.py` writes the table. It has a line for each English stem, commonest first: the
# stem, and then its relatives, each followed by the first decimal of their likeness, as in `folder directori8 file5`.

SYNONYM = 0.8  # The likeness from which a page that has a relative counts as having the word.
_EVERYDAY_WORDS = 5000  # Words past this place in the table are all rare enough to be a subject.
_COMMONEST_WEIGHT = 0.4


@cache
def _related_words() -> dict[str, tuple[int, str]]:
    text = gzip.decompress(files("websum.excerpt.rank").joinpath("related_words.txt.gz").read_bytes()).decode()
    rows = (line.partition(" ") for line in text.split("\n"))
    return {stem: (place, relatives) for place, (stem, _, relatives) in enumerate(rows)}


def relatives(stem: str) -> dict[str, float]:
    """Stems of like meaning, each with its likeness, from 0.5 to 1."""
    return {entry[:-1]: int(entry[-1]) / 10 + 0.05 for entry in _related_words().get(stem, (0, ""))[1].split()}


def commonness(stem: str) -> int:
    """The place of a stem among English ones, commonest first."""
    return _related_words().get(stem, (len(_related_words()), ""))[0]


def is_english(stem: str) -> bool:
    return stem in _related_words()


def specificity(stem: str) -> float:
    """1 for most words, and less for an everyday one such as "get", which a formal page may happen to use only once."""
    place = min(commonness(stem), _EVERYDAY_WORDS)
    return _COMMONEST_WEIGHT + (1 - _COMMONEST_WEIGHT) * math.log1p(place / 20) / math.log1p(_EVERYDAY_WORDS / 20)
