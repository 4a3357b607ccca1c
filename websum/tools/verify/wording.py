"""A sentence as words, numbers, negations and marks, in clauses."""

from __future__ import annotations

import functools
import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal, NamedTuple

import regex

from websum.text.dates import dates_in
from websum.text.numbers import ORDINAL, WrittenNumber, numbers_in
from websum.text.scripts import UNSPACED
from websum.text.words import guess_language, is_stop_word, stem, words
from websum.tools.verify import lexicon

Kind = Literal["word", "number", "qualifier", "negation", "filler", "mark"]
UNSPACED_LANGUAGE = "zh"  # Stands for them all.
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_TYPOGRAPHY = (
    (r"[’‘ʼ]", "'"),
    (r"[‐‑]", "-"),
    (r"<br>", "; "),
    (r"(?<![\w`])\[\^?\d{1,3}\]|<sup>\\?\[\d{1,3}\\?\]</sup>|\\\[\d{1,3}\\\]|\[\^\d{1,3}\]", ""),  # Footnotes.
    (r"</?su[bp]>|\\(?=\W)|\*+|[\xad\u200b-\u200f\u2060\ufeff]", ""),
    (r"\s+", " "),
)


class Token(NamedTuple):
    kind: Kind
    text: str  # As written.
    key: str  # Equal for the forms of a word and the spellings of a number.
    clause: int = 0
    number: WrittenNumber | None = None
    is_name: bool = False

    @property
    def lower(self) -> str:
        return self.text.casefold()

    @property
    def unit(self) -> str:
        return self.number.unit if self.number else ""

    @property
    def is_year(self) -> bool:
        return len(self.text) == 4 and self.text.isdigit() and "1500" < self.text < "2100"

    @property
    def is_content(self) -> bool:
        return self.kind in ("word", "number", "qualifier")


class Wording:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.keys = frozenset(token.key for token in tokens if token.is_content)

    @classmethod
    def of(cls, text: str, language: str) -> Wording:
        return cls.joined([_tokens(_respelled(text), language)])

    @classmethod
    def joined(cls, sentences: Iterable[Iterable[Token]]) -> Wording:
        tokens, clause = list[Token](), 0
        for sentence in sentences:
            for token in [*[Token("mark", ".", ".")] * bool(tokens), *sentence]:
                clause += token.lower in lexicon.CLAUSE_STARTS
                tokens.append(Token(*token[:3], clause, *token[4:]))
        return cls(tokens)

    @functools.cached_property
    def spoken(self) -> list[Token]:
        return [token for token in self.tokens if token.kind != "mark"]

    @functools.cached_property
    def content(self) -> list[Token]:
        return [token for token in self.tokens if token.is_content]

    @functools.cached_property
    def clauses(self) -> dict[int, Wording]:
        return {number: Wording(list(run)) for number, run in groupby(self.tokens, lambda token: token.clause)}

    @functools.cached_property
    def spelling(self) -> str:
        """Equal for texts that differ only in case, spacing, punctuation and markup."""
        return "".join(f"\0{token.lower}{token.unit}" for token in self.spoken) + "\0"

    @functools.cached_property
    def denials(self) -> dict[int, Token]:
        """The place of each negation, and the word that it bears on: the next in its clause, or else the nearest."""
        denials = {}
        for at, negation in ((at, token) for at, token in enumerate(self.tokens) if token.kind == "negation"):
            after = (token for token in self.tokens[at:] if token.clause == negation.clause)
            if denied := next((t for t in (*after, *self.tokens[at::-1], *self.tokens[at:]) if t.is_content), None):
                denials[at] = denied
        return denials

    def of_kind(self, kind: Kind) -> list[Token]:
        return [token for token in self.tokens if token.kind == kind]

    def has(self, *lowered: str) -> bool:
        return any(token.lower in lowered for token in self.tokens)

    def word_after(self, token: Token) -> str:
        after = self.tokens[self.tokens.index(token) + 1 :][:1]
        return after[0].key if after and after[0].kind == "word" else ""

    def like(self, clause: Wording, key: str) -> list[Wording]:
        """Of the clauses that hold `key`, those that share the most with `clause`."""
        shared = {own: len(own.keys & clause.keys) for own in self.clauses.values() if key in own.keys}
        most = max(shared.values(), default=0)
        return [own for own, count in shared.items() if count == most]


def triples(tokens: list[Token]) -> Iterator[tuple[Token, Token, Token]]:
    return zip(tokens, tokens[1:], tokens[2:], strict=False)


def language_of(text: str, expected: str = "") -> str:
    sample = text[:5000]
    if len(re.findall(f"[{UNSPACED}]", sample)) * 5 > len(sample):
        return UNSPACED_LANGUAGE
    return guess_language(words(sample), "" if expected == UNSPACED_LANGUAGE else expected)


@functools.cache
def _respellings() -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern, re.IGNORECASE), plain) for pattern, plain in (*_TYPOGRAPHY, *lexicon.PHRASES)]


@functools.cache
def _word_pattern() -> regex.Pattern[str]:
    return regex.compile(
        rf"""(?V1x) (?P<negation>{lexicon.UNSPACED_NEGATIONS}) | [[{UNSPACED}]&&\p{{L}}]\p{{M}}*
        | [[\p{{L}}\p{{M}}_]--[{UNSPACED}]]+(?:\+\+|\#(?!\w))? | [<>≤≥≠]
        | (?P<mark>[,;:|—、。?] | (?<=\p{{Ll}}{{3}})\.(?=[ ]\p{{Lu}}))"""
    )


def _respelled(text: str) -> str:
    # NFKC would turn 10² into 102 and 1½ into 11⁄2.
    text = unicodedata.normalize("NFKC", re.sub(r"[²³¹¼-¾⁰-⁹⅐-⅞]+|<sup>", r"^\g<0>", html.unescape(text)))
    for pattern, plain in _respellings():
        text = pattern.sub(plain, text)
    return text


def _tokens(text: str, language: str) -> Iterator[Token]:
    """A date gives its month, day and year in that order, so that its spelling and a missing part do not matter."""
    position = 0
    for written in [*(found for found in dates_in(text) if not found.is_ambiguous), None]:
        stretch, at = text[position : written.start if written else None], 0
        for number in numbers_in(stretch, language):
            yield from _words(stretch[at : number.start], language, opens=position + at == 0)
            kind: Kind = "number" if not number.is_vague else "qualifier" if number.unit == ORDINAL else "word"
            yield Token(kind, stretch[number.start : number.end], number.value, number=number)
            at = number.end
        yield from _words(stretch[at:], language, opens=position + at == 0)
        if written:
            position = written.end
            yield Token("word", text[written.start : position], stem(_MONTHS[written.month - 1]), is_name=True)
            yield from (Token("number", str(part), str(part)) for part in (written.day, written.year) if part)


def _words(text: str, language: str, *, opens: bool) -> Iterator[Token]:
    for at, found in enumerate(_word_pattern().finditer(text)):
        if found["mark"] or found["negation"]:
            yield Token("mark" if found["mark"] else "negation", found[0], found[0])
        elif word := found[0].strip("_"):
            yield _word(word, language, opens and not at)


@functools.lru_cache(maxsize=20_000)
def _word(word: str, language: str, is_first: bool) -> Token:
    lower = word.casefold()
    is_foreign = language != "en" or lower not in lexicon.ALSO_ENGLISH  # A short text's language is often mistaken.
    if (lower in lexicon.NEGATIONS and (lower, language) != ("no", "pt")) or (  # There it means "in the".
        is_foreign and lower in lexicon.OTHER_NEGATIONS
    ):
        return Token("negation", word, lower)
    is_name = "_" in word or (word != lower and not (is_first and word.istitle()))
    if (group := (lexicon.LIMITS.get(lower) or lexicon.ABSOLUTES.get(lower))) and not (is_name and word.istitle()):
        return Token("qualifier", word, f"~{group}")
    is_small = lower in lexicon.FILLERS or is_stop_word(word, language) or "\u3041" <= word[0] <= "\u309f"  # Hiragana.
    if is_small and lower != "may":
        return Token("filler", word, lower)
    return Token("word", word, stem(word), is_name=is_name)
