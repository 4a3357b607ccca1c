"""Reads the rows of a source strictly: a row of an unexpected form is counted, and never guessed at."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

# What reading a changed format raises. From one row it skips the row; from a parser it fails the source.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Parsed(Generic[Value]):
    """What a parser read, and how many rows it had to skip."""

    value: Value
    unreadable: int = 0


def read_rows(rows: object, read: Callable[[Any], Value], *, at_least_one: bool = False) -> Parsed[list[Value]]:
    """Read each row, and count those that cannot be read. It raises if that is all of them.

    `at_least_one` is for a list that is never rightly empty.
    """
    if not isinstance(rows, list):
        raise TypeError("not a list of rows")
    values, unreadable = [], 0
    for row in rows:
        try:
            values.append(read(row))
        except MALFORMED:
            unreadable += 1
    if (unreadable or at_least_one) and not values:
        raise ValueError("no row is readable")
    return Parsed(values, unreadable)


def optional_text(value: object, limit: int = 300) -> str:
    """Return text on one line, so that it cannot pose as another row. Past `limit` it is cut at a word."""
    if value is None:
        return ""
    if not isinstance(value, str):
        raise TypeError("not text")
    line = " ".join(_UNPRINTABLE.sub(" ", value).split())
    return line if len(line) <= limit else line[:limit].rsplit(" ", 1)[0] + "…"


def text(value: object, limit: int = 300) -> str:
    """Do as `optional_text` does, for a field that must not be empty."""
    if line := optional_text(value, limit):
        return line
    raise ValueError("empty")


def matching(pattern: str, value: object) -> str:
    """Return `value`, if it is text that matches the whole of `pattern`."""
    if isinstance(value, str) and re.fullmatch(pattern, value, re.ASCII):
        return value
    raise ValueError(f"does not match {pattern}")


def number(value: object) -> Decimal:
    """Return a JSON number, or plain decimal digits. NaN, infinity and booleans are not numbers."""
    if isinstance(value, str):
        return Decimal(matching(r"-?\d{1,20}(\.\d{1,20})?", value.strip()))
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise TypeError("not a number")
    return Decimal(str(value))


def moment(value: object) -> datetime:
    """Return an ISO 8601 time that says its zone."""
    parsed = datetime.fromisoformat(matching(r"(19|20|21)\d\d-.*", value))
    if parsed.tzinfo is None:
        raise ValueError("no time zone")
    return parsed
