"""Tables of contents and link lists, which name a subject in few words and would outrank the section they point to."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from websum.excerpt.rank.index import LINK_END
from websum.excerpt.rank.units import TextUnit
from websum.runtime.deadline import checkpoint

_LABEL = re.compile(rb"\[[^\[\]]*+\]" + LINK_END)
_LEADER = re.compile(rb"\. ?\. ?\. ?\. *\d+ *$", re.MULTILINE)  # The dots before a page number.
_ALL_BUT_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalpha() and byte != ord("\n"))
_MOSTLY = 0.6


def find_signposts(units: Sequence[TextUnit], texts: Sequence[bytes], headings: Iterable[bytes]) -> frozenset[int]:
    """The numbers of such units. `texts` and `headings` come from a TextIndex."""
    titles = {heading.translate(None, _ALL_BUT_LETTERS) for heading in headings} - {b""}

    def is_signpost(unit: TextUnit, text: bytes) -> bool:
        checkpoint()
        if unit.kind == "heading":  # It has no text below it.
            return True
        if text.count(LINK_END) > 1 and sum(map(len, _LABEL.findall(text))) > _MOSTLY * len(text.replace(b"  ", b"")):
            return True
        if unit.kind == "list":  # Links within a page are often lost, and the headings' words remain.
            lines = text.translate(None, _ALL_BUT_LETTERS).split()
            if len(lines) > 1 and sum(map(titles.__contains__, lines)) > _MOSTLY * len(lines):
                return True
        return (b"...." in text or b". . . ." in text) and len(_LEADER.findall(text)) > 1

    pairs = enumerate(zip(units, texts, strict=False))
    return frozenset(number for number, (unit, text) in pairs if unit.kind != "code" and is_signpost(unit, text))
