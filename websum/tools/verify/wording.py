"""A sentence read as tokens (words, numbers, negations and marks), so that two sentences can be compared."""

from __future__ import annotations

import functools
import html
import re
import unicodedata
from bisect import bisect
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

import regex

from websum.runtime.deadline import checkpoint
from websum.text.dates import dates_in
from websum.text.numbers import ORDINAL, WrittenNumber, numbers_in
from websum.text.scripts import UNSPACED
from websum.text.words import guess_language, is_stop_word, stem, words
from websum.tools.verify import lexicon

Kind = Literal["word", "number", "quantifier", "negation", "filler", "mark"]

NOT = "~not"  # Every negation has this key.
_UNSPACED_LANGUAGE = "zh"  # This stands for every language that is written without spaces.
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_YEARS = range(1501, 2100)  # A bare number in this range is taken for a year.
_WORD_OR_CHARACTER = re.compile(r"(?s)[A-Za-z']+ ?|.")
_MARKUP_OPENERS = frozenset("`*([")
_MARKUP_CLOSERS = re.compile(r"[`*)\]]*")


class Respelling:
    """A sentence in one plain spelling, for comparing, with the way back to its own words, for quoting."""

    def __init__(self, written: str) -> None:
        # Without the caret, NFKC would turn 10² into 102 and 1½ into 11⁄2.
        text = unicodedata.normalize("NFKC", re.sub(r"[²³¹¼-¾⁰-⁹⅐-⅞]+|<sup>", r"^\g<0>", html.unescape(written)))
        for pattern, plain in _respellings():
            text = pattern.sub(plain, text)
        self.text = text
        self._written = " ".join(written.split())  # Runs of spaces would mislead the diff.

    def as_written(self, start: int, end: int) -> str:
        """Return the sentence's own text for `text[start:end]`, with any markup that it opens closed again."""
        if self.text != self._written:
            start, end = self._origins[start][0], self._origins[end - 1][1]
        closers = _MARKUP_OPENERS.intersection(self._written[start:end]) and _MARKUP_CLOSERS.match(self._written, end)
        return self._written[start : closers.end() if closers else end].strip()

    @functools.cached_property
    def _origins(self) -> list[tuple[int, int]]:
        """For each character of `text`, the start and end of the written text that it came from."""
        checkpoint()
        plain, written = _WORD_OR_CHARACTER.findall(self.text), _WORD_OR_CHARACTER.findall(self._written)
        offsets, origins = [0, *accumulate(map(len, written))], list[tuple[int, int]]()
        for step, start, end, first, last in SequenceMatcher(None, plain, written).get_opcodes():
            stretch, length = (offsets[first], offsets[last]), sum(map(len, plain[start:end]))
            origins += [(at, at + 1) for at in range(*stretch)] if step == "equal" else [stretch] * length
        return origins


class Token(NamedTuple):
    """One word, number or mark of a sentence."""

    kind: Kind
    text: str  # This is respelled, so quote `as_written` instead.
    key: str  # The forms of a word, and the spellings of a number, share one key.
    place: tuple[Respelling, int, int] | None = None  # These are its sentence, and its start and end there.
    number: WrittenNumber | None = None
    is_name: bool = False
    measure: str = ""  # A number counts this: its unit, "date", or the word beside it.
    is_rough: bool = False  # The number follows a word such as "about".

    @property
    def lower(self) -> str:
        return self.text.casefold()

    @property
    def unit(self) -> str:
        return self.number.unit if self.number else ""

    @property
    def is_content(self) -> bool:
        return self.kind in ("word", "number", "quantifier")

    def rounds(self, stated: Iterable[Token]) -> bool:
        """Tell whether this is a rough number within a tenth of one of the `stated` numbers."""
        values = self.number.readings[:1] if self.is_rough and self.number else ()
        others = (reading for other in stated if other.number for reading in other.number.readings[:1])
        return any(abs(other - value) <= abs(value) / 10 for value in values for other in others)


FULL_STOP = Token("mark", ".", ".")


class Wording:
    """The tokens of a sentence or a clause. `spoken` leaves out the marks, and `content` the small words too."""

    def __init__(self, tokens: Iterable[Token]) -> None:
        self.tokens = list(tokens)
        self.spoken = [token for token in self.tokens if token.kind != "mark"]
        self.content = [token for token in self.spoken if token.is_content]
        self.keys = keys_of(self.content)

    @classmethod
    def of(cls, text: str, language: str) -> Wording:
        tokens = [FULL_STOP, *_tokens(Respelling(text), language), FULL_STOP]
        return cls(map(_with_measure, tokens, tokens[1:], tokens[2:]))

    @functools.cached_property
    def clauses(self) -> list[Wording]:
        starts = [at for at, token in enumerate(self.tokens) if at and token.lower in lexicon.CLAUSE_STARTS]
        return [Wording(self.tokens[start:end]) for start, end in pairwise([0, *starts, len(self.tokens)])]

    @functools.cached_property
    def spelling(self) -> str:
        """A string that is equal for texts that differ only in case, spacing, punctuation and markup."""
        return "".join(f"\0{token.lower}{token.unit}" for token in self.spoken) + "\0"

    @functools.cached_property
    def modifiers(self) -> list[tuple[Token, str]]:
        """Each negation and quantifier, with the key of the word that it bears on: the next one, or else the last."""
        plain = [(at, token.key) for at, token in enumerate(self.tokens) if token.kind in ("word", "number")]
        found = ((at, token) for at, token in enumerate(self.tokens) if token.kind in ("negation", "quantifier"))
        return [(token, plain[min(bisect(plain, (at,)), len(plain) - 1)][1] if plain else "") for at, token in found]

    def of_kind(self, kind: Kind) -> list[Token]:
        return [token for token in self.tokens if token.kind == kind]

    def has(self, *lowered: str) -> bool:
        return any(token.lower in lowered for token in self.tokens)

    def is_passive(self, shared: frozenset[str]) -> bool:
        """Tell whether "by" stands between two of the `shared` words, as in "acquired by Beta"."""
        run = [token for token in self.tokens if token.kind in ("word", "number") or token.lower == "by"]
        named = shared & keys_of(token for token in self.of_kind("word") if token.lower != "default")
        triples = zip(run, run[1:], run[2:], strict=False)
        return any(word.lower == "by" and {before.key, after.key} <= named for before, word, after in triples)


def keys_of(tokens: Iterable[Token]) -> frozenset[str]:
    return frozenset(token.key for token in tokens if token.is_content)


def share(keys: frozenset[str], among: frozenset[str]) -> float:
    """Return the share of `keys` that are `among` the others."""
    return len(keys & among) / (len(keys) or 1)


def as_written(tokens: Iterable[Token]) -> str:
    """Return the sentence's own text, from the first of these tokens to the last."""
    places = [token.place for token in tokens if token.place]
    sentence, start, _ = places[0]
    return sentence.as_written(start, max(end for own, _, end in places if own is sentence))


def language_of(text: str, expected: str = "") -> str:
    sample = text[:5000]
    if len(re.findall(f"[{UNSPACED}]", sample)) * 5 > len(sample):
        return _UNSPACED_LANGUAGE
    return guess_language(words(sample), "" if expected == _UNSPACED_LANGUAGE else expected)


def _tokens(sentence: Respelling, language: str) -> Iterator[Token]:
    """A date yields its month, day and year in that order, so that its spelling and a missing part do not matter."""
    text, position = sentence.text, 0
    for date in [*(found for found in dates_in(text) if not found.is_ambiguous), None]:
        offset, limit = position, date.start if date else len(text)
        for number in numbers_in(text[offset:limit], language):
            start, end = offset + number.start, offset + number.end
            yield from _word_tokens(sentence, position, start, language)
            kind: Kind = "number" if not number.is_vague else "quantifier" if number.unit == ORDINAL else "word"
            yield Token(kind, text[start:end], number.value, (sentence, start, end), number)
            position = end
        yield from _word_tokens(sentence, position, limit, language)
        if date:
            position, place = date.end, (sentence, date.start, date.end)
            yield Token("word", text[date.start : position], stem(_MONTHS[date.month - 1]), place, is_name=True)
            yield from (Token("number", str(part), str(part), place) for part in (date.day, date.year) if part)


def _word_tokens(sentence: Respelling, start: int, end: int, language: str) -> Iterator[Token]:
    for at, found in enumerate(_word_pattern().finditer(sentence.text[start:end])):
        place = (sentence, start + found.start(), start + found.end())
        if found["mark"]:
            yield Token("mark", found[0], found[0], place)
        elif found["negation"]:
            yield Token("negation", found[0], NOT, place)
        elif word := found[0].strip("_"):
            yield _classify(word, language, is_first=start + at == 0)._replace(place=place)


@functools.lru_cache(maxsize=20_000)
def _classify(word: str, language: str, is_first: bool) -> Token:
    """Tell what kind of token a word is. A capital marks a name, unless the word opens the sentence."""
    lower = word.casefold()
    is_english_negation = lower in lexicon.NEGATIONS and (lower, language) != ("no", "pt")  # There it means "in the".
    # The language of a short text is often mistaken, so foreign negations count in English too.
    is_foreign_negation = lower in lexicon.FOREIGN_NEGATIONS and (language != "en" or lower not in lexicon.ALSO_ENGLISH)
    if is_english_negation or is_foreign_negation:
        return Token("negation", word, NOT)
    is_name = "_" in word or (word != lower and not (is_first and word.istitle()))
    if (group := (lexicon.LIMITS.get(lower) or lexicon.ABSOLUTES.get(lower))) and not (is_name and word.istitle()):
        return Token("quantifier", word, f"~{group}")
    is_hiragana = "\u3041" <= word[0] <= "\u309f"
    if (lower in lexicon.FILLERS or is_stop_word(word, language) or is_hiragana) and lower != "may":
        return Token("filler", word, lower)
    return Token("word", word, stem(word), is_name=is_name)


def _with_measure(before: Token, token: Token, following: Token) -> Token:
    """Add to a number what its neighbours say: what it counts, and whether it is rough."""
    if token.kind != "number":
        return token
    is_year = len(token.text) == 4 and token.text.isdecimal() and int(token.text) in _YEARS
    counted = before if following.lower == "|" else following  # In a table row, the column's name stands before it.
    measure = token.unit or ("date" if is_year else counted.key if counted.kind == "word" else "")
    return token._replace(measure=measure, is_rough=before.lower in lexicon.APPROXIMATIONS)


@functools.cache
def _respellings() -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern, re.IGNORECASE), plain) for pattern, plain in lexicon.RESPELLINGS]


@functools.cache
def _word_pattern() -> regex.Pattern[str]:
    return regex.compile(
        rf"""(?V1x) (?P<negation>{lexicon.UNSPACED_NEGATIONS}) | [[{UNSPACED}]&&\p{{L}}]\p{{M}}*
        | [[\p{{L}}\p{{M}}_]--[{UNSPACED}]]+(?:\+\+|\#(?!\w))? | [<>≤≥≠]
        | (?P<mark>[,;:|—、。?] | (?<=\p{{Ll}}{{3}})\.(?=[ ]\p{{Lu}}))"""
    )
