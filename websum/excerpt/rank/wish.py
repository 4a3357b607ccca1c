"""What the wording of a question says about the extent of its answer."""

from __future__ import annotations

import re
from typing import Literal

# "every" is a list that was asked for in so many words, and "list" one that the wording only suggests.
Wish = Literal["", "every", "list", "signature", "section"]

_LISTED = (
    "(?:option|parameter|param|argument|arg|attribute|field|method|value|flag|type|code|variable|format|mode|key|"
    "setting|command|subcommand|operator|event|error|exception|step|constant|function|level|member|endpoint|header|"
    "keyword|column|kind|action|directive|hook|state|requirement|ingredient|propert(?:y|ie))"
)
_FEW_WORDS = r"(?:\S+\ ){0,3}?"
_CLAUSE_START = r"(?:^|[.?!;:,]\s|\b(?:and|please|you)\ )"
_WORDINGS: dict[Wish, str] = {
    "section": r"""\b(?:all|full|complete|whole|entire)\ (?:the\ )?
        (?:details|documentation|docs|description|entry|text)\b""",
    "every": rf"""{_CLAUSE_START} (?:list|enumerate) \ (?:all|every|each|the|its|their|of|out|{_FEW_WORDS}\w+s)\b
        | (?:^|\b(?:are|give|show|get|extract|name|return|find|me|with|including)\ ) (?:all|every)\b
            (?!\ (?:the\ )?(?:details|info))
        | \b(?:full|complete|whole|entire)\ (?:list|table|set)\b
        | \b(?:alle|aufzählen|tous\ les|toutes\ les|todos\ los|todas\ las|перечисли\w*)\b
        | 列出 | 所有 | 一覧 | すべての""",
    "signature": r"\b(?:signatures?|synopsis|prototype\ of|syntax|constructor)\b",
    "list": rf"""\b(?:what|which)\ (?:are\ )?{_FEW_WORDS}{_LISTED}s\b | \b{_LISTED}s\ (?:of|for)\b
        | \b(?:available|supported|possible|allowed|valid|accepted)\ {_FEW_WORDS}{_LISTED}s\b | \b{_LISTED}s\W*$""",
}
_PATTERNS = {wish: re.compile(wording, re.IGNORECASE | re.VERBOSE) for wish, wording in _WORDINGS.items()}
# Such a word may only say where a list or a signature is, so it counts last.
_NAMES_A_SECTION = re.compile(r"\b(?:section|chapter|appendix|everything (?:about|on))\b", re.IGNORECASE)


def wish_of(question: str) -> Wish:
    otherwise: Wish = "section" if _NAMES_A_SECTION.search(question) else ""
    return next((wish for wish, pattern in _PATTERNS.items() if pattern.search(question)), otherwise)
