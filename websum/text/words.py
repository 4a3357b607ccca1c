"""Text as comparable words: one spelling for case, accents and identifiers, stems, and pairs for unspaced scripts."""

from __future__ import annotations

import re
import threading
import unicodedata
from functools import lru_cache
from typing import Any

import regex
import snowballstemmer

from websum.text.links import strip_links
from websum.text.scripts import KOREAN, UNSPACED, is_unspaced
from websum.text.stop_words import STOP_WORDS, UNSPACED_STOP_WORDS

_UNSPACED = UNSPACED + KOREAN
_IS_HAN = regex.compile(r"\p{Han}")
# `\w` of `re` would cut Hindi and Thai words at their vowel marks.
_WORD = regex.compile(rf"(?V1)[[{_UNSPACED}]&&[\p{{L}}\p{{M}}]]+|[[\p{{L}}\p{{M}}\p{{N}}_]--[{_UNSPACED}]]+")
_IDENTIFIER_PART = regex.compile(r"\p{Lu}{2,}s?(?!\p{Ll})|\p{Lu}?[^\p{Lu}\p{N}_]+|\p{Lu}|\p{N}+")
# Accents, Hebrew and Arabic vowel points, the Arabic stretch, soft hyphens and joiners: people type without them.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0640\u093c\u00ad\u200c\u200d]")
_UNSPACED_STOP = re.compile("|".join(UNSPACED_STOP_WORDS))
_LONGEST_STEMMED = 40
_LANGUAGE_OF_SCRIPT = {
    "CYRILLIC": "ru", "GREEK": "el", "ARABIC": "ar", "DEVANAGARI": "hi", "TAMIL": "ta", "ARMENIAN": "hy",
}  # fmt: skip
_STEMMER_NAMES = {
    "ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german", "el": "greek", "en": "english",
    "es": "spanish", "et": "estonian", "eu": "basque", "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi",
    "hu": "hungarian", "hy": "armenian", "id": "indonesian", "it": "italian", "lt": "lithuanian", "nl": "dutch",
    "no": "norwegian", "pl": "polish", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sv": "swedish",
    "ta": "tamil", "tr": "turkish",
}  # fmt: skip
_LATIN_LANGUAGES = _STEMMER_NAMES.keys() - _LANGUAGE_OF_SCRIPT.values()
_stemming = threading.Lock()  # A stemmer holds state.


def fold(text: str) -> str:
    """One spelling for `LogNormal` and `log_normal`, `Café` and `cafe`, and full-width forms. Lines are kept."""
    if text.isascii():
        return text.lower().replace("_", "")
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).replace("ı", "i").replace("_", "")


def words(text: str) -> list[str]:
    """Words and identifiers as written. A run of an unspaced script is one word."""
    found: list[str] = _WORD.findall(
        text if text.isascii() else unicodedata.normalize("NFKC", text).replace("\xad", "")
    )
    return [word for word in found if word.strip("_")]


def identifier_parts(word: str) -> list[str]:
    """Split a name such as `readFileSync` into read, File and Sync. A plain word has no parts."""
    if word.isalpha() and word[1:].islower():
        return []
    parts: list[str] = _IDENTIFIER_PART.findall(word)
    return parts if len(parts) > 1 else []


def character_groups(run: str) -> list[str]:
    """What stands in for words in an unspaced run: each pair of characters, and each Han character alone."""
    groups = []
    for piece in map(fold, _UNSPACED_STOP.split(run)):
        groups += [piece[at : at + 2] for at in range(len(piece) - 1)]
        groups += [character for character in piece if len(piece) == 1 or _IS_HAN.match(character)]
    return groups


def stem(word: str, language: str = "en") -> str:
    """The folded stem. `language` decides for Latin letters; any other script has its own stemmer."""
    return fold(word) if len(word) > _LONGEST_STEMMED else _stem(word, language)


def english_stems(lowered: list[str]) -> list[str]:
    """The same for a whole vocabulary of plain lower-case words, in one call."""
    with _stemming:
        stems: list[str] = _stemmer("en").stemWords(lowered)
    return stems


@lru_cache(maxsize=20_000)
def _stem(word: str, language: str) -> str:
    script = "LATIN" if word.isascii() else unicodedata.name(word[0], "").partition(" ")[0]
    language = _LANGUAGE_OF_SCRIPT.get(script) or (language if language in _LATIN_LANGUAGES else "en")
    lowered = fold(word) if language == "en" else word.replace("İ", "i").lower().replace("_", "")
    with _stemming:
        return fold(_stemmer(language).stemWord(lowered) or lowered)


@lru_cache
def _stemmer(language: str) -> Any:
    """PyStemmer's if that is installed, or else a slower one in Python. They may differ, so no stem is saved."""
    stemmer = snowballstemmer.stemmer(_STEMMER_NAMES[language])
    stemmer.maxCacheSize = 0  # PyStemmer's own cache would only repeat that of `_stem`.
    return stemmer


def guess_language(text_words: list[str], expected: str = "") -> str:
    """The language whose stop words are most seen. One word alone does not outvote `expected`, or else English."""
    lowered = {word.lower() for word in text_words}
    expected = expected.strip().lower().replace("_", "-").partition("-")[0] or "en"
    votes = {language: float(len(lowered & stop_words)) for language, stop_words in STOP_WORDS.items()}
    for language in _LANGUAGE_OF_SCRIPT.values():  # No other language can be meant by a word in these scripts.
        votes[language] = 2 * votes.get(language, 0)
    votes[expected] = votes.get(expected, 0) + 1.5
    return max(votes, key=votes.__getitem__)


def is_stop_word(word: str, language: str) -> bool:
    """Capitals mark a keyword or a name, as in `IF`, `ON` and `WHO`."""
    return word.lower() in STOP_WORDS.get(language, ()) and not (len(word) > 1 and word.isupper())


def terms(text: str) -> list[str]:
    """The stems of `text` in order, without stop words or link targets. An identifier also gives its parts."""
    found = words(strip_links(text.lower() if text.isupper() else text))
    language = guess_language(found)
    stems = []
    for word in found:
        if is_unspaced(word):
            stems += character_groups(word)
        elif not is_stop_word(word, language):
            # Texts are compared with each other, so a guess at the language must not change a word's stem.
            stems += [stem(piece) for piece in (word, *identifier_parts(word))]
    return [found_stem for found_stem in stems if found_stem]
