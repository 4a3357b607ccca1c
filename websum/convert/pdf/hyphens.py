"""How two lines of a paragraph join. A hyphen at the break may belong to the word, and the document itself tells."""

from __future__ import annotations

import re
from collections import Counter

from websum.convert.pdf.layout import TextLine

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN = re.compile(r"([^\W\d_]+)-$")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1780-\u17ff\u2e80-\u9fff\uff00-\uffef]")
_OPEN_ADDRESS = re.compile(r"(?:https?:|www\.)(?:\S*[/=_&?#%-])?$")
_PREFIXES = ("under", "over", "inter", "with", "there", "where", "some", "every", "through", "counter", "super")
_CONJUNCTIONS = ("and", "or", "und", "oder", "en", "og", "och")


class Joiner:
    def __init__(self, lines: list[TextLine]) -> None:
        whole_words = []
        is_rest = False
        for line in lines:
            words = _WORD.findall(line.text.lower())
            is_broken = line.text.endswith("-")
            whole_words += words[is_rest : len(words) - is_broken]
            is_rest = is_broken
        self._seen = Counter(whole_words)

    def seam(self, before: str, after: str) -> tuple[int, str]:
        """How many characters to drop from the end of `before`, and what to put between the two."""
        last_word = before[-200:].rpartition(" ")[2]
        if _OPEN_ADDRESS.search(last_word) and not after[0].isupper():
            return 0, ""
        broken, rest = _BROKEN.search(last_word), _WORD.match(after)
        if broken and rest:
            head, tail = broken[1].lower(), rest[0].lower().partition("-")[0]
            if tail in _CONJUNCTIONS and not self._seen[head + tail]:  # "pre- and post-war"
                return 0, " "
            is_new_word = after[0].isupper() and not broken[1].isupper()
            return int(self._is_one_word(head, tail, is_new_word)), ""
        is_dash = len(last_word) > 1 and last_word.endswith(("-", "–", "—"))
        return 0, "" if is_dash or (_UNSPACED.match(before[-1]) and _UNSPACED.match(after[0])) else " "

    def _is_one_word(self, head: str, tail: str, is_new_word: bool) -> bool:
        joined, hyphenated = self._seen[head + tail], self._seen[f"{head}-{tail}"]
        if joined or hyphenated:
            return joined >= hyphenated
        head_is_word = len(head) > 3 and self._seen[head] and head not in _PREFIXES
        tail_is_word = len(tail) > 6 or (len(tail) > 3 and self._seen[tail])
        return not (is_new_word or (head_is_word and tail_is_word) or len(head) == 1)
