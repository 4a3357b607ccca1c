"""Counts in websum's own sentences."""

import math


def plural(count: int, noun: str, plural_noun: str = "") -> str:
    """`1 page` or `1,200 pages`. `plural_noun` is for a noun that does not just take an s."""
    return f"{count:,} {noun if count == 1 else plural_noun or noun + 's'}"


def wait_in_words(seconds: float) -> str:
    """A time to wait, rounded up: `40 s`, `10 minutes` or `3 days`."""
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds > 2 * length:
            return plural(math.ceil(seconds / length), unit)
    return f"{max(math.ceil(seconds), 1)} s"
