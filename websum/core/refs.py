"""Citations such as `ws:3f9a1c2b7d@2#b7-9`: a document, its version, and optionally some of its blocks."""

from __future__ import annotations

import re
from dataclasses import dataclass

from websum.core.errors import UsageError

REF_PATTERN = re.compile(
    r"ws:(?P<document>[0-9a-f]{10})(?:@(?P<version>\d{1,9}))?"
    r"(?:#b(?P<first>\d{1,9})(?:[-–]b?(?P<last>\d{1,9})|\+(?P<offset>\d{1,9}))?)?",
    re.IGNORECASE | re.ASCII,
)
_WRAPPING = " \t\r\n\ufeff<>[]()\"'`.,;"


@dataclass(frozen=True, slots=True)
class Ref:
    """A saved page, or some blocks of one version of it."""

    document: str
    version: int | None = None  # None is the newest.
    first: int | None = None  # Blocks count from 1, and a range includes both ends.
    last: int | None = None
    offset: int | None = None  # `#b7+300` reads on from inside a block that outgrew a very small budget.

    def __str__(self) -> str:
        text = f"ws:{self.document}" + ("" if self.version is None else f"@{self.version}")
        if self.first is None:
            return text
        if self.offset is not None:
            return f"{text}#b{self.first}+{self.offset}"
        return f"{text}#{block_label(self.first, self.last or self.first)}"


def block_label(first: int, last: int) -> str:
    return f"b{first}" if first == last else f"b{first}-{last}"


def is_ref(text: str) -> bool:
    """Whether `text` is meant as a ref, well formed or not."""
    return re.match(r"ws:(?!//)", text.lstrip(_WRAPPING), re.IGNORECASE) is not None


def parse_ref(text: str) -> Ref:
    """Read a ref as a model or a person may write it, in brackets or quotes and in any letter case."""
    found = REF_PATTERN.fullmatch(text.strip(_WRAPPING))
    if found:
        version, first, last, offset = (
            None if part is None else int(part) for part in found.group("version", "first", "last", "offset")
        )
        if last is None and offset is None:
            last = first
        if first is None or 1 <= first <= (first if last is None else last):
            return Ref(found["document"].lower(), version, first, last, offset)
    raise UsageError(
        "bad_ref",
        f"{text.strip()[:60]!r} is not a ref.",
        "Copy one from a reply, such as ws:3f9a1c2b7d@2#b7-9, or pass the page's URL.",
    )
