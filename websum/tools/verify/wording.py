"""A sentence as words, numbers, negations and marks, and how alike two places in two sentences are."""

from __future__ import annotations

import functools
import html
import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import regex

from websum.text.words import terms
from websum.tools.verify import lexicon
from websum.tools.verify.quantities import QUANTITY, Quantity, loose_quantity, read_quantity

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = rf"""(?x)(?P<quantity>{QUANTITY})
    | (?P<negation>{lexicon.UNSPACED_NEGATIONS})
    | (?P<letter>(?=\p{{L}})[{_UNSPACED}]\p{{M}}*)
    | (?P<word>(?:(?![{_UNSPACED}])[\p{{L}}\p{{M}}])+ | [!<>]= | [<>≤≥≠])
    | (?P<mark>[,;:()|—、。] | (?<=\w{{4}}|\W)\.(?=[ ]\p{{Lu}}))"""
_RESPELLINGS = tuple(
    (regex.compile(pattern, regex.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"[’‘ʼ]", "'"),
        (r"[−–‐‑]", "-"),
        ("٫", "."),
        ("٬", ","),
        (r"<br>", "; "),
        (r"</?su[bp]>|\\(?=\W)|\*+|\p{Cf}", ""),
        (r"\bcan(?:not|'t)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b|(?<=\b(?:do|does|did|is|are|was|were|has|have|could|should|would))nt\b", " not"),
        (r"\bn'(?=\w)", "ne "),
        (r"\bat most\b", "≤"),
        (r"\bat least\b", "≥"),
        (r"\bnon-(?=\w)", "non"),
        (r"\bno\. ?(?=\d)", "number "),
        (r"\s+", " "),
    )
)
_REACH = 12  # Tokens on each side that make up a place.
_ACROSS_A_BREAK = 0.35


class Token(NamedTuple):
    kind: Literal["word", "filler", "number", "negation", "mark"]
    text: str  # As written.
    key: str  # Its stem, in lower case.
    quantity: Quantity | None = None

    @property
    def lower(self) -> str:
        return self.text.casefold()


@dataclass(eq=False)
class Sentence:
    text: str
    language: str  # A key of FUNCTION_WORDS, "cjk", or "" for any other.
    _places: dict[int, dict[str, float]] = field(default_factory=dict, repr=False)

    @cached_property
    def tokens(self) -> list[Token]:
        return list(_tokens(self.text, self.language))

    @cached_property
    def spelling(self) -> str:
        """Equal for texts that differ only in case, spacing, punctuation and markup."""
        return "".join(f"\0{token.lower}" for token in self.tokens if token.kind != "mark") + "\0"

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(token.key for token in self.tokens if token.kind == "word")

    @cached_property
    def quantities(self) -> frozenset[Quantity]:
        return frozenset(token.quantity for token in self.tokens if token.quantity)

    @cached_property
    def pairs(self) -> frozenset[tuple[str, str]]:
        """Neighbouring words, with every number alike and negations left out."""
        keys = [token.key for token in self.tokens if token.kind not in ("mark", "negation")]
        return frozenset(zip(["^", *keys], [*keys, "$"], strict=True))

    def place(self, index: int) -> dict[str, float]:
        """What stands around a token, as a unit vector. Nearer words, and those of its own clause, weigh more."""
        if index not in self._places:
            weights: dict[str, float] = defaultdict(float)
            self._look(index, -1, weights)
            self._look(index, 1, weights)
            length = math.hypot(*weights.values()) or 1
            self._places[index] = {feature: weight / length for feature, weight in weights.items()}
        return self._places[index]

    def _look(self, index: int, step: int, weights: dict[str, float]) -> None:
        share, words, passed = 1.0, 0, 0
        while 0 <= (index := index + step) < len(self.tokens) and passed < _REACH:
            token = self.tokens[index]
            if token.kind == "negation":
                continue
            passed += 1
            if token.kind == "word":
                words += 1
                weights[token.key] += share / math.sqrt(words)
            weights[f"{step} {token.key}"] += share * (0.7 if token.kind == "filler" else 0.4) / passed
            if token.kind in ("mark", "number") or token.lower in lexicon.CLAUSE_ENDS:
                share *= _ACROSS_A_BREAK


class Spot(NamedTuple):
    sentence: Sentence
    at: int

    @property
    def token(self) -> Token:
        return self.sentence.tokens[self.at]

    def likeness(self, other: Spot) -> float:
        """1 where the surroundings are the same, whatever stands in the middle."""
        own, others = self.sentence.place(self.at), other.sentence.place(other.at)
        return round(sum(weight * others.get(feature, 0) for feature, weight in own.items()), 9)


def spots(sentences: Iterable[Sentence], *kinds: str) -> list[Spot]:
    return [Spot(s, at) for s in sentences for at, token in enumerate(s.tokens) if token.kind in kinds]


def language_of(text: str) -> str:
    sample = text[:5000].casefold()
    if len(regex.findall(r"[\p{Han}\p{Hiragana}]", sample)) * 5 > len(sample):
        return "cjk"
    words = regex.findall(r"[\p{L}\p{M}]+", sample)
    counts = {name: sum(word in common for word in words) for name, common in lexicon.FUNCTION_WORDS.items()}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] * 15 > len(words) else ""


@functools.cache
def _token_pattern() -> regex.Pattern[str]:
    return regex.compile(_TOKEN)  # Slow enough to show in the server's start-up.


def _tokens(text: str, language: str) -> Iterator[Token]:
    # NFKC would turn 10² into 102 and 1½ into 11⁄2.
    text = unicodedata.normalize("NFKC", regex.sub(r"\p{No}+|<sup>", r"^\g<0>", html.unescape(text)))
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    for found in _token_pattern().finditer(text):
        written, lower = found[0], found[0].casefold()
        if found["quantity"]:
            yield Token("number", written, "#", read_quantity(found, decimal_comma=language in lexicon.DECIMAL_COMMA))
        elif found["mark"]:
            yield Token("mark", written, written)
        elif found["negation"] or _negates(lower, text[found.end() : found.end() + 8], language):
            yield Token("negation", written, lower)
        elif found["letter"]:
            yield Token("filler" if regex.match(r"\p{Hiragana}|[的了]", written) else "word", written, written)
        elif quantity := loose_quantity(lower):
            yield Token("number", written, "#", quantity)
        else:
            stem = _stem(lower)
            yield Token("word" if stem else "filler", written, stem or lower)


def _negates(word: str, following: str, language: str) -> bool:
    if follower := lexicon.PAIRED_NEGATIONS.get(word):
        return following.split()[:1] == [follower]
    if word in lexicon.ENGLISH_NEGATIONS:
        return (word, language) != ("no", "pt")  # There it means "in the".
    if language == "en" and word.isascii():
        return False
    return word in lexicon.OTHER_NEGATIONS or any(part in word for part in lexicon.KOREAN_NEGATIONS)


@functools.lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    return "" if word in lexicon.ATTRIBUTIONS else next(iter(terms(word)), "")
