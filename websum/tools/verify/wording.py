"""A sentence as words, numbers, negations and marks, in clauses."""

from __future__ import annotations

import functools
import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import regex

from websum.text.dates import dates_in
from websum.text.numbers import ORDINAL, WrittenNumber, numbers_in
from websum.text.scripts import UNSPACED
from websum.text.words import guess_language, is_stop_word, stem, words
from websum.tools.verify import lexicon
from websum.tools.verify.respelling import Respelling

Kind = Literal["word", "number", "qualifier", "negation", "filler", "mark"]
UNSPACED_LANGUAGE = "zh"  # Stands for them all.
NOT = "~not"  # The key of every negation.
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905


class Token(NamedTuple):
    kind: Kind
    text: str  # Respelled, so not for quoting.
    key: str  # Equal for the forms of a word and the spellings of a number.
    place: tuple[Respelling, int, int] | None = None  # Its sentence, and its start and end there.
    number: WrittenNumber | None = None
    is_name: bool = False
    measure: str = ""  # What a number counts: its unit, years, or the word beside it.
    is_rough: bool = False  # As in "about 1.2 million".

    @property
    def lower(self) -> str:
        return self.text.casefold()

    @property
    def unit(self) -> str:
        return self.number.unit if self.number else ""

    def rounds(self, stated: Iterable[Token]) -> bool:
        """Whether it is a rough number within a tenth of one of `stated`."""
        values = self.number.readings[:1] if self.is_rough and self.number else ()
        others = (reading for other in stated if other.number for reading in other.number.readings[:1])
        return any(abs(other - value) <= abs(value) / 10 for value in values for other in others)

    @property
    def is_content(self) -> bool:
        return self.kind in ("word", "number", "qualifier")


class Wording:
    def __init__(self, tokens: Iterable[Token]) -> None:
        self.tokens = list(tokens)
        self.spoken = [token for token in self.tokens if token.kind != "mark"]
        self.content = [token for token in self.spoken if token.is_content]
        self.keys = keys_of(self.content)

    @classmethod
    def of(cls, text: str, language: str) -> Wording:
        tokens = [STOP, *_tokens(Respelling(text), language), STOP]
        return cls(map(_in_context, tokens, tokens[1:], tokens[2:]))

    @functools.cached_property
    def clauses(self) -> list[Wording]:
        starts = [at for at, token in enumerate(self.tokens) if at and token.lower in lexicon.CLAUSE_STARTS]
        return [Wording(self.tokens[start:end]) for start, end in pairwise([0, *starts, len(self.tokens)])]

    @functools.cached_property
    def spelling(self) -> str:
        """Equal for texts that differ only in case, spacing, punctuation and markup."""
        return "".join(f"\0{token.lower}{token.unit}" for token in self.spoken) + "\0"

    @functools.cached_property
    def modifiers(self) -> list[tuple[Token, str]]:
        """Each negation and qualifier of a clause, and the word that it bears on: the next, or else the last."""
        plain = [(at, token.key) for at, token in enumerate(self.tokens) if token.kind in ("word", "number")]
        found = ((at, token) for at, token in enumerate(self.tokens) if token.kind in ("negation", "qualifier"))
        return [(token, plain[min(bisect(plain, (at,)), len(plain) - 1)][1] if plain else "") for at, token in found]

    def of_kind(self, kind: Kind) -> list[Token]:
        return [token for token in self.tokens if token.kind == kind]

    def has(self, *lowered: str) -> bool:
        return any(token.lower in lowered for token in self.tokens)

    def is_passive(self, shared: frozenset[str]) -> bool:
        """Whether "by" stands between two of the `shared` words."""
        run = (token for token in self.tokens if token.kind in ("word", "number") or token.lower == "by")
        names = shared & keys_of(token for token in self.of_kind("word") if token.lower != "default")
        return "w>w" in "".join(">" if token.lower == "by" else "w" if token.key in names else " " for token in run)


STOP = Token("mark", ".", ".")


def keys_of(tokens: Iterable[Token]) -> frozenset[str]:
    return frozenset(token.key for token in tokens if token.is_content)


def as_written(tokens: Iterable[Token]) -> str:
    """The sentence's own text, from the first of these to the last."""
    places = [token.place for token in tokens if token.place]
    sentence, start, _ = places[0]
    return sentence.as_written(start, max(end for own, _, end in places if own is sentence))


def _in_context(before: Token, token: Token, following: Token) -> Token:
    if token.kind != "number":
        return token
    is_year = len(token.text) == 4 and "1500" < token.text < "2100"
    counted = before if following.lower == "|" else following  # In a row, the name of its column.
    measure = token.unit or "date" * is_year or counted.key * (counted.kind == "word")
    return token._replace(measure=measure, is_rough=before.lower in lexicon.APPROXIMATIONS)


def language_of(text: str, expected: str = "") -> str:
    sample = text[:5000]
    if len(re.findall(f"[{UNSPACED}]", sample)) * 5 > len(sample):
        return UNSPACED_LANGUAGE
    return guess_language(words(sample), "" if expected == UNSPACED_LANGUAGE else expected)


@functools.cache
def _word_pattern() -> regex.Pattern[str]:
    return regex.compile(
        rf"""(?V1x) (?P<negation>{lexicon.UNSPACED_NEGATIONS}) | [[{UNSPACED}]&&\p{{L}}]\p{{M}}*
        | [[\p{{L}}\p{{M}}_]--[{UNSPACED}]]+(?:\+\+|\#(?!\w))? | [<>≤≥≠]
        | (?P<mark>[,;:|—、。?] | (?<=\p{{Ll}}{{3}})\.(?=[ ]\p{{Lu}}))"""
    )


def _tokens(sentence: Respelling, language: str) -> Iterator[Token]:
    """A date gives its month, day and year in that order, so that its spelling and a missing part do not matter."""
    text, position = sentence.text, 0
    for date in [*(found for found in dates_in(text) if not found.is_ambiguous), None]:
        offset, limit = position, date.start if date else len(text)
        for number in numbers_in(text[offset:limit], language):
            start, end = offset + number.start, offset + number.end
            yield from _words(sentence, position, start, language)
            kind: Kind = "number" if not number.is_vague else "qualifier" if number.unit == ORDINAL else "word"
            yield Token(kind, text[start:end], number.value, (sentence, start, end), number)
            position = end
        yield from _words(sentence, position, limit, language)
        if date:
            position, place = date.end, (sentence, date.start, date.end)
            yield Token("word", text[date.start : position], stem(_MONTHS[date.month - 1]), place, is_name=True)
            yield from (Token("number", str(part), str(part), place) for part in (date.day, date.year) if part)


def _words(sentence: Respelling, start: int, end: int, language: str) -> Iterator[Token]:
    for at, found in enumerate(_word_pattern().finditer(sentence.text[start:end])):
        place = (sentence, start + found.start(), start + found.end())
        if found["mark"]:
            yield Token("mark", found[0], found[0], place)
        elif found["negation"]:
            yield Token("negation", found[0], NOT, place)
        elif word := found[0].strip("_"):
            yield _word(word, language, start + at == 0)._replace(place=place)


@functools.lru_cache(maxsize=20_000)
def _word(word: str, language: str, is_first: bool) -> Token:
    lower = word.casefold()
    is_foreign = language != "en" or lower not in lexicon.ALSO_ENGLISH  # A short text's language is often mistaken.
    if (lower in lexicon.NEGATIONS and (lower, language) != ("no", "pt")) or (  # There it means "in the".
        is_foreign and lower in lexicon.OTHER_NEGATIONS
    ):
        return Token("negation", word, NOT)
    is_name = "_" in word or (word != lower and not (is_first and word.istitle()))
    if (group := (lexicon.LIMITS.get(lower) or lexicon.ABSOLUTES.get(lower))) and not (is_name and word.istitle()):
        return Token("qualifier", word, f"~{group}")
    is_small = lower in lexicon.FILLERS or is_stop_word(word, language) or "\u3041" <= word[0] <= "\u309f"  # Hiragana.
    if is_small and lower != "may":
        return Token("filler", word, lower)
    return Token("word", word, stem(word), is_name=is_name)
