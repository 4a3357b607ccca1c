"""Ages and sizes, as people type and read them."""

from __future__ import annotations

import re
import time
from datetime import datetime

from websum.core.errors import UsageError

_DAY = 86400
_SECONDS = {
    name: seconds
    for names, seconds in {
        "s sec second": 1,
        "min minute": 60,
        "h hr hour": 3600,
        "d day": _DAY,
        "w wk week": 7 * _DAY,
        "mo month": 30 * _DAY,
        "y yr year": 365 * _DAY,
    }.items()
    for name in names.split()
}
_BYTES = {"b": 1, "byte": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}


def parse_age(text: str) -> float:
    """Seconds, from `30d`, `2 weeks` or a date. A bare number and `m` are refused, as a wrong guess deletes pages."""
    if (seconds := _quantity(text, _SECONDS)) is not None:
        return seconds
    if date := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)([T ].*)?", text.strip().upper()):
        try:
            return (
                time.time()
                - datetime.fromisoformat(f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}{date[4] or ''}").timestamp()
            )
        except (ValueError, OSError, OverflowError):
            pass
    hint = "Give a number with s, min, h, d, w, mo or y, such as 30d, or a date such as 2026-01-31."
    raise UsageError("bad_age", f"{text[:40]!r} is not an age with a clear unit.", hint)


def parse_size(text: str) -> int:
    if (size := _quantity(text, _BYTES)) is None:
        raise UsageError("bad_size", f"{text[:40]!r} is not a size with a unit.", "Write it like 500MB or 1.5GB.")
    return int(size)


def show_size(size: int) -> str:
    unit, factor = next(((unit, f) for unit, f in (("GB", 10**9), ("MB", 10**6)) if size >= f), ("kB", 1000))
    return f"{size / factor:.1f} {unit}"


def _quantity(text: str, units: dict[str, int]) -> float | None:
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?|\.\d+) *([a-z]+)", text.strip().lower(), re.ASCII)
    if not found:
        return 0 if text.strip() == "0" else None
    unit = found[2].removesuffix("s") if len(found[2]) > 2 else found[2]
    return float(found[1]) * units[unit] if unit in units else None
