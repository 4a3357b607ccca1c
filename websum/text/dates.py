"""The dates in a text, however they are spelled."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

# English, German, French, Spanish, Italian, Portuguese and Dutch. Any start of a name that is no other's stands for it.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz maerz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}

_YEAR = r"(?P<year>[12]\d{3})(?!\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?(?!\d)"
_NAME = r"(?<![^\W\d_])(?P<name>[^\W\d_]{3,10})(?![^\W\d_])"
_GAP = r"[\s.,/-]{0,3}(?:(?:of|de) )?"
# The fullest first: where two overlap, the earlier of this list is meant.
_SPELLINGS = (
    rf"{_YEAR}(?:(?P<mark>[-/. ])|\s?[年년]\s?)(?P<month>\d\d?)(?(mark)(?P=mark)|\s?[月월]\s?){_DAY}[日일]?",
    rf"(?P<day>\d\d?)(?P<mark>[-/.]|\. )(?P<month>\d\d?)(?P=mark){_YEAR}",
    rf"{_DAY}{_GAP}{_NAME}{_GAP}{_YEAR}",
    rf"{_NAME}{_GAP}{_DAY}{_GAP}{_YEAR}",
    rf"{_YEAR}[ /-]{_NAME}[ /-]{_DAY}",
    rf"{_NAME}\.?,?[ -](?:(?:of|de) )?{_YEAR}",
    rf"{_DAY}\.? (?:of )?{_NAME}",
    rf"{_NAME}\.? {_DAY}(?![.,:]\d)",
)


class WrittenDate(NamedTuple):
    """`text[start:end]`. A year or day that is not given is 0."""

    year: int
    month: int
    day: int
    start: int
    end: int
    is_ambiguous: bool = False  # Day and month may be the other way round, as in 03/04/2026.

    def includes(self, year: int, month: int, day: int) -> bool:
        """Whether it can be that date. A 0 asks nothing of its part."""
        readings = [self[:3], *[(self.year, self.day, self.month)] * self.is_ambiguous]
        return any(all(part in (0, own) for part, own in zip((year, month, day), r, strict=True)) for r in readings)


def dates_in(text: str) -> list[WrittenDate]:
    """Return the dates in a text, in order. Each has a month, and a day or a year."""
    found: list[WrittenDate] = []
    taken: set[int] = set()
    for written in _candidates(text) if re.search(r"\d", text) else ():
        if taken.isdisjoint(span := range(written.start, written.end)):
            taken.update(span)
            found.append(written)
    return sorted(found, key=lambda written: written.start)


def iso_date(text: str) -> str:
    """The first day that a short `text` names, or "" if it names none or, like 03/04/2026, could name two."""
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)", r"\1-\2-\3 ", " ".join(text[:200].split()))
    days = (written for written in dates_in(text) if written.year and written.day and not written.is_ambiguous)
    return next((date(*written[:3]).isoformat() for written in days), "")


def first_day(text: str) -> date:
    """The start of the day, month or year that someone typed. Raises ValueError, with the cause."""
    text = text.strip()
    if day := iso_date(text):
        return date.fromisoformat(day)
    if numeric := re.fullmatch(r"([12]\d{3})(?:[-/. ](0?[1-9]|1[0-2]))?", text):
        return date(int(numeric[1]), int(numeric[2] or 1), 1)
    for written in dates_in(text[:200].title()):
        if written.is_ambiguous:
            raise ValueError(f"{text[:40]} may have the day or the month first; write it as YYYY-MM-DD")
        if written.year and written.end - written.start == len(text):
            return date(written.year, written.month, 1)
    raise ValueError("expected a date such as 2025-03-31")


@functools.cache
def _patterns() -> list[re.Pattern[str]]:
    return [re.compile(rf"(?<!\d)(?<!\d[.,]){spelling}", re.IGNORECASE) for spelling in _SPELLINGS]


def _candidates(text: str) -> Iterator[WrittenDate]:
    for pattern in _patterns():
        position = 0
        while found := pattern.search(text, position):
            if written := _read(found):
                yield written
            position = found.end() if written else found.start() + 1


def _read(found: re.Match[str]) -> WrittenDate | None:
    """Turn a match into a date, or return None if it only looks like one."""
    parts = found.groupdict()
    year, day, name = int(parts.get("year") or 0), int(parts.get("day") or 0), parts.get("name")
    if name and not (year and day) and not name[0].isupper():  # "5 may fail", "2 out of 3"
        return None
    month = _MONTHS.get(name.lower(), 0) if name else int(parts["month"])
    is_ambiguous = False
    if not name and found.start("day") < found.start("year"):
        is_ambiguous = day != month and max(day, month) <= 12 and "." not in parts["mark"]  # Dots put the day first.
        day, month = (month, day) if month > 12 else (day, month)
    try:
        date(year or 2000, month, day if "day" in parts else 1)
    except ValueError:
        return None
    return WrittenDate(year, month, day, found.start(), found.end(), is_ambiguous)
