"""A token count that needs no vocabulary, and errs high so that a reply measured with it still fits."""

from __future__ import annotations

import math
import re

# Each match of a pattern costs so many tokens. A character may count under several.
_COSTS = tuple(
    (re.compile(pattern), tokens)
    for pattern, tokens in (
        (r"[A-Z]?[a-z]+|[A-Z]+", 1.12),
        (r"[a-z]{3}|(?<=[a-zA-Z0-9])[A-Z]", 0.2),
        # English words are mostly one token each. These are signs of English, and then of other spellings.
        (r" (?:the|and|of|that|with|this|are|for|you|which|from|is|to) [a-z]{5}", -1.5),
        (r"[bcdfghj-np-tv-xz]{3}", 0.45),
        (r"[jqxz]|[kvw][aiouy]|aa|ii|uu|y[b-df-np-tv-z]|[aiou]\b", 1.15),
        (r"[a-z]{4}(?=[a-z]{12})|[A-Z]{4}(?=[A-Z]{12})", 2.5),  # No vocabulary shortens a very long run of letters.
        (r"[0-9]{1,3}", 1.1),
        (r"[!-/:-@\[-`{-~]+|[\x00-\x08\x0b-\x1f\x7f]", 1.0),
        (r"[!-/:-@\[-`{-~]{3}", 2.0),
        (r"\n{1,2}|\t{1,4}| {2,16}| (?![!-/:-~\u0370-\u06ff\u0900-\u0dff])", 1.1),
        (r"[\u0400-\u045f\u0621-\u0652]", 0.65),  # Cyrillic and Arabic
        (r"[\u0386-\u03ce\u0531-\u0587\u05d0-\u05ea\u0900-\u09ff\u0b80-\u0d7f\u0e01-\u0e5b\u10d0-\u10ff]", 0.7),
        (r"[\u3041-\u30ff\u3000-\u3002\uff08-\uff1f\u2013-\u2026\u0a00-\u0aff\u0d80-\u0dff\u1780-\u17ff]", 1.1),
        (r"[\u4e00-\u9fff\uac00-\ud7a3\xc0-\u017f\u1ea0-\u1ef9]", 1.5),  # Han, Hangul and accented Latin
    )
)
_MARGIN = 1.05
_LISTED = re.compile("(?:{}|[\x00-\x7f])+".format("|".join(p.pattern for p, _ in _COSTS[-4:])))


def estimate_tokens(text: str) -> int:
    listed = sum(len(pattern.findall(text)) * tokens for pattern, tokens in _COSTS)
    others = len(_LISTED.sub("", text).encode(errors="replace"))  # A token for each byte is the worst case.
    return min(math.ceil(listed * _MARGIN) + others, len(text.encode(errors="replace")))
