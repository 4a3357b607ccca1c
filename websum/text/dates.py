"""Dates as authors write them in front matter, turned into ISO 8601."""

from __future__ import annotations

import contextlib
import re
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPELLINGS = (
    r"(?P<year>\d{4})[-/.]?(?P<month>\d\d?)[-/.]?(?P<day>\d\d?)",
    r"(?P<day>\d\d?)(?:st|nd|rd|th)?[ -](?P<month>[a-z]{3})[a-z]*[.,]*[ -](?P<year>\d{4})",
    r"(?P<month>[a-z]{3})[a-z]*\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
)


def iso_date(text: str) -> str:
    """The day that `text` names, or "" if it names none or, like 03/04/2026, could name two."""
    for spelling in _SPELLINGS:
        if found := re.search(rf"\b{spelling}", text[:100].lower()):
            with contextlib.suppress(ValueError):
                month = int(found["month"]) if found["month"].isdigit() else _MONTHS.index(found["month"]) + 1
                return date(int(found["year"]), month, int(found["day"])).isoformat()
    return ""
