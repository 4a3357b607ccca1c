"""The words that the search index holds for a text, in any script.

FTS5 can delete a row only when given the words it was added with, so `indexed_words` is part of the on-disk format:
changing it takes a migration that rebuilds the index. For that reason it shares no code with `websum.text`, and it uses
the Unicode 3.2 tables, which are the same in every Python. FTS5 does the rest: splitting, case and English stems.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from unicodedata import ucd_3_2_0

HEADING_MARK = "\ue000"  # Makes a heading's word a word of its own, which is rare even where the plain one is common.

_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
# Accents, Hebrew and Arabic vowel points, the tatweel, soft hyphens and joiners: people leave them out when they type.
_OPTIONAL = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\u0670\u00ad\u200c\u200d\ue000]"
)
_PLAIN_LETTERS = str.maketrans(
    {"ß": "ss", "ẞ": "ss", "ı": "i", "ø": "o", "Ø": "o", "ł": "l", "Ł": "l", "đ": "d", "Đ": "d"}
)
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not mark the ends of words.
UNSPACED = re.compile(
    "[\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u3096\u30a1-\u30fa\u30fc"
    "\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U000323af]+"
)
_WORD = re.compile(r"[^\x00-/:-@\[-`{-\xbf\u060c\u061f\u0964\u0965\u2000-\u2bff\u3000-\u3004\u3008-\u303f\u30fb]+")
_SURROGATES = re.compile("[\ud800-\udfff]")


def indexed_words(text: str, headings: Iterable[str]) -> str:
    marked = (HEADING_MARK + word for heading in headings for word in split_words(_LINK_TARGET.sub(" ", heading)))
    return " ".join([_fold(_LINK_TARGET.sub(" ", text)), *marked])


def split_words(text: str) -> list[str]:
    return _WORD.findall(_fold(text))


def _fold(text: str) -> str:
    return text if text.isascii() else UNSPACED.sub(_pairs, _NON_ASCII.sub(_plain, text))


def _plain(run: re.Match[str]) -> str:
    letters = _OPTIONAL.sub("", ucd_3_2_0.normalize("NFKD", _SURROGATES.sub(" ", run[0])))
    return ucd_3_2_0.normalize("NFC", letters).translate(_PLAIN_LETTERS)


def _pairs(run: re.Match[str]) -> str:
    """Overlapping pairs, then the last character alone, so that every character starts a word."""
    return f" {' '.join(run[0][start : start + 2] for start in range(len(run[0])))} "
