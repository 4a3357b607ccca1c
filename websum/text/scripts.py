"""The scripts in which no space marks the end of a word."""

from __future__ import annotations

import re

# These ranges go inside a character class: Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han, with their punctuation.
UNSPACED = (
    "\u0e00-\u109f\u1780-\u17ff\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff"
    "\uff01-\uff0f\uff1a-\uff20\uff5b-\uff9f\U00020000-\U000323af"
)
# Korean has spaces, but joins particles to its words, so a word may end anywhere there too.
KOREAN = "\u1100-\u11ff\u3130-\u318f\uac00-\ud7ff"

_STARTS_UNSPACED = re.compile(f"[{UNSPACED}]")
_STARTS_KOREAN = re.compile(f"[{KOREAN}]")


def is_unspaced(text: str, *, or_korean: bool = True) -> bool:
    """Whether `text` begins in such a script."""
    return not text.isascii() and bool(_STARTS_UNSPACED.match(text) or (or_korean and _STARTS_KOREAN.match(text)))
