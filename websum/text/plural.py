"""Counts and lengths of time in websum's own sentences."""

import math

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def plural(count: int, noun: str, plural_noun: str = "") -> str:
    """Write a count such as `1 page` or `1,200 pages`. `plural_noun` is for a noun that does not just take an s."""
    return f"{count:,} {noun if count == 1 else plural_noun or noun + 's'}"


def wait_in_words(seconds: float) -> str:
    """Write a time to wait, rounded up: `40 s`, `10 minutes` or `3 days`."""
    for unit, length in _UNITS:
        if seconds > 2 * length:
            return plural(math.ceil(seconds / length), unit)
    return f"{max(math.ceil(seconds), 1)} s"


def age_in_words(seconds: float) -> str:
    """Write an age, rounded down: `40 seconds`, `10 minutes` or `3 days`."""
    unit, length = next(((unit, length) for unit, length in _UNITS if seconds >= 2 * length), ("second", 1))
    return plural(max(int(seconds // length), 0), unit)
